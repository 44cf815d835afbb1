//! Where bytes go that would otherwise be lost.

use std::path::PathBuf;

use super::Folder;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Disk, File, Open, Staged, Stat, SyncSite, is_temporary};

const COPIES_KEPT: usize = 20;

/// A folder with a subfolder for each file, and in it one copy of each content.
///
/// The caller holds the lock that guards the file concerned.
pub(crate) struct Quarantine<'a> {
    disk: &'a dyn Disk,
    directory: PathBuf,
    how: Open,
}

impl<'a> Quarantine<'a> {
    /// For copies of secret files.
    pub fn at(disk: &'a dyn Disk, directory: impl Into<PathBuf>) -> Quarantine<'a> {
        Quarantine { disk, directory: directory.into(), how: Open::CreateSecret }
    }

    pub(super) fn of(folder: &'a Folder) -> Quarantine<'a> {
        Quarantine {
            disk: folder.disk(),
            directory: folder.own("quarantine"),
            how: Open::CreateNew,
        }
    }

    /// Durably keeps the bytes, and says where.
    pub fn keep(&self, name: &FileName, bytes: &[u8]) -> Result<PathBuf> {
        let mut copy = self.begin(name)?;
        copy.write(bytes)?;
        copy.finish()
    }

    /// As `keep`, for a range of a file, of any size.
    pub fn keep_range(
        &self,
        name: &FileName,
        file: &dyn File,
        range: std::ops::Range<u64>,
    ) -> Result<PathBuf> {
        let mut copy = self.begin(name)?;
        file.each_chunk(range, &self.folder(name), |chunk| copy.write(chunk))?;
        copy.finish()
    }

    /// Starts a copy that is written piece by piece.
    pub fn begin<'q>(&'q self, name: &'q FileName) -> Result<Copy<'q>> {
        let incoming = self.folder(name).join("incoming");
        let staged = Staged::begin(self.disk, &incoming, None, self.how)?.ok_or_else(|| {
            Error::new(Code::Io, "cannot write in the quarantine").with_path(incoming)
        })?;
        Ok(Copy { quarantine: self, name, staged, hasher: blake3::Hasher::new() })
    }

    /// The copies of a file, newest first.
    pub fn list(&self, name: &FileName) -> Result<Vec<(PathBuf, Stat)>> {
        let folder = self.folder(name);
        let mut copies = Vec::new();
        for (entry, _) in self.disk.entries(&folder)? {
            let path = folder.join(&entry);
            if let Some(stat) = self.disk.stat_if_present(&path)?.filter(|_| !is_temporary(&entry))
            {
                copies.push((path, stat));
            }
        }
        copies.sort_by_key(|(_, stat)| std::cmp::Reverse(stat.signature.modified_ns));
        Ok(copies)
    }

    /// The folder for a file's copies. Its name starts with the file's, for people, and ends with a
    /// hash that keeps different files apart.
    pub fn folder(&self, name: &FileName) -> PathBuf {
        let base = name.as_str().rsplit('/').next().unwrap_or_default();
        let shown: String = base.trim_start_matches('.').chars().take(48).collect();
        self.directory.join(format!("{shown}-{}", &name.key()[..12]))
    }
}

pub(crate) struct Copy<'a> {
    quarantine: &'a Quarantine<'a>,
    name: &'a FileName,
    staged: Staged<'a>,
    hasher: blake3::Hasher,
}

impl Copy<'_> {
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let offset = self.hasher.count();
        self.hasher.update(bytes);
        self.staged
            .file()
            .and_then(|file| file.write_at(bytes, offset))
            .or_cannot("write", &self.staged.path)
    }

    pub fn finish(self) -> Result<PathBuf> {
        let Copy { quarantine, name, staged, hasher } = self;
        let path =
            quarantine.folder(name).join(format!("{}.bad", &hasher.finalize().to_hex()[..16]));
        staged
            .file()
            .and_then(|file| file.sync(SyncSite::Quarantined))
            .or_cannot("write", &path)?;
        staged.rename_over(&path)?;
        // A killed process may have made these folders and not synced them.
        let top = crate::platform::disk::parent_of(&quarantine.directory);
        quarantine.disk.sync_entries_up_to(&path, top, SyncSite::QuarantinedEntry)?;
        let others = quarantine.list(name)?.into_iter().filter(|(other, _)| *other != path);
        for (old, _) in others.skip(COPIES_KEPT - 1) {
            quarantine.disk.remove_if_present(&old)?;
        }
        Ok(path)
    }
}
