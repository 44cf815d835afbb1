//! What the processes of a seeded run are asked to do.

use std::cmp::Ordering;

use fastrand::Rng;

use super::Simulation;
use super::content::Serial;
use super::names::{
    DOCUMENTS, FILES, Kind, LOGS, LOGS_WITH_IDS, MOUNTED, Name, SECRET, WITH_IDS, target_of,
};
use super::process::Action;
use super::world::{Commit, Operation, Reply, World};
use crate::State;

/// Each run leaves out some files and some kinds of work, so that the rest meet more often.
pub(super) struct Workload {
    random: Rng,
    documents: Vec<Name>,
    logs: Vec<Name>,
    files: Vec<Name>,
    has_buffering: bool,
    has_empty_files: bool,
    has_packing: bool,
    /// The percentage of actions that are drawn from every operation, not just edits and appends.
    mixed_share: u32,
    /// The commits that can be retried exactly, by their records' ids or by their key.
    retriable: Vec<Commit>,
}

impl Workload {
    pub fn new(mut random: Rng) -> Workload {
        let mut some_of = |names: &[Name]| {
            let count = random.usize(1..=names.len().min(4));
            let mut chosen = random.choose_multiple(names.iter().copied(), count);
            // An alias is of most use beside its target.
            chosen.extend(chosen.clone().into_iter().map(target_of));
            chosen
        };
        Workload {
            documents: some_of(&DOCUMENTS),
            logs: some_of(&[&LOGS[..], &[WITH_IDS; 2]].concat()),
            files: some_of(&FILES),
            has_buffering: random.u8(..3) == 0,
            has_empty_files: random.u8(..4) == 0,
            has_packing: random.u8(..3) == 0,
            mixed_share: [0, 15, 30, 60][random.usize(..4)],
            retriable: Vec::new(),
            random,
        }
    }

    pub fn action(&mut self, simulation: &mut Simulation) -> Action {
        let is_held = simulation.model.live.iter().any(|world| world.state == State::Held);
        if is_held && self.random.bool() {
            return Action::Become(State::Active);
        }
        match self.random.u32(..100) {
            0..8 if self.has_packing => return Action::Pack(self.name(Kind::Log)),
            8..10 if self.has_packing => return Action::Tidy,
            10 if simulation.past.has_appended => return Action::Erase,
            _ => {}
        }
        if self.random.u32(..100) < self.mixed_share {
            return self.mixed_action(simulation);
        }
        let log = self.name(Kind::Log);
        match self.random.u32(..100) {
            0..15 => self.edits_and_appends(simulation, 1, 0),
            15..30 => self.edits_and_appends(simulation, 0, 1),
            30..50 => {
                let (edits, appends) = (self.random.usize(..3), self.random.usize(1..4));
                self.edits_and_appends(simulation, edits, appends)
            }
            50..52 => self.edits_and_appends(simulation, 2, 0),
            52 => self.edits_and_appends(simulation, 4, 12),
            53..58 => {
                let count = self.random.usize(2..16);
                self.remember(Commit::of(
                    (0..count).map(|_| Operation::Append(log, simulation.serial())),
                ))
            }
            58..64 if !self.retriable.is_empty() => {
                let mut commit = self.retriable[self.retriable.len().saturating_sub(3)].clone();
                if let Some((_, request)) = commit.once.as_mut().filter(|_| self.one_in(5)) {
                    *request = simulation.serial();
                }
                Action::Commit(commit)
            }
            64..66 if !self.retriable.is_empty() => Action::Commit(self.retriable.pop().unwrap()),
            66..68 => Action::Commit(Commit::of([Operation::Set(SECRET, simulation.serial())])),
            68..71 => Action::Flush,
            71..74 => Action::Close,
            74..76 => Action::Prune,
            76 => Action::Repair(log),
            77 => Action::Commit(Commit::of([Operation::Remove(log)])),
            78..80 => Action::Become(State::Held),
            80..92 if self.has_buffering => {
                let serial = simulation.serial();
                self.remember(Commit::of([Operation::Append(log, serial)]));
                Action::Buffered(log, serial)
            }
            92 => Action::Nested(log),
            other if other % 2 == 0 => Action::Read(self.name(Kind::Document)),
            _ => Action::Read(log),
        }
    }

