//! What gave way in a merge, kept as data until someone decides.
//!
//! Each is a file under `.statekeep/conflicts`, without a checksum, so that `erase` can rewrite it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::names::{Kind, item_of};
use super::outcome::Workshop;
use super::source::Source;
use crate::document::Handle;
use crate::engine::StagedFile;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::envelope;
use crate::format::name::FileName;
use crate::merge::value::Step;
use crate::merge::{Clash, Side};
use crate::platform::disk::{Open, nanoseconds, timestamp};
use crate::store::{Plan, Store};
use crate::text::json::{self, strict};
use crate::transfer::replication::CONFLICTS;
use crate::warning::Warning;

/// A larger file is shown by its size alone.
const MAX_SHOWN_BYTES: u64 = 256 << 10;

/// Something that this machine and another both changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SyncConflict {
    /// What to resolve it by.
    pub id: String,
    /// The document, log or file.
    pub name: String,
    /// What `mine` and `theirs` are.
    pub kind: ConflictKind,
    /// For a value, its JSON Pointer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// What this machine had.
    pub mine: Box<RawValue>,
    /// What the other had published.
    pub theirs: Box<RawValue>,
    /// The side that removed it, which shows as `null`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed: Option<Side>,
    /// The side that the merge left in the store.
    pub kept: Side,
    /// When that was, as RFC 3339 in UTC.
    pub at: String,
    /// For a file, where the bytes of the side that gave way are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<String>,
}

/// What a [`SyncConflict`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ConflictKind {
    /// A value in a document.
    Value,
    /// A record of a log.
    Record,
    /// A whole file. It shows as its text, or as `{"bytes": N}` if it is binary or large.
    File,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    conflict: SyncConflict,
    steps: Vec<Step>,
}

/// One that is not committed yet.
pub(super) struct NewConflict(Stored, Option<StagedFile>);

fn file_of(id: &str, ending: &str) -> FileName {
    FileName::own(&format!("{CONFLICTS}/{id}.{ending}"))
}

impl NewConflict {
    fn new(
        store: &Store,
        name: &FileName,
        kind: ConflictKind,
        sides: [Option<String>; 2],
    ) -> NewConflict {
        let removed = Side::lacking(&sides[0], &sides[1]);
        let [mine, theirs] =
            sides.map(|it| RawValue::from_string(it?).ok()).map(Option::unwrap_or_default);
        let id = format!("{:012x}", store.disk().random() as u64 >> 16);
        let (name, at) = (name.to_string(), timestamp(nanoseconds(store.disk().now())));
        let (path, kept, copy) = (None, Side::Theirs, None);
        let conflict = SyncConflict { id, name, kind, path, mine, theirs, removed, kept, at, copy };
        NewConflict(Stored { conflict, steps: Vec::new() }, None)
    }

    pub fn of_value(store: &Store, name: &FileName, clash: Clash) -> NewConflict {
        let Clash { path, mine, theirs, removed, steps } = clash;
        let blank = NewConflict::new(store, name, ConflictKind::Value, [None, None]).0.conflict;
        let conflict = SyncConflict { path: Some(path), mine, theirs, removed, ..blank };
        NewConflict(Stored { conflict, steps }, None)
    }

    pub fn of_record(store: &Store, log: &FileName, lines: [Option<Vec<u8>>; 2]) -> NewConflict {
        let as_json = |line: Vec<u8>| {
            let text = String::from_utf8_lossy(line.trim_ascii()).into_owned();
            if strict::scan_value(text.as_bytes(), 0) == Ok(text.len()) {
                text
            } else {
                json::quote(&text)
            }
        };
        let mut new =
            NewConflict::new(store, log, ConflictKind::Record, lines.map(|it| it.map(as_json)));
        new.0.conflict.kept = new.0.conflict.removed.unwrap_or(Side::Theirs);
        new
    }

    pub fn of_file(
        store: &Store,
        workshop: &mut Workshop,
        name: &FileName,
        [mine, theirs]: [Option<&Source>; 2],
        kept: Side,
    ) -> Result<NewConflict> {
        let shown = |source: &Source| -> Result<String> {
            let bytes =
                (source.len() <= MAX_SHOWN_BYTES).then(|| source.bytes(&store.folder().file(name)));
            let bytes = bytes.transpose()?;
            let text = bytes.as_deref().and_then(super::outline::as_text);
            Ok(text.map_or_else(
                || format!("{{\"bytes\":{}}}", source.len()),
                |text| json::quote(&text),
            ))
        };
        let sides = [mine.map(shown).transpose()?, theirs.map(shown).transpose()?];
        let mut new = NewConflict::new(store, name, ConflictKind::File, sides);
        new.0.conflict.kept = kept;
        if let Some(loser) = if kept == Side::Mine { theirs } else { mine } {
            new.1
                .insert(workshop.stage(store, &file_of(&new.0.conflict.id, "copy"), loser)?)
                .sync()?;
        }
        Ok(new)
    }

    pub fn plan(self, store: &Store, plan: &mut Plan) -> Result<()> {
        let (id, bytes) = (&self.0.conflict.id, json::to_string(&self.0)? + "\n");
        self.1.into_iter().for_each(|copy| plan.install(file_of(id, "copy"), copy, None));
        store.own_write(file_of(id, "json"), Some(bytes.into())).map(|write| plan.write(write))
    }

