//! The end of a log, which must be the end of a line before anything is appended.

use std::io;

use super::{Blocks, lines_of, split};
use crate::platform::disk::File;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tail {
    pub len: u64,
    /// Where the last line starts if it has no LF, else the file's length.
    pub line_start: u64,
    /// Where the bytes start that belong to no whole record.
    pub fragment_start: u64,
    pub lacks_line_end: bool,
}

impl Tail {
    pub fn of(file: &dyn File, len: u64) -> io::Result<Tail> {
        let mut tail = Tail { len, line_start: len, fragment_start: len, lacks_line_end: false };
        let mut last = [b'\n'];
        file.read_at(&mut last, len.saturating_sub(1))?;
        let mut blocks = Blocks::new(0..len);
        let block = if last == [b'\n'] { None } else { blocks.next_back(file)? };
        let Some(block) = block else { return Ok(tail) };
        let line = lines_of(blocks.bytes()).last().unwrap_or_default();
        tail.line_start = block.span.start + line.start as u64;
        let found = split(&blocks.bytes()[line]);
        let record_end = found.records().last().map(|record| record.end as u64);
        tail.lacks_line_end = block.oversized || record_end.is_some();
        if found.damage.is_some() {
            tail.fragment_start = tail.line_start + record_end.unwrap_or(0);
        } else if !tail.lacks_line_end {
            // Blanks or a BOM, which the next record may follow.
            tail.line_start = len;
        }
        Ok(tail)
    }

    pub fn is_torn(&self) -> bool {
        self.fragment_start < self.len
    }
}
