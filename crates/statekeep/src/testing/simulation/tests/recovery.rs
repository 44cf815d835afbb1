//! What recovery does with each thing that it can find, and what it says about it.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;

use crate::platform::disk::{Disk, SyncSite};
use crate::testing::disk::{Aim, Fault, Luck, Machine};
use crate::testing::simulation::content::{Serial, plain_records};
use crate::testing::simulation::names::{DATA, FILE, HOT, PLAIN, WITH_IDS, path_of};
use crate::testing::simulation::person::Meddling;
use crate::testing::simulation::process::{Action, Process};
use crate::testing::simulation::world::{Commit, Operation};
use crate::testing::simulation::{Intruder, NEVER, Setting, Simulation};
use crate::{Code, State};

/// A store whose power was cut after a commit that only the journal holds.
struct Crashed {
    machine: Machine,
    path: String,
    before: Vec<u8>,
    committed: Vec<u8>,
}

impl Crashed {
    fn after(documents: &[&'static str], logs: &[&'static str], path: String) -> Crashed {
        let mut simulation = Simulation::lived_in(1, Default::default());
        let (machine, before) = (simulation.machine.clone(), simulation.machine.read(&path));
        simulation.commit(0, documents, logs);
        let committed = machine.read(&path).unwrap();
        machine.set_luck(Luck::Nothing);
        machine.cut_power();
        Crashed { machine, path, before: before.unwrap(), committed }
    }

    fn document() -> Crashed {
        Crashed::after(&[HOT], &[], path_of(HOT))
    }

    fn log() -> Crashed {
        Crashed::after(&[], &["notes"; 3], path_of("notes"))
    }

    /// Puts `found` in the file and recovers. Gives the file, and the codes of the warnings.
    fn recover_from(&self, found: &[u8]) -> (Vec<u8>, Vec<&'static str>) {
        self.machine.write(&self.path, found);
        let process = Process::start(&self.machine);
        process.app.inspect().unwrap();
        let codes = process.warnings().iter().map(|warning| warning.code).collect();
        (self.machine.read(&self.path).unwrap(), codes)
    }

    fn new_lines(&self) -> Vec<&[u8]> {
        self.committed[self.before.len()..].split_inclusive(|byte| *byte == b'\n').collect()
    }
}

#[test]
fn a_document_that_is_empty_all_nul_or_as_before_gets_ours_with_a_warning() {
    for found in [vec![], vec![0; 512], Crashed::document().before] {
        let crashed = Crashed::document();
        assert_eq!(crashed.recover_from(&found), (crashed.committed.clone(), vec!["recovered"]));
    }
}

#[test]
fn an_edited_document_stays_and_ours_goes_to_quarantine() {
    let (crashed, theirs) = (Crashed::document(), b"{\"theirs\": 1}");
    assert_eq!(crashed.recover_from(theirs), (theirs.to_vec(), vec!["edited_after_crash"]));
    let store = Process::start(&crashed.machine).store().unwrap();
    let copies = store.document::<Value>(HOT).unwrap().quarantined().unwrap();
    assert_eq!(crashed.machine.read(&copies[0].path).unwrap(), crashed.committed);
}

#[test]
fn a_nul_tail_and_a_nul_hole_in_a_log_are_overwritten() {
    for later in [&b""[..], b"{\"theirs\":1}\n"] {
        let crashed = Crashed::log();
        let nuls = vec![0; crashed.committed.len() - crashed.before.len()];
        let (file, codes) = crashed.recover_from(&[&crashed.before, &nuls, later].concat());
        assert_eq!((file, codes), ([&crashed.committed, later].concat(), vec!["recovered"]));
    }
}

#[test]
fn other_lines_where_ours_should_be_stay_and_only_our_missing_ones_are_added() {
    let crashed = Crashed::log();
    let ours = crashed.new_lines();
    let found = [&crashed.before, &b"{\"theirs\":1}\n"[..], ours[0]].concat();
    let (file, codes) = crashed.recover_from(&found);
    assert_eq!((file, codes), ([&found, ours[1], ours[2]].concat(), vec!["recovered"]));
}

