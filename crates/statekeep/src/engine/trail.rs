//! The trail: a list of the files that commits have changed, for a process that
//! replicates the store.
//!
//! With the trail, that process need look at only those files while it holds the lock. Commits
//! extend the trail while the applied position has the flag `trailed`. A writer that cannot write
//! the trail clears the flag, and so does any commit by release 0.1.0. So while the flag is set,
//! the trail is complete.

use std::io;
use std::path::PathBuf;

use super::{Engine, Guard, Plan};
use crate::error::{IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::Open;

/// A trail that grows this long is given up, since its reader has probably gone.
const MAX_BYTES: u64 = 4 << 20;

/// Puts a NUL before each name, so that a name which a kill cut short cannot spoil the next.
fn encode<'a>(names: impl Iterator<Item = &'a FileName>) -> Vec<u8> {
    names.flat_map(|name| [0].into_iter().chain(name.as_str().bytes())).collect()
}

impl Engine {
    fn trail_path(&self) -> PathBuf {
        self.folder.own("remote/trail")
    }

    /// The names since `reader` last restarted the trail, or `None` if they are not all known.
    ///
    /// Without the lock, a commit that is under way may be missing.
    pub fn trail(&self, reader: u128) -> Option<Vec<FileName>> {
        self.progress.read().ok()?.filter(|progress| progress.trailed)?;
        let content = self.folder.disk().read(&self.trail_path(), 4 * MAX_BYTES).ok()??;
        let names = content.bytes.strip_prefix(&reader.to_le_bytes())?.split(|byte| *byte == 0);
        Some(names.filter_map(|name| FileName::stored(str::from_utf8(name).ok()?)).collect())
    }
}

impl Guard<'_> {
    /// Gives what [`Engine::trail`] does, and starts a new trail for `reader`.
    pub fn restart_trail(&mut self, reader: u128) -> Result<Option<Vec<FileName>>> {
        let (names, path) = (self.engine.trail(reader), self.engine.trail_path());
        self.set_trailed(false)?;
        // A commit adds only the names that are new to the epoch, so that a busy log costs nothing.
        // The new trail must therefore start with the epoch's names.
        let journalled = {
            let epoch = self.engine.epoch.lock();
            encode(epoch.documents.keys().chain(epoch.logs.keys()))
        };
        let start = [&reader.to_le_bytes()[..], &journalled].concat();
        (self.engine.folder.disk().open(&path, Open::Create))
            .and_then(|file| {
                file.write_at(&start, 0).and_then(|()| file.set_len(start.len() as u64))
            })
            .or_cannot("write", &path)?;
        self.set_trailed(true).map(|()| names)
    }

    /// Stops commits from extending the trail, unless another reader has taken it over.
    pub fn end_trail(&mut self, reader: u128) -> Result<()> {
        self.engine.trail(reader).map_or(Ok(()), |_| self.set_trailed(false))
    }

    /// Adds the plan's names to the trail. This comes before the commit, since after a crash
    /// recovery finishes the commit without touching the trail.
    pub(super) fn extend_trail(&mut self, plan: &Plan) -> Result<()> {
        if !self.progress.trailed {
            return Ok(());
        }
        let names = {
            let epoch = self.engine.epoch.lock();
            encode(plan.names().filter(|name| !epoch.names(name)))
        };
        let append = || -> io::Result<bool> {
            let file = self.engine.folder.disk().open(&self.engine.trail_path(), Open::Append)?;
            file.append(&names)?;
            Ok(file.stat_untimed()?.signature.len < MAX_BYTES)
        };
        if names.is_empty() || append().unwrap_or(false) { Ok(()) } else { self.set_trailed(false) }
    }

    fn set_trailed(&mut self, is_trailed: bool) -> Result<()> {
        self.progress.trailed = is_trailed;
        self.save_progress()
    }
}
