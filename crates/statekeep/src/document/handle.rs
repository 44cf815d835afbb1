//! Which file a document is, and which rules it follows, whatever its Rust type.

use std::path::PathBuf;
use std::sync::Arc;

use super::layers::Position;
use crate::app::{App, CollectionSpec, Contents, DocumentSpec, Validator};
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::platform::disk::parent_of;
use crate::store::history::History;
use crate::store::{Expected, Resolved, Revision, Store, name_under};
use crate::text::Format;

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
    /// The file belongs to no store, and `store` is a detached one.
    pub(super) is_standalone: bool,
    /// `None` unless the document has layers.
    pub(super) position: Option<Position>,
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
        let (is_standalone, position, expected) = (false, None, Expected::Anything);
        let handle =
            Handle { store, given, file, label, path, rules, is_standalone, position, expected };
        Ok(handle.with_layers())
    }

    /// A handle on the file at the absolute `path`, which has no rules.
    pub(super) fn standalone(app: &App, path: PathBuf, writable: bool) -> Result<Handle> {
        let store = Store::detached(app, parent_of(&path), writable);
        let label = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // A file elsewhere may have a name that none in a store can.
        let ending = path.extension().unwrap_or_default().to_string_lossy();
        let given = FileName::plain(&label)
            .or_else(|_| FileName::plain(&format!("file.{ending}")))
            .or_else(|_| FileName::plain("file"))?;
        let file = Arc::new(Resolved {
            name: given.clone(),
            entry: given.clone(),
            real: path.clone(),
            key: path.clone(),
            declared_as: None,
            is_link: false,
            was_link: false,
            is_secret: false,
            shared_lock: None,
        });
        let rules = Rules { name: given.clone(), contents: store.contents(), added: None };
        let (is_standalone, position, expected) = (true, None, Expected::Anything);
        Ok(Handle { store, given, file, label, path, rules, is_standalone, position, expected })
    }

    /// This handle on one layer, under the rules of the handle on the whole document.
    pub(super) fn with_rules_of(&self, document: &Handle) -> Handle {
        let is_secret = self.is_secret() || document.is_secret();
        let file = Arc::new(Resolved { is_secret, ..(*self.file).clone() });
        Handle { file, rules: document.rules.clone(), expected: document.expected, ..self.clone() }
    }

    /// This handle, for the file that its name reaches now.
    pub(super) fn reaching(&self, file: Arc<Resolved>) -> Handle {
        let name = rules_name(&self.store, &self.rules.contents, &self.given, &file);
        Handle { file, rules: Rules { name, ..self.rules.clone() }, ..self.clone() }
    }

    /// A handle for another file that the same name can mean, such as `config.yml` for `config`. It
    /// keeps the expected revision.
    pub(super) fn renamed(&self, given: FileName) -> Result<Handle> {
        Ok(Handle::new(&self.store, given, &self.label)?.expecting(self.expected))
    }

    /// The file's own name, under which its history and quarantine are kept.
    pub fn name(&self) -> &FileName {
        &self.file.name
    }

    pub fn is_secret(&self) -> bool {
        self.file.is_secret
    }

    /// Whether writes bypass the journal, so that the file has no transactions and no history.
    pub(super) fn is_written_alone(&self) -> bool {
        self.is_secret() || self.is_standalone
    }

    /// The manifest that has the rules, which for an outside layer is not that of `store`.
    pub(super) fn contents(&self) -> &Contents {
        &self.rules.contents
    }

    pub fn spec(&self) -> &DocumentSpec {
        self.rules.contents.document(&self.rules.name)
    }

    /// What the manifest says, or else the name's ending, or else that of the file that it reaches.
    pub fn format(&self) -> Format {
        let named = Format::of_name(self.given.as_str());
        // For an outside layer, a known ending wins over the declared format, except that `.json`
        // may hold JSON5.
        let applies = |declared: &Format| {
            !self.is_standalone
                || named.is_none_or(|it| (it, *declared) == (Format::Json, Format::Json5))
        };
        let declared = self.rules.contents.format_given(&self.rules.name).filter(applies);
        let reached = || Format::of_name(self.file.real.file_name()?.to_str()?);
        declared.or(named).or_else(reached).unwrap_or_default()
    }

    /// The collection of which this file is a list.
    pub fn collection(&self) -> Option<&CollectionSpec> {
        self.rules.contents.collection(&self.rules.name)
    }

    /// `None` if nothing was ever recorded.
    pub(super) fn history(&self) -> Result<Option<History<'_>>> {
        if self.is_written_alone() {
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

    pub(super) fn expects_revision(&self) -> bool {
        matches!(self.expected, Expected::Revision(_))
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

/// The name whose rules apply: the file's own name if the manifest declares it, and otherwise that
/// of a symlink to it.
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
