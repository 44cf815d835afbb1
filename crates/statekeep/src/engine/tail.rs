//! Keeping our lines and other programs' apart at the end of a log.

use std::path::Path;
use std::time::Duration;

use super::Folder;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{File, Open, Writer, nanoseconds};
use crate::text::jsonl::{MAX_COUNTED_BYTES, Tail};
use crate::warning::Warning;

/// How long to wait for another program to finish its line. The store's lock is held meanwhile, so
/// this is well below the other writers' timeout.
const PATIENCE: Duration = Duration::from_secs(10);
/// A program may reopen the file for each piece of a line, and so look dead between pieces. Its
/// pause is taken to be shorter than this.
const BETWEEN_PIECES: Duration = Duration::from_millis(50);
const MAX_ROUNDS: usize = 20;
const MAX_MOVED_BYTES: u64 = 4 << 20;

impl Folder {
    /// Ends a log with a whole line. It waits for a live program to finish its line, and moves a
    /// dead one's to quarantine. The caller holds the lock, and syncs the file.
    pub fn mend_tail(&self, name: &FileName) -> Result<()> {
        let (disk, path) = (self.disk(), self.file(name));
        let look = || {
            let Some(file) = disk.open_regular(&path, Open::Read)? else { return Ok(None) };
            let found = file.stat().or_cannot("read", &path)?.signature;
            let tail = Tail::of(&*file, found.len).or_cannot("read", &path)?;
            Ok((tail.line_start < found.len || tail.is_torn()).then_some((tail, found)))
        };
        let mut unfinished = look()?;
        for _ in 0..MAX_ROUNDS {
            let Some((_, before)) = unfinished else { break };
            let patience = PATIENCE.min(self.lock_timeout / 2);
            disk.await_writers(std::slice::from_ref(&path), patience, || Ok(look()?.is_none()))?;
            let age = nanoseconds(disk.now()).abs_diff(before.modified_ns);
            disk.pause(BETWEEN_PIECES.saturating_sub(Duration::from_nanos(age)));
            unfinished = look()?;
            if unfinished.is_some_and(|(_, now)| now == before) {
                break;
            }
        }
        let Some((tail, _)) = unfinished else { return Ok(()) };
        self.end_line(name, tail)
    }

    /// Moves a fragment to quarantine and adds a missing LF.
    pub(super) fn end_line(&self, name: &FileName, tail: Tail) -> Result<()> {
        let (disk, path) = (self.disk(), &self.file(name));
        if tail.is_torn() {
            let file = disk.open(path, Open::Write).or_cannot("write", path)?;
            let copy = self.quarantine().keep_range(name, &*file, tail.fragment_start..tail.len)?;
            if file.stat().or_cannot("read", path)?.signature.len != tail.len {
                return Err(Error::new(
                    Code::Conflict,
                    "another program is in the middle of a line",
                )
                .with_path(path)
                .with_hint("nothing was applied; try again"));
            }
            file.set_len(tail.fragment_start).or_cannot("write", path)?;
            let mut warning =
                Warning::new("damaged", "the last line was cut short, and has been taken out")
                    .with_path(path)
                    .with_hint(format!("its bytes are kept in {}", copy.display()));
            warning.line = line_number(&*file, tail.line_start, path);
            self.warn(warning);
        }
        if tail.lacks_line_end {
            (disk.open(path, Open::Append).and_then(|file| file.append(b"\n")))
                .or_cannot("append to", path)?;
        }
        Ok(())
    }

    /// Repairs an append of `ours` that was meant for `offset`, but raced with another
    /// program's write.
    ///
    /// If `ours` landed in the middle of that program's line, it is swapped with the line's
    /// beginning, so that the rest of the line joins that beginning. The file's length stays the
    /// same, so the program can go on appending meanwhile.
    pub(super) fn step_out_of_line(
        &self,
        path: &Path,
        offset: u64,
        ours: &[u8],
        end: u64,
    ) -> Result<()> {
        let disk = self.disk();
        let mut bytes = vec![0; end.saturating_sub(offset).min(MAX_MOVED_BYTES) as usize];
        let file = disk.open(path, Open::Read).or_cannot("read", path)?;
        file.read_at(&mut bytes, offset).or_cannot("read", path)?;
        let Some(landed) = memchr::memmem::find(&bytes, ours) else { return Ok(()) };
        let line_start = memchr::memrchr(b'\n', &bytes[..landed]).map_or(0, |at| at + 1);
        let has_gone_on = bytes.len() > landed + ours.len();
        if line_start == landed
            || !has_gone_on && !matches!(disk.writer_of(&[path.into()]), Writer::Process { .. })
        {
            return Ok(());
        }
        let swapped = [ours, &bytes[line_start..landed]].concat();
        let file = disk.open(path, Open::Write).or_cannot("write", path)?;
        file.write_at(&swapped, offset + line_start as u64).or_cannot("write", path)
    }
}

fn line_number(file: &dyn File, line_start: u64, path: &Path) -> Option<u64> {
    let mut number = 1;
    let count = |chunk: &[u8]| {
        number += memchr::memchr_iter(b'\n', chunk).count() as u64;
        Ok(())
    };
    let before = (line_start <= MAX_COUNTED_BYTES).then_some(0..line_start)?;
    file.each_chunk(before, path, count).ok().map(|()| number)
}
