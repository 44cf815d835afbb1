//! One content of a store, and what each change must make of it.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use super::content::{Content, Keys, Serial};
use super::names::{self, Kind, LOGS_WITH_IDS, MIRRORED, Name, SECRET, WITH_IDS};
use crate::{Code, State};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct World {
    /// What exists, under the name that is no alias.
    pub contents: BTreeMap<Name, Content>,
    /// The names that are links or lie in a linked folder.
    pub links: BTreeSet<Name>,
    pub state: State,
    /// How many changes of state the audit log tells of.
    pub audited: usize,
    /// The idempotency keys that are used, each with its request. No reader sees them.
    pub requests: BTreeMap<Serial, Serial>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Commit {
    /// An idempotency key, and the request that it is given with.
    pub once: Option<(Serial, Serial)>,
    pub operations: Vec<Operation>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Set(Name, Serial),
    Append(Name, Serial),
    Put(Name, Serial),
    Get(Name),
    Remove(Name),
    Rename(Name, Name),
    Copy(Name, Name),
    /// The records whose id compares so with that of the serial.
    Delete(Name, Ordering, Serial),
    /// The record that has the serial's id.
    Replace(Name, Serial),
}

#[derive(Clone, Debug)]
pub(super) enum Change {
    Commit(Commit),
    /// The segments with these records are pruned.
    Prune(Vec<Serial>),
    Become(State),
    /// Nothing changes, but the logs become durable.
    Flush,
    /// A log gets a file, if it has none.
    Touch(Name),
    /// A person's edit, and whether it went through a link out of the store.
    Overwrite(Name, Keys, bool),
    /// A person's deletion of the segment with these records.
    Lose(Vec<Serial>),
}

/// What the caller of a change is told.
pub(super) type Answer = Result<Reply, Code>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Reply {
    /// How many records were exact retries.
    pub retries: u64,
    pub deleted: u64,
    pub is_replayed: bool,
    /// What each `Get` found.
    pub files: Vec<Option<Serial>>,
}

impl World {
    pub fn empty() -> World {
        let (contents, links, requests) = Default::default();
        World { contents, links, state: State::Active, audited: 0, requests }
    }

    pub fn resolve(&self, name: Name) -> Name {
        if self.links.contains(name) { names::target_of(name) } else { name }
    }

    fn is_link(&self, name: Name) -> bool {
        name != MIRRORED && self.links.contains(name)
    }

    /// Such a log is declared in the manifest, so it is never `not_found` for lack of a file.
    fn has_ids(&self, log: Name) -> bool {
        LOGS_WITH_IDS.contains(&self.resolve(log))
    }

    pub fn get(&self, name: Name) -> Option<&Content> {
        self.contents.get(self.resolve(name))
    }

    /// As `get`, for a reader, to whom a log without our records is as good as none.
    pub fn read(&self, name: Name) -> Option<&Content> {
        self.get(name).filter(|content| **content != Content::Log(Vec::new()))
    }

    pub fn records(&self, log: Name) -> &[Serial] {
        if let Some(Content::Log(records)) = self.get(log) { records } else { &[] }
    }

    pub fn looks_like(&self, other: &World) -> bool {
        (&self.contents, &self.links, self.state, self.audited)
            == (&other.contents, &other.links, other.state, other.audited)
    }

    /// A change that is refused changes nothing.
    pub fn after(&self, change: &Change) -> (World, Answer) {
        let mut next = self.clone();
        let answer = next.apply(change);
        (if answer.is_ok() { next } else { self.clone() }, answer)
    }

    /// Where both the store's state and the files refuse a change, either may be named.
    pub fn may_answer(&self, change: &Change, answer: &Answer) -> bool {
        let active = || World { state: State::Active, ..self.clone() };
        self.after(change).1 == *answer
            || answer.is_err()
                && matches!(change, Change::Commit(_))
                && active().apply(change) == *answer
    }

    fn apply(&mut self, change: &Change) -> Answer {
        use State::{Active, Archived, Held, Purged};
        match change {
            Change::Flush => {}
            Change::Touch(log) => drop(self.log(log)),
            // The link's removal was committed, so the edit is in a file that is not the store's.
            Change::Overwrite(name, _, true) if !self.is_link(name) => {}
            Change::Overwrite(name, keys, _) => {
                self.contents.insert(self.resolve(name), Content::Document(keys.clone()));
            }
            Change::Become(next) => match (self.state, next) {
                (Active, Held | Archived)
                | (Held, Active | Archived)
                | (Held | Archived, Purged) => {
                    (self.state, self.audited) = (*next, self.audited + 1);
                    if *next == Purged {
                        self.contents.retain(|name, _| *name == SECRET);
                        self.links.clear();
                    }
                }
                _ => return Err(self.refusal()),
            },
            Change::Commit(commit) if commit.is_secret() || self.state == Active => {
                return self.commit(commit);
            }
            Change::Commit(_) => return Err(self.refusal()),
            Change::Prune(_) if self.state != Active => return Err(self.refusal()),
            Change::Prune(gone) | Change::Lose(gone) => {
                if let Some(Content::Log(records)) = self.contents.get_mut(WITH_IDS) {
                    records.retain(|record| !gone.contains(record));
                }
            }
        }
        Ok(Reply::default())
    }

    fn commit(&mut self, commit: &Commit) -> Answer {
        let mut reply = Reply::default();
        if let Some((key, request)) = commit.once {
            match self.requests.insert(key, request) {
                Some(first) if first == request => return Ok(Reply { is_replayed: true, ..reply }),
                Some(_) => return Err(Code::IdConflict),
                None => {}
            }
        }
        let mut next = self.clone();
        for operation in &commit.operations {
            next.operate(*operation, &mut reply)?;
        }
        // A commit whose records are all exact retries is itself a retry.
        if reply.retries == 0 || reply.retries < commit.appends().count() as u64 {
            *self = next;
        }
        reply.deleted *= u64::from(commit.counts_deletions());
        Ok(reply)
    }

    pub fn operate(&mut self, operation: Operation, reply: &mut Reply) -> Result<(), Code> {
        let existing = |name| self.get(name).cloned().ok_or(Code::NotFound);
        match operation {
            Operation::Set(name, value) => {
                let empty = Content::Document(Keys::new());
                if let Content::Document(keys) =
                    self.contents.entry(self.resolve(name)).or_insert(empty)
                {
                    keys.insert(value.key(), value);
                }
            }
            Operation::Append(log, record) => match self.find(log, record) {
                Some(at) if self.records(log)[at] == record => reply.retries += 1,
                Some(_) => return Err(Code::IdConflict),
                None => self.log(log).push(record),
            },
            Operation::Put(name, serial) => {
                self.contents.insert(self.resolve(name), Content::File(serial));
            }
            Operation::Get(name) => reply.files.push(match self.get(name) {
                Some(Content::File(serial)) => Some(*serial),
                _ => None,
            }),
            Operation::Remove(name) => {
                if Kind::of(name) == Kind::Log && !self.is_link(name) && !self.has_ids(name) {
                    existing(name)?;
                }
                // A link's target stays, but is no longer the store's if it lies outside.
                if self.is_link(name) {
                    self.links.remove(name);
                }
                self.contents.remove(self.resolve(name));
            }
            Operation::Copy(from, to) => {
                let content = existing(from)?;
                if self.contents.insert(self.resolve(to), content).is_some() || self.is_link(to) {
                    return Err(Code::Exists);
                }
            }
            Operation::Rename(from, _) if self.is_link(from) => return Err(Code::Invalid),
            Operation::Rename(from, to) => {
                self.operate(Operation::Copy(from, to), reply)?;
                self.operate(Operation::Remove(from), reply)?;
            }
            Operation::Delete(log, ..) if self.has_ids(log) && self.get(log).is_none() => {}
            Operation::Delete(log, ordering, pivot) => {
                existing(log)?;
                let is_doomed = |record: &mut Serial| record.id().cmp(&pivot.id()) == ordering;
                reply.deleted += self.log(log).extract_if(.., is_doomed).count() as u64;
            }
            Operation::Replace(log, record) => {
                let at = self.find(log, record).ok_or(Code::NotFound)?;
                self.log(log)[at] = record;
            }
        }
        Ok(())
    }

    /// Where a log with ids has a record with this one's id.
    pub fn find(&self, log: Name, record: Serial) -> Option<usize> {
        let id = self.has_ids(log).then(|| record.id())?;
        self.records(log).iter().position(|known| known.id() == id)
    }

    fn log(&mut self, name: Name) -> &mut Vec<Serial> {
        match self.contents.entry(self.resolve(name)).or_insert(Content::Log(Vec::new())) {
            Content::Log(records) => records,
            _ => panic!("{name} is not a log"),
        }
    }

    fn refusal(&self) -> Code {
        self.state.refusal("/".as_ref()).code()
    }
}

impl Commit {
    pub fn of(operations: impl IntoIterator<Item = Operation>) -> Commit {
        Commit { once: None, operations: operations.into_iter().collect() }
    }

    pub fn is_secret(&self) -> bool {
        matches!(self.operations[..], [Operation::Set(SECRET, _)])
    }

    /// Records that are deleted from a log which is also copied or removed have no one count.
    pub fn counts_deletions(&self) -> bool {
        !self.operations.iter().any(|operation| {
            matches!(operation, Operation::Copy(name, _) | Operation::Remove(name) if Kind::of(name) == Kind::Log)
        })
    }

    pub fn appends(&self) -> impl Iterator<Item = (Name, Serial)> {
        self.operations.iter().filter_map(|operation| match *operation {
            Operation::Append(log, record) => Some((log, record)),
            _ => None,
        })
    }
}
