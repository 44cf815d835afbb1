//! Avoiding a `stat` of the log's timestamps between appends in quick succession.
//!
//! Since Linux 6.13, asking for them makes the next write take a finer timestamp, and every
//! other file that is then written takes a new one too. Each append would then dirty three
//! inodes, and sync one.

use std::path::Path;

use super::JournalledLines;
use crate::platform::disk::{Disk, File, Signature, nanoseconds};

/// Appends this close together skip the timestamps. It is about one tick of the kernel's coarse
/// clock, within which timestamps could not reveal an edit anyway.
const MAX_AGE_NS: i64 = 2_000_000;
/// The `modified_ns` of a signature whose timestamps were not asked for. Its `changed_ns` is then
/// only an upper bound.
const NOT_ASKED: i64 = i64::MIN;

fn is_recent(disk: &dyn Disk, last: &Signature) -> bool {
    disk.capabilities().costly_timestamps
        && (0..MAX_AGE_NS).contains(&nanoseconds(disk.now()).saturating_sub(last.changed_ns))
}

/// The signature to remember for a log that has just been appended to. `before` is its signature
/// before the append.
pub(super) fn signature_after(
    disk: &dyn Disk,
    file: &dyn File,
    before: Option<Signature>,
) -> std::io::Result<Signature> {
    let Some(before) = before.filter(|before| is_recent(disk, before)) else {
        return Ok(file.stat()?.signature);
    };
    let (len, changed_ns) = (file.end()?, nanoseconds(disk.now()));
    Ok(Signature { inode: before.inode, len, modified_ns: NOT_ASKED, changed_ns })
}

/// Whether a file of the right inode and length has not changed since an append `left` it.
pub(super) fn is_as_left(left: &Signature, file: &Signature) -> bool {
    left == file
        || left.modified_ns == NOT_ASKED
            && left.len == file.len
            && file.changed_ns <= left.changed_ns
}

impl JournalledLines {
    /// The log's signature as the last append left it, if its inode and length are unchanged.
    pub fn cached_signature(&self, disk: &dyn Disk, path: &Path) -> Option<Signature> {
        let left = self.left.filter(|left| is_recent(disk, left))?;
        (disk.inode_and_len(path).ok()? == (left.inode, left.len)).then_some(left)
    }
}
