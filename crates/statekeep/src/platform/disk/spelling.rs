//! Folders in which several spellings of a name reach one file.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::{Disk, parent_of};
use crate::error::{IoContext, Result};

/// The same for names that differ only in letter case, or in how their accents are composed.
pub(crate) fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    name.chars().flat_map(char::to_lowercase).nfc().collect()
}

/// Finds the spelling of an existing entry by listing its folder.
pub(super) fn listed_spelling(
    disk: &(impl Disk + ?Sized),
    path: &Path,
) -> io::Result<Option<OsString>> {
    let Some(given) = path.file_name().and_then(OsStr::to_str) else { return Ok(None) };
    let (listed, folded) = (disk.list(parent_of(path))?, fold(given));
    if listed.iter().any(|(entry, _)| entry == given) {
        return Ok(None);
    }
    let mut entries = listed.into_iter().map(|(entry, _)| entry);
    Ok(entries.find(|entry| entry.to_str().is_some_and(|entry| fold(entry) == folded)))
}

impl dyn Disk + '_ {
    /// Whether the entry at `path` also answers to its name in the other letter case.
    pub fn answers_to_other_case(&self, path: &Path) -> Result<bool> {
        let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let upper = name.to_uppercase();
        let other = if upper == name { name.to_lowercase() } else { upper };
        let inode = |path: &Path| {
            match self.inode_and_len(path) {
                // Not an error here. Using the name fails later, with the caller's own spelling
                // in the message.
                Err(error) if error.kind() == io::ErrorKind::NotADirectory => Ok(None),
                found => found.map(|(inode, _)| inode).if_present("look at the file", path),
            }
        };
        if other == name {
            return Ok(false);
        }
        let Some(twin) = inode(&path.with_file_name(other))? else { return Ok(false) };
        Ok(inode(path)? == Some(twin))
    }
}
