//! Documents: JSON, JSON5, TOML and YAML files that a person and a program can both edit.
//!
//! A read goes from the file's bytes (`stored`), through the damage policy and the migrations
//! (`reading`), to a `view`. A write applies an `edit` to a `draft`, which is validated and then
//! committed with the other `drafts` of its transaction, or alone if it is `secret` or
//! `standalone`. A document with `layers` is read merged with their files.

mod check_text;
mod checkout;
mod draft;
mod drafts;
mod edit;
mod handle;
mod layers;
mod listing;
mod merging;
mod migrate;
mod reading;
mod revisions;
mod secret;
mod standalone;
mod stored;
mod strict;
#[cfg(test)]
mod tests;
mod transaction;
mod typed;
mod validate;
mod view;
mod watch;
mod working;

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::app::App;
use crate::error::{Issue, Result};
use crate::format::name::FileName;
use crate::store::{Expected, Revision, Store, Written};
use crate::text::Format;

pub(crate) use crate::store::history::Cause;
pub use check_text::Remark;
pub use checkout::Checkout;
pub(crate) use draft::ItemIndex;
pub(crate) use drafts::Drafts;
pub use edit::Edit;
pub(crate) use handle::Handle;
pub use layers::{LayerFile, LayerValue, Provenance};
pub use listing::DocumentInfo;
pub(crate) use listing::{all, verify};
pub use revisions::{Quarantined, Source};
pub(crate) use secret::QUARANTINE_DIR;
pub use view::View;
pub use watch::Watch;
pub(crate) use working::Working;

/// One JSON, JSON5, TOML or YAML file of a store, read and written as a `T`.
///
/// `T` is any serde type. With [`Value`] the document is untyped, and with `Box<RawValue>` key order
/// and number spelling pass through too.
///
/// A *path* is a JSON Pointer, or is dotted (`ui.theme`) if it does not start with `/`. A dotted
/// path is read against the data, so it also finds a key that holds dots, and takes brackets:
/// `steps[0].run`, `models["orca-2.5"].window`. A final `-` appends to a list, or starts one.
///
/// If the manifest gives it [layers](Self::layer), reads see their merged value. A write goes to the
/// store's own file, and never copies another layer's values into it.
///
/// Every write is durable when it returns, and leaves the bytes that it does not concern alone.
/// One that fails changes nothing, unless its code is `outcome_unknown`. Besides the store's own
/// errors, a write can fail with:
///
/// - `invalid`, for a bad path, a violation that the write introduces, or a change that the file's
///   format cannot take exactly;
/// - `damaged`, as the document's `on_damage` policy says;
/// - `too_new`, if a newer release of the app wrote the file;
/// - `conflict`, if another program changed the file during the write, or after
///   [`if_revision`](Document::if_revision).
///
/// ```
/// # let sandbox = statekeep::Sandbox::new()?;
/// # let store = sandbox.app(statekeep::App::new("myapp")?).open()?;
/// let settings = store.document::<serde_json::Value>("settings")?;
/// settings.set("ui.theme", "dark")?;
/// assert_eq!(settings.get_at::<String>("ui.theme")?.as_deref(), Some("dark"));
/// # Ok::<(), statekeep::Error>(())
/// ```
pub struct Document<T = Value> {
    pub(crate) handle: Arc<Handle>,
    value: PhantomData<fn() -> T>,
}

impl Store {
    /// The document `name`, which needs no declaration and no file yet.
    ///
    /// A name with a known ending is that file. Without one it is `NAME.json`, unless only another
    /// file exists that it can mean, such as `NAME.toml`. The handle keeps to the file that it finds.
    ///
    /// Fails with `invalid` for a name that leads outside the data directory, or that the manifest
    /// lists among its plain `files`, and with `io` if the disk cannot tell which file exists.
    pub fn document<T>(&self, name: &str) -> Result<Document<T>> {
        self.app().check_name_is_expanded(name)?;
        let file = self.name_document(name)?;
        self.contents().check_not_plain(&file)?;
        Handle::new(self, file, name).map(Document::over)
    }
}

