//! A document's earlier bytes, in one file that is never synced.
//!
//! The file is a table of fixed slots, then the revisions' bytes wherever there was room. Writing
//! over old space allocates nothing, which keeps an entry at a few microseconds. Each slot has a
//! checksum of itself and a hash of its bytes, so whatever a power cut or a concurrent writer
//! leaves costs entries and never gives wrong ones.

use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use super::handle::Handle;
use crate::error::{IoContext, Result};
use crate::platform::disk::{Content, File, Open, nanoseconds};
use crate::text::json::MAX_DOCUMENT_BYTES;

const MAGIC: &[u8; 64] = b"statekeep history, format 1                                    \n";
const SLOTS: usize = 50;
const SLOT_BYTES: usize = 64;
const TABLE_BYTES: usize = MAGIC.len() + SLOTS * SLOT_BYTES;
/// No entry ends past this, unless it is the only one.
const FILE_LIMIT: u64 = TABLE_BYTES as u64 + (32 << 20);

/// Why a revision was written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Write,
    /// A write found these bytes, and they were not ours.
    Outside,
    Revert,
    /// Goes back to the entry that has this `undo_to`.
    Undo(u64),
    /// Built-ins were added. Undoing that alone would only have them added again.
    Seed,
}

/// The names of the causes, by their stored number.
const SOURCES: [&str; 5] = ["write", "outside", "revert", "undo", "seed"];

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Counts from 1.
    pub number: u64,
    /// The number of the entry that an undo goes back to, or 0.
    pub undo_to: u64,
    pub at_ns: i64,
    source: u64,
    offset: u64,
    len: u64,
    hash: u64,
}

pub(super) struct History<'a> {
    handle: &'a Handle,
    path: PathBuf,
    file: Box<dyn File>,
    slots: [Option<Entry>; SLOTS],
}

impl<'a> History<'a> {
    pub fn path(handle: &Handle) -> PathBuf {
        handle.store.own_dir().join("history").join(handle.name.key())
    }

