//! What a machine keeps of a remote in the config directory, such as its key.

use std::path::PathBuf;

use crate::app::{App, KEYS_FOLDER};
use crate::error::Result;
use crate::platform::disk::{Open, parent_of};
use crate::platform::lock::LockFile;

impl App {
    /// A secret file that `keep_remote_secret` wrote. The name is ours, and never a user's.
    #[doc(hidden)]
    pub fn remote_secret(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let content = self.disk().read(&self.remote_secret_path(name)?, 1 << 20)?;
        Ok(content.map(|content| content.bytes.to_vec()))
    }

    /// Durably writes a file that only its owner can read, and that no backup of the data holds.
    #[doc(hidden)]
    pub fn keep_remote_secret(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let (disk, path) = (&**self.disk(), self.remote_secret_path(name)?);
        disk.create_dirs(parent_of(&path))?;
        let _lock = LockFile::hold_directory(disk, parent_of(&path), self.lock_timeout())?;
        disk.replace_as(Open::CreateSecret, &path, bytes, || Ok(()))
    }

    #[doc(hidden)]
    pub fn remote_secret_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.config_dir()?.join(KEYS_FOLDER).join(name))
    }
}
