//! Writing a log's files anew, with edits or under another name.
//!
//! Most of this is done from a snapshot, without the lock. Under the lock, what was read is
//! checked against the log's checksums, and only what arrived meanwhile is added.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::RawLog;
use super::edits::Edits;
use super::index::Index;
use super::parts::{Part, Parts, changed_under_read};
use super::state::LogState;
use crate::engine::{StagedFile, Staging};
use crate::error::{Code, IoContext, Result};
use crate::platform::disk::{File, Open, parent_of};
use crate::text::jsonl::{self, Blocks, Tail, lines_of};

pub(super) struct Rewrite {
    pub job: Job,
    pub staging: Staging,
    pub outputs: BTreeMap<u32, Output>,
    /// The lineage of an index that was built for the outputs, while it is still right.
    pub indexed_as: Option<u64>,
}

#[derive(Clone)]
pub(super) struct Job {
    pub origin: RawLog,
    pub target: RawLog,
    pub edits: Edits,
    /// Even a file without edits is written anew.
    pub copies: bool,
}

/// What becomes of one of the origin's files.
#[derive(Default)]
pub(super) struct Output {
    /// How much of the file has been read, and the CRC-32 of that.
    pub read: u64,
    pub read_crc: u32,
    /// `None` while all that was read stays as it is.
    pub staged: Option<StagedFile>,
    pub deleted: u64,
    /// Damaged lines that stay, although no filter can tell what they hold.
    pub unreadable: u64,
    pub damaged_lines: u64,
    pub salvaged: u64,
    /// The lines that a repair took out.
    pub damaged: Vec<Range<u64>>,
}

impl Job {
    pub fn is(&self, other: &Job) -> bool {
        (&self.origin.file, &self.target.file, self.copies)
            == (&other.origin.file, &other.target.file, other.copies)
            && self.edits == other.edits
    }

    /// Whether the records must be validated, because the target has a schema that
    /// the origin lacks.
    fn validates(&self) -> bool {
        self.target.spec.schema.is_some() && self.target.spec.schema != self.origin.spec.schema
    }

    fn reads(&self) -> bool {
        let Edits { repairs, eraser, .. } = &self.edits;
        self.copies
            || *repairs
            || eraser.is_some()
            || self.edits.erase_records()
            || self.validates()
    }
}

impl Rewrite {
    pub fn new(job: Job, staging: Staging) -> Rewrite {
        Rewrite { job, staging, outputs: BTreeMap::new(), indexed_as: None }
    }

    /// Does the work for the log as it is now, while writers go on. `None` if one of them got in
    /// the way, the log is packed, or this thread holds the lock.
    pub fn ahead(job: Job) -> Result<Option<Rewrite>> {
        if job.origin.store.is_locked_by_this_thread() || job.origin.find_archive()?.is_some() {
            return Ok(None);
        }
        job.origin.store.check_takes_writes()?;
        let mut rewrite = Rewrite::new(job, Staging::default());
        // The second pass reads what arrived during the first, so that little is left to do
        // under the lock.
        let done = (rewrite.read_snapshot())
            .and_then(|parts| rewrite.build_index(parts))
            .and_then(|()| rewrite.read_snapshot());
        match done {
            Err(error) if error.code() == Code::Conflict => Ok(None),
            done => done.map(|_| Some(rewrite)),
        }
    }

    fn read_snapshot(&mut self) -> Result<Parts> {
        let mut parts = self.job.origin.pin(true)?.parts;
        if let Some(unpacked) = parts.unpacked() {
            return Err(changed_under_read(unpacked.path.clone()));
        }
        for part in parts.all().collect::<Vec<_>>() {
            let Some(file) = parts.open(&self.job.origin, part.segment)? else { continue };
            let path = parts.path(&self.job.origin, part.segment);
            // A last line without its LF may yet grow.
            let end = Tail::of(&*file, part.len).or_cannot("read", &path)?.line_start;
            self.read_on(&parts, Part { len: end, ..part }, &*file, &path)?;
        }
        Ok(parts)
    }

