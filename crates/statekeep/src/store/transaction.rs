//! Transactions and snapshots. Documents and logs add their own methods to both.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::{FileWrite, Identity, Revision, State, Store};
use crate::engine::{Append, Guard, Plan as EnginePlan, Syncing};
use crate::error::{Code, Error, Result};

/// EnginePlan to any documents and logs of one store, applied together or not at all.
///
/// See [`Store::transaction`].
pub struct Transaction<'a> {
    locked: Locked<'a>,
    participants: Vec<Box<dyn Participant>>,
}

/// What a transaction did.
///
/// It serializes as `{"revisions", "appended", "duplicates", "replayed"}`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Commit<T> {
    /// What the closure returned.
    #[serde(skip)]
    pub value: T,
    /// The revision of each document that the transaction wrote to.
    pub revisions: BTreeMap<String, Revision>,
    /// How many records were written.
    pub appended: u64,
    /// How many records were exact retries, and were not written again.
    pub duplicates: u64,
    /// Every append was an exact retry, so the transaction had been applied before, and nothing in
    /// it was applied now.
    pub replayed: bool,
}

/// One moment of a store. See [`Store::snapshot`].
#[derive(Debug)]
pub struct Snapshot<'a> {
    store: &'a Store,
}

/// A kind of content that keeps drafts in a transaction.
pub(crate) trait Participant: Any {
    /// Whether its drafts show that the transaction was applied before.
    fn is_replay(&mut self, _locked: &mut Locked, _plan: &mut Plan) -> Result<bool> {
        Ok(false)
    }

    /// Validates the drafts, and adds them to the plan.
    fn prepare(&mut self, locked: &mut Locked, plan: &mut Plan) -> Result<()>;

    /// Runs after the commit, still under the lock.
    fn committed(&mut self, _locked: &mut Locked) {}
}

/// What a commit is to do, and to report.
#[derive(Default)]
pub(crate) struct Plan {
    changes: EnginePlan,
    revisions: BTreeMap<String, Revision>,
    pub appended: u64,
    pub duplicates: u64,
}

/// The store, with its lock held and no commit unfinished.
pub(crate) struct Locked<'a> {
    store: &'a Store,
    pub guard: Guard<'a>,
}

impl Store {
    /// Runs `work` once, on this thread and under the store's lock, then commits all that it did.
    ///
    /// When this returns `Ok`, the changes are durable and in the files. If `work` fails or
    /// panics, nothing is applied. Other writers wait meanwhile, so keep `work` short.
    ///
    /// # Errors
    ///
    /// `held`, `archived` or `purged` by the store's state; `lock_timeout`; `usage` for a write
    /// nested in another; `conflict` if another program edits a document meanwhile; `disk_full`;
    /// and whatever refuses a change. All of these apply nothing. After `outcome_unknown`, the
    /// transaction is either whole or absent.
    pub fn transaction<T>(
        &self,
        work: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<Commit<T>> {
        let mut tx = Transaction { locked: self.lock_for_writing()?, participants: Vec::new() };
        let value = work(&mut tx)?;
        let mut plan = Plan::default();
        let replayed = tx.ask_replay(&mut plan)?;
        let Transaction { locked, participants } = &mut tx;
        if replayed {
            locked.guard.sync_buffered()?;
        } else {
            participants.iter_mut().try_for_each(|each| each.prepare(locked, &mut plan))?;
            locked.commit(&mut plan)?;
            participants.iter_mut().for_each(|each| each.committed(locked));
        }
        let Plan { revisions, appended, duplicates, .. } = plan;
        Ok(Commit { value, revisions, appended, duplicates, replayed })
    }

    /// Runs `read` while no commit can happen, so that all it reads is of one moment.
    ///
    /// Writers wait meanwhile. A log's reader ends where the log did when it was made, so it can be
    /// returned and read later.
    ///
    /// # Errors
    ///
    /// `purged`, `lock_timeout`, and whatever `read` returns. A write inside `read` is `usage`.
    pub fn snapshot<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T>) -> Result<T> {
        let _guard = self.hold_still()?;
        self.before_read()?;
        read(&Snapshot { store: self })
    }

