//! Bytes that are in no file of their own, read as if they were.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Disk, File, LockMode, Signature, Stat, SyncSite};
use crate::error::{Error, Result};

const MAX_IN_MEMORY: usize = 2 << 20;

/// Bytes that are kept in memory while they are few, and else in a file without a name.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    memory: Vec<u8>,
    file: Option<Box<dyn File>>,
    len: u64,
}

impl Buffer {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_in_memory(&self) -> bool {
        self.file.is_none()
    }

    pub fn push(&mut self, disk: &dyn Disk, bytes: &[u8]) -> Result<()> {
        let failed = |cause| {
            Error::io("use a temporary file", "$TMPDIR", cause)
                .with_hint("set TMPDIR to a folder with room for the log")
        };
        if self.file.is_none() && self.memory.len() + bytes.len() > MAX_IN_MEMORY {
            let file = disk.scratch().map_err(failed)?;
            file.write_at(&std::mem::take(&mut self.memory), 0).map_err(failed)?;
            self.file = Some(file);
        }
        match &self.file {
            Some(file) => file.write_at(bytes, self.len).map_err(failed)?,
            None => self.memory.extend_from_slice(bytes),
        }
        self.len += bytes.len() as u64;
        Ok(())
    }

    pub fn ends_line(&self) -> bool {
        let mut last = [0];
        self.read_at(&mut last, self.len.saturating_sub(1)).is_ok() && last == *b"\n"
    }

    /// Whether `file`, which is at `path`, starts with the bytes in `range`.
    pub fn starts(&self, range: Range<u64>, file: &dyn File, path: &Path) -> Result<bool> {
        let (mut offset, mut is_same, mut ours) = (range.start, true, Vec::new());
        file.each_chunk(0..range.end - range.start, path, |theirs| {
            ours.resize(theirs.len(), 0);
            self.read_at(&mut ours, offset).map_err(|cause| Error::io("read", path, cause))?;
            (offset, is_same) = (offset + theirs.len() as u64, is_same && ours == theirs);
            Ok(())
        })?;
        Ok(is_same)
    }

    /// A file that holds `range`, and otherwise looks like `stat`. It can only be read.
    pub fn excerpt(self: &Arc<Buffer>, range: Range<u64>, stat: Stat) -> Arc<dyn File> {
        let signature = Signature { len: range.end - range.start, ..stat.signature };
        Arc::new(Excerpt { buffer: self.clone(), range, stat: Stat { signature, ..stat } })
    }

    /// The caller keeps within the length.
    fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        match &self.file {
            Some(file) => file.read_at(into, offset),
            None => self.memory.get(offset as usize..).unwrap_or_default().read(into),
        }
    }
}

#[derive(Debug)]
struct Excerpt {
    buffer: Arc<Buffer>,
    range: Range<u64>,
    stat: Stat,
}

fn read_only<T>() -> io::Result<T> {
    Err(ErrorKind::Unsupported.into())
}

impl File for Excerpt {
    fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        let start = self.range.start.saturating_add(offset).min(self.range.end);
        let count = (self.range.end - start).min(into.len() as u64) as usize;
        self.buffer.read_at(&mut into[..count], start)
    }

    fn read_up_to(&self, limit: u64, into: &mut Vec<u8>) -> io::Result<()> {
        (self as &dyn File).reader(0).take(limit).read_to_end(into).map(drop)
    }

    fn stat(&self) -> io::Result<Stat> {
        Ok(self.stat)
    }

    fn has_stable_inode(&self) -> bool {
        false
    }

    fn write_at(&self, _: &[u8], _: u64) -> io::Result<()> {
        read_only()
    }

    fn append(&self, _: &[u8]) -> io::Result<()> {
        read_only()
    }

    fn set_len(&self, _: u64) -> io::Result<()> {
        read_only()
    }

    fn set_modified(&self, _: i64) -> io::Result<()> {
        read_only()
    }

    fn reserve(&self, _: u64, _: u64) -> io::Result<()> {
        read_only()
    }

    fn sync(&self, _: SyncSite) -> io::Result<()> {
        read_only()
    }

    fn imitate(&self, _: &Stat) -> io::Result<()> {
        read_only()
    }

    fn try_lock(&self, _: LockMode) -> io::Result<bool> {
        read_only()
    }

    fn unlock(&self) -> io::Result<()> {
        read_only()
    }
}
