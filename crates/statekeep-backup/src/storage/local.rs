//! Backups in a directory.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use statekeep::{Code, Error, Result};
use tempfile::NamedTempFile;

use super::{BackupStorage, Stored, Upload, taken};

const UNFINISHED_PREFIX: &str = ".backup-";
/// The store takes a file with this ending for a temporary one, and leaves it out of backups.
const UNFINISHED_SUFFIX: &str = ".statekeep-tmp";
/// An empty file this young may be one whose writer is about to lock it.
const LOCKING_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Directory(pub PathBuf);

pub(super) fn resolve(
    path: &Path,
    is_folder: Option<bool>,
    looks_like_folder: bool,
) -> Result<(Box<dyn BackupStorage>, Option<String>)> {
    statekeep::internal::check_name(&path.file_name().unwrap_or_default().to_string_lossy())?;
    let found = if_present(fs::metadata(path), "look at", path)?;
    if is_folder.or(found.as_ref().map(fs::Metadata::is_dir)).unwrap_or(looks_like_folder) {
        return Ok((Box::new(Directory(path.to_owned())), None));
    }
    let real = if path.is_symlink() { fs::canonicalize(path).ok() } else { None };
    let real = real.as_deref().unwrap_or(path);
    match (real.parent(), real.file_name().and_then(|name| name.to_str())) {
        (Some(parent), Some(name)) if found.is_none_or(|found| found.is_file()) => {
            Ok((Box::new(Directory(parent.to_owned())), Some(name.to_owned())))
        }
        _ => Err(Error::new(Code::Invalid, "a backup cannot have this location")
            .with_path(path)
            .with_hint("give a directory, or a regular file whose name is text")),
    }
}

pub(super) fn if_present<T>(result: io::Result<T>, action: &str, path: &Path) -> Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|cause| Error::io(action, path, cause)),
    }
}

impl BackupStorage for Directory {
    fn locate(&self, name: &str) -> String {
        self.0.join(name).display().to_string()
    }

    fn directory(&self) -> Option<&Path> {
        Some(&self.0)
    }

    fn list(&self) -> Result<Option<Vec<Stored>>> {
        let listed = fs::read_dir(&self.0).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let names = if_present(listed, "list the folder", &self.0)?;
        let stored = |entry: fs::DirEntry| self.stat(entry.file_name().to_str()?).ok()?;
        Ok(names.map(|names| names.into_iter().filter_map(stored).collect()))
    }

    fn stat(&self, name: &str) -> Result<Option<Stored>> {
        let path = self.0.join(name);
        let found = if_present(fs::metadata(&path), "look at", &path)?;
        Ok(found.filter(fs::Metadata::is_file).map(|file| Stored {
            name: name.to_owned(),
            bytes: file.len(),
            modified: file.modified().unwrap_or(SystemTime::UNIX_EPOCH),
        }))
    }

    fn open(&self, file: &Stored) -> Result<Box<dyn BufRead + '_>> {
        let path = self.0.join(&file.name);
        let file = File::open(&path).map_err(|cause| Error::io("read", &path, cause))?;
        Ok(Box::new(BufReader::with_capacity(128 << 10, Named { file, path })))
    }

    fn begin(&self, name: &str, _expected: u64) -> Result<Box<dyn Upload + '_>> {
        create_folders(&self.0).map_err(|cause| Error::io("create the folder", &self.0, cause))?;
        self.remove_abandoned();
        let path = self.0.join(name);
        let mut builder = tempfile::Builder::new();
        let file = (builder.prefix(UNFINISHED_PREFIX).suffix(UNFINISHED_SUFFIX))
            .make_in(&self.0, crate::unpack::create_private)
            .map_err(|cause| Error::io("write the backup", &path, cause))?;
        // Where there are no locks, nobody takes the file for abandoned either.
        let _ = file.as_file().try_lock();
        Ok(Box::new(Named { file, path }))
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.0.join(name);
        if_present(fs::remove_file(&path), "remove", &path).map(drop)
    }
}

impl Directory {
    /// Removes what killed backups left. A live one holds a lock on its file.
    fn remove_abandoned(&self) {
        for file in self.list().ok().flatten().unwrap_or_default() {
            let path = self.0.join(&file.name);
            if file.name.starts_with(UNFINISHED_PREFIX)
                && file.name.ends_with(UNFINISHED_SUFFIX)
                && (file.bytes > 0 || file.modified.elapsed().is_ok_and(|age| age > LOCKING_TIME))
                // An exclusive lock would need a writable file on NFS.
                && File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok())
            {
                let _ = fs::remove_file(path);
            }
        }
    }
}

pub(super) fn create_folders(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|step| !step.exists()).collect();
    for step in missing.into_iter().rev() {
        match crate::unpack::create_private_folder(step) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            made => made?,
        }
        sync_folder_of(step)?;
    }
    Ok(())
}

pub(super) fn sync_folder_of(path: &Path) -> io::Result<()> {
    match path.parent().map_or(Ok(()), statekeep::transfer::sync_folder) {
        // A drop box may be written and not read.
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => Ok(()),
        synced => synced,
    }
}

/// A file whose errors name it.
struct Named<F> {
    file: F,
    path: PathBuf,
}

impl Read for Named<File> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (self.file.read(buffer))
            .map_err(|cause| io::Error::other(Error::io("read", &self.path, cause)))
    }
}

impl Write for Named<NamedTempFile> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.as_file().write_all(bytes).map(|()| bytes.len());
        written.map_err(|cause| io::Error::other(Error::io("write the backup", &self.path, cause)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Named<NamedTempFile> {
    fn finish(self: Box<Self>, may_replace: bool) -> Result<u64> {
        let Named { file, path } = *self;
        let failed = |cause: io::Error| match cause.kind() {
            ErrorKind::AlreadyExists => taken(&path.to_string_lossy()),
            _ => Error::io("write the backup", &path, cause),
        };
        statekeep::transfer::sync_file(file.as_file()).map_err(failed)?;
        let named = match may_replace {
            true => file.persist(&path),
            false => file.persist_noclobber(&path).or_else(|refused| match path.exists() {
                true => Err(refused),
                // FAT and some network filesystems cannot refuse to replace.
                false => refused.file.persist(&path),
            }),
        };
        let file = named.map_err(|refused| failed(refused.error))?;
        sync_folder_of(&path).and_then(|()| file.metadata()).map(|it| it.len()).map_err(failed)
    }
}
