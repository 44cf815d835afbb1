//! What one commit does, in the engine's four operations: write, append, rename and remove.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::publish::outside_edit;
use super::{Folder, Lines, StagedFile};
use crate::error::Result;
use crate::format::journal::Fingerprint;
use crate::format::name::FileName;
use crate::platform::disk::{Case, Content, Open, Replaced, Signature};

/// Removals and renames take effect first, all from the names as they are before the commit. So
/// a plan may give a name that it vacates to another file, and two files may swap names.
#[derive(Default)]
pub(crate) struct Plan {
    pub(super) writes: Vec<FileWrite>,
    pub(super) installs: Vec<Install>,
    pub(super) appends: Vec<Append>,
    pub(super) renames: Vec<Rename>,
    pub(super) removals: Vec<(FileName, Option<Fingerprint>)>,
    pub syncing: Syncing,
    /// The store's content is the same after each step, so the plan needs no journal record. Its
    /// renames come first, then its staged files, then its writes. A staged file is dropped if its
    /// name is taken.
    pub is_safe_to_cut: bool,
    /// The plan deletes content that earlier records may hold, so their bytes must be zeroed.
    pub erases_journal: bool,
    /// Another store may write the same file next, so the commit is checkpointed at once. A replay
    /// could otherwise undo that store's write.
    pub is_shared: bool,
}

/// When a commit's record is synced. Until then, a power cut may drop it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Syncing {
    #[default]
    AtOnce,
    /// By a sync that processes share. It may come after the lock is released, so the caller
    /// must await it.
    Shared,
    Later,
}

/// A write of content that is in memory.
#[derive(Clone)]
pub(crate) struct FileWrite {
    pub name: FileName,
    /// The content that the change was built on. If the file differs by now, the commit
    /// is a `conflict`.
    pub before: Option<Content>,
    /// `None` removes the file.
    pub after: Option<Arc<Vec<u8>>>,
    pub hot: bool,
}

/// A write of content that was staged.
pub(super) struct Install {
    pub name: FileName,
    pub staged: StagedFile,
    pub replaces: Option<Fingerprint>,
}

pub(crate) struct Append {
    pub name: FileName,
    /// The file before the append, or `None` to create it. It must end with a whole line, and all
    /// its bytes must be durable or in the journal.
    pub before: Option<Signature>,
    pub lines: Lines,
}

pub(super) struct Rename {
    pub from: FileName,
    pub to: FileName,
    pub moved: Option<Fingerprint>,
}

/// Fingerprints must be taken of durable bytes. Otherwise a power cut could bring back older bytes,
/// which recovery would take for an edit. A removal or a rename without a fingerprint takes
/// whichever file has the name.
impl Plan {
    pub fn write(&mut self, write: FileWrite) {
        self.writes.push(write);
    }

    /// Puts a staged file in place of the one that `replaces` describes, or under a free name.
    ///
    /// Lines that another program adds to a replaced log meanwhile are carried over.
    pub fn install(&mut self, name: FileName, staged: StagedFile, replaces: Option<Fingerprint>) {
        self.installs.push(Install { name, staged, replaces });
    }

    pub fn append(&mut self, append: Append) {
        self.appends.push(append);
    }

    pub fn rename(&mut self, from: FileName, to: FileName, moved: Option<Fingerprint>) {
        self.renames.push(Rename { from, to, moved });
    }

    /// Removes a file, a symlink without its target, or a folder under `.statekeep`.
    pub fn remove(&mut self, name: FileName, removed: Option<Fingerprint>) {
        self.removals.push((name, removed));
    }

    /// Removes a symlink. A file that takes its name before a recovery stays.
    pub fn unlink(&mut self, name: FileName) {
        self.remove(name, Some(Fingerprint::LINK));
    }

    pub fn is_empty(&self) -> bool {
        self.names().next().is_none()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &FileName> {
        self.filled().chain(self.vacated())
    }

    /// The names that get content.
    pub(super) fn filled(&self) -> impl Iterator<Item = &FileName> {
        (self.writes.iter().map(|write| &write.name))
            .chain(self.installs.iter().map(|install| &install.name))
            .chain(self.appends.iter().map(|append| &append.name))
            .chain(self.renames.iter().map(|rename| &rename.to))
    }

    pub(super) fn vacated(&self) -> impl Iterator<Item = &FileName> {
        let removed = self.removals.iter().map(|(name, _)| name);
        removed.chain(self.renames.iter().map(|rename| &rename.from))
    }

    pub(super) fn vacated_set(&self) -> BTreeSet<FileName> {
        self.vacated().cloned().collect()
    }

    /// Whether a format 1 record can express the whole plan.
    pub(super) fn fits_record(&self) -> bool {
        self.installs.is_empty()
            && self.vacated().next().is_none()
            && self.filled().all(FileName::has_json_ending)
    }
}

impl FileWrite {
    pub(super) fn check_unchanged(&self, folder: &Folder) -> Result<()> {
        let unchanged = self.is_unchanged(folder)?;
        if unchanged { Ok(()) } else { Err(outside_edit(folder, folder.file(&self.name))) }
    }

    /// The same write, built on the file as it is now if `before` has no timestamps.
    pub(super) fn timed(&self, folder: &Folder) -> Result<FileWrite> {
        let mut write = self.clone();
        if self.before.as_ref().is_some_and(|before| !before.stat.is_timed()) {
            write.before = folder.disk().read(&folder.file(&self.name), u64::MAX)?;
        }
        Ok(write)
    }

    /// Writes `before` to the file again after a failed sync. The sync may have dropped another
    /// program's edit, and `before` is then the only copy. The caller reports the sync's error.
    pub(super) fn put_back_found(&self, folder: &Folder) {
        let (disk, path) = (folder.disk(), folder.file(&self.name));
        let (Some(before), Ok(target)) = (&self.before, disk.follow_links(&path)) else { return };
        let check = || match disk.stat_if_present(&target)? {
            Some(now) if now.signature == before.stat.signature => Ok(()),
            _ => Err(outside_edit(folder, path.clone())),
        };
        // A write in place comes last, since it would mix with a save at the same instant.
        let replaced = disk.replace_by_rename(Open::CreateNew, &target, &before.bytes, check);
        if replaced.ok() != Some(Replaced::Yes)
            && let Ok(file) = disk.open(&target, Open::Write)
            && check().is_ok()
        {
            let _ = file.write_at(&before.bytes, 0);
        }
    }

    pub(super) fn is_unchanged(&self, folder: &Folder) -> Result<bool> {
        let (disk, path) = (folder.disk(), folder.file(&self.name));
        let Some(before) = &self.before else { return Ok(disk.stat_if_present(&path)?.is_none()) };
        if before.is_current(&before.stat.signature)
            && disk.stat_if_present(&path)?.is_some_and(|now| before.is_current(&now.signature))
        {
            return Ok(true);
        }
        let found = disk.stat_if_holds(&path, &before.bytes)?;
        Ok(found.inspect(|_| disk.reached(Case::DocumentReread)).is_some())
    }
}
