//! A file's earlier bytes, in one file that is never synced.
//!
//! The file is a table of fixed slots, then the revisions' bytes wherever there was room. Writing
//! over old space allocates nothing, which keeps an entry at a few microseconds. Each slot has a
//! checksum of itself and a hash of its bytes, so whatever a power cut or a concurrent writer
//! leaves costs entries and never gives wrong ones.

use std::path::{Path, PathBuf};

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{Resolved, Revision, Store};
use crate::app::MAX_REVISIONS;
use crate::error::{Error, IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Content, File, Open, nanoseconds, timestamp};
use crate::text::json::MAX_DOCUMENT_BYTES;
use crate::warning::Warning;

const MAGIC: &[u8; 64] = b"statekeep history, format 1                                    \n";
const NAME_ENDING: &str = "name";
const SLOTS: usize = MAX_REVISIONS;
const SLOT_BYTES: usize = 64;
const TABLE_BYTES: usize = MAGIC.len() + SLOTS * SLOT_BYTES;
const BUDGET: u64 = 32 << 20;
/// No entry ends past this offset, except the newest two, without which the last write could
/// not be undone.
const FILE_LIMIT: u64 = TABLE_BYTES as u64 + BUDGET;

/// One revision in the history of a document or a plain file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HistoryEntry {
    /// The hash of its bytes.
    pub revision: Revision,
    /// When it was written, in RFC 3339 and UTC.
    pub at: String,
    /// `write`, `undo`, `revert`, `seed` for built-ins, or `outside` for another program's edit.
    pub source: &'static str,
    /// Its size.
    pub bytes: u64,
}

/// Why a revision was written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Write,
    /// Another program wrote these bytes, and a write found them in the file.
    Outside,
    Revert,
    /// An undo. The number is the `undo_to` of the entry that was restored, so that the next undo
    /// goes further back.
    Undo(u64),
    /// Built-ins were added. An undo does not stop at the revision before this one, since the
    /// built-ins would only be added again.
    Seed,
}

/// The names of the causes, by their stored number.
const SOURCES: [&str; 5] = ["write", "outside", "revert", "undo", "seed"];

#[derive(Clone, Copy)]
pub(crate) struct Entry {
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

pub(crate) struct History<'a> {
    store: &'a Store,
    path: PathBuf,
    file: Box<dyn File>,
    slots: [Option<Entry>; SLOTS],
    /// How many of the slots may be used.
    limit: usize,
}

impl<'a> History<'a> {
    /// `None` if nothing was ever recorded.
    pub fn of(store: &'a Store, file: &Resolved) -> Result<Option<History<'a>>> {
        if file.is_secret {
            return Ok(None);
        }
        let path = path_for(store, file)?;
        let file = store.disk().open_regular(&path, Open::Read)?;
        file.map(|file| History::load(store, path, file)).transpose()
    }

    /// The caller holds the store's lock.
    pub fn for_writing(store: &'a Store, file: &Resolved) -> Result<History<'a>> {
        let path = path_of(store, &file.name);
        let earlier = path_for(store, file)?;
        if earlier != path {
            store.disk().rename(&earlier, &path).if_present("move the history", &earlier)?;
        }
        let file = store.disk().open_disposable(&path, Open::Create);
        let file = file.or_cannot("open the history", &path)?;
        History::load(store, path, file)
    }

    fn load(store: &'a Store, path: PathBuf, file: Box<dyn File>) -> Result<History<'a>> {
        let mut table = [0; TABLE_BYTES];
        file.read_at(&mut table, 0).or_cannot("read the history", &path)?;
        let mut slots = [None; SLOTS];
        if let Some(table) = table.strip_prefix(MAGIC) {
            for (slot, bytes) in slots.iter_mut().zip(table.as_chunks().0) {
                *slot = Entry::decode(bytes);
            }
        }
        Ok(History { store, path, file, slots, limit: SLOTS })
    }

    /// From the next entry on, only the newest `limit` are kept.
    pub fn limited_to(self, limit: usize) -> History<'a> {
        History { limit, ..self }
    }

    pub fn newest_first(&self) -> Vec<Entry> {
        let mut entries: Vec<_> = self.slots.iter().flatten().copied().collect();
        entries.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.number));
        entries
    }

    pub fn newest(&self) -> Option<Entry> {
        self.slots.iter().flatten().copied().max_by_key(|entry| entry.number)
    }

    pub fn is_newest(&self, bytes: &[u8]) -> bool {
        self.newest().is_some_and(|newest| newest.hash == xxh3_64(bytes))
    }

    /// `None` if the bytes did not survive.
    pub fn bytes(&self, entry: Entry) -> Result<Option<Vec<u8>>> {
        let mut bytes = vec![0; entry.len as usize];
        self.file.read_at(&mut bytes, entry.offset).or_cannot("read the history", &self.path)?;
        Ok((xxh3_64(&bytes) == entry.hash).then_some(bytes))
    }

