//! The two ways to disk: replacing a lone document, and the journal.

use std::sync::Arc;

use super::publish::{MAX_REMEMBERED_DOCUMENTS, StagedDocument, outside_edit};
use super::spool::Spool;
use super::{Folder, Guard, Lines};
use crate::error::{Code, Result};
use crate::format::journal::{self, Digest, FIRST_RECORD, Frame, Operation, Payload};
use crate::format::name::FileName;
use crate::platform::disk::{
    Case, Content, Replaced, Signature, SyncSite, outcome_unknown, parent_of,
};

/// All that one commit does.
#[derive(Default)]
pub(crate) struct Plan {
    pub writes: Vec<FileWrite>,
    pub appends: Vec<Append>,
    pub syncing: Syncing,
}

/// When a commit's record is synced. Until then, a power cut may drop it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Syncing {
    #[default]
    AtOnce,
    /// Perhaps after the lock is let go: the caller then awaits the open round.
    Shared,
    Later,
}

pub(crate) struct FileWrite {
    pub name: FileName,
    /// What the change was built on. If the file is no longer so, the commit is a `conflict`.
    pub before: Option<Content>,
    /// `None` removes the file.
    pub after: Option<Arc<Vec<u8>>>,
    pub hot: bool,
}

pub(crate) struct Append {
    pub name: FileName,
    /// The file, durable or in the journal up to its end, which is a line's end. `None` creates it.
    pub before: Option<Signature>,
    pub lines: Lines,
}

impl Plan {
    fn names(&self) -> impl Iterator<Item = &FileName> {
        let documents = self.writes.iter().map(|write| &write.name);
        documents.chain(self.appends.iter().map(|append| &append.name))
    }
}

impl FileWrite {
    pub(super) fn check_unchanged(&self, folder: &Folder) -> Result<()> {
        let unchanged = self.is_unchanged(folder)?;
        if unchanged { Ok(()) } else { Err(outside_edit(folder, folder.file(&self.name))) }
    }

    pub(super) fn is_unchanged(&self, folder: &Folder) -> Result<bool> {
        let (disk, path) = (folder.disk(), folder.file(&self.name));
        Ok(match (&self.before, disk.stat_if_present(&path)?) {
            (None, None) => true,
            (Some(before), Some(now)) if before.is_current(&now.signature) => true,
            (Some(before), Some(now)) if now.signature.len == before.bytes.len() as u64 => {
                disk.reached(Case::DocumentReread);
                disk.read(&path, u64::MAX)?.is_some_and(|now| now.bytes == before.bytes)
            }
            _ => false,
        })
    }
}