    /// `None` if nothing was ever recorded.
    pub fn of(handle: &'a Handle) -> Result<Option<History<'a>>> {
        if handle.is_secret {
            return Ok(None);
        }
        let path = History::path(handle);
        let file = handle.store.disk().open_regular(&path, Open::Read)?;
        file.map(|file| History::load(handle, path, file)).transpose()
    }

    /// The caller holds the store's lock.
    pub fn for_writing(handle: &'a Handle) -> Result<History<'a>> {
        let path = History::path(handle);
        let file = handle.store.disk().open_disposable(&path, Open::Create);
        let file = file.or_cannot("open the history", &path)?;
        History::load(handle, path, file)
    }

    fn load(handle: &'a Handle, path: PathBuf, file: Box<dyn File>) -> Result<History<'a>> {
        let mut table = [0; TABLE_BYTES];
        file.read_at(&mut table, 0).or_cannot("read the history", &path)?;
        let mut slots = [None; SLOTS];
        if let Some(table) = table.strip_prefix(MAGIC) {
            for (slot, bytes) in slots.iter_mut().zip(table.as_chunks().0) {
                *slot = Entry::decode(bytes);
            }
        }
        Ok(History { handle, path, file, slots })
    }

    pub fn newest_first(&self) -> Vec<Entry> {
        let mut entries: Vec<_> = self.slots.iter().flatten().copied().collect();
        entries.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.number));
        entries
    }

    pub fn newest(&self) -> Option<Entry> {
        self.slots.iter().flatten().copied().max_by_key(|entry| entry.number)
    }

    /// `None` if the bytes did not survive.
    pub fn bytes(&self, entry: Entry) -> Result<Option<Vec<u8>>> {
        let mut bytes = vec![0; entry.len as usize];
        self.file.read_at(&mut bytes, entry.offset).or_cannot("read the history", &self.path)?;
        Ok((xxh3_64(&bytes) == entry.hash).then_some(bytes))
    }

    /// The newest entry, if it was made of these bytes.
    pub fn newest_if(&self, bytes: &[u8]) -> Option<Entry> {
        self.newest().filter(|it| it.len == bytes.len() as u64 && it.hash == xxh3_64(bytes))
    }

    /// Records what a write found in the file, unless that is the newest entry already.
    pub fn record_found(&mut self, content: &Content) -> Result<()> {
        match self.newest_if(&content.bytes) {
            Some(entry) if self.bytes(entry)?.is_some() => Ok(()),
            Some(entry) => (self.file.write_at(&content.bytes, entry.offset))
                .or_cannot("write the history", &self.path),
            None => {
                // A file that was copied in may bring any time with it.
                let earliest = self.newest().map_or(0, |entry| entry.at_ns);
                let at_ns = content.stat.signature.modified_ns.min(content.read_at_ns);
                self.add(&content.bytes, Cause::Outside, at_ns.max(earliest))
            }
        }
    }

    pub fn record(&mut self, bytes: &[u8], cause: Cause) -> Result<()> {
        self.add(bytes, cause, nanoseconds(self.handle.store.disk().now()))
    }

    fn add(&mut self, bytes: &[u8], cause: Cause, at_ns: i64) -> Result<()> {
        let (newest, newest_undo_to) = self.newest().map_or((0, 0), |it| (it.number, it.undo_to));
        let (source, undo_to) = match cause {
            Cause::Write => (0, newest),
            Cause::Outside => (1, newest),
            Cause::Revert => (2, newest),
            Cause::Undo(undo_to) => (3, undo_to),
            Cause::Seed => (4, newest_undo_to),
        };
        let was_oversized = self.slots.iter().flatten().any(|entry| entry.end() > FILE_LIMIT);
        let (len, hash) = (bytes.len() as u64, xxh3_64(bytes));
        let (slot, offset) = self.make_room(len);
        let number = newest.saturating_add(1);
        let entry = Entry { number, undo_to, at_ns, source, offset, len, hash };
        self.slots[slot] = Some(entry);
        (self.file.write_at(bytes, offset))
            .and_then(|()| self.file.write_at(&self.table(), 0))
            .and_then(|()| if was_oversized { self.file.set_len(entry.end()) } else { Ok(()) })
            .or_cannot("write the history", &self.path)
    }

    /// Drops the oldest entries until there is a free slot, and a gap of `len` bytes.
    fn make_room(&mut self, len: u64) -> (usize, u64) {
        let mut by_age = self.newest_first();
        loop {
            if let Some(slot) = self.slots.iter().position(Option::is_none)
                && let Some(offset) = first_gap(&by_age, len)
            {
                return (slot, offset);
            }
            let Some(oldest) = by_age.pop() else { return (0, TABLE_BYTES as u64) };
            for slot in &mut self.slots {
                slot.take_if(|entry| entry.number == oldest.number);
            }
        }
    }

    fn table(&self) -> Vec<u8> {
        let mut table = Vec::with_capacity(TABLE_BYTES);
        table.extend_from_slice(MAGIC);
        for slot in &self.slots {
            table.extend_from_slice(&slot.map_or([0; SLOT_BYTES], Entry::encode));
        }
        table
    }
}

fn first_gap(entries: &[Entry], len: u64) -> Option<u64> {
    let mut taken: Vec<_> = entries.iter().map(|entry| (entry.offset, entry.end())).collect();
    taken.sort_unstable();
    let mut start = TABLE_BYTES as u64;
    for (offset, end) in taken {
        if start + len <= offset {
            break;
        }
        start = start.max(end);
    }
    (start + len <= FILE_LIMIT).then_some(start)
}

impl Entry {
    pub fn source(&self) -> &'static str {
        SOURCES.get(self.source as usize).unwrap_or(&SOURCES[0])
    }

    fn end(&self) -> u64 {
        self.offset + self.len
    }

    /// Seven little-endian words, and their checksum.
    fn encode(self) -> [u8; SLOT_BYTES] {
        let Entry { number, undo_to, at_ns, source, offset, len, hash } = self;
        let mut slot = [0; SLOT_BYTES];
        let words = [number, undo_to, at_ns as u64, source, offset, len, hash];
        for (bytes, word) in slot.as_chunks_mut().0.iter_mut().zip(words) {
            *bytes = word.to_le_bytes();
        }
        let (body, checksum) = slot.split_at_mut(SLOT_BYTES - 8);
        checksum.copy_from_slice(&xxh3_64(body).to_le_bytes());
        slot
    }

    fn decode(slot: &[u8; SLOT_BYTES]) -> Option<Entry> {
        let [number, undo_to, at_ns, source, offset, len, hash, checksum] =
            std::array::from_fn(|index| u64::from_le_bytes(slot.as_chunks().0[index]));
        let is_sound = checksum == xxh3_64(&slot[..SLOT_BYTES - 8])
            && (TABLE_BYTES as u64..=FILE_LIMIT).contains(&offset)
            && len <= MAX_DOCUMENT_BYTES as u64;
        is_sound.then_some(Entry {
            number,
            undo_to,
            at_ns: at_ns as i64,
            source,
            offset,
            len,
            hash,
        })
    }
}
