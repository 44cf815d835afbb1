//! The records that one commit adds to one log, less the exact retries.

use std::sync::Arc;

use super::index::{Index, Known, Table};
use super::parts::Place;
use super::record::id_of;
use super::state::{LogState, save_indexes};
use super::{Appended, RawLog};
use crate::engine::{Append, Lines};
use crate::error::{Code, Error, Result};
use crate::platform::mutex::Mutex;
use crate::store::{Locked, Plan};
use crate::text::json;

/// Checked records on their way to a log, which are taken whole or not at all.
#[derive(Default)]
pub(super) struct Batch {
    pub lines: Lines,
    pub records: u64,
    /// For a batch read from text, how many records came before each blank line.
    pub blank_lines: Option<Vec<u64>>,
}

impl Batch {
    pub fn push(&mut self, log: &RawLog, json: &[u8]) -> Result<()> {
        self.lines.push(log.store.folder(), &log.line_for(json)?)?;
        self.records += 1;
        Ok(())
    }

    fn blame(&self, error: Error, record: u64) -> Error {
        let Some(blanks) = &self.blank_lines else { return error };
        error.with_line(record + 1 + blanks.partition_point(|before| *before <= record) as u64)
    }
}

pub(super) struct PendingAppend {
    log: RawLog,
    opened: Option<Opened>,
    /// One of many in a commit, so it lets go of its files between steps.
    is_crowded: bool,
    accepted: Lines,
    /// The accepted records' ids, with their offsets in `accepted`.
    ids: Table,
    /// The seed of the index for which `ids` were hashed.
    seed: Option<u64>,
    pub total: Appended,
    /// Where the accepted lines go, and how long they are.
    planned: (Place, u64),
}

struct Opened {
    state: LogState,
    index: Option<Arc<Mutex<Index>>>,
}

impl PendingAppend {
    pub fn new(log: &RawLog, is_crowded: bool) -> PendingAppend {
        let (accepted, ids, seed, total, planned) = Default::default();
        PendingAppend {
            log: log.clone(),
            opened: None,
            is_crowded,
            accepted,
            ids,
            seed,
            total,
            planned,
        }
    }

    pub fn open(&mut self, locked: &mut Locked) -> Result<()> {
        if self.opened.is_some() {
            return Ok(());
        }
        let log = &self.log;
        // A new pattern comes with a checkpoint, so one check after each is enough.
        let is_first = locked.guard.appended(&log.name).is_none() && !log.name.is_own();
        if is_first && log.store.is_secret(log.name.as_str()) {
            return Err(Error::invalid("the log's name matches the app's secret files")
                .with_path(&**log.path)
                .with_hint("records pass through the journal; keep secrets in a secret document"));
        }
        let state = log.reconcile(locked, false)?;
        let index = log.index(&state)?;
        if let Some(index) = &index {
            log.store.after_checkpoints(save_indexes);
            let seed = index.lock().seed;
            if self.seed.replace(seed).is_some_and(|earlier| earlier != seed) {
                return Err(Error::new(
                    Code::Conflict,
                    "another program changed the log meanwhile",
                )
                .with_path(&**log.path)
                .with_hint("nothing was applied; try again"));
            }
        }
        self.opened = Some(Opened { state, index });
        Ok(())
    }

    /// Accepts a batch's new records, or on an error none. With `consume` it may empty the batch.
    pub fn offer(&mut self, batch: &mut Batch, consume: bool) -> Result<Appended> {
        let found = self.deduplicate(batch);
        self.opened.take_if(|_| self.is_crowded);
        let (ids, retries) = found?;
        let duplicates = retries.len() as u64;
        let counts = Appended { appended: batch.records - duplicates, duplicates };
        let start = Place(self.accepted.len());
        if consume && start.0 == 0 && retries.is_empty() {
            self.accepted = std::mem::take(&mut batch.lines);
        } else {
            let (mut retries, mut nth) = (retries.into_iter().peekable(), 0);
            let copied = batch.lines.each(|line| {
                nth += 1;
                match retries.next_if_eq(&(nth - 1)) {
                    Some(_) => Ok(()),
                    None => self.accepted.push(self.log.store.folder(), line),
                }
            });
            copied.inspect_err(|_| self.accepted.truncate(start.0))?;
        }
        let dropped = &ids.dropped;
        let shift = |place: Place| {
            let before = dropped.partition_point(|(offset, _)| *offset < place.0);
            Place(place.0 - before.checked_sub(1).map_or(0, |last| dropped[last].1))
        };
        self.ids.absorb(ids.table, |place| start.plus(shift(place).0));
        self.total.appended += counts.appended;
        self.total.duplicates += counts.duplicates;
        Ok(counts)
    }

