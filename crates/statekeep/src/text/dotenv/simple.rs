//! The simple grammar: no escapes, no inline comments and no values over several lines.

use std::borrow::Cow;

use super::bytes::{Line, skip_blanks, text_of, trim_end};
use super::is_key;
use super::note::Remark;
use super::sheet::{Input, Sheet, State};

/// As JavaScript's `trim`, since that is what reads these files elsewhere.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c == '\u{feff}' || c.is_whitespace() && c != '\u{85}')
}

pub(super) fn scan(text: &[u8], sheet: &mut Sheet) {
    let (mut at, mut number) = (0, 0);
    while at < text.len() {
        let line = Line::at(text, at);
        (at, number) = (line.next, number + 1);
        let content = text_of(&text[line.range()]);
        if trim(&content).is_empty() || trim(&content).starts_with('#') {
            continue;
        }
        let halves = content.split_once('=').map(|(key, value)| (trim(key), trim(value)));
        let equals = memchr::memchr(b'=', &text[line.range()]);
        let (Some((key, value)), Some(equals)) = (halves.filter(|(key, _)| is_key(key)), equals)
        else {
            sheet.note(
                if content.contains('\0') { Remark::Nul } else { Remark::BadLine },
                number,
                None,
            );
            continue;
        };
        let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        let literal = inside('\'');
        let value = literal.or_else(|| inside('"')).unwrap_or(value);
        let span = trim_end(text, skip_blanks(text, line.start + equals + 1)..line.end);
        let index = sheet.assign(key, value, number, Input { lines: line.start..at, value: span });
        if sheet.dialect.expand && literal.is_none() && value.contains('$') {
            sheet.assignments[index].state = State::Template;
        }
        if matches!(content, Cow::Owned(_)) {
            sheet.note(Remark::NotUtf8, number, Some(index));
        }
    }
}
