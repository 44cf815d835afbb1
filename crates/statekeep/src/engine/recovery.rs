//! Finishing what a kill, a power cut or a failed sync left undone. Recovery is safe to
//! interrupt and repeat.

use std::collections::BTreeMap;
use std::path::Path;

use super::checkpoint::sync_files;
use super::epoch::Epoch;
use super::{Engine, Folder, Guard, LogChecksum, parked, replay_document, replay_log, spool};
use crate::error::{Code, Error, IoContext, Result};
use crate::format::journal::{self, Frame, Operation, Position, Progress};
use crate::format::name::FileName;
use crate::platform::disk::{Case, Open, SyncSite, parent_of};
use crate::platform::lock::LockFile;
use crate::warning::Warning;

impl Engine {
    /// Recovers a store that nobody else has open, where there may have been a power cut.
    /// Unless the note in `presence` rules that out, the applied position is ignored and the
    /// whole epoch is replayed.
    pub(super) fn recover_alone(&self, presence: &LockFile) -> Result<()> {
        let (start, progress) = (self.journal.start()?, self.progress.read()?);
        let closed_cleanly = match (start, &progress) {
            (Some(start), Some(progress)) => {
                *progress
                    == Progress { applied: start, trailed: progress.trailed, ..Progress::default() }
                    && self.journal.read(start)?.is_none()
            }
            _ => false,
        };
        if closed_cleanly {
            return spool::sweep(&self.folder).or(Ok(()));
        }
        self.folder.disk().reached(Case::RecoveredAlone);
        let mut guard = self.lock_as_found(self.folder.lock_timeout)?;
        // No write can have been lost, so published records are not replayed. A replay could undo a
        // person's later edit.
        if self.cache_note().is_some_and(|note| presence.holds_note(&note))
            && self.is_epoch_on_one_mount()
        {
            let _ = guard.finish_leftovers().and_then(|()| guard.checkpoint());
            return Ok(());
        }
        guard.progress = progress.unwrap_or_default();
        // Once the doubt is saved, opening can succeed even if recovery fails: each write retries
        // the recovery first, and reads warn.
        guard.begin_checkpoint()?;
        let _ = guard.recover(None);
        Ok(())
    }

    /// Whether all of the epoch's files are on the journal's mount. The cache note says nothing of
    /// another mount, which may have lost writes.
    fn is_epoch_on_one_mount(&self) -> bool {
        let (disk, _) = (self.folder.disk(), self.observe());
        let mount_of = |path: &Path| path.ancestors().find_map(|step| disk.mount_of(step).ok());
        let (own, epoch) = (mount_of(self.journal.path()), self.epoch.lock());
        epoch.documents.keys().chain(epoch.logs.keys()).all(|name| {
            disk.follow_links(&self.folder.file(name)).is_ok_and(|path| mount_of(&path) == own)
        })
    }
}

