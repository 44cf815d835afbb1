//! One piece of work, with a fault at each of its disk operations in turn.

use std::cmp::Ordering;
use std::io::ErrorKind;

use crate::platform::disk::{Case, SyncSite, is_temporary};
use crate::testing::disk::{Fault, Luck, System};
use crate::testing::simulation::content::Serial;
use crate::testing::simulation::model::Event;
use crate::testing::simulation::names::{FILE, HOT, LINKED, MOUNTED, PLAIN, SECRET, WITH_IDS};
use crate::testing::simulation::person::Meddling;
use crate::testing::simulation::process::Action;
use crate::testing::simulation::world::Commit;
use crate::testing::simulation::world::Operation::{
    self, Append, Copy, Delete, Get, Put, Remove, Rename, Replace, Set,
};
use crate::testing::simulation::{Setting, Simulation, lessons};
use crate::{Code, State};

/// Gets the store ready, and gives the work.
type Scene = fn(&mut Simulation) -> Action;

const SETTING: Setting = Setting {
    lacks_exchange: false,
    system: System::Linux,
    is_linked: true,
    has_linked_log: false,
    is_mounted: false,
    is_crowded: false,
    ignores_case: false,
};

/// A plain file's content that is too large for the journal, and one that is not.
const LARGE: Serial = Serial(1000);
const SMALL: Serial = Serial(1001);

fn commit(operations: impl IntoIterator<Item = Operation>) -> Action {
    Action::Commit(Commit::of(operations))
}

fn cut_at_every_operation(scene: Scene) {
    for operation in 0.. {
        // Each seed loses other sectors and entries.
        for seed in operation * 3..operation * 3 + 3 {
            let mut simulation = Simulation::lived_in(seed, SETTING);
            let action = scene(&mut simulation);
            let is_reached = simulation.step(0, &action, vec![(operation, Fault::PowerCut)], None);
            simulation.cut_power();
            simulation.check(None);
            if !is_reached {
                return assert!(operation > 10);
            }
        }
    }
}

/// A fault at an operation that only looks is like one at the next that changes something.
fn fail_at_every_change(setting: Setting, scene: Scene) {
    let mut rehearsal = Simulation::lived_in(0, setting);
    let action = scene(&mut rehearsal);
    let disk = rehearsal.process(0).disk;
    let start = disk.operations();
    let (event, error) = rehearsal.process(0).perform(&action);
    assert!(error.is_none() && !matches!(event, Event::Durable(_, Err(_))), "{event:?} {error:?}");
    let changes = disk.changes().into_iter().filter_map(|at| at.checked_sub(start));
    for operation in changes {
        for fault in [Fault::PowerCut, Fault::Kill, Fault::Error(ErrorKind::Other)] {
            let mut simulation = Simulation::lived_in(operation, setting);
            let action = scene(&mut simulation);
            simulation.step(0, &action, vec![(operation, fault)], None);
            // What another process builds on the remains must last.
            simulation.commit(1, &[SECRET], &[]);
            let next = simulation.draft(&[PLAIN], &[WITH_IDS]);
            simulation.act(1, next);
            simulation.cut_power();
            simulation.check(Some(0));
        }
    }
}

#[test]
fn power_cuts_in_a_document_write() {
    cut_at_every_operation(|it| it.draft(&[PLAIN], &[]));
}

#[test]
fn power_cuts_in_an_append() {
    cut_at_every_operation(|it| it.draft(&[], &[WITH_IDS]));
}

#[test]
fn power_cuts_in_a_transaction_over_two_files() {
    cut_at_every_operation(|it| it.draft(&[PLAIN], &[WITH_IDS]));
}

#[test]
fn faults_in_a_transaction_over_every_kind_of_file() {
    let scene: Scene =
        |it| it.draft(&[PLAIN, HOT, LINKED, "deep/er/hot"], &[WITH_IDS, "chats/one"]);
    fail_at_every_change(SETTING, scene);
    fail_at_every_change(Setting { lacks_exchange: true, ..SETTING }, |it| {
        it.draft(&[PLAIN, HOT], &[])
    });
}

// Fault 23: a bind-mounted file gets a journalled write in place.
#[test]
fn faults_in_a_write_in_place() {
    fail_at_every_change(Setting { is_mounted: true, ..SETTING }, |it| it.draft(&[MOUNTED], &[]));
}

