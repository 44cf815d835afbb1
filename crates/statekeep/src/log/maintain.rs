//! The steps that change a log's files other than by appending: seal, prune, repair and remove.
//!
//! Each starts with a checkpoint, so the journal names none of the files that it moves, and each
//! can be cut at any point and run again.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::parts::{MAX_SEGMENT, Part};
use super::segment_list::Segment;
use super::state::LogState;
use super::{Log, RawLog};
use crate::engine::LogChecksum;
use crate::error::{Code, Error, IoContext, Result};
use crate::platform::disk::{Case, File, Kind, Open, Replaced, Staged, SyncSite, nanoseconds};
use crate::store::{Locked, swap};
use crate::text::jsonl::{self, Blocks, lines_of};
use crate::warning::Warning;

const DAY_NS: i64 = 86_400_000_000_000;

/// What [`Log::prune`] removed.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pruned {
    /// The sealed segments, by their paths under the data directory.
    pub removed: Vec<String>,
    /// Their total size.
    pub bytes: u64,
}

/// What [`Log::repair`] did.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Repaired {
    /// How many damaged lines were taken out.
    pub damaged_lines: u64,
    /// How many whole records in those lines were kept.
    pub salvaged: u64,
    /// How many outside deletions and changes `verify` no longer reports.
    pub accepted: u64,
    /// The files that hold the damaged lines.
    pub quarantined: Vec<String>,
}

impl<T> Log<T> {
    /// Durably removes the sealed segments that are older than the log's `retain_days`, and with
    /// `keep_segments` all but that many of the newest. Their ids are forgotten.
    ///
    /// It is audited, and fails as [`Store::transaction`](crate::Store::transaction) does.
    pub fn prune(&self, keep_segments: Option<usize>) -> Result<Pruned> {
        self.check_exists()?;
        let (log, disk) = (&self.raw, self.raw.store.disk());
        let mut locked = log.store.lock_for_writing()?;
        let state = log.settled(&mut locked)?;
        let mut list = (*state.list).clone();
        let retained_ns = log.spec.retain_days.map(|days| (days.min(100_000) as i64) * DAY_NS);
        let cutoff_ns = retained_ns.map(|age| nanoseconds(disk.now()) - age);
        let surplus = keep_segments.map_or(0, |keep| list.segments.len().saturating_sub(keep));
        let mut pruned = Pruned::default();
        let segments = list.segments.iter_mut().filter(|_| log.spec.segment_bytes.is_some());
        for (nth, segment) in segments.enumerate() {
            segment.pruning |= nth < surplus || cutoff_ns.is_some_and(|it| segment.sealed_ns <= it);
            if segment.pruning {
                pruned.removed.push(format!("{}.{:06}.jsonl", log.name.stem(), segment.number));
                pruned.bytes += segment.len;
            }
        }
        log.audit(&mut locked, "prune")?;
        if pruned.removed.is_empty() {
            return Ok(pruned);
        }
        let forgets_retries = log.index(&state)?.is_some_and(|index| index.lock().has_retries());
        log.save_segment_list(&mut list)?;
        for name in &pruned.removed {
            disk.remove_if_present(&log.store.dir().join(name))?;
        }
        disk.sync_entry(&log.path)?;
        list.segments.retain(|segment| !segment.pruning);
        log.save_segment_list(&mut list)?;
        if let Some(checksum) = state.valid_checksum() {
            // An index files only the first record with an id under it, and that may be gone now.
            let lineage = if forgets_retries { disk.random() as u64 } else { checksum.lineage };
            LogChecksum { generation: list.generation, lineage, ..checksum.clone() }
                .save(log.store.folder(), &log.name)?;
        }
        locked.guard.start_afresh().map(|()| pruned)
    }

