//! Strict JSON on bytes, without allocating: what logs are read with.

use super::scan::{self, Expected, Fault};
pub(crate) use super::walk::{find_bytes as find, skip_string, skip_value};
use crate::text::position::position_after;

/// Why bytes are not a whole value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// They are a valid beginning of one.
    Incomplete,
    /// No value goes on as they do at this offset.
    Invalid(usize),
    TooDeep,
}

/// Checks the value that follows any blanks at `start`, and gives its end.
///
/// Escapes of lone surrogates pass, because JavaScript writes them when it cuts an emoji.
pub(crate) fn scan_value(bytes: &[u8], start: usize) -> Result<usize, Stop> {
    scan::value::<false>(bytes, start).map_err(|fault| stop_at(fault, bytes))
}

/// As [`scan_value`], for a stored record, in which `NaN` and `Infinity` pass too.
pub(crate) fn scan_record(bytes: &[u8], start: usize) -> Result<usize, Stop> {
    scan::value_or::<false, true>(bytes, start).map_err(|fault| stop_at(fault, bytes))
}

fn stop_at(fault: Fault, bytes: &[u8]) -> Stop {
    match fault.expected {
        Expected::LessNesting => Stop::TooDeep,
        _ if fault.offset >= bytes.len() => Stop::Incomplete,
        _ => Stop::Invalid(fault.offset),
    }
}

/// The first thing in a document that we can read and `JSON.parse` cannot, and its line.
pub(crate) fn first_extension(file: &[u8]) -> Option<(&'static str, u64)> {
    if encoding_rs::Encoding::for_bom(file).is_some() {
        return Some(("a byte order mark", 1));
    }
    let at = match scan_value(file, 0) {
        Ok(end) => end + file[end..].iter().position(|byte| !byte.is_ascii_whitespace())?,
        Err(Stop::Invalid(at)) => at,
        Err(_) => return None,
    };
    let (what, before) = match file[at] {
        b'/' => ("a comment", &file[..at]),
        _ => ("a trailing comma", file[..at].trim_ascii_end()),
    };
    Some((what, position_after(&String::from_utf8_lossy(before)).0))
}
