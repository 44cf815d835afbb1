//! Steps for runs that are written out, not drawn from a seed.

use super::model::Event;
use super::names::{HOT, Name, PLAIN, WITH_IDS};
use super::person;
use super::process::Action;
use super::world::{Change, Commit, Operation};
use super::{NEVER, Setting, Simulation};
use crate::platform::disk::SyncSite;
use crate::testing::disk::{Aim, Fault};

impl Simulation {
    pub fn ordinary(seed: u64) -> Simulation {
        Simulation::new(seed, Setting::default())
    }

    /// A store with some content, all of it checkpointed, that process 0 has open.
    pub fn lived_in(seed: u64, setting: Setting) -> Simulation {
        let mut simulation = Simulation::new(seed, setting);
        simulation.commit(0, &[PLAIN, HOT], &[WITH_IDS, "notes"]);
        simulation.act(0, Action::Flush);
        simulation
    }

    /// A commit that sets a value in each of the documents, and adds a record to each of the logs.
    pub fn draft(&mut self, documents: &[Name], logs: &[Name]) -> Action {
        let mut operations =
            Vec::from_iter(documents.iter().map(|it| Operation::Set(it, self.serial())));
        operations.extend(logs.iter().map(|it| Operation::Append(it, self.serial())));
        Action::Commit(Commit::of(operations))
    }

    pub fn commit(&mut self, slot: usize, documents: &[Name], logs: &[Name]) {
        let action = self.draft(documents, logs);
        self.act(slot, action);
    }

    pub fn fail_at_sync(&mut self, slot: usize, action: &Action, site: SyncSite, fault: Fault) {
        self.process(slot).disk.aim_at(Aim::Sync(site));
        assert!(self.step(slot, action, vec![(NEVER, fault)], None), "no {site:?} in {action:?}");
    }

    /// Acts while another program is in the middle of a line, which must be whole afterwards.
    pub fn act_within_line(&mut self, slot: usize, action: &Action, log: Name) {
        let value = self.serial();
        self.say(format_args!("another program begins line {value:?} in {log}"));
        let finish = person::begin_line(&self.machine, log, value);
        self.record(&[Event::Uncertain(vec![Change::Touch(log)])], None);
        self.past.their_lines.push((log, value));
        // A copy of the log has the half line, and the action may be refused with `in_use`.
        (self.past.may_have_bad_lines, self.is_hampered) = (true, true);
        self.step(slot, action, Vec::new(), None);
        self.is_hampered = false;
        finish();
    }

    pub fn seal_segments(&mut self, count: usize) {
        while super::content::segments(&self.machine, WITH_IDS).len() < count {
            self.commit(0, &[], &[WITH_IDS; 8]);
        }
    }
}
