//! The one process that runs the store's clock.

use std::fmt;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::error::{Code, Error, Result};
use crate::platform::disk::{LockMode, Open};
use crate::platform::lock::{LockFile, describe_holder};
use crate::platform::mutex::Mutex;
use crate::store::{State, Store};

const TICK: Duration = Duration::from_secs(1);
/// A longer gap between two ticks was downtime: the process was stopped, or the machine slept.
const LONGEST_TICK: Duration = Duration::from_secs(5);

/// The claim to be a store's one owner, from [`Store::own`]. Dropping it gives the claim up.
pub struct Owner {
    ticker: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    stopwatch: Arc<Stopwatch>,
    _lock: LockFile,
}

struct Stopwatch {
    store: Store,
    /// The uptime up to which time has been counted, and whether the store was active then.
    counted: Mutex<(Duration, bool)>,
}

impl Store {
    /// Makes this process the store's owner. Other processes still read and write.
    ///
    /// If the manifest has `"clock": true`, the owner advances [`Store::clock`] each second and
    /// when it is dropped, while the store is active. Fails with `in_use`, naming the owner's pid.
    pub fn own(&self) -> Result<Owner> {
        self.check_writable()?;
        let lock = LockFile::open(self.disk(), &self.folder().own("owner.lock"), Open::Create)?;
        if !lock.try_acquire(LockMode::Exclusive)? {
            let owner = describe_holder(lock.holder());
            return Err(Error::new(Code::InUse, format!("{owner} owns the store"))
                .with_path(self.dir())
                .with_hint("stop that process, or run beside it without being the owner"));
        }
        lock.sign();
        let counted = Mutex::new((self.disk().uptime(), self.state()? == Some(State::Active)));
        let stopwatch = Arc::new(Stopwatch { store: self.clone(), counted });
        let mut ticker = None;
        if self.contents().clock && self.disk().allows_threads() {
            self.clock()?;
            let ((stop, stopped), stopwatch) = (mpsc::channel(), stopwatch.clone());
            let thread =
                std::thread::Builder::new().name("statekeep-clock".to_owned()).spawn(move || {
                    while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                        stopwatch.tick(false);
                    }
                });
            ticker = Some((
                stop,
                thread.map_err(|cause| Error::io("start the clock of", self.dir(), cause))?,
            ));
        }
        Ok(Owner { ticker, stopwatch, _lock: lock })
    }
}

impl Stopwatch {
    fn tick(&self, is_last: bool) {
        if let Err(error) = self.add_elapsed(is_last) {
            self.store.warn(error.into());
        }
    }

    fn add_elapsed(&self, is_last: bool) -> Result<()> {
        let store = &self.store;
        let mut counted = self.counted.lock();
        // The time is read before taking the lock, so that a long wait for it does not
        // count as downtime.
        let now = store.disk().uptime();
        let (since, was_active) = *counted;
        let mut locked = store.lock_in_any_state()?;
        let waited = store.disk().uptime().saturating_sub(now);
        let is_active = store.state()? == Some(State::Active);
        let gap = now.saturating_sub(since);
        let elapsed = if gap > LONGEST_TICK { TICK } else { gap } + waited;
        // Advance before writing, so that this time is not counted twice after an
        // `outcome_unknown`.
        *counted = (now + waited, is_active);
        if !(is_active && was_active) {
            return Ok(());
        }
        locked.advance_clock((elapsed.as_micros() as u64 + 500) / 1000, is_last)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.ticker.take() {
            drop(stop);
            let _ = thread.join();
        }
        if self.stopwatch.store.contents().clock {
            self.stopwatch.tick(true);
        }
    }
}

impl fmt::Debug for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Owner").field("store", &self.stopwatch.store).finish_non_exhaustive()
    }
}
