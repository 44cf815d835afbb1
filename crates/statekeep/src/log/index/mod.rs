//! Finds a record by its id without reading the log.
//!
//! The index maps hashes to places. On disk it is a chain of immutable runs, each covering one
//! stretch of the log's durable bytes; the rest of the log is indexed in memory. It is disposable:
//! runs are never synced, every page has a checksum, and every hit is checked against the log.

mod chain;
mod ids;
mod run;
mod summaries;
mod table;

use std::path::PathBuf;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use chain::Chain;
pub(super) use ids::PendingIds;
pub(super) use summaries::{Bookmark, Summaries, Summary};
use table::Table;

use super::RawLog;
use super::parts::{Parts, Place};
use super::record::id_of;
use super::state::LogState;
use crate::error::{Code, IoContext, Result};
use crate::platform::disk::Signature;
use crate::platform::mutex::Mutex;
use crate::text::json::{self, Pointer};
use crate::text::jsonl::{self, LineReader};

/// The most entries to hold in memory while indexing, which take about 9 MiB.
const MAX_IN_MEMORY: usize = 200_000;

pub(super) struct Index {
    pointer: Pointer,
    source: Origin,
    pub seed: u64,
    chain: Chain,
    /// The entries beyond the chain.
    recent: Table,
    covered: Place,
    /// Some record beyond the chain repeats an earlier one, or its id.
    recent_retries: bool,
    spelling: Vec<u8>,
}

/// What the index was built from.
#[derive(Clone, PartialEq)]
enum Origin {
    /// A log that its checksum accounts for, by the checksum's lineage and adoption.
    Marked(u64, u64),
    /// Files that no checksum covers, good only while they look the same.
    Foreign([Option<Signature>; 2], Arc<[super::parts::Part]>),
}

/// What the log already has of a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Known {
    Nothing,
    /// An equal record.
    Exactly,
    /// Its id, with other content.
    OnlyItsId,
}

impl RawLog {
    /// The index, brought up to the end of `state`. `None` for a log without ids.
    pub(super) fn index(&self, state: &LogState) -> Result<Option<Arc<Mutex<Index>>>> {
        let Some(pointer) = &self.spec.id else { return Ok(None) };
        let source = match state.valid_checksum() {
            Some(checksum) => Origin::Marked(checksum.lineage, checksum.adoption),
            None => {
                let archive = state.parts.unpacked().map(|unpacked| unpacked.signatures.0);
                Origin::Foreign([state.signature, archive], state.parts.sealed.clone())
            }
        };
        let shared = {
            let tracked = self.tracked();
            let mut tracked = tracked.lock();
            let kept = tracked.index.take().filter(|index| index.lock().source == source);
            let fresh =
                || Arc::new(Mutex::new(Index::open(self, pointer, source, self.index_folder())));
            tracked.index.insert(kept.unwrap_or_else(fresh)).clone()
        };
        shared.lock().cover(self, state)?;
        Ok(Some(shared))
    }
}

impl Index {
    /// Writes the index that `target` will have once it consists of `parts`, which are files of
    /// `origin` or staged ones.
    pub fn build(origin: &RawLog, target: &RawLog, lineage: u64, parts: Parts) -> Result<()> {
        let folder = target.prebuilt_index_folder(lineage);
        let mut index =
            Index::open(target, target.id_pointer()?, Origin::Marked(lineage, 0), folder);
        index.cover(origin, &LogState::of_parts(origin, parts))?;
        index.write_out(index.covered)
    }

    /// A temporary index of a log, by another id pointer than the log's own.
    pub fn by_other_id(log: &RawLog, pointer: &Pointer, state: &LogState) -> Result<Index> {
        let mut index =
            Index::open(log, pointer, Origin::Foreign([None; 2], Arc::default()), PathBuf::new());
        index.cover(log, state).map(|()| index)
    }

    fn open(log: &RawLog, pointer: &Pointer, source: Origin, folder: PathBuf) -> Index {
        let (seed, may_write) = match source {
            Origin::Marked(lineage, _) => {
                let rules = format!("{pointer} {}", log.spec.segment_bytes.is_some());
                let may_write = log.store.engine().is_some_and(|engine| engine.may_write());
                (xxh3_64_with_seed(rules.as_bytes(), lineage), may_write)
            }
            Origin::Foreign(..) => (log.store.disk().random() as u64, false),
        };
        let chain = Chain::open(log.store.folder(), folder, seed, may_write);
        Index {
            pointer: pointer.clone(),
            source,
            seed,
            covered: chain.end(),
            chain,
            recent: Table::default(),
            recent_retries: false,
            spelling: Vec::new(),
        }
    }

