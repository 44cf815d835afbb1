//! The seam to the operating system: files, locks, time and randomness.
//!
//! Nothing else in the crate touches them, so the production code also runs on a simulated disk.

mod capabilities;
mod descriptors;
mod excerpt;
mod files;
#[cfg(all(target_os = "linux", feature = "notify"))]
mod inotify;
#[cfg(target_os = "linux")]
mod linux;
mod real;
mod replace;
mod spelling;
mod sync_sites;
mod workarounds;
mod writers;

use std::ffi::OsString;
use std::fmt::Debug;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub(crate) use capabilities::Capabilities;
pub use descriptors::first_open_here;
pub(crate) use excerpt::Buffer;
pub(crate) use files::{Content, directories_up_to, parent_of};
pub(crate) use real::RealDisk;
pub use real::{sync_file, sync_folder};
pub(crate) use replace::{
    Replaced, Staged, is_mount_point, is_temporary, outcome_unknown, temporary_for, temporary_named,
};
pub(crate) use spelling::fold;
#[cfg(any(test, fuzzing))]
pub(crate) use sync_sites::listed;
pub(crate) use sync_sites::{Case, SyncSite};
#[cfg(any(test, fuzzing, feature = "simulation"))]
pub(crate) use workarounds::HELD;
pub(crate) use workarounds::{sync_through_file, unless_held};
pub(crate) use writers::Writer;

