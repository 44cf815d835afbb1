//! Replacing a file so that it is whole at every instant.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{Disk, File, Open, Stat, SyncSite, parent_of};
use crate::error::{Code, Error, IoContext, Result};

const TEMPORARY_SUFFIX: &str = ".statekeep-tmp";

/// The sibling in which a file's next content is prepared.
///
/// The name is fixed, so each write clears what a killed one left. The caller's lock keeps two
/// writers apart. It starts with the file's own name, so a pattern like `.env.*` covers it.
pub(crate) fn temporary_for(target: &Path) -> PathBuf {
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    let dot = if name.starts_with('.') { "" } else { "." };
    if name.len() > 200 {
        let hash = blake3::hash(name.as_bytes()).to_hex();
        return target.with_file_name(temporary_named(&hash[..24]));
    }
    target.with_file_name(format!("{dot}{name}{TEMPORARY_SUFFIX}"))
}

/// The name of a temporary file that is known by `id`.
pub(crate) fn temporary_named(id: &str) -> String {
    format!(".{id}{TEMPORARY_SUFFIX}")
}

pub(crate) fn is_temporary(file_name: &str) -> bool {
    file_name.ends_with(TEMPORARY_SUFFIX)
}

/// A temporary file that is removed unless it takes its target's place.
pub(crate) struct Staged<'a> {
    disk: &'a dyn Disk,
    /// Closed once written, since a transaction may stage more files than may be open.
    file: Option<Box<dyn File>>,
    pub path: PathBuf,
    gone: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Replaced {
    Yes,
    /// Nothing changed: the file is a mount point, or only the file itself may be written.
    OnlyInPlace,
}

impl<'a> Staged<'a> {
    /// Starts the successor of `target`, which is no symlink, with the access and attributes of
    /// `existing`. `how` is one of the ways to create a file.
    ///
    /// Gives `None` if the target can be written, but only in place.
    pub fn begin(
        disk: &'a dyn Disk,
        target: &Path,
        existing: Option<&Stat>,
        how: Open,
    ) -> Result<Option<Staged<'a>>> {
        if existing.is_some_and(|stat| stat.mode & 0o222 == 0) {
            return Err(Error::new(Code::Io, "the file is read-only")
                .with_path(target)
                .with_hint("make it writable, or change it where it is managed"));
        }
        let path = temporary_for(target);
        let created = match disk.open(&path, how) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                disk.remove_file(&path).and_then(|()| disk.open(&path, how))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                disk.create_dirs(parent_of(target))?;
                disk.open(&path, how)
            }
            created => created,
        };
        let staged = created.and_then(|file| {
            let staged = Staged { disk, file: Some(file), path, gone: false };
            existing.map_or(Ok(()), |stat| staged.file()?.imitate_file(target, stat))?;
            Ok(staged)
        });
        match staged {
            Ok(staged) => Ok(Some(staged)),
            Err(error) if existing.is_some() && is_refusal(&error) => {
                disk.open(target, Open::Write).or_cannot("write", target).map(|_| None)
            }
            Err(error) => Err(Error::io("write", target, error)),
        }
    }

    pub fn file(&self) -> io::Result<&dyn File> {
        self.file.as_deref().ok_or_else(closed)
    }

    /// Writes the whole content, and gives up the open file.
    pub fn write(&mut self, bytes: &[u8], sync: bool) -> io::Result<Box<dyn File>> {
        self.file()?.write_at(bytes, 0)?;
        if sync {
            self.file()?.sync(SyncSite::StagedFile)?;
        }
        self.file.take().ok_or_else(closed)
    }

    /// Renames over the target. The directory is left for the caller to sync.
    pub fn rename_over(self, target: &Path) -> Result<Replaced> {
        self.rename_over_if(target, || Ok(()))
    }

    /// As `rename_over`, calling `check` before each attempt. A program that blocks the rename may
    /// be saving the file.
    pub fn rename_over_if(
        mut self,
        target: &Path,
        check: impl Fn() -> Result<()>,
    ) -> Result<Replaced> {
        let rename = || {
            check().map_err(io::Error::other).and_then(|()| self.disk.rename(&self.path, target))
        };
        match self.disk.retrying(rename) {
            Ok(()) => {
                self.gone = true;
                Ok(Replaced::Yes)
            }
            Err(error) if is_mount_point(&error) => Ok(Replaced::OnlyInPlace),
            Err(error) => {
                Err(error.downcast().unwrap_or_else(|it| Error::io("replace", target, it)))
            }
        }
    }

    /// Leaves whatever is under the temporary name for the caller to deal with.
    pub fn disown(mut self) -> PathBuf {
        self.gone = true;
        std::mem::take(&mut self.path)
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        if !self.gone {
            let _ = self.disk.remove_file(&self.path);
        }
    }
}

