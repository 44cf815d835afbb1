//! Making the files durable in their own right, so that the journal can be emptied.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::epoch::Epoch;
use super::vouch::vouch_for;
use super::{Appended, Folder, Guard, LogMark, spool};
use crate::disk::{File, SyncSite, directories_up_to};
use crate::error::{IoContext, Result};
use crate::journal::{FIRST_RECORD, Position, Progress};
use crate::name::FileName;

impl Guard<'_> {
    /// Syncs all that the journal's records changed, and retires them.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.resolve_doubt()?;
        if self.progress.applied.is_start() {
            return Ok(());
        }
        let touched = self.engine.epoch.lock().clone();
        self.engine.folder.secure_written(touched.documents.keys().chain(touched.logs.keys()))?;
        self.begin_checkpoint()?;
        let disturbed = sync_files(&self.engine.folder, &touched)?;
        if !disturbed.is_empty()
            && let Ok(frames) = self.engine.journal.read_all(touched.position.start())
        {
            // A mark that stays behind is only a shorter claim.
            disturbed.iter().for_each(|name| drop(vouch_for(&self.engine.folder, name, &frames)));
        }
        self.begin_epoch()
    }

    /// A checkpoint that also makes each handle forget what it knew of the logs.
    pub fn start_afresh(&mut self) -> Result<()> {
        if self.progress.in_doubt || !self.progress.applied.is_start() {
            return self.checkpoint();
        }
        self.begin_checkpoint()?;
        self.begin_epoch()
    }

    /// Overwrites the retired records, whose bytes would otherwise stay in the file.
    pub fn erase_journal(&mut self) -> Result<()> {
        self.checkpoint()?;
        self.engine.journal.fill(FIRST_RECORD..self.engine.journal.capacity()?)?;
        self.start_afresh()
    }

    /// Until the new epoch is durable, whoever finds the lock free must write everything again:
    /// one of our syncs may have failed, and a second try would succeed with the bytes gone.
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
            self.progress =
                Progress { applied: start, parked: self.progress.parked, ..Progress::default() };
            self.save_progress()?;
        }
        self.writer.open_logs.clear();
        if !self.progress.parked {
            // What is left now is removed at the next checkpoint.
            let _ = spool::sweep(folder);
        }
        Ok(())
    }
}

/// Gives the logs that another program has touched, whose marks have therefore not advanced.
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
        let path = folder.file(name);
        let overwritten = super::publish::overwritten_path(folder, name);
        if (!written.synced || disk.stat_if_present(&overwritten)?.is_some())
            && let Some(file) = disk.open_to_sync(&path)?
        {
            file.sync(SyncSite::Checkpointed).or_cannot("sync", &path)?;
        }
        add_directories(name)?;
    }
    let mut marks = Vec::new();
    for (name, appended) in &touched.logs {
        let path = folder.file(name);
        let file = disk.open_to_sync(&path)?;
        if let Some(file) = &file {
            file.sync(SyncSite::Checkpointed).or_cannot("sync", &path)?;
        }
        if appended.start == 0 {
            add_directories(name)?;
        }
        // A mark only saves work, so one that cannot be advanced fails no checkpoint.
        if let Ok(Some(mark)) = advanced_mark(folder, name, appended, file.as_deref()) {
            marks.push((name, mark));
        }
    }
    for directory in &directories {
        (disk.sync_dir(directory, SyncSite::CheckpointedEntry))
            .if_present("sync the folder", directory)?;
    }
    for (name, mark) in &marks {
        let _ = mark.save(folder, name);
    }
    Ok(marks.into_iter().filter(|it| it.1.signature.is_none()).map(|it| it.0.clone()).collect())
}

fn advanced_mark(
    folder: &Folder,
    name: &FileName,
    appended: &Appended,
    file: Option<&dyn File>,
) -> Result<Option<LogMark>> {
    let Some(mut mark) = LogMark::load(folder, name)? else { return Ok(None) };
    let path = folder.file(name);
    let signature = file.map(File::stat).transpose().or_cannot("read", &path)?.map(|s| s.signature);
    mark.cut_short |= signature.is_none_or(|now| now.len < appended.end);
    mark.signature = signature.filter(|now| appended.matches(now) && mark.len == appended.start);
    if let Some(file) = file.filter(|_| mark.signature.is_some()) {
        mark.crc = file.crc(mark.crc, mark.len..appended.end, &path)?;
        mark.len = appended.end;
    }
    Ok(Some(mark))
}