#[test]
fn faults_in_an_append_that_waits_for_a_shared_sync() {
    fail_at_every_change(Setting { is_crowded: true, ..SETTING }, |it| {
        it.commit(0, &[], &[WITH_IDS]);
        it.draft(&[], &[WITH_IDS])
    });
}

#[test]
fn a_power_cut_before_a_shared_sync_leaves_no_damage_but_a_torn_last_line() {
    let mut cleared = 0;
    for seed in 0..150 {
        let mut simulation = Simulation::lived_in(seed, Setting { is_crowded: true, ..SETTING });
        (0..seed % 3).for_each(|_| simulation.commit(0, &[], &[WITH_IDS]));
        let append = simulation.draft(&[], &[WITH_IDS]);
        simulation.fail_at_sync(0, &append, SyncSite::JournalRecord, Fault::PowerCut);
        simulation.check(Some(0));
        let verification = simulation.process(0).store().unwrap().verify().unwrap();
        assert!(verification.is_sound(), "seed {seed}: {verification:?}");
        cleared += simulation.machine.times_reached(Case::NulGapsCleared);
    }
    assert!(cleared > 0);
}

#[test]
fn faults_in_a_spooled_batch_that_seals_a_segment() {
    fail_at_every_change(Setting { ignores_case: true, ..SETTING }, |it| {
        it.draft(&[], &[WITH_IDS; 24])
    });
}

#[test]
fn faults_in_a_checkpoint() {
    fail_at_every_change(SETTING, |it| {
        it.commit(0, &[HOT, "deep/plain"], &[WITH_IDS, "chats/one"]);
        Action::Flush
    });
}

#[test]
fn faults_in_a_prune() {
    fail_at_every_change(SETTING, |it| {
        it.seal_segments(2);
        Action::Prune
    });
}

#[test]
fn faults_in_packing_a_log_with_segments() {
    fail_at_every_change(SETTING, |it| {
        it.seal_segments(1);
        Action::Pack(WITH_IDS)
    });
}

#[test]
fn faults_in_an_append_that_unpacks_beside_a_line_of_theirs() {
    fail_at_every_change(SETTING, |it| {
        it.seal_segments(1);
        it.act(0, Action::Pack(WITH_IDS));
        let value = it.serial();
        it.meddle(Meddling::Append { name: WITH_IDS, value, torn: false, synced: true });
        it.draft(&[], &[WITH_IDS])
    });
}

#[test]
fn faults_in_the_removal_of_a_log() {
    fail_at_every_change(SETTING, |it| {
        it.seal_segments(3);
        commit([Remove(WITH_IDS)])
    });
}

#[test]
fn faults_in_a_rename_of_a_log_with_segments() {
    fail_at_every_change(SETTING, |it| {
        it.seal_segments(1);
        commit([Rename(WITH_IDS, "deep/threads")])
    });
}

#[test]
fn faults_in_a_copy_of_a_log_with_segments() {
    fail_at_every_change(SETTING, |it| {
        it.seal_segments(1);
        commit([Copy(WITH_IDS, "chats/one")])
    });
}

#[test]
fn faults_in_a_deletion_of_records() {
    fail_at_every_change(Setting { has_linked_log: true, ..SETTING }, |it| {
        it.seal_segments(1);
        commit([Delete(WITH_IDS, Ordering::Greater, Serial(15))])
    });
}

#[test]
fn faults_where_an_open_log_cannot_be_renamed_over() {
    fail_at_every_change(Setting { system: System::Fat, is_linked: false, ..SETTING }, |it| {
        it.commit(1, &[], &["notes", "notes"]);
        commit([Delete("notes", Ordering::Equal, Serial(3))])
    });
}

#[test]
fn faults_in_a_large_put() {
    fail_at_every_change(SETTING, |it| {
        it.act(0, commit([Put(FILE, SMALL)]));
        commit([Put(FILE, LARGE)])
    });
}