pub(crate) trait Disk: Debug + Send + Sync {
    /// New files are 0600. Under `sudo` they take their directory's owner.
    fn open(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>>;
    /// A handle that stands for a directory, and is good only for locking. It leaves nothing there.
    fn open_directory_lock(&self, path: &Path) -> io::Result<Box<dyn File>>;
    /// A file without a name, outside the store, that vanishes when closed.
    fn scratch(&self) -> io::Result<Box<dyn File>>;
    /// Follows symlinks.
    fn stat(&self, path: &Path) -> io::Result<Stat>;
    /// As `stat`, without asking for the timestamps, which can slow the next sync.
    fn stat_untimed(&self, path: &Path) -> io::Result<Stat> {
        self.stat(path).map(Stat::untimed)
    }
    fn inode_and_len(&self, path: &Path) -> io::Result<(u64, u64)> {
        self.stat_untimed(path).map(|stat| (stat.signature.inode, stat.signature.len))
    }
    /// `None` if the path is not a symlink, or is not there.
    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>>;
    /// How its folder spells an existing entry, if not as `path` does.
    fn spelling(&self, path: &Path) -> io::Result<Option<OsString>> {
        spelling::listed_spelling(self, path)
    }
    /// Equal for two paths if a file can be renamed from one to the other. Follows symlinks.
    fn mount_of(&self, path: &Path) -> io::Result<u64> {
        self.stat(path).map(|stat| stat.device)
    }
    /// Fails if this process may not add or remove names in the directory.
    fn check_writable(&self, _directory: &Path) -> io::Result<()> {
        Ok(())
    }
    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf>;
    /// In no particular order. Symlinks are not followed.
    fn list(&self, directory: &Path) -> io::Result<Vec<(OsString, Kind)>>;
    /// New directories are 0700. Under `sudo` they take their parent's owner.
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Fails with `AlreadyExists` rather than replace anything.
    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Swaps two files in one step, or fails with `Unsupported`.
    fn exchange(&self, one: &Path, other: &Path) -> io::Result<()>;
    /// Gives a file a second name, or fails with `Unsupported`.
    fn hard_link(&self, _existing: &Path, _new: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    fn remove_dir(&self, path: &Path) -> io::Result<()>;
    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()>;
    fn sync_dir(&self, path: &Path, site: SyncSite) -> io::Result<()>;
    /// Syncs every file and folder on the path's filesystem, or fails with `Unsupported`.
    fn sync_filesystem(&self, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
    /// A program other than statekeep that has one of the files open for writing.
    fn writer_of(&self, _files: &[PathBuf]) -> Writer {
        Writer::Unknown
    }
    /// A value that stays the same until the machine restarts or the file's disk is mounted again,
    /// so for as long as no unsynced write can have been lost. It differs for a copy of the file.
    /// `None` if the platform does not tell.
    fn cache_lifetime(&self, _path: &Path) -> Option<u128> {
        None
    }
    /// Whether the file has an ACL, in which case the group's bits of its mode are the ACL's mask.
    fn has_acl(&self, _path: &Path) -> bool {
        false
    }
    /// The filesystem's name, if it is one whose locks and syncs cross a network.
    fn network_filesystem(&self, path: &Path) -> Option<String>;
    /// Has the kernel report changes to these files and within these folders. `None` if it cannot.
    fn watch(&self, _paths: &dyn Fn() -> Vec<PathBuf>, _: OnChange) -> Option<Watching> {
        None
    }

    /// The wall clock, which also stamps files.
    fn now(&self) -> SystemTime;
    /// Time since some fixed moment. It never runs backwards.
    fn uptime(&self) -> Duration;
    fn pause(&self, duration: Duration);
    /// Called during a long wait for a lock. An error ends the wait.
    fn may_wait_on(&self) -> crate::error::Result<()> {
        Ok(())
    }
    fn random(&self) -> u128;
    /// A simulation replays from its seed, so it allows no thread that it does not drive.
    fn allows_threads(&self) -> bool;
    /// A writer that waited this long for the lock expects others to be waiting too.
    fn long_wait(&self) -> Duration {
        Duration::from_micros(100)
    }
    /// Reports that a branch was reached. Only the simulation counts these.
    fn reached(&self, _: Case) {}
    fn capabilities(&self) -> Capabilities {
        Capabilities::NATIVE
    }
    fn sizes(&self) -> Sizes {
        Sizes::default()
    }
}

pub(crate) type OnChange = Box<dyn Fn() + Send + Sync>;
/// The kernel's watches, which end when it is dropped.
pub(crate) type Watching = Box<dyn Send>;

/// An open file. Dropping it releases its lock.
pub(crate) trait File: Debug + Send + Sync {
    /// Fills the buffer, or as much of it as the file has.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    /// Reads to the end, up to `limit` bytes. This works on a pipe too.
    fn read_up_to(&self, limit: u64, into: &mut Vec<u8>) -> io::Result<()>;
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    /// For a file opened with [`Open::Append`].
    fn append(&self, bytes: &[u8]) -> io::Result<()>;
    fn set_len(&self, len: u64) -> io::Result<()>;
    fn set_modified(&self, time_ns: i64) -> io::Result<()>;
    /// Makes sure that a later write finds room, without changing the length.
    fn reserve(&self, offset: u64, len: u64) -> io::Result<()>;
    /// Makes the bytes and the length durable. After a failure, a retry proves nothing.
    fn sync(&self, site: SyncSite) -> io::Result<()>;
    fn stat(&self) -> io::Result<Stat>;
    /// As [`Disk::stat_untimed`].
    fn stat_untimed(&self) -> io::Result<Stat> {
        self.stat().map(Stat::untimed)
    }
    /// Whether no later file can have this one's inode number while this one is open. Not so on FAT.
    fn has_stable_inode(&self) -> bool;
    /// Takes the mode and owner of another file.
    fn imitate(&self, other: &Stat) -> io::Result<()>;
    /// As `imitate`, and takes the ACL and extended attributes of that file, which is at `path`.
    fn imitate_file(&self, _path: &Path, other: &Stat) -> io::Result<()> {
        self.imitate(other)
    }
    fn try_lock(&self, mode: LockMode) -> io::Result<bool>;
    fn unlock(&self) -> io::Result<()>;
}

/// How to open a file. Every mode can also read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Open {
    Read,
    /// An existing file, for writes at offsets.
    Write,
    /// As `Write`, creating the file if it is missing.
    Create,
    /// As `Write`, for a file that must not exist yet.
    CreateNew,
    /// As `CreateNew`, and private on Windows too, where other files take their folder's access list.
    CreateSecret,
    /// An existing file, for writes at its end, whoever else appends.
    Append,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LockMode {
    Shared,
    Exclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Directory,
    Symlink,
    /// A pipe, socket or device.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stat {
    pub kind: Kind,
    pub signature: Signature,
    pub device: u64,
    pub mode: u32,
    pub user: u32,
    pub group: u32,
    /// How many names the file has.
    pub links: u64,
}

impl Stat {
    /// With timestamps in the far future, so that its signature never counts as settled.
    pub fn untimed(self) -> Stat {
        let (modified_ns, changed_ns) = (i64::MAX, i64::MAX);
        Stat { signature: Signature { modified_ns, changed_ns, ..self.signature }, ..self }
    }

    pub fn is_timed(&self) -> bool {
        *self != self.untimed()
    }
}

/// Differs whenever a file has changed, unless it changed twice within one tick of its clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Signature {
    pub inode: u64,
    pub len: u64,
    pub modified_ns: i64,
    pub changed_ns: i64,
}

/// Thresholds that a simulation shrinks, so that small runs reach every path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    /// A new journal's length.
    pub journal: u64,
    /// The length to which a busy journal grows.
    pub full_journal: u64,
    /// The most that a commit holds in memory and in the journal. The rest is spooled.
    pub inline: usize,
    /// How much of a log may lie beyond its index.
    pub unindexed: u64,
    /// How many ids of its new records a commit holds in memory.
    pub pending_ids: usize,
}

impl Default for Sizes {
    fn default() -> Sizes {
        Sizes {
            journal: 128 << 10,
            full_journal: 8 << 20,
            inline: 2 << 20,
            unindexed: 32 << 10,
            pending_ids: 1 << 20,
        }
    }
}

pub(crate) fn nanoseconds(time: SystemTime) -> i64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since.as_nanos()).unwrap_or(i64::MAX)
}

/// RFC 3339 in UTC, with milliseconds.
pub(crate) fn timestamp(nanoseconds: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_nanosecond(nanoseconds.into()).unwrap_or_default())
}
