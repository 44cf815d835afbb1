//! What only Linux can tell of files, other processes and mounts.
#![allow(clippy::disallowed_methods, reason = "this is the seam")]

use std::collections::HashSet;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{AtFlags, CWD, FileType, OFlags, StatxFlags, makedev, statx};
use rustix::io::Errno;

use super::{Kind, Signature, Stat, Writer};

/// Since Linux 6.8. The kernel never gives this id to another mount while it runs.
const MNT_ID_UNIQUE: StatxFlags = StatxFlags::from_bits_retain(0x4000);

/// Looks at `path`, or else at the open file. `None` if the kernel or a sandbox has no `statx`.
pub fn stat_untimed(file: impl AsFd, path: Option<&Path>) -> Option<io::Result<Stat>> {
    let flags = if path.is_some() { AtFlags::empty() } else { AtFlags::EMPTY_PATH };
    let wanted = StatxFlags::BASIC_STATS - StatxFlags::MTIME - StatxFlags::CTIME;
    let found = match statx(file, path.unwrap_or(Path::new("")), flags, wanted) {
        Ok(found) => found,
        Err(Errno::NOSYS | Errno::PERM) => return None,
        Err(errno) => return Some(Err(errno.into())),
    };
    let stat = Stat {
        kind: match FileType::from_raw_mode(found.stx_mode.into()) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Directory,
            _ => Kind::Special,
        },
        signature: Signature { inode: found.stx_ino, len: found.stx_size, ..Signature::default() },
        device: makedev(found.stx_dev_major, found.stx_dev_minor),
        mode: u32::from(found.stx_mode) & 0o7777,
        user: found.stx_uid,
        group: found.stx_gid,
        links: found.stx_nlink.into(),
    };
    Some(Ok(stat.untimed()))
}

/// Finds a process that has one of the files open for writing, by the links under `/proc`.
///
/// Those of other users and of other containers cannot be seen.
pub fn writer_of(files: &[PathBuf]) -> Writer {
    let wanted: HashSet<_> = files.iter().filter_map(|file| fs::canonicalize(file).ok()).collect();
    if wanted.is_empty() {
        return Writer::Nobody;
    }
    let (Ok(processes), true) = (fs::read_dir("/proc"), Path::new("/proc/self/fd").is_dir()) else {
        return Writer::Unknown;
    };
    let pids = processes.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut found =
        pids.filter_map(|pid| Some(Writer::Process { pid, file: written_by(pid, &wanted)? }));
    found.next().unwrap_or(Writer::Nobody)
}

fn written_by(pid: u32, wanted: &HashSet<PathBuf>) -> Option<PathBuf> {
    let (mut has_store_open, mut like_ours) = (false, None);
    for descriptor in fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten() {
        let Ok(file) = fs::read_link(descriptor.path()) else { continue };
        has_store_open |= file.ends_with(".statekeep/journal");
        let flags = wanted.contains(&file).then(|| flags_of(pid, descriptor.file_name().to_str()?));
        match flags.flatten() {
            // statekeep itself keeps logs open with these flags between commits. So they count only
            // in a process that has no store open.
            Some(flags) if flags.contains(OFlags::RDWR | OFlags::APPEND) => like_ours = Some(file),
            Some(flags) if flags.intersects(OFlags::RDWR | OFlags::WRONLY) => return Some(file),
            _ => {}
        }
    }
    like_ours.filter(|_| !has_store_open)
}

fn flags_of(pid: u32, descriptor: &str) -> Option<OFlags> {
    let info = fs::read_to_string(format!("/proc/{pid}/fdinfo/{descriptor}")).ok()?;
    let octal = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
    u32::from_str_radix(octal.trim(), 8).ok().map(OFlags::from_bits_retain)
}

pub fn cache_lifetime(path: &Path) -> Option<u128> {
    let found = statx(CWD, path, AtFlags::empty(), MNT_ID_UNIQUE | StatxFlags::INO).ok()?;
    let boot = fs::read("/proc/sys/kernel/random/boot_id").ok()?;
    let numbers = [found.stx_mnt_id, found.stx_ino].map(u64::to_le_bytes);
    StatxFlags::from_bits_retain(found.stx_mask)
        .contains(MNT_ID_UNIQUE)
        .then(|| xxhash_rust::xxh3::xxh3_128(&[&boot, numbers.as_flattened()].concat()))
}
