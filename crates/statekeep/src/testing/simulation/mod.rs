//! The production code, run by several processes on a simulated machine, against a model.
//!
//! A seed decides every action and every fault, so it replays a failure. `docs/durability.md` has
//! the commands.

mod calls;
mod check;
mod content;
mod model;
mod names;
mod past;
mod person;
mod process;
mod scenes;
#[cfg(test)]
mod script;
mod setting;
mod sightings;
#[cfg(test)]
mod tests;
pub(crate) mod vandal;
#[cfg(test)]
mod workload;
mod world;

use std::collections::BTreeSet;
use std::fmt;
use std::io::ErrorKind;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use crate::platform::disk::Sizes;
use crate::testing::disk::{Fault, Machine};
use content::Serial;
use model::{Event, Model};
use names::Kind;
use past::Past;
use person::Meddling;
use process::{Action, Process};
use setting::Setting;
use sightings::Sighting;
use world::{Change, World};

/// Small enough for a few commits to fill the journal, spool and write an index.
const SMALL: Sizes = Sizes {
    journal: 5 << 10,
    full_journal: 12 << 10,
    inline: 3 << 10,
    unindexed: 1 << 10,
    pending_ids: 3,
};

/// The number of an operation that no step gets to, for a fault that is aimed.
const NEVER: u64 = 1 << 32;

struct Simulation {
    machine: Machine,
    random: Rng,
    setting: Setting,
    model: Model,
    past: Past,
    processes: [Option<Process>; 3],
    serials: u32,
    /// The disk is short of room, or refuses renames.
    is_hampered: bool,
    is_traced: bool,
    kills: u64,
    sightings: Vec<Sighting>,
}

/// What happens in the middle of a step.
enum Intruder {
    Person(Meddling),
    /// Another process, and the faults that it meets.
    Process(usize, Action, Vec<(u64, Fault)>),
}

impl Simulation {
    fn new(seed: u64, setting: Setting) -> Simulation {
        let (machine, world) = setting.set_up(seed);
        let mut past = Past::default();
        past.has_buffered = setting.is_crowded;
        Simulation {
            machine,
            random: Rng::with_seed(!seed),
            setting,
            model: Model::of(world),
            past,
            processes: Default::default(),
            serials: 0,
            is_hampered: false,
            is_traced: false,
            kills: 0,
            sightings: Vec::new(),
        }
    }

    fn trace(&mut self) {
        self.is_traced = true;
        self.machine.trace();
    }

    fn say(&self, line: fmt::Arguments) {
        if self.is_traced {
            println!("{line}");
        }
    }

    fn serial(&mut self) -> Serial {
        self.serials += 1;
        Serial(self.serials)
    }

    fn process(&mut self, slot: usize) -> Process {
        self.processes[slot].take_if(|process| process.disk.is_dead());
        self.processes[slot].get_or_insert_with(|| Process::start(&self.machine)).clone()
    }

    fn act(&mut self, slot: usize, action: Action) {
        self.step(slot, &action, Vec::new(), None);
    }

    /// Has a process act, with faults at some of its operations. Says whether all were reached.
    fn step(
        &mut self,
        slot: usize,
        action: &Action,
        faults: Vec<(u64, Fault)>,
        intruder: Option<(u64, Intruder)>,
    ) -> bool {
        self.say(format_args!("{slot}: {action:?}, with {faults:?}"));
        let (process, cuts) = (self.process(slot), self.machine.power_cuts());
        let is_calm = faults.is_empty() && intruder.is_none() && !self.is_hampered;
        faults.into_iter().for_each(|(at, fault)| process.disk.fail_at(at, fault));
        let intrusion = intruder.map(|(at, intruder)| self.arrange(&process, at, intruder));
        self.past.note_attempt(action);

        let (before, failed_syncs) = (self.milestones(), self.machine.failed_syncs());
        let heard = process.warnings().len();
        let (mut event, error) = process.perform(action);
        // Another's failed sync can drop pages under a reader, which must then report damage.
        if matches!(event, Event::Saw(name, _) if Kind::of(name) == Kind::Log)
            && intrusion.is_some()
            && self.machine.failed_syncs() > failed_syncs
            && process.warnings()[heard..]
                .iter()
                .any(|it| ["damaged", "torn_tail"].contains(&it.code))
        {
            event = Event::Nothing;
        }
        self.note_sightings(action, &event, error.as_ref(), before);
        let were_reached = !process.disk.clear_faults();
        self.say(format_args!("{slot}: {event:?} {error:?}"));
        assert!(!is_calm || error.is_none(), "{action:?} failed for no reason: {error:?}");
        let intrusion = intrusion.and_then(|intrusion| intrusion.lock().take());
        // One failed sync may drop a buffered record from the journal, and another from its log.
        let may_drop_buffered =
            self.past.has_buffered && self.machine.failed_syncs() > failed_syncs.max(1);
        // If the second failure was the intruder's, this step has already met its effect.
        if may_drop_buffered && intrusion.is_some() {
            self.model.allow_undoing();
        }
        let earlier = self.model.live.clone();
        self.record(&lessons(action, event.clone()), intrusion.as_deref());
        if let Event::Durable(Change::Commit(commit), Ok(reply)) = &event
            && reply.retries == 0
            && !reply.is_replayed
            && intrusion.is_none()
        {
            self.check_published(commit);
            self.check_erasure(commit, &earlier);
        }
        if matches!(event, Event::Erased) && intrusion.is_none() {
            self.check_key_is_gone();
        }
        self.check_files_are_whole();
        if may_drop_buffered {
            self.model.allow_undoing();
            self.past.may_have_bad_lines = true;
        }
        for warning in process.warnings() {
            let is_in_log = warning.path.as_deref().is_some_and(check::is_of_log);
            let has_cause = if is_in_log { self.past.has_appended } else { self.past.has_edited };
            let blames_person = ["edited_after_crash", "displaced"].contains(&warning.code);
            assert!(has_cause || !blames_person, "{warning:?}");
        }

        if self.machine.power_cuts() > cuts {
            self.note_power_cut();
        } else {
            self.kills += u64::from(process.disk.is_dead());
        }
        were_reached
    }

