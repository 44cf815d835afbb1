//! The production code, run by several processes on a simulated machine, against a model.
//!
//! A seed decides every action and every fault, so it replays a failure. `docs/durability.md` has
//! the commands.

mod check;
mod content;
mod model;
mod person;
mod process;
mod scenes;
#[cfg(test)]
mod script;
mod sightings;
#[cfg(test)]
mod tests;
pub(crate) mod vandal;

use std::fmt;
use std::io::ErrorKind;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use crate::platform::disk::Sizes;
use crate::testing::disk::{Fault, Machine};
use content::{LINKED, MOUNTED, SECRET, Serial, WITH_IDS};
use model::{Change, Commit, Event, Model, World};
use person::Meddling;
use process::{Action, Process};
use sightings::Sighting;

/// Small enough for a few commits to fill the journal, spool and write an index.
const SMALL: Sizes =
    Sizes { journal: 5 << 10, full_journal: 12 << 10, inline: 3 << 10, unindexed: 1 << 10 };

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

#[derive(Clone, Copy, Debug, Default)]
struct Setting {
    lacks_exchange: bool,
    is_linked: bool,
    is_mounted: bool,
    is_crowded: bool,
}

/// What has happened that the model of the content does not show.
#[derive(Default)]
struct Past {
    has_meddled: bool,
    /// A record was published before its sync.
    has_buffered: bool,
    may_have_bad_lines: bool,
    /// How many syncs had failed when a person first added a line without syncing it.
    failures_before_their_line: Option<u64>,
    /// The lines that a person durably added, which must stay in the log or go to quarantine.
    their_lines: Vec<(&'static str, Serial)>,
    /// The segments that an acknowledged append came after.
    known_segments: Vec<String>,
    has_unfinished_removal: bool,
    has_deleted_segment: bool,
    must_report_loss: bool,
}

/// What happens in the middle of a step.
enum Intruder {
    Person(Meddling),
    /// Another process, and the faults that it meets.
    Process(usize, Action, Vec<(u64, Fault)>),
}

impl Simulation {
    fn new(seed: u64, setting: Setting) -> Simulation {
        let (machine, mut world) = (Machine::new(seed), World::empty());
        machine.set_sizes(SMALL);
        if setting.lacks_exchange {
            machine.remove_exchange();
        }
        if setting.is_crowded {
            machine.crowd();
        }
        if setting.is_linked {
            machine.write("/dotfiles/readme", "");
            machine.symlink(content::document_path(LINKED), "../../dotfiles/linked.json");
        }
        for name in [MOUNTED, SECRET].into_iter().filter(|_| setting.is_mounted) {
            machine.write(content::document_path(name), "{}");
            machine.bind_mount(content::document_path(name));
            world.documents.insert(name, Default::default());
        }
        Simulation {
            machine,
            random: Rng::with_seed(!seed),
            setting,
            model: Model::of(world),
            past: Past { has_buffered: setting.is_crowded, ..Past::default() },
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
        self.note_attempt(action);

        let (before, failed_syncs) = (self.milestones(), self.machine.failed_syncs());
        let heard = process.warnings().len();
        let (mut event, error) = process.perform(action);
        // Another's failed sync can drop pages under a reader, which must then report damage.
        if matches!(event, Event::SawLog(..))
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
        self.record(&event, intrusion.as_ref());
        if let Event::Durable(Change::Commit(commit), Ok(0)) = &event
            && intrusion.is_none()
            && !process.disk.is_dead()
        {
            self.check_published(commit);
        }
        // One failed sync may drop a buffered record from the journal, and another from its log.
        if self.past.has_buffered && self.machine.failed_syncs() > failed_syncs.max(1) {
            self.model.allow_undoing();
            self.past.may_have_bad_lines = true;
        }
        let meddling = ["edited_after_crash", "displaced"];
        let blames_person = meddling.iter().any(|code| process.has_warned(code));
        assert!(self.past.has_meddled || !blames_person, "{:?}", process.warnings());

        if self.machine.power_cuts() > cuts {
            self.note_power_cut();
        } else {
            self.kills += u64::from(process.disk.is_dead());
        }
        were_reached
    }

    /// Sets up an interruption, and gives the place where its event will be.
    fn arrange(
        &mut self,
        host: &Process,
        at: u64,
        intruder: Intruder,
    ) -> Arc<Mutex<Option<Event>>> {
        let event = Arc::<Mutex<Option<Event>>>::default();
        let (report, machine) = (event.clone(), self.machine.clone());
        let intrude: Box<dyn FnOnce() + Send> = match intruder {
            Intruder::Person(meddling) => {
                self.say(format_args!("  at {at}, a person: {meddling:?}"));
                self.note_meddling(meddling);
                Box::new(move || *report.lock() = Some(meddling.perform(&machine)))
            }
            Intruder::Process(slot, action, faults) => {
                self.say(format_args!("  at {at}, {slot}: {action:?}, with {faults:?}"));
                self.note_attempt(&action);
                let other = self.process(slot);
                Box::new(move || {
                    faults.into_iter().for_each(|(at, fault)| other.disk.fail_at(at, fault));
                    *report.lock() = Some(other.perform(&action).0);
                    other.disk.clear_faults();
                })
            }
        };
        host.disk.fail_at(at, Fault::Interruption(intrude));
        event
    }

    /// Two events that overlapped may count in either order.
    fn record(&mut self, event: &Event, intrusion: Option<&Event>) {
        self.past.has_unfinished_removal |= intrusion.into_iter().chain([event]).any(
            |it| matches!(it, Event::Uncertain(changes) if matches!(changes[..], [Change::Discard(..), ..])),
        );
        let before = self.model.clone();
        let after = |events: &[&Event]| {
            let mut model = before.clone();
            events.iter().for_each(|event| model.record(event));
            model
        };
        self.model = after(&[event, intrusion.unwrap_or(&Event::Nothing)]);
        if let Some(intrusion) = intrusion {
            self.say(format_args!("  meanwhile {intrusion:?}"));
            self.model.widen(after(&[intrusion, event]));
            // An edit at the instant of a rename is displaced. A test of its own measures that instant.
            if matches!(intrusion, Event::Durable(Change::Overwrite(..), _)) {
                self.model.widen(after(&[event]));
            }
        }
        assert!(!self.model.live.is_empty(), "{event:?} and {intrusion:?}\nbut {before:?}");
    }

    fn meddle(&mut self, meddling: Meddling) {
        self.say(format_args!("a person: {meddling:?}"));
        self.note_meddling(meddling);
        self.record(&meddling.perform(&self.machine), None);
        match meddling {
            Meddling::Append { name, value, synced: true, .. } => {
                self.past.their_lines.push((name, value));
            }
            Meddling::DeleteOldestSegment => {
                (self.past.has_deleted_segment, self.past.must_report_loss) = (true, true);
            }
            _ => {}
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

    fn note_meddling(&mut self, meddling: Meddling) {
        if let Meddling::DeleteOldestSegment = meddling {
            let doomed = self.machine.read(&content::segments(&self.machine)[0]).unwrap();
            self.past.their_lines.retain(|(_, line)| !check::contains(&doomed, &line.text()));
        }
        self.past.has_meddled |= matches!(meddling, Meddling::Edit { .. });
        self.past.may_have_bad_lines |= matches!(meddling, Meddling::Append { .. });
        if let Meddling::Append { synced: false, .. } = meddling {
            self.past.failures_before_their_line.get_or_insert(self.machine.failed_syncs());
        }
    }

    fn note_attempt(&mut self, action: &Action) {
        let past = &mut self.past;
        past.has_buffered |= matches!(action, Action::Buffered(..));
        if let Action::Repair(WITH_IDS) | Action::RemoveLog(WITH_IDS) = action {
            past.must_report_loss = false;
        }
        if let Action::Prune | Action::RemoveLog(_) = action {
            let log = if let Action::RemoveLog(log) = action { *log } else { WITH_IDS };
            past.their_lines.retain(|(name, _)| *name != log);
            past.known_segments.clear();
        }
    }

    /// When a commit returns, `cat` shows it.
    fn check_published(&mut self, commit: &Commit) {
        for (name, value) in &commit.edits {
            let keys = content::plain_document(&self.machine, name).flatten();
            assert_eq!(
                keys.map(|it| it.values().any(|it| Some(*it) == *value)),
                value.map(|_| true)
            );
        }
        for (name, serial) in &commit.appends {
            assert!(
                content::plain_records(&self.machine, &content::log_path(name)).contains(serial)
            );
            if *name == WITH_IDS {
                self.past.known_segments = content::segments(&self.machine);
            }
        }
    }
}
