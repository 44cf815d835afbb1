//! What a search looks for, and how to rule out most bytes without parsing them.

use std::collections::BTreeSet;
use std::ops::Range;

use regex_automata::meta::Regex;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};
use crate::text::json;

/// Enough for the cases of one letter, or for a digit.
const MAX_CHOICES: usize = 10;
/// A longer run rules out no more, and takes longer to compile.
const MAX_RUN: usize = 16;

/// A text or a regular expression to find in the strings of records.
///
/// It is matched against what each string means, so `é` finds `\u00e9`. Keys never match.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Regex,
    prefilter: Option<Prefilter>,
}

/// Every match holds one of a few runs of characters. In JSON text, a run is either spelt as it is,
/// or has one of its characters as a `\u` escape.
#[derive(Clone, Debug)]
struct Prefilter {
    as_it_is: Regex,
    escaped: Regex,
}

/// The characters that may stand at each position.
type Run = Vec<Vec<char>>;

impl Pattern {
    /// Finds `text`, whether its accents are composed or not. Fails with `invalid` if it is empty
    /// or huge.
    pub fn text(text: &str, case_sensitive: bool) -> Result<Pattern> {
        let forms = BTreeSet::from([text.to_owned(), text.nfc().collect(), text.nfd().collect()]);
        let forms = Vec::from_iter(forms.iter().map(|form| regex_syntax::escape(form)));
        Pattern::regex(&forms.join("|"), case_sensitive)
    }

    /// Finds a regular expression, in the syntax of the `regex` crate. `^` and `$` are the ends of
    /// a string. Fails with `invalid`, naming the place, if it is empty or malformed.
    pub fn regex(regex: &str, case_sensitive: bool) -> Result<Pattern> {
        if regex.is_empty() {
            return Err(Error::invalid("there is no text to search for")
                .with_hint("give a word; to read every record, scan the logs"));
        }
        let mut parser = ParserBuilder::new().case_insensitive(!case_sensitive).build();
        let parsed = parser.parse(regex).map_err(|cause| malformed(regex, &cause))?;
        let regex = Regex::builder().build_from_hir(&parsed).map_err(|_| {
            Error::invalid("the search is too large to compile").with_hint("search for less")
        })?;
        Ok(Pattern { regex, prefilter: runs_of(&parsed).and_then(|runs| Prefilter::new(&runs)) })
    }

    /// The first string of a record that has a match, and the bytes of that string which match.
    pub fn find_in(&self, record: &str) -> Option<(String, Range<usize>)> {
        json::string_values(record.as_bytes()).find_map(|text| {
            let found = self.regex.find(&*text)?.range();
            Some((text.into_owned(), found))
        })
    }

    pub(in crate::log) fn is_in(&self, record: &[u8]) -> bool {
        self.may_be_in(record) && json::string_values(record).any(|it| self.regex.is_match(&*it))
    }

    /// False only if no record in these bytes can match.
    pub(in crate::log) fn may_be_in(&self, bytes: &[u8]) -> bool {
        (self.prefilter.as_ref())
            .is_none_or(|it| it.as_it_is.is_match(bytes) || it.escaped.is_match(bytes))
    }
}

fn malformed(regex: &str, cause: &regex_syntax::Error) -> Error {
    let (reason, offset) = match cause {
        regex_syntax::Error::Parse(it) => (it.kind().to_string(), it.span().start.offset),
        regex_syntax::Error::Translate(it) => (it.kind().to_string(), it.span().start.offset),
        other => (other.to_string(), 0),
    };
    let column = regex[..offset].chars().count() as u64 + 1;
    Error::invalid(format!("the regex is malformed at character {column}: {reason}"))
        .with_column(column)
        .with_hint("put a backslash before a sign that is meant as text, or search for plain text")
}

impl Prefilter {
    fn new(runs: &[Run]) -> Option<Prefilter> {
        let class = |choices: &Vec<char>| {
            let escapes = choices.iter().map(|c| format!(r"\x{{{:x}}}", u32::from(*c)));
            format!("[{}]", String::from_iter(escapes))
        };
        let spelt = runs.iter().map(|run| String::from_iter(run.iter().map(class)));
        let first_unit = |c: &char| format!("{:04x}", c.encode_utf16(&mut [0; 2])[0]);
        let units = Vec::from_iter(runs.iter().flatten().flatten().map(first_unit));
        Some(Prefilter {
            as_it_is: Regex::new(&Vec::from_iter(spelt).join("|")).ok()?,
            escaped: Regex::new(&format!(r"\\u(?i-u:{})", units.join("|"))).ok()?,
        })
    }
}

/// Runs of which every match has one, if there are such. The longer they are, the better.
fn runs_of(regex: &Hir) -> Option<Vec<Run>> {
    let parts = match regex.kind() {
        HirKind::Capture(group) => return runs_of(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => return runs_of(&repeated.sub),
        HirKind::Repetition(_) => return None,
        HirKind::Alternation(branches) => {
            return Some(branches.iter().map(runs_of).collect::<Option<Vec<_>>>()?.concat());
        }
        HirKind::Concat(parts) => &parts[..],
        _ => std::slice::from_ref(regex),
    };
    // An empty position ends a run.
    let (mut positions, mut candidates) = (Run::new(), Vec::new());
    for part in parts {
        match part.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(text) => {
                positions.extend(String::from_utf8_lossy(&text.0).chars().map(|c| vec![c]));
            }
            HirKind::Class(Class::Unicode(class)) => {
                let choices = class.iter().flat_map(|range| range.start()..=range.end());
                positions.push(choices.take(MAX_CHOICES + 1).collect());
            }
            HirKind::Class(Class::Bytes(_)) => positions.push(Vec::new()),
            _ => {
                positions.push(Vec::new());
                candidates.extend(runs_of(part));
            }
        }
    }
    // These have other escapes than `\u`, and U+FFFD stands for any lone surrogate.
    let has_other_spelling = |c: &char| matches!(c, '"' | '\\' | '/' | '\0'..' ' | '\u{fffd}');
    let ends_run = |choices: &Vec<char>| {
        !(1..=MAX_CHOICES).contains(&choices.len()) || choices.iter().any(has_other_spelling)
    };
    let runs = positions.split(ends_run).filter(|run| !run.is_empty());
    candidates.extend(runs.map(|run| vec![run[..run.len().min(MAX_RUN)].to_vec()]));
    candidates.into_iter().max_by_key(|runs| runs.iter().map(Vec::len).min())
}
