//! The half of a manifest that says what is in a store, and that the store keeps a copy of.

mod keys;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::globs::{Globs, is_glob};
use super::layering::LAYERING_KEYS;
use super::node::{Node, Object};
use super::specs::{
    CollectionSpec, DOCUMENT_KEYS, DocumentSpec, LOG_KEYS, LogSpec, Migration, MigrationFn,
    Validator, object_of,
};
use crate::error::{Error, Result};
use crate::format::archive::{archive_name, log_of_archive};
use crate::format::name::FileName;
use crate::text::Format;
use crate::text::json;
use crate::text::schema::Schema;

pub(super) const CONTENT_KEYS: &[&str] = &[
    "documents",
    "collections",
    "logs",
    "files",
    "secrets",
    "ignore",
    "local",
    "clock",
    "kits",
    "strict_json",
    "check_formats",
];
pub(super) const KITS: &[(&str, &str)] = &[("agents", "agents")];

#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    pub clock: bool,
    pub kits: Vec<String>,
    /// These two hold for whatever does not declare them itself.
    pub strict_json: bool,
    pub check_formats: bool,
    documents: Table<DocumentSpec>,
    /// Each with the spec of its scopes' files, which have no defaults.
    collections: Vec<(CollectionSpec, DocumentSpec)>,
    logs: Table<LogSpec>,
    secrets: Vec<String>,
    ignore: Globs,
    local: Globs,
    files: Globs,
    /// Every spelling of a declared name has its rules.
    ignores_case: bool,
    /// The members that all of this was read from.
    source: Vec<(&'static str, String)>,
    attachments: Vec<Attachment>,
}

/// What only code can add to a declaration, and the store's copy lacks.
#[derive(Clone)]
pub(crate) struct Attachment {
    /// The declaration's key in the manifest.
    pub name: String,
    pub extra: Extra,
}

#[derive(Clone)]
pub(crate) enum Extra {
    /// Checks what the declaration's `schema` does: a document, or one item of a collection.
    Validator(Validator),
    /// Checks a whole file, even a collection's.
    FileValidator(Validator),
    Migration(usize, MigrationFn),
    WritesDefaults,
}

/// Specs by name, where an exact name wins, and then the first glob.
#[derive(Clone, Debug, Default)]
struct Table<T> {
    exact: BTreeMap<FileName, T>,
    globbed: Vec<(String, T)>,
    globs: Globs,
    undeclared: T,
}

type Naming = fn(&str) -> Result<FileName>;

impl<T: Default> Table<T> {
    fn read(
        node: Option<&Node>,
        naming: Naming,
        keys: &[&str],
        read: fn(&str, &Object) -> Result<T>,
    ) -> Result<Table<T>> {
        let mut table = Table::default();
        for (key, node) in node.map(Node::entries).transpose()?.unwrap_or_default() {
            let name = node.adopt(naming(&key))?;
            let spec = read(&key, &node.object(keys)?)?;
            if is_glob(&key) {
                node.check_glob(name.stem())?;
                table.globbed.push((name.stem().to_owned(), spec));
            } else if table.exact.insert(name.clone(), spec).is_some() {
                return Err(declared_twice(&node, &name));
            }
        }
        let patterns: Vec<_> = table.globbed.iter().map(|(pattern, _)| pattern).collect();
        table.globs = Globs::new(&patterns, false);
        Ok(table)
    }

    fn declared(&self) -> impl Iterator<Item = (&str, &T)> {
        let exact = self.exact.iter().map(|(name, spec)| (name.stem(), spec));
        exact.chain(self.globbed.iter().map(|(pattern, spec)| (pattern.as_str(), spec)))
    }

    /// The rules under `key`, or else those of the first glob that matches it without its ending.
    fn get(&self, key: &FileName) -> Option<&T> {
        let globbed = || self.globs.first_match(key.stem()).filter(|_| !key.is_own());
        self.exact.get(key).or_else(|| Some(&self.globbed.get(globbed()?)?.1))
    }
}