#[test]
fn lines_that_another_program_pushed_down_are_mended_there_in_order() {
    let (crashed, theirs) = (Crashed::log(), &b"{\"theirs\":1}\n"[..]);
    let ours = crashed.new_lines();
    let hole = vec![0; ours[0].len() + ours[1].len()];
    let (file, codes) = crashed.recover_from(&[&crashed.before, theirs, &hole, ours[2]].concat());
    let expected = [&crashed.before, theirs, &ours.concat()].concat();
    assert_eq!((file, codes), (expected, vec!["recovered"]));
}

#[test]
fn a_hole_is_mended_in_place_though_another_program_appended_to_what_was_left() {
    let (crashed, theirs) = (Crashed::log(), &b"{\"theirs\":1}\n"[..]);
    let ours = crashed.new_lines();
    let found = [&crashed.before, &vec![0; ours[0].len()], ours[1], theirs].concat();
    let expected = [&crashed.before, ours[0], ours[1], theirs, ours[2]].concat();
    assert_eq!(crashed.recover_from(&found), (expected, vec!["recovered"]));
}

#[test]
fn lines_that_follow_another_programs_half_line_are_mended_there_in_order() {
    let (crashed, theirs) = (Crashed::log(), &b"{\"theirs\":"[..]);
    let ours = crashed.new_lines();
    let hole = vec![0; ours[0].len() + ours[1].len()];
    let (file, _) = crashed.recover_from(&[&crashed.before, theirs, &hole, ours[2]].concat());
    assert_eq!(file, [&crashed.before, theirs, &ours.concat()].concat());
}

#[test]
fn a_segment_is_found_though_its_seal_was_cut_and_the_mark_is_from_before_the_logs_first_line() {
    let mut simulation = Simulation::ordinary(1);
    simulation.commit(0, &[], &[WITH_IDS; 3]);
    let machine = simulation.machine.clone();
    let marks = machine.files(format!("{DATA}/.statekeep/logs"));
    let first_mark = machine.read(&marks[0]).unwrap();
    simulation.act(0, Action::Flush);
    simulation.cut_power();
    machine.write(&marks[0], first_mark);
    let segment = format!("{DATA}/{WITH_IDS}.000001.jsonl");
    machine.outsider().rename(path_of(WITH_IDS).as_ref(), segment.as_ref()).unwrap();

    let log = simulation.process(0).store().unwrap().log::<Value>(WITH_IDS).unwrap();
    let records = plain_records(&machine, &segment);
    assert_eq!(log.append(&records[0].record()).unwrap().duplicates, 1);
    simulation.check(Some(0));
}

#[test]
fn a_recovery_that_was_cut_below_other_lines_keeps_the_order_of_several_commits() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    let (machine, path) = (simulation.machine.clone(), path_of("notes"));
    let before = machine.read(&path).unwrap();
    (0..3).for_each(|_| simulation.commit(0, &[], &["notes"]));
    let committed = machine.read(&path).unwrap();
    machine.cut_power();
    let (crashed, theirs) = (Crashed { machine, path, before, committed }, b"{\"theirs\":1}\n");
    let ours = crashed.new_lines();
    let found = [&crashed.before[..], theirs, &vec![0; ours[0].len()], ours[1]].concat();
    let expected = [&crashed.before[..], theirs, &ours.concat()].concat();
    assert_eq!(crashed.recover_from(&found), (expected, vec!["recovered"]));
}

#[test]
fn a_flush_makes_durable_the_buffered_records_that_a_failed_sync_took_from_the_journal() {
    for seed in 0..20 {
        let mut simulation = Simulation::lived_in(seed, Default::default());
        let (buffered, commit) = (simulation.serial(), simulation.draft(&[], &["notes"]));
        simulation.act(0, Action::Buffered("chats/one", buffered));
        simulation.fail_at_sync(0, &commit, SyncSite::JournalRecord, Fault::FailedSync);
        simulation.act(1, Action::Flush);
        simulation.machine.set_luck(Luck::Nothing);
        simulation.cut_power();
        simulation.check(Some(2));
    }
}

#[test]
fn a_reader_that_may_not_write_says_that_the_store_needs_recovery() {
    let crashed = Crashed::document();
    let reader = Process::start(&crashed.machine);
    reader.disk.forbid_changes();
    reader.app.inspect().unwrap();
    assert!(reader.has_warned("needs_recovery"));
    assert_eq!(crashed.machine.read(&crashed.path).unwrap(), crashed.before);
}

