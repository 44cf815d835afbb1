//! Stepping through JSON that has already been checked, with or without comments.
//!
//! On other bytes the answers mean nothing, but every function here still ends without a panic.

use std::borrow::Cow;
use std::collections::HashMap;
use std::iter;
use std::ops::Range;

use super::pointer::{Pointer, index_of};
use super::scan::plain_run;
use super::string::{decode, spells, string_of};

/// Where one member of an object, or item of an array, lies.
#[derive(Clone, Debug)]
pub(super) struct Child {
    /// With its quotes. Empty for an item.
    pub key: Range<usize>,
    pub value: Range<usize>,
}

/// The children of the object or array at the start of `bytes`, duplicates included.
pub(super) fn children(bytes: &[u8]) -> impl Iterator<Item = Child> {
    let open = skip_trivia(bytes, 0);
    let is_object = bytes.get(open) == Some(&b'{');
    let mut at = if is_object || bytes.get(open) == Some(&b'[') { open + 1 } else { bytes.len() };
    iter::from_fn(move || {
        let start = skip_trivia(bytes, at);
        if matches!(bytes.get(start)?, b'}' | b']') {
            return None;
        }
        let key = start..if is_object { skip_string(bytes, start) } else { start };
        let value_start =
            if is_object { skip_trivia(bytes, skip_trivia(bytes, key.end) + 1) } else { start };
        bytes.get(value_start)?;
        let value = value_start..skip_value(bytes, value_start);
        at = skip_trivia(bytes, value.end);
        at += usize::from(bytes.get(at) == Some(&b','));
        Some(Child { key, value })
    })
}

/// Each key, with its quotes, and its value. Nothing if `bytes` are not an object.
pub(super) fn member_bytes(bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let members = children(bytes).take_while(|child| !child.key.is_empty());
    members.map(|child| (&bytes[child.key], &bytes[child.value]))
}

/// Each item. Nothing if `bytes` are not an array.
pub(super) fn item_bytes(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    children(bytes).take_while(|child| child.key.is_empty()).map(|child| &bytes[child.value])
}

/// An object's keys, with their quotes, and values. Like `JSON.parse`, it gives a repeated key
/// its first position and its last value.
pub(crate) fn distinct_members(json: &str) -> Vec<(&str, &str)> {
    let mut members: Vec<(&str, &str)> = Vec::new();
    let mut positions = HashMap::new();
    for child in children(json.as_bytes()).take_while(|child| !child.key.is_empty()) {
        let (Some(key), Some(value)) = (json.get(child.key), json.get(child.value)) else { break };
        let position = *positions.entry(decode(key.as_bytes())).or_insert(members.len());
        match members.get_mut(position) {
            Some(member) => member.1 = value,
            None => members.push((key, value)),
        }
    }
    members
}

/// An object's keys and values, with repeated keys resolved.
pub(crate) fn members(json: &str) -> Vec<(Cow<'_, str>, &str)> {
    let members = distinct_members(json).into_iter();
    members.filter_map(|(key, value)| Some((string_of(key.as_bytes())?, value))).collect()
}

/// An array's items.
pub(crate) fn items(json: &str) -> Vec<&str> {
    let items = children(json.as_bytes()).take_while(|child| child.key.is_empty());
    items.filter_map(|child| json.get(child.value)).collect()
}

/// The value at `pointer`. Of repeated keys the last counts.
pub(crate) fn find<'a>(json: &'a str, pointer: &Pointer) -> Option<&'a str> {
    json.get(locate(json.as_bytes(), pointer.segments())?)
}

/// The value at `pointer`. Of repeated keys the last counts.
pub(crate) fn find_bytes<'a>(bytes: &'a [u8], pointer: &Pointer) -> Option<&'a [u8]> {
    bytes.get(locate(bytes, pointer.segments())?)
}

pub(super) fn locate(bytes: &[u8], segments: &[String]) -> Option<Range<usize>> {
    locate_child(bytes, segments).map(|child| child.value)
}

