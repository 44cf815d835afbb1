//! Where a cut keeps its copies and its entries, so that its memory does not grow with them.

use std::io;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::listing::{Entry, EntryKind};
use super::pin::Pin;
use crate::error::{Error, IoContext, Result};
use crate::platform::disk::{File, Open, temporary_for};
use crate::store::Store;
use crate::store::swap::StoredPath;

/// A file without a name, filled from its start, and the few files that are kept open instead.
#[derive(Debug)]
pub(super) struct Scratch {
    pub file: Box<dyn File>,
    len: u64,
    pub kept_open: Vec<Box<dyn File>>,
}

/// An [`Entry`] in the file, after its length: path, kind, mode, bytes, modification time and pin.
#[derive(Serialize, Deserialize)]
struct Record(StoredPath, StoredKind, u32, u64, i64, Option<Pin>);

#[derive(Serialize, Deserialize)]
enum StoredKind {
    Folder,
    Pinned,
    Loose,
    Link(StoredPath),
}

impl Scratch {
    pub fn new(store: &Store) -> Result<Scratch> {
        let disk = store.disk();
        // A container may have no temporary folder that it can write.
        let in_store = |first: io::Error| {
            let path = temporary_for(&store.folder().own(&format!("{:032x}", disk.random())));
            let file = disk.open(&path, Open::CreateNew).map_err(|_| failed(first))?;
            disk.remove_if_present(&path).map(|_| file)
        };
        Ok(Scratch { file: disk.scratch().or_else(in_store)?, len: 0, kept_open: Vec::new() })
    }

    /// Copies a range, or as much of it as the file still has.
    pub fn keep(&mut self, file: &dyn File, range: Range<u64>, path: &Path) -> Result<Range<u64>> {
        let start = self.len;
        let mut buffer = vec![0; (range.end - range.start).min(256 << 10) as usize];
        loop {
            let offset = range.start + (self.len - start);
            let wanted = (range.end - offset).min(buffer.len() as u64) as usize;
            let count = file.read_at(&mut buffer[..wanted], offset).or_cannot("read", path)?;
            if count == 0 {
                return Ok(start..self.len);
            }
            self.append(&buffer[..count])?;
        }
    }

    /// Says where [`Scratch::get`] finds the entry.
    pub fn put(&mut self, entry: Entry) -> Result<u64> {
        let Entry { path, kind, mode, stat_len, modified_ns, pin } = entry;
        let kind = match kind {
            EntryKind::Folder => StoredKind::Folder,
            EntryKind::Pinned => StoredKind::Pinned,
            EntryKind::Loose => StoredKind::Loose,
            EntryKind::Link(target) => StoredKind::Link(StoredPath::of(target)),
        };
        let record = Record(StoredPath::of(path), kind, mode, stat_len, modified_ns, pin);
        let text = serde_json::to_vec(&record).map_err(|cause| failed(cause.into()))?;
        let at = self.len;
        self.append(&[&(text.len() as u32).to_le_bytes()[..], &text].concat()).map(|()| at)
    }

    pub fn get(&self, at: u64) -> Result<Entry> {
        let read = || -> io::Result<Record> {
            let mut len = [0; 4];
            self.file.read_at(&mut len, at)?;
            let mut text = vec![0; u32::from_le_bytes(len) as usize];
            self.file.read_at(&mut text, at + 4)?;
            Ok(serde_json::from_slice(&text)?)
        };
        let Record(path, kind, mode, stat_len, modified_ns, pin) = read().map_err(failed)?;
        let kind = match kind {
            StoredKind::Folder => EntryKind::Folder,
            StoredKind::Pinned => EntryKind::Pinned,
            StoredKind::Loose => EntryKind::Loose,
            StoredKind::Link(target) => EntryKind::Link(target.as_path().to_owned()),
        };
        Ok(Entry { path: path.as_path().to_owned(), kind, mode, stat_len, modified_ns, pin })
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_at(bytes, self.len).map_err(failed)?;
        self.len += bytes.len() as u64;
        Ok(())
    }
}

fn failed(cause: io::Error) -> Error {
    Error::io("use a temporary file", "$TMPDIR", cause)
        .with_hint("set TMPDIR to a folder with room for the store's documents")
}
