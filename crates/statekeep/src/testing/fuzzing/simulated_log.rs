//! A store with one log, on a simulated machine.

use serde_json::value::RawValue;

use crate::platform::disk::Sizes;
use crate::testing::disk::Machine;
use crate::{App, Host, Log, Query, Store};

pub const PATH: &str = "/data/log.jsonl";

pub type Record = Box<RawValue>;

pub fn machine() -> Machine {
    let machine = Machine::new(1);
    let (journal, full_journal) = (5 << 10, 12 << 10);
    machine.set_sizes(Sizes {
        journal,
        full_journal,
        inline: 3 << 10,
        unindexed: 64,
        pending_ids: 3,
    });
    machine
}

/// Opens the store in a new process.
pub fn open(app: App, machine: &Machine) -> (Store, Log<Record>) {
    let host = Host::empty().with_cwd("/").with_disk(machine.process());
    let app = app.with_host(host).with_data_dir("/data").with_config_dir("/config");
    let store = app.on_warning(|_| {}).open().unwrap();
    let log = store.log("log").unwrap();
    (store, log)
}

pub fn texts(log: &Log<Record>, query: &Query) -> Vec<String> {
    let (mut records, mut texts) = (log.query(query).unwrap(), Vec::new());
    while let Some(text) = records.next_text().unwrap() {
        texts.push(text.to_owned());
    }
    texts
}

pub fn record(text: &str) -> Record {
    RawValue::from_string(text.to_owned()).unwrap()
}