    pub fn warning(&self, store: &Store) -> Warning {
        let SyncConflict { id, name, kind, path, removed, .. } = &self.0.conflict;
        let message = match (kind, removed) {
            (ConflictKind::File, Some(_)) => {
                "one machine removed the file and another changed it, so it stays"
            }
            (ConflictKind::File, None) => {
                "another machine changed the file too, and its version stays"
            }
            (ConflictKind::Record, Some(_)) => {
                "one machine changed a record that another deleted, so it stays deleted"
            }
            (ConflictKind::Record, None) => {
                "another machine has other content for a record, and that stays"
            }
            (ConflictKind::Value, _) => &format!(
                "the value at {:?} gives way to another machine's change",
                path.as_deref().unwrap_or_default()
            ),
        };
        Warning::new("conflict", message).with_path(store.dir().join(name)).with_hint(format!(
            "both are kept; see `statekeep remote conflicts`, then `statekeep remote resolve {id}`"
        ))
    }
}

impl Store {
    /// What `Remote::conflicts` gives.
    #[doc(hidden)]
    pub fn conflicts(&self) -> Result<Vec<SyncConflict>> {
        self.before_read()?;
        let mut conflicts = Vec::new();
        for id in self.conflict_ids()? {
            match self.stored_conflict(&id) {
                Err(error) if error.code() == Code::Damaged => self.warn(error.into()),
                found => conflicts.extend(found?.map(|stored| stored.conflict)),
            }
        }
        conflicts.sort_by(|a, b| (&a.at, &a.name, &a.path).cmp(&(&b.at, &b.name, &b.path)));
        Ok(conflicts)
    }

    /// What `Remote::resolve` does.
    #[doc(hidden)]
    pub fn resolve_conflict(&self, id: &str, keep: Side) -> Result<SyncConflict> {
        self.check_takes_writes()?;
        let is_id = (1..=32).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let stored =
            is_id.then(|| self.stored_conflict(id)).transpose()?.flatten().ok_or_else(|| {
                let shown: String = id.chars().take(40).collect();
                Error::new(Code::NotFound, format!("this machine has no conflict {shown:?}"))
                    .with_hint("`statekeep remote conflicts` lists them")
            })?;
        if keep != stored.conflict.kept {
            self.bring_back(&stored, keep)?;
        }
        let (mut locked, mut plan) = (self.lock_for_writing()?, Plan::default());
        ["json", "copy"].into_iter().for_each(|ending| plan.remove(file_of(id, ending), None));
        locked.commit(&mut plan).map(|()| SyncConflict {
            kept: keep,
            copy: None,
            ..stored.conflict
        })
    }

    fn bring_back(&self, Stored { conflict, steps }: &Stored, side: Side) -> Result<()> {
        let (name, kind) = item_of(&self.contents(), &conflict.name)?;
        let value = if side == Side::Mine { &conflict.mine } else { &conflict.theirs };
        let value = Some(value).filter(|_| conflict.removed != Some(side));
        let handle = || Handle::new(self, name.clone(), name.as_str());
        let log = || self.log::<Box<RawValue>>(name.as_str());
        let copy = || {
            let path = self.folder().file(&file_of(&conflict.id, "copy"));
            let file = self.disk().open(&path, Open::Read).or_cannot("read", &path)?;
            let len = file.stat().or_cannot("read", &path)?.signature.len;
            Ok::<(Source, PathBuf), Error>((Source::of_file(file.into(), 0..len), path))
        };
        match (conflict.kind, kind, value) {
            (ConflictKind::Value, ..) => handle()?.put_at(steps, value.map(|it| it.get())),
            (ConflictKind::Record, _, None) => Ok(()),
            (ConflictKind::Record, _, Some(record)) => {
                let (log, pointer) = (log()?, self.contents().log(&name).id.clone());
                let id = pointer.and_then(|it| {
                    RawValue::from_string(json::find(record.get(), &it)?.into()).ok()
                });
                match id {
                    Some(id) if log.get(&id)?.is_some() => log.replace(&id, record),
                    _ => log.append(record).map(drop),
                }
            }
            (ConflictKind::File, Kind::Log, _) => log()?.remove(),
            (ConflictKind::File, Kind::Plain, None) => self.file(name.as_str())?.remove().map(drop),
            (ConflictKind::File, Kind::Plain, Some(_)) => {
                self.file(name.as_str())?.put_from(copy()?.0.reader()).map(drop)
            }
            (ConflictKind::File, Kind::Document, _) => {
                let document = crate::document::Document::<()>::over(handle()?);
                let text =
                    value.map(|_| copy().and_then(|(it, path)| it.bytes(&path))).transpose()?;
                text.map_or_else(|| document.remove(), |text| document.put_text(&text)).map(drop)
            }
        }
    }

    fn stored_conflict(&self, id: &str) -> Result<Option<Stored>> {
        let [path, copy] = ["json", "copy"].map(|ending| self.folder().file(&file_of(id, ending)));
        let Some(content) = self.disk().read(&path, 4 * envelope::LIMIT)? else { return Ok(None) };
        let mut stored: Stored = serde_json::from_slice(&content.bytes).map_err(|_| {
            Error::new(Code::Damaged, "the record of a conflict is damaged")
                .with_path(&path)
                .with_hint("take from it what you need, and delete it")
        })?;
        stored.conflict.id = id.to_owned();
        stored.conflict.copy =
            self.disk().stat_if_present(&copy)?.map(|_| copy.to_string_lossy().into());
        Ok(Some(stored))
    }
}
