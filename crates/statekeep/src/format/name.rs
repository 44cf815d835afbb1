//! Names of files: paths that are known to stay inside the data directory.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::platform::disk::is_temporary;

/// The folder, inside the data directory, that holds all that is ours.
pub(crate) const OWN_DIR: &str = ".statekeep";

/// Filesystems allow 255 bytes, and a segment's number needs seven of them.
const MAX_COMPONENT_BYTES: usize = 248;
const MAX_NAME_BYTES: usize = 1024;

/// The SQLite database that a file would be the log, index or journal of, by its name.
pub(crate) fn database_of(file: &str) -> Option<&str> {
    ["-wal", "-shm", "-journal"].into_iter().find_map(|ending| file.strip_suffix(ending))
}

/// Whether a file's name ends as those of release 0.1.0 do, which is all that its records can name.
pub(crate) fn has_json_ending(file: &str) -> bool {
    [".json", ".jsonc", ".jsonl"].iter().any(|ending| file.ends_with(ending))
}

/// Whether a file's name ends in `.jsonl` or `.ndjson`, in any letter case.
pub(crate) fn is_log_name(file: &str) -> bool {
    let ending = file.rsplit_once('.').map_or("", |(_, ending)| ending);
    ["jsonl", "ndjson"].iter().any(|known| known.eq_ignore_ascii_case(ending))
}

/// A file's path under the data directory, with `/` separators and its extension.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileName(Arc<str>);

impl FileName {
    /// The name with `.json` added where it is missing, by which a manifest knows a document.
    /// `Store::name_document` finds its file.
    pub fn document(name: &str) -> Result<FileName> {
        FileName::from_user(name, &[".json", ".jsonc"])
    }

    /// As [`FileName::document`], with `.jsonl`.
    pub fn log(name: &str) -> Result<FileName> {
        FileName::from_user(name, &[".jsonl"])
    }

    /// Any other file, by its exact path.
    pub fn plain(name: &str) -> Result<FileName> {
        let parsed = FileName::from_user(name, &[""])?;
        if !is_temporary(name) && !is_in_repository(parsed.as_str()) {
            return Ok(parsed);
        }
        Err(Error::invalid(format!("the name {name:?} is reserved"))
            .with_hint("use a name outside `.git` that does not end in `.statekeep-tmp`"))
    }

    pub fn identity() -> FileName {
        FileName::own("identity.json")
    }

    /// One of our own files, which commits like any other.
    pub fn own(name: &str) -> FileName {
        FileName(format!("{OWN_DIR}/{name}").into())
    }

    /// A name read back from our own files, which may have been copied from anywhere.
    pub fn stored(name: &str) -> Option<FileName> {
        let own = name.strip_prefix(OWN_DIR).and_then(|rest| rest.strip_prefix('/'));
        let parsed = fault_in(own.unwrap_or(name)).is_none().then(|| FileName(name.into()))?;
        (parsed.has_json_ending() || !is_in_repository(name)).then_some(parsed)
    }

