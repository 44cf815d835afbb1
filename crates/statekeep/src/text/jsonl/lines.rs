//! Reading whole lines from either end of a file, in bounded memory.

use std::io;
use std::ops::Range;

use memchr::{memchr, memrchr};

use super::MAX_RECORD_BYTES;
use crate::platform::disk::File;

/// Reads start small, so that fetching one record stays cheap, and grow to this.
const FIRST_READ_BYTES: u64 = 512;
const LARGEST_READ_BYTES: u64 = 128 << 10;
/// A record, with room for a BOM and a line end.
const MAX_LINE_BYTES: u64 = MAX_RECORD_BYTES as u64 + 8;

/// Takes runs of whole lines off a range of a file.
pub(crate) struct Blocks {
    pub range: Range<u64>,
    buffer: Vec<u8>,
    filled: Range<usize>,
    read_bytes: u64,
    largest_read: u64,
}

/// Where a run of lines lies. The last line of the range may lack its LF.
pub(crate) struct Block {
    pub span: Range<u64>,
    /// It is one line that is too long to hold, so its bytes are empty.
    pub oversized: bool,
}

impl Blocks {
    pub fn new(range: Range<u64>) -> Blocks {
        let (read_bytes, largest_read) = (FIRST_READ_BYTES, LARGEST_READ_BYTES);
        Blocks { range, buffer: Vec::new(), filled: 0..0, read_bytes, largest_read }
    }

    pub fn expect_all(&mut self) {
        self.read_bytes = LARGEST_READ_BYTES;
    }

    /// Lets later reads grow to another size than the usual one.
    pub fn grow_up_to(&mut self, bytes: Option<usize>) {
        self.largest_read = bytes.map_or(LARGEST_READ_BYTES, |bytes| bytes as u64);
    }

    /// The bytes of the last block taken.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.filled.clone()]
    }

    /// The first `len` bytes of the last block taken.
    pub fn into_bytes(mut self, len: usize) -> Vec<u8> {
        self.buffer.truncate(self.filled.start + len);
        self.buffer.drain(..self.filled.start);
        self.buffer
    }

    pub fn next(&mut self, file: &dyn File) -> io::Result<Option<Block>> {
        let start = self.range.start;
        let mut end = start;
        loop {
            let from = end;
            let wanted = self.next_read_bytes().min(self.range.end.saturating_sub(from));
            end += self.fill(file, from..from + wanted)?;
            if end < from + wanted {
                self.range.end = end;
            }
            let line_end = match from == start {
                true if end == self.range.end => None,
                true => memrchr(b'\n', self.bytes()),
                false => memchr(b'\n', self.bytes()),
            };
            if line_end.is_some() || end >= self.range.end {
                end = line_end.map_or(end, |at| from + at as u64 + 1);
                self.range.start = end;
                return self.block(file, start..end, from);
            }
        }
    }

    pub fn next_back(&mut self, file: &dyn File) -> io::Result<Option<Block>> {
        let end = self.range.end;
        let mut start = end;
        loop {
            let to = start;
            start -= self.next_read_bytes().min(to.saturating_sub(self.range.start));
            self.fill(file, start..to)?;
            let before_start = match to == end {
                true if start <= self.range.start => None,
                true => memchr(b'\n', self.bytes()).filter(|at| start + *at as u64 + 1 < end),
                false => memrchr(b'\n', self.bytes()),
            };
            if before_start.is_some() || start <= self.range.start {
                let line_start = before_start.map_or(start, |at| start + at as u64 + 1);
                self.range.end = line_start;
                return self.block(file, line_start..end, start);
            }
        }
    }

    fn next_read_bytes(&mut self) -> u64 {
        let bytes = self.read_bytes;
        self.read_bytes = (bytes * 4).min(self.largest_read);
        bytes
    }

    /// `buffered_from` is where the last read began.
    fn block(
        &mut self,
        file: &dyn File,
        span: Range<u64>,
        buffered_from: u64,
    ) -> io::Result<Option<Block>> {
        let oversized = span.end - span.start > MAX_LINE_BYTES;
        if oversized {
            self.filled = 0..0;
        } else if buffered_from <= span.start && span.end <= buffered_from + self.filled.end as u64
        {
            self.filled =
                (span.start - buffered_from) as usize..(span.end - buffered_from) as usize;
        } else {
            self.fill(file, span.clone())?;
        }
        Ok((!span.is_empty()).then_some(Block { span, oversized }))
    }

    fn fill(&mut self, file: &dyn File, span: Range<u64>) -> io::Result<u64> {
        let len = (span.end - span.start) as usize;
        if self.buffer.len() < len {
            // The old buffer goes first, so that a long line is never held twice.
            self.buffer = Vec::new();
            self.buffer = vec![0; len];
        }
        self.filled = 0..file.read_at(&mut self.buffer[..len], span.start)?;
        Ok(self.filled.end as u64)
    }
}

/// The lines of a block, without their LFs.
pub(crate) fn lines_of(block: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let unterminated = block.last().is_some_and(|last| *last != b'\n').then_some(block.len());
    let mut start = 0;
    memchr::memchr_iter(b'\n', block)
        .chain(unterminated)
        .map(move |end| std::mem::replace(&mut start, end + 1)..end)
}

/// Whether each line starts and ends as an object does, which few damaged lines do.
pub(crate) fn looks_sound(block: &[u8]) -> bool {
    lines_of(block).all(|line| matches!(block[line].trim_ascii(), [] | [b'{', .., b'}']))
}

/// Takes one line at a time off the front of a range.
pub(crate) struct LineReader {
    blocks: Blocks,
    block_offset: u64,
    taken: usize,
}

pub(crate) struct Line<'a> {
    /// Without the LF. Empty if `oversized`.
    pub bytes: &'a [u8],
    pub offset: u64,
    pub oversized: bool,
}

impl LineReader {
    pub fn new(range: Range<u64>) -> LineReader {
        LineReader { blocks: Blocks::new(range), block_offset: 0, taken: 0 }
    }

    pub fn next(&mut self, file: &dyn File) -> io::Result<Option<Line<'_>>> {
        if self.taken >= self.blocks.bytes().len() {
            let Some(block) = self.blocks.next(file)? else { return Ok(None) };
            (self.block_offset, self.taken) = (block.span.start, 0);
            if block.oversized {
                return Ok(Some(Line { bytes: &[], offset: block.span.start, oversized: true }));
            }
        }
        let rest = &self.blocks.bytes()[self.taken..];
        let bytes = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
        let offset = self.block_offset + self.taken as u64;
        self.taken += bytes.len() + 1;
        Ok(Some(Line { bytes, offset, oversized: false }))
    }
}
