//! A person's edit at each instant of a commit.

use std::cmp::Ordering;
use std::time::Duration;

use serde_json::{Value, json};

use crate::Code;
use crate::format::name::FileName;
use crate::platform::disk::{Case, Disk, Open, SyncSite};
use crate::testing::disk::{Aim, Fault, Luck, System};
use crate::testing::simulation::check::contains;
use crate::testing::simulation::content::{Content, Serial, plain};
use crate::testing::simulation::names::{DATA, HOT, MOUNTED, PLAIN, WITH_IDS, path_of};
use crate::testing::simulation::person::Meddling;
use crate::testing::simulation::process::{Action, Process};
use crate::testing::simulation::world::{Commit, Operation};
use crate::testing::simulation::{Intruder, NEVER, Setting, Simulation};

fn is_quarantined(simulation: &Simulation, value: Serial) -> bool {
    let machine = &simulation.machine;
    let has_edit =
        |path| String::from_utf8(machine.read(path).unwrap()).unwrap().contains(&value.text());
    machine.files(format!("{DATA}/.statekeep/quarantine")).into_iter().any(has_edit)
}

/// A commit whose record is being synced as a person saves the document.
fn overtake(simulation: &mut Simulation, name: &'static str, value: Option<Serial>) {
    let change = value.map_or(Operation::Remove(name), |value| Operation::Set(name, value));
    let action =
        Action::Commit(Commit::of([change, Operation::Append(WITH_IDS, simulation.serial())]));
    let edit = Meddling::Edit { name, value: Serial(1000), in_place: true, synced: true };
    simulation.process(0).disk.aim_at(Aim::Sync(SyncSite::JournalRecord));
    assert!(simulation.step(0, &action, Vec::new(), Some((NEVER, Intruder::Person(edit)))));
}

