//! What Windows and its filesystems need on top of their own calls. The simulated disk shares it.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use super::{Case, Disk, Open, SyncSite, temporary_named};

/// How long another program may hold a file before that is an error.
const PATIENCE: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
const RENAME_ATTEMPTS: u32 = 10;

/// Stands for a sharing violation, which has no kind of its own.
pub(crate) const HELD: ErrorKind = ErrorKind::ExecutableFileBusy;

/// Repeats a call while a virus scanner, an indexer or the like has the file to itself, or
/// while the file is being deleted.
pub(crate) fn unless_held<T>(disk: &dyn Disk, call: impl Fn() -> io::Result<T>) -> io::Result<T> {
    const SHARING_VIOLATION: i32 = 32;
    if !disk.capabilities().has_share_modes {
        return call();
    }
    repeat_while(disk, HELD, || {
        call().map_err(|error| match error.raw_os_error() {
            Some(SHARING_VIOLATION) => io::Error::new(HELD, "another program has the file open"),
            #[cfg(windows)]
            Some(_)
                if error.kind() == ErrorKind::PermissionDenied
                    && statekeep_windows::met_pending_deletion() =>
            {
                io::Error::new(HELD, "the file is deleted, and another program still has it open")
            }
            _ => error,
        })
    })
}

fn repeat_while<T>(
    disk: &dyn Disk,
    passing: ErrorKind,
    call: impl Fn() -> io::Result<T>,
) -> io::Result<T> {
    let (mut deadline, mut pause) = (None, FIRST_PAUSE);
    loop {
        match call() {
            Err(error) if error.kind() == passing => {
                if passing == HELD {
                    disk.reached(Case::FileHeld);
                }
                let now = disk.uptime();
                if now >= *deadline.get_or_insert(now + PATIENCE) {
                    return Err(error);
                }
            }
            done => return done,
        }
        disk.pause(pause);
        pause = (pause + pause / 4).min(LONGEST_PAUSE);
    }
}

impl dyn Disk + '_ {
    /// Repeats a rename that is denied, as it may be for as long as anyone has its target open.
    pub fn retrying(&self, rename: impl Fn() -> io::Result<()>) -> io::Result<()> {
        if self.capabilities().has_share_modes {
            return repeat_while(self, ErrorKind::PermissionDenied, rename);
        }
        // On Unix this happens only on a share from a Windows machine, so half a second of
        // retries is enough.
        for attempt in 1..RENAME_ATTEMPTS {
            match rename() {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.pause(Duration::from_micros(500 << attempt));
                }
                done => return done,
            }
        }
        rename()
    }
}

/// Syncs a directory that has no sync of its own. FAT writes a directory out with any file in it.
pub(crate) fn sync_through_file(disk: &dyn Disk, path: &Path, site: SyncSite) -> io::Result<()> {
    let marker = path.join(temporary_named("sync"));
    disk.stat(path)?;
    // Another process may remove its marker just as we find the name taken.
    let synced = repeat_while(disk, ErrorKind::NotFound, || disk.open(&marker, Open::Create))
        .and_then(|file| file.sync(site));
    // If the marker stays, the next sync takes it away.
    let _ = disk.remove_file(&marker);
    synced
}
