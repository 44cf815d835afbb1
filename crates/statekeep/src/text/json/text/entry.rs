//! One member or item, with the blanks and comments that belong to it.

use std::ops::Range;
use std::sync::Arc;

use super::node::{Node, SourceText};
use super::trivia::breaks;
use crate::text::json::walk::{skip_string, skip_trivia, skip_value};

/// The fields up to `trail`, in order, are the entry's text.
#[derive(Clone)]
pub(super) struct Entry {
    /// Starts with the previous line's end, if the entry has a line of its own.
    pub lead: String,
    /// With its quotes. Empty for an item, as is `colon`.
    pub key: String,
    pub colon: String,
    pub value: Node,
    pub before_comma: String,
    pub has_comma: bool,
    /// The rest of the line, if nothing but blanks and comments is on it.
    pub trail: String,
    /// Where it started in the text as that was read. `None` for a new entry.
    pub origin: Option<usize>,
}

impl Entry {
    pub fn write(&self, out: &mut String) {
        out.extend([&self.lead, &self.key, &self.colon].map(String::as_str));
        self.value.write(out);
        out.extend([
            self.before_comma.as_str(),
            if self.has_comma { "," } else { "" },
            &self.trail,
        ]);
    }
}

/// An entry that no edit has touched. It is small because a container may have millions.
#[derive(Clone, Copy)]
pub(super) struct Span {
    start: u32,
    value_end: u32,
    end: u32,
}

impl Span {
    /// The entry whose lead starts at `start`, unless the container closes first.
    pub fn at(text: &str, start: usize, is_member: bool) -> Option<Span> {
        let bytes = text.as_bytes();
        if matches!(bytes[skip_trivia(bytes, start)], b'}' | b']') {
            return None;
        }
        let mut span = Span { start: start as u32, value_end: 0, end: 0 };
        let value_end = skip_value(bytes, span.value_start(text, is_member));
        let next = skip_trivia(bytes, value_end);
        let end = match bytes[next] {
            b',' => rest_of_line(text, next + 1).unwrap_or(next + 1),
            _ => rest_of_line(text, value_end).unwrap_or(text[..next].trim_ascii_end().len()),
        };
        (span.value_end, span.end) = (value_end as u32, end as u32);
        Some(span)
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn lead(self, text: &str) -> &str {
        &text[self.start as usize..self.key_range(text, false).start]
    }

    pub fn key(self, text: &str) -> &str {
        &text[self.key_range(text, true)]
    }

    pub fn value(self, source: &Arc<SourceText>, is_member: bool) -> Node {
        let range = self.value_start(&source.text, is_member)..self.value_end as usize;
        Node::Written { source: source.clone(), range }
    }

    pub fn entry(self, source: &Arc<SourceText>, is_member: bool) -> Entry {
        let text = &source.text;
        let key = self.key_range(text, is_member);
        let after = &text[self.value_end as usize..self.end as usize];
        let (before_comma, rest) = after.split_at(skip_trivia(after.as_bytes(), 0));
        let ends_line = text[self.end as usize..].starts_with(['\r', '\n']);
        let (before_comma, trail) = match rest.strip_prefix(',') {
            Some(trail) => (before_comma, trail),
            None if ends_line => ("", after),
            None => (after, ""),
        };
        Entry {
            lead: self.lead(text).to_owned(),
            key: text[key.clone()].to_owned(),
            colon: text[key.end..self.value_start(text, is_member)].to_owned(),
            value: self.value(source, is_member),
            before_comma: before_comma.to_owned(),
            has_comma: !rest.is_empty(),
            trail: trail.to_owned(),
            origin: Some(self.start as usize),
        }
    }

    fn key_range(self, text: &str, is_member: bool) -> Range<usize> {
        let start = skip_trivia(text.as_bytes(), self.start as usize);
        start..if is_member { skip_string(text.as_bytes(), start) } else { start }
    }

    fn value_start(self, text: &str, is_member: bool) -> usize {
        let (bytes, key) = (text.as_bytes(), self.key_range(text, is_member));
        if is_member { skip_trivia(bytes, skip_trivia(bytes, key.end) + 1) } else { key.start }
    }
}

/// Where the line ends, if only blanks and comments stand between `at` and there.
pub(super) fn rest_of_line(text: &str, at: usize) -> Option<usize> {
    breaks(&text[at..skip_trivia(text.as_bytes(), at)]).next().map(|length| at + length)
}
