//! The Windows calls that statekeep needs and the standard library lacks, behind safe functions.
//!
//! This is statekeep's only `unsafe` code. It is empty on other systems, and promises no stable API.
#![cfg(windows)]

mod access;
mod file;
mod lock;
mod process;

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::path::Path;

pub use access::{access_list, create_private, set_access_list};
pub use file::{
    FileInfo, file_info, filesystem_name, met_pending_deletion, path_on_volume, rename_new, unlink,
};
pub use lock::{NamedLock, try_lock_byte, unlock_byte};
pub use process::{is_running, outlast_interrupts};

/// Turns a `BOOL` into a result. No other call may come between it and the one that gave the value.
fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// UTF-16, with a NUL at its end and nowhere else.
fn wide(text: impl AsRef<OsStr>) -> io::Result<Vec<u16>> {
    let units: Vec<u16> = text.as_ref().encode_wide().chain([0]).collect();
    if units[..units.len() - 1].contains(&0) {
        return Err(ErrorKind::InvalidInput.into());
    }
    Ok(units)
}

/// A path in an existing folder, in the `\\?\` form, which may be longer than 260 characters.
fn wide_path(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::InvalidInput)?;
    // Some RAM disks cannot give a folder's final path.
    wide(folder.canonicalize().as_deref().unwrap_or(folder).join(name))
}
