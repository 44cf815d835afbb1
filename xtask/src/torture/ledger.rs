//! What the writers were told.

use std::sync::{Mutex, MutexGuard};

use super::check::{check, whole_files};
use super::store::Store;
use super::work::{Commit, Work};
use crate::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It may be whole or absent.
    Unknown,
    Kept,
    Absent,
}

#[derive(Default)]
pub struct Ledger(Mutex<Book>);

#[derive(Default)]
struct Book {
    commits: Vec<(Commit, Fate)>,
    acknowledged: u64,
    /// A cut has begun, so whatever a writer hears now proves nothing.
    is_closed: bool,
}

impl Ledger {
    pub fn begin(&self, writer: usize, work: Work) -> Commit {
        let mut book = self.book();
        let mut kept = book.commits.iter_mut().filter(|(_, fate)| *fate == Fate::Kept);
        let work = match work {
            Work::Copy(_) => {
                Work::Copy(kept.filter(|it| it.0.work.is_transaction()).count() as u64)
            }
            Work::Delete(_) => {
                match kept.rfind(|it| matches!(it.0.work, Work::Record | Work::Batch(_))) {
                    Some((doomed, fate)) => {
                        *fate = Fate::Unknown;
                        Work::Delete(doomed.number)
                    }
                    None => Work::Transaction,
                }
            }
            other => other,
        };
        let commit = Commit { number: book.commits.len() as u64, writer, work };
        book.commits.push((commit, Fate::Unknown));
        commit
    }

    pub fn settle(&self, commit: Commit, fate: Fate) {
        let mut book = self.book();
        if !book.is_closed {
            book.commits[commit.number as usize].1 = fate;
            book.acknowledged += u64::from(fate == Fate::Kept && commit.work != Work::Outside);
            if let Work::Delete(doomed) = commit.work {
                book.commits[doomed as usize].1 = match fate {
                    Fate::Kept => Fate::Absent,
                    Fate::Absent => Fate::Kept,
                    Fate::Unknown => Fate::Unknown,
                };
            }
        }
    }

    /// Takes no more acknowledgements until the next check.
    pub fn close(&self) {
        self.book().is_closed = true;
    }

    pub fn is_closed(&self) -> bool {
        self.book().is_closed
    }

    pub fn acknowledged(&self) -> u64 {
        self.book().acknowledged
    }

    /// Compares a store that nobody is writing. What it shows now, it must show from now on.
    pub fn check(&self, store: &Store) -> Outcome {
        let mut book = self.book();
        book.is_closed = false;
        check(store, &mut book.commits)
    }

    /// Plain files are whole even before a recovery.
    pub fn check_files_are_whole(&self, store: &Store) -> Outcome {
        whole_files(store, &self.book().commits).map(drop)
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.0.lock().expect("a panic ends the run")
    }
}