#[test]
fn a_read_that_gives_up_waiting_for_a_recovery_says_so() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    simulation.act(1, Action::Flush);
    simulation.act(2, Action::Flush);
    let commit = simulation.draft(&[], &["notes"]);
    simulation.fail_at_sync(0, &commit, SyncSite::JournalRecord, Fault::Kill);
    simulation.process(1).disk.aim_at(Aim::Sync(SyncSite::JournalRewrite));
    let read = Intruder::Process(2, Action::Read("notes"), Vec::new());
    simulation.step(1, &Action::Flush, Vec::new(), Some((NEVER, read)));
    assert!(simulation.process(2).has_warned("needs_recovery"));
    simulation.check(Some(2));
}

#[test]
fn a_record_that_cannot_be_published_blocks_only_its_own_files() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    simulation.commit(0, &[HOT], &["notes"]);
    simulation.machine.set_luck(Luck::Nothing);
    simulation.cut_power();
    let set_mode = |simulation: &Simulation, mode| {
        let disk = simulation.machine.outsider();
        crate::platform::disk::Disk::set_mode(&*disk, path_of(HOT).as_ref(), mode).unwrap();
    };
    set_mode(&simulation, 0o400);
    simulation.commit(0, &[PLAIN], &["notes"]);
    let store = simulation.process(0).store().unwrap();
    let refused = store.document::<Value>(HOT).unwrap().set("a", &Serial(0).text()).unwrap_err();
    assert!(refused.message().contains("read-only"), "{refused:?}");
    simulation.cut_power();
    set_mode(&simulation, 0o600);
    simulation.check(None);
}

#[test]
fn a_failed_sync_is_never_trusted_after_a_retry() {
    for seed in 0..40 {
        let mut simulation = Simulation::lived_in(seed, Default::default());
        simulation.commit(0, &[HOT], &["notes"]);
        simulation.step(0, &Action::Flush, vec![(0, Fault::FailedSync)], None);
        simulation.act(seed as usize % 2, Action::Flush);
        simulation.cut_power();
        simulation.check(None);
    }
}

#[test]
fn the_debris_of_unsynced_records_is_cleared_and_whole_records_stay() {
    for (found, left) in [
        ("\0\0\0", ""),
        ("{\"a\":\0\0\n\0\0", ""),
        ("{\"a\":1}\0\0", "{\"a\":1}\n"),
        ("{\"a\":1}\n\0\0{\"b\":2}\n", "{\"a\":1}\n  {\"b\":2}\n"),
        ("{\"a\0\0:1}\n{\"b\":2}\n", "         {\"b\":2}\n"),
        ("{\"a\":1}\0\0{\"b\":2}\n", "{\"a\":1}\n {\"b\":2}\n"),
        ("{\"typo\" 1}\n\0", "{\"typo\" 1}\n"),
    ] {
        let crashed = Crashed::log();
        let after_ours = |text: &str| [&crashed.committed, text.as_bytes()].concat();
        let outcome = crashed.recover_from(&after_ours(found));
        assert_eq!(outcome, (after_ours(left), vec!["recovered"]), "{found:?}");
    }
}

#[test]
fn what_a_handle_has_cached_is_refused_once_a_purge_has_begun() {
    for operation in 0.. {
        let mut simulation = Simulation::lived_in(1, Default::default());
        let (reader, record) = (simulation.process(1).store().unwrap(), Serial(3));
        let (document, log) = (reader.document::<Value>(PLAIN), reader.log::<Value>(WITH_IDS));
        let (document, log) = (document.unwrap(), log.unwrap());
        simulation.act(0, Action::Become(State::Held));
        simulation.machine.advance(Duration::from_secs(5));
        assert!(document.get().is_ok() && log.get(&record.id()).unwrap().is_some());
        let kill = vec![(operation, Fault::Kill)];
        let is_killed = simulation.step(0, &Action::Become(State::Purged), kill, None);
        let witness = simulation.process(2).store().unwrap();
        witness.flush().unwrap();
        let is_purged = witness.state().unwrap() == Some(State::Purged);
        assert_eq!(
            (log.get(&record.id()).is_err(), document.get().is_err()),
            (is_purged, is_purged)
        );
        if !is_killed {
            return assert!(is_purged);
        }
    }
}

