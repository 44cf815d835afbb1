//! What the real disk does on Windows.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::atomic::{AtomicBool, Ordering};

use statekeep_windows::{self as system, FileInfo, NamedLock};
use xxhash_rust::xxh3::xxh3_64;

use crate::platform::disk::{Kind, LockMode, Signature, Stat, temporary_named};
use crate::platform::mutex::Mutex;

/// Rights of access.
const ADD_FILE: u32 = 0x2;
const ADD_FOLDER: u32 = 0x4;
const READ_ATTRIBUTES: u32 = 0x80;
const DELETE: u32 = 0x1_0000;
const READ_CONTROL: u32 = 0x2_0000;
/// Flags that let a folder be opened, and a link and not its target.
const BACKUP_SEMANTICS: u32 = 0x0200_0000;
const OPEN_REPARSE_POINT: u32 = 0x0020_0000;
/// 1970, in the 100 ns since 1601 that Windows counts.
const UNIX_EPOCH: i64 = 116_444_736_000_000_000;
/// Begins the name of a removed file that is still open.
const REMOVED: &str = "removed-";

/// Opens a file or a folder, and lets others do all that they could before.
fn open_with(path: &Path, rights: u32, flags: u32) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.access_mode(rights | READ_ATTRIBUTES).custom_flags(flags | BACKUP_SEMANTICS).open(path)
}

pub fn stat(path: &Path) -> io::Result<Stat> {
    stat_open(&open_with(path, 0, 0)?)
}

pub fn stat_open(file: &File) -> io::Result<Stat> {
    let info = system::file_info(file)?;
    let nanoseconds = |time: i64| time.saturating_sub(UNIX_EPOCH).saturating_mul(100);
    let (kind, mode) = match (info.is_folder, info.is_read_only) {
        (true, _) => (Kind::Directory, 0o700),
        (false, true) => (Kind::File, 0o400),
        (false, false) => (Kind::File, 0o600),
    };
    Ok(Stat {
        kind,
        signature: Signature {
            inode: inode_of(file, &info)?,
            len: info.len,
            modified_ns: nanoseconds(info.modified),
            changed_ns: nanoseconds(if info.changed == 0 { info.modified } else { info.changed }),
        },
        device: info.volume,
        mode,
        user: 0,
        group: 0,
        links: info.links.into(),
    })
}

/// Where the filesystem has no ids, a file is known by its path, much as on FAT.
fn inode_of(file: &File, info: &FileInfo) -> io::Result<u64> {
    Ok(match info.id {
        Some(id) => id as u64 ^ ((id >> 64) as u64).rotate_left(32),
        None => xxh3_64(system::path_on_volume(file)?.to_uppercase().as_bytes()),
    })
}

/// On FAT, an id stands for a place in a folder, which the next file takes.
pub fn has_stable_inode(file: &File) -> bool {
    system::filesystem_name(file).is_ok_and(|name| ["NTFS", "ReFS"].contains(&&*name))
        && system::file_info(file).is_ok_and(|info| info.id.is_some())
}

/// Without the `\\?\` that people do not type. The standard library adds it to a long path.
pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    let real = fs::canonicalize(path)?;
    Ok(match real.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
        Some(rest) if rest.get(1..3) == Some(r":\") => rest.into(),
        Some(rest) if rest.starts_with(r"UNC\") => format!(r"\{}", &rest[3..]).into(),
        _ => real,
    })
}

/// It takes its folder's access list, unless it is secret.
pub fn create_file(path: &Path, is_secret: bool) -> io::Result<File> {
    if is_secret {
        return system::create_private(path);
    }
    OpenOptions::new().read(true).write(true).create_new(true).open(path)
}

pub fn create_dir(path: &Path) -> io::Result<()> {
    fs::create_dir(path)
}

