//! What the store may hold, given all that its users were told.

use std::collections::BTreeMap;

use super::content::{Keys, SECRET, Serial, WITH_IDS};
use crate::{Code, State};

/// A store's content. Each value and record is known by its serial number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct World {
    pub documents: BTreeMap<&'static str, Keys>,
    /// Our own records. A log without any has no entry.
    pub logs: BTreeMap<&'static str, Vec<Serial>>,
    pub state: State,
    /// How many changes of state the audit log tells of.
    pub audited: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Commit {
    /// A value to set, or `None` to remove the document.
    pub edits: Vec<(&'static str, Option<Serial>)>,
    pub appends: Vec<(&'static str, Serial)>,
}

#[derive(Clone, Debug)]
pub(super) enum Change {
    Commit(Commit),
    /// These records leave a log, or with `None` all of them.
    Discard(&'static str, Option<Vec<Serial>>),
    Become(State),
    /// Nothing changes, but the logs become durable.
    Flush,
    /// A person's edit.
    Overwrite(&'static str, Keys),
    /// A person's deletion of a segment.
    Lose(&'static str, Vec<Serial>),
}

/// How many records were exact retries, or why the store's state refuses.
pub(super) type Answer = Result<u64, Code>;

/// What one step taught its caller.
#[derive(Clone, Debug)]
pub(super) enum Event {
    Nothing,
    Durable(Change, Answer),
    /// It is done, but a power cut may undo it.
    Volatile(Change, Answer),
    /// Any one of these happened, or none.
    Uncertain(Vec<Change>),
    SawDocument(&'static str, Option<Keys>),
    SawLog(&'static str, Vec<Serial>),
}

#[derive(Clone, Debug)]
pub(super) struct Model {
    /// What a reader may find now.
    pub live: Vec<World>,
    /// What else a power cut may leave.
    pub fallen: Vec<World>,
}

impl World {
    pub fn empty() -> World {
        let (documents, logs) = Default::default();
        World { documents, logs, state: State::Active, audited: 0 }
    }

    fn after(&self, change: &Change) -> (World, Answer) {
        let mut next = self.clone();
        let answer = next.apply(change);
        next.logs.retain(|_, records| !records.is_empty());
        (next, answer)
    }

    fn apply(&mut self, change: &Change) -> Answer {
        use State::{Active, Archived, Held, Purged};
        match change {
            Change::Flush => {}
            Change::Overwrite(name, keys) => drop(self.documents.insert(name, keys.clone())),
            Change::Lose(log, records) => self.discard(log, Some(records)),
            Change::Become(next) => match (self.state, next) {
                (Active, Held | Archived)
                | (Held, Active | Archived)
                | (Held | Archived, Purged) => {
                    (self.state, self.audited) = (*next, self.audited + 1);
                    if *next == Purged {
                        self.documents.retain(|name, _| *name == SECRET);
                        self.logs.clear();
                    }
                }
                _ => return Err(self.refusal()),
            },
            Change::Commit(commit) if commit.is_secret() || self.state == Active => {
                return Ok(self.commit(commit));
            }
            Change::Discard(log, records) if self.state == Active => {
                self.discard(log, records.as_ref());
            }
            Change::Commit(_) | Change::Discard(..) => return Err(self.refusal()),
        }
        Ok(0)
    }

    fn commit(&mut self, commit: &Commit) -> u64 {
        let is_new = |(log, record): &&(&str, Serial)| {
            *log != WITH_IDS || self.logs.get(log).is_none_or(|known| !known.contains(record))
        };
        let new: Vec<_> = commit.appends.iter().filter(is_new).collect();
        let retries = (commit.appends.len() - new.len()) as u64;
        if retries > 0 && new.is_empty() {
            return retries;
        }
        for (log, record) in new {
            self.logs.entry(log).or_default().push(*record);
        }
        for (name, value) in &commit.edits {
            match value {
                Some(value) => {
                    self.documents.entry(name).or_default().insert(value.key(), *value);
                }
                None => drop(self.documents.remove(name)),
            }
        }
        retries
    }

    fn discard(&mut self, log: &'static str, doomed: Option<&Vec<Serial>>) {
        let records = self.logs.entry(log).or_default();
        records.retain(|record| doomed.is_some_and(|doomed| !doomed.contains(record)));
    }

    fn refusal(&self) -> Code {
        self.state.refusal("/".as_ref()).code()
    }
}

impl Commit {
    pub fn is_secret(&self) -> bool {
        matches!(self.edits[..], [(SECRET, _)])
    }
}

impl Model {
    pub fn of(world: World) -> Model {
        Model { live: vec![world], fallen: Vec::new() }
    }

    /// If `live` is empty afterwards, the event contradicts what came before.
    pub fn record(&mut self, event: &Event) {
        let after = |worlds: &[World], change| -> Vec<World> {
            worlds.iter().map(|world| world.after(change).0).collect()
        };
        match event {
            Event::Nothing => {}
            Event::SawDocument(name, keys) => {
                self.live.retain(|world| world.documents.get(name) == keys.as_ref());
            }
            Event::SawLog(name, records) => {
                self.live.retain(|world| world.logs.get(name).unwrap_or(&Vec::new()) == records);
            }
            Event::Durable(change, answer) => {
                self.live.retain(|world| world.after(change).1 == *answer);
                let live = after(&self.live, change);
                let before = std::mem::replace(&mut self.live, live);
                if answer.is_ok() {
                    self.fallen = after(&self.fallen, change);
                    self.make_durable(change, &before);
                }
            }
            Event::Volatile(change, answer) => {
                self.live.retain(|world| world.after(change).1 == *answer);
                self.fallen.extend(after(&self.fallen, change));
                let live = after(&self.live, change);
                self.fallen.extend(std::mem::replace(&mut self.live, live));
            }
            Event::Uncertain(changes) => {
                let Model { live, fallen } = self.clone();
                for change in changes {
                    self.live.extend(after(&live, change));
                    self.fallen.extend(after(&fallen, change));
                }
                self.fallen.extend(self.live.clone());
            }
        }
        self.drop_repeats();
    }

    /// No power cut can now take back the files that the change wrote.
    fn make_durable(&mut self, change: &Change, before: &[World]) {
        let (documents, logs): (Vec<&str>, Vec<&str>) = match change {
            Change::Commit(commit) => (
                commit.edits.iter().map(|edit| edit.0).collect(),
                commit.appends.iter().map(|append| append.0).collect(),
            ),
            Change::Overwrite(name, _) => (vec![name], vec![]),
            Change::Flush => (vec![], super::content::LOGS.to_vec()),
            Change::Discard(log, _) => (vec![], vec![log]),
            Change::Become(_) | Change::Lose(..) => (vec![], vec![]),
        };
        // A change that changes nothing writes nothing.
        let is_written = |name: &&&str| {
            let mut worlds = before.iter().zip(&self.live);
            worlds.all(|(old, new)| old.documents.get(*name) != new.documents.get(*name))
        };
        let documents: Vec<_> = documents.iter().filter(is_written).collect();
        let has_state = !matches!(change, Change::Overwrite(..) | Change::Lose(..))
            && !matches!(change, Change::Commit(commit) if commit.is_secret());
        self.fallen.retain(|fallen| {
            self.live.iter().any(|live| {
                documents
                    .iter()
                    .all(|name| live.documents.get(*name) == fallen.documents.get(*name))
                    && logs.iter().all(|name| live.logs.get(name) == fallen.logs.get(name))
                    && (!has_state || live.audited == fallen.audited)
            })
        });
    }

    pub fn cut_power(&mut self) {
        self.live.append(&mut self.fallen);
        self.drop_repeats();
    }

    /// What was never durable may be gone, as after a power cut, or may still go.
    pub fn allow_undoing(&mut self) {
        self.live.extend(self.fallen.clone());
        self.drop_repeats();
    }

    /// Also allows whatever `other` does.
    pub fn widen(&mut self, other: Model) {
        if self.live.is_empty() {
            *self = other;
        } else if !other.live.is_empty() {
            self.live.extend(other.live);
            self.fallen.extend(other.fallen);
            self.drop_repeats();
        }
    }

    fn drop_repeats(&mut self) {
        for worlds in [&mut self.live, &mut self.fallen] {
            for world in std::mem::take(worlds) {
                if !worlds.contains(&world) {
                    worlds.push(world);
                }
            }
        }
    }
}