    fn edits_and_appends(
        &mut self,
        simulation: &mut Simulation,
        edits: usize,
        appends: usize,
    ) -> Action {
        let mut commit = Commit::default();
        for name in self.random.choose_multiple(self.documents.clone(), edits) {
            let exists = simulation.model.live[0].get(name).is_some();
            commit.operations.push(match exists && name != MOUNTED && self.one_in(8) {
                true => Operation::Remove(name),
                false => Operation::Set(name, simulation.serial()),
            });
        }
        let append = |_| Operation::Append(self.name(Kind::Log), simulation.serial());
        commit.operations.extend((0..appends).map(append));
        self.remember(commit)
    }

    fn remember(&mut self, commit: Commit) -> Action {
        let has_ids = |(log, _)| LOGS_WITH_IDS.contains(&log);
        if commit.appends().next().is_some() && commit.appends().all(has_ids) {
            self.retriable.push(commit.clone());
        }
        Action::Commit(commit)
    }

    fn mixed_action(&mut self, simulation: &mut Simulation) -> Action {
        let count = match self.random.u32(..20) {
            0 => return Action::Read(self.name(Kind::File)),
            1 => {
                let earlier = simulation.past.file_contents.iter().copied().collect();
                return Action::Undo(self.name(Kind::File), earlier);
            }
            2..10 => 1,
            _ => self.random.usize(2..8),
        };
        let mut world =
            simulation.model.live[self.random.usize(..simulation.model.live.len())].clone();
        // Operations on one kind of file build on each other more often.
        let only = self.one_in(2).then(|| self.kind());
        let mut commit = Commit::default();
        while commit.operations.len() < count {
            let kind = only.unwrap_or_else(|| self.kind());
            let operation = self.operation(kind, &world, simulation.serial());
            let mut next = world.clone();
            let is_valid = next.operate(operation, &mut Reply::default()).is_ok();
            let needs_company =
                matches!(operation, Operation::Get(_)) && commit.operations.is_empty();
            if (is_valid || self.one_in(25)) && !needs_company {
                commit.operations.push(operation);
                world = next;
            }
        }
        if self.one_in(4) {
            commit.once = Some((simulation.serial(), simulation.serial()));
            self.retriable.push(commit.clone());
        }
        Action::Commit(commit)
    }

    fn operation(&mut self, kind: Kind, world: &World, unused: Serial) -> Operation {
        let name = self.name(kind);
        let record = self.random.choice(world.records(name)).copied().unwrap_or(unused);
        let other = match kind {
            _ if self.one_in(2) => self.name(kind),
            Kind::Document => DOCUMENTS[self.random.usize(..DOCUMENTS.len())],
            Kind::Log => LOGS[self.random.usize(..LOGS.len())],
            Kind::File => FILES[self.random.usize(..FILES.len())],
        };
        let (from, to) = if self.one_in(2) { (name, other) } else { (other, name) };
        match (self.random.u32(..16), kind) {
            (0..2, _) if from != MOUNTED => Operation::Remove(from),
            (2..7, _) if from != MOUNTED => Operation::Rename(from, to),
            (7..9, _) => Operation::Copy(from, to),
            (_, Kind::Document) => Operation::Set(name, unused),
            (9..11, Kind::Log) => {
                let orderings = [Ordering::Less, Ordering::Equal, Ordering::Greater];
                Operation::Delete(name, orderings[self.random.usize(..3)], record)
            }
            (11..13, Kind::Log) if LOGS_WITH_IDS.contains(&name) => {
                Operation::Replace(name, record.revised(unused))
            }
            (_, Kind::Log) => Operation::Append(name, unused),
            (9, Kind::File) => Operation::Get(name),
            (10, Kind::File) if self.has_empty_files => Operation::Put(name, Serial::EMPTY),
            (_, Kind::File) => Operation::Put(name, unused),
        }
    }

    fn kind(&mut self) -> Kind {
        [Kind::Document, Kind::File, Kind::Log, Kind::Log][self.random.usize(..4)]
    }

    pub fn name(&mut self, kind: Kind) -> Name {
        let names = match kind {
            Kind::Document => &self.documents,
            Kind::Log => &self.logs,
            Kind::File => &self.files,
        };
        names[self.random.usize(..names.len())]
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }
}
