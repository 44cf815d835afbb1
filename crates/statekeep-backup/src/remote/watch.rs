//! Pushing or syncing continuously, on a thread of its own.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use statekeep::internal::replication::WatcherLock;
use statekeep::{Code, Error, Result, Warning};

use super::Remote;
use super::link::link_of;
use super::push::{Mode, Pushed, Pusher};
use super::sync::{Manner, Synced, Syncer};

/// Looking at every file may take one part in so many of the time.
const SCAN_SHARE: u32 = 20;
const LONGEST_BETWEEN_SCANS: Duration = Duration::from_secs(30);
const SAVE_CACHE_EVERY: Duration = Duration::from_secs(60);
/// The longest pauses after a failure: one that may pass, and one that needs a person.
const PAUSE_IN_OUTAGE: Duration = Duration::from_secs(5);
const PAUSE_WHEN_REFUSED: Duration = Duration::from_secs(60);
const PRUNE_AGAIN_AFTER: Duration = Duration::from_secs(3600);
/// How long a stop waits for the last point.
const STOP_PATIENCE: Duration = Duration::from_secs(25);

/// Pushes or syncs until it is stopped or dropped, and then once more. It keeps the store open.
#[derive(Debug)]
pub struct Watcher {
    remote: Remote,
    running: Option<Running>,
    started_by: u32,
}

#[derive(Debug)]
struct Running {
    stop: Sender<()>,
    last: Mutex<Receiver<Result<Option<Last>>>>,
    thread: JoinHandle<()>,
}

/// What a watcher did as it stopped.
enum Last {
    Pushed(Pushed),
    Synced(Synced),
}

impl Remote {
    /// Starts to push about every so often, through any outage. With a two-way remote it syncs.
    ///
    /// A failure is a warning when it begins, and shows in the doctor while it lasts. If another
    /// process is doing the same, this one waits to take its place.
    ///
    /// # Errors
    ///
    /// `not_found` if the store has no remote, or this machine lacks its key; `invalid` for a
    /// period of zero, or without the `AWS_*` variables that the remote needs.
    pub fn watch(&self, every: Duration) -> Result<Watcher> {
        self.open_linked(&link_of(&self.app.inspect()?)?)?;
        self.watch_if_added(every, every)
    }

    /// As [`Remote::watch`], and idle for as long as the store has no remote. Which period
    /// counts depends on the kind that it gets.
    #[doc(hidden)]
    pub fn watch_if_added(&self, push_every: Duration, sync_every: Duration) -> Result<Watcher> {
        if push_every.min(sync_every).is_zero() {
            return Err(Error::new(Code::Invalid, "the period between pushes or syncs is zero")
                .with_hint("give one such as a second"));
        }
        let ((stop, stopping), (report, last)) = (mpsc::channel(), mpsc::channel());
        let watch = Watch::new(self, sync_every)?;
        let run = move || drop(report.send(watch.run(push_every, &stopping)));
        let thread =
            Builder::new().name("statekeep-push".to_owned()).spawn(run).map_err(|cause| {
                Error::new(Code::Io, format!("cannot start to push: {cause}"))
                    .with_hint("check the limit on threads")
            })?;
        let running = Some(Running { stop, last: Mutex::new(last), thread });
        Ok(Watcher { remote: self.clone(), running, started_by: std::process::id() })
    }
}

impl Watcher {
    /// Sends a last point, and stops. It gives `None` if the store has no remote by now.
    ///
    /// It fails as [`Remote::push`] does, and with `io` if that takes over 25 seconds.
    pub fn stop(mut self) -> Result<Option<Pushed>> {
        Ok(self.finish()?.map(|last| match last {
            Last::Pushed(pushed) => pushed,
            Last::Synced(Synced { point, sent, .. }) => Pushed { point, changed: sent > 0 },
        }))
    }

    /// As [`Watcher::stop`], with all that the last sync did. It gives `None` unless there was one.
    #[doc(hidden)]
    pub fn stop_syncing(mut self) -> Result<Option<Synced>> {
        Ok(match self.finish()? {
            Some(Last::Synced(synced)) => Some(synced),
            _ => None,
        })
    }

    fn finish(&mut self) -> Result<Option<Last>> {
        let Some(running) = self.running.take() else { return Ok(None) };
        // A forked child does not have the thread.
        if self.started_by != std::process::id() {
            std::mem::forget(running);
            return Ok(None);
        }
        let Running { stop, last, thread } = running;
        drop(stop);
        let last = last.into_inner().ok().and_then(|last| last.recv_timeout(STOP_PATIENCE).ok());
        let last = last.ok_or_else(|| {
            Error::new(Code::Io, "the last point was not sent in time")
                .with_hint("the store has every change; `statekeep remote push` sends them")
        })?;
        let _ = thread.join();
        last
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            self.remote.app.warn(failing(error));
        }
    }
}