    /// Completes the outputs for `state`. The caller holds the lock, and has checkpointed.
    pub fn finish(&mut self, state: &mut LogState) -> Result<()> {
        let origin = self.job.origin.clone();
        let mut earlier = std::mem::take(&mut self.outputs);
        for part in state.parts.all().filter(|_| self.job.reads()).collect::<Vec<_>>() {
            let Some(file) = state.parts.open(&origin, part.segment)? else { continue };
            let path = state.parts.path(&origin, part.segment);
            let place = self.job.target.real_path_of(&state.parts, part.segment);
            if let Some(output) = earlier.remove(&part.segment) {
                let (len, crc) = match state.known_crc(part).filter(|(len, _)| output.read <= *len)
                {
                    Some(known) => known,
                    None => (part.len, file.crc(0, 0..part.len, &path)?),
                };
                let is_in_place = |it: &StagedFile| parent_of(it.path()) == parent_of(&place);
                match output.read <= len
                    && output.staged.as_ref().is_none_or(is_in_place)
                    && file.crc(output.read_crc, output.read..len, &path)? == crc
                {
                    true => drop(self.outputs.insert(part.segment, output)),
                    false => self.indexed_as = None,
                }
            }
            self.read_on(&state.parts, part, &*file, &path)?;
            if self.job.edits.eraser.is_some()
                && let Some(Output { staged: Some(staged), .. }) =
                    self.outputs.get_mut(&part.segment)
            {
                // Keep the file's time, which decides its retention. If the size is unchanged, add
                // two seconds, so that a tool which compares size and time sees the change.
                let time_ns = file.stat().or_cannot("read", &path)?.signature.modified_ns;
                staged
                    .set_modified(time_ns + i64::from(staged.len() == part.len) * 2_000_000_000)?;
            }
        }
        self.indexed_as.take_if(|_| !earlier.is_empty());
        Ok(())
    }

    /// Makes one file of all the origin's, for a target that has no segments.
    pub fn join(&mut self, state: &mut LogState) -> Result<()> {
        let Job { origin, target, .. } = &self.job;
        let (disk, mut outputs) = (target.store.disk(), std::mem::take(&mut self.outputs));
        let mut joined = self.staging.begin(target.store.folder(), &target.file.real)?;
        for part in state.parts.all().collect::<Vec<_>>() {
            let staged = outputs.remove(&part.segment).and_then(|output| output.staged);
            let path = staged
                .as_ref()
                .map_or_else(|| state.parts.path(origin, part.segment), |it| it.path().into());
            let Some(file) = disk.open_regular(&path, Open::Read)? else { continue };
            let (len, mut last) = (staged.as_ref().map_or(part.len, StagedFile::len), [b'\n']);
            joined.copy_from(&*file, 0..len, &path)?;
            file.read_at(&mut last, len.saturating_sub(1)).or_cannot("read", &path)?;
            if last != [b'\n'] && len > 0 && part != state.parts.active {
                joined.write(b"\n")?;
            }
        }
        self.outputs.insert(
            state.parts.active.segment,
            Output { staged: Some(joined), ..Output::default() },
        );
        Ok(())
    }

    /// Brings a file's output up to the part's length.
    fn read_on(&mut self, parts: &Parts, part: Part, file: &dyn File, path: &Path) -> Result<()> {
        let Rewrite { job, staging, outputs, .. } = self;
        let output = outputs.entry(part.segment).or_default();
        let mut begin = || {
            staging.begin(job.target.store.folder(), &job.target.real_path_of(parts, part.segment))
        };
        if job.copies && output.staged.is_none() {
            output.staged = Some(begin()?);
        }
        let may_skip = !job.validates() && (part.clean || !job.edits.erase_records());
        let prefilters = job.edits.prefilters().filter(|_| may_skip);
        let (mut blocks, mut changed) = (Blocks::new(output.read..part.len), Vec::new());
        while let Some(block) = blocks.next(file).or_cannot("read", path)? {
            let (bytes, span) = (blocks.bytes(), block.span);
            changed.clear();
            output.unreadable += u64::from(block.oversized);
            let is_changed = match &prefilters {
                _ if block.oversized => job.edits.repairs && output.note_damage(span.clone(), 0),
                Some(all) if all.iter().all(|prefilter| !prefilter.is_in(bytes)) => false,
                _ if let Some(eraser) = &job.edits.eraser => {
                    changed = eraser.in_lines(bytes);
                    changed != bytes
                }
                _ => output
                    .edit(job, bytes, span.start, &mut changed)
                    .map_err(|it| it.with_path(path))?,
            };
            if is_changed && output.staged.is_none() {
                output.staged.insert(begin()?).copy_from(file, 0..span.start, path)?;
            }
            match &mut output.staged {
                Some(staged) if is_changed => staged.write(&changed)?,
                Some(staged) if block.oversized => staged.copy_from(file, span.clone(), path)?,
                Some(staged) => staged.write(bytes)?,
                None => {}
            }
            output.read_crc = match block.oversized {
                true => file.crc(output.read_crc, span.clone(), path)?,
                false => extend_crc(output.read_crc, bytes),
            };
            output.read = span.end;
        }
        output.staged.as_mut().map_or(Ok(()), StagedFile::sync)
    }

