//! The records that one commit adds to one log, less the exact retries.

use std::ops::Range;
use std::sync::Arc;

use super::edits::Fate;
use super::index::{Index, Known, PendingIds, hash_of};
use super::parts::Place;
use super::record::id_of;
use super::restructure::Base;
use super::state::{LogState, save_indexes};
use super::{Appended, RawLog};
use crate::engine::{Append, Lines, LogChecksum};
use crate::error::{Code, Error, Result};
use crate::platform::mutex::Mutex;
use crate::store::{Locked, Plan};
use crate::text::json::{self, Pointer};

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
    pub log: RawLog,
    /// `None` while the commit does nothing to the log but append.
    pub base: Option<Base>,
    opened: Option<Opened>,
    /// The commit has many logs, so this one closes its files between steps.
    is_crowded: bool,
    accepted: Lines,
    /// The ids of the accepted records, as far as `hash_accepted` has come.
    ids: PendingIds,
    /// The seed of the index for which `ids` were hashed, if they were for one.
    seed: Option<u64>,
    /// Where the accepted lines go, and how long they are.
    planned: (Place, u64),
}

struct Opened {
    state: LogState,
    index: Option<Arc<Mutex<Index>>>,
}

impl PendingAppend {
    pub fn new(log: &RawLog, is_crowded: bool) -> PendingAppend {
        let (accepted, ids, seed, planned) = Default::default();
        let base = log.file.was_link.then(Base::default);
        PendingAppend {
            log: log.clone(),
            base,
            opened: None,
            is_crowded,
            accepted,
            ids,
            seed,
            planned,
        }
    }

    /// Opens the stored records that the log starts with.
    fn open(&mut self, locked: &mut Locked) -> Result<()> {
        if self.opened.is_some() {
            return Ok(());
        }
        self.log.check_not_secret()?;
        // A secret pattern may have been added since the handle was made. Adding one causes a
        // checkpoint, so it is enough to check at a log's first append in each epoch.
        let (store, name) = (&self.log.store, &self.log.name);
        if locked.moment(name).appended.is_none()
            && !name.is_own()
            && store.is_secret(name.as_str())
        {
            return Err(self.log.secret_refusal());
        }
        let Some(origin) = self.origin().cloned() else { return Ok(()) };
        let state = origin.reconcile(locked, false)?;
        let index = match &self.log.spec.id {
            None => None,
            id if *id == origin.spec.id => origin.index(&state)?,
            Some(id) => Some(Mutex::new(Index::by_other_id(&origin, id, &state)?).into()),
        };
        if let Some(index) = index.as_ref().filter(|_| self.base.is_none()) {
            origin.store.after_checkpoints(save_indexes);
            let seed = index.lock().seed;
            if self.seed.replace(seed).is_some_and(|earlier| earlier != seed) {
                return Err(Error::new(
                    Code::Conflict,
                    "another program changed the log meanwhile",
                )
                .with_path(&**origin.path)
                .with_hint("nothing was applied; try again"));
            }
        }
        self.opened = Some(Opened { state, index });
        Ok(())
    }

    fn origin(&self) -> Option<&RawLog> {
        self.base.as_ref().map_or(Some(&self.log), |base| base.origin.as_ref())
    }

    pub fn has_lines(&self) -> bool {
        self.accepted.len() > 0
    }

    pub fn take_lines(&mut self) -> Lines {
        (self.opened, self.ids) = Default::default();
        std::mem::take(&mut self.accepted)
    }

    pub fn each_line(&self, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.accepted.each(take)
    }

    /// The accepted lines that `keep` passes, checked for `log`, and how many there were in all.
    pub fn lines_as(&self, log: &RawLog, keep: impl Fn(&[u8]) -> bool) -> Result<(u64, Batch)> {
        let (mut count, mut batch) = (0, Batch::default());
        self.each_line(|line| {
            count += 1;
            if keep(line) { batch.push(log, line) } else { Ok(()) }
        })?;
        Ok((count, batch))
    }

    /// Replaces the accepted lines with `batch`, and returns the base so that the
    /// caller can edit it.
    pub fn refill(&mut self, mut batch: Batch) -> Result<&mut Base> {
        let mut next = PendingAppend::new(&self.log, self.is_crowded);
        next.accept(&mut batch, true)?;
        (self.accepted, self.ids, self.seed) = (next.accepted, next.ids, None);
        let own = || Base { origin: Some(self.log.clone()), ..Base::default() };
        Ok(self.base.get_or_insert_with(own))
    }

