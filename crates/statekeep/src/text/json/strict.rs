//! Strict JSON on bytes, without allocating: what logs are read with.

use super::scan::{self, Expected, Fault};
pub(crate) use super::walk::{find_bytes as find, skip_string};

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
