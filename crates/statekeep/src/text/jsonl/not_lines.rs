//! Telling a file of ordinary JSON from a damaged log, since a repair would empty it.

use std::io;

use super::{Tail, split};
use crate::platform::disk::File;
use crate::text::json::strict::{Stop, scan_record};

/// How much of each end of the file is looked at.
const SAMPLE_BYTES: u64 = 64 << 10;

/// What a file holds in place of lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NotLines {
    Array,
    IndentedObjects,
}

impl NotLines {
    /// `start` is the file's first two bytes, which rule out nearly every log.
    pub fn of(file: &dyn File, start: [u8; 2]) -> io::Result<Option<NotLines>> {
        if matches!(start, [0, _] | [b'{', b' '..=b'~']) {
            return Ok(None);
        }
        let len = file.stat()?.signature.len;
        if let Some(found) = NotLines::of_first(file, len)? {
            return Ok(Some(found));
        }
        // An append takes a torn last line out, and must not be refused only after that.
        let tail = Tail::of(file, len)?;
        if tail.is_torn() { NotLines::of_first(file, tail.fragment_start) } else { Ok(None) }
    }

    /// Judges the file as if it ended after `len` bytes.
    fn of_first(file: &dyn File, len: u64) -> io::Result<Option<NotLines>> {
        let sample = |offset| {
            let mut bytes = vec![0; len.min(SAMPLE_BYTES) as usize];
            file.read_at(&mut bytes, offset).map(|read| bytes[..read].to_vec())
        };
        let (head, tail) = (sample(0)?, sample(len.saturating_sub(SAMPLE_BYTES))?);
        let head = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&head).trim_ascii();
        let last_line = tail.trim_ascii_end().rsplit(|byte| *byte == b'\n').next();
        // Records that were appended to such a file make it a log with damage.
        let ends_with_record = last_line.is_some_and(|line| !split(line).records().is_empty());
        let value = match scan_record(head, 0) {
            _ if ends_with_record => return Ok(None),
            Ok(end) => &head[..end],
            Err(Stop::Incomplete) if len > SAMPLE_BYTES => head,
            Err(_) => return Ok(None),
        };
        Ok(match value {
            [b'[', ..] if value.len() == head.len() && value.contains(&b'{') => {
                Some(NotLines::Array)
            }
            [b'{', b'\r' | b'\n', ..] => Some(NotLines::IndentedObjects),
            _ => None,
        })
    }
}
