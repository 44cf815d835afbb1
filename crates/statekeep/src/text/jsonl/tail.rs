//! The end of a log, which must be the end of a line before anything is appended.

use std::io;
use std::path::Path;

use super::{Blocks, MAX_COUNTED_BYTES, lines_of, split};
use crate::engine::Quarantine;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Disk, File, Open};
use crate::warning::Warning;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tail {
    len: u64,
    /// Where the last line starts if it has no LF, else the file's length.
    pub line_start: u64,
    /// Where the bytes start that belong to no whole record.
    pub fragment_start: u64,
    lacks_line_end: bool,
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

    fn line_number(&self, file: &dyn File, path: &Path) -> Option<u64> {
        let mut number = 1;
        let count = |chunk: &[u8]| {
            number += memchr::memchr_iter(b'\n', chunk).count() as u64;
            Ok(())
        };
        let before = (self.line_start <= MAX_COUNTED_BYTES).then_some(0..self.line_start)?;
        file.each_chunk(before, path, count).ok().map(|()| number)
    }

    /// Moves a fragment to quarantine and adds a missing LF. The caller syncs the file.
    pub fn mend(
        &self,
        disk: &dyn Disk,
        quarantine: &Quarantine,
        name: &FileName,
        path: &Path,
    ) -> Result<Option<Warning>> {
        let mut warning = None;
        if self.is_torn() {
            let file = disk.open(path, Open::Write).or_cannot("write", path)?;
            let copy = quarantine.keep_range(name, &*file, self.fragment_start..self.len)?;
            if file.stat().or_cannot("read", path)?.signature.len != self.len {
                return Err(Error::new(
                    Code::Conflict,
                    "another program is in the middle of a line",
                )
                .with_path(path)
                .with_hint("nothing was applied; try again"));
            }
            file.set_len(self.fragment_start).or_cannot("write", path)?;
            let mut told =
                Warning::new("damaged", "the last line was cut short, and has been taken out")
                    .with_path(path)
                    .with_hint(format!("its bytes are kept in {}", copy.display()));
            told.line = self.line_number(&*file, path);
            warning = Some(told);
        }
        if self.lacks_line_end {
            (disk.open(path, Open::Append).and_then(|file| file.append(b"\n")))
                .or_cannot("append to", path)?;
        }
        Ok(warning)
    }
}
