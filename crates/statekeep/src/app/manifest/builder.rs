//! A manifest written in Rust. It becomes JSON, so that one reader checks both forms.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::contents::{Attachment, Extra};
use super::definition::Definition;
use super::specs::{FORMATS, FUNCTION_STEP, MISSING, Missing, ON_DAMAGE, OnDamage, object_of};
use crate::error::{Error, Issue, Result};
use crate::text::{Format, json};

/// An object in the making. The first failure is kept for [`Manifest::build`] to report.
#[derive(Clone, Debug, Default)]
struct Fields {
    members: Vec<(String, String)>,
    failure: Option<Error>,
}

impl Fields {
    fn slot(&mut self, key: &str, empty: &str) -> &mut String {
        let index = self.members.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
            self.members.push((key.to_owned(), empty.to_owned()));
            self.members.len() - 1
        });
        &mut self.members[index].1
    }

    fn text_of(&mut self, value: impl Serialize) -> String {
        json::to_string(&value).and_then(|text| json::normalize(&text)).unwrap_or_else(|error| {
            self.failure.get_or_insert(error);
            "null".to_owned()
        })
    }

    fn set(&mut self, key: &str, value: impl Serialize) {
        *self.slot(key, "") = self.text_of(value);
    }

    fn choose<T: PartialEq>(&mut self, key: &str, names: &[(&str, T)], choice: T) {
        self.set(key, names.iter().find(|(_, value)| *value == choice).map(|(name, _)| name));
    }

    /// Adds an item to the array under `key`, and gives its index.
    fn push(&mut self, key: &str, item: &str) -> usize {
        let slot = self.slot(key, "[]");
        let mut items = json::items(slot);
        items.push(item);
        let index = items.len() - 1;
        *slot = format!("[{}]", items.join(","));
        index
    }

    /// Adds a member to the object under `key`.
    fn nest(&mut self, key: &str, name: &str, inner: Fields) {
        let (slot, text) = (self.slot(key, "{}"), inner.text());
        let members = json::members(slot);
        let others = members.iter().map(|(other, value)| (&**other, *value));
        *slot = object_of(others.chain([(name, text.as_str())]));
        self.failure = self.failure.take().or(inner.failure);
    }

    fn text(&self) -> String {
        object_of(self.members.iter().map(|(key, value)| (key.as_str(), value.as_str())))
    }
}

/// Builds a manifest. Each method stands for the key of that name in `docs/manifest.md`.
///
/// JSON is given as anything that serializes. A struct or a `RawValue` keeps its key order.
///
/// ```
/// use serde_json::json;
/// use statekeep::manifest::{DocumentRules, LogRules, Manifest};
///
/// let app = Manifest::new("myapp")
///     .document("settings", DocumentRules::new().defaults(json!({"theme": "light"})))
///     .log("events", LogRules::new().id("/id"))
///     .build()?;
/// # Ok::<(), statekeep::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Manifest {
    fields: Fields,
    attachments: Vec<Attachment>,
}

/// The options of a document.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DocumentRules {
    fields: Fields,
    /// Without their names, which the manifest adds.
    attachments: Vec<Attachment>,
}

/// The options of a collection.
#[derive(Clone, Debug)]
#[must_use]
pub struct CollectionRules(DocumentRules);

/// The options of a log.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LogRules(Fields);

impl Manifest {
    /// Starts a manifest with every default.
    pub fn new(name: &str) -> Manifest {
        Manifest { fields: Fields::default(), attachments: Vec::new() }.with("name", name)
    }

    fn with(mut self, key: &str, value: impl Serialize) -> Manifest {
        self.fields.set(key, value);
        self
    }

    fn with_item(mut self, key: &str, item: &str) -> Manifest {
        self.fields.push(key, &json::quote(item));
        self
    }

    fn declare(mut self, section: &str, name: &str, rules: DocumentRules) -> Manifest {
        self.fields.nest(section, name, rules.fields);
        let named = |attachment| Attachment { name: name.to_owned(), ..attachment };
        self.attachments.extend(rules.attachments.into_iter().map(named));
        self
    }

    /// Places the directories, as in `json!({"data": {"default": "{home}/.myapp"}})`.
    pub fn dirs(self, dirs: impl Serialize) -> Manifest {
        self.with("dirs", dirs)
    }

    /// Names the variable that asserts the store's id.
    pub fn id_env(self, variable: &str) -> Manifest {
        self.with("id_env", variable)
    }

    /// Sets the env layers and options, as in `json!({"required": ["API_KEY"]})`.
    pub fn env(self, env: impl Serialize) -> Manifest {
        self.with("env", env)
    }

    /// Declares a document, or all that match a glob.
    pub fn document(self, name: &str, rules: DocumentRules) -> Manifest {
        self.declare("documents", name, rules)
    }

