use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use super::{Fault, Luck, Machine, System};
use crate::platform::disk::{Case, Disk, LockMode, Open, SyncSite};
use crate::platform::lock::LockFile;

const SITE: SyncSite = SyncSite::InPlace;

fn path(text: &str) -> &Path {
    Path::new(text)
}

/// Every content that a power cut leaves in a file, over many cuts.
fn outcomes(machine: &Machine, file: &str) -> BTreeSet<Option<Vec<u8>>> {
    (0..400).map(|seed| machine.after_power_cut(seed).read(file)).collect()
}

fn replace(disk: &dyn Disk, bytes: &str) -> crate::Result<()> {
    disk.replace(path("/a"), bytes.as_bytes(), || Ok(()))
}

#[test]
fn unsynced_sectors_are_lost_torn_zeroed_and_reordered() {
    let machine = Machine::new(1);
    machine.write("/a", "");
    let file = machine.process().open(path("/a"), Open::Append).unwrap();
    file.append(&[7; 1024]).unwrap();
    let sectors = |first, second| Some([[first; 512], [second; 512]].concat());
    let expected = [Some(vec![]), sectors(0, 0), sectors(7, 0), sectors(0, 7), sectors(7, 7)];
    assert_eq!(outcomes(&machine, "/a"), expected.into());
    file.sync(SITE).unwrap();
    assert_eq!(outcomes(&machine, "/a"), [sectors(7, 7)].into());
}

#[test]
fn a_name_is_durable_only_once_its_directory_is_synced() {
    let machine = Machine::new(1);
    let disk = machine.process();
    disk.open(path("/a"), Open::CreateNew).unwrap().sync(SITE).unwrap();
    assert_eq!(outcomes(&machine, "/a"), [None, Some(vec![])].into());
    disk.sync_dir(path("/"), SITE).unwrap();
    assert_eq!(outcomes(&machine, "/a"), [Some(vec![])].into());
}

#[test]
fn an_exchange_lands_whole_or_not_at_all() {
    let machine = Machine::new(1);
    machine.write("/one/a", "a");
    machine.write("/two/b", "b");
    machine.process().exchange(path("/one/a"), path("/two/b")).unwrap();
    let both = |cut: Machine| [cut.read("/one/a").unwrap(), cut.read("/two/b").unwrap()].concat();
    let seen: BTreeSet<_> = (0..100).map(|seed| both(machine.after_power_cut(seed))).collect();
    assert_eq!(seen, [b"ab".to_vec(), b"ba".to_vec()].into());
}

#[test]
fn a_retried_sync_succeeds_although_the_bytes_are_gone() {
    let lost = (0..20).filter(|&seed| {
        let machine = Machine::new(seed);
        machine.write("/a", "old");
        let disk = machine.process();
        disk.fail_at(0, Fault::FailedSync);
        let file = disk.open(path("/a"), Open::Write).unwrap();
        file.write_at(b"new", 0).unwrap();
        file.sync(SITE).unwrap_err();
        file.sync(SITE).unwrap();
        machine.cut_power();
        machine.read("/a").unwrap() == b"old"
    });
    assert!(lost.count() > 5);
}

#[test]
fn a_dead_process_loses_its_locks_and_can_do_nothing() {
    let machine = Machine::new(1);
    let (first, second) = (machine.process(), machine.process());
    let held = first.open(path("/lock"), Open::Create).unwrap();
    let wanted = second.open(path("/lock"), Open::Read).unwrap();
    assert!(held.try_lock(LockMode::Shared).unwrap());
    assert!(wanted.try_lock(LockMode::Shared).unwrap());
    assert!(!wanted.try_lock(LockMode::Exclusive).unwrap());
    first.kill();
    assert!(wanted.try_lock(LockMode::Exclusive).unwrap());
    assert!(first.is_dead() && held.write_at(b"x", 0).is_err());
}