    /// The revisions whose bytes survive, newest first.
    pub fn entries(&self) -> Result<Vec<HistoryEntry>> {
        let mut entries = Vec::new();
        for entry in self.newest_first() {
            entries.extend(self.bytes(entry)?.map(|_| HistoryEntry {
                revision: Revision(entry.hash),
                at: timestamp(entry.at_ns),
                source: SOURCES.get(entry.source as usize).unwrap_or(&SOURCES[0]),
                bytes: entry.len,
            }));
        }
        Ok(entries)
    }

    /// The bytes that an undo goes back to from the revision `now`, with their own `undo_to`.
    pub fn undo_target(&self, now: Option<Revision>) -> Result<Option<(u64, Vec<u8>)>> {
        let is_now =
            |entry: &Entry| now.is_some_and(|now| entry.hash == now.0 || entry.is_stand_in());
        let target = match self.newest().filter(is_now) {
            Some(current) => {
                self.slots.iter().flatten().copied().find(|it| it.number == current.undo_to)
            }
            None => self.newest(),
        };
        let Some(target) = target else { return Ok(None) };
        Ok(self.bytes(target)?.map(|bytes| (target.undo_to, bytes)))
    }

    /// Records an open file. A file over the budget gets an entry without bytes, at which
    /// an undo stops.
    pub fn record_file(&mut self, file: &dyn File, path: &Path, cause: Cause) -> Result<()> {
        let disk = self.store.disk();
        if file.stat().or_cannot("read", path)?.signature.len <= BUDGET {
            let content = disk.read_open(file, path, BUDGET)?;
            return match cause {
                Cause::Outside => self.record_found(&content),
                _ => self.record(&content.bytes, cause),
            };
        }
        if cause == Cause::Outside && self.newest().is_some_and(|newest| newest.is_stand_in()) {
            return Ok(());
        }
        self.add(None, cause, nanoseconds(disk.now()))
    }

    /// Records what a write found in the file, unless that is the newest entry already.
    pub fn record_found(&mut self, content: &Content) -> Result<()> {
        match self.newest().filter(|_| self.is_newest(&content.bytes)) {
            Some(entry) if self.bytes(entry)?.is_some() => Ok(()),
            Some(entry) => (self.file.write_at(&content.bytes, entry.offset))
                .or_cannot("write the history", &self.path),
            None => {
                // A file that was copied in may have any modification time, so the entry's time is
                // kept between the newest entry's and now.
                let earliest = self.newest().map_or(0, |entry| entry.at_ns);
                let at_ns = content.stat.signature.modified_ns.min(content.read_at_ns);
                self.add(Some(&content.bytes), Cause::Outside, at_ns.max(earliest))
            }
        }
    }

    pub fn record(&mut self, bytes: &[u8], cause: Cause) -> Result<()> {
        self.add(Some(bytes), cause, nanoseconds(self.store.disk().now()))
    }

    fn add(&mut self, bytes: Option<&[u8]>, cause: Cause, at_ns: i64) -> Result<()> {
        let (newest, newest_undo_to) = self.newest().map_or((0, 0), |it| (it.number, it.undo_to));
        let (source, undo_to) = match cause {
            Cause::Write => (0, newest),
            Cause::Outside => (1, newest),
            Cause::Revert => (2, newest),
            Cause::Undo(undo_to) => (3, undo_to),
            Cause::Seed => (4, newest_undo_to),
        };
        let was_oversized = self.slots.iter().flatten().any(|entry| entry.end() > FILE_LIMIT);
        let (hash, bytes) = (bytes.map_or(0, xxh3_64), bytes.unwrap_or_default());
        let len = bytes.len() as u64;
        let listed = if self.limit < SLOTS { self.newest_first() } else { Vec::new() };
        for dropped in listed.into_iter().skip(self.limit.saturating_sub(1)) {
            // An app that asks for a short history wants the older bytes gone, and not
            // just unlisted.
            let zeros = vec![0; dropped.len as usize];
            self.file
                .write_at(&zeros, dropped.offset)
                .or_cannot("write the history", &self.path)?;
            self.drop_entry(dropped);
        }
        let (slot, offset) = self.make_room(len);
        let number = newest.saturating_add(1);
        let entry = Entry { number, undo_to, at_ns, source, offset, len, hash };
        self.slots[slot] = Some(entry);
        let end = self.slots.iter().flatten().map(Entry::end).max().unwrap_or(0);
        (self.file.write_at(bytes, offset))
            .and_then(|()| self.file.write_at(&self.table(), 0))
            .and_then(|()| if was_oversized { self.file.set_len(end) } else { Ok(()) })
            .or_cannot("write the history", &self.path)
    }