    /// Durably rewrites the files that have damage without it, and accepts outside changes.
    ///
    /// Salvaged records get lines of their own, and the damaged lines go to quarantine. It is
    /// audited, and fails as [`Store::transaction`](crate::Store::transaction) does.
    pub fn repair(&self) -> Result<Repaired> {
        let log = &self.raw;
        let mut locked = log.store.lock_for_writing()?;
        log.check_known(&locked)?;
        locked.guard.check_free(&log.name)?;
        log.audit(&mut locked, "repair")?;
        let mut state = log.state_locked(&locked, true)?;
        let mut repaired =
            Repaired { accepted: log.losses(&state)?.len() as u64, ..Repaired::default() };
        let mut list = (*state.list).clone();
        let (known, mut segments) = (&state.list.segments.clone(), Vec::new());
        for part in state.parts.all().collect::<Vec<_>>() {
            let Some(file) = state.parts.open(log, part.segment)? else { continue };
            let path = state.parts.path(log, part.segment);
            if !log.has_only_records(&*file, 0..part.len, &path)? {
                // Saving this first, which also retires the checksum, keeps a crash from looking like a loss.
                for known in list.segments.iter_mut().filter(|it| it.number == part.segment) {
                    (known.repairing, known.clean) = (true, false);
                }
                log.save_segment_list(&mut list)?;
                log.rewrite(&*file, part, &path, &mut repaired)?;
            }
            if part != state.parts.active {
                let sealed_ns =
                    known.iter().find(|it| it.number == part.segment).map(|it| it.sealed_ns);
                let now = log.measure_segment(part.segment, None)?;
                segments.extend(now.map(|now| Segment {
                    sealed_ns: sealed_ns.unwrap_or(now.sealed_ns),
                    clean: true,
                    ..now
                }));
            }
        }
        (list.segments, list.losses) = (segments, Vec::new());
        list.next_segment = state.parts.active.segment;
        log.save_segment_list(&mut list)?;
        locked.guard.start_afresh()?;
        log.reconcile(&mut locked, true).map(|_| repaired)
    }

    /// Durably removes the log: its files, and every copy of its records under `.statekeep`.
    ///
    /// A directory that a restore replaced is a store of its own and stays whole: a `copy_kept`
    /// warning names each that has the log.
    ///
    /// It is audited. It fails with `not_found`, and as
    /// [`Store::transaction`](crate::Store::transaction) does.
    pub fn remove(&self) -> Result<()> {
        let (log, disk) = (&self.raw, self.raw.store.disk());
        let mut locked = log.store.lock_for_writing()?;
        log.check_known(&locked)?;
        locked.guard.check_free(&log.name)?;
        log.audit(&mut locked, "remove")?;
        let mut segments =
            if log.spec.segment_bytes.is_some() { log.segments_on_disk(None)? } else { vec![] };
        segments.sort_unstable();
        // The claims go first and then the oldest files, so a crash leaves a log with no gap.
        let checksum = LogChecksum::path(log.store.folder(), &log.name);
        disk.remove_if_present(&checksum)?;
        disk.remove_if_present(&log.segment_list_path())?;
        disk.sync_entry(&checksum)?;
        log.forget();
        for path in segments.into_iter().map(|it| log.segment_path(it)).chain([(*log.path).clone()])
        {
            if disk.remove_if_present(&path)? {
                disk.sync_entry(&path)?;
            }
        }
        disk.remove_tree(&log.index_folder())?;
        log.store.quarantine().forget(&log.name)?;
        log.store.folder().forget_written(&log.name)?;
        locked.guard.erase_journal()?;
        drop(locked);
        log.warn_of_replaced_copies()
    }
}

impl RawLog {
    /// Such a copy may hold the only record of what happened after the backup.
    fn warn_of_replaced_copies(&self) -> Result<()> {
        for directory in swap::replaced(self.store.folder())? {
            if self.store.disk().stat(&directory.join(self.name.as_str())).is_ok() {
                let message = format!("the files that a restore replaced still hold {}", self.name);
                let hint = "remove the log there too, with --dir, or delete that folder";
                let warning = Warning::new("copy_kept", message).with_hint(hint);
                self.store.warn(warning.with_path(directory));
            }
        }
        Ok(())
    }

    /// Gives the active file its segment's name, and starts an empty one.
    pub(super) fn seal(&self, locked: &mut Locked) -> Result<LogState> {
        let disk = self.store.disk();
        locked.guard.checkpoint()?;
        let state = self.reconcile(locked, true)?;
        let (Some(checksum), Some(stat)) =
            (state.valid_checksum(), disk.stat_if_present(&self.path)?)
        else {
            return Ok(state);
        };
        let number = checksum.segment;
        if number + 1 >= MAX_SEGMENT {
            return Ok(state);
        }
        let renamed = disk.retrying(|| disk.rename_new(&self.path, &self.segment_path(number)));
        if renamed.as_ref().is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists) {
            // Someone put a segment there. Take it in, and seal under the next number next time.
            self.forget();
            LogChecksum { signature: None, ..checksum.clone() }
                .save(self.store.folder(), &self.name)?;
            return self.reconcile(locked, true);
        }
        renamed.or_cannot("seal", &self.path)?;
        disk.reached(Case::Sealed);
        let file = disk.open(&self.path, Open::Create).or_cannot("create", &self.path)?;
        // A file that cannot take the old one's owner is still a good log.
        let _ = file.imitate(&stat);
        disk.sync_entry(&self.path)?;