    pub fn pending_with_id(&mut self, id: &[u8]) -> Result<Option<Vec<u8>>> {
        self.hash_accepted()?;
        let hash = hash_of(id, self.seed.unwrap_or(0), &mut Vec::new());
        with_id(&mut self.ids, &self.accepted, self.log.id_pointer()?, (id, hash))
    }

    /// The record as the files have it, before any edit.
    pub fn stored_with_id(&mut self, locked: &mut Locked, id: &[u8]) -> Result<Option<Vec<u8>>> {
        self.open(locked)?;
        let origin = self.origin().cloned();
        let found = match (&mut self.opened, origin) {
            (Some(Opened { state, index: Some(index) }), Some(origin)) => {
                index.lock().get(&origin, state, id)
            }
            _ => Ok(None),
        };
        self.opened.take_if(|_| self.is_crowded);
        found
    }

    /// What the transaction's edits leave of a stored record.
    pub fn edited(&self, stored: Vec<u8>) -> Option<Vec<u8>> {
        edited(self.base.as_ref(), stored)
    }

    /// Accepts a batch's new records, or on an error none. With `consume` it may empty the batch.
    pub fn offer(
        &mut self,
        locked: &mut Locked,
        batch: &mut Batch,
        consume: bool,
    ) -> Result<Appended> {
        self.open(locked)?;
        let accepted = self.accept(batch, consume);
        if accepted.as_ref().is_err_and(|error| error.code() == Code::Conflict) {
            // A segment was edited. The cached state would fail the caller's retry too.
            self.origin().inspect(|origin| origin.forget());
        }
        self.opened.take_if(|_| self.is_crowded);
        accepted
    }

    fn accept(&mut self, batch: &mut Batch, consume: bool) -> Result<Appended> {
        let (ids, retries) = self.deduplicate(batch)?;
        let duplicates = retries.iter().map(|run| run.end - run.start).sum();
        let counts = Appended { appended: batch.records - duplicates, duplicates };
        let start = self.accepted.len();
        if consume && start == 0 && retries.is_empty() {
            (self.accepted, self.ids) = (std::mem::take(&mut batch.lines), ids);
            return Ok(counts);
        }
        let (mut retries, mut nth) = (retries.into_iter().peekable(), 0);
        let copied = batch.lines.each(|line| {
            retries.next_if(|run| run.end == nth);
            let is_retry = retries.peek().is_some_and(|run| run.contains(&nth));
            nth += 1;
            if is_retry { Ok(()) } else { self.accepted.push(self.log.store.folder(), line) }
        });
        copied.inspect_err(|_| self.accepted.truncate(start))?;
        Ok(counts)
    }

    /// Brings `ids` up to the end of the accepted lines.
    fn hash_accepted(&mut self) -> Result<()> {
        let Some(pointer) = &self.log.spec.id else { return Ok(()) };
        let mut scratch = Vec::new();
        self.accepted.each_from(self.ids.end(), |line| {
            let id = id_of(line, pointer).unwrap_or_default();
            let hash = hash_of(id, self.seed.unwrap_or(0), &mut scratch);
            self.ids.push(self.log.store.folder(), Some(hash), line)
        })
    }