pub fn imitate(file: &File, _: &Stat, access_of: Option<&Path>) -> io::Result<()> {
    let Some(path) = access_of else { return Ok(()) };
    // A filesystem without access lists fails this for any file.
    let Ok(own) = system::access_list(file) else { return Ok(()) };
    match open_with(path, READ_CONTROL, 0).and_then(|other| system::access_list(&other)) {
        Ok(wanted) if wanted != own => system::set_access_list(file, &wanted),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

/// All that a mode means here is whether a file is read-only.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    let mut permissions = metadata.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    if metadata.is_dir() { Ok(()) } else { fs::set_permissions(path, permissions) }
}

/// Behaves as `flock` does. Windows' own locks stop reads, stack up, and cannot be on a folder.
#[derive(Debug, Default)]
pub struct Lock {
    is_held: AtomicBool,
    /// The name of a folder's lock, and the lock while it is held.
    of_folder: Option<(String, Mutex<Option<NamedLock>>)>,
}

impl Lock {
    pub fn try_acquire(&self, file: &File, mode: LockMode) -> io::Result<bool> {
        self.release(file)?;
        if let Some((name, held)) = &self.of_folder {
            return Ok(NamedLock::try_acquire(name)?.map(|it| *held.lock() = Some(it)).is_some());
        }
        let is_held = system::try_lock_byte(file, mode == LockMode::Exclusive)?;
        self.is_held.store(is_held, Ordering::Relaxed);
        Ok(is_held)
    }

    pub fn release(&self, file: &File) -> io::Result<()> {
        if let Some((_, held)) = &self.of_folder {
            *held.lock() = None;
        }
        if self.is_held.swap(false, Ordering::Relaxed) { system::unlock_byte(file) } else { Ok(()) }
    }
}

/// A named lock for a folder. The name comes from the folder's id, so every path to the folder
/// gives the same lock.
pub fn open_directory_lock(path: &Path) -> io::Result<(File, Lock)> {
    let folder = open_with(path, 0, 0)?;
    let info = system::file_info(&folder)?;
    let name = format!("statekeep-{:x}-{:x}", info.volume, inode_of(&folder, &info)?);
    // The folder is not kept open, since that could keep it or its parent from being removed.
    Ok((
        File::open("NUL")?,
        Lock { is_held: false.into(), of_folder: Some((name, Mutex::default())) },
    ))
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

/// Syncs a folder on NTFS, and is `Unsupported` elsewhere. FAT reports success and does nothing,
/// and other filesystems may do the same.
pub fn sync_dir(path: &Path) -> io::Result<()> {
    const INVALID_FUNCTION: i32 = 1;
    const NOT_SUPPORTED: i32 = 50;
    // A flush needs one of these rights. A process that has neither cannot have added a name, so it
    // has nothing to sync.
    let folder = match open_with(path, ADD_FILE, 0).or_else(|_| open_with(path, ADD_FOLDER, 0)) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(()),
        opened => opened?,
    };
    if !system::filesystem_name(&folder).is_ok_and(|name| name == "NTFS") {
        return Err(ErrorKind::Unsupported.into());
    }
    folder.sync_all().map_err(|error| match error.raw_os_error() {
        // Some file servers only call themselves NTFS.
        Some(INVALID_FUNCTION | NOT_SUPPORTED) => ErrorKind::Unsupported.into(),
        _ => error,
    })
}

/// Does nothing, since setting the allocation size could cut off another program's lines. A full
/// disk then shows only at the write.
pub fn reserve(_: &File, _: u64, _: u64) -> io::Result<()> {
    Ok(())
}

pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub use system::rename_new;

/// Frees the name at once. A plain deletion may leave it taken until the file's last handle closes.
pub fn remove_file(path: &Path) -> io::Result<()> {
    let file = open_with(path, DELETE, OPEN_REPARSE_POINT)?;
    if file.metadata()?.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    if system::unlink(file).is_ok() {
        return Ok(());
    }
    let id = format!("{REMOVED}{}", uuid::Uuid::new_v4().simple());
    let removed = path.with_file_name(temporary_named(&id));
    fs::rename(path, &removed).map(|()| delete(&removed))
}

/// Tries to delete a file that `remove_file` renamed. If that fails, the next listing of the
/// folder tries again.
fn delete(removed: &Path) {
    if fs::remove_file(removed).or_else(|_| fs::remove_dir(removed)).is_err() {
        let _ = set_mode(removed, 0o600).and_then(|()| fs::remove_file(removed));
    }
}

/// Whether an entry is a removed file that is still open, or that a crash left.
pub fn clear_if_removed(directory: &Path, name: &OsStr) -> bool {
    let id = name.to_str().and_then(|name| name.get(1..REMOVED.len() + 33));
    let is_removed =
        id.is_some_and(|id| id.starts_with(REMOVED) && name == temporary_named(id).as_str());
    if is_removed {
        delete(&directory.join(name));
    }
    is_removed
}

/// A folder that holds only removed files stays while they are open, and lists as empty.
pub fn remove_dir(path: &Path) -> io::Result<()> {
    let is_empty = || -> io::Result<bool> {
        let mut entries = fs::read_dir(path)?;
        Ok(entries.all(|entry| entry.is_ok_and(|it| clear_if_removed(path, &it.file_name()))))
    };
    match fs::remove_dir(path) {
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && is_empty()? => {
            fs::remove_dir(path).or(Ok(()))
        }
        removed => removed,
    }
}

pub fn network_filesystem(path: &Path) -> Option<String> {
    let resolved = fs::canonicalize(path).ok()?;
    let Some(Component::Prefix(prefix)) = resolved.components().next() else { return None };
    matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..)).then(|| "SMB".to_owned())
}
