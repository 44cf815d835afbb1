//! Documents in transactions and snapshots.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::drafts::{Drafts, Opened};
use super::edit::Edit;
use super::handle::Handle;
use super::view::View;
use super::{Document, Written, typed};
use crate::error::Result;
use crate::store::{Snapshot, Transaction};
use crate::text::json::{self, KeyPath};

impl Handle {
    /// Commits `work` on this document alone.
    pub fn write<R>(&self, work: impl FnOnce(&mut Drafts) -> Result<R>) -> Result<Written<R>> {
        let work = |drafts: &mut Drafts| {
            let value = work(drafts)?;
            let Opened { handle, draft, .. } = drafts.open(self)?;
            let changed = draft.is_changed()? || handle.file.was_link;
            Ok(Written { value, revision: draft.stored()?.revision(), changed })
        };
        if self.is_standalone {
            return self.write_standalone(work);
        }
        if self.is_secret() {
            return self.write_secret(work);
        }
        Ok(self.store.transaction(|tx| work(tx.participant()))?.value)
    }
}

/// Each write acts as the [`Document`] method of the same name does, and is durable once the
/// transaction has returned. Reads see the transaction's own changes.
///
/// A call that fails leaves the transaction as it was. Validation comes at the end, so a document
/// may pass through a state that is not valid. A write to a secret document is `invalid` here.
impl Transaction<'_> {
    pub(crate) fn drafts(&mut self, handle: &Handle) -> Result<&mut Drafts> {
        handle.check_in_store()?;
        self.store().check_same(&handle.store)?;
        Ok(self.participant())
    }

    /// As [`Document::view`].
    pub fn view<T>(&mut self, document: &Document<T>) -> Result<View> {
        let handle = &document.handle;
        self.drafts(handle)?.draft(handle)?.view(handle)
    }

    /// As [`Document::exists`].
    pub fn exists<T>(&mut self, document: &Document<T>) -> Result<bool> {
        Ok(self.drafts(&document.handle)?.draft(&document.handle)?.exists())
    }

    /// As [`Document::get`].
    pub fn get<T: DeserializeOwned>(&mut self, document: &Document<T>) -> Result<T> {
        self.view(document)?.get()
    }

    /// As [`Document::get_at`].
    pub fn get_at<V: DeserializeOwned>(
        &mut self,
        document: &Document<impl Sized>,
        path: &str,
    ) -> Result<Option<V>> {
        let handle = &document.handle;
        let json = self.drafts(handle)?.draft(handle)?.get(handle, &KeyPath::parse(path)?)?;
        json.map(|json| json::from_slice(json.as_bytes()).map_err(|it| handle.blame(it)))
            .transpose()
    }

    /// As [`Document::apply`].
    pub fn apply<T>(&mut self, document: &Document<T>, edit: &Edit) -> Result<()> {
        edit.apply(self.drafts(&document.handle)?, &document.handle)
    }

    /// As [`Document::set`].
    pub fn set<T, V: Serialize + ?Sized>(
        &mut self,
        document: &Document<T>,
        path: &str,
        value: &V,
    ) -> Result<()> {
        self.apply(document, &document.handle.edit_to_set(path, value)?)
    }

    /// As [`Document::unset`].
    pub fn unset<T>(&mut self, document: &Document<T>, path: &str) -> Result<()> {
        self.apply(document, &Edit::unset(path)?)
    }

    /// As [`Document::merge`].
    pub fn merge<T, V: Serialize + ?Sized>(
        &mut self,
        document: &Document<T>,
        patch: &V,
    ) -> Result<()> {
        self.apply(document, &Edit::merge(patch)?)
    }

    /// As [`Document::patch`].
    pub fn patch<T, V: Serialize + ?Sized>(
        &mut self,
        document: &Document<T>,
        operations: &V,
    ) -> Result<()> {
        self.apply(document, &Edit::patch(operations)?)
    }

    /// As [`Document::remove`].
    pub fn remove<T>(&mut self, document: &Document<T>) -> Result<()> {
        self.drafts(&document.handle)?.remove(&document.handle)
    }

    /// As [`Document::rename`].
    pub fn rename<T, U>(&mut self, from: &Document<T>, to: &Document<U>) -> Result<()> {
        self.drafts(&from.handle)?;
        self.drafts(&to.handle)?.rename(&from.handle, &to.handle)
    }

    /// As [`Document::copy`].
    pub fn copy<T, U>(&mut self, from: &Document<T>, to: &Document<U>) -> Result<()> {
        self.drafts(&from.handle)?;
        self.drafts(&to.handle)?.copy(&from.handle, &to.handle)
    }

    /// As [`Document::put`].
    pub fn put<T: Serialize + DeserializeOwned>(
        &mut self,
        document: &Document<T>,
        value: &T,
    ) -> Result<()> {
        typed::put::<T>(
            self.drafts(&document.handle)?,
            &document.handle,
            &document.handle.json_of(value)?,
        )
    }

    /// As [`Document::update`].
    pub fn update<T: Serialize + DeserializeOwned, R>(
        &mut self,
        document: &Document<T>,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        self.try_update(document, |value| Ok(change(value)))
    }

    /// As [`Document::try_update`].
    pub fn try_update<T: Serialize + DeserializeOwned, R>(
        &mut self,
        document: &Document<T>,
        change: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        typed::update(self.drafts(&document.handle)?, &document.handle, change)
    }
}

impl Snapshot<'_> {
    /// As [`Document::get`], at the snapshot's moment.
    pub fn get<T: DeserializeOwned>(&self, document: &Document<T>) -> Result<T> {
        self.store().check_same(&document.handle.store)?;
        document.get()
    }

    /// As [`Document::get_at`], at the snapshot's moment.
    pub fn get_at<V: DeserializeOwned>(
        &self,
        document: &Document<impl Sized>,
        path: &str,
    ) -> Result<Option<V>> {
        self.store().check_same(&document.handle.store)?;
        document.get_at(path)
    }
}
