//! Checking text that a person may have typed, and saying what is wrong with it.
//!
//! No message quotes the text, which may be a secret.

use std::ops::Range;

use super::format::plain;
use super::pointer::Pointer;
use super::scan::{self, Expected, Fault};
use super::walk::{locate_child, skip_trivia};
use super::{MAX_DEPTH, MAX_DOCUMENT_BYTES};
use crate::error::{Code, Error, Result};
use crate::text::encoding::decode_text;
use crate::text::position::{place_after, position_after};

/// Text with a BOM, comments, trailing commas or repeated keys, as compact strict JSON.
pub(crate) fn normalize(text: &str) -> Result<String> {
    check_size(text.len())?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    Ok(plain(&text[check(text)?]))
}

/// As [`normalize`], for the bytes of a file.
pub(crate) fn normalize_bytes(bytes: &[u8]) -> Result<String> {
    check_size(bytes.len())?;
    let text = decode_text(bytes)?;
    Ok(plain(&text[check(&text)?]))
}

pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_DOCUMENT_BYTES {
        return Ok(());
    }
    let message = format!("the JSON is larger than {} MiB", MAX_DOCUMENT_BYTES >> 20);
    Err(Error::new(Code::TooLarge, message)
        .with_hint("split it into several documents, or keep what grows in a log"))
}

/// The line and column of the key, or else the value, at `pointer` in text that is valid.
pub(crate) fn position_of(text: &str, pointer: &Pointer) -> Option<(u64, u64)> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let start = locate_child(text.as_bytes(), pointer.segments())?.key.start;
    text.get(..start).map(position_after)
}

/// Checks that `text` is one value, and tells where among the blanks and comments it lies.
pub(super) fn check(text: &str) -> Result<Range<usize>> {
    let bytes = text.as_bytes();
    let start = skip_trivia(bytes, 0);
    let end = scan::value::<true>(bytes, start).map_err(|fault| explain(text, fault))?;
    match skip_trivia(bytes, end) {
        offset if offset == bytes.len() => Ok(start..end),
        offset => Err(explain(text, Fault { offset, expected: Expected::Nothing })),
    }
}

pub(super) fn too_deep() -> Error {
    Error::new(Code::TooDeep, format!("the JSON is nested more than {MAX_DEPTH} levels deep"))
        .with_hint("use a flatter structure")
}

fn explain(text: &str, Fault { offset, expected }: Fault) -> Error {
    let (before, rest) = text.split_at(text.floor_char_boundary(offset));
    let (before, message, hint) = match expected {
        Expected::LessNesting => return place_after(before, too_deep()),
        _ if skip_trivia(text.as_bytes(), 0) == text.len() => (
            before,
            "there is no JSON value",
            "check that this is the right input; an empty document is `{}`",
        ),
        _ if rest.is_empty() => (
            before,
            "the JSON ends too early",
            "close every string, object and array; the text may have been cut short",
        ),
        Expected::Literal => {
            let word_start = before.trim_end_matches(|c: char| c.is_ascii_lowercase());
            (word_start, wanted(expected), remedy(expected))
        }
        Expected::ClosingQuote | Expected::Escape if !rest.starts_with('\0') => {
            (before, wanted(expected), remedy(expected))
        }
        _ => (before, wanted(expected), remedy_for_habit(rest).unwrap_or(remedy(expected))),
    };
    place_after(before, Error::invalid(message).with_hint(hint))
}

fn wanted(expected: Expected) -> &'static str {
    match expected {
        Expected::Value | Expected::Literal | Expected::LessNesting => "expected a JSON value",
        Expected::Key => "expected a key in double quotes",
        Expected::Colon => "expected `:` after the key",
        Expected::CommaOrBrace => "expected `,` or `}`",
        Expected::CommaOrBracket => "expected `,` or `]`",
        Expected::Digit => "expected a digit",
        Expected::Escape => "a string has an unknown escape",
        Expected::ClosingQuote => "a string holds a line break or another control character",
        Expected::Utf8 => "the text is not UTF-8",
        Expected::Nothing => "there is more text after the JSON value",
    }
}

fn remedy(expected: Expected) -> &'static str {
    match expected {
        Expected::Value | Expected::Literal | Expected::LessNesting => {
            "write a string in double quotes, a number, an object, an array, true, false or null"
        }
        Expected::Key => "put the key in double quotes, or remove a stray comma",
        Expected::Colon => "write each member as \"key\": value",
        Expected::CommaOrBrace | Expected::CommaOrBracket => {
            "a comma or a closing bracket is missing before this, or a quote is not escaped"
        }
        Expected::Digit => "write numbers like 1, -0.5 or 2e10",
        Expected::Escape => r"write `\\` for a backslash, as in a Windows path",
        Expected::ClosingQuote => r"close the string, or write `\n` for a break and `\t` for a tab",
        Expected::Utf8 => "save the file as UTF-8",
        Expected::Nothing => "a document is one value; put several in an array, or in a log",
    }
}

/// Knows what other languages, word processors, merges and crashes leave in JSON.
pub(crate) fn remedy_for_habit(rest: &str) -> Option<&'static str> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| rest.starts_with(prefix));
    Some(match rest.chars().next()? {
        '\0' => "NUL bytes come from a crash, or from UTF-16 saved without a byte order mark",
        _ if starts(&["```"]) => "remove the Markdown fence around the JSON",
        '\'' | '`' | '“' | '”' | '‘' | '’' => "use straight double quotes",
        '#' => "start a comment with `//`",
        _ if starts(&["/*"]) => "close the comment with `*/`",
        _ if starts(&["<<<<<<<", "=======", ">>>>>>>"]) => "resolve the merge conflict",
        _ if starts(&["NaN", "Infinity"]) => "JSON has no NaN or Infinity; use null or a string",
        _ if starts(&["True", "False", "None"]) => "write true, false or null, in lower case",
        invisible if invisible.is_whitespace() && !invisible.is_ascii() => INVISIBLE,
        '\u{feff}' | '\u{200b}' => INVISIBLE,
        _ => return None,
    })
}

const INVISIBLE: &str = "an invisible character stands here; replace it with a plain space";
