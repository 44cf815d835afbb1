//! Extended attributes, among which Linux keeps a file's ACL and its SELinux label.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr, getxattr, listxattr};
use rustix::io::Errno;

use crate::platform::disk::Stat;

/// Linux allows 64 KiB. On macOS, a resource fork is an attribute too.
const MAX_BYTES: usize = 256 << 20;
const ACL: &[u8] = b"system.posix_acl_access";
/// Attributes that describe the old content, such as its signature, or that only the
/// system may set.
const NOT_COPIED: [&[u8]; 6] = [
    b"security.capability",
    b"security.evm",
    b"security.ima",
    b"com.apple.macl",
    b"com.apple.provenance",
    b"com.apple.rootless",
];

/// Gives a new file the attributes of the file at `path`. A private file with none costs one call.
pub fn copy(path: &Path, stat: &Stat, to: &File) -> io::Result<()> {
    let names = match read(|buffer| listxattr(path, buffer)) {
        Err(Errno::NOTSUP | Errno::NOSYS | Errno::NOENT) => return Ok(()),
        listed => listed?,
    };
    let mut names = Vec::from_iter(names.split(|byte| *byte == 0).filter(|name| !name.is_empty()));
    // The new file may have inherited the folder's default ACL. Once the group's bits are set, that
    // ACL would let in more people than the old file did.
    if cfg!(target_os = "linux") && stat.mode & 0o070 != 0 && !names.contains(&ACL) {
        match fremovexattr(to, ACL) {
            Err(Errno::NODATA | Errno::NOTSUP) => {}
            removed => removed?,
        }
    }
    // The ACL comes last, since it may take away the right to set the others.
    names.sort_by_key(|name| *name == ACL);
    for name in names.into_iter().filter(|name| !NOT_COPIED.contains(name)) {
        let value = read(|buffer| getxattr(path, name, buffer))?;
        // A policy may forbid setting a label even to the value that the new file already has.
        if let Err(refusal) = fsetxattr(to, name, &value, XattrFlags::empty())
            && read(|buffer| fgetxattr(to, name, buffer)) != Ok(value)
        {
            return Err(refusal.into());
        }
    }
    Ok(())
}

#[cfg(target_os = "linux")]
pub fn has_acl(path: &Path) -> bool {
    read(|buffer| getxattr(path, ACL, buffer)).is_ok()
}

/// Repeats a call with a larger buffer for as long as it asks for one.
fn read(call: impl Fn(&mut [u8]) -> Result<usize, Errno>) -> Result<Vec<u8>, Errno> {
    let mut bytes = vec![0; 256];
    loop {
        match call(&mut bytes) {
            Err(Errno::RANGE) if bytes.len() < MAX_BYTES => bytes.resize(bytes.len() * 16, 0),
            len => return len.map(|len| bytes[..len].to_vec()),
        }
    }
}
