//! What copying, removing and pruning a log leave behind.

use std::cmp::Ordering;
use std::path::PathBuf;

use crate::platform::disk::{Disk, Open, SyncSite};
use crate::testing::disk::{Fault, Luck};
use crate::testing::simulation::check::contains;
use crate::testing::simulation::content::{Serial, segments};
use crate::testing::simulation::names::{DATA, WITH_IDS, path_of};
use crate::testing::simulation::person::Meddling;
use crate::testing::simulation::process::Action;
use crate::testing::simulation::world::{Commit, Operation};
use crate::testing::simulation::{Intruder, Setting, Simulation};

const OTHER: &str = "deep/threads";

fn commit(simulation: &mut Simulation, operations: impl Into<Vec<Operation>>) {
    simulation.act(0, Action::Commit(Commit::of(operations.into())));
}

#[test]
fn a_copy_of_a_new_log_does_not_take_its_index() {
    let mut simulation = Simulation::ordinary(1);
    let [first, second, third] = [2, 3, 8].map(|it| Operation::Append(WITH_IDS, Serial(it)));
    let delete = Operation::Delete(OTHER, Ordering::Equal, Serial(2));
    commit(&mut simulation, [first, second, Operation::Copy(WITH_IDS, OTHER), third, delete]);
    let store = simulation.process(1).store().unwrap();
    let record = Serial(3).record();
    let found = store.log::<serde_json::Value>(OTHER).unwrap().get(&record["id"]).unwrap();
    assert_eq!(found, Some(record));
}

#[test]
fn no_spool_of_a_log_that_a_copy_replaced_outlasts_a_power_cut() {
    let mut simulation = Simulation::lived_in(1, Setting::default());
    let records = (100..120).map(|it| Operation::Append(WITH_IDS, Serial(it)));
    commit(&mut simulation, Vec::from_iter(records));
    commit(&mut simulation, [Operation::Remove(WITH_IDS), Operation::Copy("notes", WITH_IDS)]);
    let machine = &simulation.machine;
    machine.set_luck(Luck::Nothing);
    machine.cut_power();
    for path in machine.files(DATA) {
        assert!(!contains(&machine.read(&path).unwrap(), "<100>"), "{path:?}");
    }
}

#[test]
fn a_removal_that_finds_no_file_makes_that_durable() {
    let mut simulation = Simulation::lived_in(1, Setting::default());
    let (disk, path) = (simulation.machine.outsider(), path_of(OTHER));
    // As a failed append leaves it, when it takes back the file that it made.
    (&*disk as &dyn Disk).open_disposable(path.as_ref(), Open::Create).unwrap();
    for folder in [DATA, &format!("{DATA}/deep")] {
        disk.sync_dir(folder.as_ref(), SyncSite::InPlace).unwrap();
    }
    disk.remove_file(path.as_ref()).unwrap();
    commit(&mut simulation, [Operation::Remove(OTHER), Operation::Append("notes", Serial(100))]);
    simulation.machine.set_luck(Luck::Nothing);
    simulation.cut_power();
    assert_eq!(simulation.machine.read(&path), None);
}

#[test]
fn a_log_whose_seal_was_cut_short_outlasts_the_prune_of_its_last_segment() {
    let mut simulation = Simulation::ordinary(1);
    simulation.seal_segments(1);
    simulation.act(0, Action::Close);
    let (machine, path) = (simulation.machine.clone(), path_of(WITH_IDS));
    machine.outsider().remove_file(path.as_ref()).unwrap();
    let log = simulation.process(0).store().unwrap().log::<serde_json::Value>(WITH_IDS).unwrap();
    log.prune(Some(0)).unwrap();
    assert_eq!((segments(&machine, WITH_IDS).len(), machine.read(&path)), (0, Some(Vec::new())));
}

#[cfg(feature = "zstd")]
#[test]
fn a_packed_log_behind_a_linked_folder_is_one_file_in_every_spelling() {
    let setting = Setting { is_linked: true, ignores_case: true, ..Setting::default() };
    let store = Simulation::new(1, setting).process(0).store().unwrap();
    let log = |name| store.log::<serde_json::Value>(name).unwrap();
    log("chats/one").append(&Serial(1).record()).unwrap();
    log("chats/one").pack().unwrap();
    let operations = serde_json::json!([
        {"op": "rename", "log": "chats/one", "to": "other"},
        {"op": "append", "log": "chats/ONE", "record": Serial(2).record()},
    ]);
    let spelt = store.resolve(&crate::format::name::FileName::plain("chats/ONE.jsonl").unwrap());
    assert_eq!(spelt.unwrap().name.as_str(), "chats/one.jsonl");
    store.commit(&operations.to_string()).unwrap();
    assert_eq!([log("other"), log("chats/one")].map(|it| it.read().unwrap().count()), [1, 1]);
}

#[test]
fn lines_follow_an_empty_log_to_a_name_that_another_program_has_just_taken() {
    for operation in 0..400 {
        let (mut simulation, [one, two, value]) = (Simulation::ordinary(1), [1, 2, 3].map(Serial));
        commit(&mut simulation, [Operation::Append(WITH_IDS, one)]);
        commit(&mut simulation, [Operation::Delete(WITH_IDS, Ordering::Equal, one)]);
        let rename = vec![Operation::Rename(WITH_IDS, OTHER), Operation::Append(OTHER, two)];
        let theirs = Meddling::Append { name: OTHER, value, torn: false, synced: true };
        let intruder = Some((operation, Intruder::Person(theirs)));
        simulation.step(0, &Action::Commit(Commit::of(rename)), Vec::new(), intruder);
        simulation.check(Some(1));
    }
}

