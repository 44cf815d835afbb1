//! The store with its lock held: all that documents, logs and files may ask of the engine.

use std::cell::OnceCell;
use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::time::Duration;

use super::{Identity, Names, State, Store};
use crate::engine::{Guard, Moment, Plan, READ_PATIENCE, SharedSync};
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;

/// The store's lock. While it is held, every commit is either finished or parked.
pub(crate) struct Locked<'a> {
    store: &'a Store,
    /// Dropped first, so that the locks of shared files go before the store's.
    names: OnceCell<Names>,
    pub(super) guard: Guard<'a>,
}

impl Store {
    /// Holds off commits, unless this thread does already or the directory is no store yet.
    pub(crate) fn hold_still(&self) -> Result<Option<Locked<'_>>> {
        self.identity()?;
        let engine = self.engine().filter(|engine| !engine.is_held_here());
        let guard = engine.map(|engine| engine.lock_to_read(self.folder().lock_timeout));
        Ok(guard.transpose()?.map(|guard| Locked { store: self, names: OnceCell::new(), guard }))
    }

    /// Fails with `lock_timeout`, naming the holder, if the lock stays taken for as long as a read waits.
    pub(crate) fn check_lock_moves(&self) -> Result<()> {
        let Some(engine) = self.engine().filter(|it| !it.is_held_here()) else { return Ok(()) };
        engine.wait_once(READ_PATIENCE, |left| engine.lock_to_read(left)).map(drop)
    }

    pub(crate) fn lock_for_writing(&self) -> Result<Locked<'_>> {
        // The caller's code may read the clock, which cannot be committed while that code runs.
        self.commit_ticks();
        let mut locked = self.lock_for_writing_within(self.folder().lock_timeout)?;
        locked.sign();
        Ok(locked)
    }

    /// As `lock_for_writing`, without recording the pid. It is for short holds, which run none of
    /// the caller's code.
    pub(crate) fn lock_for_writing_within(&self, timeout: Duration) -> Result<Locked<'_>> {
        self.check_writable()?;
        let (locked, state) = self.lock_for_upkeep(timeout)?;
        if state == State::Active { Ok(locked) } else { Err(state.refusal(self.dir())) }
    }

    /// Runs `work` under the lock that is `held`, or else takes the lock for that long.
    pub(crate) fn with_lock<'a, T>(
        &'a self,
        held: &mut Option<Locked<'a>>,
        work: impl FnOnce(&mut Locked<'a>) -> Result<T>,
    ) -> Result<T> {
        match held {
            Some(locked) => work(locked),
            None => work(&mut self.lock_for_writing()?),
        }
    }

    pub(crate) fn lock_in_any_state(&self) -> Result<Locked<'_>> {
        self.check_writable()?;
        self.lock_for_upkeep(self.folder().lock_timeout).map(|(locked, _)| locked)
    }

    /// Takes the lock in any state. A handle from `inspect` may use it too, for changes inside
    /// `.statekeep`, such as refreshing an index.
    pub(crate) fn lock_for_upkeep(&self, timeout: Duration) -> Result<(Locked<'_>, State)> {
        let engine =
            self.engine().filter(|engine| engine.may_write()).ok_or_else(|| self.read_only())?;
        let guard = engine.lock(timeout)?;
        // If a change of state is parked, the identity file still has the old state, which must
        // not be trusted.
        guard.blocked().check_published(Identity::file)?;
        let state = self.state()?.ok_or_else(|| self.read_only())?;
        Ok((Locked { store: self, names: OnceCell::new(), guard }, state))
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        if self.is_writable() { Ok(()) } else { Err(self.read_only()) }
    }

    /// Fails as a write would. Call it before slow work, so that none is done for a write that
    /// will be refused.
    pub(crate) fn check_takes_writes(&self) -> Result<()> {
        self.check_writable()?;
        self.moment(None)?;
        match self.state()? {
            Some(State::Active) | None => Ok(()),
            Some(state) if self.is_locked_by_this_thread() => Err(state.refusal(self.dir())),
            // A commit that lifts the hold may be unfinished. Taking the lock finishes it, and
            // checks the state again.
            Some(_) => self.lock_for_writing().map(drop),
        }
    }

    /// Runs `work`, which frees space but needs a little first. If the disk is full, the journal is
    /// shrunk to make room, and `work` runs again.
    pub(crate) fn freeing_space<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        let lend = |is_lent| self.lock_in_any_state()?.guard.lend_space(is_lent);
        match work() {
            Err(error) if error.code() == Code::DiskFull => {
                let done = lend(true).or(Err(error)).and_then(|()| work());
                // If this fails, the short journal grows again as it is used.
                let _ = lend(false);
                done
            }
            done => done,
        }
    }

    pub(crate) fn is_locked_by_this_thread(&self) -> bool {
        self.engine().is_some_and(|engine| engine.is_held_here())
    }

    fn read_only(&self) -> Error {
        Error::new(Code::Usage, "the store was opened only to be inspected")
            .with_path(self.dir())
            .with_hint("use `open` to write")
    }
}

