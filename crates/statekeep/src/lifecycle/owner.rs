//! The one process that runs the store's clock.

use std::fmt;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::format::envelope;
use crate::format::name::FileName;
use crate::platform::disk::{LockMode, Open};
use crate::platform::lock::{LockFile, describe_holder};
use crate::platform::mutex::Mutex;
use crate::store::{FileWrite, Plan, State, Store};

const TICK: Duration = Duration::from_secs(1);
/// A longer gap between two ticks was downtime: the process was stopped, or the machine slept.
const LONGEST_TICK: Duration = Duration::from_secs(5);

/// The content of `clock.json`.
#[derive(Default, Serialize, Deserialize)]
struct Clock {
    elapsed_ms: u64,
}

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
    /// If the manifest has `"clock": true`, the owner commits the elapsed time each second and when
    /// it is dropped, while the store is active. Fails with `in_use`, naming the owner's pid.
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
                        stopwatch.tick();
                    }
                });
            ticker = Some((
                stop,
                thread.map_err(|cause| Error::io("start the clock of", self.dir(), cause))?,
            ));
        }
        Ok(Owner { ticker, stopwatch, _lock: lock })
    }

    /// How long the store has been active under an owner, as last committed.
    ///
    /// It never runs backwards, and never catches up for downtime. It is `None` unless the manifest
    /// has `"clock": true`, and for a purged store. Fails with `damaged` if its file is.
    pub fn clock(&self) -> Result<Option<Duration>> {
        if !self.contents().clock || self.state()? == Some(State::Purged) {
            return Ok(None);
        }
        self.before_read()?;
        Ok(Some(Duration::from_millis(self.read_clock()?.0.elapsed_ms)))
    }

    fn read_clock(&self) -> Result<(Clock, FileWrite)> {
        let write = self.own_write(FileName::own("clock.json"), None)?;
        let path = self.folder().file(&write.name);
        let stored = write.before.as_ref().map(|before| envelope::decode(&before.bytes, &path));
        Ok((stored.transpose()?.unwrap_or_default(), write))
    }
}

impl Stopwatch {
    fn tick(&self) {
        if let Err(error) = self.commit_elapsed() {
            self.store.warn(error.into());
        }
    }

    fn commit_elapsed(&self) -> Result<()> {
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
        if is_active && was_active {
            let (clock, write) = store.read_clock()?;
            let elapsed_ms =
                clock.elapsed_ms.saturating_add((elapsed.as_micros() as u64 + 500) / 1000);
            let mut plan = Plan::default();
            plan.write(FileWrite {
                after: Some(envelope::encode(&Clock { elapsed_ms }).into()),
                ..write
            });
            // Advance before committing, so that this time is not counted twice after an
            // `outcome_unknown`.
            *counted = (now + waited, is_active);
            return locked.commit(&mut plan);
        }
        *counted = (now + waited, is_active);
        Ok(())
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.ticker.take() {
            drop(stop);
            let _ = thread.join();
        }
        if self.stopwatch.store.contents().clock {
            self.stopwatch.tick();
        }
    }
}

impl fmt::Debug for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Owner").field("store", &self.stopwatch.store).finish_non_exhaustive()
    }
}
