//! Whose file it is after an erasure that was cut short.

use std::sync::Arc;

use serde_json::json;

use crate::testing::disk::{Fault, Machine, SimulatedDisk};
use crate::{App, Host, Maintenance, Store};

const TEXT: &str = "sk-12345";
const LINE: &str = "{\"key\":\"sk-12345\"}\n";

fn open(disk: Arc<SimulatedDisk>) -> Store {
    let app = App::new("demo").unwrap().with_host(Host::empty().with_cwd("/").with_disk(disk));
    app.with_data_dir("/data").with_config_dir("/config").on_warning(|_| {}).open().unwrap()
}

/// Stops the erasure of another program's file at each of its changes to the disk in turn.
fn after_each_crash(file: &str, bytes: &[u8], check: impl Fn(&Store)) {
    let erase = |crash: Option<(u64, Fault)>| {
        let machine = Machine::new(crash.as_ref().map_or(0, |(at, _)| *at));
        machine.write(format!("/data/{file}"), bytes);
        let disk = machine.process();
        let store = open(disk.clone());
        let start = disk.operations();
        crash.into_iter().for_each(|(at, fault)| disk.fail_at(at, fault));
        let replaced = store.erase(TEXT, &Maintenance::new()).map(|erased| erased.replaced);
        assert!(disk.is_dead() || replaced.unwrap() == 1);
        let changes = disk.changes().into_iter().filter_map(|at| at.checked_sub(start));
        (machine, Vec::from_iter(changes))
    };
    for (nth, at) in erase(None).1.into_iter().enumerate() {
        let fault = if nth % 2 == 0 { Fault::Kill } else { Fault::PowerCut };
        check(&open(erase(Some((at, fault))).0.process()));
    }
}

fn removed_by_purge(store: &Store) -> Vec<String> {
    store.hold(None).unwrap();
    store.purge(&store.id().unwrap().unwrap(), None).unwrap().removed
}

#[test]
fn a_purge_leaves_another_program_s_file() {
    let check = |store: &Store| assert_eq!(removed_by_purge(store), [""; 0]);
    after_each_crash("notes.md", LINE.as_bytes(), check);
    after_each_crash("l.jsonl", LINE.as_bytes(), check);
    #[cfg(feature = "zstd")]
    after_each_crash("l.jsonl.zst", &zstd::encode_all(LINE.as_bytes(), 1).unwrap(), check);
}

#[test]
fn the_app_s_next_write_makes_the_file_the_store_s() {
    after_each_crash("l.jsonl", LINE.as_bytes(), |store| {
        store.log("l").unwrap().append(&json!({})).unwrap();
        assert_eq!(removed_by_purge(store), ["l.jsonl"]);
    });
}
