//! The store's lock.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::publish::OpenLogs;
use super::{Blocked, Engine};
use crate::error::{Code, Error, Result};
use crate::format::journal::{Digest, Position, Progress};
use crate::format::name::FileName;
use crate::platform::disk::{Disk, LockMode, Signature};
use crate::platform::lock::timed_out;
use crate::platform::mutex::TimedGuard;

/// How long a handle may go on taking the lock without letting a waiting process in.
const TURN: Duration = Duration::from_millis(4);
/// How long a waiter tries for the turnstile before going on without it. This bounds the delay that
/// a stopped process can cause by holding the turnstile.
const TURNSTILE_PATIENCE: Duration = Duration::from_millis(50);

thread_local! {
    /// The stores whose lock this thread holds, through any handle. Waiting for one of them
    /// would deadlock.
    static HELD: RefCell<Vec<(u64, Arc<Path>)>> = const { RefCell::new(Vec::new()) };
}

/// What a handle keeps from one commit to the next.
pub(super) struct Writer {
    pub nonce: u32,
    pub journal_capacity: u64,
    pub open_logs: OpenLogs,
    /// Each document as this handle left it. One that still matches holds no outside edit, so it
    /// needs no sync before the next record. An edit within the same tick can keep the signature.
    pub published: HashMap<FileName, (Signature, Digest)>,
    /// Each document in a subfolder as this handle last replaced it, with the folders above synced.
    pub in_synced_folders: HashMap<FileName, Digest>,
    turn_ends: Duration,
    is_prepared: bool,
    /// Whether this writer had to wait for another process before it got the lock.
    pub was_kept_waiting: bool,
}

impl Writer {
    pub fn new(disk: &dyn Disk) -> Writer {
        Writer {
            nonce: disk.random() as u32,
            journal_capacity: 0,
            open_logs: OpenLogs::default(),
            published: HashMap::new(),
            in_synced_folders: HashMap::new(),
            turn_ends: Duration::ZERO,
            is_prepared: false,
            was_kept_waiting: false,
        }
    }
}

/// Holds the store's lock, against threads and processes.
pub(crate) struct Guard<'a> {
    pub(super) engine: &'a Engine,
    pub(super) writer: TimedGuard<'a, Writer>,
    pub(super) progress: Progress,
    pub(super) blocked: Blocked,
    is_signed: bool,
}

impl Engine {
    /// Takes the lock, and finishes whatever a dead writer left.
    pub fn lock(&self, timeout: Duration) -> Result<Guard<'_>> {
        let mut guard = self.lock_as_found(timeout)?;
        if self.may_write() {
            guard.finish_leftovers()?;
        }
        if self.signs_lock && !std::mem::replace(&mut guard.writer.is_prepared, true) {
            self.prepare_to_write();
        }
        Ok(guard)
    }

    /// As `lock`, except that reads go on when leftovers cannot be finished.
    pub fn lock_to_read(&self, timeout: Duration) -> Result<Guard<'_>> {
        let mut guard = self.lock_as_found(timeout)?;
        guard.sign();
        if self.may_write()
            && let Err(cause) = guard.finish_leftovers().and_then(|()| guard.blocked.check_none())
        {
            self.warn_of_recovery(Some(cause));
        }
        Ok(guard)
    }

    pub(super) fn lock_as_found(&self, timeout: Duration) -> Result<Guard<'_>> {
        if self.is_held_here() {
            return Err(Error::new(
                Code::Usage,
                "this thread is already in a transaction or snapshot",
            )
            .with_path(&self.folder.path)
            .with_hint("write through the transaction, or after the closure has returned"));
        }
        let disk = self.folder.disk();
        let Some(mut writer) = self.writer.lock_within(timeout, || disk.may_wait_on())? else {
            let holder = self.lock.holder().or(Some(std::process::id()));
            return Err(timed_out(&self.folder.path, holder, timeout));
        };
        let began = disk.uptime();
        let is_quick = began < writer.turn_ends && self.lock.try_briefly(disk)?;
        if !is_quick {
            self.queue_for_lock(&mut writer, timeout)?;
        }
        writer.was_kept_waiting = disk.uptime().saturating_sub(began) >= disk.long_wait();
        let mut guard = Guard::new(self, writer);
        if !is_quick {
            if !self.is_in_place() {
                return Err(Error::new(
                    Code::IdentityMismatch,
                    "the store or its lock was removed or replaced while it was open",
                )
                .with_path(&self.folder.path)
                .with_hint("check which store was meant, and open it again"));
            }
            guard.sign();
        }
        Ok(guard)
    }

    /// Waits for the lock while holding the turnstile. A busy writer must queue there too once its
    /// turn ends, so it cannot starve the waiters.
    fn queue_for_lock(&self, writer: &mut Writer, timeout: Duration) -> Result<()> {
        let disk = self.folder.disk();
        let turnstile = self.turnstile.as_ref().filter(|turnstile| {
            let patience = TURNSTILE_PATIENCE.min(timeout);
            turnstile.wait(disk, LockMode::Exclusive, patience).unwrap_or(false)
        });
        let acquired = self.lock.acquire(disk, LockMode::Exclusive, timeout);
        turnstile.inspect(|turnstile| turnstile.release());
        writer.turn_ends = disk.uptime() + TURN;
        acquired
    }

    pub(super) fn try_lock_as_found(&self) -> Result<Option<Guard<'_>>> {
        let Some(writer) = self.writer.try_lock() else { return Ok(None) };
        Ok(self.lock.try_acquire(LockMode::Exclusive)?.then(|| Guard::new(self, writer)))
    }

    /// Whether this thread holds the store's lock.
    pub fn is_held_here(&self) -> bool {
        let is_this =
            |(disk, path): &(u64, Arc<Path>)| *disk == self.process() && *path == self.real_path;
        HELD.try_with(|held| held.borrow().iter().any(is_this)).unwrap_or(false)
    }

    /// Tells simulated processes apart: they share one thread, and each has a disk of its own. It
    /// is 0 on a real disk.
    fn process(&self) -> u64 {
        let disk = self.folder.disk();
        if disk.allows_threads() { 0 } else { std::ptr::from_ref(disk).addr() as u64 }
    }
}

impl<'a> Guard<'a> {
    fn new(engine: &'a Engine, writer: TimedGuard<'a, Writer>) -> Guard<'a> {
        let entry = (engine.process(), engine.real_path.clone());
        let _ = HELD.try_with(|held| held.borrow_mut().push(entry));
        Guard {
            engine,
            writer,
            progress: Progress::default(),
            blocked: Blocked::default(),
            is_signed: false,
        }
    }

    /// Writes this process's pid into the lock file, for the error of a waiter that times out.
    /// Quick appends in a row skip this, to save the write.
    pub fn sign(&mut self) {
        if self.engine.signs_lock && !std::mem::replace(&mut self.is_signed, true) {
            self.engine.lock.sign();
        }
    }

    pub fn position(&self) -> Position {
        self.progress.applied
    }

    /// What the journal's records added to a log.
    pub fn appended(&self, name: &FileName) -> Option<super::JournalledLines> {
        self.engine.epoch.lock().logs.get(name).copied()
    }

    pub(super) fn save_progress(&self) -> Result<()> {
        self.engine.progress.write(&self.progress)
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.engine.lock.release();
        let _ = HELD.try_with(|held| {
            let mut held = held.borrow_mut();
            let path = &self.engine.real_path;
            if let Some(index) = held.iter().rposition(|(_, held)| Arc::ptr_eq(held, path)) {
                held.remove(index);
            }
        });
    }
}
