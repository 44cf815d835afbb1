//! Glob patterns that are compiled on first use, since most runs never match against them.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher, GlobSet};

use crate::error::{Error, Result};
use crate::format::archive::log_of_archive;
use crate::platform::disk::fold;

/// Finding the place of a glob's fault takes quadratic time.
const MAX_PLACED_CHARS: usize = 1024;

#[derive(Clone, Debug, Default)]
pub(crate) struct Globs {
    globs: Vec<Glob>,
    is_folded: bool,
    compiled: OnceLock<Vec<GlobSet>>,
}

/// The glob that a caller gave to a listing, if any.
pub(crate) struct ListFilter(Option<(String, GlobMatcher)>);

impl ListFilter {
    /// A `./` at the start means nothing, and a `/` at the end means all that is in the folder.
    pub fn new(glob: Option<&str>) -> Result<ListFilter> {
        let Some(glob) = glob else { return Ok(ListFilter(None)) };
        let build = |glob: &str| GlobBuilder::new(glob).literal_separator(true).build();
        let plain = glob.trim_start_matches("./");
        let whole = if plain.ends_with('/') { format!("{plain}**") } else { plain.to_owned() };
        let built = build(&whole).map_err(|cause| {
            // The fault follows the longest start that is well-formed.
            let starts = glob.char_indices().take(MAX_PLACED_CHARS).map(|(end, _)| &glob[..end]);
            let sound = starts.filter(|start| build(start).is_ok()).last().unwrap_or_default();
            let column = sound.chars().count() as u64 + 1;
            Error::invalid(format!("the glob is malformed at character {column}: {}", cause.kind()))
                .with_column(column)
                .with_hint("write a pattern such as \"chats/*\"")
        })?;
        Ok(ListFilter(Some((plain.to_owned(), built.compile_matcher()))))
    }

    /// A name such as `chats/[draft]` also stands for itself, and an archive's for its log.
    pub fn admits(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|(text, glob)| {
            glob.is_match(name) || text == name || log_of_archive(text) == Some(name)
        })
    }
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
        Globs { globs: globs.collect(), is_folded: false, compiled: OnceLock::new() }
    }

    /// Patterns over files, which ignore letter case where the platform's filesystem usually does.
    pub fn of_paths(patterns: &[String]) -> Globs {
        let plain = patterns.iter().map(|text| text.trim_start_matches("./").trim_end_matches('/'));
        Globs::new(&plain.collect::<Vec<_>>(), cfg!(any(windows, target_os = "macos")))
    }

    /// Has the patterns match whatever differs from them only in letter case or composition.
    pub fn fold(&mut self) {
        let patterns: Vec<_> = self.globs.iter().map(|glob| fold(glob.glob())).collect();
        *self = Globs { is_folded: true, ..Globs::new(&patterns, false) };
    }

    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    /// The index of the first pattern that matches.
    pub fn first_match(&self, text: &str) -> Option<usize> {
        // A set matches literals and prefixes without a regex, which a lone matcher does not.
        let compile = |glob| GlobSet::new([glob]).unwrap_or_default();
        let sets = self.compiled.get_or_init(|| self.globs.iter().map(compile).collect());
        let folded = self.is_folded.then(|| fold(text));
        sets.iter().position(|set| set.is_match(folded.as_deref().unwrap_or(text)))
    }

    /// Whether a pattern matches the path or one of the folders that lead to it.
    pub fn covers(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        !self.globs.is_empty() && folders.chain([path]).any(|step| self.first_match(step).is_some())
    }
}
