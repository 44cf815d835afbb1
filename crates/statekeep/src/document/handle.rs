//! Which file a document is, and which rules it follows, whatever its Rust type.

use std::path::PathBuf;
use std::sync::Arc;

use crate::app::{CollectionSpec, Contents, DocumentSpec, Validator};
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::store::history::History;
use crate::store::{Expected, Resolved, Revision, Store, name_under};

#[derive(Clone)]
pub(crate) struct Handle {
    pub store: Store,
    /// The name that was asked for, with its extension.
    pub given: FileName,
    pub file: Arc<Resolved>,
    /// The name as the caller spelled it, by which a commit reports the revision.
    pub label: String,
    pub path: PathBuf,
    pub(super) rules: Rules,
    expected: Expected,
}

/// The manifest, and what code has added to it for one handle.
#[derive(Clone)]
pub(super) struct Rules {
    contents: Arc<Contents>,
    /// The name under which the manifest has the rules.
    name: FileName,
    added: Option<Arc<Added>>,
}

#[derive(Clone, Default)]
struct Added {
    defaults: Option<String>,
    validators: Vec<Validator>,
}

impl Handle {
    pub fn new(store: &Store, given: FileName, label: &str) -> Result<Handle> {
        let contents = store.contents();
        let (path, file) = if contents.document(&given).secret {
            let name = contents.declared_spelling(&given).clone();
            let real = name.under(store.app().secret_dir()?);
            let named = (*store.unresolved(&name)).clone();
            (real.clone(), Arc::new(Resolved { key: real.clone(), real, is_secret: true, ..named }))
        } else {
            (given.under(store.dir()), store.resolve_or_keep(&given))
        };
        let rules =
            Rules { name: rules_name(store, &contents, &given, &file), contents, added: None };
        let (store, label) = (store.clone(), label.to_owned());
        Ok(Handle { store, given, file, label, path, rules, expected: Expected::Anything })
    }

    /// This handle, for the file that its name reaches now.
    pub(super) fn reaching(&self, file: Arc<Resolved>) -> Handle {
        let name = rules_name(&self.store, &self.rules.contents, &self.given, &file);
        Handle { file, rules: Rules { name, ..self.rules.clone() }, ..self.clone() }
    }

    /// The file's own name, under which its history and quarantine are kept.
    pub fn name(&self) -> &FileName {
        &self.file.name
    }

    pub fn is_secret(&self) -> bool {
        self.file.is_secret
    }

    pub fn spec(&self) -> &DocumentSpec {
        self.rules.contents.document(&self.rules.name)
    }

    /// The collection of which this file is a list.
    pub fn collection(&self) -> Option<&CollectionSpec> {
        self.rules.contents.collection(&self.rules.name)
    }

    /// `None` if nothing was ever recorded.
    pub(super) fn history(&self) -> Result<Option<History<'_>>> {
        if self.is_secret() {
            return Ok(None);
        }
        History::of(&self.store, &*self.store.resolve(&self.given)?)
    }

    pub fn defaults(&self) -> Option<&str> {
        let added = self.rules.added.as_ref().and_then(|added| added.defaults.as_deref());
        added.or_else(|| self.spec().defaults.as_deref())
    }

    pub fn validators(&self) -> impl Iterator<Item = &Validator> {
        let added = self.rules.added.iter().flat_map(|added| &added.validators);
        self.spec().validators.iter().chain(added)
    }

    /// The field that holds the version, which exists only where there are migrations.
    pub fn version_field(&self) -> Option<&str> {
        let spec = self.spec();
        (!spec.migrations.is_empty()).then_some(&spec.version_field)
    }

    pub fn with_defaults(&self, json: String) -> Handle {
        self.adding(|added| added.defaults = Some(json))
    }

    pub fn with_validator(&self, validator: Validator) -> Handle {
        self.adding(|added| added.validators.push(validator))
    }

    fn adding(&self, add: impl FnOnce(&mut Added)) -> Handle {
        let mut handle = self.clone();
        add(Arc::make_mut(handle.rules.added.get_or_insert_default()));
        handle
    }

    pub fn expecting(&self, expected: Expected) -> Handle {
        Handle { expected, ..self.clone() }
    }

    pub(super) fn check_expected(&self, found: impl FnOnce() -> Option<Revision>) -> Result<()> {
        self.expected.check("document", &self.path, || Ok(found()))
    }

    pub fn error(&self, code: Code, message: impl Into<String>) -> Error {
        Error::new(code, message).with_path(&self.path)
    }

    /// Names this file in an error that names none.
    pub fn blame(&self, error: Error) -> Error {
        if error.path().is_some() { error } else { error.with_path(&self.path) }
    }
}

/// A file has the rules of its own name. Where that has none, those of the symlink to it count.
fn rules_name(store: &Store, contents: &Contents, given: &FileName, file: &Resolved) -> FileName {
    let as_secret = || name_under(&store.real(store.app().secret_dir().ok()?), &file.real);
    let secret = (file.is_secret && file.shared_lock.is_some()).then(as_secret).flatten();
    match secret.filter(|name| contents.document(name).secret) {
        Some(name) => name,
        None if contents.collection(given).is_some() => given.clone(),
        None if contents.declares_document(&file.name) => file.name.clone(),
        None if contents.declares_document(given) => given.clone(),
        None => file.declared_as.as_ref().unwrap_or(given).clone(),
    }
}

impl Rules {
    pub fn are_of_same_name(&self, other: &Rules) -> bool {
        self.name == other.name
    }

    pub fn is(&self, other: &Rules) -> bool {
        Arc::ptr_eq(&self.contents, &other.contents)
            && self.name == other.name
            && self.added.as_ref().map(Arc::as_ptr) == other.added.as_ref().map(Arc::as_ptr)
    }
}
