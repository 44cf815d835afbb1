//! SIGKILL among four writing processes. Those that are spared must never fail.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

use super::ledger::Ledger;
use super::store::Store;
use super::writers::{WRITERS, Writers};
use crate::Outcome;

const ROUNDS_A_STORE: u32 = 5;
const SHOTS_A_ROUND: u32 = 12;

pub fn run(binary: &Path, wanted: u64, random: &mut Rng) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let (mut kills, mut acknowledged) = (0, 0);
    while kills < wanted {
        let store = Store::create(binary, scratch.path().join("store"))?;
        let ledger = Ledger::default();
        for _ in 0..ROUNDS_A_STORE {
            kills += Writers::during(&store, &ledger, random.u64(..), |writers| {
                for _ in 0..SHOTS_A_ROUND {
                    // Aiming by progress as well as by time keeps a slow machine honest.
                    let before = ledger.acknowledged();
                    while ledger.acknowledged() == before && !writers.has_failed() {
                        sleep(Duration::from_millis(1));
                    }
                    sleep(Duration::from_micros(random.u64(..40_000)));
                    writers.kill(random.usize(..WRITERS));
                }
                Ok(())
            })?;
            ledger.check(&store)?;
            store.ask("verify")?;
        }
        acknowledged += ledger.acknowledged();
    }
    println!("{kills} kills: {acknowledged} acknowledged commits, none lost and none torn");
    Ok(())
}