#[test]
fn a_hold_that_cannot_be_published_yet_lets_no_write_pass() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    let store = simulation.process(0).store().unwrap();
    let append = || store.log("notes")?.append(&serde_json::json!({"late": true}));
    simulation.machine.refuse_renames(ErrorKind::PermissionDenied, 1000);
    assert_eq!(store.hold(None).unwrap_err().code(), Code::OutcomeUnknown);
    simulation.machine.refuse_renames(ErrorKind::PermissionDenied, 0);
    let identity = format!("{DATA}/.statekeep/identity.json");
    for (mode, refusal) in [(0o400, Code::Io), (0o600, Code::Held)] {
        crate::platform::disk::Disk::set_mode(
            &*simulation.machine.outsider(),
            identity.as_ref(),
            mode,
        )
        .unwrap();
        assert_eq!(append().unwrap_err().code(), refusal);
    }
}

#[test]
fn an_append_follows_no_link_that_a_dead_writer_has_removed() {
    let mut simulation = Simulation::lived_in(1, Setting { is_linked: true, ..Setting::default() });
    simulation.act(1, Action::Flush);
    let removal = Action::Commit(Commit::of([Operation::Remove("today")]));
    simulation.fail_at_sync(0, &removal, SyncSite::JournalRecord, Fault::Kill);
    simulation.commit(1, &[], &["today"]);
    assert_eq!(simulation.machine.link(path_of("today")), None);
    simulation.check(Some(1));
}

#[test]
fn a_store_that_was_never_opened_has_its_rules_in_any_spelling() {
    let setting = Setting { has_linked_log: true, ignores_case: true, ..Setting::default() };
    let store = Process::start(&Simulation::new(1, setting).machine).app.inspect().unwrap();
    assert_eq!(store.log::<Value>("EVENTS").unwrap().get("r1").unwrap(), None);
}

#[test]
fn an_append_takes_the_spelling_of_a_file_that_appears_while_it_waits() {
    let simulation = Simulation::new(1, Setting { ignores_case: true, ..Setting::default() });
    let [late, early] = [(); 2].map(|()| Process::start(&simulation.machine).app.open().unwrap());
    let records = std::iter::once_with(|| {
        early.log::<Value>("Fresh").unwrap().append(&serde_json::json!({"n": 1})).unwrap();
        serde_json::json!({"n": 2})
    });
    let log = late.log::<Value>("fresh").unwrap();
    let count_marks = || {
        let folder = format!("{DATA}/.statekeep/logs");
        late.disk().entries(folder.as_ref()).unwrap().len()
    };
    let before = count_marks();
    log.append_all(records).unwrap();
    assert_eq!(count_marks(), before + 1, "the file is kept under two names");
}

#[test]
fn a_document_that_another_process_removed_is_ours_again_once_we_write_it() {
    let mut simulation = Simulation::ordinary(1);
    simulation.commit(0, &[PLAIN], &[]);
    simulation.act(1, Action::Commit(Commit::of([Operation::Remove(PLAIN)])));
    simulation.act(1, Action::Flush);
    simulation.commit(0, &[PLAIN], &[]);
    let store = simulation.process(1).store().unwrap();
    assert!(store.folder().written_names().unwrap().contains(&format!("{PLAIN}.json")));
}

#[test]
fn a_file_is_not_copied_by_a_name_that_it_has_just_lost() {
    let only = |operation| Action::Commit(Commit::of([operation]));
    for at in 0.. {
        let mut simulation = Simulation::lived_in(1, Setting::default());
        let content = simulation.serial();
        simulation.act(0, only(Operation::Put(FILE, content)));
        simulation.process(1).store().unwrap();
        simulation.process(1).disk.aim_at(Aim::Sync(SyncSite::JournalRecord));
        let rename = Action::Commit(Commit::of([
            Operation::Get("readme.md"),
            Operation::Rename(FILE, "deep/image.png"),
        ]));
        let intruder = Intruder::Process(1, rename, vec![(NEVER, Fault::Kill)]);
        let copy = only(Operation::Copy(FILE, "readme.md"));
        let was_reached = simulation.step(0, &copy, Vec::new(), Some((at, intruder)));
        simulation.check(None);
        if !was_reached {
            break;
        }
    }
}

