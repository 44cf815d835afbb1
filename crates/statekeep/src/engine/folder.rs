//! A data directory on a disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::engine::{FileWrite, Quarantine};
use crate::error::{IoContext, Result, native};
use crate::format::name::{FileName, OWN_DIR};
use crate::platform::disk::{Disk, Stat, SyncSite, directories_up_to};
use crate::platform::stall::Stall;
use crate::warning::{Warning, Warnings};

#[derive(Clone, Debug)]
pub(crate) struct Folder {
    pub disk: Arc<dyn Disk>,
    pub path: PathBuf,
    /// Several spellings of a name reach one file. It is known once a store is attached.
    pub ignores_case: bool,
    pub warnings: Warnings,
    pub lock_timeout: Duration,
    pub stall: Arc<Stall>,
    /// See [`Folder::set_disclaiming`].
    pub is_disclaiming: Arc<AtomicBool>,
}

impl Folder {
    pub fn disk(&self) -> &dyn Disk {
        &*self.disk
    }

    pub fn file(&self, name: &FileName) -> PathBuf {
        name.under(&self.path)
    }

    pub fn own_dir(&self) -> PathBuf {
        self.path.join(OWN_DIR)
    }

    pub fn own(&self, name: &str) -> PathBuf {
        native(self.own_dir().join(name))
    }

    pub fn quarantine(&self) -> Quarantine<'_> {
        Quarantine::of(self)
    }

    /// Makes a file durable with its name, whoever wrote it.
    pub fn sync_as_found(&self, name: &FileName) -> Result<()> {
        let (disk, path) = (self.disk(), self.file(name));
        if let Some(file) = disk.open_to_sync(&path)? {
            file.sync(SyncSite::Outside).or_cannot("sync", &path)?;
        }
        directories_up_to(&disk.follow_links(&path)?, &self.path).try_for_each(|step| {
            disk.sync_dir(step, SyncSite::OutsideEntry)
                .if_present("sync the folder", step)
                .map(drop)
        })
    }

    /// Syncs a document that the store wrote. Another program may have edited it in place, so its
    /// bytes are read first, and written back if the sync fails.
    pub(super) fn sync_document(&self, name: &FileName) -> Result<()> {
        let (disk, path) = (self.disk(), self.file(name));
        let Some(file) = disk.open_to_sync(&path)? else { return Ok(()) };
        let before = Some(disk.read_open(&*file, &path, u64::MAX)?);
        let found = FileWrite { name: name.clone(), before, after: None, hot: false };
        let synced = file.sync(SyncSite::Checkpointed).or_cannot("sync", &path);
        synced.inspect_err(|_| found.put_back_found(self))
    }

    /// Warns if the file that was at `path` has been replaced, and had other hard links.
    pub fn check_links(&self, path: &Path, before: Option<&Stat>) {
        if self.disk().has_split_link(path, before) {
            self.warn(Warning::link_split(path));
        }
    }

    pub fn warn(&self, warning: Warning) {
        self.warnings.emit(warning);
    }
}
