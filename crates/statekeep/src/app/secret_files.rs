//! Which files under the data directory hold secrets.

use std::path::Path;

use super::manifest::Globs;
use crate::format::name::database_of;
use crate::format::segment_list::parse_segment_name;

/// Where a secret document's damaged bytes go, beside it.
const SECRET_QUARANTINE: &str = ".statekeep-quarantine";
/// Where the keys of remotes are, in the config directory, which may be the data directory too.
pub(crate) const KEYS_FOLDER: &str = ".statekeep-keys";

/// What programs and people add to the name of a file that they copy aside.
const COPY_WORDS: &[&str] = &["bak", "backup", "old", "orig", "copy", "conflict", "conflicted"];
/// These mark a copy only after the whole name, since they are common within one.
const COPY_ENDINGS: &[&str] =
    &["tmp", "temp", "swp", "swo", "save", "corrupt", "damaged", "gz", "bz", "xz", "zst", "zip"];

#[derive(Clone, Debug, Default)]
pub(crate) struct SecretFiles {
    patterns: Globs,
    /// The config directory, if it lies inside the data directory.
    config_inside: Option<String>,
    /// The data directory, if it lies inside the config directory, where secret documents start.
    data_inside: Option<String>,
}

impl SecretFiles {
    pub fn new(patterns: &[String], data_dir: &Path, config_dir: Option<&Path>) -> SecretFiles {
        SecretFiles {
            patterns: Globs::of_paths(patterns),
            config_inside: config_dir.and_then(|config| strictly_inside(config, data_dir)),
            data_inside: config_dir.and_then(|config| strictly_inside(data_dir, config)),
        }
    }

    /// Whether any name is secret that is not so in every store.
    pub fn has_patterns(&self) -> bool {
        !self.patterns.is_empty() || self.config_inside.is_some()
    }

    /// Whether the file at this path under the data directory, with `/` separators, is secret.
    pub fn contains(&self, relative: &str) -> bool {
        let mut start = 0;
        // A folder may be a copy too, as `keys.bak` is in `keys.bak/one`.
        let is_copy = |step: &str| {
            let (above, below) = (&relative[..start], &relative[start + step.len()..]);
            start += step.len() + 1;
            originals_of(step).iter().any(|name| self.names(&[above, name, below].concat()))
        };
        self.names(relative) || relative.split('/').any(is_copy)
    }

    fn names(&self, relative: &str) -> bool {
        let in_config = |config: &String| Path::new(relative).starts_with(config);
        let from_config = |data: &String| self.patterns.covers(&format!("{data}/{relative}"));
        relative
            .split('/')
            .any(|step| is_env_file(step) || [SECRET_QUARANTINE, KEYS_FOLDER].contains(&step))
            || self.config_inside.as_ref().is_some_and(in_config)
            || self.patterns.covers(relative)
            || self.data_inside.as_ref().is_some_and(from_config)
    }
}

fn strictly_inside(inner: &Path, outer: &Path) -> Option<String> {
    let steps: Vec<_> =
        inner.strip_prefix(outer).ok()?.iter().map(|s| s.to_string_lossy()).collect();
    (!steps.is_empty()).then(|| steps.join("/"))
}

fn is_env_file(name: &str) -> bool {
    name.split_at_checked(4).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(".env") && (rest.is_empty() || rest.starts_with('.'))
    })
}

/// The names that `file` may be a copy of: `auth.json` for `.auth.json.412.tmp` or `auth (1).json`.
fn originals_of(file: &str) -> Vec<String> {
    // Emacs saves to `#auth.json#`, and SQLite's log and journal hold a database's pages.
    let unwrapped = [
        file.strip_prefix('#').and_then(|rest| rest.strip_suffix('#')),
        file.strip_prefix("Copy of "),
        database_of(file),
    ];
    let mut originals: Vec<String> = unwrapped.into_iter().flatten().map(String::from).collect();
    originals.extend(parse_segment_name(file).map(|(log, _)| log));
    let (stem, extension) = file.split_at(file.rfind('.').unwrap_or(file.len()));
    for (at, separator) in file.match_indices(['.', '~', ' ', '-', '_']).filter(|(at, _)| *at > 0) {
        let (start, ending) = file.split_at(at);
        // `user-1` and `save-temp` are ordinary names. `user.json-1` is a copy.
        let is_whole_name = !"-_".contains(separator) || start.contains('.');
        if is_whole_name && (has_word(ending, &[COPY_WORDS, COPY_ENDINGS]) || is_number(ending)) {
            originals.push(start.to_owned());
            originals.extend(start.strip_prefix('.').map(String::from));
        }
        // Sync tools and file managers put their mark before the extension.
        if let Some(mark) = stem.get(at..)
            && (has_word(mark, &[COPY_WORDS]) || separator == " " && is_number(mark))
        {
            originals.push([start, extension].concat());
        }
    }
    originals
}

fn has_word(text: &str, lists: &[&[&str]]) -> bool {
    let is_listed =
        |word: &str| lists.iter().copied().flatten().any(|it| word.eq_ignore_ascii_case(it));
    text.contains('~') || text.split(|c: char| !c.is_ascii_alphabetic()).any(is_listed)
}

/// A count or a date, such as ` (2)` or `.2025-01-31`.
fn is_number(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && !text.contains(char::is_alphabetic)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(data: &str, config: &str) -> SecretFiles {
        let patterns = ["tokens/**", "auth.json", "keys", "agent/login.json"].map(String::from);
        SecretFiles::new(&patterns, Path::new(data), Some(Path::new(config)))
    }

    #[test]
    fn patterns_env_files_and_their_copies_are_secret() {
        let files = secrets("/d", "/c");
        for secret in [
            ".env",
            "a/.env.local",
            ".ENV",
            ".env~",
            "tokens/a/b",
            "keys/one",
            "auth.json",
            ".auth.json.statekeep-tmp",
            "auth.json.4711.tmp",
            "auth.json.corrupt-2024",
            ".auth.json.swp",
            "auth.json-wal",
            // Fault 43.
            "#auth.json#",
            "auth.json.1",
            "auth.json.2.gz",
            "auth.json-20250131",
            "auth (conflicted copy).json",
            "auth (Ada's conflicted copy 2025-01-31).json",
            "auth.sync-conflict-20250131-093000-ABCDEFG.json",
            "auth_conflict-20250131-093000.json",
            "auth - Copy (2).json",
            "auth 2.json",
            "auth.old.json",
            "Copy of auth.json",
            "#.env#",
            "keys.bak/one",
            "tokens copy/a/b",
        ] {
            assert!(files.contains(secret), "{secret}");
        }
        let others = ["a/auth.json", "auth.jsonl", ".envoy", "keys.json", "a.json.tmp", "é"];
        let alike =
            ["auth-2.json", "auth.2.json", "auth-temp.json", "author copy.json", "keys-1/a"];
        for plain in others.into_iter().chain(alike) {
            assert!(!files.contains(plain), "{plain}");
        }
    }

    #[test]
    fn the_config_directory_is_secret_unless_it_holds_the_data() {
        assert!(secrets("/d", "/d/private").contains("private/notes.json"));
        assert!(!secrets("/d", "/d/private").contains("private.json"));
        assert!(!secrets("/d", "/d").contains("notes.json"));
        assert!(!secrets("/c/agent", "/c").contains("notes.json"));
        assert!(secrets("/c/agent", "/c").contains("login.json"));
    }
}
