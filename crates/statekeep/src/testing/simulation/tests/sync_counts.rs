//! What each kind of commit costs once the store is in use.

use crate::platform::disk::Sizes;
use crate::platform::disk::SyncSite::{self, JournalRecord, ReplacedEntry, StagedFile};
use crate::testing::simulation::Simulation;
use crate::testing::simulation::names::{HOT, PLAIN, SECRET, WITH_IDS};
use crate::testing::simulation::process::Action;

/// The syncs of a third such step, with two processes taking turns.
fn syncs_of(step: impl Fn(&mut Simulation) -> Action) -> Vec<SyncSite> {
    let mut simulation = Simulation::ordinary(1);
    simulation.machine.set_sizes(Sizes::default());
    for slot in [0, 1, 0] {
        let action = step(&mut simulation);
        simulation.machine.take_syncs();
        simulation.act(slot, action);
    }
    simulation.machine.take_syncs()
}

#[test]
fn an_append_a_batch_and_a_hot_document_take_one_sync() {
    assert_eq!(syncs_of(|it| it.draft(&[], &[WITH_IDS])), [JournalRecord]);
    assert_eq!(syncs_of(|it| it.draft(&[], &["notes"; 50])), [JournalRecord]);
    assert_eq!(syncs_of(|it| it.draft(&[HOT], &[])), [JournalRecord]);
    assert_eq!(syncs_of(|it| it.draft(&[HOT], &[WITH_IDS, "notes"])), [JournalRecord]);
}

#[test]
fn another_document_takes_two() {
    assert_eq!(syncs_of(|it| it.draft(&[PLAIN], &[])), [StagedFile, ReplacedEntry]);
    assert_eq!(syncs_of(|it| it.draft(&[SECRET], &[])), [StagedFile, ReplacedEntry]);
    assert_eq!(syncs_of(|it| it.draft(&[PLAIN], &[WITH_IDS])), [StagedFile, JournalRecord]);
}

#[test]
fn a_buffered_append_and_a_read_take_none() {
    assert_eq!(syncs_of(|it| Action::Buffered(WITH_IDS, it.serial())), []);
    assert_eq!(syncs_of(|_| Action::Read(WITH_IDS)), []);
    assert_eq!(syncs_of(|_| Action::Read(PLAIN)), []);
}

#[test]
fn a_buffered_append_that_starts_a_log_is_synced_so_that_a_purge_knows_the_log() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    let log = simulation.process(0).store().unwrap().log("new").unwrap();
    for expected in [1, 0] {
        simulation.machine.take_syncs();
        log.append_buffered(&serde_json::json!({})).unwrap();
        assert_eq!(simulation.machine.times_synced(JournalRecord), expected);
    }
}

#[test]
fn a_retry_takes_one_only_while_its_original_is_buffered() {
    let mut simulation = Simulation::lived_in(1, Default::default());
    let retry = simulation.draft(&[], &[WITH_IDS]);
    let Action::Commit(commit) = &retry else { unreachable!() };
    simulation.act(0, Action::Buffered(WITH_IDS, commit.appends().next().unwrap().1));
    for expected in [&[JournalRecord][..], &[]] {
        simulation.machine.take_syncs();
        simulation.act(0, retry.clone());
        assert_eq!(simulation.machine.take_syncs(), expected);
    }
}
