//! What other commits had left unsynced, and a failed sync or a power cut then drops.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::format::name::FileName;
use crate::platform::disk::SyncSite;
use crate::testing::disk::{Aim, Fault, Luck};
use crate::testing::simulation::content::{Serial, plain_records};
use crate::testing::simulation::names::{DATA, HOT, WITH_IDS, path_of};
use crate::testing::simulation::process::{Action, Process};
use crate::testing::simulation::world::{Commit, Operation};
use crate::testing::simulation::{NEVER, Simulation};

#[test]
fn a_writer_that_awaits_a_shared_sync_drops_no_line_of_a_later_epoch() {
    let mut failures = 0;
    for at in 0..100 {
        let machine = Simulation::ordinary(at).machine;
        let [waiter, other] = [(); 2].map(|()| Process::start(&machine));
        let [waiting, store] = [&waiter, &other].map(|it| it.store().unwrap());
        let [first, second] = [&waiting, &store].map(|it| it.log::<Value>("notes").unwrap());
        first.append(&Serial(1).record()).unwrap();
        machine.crowd();
        let (is_durable, flushing) = (Arc::new(OnceLock::new()), store.clone());
        let report = is_durable.clone();
        let overtake = move || {
            let appended = flushing.flush().and_then(|()| second.append(&Serial(3).record()));
            report.set(appended.is_ok()).unwrap();
        };
        waiter.disk.fail_at(at, Fault::Interruption(Box::new(overtake)));
        waiter.disk.fail_at(NEVER, Fault::FailedSync);
        waiter.disk.aim_at(Aim::Sync(SyncSite::Outside));
        let has_failed = first.append(&Serial(2).record()).is_err();
        if has_failed && is_durable.get() == Some(&true) {
            failures += 1;
            store.flush().unwrap();
            machine.cut_power();
            assert!(plain_records(&machine, path_of("notes")).contains(&Serial(3)), "at {at}");
        }
    }
    assert!(failures > 0);
}

#[test]
fn a_hot_write_outlasts_a_failed_sync_of_its_file() {
    for seed in 0..8 {
        let mut simulation = Simulation::lived_in(seed, Default::default());
        simulation.commit(0, &[HOT], &[]);
        let process = simulation.process(0);
        process.disk.fail_at(0, Fault::FailedSync);
        let (store, name) = (process.store().unwrap(), FileName::document(HOT).unwrap());
        store.lock_for_writing().unwrap().sync_as_found(&name).unwrap_err();
        simulation.act(0, Action::Flush);
        simulation.cut_power();
        simulation.check(Some(1));
    }
}

#[test]
fn a_deleted_record_leaves_the_journal_though_the_plan_s_sync_fails() {
    let mut deletions = 0;
    for seed in 0..32 {
        let mut simulation = Simulation::lived_in(seed, Default::default());
        simulation.commit(0, &[], &["notes"; 12]);
        let record = simulation.serial();
        simulation.act(0, Action::Commit(Commit::of([Operation::Append(WITH_IDS, record)])));
        let delete = Commit::of([Operation::Delete(WITH_IDS, Ordering::Equal, record)]);
        let (machine, site) = (simulation.machine.clone(), SyncSite::JournalRecord);
        simulation.fail_at_sync(0, &Action::Commit(delete), site, Fault::FailedSync);
        simulation.act(0, Action::Flush);
        machine.set_luck(Luck::Nothing);
        machine.cut_power();
        if !plain_records(&machine, path_of(WITH_IDS)).contains(&record) {
            deletions += 1;
            let journal = machine.read(format!("{DATA}/.statekeep/journal")).unwrap();
            assert!(!String::from_utf8_lossy(&journal).contains(&record.id()), "seed {seed}");
        }
    }
    assert!(deletions > 0);
}

#[test]
fn a_power_cut_brings_back_no_spool_with_a_removed_record() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    simulation.commit(0, &[], &["notes"; 60]);
    assert!(simulation.machine.times_synced(SyncSite::Spool) > 0);
    let spools = format!("{DATA}/.statekeep/spool");
    simulation.act(0, Action::Commit(Commit::of([Operation::Remove("notes")])));
    simulation.machine.set_luck(Luck::Nothing);
    simulation.machine.cut_power();
    assert_eq!(simulation.machine.files(spools), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_power_cut_in_a_recovery_that_cuts_off_a_line_keeps_the_records_in_order() {
    for seed in 0..64 {
        let mut simulation = Simulation::ordinary(seed);
        let machine = simulation.machine.clone();
        simulation.commit(0, &[], &["notes"; 4]);
        let committed = plain_records(&machine, path_of("notes"));
        machine.cut_power();
        machine.write(path_of("notes"), format!("{{\"theirs\":\"{}", "x".repeat(700)));
        let recovering = Process::start(&machine);
        recovering.disk.fail_at(NEVER, Fault::PowerCut);
        recovering.disk.aim_at(Aim::Sync(SyncSite::Checkpointed));
        let _ = recovering.store();
        Process::start(&machine).store().unwrap();
        assert_eq!(plain_records(&machine, path_of("notes")), committed, "seed {seed}");
    }
}