        let sealed = Segment {
            number,
            len: checksum.len,
            crc: checksum.crc,
            modified_ns: stat.signature.modified_ns,
            sealed_ns: nanoseconds(disk.now()),
            clean: checksum.clean,
            pruning: false,
            repairing: false,
        };
        // Another program may have appended up to the instant of the rename.
        let grown = self.measure_segment(number, Some(&sealed))?.filter(|it| it.len > sealed.len);
        let mut list = (*state.list).clone();
        list.next_segment = number + 1;
        list.segments.push(grown.unwrap_or(sealed));
        self.save_segment_list(&mut list)?;
        let signature = file.stat().or_cannot("read", &self.path)?.signature;
        let next = LogChecksum {
            generation: list.generation,
            segment: number + 1,
            len: 0,
            crc: 0,
            clean: true,
            signature: (signature.len == 0).then_some(signature),
            ..checksum.clone()
        };
        next.save(self.store.folder(), &self.name)?;
        self.reconcile(locked, true)
    }

    /// The log with nothing of it in the journal, and all of its segments in the segment list.
    fn settled(&self, locked: &mut Locked) -> Result<LogState> {
        locked.guard.checkpoint()?;
        self.state_locked(locked, true)?;
        self.reconcile(locked, false)
    }

    /// Notes a step before it is taken, and checkpoints.
    fn audit(&self, locked: &mut Locked, action: &str) -> Result<()> {
        let mut plan = Default::default();
        locked.plan_audit(&mut plan, action, None, Some(self.name.as_str()))?;
        locked.commit(&mut plan)?;
        locked.guard.checkpoint()
    }

    /// A log whose file was deleted from outside is still known.
    fn check_known(&self, locked: &Locked) -> Result<()> {
        // A file that cannot be read can still be removed.
        if self.store.disk().stat_if_present(&self.path)?.is_some_and(|it| it.kind == Kind::File) {
            return Ok(());
        }
        let state = self.state_locked(locked, true)?;
        let has_past =
            state.checksum.as_ref().is_some_and(|checksum| checksum.len > 0 || checksum.cut_short)
                || state.list.generation > 0
                || !state.parts.sealed.is_empty();
        let is_known = has_past || self.store.contents().declares_log(&self.name);
        if is_known { Ok(()) } else { Err(self.not_found()) }
    }

    /// Replaces one file with its sound lines and salvaged records.
    fn rewrite(
        &self,
        file: &dyn File,
        part: Part,
        path: &Path,
        repaired: &mut Repaired,
    ) -> Result<()> {
        let (disk, quarantine) = (self.store.disk(), self.store.quarantine());
        let target = disk.follow_links(path)?;
        let before = file.stat().or_cannot("read", path)?;
        let staged =
            Staged::begin(disk, &target, Some(&before))?.ok_or_else(|| not_replaceable(path))?;
        let output = staged.file().or_cannot("write", path)?;
        let mut damaged = quarantine.begin(&self.name)?;
        let (mut blocks, mut kept, mut written) = (Blocks::new(0..part.len), Vec::new(), 0);
        while let Some(block) = blocks.next(file).or_cannot("read", path)? {
            if block.oversized {
                repaired.damaged_lines += 1;
                file.each_chunk(block.span, path, |chunk| damaged.write(chunk))?;
            }
            for line in lines_of(blocks.bytes()).map(|line| &blocks.bytes()[line]) {
                let split = jsonl::split(line);
                if split.damage.is_none() {
                    kept.extend([line, b"\n"].into_iter().flatten());
                    continue;
                }
                damaged.write(&[line, b"\n"].concat())?;
                repaired.damaged_lines += 1;
                repaired.salvaged += split.records().len() as u64;
                kept.extend(
                    split.records().iter().flat_map(|at| line[at.clone()].iter().chain(b"\n")),
                );
            }
            output.write_at(&kept, written).or_cannot("write", path)?;
            written += kept.len() as u64;
            kept.clear();
        }
        repaired.quarantined.push(damaged.finish()?.to_string_lossy().into_owned());
        output.sync(SyncSite::StagedFile).or_cannot("write", path)?;
        let now = disk.stat_if_present(path)?.map(|stat| stat.signature);
        if now != Some(before.signature) || before.signature.len != part.len {
            return Err(Error::new(
                Code::Conflict,
                "another program wrote the log during the repair",
            )
            .with_path(path)
            .with_hint("the file is as it was; stop that program, and repair again"));
        }
        match staged.rename_over(&target)? {
            Replaced::Yes => disk.sync_entry(&target),
            Replaced::OnlyInPlace => Err(not_replaceable(path)),
        }
    }
}

fn not_replaceable(path: impl Into<PathBuf>) -> Error {
    Error::new(Code::Io, "the file cannot be replaced, so it cannot be repaired safely")
        .with_path(path)
        .with_hint(
            "repair it as its owner, and where its folder is writable and it is no mount point",
        )
}
