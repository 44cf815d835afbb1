//! The real filesystem.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "this is the seam")]

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::{Disk, File, Kind, LockMode, Open, Stat, SyncSite, sync_through_file, unless_held};

#[cfg(any(target_os = "linux", target_os = "macos"))]
#[path = "attributes.rs"]
mod attributes;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

#[derive(Debug)]
pub(crate) struct RealDisk {
    started: Instant,
    on_wait: fn() -> crate::error::Result<()>,
}

impl RealDisk {
    pub fn interrupted_by(on_wait: fn() -> crate::error::Result<()>) -> RealDisk {
        RealDisk { started: Instant::now(), on_wait }
    }
}

impl Default for RealDisk {
    fn default() -> RealDisk {
        RealDisk::interrupted_by(|| Ok(()))
    }
}

/// Makes a file's bytes and length durable, as the store does with its own.
///
/// Unlike [`std::fs::File::sync_all`], it also works on macOS's network shares.
pub fn sync_file(file: &fs::File) -> io::Result<()> {
    platform::sync_file(file)
}

/// Makes durable which names a folder has, as the store does with its own.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    RealDisk::default().sync_dir(path, SyncSite::ReplacedEntry)
}

#[derive(Debug)]
struct RealFile(fs::File, platform::Lock);

fn open(path: &Path, how: Open) -> io::Result<fs::File> {
    let mut options = OpenOptions::new();
    options.read(true);
    match how {
        Open::Read => options.open(path),
        Open::Write => options.write(true).open(path),
        Open::Append => options.append(true).open(path),
        Open::CreateNew => platform::create_file(path, false),
        Open::CreateSecret => platform::create_file(path, true),
        Open::Create => match options.write(true).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                match platform::create_file(path, false) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => options.open(path),
                    created => created,
                }
            }
            opened => opened,
        },
    }
}

fn kind_of(file_type: fs::FileType) -> Kind {
    match file_type {
        _ if file_type.is_file() => Kind::File,
        _ if file_type.is_dir() => Kind::Directory,
        _ if file_type.is_symlink() => Kind::Symlink,
        _ => Kind::Special,
    }
}

