//! Two machines run the production code, on simulated disks and a simulated object store.
//!
//! A seed draws the steps and their faults. Whatever happens, each kept point must restore to a
//! state that its store really had. `docs/remote-format.md` says how to run it for longer.

pub(super) mod bucket;
mod check;
mod site;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(super) use check::read_point;
use world::World;

const USUAL_FAULTS: u64 = 1500;

/// What each run must have met, or it has not tested what it claims.
const CASES: &[&str] = &[
    "fault: a kill",
    "fault: a power cut",
    "fault: a disk error",
    "fault: a failed request",
    "fault: a lost reply",
    "fault: a reply to a retry",
    "fault: a write that lands late",
    "fault: a step inside another",
    "a commit during a push",
    "a collection during a push",
    "a collection during a restore",
    "a push after one that landed unseen",
    "a refused writer",
    "a takeover",
    "a lost machine",
    "a collection that deleted",
    "all but the newest",
    "a point that sums up others",
    "an idle push",
];

pub(super) fn number(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().expect(variable))
}

#[test]
fn every_kept_point_restores_to_a_state_that_the_store_had() {
    let wanted = number("STATEKEEP_FAULTS").unwrap_or(USUAL_FAULTS);
    let only = number("STATEKEEP_SEED");
    let first = only.or(number("STATEKEEP_FIRST_SEED")).unwrap_or(0);
    let mut counts = BTreeMap::<&str, u64>::new();
    let faults = |counts: &BTreeMap<&str, u64>| -> u64 {
        counts.iter().filter(|(case, _)| case.starts_with("fault")).map(|(_, count)| count).sum()
    };
    for seed in first.. {
        let run = catch_unwind(AssertUnwindSafe(|| World::run(seed, only.is_some())));
        let reached = run.unwrap_or_else(|_| panic!("run it again with STATEKEEP_SEED={seed}"));
        reached.into_iter().for_each(|(case, count)| *counts.entry(case).or_default() += count);
        if only.is_some() {
            return;
        } else if faults(&counts) >= wanted {
            println!("{} faults in seeds {first} to {seed}: {counts:#?}", faults(&counts));
            break;
        }
    }
    let missed = Vec::from_iter(CASES.iter().filter(|case| !counts.contains_key(**case)));
    assert!(missed.is_empty(), "never reached: {missed:?}");
}