    /// Declares a collection.
    pub fn collection(self, name: &str, rules: CollectionRules) -> Manifest {
        self.declare("collections", name, rules.0)
    }

    /// Declares a log, or all that match a glob.
    pub fn log(mut self, name: &str, rules: LogRules) -> Manifest {
        self.fields.nest("logs", name, rules.0);
        self
    }

    /// Adds a glob over secret files under the data directory.
    pub fn secret(self, pattern: &str) -> Manifest {
        self.with_item("secrets", pattern)
    }

    /// Adds a glob over files to leave out of listings and backups.
    pub fn ignore(self, pattern: &str) -> Manifest {
        self.with_item("ignore", pattern)
    }

    /// Adds a glob over files that a two-way sync keeps on their machine.
    pub fn local(self, pattern: &str) -> Manifest {
        self.with_item("local", pattern)
    }

    /// Makes the files that match a glob plain files, even those that end in `.json` or `.jsonl`.
    pub fn files(self, pattern: &str) -> Manifest {
        self.with_item("files", pattern)
    }

    /// Leaves files of the config directory out of backups of the credentials.
    pub fn config_ignore(self, pattern: &str) -> Manifest {
        self.with_item("config_ignore", pattern)
    }

    /// As [`DocumentRules::strict_json`], for every document that does not say.
    pub fn strict_json(self, strict: bool) -> Manifest {
        self.with("strict_json", strict)
    }

    /// As [`DocumentRules::check_formats`], for every schema whose declaration does not say.
    pub fn check_formats(self, check: bool) -> Manifest {
        self.with("check_formats", check)
    }

    /// Gives the store a clock.
    pub fn clock(self, clock: bool) -> Manifest {
        self.with("clock", clock)
    }

    /// Switches on a kit.
    pub fn kit(self, name: &str) -> Manifest {
        self.with_item("kits", name)
    }

    pub(crate) fn define(self) -> Result<Definition> {
        if let Some(failure) = self.fields.failure {
            return Err(failure);
        }
        let mut definition = Definition::read(&self.fields.text())?;
        for attachment in self.attachments {
            Arc::make_mut(&mut definition.contents).attach(attachment)?;
        }
        Ok(definition)
    }
}

impl DocumentRules {
    /// A document with no options.
    pub fn new() -> DocumentRules {
        DocumentRules::default()
    }

    fn with(mut self, key: &str, value: impl Serialize) -> DocumentRules {
        self.fields.set(key, value);
        self
    }

    fn attach(mut self, extra: Extra) -> DocumentRules {
        self.attachments.push(Attachment { name: String::new(), extra });
        self
    }

    /// Lays these values under the stored ones, without writing them.
    pub fn defaults(self, defaults: impl Serialize) -> DocumentRules {
        self.with("defaults", defaults)
    }

    /// Starts a new file with the defaults in it, for other programs that expect every key there.
    ///
    /// If the defaults are an object, a file that holds anything else counts as damaged.
    pub fn writes_defaults(self) -> DocumentRules {
        self.attach(Extra::WritesDefaults)
    }

    /// Checks the document against a JSON Schema (2020-12).
    pub fn schema(self, schema: impl Serialize) -> DocumentRules {
        self.with("schema", schema)
    }

    /// Checks the document in code, beside its schema. The CLI cannot run this check.
    pub fn validator(
        self,
        check: impl Fn(&Value) -> Vec<Issue> + Send + Sync + 'static,
    ) -> DocumentRules {
        self.attach(Extra::FileValidator(Arc::new(check)))
    }

    /// Adds a migration step: an array of JSON Patch operations.
    pub fn migration(mut self, operations: impl Serialize) -> DocumentRules {
        let step = self.fields.text_of(operations);
        self.fields.push("migrations", &step);
        self
    }

    /// Adds a migration step in code. While it is pending, the CLI does not write the document.
    pub fn migration_fn(
        mut self,
        migrate: impl Fn(&mut Value) -> Result<()> + Send + Sync + 'static,
    ) -> DocumentRules {
        let step = self.fields.push("migrations", FUNCTION_STEP);
        self.attach(Extra::Migration(step, Arc::new(migrate)))
    }

    /// Names the field that holds the number of steps applied, in place of `$version`.
    pub fn version_field(self, field: &str) -> DocumentRules {
        self.with("version_field", field)
    }

    /// Chooses what happens when the file cannot be understood.
    pub fn on_damage(mut self, policy: OnDamage) -> DocumentRules {
        self.fields.choose("on_damage", ON_DAMAGE, policy);
        self
    }

    /// Keeps comments and trailing commas out of a `.json` file, for an app that cannot read them.
    pub fn strict_json(self, strict: bool) -> DocumentRules {
        self.with("strict_json", strict)
    }

    /// Refuses a string that breaks its `format` in the schema, which is otherwise a warning.
    pub fn check_formats(self, check: bool) -> DocumentRules {
        self.with("check_formats", check)
    }

