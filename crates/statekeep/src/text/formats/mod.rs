//! Documents in JSON5, TOML and YAML.
//!
//! Edits work on a document's value as JSON text. A [`Grammar`] turns a file into that text, and
//! splices the resulting [`Change`] into the file. `exact` checks the outcome before it is saved.

#![cfg_attr(not(all(feature = "json5", feature = "toml", feature = "yaml")), allow(dead_code))]

mod brackets;
mod exact;
mod hints;
#[cfg(feature = "json5")]
mod json5;
mod lines;
mod scalars;
mod spellings;
mod splices;
#[cfg(all(test, feature = "json5", feature = "toml", feature = "yaml"))]
mod tests;
#[cfg(feature = "toml")]
mod toml;
mod tree;
#[cfg(feature = "yaml")]
mod yaml;

pub(super) use self::exact::rewrite;
use self::spellings::Spellings;
pub(super) use self::tree::{Change, Child, Node, Shape, Tree};
use super::position::place_after;
use crate::error::{Code, Error, Issue, Result};

/// The size of the largest document that is not JSON. Its parser needs many times that in memory.
const MAX_BYTES: usize = 16 << 20;

/// The language that a document's file is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// JSON, which may have comments and trailing commas.
    #[default]
    Json,
    /// JSON5.
    Json5,
    /// TOML 1.1. What is written is TOML 1.0 too.
    Toml,
    /// YAML 1.2, with one document in the file.
    Yaml,
}

/// What each format provides.
trait Grammar {
    /// The value of `text`, and where its parts are. A fault has its line and column.
    fn parse(&self, text: &str) -> Result<Tree>;

    /// Why the format cannot hold the value `json`, its children aside, and the remedy.
    fn objection(&self, _json: &str, _is_root: bool) -> Option<(&'static str, &'static str)> {
        None
    }

    /// A new file that holds `json`.
    fn write(&self, json: &str) -> String;

    /// How the scalar `node` is spelled, if its JSON does not say all that the spelling does.
    fn special_spelling(&self, text: &str, node: &Node) -> Option<String>;

    /// The text with the change made. The result need not be right, since it is checked.
    fn edit(&self, job: &Job) -> String;
}

/// One change to one file.
struct Job<'a> {
    /// Its last line ends too.
    text: &'a str,
    root: &'a Node,
    change: &'a Change,
    spellings: &'a Spellings,
    /// A spelling that is safe anywhere is preferred to a handsome one.
    is_cautious: bool,
}

impl Format {
    /// The endings of documents, in the order in which a name without one tries them.
    pub(crate) const ENDINGS: [(&str, Format); 6] = [
        ("json", Format::Json),
        ("jsonc", Format::Json),
        ("json5", Format::Json5),
        ("toml", Format::Toml),
        ("yaml", Format::Yaml),
        ("yml", Format::Yaml),
    ];

    /// The format that a file's ending stands for, in any letter case.
    pub(crate) fn of_name(name: &str) -> Option<Format> {
        let (_, ending) = name.rsplit_once('.')?;
        let known = Format::ENDINGS.iter().find(|(it, _)| it.eq_ignore_ascii_case(ending));
        known.map(|(_, format)| *format)
    }

    /// The format as a message names it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Format::Json => "JSON",
            Format::Json5 => "JSON5",
            Format::Toml => "TOML",
            Format::Yaml => "YAML",
        }
    }

    /// Whether a file with nothing in it is a valid document.
    pub(crate) fn may_be_empty(self) -> bool {
        matches!(self, Format::Toml | Format::Yaml)
    }

    /// Reads the text of a file that is not JSON.
    pub(super) fn parse(self, text: &str) -> Result<Tree> {
        self.check_size(text.len())?;
        if let Some(at) = text.find('\0').filter(|_| self.may_be_empty()) {
            let hint =
                "NUL bytes come from a crash, or from UTF-16 saved without a byte order mark";
            return Err(placed(
                text,
                at,
                Error::invalid("the text has a NUL byte").with_hint(hint),
            ));
        }
        self.grammar()?.parse(text).map_err(|error| hints::with_cause(self, text, error))
    }

    pub(super) fn check_size(self, bytes: usize) -> Result<()> {
        if bytes <= MAX_BYTES {
            return Ok(());
        }
        let message = format!("the {} is larger than {} MiB", self.name(), MAX_BYTES >> 20);
        Err(Error::new(Code::TooLarge, message)
            .with_hint("split it into several documents, or keep what grows in a log"))
    }

    fn grammar(self) -> Result<&'static dyn Grammar> {
        match self {
            #[cfg(feature = "json5")]
            Format::Json5 => Ok(&json5::Json5),
            #[cfg(feature = "toml")]
            Format::Toml => Ok(&toml::Toml),
            #[cfg(feature = "yaml")]
            Format::Yaml => Ok(&yaml::Yaml),
            _ => Err(unsupported(&format!("this build cannot read {}", self.name())).with_hint(
                format!("turn on statekeep's feature {:?}", self.name().to_lowercase()),
            )),
        }
    }

    fn syntax_error(self, reason: &str) -> Error {
        Error::invalid(format!("the {} is malformed: {reason}", self.name()))
            .with_hint("correct the text at that place")
    }

    fn too_deep(self, limit: usize) -> Error {
        let message = format!("the {} is nested more than {limit} levels deep", self.name());
        Error::new(Code::TooDeep, message).with_hint("use a flatter structure")
    }
}

/// Refuses a file that is well-formed. The issue tells it from a syntax error, which is damage.
fn unsupported(message: &str) -> Error {
    Error::invalid(message).with_issues(vec![Issue::error("", message)])
}

/// `error`, with the line and column of the offset `at`.
fn placed(text: &str, at: usize, error: Error) -> Error {
    place_after(&text[..text.floor_char_boundary(at)], error)
}
