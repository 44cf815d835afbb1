//! Documents on a simulated disk, for what a real one cannot be made to do.

use std::io::ErrorKind;
use std::time::Duration;

use serde_json::{Value, json};

use crate::platform::disk::{Disk, SyncSite};
use crate::testing::disk::{Aim, Fault, Machine, SimulatedDisk};
use crate::{App, Code, Document, Host, Store};

const PATH: &str = "/data/s.json";

fn open_on(disk: &std::sync::Arc<SimulatedDisk>, mut manifest: Value) -> crate::Result<Store> {
    manifest["name"] = json!("demo");
    let app = App::from_manifest(&manifest.to_string())?.on_warning(|_| {});
    let host = Host::empty().with_disk(disk.clone());
    app.with_host(host).with_data_dir("/data").with_config_dir("/config").open()
}

fn open(machine: &Machine, options: Value) -> Document {
    open_on(&machine.process(), json!({"documents": {"s": options}}))
        .unwrap()
        .document("s")
        .unwrap()
}

// Fault 23: rename gives EBUSY or EXDEV.
#[test]
fn a_file_that_cannot_be_renamed_over_is_written_in_place_durably() {
    for (hot, kind) in [(false, ErrorKind::ResourceBusy), (true, ErrorKind::CrossesDevices)] {
        let machine = Machine::new(1);
        machine.write(PATH, r#"{"a": "a long value"}"#);
        let doc = open(&machine, json!({"hot": hot}));
        if hot {
            machine.refuse_renames(kind, 1);
        } else {
            machine.bind_mount(PATH);
        }
        doc.set("a", &1).unwrap();
        assert_eq!(machine.read(PATH).unwrap(), br#"{"a": 1}"#);
        machine.cut_power();
        assert_eq!(open(&machine, json!({})).get().unwrap(), json!({"a": 1}));
    }
}

// Fault 24: as while a scanner holds the file on Windows.
#[test]
fn a_rename_is_retried_a_bounded_number_of_times() {
    for options in [json!({}), json!({"hot": true}), json!({"secret": true})] {
        let machine = Machine::new(1);
        let doc = open(&machine, options);
        doc.set("a", &1).unwrap();
        machine.refuse_renames(ErrorKind::PermissionDenied, 5);
        doc.set("a", &2).unwrap();
        assert_eq!(machine.read(doc.path()).unwrap(), b"{\n  \"a\": 2\n}\n");
        machine.refuse_renames(ErrorKind::PermissionDenied, u32::MAX);
        assert!(doc.set("a", &3).is_err());
        assert_eq!(machine.read(doc.path()).unwrap(), b"{\n  \"a\": 2\n}\n");
    }
}

#[test]
fn history_costs_no_sync() {
    for (hot, syncs) in [(true, 1), (false, 2)] {
        let machine = Machine::new(1);
        let doc = open(&machine, json!({"hot": hot}));
        doc.set("a", &0).unwrap();
        machine.take_syncs();
        doc.set("a", &1).unwrap();
        assert_eq!((machine.take_syncs().len(), doc.history().unwrap().len()), (syncs, 2));
    }
}

#[test]
fn reading_an_unchanged_file_costs_one_stat() {
    let (machine, manifest) = (Machine::new(1), json!({}));
    machine.write(PATH, r#"{"a": 1}"#);
    let disk = machine.process();
    let store = open_on(&disk, manifest).unwrap();
    let doc = store.document::<Value>("s").unwrap();
    machine.advance(Duration::from_secs(5));
    doc.get().unwrap();
    let cost = |work: &dyn Fn()| {
        let before = disk.operations();
        work();
        disk.operations() - before
    };
    assert_eq!(cost(&|| drop(doc.get())), cost(&|| drop(store.moment(None))) + 1);
}

#[test]
fn a_read_error_is_never_taken_for_damage() {
    for operation in 0.. {
        let machine = Machine::new(1);
        machine.write(PATH, r#"{"a": 1}"#);
        let disk = machine.process();
        let options = json!({"s": {"on_damage": "recover", "defaults": {"a": 0}}});
        let store = open_on(&disk, json!({"documents": options})).unwrap();
        disk.fail_at(operation, Fault::Error(ErrorKind::Other));
        match store.document::<Value>("s").and_then(|doc| doc.get()) {
            Ok(value) => assert_eq!(value, json!({"a": 1})),
            Err(error) => assert_eq!(error.code(), Code::Io),
        }
        if disk.clear_faults() {
            break;
        }
    }
}

#[test]
fn damaged_bytes_survive_a_power_cut_at_every_step_of_their_replacement() {
    for (secret, path) in [(false, PATH), (true, "/config/s.json")] {
        for operation in 0.. {
            let machine = Machine::new(operation);
            machine.write(path, "{typo");
            let disk = machine.process();
            let store = open_on(&disk, json!({"documents": {"s": {"secret": secret}}})).unwrap();
            disk.fail_at(operation as _, Fault::PowerCut);
            let put = store.document::<Value>("s").and_then(|doc| doc.put(&json!(1)));
            let is_done = disk.clear_faults();
            machine.cut_power();
            let doc = open(&machine, json!({"secret": secret}));
            if put.is_ok() || machine.read(path).unwrap() != b"{typo" {
                assert_eq!(doc.get().unwrap(), json!(1));
                assert_eq!(machine.read(&doc.quarantined().unwrap()[0].path).unwrap(), b"{typo");
            }
            if is_done {
                break;
            }
        }
    }
}

/// Were the memory ahead of the list, a built-in would look deleted without ever being given.
#[test]
fn a_list_and_its_memory_agree_after_a_power_cut_at_every_step_of_seeding() {
    let release = |builtins: Value| json!({"collections": {"s": {"key": "id", "missing": "stay_deleted", "builtins": builtins}}});
    let second = || release(json!([{"id": "a"}, {"id": "b"}]));
    for operation in 0.. {
        let machine = Machine::new(operation);
        drop(open_on(&machine.process(), release(json!([{"id": "a"}]))).unwrap());
        let disk = machine.process();
        disk.fail_at(operation as _, Fault::PowerCut);
        let _store = open_on(&disk, second());
        let is_done = disk.clear_faults();
        machine.cut_power();
        let list = open_on(&machine.process(), second()).unwrap().collection::<Value>("s").unwrap();
        assert_eq!(list.document().get().unwrap().len(), 2, "cut at {operation}");
        if is_done {
            break;
        }
    }
}

// Fault 45: a transaction never builds on half of an earlier one.
#[test]
fn a_transaction_that_reads_a_parked_file_fails_with_the_cause() {
    let machine = Machine::new(1);
    let disk = machine.process();
    let store = open_on(&disk, json!({})).unwrap();
    let [a, s, other] = ["a", "s", "other"].map(|name| store.document::<Value>(name).unwrap());
    let set_both =
        |n: u64| store.transaction(|tx| tx.set(&a, "n", &n).and_then(|()| tx.set(&s, "n", &n)));
    set_both(1).unwrap();
    // The second file becomes read-only past the commit point.
    let outsider = machine.outsider();
    let chmod = move |mode| outsider.set_mode(PATH.as_ref(), mode).unwrap();
    let (chmod_later, refusing) = (chmod.clone(), machine.clone());
    disk.aim_at(Aim::Sync(SyncSite::JournalRecord));
    disk.fail_at(
        1 << 32,
        Fault::Interruption(Box::new(move || {
            chmod_later(0o400);
            refusing.refuse_renames(ErrorKind::Other, 1);
        })),
    );
    assert_eq!(set_both(2).unwrap_err().code(), Code::OutcomeUnknown);

    let copy = || store.transaction(|tx| tx.get(&s).and_then(|value| tx.put(&other, &value)));
    assert!(copy().unwrap_err().message().contains("read-only"));
    chmod(0o600);
    copy().unwrap();
    assert_eq!([a, other].map(|it| it.get().unwrap()), [json!({"n": 2}), json!({"n": 2})]);
}

// Fault 59.
#[test]
fn an_idle_watch_does_not_read_a_document_whose_date_is_in_the_future() {
    let operations_of_a_look = |ahead: Duration| {
        let machine = Machine::new(1);
        machine.write(PATH, "{}");
        machine.postdate(PATH, ahead);
        let disk = machine.process();
        let mut watch =
            open_on(&disk, json!({})).unwrap().document::<Value>("s").unwrap().watch().unwrap();
        assert!(watch.wait(Duration::from_secs(5)).unwrap().is_none());
        let before = disk.operations();
        assert!(watch.wait(Duration::ZERO).unwrap().is_none());
        let operations = disk.operations() - before;
        machine.write(PATH, "[]");
        assert!(watch.wait(Duration::ZERO).unwrap().is_some());
        operations
    };
    assert_eq!(
        operations_of_a_look(Duration::from_secs(3600)),
        operations_of_a_look(Duration::ZERO)
    );
}