    /// The language of a file whose ending does not tell it. The name is then the file's whole name.
    pub fn format(mut self, format: Format) -> DocumentRules {
        self.fields.choose("format", FORMATS, format);
        self
    }

    /// Saves a sync on each commit. After a power cut the file may be torn until recovery.
    pub fn hot(self, hot: bool) -> DocumentRules {
        self.with("hot", hot)
    }

    /// How many revisions the history keeps, up to 50, which is the default. With 0 it keeps none.
    pub fn history(self, revisions: u64) -> DocumentRules {
        self.with("history", revisions)
    }

    /// Adds the JSON Pointer of a value that a two-way sync keeps on its machine.
    pub fn local(mut self, pointer: &str) -> DocumentRules {
        self.fields.push("local", &json::quote(pointer));
        self
    }

    /// Keeps the document in the config directory, and out of the journal, history and backups.
    pub fn secret(self, secret: bool) -> DocumentRules {
        self.with("secret", secret)
    }

    /// Merges the document with other files, highest first, as in
    /// `json!([{"name": "project", "file": "{project}/.myapp.json", "guarded": true}, {"name": "user"}])`.
    pub fn layers(self, layers: impl Serialize) -> DocumentRules {
        self.with("layers", layers)
    }

    /// Joins the layers' arrays at and below this JSON Pointer, where others replace each other.
    pub fn concat(mut self, pointer: &str) -> DocumentRules {
        self.fields.push("concat", &json::quote(pointer));
        self
    }
}

impl CollectionRules {
    /// A collection whose items are told apart by the field `key`.
    pub fn new(key: &str) -> CollectionRules {
        CollectionRules(DocumentRules::new().with("key", key))
    }

    /// Checks each item against a JSON Schema (2020-12).
    pub fn schema(self, schema: impl Serialize) -> CollectionRules {
        CollectionRules(self.0.schema(schema))
    }

    /// Checks each item in code, beside the schema.
    pub fn validator(
        self,
        check: impl Fn(&Value) -> Vec<Issue> + Send + Sync + 'static,
    ) -> CollectionRules {
        CollectionRules(self.0.attach(Extra::Validator(Arc::new(check))))
    }

    /// Ships these items: an array of objects.
    pub fn builtins(self, items: impl Serialize) -> CollectionRules {
        CollectionRules(self.0.with("builtins", items))
    }

    /// Chooses what becomes of a built-in that the list lacks.
    pub fn missing(mut self, policy: Missing) -> CollectionRules {
        self.0.fields.choose("missing", MISSING, policy);
        self
    }

    /// Places each scope's list, as in `scopes/{scope}/themes.json`.
    pub fn scoped(self, path: &str) -> CollectionRules {
        CollectionRules(self.0.with("scoped", path))
    }

    /// Adds the options of the list's file. A validator given here sees the whole array.
    pub fn document(mut self, rules: DocumentRules) -> CollectionRules {
        let fields = &mut self.0.fields;
        for (key, value) in rules.fields.members {
            *fields.slot(&key, "") = value;
        }
        fields.failure = fields.failure.take().or(rules.fields.failure);
        self.0.attachments.extend(rules.attachments);
        self
    }
}

impl LogRules {
    /// A log with no id, segments or retention.
    pub fn new() -> LogRules {
        LogRules::default()
    }

    fn with(mut self, key: &str, value: impl Serialize) -> LogRules {
        self.0.set(key, value);
        self
    }

    /// Deduplicates records by the value at this JSON Pointer.
    pub fn id(self, pointer: &str) -> LogRules {
        self.with("id", pointer)
    }

    /// Checks each record against a JSON Schema (2020-12).
    pub fn schema(self, schema: impl Serialize) -> LogRules {
        self.with("schema", schema)
    }

    /// As [`DocumentRules::check_formats`].
    pub fn check_formats(self, check: bool) -> LogRules {
        self.with("check_formats", check)
    }

    /// Says that another program changes or drops old records, so that this is not reported.
    pub fn rewritten(self, rewritten: bool) -> LogRules {
        self.with("rewritten", rewritten)
    }

    /// Seals a segment when it reaches this many MiB.
    pub fn segment_mb(self, size: f64) -> LogRules {
        self.with("segment_mb", size)
    }

    /// Lets `prune` remove the segments that were sealed more than this many days ago.
    pub fn retain_days(self, days: u64) -> LogRules {
        self.with("retain_days", days)
    }

    /// Has `tidy` pack a log that has not changed for this many days.
    pub fn pack_after_days(self, days: u64) -> LogRules {
        self.with("pack_after_days", days)
    }

    /// Has `tidy` remove a log that has not changed for this many days.
    pub fn remove_after_days(self, days: u64) -> LogRules {
        self.with("remove_after_days", days)
    }
}