    /// Drops the oldest entries until there is a free slot, and a gap of `len` bytes.
    fn make_room(&mut self, len: u64) -> (usize, u64) {
        loop {
            let kept = self.slots.iter().flatten();
            if let Some(slot) = self.slots.iter().position(Option::is_none)
                && let offset = first_gap(kept.clone(), len)
                && (offset + len <= FILE_LIMIT || kept.clone().count() <= 1)
            {
                return (slot, offset);
            }
            let oldest = kept.copied().min_by_key(|entry| entry.number);
            let Some(oldest) = oldest else { return (0, TABLE_BYTES as u64) };
            self.drop_entry(oldest);
        }
    }

    fn drop_entry(&mut self, dropped: Entry) {
        for slot in &mut self.slots {
            slot.take_if(|entry| entry.number == dropped.number);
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

fn path_of(store: &Store, name: &FileName) -> PathBuf {
    store.own_dir().join("history").join(name.key())
}

/// Where the file's history is now. Format 1 kept it under the link's name if the file was written
/// through a symlink.
fn path_for(store: &Store, file: &Resolved) -> Result<PathBuf> {
    let own = path_of(store, &file.name);
    let is_under_link = file.entry != file.name && store.disk().stat_if_present(&own)?.is_none();
    Ok(if is_under_link { path_of(store, &file.entry) } else { own })
}

/// Removes a file's history, once the file has become secret or its `history` is 0.
pub(crate) fn forget(store: &Store, name: &FileName) -> Result<()> {
    store.disk().remove_if_present(&path_of(store, name)).map(drop)
}

/// A history's file is named by a hash, so a removed file leaves its name beside it.
/// The caller holds the lock.
pub(crate) fn note_removal(store: &Store, name: &FileName) -> Result<()> {
    let path = path_of(store, name).with_extension(NAME_ENDING);
    (store.disk().open_disposable(&path, Open::Create))
        .and_then(|note| note.write_at(name.as_str().as_bytes(), 0))
        .or_cannot("write the history", &path)
}

/// The names that [`note_removal`] left. Some may have a file again.
pub(crate) fn removed_names(store: &Store) -> Result<Vec<String>> {
    let folder = store.own_dir().join("history");
    let names = store.disk().entries(&folder)?.into_iter().filter_map(|(entry, _)| {
        let key = entry.strip_suffix(NAME_ENDING)?.strip_suffix('.')?;
        let note = store.disk().read(&folder.join(&entry), 4096).ok()??;
        let name = FileName::stored(str::from_utf8(&note.bytes).ok()?)?;
        (name.key() == key).then(|| name.to_string())
    });
    Ok(names.collect())
}

/// Durably rewrites the history at `path` with the revisions that `keep` passes, and no other byte.
/// The caller holds the lock.
pub(crate) fn retain(store: &Store, path: &Path, keep: impl Fn(&[u8]) -> bool) -> Result<()> {
    let Some(file) = store.disk().open_regular(path, Open::Read)? else { return Ok(()) };
    let (mut history, mut kept) = (History::load(store, path.to_owned(), file)?, Vec::new());
    for (slot, entry) in history.slots.into_iter().enumerate() {
        let bytes = entry.map(|entry| history.bytes(entry)).transpose()?.flatten();
        let offset = (TABLE_BYTES + kept.len()) as u64;
        let bytes = bytes.filter(|bytes| keep(bytes)).map(|bytes| kept.extend(bytes));
        history.slots[slot] = bytes.and(entry).map(|entry| Entry { offset, ..entry });
    }
    let table = history.table();
    drop(history);
    store.disk().replace(path, &[table, kept].concat(), || Ok(()))
}

/// Moves histories to their files' new names, which may be swapped. The caller holds the lock.
pub(crate) fn rename_all(store: &Store, renamed: &[(FileName, FileName)]) {
    let disk = store.disk();
    let waiting = |name| crate::platform::disk::temporary_for(&path_of(store, name));
    // Errors are ignored. History is never synced, so it may be lost at any time anyway.
    renamed.iter().for_each(|(from, to)| drop(disk.rename(&path_of(store, from), &waiting(to))));
    for (_, to) in renamed {
        // Remove the history of an earlier file with this name, which would pass for this file's.
        let _ = disk.remove_file(&path_of(store, to));
        let _ = disk.rename(&waiting(to), &path_of(store, to));
    }
}

pub(crate) fn not_recorded(error: Error) -> Warning {
    let mut warning = Warning::from(error);
    warning.message = format!("saved, but not in the history: {}", warning.message);
    warning
}

fn first_gap<'a>(entries: impl Iterator<Item = &'a Entry>, len: u64) -> u64 {
    let mut taken: Vec<_> = entries.map(|entry| (entry.offset, entry.end())).collect();
    taken.sort_unstable();
    let mut start = TABLE_BYTES as u64;
    for (offset, end) in taken {
        if start + len <= offset {
            break;
        }
        start = start.max(end);
    }
    start
}

impl Entry {
    fn is_stand_in(&self) -> bool {
        (self.len, self.hash) == (0, 0)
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
            && (TABLE_BYTES as u64..=FILE_LIMIT + 2 * MAX_DOCUMENT_BYTES as u64).contains(&offset)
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
