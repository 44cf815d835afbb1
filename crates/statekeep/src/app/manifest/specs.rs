//! What a manifest says of one document, collection or log.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::layering::Layering;
use super::node::{Node, Object};
use crate::error::{Error, Issue, Result};
use crate::format::name::FileName;
use crate::text::Format;
use crate::text::json::{self, Kind, Pointer};
use crate::text::schema::defaults_of;

pub(super) const DOCUMENT_KEYS: &[&str] = &[
    "defaults",
    "schema",
    "migrations",
    "version_field",
    "on_damage",
    "hot",
    "history",
    "secret",
    "format",
    "strict_json",
    "check_formats",
];
pub(super) const COLLECTION_KEYS: &[&str] = &["key", "builtins", "missing", "scoped"];
pub(super) const LOG_KEYS: &[&str] = &[
    "id",
    "schema",
    "segment_mb",
    "retain_days",
    "pack_after_days",
    "remove_after_days",
    "rewritten",
    "check_formats",
];

/// Stands, in a list of migrations, for a step that is written in code.
pub(super) const FUNCTION_STEP: &str = "\"function\"";
pub(crate) const MAX_REVISIONS: usize = 50;
const SCOPE: &str = "{scope}";

pub(crate) type MigrationFn = Arc<dyn Fn(&mut Value) -> Result<()> + Send + Sync>;
pub(crate) type Validator = Arc<dyn Fn(&Value) -> Vec<Issue> + Send + Sync>;

/// What reads and writes do when a document's file cannot be understood.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnDamage {
    /// Reads fall back. Writes refuse to replace bad syntax, which may be someone's edit.
    #[default]
    Protect,
    /// Reads and writes fall back. The damaged bytes go to quarantine.
    Recover,
    /// Reads and writes fail with `damaged`.
    Refuse,
}

/// What becomes of a built-in item that the user's list lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// It comes back at the end of the list.
    #[default]
    Restore,
    /// It stays away, once the user has removed it.
    StayDeleted,
}

pub(super) const ON_DAMAGE: &[(&str, OnDamage)] =
    &[("protect", OnDamage::Protect), ("recover", OnDamage::Recover), ("refuse", OnDamage::Refuse)];
pub(super) const FORMATS: &[(&str, Format)] = &[
    ("json", Format::Json),
    ("json5", Format::Json5),
    ("toml", Format::Toml),
    ("yaml", Format::Yaml),
];
pub(super) const MISSING: &[(&str, Missing)] =
    &[("restore", Missing::Restore), ("stay_deleted", Missing::StayDeleted)];

/// JSON is kept as compact text here, so that key order and number spelling survive.
#[derive(Clone)]
pub(crate) struct DocumentSpec {
    pub defaults: Option<String>,
    pub schema: Option<String>,
    pub migrations: Vec<Migration>,
    pub version_field: String,
    pub on_damage: OnDamage,
    pub hot: bool,
    /// How many revisions are kept.
    pub history: usize,
    pub secret: bool,
    /// The values that stay out of a two-way sync.
    pub local: Vec<Pointer>,
    pub strict_json: Option<bool>,
    pub check_formats: Option<bool>,
    pub layering: Option<Layering>,
    pub format: Option<Format>,
    /// The manifest spelled the name with `.json` or `.jsonc`, so `format` is about that file.
    pub is_json_name: bool,
    pub validators: Vec<Validator>,
    /// A new file starts with the defaults in it.
    pub writes_defaults: bool,
}

#[derive(Clone)]
pub(crate) enum Migration {
    Patch(String),
    Function(MigrationFn),
    /// A function that only the app has.
    Unavailable,
}