/// At how many of a commit's operations an edit is in neither the file nor the quarantine afterwards.
///
/// With `kill_after`, the writer dies that many operations after the edit.
fn instants_that_lose_an_edit(
    name: &'static str,
    logs: &[&'static str],
    kill_after: Option<u64>,
) -> usize {
    let mut losses = 0;
    for operation in 0.. {
        let mut simulation = Simulation::lived_in(operation, Default::default());
        let (action, value) = (simulation.draft(&[name], logs), Serial(1000));
        let edit = Meddling::Edit { name, value, in_place: operation % 2 == 0, synced: true };
        let kill = Vec::from_iter(kill_after.map(|delay| (operation + delay, Fault::Kill)));
        let process = simulation.process(0);
        let start = process.disk.operations();
        simulation.step(0, &action, kill, Some((operation, Intruder::Person(edit))));
        if process.disk.operations() <= start + operation {
            break;
        }
        simulation.check(Some(1));
        let machine = &simulation.machine;
        let is_in_file = matches!(plain(machine, name), Some(Some(Content::Document(keys))) if keys.contains_key("theirs"));
        losses += usize::from(!is_in_file && !is_quarantined(&simulation, value));
    }
    losses
}

#[test]
fn a_journalled_commit_loses_no_edit_even_if_its_writer_dies() {
    for kill_after in [None, Some(1), Some(4)] {
        assert_eq!(instants_that_lose_an_edit(HOT, &[], kill_after), 0);
        assert_eq!(instants_that_lose_an_edit(PLAIN, &[WITH_IDS], kill_after), 0);
    }
}

#[test]
fn a_lone_document_loses_an_edit_only_between_its_last_look_and_its_rename() {
    assert!(instants_that_lose_an_edit(PLAIN, &[], None) <= 2);
}

#[test]
fn an_edit_during_the_records_sync_is_kept_however_the_file_is_published() {
    let (exchanged, next) = (Setting::default(), Some(Serial(999)));
    let renamed = Setting { lacks_exchange: true, ..exchanged };
    let mounted = Setting { is_mounted: true, ..exchanged };
    for (setting, name, value) in [
        (exchanged, PLAIN, next),
        (exchanged, PLAIN, None),
        (renamed, PLAIN, next),
        (mounted, MOUNTED, next),
    ] {
        let mut simulation = Simulation::lived_in(1, setting);
        overtake(&mut simulation, name, value);
        assert!(is_quarantined(&simulation, Serial(1000)), "{setting:?} {value:?}");
        assert!(simulation.process(0).has_warned("displaced"));
    }
}

#[test]
fn a_power_cut_does_not_put_a_displaced_edit_over_later_commits() {
    for lacks_exchange in [false, true] {
        let mut simulation =
            Simulation::lived_in(1, Setting { lacks_exchange, ..Setting::default() });
        overtake(&mut simulation, HOT, Some(Serial(999)));
        simulation.commit(0, &[HOT], &[]);
        simulation.machine.set_luck(Luck::Nothing);
        simulation.cut_power();
        simulation.check(Some(1));
    }
}

#[test]
fn an_edit_whose_sync_failed_is_written_anew_before_a_commit_builds_on_it() {
    for seed in 0..20 {
        let mut simulation = Simulation::lived_in(seed, Default::default());
        for (value, synced) in [(Serial(1000), true), (Serial(1001), false)] {
            simulation.meddle(Meddling::Edit { name: HOT, value, in_place: true, synced });
        }
        let action = simulation.draft(&[HOT], &[]);
        simulation.fail_at_sync(0, &action, SyncSite::Outside, Fault::FailedSync);
        simulation.process(0).perform(&action);
        let committed = plain(&simulation.machine, HOT);
        simulation.machine.set_luck(Luck::Nothing);
        simulation.machine.cut_power();
        simulation.process(1).store().unwrap();
        assert_eq!(plain(&simulation.machine, HOT), committed);
    }
}

#[test]
fn an_edit_that_keeps_the_signature_of_our_write_is_synced_before_a_commit_builds_on_it() {
    let mut simulation = Simulation::new(1, Default::default());
    let document = simulation.process(0).store().unwrap().document::<Value>(HOT).unwrap();
    let (machine, path) = (simulation.machine.clone(), path_of(HOT));
    let signature = || machine.outsider().stat(path.as_ref()).unwrap().signature;
    document.set("theirs", "before").unwrap();
    simulation.process(0).store().unwrap().flush().unwrap();
    let ours = signature();
    let text = String::from_utf8(machine.read(&path).unwrap()).unwrap().replace("before", "edited");
    let file = machine.outsider().open(path.as_ref(), Open::Write).unwrap();
    file.write_at(text.as_bytes(), 0).unwrap();
    assert_eq!(signature(), ours);

    document.set("ours", "later").unwrap();
    machine.set_luck(Luck::Nothing);
    machine.cut_power();
    let document = simulation.process(1).store().unwrap().document::<Value>(HOT).unwrap();
    assert_eq!(document.get().unwrap(), json!({"theirs": "edited", "ours": "later"}));
}

#[test]
fn an_interrupted_copy_may_outlast_an_unsynced_edit_of_its_source() {
    let (mut simulation, name) = (Simulation::ordinary(1), "deep/plain");
    simulation.commit(0, &[], &["notes"]);
    for (value, synced) in [(Serial(1000), true), (Serial(1001), false)] {
        simulation.meddle(Meddling::Edit { name, value, in_place: false, synced });
    }
    let copy = Action::Commit(Commit::of(vec![Operation::Copy(name, HOT)]));
    simulation.fail_at_sync(0, &copy, SyncSite::FilledEntry, Fault::Kill);
    simulation.commit(1, &[], &["notes"]);
    simulation.machine.set_luck(Luck::Nothing);
    simulation.cut_power();
    simulation.check(Some(1));
    assert_ne!(plain(&simulation.machine, name), plain(&simulation.machine, HOT));
}

#[test]
fn a_save_at_any_instant_after_a_failed_sync_leaves_a_whole_document() {
    for operation in 0..200 {
        let mut simulation = Simulation::lived_in(operation, Default::default());
        let edit = |value| Meddling::Edit { name: HOT, value, in_place: true, synced: true };
        // Its text is shorter than the next one's, so a mixture of the two does not parse.
        simulation.meddle(edit(Serial(1000)));
        let (action, save) = (simulation.draft(&[HOT], &[]), Intruder::Person(edit(Serial(1002))));
        simulation.process(0).disk.aim_at(Aim::Sync(SyncSite::Outside));
        simulation.step(0, &action, vec![(NEVER, Fault::FailedSync)], Some((operation, save)));
        simulation.check(Some(1));
    }
}

#[test]
fn an_edit_after_a_burst_of_appends_is_noticed_though_it_keeps_the_length() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    let log = simulation.process(0).store().unwrap().log::<Value>(WITH_IDS).unwrap();
    for id in 10..40 {
        log.append(&json!({"id": format!("id-{id}")})).unwrap();
    }
    let (machine, path) = (&simulation.machine, path_of(WITH_IDS));
    machine.advance(Duration::from_millis(10));
    let text = String::from_utf8(machine.read(&path).unwrap()).unwrap();
    machine.write(&path, text.replace("id-39", "id-99"));
    assert_eq!(log.append(&json!({"id": "id-99"})).unwrap().duplicates, 1);
    assert_eq!(log.get("id-39").unwrap(), None);
}