#[test]
fn a_repair_leaves_a_file_that_another_program_creates_meanwhile() {
    for operation in 0..400 {
        let setting = Setting { has_linked_log: true, ..Setting::default() };
        let mut simulation = Simulation::new(1, setting);
        simulation.commit(1, &[], &["notes"]);
        let theirs =
            Meddling::Append { name: WITH_IDS, value: Serial(9), torn: false, synced: true };
        let intruder = Some((operation, Intruder::Person(theirs)));
        simulation.step(0, &Action::Repair(WITH_IDS), Vec::new(), intruder);
        assert!(simulation.machine.link(path_of(WITH_IDS)).is_some());
    }
}

#[test]
fn a_line_that_another_program_appends_at_any_instant_is_kept() {
    let one = |operation| Action::Commit(Commit::of(vec![operation]));
    let delete = one(Operation::Delete(WITH_IDS, Ordering::Equal, Serial(1)));
    let [rename, copy] = [Operation::Rename, Operation::Copy].map(|it| one(it(WITH_IDS, OTHER)));
    let cases = [(&rename, OTHER), (&copy, OTHER), (&rename, WITH_IDS), (&delete, WITH_IDS)];
    let mut lost = Vec::new();
    for ((action, name), has_active) in cases.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        for operation in 0.. {
            let mut simulation = Simulation::ordinary(1);
            simulation.seal_segments(1);
            simulation.act(0, Action::Close);
            let machine = simulation.machine.clone();
            if !has_active {
                machine.outsider().remove_file(path_of(WITH_IDS).as_ref()).unwrap();
            }
            let theirs = Meddling::Append { name, value: Serial(900), torn: false, synced: true };
            let (process, for_them) = (simulation.process(0), machine.clone());
            process.store().unwrap();
            let intrude = Box::new(move || drop(theirs.perform(&for_them)));
            process.disk.fail_at(operation, Fault::Interruption(intrude));
            process.perform(action);
            if process.disk.clear_faults() {
                break;
            }
            let has_it = |path| contains(&machine.read(path).unwrap(), "<900>");
            if !machine.files(DATA).iter().any(has_it) {
                lost.push(format!("{action:?}, {name}, {has_active}, at {operation}"));
            }
        }
    }
    assert_eq!(lost, [""; 0]);
}

#[test]
fn a_removal_forgets_the_segments_of_a_log_whose_spelling_changed() {
    for keeps_checksum in [true, false] {
        let mut simulation =
            Simulation::new(1, Setting { ignores_case: true, ..Setting::default() });
        let (store, disk) = (simulation.process(0).store().unwrap(), simulation.machine.outsider());
        let log = |name| store.log::<serde_json::Value>(name).unwrap();
        (1..100).for_each(|it| _ = log("EVENTS").append(&Serial(it).record()).unwrap());
        store.flush().unwrap();
        let [before, aside, after] =
            ["EVENTS.jsonl", "aside", "events.jsonl"].map(|it| PathBuf::from(DATA).join(it));
        disk.rename(&before, &aside).and_then(|()| disk.rename(&aside, &after)).unwrap();
        for path in simulation.machine.files(DATA) {
            if !keeps_checksum && path.extension().is_some_and(|it| it == "mark") {
                disk.remove_file(&path).unwrap();
            }
        }
        log("events").remove().unwrap();
        log("EVENTS").append(&Serial(100).record()).unwrap();
        assert_eq!(store.verify().unwrap().problems, []);
    }
}

#[test]
fn a_copy_beside_a_rename_to_the_same_name_fails_as_if_it_came_after() {
    let (from, to) = ("memory.md", "chats/attachment");
    let [copy, rename] =
        [Operation::Copy, Operation::Rename].map(|it| Action::Commit(Commit::of([it(from, to)])));
    for operation in 0..60 {
        let mut simulation = Simulation::ordinary(1);
        commit(&mut simulation, [Operation::Put(from, Serial(1))]);
        let intruder = Intruder::Process(1, rename.clone(), Vec::new());
        simulation.step(0, &copy, Vec::new(), Some((operation, intruder)));
        simulation.check(Some(1));
    }
}

#[test]
fn a_read_beside_a_recovery_that_is_killed_still_finishes_the_removal() {
    let removal = Action::Commit(Commit::of([Operation::Remove(WITH_IDS)]));
    for (operation, kill) in (0..16).flat_map(|it| (60..130).map(move |kill| (it, kill))) {
        let mut simulation = Simulation::lived_in(1, Setting::default());
        simulation.act(1, Action::Read(WITH_IDS));
        simulation.fail_at_sync(0, &removal, SyncSite::JournalRecord, Fault::Kill);
        let recovery = Intruder::Process(2, Action::Flush, vec![(kill, Fault::Kill)]);
        simulation.step(1, &Action::Read(WITH_IDS), Vec::new(), Some((operation, recovery)));
        simulation.check(Some(1));
    }
}
