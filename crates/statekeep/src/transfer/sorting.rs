//! Sorting a directory for a restore: what goes, what stays, and what arrives.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::listing::{LOST_AND_FOUND, is_fixture, slashed};
use crate::engine::Folder;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::OWN_DIR;
use crate::platform::disk::Kind;
use crate::store::swap;
use crate::warning::Warning;

/// The moves of a swap, as files and whole folders under the data directory.
pub(super) struct Sorting<'a> {
    folder: &'a Folder,
    stays: &'a dyn Fn(&Path, Kind) -> bool,
    pub old: Vec<PathBuf>,
    pub new: Vec<PathBuf>,
    /// A file that the restore would replace, if there is any besides folders and the
    /// engine's own files.
    pub data: Option<PathBuf>,
    pub warnings: Vec<Warning>,
}

impl<'a> Sorting<'a> {
    pub fn of(folder: &'a Folder, stays: &'a dyn Fn(&Path, Kind) -> bool) -> Result<Sorting<'a>> {
        let (old, new, warnings) = Default::default();
        let mut sorting = Sorting { folder, stays, old, new, data: None, warnings };
        let mut kept = BTreeMap::new();
        sorting.sort_live(Path::new(""), &mut kept)?;
        sorting.sort_staged(Path::new(""), &kept)?;
        Ok(sorting)
    }

    /// Sorts the live files into `old` and `kept`. In `kept`, `true` marks a folder that stays only
    /// because something in it stays.
    fn sort_live(&mut self, under: &Path, kept: &mut BTreeMap<PathBuf, bool>) -> Result<()> {
        let is_own = under == Path::new(OWN_DIR);
        for (name, kind) in self.list(&self.folder.path.join(under))? {
            let path = under.join(&name);
            let stays = match is_own {
                true => is_fixture(&name.to_string_lossy()),
                false => slashed(&path) == LOST_AND_FOUND || (self.stays)(&path, kind),
            };
            if path == Path::new(OWN_DIR) {
                self.sort_live(&path, kept)?;
                kept.insert(path, true);
            } else if stays {
                kept.insert(path, false);
            } else if kind == Kind::Directory && !is_own {
                let before = (self.old.len(), kept.len());
                self.sort_live(&path, kept)?;
                if kept.len() > before.1 {
                    kept.insert(path, true);
                } else {
                    self.old.truncate(before.0);
                    self.old.push(path);
                }
            } else {
                if self.data.is_none() && (!is_own || name == "identity.json") {
                    self.data = Some(path.clone());
                }
                self.old.push(path);
            }
        }
        Ok(())
    }

    fn sort_staged(&mut self, under: &Path, kept: &BTreeMap<PathBuf, bool>) -> Result<()> {
        for (name, kind) in self.list(&swap::staging(self.folder).join(under))? {
            let path = under.join(&name);
            if under == Path::new(OWN_DIR) && is_fixture(&name.to_string_lossy()) {
                continue;
            }
            match kept.get(&path) {
                None => self.new.push(path),
                Some(true) if kind == Kind::Directory => {
                    // The folder's entries will be moved out one by one, which needs write
                    // permission on it.
                    let emptied = swap::staging(self.folder).join(&path);
                    let _ = self.folder.disk().set_mode(&emptied, 0o700);
                    self.sort_staged(&path, kept)?;
                }
                Some(true) => {
                    let message =
                        "the backup has a file here, where a folder holds files that stay";
                    return Err(Error::new(Code::Exists, message)
                        .with_path(self.folder.path.join(path))
                        .with_hint("move the folder away, or restore into another directory"));
                }
                Some(false) => self.warnings.push(
                    Warning::new("skipped", "this is secret or ignored now, so it stays as it is")
                        .with_path(self.folder.path.join(path))
                        .with_hint("for the backup's version, restore into another directory"),
                ),
            }
        }
        Ok(())
    }

    fn list(&self, directory: &Path) -> Result<Vec<(OsString, Kind)>> {
        let listed = self.folder.disk().list(directory).if_present("list the folder", directory)?;
        let mut listed = listed.unwrap_or_default();
        listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(listed)
    }
}