fn declared_twice(node: &Node, name: &FileName) -> Error {
    node.refuse(format!("{name} is declared twice"), "keep one of the declarations")
}

pub(super) fn path_pattern(node: &Node) -> Result<String> {
    let pattern = node.glob()?;
    if pattern.starts_with('/') || pattern.split('/').any(|step| step == "..") {
        let hint = "write it relative to the data directory, such as \"tokens/**\"";
        return Err(node.refuse("the pattern leads out of the data directory", hint));
    }
    Ok(pattern)
}

impl Contents {
    /// Refuses a schema that cannot be used. This is slow, so it is not part of reading a manifest.
    pub fn check_schemas(&self) -> Result<()> {
        let documents = self.documents.declared().map(|(name, spec)| (name, &spec.schema));
        let items = self.collections.iter().map(|(spec, _)| (spec.name.stem(), &spec.item_schema));
        let logs = self.logs.declared().map(|(name, spec)| (name, &spec.schema));
        for (name, schema) in documents.chain(items).chain(logs) {
            if let Some(Err(error)) = schema.as_deref().map(Schema::compile) {
                let named = Error::invalid(format!("for {name:?}, {}", error.message()));
                return Err(named.with_hint(error.hint().unwrap_or_default()));
            }
        }
        Ok(())
    }

    pub(super) fn read(fields: &Object) -> Result<Contents> {
        let member = |key: &&'static str| Some((*key, fields.get(key)?.json.to_owned()));
        let (documents, logs) = (fields.get("documents"), fields.get("logs"));
        let mut contents = Contents {
            clock: fields.flag("clock")?,
            strict_json: fields.flag("strict_json")?,
            check_formats: fields.flag("check_formats")?,
            kits: fields.list("kits", |node| node.choice(KITS).map(str::to_owned))?,
            documents: Table::read(
                documents,
                FileName::document_key,
                &[DOCUMENT_KEYS, LAYERING_KEYS, &["local"]].concat(),
                |key, fields| Ok(DocumentSpec::read(fields)?.named(key)),
            )?,
            logs: Table::read(logs, FileName::log_key, LOG_KEYS, |_, fields| {
                LogSpec::read(fields)
            })?,
            secrets: fields.list("secrets", path_pattern)?,
            ignore: Globs::of_paths(&fields.list("ignore", path_pattern)?),
            local: Globs::of_paths(&fields.list("local", path_pattern)?),
            files: Globs::of_paths(&fields.list("files", path_pattern)?),
            source: CONTENT_KEYS.iter().filter_map(member).collect(),
            ..Contents::default()
        };
        for (key, node) in fields.read("collections", Node::entries)?.unwrap_or_default() {
            if is_glob(&key) {
                let hint = "name one file, and use \"scoped\" for a family of lists";
                return Err(node.refuse("a collection's name cannot be a glob", hint));
            }
            let name = node.adopt(FileName::document(&key))?;
            if contents.document_keys().any(|other| *other == name) {
                return Err(declared_twice(&node, &name));
            }
            let mut spec = CollectionSpec::read(name, &node)?;
            spec.document = spec.document.named(&key);
            let is_json_name = !spec.scopes_imply_json;
            let scopes = DocumentSpec { defaults: None, is_json_name, ..spec.document.clone() };
            contents.collections.push((spec, scopes));
        }
        Ok(contents)
    }

    pub fn from_copy(copy: &str) -> Result<Contents> {
        Contents::read(&Node::root(&json::normalize(copy)?).object(CONTENT_KEYS)?)
    }

    /// Compact JSON, in which a migration in code is the string `"function"`.
    pub fn to_copy(&self) -> String {
        object_of(self.source.iter().map(|(key, value)| (*key, value.as_str())))
    }

    /// These contents over a kit's declarations. The copy stays that of these contents alone.
    pub fn over(&self, kit: &Contents) -> Result<Contents> {
        let mut merged = Contents::from_copy(&json::overlay(&kit.to_copy(), &self.to_copy()))?;
        merged.secrets.extend(kit.secrets.iter().cloned());
        merged.source.clone_from(&self.source);
        for attachment in kit.attachments.iter().chain(&self.attachments) {
            merged.attach(attachment.clone())?;
        }
        Ok(merged)
    }

