//! Avoiding a `stat` of the log's timestamps between appends in quick succession.

use std::path::Path;

use super::JournalledLines;
use crate::platform::disk::{Disk, File, Signature, nanoseconds};

/// The `modified_ns` of a signature whose timestamps were not asked for. Its `changed_ns` is then
/// only an upper bound.
const NOT_ASKED: i64 = i64::MIN;

/// The signature to remember for a log that has just been appended to. `before` is its signature
/// before the append.
pub(super) fn signature_after(
    disk: &dyn Disk,
    file: &dyn File,
    before: Option<Signature>,
) -> std::io::Result<Signature> {
    let Some(before) = before.filter(|before| disk.skips_timestamps_since(before.changed_ns))
    else {
        return Ok(file.stat()?.signature);
    };
    let (len, changed_ns) = (file.stat_untimed()?.signature.len, nanoseconds(disk.now()));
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
        let left = self.left.filter(|left| disk.skips_timestamps_since(left.changed_ns))?;
        (disk.inode_and_len(path).ok()? == (left.inode, left.len)).then_some(left)
    }
}
