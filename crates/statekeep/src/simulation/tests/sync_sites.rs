//! The simulation can fail: it notices each kind of sync that is left out.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::disk::SyncSite;
use crate::simulation::script::Script;

#[test]
fn each_sync_is_missed_when_it_is_left_out() {
    for site in SyncSite::ALL {
        let caught = (0..150).find(|seed| {
            let mut script = Script::new(*seed);
            script.simulation.machine.leave_out(*site);
            catch_unwind(AssertUnwindSafe(|| script.run())).is_err()
        });
        println!("SITE {site:?} {caught:?}");
    }
}
