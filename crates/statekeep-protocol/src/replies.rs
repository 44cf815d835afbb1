//! The replies that are not a library's own result type.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use statekeep::log::Cursor;
use statekeep::{
    App, CandidateStatus, Check, Env, EnvFile, Error, Issue, Result, Revision, Secret,
};
use statekeep_agents::Kit;

use crate::Json;

/// A document at one moment.
#[derive(Serialize, JsonSchema)]
pub struct View<'a> {
    /// There is none with no file and no defaults.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Json>,
    revision: Option<Revision>,
    /// What the schema and the validators find in the value.
    issues: &'a [Issue],
    /// What is wrong with the file, if the value is the last good revision or the defaults.
    damage: Option<&'a Error>,
}

impl View<'_> {
    pub fn of(view: &statekeep::View) -> Result<View<'_>> {
        let (value, revision) = (view.get_at("")?, view.revision());
        Ok(View { value, revision, issues: view.issues(), damage: view.damage() })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Diff {
    /// In the unified format.
    pub diff: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Issues<T> {
    pub issues: Vec<T>,
}

/// A record, and its place in its log.
#[derive(Serialize, JsonSchema)]
pub struct Positioned {
    /// For `after` and `before`. It is opaque, and survives sealing and restore.
    pub cursor: Cursor,
    pub record: Json,
}

impl Positioned {
    /// The next record as JSON text of this type. The record is not parsed a second time.
    pub fn next_text(records: &mut statekeep::log::Records<Json>) -> Result<Option<String>> {
        Positioned::next_text_where(records, |_| true)
    }

    /// As `next_text`, for the next record that `is_wanted` passes.
    pub fn next_text_where(
        records: &mut statekeep::log::Records<Json>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<String>> {
        let record = loop {
            match records.next_text()? {
                Some(record) if is_wanted(record) => break record.to_owned(),
                Some(_) => {}
                None => return Ok(None),
            }
        };
        Ok(records.cursor().map(|cursor| format!(r#"{{"cursor":"{cursor}","record":{record}}}"#)))
    }
}

/// A record, and the log that it is in.
#[derive(JsonSchema)]
pub struct Scanned {
    /// The log's name, with its extension.
    pub log: String,
    /// The record, or what was selected of it.
    pub record: Json,
}

#[derive(Serialize, JsonSchema)]
pub struct Count {
    pub count: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Removed {
    /// The log's name.
    pub removed: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Replaced {
    /// The record's id.
    pub replaced: Json,
}

/// The source and the target of a rename or a copy, each with its extension.
#[derive(Serialize, JsonSchema)]
pub struct Names {
    pub from: String,
    pub to: String,
}

impl Names {
    pub fn of(from: &str, to: &str) -> Names {
        Names { from: from.to_owned(), to: to.to_owned() }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Checks {
    pub checks: Vec<Check>,
}

impl Checks {
    /// The doctor's checks of an app and its kit. With `fix`, it mends what it can without loss.
    pub fn of(app: &App, fix: bool) -> Checks {
        let mut checks = if fix { app.doctor_and_fix() } else { app.doctor() };
        // Why a store cannot be inspected is among the checks already.
        let kit = app.inspect().and_then(|store| Kit::new(&store));
        checks.extend(kit.iter().flat_map(Kit::doctor));
        Checks { checks }
    }
}

/// Which layer gives a key its value, and why each of the others does not.
#[derive(Serialize, JsonSchema)]
pub struct Explanation {
    pub key: String,
    /// Highest layer first.
    pub candidates: Vec<Candidate>,
    pub files: Vec<EnvFile>,
}

/// One value that a layer has for a key.
#[derive(Serialize, JsonSchema)]
pub struct Candidate {
    pub layer: String,
    pub status: CandidateStatus,
    /// Asterisks, unless the value is empty or was to be revealed.
    pub value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    pub reason: String,
}

impl Explanation {
    pub fn of(env: &Env, key: &str, reveal: bool) -> Explanation {
        let statekeep::Explanation { key, candidates, files, .. } = env.explain(key);
        let candidates = candidates.into_iter().map(|it| Candidate {
            layer: it.layer,
            status: it.status,
            value: shown(&it.value, reveal),
            path: it.path.map(|path| path.display().to_string()),
            line: it.line,
            alias: it.alias,
            reason: it.reason,
        });
        Explanation { key, candidates: candidates.collect(), files }
    }
}

/// A variable's value, and the layer that it comes from.
#[derive(Serialize, JsonSchema)]
pub struct Listed {
    /// Asterisks, unless the value is empty or was to be revealed.
    pub value: String,
    pub layer: String,
}

impl Listed {
    pub fn all(env: &Env, reveal: bool) -> BTreeMap<String, Listed> {
        let listed = |key: &str| {
            let (value, layer) = (shown(&env.get(key)?, reveal), env.layer_of(key)?.to_owned());
            Some((key.to_owned(), Listed { value, layer }))
        };
        env.keys().into_iter().filter_map(listed).collect()
    }
}

fn shown(value: &Secret, reveal: bool) -> String {
    if reveal { value.expose() } else { value.masked() }.to_owned()
}
