//! Which file a document is, and which rules it follows, whatever its Rust type.

use std::path::PathBuf;
use std::sync::Arc;

use crate::app::{CollectionSpec, Contents, DocumentSpec, Validator};
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::store::{Revision, Store};

#[derive(Clone)]
pub(crate) struct Handle {
    pub store: Store,
    pub name: FileName,
    /// The name as the caller spelled it, by which a commit reports the revision.
    pub label: String,
    pub path: PathBuf,
    pub is_secret: bool,
    pub(super) rules: Rules,
    expected: Expected,
}

/// The manifest, and what code has added to it for one handle.
#[derive(Clone)]
pub(super) struct Rules {
    contents: Arc<Contents>,
    added: Option<Arc<Added>>,
}

#[derive(Clone, Default)]
struct Added {
    defaults: Option<String>,
    validators: Vec<Validator>,
}

/// What a write must find.
#[derive(Clone, Copy)]
pub(crate) enum Expected {
    Anything,
    NoFile,
    Revision(Revision),
}

impl Handle {
    pub fn new(store: &Store, name: FileName, label: &str) -> Result<Handle> {
        let contents = store.contents();
        let is_declared_secret = contents.document(&name).secret;
        let directory = if is_declared_secret { store.app().secret_dir()? } else { store.dir() };
        Ok(Handle {
            path: name.under(directory),
            is_secret: is_declared_secret || store.is_secret(name.as_str()),
            store: store.clone(),
            name,
            label: label.to_owned(),
            rules: Rules { contents, added: None },
            expected: Expected::Anything,
        })
    }

    pub fn spec(&self) -> &DocumentSpec {
        self.rules.contents.document(&self.name)
    }

    /// The collection of which this file is a list.
    pub fn collection(&self) -> Option<&CollectionSpec> {
        self.rules.contents.collection(&self.name)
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

    /// Takes the file's revision lazily, as most writes expect nothing and need no hash of it.
    pub(super) fn check_expected(&self, found: impl FnOnce() -> Option<Revision>) -> Result<()> {
        let expected = match self.expected {
            Expected::Anything => return Ok(()),
            Expected::NoFile => None,
            Expected::Revision(revision) => Some(revision),
        };
        let message = match (expected, found()) {
            (Some(expected), Some(found)) if expected != found => {
                format!("the document is at revision {found}, not {expected}")
            }
            (Some(expected), None) => format!("the document has no file, so is not at {expected}"),
            (None, Some(_)) => "the document has been created meanwhile".to_owned(),
            _ => return Ok(()),
        };
        Err(self
            .error(Code::Conflict, message)
            .with_hint("read the document again, and make the change on what it holds now"))
    }

    pub fn error(&self, code: Code, message: impl Into<String>) -> Error {
        Error::new(code, message).with_path(&self.path)
    }

    /// Names this file in an error that names none.
    pub fn blame(&self, error: Error) -> Error {
        if error.path().is_some() { error } else { error.with_path(&self.path) }
    }
}

impl Rules {
    pub fn is(&self, other: &Rules) -> bool {
        Arc::ptr_eq(&self.contents, &other.contents)
            && self.added.as_ref().map(Arc::as_ptr) == other.added.as_ref().map(Arc::as_ptr)
    }
}
