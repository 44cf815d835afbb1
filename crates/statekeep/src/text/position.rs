//! Lines and columns, as an editor counts them.

use crate::error::Error;

/// Places `error` at the end of `before`, which is all the text that precedes the fault.
pub(super) fn place_after(before: &str, error: Error) -> Error {
    let (line, column) = position_after(before);
    error.with_line(line).with_column(column)
}

/// The line and column, both from 1, of what follows `before`.
pub(super) fn position_after(before: &str) -> (u64, u64) {
    let count = |line_end: &str| before.matches(line_end).count() as u64;
    let line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
    (count("\n") + count("\r") - count("\r\n") + 1, line.chars().count() as u64 + 1)
}
