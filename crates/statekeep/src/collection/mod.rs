//! Collections: documents that are arrays of keyed items, some of which the app ships.

mod builtins;
mod items;
mod list;
mod merge;

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::app::CollectionSpec;
use crate::document::{Document, Drafts, Handle};
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::store::{Snapshot, Store};

pub use items::Items;
pub(crate) use items::seed;

/// One list of a collection, the app's or a scope's, whose items are read and written as `T`.
///
/// Every write is durable when it returns, and fails as a write to a [`Document`] does. The
/// places of its issues are relative to the item. A key that no item has is `not_found`.
///
/// ```
/// use serde_json::{Value, json};
/// # let sandbox = statekeep::Sandbox::new()?;
/// let app = statekeep::App::from_manifest(r#"{
///     "name": "myapp",
///     "collections": {"themes": {"key": "name", "builtins": [{"name": "plain"}]}}
/// }"#)?;
/// # let app = sandbox.app(app);
/// let themes = app.open()?.collection::<Value>("themes")?;
/// assert_eq!(themes.duplicate("plain")?, json!({"name": "plain-copy", "builtin": false}));
/// # Ok::<(), statekeep::Error>(())
/// ```
pub struct Collection<T = Value> {
    document: Document<Vec<T>>,
    /// The app-level list's file, which a scope reads until it has its own.
    app_level: Arc<Handle>,
}

/// An item after [`Collection::upgrade`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Upgraded<T> {
    /// Its key.
    pub key: String,
    /// The item as it is now.
    pub item: T,
    /// The JSON Pointers of the fields that both sides changed, where the user's value stayed.
    pub kept: Vec<String>,
}

impl Store {
    /// The app-level list of the collection `name`.
    ///
    /// Fails with `not_found` unless the manifest declares it, which is where its key comes from.
    pub fn collection<T>(&self, name: &str) -> Result<Collection<T>> {
        let document = self.document(name)?;
        let app_level = document.handle.clone();
        if app_level
            .collection()
            .is_some_and(|spec| spec.name == *self.contents().document_key(&app_level.given))
        {
            return Ok(Collection { document, app_level });
        }
        let hint = match self.collections().join(", ") {
            none if none.is_empty() => "declare it under \"collections\" in the manifest".into(),
            declared => format!("it declares {declared}"),
        };
        let message = format!("the app has no collection {name:?}");
        Err(Error::new(Code::NotFound, message).with_hint(hint))
    }

    /// The names of the declared collections, with their extensions.
    pub fn collections(&self) -> Vec<String> {
        self.contents()
            .collections()
            .map(|spec| self.contents().full_name(&spec.name).to_string())
            .collect()
    }
}

impl<T> Collection<T> {
    /// The collection's name, with its extension, whichever list this is.
    pub fn name(&self) -> &str {
        self.app_level.given.as_str()
    }

    /// The field that holds an item's key.
    pub fn key_field(&self) -> &str {
        &self.spec().key
    }

    /// The list of `scope`, which replaces the app's and is never merged with it.
    ///
    /// Until its first write it reads as the app's list, and that write copies it. Fails with
    /// `invalid` if `scope` is not safe as one step of a path, or the collection has no scopes.
    pub fn scope(&self, scope: &str) -> Result<Collection<T>> {
        let mut name: FileName = self.spec().scope_file(scope)?;
        if self.spec().has_other_scope_files() {
            name = self.app_level.store.name_document(name.stem())?;
        }
        let handle = Handle::new(&self.app_level.store, name.clone(), name.as_str())?;
        Ok(Collection { document: Document::over(handle), app_level: self.app_level.clone() })
    }

    /// The same list, with items of another type.
    pub fn typed<U>(&self) -> Collection<U> {
        Collection { document: self.document.typed(), app_level: self.app_level.clone() }
    }

    /// A handle whose writes fail with `conflict` unless this list's file is at `revision`.
    #[must_use]
    pub fn if_revision(&self, revision: crate::store::Revision) -> Collection<T> {
        Collection { document: self.document.if_revision(revision), ..self.clone() }
    }

    /// This list's file, for its history, undo and watch. Removing a scope's returns the scope to
    /// the app's list.
    pub fn document(&self) -> &Document<Vec<T>> {
        &self.document
    }

