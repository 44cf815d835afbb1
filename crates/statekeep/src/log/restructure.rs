//! The plan for logs that are renamed, copied, edited, repaired or removed.
//!
//! Each such log starts from the stored records of some log, its origin, or from nothing. A file of
//! the origin stays or is renamed where it can, and is written anew where it must.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::drafts::Logs;
use super::edits::Edits;
use super::packed::OnDamage;
use super::parts::Part;
use super::rewrite::{Job, Rewrite};
use super::segment_list::{Segment, SegmentList};
use super::state::LogState;
use super::{RawLog, Repaired};
use crate::engine::{Append, Lines, LogChecksum, StagedFile, Staging};
use crate::error::{IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::Open;
use crate::store::{Locked, Plan};
use crate::warning::Warning;

/// What a log holds before the records that the transaction appends.
#[derive(Clone, Default)]
pub(super) struct Base {
    pub origin: Option<RawLog>,
    pub edits: Edits,
    /// Records were appended, so the log gets a file even if they are all deleted again.
    pub needs_file: bool,
    /// The log is a copy of its origin, and not the origin itself under this or a new name.
    pub is_copy: bool,
}

/// One commit's restructured logs.
#[derive(Default)]
pub(super) struct Restructuring {
    /// Work that was done before the lock was taken.
    pub ahead: Option<Rewrite>,
    pub deleted: u64,
    pub repaired: Repaired,
    /// The targets of copies and renames whose names were free before the transaction.
    pub free_names: BTreeSet<PathBuf>,
    /// The files that stay, or that a rename takes. Every other file of these logs is removed.
    /// The names are folded, since another program may give a new file another spelling.
    used: BTreeSet<String>,
    staging: Staging,
    results: Vec<Restructured>,
}

/// What is left to do for one log after the commit.
struct Restructured {
    log: RawLog,
    checksum: Option<LogChecksum>,
    /// A folder with an index for that checksum's lineage.
    index: Option<PathBuf>,
    has_erased: bool,
}

/// How a log's files relate to its origin's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    Same,
    Moved,
    Copied,
}

/// The relation of each log that has an origin. At most one log takes over an origin's files: the
/// origin itself, under whichever name it now has, or else a copy if the origin is removed.
fn relations_of(logs: &Logs) -> BTreeMap<PathBuf, Relation> {
    let mut derived = Vec::from_iter(logs.iter().filter_map(|(key, draft)| {
        let base = draft.base.as_ref()?;
        Some((key, &base.origin.as_ref()?.file.key, base.is_copy))
    }));
    derived.sort_by_key(|(key, origin, is_copy)| (*is_copy, key != origin));
    let mut taken = BTreeSet::new();
    let relations = derived.into_iter().map(|(key, origin, _)| {
        let is_free = logs.get(origin).is_some_and(|it| it.base.is_some()) && taken.insert(origin);
        let relation = match is_free {
            true if key == origin => Relation::Same,
            true => Relation::Moved,
            false => Relation::Copied,
        };
        (key.clone(), relation)
    });
    relations.collect()
}

impl Restructuring {
    pub fn plan(&mut self, locked: &mut Locked, logs: &mut Logs, plan: &mut Plan) -> Result<()> {
        if logs.values().all(|draft| draft.base.is_none()) {
            return Ok(());
        }
        // After a checkpoint, every log's lines are in its files and covered by its checksum.
        locked.checkpoint()?;
        for draft in logs.values() {
            if let Some(Base { origin: Some(origin), .. }) = &draft.base {
                origin.unpack(locked, OnDamage::Refuse)?;
            }
        }
        // Two logs may have one origin, whose torn last line must go before either is planned.
        for draft in logs.values().filter(|draft| draft.has_lines()) {
            if let Some(Base { origin: Some(origin), .. }) = &draft.base {
                origin.reconcile(locked, true)?;
            }
        }
        let relations = relations_of(logs);
        let mut changed = Vec::new();
        for (key, draft) in logs.iter_mut() {
            let Some(Base { origin, edits, needs_file, .. }) = draft.base.take() else { continue };
            let (target, lines) = (draft.log.clone(), draft.take_lines());
            let lines = (needs_file || lines.len() > 0).then_some(lines);
            let is_changed = match origin {
                None => self.plan_fresh(&target, lines, plan).map(|()| true)?,
                Some(origin) => {
                    let relation = relations[key];
                    let job = Job {
                        copies: origin.must_copy(&target, relation)?,
                        origin,
                        target: target.clone(),
                        edits,
                    };
                    self.plan_from_origin(locked, job, relation, lines, plan)?
                }
            };
            changed.extend(is_changed.then_some(target));
        }
        changed.iter().try_for_each(|log| self.remove_unused(log, plan))
    }