/// For filesystems that cannot refuse to replace in the rename itself.
fn rename_unless_present(from: &Path, to: &Path) -> io::Result<()> {
    match fs::symlink_metadata(to) {
        Ok(_) => Err(ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(from, to),
    }
}

impl Disk for RealDisk {
    fn open(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>> {
        Ok(Box::new(RealFile(unless_held(self, || open(path, how))?, Default::default())))
    }

    fn open_directory_lock(&self, path: &Path) -> io::Result<Box<dyn File>> {
        let (directory, lock) = unless_held(self, || platform::open_directory_lock(path))?;
        Ok(Box::new(RealFile(directory, lock)))
    }

    fn scratch(&self) -> io::Result<Box<dyn File>> {
        Ok(Box::new(RealFile(tempfile::tempfile()?, Default::default())))
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        unless_held(self, || platform::stat(path))
    }

    #[cfg(unix)]
    fn stat_untimed(&self, path: &Path) -> io::Result<Stat> {
        platform::stat_untimed(path)
    }

    /// Without a `stat`, which would ask for the timestamps.
    #[cfg(target_os = "linux")]
    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        fs::read_link(path).map(Some).or_else(|error| match error.kind() {
            ErrorKind::InvalidInput | ErrorKind::NotFound => Ok(None),
            _ => Err(error),
        })
    }

    #[cfg(not(target_os = "linux"))]
    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        match unless_held(self, || fs::symlink_metadata(path)) {
            Ok(metadata) if metadata.is_symlink() => fs::read_link(path).map(Some),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(None),
        }
    }

    /// These systems correct the spelling as they resolve a path, which spares listing the folder.
    #[cfg(any(windows, target_os = "macos"))]
    fn spelling(&self, path: &Path) -> io::Result<Option<OsString>> {
        if self.read_link(path)?.is_some() {
            return super::spelling::listed_spelling(self, path);
        }
        Ok(self.canonicalize(path)?.file_name().map(ToOwned::to_owned))
    }

    /// A bind mount has the device number of its source, so the mount's own id is better.
    #[cfg(target_os = "linux")]
    fn mount_of(&self, path: &Path) -> io::Result<u64> {
        use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
        let found = statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID)?;
        Ok(match StatxFlags::from_bits_retain(found.stx_mask).contains(StatxFlags::MNT_ID) {
            true => found.stx_mnt_id,
            false => makedev(found.stx_dev_major, found.stx_dev_minor),
        })
    }

    #[cfg(unix)]
    fn check_writable(&self, directory: &Path) -> io::Result<()> {
        use rustix::fs::{Access, AtFlags, CWD, accessat};
        Ok(accessat(CWD, directory, Access::WRITE_OK, AtFlags::EACCESS)?)
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        unless_held(self, || platform::canonicalize(path))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let entries = fs::read_dir(directory)?.map(|entry| {
            entry.and_then(|entry| Ok((entry.file_name(), kind_of(entry.file_type()?))))
        });
        #[cfg(windows)]
        let entries = entries.filter(|entry| {
            !entry.as_ref().is_ok_and(|(name, _)| platform::clear_if_removed(directory, name))
        });
        entries.collect()
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        unless_held(self, || platform::create_dir(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        unless_held(self, || fs::rename(from, to))
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        match unless_held(self, || platform::rename_new(from, to)) {
            Err(error) if error.kind() == ErrorKind::Unsupported => rename_unless_present(from, to),
            done => done,
        }
    }

    fn exchange(&self, one: &Path, other: &Path) -> io::Result<()> {
        platform::exchange(one, other)
    }

    fn hard_link(&self, existing: &Path, new: &Path) -> io::Result<()> {
        fs::hard_link(existing, new)
    }

    #[cfg(target_os = "linux")]
    fn writer_of(&self, files: &[PathBuf]) -> super::Writer {
        super::linux::writer_of(files)
    }

    #[cfg(target_os = "linux")]
    fn cache_lifetime(&self, path: &Path) -> Option<u128> {
        super::linux::cache_lifetime(path)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        unless_held(self, || platform::remove_file(path))
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        unless_held(self, || platform::remove_dir(path))
    }

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        platform::set_mode(path, mode)
    }

    fn sync_dir(&self, path: &Path, site: SyncSite) -> io::Result<()> {
        match unless_held(self, || platform::sync_dir(path)) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                sync_through_file(self, path, site)
            }
            synced => synced,
        }
    }

    #[cfg(target_os = "linux")]
    fn sync_filesystem(&self, path: &Path) -> io::Result<()> {
        // The folder's sync makes the device empty its cache, which not every `syncfs` does.
        rustix::fs::syncfs(fs::File::open(path)?)?;
        platform::sync_dir(path)
    }

    #[cfg(target_os = "linux")]
    fn has_acl(&self, path: &Path) -> bool {
        attributes::has_acl(path)
    }

    fn network_filesystem(&self, path: &Path) -> Option<String> {
        platform::network_filesystem(path)
    }

    #[cfg(all(target_os = "linux", feature = "notify"))]
    fn watch(
        &self,
        paths: &dyn Fn() -> Vec<PathBuf>,
        on_change: super::OnChange,
    ) -> Option<super::Watching> {
        super::inotify::watch(self, &paths(), on_change)
    }

    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    fn pause(&self, duration: Duration) {
        std::thread::sleep(duration);
    }

    fn may_wait_on(&self) -> crate::error::Result<()> {
        (self.on_wait)()
    }

    fn random(&self) -> u128 {
        // The UUID's fixed bits are hashed away, so that any part of the result is random.
        xxhash_rust::xxh3::xxh3_128(uuid::Uuid::new_v4().as_bytes())
    }

    fn allows_threads(&self) -> bool {
        true
    }
}

impl File for RealFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match platform::read_at(&self.0, &mut buffer[filled..], offset + filled as u64) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }

    fn read_up_to(&self, limit: u64, into: &mut Vec<u8>) -> io::Result<()> {
        if cfg!(windows) {
            // A read or write at an offset moves the cursor there. A pipe has none to move back.
            let _ = (&self.0).rewind();
        }
        (&self.0).take(limit).read_to_end(into).map(drop)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        platform::write_at(&self.0, bytes, offset)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        (&self.0).write_all(bytes)
    }

    fn set_modified(&self, time_ns: i64) -> io::Result<()> {
        self.0.set_modified(SystemTime::UNIX_EPOCH + Duration::from_nanos(time_ns.max(0) as u64))
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.0.set_len(len)
    }

    fn reserve(&self, offset: u64, len: u64) -> io::Result<()> {
        platform::reserve(&self.0, offset, len)
    }

    fn sync(&self, _: SyncSite) -> io::Result<()> {
        platform::sync_file(&self.0)
    }

    fn stat(&self) -> io::Result<Stat> {
        platform::stat_open(&self.0)
    }

    fn has_stable_inode(&self) -> bool {
        platform::has_stable_inode(&self.0)
    }

    #[cfg(unix)]
    fn stat_untimed(&self) -> io::Result<Stat> {
        platform::stat_open_untimed(&self.0)
    }

    fn imitate(&self, other: &Stat) -> io::Result<()> {
        platform::imitate(&self.0, other, None)
    }

    fn imitate_file(&self, path: &Path, other: &Stat) -> io::Result<()> {
        platform::imitate(&self.0, other, Some(path))
    }

    fn try_lock(&self, mode: LockMode) -> io::Result<bool> {
        self.1.try_acquire(&self.0, mode)
    }

    fn unlock(&self) -> io::Result<()> {
        self.1.release(&self.0)
    }
}
