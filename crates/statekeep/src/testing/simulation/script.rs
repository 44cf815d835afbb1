//! The run that a seed stands for.

use std::io::ErrorKind;
use std::time::Duration;

use fastrand::Rng;

use super::content;
use super::names::{Kind, WITH_IDS};
use super::person::Meddling;
use super::process::Action;
use super::workload::Workload;
use super::world::Operation;
use super::{Intruder, NEVER, Setting, Simulation};
use crate::State;
use crate::platform::disk::SyncSite;
use crate::testing::disk::{Aim, Fault, System};

const SYSTEMS: [System; 6] =
    [System::Posix, System::Linux, System::Nfs, System::MacOs, System::Ntfs, System::Fat];
const STEPS: u32 = 60;
/// Past this many possibilities, the run finds out which is true.
const MAX_WORLDS: usize = 24;

/// Each run leaves out some kinds of trouble, so that the rest meet more often.
pub(super) struct Script {
    pub simulation: Simulation,
    workload: Workload,
    has_person: bool,
    has_errors: bool,
    /// One step in this many has a fault.
    fault_odds: u32,
}

impl Script {
    pub fn new(seed: u64) -> Script {
        let mut random = Rng::with_seed(seed);
        let mut sometimes = || random.u8(..4) == 0;
        let lacks_exchange = sometimes();
        let system = match (sometimes() && sometimes(), !sometimes() && !sometimes()) {
            (true, _) => System::Fat,
            (false, true) => System::Linux,
            (false, false) => SYSTEMS[(seed % SYSTEMS.len() as u64) as usize],
        };
        let setting = Setting {
            lacks_exchange,
            system: named_system().unwrap_or(system),
            is_linked: !sometimes(),
            has_linked_log: sometimes(),
            is_mounted: sometimes(),
            is_crowded: sometimes(),
            ignores_case: sometimes(),
        };
        Script {
            simulation: Simulation::new(seed, setting),
            workload: Workload::new(random.fork()),
            has_person: random.bool(),
            has_errors: random.bool(),
            fault_odds: random.u32(2..6),
        }
    }

    pub fn run(&mut self) {
        self.run_for(STEPS);
        if self.one_in(4) && !self.simulation.setting.is_mounted {
            let first = if self.one_in(2) { State::Held } else { State::Archived };
            for state in [first, State::Purged] {
                let faults = if self.one_in(2) { self.faults(true) } else { Vec::new() };
                self.simulation.step(0, &Action::Become(state), faults, None);
            }
        }
        self.simulation.cut_power();
        self.simulation.check(Some(0));
    }

    pub fn run_for(&mut self, steps: u32) {
        for _ in 0..steps {
            self.take_turn();
            let model = &self.simulation.model;
            if model.live.len() + model.fallen.len() > MAX_WORLDS {
                self.simulation.cut_power();
                self.simulation.check(None);
            }
        }
    }

    fn take_turn(&mut self) {
        let slot = self.slot();
        match self.random().u32(..100) {
            0..5 => self.simulation.cut_power(),
            5..7 => self.simulation.kill(slot),
            7..11 => self.simulation.check(Some(slot)),
            11..13 => self.simulation.check(None),
            13 => self.simulation.check_after_cut(),
            14..18 => self.simulation.machine.advance(Duration::from_millis(100)),
            18..21 if self.has_errors => {
                let (room, renames) = (self.random().usize(..3000), self.random().u32(..40));
                match self.one_in(3) {
                    true => self.simulation.hamper(None, renames),
                    false => self.simulation.hamper(Some(room), 0),
                }
            }
            21..30 if self.simulation.is_hampered => self.simulation.calm(),
            30..40 if self.has_person => {
                let meddling = self.meddling(false);
                self.simulation.meddle(meddling);
            }
            40 if self.has_person && self.simulation.setting.system == System::Linux => {
                self.act_within_their_line(slot)
            }
            _ => self.take_step(slot),
        }
    }

    /// Another program holds a log open, writes half a line, and finishes it after our next action.
    fn act_within_their_line(&mut self, slot: usize) {
        self.simulation.check(Some(slot));
        let log = self.workload.name(Kind::Log);
        let action = self.workload.action(&mut self.simulation);
        self.simulation.act_within_line(slot, &action, log);
    }