impl Guard<'_> {
    /// Applies all of the changes or none. They are durable as `changes.syncing` says.
    pub fn commit(&mut self, changes: &mut Plan) -> Result<()> {
        self.resolve_doubt()?;
        changes.names().try_for_each(|name| self.check_free(name))?;
        let mut noted = Vec::new();
        let committed = self.note_written(changes, &mut noted).and_then(|()| self.apply(changes));
        if committed.as_ref().is_err_and(|error| error.code() != Code::OutcomeUnknown) {
            let folder = &self.engine.folder;
            self.writer.open_logs.remove_created(folder, &changes.appends);
            for name in noted {
                self.writer.replaced.remove(&name);
                let _ = folder.forget_written(&name);
            }
        }
        committed
    }

    /// Adds to `new` the files that the store has never written before.
    fn note_written(&self, changes: &Plan, new: &mut Vec<FileName>) -> Result<()> {
        for name in changes.names() {
            let is_known =
                self.engine.epoch.lock().names(name) || self.writer.replaced.contains(name);
            if !is_known && self.engine.folder.note_written(name)? {
                new.push(name.clone());
            }
        }
        Ok(())
    }

    fn apply(&mut self, changes: &mut Plan) -> Result<()> {
        match (&changes.writes[..], &changes.appends[..]) {
            ([], []) => Ok(()),
            // A document that the journal names stays with the journal, which costs no more syncs.
            ([write], [])
                if !write.hot
                    && !self.engine.epoch.lock().names(&write.name)
                    && self.replace(write)? == Replaced::Yes =>
            {
                Ok(())
            }
            _ => self.commit_through_journal(changes),
        }
    }

    /// Makes the buffered commits durable.
    pub fn sync_buffered(&mut self) -> Result<()> {
        self.resolve_doubt()?;
        if self.progress.buffered {
            self.engine.folder.disk().reached(Case::BufferedMadeDurable);
            self.sync_journal()?;
            self.save_progress()?;
        }
        Ok(())
    }

    fn replace(&mut self, write: &FileWrite) -> Result<Replaced> {
        let folder = &self.engine.folder;
        let (disk, path) = (folder.disk(), folder.file(&write.name));
        disk.reached(Case::Replace);
        if !self.writer.replaced.contains(&write.name) {
            folder.make_notes_durable([&write.name])?;
            if self.writer.replaced.len() >= MAX_REMEMBERED_DOCUMENTS {
                self.writer.replaced.clear();
            }
            self.writer.replaced.insert(write.name.clone());
        }
        self.progress.replacing = Some(write.name.clone());
        self.save_progress()?;
        let replaced = match &write.after {
            Some(bytes) => disk.follow_links(&path).and_then(|target| {
                let replaced =
                    disk.replace_by_rename(&target, bytes, || write.check_unchanged(folder))?;
                // Whoever made the folders above a new document may not have synced them.
                let parent = parent_of(&path);
                if write.before.is_none() && parent != folder.path {
                    (disk.sync_entries_up_to(parent, &folder.path, SyncSite::OutsideEntry))
                        .map_err(outcome_unknown)?;
                }
                Ok(replaced)
            }),
            None => (write.check_unchanged(folder))
                .and_then(|()| disk.remove_if_present(&path))
                .and_then(|_| disk.sync_entry(&path).map_err(outcome_unknown))
                .map(|()| Replaced::Yes),
        };
        if !replaced.as_ref().is_err_and(|error| error.code() == Code::OutcomeUnknown) {
            self.progress.replacing = None;
            // If this fails, the next writer merely replaces the file once more.
            let _ = self.save_progress();
        }
        replaced
    }

    fn commit_through_journal(&mut self, changes: &mut Plan) -> Result<()> {
        let folder = &self.engine.folder;
        folder.disk().reached(Case::Journal);
        changes.appends.iter_mut().try_for_each(|append| append.lines.make_durable())?;
        let mut operations = Vec::with_capacity(changes.writes.len() + changes.appends.len());
        let mut documents = Vec::with_capacity(changes.writes.len());
        for write in &changes.writes {
            let before = write.before.as_ref().map(|before| Digest::of(&before.bytes));
            documents.push(StagedDocument::stage(folder, write)?);
            self.sync_outside_edit(write, before)?;
            let after = write.after.as_ref().map(|bytes| Payload::Inline(bytes));
            operations.push(Operation::Write {
                name: write.name.clone(),
                before,
                after,
                hot: write.hot,
            });
        }
        for append in &changes.appends {
            let (inode, offset) = self.writer.open_logs.reserve(folder, append)?;
            let (name, lines) = (append.name.clone(), append.lines.payload());
            operations.push(Operation::Append { name, inode, offset, lines });
        }
        let overflow = spool_overflow(folder, &mut operations)?;
        let spools: Vec<&Spool> = changes
            .appends
            .iter()
            .filter_map(|append| append.lines.spool())
            .chain(&overflow)
            .collect();

        let mut bytes = Frame::blank();
        journal::encode(&operations, &mut bytes);
        self.make_room(bytes.len() as u64)?;
        let frame = Frame::seal(bytes, self.progress.applied, self.writer.nonce);
        changes.writes.iter().try_for_each(|write| write.check_unchanged(folder))?;
        spools.iter().for_each(|spool| spool.keep(true));

        let buffered = match changes.syncing {
            Syncing::AtOnce => false,
            // Recovery clears a lost record's NULs only from the logs that the journal names.
            Syncing::Shared => changes.names().all(|name| self.engine.epoch.lock().names(name)),
            Syncing::Later => true,
        };
        let published = self.write_record(&frame, buffered).and_then(|()| {
            let mut needs_checkpoint = !spools.is_empty();
            for document in documents {
                needs_checkpoint |= document.publish(folder, &mut self.writer.published)?;
            }
            let left: Vec<Signature> = (changes.appends.iter())
                .map(|append| self.writer.open_logs.append(folder, append))
                .collect::<Result<_>>()?;
            // Readers on other threads must find the mark and our own notes in agreement.
            let mut epoch = self.engine.epoch.lock();
            self.progress.applied = frame.end;
            left.iter().for_each(|left| self.progress.note_log(*left));
            self.save_progress()?;
            epoch.note(&operations, frame.end);
            for (append, left) in changes.appends.iter().zip(left) {
                epoch.logs.entry(append.name.clone()).and_modify(|log| log.left = Some(left));
            }
            Ok(needs_checkpoint)
        });
        let needs_checkpoint = published.map_err(|error| {
            // The record stands in the journal for the next holder of the lock to finish.
            folder.disk().reached(Case::OutcomeUnknown);
            self.progress.in_doubt = true;
            outcome_unknown(error)
        })?;
        if needs_checkpoint {
            let Err(error) = self.checkpoint() else {
                spools.iter().for_each(|spool| spool.keep(false));
                return Ok(());
            };
            // A failed sync may have dropped the pages that other programs are about to read.
            self.resolve_doubt().map_err(outcome_unknown)?;
            changes.names().try_for_each(|name| self.check_free(name)).map_err(outcome_unknown)?;
            folder.warn(error.into());
        }
        Ok(())
    }

    fn write_record(&mut self, frame: &Frame, buffered: bool) -> Result<()> {
        self.engine.journal.write(frame)?;
        if buffered {
            self.engine.folder.disk().reached(Case::Buffered);
            self.progress.buffered = true;
            return Ok(());
        }
        self.sync_journal()
    }

    fn sync_journal(&mut self) -> Result<()> {
        // A failed sync may drop published records, and we may not live to say so afterwards.
        if self.progress.buffered {
            self.progress.in_doubt = true;
            self.save_progress()?;
        }
        self.engine.journal.sync(SyncSite::JournalRecord)?;
        (self.progress.in_doubt, self.progress.buffered) = (false, false);
        self.progress.syncs.complete();
        Ok(())
    }

    /// Makes durable what another program left in a document.
    ///
    /// Otherwise a power cut could bring back older bytes, which recovery would take for an edit.
    fn sync_outside_edit(&mut self, write: &FileWrite, before: Option<Digest>) -> Result<()> {
        let folder = &self.engine.folder;
        let journalled =
            self.engine.epoch.lock().documents.get(&write.name).map(|last| last.digest);
        let is_ours = |content: &Content| {
            let now = Signature { changed_ns: 0, ..content.stat.signature };
            self.writer.published.get(&write.name) == Some(&now)
        };
        if write.name.is_own()
            || before.is_some() && journalled == Some(before)
            || write.before.as_ref().is_some_and(is_ours)
        {
            return Ok(());
        }
        // If the sync fails, a second would succeed with the bytes gone: they are written anew.
        self.progress.replacing = Some(write.name.clone());
        self.save_progress()?;
        folder.sync_as_found(&write.name)?;
        self.progress.replacing = None;
        self.save_progress()
    }

    /// Grows a busy journal up to its full size, and empties a full one.
    fn make_room(&mut self, len: u64) -> Result<()> {
        let needed = self.progress.applied.offset + len;
        if needed <= self.writer.journal_capacity {
            return Ok(());
        }
        let journal = &self.engine.journal;
        let disk = self.engine.folder.disk();
        let full = disk.sizes().full_journal;
        let capacity = journal.capacity()?;
        self.writer.journal_capacity = capacity;
        if needed <= capacity {
            return Ok(());
        }
        if needed <= full && journal.fill(capacity..(capacity * 2).clamp(needed, full)).is_ok() {
            disk.reached(Case::JournalGrown);
            return Ok(());
        }
        disk.reached(Case::JournalFull);
        self.checkpoint()?;
        journal.fill(journal.capacity()?..FIRST_RECORD + len)
    }
}

/// Moves the payloads to a spool if together they are too large for the journal.
fn spool_overflow(folder: &Folder, operations: &mut [Operation]) -> Result<Option<Spool>> {
    let mut inline: Vec<&mut Payload> = (operations.iter_mut())
        .filter_map(|operation| match operation {
            Operation::Write { after, .. } => after.as_mut(),
            Operation::Append { lines, .. } => Some(lines),
        })
        .filter(|payload| matches!(payload, Payload::Inline(_)))
        .collect();
    if inline.iter().map(|payload| payload.len()).sum::<u64>()
        <= folder.disk().sizes().inline as u64
    {
        return Ok(None);
    }
    folder.disk().reached(Case::SpooledPayload);
    let mut spool = Spool::create(folder)?;
    for payload in &mut inline {
        if let Payload::Inline(bytes) = **payload {
            **payload = spool.add_payload(bytes)?;
        }
    }
    spool.sync()?;
    Ok(Some(spool))
}
