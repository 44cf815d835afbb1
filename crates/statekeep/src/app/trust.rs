//! The folders whose `.env` files the user has vouched for.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::platform::disk::{Disk, parent_of};
use crate::platform::lock::LockFile;
use crate::text::json;

/// As a `.env.*` it is a secret file, so where config and data share a directory, neither a
/// document's write nor a restored data backup can grant trust.
const FILE_NAME: &str = ".env.statekeep-trust";
const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
struct TrustFileV1 {
    format: u32,
    /// Canonical paths. Each stands for that folder alone, and not for those inside it.
    folders: Vec<PathBuf>,
}

pub(crate) struct TrustList<'a> {
    disk: &'a dyn Disk,
    path: PathBuf,
}

impl<'a> TrustList<'a> {
    pub fn new(disk: &'a dyn Disk, config_dir: &Path) -> TrustList<'a> {
        TrustList { disk, path: config_dir.join(FILE_NAME) }
    }

    pub fn contains(&self, folder: &Path) -> Result<bool> {
        let folders = self.read()?;
        let is_listed = |real: PathBuf| folders.contains(&real);
        Ok(!folders.is_empty() && self.disk.canonicalize(folder).is_ok_and(is_listed))
    }

    /// Durably adds or removes a canonical path, and says whether that changed anything.
    pub fn set(&self, folder: &Path, trusted: bool, timeout: Duration) -> Result<bool> {
        if self.read()?.iter().any(|listed| listed == folder) == trusted {
            return Ok(false);
        }
        self.disk.create_dirs(parent_of(&self.path))?;
        let _lock = LockFile::hold_directory(self.disk, parent_of(&self.path), timeout)?;
        let mut folders = self.read()?;
        folders.retain(|listed| listed != folder);
        folders.extend(trusted.then(|| folder.to_owned()));
        let text = json::to_string(&TrustFileV1 { format: FORMAT, folders }).map_err(|_| {
            Error::invalid("the folder's path is not UTF-8")
                .with_path(folder)
                .with_hint("rename it")
        })?;
        self.disk.replace(&self.path, (json::pretty(&text) + "\n").as_bytes(), || Ok(()))?;
        Ok(true)
    }

    fn read(&self) -> Result<Vec<PathBuf>> {
        let Some(content) = self.disk.read(&self.path, MAX_BYTES)? else { return Ok(Vec::new()) };
        let file = json::normalize_bytes(&content.bytes)
            .and_then(|text| json::from_slice::<TrustFileV1>(text.as_bytes()));
        let (code, fault) = match file {
            Ok(file) if file.format == FORMAT => return Ok(file.folders),
            Ok(_) => (Code::TooNew, "a newer release wrote the list of trusted folders"),
            Err(_) => (Code::Damaged, "the list of trusted folders cannot be understood"),
        };
        Err(Error::new(code, fault)
            .with_path(&self.path)
            .with_hint("remove the file, then run `statekeep env trust` in each folder again"))
    }
}