pub(super) fn locate_child(bytes: &[u8], segments: &[String]) -> Option<Child> {
    let start = skip_trivia(bytes, 0);
    let mut found = Child { key: start..start, value: start..bytes.trim_ascii_end().len() };
    for segment in segments {
        let parent = bytes.get(found.value.clone())?;
        let Child { key, value } = match parent.first()? {
            b'{' => children(parent)
                .filter(|child| spells(&parent[child.key.clone()], segment.as_bytes()))
                .last()?,
            b'[' => children(parent).nth(index_of(segment)?)?,
            _ => return None,
        };
        let offset = found.value.start;
        let [key, value] = [key, value].map(|range| offset + range.start..offset + range.end);
        found = Child { key, value };
    }
    Some(found)
}

/// The value that starts at the offset `at` of `json`.
pub(crate) fn value_at(json: &str, at: usize) -> &str {
    json.get(at..skip_value(json.as_bytes(), at)).unwrap_or_default()
}

/// Whether `text` begins as a document of settings does: with a brace, or with only comments.
/// A template's `{{` or `{%` does not count.
pub(crate) fn starts_object(text: &str) -> bool {
    match &text.as_bytes()[skip_trivia(text.as_bytes(), 0)..] {
        [b'{', next, ..] => !b"{%#\\".contains(next),
        rest => rest.is_empty() || rest == b"{",
    }
}

/// How many objects and arrays lie inside each other in strict `json`.
pub(crate) fn depth_of(json: &[u8]) -> usize {
    let (mut at, mut depth, mut deepest) = (0, 0usize, 0);
    while let Some(byte) = json.get(at) {
        match byte {
            b'"' => at = skip_string(json, at) - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
        at += 1;
    }
    deepest
}

/// The end of the value that starts at `start`.
#[inline]
pub(crate) fn skip_value(bytes: &[u8], start: usize) -> usize {
    match bytes.get(start) {
        None => bytes.len(),
        Some(b'"') => skip_string(bytes, start),
        Some(b'{' | b'[') => skip_container(bytes, start),
        Some(_) => bytes[start + 1..]
            .iter()
            .position(|byte| matches!(byte, b',' | b'}' | b']' | b'/' | ..=b' '))
            .map_or(bytes.len(), |length| start + 1 + length),
    }
}

fn skip_container(bytes: &[u8], open: usize) -> usize {
    let mut depth = 1usize;
    let mut at = open + 1;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = skip_string(bytes, at) - 1,
            b'/' => at = skip_comment(bytes, at).map_or(at, |end| end - 1),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

/// The end of the string whose opening quote is at `quote`.
#[inline]
pub(crate) fn skip_string(bytes: &[u8], quote: usize) -> usize {
    let at = plain_run(bytes, quote + 1).0;
    match bytes.get(at) {
        Some(b'"') => return at + 1,
        Some(_) => {}
        None => return bytes.len(),
    }
    // A string with one escape is likely to have many, and few of them are quotes.
    let is_end = |end: &usize| {
        bytes[at..*end].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0
    };
    let mut quotes = memchr::memchr_iter(b'"', &bytes[at..]).map(|found| at + found);
    quotes.find(is_end).map_or(bytes.len(), |end| end + 1)
}

/// The end of the blanks and comments at `at`.
#[inline]
pub(super) fn skip_trivia(bytes: &[u8], mut at: usize) -> usize {
    loop {
        match bytes.get(at) {
            Some(b' ' | b'\t' | b'\r' | b'\n') => at += 1,
            Some(b'/') if let Some(end) = skip_comment(bytes, at) => at = end,
            _ => return at,
        }
    }
}

/// The end of the whole comment at `at`, if there is one. A line's end is not part of it.
pub(super) fn skip_comment(bytes: &[u8], at: usize) -> Option<usize> {
    let body = at + 2;
    match bytes.get(at..body)? {
        b"//" => {
            Some(memchr::memchr2(b'\n', b'\r', &bytes[body..]).map_or(bytes.len(), |n| body + n))
        }
        b"/*" => memchr::memmem::find(&bytes[body..], b"*/").map(|length| body + length + 2),
        _ => None,
    }
}