impl App {
    /// Fails as [`Store::document`] would, without a store being opened or created.
    pub fn check_document_name(&self, name: &str) -> Result<()> {
        self.check_name_is_expanded(name)?;
        FileName::document(name).map(drop)
    }
}

impl<T> Document<T> {
    pub(crate) fn over(handle: Handle) -> Document<T> {
        Document { handle: Arc::new(handle), value: PhantomData }
    }

    /// The name, with its extension.
    pub fn name(&self) -> &str {
        self.handle.given.as_str()
    }

    /// Where the file is, or will be.
    pub fn path(&self) -> &Path {
        &self.handle.path
    }

    /// The language of the file, by the manifest or else by its ending.
    pub fn format(&self) -> Format {
        self.handle.format()
    }

    /// Whether the document is kept out of transactions, history and data backups.
    pub fn is_secret(&self) -> bool {
        self.handle.is_secret()
    }

    /// The JSON Schema that the manifest gives it. The Node package marks its own schemas there.
    #[doc(hidden)]
    pub fn declared_schema(&self) -> Option<&str> {
        self.handle.spec().schema.as_deref()
    }

    /// The same document, as another type.
    pub fn typed<U>(&self) -> Document<U> {
        Document { handle: self.handle.clone(), value: PhantomData }
    }

    /// A handle with these defaults in place of the manifest's.
    ///
    /// Fails with `invalid` if they cannot be written as JSON.
    pub fn with_defaults(&self, defaults: &T) -> Result<Document<T>>
    where
        T: Serialize,
    {
        Ok(Document::over(self.handle.with_defaults(self.handle.json_of(defaults)?)))
    }

    /// A handle that also checks the whole value with `validator`.
    ///
    /// Only this handle and its clones do. A validator in the manifest binds every handle.
    #[must_use]
    pub fn with_validator(
        &self,
        validator: impl Fn(&Value) -> Vec<Issue> + Send + Sync + 'static,
    ) -> Document<T> {
        Document::over(self.handle.with_validator(Arc::new(validator)))
    }

    /// A handle whose writes fail with `conflict` unless the file is at `revision`.
    #[must_use]
    pub fn if_revision(&self, revision: Revision) -> Document<T> {
        Document::over(self.handle.expecting(Expected::Revision(revision)))
    }

    /// A handle whose writes fail with `conflict` if there is a file.
    #[must_use]
    pub fn if_absent(&self) -> Document<T> {
        Document::over(self.handle.expecting(Expected::NoFile))
    }