    fn take_step(&mut self, slot: usize) {
        let action = self.workload.action(&mut self.simulation);
        // Nothing can make a write in place whole if it has no journal.
        if self.simulation.setting.is_mounted
            && matches!(&action, Action::Commit(it) if it.is_secret())
        {
            self.simulation.calm();
            return self.simulation.act(slot, action);
        }
        let mut faults = if self.one_in(self.fault_odds) { self.faults(true) } else { Vec::new() };
        if let Some((at, _)) = faults.last_mut().filter(|_| self.one_in(3)) {
            *at = NEVER;
            let sites = if self.one_in(2) { SyncSite::ALL } else { &[SyncSite::JournalRecord] };
            let site = sites[self.random().usize(..sites.len())];
            self.simulation.process(slot).disk.aim_at(Aim::Sync(site));
        }
        // What a prune or an undo did is read off the disk, so nothing else may run meanwhile.
        let is_simple = !matches!(action, Action::Prune | Action::Undo(..));
        let mut intruder =
            (is_simple && self.one_in(5)).then(|| (self.operation(), self.intruder(slot)));
        // By chance alone, a person would hardly ever edit a document while it is being committed.
        if let Action::Commit(commit) = &action
            && let Operation::Set(name, _) | Operation::Remove(name) = commit.operations[0]
            && Kind::of(name) == Kind::Document
            && !commit.is_secret()
            && self.has_person
            && self.one_in(8)
        {
            let (value, in_place) = (self.simulation.serial(), self.one_in(2));
            let edit = Meddling::Edit { name, value, in_place, synced: true };
            intruder = Some((self.operation(), Intruder::Person(edit)));
            self.simulation.process(slot).disk.aim_at(Aim::Exchange);
        }
        // Nor would one append to a log while its rewrite is being committed.
        if let Action::Commit(commit) = &action
            && let Operation::Delete(name, ..) | Operation::Replace(name, _) = commit.operations[0]
            && self.has_person
            && self.one_in(4)
        {
            let (value, torn) = (self.simulation.serial(), self.one_in(3));
            let append = Meddling::Append { name, value, torn, synced: true };
            intruder = Some((NEVER + 1, Intruder::Person(append)));
            self.simulation.process(slot).disk.aim_at(Aim::Sync(SyncSite::JournalRecord));
        }
        self.simulation.step(slot, &action, faults, intruder);
    }

    fn intruder(&mut self, host: usize) -> Intruder {
        if self.has_person && self.one_in(3) {
            return Intruder::Person(self.meddling(true));
        }
        let action = loop {
            match self.workload.action(&mut self.simulation) {
                Action::Prune | Action::Undo(..) => {}
                Action::Commit(commit) if commit.is_secret() => {}
                action => break action,
            }
        };
        let faults = if self.one_in(2) { self.faults(false) } else { Vec::new() };
        Intruder::Process((host + 1) % 3, action, faults)
    }

    fn meddling(&mut self, is_intrusion: bool) -> Meddling {
        let (value, synced) = (self.simulation.serial(), is_intrusion || self.one_in(2));
        let past = &self.simulation.past;
        let oldest = content::segments(&self.simulation.machine, WITH_IDS).into_iter().next();
        let may_delete =
            !is_intrusion && oldest.is_some_and(|oldest| past.known_segments.contains(&oldest));
        match self.random().u32(..10) {
            0 if may_delete => Meddling::DeleteOldestSegment,
            0..5 => Meddling::Edit {
                name: self.workload.name(Kind::Document),
                value,
                in_place: self.one_in(2),
                synced,
            },
            _ => Meddling::Append {
                name: self.workload.name(Kind::Log),
                value,
                torn: self.one_in(3),
                synced,
            },
        }
    }

    fn faults(&mut self, may_cut: bool) -> Vec<(u64, Fault)> {
        let mut faults = Vec::new();
        let at = self.operation();
        if self.has_errors && self.one_in(2) {
            faults.push(match self.random().u32(..4) {
                0 => (at, Fault::Error(ErrorKind::Other)),
                1 => (at, Fault::Error(ErrorKind::StorageFull)),
                _ => (at, Fault::FailedSync),
            });
        }
        if faults.is_empty() || self.one_in(3) {
            let at = at + faults.len() as u64 * self.random().u64(1..20);
            faults
                .push((at, if may_cut && self.one_in(2) { Fault::PowerCut } else { Fault::Kill }));
        }
        faults
    }

    /// A commit takes tens of operations, and a recovery hundreds.
    fn operation(&mut self) -> u64 {
        let bound = [20, 50, 120, 300][self.random().usize(..4)];
        self.random().u64(..bound)
    }

    fn slot(&mut self) -> usize {
        [0, 0, 0, 1, 1, 2][self.random().usize(..6)]
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.random().u32(..odds) == 0
    }

    fn random(&mut self) -> &mut Rng {
        &mut self.simulation.random
    }
}

/// The one system that every seed is to run on, if `STATEKEEP_SYSTEM` names one.
#[allow(clippy::disallowed_methods, reason = "whoever runs the tests sets it")]
pub(super) fn named_system() -> Option<System> {
    let name = std::env::var("STATEKEEP_SYSTEM").ok()?;
    let is_named = |system: &&System| format!("{system:?}").eq_ignore_ascii_case(&name);
    Some(*SYSTEMS.iter().find(is_named).expect("STATEKEEP_SYSTEM names no system"))
}
