//! What the writers were told, and the check that the store agrees with it.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use serde_json::Value;

use super::store::{COUNTERS, Commit, LOGS, REGISTERS, Store, Work, record};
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
        let commit = Commit { number: book.commits.len() as u64, writer, work };
        book.commits.push((commit, Fate::Unknown));
        commit
    }

    pub fn settle(&self, commit: Commit, fate: Fate) {
        let mut book = self.book();
        if !book.is_closed {
            book.commits[commit.number as usize].1 = fate;
            book.acknowledged += u64::from(fate == Fate::Kept);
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
        let parts = read_logs(store)?;
        let mut transactions = 0;
        for (commit, fate) in &mut book.commits {
            let (found, whole) =
                (parts.get(&commit.number).map_or(0, |n| *n), commit.work.records());
            *fate = match (*fate, found) {
                _ if whole == 0 => continue,
                (Fate::Unknown | Fate::Absent, 0) => Fate::Absent,
                (Fate::Unknown | Fate::Kept, _) if found == whole => Fate::Kept,
                _ => return Err(format!("{commit:?} was {fate:?}, and has {found} records").into()),
            };
            transactions += u64::from(matches!(commit.work, Work::Transaction)) * found;
        }
        for name in COUNTERS {
            let counted = read_document(store, name)?["n"].as_u64().unwrap_or(0);
            if counted != transactions {
                return Err(format!("{name} counts {counted} of {transactions} entries").into());
            }
        }
        for name in REGISTERS {
            check_register(&mut book.commits, name, &read_document(store, name)?)?;
        }
        Ok(())
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.0.lock().expect("a panic ends the run")
    }
}

fn read_document(store: &Store, name: &str) -> Outcome<Value> {
    let value = store.document(name)?;
    if value != store.plain_document(name)? {
        return Err(format!("{name}.json does not hold {value}, which statekeep read").into());
    }
    Ok(value)
}

/// How many records each commit has in the logs. They must be unchanged, and in order.
fn read_logs(store: &Store) -> Outcome<BTreeMap<u64, u64>> {
    let mut parts = BTreeMap::new();
    for log in LOGS {
        let text = match store.ask(&format!("log read {log}")) {
            Err(error) if error.to_string().contains("not_found") => continue,
            text => text?,
        };
        for line in text.lines() {
            let found: Value = serde_json::from_str(line)?;
            let commit = found["commit"].as_u64().ok_or("a record has no commit")?;
            let part = parts.entry(commit).or_insert(0);
            if found != record(commit, *part) {
                return Err(format!("{log}: part {part} of commit {commit} is {line}").into());
            }
            *part += 1;
        }
    }
    Ok(parts)
}

fn check_register(commits: &mut [(Commit, Fate)], name: &str, register: &Value) -> Outcome {
    for (commit, fate) in commits {
        if !matches!(commit.work, Work::Set(doc) if doc == name) {
            continue;
        }
        let shown = register[format!("writer{}", commit.writer)].as_u64();
        *fate = match (*fate, shown.cmp(&Some(commit.number))) {
            (_, std::cmp::Ordering::Greater) => continue,
            (Fate::Unknown | Fate::Kept, std::cmp::Ordering::Equal) => Fate::Kept,
            (Fate::Unknown | Fate::Absent, std::cmp::Ordering::Less) => Fate::Absent,
            _ => return Err(format!("{commit:?} was {fate:?}, and {name} shows {shown:?}").into()),
        };
    }
    Ok(())
}
