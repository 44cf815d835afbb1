//! The files that this very process has open.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "this is the seam")]

use std::path::PathBuf;

/// The first of the files that this process has open, if closing it again would do harm.
///
/// On Unix, closing any descriptor of a file drops all of the process's POSIX locks on it.
#[cfg(unix)]
pub fn first_open_here(paths: Vec<PathBuf>) -> Option<PathBuf> {
    use std::fs;
    use std::os::unix::fs::MetadataExt;
    // macOS shows a descriptor with its file's inode and length, on a device of its own.
    let identify = |path: &PathBuf| {
        let file = path.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((file.ino(), if cfg!(target_os = "linux") { file.dev() } else { file.len() }))
    };
    let descriptors = fs::read_dir("/dev/fd").ok()?.flatten();
    let open: Vec<_> = descriptors.filter_map(|entry| identify(&entry.path())).collect();
    paths.into_iter().find(|path| identify(path).is_some_and(|file| open.contains(&file)))
}

/// Elsewhere a lock belongs to its handle, so opening a file again does no harm.
#[cfg(not(unix))]
pub fn first_open_here(_: Vec<PathBuf>) -> Option<PathBuf> {
    None
}
