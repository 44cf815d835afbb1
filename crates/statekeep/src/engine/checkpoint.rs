//! Checkpoints: syncing the files that the journal's records changed, so that the journal
//! can be emptied.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::epoch::Epoch;
use super::extend_checksum::extend_checksum;
use super::{Folder, Guard, JournalledLines, LogChecksum, spool};
use crate::error::{IoContext, Result};
use crate::format::journal::{FIRST_RECORD, Position, Progress};
use crate::format::name::FileName;
use crate::platform::disk::{File, SyncSite, directories_up_to};

/// What becomes of the bytes of the records that a checkpoint retires.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retired {
    /// Overwritten with zeros, so that a line which is later deleted from its log has no copy here.
    Erased,
    /// Left as they are. The journal is full, so the next records are about to overwrite them.
    Kept,
}

impl Guard<'_> {
    /// Syncs all that the journal's records changed, and retires them.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.checkpoint_leaving(Retired::Erased)
    }

    pub(super) fn checkpoint_leaving(&mut self, retired: Retired) -> Result<()> {
        self.resolve_doubt()?;
        if self.progress.applied.is_start() {
            return Ok(());
        }
        self.retire_records(retired)
    }

    /// As `checkpoint`, for a journal whose records are all known to be published.
    pub(super) fn retire_records(&mut self, retired: Retired) -> Result<()> {
        let touched = self.engine.epoch.lock().clone();
        self.engine
            .folder
            .make_notes_durable(touched.documents.keys().chain(touched.logs.keys()))?;
        self.begin_checkpoint()?;
        let disturbed = sync_files(&self.engine.folder, &touched)?;
        if !disturbed.is_empty()
            && let Ok(frames) = self.engine.journal.read_all(touched.position.start())
        {
            // If this fails, the old checksum still holds for the start of the log, so the
            // error is harmless.
            disturbed
                .iter()
                .for_each(|name| drop(extend_checksum(&self.engine.folder, name, &frames)));
        }
        self.begin_epoch()?;
        if retired == Retired::Erased {
            // The new epoch has already retired the records, so failing to zero them is harmless.
            let _ = self.engine.journal.erase(touched.position.offset);
        }
        Ok(())
    }

    /// A checkpoint that also makes each handle forget what it knew of the logs.
    pub(super) fn start_afresh(&mut self) -> Result<()> {
        if self.progress.in_doubt || !self.progress.applied.is_start() {
            return self.checkpoint();
        }
        self.begin_checkpoint()?;
        self.begin_epoch()
    }

    /// Overwrites the retired records, whose bytes would otherwise stay in the file. The next
    /// record's sync makes that durable. Their spools are durably removed.
    pub(super) fn erase_journal(&mut self) -> Result<()> {
        self.checkpoint()?;
        let (folder, spools) = (&self.engine.folder, self.engine.folder.own("spool"));
        if !self.progress.parked {
            spool::sweep(folder)?;
        }
        let synced = folder.disk().sync_dir(&spools, SyncSite::SpoolEntry);
        synced.if_present("sync the folder", &spools)?;
        self.engine.journal.fill(FIRST_RECORD..self.engine.journal.capacity()?)
    }

    /// With `is_lent`, shrinks the journal to free space on a full disk. Without it, grows
    /// the journal back.
    pub fn lend_space(&mut self, is_lent: bool) -> Result<()> {
        let (journal, size) = (&self.engine.journal, self.engine.folder.disk().sizes().journal);
        self.checkpoint()?;
        self.writer.journal_capacity = 0;
        if is_lent {
            journal.shorten(FIRST_RECORD.max(size / 8))
        } else {
            journal.fill(journal.capacity()?..size)
        }
    }

    /// Marks the epoch as in doubt, so that if this checkpoint does not finish, the next writer
    /// writes everything again. Syncing again would not be enough: a failed sync may drop its
    /// pages, and the retry would then succeed without them.
    pub(super) fn begin_checkpoint(&mut self) -> Result<()> {
        self.progress.in_doubt = true;
        self.save_progress()
    }

    pub(super) fn begin_epoch(&mut self) -> Result<()> {
        let folder = &self.engine.folder;
        let epoch = self.progress.applied.epoch.wrapping_add(1);
        let start = Position::start_of(epoch, folder.disk().random() as u64 | 1);
        self.engine.journal.begin(start)?;
        {
            let mut epoch = self.engine.epoch.lock();
            *epoch = Epoch::at(start);
            let Progress { parked, trailed, .. } = self.progress;
            self.progress = Progress { applied: start, parked, trailed, ..Progress::default() };
            self.save_progress()?;
        }
        self.writer.open_logs.clear();
        if !self.progress.parked {
            // If the sweep fails, the next checkpoint removes what is left.
            let _ = spool::sweep(folder);
        }
        Ok(())
    }
}

/// Syncs the epoch's files and advances the logs' checksums. Returns the logs whose checksums could
/// not advance, because another program has touched them.
pub(super) fn sync_files(folder: &Folder, touched: &Epoch) -> Result<Vec<FileName>> {
    let disk = folder.disk();
    let mut directories = BTreeSet::<PathBuf>::new();
    let mut add_directories = |name: &FileName| -> Result<()> {
        let path = folder.file(name);
        for path in [&disk.follow_links(&path)?, &path] {
            directories.extend(directories_up_to(path, &folder.path).map(PathBuf::from));
        }
        Ok(())
    };
    for (name, written) in &touched.documents {
        let overwritten = super::in_place::overwritten_path(folder, name);
        if !written.synced || disk.stat_if_present(&overwritten)?.is_some() {
            folder.sync_document(name)?;
        }
        add_directories(name)?;
    }
    let mut checksums = Vec::new();
    for (name, appended) in &touched.logs {
        let path = folder.file(name);
        let file = disk.open_to_sync(&path)?;
        if let Some(file) = &file {
            file.sync(SyncSite::Checkpointed).or_cannot("sync", &path)?;
        }
        if appended.start == 0 {
            add_directories(name)?;
        }
        // A checksum only saves work, so one that cannot be advanced fails no checkpoint.
        if let Ok(Some(checksum)) = advanced_checksum(folder, name, appended, file.as_deref()) {
            checksums.push((name, checksum));
        }
    }
    for directory in &directories {
        (disk.sync_dir(directory, SyncSite::CheckpointedEntry))
            .if_present("sync the folder", directory)?;
    }
    for (name, checksum) in &checksums {
        let _ = checksum.save(folder, name);
    }
    Ok(checksums.into_iter().filter(|it| it.1.signature.is_none()).map(|it| it.0.clone()).collect())
}

fn advanced_checksum(
    folder: &Folder,
    name: &FileName,
    appended: &JournalledLines,
    file: Option<&dyn File>,
) -> Result<Option<LogChecksum>> {
    let Some(mut checksum) = LogChecksum::load(folder, name)? else { return Ok(None) };
    let path = folder.file(name);
    let signature = file.map(File::stat).transpose().or_cannot("read", &path)?.map(|s| s.signature);
    checksum.cut_short |= signature.is_none_or(|now| now.len < appended.end);
    checksum.signature =
        signature.filter(|now| appended.matches(now) && checksum.len == appended.start);
    if let Some(file) = file.filter(|_| checksum.signature.is_some()) {
        checksum.crc = file.crc(checksum.crc, checksum.len..appended.end, &path)?;
        checksum.len = appended.end;
    }
    Ok(Some(checksum))
}
