//! A document's past: history, differences, undo and quarantine.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::handle::Handle;
use super::stored::Stored;
use super::view::View;
use super::{Document, Written};
use crate::error::{Code, Error, Result};
use crate::platform::disk::timestamp;
use crate::store::history::{Cause, Entry};
use crate::store::{HistoryEntry, Revision};
use crate::text::diff::unified_diff;
use crate::text::encoding::decode_lossy;

/// A copy of damaged or displaced bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Quarantined {
    /// Where the copy is.
    #[serde(serialize_with = "crate::app::lossy")]
    pub path: PathBuf,
    /// When it was made, in RFC 3339 and UTC.
    pub at: String,
    /// Its size.
    pub bytes: u64,
}

/// A document's file exactly as it is, damaged or not.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Source {
    /// The file's bytes.
    pub bytes: Vec<u8>,
    /// Their hash, for [`Document::if_revision`].
    pub revision: Revision,
}

impl Source {
    /// The bytes as text, from UTF-8 or UTF-16, with U+FFFD for what is neither.
    pub fn text(&self) -> Cow<'_, str> {
        decode_lossy(&self.bytes)
    }
}

/// Shows no value, as the document may be secret.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("revision", &self.revision).finish_non_exhaustive()
    }
}

impl<T> Document<T> {
    /// The file's bytes, for an editor, or `None` if there is no file. Damage is no error here.
    pub fn text(&self) -> Result<Option<Source>> {
        let stored = self.handle.find()?.stored;
        let source = stored.bytes.as_ref().zip(stored.revision());
        Ok(source.map(|(bytes, revision)| Source { bytes: bytes.to_vec(), revision }))
    }

    /// The last 50 revisions within 32 MiB, and always the last two, newest first. A secret
    /// document has none.
    ///
    /// History is never synced, so a power cut may drop its newest entries.
    pub fn history(&self) -> Result<Vec<HistoryEntry>> {
        self.handle.before_read()?;
        self.handle.with_past()?.history()?.map_or(Ok(Vec::new()), |history| history.entries())
    }

    /// The file as it was at `revision`, without other layers. Fails with `not_found` if that is not kept.
    pub fn view_of(&self, revision: Revision) -> Result<View> {
        let handle = &*self.handle.with_past()?;
        let stored = Stored::of_bytes(handle, Arc::new(handle.bytes_of(revision)?));
        stored.text.as_ref().map_err(Error::clone)?;
        handle.unmerged().view(&stored)
    }

    /// The changed lines between two revisions, as a unified diff.
    ///
    /// Without `to` it ends at the file as it is now. Without `from` it starts at the revision
    /// before that. Fails with `not_found` for a revision that is not kept, and with `invalid` for
    /// a secret document.
    pub fn diff(&self, from: Option<Revision>, to: Option<Revision>) -> Result<String> {
        let handle = &self.handle;
        handle.refuse_without_history(Code::Invalid)?;
        let after = match to {
            Some(revision) => Some(handle.bytes_of(revision)?),
            None => self.text()?.map(|source| source.bytes),
        };
        let before = match from {
            Some(revision) => Some(handle.bytes_of(revision)?),
            None => {
                let mut is_past_end = to.is_none();
                handle.search_history(|_, bytes| {
                    let is_end = after.as_ref() == Some(&bytes);
                    is_past_end |= is_end;
                    (is_past_end && !is_end).then_some(bytes)
                })?
            }
        };
        if before.is_none() && after.is_none() {
            return Err(handle.not_kept("there is no such document"));
        }
        let label = |bytes: &Option<Vec<u8>>| match bytes {
            Some(bytes) => format!("{}\t{}", handle.given, Revision::of(bytes)),
            None => "/dev/null".to_owned(),
        };
        let [old, new] =
            [&before, &after].map(|it| decode_lossy(it.as_deref().unwrap_or_default()));
        Ok(unified_diff(&old, &new, Some([&label(&before), &label(&after)])))
    }

    /// Goes back one revision, as a new entry. Repeating it walks further back.
    ///
    /// After a removal, damage or an outside edit, it goes back to the last revision that was
    /// recorded. Fails with `not_found` when there is nothing to go back to.
    pub fn undo(&self) -> Result<Written> {
        let handle = &*self.handle.with_past()?;
        handle.refuse_without_history(Code::NotFound)?;
        handle.write(|drafts| {
            let draft = drafts.draft_to_write(handle)?;
            let now = draft.found.stored.revision();
            let earlier = handle.history()?.map(|it| it.undo_target(now)).transpose()?.flatten();
            let (undo_to, bytes) =
                earlier.ok_or_else(|| handle.not_kept("there is nothing to undo"))?;
            draft.restore(handle, bytes, Cause::Undo(undo_to))
        })
    }

