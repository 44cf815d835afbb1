//! What Bun reads from a `.env` file, so that an edit can choose a spelling that it understands.
//!
//! Unlike the standard grammar, a backslash keeps any quote from closing, and stays in the value.
//! Only `\n` and `\r` in double quotes are escapes. Any `#` ends a value that has no quotes.

use super::{edit, is_key_byte};

/// Bun trims bytes, so it also takes the last byte of a no-break space or of `à`.
const WHITESPACE: &[u8] = b" \t\n\r\x0b\x0c\xa0";

/// An app that reads its files with Bun.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bun {
    /// Bun expands `$NAME` in the working directory's files, inside any quotes too.
    pub expands: bool,
}

impl Bun {
    /// Whether `key` has exactly `value` for this reader.
    pub(super) fn reads(self, file: &[u8], key: &str, value: &str) -> bool {
        !self.would_expand(value) && last_value(file, key).is_some_and(|it| it == value.as_bytes())
    }

    /// Bun's releases differ on a quote inside the same quotes, so no spelling has one.
    pub(super) fn spellings(value: &str) -> Vec<String> {
        let mut all = edit::spellings(value);
        all.extend([format!("`{value}`"), value.to_owned()]);
        all.retain(|it| !it.starts_with(|c| "'\"`".contains(c) && value.contains(c)));
        all
    }

    pub(super) fn would_expand(self, value: &str) -> bool {
        self.expands && value.find('$').is_some_and(|at| at + 1 < value.len())
    }
}

fn last_value(mut rest: &[u8], wanted: &str) -> Option<Vec<u8>> {
    let (mut found, mut unclosed) = (None, Vec::new());
    while !rest.is_empty() {
        rest = trim_start(rest);
        let exported = rest.strip_prefix(b"export").filter(|it| trim_start(it).len() < it.len());
        let Some((key, after)) = exported.map(trim_start).and_then(key_at).or_else(|| key_at(rest))
        else {
            rest = &rest[rest.iter().position(is_line_end).unwrap_or(rest.len())..];
            continue;
        };
        let value;
        (value, rest) = quoted(trim_start(after), &mut unclosed).unwrap_or_else(|| bare(after));
        if key == wanted.as_bytes() {
            found = Some(value);
        }
    }
    found
}

/// The key that `text` starts with, and what follows its separator.
fn key_at(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (key, rest) = text.split_at(text.iter().take_while(|byte| is_key_byte(**byte)).count());
    match trim_start(rest) {
        _ if key.is_empty() => None,
        [b'=', after @ ..] => Some((key, after)),
        [b':', blank, after @ ..] if WHITESPACE.contains(blank) => Some((key, after)),
        _ => None,
    }
}

/// `unclosed` has the quotes that were searched for in vain, which keeps the scan linear.
fn quoted<'a>(text: &'a [u8], unclosed: &mut Vec<u8>) -> Option<(Vec<u8>, &'a [u8])> {
    let quote = *text.first().filter(|it| b"'\"`".contains(it) && !unclosed.contains(it))?;
    let (mut value, mut rest) = (Vec::new(), &text[1..]);
    loop {
        let (bytes, len): (&[u8], _) = match rest {
            [] => break,
            [b'\\', b'n', ..] if quote == b'"' => (b"\n", 2),
            [b'\\', b'r', ..] if quote == b'"' => (b"\r", 2),
            [b'\\', _, ..] => (&rest[..2], 2),
            [b'\r', b'\n', ..] => (b"\n", 2),
            [b'\r', ..] => (b"\n", 1),
            [first, after @ ..] if *first == quote && ends_value(after) => {
                return Some((value, after));
            }
            // Bun skips what follows a quote that does not close the value.
            [first, _, ..] if *first == quote => (&rest[..2], 2),
            _ => (&rest[..1], 1),
        };
        value.extend(bytes);
        rest = &rest[len..];
    }
    unclosed.push(quote);
    None
}

fn ends_value(after: &[u8]) -> bool {
    let next = after.iter().find(|byte| is_line_end(byte) || !WHITESPACE.contains(byte));
    next.is_none_or(|byte| *byte == b'#' || is_line_end(byte))
}

fn bare(text: &[u8]) -> (Vec<u8>, &[u8]) {
    let end = text.iter().position(|byte| *byte == b'#' || is_line_end(byte));
    let (value, rest) = text.split_at(end.unwrap_or(text.len()));
    let value = trim_start(value);
    let blanks = value.iter().rev().take_while(|byte| WHITESPACE.contains(byte)).count();
    (value[..value.len() - blanks].to_vec(), rest)
}

fn trim_start(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| WHITESPACE.contains(byte)).count()..]
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
