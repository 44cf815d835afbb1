//! Putting a staged file in the place of one that other programs may be using.

use std::io::ErrorKind;
use std::path::PathBuf;

use super::Folder;
use super::fingerprint::{Likeness, likeness};
use super::renames::{Occasion, displace, len_of, warn_of_edit};
use crate::error::{IoContext, Result};
use crate::format::journal::Fingerprint;
use crate::format::name::FileName;
use crate::platform::disk::{Case, File, Open, SyncSite};
use crate::warning::Warning;

/// A staged or waiting file, and the place that it is to take.
pub(super) struct Replacement<'a> {
    pub folder: &'a Folder,
    pub name: &'a FileName,
    pub staged: PathBuf,
    pub target: PathBuf,
    /// The staged file's length at the commit.
    pub len: Option<u64>,
}

impl Replacement<'_> {
    pub fn publish(&self, replaces: Option<Fingerprint>, occasion: Occasion) -> Result<()> {
        let (folder, disk, target) = (self.folder, self.folder.disk(), &self.target);
        let mut old = disk.open_regular(target, Open::Read)?;
        if old.is_none() {
            // Another program may create the file up to the last instant.
            match disk.retrying(|| disk.rename_new(&self.staged, target)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    old = disk.open_regular(target, Open::Read)?;
                }
                renamed => return renamed.or_cannot("create", target),
            }
        }
        let mut accounted_for = None;
        if let Some(file) = old.as_deref() {
            let found = replaces.map(|it| likeness(file, it, target)).transpose()?;
            match (found, self.len) {
                (Some(Likeness::Same), len) => {
                    // An earlier attempt may have carried over lines that a power cut then dropped.
                    len.map(|len| self.carry_over(file, None, len)).transpose()?;
                    accounted_for = replaces.map(|it| it.len);
                }
                (Some(Likeness::GrownFrom(from)), Some(len)) => {
                    accounted_for = Some(self.carry_over(file, Some(from), len)?);
                }
                (Some(_), _) if occasion == Occasion::Recovery => return self.give_way(),
                // A document or a plain file that was made since the crash is an edit too.
                (None, _)
                    if occasion == Occasion::Recovery
                        && !self.name.is_log()
                        && !self.name.is_own() =>
                {
                    return self.give_way();
                }
                _ => {
                    accounted_for = Some(len_of(file, target)?);
                    displace(folder, self.name, file, 0)?;
                }
            }
        }
        self.rename_over()?;
        // The old file is still open, so what reached it in the last instant is not lost.
        match old.zip(accounted_for) {
            Some((old, len)) if len_of(&*old, target)? > len => {
                displace(folder, self.name, &*old, len)
            }
            _ => Ok(()),
        }
    }

    /// A staged file that is gone has usually taken its place. But it may have been cleaned away as
    /// a temporary file, or left out of a copy of the store.
    pub fn warn_if_lost(&self, staged: Fingerprint, replaces: Option<Fingerprint>) -> Result<()> {
        if let Some(file) = self.folder.disk().open_regular(&self.target, Open::Read)? {
            let is = |it| likeness(&*file, it, &self.target).map(|found| found == Likeness::Same);
            if is(staged)? || !replaces.map_or(Ok(false), is)? {
                return Ok(());
            }
        }
        let message = "the file lacks the last commit of a run that crashed";
        let hint = format!(
            "the file or its next content, {}, was deleted since the crash; write it again",
            self.staged.display()
        );
        let warning = Warning::new("edited_after_crash", message).with_hint(hint);
        self.folder.warn(warning.with_path(self.folder.file(self.name)));
        Ok(())
    }

    /// FAT and SMB refuse to rename over an open file, and a reader may keep one open for good.
    /// Such a file can still be moved, so it is set aside first.
    fn rename_over(&self) -> Result<()> {
        let (disk, target, aside) = (self.folder.disk(), &self.target, self.aside());
        let rename = || disk.rename(&self.staged, target);
        if !disk.capabilities().has_share_modes {
            return disk.retrying(rename).or_cannot("replace", target);
        }
        match rename() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
            renamed => return renamed.or_cannot("replace", target),
        }
        disk.reached(Case::SetAside);
        disk.retrying(|| disk.rename_new(target, &aside)).or_cannot("replace", target)?;
        disk.retrying(|| match disk.rename_new(&self.staged, target) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                self.displace_newcomer().map_err(std::io::Error::other)?;
                Err(ErrorKind::PermissionDenied.into())
            }
            renamed => renamed,
        })
        .or_cannot("replace", target)?;
        self.remove_aside()
    }

    /// After a crash, gives a file that was set aside its name back, or removes it if it was replaced.
    pub fn resolve_set_aside(&self, is_still_staged: bool) -> Result<()> {
        let (disk, target, aside) = (self.folder.disk(), &self.target, self.aside());
        if disk.stat_if_present(&aside)?.is_none() {
            return Ok(());
        }
        if !is_still_staged || !self.name.is_log() && disk.stat_if_present(target)?.is_some() {
            return self.remove_aside();
        }
        self.displace_newcomer()?;
        disk.retrying(|| disk.rename_new(&aside, target)).or_cannot("rename", &aside)
    }

    fn aside(&self) -> PathBuf {
        let ending = self.staged.extension().unwrap_or_default().display();
        self.staged.with_extension(format!("old.{ending}"))
    }

    /// Removes the file that was set aside, once the new file's name is durable. Until then,
    /// recovery needs the old file to know why the name is free.
    fn remove_aside(&self) -> Result<()> {
        self.folder.disk().sync_entry(&self.target)?;
        self.folder.disk().remove_if_present(&self.aside()).map(drop)
    }

    /// Another program may have made a file under the name while it was free.
    fn displace_newcomer(&self) -> Result<()> {
        let disk = self.folder.disk();
        let Some(file) = disk.open_regular(&self.target, Open::Read)? else { return Ok(()) };
        displace(self.folder, self.name, &*file, 0)?;
        disk.remove_if_present(&self.target).map(drop)
    }

    /// Cuts the staged file back to `len` bytes, then appends the old file's bytes from `from` on.
    /// Returns how far the old file was copied.
    fn carry_over(&self, old: &dyn File, from: Option<u64>, len: u64) -> Result<u64> {
        let (disk, path) = (self.folder.disk(), &self.staged);
        if from.is_none() && disk.inode_and_len(path).or_cannot("read", path)?.1 == len {
            return Ok(0);
        }
        disk.reached(Case::LinesCarriedOver);
        let staged = disk.open(path, Open::Write).or_cannot("write", path)?;
        staged.set_len(len).or_cannot("write", path)?;
        let (mut copied, mut end) = (from.unwrap_or(0), len);
        // A busy writer appends more during each sync. A few rounds catch most of that, and the
        // caller sends the rest to quarantine.
        for _ in 0..4 {
            let grown = if from.is_some() { len_of(old, &self.target)? } else { copied };
            if grown <= copied && end > len {
                break;
            }
            old.each_chunk(copied..grown, &self.target, |chunk| {
                end += chunk.len() as u64;
                staged.write_at(chunk, end - chunk.len() as u64).or_cannot("write", path)
            })?;
            staged.sync(SyncSite::StagedFile).or_cannot("write", path)?;
            copied = grown.max(copied);
        }
        Ok(copied)
    }

    /// Keeps a file that a person edited after a crash, and sends the commit's version
    /// to quarantine.
    fn give_way(&self) -> Result<()> {
        let (disk, path) = (self.folder.disk(), &self.staged);
        let ours = disk.open(path, Open::Read).or_cannot("read", path)?;
        let copy =
            self.folder.quarantine().keep_range(self.name, &*ours, 0..len_of(&*ours, path)?)?;
        disk.remove_if_present(path)?;
        let hint = format!("the commit's version is in {}", copy.display());
        warn_of_edit(self.folder, self.name, &hint)
    }
}