    /// Writes the bytes of `revision` again, as a new entry, whatever the file holds now.
    ///
    /// Fails with `not_found` if that revision is not kept.
    pub fn revert(&self, revision: Revision) -> Result<Written> {
        let handle = &*self.handle.with_past()?;
        handle.write(|drafts| {
            let draft = drafts.draft_to_write(handle)?;
            let bytes = handle.bytes_among(&draft.found.stored, revision)?;
            draft.restore(handle, bytes, Cause::Revert)
        })
    }

    /// The copies of this document's damaged bytes, newest first.
    pub fn quarantined(&self) -> Result<Vec<Quarantined>> {
        self.handle.before_read()?;
        if self.handle.is_standalone {
            return Ok(Vec::new());
        }
        let copies = self.handle.quarantine().list(self.handle.name())?;
        let copies = copies.into_iter().map(|(path, stat)| Quarantined {
            path,
            at: timestamp(stat.signature.modified_ns),
            bytes: stat.signature.len,
        });
        Ok(copies.collect())
    }
}

impl Handle {
    /// This handle, or if its file never existed, a handle for a removed file that the same name
    /// meant. So `undo` on `config` brings back `config.yml`.
    fn with_past(&self) -> Result<Cow<'_, Handle>> {
        let is_new = self.label != self.given.as_str()
            && !self.is_written_alone()
            && self.store.disk().stat_if_present(&self.path)?.is_none()
            && self.history()?.is_none();
        for name in if is_new { self.store.other_documents(&self.label) } else { Vec::new() } {
            let other = self.renamed(name)?;
            // Plain files have histories too, so this one counts only if a revision parses
            // as a document.
            let is_document = |_, bytes: Vec<u8>| other.decode(&bytes).ok().map(drop);
            if self.store.disk().stat_if_present(&other.path)?.is_none()
                && other.search_entries(is_document)?.is_some()
            {
                return Ok(Cow::Owned(other));
            }
        }
        Ok(Cow::Borrowed(self))
    }

    /// Offers each entry whose bytes survive, newest first, until `pick` takes one.
    fn search_history<R>(
        &self,
        pick: impl FnMut(Entry, Vec<u8>) -> Option<R>,
    ) -> Result<Option<R>> {
        self.before_read()?;
        self.search_entries(pick)
    }

    fn search_entries<R>(
        &self,
        mut pick: impl FnMut(Entry, Vec<u8>) -> Option<R>,
    ) -> Result<Option<R>> {
        let Some(history) = self.history()? else { return Ok(None) };
        for entry in history.newest_first() {
            if let Some(picked) = history.bytes(entry)?.and_then(|bytes| pick(entry, bytes)) {
                return Ok(Some(picked));
            }
        }
        Ok(None)
    }

    fn bytes_of(&self, revision: Revision) -> Result<Vec<u8>> {
        self.bytes_among(&self.find()?.stored, revision)
    }

    /// Looks in the file as it is `now`, then in the history.
    fn bytes_among(&self, now: &Stored, revision: Revision) -> Result<Vec<u8>> {
        if let Some(bytes) = now.bytes.as_ref().filter(|_| now.revision() == Some(revision)) {
            return Ok(bytes.to_vec());
        }
        self.refuse_without_history(Code::NotFound)?;
        self.search_entries(|_, bytes| (Revision::of(&bytes) == revision).then_some(bytes))?
            .ok_or_else(|| self.not_kept(format!("the history has no revision {revision}")))
    }

    fn refuse_without_history(&self, code: Code) -> Result<()> {
        if self.is_standalone {
            return Err(self
                .error(code, "a file outside the store keeps no history")
                .with_hint("to keep its earlier versions, use version control"));
        }
        if !self.is_secret() {
            return Ok(());
        }
        Err(self
            .error(code, "a secret document keeps no history")
            .with_hint("to keep earlier secrets, make a credentials backup"))
    }

    fn not_kept(&self, message: impl Into<String>) -> Error {
        self.error(Code::NotFound, message)
            .with_hint("the history lists the revisions that are kept")
    }
}
