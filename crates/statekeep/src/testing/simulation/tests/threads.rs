//! Group commit, which needs real threads. Their order does not replay from a seed.

use std::collections::BTreeSet;
use std::thread;

use serde_json::Value;

use crate::platform::disk::Case;
use crate::testing::disk::{Fault, Machine};
use crate::testing::simulation::calls::Caller;
use crate::testing::simulation::content::Serial;
use crate::testing::simulation::names::WITH_IDS;
use crate::testing::simulation::process::Process;

#[test]
fn threads_that_share_syncs_are_acknowledged_only_for_what_is_durable() {
    let mut shared_syncs = 0;
    for seed in 0..60 {
        let machine = Machine::new(seed);
        let process = Process::start(&machine);
        let log = process.app.open().unwrap().log::<Value>(WITH_IDS).unwrap();
        process.disk.fail_at(seed * 7, Fault::FailedSync);
        process.disk.fail_at(200 + seed * 11, Fault::PowerCut);
        let append_some = |first: u32| {
            let serials = (first..first + 10).map(Serial);
            serials.filter(|serial| log.append(&serial.record()).is_ok()).collect::<Vec<_>>()
        };
        // Neighbours append half of the same records, so retries race with their originals.
        let acknowledged: BTreeSet<_> = thread::scope(|scope| {
            let threads: Vec<_> =
                (0..8).map(|nth| scope.spawn(move || append_some(nth * 5))).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        let commits = machine.times_reached(Case::Journal) as usize;
        shared_syncs += acknowledged.len().saturating_sub(commits);
        machine.cut_power();
        let found =
            Caller::exact(&Process::start(&machine).app.open().unwrap()).records(WITH_IDS).unwrap();
        let distinct = BTreeSet::from_iter(found.iter().copied());
        assert!(acknowledged.is_subset(&distinct) && distinct.len() == found.len(), "{found:?}");
    }
    assert!(shared_syncs > 0, "no two appends were grouped");
}
