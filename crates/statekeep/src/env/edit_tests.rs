//! Edits of `.env` files on a disk that fails.

use std::io::ErrorKind;
use std::sync::Arc;

use super::EnvTarget;
use crate::app::{App, Host};
use crate::error::{Code, Result};
use crate::testing::disk::{Fault, Machine, SimulatedDisk};

const FILE: &str = "/config/.env";
const BEFORE: &[u8] = b"# keys\nA=1\nK=old\n";
const AFTER: &[u8] = b"# keys\nA=1\nK=new\n";

fn set_on(disk: Arc<SimulatedDisk>) -> Result<()> {
    let app = App::new("demo")?.with_host(Host::empty().with_disk(disk)).with_config_dir("/config");
    app.set_env(&EnvTarget::Default, "K", "new").map(drop)
}

/// Lets `fault` strike each operation of an edit in turn, and has `check` look at what is left.
fn at_each_operation(seed: u64, fault: impl Fn() -> Fault, check: impl Fn(&Machine, Result<()>)) {
    for operation in 0.. {
        let machine = Machine::new(seed);
        machine.write(FILE, BEFORE);
        let disk = machine.process();
        disk.fail_at(operation, fault());
        let result = set_on(disk.clone());
        let never_struck = disk.clear_faults();
        assert!(result.is_ok() || !never_struck);
        check(&machine, result);
        if never_struck {
            break;
        }
    }
}

#[test]
fn a_power_cut_leaves_the_old_file_or_the_new_and_an_edit_that_returned_stays() {
    for seed in 0..20 {
        at_each_operation(
            seed,
            || Fault::PowerCut,
            |machine, result| {
                machine.cut_power();
                let found = machine.read(FILE).unwrap();
                assert!(found == AFTER || found == BEFORE && result.is_err(), "seed {seed}");
                set_on(machine.process()).unwrap();
                assert_eq!(machine.read(FILE).unwrap(), AFTER);
            },
        );
    }
}

#[test]
fn a_full_disk_keeps_the_old_file_and_leaves_no_copy_of_the_secret() {
    at_each_operation(
        0,
        || Fault::Error(ErrorKind::StorageFull),
        |machine, result| {
            let applied = result.err().is_none_or(|error| error.code() == Code::OutcomeUnknown);
            assert_eq!(machine.read(FILE).unwrap(), if applied { AFTER } else { BEFORE });
            assert_eq!(machine.files("/config").len(), 1);
        },
    );
}
