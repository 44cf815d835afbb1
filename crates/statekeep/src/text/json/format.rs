//! Strict JSON out of checked text, in its own order and spelling.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use super::MAX_DOCUMENT_BYTES;
use super::string::decode;
use super::value::Kind;
use super::walk::{distinct_members, items, skip_string, skip_trivia};

/// Appends `json` without the blanks, comments and trailing commas between its tokens.
pub(crate) fn compact(json: &[u8], out: &mut Vec<u8>) {
    let (mut at, mut copied) = (0, 0);
    while let Some(byte) = json.get(at) {
        let next = match byte {
            b'"' => {
                at = skip_string(json, at);
                continue;
            }
            b',' if matches!(json.get(skip_trivia(json, at + 1)), Some(b'}' | b']')) => at + 1,
            b' ' | b'\t' | b'\r' | b'\n' | b'/' => skip_trivia(json, at).max(at + 1),
            _ => {
                at += 1;
                continue;
            }
        };
        out.extend_from_slice(&json[copied..at]);
        (at, copied) = (next, next);
    }
    out.extend_from_slice(&json[copied..]);
}

/// `json` made compact, with repeated keys resolved.
pub(super) fn plain(json: &str) -> String {
    let mut bytes = Vec::with_capacity(json.len());
    compact(json.as_bytes(), &mut bytes);
    let json = String::from_utf8(bytes).expect("only whole comments and ASCII were dropped");
    if !may_repeat_keys(json.as_bytes()) {
        return json;
    }
    let mut out = String::with_capacity(json.len());
    write_distinct(&json, &mut out);
    out
}

/// One pass over compact JSON, which spares nearly every text the slower rewrite.
pub(super) fn may_repeat_keys(json: &[u8]) -> bool {
    let (mut hashes, mut object_starts) = (Vec::new(), Vec::new());
    let mut at = 0;
    while let Some(byte) = json.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => {
                at = skip_string(json, start);
                if json.get(at) == Some(&b':') {
                    hashes.push(xxh3_64(&decode(&json[start..at])));
                }
            }
            b'{' => object_starts.push(hashes.len()),
            b'}' => {
                let first = object_starts.pop().unwrap_or(0);
                hashes[first..].sort_unstable();
                if hashes[first..].windows(2).any(|pair| pair[0] == pair[1]) {
                    return true;
                }
                hashes.truncate(first);
            }
            _ => {}
        }
    }
    false
}

fn write_distinct(json: &str, out: &mut String) {
    match Kind::of(json.as_bytes()) {
        Kind::Object => write_list(['{', '}'], distinct_members(json), out, |(key, value), out| {
            out.extend([key, ":"]);
            write_distinct(value, out);
        }),
        Kind::Array => write_list(['[', ']'], items(json), out, write_distinct),
        _ => out.push_str(json),
    }
}

fn write_list<T>(
    [open, close]: [char; 2],
    children: impl IntoIterator<Item = T>,
    out: &mut String,
    mut write_child: impl FnMut(T, &mut String),
) {
    out.push(open);
    for (position, child) in children.into_iter().enumerate() {
        if position > 0 {
            out.push(',');
        }
        write_child(child, out);
    }
    out.push(close);
}

/// `stored` with `defaults` under it, object by object. Stored keys come first, in their order.
pub(crate) fn overlay(defaults: &str, stored: &str) -> String {
    let mut out = String::with_capacity(defaults.len() + stored.len());
    write_overlay(&plain(defaults), stored, &mut out);
    out
}

fn write_overlay(defaults: &str, stored: &str, out: &mut String) {
    if [defaults, stored].iter().any(|json| Kind::of(json.as_bytes()) != Kind::Object) {
        return out.push_str(stored);
    }
    let defaults = distinct_members(defaults);
    let mut unused: HashMap<_, _> =
        defaults.iter().map(|&(key, value)| (decode(key.as_bytes()), value)).collect();
    let mut members: Vec<_> = distinct_members(stored)
        .into_iter()
        .map(|(key, value)| (key, unused.remove(&decode(key.as_bytes())), value))
        .collect();
    let others = defaults.iter().filter(|(key, _)| unused.contains_key(&decode(key.as_bytes())));
    members.extend(others.map(|&(key, value)| (key, None, value)));
    write_list(['{', '}'], members, out, |(key, default, value), out| {
        out.extend([key, ":"]);
        write_overlay(default.unwrap_or("null"), value, out);
    });
}

/// How to space out JSON that we write.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spacing<'a> {
    /// A colon with the blanks around it.
    pub colon: &'a str,
    pub lines: Lines<'a>,
}

/// Whether each member and item gets a line of its own.
#[derive(Clone, Copy, Debug)]
pub(super) enum Lines<'a> {
    One { after_comma: &'a str, inside_braces: &'a str },
    Many { line_end: &'a str, margin: &'a str, indent: &'a str, trailing_commas: bool },
}

/// `json` indented by two spaces, without a final line end.
pub(crate) fn pretty(json: &str) -> String {
    let lines = Lines::Many { line_end: "\n", margin: "", indent: "  ", trailing_commas: false };
    spaced(json, Spacing { colon: ": ", lines }, 4 * MAX_DOCUMENT_BYTES)
}

/// Strict `json`, spaced anew. It is left as it is if it would grow past `max_bytes`, as deep
/// nesting can make it.
pub(super) fn spaced(json: &str, spacing: Spacing, max_bytes: usize) -> String {
    let bytes = json.as_bytes();
    let mut out = String::with_capacity(json.len() + json.len() / 2);
    let gap = |token: u8, depth: usize, out: &mut String| match spacing.lines {
        Lines::One { after_comma, .. } if token == b',' => out.push_str(after_comma),
        Lines::One { inside_braces, .. } if b"{}".contains(&token) => out.push_str(inside_braces),
        Lines::One { .. } => {}
        Lines::Many { line_end, margin, indent, trailing_commas } => {
            if trailing_commas && b"}]".contains(&token) {
                out.push(',');
            }
            out.extend([line_end, margin]);
            out.extend(std::iter::repeat_n(indent, depth));
        }
    };
    let mut depth = 0usize;
    let mut at = skip_trivia(bytes, 0);
    while let Some(&token) = bytes.get(at) {
        let end = if token == b'"' { skip_string(bytes, at) } else { at + 1 };
        let mut next = skip_trivia(bytes, end);
        match token {
            b'{' | b'[' if matches!(bytes.get(next), Some(b'}' | b']')) => {
                out.extend([token, bytes[next]].map(char::from));
                next = skip_trivia(bytes, next + 1);
            }
            b'{' | b'[' | b',' => {
                depth += usize::from(token != b',');
                out.push(char::from(token));
                gap(token, depth, &mut out);
            }
            b'}' | b']' => {
                depth = depth.saturating_sub(1);
                gap(token, depth, &mut out);
                out.push(char::from(token));
            }
            b':' => out.push_str(spacing.colon),
            _ => out.push_str(json.get(at..end).unwrap_or_default()),
        }
        if out.len() > max_bytes {
            return json.to_owned();
        }
        at = next;
    }
    out
}
