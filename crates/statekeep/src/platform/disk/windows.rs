//! What the real disk does on Windows, where files inherit their folder's access list.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, MetadataExt};
use std::path::{Component, Path, Prefix};

use crate::platform::disk::{Signature, Stat, nanoseconds};

pub fn stat_of(metadata: &Metadata) -> Stat {
    let modified_ns = metadata.modified().map_or(0, nanoseconds);
    let mode = match (metadata.is_dir(), metadata.permissions().readonly()) {
        (true, _) => 0o700,
        (false, true) => 0o400,
        (false, false) => 0o600,
    };
    Stat {
        kind: super::kind_of(metadata.file_type()),
        // Stable Rust gives no file index, and the creation time is the nearest thing to one.
        signature: Signature {
            inode: metadata.creation_time(),
            len: metadata.len(),
            modified_ns,
            changed_ns: modified_ns,
        },
        device: 0,
        mode,
        user: 0,
        group: 0,
        links: 1,
    }
}

pub fn create_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create_new(true).open(path)
}

pub fn create_dir(path: &Path) -> io::Result<()> {
    fs::create_dir(path)
}

pub fn imitate(_: &File, _: &Stat, _: Option<&Path>) -> io::Result<()> {
    Ok(())
}

pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

/// A directory cannot be locked, so a file among the user's temporary files stands for it.
pub fn open_directory_lock(path: &Path) -> io::Result<File> {
    let hash = blake3::hash(fs::canonicalize(path)?.as_os_str().as_encoded_bytes()).to_hex();
    let stand_in = std::env::temp_dir().join(format!("statekeep-{}.lock", &hash[..24]));
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(stand_in)
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub fn write_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let count = file.seek_write(bytes, offset)?;
        if count == 0 {
            return Err(ErrorKind::WriteZero.into());
        }
        bytes = &bytes[count..];
        offset += count as u64;
    }
    Ok(())
}

pub fn sync_file(file: &File) -> io::Result<()> {
    file.sync_data()
}

/// Directories cannot be synced. NTFS journals their entries.
pub fn sync_dir(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Space cannot be set aside without unsafe code, so a full disk shows at the write.
pub fn reserve(_: &File, _: u64, _: u64) -> io::Result<()> {
    Ok(())
}

pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn rename_new(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn network_filesystem(path: &Path) -> Option<String> {
    let resolved = fs::canonicalize(path).ok()?;
    let Some(Component::Prefix(prefix)) = resolved.components().next() else { return None };
    matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..)).then(|| "SMB".to_owned())
}