    /// Holds off commits, unless this thread does already or the directory is no store yet.
    pub(crate) fn hold_still(&self) -> Result<Option<Guard<'_>>> {
        self.identity()?;
        let engine = self.engine().filter(|engine| !engine.is_held_here());
        engine.map(|engine| engine.lock_to_read(self.folder().lock_timeout)).transpose()
    }

    pub(crate) fn lock_for_writing(&self) -> Result<Locked<'_>> {
        let mut locked = self.lock_for_writing_within(self.folder().lock_timeout)?;
        locked.guard.sign();
        Ok(locked)
    }

    /// For a short hold, which runs none of the caller's code.
    pub(crate) fn lock_for_writing_within(&self, timeout: Duration) -> Result<Locked<'_>> {
        self.check_writable()?;
        let (locked, state) = self.lock_for_upkeep(timeout)?;
        if state == State::Active { Ok(locked) } else { Err(state.refusal(self.dir())) }
    }

    pub(crate) fn lock_in_any_state(&self) -> Result<Locked<'_>> {
        self.check_writable()?;
        self.lock_for_upkeep(self.folder().lock_timeout).map(|(locked, _)| locked)
    }

    /// Also serves a handle that only reads, for what it may do inside `.statekeep`.
    pub(crate) fn lock_for_upkeep(&self, timeout: Duration) -> Result<(Locked<'_>, State)> {
        let engine =
            self.engine().filter(|engine| engine.may_write()).ok_or_else(|| self.read_only())?;
        let guard = engine.lock(timeout)?;
        // A change of state binds from its commit on, though its file still has the old one.
        guard.check_published(Identity::file)?;
        let state = self.state()?.ok_or_else(|| self.read_only())?;
        Ok((Locked { store: self, guard }, state))
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        if self.is_writable() { Ok(()) } else { Err(self.read_only()) }
    }

    fn read_only(&self) -> Error {
        Error::new(Code::Usage, "the store was opened only to be inspected")
            .with_path(self.dir())
            .with_hint("use `open` to write")
    }
}

impl<'a> Transaction<'a> {
    pub(crate) fn store(&self) -> &'a Store {
        self.locked.store
    }

    pub(crate) fn participant<P: Participant + Default>(&mut self) -> &mut P {
        self.participant_with_lock().0
    }

    pub(crate) fn participant_with_lock<P: Participant + Default>(
        &mut self,
    ) -> (&mut P, &mut Locked<'a>) {
        let found = self.participants.iter().position(|each| (&**each as &dyn Any).is::<P>());
        let index = found.unwrap_or_else(|| {
            self.participants.push(Box::new(P::default()));
            self.participants.len() - 1
        });
        let participant = (&mut *self.participants[index] as &mut dyn Any).downcast_mut();
        (participant.expect("its type was checked"), &mut self.locked)
    }

    /// Whether the appends so far are all exact retries.
    pub(crate) fn is_replay(&mut self) -> Result<bool> {
        self.ask_replay(&mut Plan::default())
    }

    fn ask_replay(&mut self, plan: &mut Plan) -> Result<bool> {
        for participant in &mut self.participants {
            if participant.is_replay(&mut self.locked, plan)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl fmt::Debug for Transaction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").field("store", self.store()).finish_non_exhaustive()
    }
}

impl<'a> Snapshot<'a> {
    pub(crate) fn store(&self) -> &'a Store {
        self.store
    }
}

impl Store {
    /// Refuses a document or log of another directory, which this lock does not guard.
    pub(crate) fn check_same(&self, other: &Store) -> Result<()> {
        if std::sync::Arc::ptr_eq(&self.shared, &other.shared) || self.dir() == other.dir() {
            return Ok(());
        }
        Err(Error::new(Code::Usage, "the document or log belongs to another store")
            .with_path(other.dir())
            .with_hint("a transaction or snapshot covers one store"))
    }
}

impl<'a> Locked<'a> {
    pub fn store(&self) -> &'a Store {
        self.store
    }

    pub fn commit(&mut self, plan: &mut Plan) -> Result<()> {
        let committed = self.guard.commit(&mut plan.changes);
        let is_refused =
            committed.as_ref().is_err_and(|error| error.code() != Code::OutcomeUnknown);
        if !is_refused && !plan.is_empty() {
            self.store.schedule_upkeep();
        }
        committed
    }
}

impl Plan {
    pub fn write(&mut self, write: FileWrite) {
        self.changes.writes.push(write);
    }

    pub fn append(&mut self, append: Append) {
        self.changes.appends.push(append);
    }

    pub fn report_revision(&mut self, name: String, revision: Revision) {
        self.revisions.insert(name, revision);
    }

    pub fn sync(&mut self, syncing: Syncing) {
        self.changes.syncing = syncing;
    }

    pub fn is_empty(&self) -> bool {
        self.changes.writes.is_empty() && self.changes.appends.is_empty()
    }
}
