//! Transactions and snapshots. Documents, logs and files add their own methods.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{Locked, Revision, Store};
use crate::engine::Plan;
use crate::error::{Code, Error, Result};

/// Changes to any documents, logs and plain files of one store, applied together or not at all.
///
/// See [`Store::transaction`].
pub struct Transaction<'a> {
    participants: Vec<Box<dyn Participant>>,
    locked: Locked<'a>,
}

/// What a transaction did.
///
/// It serializes as `{"revisions", "appended", "duplicates", "deleted"?, "replayed"}`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Commit<T> {
    /// What the closure returned.
    #[serde(skip)]
    pub value: T,
    /// The revision of each document and plain file that the transaction wrote to.
    pub revisions: BTreeMap<String, Revision>,
    /// How many records were written.
    pub appended: u64,
    /// How many records were exact retries, and were not written again.
    pub duplicates: u64,
    /// How many records were deleted.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub deleted: u64,
    /// The transaction had been applied before, and nothing in it was applied now. Its key says so,
    /// or every append in it was an exact retry.
    pub replayed: bool,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// One moment of a store. See [`Store::snapshot`].
#[derive(Debug)]
pub struct Snapshot<'a> {
    store: &'a Store,
}

/// A kind of content that keeps drafts in a transaction.
pub(crate) trait Participant: Any {
    fn join(locked: &Locked) -> Self
    where
        Self: Sized;

    /// Whether its drafts show that the transaction was applied before.
    fn is_replay(&self, _report: &mut Report) -> bool {
        false
    }

    /// Validates the drafts, and adds them to the plan.
    fn prepare(&mut self, locked: &mut Locked, plan: &mut Plan, report: &mut Report) -> Result<()>;

    /// Runs after the commit, still under the lock.
    fn committed(&mut self, _locked: &mut Locked) {}
}

/// What the participants have to tell of a commit.
#[derive(Default)]
pub(crate) struct Report {
    pub revisions: BTreeMap<String, Revision>,
    pub appended: u64,
    pub duplicates: u64,
    pub deleted: u64,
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
        let (mut plan, mut report) = (Plan::default(), Report::default());
        let Transaction { locked, participants } = &mut tx;
        let replayed = participants.iter().any(|each| each.is_replay(&mut report));
        if replayed {
            locked.sync_buffered()?;
        } else {
            locked.names().unlinked().into_iter().for_each(|link| plan.unlink(link));
            (participants.iter_mut())
                .try_for_each(|each| each.prepare(locked, &mut plan, &mut report))?;
            locked.commit(&mut plan)?;
            participants.iter_mut().for_each(|each| each.committed(locked));
        }
        let Report { revisions, appended, duplicates, deleted } = report;
        Ok(Commit { value, revisions, appended, duplicates, deleted, replayed })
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
}

impl<'a> Transaction<'a> {
    pub(crate) fn store(&self) -> &'a Store {
        self.locked.store()
    }

    pub(crate) fn participant<P: Participant>(&mut self) -> &mut P {
        self.participant_with_lock().0
    }

    pub(crate) fn participant_with_lock<P: Participant>(&mut self) -> (&mut P, &mut Locked<'a>) {
        let found = self.participants.iter().position(|each| (&**each as &dyn Any).is::<P>());
        let index = found.unwrap_or_else(|| {
            self.participants.push(Box::new(P::join(&self.locked)));
            self.participants.len() - 1
        });
        let participant = (&mut *self.participants[index] as &mut dyn Any).downcast_mut();
        (participant.expect("its type was checked"), &mut self.locked)
    }

    /// Whether what it holds so far shows that it was applied before.
    pub(crate) fn is_replay(&self) -> bool {
        self.participants.iter().any(|each| each.is_replay(&mut Report::default()))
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
        Err(Error::new(Code::Usage, "the document, log or file belongs to another store")
            .with_path(other.dir())
            .with_hint("a transaction or snapshot covers one store"))
    }
}