    /// Whether this list has a file. A scope without one reads as the app's list.
    pub fn has_own_list(&self) -> Result<bool> {
        self.document.exists()
    }

    fn spec(&self) -> &CollectionSpec {
        self.app_level.collection().expect("a collection is made only of a declared name")
    }

    fn is_scope(&self) -> bool {
        self.document.handle.given != self.app_level.given
    }

    fn read<R>(&self, read: impl FnOnce(&mut Items<T>) -> Result<R>) -> Result<R> {
        self.document.handle.before_read()?;
        read(&mut Items::new(Ok(&mut Drafts::default()), self))
    }

    fn write<R>(&self, write: impl FnOnce(&mut Items<T>) -> Result<R>) -> Result<R> {
        Ok(self.document.handle.write(|drafts| write(&mut Items::new(Ok(drafts), self)))?.value)
    }

    /// The keys of the items whose shipped form has changed since they were seeded.
    pub fn outdated(&self) -> Result<Vec<String>> {
        self.read(|items| items.outdated())
    }

    /// Gives a scope its own copy of the app's list. False if it had one, which it keeps.
    pub fn detach(&self) -> Result<bool> {
        self.write(|items| items.detach())
    }
}

impl<T: DeserializeOwned> Collection<T> {
    /// The items, in order, with the built-ins that the next `open` would add.
    ///
    /// An item that has no key or does not fit `T` is left out with a warning, and stays in the
    /// file. Fails as [`Document::view`] does.
    pub fn list(&self) -> Result<Vec<T>> {
        self.read(|items| items.list())
    }

    /// The item with this key, if there is one. Fails with `invalid` if it does not fit `T`.
    pub fn get(&self, key: &str) -> Result<Option<T>> {
        self.read(|items| items.get(key))
    }

    /// Removes an item, and gives it back. A built-in returns unless `missing` is `stay_deleted`.
    pub fn remove(&self, key: &str) -> Result<T> {
        self.write(|items| items.remove(key))
    }

    /// Adds a copy named `KEY-copy`, else `KEY-copy-2` and so on, with `builtin: false`.
    pub fn duplicate(&self, key: &str) -> Result<T> {
        self.write(|items| items.duplicate(key))
    }

    /// Puts one built-in back as it is shipped. A key that is not shipped is `not_found`.
    pub fn reset_item(&self, key: &str) -> Result<T> {
        self.write(|items| items.reset_item(key))
    }

    /// Replaces this list with the built-ins, even if it is damaged. The document can undo it.
    ///
    /// Either reset is a `conflict` if the list has a built-in of another release.
    pub fn reset(&self) -> Result<Vec<T>> {
        self.write(|items| items.reset())
    }

    /// Merges what a release changed into the item `key`, or into every outdated one.
    ///
    /// Where both sides changed a field, the user's value stays, and a warning says so.
    pub fn upgrade(&self, key: Option<&str>) -> Result<Vec<Upgraded<T>>> {
        self.write(|items| items.upgrade(key))
    }
}

impl<T: Serialize + DeserializeOwned> Collection<T> {
    /// Replaces the item that has this one's key, or adds it at the end. Gives it as stored.
    ///
    /// Stored keys that `T` does not know survive. Only a shipped item can gain `builtin: true`.
    pub fn save(&self, item: &T) -> Result<T> {
        self.write(|items| items.save(item))
    }

    /// Lets `change` alter one item while other writers wait, and stores only the difference.
    pub fn update(&self, key: &str, change: impl FnOnce(&mut T)) -> Result<T> {
        self.write(|items| items.update(key, change))
    }

    /// As [`duplicate`](Self::duplicate), and lets `change` alter the copy in the same commit.
    pub fn duplicate_with(&self, key: &str, change: impl FnOnce(&mut T)) -> Result<T> {
        self.write(|items| items.duplicate_with(key, change))
    }
}

impl Snapshot<'_> {
    /// As [`Collection::list`], at the snapshot's moment.
    pub fn list<T: DeserializeOwned>(&self, collection: &Collection<T>) -> Result<Vec<T>> {
        self.store().check_same(&collection.app_level.store)?;
        collection.list()
    }
}

impl<T> Clone for Collection<T> {
    fn clone(&self) -> Self {
        self.typed()
    }
}

impl<T> fmt::Debug for Collection<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Collection").field("path", &self.document.path()).finish_non_exhaustive()
    }
}