    /// Whether an older writer repeated an id, so that readers must look out for exact retries.
    pub fn has_retries(&self) -> bool {
        self.recent_retries || self.chain.has_retries()
    }

    /// Equal JSON values have equal hashes.
    pub fn hash(&mut self, json: &[u8]) -> u64 {
        hash_of(json, self.seed, &mut self.spelling)
    }

    /// The first record with this id.
    pub fn get(
        &mut self,
        log: &RawLog,
        state: &mut LogState,
        id: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        let hash = self.hash(id);
        self.healing(log, state, |index, parts| {
            index.chain.note_fetch()?;
            index.first_with_id(log, parts, id, hash, Place::END)
        })
    }

    /// Whether the log has `record`, or another record with its id, at a place before `before`.
    pub fn check(
        &mut self,
        log: &RawLog,
        state: &mut LogState,
        record: &[u8],
        (id, hash): (&[u8], u64),
        before: Place,
    ) -> Result<Known> {
        self.healing(log, state, |index, parts| index.known(log, parts, record, (id, hash), before))
    }

    /// Whether the record at `place` is an exact retry of an earlier one.
    pub fn is_retry(
        &mut self,
        log: &RawLog,
        state: &mut LogState,
        record: &[u8],
        place: Place,
    ) -> Result<bool> {
        let Some(id) = id_of(record, &self.pointer) else { return Ok(false) };
        let hash = self.hash(id);
        Ok(self.check(log, state, record, (id, hash), place)? == Known::Exactly)
    }

    /// Takes the entries of lines that were just appended at `start`, which saves reading them.
    pub fn add(&mut self, ids: PendingIds, start: Place, is_durable: bool) {
        if self.covered != start || ids.spilled.is_some() && !is_durable {
            return;
        }
        let end = start.plus(ids.end());
        self.recent.absorb(ids.table, |place| start.plus(place.0));
        if let Some(spilled) = ids.spilled {
            let batch = spilled.into_runs_at(start);
            if self.chain.extend(&self.recent, batch, end, self.recent_retries).ok() != Some(end) {
                // The runs could not be added, so the next lookup indexes these lines
                // by reading them.
                (self.recent, self.covered) = (Table::default(), self.chain.end());
                return;
            }
            self.recent = Table::default();
        }
        self.covered = end;
    }

    fn known(
        &mut self,
        log: &RawLog,
        parts: &mut Parts,
        record: &[u8],
        (id, hash): (&[u8], u64),
        before: Place,
    ) -> Result<Known> {
        let Some(first) = self.first_with_id(log, parts, id, hash, before)? else {
            return Ok(Known::Nothing);
        };
        // A later record with the same id is indexed by the hash of its whole content, so that one
        // id never has a long list of places.
        let is_equal = |other: &[u8]| json::equal(other, record);
        let found = is_equal(&first) || {
            let hash = self.hash(record);
            self.find(log, parts, hash, before, is_equal)?.is_some()
        };
        Ok(if found { Known::Exactly } else { Known::OnlyItsId })
    }

    fn first_with_id(
        &mut self,
        log: &RawLog,
        parts: &mut Parts,
        id: &[u8],
        hash: u64,
        before: Place,
    ) -> Result<Option<Vec<u8>>> {
        let places = self.places(hash, before)?;
        first_where(log, parts, places, |record| {
            id_of(record, &self.pointer).is_some_and(|other| json::equal(other, id))
        })
    }

    fn find(
        &mut self,
        log: &RawLog,
        parts: &mut Parts,
        hash: u64,
        before: Place,
        wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Vec<u8>>> {
        first_where(log, parts, self.places(hash, before)?, wanted)
    }

    fn places(&mut self, hash: u64, before: Place) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        self.chain.find(hash, &mut places)?;
        places.extend(self.recent.find(hash));
        places.retain(|place| *place < before);
        Ok(places)
    }

