//! What the real disk does on Linux and macOS.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{
    DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown, lchown,
};
use std::path::Path;

use rustix::io::Errno;

use crate::platform::disk::{LockMode, Signature, Stat, parent_of};

pub use fs::{canonicalize, remove_dir, remove_file};

pub fn stat(path: &Path) -> io::Result<Stat> {
    fs::metadata(path).map(|metadata| stat_of(&metadata))
}

pub fn stat_open(file: &File) -> io::Result<Stat> {
    file.metadata().map(|metadata| stat_of(&metadata))
}

pub fn stat_untimed(path: &Path) -> io::Result<Stat> {
    #[cfg(target_os = "linux")]
    if let Some(found) = crate::platform::disk::linux::stat_untimed(rustix::fs::CWD, Some(path)) {
        return found;
    }
    stat(path).map(Stat::untimed)
}

pub fn stat_open_untimed(file: &File) -> io::Result<Stat> {
    #[cfg(target_os = "linux")]
    if let Some(found) = crate::platform::disk::linux::stat_untimed(file, None) {
        return found;
    }
    stat_open(file).map(Stat::untimed)
}

pub fn has_stable_inode(_: &File) -> bool {
    true
}

fn stat_of(metadata: &Metadata) -> Stat {
    let nanoseconds =
        |seconds: i64, rest| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
    Stat {
        kind: super::kind_of(metadata.file_type()),
        signature: Signature {
            inode: metadata.ino(),
            len: metadata.len(),
            modified_ns: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed_ns: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        },
        device: metadata.dev(),
        mode: metadata.mode() & 0o7777,
        user: metadata.uid(),
        group: metadata.gid(),
        links: metadata.nlink(),
    }
}

/// The owner to give a file that root creates. A write under `sudo` must not leave a file that the
/// directory's owner cannot open.
fn owner_to_inherit(path: &Path) -> Option<(u32, u32)> {
    if !rustix::process::geteuid().is_root() {
        return None;
    }
    let directory = stat_untimed(parent_of(path)).ok()?;
    (directory.user != 0).then_some((directory.user, directory.group))
}

/// Every new file is private, secret or not.
pub fn create_file(path: &Path, _is_secret: bool) -> io::Result<File> {
    let file = OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(path)?;
    if let Some((user, group)) = owner_to_inherit(path) {
        // Filesystems without owners refuse this, and have no need of it.
        let _ = fchown(&file, Some(user), Some(group));
    }
    Ok(file)
}

pub fn create_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)?;
    if let Some((user, group)) = owner_to_inherit(path) {
        let _ = lchown(path, Some(user), Some(group));
    }
    Ok(())
}

/// Copies the owner, then the ACL, then the mode. In that order the file is never open to more
/// people than `other` is.
pub fn imitate(file: &File, other: &Stat, attributes_of: Option<&Path>) -> io::Result<()> {
    let own = stat_open_untimed(file)?;
    if (own.user, own.group) != (other.user, other.group) {
        fchown(file, Some(other.user), Some(other.group))?;
    }
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    attributes_of.map_or(Ok(()), |path| super::attributes::copy(path, other, file))?;
    if own.mode != other.mode {
        file.set_permissions(Permissions::from_mode(other.mode))?;
    }
    Ok(())
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// `flock`, whose state the kernel keeps.
#[derive(Debug, Default)]
pub struct Lock {}

impl Lock {
    pub fn try_acquire(&self, file: &File, mode: LockMode) -> io::Result<bool> {
        let attempt = match mode {
            LockMode::Shared => file.try_lock_shared(),
            LockMode::Exclusive => file.try_lock(),
        };
        match attempt {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn release(&self, file: &File) -> io::Result<()> {
        file.unlock()
    }
}

pub fn open_directory_lock(path: &Path) -> io::Result<(File, Lock)> {
    Ok((File::open(path)?, Lock {}))
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

fn is_unsupported(error: &io::Error) -> bool {
    Errno::from_io_error(error).is_some_and(|errno| {
        [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY].contains(&errno)
    })
}

pub fn sync_file(file: &File) -> io::Result<()> {
    match file.sync_data() {
        // On macOS `sync_data` is `F_FULLFSYNC`, which SMB shares refuse. The refusal drops no
        // pages, so falling back to `fsync` is safe.
        Err(error) if cfg!(target_os = "macos") && is_unsupported(&error) => {
            Ok(rustix::fs::fsync(file)?)
        }
        done => done,
    }
}

pub fn sync_dir(path: &Path) -> io::Result<()> {
    let directory = File::open(path)?;
    // On macOS the two calls are the same, and `sync_file` has the fallback.
    match if cfg!(target_os = "macos") { sync_file(&directory) } else { directory.sync_all() } {
        Err(error) if is_unsupported(&error) => Ok(()),
        done => done,
    }
}

#[cfg(target_os = "linux")]
pub fn reserve(file: &File, offset: u64, len: u64) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, fallocate};
    match rustix::io::retry_on_intr(|| fallocate(file, FallocateFlags::KEEP_SIZE, offset, len)) {
        Err(errno) if is_unsupported(&errno.into()) => check_room(file, len),
        done => Ok(done?),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn reserve(file: &File, _offset: u64, len: u64) -> io::Result<()> {
    check_room(file, len)
}

/// The next best thing where space cannot be set aside.
fn check_room(file: &File, len: u64) -> io::Result<()> {
    match rustix::fs::fstatvfs(file) {
        Ok(room) if room.f_blocks > 0 && room.f_bavail.saturating_mul(room.f_frsize) < len => {
            Err(Errno::NOSPC.into())
        }
        _ => Ok(()),
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn rename_with(from: &Path, to: &Path, flags: rustix::fs::RenameFlags) -> io::Result<()> {
    use rustix::fs::{CWD, renameat_with};
    match renameat_with(CWD, from, CWD, to, flags).map_err(io::Error::from) {
        Err(error) if is_unsupported(&error) => Err(ErrorKind::Unsupported.into()),
        done => done,
    }
}

pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    cfg_select! {
        any(target_os = "linux", target_os = "macos") => {
            rename_with(one, other, rustix::fs::RenameFlags::EXCHANGE)
        }
        _ => Err(ErrorKind::Unsupported.into()),
    }
}

pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    cfg_select! {
        any(target_os = "linux", target_os = "macos") => {
            rename_with(from, to, rustix::fs::RenameFlags::NOREPLACE)
        }
        _ => Err(ErrorKind::Unsupported.into()),
    }
}

#[cfg(target_os = "linux")]
pub fn network_filesystem(path: &Path) -> Option<String> {
    // The magic numbers of statfs(2).
    let name = match rustix::fs::statfs(path).ok()?.f_type as u32 {
        0x6969 => "NFS",
        0x517b | 0xfe53_4d42 | 0xff53_4d42 => "SMB",
        0x0102_1997 => "9P",
        0x00c3_6400 => "Ceph",
        0x5346_414f | 0x6b41_4653 => "AFS",
        0x6573_5546 => "FUSE",
        _ => return None,
    };
    Some(name.to_owned())
}

#[cfg(target_os = "macos")]
pub fn network_filesystem(path: &Path) -> Option<String> {
    let letters = rustix::fs::statfs(path).ok()?.f_fstypename;
    let name: String = letters.iter().take_while(|&&c| c != 0).map(|&c| c as u8 as char).collect();
    ["nfs", "smbfs", "afpfs", "webdav", "macfuse"].contains(&name.as_str()).then_some(name)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn network_filesystem(_: &Path) -> Option<String> {
    None
}
