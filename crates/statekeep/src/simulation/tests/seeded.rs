//! Whole seeded runs. CI takes a short share; the variables here ask for more.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::disk::Case;
use crate::simulation::script::Script;

fn number_in(variable: &str) -> Option<u64> {
    Some(std::env::var(variable).ok()?.parse().expect(variable))
}

#[test]
fn nothing_acknowledged_is_lost_and_no_transaction_is_torn() {
    if let Some(seed) = number_in("STATEKEEP_SEED") {
        let mut script = Script::new(seed);
        script.simulation.trace();
        return script.run();
    }
    let crashes = number_in("STATEKEEP_CRASHES").unwrap_or(2000);
    let (mut runs, mut kills, mut cuts, mut failed) = (0, 0, 0, Vec::new());
    let mut reached: Vec<_> = Case::ALL.iter().map(|case| (*case, 0)).collect();
    for seed in number_in("STATEKEEP_FIRST_SEED").unwrap_or(0).. {
        let mut script = Script::new(seed);
        if catch_unwind(AssertUnwindSafe(|| script.run())).is_err() {
            println!("replay that failure with STATEKEEP_SEED={seed}");
            failed.push(seed);
        }
        runs += 1;
        for (case, count) in &mut reached {
            *count += script.simulation.machine.times_reached(*case);
        }
        kills += script.simulation.kills;
        cuts += script.simulation.machine.power_cuts();
        if kills + cuts >= crashes || failed.len() == 20 {
            break;
        }
    }
    println!("{runs} runs, {kills} kills, {cuts} power cuts\n{reached:?}");
    assert_eq!(failed, [0; 0]);
    reached.retain(|(_, count)| *count == 0);
    assert_eq!(reached, [], "these were never reached");
}