    /// Finds the batch's new ids, and the numbers of its records that are exact retries.
    fn deduplicate(&mut self, batch: &Batch) -> Result<(BatchIds, Vec<u64>)> {
        let (mut ids, mut retries) = (BatchIds::default(), Vec::new());
        let (Some(Opened { state, index: Some(index) }), Some(pointer)) =
            (&mut self.opened, &self.log.spec.id)
        else {
            return Ok((ids, retries));
        };
        let mut index = index.lock();
        let (mut nth, mut offset, mut dropped_bytes) = (0, 0, 0);
        batch.lines.each(|record| {
            let id = id_of(record, pointer).unwrap_or_default();
            let hash = index.hash(id);
            let mut known = index.check(&self.log, state, record, (id, hash), Place::END)?;
            for (table, lines) in [(&self.ids, &self.accepted), (&ids.table, &batch.lines)] {
                for place in table.find(hash) {
                    let other = lines.line_at(place.0)?;
                    if id_of(&other, pointer).is_some_and(|other| json::equal(other, id)) {
                        let is_equal = json::equal(&other, record);
                        known = if is_equal { Known::Exactly } else { Known::OnlyItsId };
                    }
                }
            }
            let len = record.len() as u64 + 1;
            match known {
                Known::Nothing => ids.table.insert(hash, Place(offset)),
                Known::Exactly => {
                    dropped_bytes += len;
                    ids.dropped.push((offset, dropped_bytes));
                    retries.push(nth);
                }
                Known::OnlyItsId => return Err(batch.blame(self.log.id_conflict(id), nth)),
            }
            (nth, offset) = (nth + 1, offset + len);
            Ok(())
        })?;
        Ok((ids, retries))
    }

    /// Readies the log's file, and hands the accepted lines to the plan.
    pub fn prepare(&mut self, locked: &mut Locked, plan: &mut Plan) -> Result<()> {
        plan.appended += self.total.appended;
        plan.duplicates += self.total.duplicates;
        let len = self.accepted.len();
        if len == 0 {
            return Ok(());
        }
        self.open(locked)?;
        let Some(Opened { mut state, index }) = self.opened.take() else { return Ok(()) };
        if !state.ends_with_whole_line() {
            state = self.log.reconcile(locked, true)?;
        }
        let filled = state.parts.active.len;
        if filled > 0 && self.log.spec.segment_bytes.is_some_and(|limit| filled + len > limit) {
            state = self.log.seal(locked)?;
        }
        self.planned = (state.parts.end(), len);
        let lines = std::mem::take(&mut self.accepted);
        plan.append(Append { name: self.log.name.clone(), before: state.signature, lines });
        self.opened = (!self.is_crowded).then_some(Opened { state, index });
        Ok(())
    }

    /// Tells the index of the new lines, which saves it reading them.
    pub fn committed(&mut self, locked: &Locked) {
        let (start, len) = self.planned;
        let Some(Opened { index: Some(index), .. }) = self.opened.take().filter(|_| len > 0) else {
            return;
        };
        // If another program's line came first, ours lie elsewhere, and are indexed when read.
        let landed = match locked.guard.appended(&self.log.name) {
            Some(appended) => appended.is_undisturbed(),
            None => self.log.state_locked(locked, false).is_ok_and(|now| now.untouched),
        };
        if landed {
            index.lock().add(std::mem::take(&mut self.ids), start, len);
        }
    }
}

#[derive(Default)]
struct BatchIds {
    table: Table,
    /// Each retry's offset in the batch, and the bytes of all the retries up to it.
    dropped: Vec<(u64, u64)>,
}

impl RawLog {
    fn id_conflict(&self, id: &[u8]) -> Error {
        let id: String = String::from_utf8_lossy(id).chars().take(80).collect();
        Error::new(
            Code::IdConflict,
            format!("{} has a record with the id {id} and other content", self.name),
        )
        .with_hint("a retry must repeat the record exactly; give a new record a new id")
    }
}