#[test]
fn faults_in_a_transaction_of_every_operation() {
    fail_at_every_change(Setting { ignores_case: true, ..SETTING }, |it| {
        let mut mixed = Commit::of([
            Append("today", it.serial()),
            Rename("notes", "deep/threads"),
            Rename(WITH_IDS, "notes"),
            Rename("deep/threads", WITH_IDS),
            Replace(WITH_IDS, Serial(4).revised(it.serial())),
            Delete("notes", Ordering::Equal, Serial(3)),
            Append("notes", it.serial()),
            Put(FILE, LARGE),
            Rename(FILE, "deep/image.png"),
            Put("readme.md", SMALL),
            Get(FILE),
            Remove(HOT),
            Copy("current", HOT),
            Set(PLAIN, it.serial()),
        ]);
        mixed.once = Some((it.serial(), it.serial()));
        Action::Commit(mixed)
    });
}

#[test]
fn a_repair_that_is_cut_blames_no_outsider() {
    fail_at_every_change(SETTING, |it| {
        // The second line is glued to the torn one, and the segment is sealed with both.
        for seals in [1, 0] {
            for torn in [true, false] {
                let value = it.serial();
                it.meddle(Meddling::Append { name: WITH_IDS, value, torn, synced: true });
            }
            it.commit(0, &[], &[WITH_IDS]);
            it.seal_segments(seals);
        }
        Action::Repair(WITH_IDS)
    });
}

#[test]
fn a_purge_that_meets_an_error_anywhere_leaves_nothing_in_the_end() {
    for operation in 0.. {
        let mut simulation = Simulation::lived_in(1, SETTING);
        simulation.commit(0, &["deep/plain", "deep/er/hot"], &[]);
        simulation.act(0, Action::Become(State::Held));
        // The notes of what was written then lack their names.
        simulation.machine.set_luck(Luck::Nothing);
        simulation.cut_power();
        simulation.act(0, Action::Flush);
        let faults = vec![(operation, Fault::Error(ErrorKind::Other))];
        if !simulation.step(0, &Action::Become(State::Purged), faults, None) {
            return assert!(operation > 10);
        }
        simulation.cut_power();
        simulation.check(None);
    }
}

#[test]
fn faults_in_a_purge() {
    fail_at_every_change(SETTING, |it| {
        it.act(0, Action::Become(State::Held));
        Action::Become(State::Purged)
    });
}

#[test]
fn faults_in_a_recovery() {
    fail_at_every_change(SETTING, |it| {
        it.commit(0, &[PLAIN, HOT], &[WITH_IDS, "chats/one"]);
        it.commit(0, &[HOT], &[WITH_IDS]);
        it.cut_power();
        Action::Flush
    });
}

#[test]
fn faults_in_the_first_open() {
    for operation in 0.. {
        let mut simulation = Simulation::ordinary(operation);
        let first = simulation.draft(&[SECRET], &[]);
        if !simulation.step(0, &first, vec![(operation, Fault::Kill)], None) {
            return;
        }
        simulation.commit(1, &[SECRET], &[]);
        simulation.commit(1, &[], &[WITH_IDS]);
        simulation.cut_power();
        simulation.check(None);
    }
}

// Fault 7: `disk_full` with the old bytes intact and no litter, or `outcome_unknown` past the commit
// point; reads work; writes work once there is room.
#[test]
fn a_disk_that_fills_during_a_commit_refuses_it_cleanly() {
    let scenes: [Scene; 5] = [
        |it| it.draft(&[PLAIN], &[]),
        |it| it.draft(&[SECRET], &[]),
        |it| it.draft(&[], &[WITH_IDS; 24]),
        |it| it.draft(&[HOT], &["notes"]),
        |it| it.draft(&["deep/plain", PLAIN], &["chats/one"]),
    ];
    for scene in scenes {
        for room in (0..).map(|step| step * step * 8) {
            let mut simulation = Simulation::lived_in(room as u64, SETTING);
            let (action, process) = (scene(&mut simulation), simulation.process(0));
            simulation.machine.set_room(Some(room));
            let (event, error) = process.perform(&action);
            simulation.record(&lessons(&action, event.clone()), None);
            let Some(error) = error else {
                assert!(room > 0 && matches!(event, Event::Durable(..)));
                break;
            };
            if error.code() != Code::OutcomeUnknown {
                assert_eq!(error.code(), Code::DiskFull, "{error:?}");
                let files = simulation.machine.files("/");
                assert!(!files.iter().any(|it| is_temporary(&it.to_string_lossy())), "{files:?}");
                simulation.check(None);
            }
            simulation.machine.set_room(None);
            simulation.check(Some(0));
            let again = scene(&mut simulation);
            simulation.act(0, again);
        }
    }
}
