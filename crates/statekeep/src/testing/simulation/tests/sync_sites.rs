//! The simulation can fail: it notices each kind of sync that is left out.
//!
//! A sync whose absence goes unnoticed is needless, or untested.

use std::panic::catch_unwind;

use crate::State;
use crate::platform::disk::SyncSite;
use crate::testing::disk::Fault;
use crate::testing::simulation::Simulation;
use crate::testing::simulation::content::{Content, Serial};
use crate::testing::simulation::names::{DATA, HOT, PLAIN, WITH_IDS};
use crate::testing::simulation::person::Meddling;
use crate::testing::simulation::process::Action;
use crate::testing::simulation::script::Script;
use crate::testing::simulation::world::{Commit, Operation};

const SEEDS: u64 = 300;

#[test]
fn each_sync_is_missed_when_it_is_left_out() {
    let is_missed = |site: &&SyncSite| {
        let is_caught = |seed: &u64| catch_unwind(|| run(**site, *seed, true)).is_err();
        // The same run must pass with the sync, or its failure shows nothing.
        (0..SEEDS).find(is_caught).inspect(|seed| run(**site, *seed, false)).is_some()
    };
    let unnoticed: Vec<_> = SyncSite::ALL.iter().filter(|site| !is_missed(site)).collect();
    assert!(unnoticed.is_empty(), "{unnoticed:?}");
}

/// The syncs that few seeds need have a scene of their own.
fn run(site: SyncSite, seed: u64, is_left_out: bool) {
    let scene: Option<fn(&mut Simulation, u64)> = match site {
        SyncSite::JournalRewrite => Some(a_cut_while_a_dead_writers_record_is_published),
        SyncSite::Outside => Some(|it, seed| a_commit_on_an_unsynced_edit(it, seed, true)),
        SyncSite::OutsideEntry if seed % 2 == 1 => Some(a_segment_is_deleted_after_it_was_taken_in),
        SyncSite::OutsideEntry => Some(|it, seed| a_commit_on_an_unsynced_edit(it, seed, false)),
        SyncSite::StagedEntry => Some(a_cut_before_a_staged_file_has_its_name),
        SyncSite::WrittenNote => Some(a_purge_after_a_cut),
        SyncSite::Spool | SyncSite::SpoolEntry => Some(a_cut_after_a_spooled_batch),
        _ => None,
    };
    let mut script = Script::new(seed);
    if scene.is_some() {
        script.simulation = Simulation::ordinary(seed);
    }
    if is_left_out {
        script.simulation.machine.leave_out(site);
    }
    let Some(scene) = scene else { return script.run() };
    scene(&mut script.simulation, seed);
    script.simulation.cut_power();
    script.simulation.check(Some(0));
}

fn a_cut_while_a_dead_writers_record_is_published(it: &mut Simulation, _: u64) {
    it.act(1, Action::Flush);
    let commit = it.draft(&[HOT, PLAIN], &[]);
    it.fail_at_sync(0, &commit, SyncSite::JournalRecord, Fault::Kill);
    it.fail_at_sync(1, &Action::Flush, SyncSite::CheckpointedEntry, Fault::PowerCut);
}

fn a_commit_on_an_unsynced_edit(it: &mut Simulation, seed: u64, in_place: bool) {
    it.act(0, Action::Flush);
    for (first, synced) in [(1000, true), (3000, false)] {
        let value = Serial(first + 4 * seed as u32);
        it.meddle(Meddling::Edit { name: HOT, value, in_place, synced });
    }
    it.commit(0, &[HOT], &[]);
}

fn a_segment_is_deleted_after_it_was_taken_in(it: &mut Simulation, _: u64) {
    let old = it.serial();
    it.machine.write(format!("{DATA}/{WITH_IDS}.000001.jsonl"), format!("{}\n", old.record()));
    it.model.live[0].contents.insert(WITH_IDS, Content::Log(vec![old]));
    it.commit(0, &[], &["notes"]);
    it.commit(0, &[], &[WITH_IDS]);
    it.cut_power();
    it.meddle(Meddling::DeleteOldestSegment);
}

fn a_cut_before_a_staged_file_has_its_name(it: &mut Simulation, _: u64) {
    let large = Operation::Put("deep/image.png", Serial(1000));
    let commit = Action::Commit(Commit::of([large, Operation::Append("notes", it.serial())]));
    it.fail_at_sync(0, &commit, SyncSite::FilledEntry, Fault::PowerCut);
}

fn a_purge_after_a_cut(it: &mut Simulation, _: u64) {
    it.commit(0, &[PLAIN], &[]);
    it.cut_power();
    it.act(0, Action::Become(State::Held));
    it.act(0, Action::Become(State::Purged));
}

fn a_cut_after_a_spooled_batch(it: &mut Simulation, _: u64) {
    let batch = it.draft(&[], &["notes"; 40]);
    it.fail_at_sync(0, &batch, SyncSite::Checkpointed, Fault::PowerCut);
}