#[test]
fn an_append_at_any_instant_of_a_seal_is_kept_and_alters_nothing() {
    for operation in 0.. {
        let mut simulation = Simulation::lived_in(1, Default::default());
        let action = simulation.draft(&[], &[WITH_IDS; 24]);
        let line =
            Meddling::Append { name: WITH_IDS, value: Serial(1000), torn: false, synced: true };
        let (process, seals) =
            (simulation.process(0), simulation.machine.times_reached(Case::Sealed));
        let start = process.disk.operations();
        simulation.step(0, &action, Vec::new(), Some((operation, Intruder::Person(line))));
        if process.disk.operations() <= start + operation {
            return assert!(simulation.machine.times_reached(Case::Sealed) > seals);
        }
        simulation.past.their_lines.push((WITH_IDS, Serial(1000)));
        simulation.check(Some(1));
    }
}

#[test]
fn a_line_that_recovery_completes_never_ends_another_programs_half_line() {
    for (operation, torn) in (0..).flat_map(|operation| [(operation, true), (operation, false)]) {
        let mut simulation = Simulation::lived_in(1, Setting::default());
        simulation.commit(0, &[], &["notes"]);
        let committed = simulation.machine.read(path_of("notes")).unwrap();
        simulation.cut_power();
        simulation.machine.write(path_of("notes"), &committed[..committed.len() - 4]);
        let value = simulation.serial();
        let append = Meddling::Append { name: "notes", value, torn, synced: true };
        let intruder = Some((operation, Intruder::Person(append)));
        if !simulation.step(0, &Action::Read(PLAIN), Vec::new(), intruder) {
            return assert!(operation > 10);
        }
        simulation.check(Some(0));
        let mut kept = simulation.machine.files(DATA).into_iter();
        let has_line = |path| contains(&simulation.machine.read(path).unwrap(), &value.text());
        assert!(kept.any(has_line), "their line is gone at operation {operation}");
    }
}

#[test]
fn a_deleted_segment_is_reported_though_a_sync_failed_while_it_was_sealed() {
    let mut failures = 0;
    for operation in 0.. {
        let mut simulation = Simulation::lived_in(1, Setting::default());
        let sealing = simulation.draft(&[], &[WITH_IDS; 24]);
        if !simulation.step(0, &sealing, vec![(operation, Fault::FailedSync)], None) {
            return assert!(failures > 0);
        }
        failures += simulation.machine.failed_syncs();
        simulation.commit(0, &[], &[WITH_IDS]);
        simulation.seal_segments(1);
        simulation.meddle(Meddling::DeleteOldestSegment);
        simulation.machine.set_luck(Luck::Nothing);
        simulation.cut_power();
        simulation.check(Some(0));
    }
}

fn on_linux() -> Simulation {
    Simulation::lived_in(
        1,
        Setting { system: System::Linux, is_linked: true, ..Setting::default() },
    )
}

#[test]
fn a_document_that_an_editor_has_truncated_to_save_is_not_replaced() {
    let mut simulation = on_linux();
    let editor = simulation.machine.outsider().open(path_of(PLAIN).as_ref(), Open::Write).unwrap();
    editor.set_len(0).unwrap();
    let edit = simulation.draft(&[PLAIN], &["notes"]);
    let (_, refusal) = simulation.process(0).perform(&edit);
    assert_eq!(refusal.map(|error| error.code()), Some(Code::Conflict));
    editor.write_at(b"{}", 0).unwrap();
    assert_eq!(simulation.machine.read(path_of(PLAIN)).unwrap(), b"{}");
}

#[test]
fn a_line_that_is_deleted_after_its_writer_was_killed_stays_deleted() {
    let mut simulation = on_linux();
    let before = simulation.machine.read(path_of("notes")).unwrap();
    simulation.commit(0, &[], &["notes"]);
    simulation.kill(0);
    simulation.machine.write(path_of("notes"), &before);
    simulation.act(1, Action::Flush);
    assert_eq!(simulation.machine.read(path_of("notes")).unwrap(), before);
}

