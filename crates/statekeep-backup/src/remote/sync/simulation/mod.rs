//! Three machines write and sync, on simulated disks and a simulated object store.
//!
//! A seed draws the steps and their faults. Once it is quiet the machines must agree, and every
//! write must be accounted for. `docs/remote-format.md` says how to run it for longer.

mod ledger;
mod letter_case;
mod site;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::remote::simulation::number;
use world::World;

const USUAL_HISTORIES: u64 = 30;
/// Of the disk operations of one sync, only one in so many is usually struck.
const USUAL_STRIDE: u64 = 71;

/// What each run must have met, or it has not tested what it claims.
const CASES: &[&str] = &[
    "a kill",
    "a power cut",
    "a disk error",
    "a failed request",
    "a lost reply",
    "a write that lands late",
    "a write during a sync",
    "a sync during a sync",
    "a sync after its last point was pruned",
    "a clock that jumps",
    "an outside writer",
    "a rename",
    "a pack",
    "an erase",
    "a conflict of values",
    "a conflict of files",
    "a resolved conflict",
];

#[test]
fn three_machines_agree_and_lose_nothing() {
    let only = number("STATEKEEP_SEED");
    let first = only.or(number("STATEKEEP_FIRST_SEED")).unwrap_or(0);
    let histories = only.map_or(number("STATEKEEP_HISTORIES").unwrap_or(USUAL_HISTORIES), |_| 1);
    let (mut counts, mut failed) = (BTreeMap::<&str, u64>::new(), Vec::new());
    for seed in first..first + histories {
        match catch_unwind(AssertUnwindSafe(|| World::run(seed, only.is_some()))) {
            Ok(met) => met.into_iter().for_each(|(case, n)| *counts.entry(case).or_default() += n),
            Err(_) if failed.len() < 20 => failed.push(seed),
            Err(_) => break,
        }
    }
    assert!(failed.is_empty(), "run one again with STATEKEEP_SEED: {failed:?}");
    println!("{histories} histories from seed {first}: {counts:#?}");
    let missed = Vec::from_iter(CASES.iter().filter(|case| !counts.contains_key(**case)));
    assert!(only.is_some() || missed.is_empty(), "never reached: {missed:?}");
}

#[test]
fn a_crash_at_any_step_of_a_sync_loses_nothing() {
    let stride = number("STATEKEEP_STRIDE").unwrap_or(USUAL_STRIDE);
    let steps = (0..).step_by(stride as usize);
    let struck = steps.take_while(|step| World::crash_at(*step)).count() as u64;
    println!("{struck} steps were struck");
    assert!(struck * stride > 200, "the sync had little to do");
}
