//! Kernel locks with a bounded wait. A dead process leaves none behind.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Code, Error, IoContext, Result};
use crate::platform::disk::{Disk, File, LockMode, Open, Stat};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// How often a wait asks whether it may go on.
pub(crate) const CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// About as long as another process takes to append without a sync.
const BRIEF: Duration = Duration::from_micros(100);
/// A wait yields for this long before it sleeps, since on a fast disk a sync is over sooner than a
/// few short sleeps.
const YIELDING: Duration = Duration::from_micros(600);
const FIRST_PAUSE: Duration = Duration::from_micros(75);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);

/// A file that exists to be locked. It is never renamed or deleted.
///
/// The kernel ties a lock to the open file, so threads that share one need a mutex in front of it.
#[derive(Debug)]
pub(crate) struct LockFile {
    file: Box<dyn File>,
    path: PathBuf,
    opened_by: u32,
    is_read_only: bool,
}

impl LockFile {
    pub fn open(disk: &dyn Disk, path: &Path, how: Open) -> Result<LockFile> {
        let file = disk.open(path, how).or_cannot("open the lock", path)?;
        Ok(LockFile::of(file, path, how == Open::Read))
    }

    fn of(file: Box<dyn File>, path: &Path, is_read_only: bool) -> LockFile {
        LockFile { file, path: path.to_owned(), opened_by: std::process::id(), is_read_only }
    }

    /// Locks an existing directory, until the result is dropped, and leaves no file in it.
    pub fn hold_directory(disk: &dyn Disk, path: &Path, timeout: Duration) -> Result<LockFile> {
        let file = disk.open_directory_lock(path).or_cannot("lock the folder", path)?;
        let lock = LockFile::of(file, path, false);
        lock.acquire(disk, LockMode::Exclusive, timeout)?;
        Ok(lock)
    }

    pub fn try_acquire(&self, mode: LockMode) -> Result<bool> {
        match self.file.try_lock(mode) {
            // NFS refuses an exclusive lock on a file that is open only for reading. A shared lock
            // keeps writers out too.
            Err(_) if self.is_read_only => self.file.try_lock(LockMode::Shared),
            attempt => attempt,
        }
        .or_cannot("lock", &self.path)
    }

    pub fn try_briefly(&self, disk: &dyn Disk) -> Result<bool> {
        self.wait(disk, LockMode::Exclusive, BRIEF)
    }

    /// Whether the lock came within `timeout`. The kernel has no timed wait, so this polls.
    pub fn wait(&self, disk: &dyn Disk, mode: LockMode, timeout: Duration) -> Result<bool> {
        poll(disk, timeout, || self.try_acquire(mode))
    }

    pub fn acquire(&self, disk: &dyn Disk, mode: LockMode, timeout: Duration) -> Result<()> {
        if self.wait(disk, mode, timeout)? { Ok(()) } else { Err(self.timed_out(timeout)) }
    }

    pub fn release(&self) {
        // Closing the file releases it too, and nothing else could be done about a failure.
        let _ = self.file.unlock();
    }

    /// Records this process as the holder, for whoever gives up waiting.
    pub fn sign(&self) {
        let note = format!("{:<10}\n", self.opened_by);
        if !self.holds_note(&note) {
            self.write_note(&note);
        }
    }

    /// Writes a text into the lock file. The write may fail or be lost, so readers must treat the
    /// text as a hint.
    pub fn write_note(&self, note: &str) {
        let _ = self.file.write_at(note.as_bytes(), 0);
    }

    pub fn holds_note(&self, note: &str) -> bool {
        let mut found = vec![0; note.len()];
        self.file.read_at(&mut found, 0).is_ok() && found == note.as_bytes()
    }

    /// The process that last signed, if it lives.
    pub fn holder(&self) -> Option<u32> {
        let mut signed = [0; 10];
        self.file.read_at(&mut signed, 0).ok()?;
        str::from_utf8(&signed).ok()?.trim().parse().ok().filter(|pid| is_alive(*pid))
    }

    /// Whether the path still leads to this file. If not, others lock another one.
    pub fn is_in_place(&self, disk: &dyn Disk) -> bool {
        let inode = |stat: std::io::Result<Stat>| stat.ok().map(|stat| stat.signature.inode);
        inode(disk.stat_untimed(&self.path)) == inode(self.file.stat_untimed())
    }

    pub fn timed_out(&self, timeout: Duration) -> Error {
        timed_out(&self.path, self.holder(), timeout)
    }
}

/// Releases the lock explicitly, since a child process shares the open file until it execs,
/// and closing alone would release it late. A forked child must not release the lock, which
/// is its parent's.
impl Drop for LockFile {
    fn drop(&mut self) {
        if self.opened_by == std::process::id() {
            self.release();
        }
    }
}

fn is_alive(pid: u32) -> bool {
    cfg_select! {
        unix => {
            use rustix::process::{Pid, test_kill_process};
            let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
            pid.is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
        }
        _ => statekeep_windows::is_running(pid),
    }
}

pub(crate) fn describe_holder(pid: Option<u32>) -> String {
    pid.map_or("another process".to_owned(), |pid| format!("process {pid}"))
}

pub(crate) fn timed_out(path: &Path, holder: Option<u32>, timeout: Duration) -> Error {
    let holder = describe_holder(holder);
    Error::new(Code::LockTimeout, format!("{holder} still holds the lock after {timeout:?}"))
        .with_path(path)
        .with_hint("wait for that process or end it; never delete the lock file")
}

/// Repeats `attempt` until it succeeds or `timeout` has passed, adding at most an eighth to the wait.
pub(crate) fn poll(
    disk: &dyn Disk,
    timeout: Duration,
    mut attempt: impl FnMut() -> Result<bool>,
) -> Result<bool> {
    if attempt()? {
        return Ok(true);
    }
    let began = disk.uptime();
    let (deadline, mut checked_at) = (began.saturating_add(timeout), began);
    while disk.uptime() < deadline {
        if disk.uptime() >= checked_at + CHECK_INTERVAL {
            disk.may_wait_on()?;
            checked_at = disk.uptime();
        }
        match disk.uptime().saturating_sub(began) {
            waited if waited < YIELDING && disk.allows_threads() => std::thread::yield_now(),
            waited => disk.pause((waited / 8).clamp(FIRST_PAUSE, LONGEST_PAUSE)),
        }
        if attempt()? {
            return Ok(true);
        }
    }
    Ok(false)
}
