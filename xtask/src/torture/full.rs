//! Commits on a filesystem that is really full.
// Fault 7: `disk_full` with the old bytes intact and no litter, or `outcome_unknown` past the commit
// point; reads work; writes work once there is room.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use fastrand::Rng;
use rustix::fs::{FallocateFlags, fallocate};

use super::ledger::{Fate, Ledger};
use super::store::Store;
use super::work::{LARGE_FILE, REGISTERS, Work};
use crate::Outcome;
use crate::rig::{Filesystem, Rig};

const BLOCK: u64 = 4096;
const BLOCKS_LEFT: [u64; 7] = [0, 1, 2, 3, 5, 12, 100];
const EVERY_WORK: [Work; 12] = [
    Work::Record,
    Work::Batch(30),
    Work::Batch(1500),
    Work::Transaction,
    Work::Set(REGISTERS[0]),
    Work::Set(REGISTERS[1]),
    Work::Once,
    Work::Put(100),
    Work::Put(LARGE_FILE),
    Work::Rename,
    Work::Copy(0),
    Work::Delete(0),
];

pub fn run(binary: &Path, random: &mut Rng) -> Outcome {
    for filesystem @ Filesystem { name, .. } in [Filesystem::EXT4, Filesystem::XFS] {
        let rig = Rig::new(filesystem)?;
        let mut fates = Vec::new();
        for blocks in BLOCKS_LEFT {
            let store = Store::create(binary, rig.mount_point.join("store"))?;
            let met = starve(&rig, &store, blocks, random);
            fates.extend(met.map_err(|error| format!("{name}, {blocks} blocks left: {error}"))?);
        }
        let count = |fate| fates.iter().filter(|&&met| met == fate).count();
        if count(Fate::Absent) == 0 {
            return Err(format!("{name}: no commit was refused, so the disk was not full").into());
        }
        println!(
            "a full {name}: {} commits refused cleanly, {} with an unknown outcome, {} made; \
             none lost and none torn",
            count(Fate::Absent),
            count(Fate::Unknown),
            count(Fate::Kept),
        );
    }
    Ok(())
}

fn starve(rig: &Rig, store: &Store, blocks: u64, random: &mut Rng) -> Outcome<Vec<Fate>> {
    let ledger = Ledger::default();
    let mut works = EVERY_WORK;
    random.shuffle(&mut works);
    // Half of the files exist beforehand, and half must be made on the full disk.
    for work in &works[..works.len() / 2] {
        expect_room(commit(store, &ledger, *work)?)?;
    }
    let filler = rig.mount_point.join("filler");
    fill(&filler, blocks)?;
    random.shuffle(&mut works);
    let fates = works.into_iter().map(|work| commit(store, &ledger, work));
    let fates = fates.filter_map(Result::transpose).collect::<Outcome<Vec<_>>>()?;
    if !fates.contains(&Fate::Unknown) {
        ledger.check(store)?;
        check_no_litter(&store.dir)?;
    }
    fs::remove_file(filler)?;
    // Freed blocks can be used again only after the filesystem's own commit.
    rustix::fs::syncfs(File::open(&rig.mount_point)?)?;
    ledger.check(store)?;
    for work in works {
        expect_room(commit(store, &ledger, work)?)?;
    }
    ledger.check(store)?;
    store.ask("verify")?;
    Ok(fates)
}

fn expect_room(fate: Option<Fate>) -> Outcome {
    match fate {
        None | Some(Fate::Kept) => Ok(()),
        _ => Err("a commit failed although there is room".into()),
    }
}

/// `None` if the commit found nothing to work on.
fn commit(store: &Store, ledger: &Ledger, work: Work) -> Outcome<Option<Fate>> {
    let commit = ledger.begin(0, work);
    let ended = store.send(&commit)?;
    if commit.found_nothing(&String::from_utf8_lossy(&[&ended.stdout[..], &ended.stderr].concat()))
    {
        ledger.settle(commit, Fate::Absent);
        return Ok(None);
    }
    let said = String::from_utf8_lossy(&ended.stderr);
    let error = said.lines().find(|line| line.starts_with(r#"{"error""#)).unwrap_or_default();
    let fate = match ended.status.code() {
        Some(0) => Fate::Kept,
        Some(7) if error.contains(r#""disk_full""#) => Fate::Absent,
        Some(7) if error.contains(r#""outcome_unknown""#) => Fate::Unknown,
        _ => return Err(format!("{commit:?} ended with {}: {said}", ended.status).into()),
    };
    ledger.settle(commit, fate);
    Ok(Some(fate))
}

/// Takes all of the room, then gives back a few blocks.
fn fill(path: &Path, blocks_left: u64) -> Outcome {
    let file = File::create_new(path)?;
    let mut len = 0;
    for step in [4096 * BLOCK, 64 * BLOCK, BLOCK] {
        while fallocate(&file, FallocateFlags::empty(), len, step).is_ok() {
            len += step;
        }
    }
    len = file.metadata()?.len();
    while file.write_all_at(&[1; BLOCK as usize], len).is_ok() {
        len += BLOCK;
    }
    file.set_len(len - blocks_left * BLOCK)?;
    Ok(file.sync_all()?)
}

fn check_no_litter(directory: &Path) -> Outcome {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            check_no_litter(&path)?;
        } else if path.to_string_lossy().ends_with("-tmp") {
            return Err(format!("{} was left behind", path.display()).into());
        }
    }
    Ok(())
}