#[derive(Clone)]
pub(crate) struct CollectionSpec {
    /// The app-level list's file.
    pub name: FileName,
    pub key: String,
    pub item_schema: Option<String>,
    pub item_validators: Vec<Validator>,
    /// Each carries `"builtin": true`.
    pub builtins: Vec<String>,
    pub missing: Missing,
    /// With `{scope}` in it once, and `.json` unless it ends so or in `.jsonc`.
    pub scoped: Option<String>,
    /// The manifest's `scoped` did not end in `.json` or `.jsonc`.
    pub scopes_imply_json: bool,
    pub document: DocumentSpec,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct LogSpec {
    pub id: Option<Pointer>,
    pub schema: Option<String>,
    pub segment_bytes: Option<u64>,
    pub retain_days: Option<u64>,
    pub pack_after_days: Option<u64>,
    pub remove_after_days: Option<u64>,
    /// Its app changes and drops old records itself, so that is no loss.
    pub is_rewritten: bool,
    pub check_formats: Option<bool>,
}

impl Default for DocumentSpec {
    fn default() -> DocumentSpec {
        DocumentSpec {
            defaults: None,
            schema: None,
            migrations: Vec::new(),
            version_field: "$version".to_owned(),
            on_damage: OnDamage::default(),
            hot: false,
            history: MAX_REVISIONS,
            secret: false,
            local: Vec::new(),
            strict_json: None,
            check_formats: None,
            layering: None,
            format: None,
            is_json_name: false,
            validators: Vec::new(),
            writes_defaults: false,
        }
    }
}

impl DocumentSpec {
    pub(super) fn read(fields: &Object) -> Result<DocumentSpec> {
        let usual = DocumentSpec::default();
        let (given, schema) = (fields.get("defaults"), fields.read("schema", schema)?);
        let described = schema.as_deref().and_then(defaults_of);
        Ok(DocumentSpec {
            defaults: match (described, given.map(|node| node.json)) {
                (Some(described), Some(given)) => Some(json::overlay(&described, given)),
                (described, given) => described.or(given.map(str::to_owned)),
            },
            schema,
            migrations: fields.list("migrations", Migration::read)?,
            version_field: fields.read("version_field", Node::word)?.unwrap_or(usual.version_field),
            on_damage: fields.choice("on_damage", ON_DAMAGE)?,
            hot: fields.flag("hot")?,
            history: fields.read("history", revisions)?.unwrap_or(usual.history),
            secret: fields.flag("secret")?,
            local: fields.list("local", local_pointer)?,
            strict_json: fields.read("strict_json", Node::boolean)?,
            check_formats: fields.read("check_formats", Node::boolean)?,
            layering: Layering::read(fields)?,
            format: fields.read("format", |node| node.choice(FORMATS))?,
            is_json_name: false,
            validators: Vec::new(),
            writes_defaults: false,
        })
    }

    /// These rules, for the name that the manifest spells as `key`.
    pub(super) fn named(self, key: &str) -> DocumentSpec {
        DocumentSpec { is_json_name: key.ends_with(".json") || key.ends_with(".jsonc"), ..self }
    }
}

fn local_pointer(node: &Node) -> Result<Pointer> {
    let hint = "to keep the whole file on its machine, list it under the manifest's own \"local\"";
    Some(super::layering::pointer(node)?)
        .filter(|pointer| !pointer.is_root())
        .ok_or_else(|| node.refuse("the pointer names no value", hint))
}

fn revisions(node: &Node) -> Result<usize> {
    match node.number()? {
        count if (0.0..=MAX_REVISIONS as f64).contains(&count) && count.fract() == 0.0 => {
            Ok(count as usize)
        }
        _ => Err(node.refuse(
            format!("expected a whole number of revisions, up to {MAX_REVISIONS}"),
            "write one such as 10, or 0 to keep none",
        )),
    }
}

fn days(node: &Node) -> Result<u64> {
    match node.number()? {
        days if days >= 0.0 && days.fract() == 0.0 => Ok(days as u64),
        _ => Err(node.refuse("expected a whole number of days", "write one such as 90")),
    }
}

/// Only its kind is checked here, because compiling a schema would slow every start.
fn schema(node: &Node) -> Result<String> {
    let json = if node.kind() == Kind::Bool { node.json } else { node.expect(Kind::Object)? };
    Ok(json.to_owned())
}

impl Migration {
    fn read(node: &Node) -> Result<Migration> {
        match node.kind() {
            _ if node.json == FUNCTION_STEP => Ok(Migration::Unavailable),
            Kind::Array => {
                node.adopt(json::check_patch(node.json))?;
                Ok(Migration::Patch(node.json.to_owned()))
            }
            other => Err(node.refuse(
                format!("a step is an array of JSON Patch operations, not {}", other.name()),
                "write [[{\"op\": …}]] for one step, or \"function\" for a step in code",
            )),
        }
    }
}

impl CollectionSpec {
    pub(super) fn read(name: FileName, node: &Node) -> Result<CollectionSpec> {
        let fields = node.object(&[COLLECTION_KEYS, DOCUMENT_KEYS].concat())?;
        if let Some(defaults) = fields.get("defaults") {
            let fault = "a collection's defaults are its built-ins";
            return Err(defaults.refuse(fault, "list the items under \"builtins\""));
        }
        let key = fields.read("key", Node::word)?.unwrap_or_else(|| "name".to_owned());
        let builtins = fields.read("builtins", |list| builtins(list, &key))?.unwrap_or_default();
        let mut document = DocumentSpec::read(&fields)?;
        document.defaults = Some(format!("[{}]", builtins.join(",")));
        let scoped = fields.read("scoped", scoped)?;
        Ok(CollectionSpec {
            name,
            key,
            item_schema: document.schema.take(),
            item_validators: Vec::new(),
            builtins,
            missing: fields.choice("missing", MISSING)?,
            scopes_imply_json: fields.read("scoped", Node::string)?.is_some_and(|typed| {
                scoped.as_ref().is_some_and(|full| !full.ends_with(typed.trim_start_matches("./")))
            }),
            scoped,
            document,
        })
    }