    fn plan_fresh(&mut self, log: &RawLog, lines: Option<Lines>, plan: &mut Plan) -> Result<()> {
        if let Some(lines) = lines {
            let mut staged = self.staging.begin(log.store.folder(), &log.file.real)?;
            lines.write_to(&mut staged)?;
            plan.install(log.name.clone(), staged, None);
        }
        plan.erases_journal = true;
        let log = log.clone();
        self.results.push(Restructured { log, checksum: None, index: None, has_erased: true });
        Ok(())
    }

    /// False if no stored record changes or moves after all.
    fn plan_from_origin(
        &mut self,
        locked: &mut Locked,
        job: Job,
        relation: Relation,
        lines: Option<Lines>,
        plan: &mut Plan,
    ) -> Result<bool> {
        let (needs_file, lines) = (lines.is_some(), lines.unwrap_or_default());
        let (origin, target, repairs) = (job.origin.clone(), job.target.clone(), job.edits.repairs);
        let mut state = match repairs {
            true => origin.state_locked(locked, true)?,
            false => origin.reconcile_with(locked, lines.len() > 0, true)?,
        };
        if repairs {
            self.repaired.accepted = origin.losses(&state)?.len() as u64;
            origin.store.folder().sync_as_found(&origin.name)?;
        }
        let mut rewrite = self
            .ahead
            .take_if(|ahead| ahead.job.is(&job))
            .unwrap_or_else(|| Rewrite::new(job, self.staging.clone()));
        rewrite.finish(&mut state)?;
        self.count(&rewrite, &mut state)?;
        let is_rewritten = rewrite.outputs.values().any(|output| output.staged.is_some());
        if relation == Relation::Same && !is_rewritten && !repairs {
            if lines.len() > 0 || needs_file && state.signature.is_none() {
                plan.append(Append { name: target.name.clone(), before: state.signature, lines });
            }
            return Ok(false);
        }
        let was_free = self.free_names.contains(&target.file.key);
        let has_erased = relation != Relation::Same && !was_free
            || is_rewritten && rewrite.job.edits.erase_records() && relation != Relation::Copied;
        plan.erases_journal |= has_erased;
        if relation != Relation::Copied {
            self.keep(&origin, rewrite.job.plan_quarantine(plan)?);
        }
        if was_free {
            self.keep(&target, rewrite.job.plan_earlier_quarantine(plan)?);
        }

        let is_joined = target.joins(&state.parts);
        let mut list = SegmentList::empty(&target.name);
        if is_joined {
            rewrite.join(&mut state)?;
        } else {
            list.next_segment = state.parts.active.segment;
            for part in state.parts.sealed.clone().iter() {
                list.segments.extend(self.plan_segment(
                    &mut rewrite,
                    relation,
                    &state,
                    *part,
                    plan,
                )?);
            }
        }
        if relation != Relation::Copied && !repairs && !is_joined {
            list.losses.clone_from(&state.list.losses);
        }
        if list != SegmentList::empty(&target.name) {
            list.generation = state.list.generation;
            self.keep(&target, [target.list_name()]);
            plan.write(target.list_write(&mut list)?);
        }

        let known = state.checksum.as_deref().filter(|_| !repairs).cloned();
        let active = self.plan_active(&mut rewrite, relation, &mut state, lines, plan)?;
        let index = match rewrite.indexed_as.filter(|_| !is_joined) {
            Some(lineage) => Some((lineage, target.prebuilt_index_folder(lineage))),
            None if is_rewritten || is_joined || relation == Relation::Copied => None,
            None => known.as_ref().map(|known| (known.lineage, origin.index_folder())),
        };
        let random = || target.store.disk().random() as u64;
        let checksum = active.or_else(|| known.map(|it| (it.len, it.crc, it.clean))).map(
            |(len, crc, clean)| LogChecksum {
                name: target.name.to_string(),
                generation: list.generation,
                segment: list.next_segment,
                lineage: index.as_ref().map_or_else(random, |(lineage, _)| *lineage),
                adoption: random(),
                len,
                crc,
                clean,
                cut_short: false,
                signature: None,
                prefix: None,
            },
        );
        let index = index.map(|(_, folder)| folder);
        self.results.push(Restructured { log: target, checksum, index, has_erased });
        Ok(true)
    }

