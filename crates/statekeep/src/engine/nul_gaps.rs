//! Clearing the NULs that a power cut leaves in a log where records were published and never synced.

use std::ops::Range;

use super::Folder;
use crate::error::{IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Case, File};
use crate::text::jsonl::{self, LineReader};
use crate::warning::Warning;

/// Bytes that belong to no record, on lines that have NULs.
struct Gap {
    range: Range<u64>,
    /// The gap follows a record on the same line, so its first byte must become that record's LF.
    ends_line: bool,
}

/// Clears the gaps from `start` on, which is where the journal's lines end. The caller
/// syncs the file.
///
/// Whole records stay where they are, since they may be another program's. So a gap before a record
/// is overwritten with blanks, and only a gap at the end of the file is cut off.
pub(super) fn clear(folder: &Folder, name: &FileName, file: &dyn File, start: u64) -> Result<()> {
    let path = &folder.file(name);
    let len = || file.stat().or_cannot("read", path).map(|stat| stat.signature.len);
    let end = len()?;
    let gaps = gaps_in(file, start..end).or_cannot("read", path)?;
    let (Some(first), Some(last)) = (gaps.first(), gaps.last()) else { return Ok(()) };
    let copy = folder.quarantine().keep_range(name, file, first.range.start..last.range.end)?;
    for Gap { range, ends_line } in gaps {
        let mut blanks = vec![b' '; (range.end - range.start) as usize];
        let is_cut = range.end == end && len()? == end;
        if is_cut {
            blanks.truncate(usize::from(ends_line));
        }
        blanks.iter_mut().take(usize::from(ends_line)).for_each(|first| *first = b'\n');
        file.write_at(&blanks, range.start).or_cannot("write", path)?;
        if is_cut {
            file.set_len(range.start + blanks.len() as u64).or_cannot("write", path)?;
        }
    }
    folder.disk().reached(Case::NulGapsCleared);
    folder.warn(
        Warning::new("recovered", "a power cut left part of a record that was not yet durable")
            .with_path(path)
            .with_hint(format!("it has been taken out, and is kept in {}", copy.display())),
    );
    Ok(())
}

fn gaps_in(file: &dyn File, stretch: Range<u64>) -> std::io::Result<Vec<Gap>> {
    let (mut gaps, mut lines) = (Vec::<Gap>::new(), LineReader::new(stretch.clone()));
    while let Some(line) = lines.next(file)? {
        if !line.bytes.contains(&0) {
            continue;
        }
        let mut add = |range: Range<u64>| match gaps.last_mut() {
            _ if range.is_empty() => {}
            Some(last) if last.range.end == range.start => last.range.end = range.end,
            _ => gaps.push(Gap { ends_line: range.start > line.offset, range }),
        };
        let mut from = line.offset;
        for record in jsonl::split(line.bytes).records() {
            add(from..line.offset + record.start as u64);
            from = line.offset + record.end as u64;
        }
        add(from..stretch.end.min(line.offset + line.bytes.len() as u64 + 1));
    }
    Ok(gaps)
}
