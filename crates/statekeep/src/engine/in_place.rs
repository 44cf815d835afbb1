//! Writing a document that cannot be renamed over, such as a bind mount.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use super::Folder;
use super::renames::displace;
use crate::error::{IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Case, Content, Open, SyncSite, parent_of};

/// Where a file's old bytes are kept while it is overwritten in place. Recovery needs them to tell
/// a mixture of old and new bytes from a person's edit.
pub(super) fn overwritten_path(folder: &Folder, name: &FileName) -> PathBuf {
    folder.own(&format!("spool/{}.overwritten", name.key()))
}

/// Each content that a write in place has replaced since the last checkpoint.
pub(super) fn overwritten_contents(folder: &Folder, name: &FileName) -> Result<Vec<Content>> {
    let (disk, latest) = (folder.disk(), overwritten_path(folder, name));
    let Some(content) = disk.read(&latest, u64::MAX)? else { return Ok(Vec::new()) };
    let mut contents = vec![content];
    for (entry, _) in disk.entries(parent_of(&latest))? {
        let path = latest.with_file_name(entry);
        if path.file_stem() == latest.file_name() {
            contents.extend(disk.read(&path, u64::MAX)?);
        }
    }
    Ok(contents)
}

/// The checkpoint syncs the file.
pub(super) fn overwrite(
    folder: &Folder,
    name: &FileName,
    target: &Path,
    bytes: &[u8],
) -> Result<()> {
    let disk = folder.disk();
    disk.reached(Case::WrittenInPlace);
    let file = disk.open(target, Open::Write).or_cannot("write", target)?;
    let old = disk.read_open(&*file, target, u64::MAX)?;
    let old_path = overwritten_path(folder, name);
    // An earlier write in place was not synced, so the disk may still have parts of what it replaced.
    if let Some(older) = disk.read(&old_path, u64::MAX)?.filter(|it| it.bytes != old.bytes) {
        let path = old_path.with_added_extension(format!("{:032x}", xxh3_128(&older.bytes)));
        disk.replace(&path, &older.bytes, || Ok(()))?;
    }
    disk.replace(&old_path, &old.bytes, || Ok(()))?;
    disk.sync_entries_up_to(parent_of(&old_path), &folder.own_dir(), SyncSite::SpoolEntry)?;
    let write = || {
        (file.reserve(0, (bytes.len() as u64).max(1)))
            .and_then(|()| file.write_at(bytes, 0))
            .and_then(|()| file.set_len(bytes.len() as u64))
            .or_cannot("write", target)
    };
    write()?;
    // A save just before the last step has been cut or padded to our length, and no longer parses.
    let now = disk.read(target, u64::MAX)?;
    if now.is_some_and(|now| now.bytes.len() == bytes.len() && *now.bytes != *bytes) {
        displace(folder, name, &*file, 0)?;
        write()?;
    }
    Ok(())
}