    /// The file of a scope's list.
    pub fn scope_file(&self, scope: &str) -> Result<FileName> {
        let Some(pattern) = &self.scoped else {
            return Err(Error::invalid(format!("the collection {} has no scopes", self.name))
                .with_hint("leave out the scope, or add \"scoped\" to the manifest"));
        };
        let file = FileName::document(&pattern.replace(SCOPE, scope));
        file.ok().filter(|file| is_scope(scope) && *file != self.name).ok_or_else(|| {
            let shown: String = scope.chars().take(80).collect();
            Error::invalid(format!("the scope {shown:?} is not safe as one step of a path"))
                .with_hint("use a short name without slashes, such as \"work\"")
        })
    }

    /// Whether a scope's list may be in a file that is not `scope_file`, such as one in TOML.
    pub fn has_other_scope_files(&self) -> bool {
        let stem = self.scoped.as_deref().and_then(|pattern| pattern.strip_suffix(".json"));
        self.scopes_imply_json
            && (self.document.format.is_some() || stem.and_then(Format::of_name).is_some())
    }

    pub(super) fn is_scope_file(&self, file: &FileName) -> bool {
        let around = self.scoped.as_deref().and_then(|pattern| pattern.split_once(SCOPE));
        around
            .and_then(|(before, after)| file.as_str().strip_prefix(before)?.strip_suffix(after))
            .is_some_and(is_scope)
    }

    /// Globs over every scope's file.
    pub(super) fn scope_globs(&self) -> impl Iterator<Item = String> {
        let pattern = self.scoped.as_deref();
        let bare = pattern
            .and_then(|it| it.strip_suffix(".json"))
            .filter(|_| self.has_other_scope_files());
        (pattern.into_iter().chain(bare).filter_map(|pattern| pattern.split_once(SCOPE))).map(
            |(before, after)| format!("{}*{}", globset::escape(before), globset::escape(after)),
        )
    }
}

fn is_scope(text: &str) -> bool {
    !matches!(text.trim(), "" | "." | "..") && !text.contains(['/', '\\'])
}

fn scoped(node: &Node) -> Result<String> {
    let pattern = node.string()?;
    if pattern.matches(SCOPE).count() != 1 {
        let hint = "write a path such as \"scopes/{scope}/items.json\"";
        return Err(node.refuse("the path must have {scope} in it once", hint));
    }
    Ok(node.adopt(FileName::document(&pattern))?.to_string())
}

fn builtins(list: &Node, key: &str) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    let mut items = Vec::new();
    for item in list.items()? {
        let fields = item.entries()?;
        let Some((_, name)) = fields.iter().find(|(field, _)| field == key) else {
            let hint = "add it, or name the right field in the collection's \"key\"";
            return Err(item.refuse(format!("the item has no {key:?}"), hint));
        };
        if !seen.insert(name.word()?) {
            return Err(name.refuse("two built-ins have this key", "give each its own"));
        }
        let mut members: Vec<_> = fields.iter().map(|(k, node)| (k.as_str(), node.json)).collect();
        match members.iter_mut().find(|(field, _)| *field == "builtin") {
            Some((_, flag)) => *flag = "true",
            None => members.push(("builtin", "true")),
        }
        items.push(object_of(members));
    }
    Ok(items)
}

/// The text of an object, from its keys and the text of its values.
pub(super) fn object_of<'a>(members: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let members = members.into_iter().map(|(key, value)| format!("{}:{value}", json::quote(key)));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

impl LogSpec {
    pub(super) fn read(fields: &Object) -> Result<LogSpec> {
        Ok(LogSpec {
            id: fields.read("id", |node| node.adopt(Pointer::parse(&node.word()?)))?,
            schema: fields.read("schema", schema)?,
            segment_bytes: fields.read("segment_mb", |node| match node.number()? {
                size if size > 0.0 => Ok((size * f64::from(1 << 20)).ceil() as u64),
                _ => Err(node.refuse("the size must be above 0", "write one such as 256")),
            })?,
            retain_days: fields.read("retain_days", days)?,
            pack_after_days: fields.read("pack_after_days", days)?,
            remove_after_days: fields.read("remove_after_days", |node| match days(node)? {
                // Elsewhere 0 often means "never", and here it would remove every log.
                0 => Err(node.refuse("the age must be above 0", "to keep the logs, leave it out")),
                days => Ok(days),
            })?,
            is_rewritten: fields.flag("rewritten")?,
            check_formats: fields.read("check_formats", Node::boolean)?,
        })
    }

    /// `rewritten` alone describes another program's log. It does not make the log exist, or give
    /// it to `purge`.
    pub(super) fn claims_the_log(&self) -> bool {
        !self.is_rewritten
            || self.id.is_some()
            || self.schema.is_some()
            || self.segment_bytes.is_some()
    }
}

impl fmt::Debug for DocumentSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DocumentSpec").field("secret", &self.secret).finish_non_exhaustive()
    }
}

impl fmt::Debug for CollectionSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CollectionSpec").field("name", &self.name).finish_non_exhaustive()
    }
}
