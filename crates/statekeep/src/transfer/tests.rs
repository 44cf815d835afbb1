//! Restores on a disk that fails.

use std::io::{ErrorKind, Read};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::EntryKind;
use crate::app::{App, Host};
use crate::error::{Code, Error, Result};
use crate::platform::disk::{Disk, Open};
use crate::testing::disk::{Fault, Machine, SimulatedDisk, System};

const ADVANCE: &str = r#"[{"op": "increment", "doc": "world", "path": "/tick", "by": 1},
    {"op": "append", "log": "chats/events", "record": {}}]"#;
const RESTORED_TICK: u64 = 1;
const OLD_TICK: u64 = 2;

/// Each entry's path, and a file's bytes.
type Backup = Vec<(PathBuf, Option<Vec<u8>>)>;

fn app_on(disk: Arc<SimulatedDisk>) -> App {
    let app = App::new("demo").unwrap().with_host(Host::empty().with_disk(disk));
    app.with_data_dir("/data").with_config_dir("/config").on_warning(|_| {})
}

/// A closed store that has moved on since its backup.
fn store_and_backup() -> (Machine, Backup) {
    let machine = Machine::new(0);
    let store = app_on(machine.process()).open().unwrap();
    store.commit(ADVANCE).unwrap();
    machine.write("/data/earlier.json", "{}");
    let (cut, mut backup) = (store.cut().unwrap(), Backup::new());
    for entry in cut.entries().map(|entry| entry.unwrap()) {
        let bytes = (*entry.kind() == EntryKind::Pinned).then(|| {
            let mut bytes = Vec::new();
            cut.read(&entry).unwrap().read_to_end(&mut bytes).unwrap();
            bytes
        });
        backup.push((entry.path().to_owned(), bytes));
    }
    store.commit(ADVANCE).unwrap();
    machine.write("/data/earlier.json", "[]");
    machine.write("/data/later/notes.txt", "");
    machine.write("/data/chats/.env", "K=1");
    drop(store);
    (machine, backup)
}

fn restore(disk: &Arc<SimulatedDisk>, backup: &Backup) -> Result<Option<PathBuf>> {
    let restoration = app_on(disk.clone()).begin_restore(true, false)?;
    for (path, bytes) in backup {
        let path = restoration.staging().join(path);
        match bytes {
            Some(bytes) => disk.open(&path, Open::CreateNew).and_then(|it| it.write_at(bytes, 0)),
            None => disk.create_dir(&path),
        }
        .map_err(|cause| Error::io("write", path, cause))?;
    }
    restoration.commit("the backup", |_| false)
}

/// The tick of the store, all of whose files must be of that tick. The old ones are never lost.
#[track_caller]
fn tick(machine: &Machine) -> u64 {
    let store = app_on(machine.process()).inspect().unwrap();
    let tick = store.document::<Value>("world").unwrap().get_at("tick").unwrap().unwrap();
    let found = store.verify().unwrap();
    assert_eq!((found.records, found.problems), (tick, vec![]));
    let is_old = tick == OLD_TICK;
    assert_eq!(machine.read("/data/earlier.json").unwrap(), if is_old { b"[]" } else { b"{}" });
    assert_eq!(machine.read("/data/later/notes.txt").is_some(), is_old);
    assert_eq!(machine.read("/data/chats/.env").unwrap(), b"K=1");
    assert_eq!(machine.files("/data").iter().filter(|it| it.ends_with("notes.txt")).count(), 1);
    tick
}

/// Lets `fault` strike each operation of a restore in turn, and has `check` look at what is left.
fn at_each_operation(
    system: System,
    fault: impl Fn() -> Fault,
    check: impl Fn(&Machine, u64, Result<()>),
) {
    let (original, backup) = store_and_backup();
    original.behave_as(system);
    for operation in 0.. {
        let machine = original.after_power_cut(operation);
        let disk = machine.process();
        disk.fail_at(operation, fault());
        let result = restore(&disk, &backup).map(drop);
        let never_struck = disk.clear_faults();
        assert!(result.is_ok() || !never_struck, "{result:?}");
        check(&machine, operation, result);
        if never_struck {
            break;
        }
    }
}

#[test]
fn a_kill_or_a_power_cut_at_any_step_leaves_the_old_store_or_the_new() {
    kill_at_each_operation(System::Posix);
}

#[test]
fn a_restore_is_whole_or_absent_under_the_rules_of_windows() {
    kill_at_each_operation(System::Ntfs);
}

fn kill_at_each_operation(system: System) {
    at_each_operation(
        system,
        || Fault::Kill,
        |machine, operation, result| {
            let cut_at_once = machine.after_power_cut(operation);
            // Whoever finishes the restore may be cut short too.
            let successor = machine.process();
            successor.fail_at(operation * 7 % 120, Fault::Kill);
            drop(app_on(successor).inspect());
            let cut_later = machine.after_power_cut(operation);
            for machine in [machine, &cut_at_once, &cut_later] {
                let seen = tick(machine);
                assert!(seen == RESTORED_TICK || result.is_err(), "{operation}");
                machine.cut_power();
                assert_eq!(tick(machine), seen, "{operation}");
            }
        },
    );
}

#[test]
fn a_restore_that_fails_at_any_step_leaves_the_old_store_or_says_that_it_may_not() {
    let full: fn() -> Fault = || Fault::Error(ErrorKind::StorageFull);
    for fault in [full, || Fault::FailedSync] {
        at_each_operation(System::Posix, fault, |machine, operation, result| {
            machine.cut_power();
            match (result, tick(machine)) {
                (Ok(()), tick) => assert_eq!(tick, RESTORED_TICK, "{operation}"),
                (Err(error), _) if error.code() == Code::OutcomeUnknown => {}
                (Err(error), tick) => assert_eq!(tick, OLD_TICK, "{operation}: {error}"),
            }
        });
    }
}

#[test]
fn a_file_that_cannot_be_moved_rolls_the_restore_back_through_any_power_cut() {
    let (original, backup) = store_and_backup();
    for operation in 0.. {
        let machine = original.after_power_cut(operation);
        machine.bind_mount("/data/world.json");
        let disk = machine.process();
        disk.fail_at(operation, Fault::PowerCut);
        let error = restore(&disk, &backup).unwrap_err();
        let never_struck = disk.clear_faults();
        assert_eq!(tick(&machine), OLD_TICK, "{operation}");
        if never_struck {
            assert!(error.hint().unwrap().contains("mount point"), "{error:?}");
            break;
        }
    }
}

#[test]
fn a_plan_that_came_with_a_copied_store_moves_nothing_outside_it() {
    let plans = [("x", "../home/file"), ("x", "/home/file"), ("../../../home", "world.json")];
    for (previous, old) in plans {
        let (machine, _) = store_and_backup();
        machine.write("/home/file", "");
        let swap = crate::store::swap::Swap::new(previous.into(), vec![old.into()], vec![]);
        machine.write("/data/.statekeep/restore/plan.json", crate::format::envelope::encode(&swap));
        drop(app_on(machine.process()).open());
        assert_eq!(machine.files("/home"), [PathBuf::from("/home/file")]);
    }
}
