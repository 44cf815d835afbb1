//! Two-way sync through a folder. The simulation adds faults, and the CLI's tests S3.

mod input;
mod joining;
mod merging;

use std::fs;

use serde_json::{Value, json};
use statekeep::{Store, SyncConflict};
use statekeep_backup::remote::{Remote, Synced};

use crate::fixture::{Fixture, plain_files};

/// Two machines, each with a home of its own, that have joined one remote.
fn pair(manifest: &Value) -> [Fixture; 2] {
    let laptop = Fixture::declaring(manifest.clone());
    laptop.reach(&laptop).add_two_way().unwrap();
    let desktop = laptop.other_machine(manifest);
    [laptop, desktop]
}

/// Syncs until the machines agree.
#[track_caller]
fn settle(machines: &[&Fixture]) {
    machines.iter().chain(machines).for_each(|machine| drop(machine.sync()));
    assert!(machines.iter().all(|machine| machine.counts() == [0; 3]), "it goes on");
}

#[track_caller]
fn assert_same(one: &Fixture, other: &Fixture) {
    let [one, other] = [one, other].map(|machine| plain_files(&machine.path("data")));
    assert!(one == other, "{:?} and {:?}", one.keys(), other.keys());
}

impl Fixture {
    fn other_machine(&self, manifest: &Value) -> Fixture {
        let other = Fixture::declaring(manifest.clone());
        other.reach(self).add_two_way().unwrap();
        other
    }

    /// The remote that lies on `host`.
    fn reach(&self, host: &Fixture) -> Remote {
        Remote::at(&self.app, host.path("remote")).unwrap().without_encryption()
    }

    fn own(&self) -> Remote {
        Remote::of(&self.app)
    }

    fn store(&self) -> Store {
        self.app.open().unwrap()
    }

    #[track_caller]
    fn sync(&self) -> Synced {
        self.own().sync().unwrap()
    }

    /// Syncs, and gives what was sent, what was received, and the new conflicts.
    #[track_caller]
    fn counts(&self) -> [u64; 3] {
        let Synced { sent, received, conflicts, .. } = self.sync();
        [sent, received, conflicts]
    }

    /// Syncs, and gives what was left out, each with its error's code.
    #[track_caller]
    fn left_out(&self) -> Vec<String> {
        self.sync().skipped.iter().map(|it| format!("{} {}", it.name, it.code)).collect()
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.write(&format!("data/{name}"), bytes);
    }

    fn text(&self, name: &str) -> String {
        self.read(&format!("data/{name}"))
    }

    fn has(&self, name: &str) -> bool {
        self.path("data").join(name).exists()
    }

    fn delete(&self, name: &str) {
        fs::remove_file(self.path("data").join(name)).unwrap();
    }

    fn value(&self, name: &str) -> Value {
        self.store().document::<Value>(name).unwrap().get().unwrap()
    }

    fn append(&self, log: &str, id: &str) {
        self.store().log::<Value>(log).unwrap().append(&json!({"id": id})).unwrap();
    }

    fn ids(&self, log: &str) -> String {
        let log = self.store().log::<Value>(log).unwrap();
        let ids =
            log.read().unwrap().map(|record| record.unwrap()["id"].as_str().unwrap().to_owned());
        Vec::from_iter(ids).join(" ")
    }

    #[track_caller]
    fn only_conflict(&self) -> SyncConflict {
        let [conflict] = self.own().conflicts().unwrap().try_into().unwrap();
        conflict
    }
}
