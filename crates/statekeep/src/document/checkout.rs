//! A copy of a document for a person to edit, which outlives any failure to save it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Document, QUARANTINE_DIR, Written};
use crate::error::{Code, Error, Result};
use crate::platform::disk::{Open, parent_of};
use crate::text::json::MAX_DOCUMENT_BYTES;

/// A private copy of a document's file, from [`Document::check_out`], to open in an editor.
///
/// Dropping it removes the copy, unless that holds text which was not saved.
pub struct Checkout {
    /// Its writes expect the revision that was copied.
    document: Document,
    path: PathBuf,
    /// The content that was last copied out or saved. While the copy still holds it, removing the
    /// copy loses nothing.
    safe_bytes: Vec<u8>,
}

impl<T> Document<T> {
    /// Copies the file, damaged or not, for an editor. No lock is held meanwhile.
    ///
    /// The copy of a secret or standalone document is kept among the secrets. Fails at once, and not after the
    /// typing, if the store refuses writes.
    pub fn check_out(&self) -> Result<Checkout> {
        let (handle, disk) = (&self.handle, self.handle.store.disk());
        handle.write(|drafts| drafts.draft_to_write(handle).map(drop))?;
        let (document, bytes) = match self.text()? {
            Some(source) => (self.if_revision(source.revision), source.bytes),
            None => {
                let empty = if handle.collection().is_some() { "[]" } else { "{}" };
                (self.if_absent(), handle.new_text(empty)?.encode()?)
            }
        };
        let home = match handle.is_secret() {
            // A standalone file must have nothing left beside it, and may hold secrets, so its copy
            // goes to the config directory.
            _ if handle.is_standalone => handle.store.app().config_dir()?.join(QUARANTINE_DIR),
            true => handle.secret_copies(),
            false => handle.store.own_dir(),
        };
        let folder = home.join("editing").join(format!("{:08x}", disk.random() as u32));
        let path = folder.join(handle.path.file_name().unwrap_or_default());
        disk.replace_as(Open::CreateSecret, &path, &bytes, || Ok(()))?;
        Ok(Checkout { document: document.typed(), path, safe_bytes: bytes })
    }
}

impl Checkout {
    /// Where the copy is. It has the document's own file name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Stores the copy's bytes as [`Document::put_text`] does, if they have changed.
    ///
    /// Fails with `conflict` if the document has changed meanwhile. After any failure the copy
    /// stays, the hint says where, and this can be called again.
    pub fn save(&mut self) -> Result<Written> {
        let bytes = self.bytes()?;
        if bytes == self.safe_bytes {
            let revision = self.document.text()?.map(|source| source.revision);
            return Ok(Written { value: (), revision, changed: false });
        }
        let written = self.document.put_text(&bytes).map_err(|error| self.explain(error))?;
        self.document =
            written.revision.map_or(self.document.clone(), |it| self.document.if_revision(it));
        self.safe_bytes = bytes;
        Ok(written)
    }

    /// Adds to `error` where the text that was typed can be found, if there is any.
    pub fn explain(&self, error: Error) -> Error {
        if !self.has_unsaved_text() {
            return error;
        }
        let remedy = error.hint().map(|hint| format!("{hint}; ")).unwrap_or_default();
        let error = if error.path().is_none() { error.with_path(&self.path) } else { error };
        error.with_hint(format!("{remedy}your text is kept in {}", self.path.display()))
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        let content =
            self.document.handle.store.disk().read(&self.path, MAX_DOCUMENT_BYTES as u64)?;
        content.map(|content| content.bytes.to_vec()).ok_or_else(|| {
            Error::new(Code::NotFound, "the copy that was being edited is gone")
                .with_path(&self.path)
                .with_hint("the document is unchanged")
        })
    }

    fn has_unsaved_text(&self) -> bool {
        !self.bytes().is_ok_and(|bytes| bytes == self.safe_bytes)
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        if !self.has_unsaved_text() {
            // Removing the whole folder removes the editor's backups too. A failure only leaves
            // temporary files.
            let _ = self.document.handle.store.disk().remove_tree(parent_of(&self.path));
        }
    }
}

impl fmt::Debug for Checkout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkout").field("path", &self.path).finish_non_exhaustive()
    }
}
