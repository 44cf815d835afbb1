//! A remote's objects as files, on a local or mounted disk.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use statekeep::{Code, Error, Result};

use super::local::{create_folders, if_present, sync_folder_of};
use super::objects::{MAX_SWAPPED_BYTES, too_long};
use super::{BackupStorage, Directory, Object, Objects, Stored};
use crate::unpack::{create_private, create_private_folder};

/// Orders the swaps. Its holder alone writes [`NEXT`].
const LOCK: &str = "lock";
const NEXT: &str = "next.statekeep-tmp";
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

/// Only `prepare` makes the folder, so nothing is written where a disk is not mounted.
pub(super) struct Folder(pub PathBuf);

impl Folder {
    fn lock(&self) -> Result<File> {
        let path = self.0.join(LOCK);
        let failed = |cause| Error::io("lock", &path, cause);
        let file = create_private(&path).or_else(|_| OpenOptions::new().write(true).open(&path));
        let (file, began) = (file.map_err(failed)?, Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(cause)) => return Err(failed(cause)),
                Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(Error::new(
                        Code::LockTimeout,
                        "another process keeps the remote locked",
                    )
                    .with_path(path)
                    .with_hint("wait for that process, resume it or end it"));
                }
            }
        }
    }
}

fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = create_private(path)?;
    let written = file.write_all(bytes).and_then(|()| statekeep::transfer::sync_file(&file));
    drop(file);
    // A full disk should get its room back.
    written.inspect_err(|_| drop(fs::remove_file(path)))
}

impl Objects for Folder {
    fn locate(&self, name: &str) -> String {
        let path: PathBuf = self.0.join(name).components().collect();
        path.display().to_string()
    }

    fn prepare(&self) -> Result<()> {
        create_folders(&self.0).map_err(|cause| Error::io("create the folder", &self.0, cause))
    }

    fn get(&self, name: &str, limit: u64) -> Result<Option<Object>> {
        let path = self.0.join(name);
        let Some(found) = if_present(fs::metadata(&path), "read", &path)? else { return Ok(None) };
        // Opening a pipe would wait for ever.
        if !found.is_file() {
            return Ok(None);
        } else if found.len() > limit {
            return Err(too_long(self.locate(name)));
        }
        let mut bytes = Vec::with_capacity(found.len() as usize + 1);
        let read = File::open(&path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
        Ok(if_present(read, "read", &path)?.map(|_| {
            let is_swapped = limit <= MAX_SWAPPED_BYTES;
            let version = if is_swapped { blake3::hash(&bytes).to_string() } else { String::new() };
            Object { bytes, version }
        }))
    }

    /// A crash may leave part of the file, which no head refers to.
    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let path = self.0.join(name);
        let folder = path.parent().unwrap_or(&self.0);
        let write = || {
            match create_private_folder(folder) {
                Err(cause) if cause.kind() != ErrorKind::AlreadyExists => return Err(cause),
                // The swap that follows syncs the new folder's name.
                _ => {}
            }
            write_new(&path, &bytes).and_then(|()| sync_folder_of(&path))
        };
        write().map_err(|cause| Error::io("write", &path, cause))
    }

    fn swap(&self, name: &str, bytes: Vec<u8>, version: Option<&str>) -> Result<bool> {
        let _lock = self.lock()?;
        if !self.is_at(name, version)? {
            return Ok(false);
        }
        let (path, next) = (self.0.join(name), self.0.join(NEXT));
        if_present(fs::remove_file(&next), "remove", &next)?;
        // The folders that `put` made must be durable before anything refers to them.
        (write_new(&next, &bytes).and_then(|()| sync_folder_of(&path)))
            .and_then(|()| fs::rename(&next, &path))
            .and_then(|()| sync_folder_of(&path))
            .map_err(|cause| Error::io("write", &path, cause))?;
        Ok(true)
    }

    fn list(&self, folder: &str) -> Result<Vec<Stored>> {
        Ok(Directory(self.0.join(folder)).list()?.unwrap_or_default())
    }

    fn remove(&self, name: &str) -> Result<()> {
        Directory(self.0.clone()).remove(name)
    }
}