    fn from_user(name: &str, extensions: &[&str]) -> Result<FileName> {
        let slashed = if cfg!(windows) { name.replace('\\', "/") } else { name.to_owned() };
        let plain = slashed.trim_start_matches("./");
        let complete = extensions.iter().any(|extension| plain.ends_with(extension));
        let full = if complete { plain.to_owned() } else { format!("{plain}{}", extensions[0]) };
        match fault_in(plain).or_else(|| fault_in(&full)) {
            None => Ok(FileName(full.into())),
            Some(fault) => {
                let shown: String = name.chars().take(80).collect();
                Err(Error::invalid(format!("the name {shown:?} {fault}")).with_hint(
                    "use a path under the data directory, such as \"settings\" or \"chats/today\"",
                ))
            }
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name without its extension, which is what a manifest's keys match.
    pub fn stem(&self) -> &str {
        self.0.rsplit_once('.').map_or(&self.0, |(stem, _)| stem)
    }

    pub fn has_json_ending(&self) -> bool {
        has_json_ending(&self.0)
    }

    /// Whether it ends as a log does, in any letter case.
    pub fn is_log(&self) -> bool {
        is_log_name(&self.0)
    }

    /// This name with `.ending` added.
    pub fn with_ending(&self, ending: &str) -> FileName {
        FileName(format!("{}.{ending}", self.0).into())
    }

    /// This name without its ending.
    pub fn without_ending(&self) -> FileName {
        FileName(self.stem().into())
    }

    /// What follows the last dot, in lower case.
    pub fn ending(&self) -> String {
        self.last_step().rsplit_once('.').map_or("", |(_, ending)| ending).to_ascii_lowercase()
    }

    pub fn last_step(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Another file in the same folder.
    pub fn sibling(&self, last_step: &str) -> FileName {
        FileName([&self.0[..self.0.len() - self.last_step().len()], last_step].concat().into())
    }

    pub fn is_own(&self) -> bool {
        self.0.split('/').next() == Some(OWN_DIR)
    }

    pub fn under(&self, directory: &Path) -> PathBuf {
        // `join` would allocate twice, and this is on the path of every commit.
        let mut path = PathBuf::with_capacity(directory.as_os_str().len() + 1 + self.0.len());
        path.extend([directory, Path::new(&*self.0)]);
        path
    }

    /// Names this file's companions under our own folder: flat, short and free of odd characters.
    pub fn key(&self) -> String {
        blake3::hash(self.0.as_bytes()).to_hex()[..24].to_owned()
    }
}

/// Git runs what its own files name, so a journal that came with a repository must not reach them.
fn is_in_repository(name: &str) -> bool {
    name.split(['/', '\\'])
        .any(|step| step.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git"))
}

fn fault_in(name: &str) -> Option<&'static str> {
    if name.is_empty() {
        return Some("is empty");
    }
    let drive = name.as_bytes().get(1) == Some(&b':') && name[2..].starts_with(['/', '\\']);
    if name.starts_with('/') || drive {
        return Some("is an absolute path");
    }
    if name.len() > MAX_NAME_BYTES {
        return Some("is too long");
    }
    if name.contains(char::is_control) {
        return Some("has a control character");
    }
    // A backslash separates on Windows, so it must not smuggle a step in there.
    name.split(['/', '\\']).find_map(|part| match part {
        ".." => Some("leads out of the data directory"),
        "" | "." => Some("has an empty step"),
        _ if part.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(OWN_DIR) => {
            Some("leads into statekeep's own folder")
        }
        _ if part.len() > MAX_COMPONENT_BYTES => Some("is too long"),
        _ if cfg!(windows) && part.contains(':') => Some("has a colon"),
        _ => None,
    })
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_extension_is_added_only_when_missing() {
        for (given, full) in
            [("a", "a.json"), ("a.jsonc", "a.jsonc"), ("./x/a.b", "x/a.b.json"), ("é", "é.json")]
        {
            assert_eq!(FileName::document(given).unwrap().as_str(), full);
        }
        assert_eq!(FileName::log("a.json").unwrap().as_str(), "a.json.jsonl");
    }

    #[test]
    fn names_that_leave_the_data_are_refused() {
        let long = "x".repeat(300);
        for name in [
            "",
            "/a",
            "..",
            "a/../b",
            "a\\..\\b",
            "C:\\a",
            "a//b",
            "a/",
            ".StateKeep/x",
            "a/.statekeep/x",
            "a\0",
            "a\nb",
            &long,
        ] {
            assert!(FileName::document(name).is_err(), "{name:?}");
        }
        assert!(FileName::stored(".statekeep/../x.json").is_none());
        assert!(FileName::stored(".git/config").is_none());
        assert!(FileName::stored(".statekeep/clock.json").unwrap().is_own());
    }
}