impl<'a> Locked<'a> {
    pub fn store(&self) -> &'a Store {
        self.store
    }

    pub fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::new(self.guard.blocked().clone()))
    }

    /// Applies all of the plan or none.
    pub fn commit(&mut self, plan: &mut Plan) -> Result<()> {
        let committed = self.guard.commit(plan);
        let is_refused =
            committed.as_ref().is_err_and(|error| error.code() != Code::OutcomeUnknown);
        if !is_refused && !plan.is_empty() {
            self.store.schedule_upkeep();
        }
        committed
    }

    /// As `commit`, for a preparatory step that changes no content, such as a seal. The caller's
    /// own commit has not begun, so a failure here is never `outcome_unknown`.
    pub fn commit_upkeep(&mut self, plan: &mut Plan) -> Result<()> {
        self.commit(plan).map_err(|error| match error.code() {
            Code::OutcomeUnknown
                if matches!(error.io_kind(), Some(StorageFull | QuotaExceeded)) =>
            {
                error.with_code(Code::DiskFull).with_hint("free some space, then try again")
            }
            Code::OutcomeUnknown => {
                error.with_code(Code::Io).with_hint("mend the cause, then try again")
            }
            _ => error,
        })
    }

    /// Makes every commit so far durable in the files themselves.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.guard.checkpoint()
    }

    /// Makes a file durable with its name, whoever wrote it.
    pub fn sync_as_found(&mut self, name: &FileName) -> Result<()> {
        self.guard.sync_as_found(name)
    }

    /// Makes the buffered commits durable.
    pub fn sync_buffered(&mut self) -> Result<()> {
        self.guard.sync_buffered()
    }

    /// The names that commits changed since `reader` last asked, or `None` if some are unknown.
    pub fn restart_trail(&mut self, reader: u128) -> Result<Option<Vec<FileName>>> {
        self.guard.restart_trail(reader)
    }

    pub fn end_trail(&mut self, reader: u128) -> Result<()> {
        self.guard.end_trail(reader)
    }

    /// The store now, as far as one log is concerned.
    pub fn moment(&self, log: &FileName) -> Moment {
        let (position, appended) = (self.guard.position(), self.guard.appended(log));
        Moment { position, appended, unfinished_from: None }
    }

    /// Refuses a file that has a parked operation.
    pub fn check_free(&self, name: &FileName) -> Result<()> {
        self.guard.blocked().check_free(name)
    }

    pub fn has_parked(&self) -> bool {
        !self.guard.blocked().is_empty()
    }

    /// Gives up the commits that could not be finished.
    pub fn discard_parked(&mut self) -> Result<()> {
        self.guard.discard_parked()
    }

    /// Writes this process's pid into the lock file, for the error of a waiter that times out.
    pub fn sign(&mut self) {
        self.guard.sign();
    }

    /// Returns true if other processes are appending too, so that this writer should
    /// share their sync.
    pub fn join_shared_sync(&mut self) -> bool {
        self.guard.join_shared_sync()
    }

    /// Lets the lock go, and returns once the records that went to these logs are durable.
    pub fn await_shared_sync<'n>(self, logs: impl Iterator<Item = &'n FileName>) -> Result<()> {
        let pending: Option<SharedSync> = self.guard.pending_sync();
        let engine = self.store.engine();
        drop(self);
        pending.zip(engine).map_or(Ok(()), |(sync, engine)| engine.await_shared_sync(sync, logs))
    }
}