fn closed() -> io::Error {
    io::Error::other("the temporary file is closed")
}

fn is_refusal(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

pub(crate) fn is_mount_point(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::ResourceBusy | ErrorKind::CrossesDevices)
}

impl dyn Disk + '_ {
    /// Durably replaces a file that has no journal, keeping its symlinks, access and attributes.
    ///
    /// The caller holds a lock. `last_check` runs just before the rename, and can call it off.
    /// A file that cannot be renamed over is written in place.
    pub fn replace(
        &self,
        path: &Path,
        bytes: &[u8],
        last_check: impl Fn() -> Result<()>,
    ) -> Result<()> {
        self.replace_as(Open::CreateNew, path, bytes, last_check)
    }

    /// As `replace`, with a way to create the file.
    pub fn replace_as(
        &self,
        how: Open,
        path: &Path,
        bytes: &[u8],
        last_check: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let target = self.follow_links(path)?;
        if self.replace_by_rename(how, &target, bytes, &last_check)? == Replaced::Yes {
            return Ok(());
        }
        last_check()?;
        let file = self.open(&target, Open::Write).or_cannot("write", &target)?;
        file.reserve(0, (bytes.len() as u64).max(1)).or_cannot("write", &target)?;
        (file.write_at(bytes, 0))
            .and_then(|()| file.set_len(bytes.len() as u64))
            .and_then(|()| file.sync(SyncSite::InPlace))
            .map_err(|cause| outcome_unknown(Error::io("write", &target, cause)))
    }

    /// The replace path: write a sibling, sync it, rename it, sync the directory.
    pub fn replace_by_rename(
        &self,
        how: Open,
        target: &Path,
        bytes: &[u8],
        last_check: impl Fn() -> Result<()>,
    ) -> Result<Replaced> {
        let existing = self.stat_untimed_if_present(target)?;
        let Some(mut staged) = Staged::begin(self, target, existing.as_ref(), how)? else {
            return Ok(Replaced::OnlyInPlace);
        };
        staged.write(bytes, true).or_cannot("write", target)?;
        let replaced = staged.rename_over_if(target, last_check)?;
        if replaced == Replaced::Yes {
            self.sync_entry(target).map_err(outcome_unknown)?;
        }
        Ok(replaced)
    }

    /// Whether a write has parted the file from its other hard links.
    ///
    /// `before` is the file as it was. Without other links, this makes no system call.
    pub fn has_split_link(&self, path: &Path, before: Option<&Stat>) -> bool {
        before.filter(|before| before.links > 1).is_some_and(|before| {
            self.stat(path).is_ok_and(|now| now.signature.inode != before.signature.inode)
        })
    }

    /// Syncs a directory and all above it, since whoever made them may have died before doing so.
    pub fn sync_way_to(&self, directory: &Path, site: SyncSite) -> Result<()> {
        let device_of = |path| self.stat(path).map(|stat| stat.device).or_cannot("look at", path);
        let device = device_of(directory)?;
        for step in directory.ancestors().filter(|step| !step.as_os_str().is_empty()) {
            // Folders on another filesystem, or that this user cannot open, were not made by
            // statekeep, so they need no sync.
            if device_of(step)? == device {
                match self.sync_dir(step, site) {
                    Err(error) if is_refusal(&error) && step != directory => {}
                    synced => synced.or_cannot("sync the folder", step)?,
                }
            }
        }
        Ok(())
    }

    /// Makes it durable that a file was renamed to `path`, or removed from it.
    pub fn sync_entry(&self, path: &Path) -> Result<()> {
        let directory = parent_of(path);
        self.sync_dir(directory, SyncSite::ReplacedEntry).or_cannot("sync the folder", directory)
    }
}

/// Marks a failure that came after the commit point.
pub(crate) fn outcome_unknown(error: Error) -> Error {
    error.with_code(Code::OutcomeUnknown).with_hint(
        "the change may have applied; mend the cause, then read the state before trying again",
    )
}
