//! The checkpoints that nobody asks for: after an idle second, and on close.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, OnceLock, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use super::{Shared, Store};
use crate::error::{Code, Result};
use crate::platform::disk::Case;
use crate::platform::mutex::Mutex;

const IDLE: Duration = Duration::from_secs(1);
/// How long closing waits for the lock. Giving up is safe: the holder will checkpoint, or the next
/// opener will recover.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Upkeep {
    /// This handle has committed since its last checkpoint.
    due: AtomicBool,
    /// It has committed since the thread last woke.
    busy: AtomicBool,
    closing: Mutex<bool>,
    wake: Condvar,
    thread: Mutex<Option<JoinHandle<()>>>,
    after_checkpoint: OnceLock<fn(&Store)>,
}

impl Store {
    /// Makes every commit so far durable in the files themselves, buffered appends included.
    ///
    /// This happens by itself after an idle second and when the store closes, where a failure is
    /// only a warning. Call it before exiting without dropping the store, or to see the error.
    pub fn flush(&self) -> Result<()> {
        if self.is_writable() { self.checkpoint_within(self.folder().lock_timeout) } else { Ok(()) }
    }

    /// Makes the checkpoint that closing would, for a package whose process is ending.
    #[doc(hidden)]
    pub fn before_exit(&self) {
        self.checkpoint_if_due(LOCK_PATIENCE);
    }

    fn checkpoint_within(&self, timeout: Duration) -> Result<()> {
        let upkeep = &self.shared.upkeep;
        let (mut locked, _) = self.lock_for_upkeep(timeout)?;
        upkeep.due.store(false, Ordering::SeqCst);
        locked.checkpoint()?;
        drop(locked);
        upkeep.after_checkpoint.get().inspect(|follow_up| follow_up(self));
        Ok(())
    }

    /// Registers a function to run after each of these checkpoints.
    pub(crate) fn after_checkpoints(&self, follow_up: fn(&Store)) {
        self.shared.upkeep.after_checkpoint.get_or_init(|| follow_up);
    }

    pub(super) fn schedule_upkeep(&self) {
        let upkeep = &self.shared.upkeep;
        upkeep.busy.store(true, Ordering::Relaxed);
        if upkeep.due.swap(true, Ordering::SeqCst) || !self.disk().allows_threads() {
            return;
        }
        let mut thread = upkeep.thread.lock();
        if thread.is_none() {
            let store = Store { shared: self.shared.clone(), _closer: None };
            // Without the thread, the checkpoint comes when the journal fills or the store closes.
            let builder = std::thread::Builder::new().name("statekeep".to_owned());
            *thread = builder.spawn(move || store.checkpoint_when_idle()).ok();
        }
        let _closing = upkeep.closing.lock();
        upkeep.wake.notify_one();
    }

    fn checkpoint_when_idle(&self) {
        let upkeep = &self.shared.upkeep;
        let mut closing = upkeep.closing.lock();
        while !*closing {
            if !upkeep.due.load(Ordering::SeqCst) {
                closing = upkeep.wake.wait(closing).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            upkeep.busy.store(false, Ordering::Relaxed);
            let woken = upkeep.wake.wait_timeout(closing, IDLE);
            let (guard, waited) = woken.unwrap_or_else(PoisonError::into_inner);
            drop(guard);
            if waited.timed_out() && !upkeep.busy.load(Ordering::Relaxed) {
                self.checkpoint_if_due(Duration::ZERO);
            }
            closing = upkeep.closing.lock();
        }
    }

    fn checkpoint_if_due(&self, timeout: Duration) {
        let upkeep = &self.shared.upkeep;
        if !upkeep.due.load(Ordering::SeqCst) {
            return;
        }
        match self.checkpoint_within(timeout) {
            Err(error) if !matches!(error.code(), Code::LockTimeout | Code::Usage) => {
                upkeep.due.store(false, Ordering::SeqCst);
                // No warning if the store has been deleted, as a test's often has by now.
                if self.identity().is_ok() {
                    self.warn(error.into());
                }
            }
            _ => {}
        }
    }
}

/// Shared by the user's clones of a store. The last of them closes it.
pub(super) struct Closer {
    store: Store,
    opened_by: u32,
}

impl Closer {
    pub fn of(shared: &Arc<Shared>) -> Closer {
        Closer {
            store: Store { shared: shared.clone(), _closer: None },
            opened_by: std::process::id(),
        }
    }
}

impl Drop for Closer {
    fn drop(&mut self) {
        let upkeep = &self.store.shared.upkeep;
        // In a forked child the thread does not exist, and the locks are the parent's.
        if self.opened_by != std::process::id() {
            return;
        }
        *upkeep.closing.lock() = true;
        upkeep.wake.notify_one();
        let thread = upkeep.thread.lock().take();
        if let Some(thread) = thread.filter(|it| it.thread().id() != std::thread::current().id()) {
            let _ = thread.join();
        }
        if upkeep.due.load(Ordering::SeqCst) {
            self.store.disk().reached(Case::CheckpointOnClose);
        }
        self.store.checkpoint_if_due(LOCK_PATIENCE);
    }
}
