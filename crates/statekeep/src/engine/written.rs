//! Which files the store has written, so that a purge can tell them from other programs' files.
//!
//! Each such file has a note under `written/`. A note starts empty, and gets the file's name as its
//! content once the note is durable. Until then a journal record names the file, so recovery can
//! make the note again.
//!
//! Where case is ignored, an editor may save the file in another spelling. So a name with capitals
//! has a second note, in lower case.
//!
//! An erasure also rewrites other programs' files. Each first gets a disclaimer in the place of its
//! note, which neither a checkpoint nor a recovery replaces. Only an ordinary commit does.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use super::Folder;
use crate::error::{IoContext, Result};
use crate::format::journal::Operation;
use crate::format::name::FileName;
use crate::platform::disk::{Open, SyncSite, fold, is_temporary};

/// No name is longer. A longer note is a disclaimer, so that one `stat` tells the two apart.
const MAX_NOTE_BYTES: u64 = 4096;

#[derive(PartialEq, Eq)]
enum Note {
    Absent,
    Disclaimer,
    Written,
}

impl Folder {
    pub fn has_written(&self, name: &FileName) -> Result<bool> {
        Ok(self.note(name)? == Note::Written)
    }

    fn note(&self, name: &FileName) -> Result<Note> {
        let mut note = Note::Absent;
        for spelling in self.spellings(name) {
            match self.disk().stat_if_present(&self.note_of(&spelling))? {
                Some(found) if found.signature.len > MAX_NOTE_BYTES => note = Note::Disclaimer,
                Some(_) => return Ok(Note::Written),
                None => {}
            }
        }
        Ok(note)
    }

    /// While this is set, no file becomes the store's by this handle's commits, even after a crash.
    pub fn set_disclaiming(&self, is_disclaiming: bool) {
        self.is_disclaiming.store(is_disclaiming, Ordering::Relaxed);
    }

    pub(super) fn has_durable_note(&self, name: &FileName) -> bool {
        let len_of = |name| self.disk().inode_and_len(&self.note_of(&name)).map_or(0, |it| it.1);
        self.spellings(name).all(|name| len_of(name) > 0)
    }

    /// The [key](FileName::key) of each file that has a note.
    pub fn written_keys(&self) -> Result<HashSet<String>> {
        Ok(self.disk().entries(&self.own("written"))?.into_iter().map(|(key, _)| key).collect())
    }

    /// The names in the notes. Unlike a walk of the directory, these include files behind a
    /// symlinked folder.
    pub fn written_names(&self) -> Result<Vec<String>> {
        let folder = self.own("written");
        let mut names = Vec::new();
        for (entry, _) in self.disk().entries(&folder)? {
            let note = self.disk().read(&folder.join(&entry), MAX_NOTE_BYTES).ok().flatten();
            let name = note.and_then(|note| FileName::stored(str::from_utf8(&note.bytes).ok()?));
            names.extend(name.filter(|name| name.key() == entry).map(|name| name.to_string()));
        }
        Ok(names)
    }

    /// Updates the notes after a plan was published. Each name that it filled gets a durable note,
    /// and each name that it vacated loses its note.
    pub(super) fn update_notes(&self, operations: &[Operation]) -> Result<()> {
        let is_filled = |it: &&Operation| !matches!(it, Operation::Remove { .. });
        let mut filled: BTreeSet<_> =
            operations.iter().filter(is_filled).map(Operation::name).collect();
        filled.retain(|name| !is_temporary(name.as_str()));
        let names = operations.iter().flat_map(Operation::names);
        self.forget_written(names.filter(|name| !filled.contains(name) && !name.is_own()))?;
        self.make_notes_durable(filled)
    }

