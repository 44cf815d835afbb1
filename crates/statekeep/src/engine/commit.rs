//! Committing a plan, either by replacing a single file or through the journal.

use std::collections::BTreeSet;

use super::checkpoint::Retired;
use super::parked::{Wrapper, second_stage};
use super::publish::StagedDocument;
use super::renames::{self, Occasion};
use super::spool::Spool;
use super::{FileWrite, Folder, Guard, Plan, Syncing};
use crate::error::{Code, Error, Result};
use crate::format::journal::{self, Digest, FIRST_RECORD, Frame, Operation, Payload, Position};
use crate::format::name::FileName;
use crate::platform::disk::{
    Case, Content, Open, Replaced, Signature, SyncSite, outcome_unknown, parent_of,
};

impl Guard<'_> {
    /// Applies all of the plan or none. It is durable as `plan.syncing` says.
    pub fn commit(&mut self, plan: &mut Plan) -> Result<()> {
        self.resolve_doubt()?;
        plan.names().try_for_each(|name| self.blocked.check_free(name))?;
        check_distinct(&self.engine.folder, plan)?;
        self.extend_trail(plan)?;
        let mut noted = Vec::new();
        let committed = self.note_written(plan, &mut noted).and_then(|()| self.apply(plan));
        if committed.as_ref().is_err_and(|error| error.code() != Code::OutcomeUnknown) {
            let folder = &self.engine.folder;
            self.writer.open_logs.remove_created(folder, &plan.appends);
            for name in noted {
                let _ = folder.remove_note(&name);
            }
        } else {
            let written =
                plan.writes.iter().filter_map(|it| Some((&it.name, &it.before.as_ref()?.stat)));
            let installed =
                plan.installs.iter().filter_map(|it| Some((&it.name, it.staged.replaced()?)));
            for (name, before) in written.chain(installed).filter(|(_, before)| before.links > 1) {
                self.engine.folder.check_links(&self.engine.folder.file(name), Some(before));
            }
        }
        self.writer.open_logs.close_unreliable();
        committed
    }

    /// Notes the plan's files as written by the store, and adds to `new` those that had no note.
    fn note_written(&self, plan: &Plan, new: &mut Vec<FileName>) -> Result<()> {
        for name in plan.filled() {
            let is_known = self.engine.epoch.lock().names(name);
            if !is_known && self.engine.folder.note_written(name)? {
                new.push(name.clone());
            }
        }
        Ok(())
    }

    fn apply(&mut self, plan: &mut Plan) -> Result<()> {
        if plan.is_empty() {
            return Ok(());
        }
        // Recovery matches records to files by name, so one epoch must not have two spellings of a
        // file. That can happen if a removed file comes back in another letter case.
        if self.engine.folder.ignores_case && self.engine.epoch.lock().respells(plan.names()) {
            self.checkpoint()?;
        }
        // A document that already has a record in this epoch stays with the journal, or a replay
        // could undo this write or take it for an outside edit. That costs no more syncs.
        if let ([write], 1) = (&plan.writes[..], plan.names().count())
            && !write.hot
            && !self.engine.epoch.lock().names(&write.name)
            && self.replace(write)? == Replaced::Yes
        {
            return Ok(());
        }
        if plan.is_safe_to_cut {
            return self.commit_in_steps(plan);
        }
        if plan.fits_record() && !plan.erases_journal {
            return self.commit_through_journal(plan, &[], None);
        }
        // Recovery goes by names, so no earlier record may name a file that is about to move.
        let folder = &self.engine.folder;
        renames::check_unused(folder, plan)?;
        folder.disk().reached(Case::PlanWrapped);
        if plan.erases_journal { self.erase_journal() } else { self.checkpoint() }?;
        let moves = renames::stage(folder, plan)?;
        let wrapper = Wrapper::new(folder)?;
        plan.installs.iter_mut().for_each(|install| install.staged.keep(true));
        let committed = self.commit_through_journal(plan, &moves, Some(wrapper));
        let is_finished = !self.progress.in_doubt && !self.progress.parked;
        plan.installs.iter_mut().for_each(|install| install.staged.keep(!is_finished));
        committed
    }

    fn commit_in_steps(&mut self, plan: &mut Plan) -> Result<()> {
        let folder = &self.engine.folder;
        renames::check_unused(folder, plan)?;
        self.checkpoint()?;
        renames::check(folder, plan)?;
        folder.make_notes_durable(plan.filled())?;
        renames::take_steps(folder, plan).map_err(outcome_unknown)?;
        plan.writes
            .iter()
            .try_for_each(|write| self.replace(write).map(drop).map_err(outcome_unknown))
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

    /// Syncs a file as another program left it. It may have unsynced bytes from the journal, even
    /// under another name. A failed sync would drop those, so the epoch is in doubt meanwhile.
    pub fn sync_as_found(&mut self, name: &FileName) -> Result<()> {
        if self.progress.in_doubt || self.progress.applied.is_start() {
            return self.engine.folder.sync_as_found(name);
        }
        self.begin_checkpoint()?;
        self.engine.folder.sync_as_found(name)?;
        self.progress.in_doubt = false;
        self.save_progress()
    }

    fn replace(&mut self, write: &FileWrite) -> Result<Replaced> {
        let folder = &self.engine.folder;
        let (disk, path) = (folder.disk(), folder.file(&write.name));
        disk.reached(Case::Replace);
        folder.make_notes_durable([&write.name])?;
        self.progress.replacing = Some(write.name.clone());
        self.save_progress()?;
        let replaced = match &write.after {
            Some(bytes) => disk.follow_links(&path).and_then(|target| {
                let replaced = disk.replace_by_rename(Open::CreateNew, &target, bytes, || {
                    write.check_unchanged(folder)
                })?;
                self.sync_folders_above(write, bytes).map_err(outcome_unknown)?;
                Ok(replaced)
            }),
            None => (write.check_unchanged(folder))
                .and_then(|()| disk.remove_if_present(&path))
                .and_then(|_| disk.sync_entry(&path).map_err(outcome_unknown))
                .map(|()| Replaced::Yes),
        };
        if !replaced.as_ref().is_err_and(|error| error.code() == Code::OutcomeUnknown) {
            self.progress.replacing = None;
            // If this save fails, the next writer replaces the file once more, which is harmless.
            let _ = self.save_progress();
        }
        replaced
    }

    /// Syncs the folders above a document, since whoever made them may not have. That is needless
    /// if the document still held what this handle last wrote.
    fn sync_folders_above(&mut self, write: &FileWrite, after: &[u8]) -> Result<()> {
        let folder = &self.engine.folder;
        let path = folder.file(&write.name);
        let parent = parent_of(&path);
        if parent == folder.path {
            return Ok(());
        }
        let left = self.writer.in_synced_folders.remove(&write.name);
        if write.before.as_ref().is_none_or(|before| left != Some(Digest::of(&before.bytes))) {
            folder.disk().sync_entries_up_to(parent, &folder.path, SyncSite::OutsideEntry)?;
        }
        self.writer.in_synced_folders.insert(write.name.clone(), Digest::of(after));
        Ok(())
    }

    /// `moves` are the plan's renames, removals and staged files.
    fn commit_through_journal(
        &mut self,
        plan: &mut Plan,
        moves: &[Operation<'static>],
        wrapper: Option<Wrapper>,
    ) -> Result<()> {
        let folder = &self.engine.folder;
        folder.disk().reached(Case::Journal);
        plan.appends.iter_mut().try_for_each(|append| append.lines.make_durable())?;
        let mut operations = moves.to_vec();
        let mut documents = Vec::with_capacity(plan.writes.len());
        for write in &plan.writes {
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
        for append in &plan.appends {
            let renamed = plan.renames.iter().find(|rename| rename.to == append.name);
            let now_at = renamed.map_or(&append.name, |rename| &rename.from);
            let (inode, offset) = self.writer.open_logs.reserve(folder, append, now_at)?;
            let (name, lines) = (append.name.clone(), append.lines.payload());
            operations.push(Operation::Append { name, inode, offset, lines });
        }
        let overflow = spool_overflow(folder, &mut operations)?;
        let spools: Vec<&Spool> = plan
            .appends
            .iter()
            .filter_map(|append| append.lines.spool())
            .chain(&overflow)
            .collect();

        let mut bytes = Frame::blank();
        let mut second = None;
        match &wrapper {
            None => journal::encode(&operations, &mut bytes),
            Some(wrapper) => wrapper.encode(&operations, &mut bytes),
        }
        if let Some(wrapper) = wrapper.as_ref().filter(|_| renames::stages_overlap(&operations)) {
            wrapper.encode(&second_stage(&operations), second.insert(Frame::blank()));
        }
        self.make_room((bytes.len() + second.as_ref().map_or(0, Vec::len)) as u64)?;
        let frame = Frame::seal(bytes, self.progress.applied, self.writer.nonce);
        plan.writes.iter().try_for_each(|write| write.check_unchanged(folder))?;
        renames::check(folder, plan)?;
        spools.iter().for_each(|spool| spool.keep(true));

        let buffered = match plan.syncing {
            _ if wrapper.is_some() => false,
            Syncing::AtOnce => false,
            // After a power cut, recovery clears NULs only from the logs that the journal names. So
            // a log's first record in an epoch is synced at once.
            Syncing::Shared => plan.names().all(|name| self.engine.epoch.lock().names(name)),
            // A power cut could keep the lines of a new log, and drop both its record and its note.
            // A purge would then take the log for another program's.
            Syncing::Later => (plan.names())
                .all(|name| self.engine.epoch.lock().names(name) || folder.has_durable_note(name)),
        };
        let published = self.write_record(&frame, buffered).and_then(|()| {
            let mut needs_checkpoint = !spools.is_empty() || wrapper.is_some() || plan.is_shared;
            let end = if moves.is_empty() {
                frame.end
            } else {
                // Another program's file may keep a new name, so the lines must go by that name.
                plan.renames.iter().for_each(|rename| self.writer.open_logs.forget(&rename.to));
                self.publish_moves(&operations, &frame, second)?
            };
            for document in documents {
                needs_checkpoint |= document.publish(folder, &mut self.writer.published)?;
            }
            if wrapper.is_some() {
                folder.update_notes(&operations)?;
                // Recovery would publish this plan again, so no later commit may build on it yet.
                // The plan counts as unfinished until its checkpoint.
                self.progress.in_doubt = true;
            }
            let left: Vec<Signature> = (plan.appends.iter())
                .map(|append| self.writer.open_logs.append(folder, append))
                .collect::<Result<_>>()?;
            // Held across both updates, so that readers on other threads see the applied position
            // and the epoch agree.
            let mut epoch = self.engine.epoch.lock();
            self.progress.applied = end;
            left.iter().for_each(|left| self.progress.note_log(*left));
            self.save_progress()?;
            epoch.note(&operations, end);
            for (append, left) in plan.appends.iter().zip(left) {
                epoch.logs.entry(append.name.clone()).and_modify(|log| log.left = Some(left));
            }
            Ok(needs_checkpoint)
        });
        let needs_checkpoint = published.map_err(|error| {
            // The record may be in the journal, so the next holder of the lock must finish it.
            folder.disk().reached(Case::OutcomeUnknown);
            self.progress.in_doubt = true;
            outcome_unknown(error)
        })?;
        if needs_checkpoint {
            let Err(error) = self.retire_records(Retired::Erased) else {
                spools.iter().for_each(|spool| spool.keep(false));
                return Ok(());
            };
            // A shared file's record must be retired, whichever step failed.
            if plan.is_shared {
                self.begin_checkpoint().map_err(outcome_unknown)?;
            }
            // The failed sync may have dropped the files' new pages. Write them again now, before
            // another program reads the old content.
            self.resolve_doubt().map_err(outcome_unknown)?;
            plan.names()
                .try_for_each(|name| self.blocked.check_free(name))
                .map_err(outcome_unknown)?;
            folder.warn(error.into());
        }
        Ok(())
    }

    /// Publishes the plan's renames, removals and staged files. Returns the end of the plan's last
    /// record, which is `second` if the stages overlap.
    fn publish_moves(
        &mut self,
        operations: &[Operation],
        first: &Frame,
        second: Option<Vec<u8>>,
    ) -> Result<Position> {
        let folder = &self.engine.folder;
        renames::vacate(folder, operations)?;
        let second = second.map(|bytes| Frame::seal(bytes, first.end, self.writer.nonce));
        if let Some(frame) = &second {
            // From here on, recovery no longer knows which names the first stage gave out.
            folder.update_notes(operations)?;
            self.write_record(frame, false)?;
        }
        renames::fill(folder, operations, Occasion::Commit)?;
        Ok(second.as_ref().unwrap_or(first).end)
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
        // A failed sync may drop records that are already published. The doubt is saved first,
        // since this process may die before it can report the failure.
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
            before.is_some_and(|it| self.writer.published.get(&write.name) == Some(&(now, it)))
        };
        if write.name.is_own() || before.is_some() && journalled == Some(before) {
            return Ok(());
        }
        let write = write.timed(folder)?;
        if write.before.as_ref().is_some_and(is_ours) {
            return Ok(());
        }
        // If this sync fails, it may drop the edit's pages, and a retry would succeed without them.
        // Naming the document here makes the next writer write it again.
        self.progress.replacing = Some(write.name.clone());
        self.save_progress()?;
        folder.sync_as_found(&write.name).inspect_err(|_| write.put_back_found(folder))?;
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
        self.checkpoint_leaving(Retired::Kept)?;
        journal.fill(journal.capacity()?..FIRST_RECORD + len)
    }
}

/// Refuses a plan that has one file as two kinds of content, say as a document and as a plain file.
fn check_distinct(folder: &Folder, plan: &Plan) -> Result<()> {
    if plan.writes.is_empty() && plan.installs.is_empty() {
        return Ok(());
    }
    let mut seen = BTreeSet::new();
    let written = plan.writes.iter().map(|write| &write.name);
    let installed = plan.installs.iter().map(|install| &install.name);
    let appended = plan.appends.iter().map(|append| &append.name);
    match written.chain(installed).chain(appended).find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::invalid("the transaction changes this file in two ways")
            .with_path(folder.file(name))
            .with_hint("use it as one of a document, a log and a plain file")),
        None => check_no_file_is_a_folder(folder, plan),
    }
}