    /// Adds up the rewrite's counts, and makes a durable copy of the lines that a repair drops.
    fn count(&mut self, rewrite: &Rewrite, state: &mut LogState) -> Result<()> {
        let origin = &rewrite.job.origin;
        for (segment, output) in &rewrite.outputs {
            self.deleted += output.deleted;
            if output.unreadable > 0 && rewrite.job.edits.erase_records() {
                let message = format!(
                    "no filter can tell what a damaged line holds, so those stay ({})",
                    output.unreadable
                );
                let hint =
                    "`statekeep log verify` shows where they are; edit or delete them by hand";
                let path = state.parts.path(origin, *segment);
                origin.store.warn(Warning::new("damaged", message).with_path(path).with_hint(hint));
            }
            self.repaired.damaged_lines += output.damaged_lines;
            self.repaired.salvaged += output.salvaged;
            if !output.damaged.is_empty()
                && let Some(file) = state.parts.open(origin, *segment)?
            {
                let (quarantine, path) =
                    (origin.store.quarantine(), state.parts.path(origin, *segment));
                let mut copy = quarantine.begin(&origin.name)?;
                for range in &output.damaged {
                    file.each_chunk(range.clone(), &path, |chunk| copy.write(chunk))?;
                }
                self.repaired.quarantined.push(copy.finish()?.to_string_lossy().into_owned());
            }
        }
        Ok(())
    }

    fn plan_segment(
        &mut self,
        rewrite: &mut Rewrite,
        relation: Relation,
        state: &LogState,
        part: Part,
        plan: &mut Plan,
    ) -> Result<Option<Segment>> {
        let (Job { origin, target, edits, .. }, number) = (&rewrite.job, part.segment);
        let staged = rewrite.outputs.get_mut(&number).and_then(|output| output.staged.take());
        let listed = state.list.segments.iter().find(|it| it.number == number);
        let measured = || origin.measure_segment(number, listed.filter(|_| !edits.repairs));
        let Some(mut segment) = measured()? else { return Ok(None) };
        segment.sealed_ns = listed.map_or(segment.sealed_ns, |listed| listed.sealed_ns);
        segment.clean |= edits.repairs;
        if let Some(staged) = &staged {
            let stat = target.store.disk().stat(staged.path()).or_cannot("read", staged.path())?;
            (segment.len, segment.crc) = (staged.len(), staged.crc());
            segment.modified_ns = stat.signature.modified_ns;
        }
        let names = (origin.segment_name(number), target.segment_name(number));
        self.plan_file(origin, names, part.len, staged, relation, plan).map(|()| Some(segment))
    }

    /// Gives the length, CRC-32 and cleanness of the active file, if that is written anew.
    fn plan_active(
        &mut self,
        rewrite: &mut Rewrite,
        relation: Relation,
        state: &mut LogState,
        lines: Lines,
        plan: &mut Plan,
    ) -> Result<Option<(u64, u32, bool)>> {
        let (Job { origin, target, edits, .. }, part) = (&rewrite.job, state.parts.active);
        let mut staged = rewrite.outputs.get_mut(&part.segment).and_then(|it| it.staged.take());
        if staged.is_none() && state.signature.is_none() {
            if relation == Relation::Same && lines.len() == 0 {
                // Another program may create the file meanwhile.
                self.keep(target, [target.name.clone()]);
                return Ok(None);
            }
            staged = Some(rewrite.staging.begin(target.store.folder(), &target.file.real)?);
        }
        let mut written = None;
        if let Some(staged) = &mut staged {
            lines.write_to(staged)?;
            // A checksum must end at a line's end. If the file ends in a torn line, the
            // checksum starts empty.
            written = Some(match edits.repairs || state.ends_with_whole_line() {
                true => (
                    staged.len(),
                    staged.crc(),
                    edits.repairs || state.parts.all().all(|it| it.clean),
                ),
                false => (0, 0, true),
            });
        } else if lines.len() > 0 {
            plan.append(Append { name: target.name.clone(), before: state.signature, lines });
        }
        let names = (origin.name.clone(), target.name.clone());
        self.plan_file(origin, names, part.len, staged, relation, plan).map(|()| written)
    }

