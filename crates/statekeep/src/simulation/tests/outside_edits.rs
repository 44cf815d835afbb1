//! A person's edit at each instant of a commit.

use std::time::Duration;

use serde_json::{Value, json};

use crate::disk::Case;
use crate::disk::simulated::Fault;
use crate::simulation::content::{DATA, HOT, PLAIN, Serial, WITH_IDS, log_path, plain_document};
use crate::simulation::person::Meddling;
use crate::simulation::{Intruder, Simulation};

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
        let is_in_file = plain_document(machine, name).flatten().unwrap().contains_key("theirs");
        let mut copies = machine.files(format!("{DATA}/.statekeep/quarantine")).into_iter();
        let has_edit =
            |path| String::from_utf8(machine.read(path).unwrap()).unwrap().contains(&value.text());
        losses += usize::from(!is_in_file && !copies.any(has_edit));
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
fn an_edit_after_a_burst_of_appends_is_noticed_though_it_keeps_the_length() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    let log = simulation.process(0).store().unwrap().log::<Value>(WITH_IDS).unwrap();
    for id in 10..40 {
        log.append(&json!({"id": format!("id-{id}")})).unwrap();
    }
    let (machine, path) = (&simulation.machine, log_path(WITH_IDS));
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
