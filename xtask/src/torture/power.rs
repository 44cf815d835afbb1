//! Power cuts under four writing processes.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

use super::ledger::Ledger;
use super::store::Store;
use super::work::{BESIDE, COUNTERS, REGISTERS};
use super::writers::Writers;
use crate::Outcome;
use crate::rig::{Filesystem, Rig};

const CUTS_A_STORE: u64 = 8;
const CONTROL: &[u8] = &[b'c'; 20_000];

pub fn run(binary: &Path, cuts: u64, random: &mut Rng) -> Outcome {
    let mut filesystems = Filesystem::COMMON.to_vec();
    match Filesystem::BTRFS.obstacle_to_cuts() {
        Some(reason) => println!("skipping power cuts on btrfs: {reason}"),
        None => filesystems.push(Filesystem::BTRFS),
    }
    let cuts = cuts.div_ceil(filesystems.len() as u64);
    for filesystem @ Filesystem { name, .. } in filesystems {
        let mut rig = Rig::new(filesystem)?;
        let (mut acknowledged, mut controls_lost) = (0, 0);
        for first in (0..cuts).step_by(CUTS_A_STORE as usize) {
            let store = Store::create(binary, rig.mount_point.join("store"))?;
            let ledger = Ledger::default();
            for number in first..cuts.min(first + CUTS_A_STORE) {
                let has_lost_control = cut(&mut rig, &store, &ledger, random)
                    .map_err(|error| format!("{name}, cut {number}: {error}"))?;
                controls_lost += u64::from(has_lost_control);
            }
            acknowledged += ledger.acknowledged();
        }
        if controls_lost * 2 < cuts {
            return Err(format!("{name}: the cuts prove nothing, as unsynced data survives").into());
        }
        println!(
            "{cuts} power cuts on {name}: {acknowledged} acknowledged commits, none lost and none \
             torn; the writer without syncs lost data in {controls_lost}"
        );
    }
    Ok(())
}

/// One cut and its check. Says whether the control, which never syncs, lost data.
fn cut(rig: &mut Rig, store: &Store, ledger: &Ledger, random: &mut Rng) -> Outcome<bool> {
    let control = rig.mount_point.join("control");
    Writers::during(store, ledger, random.u64(..), |writers| {
        let enough = ledger.acknowledged() + random.u64(1..40);
        while ledger.acknowledged() < enough && !writers.has_failed() {
            sleep(Duration::from_millis(1));
        }
        File::create_new(&control)?.write_all(CONTROL)?;
        sleep(Duration::from_micros(random.u64(..5000)));
        if random.bool() {
            // This commits every file's lengths and renames, but not their data, which is what
            // leaves NULs and empty files.
            let mut unrelated = File::create(rig.mount_point.join("unrelated"))?;
            unrelated.write_all(b"unrelated")?;
            unrelated.sync_all()?;
        }
        ledger.close();
        rig.cut_power()
    })?;
    rig.restart()?;

    // Documents that are not hot are whole even before recovery.
    store.plain_document(COUNTERS[0])?;
    store.plain_document(REGISTERS[0])?;
    ledger.check_files_are_whole(store)?;
    ledger.check(store)?;
    // The other program may have left NULs for a line that it had not synced.
    store.ask(&format!("log repair {BESIDE}"))?;
    store.ask("verify")?;

    let survived = fs::read(&control);
    if survived.is_ok() {
        fs::remove_file(&control)?;
        File::open(&rig.mount_point)?.sync_all()?;
    }
    Ok(!survived.is_ok_and(|bytes| bytes == CONTROL))
}