    /// Has the first `len` bytes of the file `from`, or what was staged for them, end up as `to`.
    fn plan_file(
        &mut self,
        origin: &RawLog,
        (from, to): (FileName, FileName),
        len: u64,
        staged: Option<StagedFile>,
        relation: Relation,
        plan: &mut Plan,
    ) -> Result<()> {
        let folder = origin.store.folder();
        let fingerprint = || folder.fingerprint(&from, Some(len));
        match (staged, relation) {
            (Some(mut staged), Relation::Same) => {
                staged.replace(&folder.file(&from))?;
                plan.install(to, staged, fingerprint()?);
            }
            (Some(mut staged), _) => {
                staged.resemble(&folder.file(&from))?;
                plan.install(to, staged, None);
                if relation == Relation::Copied {
                    return Ok(());
                }
                // The fingerprint has the length that was read, so a line that arrives later is
                // noticed, and not removed unseen.
                fingerprint()?.inspect(|read| plan.remove(from.clone(), Some(*read)));
            }
            (None, Relation::Same) => {}
            (None, _) => plan.rename(from.clone(), to, fingerprint()?),
        }
        self.keep(origin, [from]);
        Ok(())
    }

    pub fn keep(&mut self, log: &RawLog, files: impl IntoIterator<Item = FileName>) {
        self.used.extend(files.into_iter().map(|it| log.store.folded(it.as_str()).into_owned()));
    }

    fn is_used(&self, log: &RawLog, file: &FileName) -> bool {
        self.used.contains(&*log.store.folded(file.as_str()))
    }

    /// Removes what is left of the log that had this name, with our own files about it.
    fn remove_unused(&self, log: &RawLog, plan: &mut Plan) -> Result<()> {
        let (store, folder) = (&log.store, log.store.folder());
        let own = log.metadata_names()?.into_iter().chain(log.quarantined()?);
        for name in own.filter(|name| !self.is_used(log, name)) {
            if store.disk().stat_if_present(&folder.file(&name))?.is_some() {
                plan.remove(name, None);
            }
        }
        let is_spared =
            |name: &FileName| self.is_used(log, name) || log.file.was_link && *name == log.name;
        for name in log.file_names()?.into_iter().filter(|name| !is_spared(name)) {
            let path = folder.file(&name);
            let Some(stat) = store.disk().stat_if_present(&path)? else {
                // Whatever removed it may not have synced its folder.
                folder.sync_as_found(&name)?;
                continue;
            };
            // A file that cannot be read can still be removed.
            if store.disk().open_regular(&path, Open::Read).is_err_and(|it| it.is_denial()) {
                plan.remove(name, None);
                continue;
            }
            if name == log.name || !name.is_log() {
                folder.sync_as_found(&name)?;
            }
            plan.remove(name.clone(), folder.fingerprint(&name, Some(stat.signature.len))?);
        }
        Ok(())
    }

    /// Brings the checksums and indexes up to date. Errors are ignored, since they only cost a
    /// later pass over the log.
    pub fn committed(&mut self, locked: &mut Locked) {
        let (disk, folder) = (locked.store().disk(), locked.store().folder());
        // Two logs may have swapped names, so every index is set aside before any takes its place.
        let aside = |log: &RawLog| log.index_folder().with_extension("next");
        for Restructured { log, index, .. } in &self.results {
            let _ = disk.remove_tree(&aside(log));
            let _ = index.as_ref().map(|index| disk.rename(index, &aside(log)));
        }
        for Restructured { log, checksum, has_erased, .. } in &mut self.results {
            log.forget_with_index();
            if *has_erased {
                log.warn_of_replaced_copies();
            }
            let _ = disk.rename(&aside(log), &log.index_folder());
            let _ = disk.remove_dir(&log.store.quarantine().folder(&log.name));
            if let Some(mut checksum) = checksum.take() {
                if !log.are_segments_as_listed() {
                    continue;
                }
                checksum.signature =
                    log.signature().ok().flatten().filter(|it| it.len == checksum.len);
                let _ = checksum.save(folder, &log.name);
            }
        }
    }
}

impl RawLog {
    fn must_copy(&self, target: &RawLog, relation: Relation) -> Result<bool> {
        Ok(match relation {
            Relation::Same => false,
            Relation::Moved => {
                !self.store.folder().can_rename(&self.file.real, &target.file.real)?
            }
            Relation::Copied => true,
        })
    }
}
