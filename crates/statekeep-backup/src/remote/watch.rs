//! Pushing continuously, on a thread of its own.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use statekeep::transfer::replication::WatcherLock;
use statekeep::{Code, Error, Result, Warning};

use super::Remote;
use super::keys::no_link;
use super::push::{Mode, Pushed, Pusher};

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

/// Pushes until it is stopped or dropped, and then once more. It keeps the store open.
#[derive(Debug)]
pub struct Watcher {
    remote: Remote,
    running: Option<Running>,
    started_by: u32,
}

#[derive(Debug)]
struct Running {
    stop: Sender<()>,
    last: Mutex<Receiver<Result<Option<Pushed>>>>,
    thread: JoinHandle<()>,
}

impl Remote {
    /// Starts to push about every so often, through any outage.
    ///
    /// A failure is a warning when it begins, and shows in the doctor while it lasts. If another
    /// process is doing the same, this one waits to take its place.
    ///
    /// # Errors
    ///
    /// `not_found` if the store has no remote, or this machine lacks its key; `invalid` for a
    /// period of zero, or without the `AWS_*` variables that the remote needs.
    pub fn watch(&self, every: Duration) -> Result<Watcher> {
        let store = self.app.inspect()?;
        self.open_linked(&store.link()?.ok_or_else(|| no_link(&store))?)?;
        self.watch_if_added(every)
    }

    /// As [`Remote::watch`], and idle for as long as the store has no remote.
    pub fn watch_if_added(&self, every: Duration) -> Result<Watcher> {
        if every.is_zero() {
            return Err(Error::new(Code::Invalid, "the period between pushes is zero")
                .with_hint("give one such as a second"));
        }
        let ((stop, stopping), (report, last)) = (mpsc::channel(), mpsc::channel());
        let watch = Watch::new(self)?;
        let run = move || drop(report.send(watch.run(every, &stopping)));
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
        self.finish()
    }

    fn finish(&mut self) -> Result<Option<Pushed>> {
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
    fn new(remote: &Remote) -> Result<Watch> {
        let now = Instant::now();
        Ok(Watch {
            remote: remote.clone(),
            pusher: Pusher::new(remote)?,
            lock: None,
            scan_at: now,
            save_at: now,
            prune_at: now,
            failure: None,
            pause: Duration::ZERO,
            pruning: None,
        })
    }

    fn run(mut self, every: Duration, stopping: &Receiver<()>) -> Result<Option<Pushed>> {
        loop {
            let began = Instant::now();
            let outcome = self.step();
            self.note(outcome);
            // A slow push, such as that of a large database, must not take a whole core.
            let pause = every.saturating_sub(began.elapsed()).max(began.elapsed().min(every) / 2);
            if stopping.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        let has_remote = self.pusher.store.link()?.is_some();
        has_remote.then(|| self.pusher.push_once(Mode::Thorough)).transpose()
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
        let pushed = self.pusher.push(if scans { Mode::Scan } else { Mode::Quick }, saves)?;
        if scans {
            self.scan_at = began + (self.pusher.looked_for * SCAN_SHARE).min(LONGEST_BETWEEN_SCANS);
        }
        if saves {
            self.save_at = began + SAVE_CACHE_EVERY;
        }
        let is_due = self.pusher.published.as_ref().is_some_and(|it| self.remote.is_prune_due(it));
        let is_free =
            began >= self.prune_at && self.pruning.as_ref().is_none_or(JoinHandle::is_finished);
        if pushed.changed && is_due && is_free {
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