#[test]
fn recovery_removes_what_a_killed_recovery_was_parking() {
    let mut simulation = Simulation::lived_in(1, Setting::default());
    let commit = simulation.draft(&[PLAIN], &[WITH_IDS]);
    simulation.fail_at_sync(0, &commit, SyncSite::JournalRecord, Fault::Kill);
    let half_parked = format!("{DATA}/.statekeep/parked/.key.statekeep-tmp");
    simulation.machine.write(&half_parked, "a record that is deleted later");
    simulation.check(Some(1));
    simulation.cut_power();
    assert_eq!(simulation.machine.read(&half_parked), None);
}

#[test]
fn an_edit_survives_our_failed_sync_of_it() {
    for seed in 0..16 {
        let mut simulation = Simulation::lived_in(seed, Setting::default());
        for synced in [true, false] {
            let value = simulation.serial();
            simulation.meddle(Meddling::Edit { name: HOT, value, in_place: true, synced });
        }
        let commit = simulation.draft(&[HOT], &[WITH_IDS]);
        simulation.fail_at_sync(0, &commit, SyncSite::Outside, Fault::FailedSync);
        simulation.check(Some(0));
    }
}

#[test]
fn a_store_whose_folders_are_all_missing_has_its_rules_in_any_spelling() {
    let setting = Setting { ignores_case: true, ..Setting::default() };
    let store = Process::start(&Simulation::new(1, setting).machine).app.inspect().unwrap();
    assert_eq!(store.log::<Value>("EVENTS").unwrap().get("r1").unwrap(), None);
}

#[test]
fn a_purge_removes_our_document_after_a_power_cut_and_a_new_spelling() {
    let machine = Simulation::new(1, Setting { ignores_case: true, ..Setting::default() }).machine;
    let store = Process::start(&machine).store().unwrap();
    store.document::<Value>("Fresh").unwrap().set("a", &1).unwrap();
    machine.set_luck(Luck::Nothing);
    machine.cut_power();
    let [ours, theirs] = ["Fresh", "FRESH"].map(|name| format!("{DATA}/{name}.json"));
    machine.outsider().remove_file(ours.as_ref()).unwrap();
    machine.write(&theirs, "{}");

    let store = Process::start(&machine).store().unwrap();
    store.hold(None).and_then(|()| store.purge("simulated", None)).unwrap();
    assert_eq!(machine.read(&theirs), None);
}

#[test]
fn a_buffered_record_that_two_failed_syncs_drop_is_not_blamed_on_a_person() {
    for seed in 0..64 {
        let mut simulation = Simulation::lived_in(seed, Setting::default());
        let record = simulation.serial();
        simulation.act(0, Action::Buffered(WITH_IDS, record));
        let retry = Action::Commit(Commit::of([Operation::Append(WITH_IDS, record)]));
        simulation.fail_at_sync(0, &retry, SyncSite::JournalRecord, Fault::FailedSync);
        simulation.process(0).disk.aim_at(Aim::Sync(SyncSite::Outside));
        simulation.step(0, &Action::Flush, vec![(NEVER, Fault::FailedSync)], None);
        simulation.commit(0, &[], &[WITH_IDS]);
        simulation.cut_power();
        simulation.check(Some(0));
    }
}

#[test]
fn an_edit_between_two_tries_of_a_recovery_stays() {
    let (mut kept, mut lost) = (0, 0);
    for at in 0..400 {
        let crashed = Crashed::document();
        let (machine, path) = (crashed.machine.clone(), crashed.path.clone());
        machine.refuse_renames(ErrorKind::PermissionDenied, 3);
        let process = Process::start(&machine);
        let was_in_time = Arc::new(AtomicBool::new(false));
        let (in_time, before) = (was_in_time.clone(), crashed.before.clone());
        let edit = move || {
            in_time.store(machine.read(&path) == Some(before), Ordering::Relaxed);
            machine.write(&path, "{}");
        };
        process.disk.fail_at(at, Fault::Interruption(Box::new(edit)));
        process.store().unwrap();
        if was_in_time.load(Ordering::Relaxed) {
            let is_kept = crashed.machine.read(&crashed.path).unwrap() == b"{}";
            *(if is_kept { &mut kept } else { &mut lost }) += 1;
        }
    }
    // Only the instant between the last look and the rename itself is open.
    assert!(kept > 20 && lost <= 1, "{kept} kept, {lost} lost");
}

