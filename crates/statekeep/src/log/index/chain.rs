//! The runs that together cover a log from its start.
//!
//! No lock guards them. A run's name determines its content, so any process may write, merge or
//! delete one. At worst another process repeats some work.

use std::ops::Range;
use std::path::PathBuf;

use super::Table;
use super::run::Run;
use crate::engine::Folder;
use crate::error::{Code, IoContext, Result};
use crate::log::parts::{Parts, Place};
use crate::platform::disk::Open;

/// A run is merged with the newer ones once it is no more than this many times their size.
const GROWTH: u64 = 3;

pub(super) struct Chain {
    folder: Folder,
    directory: PathBuf,
    seed: u64,
    /// If false, new runs go to anonymous temporary files.
    may_write: bool,
    runs: Vec<Run>,
    /// An extension up to here failed, so the next waits until there is more.
    failed_at: Place,
}

impl Chain {
    pub fn open(folder: &Folder, directory: PathBuf, seed: u64, may_write: bool) -> Chain {
        let (folder, failed_at) = (folder.clone(), Place::default());
        let mut chain = Chain { folder, directory, seed, may_write, runs: Vec::new(), failed_at };
        chain.load();
        chain
    }

    pub fn end(&self) -> Place {
        self.runs.last().map_or(Place::default(), |run| run.range.end)
    }

    pub fn has_retries(&self) -> bool {
        self.runs.iter().any(|run| run.has_retries)
    }

    /// Fails with `damaged` if a page does not match its checksum.
    pub fn find(&mut self, hash: u64, places: &mut Vec<Place>) -> Result<()> {
        self.runs.iter_mut().try_for_each(|run| run.find(hash, places))
    }

    pub fn note_fetch(&mut self) -> Result<()> {
        self.runs.iter_mut().try_for_each(Run::note_fetch)
    }

    /// The runs of a batch's chain, for the log that has the batch at `base`.
    pub fn into_runs_at(mut self, base: Place) -> Vec<Run> {
        self.runs.iter_mut().for_each(|run| run.base = base);
        self.runs
    }

    pub fn is_worth_extending(&self, end: Place, parts: &Parts) -> bool {
        let start = self.end().max(self.failed_at);
        start < end
            && self.may_write
            && parts.within(start..end).map(|(_, range)| range.end - range.start).sum::<u64>()
                >= self.folder.disk().sizes().unindexed
    }

    /// Adds the entries before `end` and those of a `batch`, and says how far the chain reaches now.
    ///
    /// A full or read-only disk is no error: the entries then stay in memory.
    pub fn extend(
        &mut self,
        entries: &Table,
        batch: Vec<Run>,
        end: Place,
        has_retries: bool,
    ) -> Result<Place> {
        self.load();
        let start = self.end();
        // Another process may have begun to index the batch.
        let overlaps = batch.iter().any(|run| run.base < start);
        if start >= end || overlaps || self.failed_at.plus(1 << 20) > end && self.failed_at > start
        {
            return Ok(start);
        }
        let mut fresh: Vec<_> = entries.iter().filter(|it| (start..end).contains(&it.1)).collect();
        fresh.sort_unstable();
        let mut count = fresh.len() as u64 + batch.iter().map(|run| run.entries).sum::<u64>();
        let mut kept = self.runs.len();
        while kept > 0 && self.runs[kept - 1].entries <= count.max(1) * GROWTH {
            kept -= 1;
            count += self.runs[kept].entries;
        }
        let range = self.runs.get(kept).map_or(start, |run| run.range.start)..end;
        for named in [true, false].into_iter().filter(|named| self.may_write || !named) {
            let older = Vec::from_iter(self.runs[kept..].iter().chain(&batch));
            match self.write(&older, &fresh, range.clone(), has_retries, named) {
                Ok(run) => {
                    self.runs.truncate(kept);
                    self.runs.push(run);
                    if named {
                        self.remove_where(|found| {
                            found.is_none_or(|found| self.has_absorbed(found))
                        });
                    }
                    return Ok(end);
                }
                Err(error) if error.code() == Code::Damaged => return Err(error),
                Err(_) => {}
            }
        }
        self.failed_at = end;
        Ok(start)
    }

    pub fn discard(&mut self) {
        self.runs.clear();
        if self.may_write {
            self.remove_where(|_| true);
        } else {
            // This process cannot remove the damaged run, so it must stop loading runs from
            // the directory.
            self.directory = PathBuf::new();
        }
    }

    fn write(
        &self,
        older: &[&Run],
        fresh: &[(u64, Place)],
        range: Range<Place>,
        has_retries: bool,
        named: bool,
    ) -> Result<Run> {
        let (disk, path) = (self.folder.disk(), self.directory.join(self.name_of(&range)));
        let write =
            |file| Run::write(file, &path, self.seed, range.clone(), older, fresh, has_retries);
        if !named {
            return write(disk.scratch().or_cannot("create a temporary file for", &path)?);
        }
        let temporary = self.directory.join(format!("{:016x}.tmp", disk.random() as u64));
        let written = (disk.open_disposable(&temporary, Open::CreateNew).or_cannot("write", &path))
            .and_then(write)
            .and_then(|run| disk.rename(&temporary, &path).or_cannot("write", &path).map(|()| run));
        written.inspect_err(|_| drop(disk.remove_file(&temporary)))
    }

    /// Takes the longest chain on disk, if it reaches further than this one.
    fn load(&mut self) {
        let disk = self.folder.disk();
        let listed = disk.entries(&self.directory).unwrap_or_default();
        let mut ranges: Vec<_> =
            listed.iter().filter_map(|(name, _)| self.range_of(name)).collect();
        ranges.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        if ranges.iter().all(|range| range.end <= self.end()) {
            return;
        }
        let mut runs: Vec<Run> = Vec::new();
        for range in ranges {
            if range.start == runs.last().map_or(Place::default(), |run| run.range.end) {
                runs.extend(Run::open(
                    disk,
                    &self.directory.join(self.name_of(&range)),
                    self.seed,
                    range,
                ));
            }
        }
        if runs.last().is_some_and(|run| run.range.end > self.end()) {
            for run in &mut runs {
                if let Some(known) = self.runs.iter_mut().find(|known| known.range == run.range) {
                    std::mem::swap(run, known);
                }
            }
            self.runs = runs;
        }
    }

    fn has_absorbed(&self, range: &Range<Place>) -> bool {
        range.end <= self.end() && self.runs.iter().all(|run| run.range != *range)
    }

    /// `doomed` gets a file's range, or `None` if it is no run of this lineage.
    fn remove_where(&self, doomed: impl Fn(Option<&Range<Place>>) -> bool) {
        let disk = self.folder.disk();
        for (name, _) in disk.entries(&self.directory).unwrap_or_default() {
            if doomed(self.range_of(&name).as_ref()) {
                let _ = disk.remove_file(&self.directory.join(name));
            }
        }
    }

    fn name_of(&self, range: &Range<Place>) -> String {
        format!("{:016x}-{:016x}-{:016x}.run", self.seed, range.start.0, range.end.0)
    }

    fn range_of(&self, name: &str) -> Option<Range<Place>> {
        let mut numbers =
            name.strip_suffix(".run")?.split('-').map(|hex| u64::from_str_radix(hex, 16));
        let (seed, start, end) =
            (numbers.next()?.ok()?, numbers.next()?.ok()?, numbers.next()?.ok()?);
        (seed == self.seed && start < end).then_some(Place(start)..Place(end))
    }
}