fn failing(error: Error) -> Warning {
    let mut warning = Warning::from(error);
    warning.message = format!("the remote lacks changes: {}", warning.message);
    warning
}

/// The thread's state.
struct Watch {
    remote: Remote,
    pusher: Pusher,
    /// While the store's remote is two-way.
    syncer: Option<Syncer>,
    sync_every: Duration,
    lock: Option<WatcherLock>,
    scan_at: Instant,
    save_at: Instant,
    prune_at: Instant,
    /// The code of the failure that lasts, and when to try again.
    failure: Option<(Code, Instant)>,
    pause: Duration,
    pruning: Option<JoinHandle<()>>,
}

impl Watch {
    fn new(remote: &Remote, sync_every: Duration) -> Result<Watch> {
        let now = Instant::now();
        Ok(Watch {
            remote: remote.clone(),
            pusher: Pusher::new(remote)?,
            syncer: None,
            sync_every,
            lock: None,
            scan_at: now,
            save_at: now,
            prune_at: now,
            failure: None,
            pause: Duration::ZERO,
            pruning: None,
        })
    }

    fn run(mut self, push_every: Duration, stopping: &Receiver<()>) -> Result<Option<Last>> {
        loop {
            let began = Instant::now();
            let outcome = self.step();
            self.note(outcome);
            let every = if self.syncer.is_some() { self.sync_every } else { push_every };
            // A slow push, such as that of a large database, must not take a whole core.
            let pause = every.saturating_sub(began.elapsed()).max(began.elapsed().min(every) / 2);
            if stopping.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        let last = self.pusher.store.link()?.map(|link| match link.is_two_way() {
            true => self.syncer()?.sync(Manner::Usual, true).map(Last::Synced),
            false => self.pusher.push_once(Mode::Thorough).map(Last::Pushed),
        });
        last.transpose()
    }

    fn syncer(&mut self) -> Result<&mut Syncer> {
        let syncer = self.syncer.take().map_or_else(|| Syncer::new(&self.remote), Ok)?;
        Ok(self.syncer.insert(syncer))
    }

    /// False if it was not the time to push.
    fn step(&mut self) -> Result<bool> {
        let (store, began) = (&self.pusher.store, Instant::now());
        let Some(link) = store.link()? else {
            if self.lock.take().is_some() {
                let warning = Warning::new(
                    "remote_removed",
                    "the store no longer has a remote, so nothing is pushed",
                );
                store.warn(warning.with_path(store.dir()));
                self.pusher.rest();
                self.syncer = None;
            }
            return Ok(false);
        };
        // Another process may have mended the failure.
        if link.failure.is_some() && self.failure.is_some_and(|(_, retry_at)| began < retry_at) {
            return Ok(false);
        }
        if self.lock.is_none() {
            self.lock = store.try_lock_watcher()?;
        }
        if self.lock.is_none() {
            return Ok(false);
        }
        let (scans, saves) = (began >= self.scan_at, began >= self.save_at);
        let published = if link.is_two_way() {
            let syncer = self.syncer()?;
            syncer.sync(Manner::Usual, saves)?;
            syncer.published.take()
        } else {
            self.syncer = None;
            self.pusher.push(if scans { Mode::Scan } else { Mode::Quick }, saves)?;
            if scans {
                let pause = self.pusher.looked_for * SCAN_SHARE;
                self.scan_at = began + pause.min(LONGEST_BETWEEN_SCANS);
            }
            self.pusher.published.take()
        };
        if saves {
            self.save_at = began + SAVE_CACHE_EVERY;
        }
        let is_due = published.is_some_and(|head| self.remote.is_prune_due(&head));
        let is_free =
            began >= self.prune_at && self.pruning.as_ref().is_none_or(JoinHandle::is_finished);
        if is_due && is_free {
            let remote = self.remote.clone();
            self.pruning = Builder::new().spawn(move || remote.prune_on_schedule()).ok();
            self.prune_at = began + PRUNE_AGAIN_AFTER;
        }
        Ok(true)
    }

    fn note(&mut self, outcome: Result<bool>) {
        let error = match outcome {
            Ok(false) => return,
            Ok(true) => return (self.failure, self.pause) = (None, Duration::ZERO),
            Err(error) => error,
        };
        let may_pass = matches!(error.code(), Code::Io | Code::LockTimeout | Code::DiskFull);
        let longest = if may_pass { PAUSE_IN_OUTAGE } else { PAUSE_WHEN_REFUSED };
        self.pause = (self.pause * 2).clamp(Duration::from_millis(250), longest);
        let before = self.failure.replace((error.code(), Instant::now() + self.pause));
        if before.is_none_or(|(code, _)| code != error.code()) {
            self.remote.app.warn(failing(error));
        }
    }
}