#[test]
fn a_full_disk_keeps_written_and_reserved_space_writable() {
    let machine = Machine::new(1);
    machine.write("/a", "12");
    let file = machine.process().open(path("/a"), Open::Write).unwrap();
    file.reserve(2, 2).unwrap();
    machine.set_room(Some(0));
    file.write_at(b"abcd", 0).unwrap();
    assert_eq!(file.write_at(b"DE", 3).unwrap_err().kind(), ErrorKind::StorageFull);
    assert_eq!(machine.read("/a").unwrap(), b"abcD");
}

#[test]
fn a_replaced_file_is_whole_wherever_the_power_is_cut() {
    for seed in 0..40 {
        for operation in 0.. {
            let machine = Machine::new(seed);
            machine.write("/real/a", "old");
            machine.symlink("/a", "real/../real/a");
            let disk = machine.process();
            disk.fail_at(operation, Fault::PowerCut);
            let is_acknowledged = replace(&*disk, "newer").is_ok();
            machine.cut_power();
            let found = machine.read("/real/a").unwrap();
            assert!(found == b"newer" || found == b"old" && !is_acknowledged);
            if is_acknowledged {
                break;
            }
        }
    }
}

#[test]
fn a_sync_that_is_left_out_is_counted_and_does_nothing() {
    let machine = Machine::new(1);
    machine.write("/a", "old");
    machine.leave_out(SyncSite::StagedFile);
    machine.set_luck(Luck::Nothing);
    replace(&*machine.process(), "new").unwrap();
    assert_eq!(machine.take_syncs(), [SyncSite::StagedFile, SyncSite::ReplacedEntry]);
    assert_eq!(outcomes(&machine, "/a"), [Some(vec![])].into());
}

// Fault 24: a rename fails five times, then works.
#[test]
fn a_rename_is_retried_a_bounded_number_of_times() {
    let machine = Machine::new(1);
    machine.refuse_renames(ErrorKind::PermissionDenied, 5);
    replace(&*machine.process(), "first").unwrap();
    machine.refuse_renames(ErrorKind::PermissionDenied, u32::MAX);
    replace(&*machine.process(), "second").unwrap_err();
    assert_eq!(machine.read("/a").unwrap(), b"first");
    assert_eq!(machine.files("/"), [path("/a")]);
}

#[test]
fn a_mount_point_is_written_in_place() {
    let machine = Machine::new(1);
    machine.write("/a", "longer");
    machine.bind_mount("/a");
    replace(&*machine.process(), "new").unwrap();
    assert_eq!(outcomes(&machine, "/a"), [Some(b"new".to_vec())].into());
}

fn behaving_as(system: System) -> Machine {
    let machine = Machine::new(1);
    machine.behave_as(system);
    machine.write("/a", "old");
    machine.write("/b", "new");
    machine
}

#[test]
fn on_fat_an_open_file_is_not_renamed_over_and_its_successor_has_its_number() {
    let disk = behaving_as(System::Fat).process();
    let inode = || disk.stat(path("/a")).unwrap().signature.inode;
    let (before, open) = (inode(), disk.open(path("/a"), Open::Read).unwrap());
    let refused = disk.rename(path("/b"), path("/a")).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::PermissionDenied);
    drop(open);
    disk.rename(path("/b"), path("/a")).unwrap();
    assert_eq!(inode(), before);
}

#[test]
fn on_windows_a_replace_outlasts_the_scanner_and_is_durable() {
    for system in [System::Ntfs, System::Fat] {
        let machine = behaving_as(system);
        let disk = machine.process();
        (0..40).for_each(|round| replace(&*disk, &round.to_string()).unwrap());
        assert!(machine.times_reached(Case::FileHeld) > 0);
        assert_eq!(outcomes(&machine, "/a"), [Some(b"39".to_vec())].into());
    }
}

#[test]
fn on_nfs_a_reader_can_still_keep_writers_out() {
    let disk = behaving_as(System::Nfs).process();
    let read_only = disk.open(path("/a"), Open::Read).unwrap();
    assert!(read_only.try_lock(LockMode::Exclusive).is_err());
    let [reader, writer] =
        [Open::Read, Open::Write].map(|how| LockFile::open(&*disk, path("/a"), how).unwrap());
    assert!(reader.try_acquire(LockMode::Exclusive).unwrap());
    assert!(!writer.try_acquire(LockMode::Exclusive).unwrap());
}
