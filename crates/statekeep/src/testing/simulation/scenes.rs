//! Steps for runs that are written out, not drawn from a seed.

use super::content::{HOT, PLAIN, WITH_IDS};
use super::model::Commit;
use super::process::Action;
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
    pub fn draft(&mut self, documents: &[&'static str], logs: &[&'static str]) -> Action {
        Action::Commit(Commit {
            edits: documents.iter().map(|name| (*name, Some(self.serial()))).collect(),
            appends: logs.iter().map(|name| (*name, self.serial())).collect(),
        })
    }

    pub fn commit(&mut self, slot: usize, documents: &[&'static str], logs: &[&'static str]) {
        let action = self.draft(documents, logs);
        self.act(slot, action);
    }

    pub fn fail_at_sync(&mut self, slot: usize, action: &Action, site: SyncSite, fault: Fault) {
        self.process(slot).disk.aim_at(Aim::Sync(site));
        assert!(self.step(slot, action, vec![(NEVER, fault)], None), "no {site:?} in {action:?}");
    }

    pub fn seal_segments(&mut self, count: usize) {
        while super::content::segments(&self.machine).len() < count {
            self.commit(0, &[], &[WITH_IDS; 8]);
        }
    }
}