    /// Adds code to a declaration. A validator declares its document, if nothing else has.
    pub fn attach(&mut self, attachment: Attachment) -> Result<()> {
        let name = FileName::document_key(&attachment.name)?;
        let (inherited, mut specs) = (self.document(&name).clone(), Vec::new());
        if let Some((list, scopes)) = self.collections.iter_mut().find(|(c, _)| c.name == name) {
            match &attachment.extra {
                Extra::Validator(check) => list.item_validators.push(check.clone()),
                _ => specs.extend([&mut list.document, scopes]),
            }
        } else if is_glob(&attachment.name) {
            let mut globbed = self.documents.globbed.iter_mut();
            let (_, spec) = globbed.find(|(glob, _)| glob == name.stem()).ok_or_else(|| {
                Error::invalid(format!("the manifest has no document {:?}", attachment.name))
                    .with_hint("declare this glob under \"documents\"")
            })?;
            specs.push(spec);
        } else {
            specs.push(self.documents.exact.entry(name).or_insert(inherited));
        }
        for spec in specs {
            match &attachment.extra {
                Extra::Validator(check) | Extra::FileValidator(check) => {
                    spec.validators.push(check.clone());
                }
                Extra::WritesDefaults => spec.writes_defaults = true,
                Extra::Migration(step, function) => match spec.migrations.get_mut(*step) {
                    Some(slot @ (Migration::Unavailable | Migration::Function(_))) => {
                        *slot = Migration::Function(function.clone());
                    }
                    _ => return Err(no_function_step(&attachment.name, *step)),
                },
            }
        }
        self.attachments.push(attachment);
        Ok(())
    }

    /// The contents for a store on a disk that may ignore letter case.
    pub fn for_disk(mut contents: Arc<Contents>, ignores_case: bool) -> Arc<Contents> {
        if ignores_case {
            let Contents { documents, logs, ignore, local, files, ignores_case, .. } =
                Arc::make_mut(&mut contents);
            [&mut documents.globs, &mut logs.globs, ignore, local, files]
                .into_iter()
                .for_each(Globs::fold);
            *ignores_case = true;
        }
        contents
    }

    /// Whether the file is no document and no log, by its ending or because `files` says so.
    pub fn is_plain_file(&self, name: &FileName) -> bool {
        let has_format =
            || Format::of_name(name.as_str()).or_else(|| self.format_given(name)).is_some();
        !(name.is_log() || has_format() || self.is_archive(name))
            || self.files.covers(name.as_str())
    }

    /// Whether the file is a packed log.
    pub fn is_archive(&self, name: &FileName) -> bool {
        let is_taken = |name: &str| self.files.covers(name) || self.is_ignored(name);
        log_of_archive(name.as_str())
            .is_some_and(|log| !is_taken(name.as_str()) && !self.files.covers(log))
    }

    /// Where a log's archive would be, unless the manifest makes something else of that file.
    pub fn archive_of(&self, log: &FileName) -> Option<FileName> {
        let name = (log.is_log() && !log.is_own()).then(|| archive_name(log));
        name.filter(|name| self.is_archive(name))
    }

    /// Whether `tidy` may have anything to do.
    pub fn has_retention(&self) -> bool {
        (self.logs.declared())
            .any(|(_, it)| it.retain_days.or(it.pack_after_days).or(it.remove_after_days).is_some())
    }

    pub fn is_document(&self, name: &FileName) -> bool {
        !name.is_log() && !self.is_archive(name) && !self.is_plain_file(name)
    }

    pub fn lists_plain_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// Refuses the name of a document or a log if `files` has it.
    pub fn check_not_plain(&self, name: &FileName) -> Result<()> {
        if !self.files.covers(name.as_str()) {
            return Ok(());
        }
        Err(Error::invalid(format!("the manifest lists {name} among its plain files"))
            .with_hint("use the `file` commands, or another name"))
    }

