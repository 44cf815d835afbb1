//! Questions about the blanks and comments between two tokens.

use crate::text::json::walk::skip_comment;

const BREAKS: [char; 2] = ['\r', '\n'];

pub(super) fn has_comment(trivia: &str) -> bool {
    trivia.contains('/')
}

pub(super) fn starts_with_break(trivia: &str) -> bool {
    trivia.starts_with(BREAKS)
}

/// The blanks before the first comment.
pub(super) fn leading_space(trivia: &str) -> &str {
    &trivia[..trivia.len() - trivia.trim_ascii_start().len()]
}

/// Where each line end starts, leaving out those inside block comments.
pub(super) fn breaks(trivia: &str) -> impl Iterator<Item = usize> {
    let bytes = trivia.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        while !matches!(bytes.get(at)?, b'\r' | b'\n') {
            at = skip_comment(bytes, at).unwrap_or(at + 1);
        }
        let start = at;
        at += if bytes[at..].starts_with(b"\r\n") { 2 } else { 1 };
        Some(start)
    })
}

/// The indentation of the last line, if there is more than one.
pub(super) fn margin(trivia: &str) -> Option<&str> {
    Some(leading_space(trivia[breaks(trivia).last()?..].trim_start_matches(BREAKS)))
}

/// Whether the next token would be commented out, unless a line end comes first.
pub(super) fn ends_in_line_comment(trivia: &str) -> bool {
    let bytes = trivia.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        let end = skip_comment(bytes, at).unwrap_or(at + 1);
        if end == bytes.len() {
            return bytes[at..].starts_with(b"//");
        }
        at = end;
    }
    false
}

/// `text` with the indentation `from` changed to `to` on each line after the first.
pub(super) fn reindented(text: &str, from: &str, to: &str) -> String {
    let mut lines = text.split_inclusive(BREAKS);
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, |out, line| match line.strip_prefix(from) {
        Some(rest) if !starts_with_break(line) => out + to + rest,
        _ => out + line,
    })
}