    /// Durably removes notes. One that came back would give another program's file to a purge.
    pub fn forget_written<'a>(&self, names: impl IntoIterator<Item = &'a FileName>) -> Result<()> {
        let (mut names, notes) = (names.into_iter().peekable(), self.own("written"));
        if names.peek().is_none() {
            return Ok(());
        }
        names.try_for_each(|name| self.remove_note(name))?;
        // Even if none was there, since a killed process may have removed them without a sync.
        let synced = self.disk().sync_dir(&notes, SyncSite::WrittenNote);
        synced.if_present("sync the folder", &notes).map(drop)
    }

    pub(super) fn remove_note(&self, name: &FileName) -> Result<()> {
        self.spellings(name)
            .try_for_each(|it| self.disk().remove_if_present(&self.note_of(&it)).map(drop))
    }

    /// Creates a file's note, without a sync. Doing so now makes a full disk fail the commit, and
    /// not the later checkpoint.
    ///
    /// Returns true if the note is new.
    pub(super) fn note_written(&self, name: &FileName) -> Result<bool> {
        if name.is_own() {
            return Ok(false);
        }
        match self.note(name)? {
            Note::Written => return Ok(false),
            _ if self.is_disclaiming.load(Ordering::Relaxed) => {
                return self.spellings(name).try_for_each(|it| self.disclaim(&it)).map(|()| true);
            }
            Note::Disclaimer => self.forget_written([name])?,
            Note::Absent => {}
        }
        self.spellings(name).try_for_each(|it| self.create_note(&it)).map(|()| true)
    }

    fn disclaim(&self, name: &FileName) -> Result<()> {
        let (disk, path) = (self.disk(), self.note_of(name));
        disk.create_dirs(&self.own("written"))?;
        disk.replace(&path, &[b' '; MAX_NOTE_BYTES as usize + 1], || Ok(()))?;
        disk.sync_entries_up_to(&path, &self.own_dir(), SyncSite::WrittenNote)
    }

    fn create_note(&self, name: &FileName) -> Result<()> {
        let path = self.note_of(name);
        self.disk().open_disposable(&path, Open::Create).or_cannot("create", &path).map(drop)
    }

    /// Makes the notes of these files durable. A note that is already durable costs one `stat`.
    pub(super) fn make_notes_durable<'a>(
        &self,
        names: impl IntoIterator<Item = &'a FileName>,
    ) -> Result<()> {
        let (disk, mut pending) = (self.disk(), Vec::new());
        let names = names.into_iter().filter(|name| !name.is_own());
        for name in names.flat_map(|name| self.spellings(name)) {
            let path = self.note_of(&name);
            if disk.stat_if_present(&path)?.is_none_or(|note| note.signature.len == 0) {
                self.create_note(&name)?;
                pending.push((name, path));
            }
        }
        let Some((_, any)) = pending.first() else { return Ok(()) };
        disk.sync_entries_up_to(any, &self.own_dir(), SyncSite::WrittenNote)?;
        for (name, path) in pending {
            // If this write fails, the note stays empty and is synced again next time,
            // which is harmless.
            let _ = disk.open(&path, Open::Write).and_then(|note| {
                note.write_at(name.as_str().as_bytes(), 0)?;
                // A purge follows no link, so it finds such a file by this name alone.
                if self.is_behind_link(&name) { note.sync(SyncSite::WrittenNote) } else { Ok(()) }
            });
        }
        Ok(())
    }

    fn is_behind_link(&self, name: &FileName) -> bool {
        let mut folders = name.as_str().match_indices('/').map(|(end, _)| &name.as_str()[..end]);
        folders.any(|it| matches!(self.disk().read_link(&self.path.join(it)), Ok(Some(_))))
    }

    fn spellings(&self, name: &FileName) -> impl Iterator<Item = FileName> + use<> {
        let folded = self.ignores_case.then(|| FileName::stored(&fold(name.as_str()))).flatten();
        folded.filter(|folded| folded != name).into_iter().chain([name.clone()])
    }

    fn note_of(&self, name: &FileName) -> PathBuf {
        self.own(&format!("written/{}", name.key()))
    }
}
