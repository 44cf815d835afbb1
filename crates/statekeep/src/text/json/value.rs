//! What JSON text means, whatever its spelling.

use std::cmp::Ordering;

use super::MAX_DEPTH;
use super::number::Decimal;
use super::string::decode;
use super::walk::{item_bytes, member_bytes};

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub fn of(json: &[u8]) -> Kind {
        match json.trim_ascii_start().first() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Bool,
            Some(b'-' | b'0'..=b'9') => Kind::Number,
            _ => Kind::Null,
        }
    }

    /// The kind as a message names it.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Null => "null",
            Kind::Bool => "a boolean",
            Kind::Number => "a number",
            Kind::String => "a string",
            Kind::Array => "an array",
            Kind::Object => "an object",
        }
    }
}

/// Whether two texts are the same value: key order, escapes and number spelling aside.
pub(crate) fn equal(a: &[u8], b: &[u8]) -> bool {
    if a == b {
        return true;
    }
    match Kind::of(a) {
        kind if kind != Kind::of(b) => false,
        Kind::Number | Kind::String => compare(a, b) == Some(Ordering::Equal),
        Kind::Null | Kind::Bool => a.trim_ascii() == b.trim_ascii(),
        Kind::Array | Kind::Object => {
            let (mut left, mut right) = (Vec::new(), Vec::new());
            canonical(a, &mut left);
            canonical(b, &mut right);
            left == right
        }
    }
}

/// Orders two numbers by value, or two strings by code point.
pub(crate) fn compare(a: &[u8], b: &[u8]) -> Option<Ordering> {
    let (a, b) = (a.trim_ascii(), b.trim_ascii());
    match (Kind::of(a), Kind::of(b)) {
        // JSON has no leading zeros, so of two whole numbers the longer is the larger.
        (Kind::Number, Kind::Number) if a.iter().chain(b).all(u8::is_ascii_digit) => {
            Some(a.len().cmp(&b.len()).then_with(|| a.iter().cmp(b)))
        }
        (Kind::Number, Kind::Number) => Some(Decimal::parse(a).compare(&Decimal::parse(b))),
        (Kind::String, Kind::String) => Some(decode(a).cmp(&decode(b))),
        _ => None,
    }
}

/// Appends bytes that are equal exactly for equal values. They are for hashing, and not JSON.
pub(crate) fn canonical(json: &[u8], out: &mut Vec<u8>) {
    write_canonical(json.trim_ascii(), MAX_DEPTH, out);
}

fn write_canonical(json: &[u8], levels_left: usize, out: &mut Vec<u8>) {
    match Kind::of(json) {
        Kind::Number => Decimal::parse(json).write_canonical(out),
        Kind::String => write_content(&decode(json), out),
        Kind::Array if levels_left > 0 => {
            out.push(b'[');
            for item in item_bytes(json) {
                write_canonical(item, levels_left - 1, out);
                out.push(b',');
            }
            out.push(b']');
        }
        Kind::Object if levels_left > 0 => {
            let mut members: Vec<_> = member_bytes(json).map(|(k, v)| (decode(k), v)).collect();
            // After a stable sort from back to front, the duplicate that counts comes first.
            members.reverse();
            members.sort_by(|a, b| a.0.cmp(&b.0));
            members.dedup_by(|a, b| a.0 == b.0);
            out.push(b'{');
            for (key, value) in members {
                write_content(&key, out);
                write_canonical(value, levels_left - 1, out);
                out.push(b',');
            }
            out.push(b'}');
        }
        _ => out.extend_from_slice(json),
    }
}

/// Ends the content with a byte that WTF-8 never holds, so that it needs no escapes.
fn write_content(content: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(content);
    out.push(0xff);
}