    pub fn document(&self, name: &FileName) -> &DocumentSpec {
        let key = self.document_key(name);
        match self.collection_entry(&key) {
            Some((list, _)) if list.name == *key => &list.document,
            Some((_, scopes)) => scopes,
            None => self.documents.get(&key).unwrap_or(&self.documents.undeclared),
        }
    }

    /// The `format` that the manifest gives this very file. `NAME.json` has none from the key `NAME`.
    pub fn format_given(&self, name: &FileName) -> Option<Format> {
        let spec = self.document(name);
        let is_json = || Format::of_name(name.as_str()) == Some(Format::Json);
        spec.format.filter(|_| spec.is_json_name == is_json())
    }

    /// The collection whose list, or one of whose scopes' lists, is in this file.
    pub fn collection(&self, name: &FileName) -> Option<&CollectionSpec> {
        self.collection_entry(&self.document_key(name)).map(|(list, _)| list)
    }

    fn collection_entry(&self, key: &FileName) -> Option<&(CollectionSpec, DocumentSpec)> {
        self.collections.iter().find(|(list, _)| list.name == *key).or_else(|| {
            let scoped = self.collections.iter().find(|(list, _)| list.is_scope_file(key))?;
            (!key.is_own() && !self.documents.exact.contains_key(key)).then_some(scoped)
        })
    }

    pub fn collections(&self) -> impl Iterator<Item = &CollectionSpec> {
        self.collections.iter().map(|(list, _)| list)
    }

    pub fn log(&self, name: &FileName) -> &LogSpec {
        self.logs.get(&self.log_key(name)).unwrap_or(&self.logs.undeclared)
    }

    pub fn declares_document(&self, name: &FileName) -> bool {
        self.documents.get(&self.document_key(name)).is_some() || self.collection(name).is_some()
    }

    pub fn declares_log(&self, name: &FileName) -> bool {
        self.logs.get(&self.log_key(name)).is_some_and(LogSpec::claims_the_log)
    }

    /// Whether this file, or a folder that leads to it, is left out of listings and backups.
    pub fn is_ignored(&self, relative: &str) -> bool {
        self.ignore.covers(relative)
    }

    pub fn ignores_any(&self) -> bool {
        !self.ignore.is_empty()
    }

    /// Whether this file, or a folder that leads to it, stays out of a two-way sync.
    pub fn is_local(&self, relative: &str) -> bool {
        self.local.covers(relative)
    }

    /// Globs over the files of `secrets` and of secret documents.
    pub fn secret_patterns(&self) -> Vec<String> {
        let mut patterns = self.secrets.clone();
        let secret_keys = self.document_keys().filter(|key| self.document(key).secret);
        for name in secret_keys.flat_map(|key| self.files_of(key)) {
            patterns.push(globset::escape(name.as_str()));
        }
        for (glob, spec) in self.documents.globbed.iter().filter(|(_, spec)| spec.secret) {
            // `**.json` would stop at the first `/`.
            let stem = if glob.ends_with("**") { format!("{glob}/*") } else { glob.clone() };
            patterns.extend([format!("{stem}.json"), format!("{stem}.jsonc")]);
            if spec.format.is_some() && !spec.is_json_name || Format::of_name(glob).is_some() {
                patterns.push(glob.clone());
            } else if glob.ends_with('*') {
                patterns.push(format!("{stem}.{{json5,toml,yaml,yml}}"));
            }
        }
        let secret_lists = self.collections().filter(|list| list.document.secret);
        patterns.extend(secret_lists.flat_map(CollectionSpec::scope_globs));
        patterns.sort();
        patterns.dedup();
        patterns
    }
}

fn no_function_step(name: &str, step: usize) -> Error {
    Error::invalid(format!("the document {name:?} has no function at migration step {step}"))
        .with_hint("write \"function\" at that place in its \"migrations\"; steps count from 0")
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attachment").field("name", &self.name).finish_non_exhaustive()
    }
}