#[test]
fn a_document_that_takes_a_removed_links_name_before_the_recovery_stays() {
    let mut simulation = on_linux();
    let removal = Action::Commit(Commit::of([Operation::Remove("current")]));
    simulation.fail_at_sync(0, &removal, SyncSite::VacatedEntry, Fault::Kill);
    let value = simulation.serial();
    simulation.meddle(Meddling::Edit { name: "current", value, in_place: true, synced: true });
    simulation.check(Some(1));
    assert!(simulation.process(1).has_warned("edited_after_crash"));
}

#[test]
fn an_empty_log_gives_up_its_name_though_another_program_has_just_taken_the_new_one() {
    let mut simulation = on_linux();
    let (from, to) = ("chats/one", "notes");
    simulation.act(0, Action::Commit(Commit::of([Operation::Remove(to)])));
    let record = simulation.serial();
    let emptying =
        [Operation::Append(from, record), Operation::Delete(from, Ordering::Equal, record)];
    simulation.act(0, Action::Commit(Commit::of(emptying)));
    let rename = Action::Commit(Commit::of([Operation::Rename(from, to)]));
    let line = Meddling::Append { name: to, value: Serial(1000), torn: false, synced: true };
    simulation.process(0).disk.aim_at(Aim::Sync(SyncSite::JournalRecord));
    assert!(simulation.step(0, &rename, Vec::new(), Some((NEVER, Intruder::Person(line)))));
    assert_eq!(simulation.machine.read(path_of(from)), None);
    simulation.check(Some(1));
}

#[test]
fn a_log_is_packed_though_a_segment_was_deleted_since_it_was_last_used() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    simulation.seal_segments(2);
    simulation.act(0, Action::Flush);
    simulation.act(0, Action::Read(WITH_IDS));
    simulation.meddle(Meddling::DeleteOldestSegment);
    simulation.act(0, Action::Pack(WITH_IDS));
    simulation.check(Some(0));
}

#[test]
fn a_removed_file_s_name_is_not_the_store_s_again_after_a_power_cut() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    simulation.act(0, Action::Commit(Commit::of([Operation::Remove("notes")])));
    simulation.machine.set_luck(Luck::Nothing);
    simulation.cut_power();
    let store = simulation.process(1).store().unwrap();
    assert!(!store.folder().has_written(&FileName::log("notes").unwrap()).unwrap());
}

#[test]
fn a_new_log_is_moved_though_another_program_creates_it_in_another_spelling() {
    let simulation = Simulation::new(1, Setting { ignores_case: true, ..Setting::default() });
    let (machine, store) =
        (&simulation.machine, Process::start(&simulation.machine).store().unwrap());
    let [new, copy] = ["Notes", "copy"].map(|name| store.log::<Value>(name).unwrap());
    let moved = store.transaction(|tx| {
        tx.append(&new, &json!({"ours": 1}))?;
        machine.write(path_of("notes"), "{\"theirs\":1}\n");
        tx.copy_log(&new, &copy)?;
        tx.remove_log(&store.log::<Value>("notes")?)
    });
    moved.unwrap();
    assert_eq!(
        machine.read(format!("{DATA}/copy.jsonl")).unwrap(),
        b"{\"theirs\":1}\n{\"ours\":1}\n"
    );
}

#[test]
fn a_write_outlasts_a_power_cut_in_a_folder_that_another_program_just_made() {
    for was_written_before in [false, true] {
        let mut simulation = Simulation::lived_in(1, Default::default());
        let (machine, name) = (simulation.machine.clone(), "deep/plain");
        let (disk, folder) = (machine.outsider(), std::path::Path::new(DATA).join("deep"));
        if was_written_before {
            simulation.commit(0, &[name], &[]);
            disk.rename(&folder, &folder.with_extension("old")).unwrap();
        }
        disk.create_dir(&folder).unwrap();
        disk.open(path_of(name).as_ref(), Open::Create).unwrap().write_at(b"{}", 0).unwrap();
        let action = simulation.draft(&[name], &[]);
        simulation.process(0).perform(&action);
        let committed = plain(&machine, name);
        assert!(matches!(&committed, Some(Some(Content::Document(keys))) if keys.len() == 1));
        machine.set_luck(Luck::Nothing);
        machine.cut_power();
        assert_eq!(plain(&machine, name), committed);
    }
}