    /// Indexes the outputs, so that the first append afterwards need not do so under the lock.
    fn build_index(&mut self, parts: Parts) -> Result<()> {
        let Job { origin, target, .. } = &self.job;
        let disk = target.store.disk();
        let size: u64 = self.outputs.values().map(|output| output.read).sum();
        let staged = self
            .outputs
            .iter()
            .filter_map(|(at, it)| Some((*at, it.staged.as_ref()?.path().to_owned())));
        let staged: BTreeMap<_, _> = staged.collect();
        if target.spec.id.is_none()
            || staged.is_empty()
            || size < disk.sizes().unindexed
            || target.joins(&parts)
        {
            return Ok(());
        }
        let written = |part: Part| match self.outputs.get(&part.segment) {
            Some(Output { staged: Some(staged), .. }) => {
                Part { len: staged.len(), inode: None, ..part }
            }
            output => Part { len: output.map_or(0, |output| output.read), ..part },
        };
        let active_file = match staged.get(&parts.active.segment) {
            Some(path) => origin.open_file(path)?,
            None => parts.active_file.clone(),
        };
        let sealed: Arc<[Part]> = parts.sealed.iter().copied().map(written).collect();
        let outputs = Parts::new(sealed, written(parts.active), active_file).staged_at(staged);
        let lineage = disk.random() as u64;
        self.indexed_as = Index::build(origin, target, lineage, outputs).ok().map(|()| lineage);
        Ok(())
    }
}

impl Output {
    /// Writes what becomes of a run of lines to `out`, and says whether that differs.
    fn edit(&mut self, job: &Job, block: &[u8], offset: u64, out: &mut Vec<u8>) -> Result<bool> {
        let mut is_changed = false;
        for at in lines_of(block) {
            let (line, whole) = (&block[at.clone()], at.start..block.len().min(at.end + 1));
            let (split, start) = (jsonl::split(line), out.len());
            self.unreadable += u64::from(split.damage.is_some());
            if job.edits.repairs && split.damage.is_some() {
                let span = offset + whole.start as u64..offset + whole.end as u64;
                is_changed |= self.note_damage(span, split.records().len() as u64);
                out.extend(
                    split.records().iter().flat_map(|at| line[at.clone()].iter().chain(b"\n")),
                );
            } else if let Some(deleted) = job.edits.apply(line, &split, out) {
                (self.deleted, is_changed) = (self.deleted + deleted, true);
            } else {
                out.extend_from_slice(&block[whole]);
            }
            for line in out[start..].split(|byte| *byte == b'\n').filter(|_| job.validates()) {
                let split = jsonl::split(line);
                split
                    .records()
                    .iter()
                    .try_for_each(|at| job.target.check_schema(&line[at.clone()]).map(drop))?;
            }
        }
        Ok(is_changed)
    }

    fn note_damage(&mut self, span: Range<u64>, salvaged: u64) -> bool {
        (self.damaged_lines, self.salvaged) = (self.damaged_lines + 1, self.salvaged + salvaged);
        match self.damaged.last_mut() {
            Some(last) if last.end == span.start => last.end = span.end,
            _ => self.damaged.push(span),
        }
        true
    }
}

fn extend_crc(so_far: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(so_far);
    hasher.update(bytes);
    hasher.finalize()
}
