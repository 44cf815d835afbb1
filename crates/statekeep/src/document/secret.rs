//! Writing a secret document: under a lock of its own, with no journal and no history.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use super::drafts::{Drafts, Opened};
use super::handle::Handle;
use crate::engine::{Quarantine, SecretFile};
use crate::error::{Code, Result};
use crate::platform::disk::parent_of;
use crate::platform::mutex::Mutex;
use crate::store::history;
use crate::text::json::MAX_DOCUMENT_BYTES;

/// Beside a secret document, the folder that takes any copy of its bytes.
pub(crate) const QUARANTINE_DIR: &str = ".statekeep-quarantine";

/// The threads that are inside a write to a secret document.
#[derive(Default)]
struct Writers(Mutex<HashSet<ThreadId>>);

struct Writing(Arc<Writers>);

impl Drop for Writing {
    fn drop(&mut self) {
        self.0.0.lock().remove(&thread::current().id());
    }
}

impl Handle {
    pub(super) fn secret_copies(&self) -> PathBuf {
        parent_of(if self.file.is_link { &self.file.real } else { &self.path }).join(QUARANTINE_DIR)
    }

    pub(super) fn quarantine(&self) -> Quarantine<'_> {
        if self.is_secret() {
            Quarantine::at(self.store.disk(), self.secret_copies())
        } else {
            self.store.quarantine()
        }
    }

    pub(super) fn write_secret<R>(&self, work: impl FnOnce(&mut Drafts) -> Result<R>) -> Result<R> {
        self.store.check_writable()?;
        let _writing = self.begin_writing()?;
        let secret = self.store.folder().lock_secret(&self.path)?;
        let mut drafts = Drafts::default();
        let result = work(&mut drafts)?;
        let opened = drafts.open(self)?;
        if opened.draft.is_changed()? {
            opened.draft.validate(self)?;
            opened.keep_damage(&self.quarantine())?;
            if self.path.starts_with(self.store.dir()) {
                history::forget(&self.store, self.name())?;
            }
            self.replace_alone(&secret, opened)?;
        }
        opened.finish();
        drop(secret);
        // These files only remember which built-ins were seeded, so they can go through the journal
        // even for a secret collection.
        drafts.commit_own_files(&self.store).unwrap_or_else(|error| self.store.warn(error.into()));
        Ok(result)
    }

    fn begin_writing(&self) -> Result<Writing> {
        let writers = self.store.extension::<Writers>();
        if !writers.0.lock().insert(thread::current().id()) {
            return Err(self
                .error(Code::Usage, "a secret document was written inside the update of another")
                .with_hint("finish one write before starting the next"));
        }
        Ok(Writing(writers))
    }

    /// Writes the draft, unless another program has changed the file since it was read.
    pub(super) fn replace_alone(&self, secret: &SecretFile, opened: &mut Opened) -> Result<()> {
        let disk = self.store.disk();
        let (next, found) = (opened.draft.stored()?, &opened.draft.found.stored);
        let is_unchanged = || {
            let now = disk.read(&self.path, MAX_DOCUMENT_BYTES as u64)?;
            if now.map(|content| content.bytes) == found.bytes {
                return Ok(());
            }
            Err(self
                .error(Code::Conflict, "another program changed the file during this write")
                .with_hint("its change was kept; try again"))
        };
        secret.write(next.bytes.as_ref().map(|bytes| &bytes[..]), is_unchanged)
    }
}
