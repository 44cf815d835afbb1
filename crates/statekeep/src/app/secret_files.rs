//! Which files under the data directory hold secrets.

use std::path::Path;

use super::manifest::Globs;

/// Where a secret document's damaged bytes go, beside it.
const SECRET_QUARANTINE: &str = ".statekeep-quarantine";

/// What editors and other programs put after a file's name when they copy it aside.
const COPY_MARKS: &[&str] =
    &["tmp", "temp", "bak", "backup", "old", "orig", "swp", "save", "corrupt", "damaged", "~"];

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

    /// Whether the file at this path under the data directory, with `/` separators, is secret.
    pub fn contains(&self, relative: &str) -> bool {
        let (folder, file) = relative.split_at(relative.rfind('/').map_or(0, |slash| slash + 1));
        self.names(relative) || originals_of(file).any(|name| self.names(&[folder, name].concat()))
    }

    fn names(&self, relative: &str) -> bool {
        let in_config = |config: &String| Path::new(relative).starts_with(config);
        let from_config = |data: &String| self.patterns.covers(&format!("{data}/{relative}"));
        relative.split('/').any(|step| is_env_file(step) || step == SECRET_QUARANTINE)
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

/// The names that `file` may be a copy of: `auth.json` for `.auth.json.412.tmp`.
fn originals_of(file: &str) -> impl Iterator<Item = &str> {
    let is_marked = |suffix: &str| {
        let mut words = suffix.split(|c: char| !c.is_ascii_alphabetic() && c != '~');
        words.any(|word| COPY_MARKS.iter().any(|mark| word.eq_ignore_ascii_case(mark)))
    };
    (file.match_indices(['.', '~']))
        .filter(move |&(at, _)| at > 0 && is_marked(&file[at..]))
        .flat_map(|(at, _)| [Some(&file[..at]), file[..at].strip_prefix('.')])
        .flatten()
        // SQLite's log and journal hold a database's pages.
        .chain(crate::format::name::database_of(file))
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
        ] {
            assert!(files.contains(secret), "{secret}");
        }
        for plain in ["a/auth.json", "auth.jsonl", ".envoy", "keys.json", "a.json.tmp", "é"] {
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
