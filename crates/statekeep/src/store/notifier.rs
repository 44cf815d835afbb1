//! Telling watches and followers when to look at their files again.
//!
//! They find changes by comparing files, so a kernel event only wakes them. They poll while files
//! are changing, since kernel events would then slow the writers, and wherever the kernel reports
//! nothing. One set of kernel watches serves the whole store.
//!
//! Only Linux is asked. On macOS and Windows, `notify` may not report a write until the file is
//! closed, and a busy writer keeps its log open. On Windows, a watched folder also keeps the folders
//! above it from being renamed.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Weak};
use std::time::Duration;

use super::Store;
use crate::app::App;
use crate::platform::disk::{Disk, Watching};
use crate::platform::mutex::{Mutex, wait_while};

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// Polling goes on for this long after an event, and again once the kernel is watching. It is longer
/// than a watch waits for an editor to finish saving.
const LINGER: Duration = Duration::from_millis(250);
/// Even an idle watch looks this often, since the kernel reports neither a write through a memory
/// map nor a commit whose writer has died.
const LONGEST_SLEEP: Duration = Duration::from_secs(3);

/// Gives the files and folders to watch, as they are now.
type Paths = dyn Fn() -> Vec<PathBuf> + Send + Sync;

/// Paces a loop that polls a store's [`Changes`](crate::Changes), watches or followers.
///
/// On Linux it sleeps until the kernel reports a change to one of their files. Elsewhere, on a
/// network filesystem, and at the kernel's limit on watches, it ticks every 25 ms. It does not keep
/// the store open.
#[derive(Clone)]
pub struct Notifier {
    shared: Arc<Shared>,
    disk: Arc<dyn Disk>,
    _paths: Option<Arc<Paths>>,
    /// The event count that identifies the running kernel watches, and when this notifier
    /// first saw them.
    known: Option<(u64, Duration)>,
    ticked_at: Duration,
}

#[derive(Default)]
struct Shared {
    watches: Mutex<Watches>,
    /// Has its own lock, because `watches` is locked while the thread that counts events is
    /// being stopped.
    events: Arc<Events>,
}

#[derive(Default)]
struct Watches {
    wanted: Vec<Weak<Paths>>,
    /// The kernel's watches, and the count of events when they began. The next event ends them.
    running: Option<(Watching, u64)>,
    not_before: Duration,
}

#[derive(Default)]
struct Events {
    count: Mutex<u64>,
    signal: Condvar,
}

impl Store {
    /// Makes a [`Notifier`] for all the `Changes`, watches and followers of this store, later ones too.
    #[doc(hidden)]
    pub fn notifier(&self) -> Notifier {
        let (disk, ticked_at) = (self.folder().disk.clone(), self.disk().uptime());
        Notifier { shared: self.extension(), disk, _paths: None, known: None, ticked_at }
    }

    /// A notifier that has the kernel watch `paths` too, until it is dropped.
    pub(crate) fn notifier_of(
        &self,
        paths: impl Fn() -> Vec<PathBuf> + Send + Sync + 'static,
    ) -> Notifier {
        self.notifier().including(Arc::new(paths))
    }
}

impl App {
    /// Makes a [`Notifier`] for files that belong to no store.
    #[doc(hidden)]
    pub fn notifier_of(&self, paths: Vec<PathBuf>) -> Notifier {
        Store::detached(self, Path::new(""), false).notifier_of(move || paths.clone())
    }
}

impl Notifier {
    /// A notifier on the same kernel watches, which cover `paths` too until it is dropped.
    pub(crate) fn including(&self, paths: Arc<Paths>) -> Notifier {
        let mut watches = self.shared.watches.lock();
        watches.wanted.retain(|paths| paths.strong_count() > 0);
        watches.wanted.push(Arc::downgrade(&paths));
        drop(watches);
        self.shared.events.add();
        Notifier { _paths: Some(paths), ..self.clone() }
    }

    /// Waits until it is time to look again, which is at least every 3 seconds. False after `timeout`.
    pub fn wait(&mut self, timeout: Duration) -> bool {
        let deadline = self.disk.uptime().saturating_add(timeout);
        loop {
            let running = self.shared.running_watches(&*self.disk);
            let now = self.disk.uptime();
            let known = self.known.filter(|(count, _)| Some(*count) == running);
            self.known = known.or(running.map(|count| (count, now)));
            let quiet = self.known.filter(|(_, since)| self.ticked_at > *since + LINGER);
            let due = self.ticked_at + if quiet.is_some() { LONGEST_SLEEP } else { POLL_INTERVAL };
            if now >= due {
                self.ticked_at = now;
                return true;
            }
            match (due.min(deadline).saturating_sub(now), quiet) {
                (Duration::ZERO, _) => return false,
                (left, Some((count, _))) => self.shared.events.wait_past(count, left),
                (left, None) => self.disk.pause(left),
            }
        }
    }
}

impl Shared {
    /// Starts or ends the kernel's watches if it is time. While they run, gives the count of events.
    fn running_watches(&self, disk: &dyn Disk) -> Option<u64> {
        let mut watches = self.watches.lock();
        let (count, now) = (*self.events.count.lock(), disk.uptime());
        if watches.running.take_if(|(_, began_at)| *began_at != count).is_some() {
            watches.not_before = now + LINGER;
        }
        if watches.running.is_none() && now >= watches.not_before {
            let wanted = || watches.wanted.iter().flat_map(Weak::upgrade).flat_map(|it| it());
            let events = self.events.clone();
            let watching = disk.watch(&|| wanted().collect(), Box::new(move || events.add()));
            watches.running = watching.map(|watching| (watching, count));
            watches.not_before = now + LONGEST_SLEEP;
        }
        watches.running.as_ref().map(|_| count)
    }
}

impl Events {
    fn add(&self) {
        *self.count.lock() += 1;
        self.signal.notify_all();
    }

    fn wait_past(&self, count: u64, timeout: Duration) {
        drop(wait_while(&self.signal, self.count.lock(), timeout, |now| *now == count));
    }
}

impl fmt::Debug for Notifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notifier").finish_non_exhaustive()
    }
}