fn check_no_file_is_a_folder(folder: &Folder, plan: &Plan) -> Result<()> {
    let names: BTreeSet<_> = plan.filled().map(FileName::as_str).collect();
    let mut folders =
        names.iter().flat_map(|name| name.match_indices('/').map(|(end, _)| &name[..end]));
    match folders.find(|folder| names.contains(folder)) {
        Some(both) => Err(Error::invalid("the transaction makes this both a file and a folder")
            .with_path(folder.path.join(both))
            .with_hint("give one of the two another name")),
        None => Ok(()),
    }
}

/// Moves the payloads to a spool if together they are too large for the journal.
fn spool_overflow(folder: &Folder, operations: &mut [Operation]) -> Result<Option<Spool>> {
    let mut inline: Vec<&mut Payload> = (operations.iter_mut())
        .filter_map(|operation| match operation {
            Operation::Write { after, .. } => after.as_mut(),
            Operation::Append { lines, .. } => Some(lines),
            Operation::Rename { .. } | Operation::Remove { .. } => None,
        })
        .filter(|payload| matches!(payload, Payload::Inline(_)))
        .collect();
    if inline.iter().map(|payload| payload.len()).sum::<u64>()
        <= folder.disk().sizes().inline as u64
    {
        return Ok(None);
    }
    folder.disk().reached(Case::SpooledPayload);
    let mut spool = Spool::create(folder, "")?;
    for payload in &mut inline {
        if let Payload::Inline(bytes) = **payload {
            **payload = spool.add_payload(bytes)?;
        }
    }
    spool.sync()?;
    Ok(Some(spool))
}
