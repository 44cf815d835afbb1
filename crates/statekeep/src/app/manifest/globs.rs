//! Glob patterns that are compiled on first use, since most runs never match against them.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};

#[derive(Clone, Debug, Default)]
pub(crate) struct Globs {
    globs: Vec<Glob>,
    compiled: OnceLock<Vec<GlobSet>>,
}

pub(super) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

/// Only `**` crosses a `/`.
pub(super) fn parse(pattern: &str, ignore_case: bool) -> Result<Glob, globset::Error> {
    GlobBuilder::new(pattern)
        .literal_separator(true)
        .backslash_escape(true)
        .case_insensitive(ignore_case)
        .build()
}

impl Globs {
    /// A pattern that is no glob stands for itself.
    pub fn new<S: AsRef<str>>(patterns: &[S], ignore_case: bool) -> Globs {
        let literal = |text: &str| parse(&globset::escape(&text.replace('\\', r"\\")), ignore_case);
        let globs = (patterns.iter().map(S::as_ref))
            .filter_map(|text| parse(text, ignore_case).or_else(|_| literal(text)).ok());
        Globs { globs: globs.collect(), compiled: OnceLock::new() }
    }

    /// Patterns over files, which ignore letter case where the platform's filesystem usually does.
    pub fn of_paths(patterns: &[String]) -> Globs {
        let plain = patterns.iter().map(|text| text.trim_start_matches("./").trim_end_matches('/'));
        Globs::new(&plain.collect::<Vec<_>>(), cfg!(any(windows, target_os = "macos")))
    }

    /// The index of the first pattern that matches.
    pub fn first_match(&self, text: &str) -> Option<usize> {
        // A set matches literals and prefixes without a regex, which a lone matcher does not.
        let compile = |glob| GlobSet::new([glob]).unwrap_or_default();
        let sets = self.compiled.get_or_init(|| self.globs.iter().map(compile).collect());
        sets.iter().position(|set| set.is_match(text))
    }

    /// Whether a pattern matches the path or one of the folders that lead to it.
    pub fn covers(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        !self.globs.is_empty() && folders.chain([path]).any(|step| self.first_match(step).is_some())
    }
}
