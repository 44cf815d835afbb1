//! What the store may hold, given all that its users were told.

use super::content::{Content, THEIRS};
use super::names::{self, LOGS, Name, SECRET, WITH_IDS};
use super::world::{Answer, Change, Operation, Reply, World};

/// What one step taught its caller.
#[derive(Clone, Debug)]
pub(super) enum Event {
    Nothing,
    /// The person's key is in no file. None of our own records has changed.
    Erased,
    Durable(Change, Answer),
    /// It is done, but a power cut may undo it.
    Volatile(Change, Answer),
    /// Any one of these happened, or none.
    Uncertain(Vec<Change>),
    Saw(Name, Option<Content>),
}

#[derive(Clone, Debug)]
pub(super) struct Model {
    /// What a reader may find now.
    pub live: Vec<World>,
    /// What else a power cut may leave.
    pub fallen: Vec<World>,
}

impl Model {
    pub fn of(world: World) -> Model {
        Model { live: vec![world], fallen: Vec::new() }
    }

    pub fn allows(&self, found: &World) -> bool {
        self.live.iter().any(|world| world.looks_like(found))
    }

    /// If `live` is empty afterwards, the event contradicts what came before.
    pub fn record(&mut self, event: &Event) {
        let after = |worlds: &[World], change| -> Vec<World> {
            worlds.iter().map(|world| world.after(change).0).collect()
        };
        match event {
            Event::Nothing | Event::Erased => return,
            Event::Saw(name, content) => {
                self.live.retain(|world| world.read(name) == content.as_ref());
            }
            // The original must be durable, so no power cut leaves a store without its key.
            Event::Durable(change, answer @ Ok(Reply { is_replayed: true, .. })) => {
                self.live.retain(|world| world.may_answer(change, answer));
                let Change::Commit(commit) = change else { unreachable!() };
                self.fallen.retain(|it| {
                    commit.once.is_some_and(|(key, _)| it.requests.contains_key(&key))
                });
            }
            Event::Durable(change, answer) => {
                self.live.retain(|world| world.may_answer(change, answer));
                let live = after(&self.live, change);
                let before = std::mem::replace(&mut self.live, live);
                if answer.is_ok() {
                    let fallen = after(&self.fallen, change);
                    let earlier = std::mem::replace(&mut self.fallen, fallen);
                    self.make_durable(change, &before);
                    self.leave_sources_unsynced(change, &before, &earlier);
                }
            }
            Event::Volatile(change, answer) => {
                self.live.retain(|world| world.may_answer(change, answer));
                self.fallen.extend(after(&self.fallen, change));
                let live = after(&self.live, change);
                self.fallen.extend(std::mem::replace(&mut self.live, live));
            }
            Event::Uncertain(changes) => {
                let (before, earlier) = (self.live.clone(), self.fallen.clone());
                for worlds in [&mut self.live, &mut self.fallen] {
                    let changed: Vec<_> = changes.iter().flat_map(|it| after(worlds, it)).collect();
                    worlds.extend(changed);
                }
                self.fallen.extend(self.live.clone());
                changes.iter().for_each(|it| self.leave_sources_unsynced(it, &before, &earlier));
            }
        }
        self.drop_repeats();
    }

    /// No power cut can now take back the files that the change wrote.
    fn make_durable(&mut self, change: &Change, before: &[World]) {
        // A change that changes nothing writes nothing.
        let is_written = |name: &Name| {
            before.iter().zip(&self.live).all(|(old, new)| old.get(name) != new.get(name))
        };
        let written: Vec<_> = names::all().chain([SECRET]).filter(is_written).collect();
        let (written, synced_logs, has_state) = match change {
            Change::Commit(commit) => {
                (written, commit.appends().map(|(log, _)| log).collect(), !commit.is_secret())
            }
            Change::Flush => (vec![], LOGS.to_vec(), true),
            Change::Prune(_) => (vec![], vec![WITH_IDS], true),
            Change::Become(_) => (vec![], vec![], true),
            Change::Overwrite(..) => (written, vec![], false),
            Change::Lose(_) | Change::Touch(_) => (vec![], vec![], false),
        };
        self.fallen.retain(|fallen| {
            self.live.iter().any(|live| {
                written.iter().all(|name| live.get(name) == fallen.get(name))
                    && synced_logs.iter().all(|log| live.records(log) == fallen.records(log))
                    && (!has_state || live.audited == fallen.audited)
            })
        });
    }

    /// A copy does not sync its source, so a power cut may still undo a person's edit there.
    fn leave_sources_unsynced(&mut self, change: &Change, before: &[World], fallen: &[World]) {
        let Change::Commit(commit) = change else { return };
        for operation in &commit.operations {
            let Operation::Copy(source, _) = *operation else { continue };
            let Some(old) = before.first() else { return };
            let (name, new) = (old.resolve(source), old.after(change).0);
            let theirs = |world: &World| match world.get(name) {
                Some(Content::Document(keys)) => keys.get(THEIRS).copied(),
                _ => None,
            };
            let undone = fallen.iter().filter(|it| theirs(it) != theirs(old));
            let undone: Vec<_> = undone.filter(|_| old.get(name) == new.get(name)).collect();
            for world in [&self.live[..], &self.fallen].concat() {
                for earlier in &undone {
                    let mut world = world.clone();
                    world.contents.remove(name);
                    world.contents.extend(earlier.get(name).map(|it| (name, it.clone())));
                    self.fallen.push(world);
                }
            }
        }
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
