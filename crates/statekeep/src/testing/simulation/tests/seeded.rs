//! Whole seeded runs. CI takes a short share; the variables here ask for more.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::platform::disk::Case;
use crate::testing::simulation::script::{Script, named_system};
use crate::testing::simulation::{Sighting, Simulation};

const MAX_FAILURES: usize = 20;
const MAX_EXTENDED_RUNS: u64 = 1000;

fn number_in(variable: &str) -> Option<u64> {
    Some(std::env::var(variable).ok()?.parse().expect(variable))
}

/// How often a run reached each part of the protocol.
fn counts(simulation: &Simulation) -> impl Iterator<Item = (String, u64)> {
    let reached = |case: &Case| (format!("{case:?}"), simulation.machine.times_reached(*case));
    let seen = |kind: &Sighting| {
        (format!("{kind:?}"), simulation.sightings.iter().filter(|it| *it == kind).count() as u64)
    };
    Case::ALL.iter().map(reached).chain(Sighting::ALL.iter().map(seen))
}

#[test]
fn nothing_acknowledged_is_lost_and_no_transaction_is_torn() {
    if let Some(seed) = number_in("STATEKEEP_SEED") {
        let mut script = Script::new(seed);
        script.simulation.trace();
        return script.run();
    }
    // No one system reaches every case.
    let is_one_system = named_system().is_some();
    let crashes = number_in("STATEKEEP_CRASHES").unwrap_or(2000);
    let (mut runs, mut kills, mut cuts, mut failed) = (0, 0, 0, Vec::new());
    let mut totals = BTreeMap::<String, u64>::new();
    for seed in number_in("STATEKEEP_FIRST_SEED").unwrap_or(0).. {
        let mut script = Script::new(seed);
        if catch_unwind(AssertUnwindSafe(|| script.run())).is_err() {
            println!("replay that failure with STATEKEEP_SEED={seed}");
            failed.push(seed);
        }
        runs += 1;
        for (name, count) in counts(&script.simulation) {
            *totals.entry(name).or_default() += count;
        }
        kills += script.simulation.kills;
        cuts += script.simulation.machine.power_cuts();
        // A short share goes on, within reason, until it has met the rare cases too.
        let is_complete =
            is_one_system || totals.values().all(|count| *count > 0) || runs >= MAX_EXTENDED_RUNS;
        if kills + cuts >= crashes && is_complete || failed.len() == MAX_FAILURES {
            break;
        }
    }
    totals.iter().for_each(|(name, count)| println!("{count:>9} {name}"));
    println!("{runs} runs, {kills} kills, {cuts} power cuts");
    assert_eq!(failed, [0; 0]);
    totals.retain(|_, count| *count == 0 && !is_one_system);
    assert_eq!(totals, BTreeMap::new(), "these were never reached");
}

#[test]
fn a_seed_replays_exactly() {
    let run = |seed| {
        let mut script = Script::new(seed);
        script.run();
        let machine = script.simulation.machine;
        let files = machine.files("/").into_iter().map(|path| (machine.read(&path), path));
        (files.collect::<Vec<_>>(), machine.take_syncs())
    };
    assert!((0..4).all(|seed| run(seed) == run(seed)) && run(0) != run(1));
}