impl Guard<'_> {
    pub(super) fn finish_leftovers(&mut self) -> Result<()> {
        match self.engine.observe()? {
            Some(progress) => self.progress = progress,
            None => {
                let progress = self.engine.progress.read()?;
                let reached = self.engine.epoch.lock().position;
                let published_to = (progress.as_ref())
                    .filter(|progress| !progress.in_doubt && progress.applied == reached)
                    .map(|progress| progress.applied);
                self.progress = progress.unwrap_or_default();
                let case = published_to.map_or(Case::EpochRewritten, |_| Case::DeadWriterFinished);
                self.engine.folder.disk().reached(case);
                self.recover(published_to)?;
            }
        }
        self.finish_replace()?;
        if self.progress.parked {
            self.blocked = parked::retry(&self.engine.folder)?;
            if self.blocked.is_empty() {
                self.engine.folder.disk().reached(Case::Unparked);
                self.progress.parked = false;
                self.start_afresh()?;
            }
        }
        Ok(())
    }

    /// Recovers from a failure earlier in this same hold of the lock.
    pub(super) fn resolve_doubt(&mut self) -> Result<()> {
        if self.progress.in_doubt { self.finish_leftovers() } else { Ok(()) }
    }

    /// Publishes the records after `published_to`, or all of them, then checkpoints.
    fn recover(&mut self, published_to: Option<Position>) -> Result<()> {
        let Engine { folder, journal, .. } = self.engine;
        self.begin_checkpoint()?;
        self.finish_replace()?;
        let start = match journal.start()? {
            Some(start) => start,
            None => self.create_journal()?,
        };
        let frames = journal.read_all(start)?;
        self.note_lost_records(frames.last().map_or(start, |last| last.end))?;
        if let Some(last) = frames.last() {
            frames.iter().try_for_each(|frame| journal.write(frame))?;
            // A plan may have zeroed deleted records, and a failed sync may have dropped the zeros.
            if parked::unwrap(&decode(folder, last)?).is_some() {
                let _ = journal.fill(last.end.offset..journal.capacity()?);
            }
            journal.sync(SyncSite::JournalRewrite)?;
        }
        folder.disk().sync_way_to(&folder.own_dir(), SyncSite::JournalEntry)?;

        let published_to = published_to.filter(|to| to.start() == start).map_or(0, |to| to.offset);
        let mut published = Epoch::at(start);
        let (mut all, mut unpublished, mut plan) = (Vec::new(), Vec::new(), None);
        for frame in &frames {
            let operations = decode(folder, frame)?;
            if let Some(wrapped) = parked::unwrap(&operations) {
                // A plan is alone in its epoch, and its last record holds the steps that remain.
                plan = Some(wrapped);
                continue;
            }
            match frame.end.offset <= published_to {
                true => published.note(&operations, frame.end),
                false => unpublished.extend(operations.iter().cloned()),
            }
            all.extend(operations);
        }
        let all = by_file(all);
        for (name, operations) in by_file(unpublished) {
            published.documents.remove(&name);
            published.logs.remove(&name);
            if replay(folder, &operations).is_err() {
                parked::park(folder, &name, &all[&name])?;
            }
        }
        sync_files(folder, &published)?;
        folder.make_notes_durable(all.keys())?;
        if let Some((name, plan)) = plan {
            folder.disk().reached(Case::PlanRecovered);
            parked::park_plan(folder, &name, plan)?;
        }
        parked::remove_temporary(folder)?;
        self.progress.applied = start;
        self.progress.parked = parked::any(folder)?;
        self.begin_epoch()?;
        // The new epoch has already retired the records, so failing to zero them is harmless.
        let _ = journal.erase(frames.last().map_or(start, |last| last.end).offset);
        Ok(())
    }

    /// Deals with a journal that ends before the applied position. If records were buffered, they
    /// were lost before their sync. Otherwise the position had passed only synced records, so the
    /// journal is damaged.
    fn note_lost_records(&self, end: Position) -> Result<()> {
        let Progress { applied, buffered, .. } = self.progress;
        let is_short = (end.epoch, end.offset) < (applied.epoch, applied.offset);
        if is_short && buffered {
            return sync_grown_logs(&self.engine.folder);
        }
        if is_short && !applied.is_start() {
            self.engine.folder.warn(
                Warning::new(
                    "damaged",
                    "the journal is damaged, so its last commits cannot be checked",
                )
                .with_path(self.engine.journal.path())
                .with_hint("if the power was cut, check that the last changes are there"),
            );
        }
        Ok(())
    }

    fn create_journal(&self) -> Result<Position> {
        let Engine { folder, journal, .. } = self.engine;
        journal.fill(0..folder.disk().sizes().journal)?;
        Ok(Position::start_of(0, 1))
    }

    /// Finishes a replace whose writer died or failed before the directory was synced, by replacing
    /// the document again with its current content.
    fn finish_replace(&mut self) -> Result<()> {
        let Some(name) = self.progress.replacing.clone() else { return Ok(()) };
        let folder = &self.engine.folder;
        let (disk, path) = (folder.disk(), folder.file(&name));
        disk.reached(Case::ReplaceFinished);
        let target = disk.follow_links(&path)?;
        let _ = disk.remove_file(&crate::platform::disk::temporary_for(&target));
        if let Ok(Some(content)) = disk.read(&path, u64::MAX) {
            let after = Some(content.bytes.clone());
            let write = super::FileWrite { name, before: Some(content.clone()), after, hot: false };
            // Only `outcome_unknown` is an error here. If the file cannot be replaced now, the
            // first attempt cannot have replaced it either.
            let last_check = || write.check_unchanged(folder);
            match disk.replace_by_rename(Open::CreateNew, &target, &content.bytes, last_check) {
                Err(error) if error.code() == Code::OutcomeUnknown => {
                    return Err(error.with_code(Code::Io));
                }
                _ => {}
            }
        }
        if disk.stat_if_present(parent_of(&target))?.is_some() {
            disk.sync_entries_up_to(&target, &folder.path, SyncSite::ReplacedEntry)?;
        }
        self.progress.replacing = None;
        self.save_progress()
    }
}

/// Syncs every log that has grown past its checksum.
///
/// A failed sync can drop buffered records from the journal while their lines are still in the
/// logs, and the next flush promises that those lines are durable. The lost records were the only
/// list of those logs, so all logs are checked.
fn sync_grown_logs(folder: &Folder) -> Result<()> {
    let (disk, marks) = (folder.disk(), folder.own("logs"));
    for (entry, _) in disk.entries(&marks)?.iter().filter(|(entry, _)| entry.ends_with(".mark")) {
        let Some(mark) = LogChecksum::read(folder, &marks.join(entry))? else { continue };
        let Some(name) = FileName::stored(&mark.name) else { continue };
        let path = folder.file(&name);
        let Some(found) = disk.stat_if_present(&path)? else { continue };
        if found.signature.len <= mark.len {
            continue;
        }
        // An earlier attempt's sync may have failed and dropped these pages, so they are written
        // again before this sync.
        match disk.open(&path, Open::Write).or_cannot("write", &path) {
            Err(error) if error.is_denial() => {}
            file => file?.write_again(mark.len..found.signature.len, &path)?,
        }
        folder.sync_as_found(&name)?;
    }
    Ok(())
}

pub(super) fn by_file<'a>(
    operations: impl IntoIterator<Item = Operation<'a>>,
) -> BTreeMap<FileName, Vec<Operation<'a>>> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for operation in operations {
        if matches!(operation, Operation::Write { .. } | Operation::Append { .. }) {
            files.entry(operation.name().clone()).or_default().push(operation);
        }
    }
    files
}

/// Publishes one file's writes or appends, and syncs the file. Any part of them may be in
/// the file already.
pub(super) fn replay(folder: &Folder, operations: &[Operation]) -> Result<()> {
    let Some(first) = operations.first() else { return Ok(()) };
    match first {
        Operation::Append { name, .. } => replay_log::replay(folder, name, operations),
        other => replay_document::replay(folder, other.name(), operations),
    }
    .map_err(|error| match error.code() {
        // This error will refuse a later commit, which has not begun, so its outcome
        // is not unknown.
        Code::OutcomeUnknown => error.with_code(Code::Io),
        _ => error,
    })
}

fn decode<'a>(folder: &Folder, frame: &'a Frame) -> Result<Vec<Operation<'a>>> {
    journal::decode(frame.body()).ok_or_else(|| {
        Error::new(Code::Damaged, "the journal holds a commit that this release cannot apply")
            .with_path(folder.own("journal"))
            .with_hint("open the store once with the release that wrote it, on the same system")
    })
}
