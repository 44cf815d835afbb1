//! Another process's commit at each instant of a read.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use crate::Query;
use crate::testing::disk::Fault;
use crate::testing::simulation::Simulation;
use crate::testing::simulation::names::WITH_IDS;
use crate::testing::simulation::process::Process;

#[test]
fn a_rewrite_during_a_fetch_leaves_the_index_right() {
    for at in 0..40 {
        let machine = Simulation::ordinary(at).machine;
        let [reader, writer] = [(); 2].map(|()| Process::start(&machine));
        let [reading, writing] =
            [&reader, &writer].map(|it| it.store().unwrap().log::<Value>(WITH_IDS).unwrap());
        writing.append(&json!({"id": "first", "text": "x".repeat(200)})).unwrap();
        let (deleted, log) = (Arc::new(OnceLock::new()), writing.clone());
        let report = deleted.clone();
        let delete =
            move || _ = report.set(log.delete(&Query::new().matching("id=first").unwrap()));
        reader.disk.fail_at(at, Fault::Interruption(Box::new(delete)));
        reading.get("first").unwrap();
        if !reader.disk.clear_faults() {
            assert!(deleted.get().unwrap().is_ok());
            writing.append(&json!({"id": "second"})).unwrap();
            assert!(reading.get("second").unwrap().is_some(), "at {at}");
        }
    }
}