    /// Sets up an interruption, and gives the place where its events will be.
    fn arrange(
        &mut self,
        host: &Process,
        at: u64,
        intruder: Intruder,
    ) -> Arc<Mutex<Option<Vec<Event>>>> {
        let event = Arc::<Mutex<Option<Vec<Event>>>>::default();
        let (report, machine) = (event.clone(), self.machine.clone());
        let intrude: Box<dyn FnOnce() + Send> = match intruder {
            Intruder::Person(meddling) => {
                self.say(format_args!("  at {at}, a person: {meddling:?}"));
                self.past.note_meddling(meddling, &self.machine);
                Box::new(move || *report.lock() = Some(vec![meddling.perform(&machine)]))
            }
            Intruder::Process(slot, action, faults) => {
                self.say(format_args!("  at {at}, {slot}: {action:?}, with {faults:?}"));
                self.past.note_attempt(&action);
                let other = self.process(slot);
                Box::new(move || {
                    faults.into_iter().for_each(|(at, fault)| other.disk.fail_at(at, fault));
                    *report.lock() = Some(lessons(&action, other.perform(&action).0));
                    other.disk.clear_faults();
                })
            }
        };
        host.disk.fail_at(at, Fault::Interruption(intrude));
        event
    }

    /// Two steps that overlapped may count in either order.
    fn record(&mut self, step: &[Event], intrusion: Option<&[Event]>) {
        let before = std::mem::replace(&mut self.model, Model::of(World::empty()));
        let after = |steps: &[&[Event]]| {
            let mut model = before.clone();
            steps.iter().copied().flatten().for_each(|event| model.record(event));
            model
        };
        self.model = after(&[step, intrusion.unwrap_or_default()]);
        if let Some(intrusion) = intrusion {
            self.say(format_args!("  meanwhile {intrusion:?}"));
            self.model.widen(after(&[intrusion, step]));
            // An edit at the instant of a rename is displaced. A test of its own measures that instant.
            if matches!(intrusion, [Event::Durable(Change::Overwrite(..), _)]) {
                self.model.widen(after(&[step]));
            }
        }
        assert!(!self.model.live.is_empty(), "{step:?} and {intrusion:?}\nbut {before:?}");
    }

    fn meddle(&mut self, meddling: Meddling) {
        self.say(format_args!("a person: {meddling:?}"));
        self.past.note_meddling(meddling, &self.machine);
        self.record(&[meddling.perform(&self.machine)], None);
        if let Meddling::Append { name, value, synced: true, .. } = meddling {
            self.past.their_lines.push((name, value));
        }
    }

    fn kill(&mut self, slot: usize) {
        self.say(format_args!("{slot} is killed"));
        if let Some(process) = self.processes[slot].take().filter(|it| !it.disk.is_dead()) {
            process.disk.kill();
            self.kills += 1;
        }
    }

    fn cut_power(&mut self) {
        self.say(format_args!("the power is cut"));
        self.machine.cut_power();
        self.note_power_cut();
    }

    fn hamper(&mut self, room: Option<usize>, refused_renames: u32) {
        self.say(format_args!("room for {room:?} bytes, and {refused_renames} renames will fail"));
        self.machine.set_room(room);
        self.machine.refuse_renames(ErrorKind::PermissionDenied, refused_renames);
        self.is_hampered = room.is_some() || refused_renames > 0;
    }

    fn calm(&mut self) {
        if self.is_hampered {
            self.hamper(None, 0);
        }
    }

    fn note_power_cut(&mut self) {
        self.model.cut_power();
        // A buffered record that a cut drops may leave part of its line.
        self.past.may_have_bad_lines |= self.past.has_buffered;
        self.check_whole();
    }
}

/// The events of one step. An append that is not known to be durable may leave an empty new log.
fn lessons(action: &Action, event: Event) -> Vec<Event> {
    let logs: BTreeSet<_> = match action {
        _ if matches!(event, Event::Durable(..)) => BTreeSet::new(),
        Action::Commit(commit) => commit.appends().map(|(log, _)| log).collect(),
        Action::Buffered(log, _) => BTreeSet::from([*log]),
        _ => BTreeSet::new(),
    };
    logs.into_iter().map(|log| Event::Uncertain(vec![Change::Touch(log)])).chain([event]).collect()
}
