//! Other programs' SQLite databases, which a plain copy would tear.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};
use statekeep::internal::first_open_here;
use statekeep::{Code, Error, Result, Warning};
use tempfile::TempDir;

use crate::archive::scratch_failed;

const MAGIC: &[u8; 16] = b"SQLite format 3\0";
const SIDE_ENDINGS: [&str; 3] = ["-wal", "-shm", "-journal"];
const NO_JOURNAL: &str = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF";
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) fn is_database(mut file: impl Read) -> bool {
    let mut start = [0; 16];
    file.read_exact(&mut start).is_ok() && start == *MAGIC
}

/// The database that a file would belong to, by its name.
pub(crate) fn owner_of(side_file: &Path) -> Option<PathBuf> {
    let name = side_file.file_name()?.to_str()?;
    let owner = SIDE_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))?;
    Some(side_file.with_file_name(owner)).filter(|_| !owner.is_empty())
}

pub(crate) fn side_files(database: &Path) -> [PathBuf; 3] {
    SIDE_ENDINGS.map(|ending| {
        let mut path = database.as_os_str().to_owned();
        path.push(ending);
        path.into()
    })
}

/// The database that a file's name suggests, if any. Opening it to be sure may do harm.
pub(crate) fn suggested_by(file: PathBuf) -> Option<PathBuf> {
    let is_usual = (file.extension())
        .is_some_and(|it| ["db", "db3", "sqlite", "sqlite3"].iter().any(|usual| it == *usual));
    if is_usual { Some(file) } else { owner_of(&file) }
}

/// Refuses a database that this process has open, and keeps other backups in it from opening one.
///
/// On Unix, closing any descriptor of a file drops all of the process's locks on it. Reading the
/// app's database from inside the app would so leave it open to corruption.
pub(crate) fn claim(likely: Vec<PathBuf>) -> Result<Option<MutexGuard<'static, ()>>> {
    static BACKUPS: Mutex<()> = Mutex::new(());
    if likely.is_empty() {
        return Ok(None);
    }
    let alone = BACKUPS.lock().unwrap_or_else(PoisonError::into_inner);
    match first_open_here(likely) {
        None => Ok(Some(alone)),
        Some(path) => Err(Error::new(
            Code::InUse,
            "this process has the database open, so it cannot copy it safely",
        )
        .with_path(path)
        .with_hint(
            "run `statekeep backup create`, which is another process, or close the database first",
        )),
    }
}

/// A database as of its last commit, in one file that goes when this is dropped.
pub(crate) struct Copy {
    pub file: File,
    _folder: TempDir,
}

/// Copies through SQLite's backup API. The inner error says why SQLite cannot read the file.
pub(crate) fn copy(path: &Path) -> Result<std::result::Result<Copy, String>> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix("statekeep-").tempdir().map_err(scratch_failed)?;
    let target = folder.path().join("copy.db");
    let mut copy = Connection::open(&target)
        .and_then(|copy| copy.execute_batch(NO_JOURNAL).map(|()| copy))
        .map_err(|cause| scratch_failed(io::Error::other(cause)))?;
    let file = File::open(&target).map_err(scratch_failed)?;
    // Where an open file can lose its name, a kill then leaves no copy of the database behind.
    let _ = fs::remove_file(&target).and_then(|()| fs::remove_dir(folder.path()));
    let cause = match copy_into(&mut copy, path) {
        Ok(StepResult::Done) => return Ok(Ok(Copy { file, _folder: folder })),
        Ok(_) => return Err(locked(path)),
        Err(cause) => cause,
    };
    match cause.sqlite_error().map(|it| (it.code, it.extended_code.get())) {
        Some((ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed, _)) => {
            Err(locked(path))
        }
        Some((ErrorCode::DiskFull, _)) => Err(scratch_failed(io::ErrorKind::StorageFull.into())),
        // Only the copy is written, and its faults are no reason to settle for a torn database.
        Some((ErrorCode::OutOfMemory, _) | (_, ffi::SQLITE_IOERR_WRITE)) => {
            Err(scratch_failed(io::Error::other(cause)))
        }
        _ => Ok(Err(cause.to_string())),
    }
}

/// For a database that [`copy`] could not read.
pub(crate) fn copied_raw(path: &Path, cause: &str) -> Warning {
    let message = format!("SQLite cannot read the database ({cause}), so it is copied as it is");
    let hint = "the copy is whole only if nothing was writing it";
    Warning::new("copied_raw", message).with_path(path).with_hint(hint)
}

fn locked(path: &Path) -> Error {
    Error::new(Code::LockTimeout, "another program keeps the database locked")
        .with_path(path)
        .with_hint("close that program, or list the file under `ignore` in the manifest")
}

fn copy_into(copy: &mut Connection, path: &Path) -> rusqlite::Result<StepResult> {
    // A writer would fold a log that it finds into the database, and a reader would leave a new one.
    let [log, ..] = side_files(path);
    let access = match log.exists() {
        true => OpenFlags::SQLITE_OPEN_READ_ONLY,
        false => OpenFlags::SQLITE_OPEN_READ_WRITE,
    };
    let source = Connection::open_with_flags(path, access)?;
    source.busy_timeout(PATIENCE)?;
    // In one step, since a copy in several starts again at each commit.
    Backup::new(&source, copy)?.step(-1)
}
