//! Writing a secret file. The write bypasses the journal, under a lock on the file's folder.

use std::path::{Path, PathBuf};

use super::Folder;
use crate::error::Result;
use crate::platform::disk::{Open, SyncSite, outcome_unknown, parent_of, temporary_for};
use crate::platform::lock::LockFile;

/// A secret file that no other statekeep process can write while this lives.
pub(crate) struct SecretFile<'a> {
    folder: &'a Folder,
    path: PathBuf,
    _lock: LockFile,
}

impl Folder {
    /// Locks the folder that the file really lies in, so that every symlink to the file takes
    /// the same lock.
    pub fn lock_secret(&self, path: &Path) -> Result<SecretFile<'_>> {
        let disk = self.disk();
        let target = disk.follow_links(path)?;
        disk.create_dirs(parent_of(&target))?;
        let lock = LockFile::hold_directory(disk, parent_of(&target), self.lock_timeout)?;
        Ok(SecretFile { folder: self, path: path.to_owned(), _lock: lock })
    }

    /// Durably replaces a file whose folder the caller has locked.
    pub fn replace_alone(
        &self,
        path: &Path,
        bytes: &[u8],
        is_private: bool,
        last_check: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let disk = self.disk();
        let before = disk.stat_if_present(path)?;
        if before.is_none() {
            disk.sync_way_to(parent_of(path), SyncSite::NewDirectory)?;
        }
        let how = if is_private { Open::CreateSecret } else { Open::CreateNew };
        disk.replace_as(how, path, bytes, last_check)?;
        self.check_links(path, before.as_ref());
        Ok(())
    }
}

impl SecretFile<'_> {
    /// Durably replaces the file, or with `None` removes it. `last_check` can call that off.
    pub fn write(&self, bytes: Option<&[u8]>, last_check: impl Fn() -> Result<()>) -> Result<()> {
        let (disk, path) = (self.folder.disk(), &self.path);
        if let Some(bytes) = bytes {
            return self.folder.replace_alone(path, bytes, true, last_check);
        }
        last_check()?;
        disk.remove_if_present(&temporary_for(path))?;
        disk.remove_if_present(path)?;
        disk.sync_entry(path).map_err(outcome_unknown)
    }
}