    /// Runs `work` once more on a rebuilt index if it meets a damaged run.
    fn healing<T>(
        &mut self,
        log: &RawLog,
        state: &mut LogState,
        work: impl Fn(&mut Index, &mut Parts) -> Result<T>,
    ) -> Result<T> {
        match work(self, &mut state.parts) {
            Err(error) if error.code() == Code::Damaged => {
                self.discard();
                self.read_on(log, state)?;
                work(self, &mut state.parts)
            }
            done => done,
        }
    }

    fn discard(&mut self) {
        self.chain.discard();
        (self.recent, self.recent_retries, self.covered) = Default::default();
    }

    fn cover(&mut self, log: &RawLog, state: &LogState) -> Result<()> {
        match self.read_on(log, state) {
            Err(error) if error.code() == Code::Damaged => {
                self.discard();
                self.read_on(log, state)
            }
            done => done,
        }
    }

    /// Indexes the lines beyond `covered`, and writes out as much as is durable.
    fn read_on(&mut self, log: &RawLog, state: &LogState) -> Result<()> {
        let settled = if state.untouched { state.settled() } else { state.parts.end() };
        if self.covered < state.parts.end() {
            let mut parts = state.parts.clone();
            for (part, range) in state.parts.within(self.covered..Place::END) {
                let Some(file) = parts.open(log, part.segment)? else { continue };
                let path = parts.path(log, part.segment);
                let mut lines = LineReader::new(range);
                while let Some(line) = lines.next(&*file).or_cannot("read", &path)? {
                    // A last line without its LF may yet grow, so the next call reads it again.
                    self.covered = Place::new(part.segment, line.offset);
                    if self.recent.len() >= MAX_IN_MEMORY && self.covered <= settled {
                        self.write_out(self.covered)?;
                    }
                    for at in jsonl::split(line.bytes).records() {
                        let place = Place::new(part.segment, line.offset + at.start as u64);
                        self.note(log, &mut parts, &line.bytes[at.clone()], place)?;
                    }
                    let line_end = line.offset + line.bytes.len() as u64;
                    if line_end < part.len && !line.oversized {
                        self.covered = Place::new(part.segment, line_end + 1);
                    }
                }
            }
            self.covered = self.covered.max(Place::new(parts.active.segment, 0));
        }
        let end = settled.min(self.covered);
        if state.untouched && self.chain.is_worth_extending(end, &state.parts) {
            self.write_out(end)?;
        }
        Ok(())
    }

    fn note(&mut self, log: &RawLog, parts: &mut Parts, record: &[u8], place: Place) -> Result<()> {
        let Some(id) = id_of(record, &self.pointer) else { return Ok(()) };
        let hash = self.hash(id);
        match self.known(log, parts, record, (id, hash), place)? {
            Known::Nothing => self.recent.insert(hash, place),
            Known::Exactly => self.recent_retries = true,
            Known::OnlyItsId => {
                let hash = self.hash(record);
                self.recent.insert(hash, place);
                self.recent_retries = true;
            }
        }
        Ok(())
    }

    fn write_out(&mut self, end: Place) -> Result<()> {
        let written_to = self.chain.extend(&self.recent, Vec::new(), end, self.recent_retries)?;
        self.recent.drop_before(written_to);
        self.covered = self.covered.max(written_to);
        Ok(())
    }
}

/// `scratch` saves an allocation for each call.
pub(super) fn hash_of(json: &[u8], seed: u64, scratch: &mut Vec<u8>) -> u64 {
    scratch.clear();
    scratch.reserve(json.len());
    json::canonical(json, scratch);
    xxh3_64_with_seed(scratch, seed)
}

fn first_where(
    log: &RawLog,
    parts: &mut Parts,
    mut places: Vec<Place>,
    wanted: impl Fn(&[u8]) -> bool,
) -> Result<Option<Vec<u8>>> {
    places.sort_unstable();
    for place in places {
        if let Some(record) = parts.record_at(log, place)?.filter(|record| wanted(record)) {
            return Ok(Some(record));
        }
    }
    Ok(None)
}

impl RawLog {
    pub(super) fn index_folder(&self) -> PathBuf {
        self.store.folder().own(&format!("index/{}", self.name.key()))
    }

    pub(super) fn prebuilt_index_folder(&self, lineage: u64) -> PathBuf {
        self.index_folder().join(format!("{lineage:016x}"))
    }
}