    /// Whether there is a file, damaged or not. Fails only if it cannot be read.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.handle.find()?.stored.bytes.is_some())
    }

    /// The document as it is now, with its revision. An unchanged file costs one `stat`.
    ///
    /// Fails with `damaged` if the file is damaged and cannot fall back, and with `invalid` if a
    /// migration fails.
    pub fn view(&self) -> Result<View> {
        self.handle.view(&self.handle.find()?.stored)
    }

    /// The whole value, over its defaults. Fails as [`view`](Self::view) and [`View::get`] do.
    pub fn get(&self) -> Result<T>
    where
        T: DeserializeOwned,
    {
        self.view()?.get()
    }

    /// The value at `path`, if any. Fails as [`view`](Self::view) and [`View::get_at`] do.
    pub fn get_at<V: DeserializeOwned>(&self, path: &str) -> Result<Option<V>> {
        self.view()?.get_at(path)
    }

    /// Makes one change that was checked beforehand.
    pub fn apply(&self, edit: &Edit) -> Result<Written> {
        self.handle.write(|drafts| edit.apply(drafts, &self.handle))
    }

    /// Stores `value` at `path`, even if it equals the default, and creates missing parents.
    pub fn set<V: Serialize + ?Sized>(&self, path: &str, value: &V) -> Result<Written> {
        self.apply(&self.handle.edit_to_set(path, value)?)
    }

    /// Removes the stored value at `path`, so that its default shows again.
    pub fn unset(&self, path: &str) -> Result<Written> {
        self.apply(&Edit::unset(path)?)
    }

    /// Applies a JSON Merge Patch (RFC 7386).
    pub fn merge<V: Serialize + ?Sized>(&self, patch: &V) -> Result<Written> {
        self.apply(&Edit::merge(patch)?)
    }

    /// Applies a JSON Patch (RFC 6902), whole or not at all.
    ///
    /// A failed `test` is `conflict`, and a path that is not there is `invalid`.
    pub fn patch<V: Serialize + ?Sized>(&self, operations: &V) -> Result<Written> {
        self.apply(&Edit::patch(operations)?)
    }

    /// Replaces the file with exactly these bytes, comments and all, once they are found valid.
    ///
    /// A syntax error is `invalid`, with its line and column. Damaged bytes go to quarantine.
    pub fn put_text(&self, bytes: &[u8]) -> Result<Written> {
        let text = self.handle.decode(bytes)?;
        self.handle
            .write(|drafts| drafts.draft_to_write(&self.handle)?.put_text(&self.handle, text))
    }

    /// Removes the file, or only the symlink if it is one. Its history stays, so
    /// [`undo`](Self::undo) brings it back.
    pub fn remove(&self) -> Result<Written> {
        self.handle.store.freeing_space(|| self.handle.write(|drafts| drafts.remove(&self.handle)))
    }

    /// Gives the file, with its comments and history, the name `to`, whose rules it must meet.
    ///
    /// Fails with `not_found` if there is no file, `exists` if `to` is taken, and `invalid` for a
    /// symlink, a secret document, or a name of another format.
    pub fn rename(&self, to: &str) -> Result<()> {
        self.handle.check_in_store()?;
        let (store, to) = (&self.handle.store, self.handle.store.document::<T>(to)?);
        store.transaction(|tx| tx.rename(self, &to)).map(drop)
    }

    /// Copies the file to `to`, whose rules it must meet. Into another format, only the value is
    /// copied. Otherwise it fails as [`rename`](Self::rename) does.
    pub fn copy(&self, to: &str) -> Result<()> {
        self.handle.check_in_store()?;
        let (store, to) = (&self.handle.store, self.handle.store.document::<T>(to)?);
        store.transaction(|tx| tx.copy(self, &to)).map(drop)
    }
}

impl<T: Serialize + DeserializeOwned> Document<T> {
    /// Stores all of `value`. Stored keys that `T` does not know survive.
    ///
    /// This works on a damaged file too, whose bytes go to quarantine.
    pub fn put(&self, value: &T) -> Result<Written> {
        let json = self.handle.json_of(value)?;
        self.handle.write(|drafts| typed::put::<T>(drafts, &self.handle, &json))
    }

    /// Reads the value, lets `change` alter it, and stores only the difference.
    ///
    /// `change` runs once, on this thread, while other writers wait, so no update is lost. With no
    /// file it starts from the defaults, else from `{}` or `[]`; if `T` can be read from neither,
    /// the error is `not_found`.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> Result<Written<R>> {
        self.try_update(|value| Ok(change(value)))
    }

    /// As [`update`](Self::update), for a `change` that can call the write off.
    pub fn try_update<R>(&self, change: impl FnOnce(&mut T) -> Result<R>) -> Result<Written<R>> {
        self.handle.write(|drafts| typed::update(drafts, &self.handle, change))
    }
}

impl<T> Clone for Document<T> {
    fn clone(&self) -> Self {
        self.typed()
    }
}

impl<T> fmt::Debug for Document<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").field("path", &self.path()).finish_non_exhaustive()
    }
}
