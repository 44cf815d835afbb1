//! Works on many logs on every core, and gives the results in the logs' order.
//!
//! The logs are cut into turns, which go round the workers. Each worker has a short queue of its
//! own, so the reader knows where the next result is, and memory is bounded however slow it is.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::log::listing::Listed;
use crate::platform::threads::cores;
use crate::store::Store;
use crate::warning::Warning;

const MAX_WORKERS: usize = 16;
const TURN_LOGS: usize = 32;
const TURN_BYTES: u64 = 1 << 20;
const BATCH_BYTES: usize = 256 << 10;
const QUEUED_BATCHES: usize = 4;

/// Dropping it stops the workers.
pub(super) struct Workers<T> {
    store: Store,
    queues: Vec<Receiver<Batch<T>>>,
    threads: Vec<JoinHandle<()>>,
    stop: Arc<AtomicBool>,
    turn: usize,
    turns: usize,
    ready: std::vec::IntoIter<Outcome<T>>,
}

/// Warnings travel with the results, so that they come in order, and on the reader's thread.
enum Outcome<T> {
    Found(T),
    Warning(Box<Warning>),
}

struct Batch<T> {
    outcomes: Vec<Outcome<T>>,
    ends_turn: bool,
}

/// Where a worker puts what it finds.
pub(super) struct Sink<T> {
    queue: SyncSender<Batch<T>>,
    outcomes: Vec<Outcome<T>>,
    bytes: usize,
    /// Set once nobody wants more.
    pub stop: Arc<AtomicBool>,
}

impl<T: Send + 'static> Workers<T> {
    /// Each worker gets a copy of `work`. An error of it costs that log, and becomes a warning.
    pub fn start(
        store: &Store,
        logs: Vec<Listed>,
        work: impl FnMut(&Listed, &mut Sink<T>) -> Result<()> + Clone + Send + 'static,
    ) -> Result<Workers<T>> {
        let turns = turns_of(logs);
        let mut shares = vec![Vec::new(); cores(store.disk()).min(MAX_WORKERS).min(turns.len())];
        let (queues, threads, stop, turn, ready) = Default::default();
        let store = store.clone();
        let mut workers = Workers { store, queues, threads, stop, turn, turns: turns.len(), ready };
        for (number, turn) in turns.into_iter().enumerate() {
            let count = shares.len();
            shares[number % count].push(turn);
        }
        for share in shares {
            let (queue, receiver) = sync_channel(QUEUED_BATCHES);
            let sink = Sink { queue, outcomes: Vec::new(), bytes: 0, stop: workers.stop.clone() };
            let (thread, work) =
                (thread::Builder::new().name("statekeep-search".into()), work.clone());
            let thread = thread.spawn(move || sink.run(share, work));
            let failed = |cause| Error::io("start a thread to read", workers.store.dir(), cause);
            workers.threads.push(thread.map_err(failed)?);
            workers.queues.push(receiver);
        }
        Ok(workers)
    }
}

fn turns_of(logs: Vec<Listed>) -> Vec<Vec<Listed>> {
    let (mut turns, mut bytes) = (Vec::<Vec<Listed>>::new(), 0);
    for log in logs {
        if turns.last().is_none_or(|turn| turn.len() == TURN_LOGS || bytes >= TURN_BYTES) {
            turns.push(Vec::new());
            bytes = 0;
        }
        bytes += log.bytes;
        let last = turns.len() - 1;
        turns[last].push(log);
    }
    turns
}

impl<T> Workers<T> {
    /// Waits for one batch at most, and says whether `next` can now answer at once.
    pub fn wait(&mut self, timeout: Duration) -> bool {
        if self.is_ready() {
            return true;
        }
        for outcome in std::mem::take(&mut self.ready) {
            if let Outcome::Warning(warning) = outcome {
                self.store.warn(*warning);
            }
        }
        match self.queues[self.turn % self.queues.len()].recv_timeout(timeout) {
            Ok(batch) => self.accept(batch),
            Err(cause) => return cause == RecvTimeoutError::Disconnected,
        }
        self.is_ready()
    }

    fn is_ready(&self) -> bool {
        let is_found = |outcome: &Outcome<T>| matches!(outcome, Outcome::Found(_));
        self.turn == self.turns || self.ready.as_slice().iter().any(is_found)
    }

    fn accept(&mut self, batch: Batch<T>) {
        self.turn += usize::from(batch.ends_turn);
        self.ready = batch.outcomes.into_iter();
    }
}

impl<T> Iterator for Workers<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        loop {
            match self.ready.next() {
                Some(Outcome::Found(found)) => return Some(found),
                Some(Outcome::Warning(warning)) => self.store.warn(*warning),
                None if self.turn == self.turns => return None,
                None => {
                    let worker = self.turn % self.queues.len();
                    let Ok(batch) = self.queues[worker].recv() else {
                        // Only a panic ends a worker early, and it must not pass for the end.
                        self.turn = self.turns;
                        std::panic::resume_unwind(self.threads.remove(worker).join().err()?);
                    };
                    self.accept(batch);
                }
            }
        }
    }
}

impl<T> Drop for Workers<T> {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        self.queues.clear();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl<T> Sink<T> {
    /// `bytes` is about what `found` takes in memory.
    pub fn push(&mut self, found: T, bytes: usize) {
        self.add(Outcome::Found(found), bytes);
    }

    pub fn warn(&mut self, warning: Warning) {
        self.add(Outcome::Warning(warning.into()), 512);
    }

    /// Hands over what was found so far.
    pub fn flush(&mut self) {
        self.send(false);
    }

    fn add(&mut self, outcome: Outcome<T>, bytes: usize) {
        self.outcomes.push(outcome);
        self.bytes += bytes + size_of::<Outcome<T>>();
        if self.bytes >= BATCH_BYTES {
            self.send(false);
        }
    }

    fn send(&mut self, ends_turn: bool) {
        self.bytes = 0;
        // It fails only after `stop` is set.
        let _ = self.queue.send(Batch { outcomes: std::mem::take(&mut self.outcomes), ends_turn });
    }

    fn run(
        mut self,
        turns: Vec<Vec<Listed>>,
        mut work: impl FnMut(&Listed, &mut Sink<T>) -> Result<()>,
    ) {
        for turn in turns {
            for log in &turn {
                if self.stop.load(Ordering::Relaxed) {
                    return;
                }
                if let Err(error) = work(log, &mut self) {
                    self.warn(error.into());
                }
            }
            self.send(true);
        }
    }
}