    /// Finds the batch's new ids, and the numbers of its records that are exact retries.
    fn deduplicate(&mut self, batch: &Batch) -> Result<(PendingIds, Vec<Range<u64>>)> {
        self.hash_accepted()?;
        let (mut ids, mut retries) = (PendingIds::default(), Vec::<Range<u64>>::new());
        let PendingAppend { log, base, opened, .. } = self;
        let Some(pointer) = &log.spec.id else { return Ok((ids, retries)) };
        let origin = base.as_ref().and_then(|base| base.origin.as_ref()).unwrap_or(log);
        let stored = opened.as_mut().and_then(|it| Some((it.index.as_ref()?, &mut it.state)));
        let mut stored = stored.map(|(index, state)| (index.lock(), state));
        let (mut nth, mut scratch) = (0, Vec::new());
        batch.lines.each(|record| {
            let id = id_of(record, pointer).unwrap_or_default();
            let hash = hash_of(id, self.seed.unwrap_or(0), &mut scratch);
            let compare = |other: Option<Vec<u8>>| {
                other.map(|other| {
                    if json::equal(&other, record) { Known::Exactly } else { Known::OnlyItsId }
                })
            };
            let pending = match with_id(&mut ids, &batch.lines, pointer, (id, hash))? {
                None => with_id(&mut self.ids, &self.accepted, pointer, (id, hash))?,
                found => found,
            };
            let known = match (compare(pending), &mut stored) {
                (Some(known), _) => known,
                (None, None) => Known::Nothing,
                (None, Some((index, state))) if base.is_none() => {
                    index.check(origin, state, record, (id, hash), Place::END)?
                }
                (None, Some((index, state))) => {
                    let found = index.get(origin, state, id)?;
                    compare(found.and_then(|found| edited(base.as_ref(), found)))
                        .unwrap_or(Known::Nothing)
                }
            };
            match (known, retries.last_mut()) {
                (Known::Nothing, _) => {}
                (Known::Exactly, Some(run)) if run.end == nth => run.end += 1,
                (Known::Exactly, _) => retries.push(nth..nth + 1),
                (Known::OnlyItsId, _) => return Err(batch.blame(log.id_conflict(id), nth)),
            }
            nth += 1;
            ids.push(log.store.folder(), (known == Known::Nothing).then_some(hash), record)
        })?;
        Ok((ids, retries))
    }

    /// Readies the log's file, and hands the accepted lines to the plan.
    pub fn prepare(&mut self, locked: &mut Locked, plan: &mut Plan) -> Result<()> {
        let len = self.accepted.len();
        if len == 0 {
            return Ok(());
        }
        self.open(locked)?;
        self.hash_accepted()?;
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
        plan.is_shared |= self.log.file.other_store().is_some();
        plan.append(Append { name: self.log.name.clone(), before: state.signature, lines });
        self.opened = (!self.is_crowded).then_some(Opened { state, index });
        Ok(())
    }

    /// Tells the index of the new lines, which saves it reading them.
    pub fn committed(&mut self, locked: &Locked) {
        let (start, len) = self.planned;
        if len > 0 && start.offset() == 0 && self.log.store.ignores_case() {
            self.log.forget_if_respelt();
        }
        let Some(Opened { index: Some(index), .. }) = self.opened.take().filter(|_| len > 0) else {
            return;
        };
        // If another program's line came first, these lines are at other offsets, so the index must
        // read them later.
        let journalled = locked.moment(&self.log.name).appended;
        let landed = match journalled {
            Some(appended) => appended.is_undisturbed(),
            None => self.log.state_locked(locked, false).is_ok_and(|now| now.untouched),
        };
        if landed {
            index.lock().add(std::mem::take(&mut self.ids), start, journalled.is_none());
        }
    }
}

/// The line among `lines` that has this id, found by the id's hash in `ids`.
fn with_id(
    ids: &mut PendingIds,
    lines: &Lines,
    pointer: &Pointer,
    (id, hash): (&[u8], u64),
) -> Result<Option<Vec<u8>>> {
    for place in ids.find(hash)? {
        let line = lines.line_at(place.0)?;
        if id_of(&line, pointer).is_some_and(|other| json::equal(other, id)) {
            return Ok(Some(line));
        }
    }
    Ok(None)
}

fn edited(base: Option<&Base>, stored: Vec<u8>) -> Option<Vec<u8>> {
    match base.map_or(Fate::Kept, |base| base.edits.fate(&stored)) {
        Fate::Kept => Some(stored),
        Fate::Replaced(line) => Some(line.to_vec()),
        Fate::Deleted => None,
    }
}

impl RawLog {
    /// Drops the checksum if the disk gave the new file another spelling. Under the old spelling it
    /// would outlive the log, which would then be reported as deleted from outside.
    fn forget_if_respelt(&self) {
        if self.store.resolve(&self.given).is_ok_and(|now| now.name != self.name) {
            LogChecksum::forget(self.store.folder(), &self.name);
        }
    }

    fn id_conflict(&self, id: &[u8]) -> Error {
        let id: String = String::from_utf8_lossy(id).chars().take(80).collect();
        Error::new(
            Code::IdConflict,
            format!("{} has a record with the id {id} and other content", self.name),
        )
        .with_hint("a retry must repeat the record exactly; give a new record a new id")
    }
}
