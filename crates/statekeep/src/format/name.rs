//! Names of files: paths that are known to stay inside the data directory.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, Result, native};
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

/// The SQLite database that a file's name suggests. Opening the file to be sure may do harm.
pub(crate) fn likely_database(file: &str) -> Option<&str> {
    let is_usual = [".db", ".db3", ".sqlite", ".sqlite3"].iter().any(|it| file.ends_with(it));
    if is_usual { Some(file) } else { database_of(file) }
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
        FileName::document_key(name)?.without_wildcards()
    }

    /// As [`FileName::document`], with `.jsonl`.
    pub fn log(name: &str) -> Result<FileName> {
        FileName::log_key(name)?.without_wildcards()
    }

    /// As `document`, for a key of a manifest, which may be a glob on Windows too.
    pub fn document_key(key: &str) -> Result<FileName> {
        FileName::from_user(key, &[".json", ".jsonc"])
    }

    pub fn log_key(key: &str) -> Result<FileName> {
        FileName::from_user(key, &[".jsonl"])
    }

    /// Any other file, by its exact path.
    pub fn plain(name: &str) -> Result<FileName> {
        let parsed = FileName::from_user(name, &[""])?.without_wildcards()?;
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

    /// A name that was read from a file under `.statekeep`. It is checked, since the store may have
    /// come from a stranger.
    pub fn stored(name: &str) -> Option<FileName> {
        let own = name.strip_prefix(OWN_DIR).and_then(|rest| rest.strip_prefix('/'));
        let parsed = fault_in(own.unwrap_or(name)).is_none().then(|| FileName(name.into()))?;
        (check_name(name).is_ok() && (parsed.has_json_ending() || !is_in_repository(name)))
            .then_some(parsed)
    }

    fn from_user(name: &str, extensions: &[&str]) -> Result<FileName> {
        let slashed = if cfg!(windows) { name.replace('\\', "/") } else { name.to_owned() };
        let plain = slashed.trim_start_matches("./");
        let complete = extensions.iter().any(|extension| plain.ends_with(extension));
        let full = if complete { plain.to_owned() } else { format!("{plain}{}", extensions[0]) };
        if let Some(fault) = fault_in(plain).or_else(|| fault_in(&full)) {
            return Err(refusal(name, fault).with_hint(
                "use a path under the data directory, such as \"settings\" or \"chats/today\"",
            ));
        }
        if cfg!(windows) && windows_fault_in(&full.replace(['*', '?'], "_")).is_some() {
            check_name(&full)?;
        }
        Ok(FileName(full.into()))
    }

    /// Windows allows neither `*` nor `?` in a file's name.
    fn without_wildcards(self) -> Result<FileName> {
        check_name(&self.0).map(|()| self)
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
        native(path)
    }

    /// A hash of the name, which names this file's history, index and other files under
    /// `.statekeep`. It is short, and has no slashes or odd characters.
    pub fn key(&self) -> String {
        blake3::hash(self.0.as_bytes()).to_hex()[..24].to_owned()
    }
}

/// Whether the name leads into `.git`. Git runs the commands that its config and hooks name, so a
/// journal that came with a repository must not write there.
fn is_in_repository(name: &str) -> bool {
    name.split(['/', '\\'])
        .any(|step| step.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git"))
}

/// Why no document, log or file may have this name.
pub(crate) fn fault_in(name: &str) -> Option<&'static str> {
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
    // Backslashes count as separators too, since on Windows one could hide a `..` step.
    name.split(['/', '\\']).find_map(|part| match part {
        ".." => Some("leads out of the data directory"),
        "" | "." => Some("has an empty step"),
        _ if part.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(OWN_DIR) => {
            Some("leads into statekeep's own folder")
        }
        _ if part.len() > MAX_COMPONENT_BYTES => Some("is too long"),
        _ => None,
    })
}

fn refusal(name: &str, fault: &str) -> Error {
    let shown: String = name.chars().take(80).collect();
    Error::invalid(format!("the name {shown:?} {fault}"))
}

/// Fails with `invalid` if this system cannot hold a file at a relative path, whose separator is `/`.
///
/// Only Windows refuses any: `nul` and other devices, `q?`, `12:30`, and a final dot or space.
pub fn check_name(name: &str) -> Result<()> {
    match cfg!(windows).then(|| windows_fault_in(name)).flatten() {
        Some((fault, remedy)) => Err(refusal(name, fault).with_hint(remedy)),
        None => Ok(()),
    }
}

/// Why Windows cannot hold a file at this path, whose separator is `/`, and what to do about it.
fn windows_fault_in(name: &str) -> Option<(&'static str, &'static str)> {
    let is_device = |step: &str| {
        let stem = step.split('.').next().unwrap_or_default().trim_end_matches(' ');
        let stem = stem.to_ascii_uppercase();
        let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
        let is_digit = |c| matches!(c, '0'..='9' | '¹' | '²' | '³');
        ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem)
            || port.and_then(|port| port.strip_prefix(is_digit)) == Some("")
    };
    name.split('/').find_map(|step| match step {
        _ if step.contains(|c| c < ' ' || r#"<>:"\|?*"#.contains(c)) => Some((
            "has a character that Windows does not allow",
            r#"leave out < > : " | ? and *, or write a hyphen for them"#,
        )),
        _ if step.ends_with(['.', ' ']) => Some((
            "has a part that ends in a dot or a space, which Windows would drop",
            "take that dot or space away",
        )),
        _ if is_device(step) => Some((
            "is reserved for a device on Windows, with any extension",
            "add to the part before the first dot, as in \"con_\"",
        )),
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
    fn only_windows_refuses_the_names_that_it_cannot_hold() {
        for (name, cause) in [
            ("nul", "device"),
            ("a/Con.tar.gz", "device"),
            ("aux .txt", "device"),
            ("COM1/a", "device"),
            ("lpt²", "device"),
            ("q?", "character"),
            ("12:30", "character"),
            ("a./b", "ends in"),
            ("a ", "ends in"),
        ] {
            assert!(windows_fault_in(name).unwrap().0.contains(cause), "{name}");
            assert_eq!(FileName::plain(name).is_err(), cfg!(windows), "{name}");
            assert_eq!(FileName::stored(name).is_none(), cfg!(windows), "{name}");
        }
        for name in ["null", "con_.txt", "com10", "com", "a.nul", ".hidden", " a", "a. b"] {
            assert_eq!(windows_fault_in(name), None, "{name}");
        }
        assert_eq!(FileName::document("etc.").unwrap().as_str(), "etc..json");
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