#[test]
fn a_reader_that_spelt_a_new_log_otherwise_cannot_cost_it_lines() {
    for at in 0..120 {
        let machine =
            Simulation::new(at, Setting { ignores_case: true, ..Setting::default() }).machine;
        let [reader, writer] = [(); 2].map(|()| Process::start(&machine));
        let [reading, writing] = [&reader, &writer].map(|it| it.store().unwrap());
        let records = Vec::from_iter((1..12).map(|n| Serial(n).record()));
        let (log, batch) = (writing.log::<Value>("Events").unwrap(), records.clone());
        reader.disk.fail_at(at, Fault::Interruption(Box::new(move || drop(log.append_all(batch)))));
        reader.disk.fail_at(NEVER, Fault::FailedSync);
        reader.disk.aim_at(Aim::Sync(SyncSite::Outside));
        let _ = reading.log::<Value>("events").and_then(|log| log.read());
        if reader.disk.clear_faults() && machine.read(path_of(WITH_IDS)).is_none() {
            continue;
        }
        writing.flush().unwrap();
        machine.cut_power();
        assert_eq!(plain_records(&machine, path_of(WITH_IDS)).len(), records.len(), "at {at}");
    }
}

#[test]
fn an_edit_survives_the_failed_sync_of_a_checkpoint() {
    for seed in 0..16 {
        let mut simulation = Simulation::lived_in(seed, Setting::default());
        (0..3).for_each(|_| simulation.commit(0, &[HOT], &[]));
        let value = simulation.serial();
        simulation.meddle(Meddling::Edit { name: HOT, value, in_place: true, synced: false });
        simulation.fail_at_sync(0, &Action::Flush, SyncSite::Checkpointed, Fault::FailedSync);
        simulation.check(Some(0));
    }
}

#[test]
fn a_packed_log_keeps_its_spelling_when_a_person_appends_in_another() {
    let machine = Simulation::new(1, Setting { ignores_case: true, ..Setting::default() }).machine;
    let store = Process::start(&machine).store().unwrap();
    let log = store.log::<Value>("Fresh").unwrap();
    log.append(&Serial(1).record()).and_then(|_| log.pack()).unwrap();
    machine.write(format!("{DATA}/FRESH.jsonl"), "{}\n");
    assert_eq!(store.logs(None).unwrap().len(), 1);
    store.log("fresh").unwrap().append(&Serial(2).record()).unwrap();
    assert_eq!(store.logs(None).unwrap()[0].name, "Fresh.jsonl");
    let verified = store.verify().unwrap();
    assert_eq!((verified.records, verified.problems), (3, vec![]));
}

#[test]
fn a_purge_removes_a_log_that_a_plan_renamed_before_it_was_cut() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    let swap =
        [Operation::Rename("notes", "today"), Operation::Append("notes", simulation.serial())];
    let action = Action::Commit(Commit::of(swap));
    simulation.fail_at_sync(0, &action, SyncSite::FilledEntry, Fault::Kill);
    simulation.machine.set_luck(Luck::Nothing);
    simulation.cut_power();
    for state in [State::Held, State::Purged] {
        simulation.act(1, Action::Become(state));
    }
    assert_eq!(simulation.machine.read(path_of("today")), None);
}

#[test]
fn a_copy_can_take_the_name_of_a_link_that_an_unfinished_commit_removes() {
    let mut simulation = Simulation::lived_in(1, Setting { is_linked: true, ..Setting::default() });
    let (source, link) = ("deep/image.png", "readme.md");
    let commit = |operation| Action::Commit(Commit::of([operation]));
    let put = commit(Operation::Put(source, simulation.serial()));
    simulation.act(1, put);
    let removal = commit(Operation::Remove(link));
    simulation.fail_at_sync(0, &removal, SyncSite::JournalRecord, Fault::Kill);
    let (_, refusal) = simulation.process(1).perform(&commit(Operation::Copy(source, link)));
    assert!(refusal.is_none(), "{refusal:?}");
    let [copied, original] = [link, source].map(|name| simulation.machine.read(path_of(name)));
    assert!(copied.is_some() && copied == original);
}
