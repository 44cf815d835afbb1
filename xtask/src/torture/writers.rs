//! Four writers, each of which runs one statekeep process after another, and a program that appends
//! to a log without statekeep.

use std::fs::OpenOptions;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use fastrand::Rng;

use super::ledger::{Fate, Ledger};
use super::store::Store;
use super::work::{BESIDE, Commit, Work};
use crate::Outcome;

pub const WRITERS: usize = 4;
const SIGKILL: i32 = 9;

pub struct Writers<'a> {
    store: &'a Store,
    ledger: &'a Ledger,
    running: [Mutex<Option<Child>>; WRITERS],
    is_stopping: AtomicBool,
    kills: AtomicU64,
}

impl<'a> Writers<'a> {
    /// Writes for as long as `torment` runs, then kills what is still running. Gives the number of
    /// processes that were killed.
    pub fn during(
        store: &'a Store,
        ledger: &'a Ledger,
        seed: u64,
        torment: impl FnOnce(&Writers) -> Outcome,
    ) -> Outcome<u64> {
        let (running, is_stopping, kills) = Default::default();
        let writers = &Writers { store, ledger, running, is_stopping, kills };
        thread::scope(|scope| {
            let start = |writer| scope.spawn(move || writers.keep_writing(writer, seed));
            let threads: Vec<_> = (0..=WRITERS).map(start).collect();
            let tormented = torment(writers);
            writers.is_stopping.store(true, SeqCst);
            (0..WRITERS).for_each(|writer| writers.kill(writer));
            for thread in threads {
                thread.join().or(Err("a writer panicked"))??;
            }
            tormented.map(|()| writers.kills.load(SeqCst))
        })
    }

    pub fn kill(&self, writer: usize) {
        if let Some(child) = &mut *self.slot(writer) {
            // It may have just ended by itself.
            let _ = child.kill();
        }
    }

    /// Whether a writer has met an error, which [`Writers::during`] will return.
    pub fn has_failed(&self) -> bool {
        self.is_stopping.load(SeqCst)
    }

    fn keep_writing(&self, writer: usize, seed: u64) -> Outcome {
        let mut random = Rng::with_seed(seed ^ writer as u64);
        while !self.is_stopping.load(SeqCst) && !self.ledger.is_closed() {
            let written = match writer {
                WRITERS => self.append_from_outside(),
                _ => self.commit(writer, &mut random),
            };
            written.inspect_err(|_| self.is_stopping.store(true, SeqCst))?;
        }
        Ok(())
    }

    /// As `echo >> log && sync log` would.
    fn append_from_outside(&self) -> Outcome {
        thread::sleep(Duration::from_millis(10));
        let commit = self.ledger.begin(WRITERS, Work::Outside);
        let log =
            OpenOptions::new().append(true).open(self.store.dir.join(format!("{BESIDE}.jsonl")));
        match log.and_then(|mut log| {
            log.write_all(commit.input().as_bytes()).and_then(|()| log.sync_data())
        }) {
            Ok(()) => self.ledger.settle(commit, Fate::Kept),
            Err(_) if self.ledger.is_closed() => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn commit(&self, writer: usize, random: &mut Rng) -> Outcome {
        let commit = self.ledger.begin(writer, Work::any(random));
        // A commit with a key is sent until it is answered.
        while self.run(commit, random)? {
            if commit.work != Work::Once || self.is_stopping.load(SeqCst) {
                break;
            }
        }
        Ok(())
    }

    /// Says whether the process was killed before its answer.
    fn run(&self, mut commit: Commit, random: &mut Rng) -> Outcome<bool> {
        let Commit { writer, work, .. } = commit;
        let mut child = self.store.start(&commit)?;
        let (mut input, answers) = (child.stdin.take(), child.stdout.take().ok_or("no stdout")?);
        let mut messages = child.stderr.take().ok_or("no stderr")?;
        *self.slot(writer) = Some(child);

        let mut answers = BufReader::new(answers).lines();
        let mut left = if matches!(work, Work::Record) { random.u32(1..60) } else { 1 };
        let mut is_answered = false;
        while let Some(pipe) = &mut input {
            // A killed process closes the pipe, which its exit status will explain.
            let _ = pipe.write_all(commit.input().as_bytes());
            left -= 1;
            input.take_if(|_| left == 0);
            let Some(answer) = answers.next().transpose()? else { break };
            let fate = if commit.found_nothing(&answer) { Fate::Absent } else { Fate::Kept };
            self.ledger.settle(commit, fate);
            is_answered = true;
            if left > 0 {
                commit = self.ledger.begin(writer, work);
            }
        }
        drop(input);

        let mut said = String::new();
        messages.read_to_string(&mut said)?;
        let status = self.slot(writer).take().ok_or("no process")?.wait()?;
        if status.signal() == Some(SIGKILL) {
            self.kills.fetch_add(1, SeqCst);
            return Ok(!is_answered);
        } else if commit.found_nothing(&said) {
            self.ledger.settle(commit, Fate::Absent);
        } else if work == Work::Erase && is_answered && status.code() == Some(1) {
            // It has listed a file that still holds the text, such as one that is in use.
        } else if !status.success() && (!self.ledger.is_closed() || status.code() == Some(101)) {
            return Err(format!("{commit:?} ended with {status}: {said}").into());
        }
        Ok(false)
    }

    fn slot(&self, writer: usize) -> MutexGuard<'_, Option<Child>> {
        self.running[writer].lock().expect("a panic ends the run")
    }
}
