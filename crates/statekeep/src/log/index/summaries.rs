//! A disposable cache of how many records each log has, and where its first and last one are.
//!
//! It holds hashes and offsets, and nothing of a name or a record, so a deletion need not touch it.
//! The file is entries of eight little-endian words, then a checksum of them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use crate::format::name::FileName;
use crate::log::Cursor;
use crate::log::listing::Listed;
use crate::log::parts::Place;
use crate::platform::disk::Open;
use crate::store::Store;

const ENTRY_BYTES: usize = 64;
const MAX_FILE_BYTES: u64 = 64 << 20;
/// The entries of logs that are gone are dropped each time that the cache grows by this many.
const SWEEP_INTERVAL: usize = 256;

/// By the hash of each log's name.
pub(in crate::log) struct Summaries(HashMap<u64, Summary>);

#[derive(Clone, Copy)]
pub(in crate::log) struct Summary {
    name: u64,
    /// [`Listed::fingerprint`], when the log was read.
    fingerprint: u64,
    pub records: u64,
    pub active_segment: u32,
    pub first: Bookmark,
    pub last: Bookmark,
}

#[derive(Clone, Copy)]
pub(in crate::log) struct Bookmark {
    pub cursor: Cursor,
    pub len: u32,
}

impl Summaries {
    /// A file that is missing, torn or unreadable counts as empty.
    pub fn load(store: &Store) -> Summaries {
        let file = store.disk().read(&path_in(store), MAX_FILE_BYTES).ok().flatten();
        let (entries, _) = (file.as_ref().and_then(|file| file.bytes.split_last_chunk()))
            .filter(|(entries, checksum)| xxh3_64(entries) == u64::from_le_bytes(**checksum))
            .unwrap_or((&[], &[0; 8]));
        let summaries = entries.as_chunks().0.iter().map(Summary::decode);
        Summaries(summaries.map(|summary| (summary.name, summary)).collect())
    }

    pub fn get(&self, log: &Listed) -> Option<&Summary> {
        self.0.get(&hash_of(&log.name)).filter(|it| it.fingerprint == log.fingerprint)
    }

    /// Takes no lock and ignores failure, since a bad file only costs reading the logs again.
    pub fn save_with(&self, store: &Store, learnt: Vec<Summary>) {
        if learnt.is_empty() || !store.engine().is_some_and(|engine| engine.may_write()) {
            return;
        }
        let mut all = self.0.clone();
        all.extend(learnt.into_iter().map(|summary| (summary.name, summary)));
        if !self.0.is_empty()
            && all.len() / SWEEP_INTERVAL > self.0.len() / SWEEP_INTERVAL
            && let Ok(logs) = store.listed_logs(None)
        {
            let present: HashSet<_> = logs.iter().map(|log| hash_of(&log.name)).collect();
            all.retain(|name, _| present.contains(name));
        }
        let mut bytes: Vec<u8> = all.values().flat_map(Summary::encode).collect();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        let _ = (store.disk().open_disposable(&path_in(store), Open::Create))
            .and_then(|file| file.write_at(&bytes, 0).and(file.set_len(bytes.len() as u64)));
    }
}

impl Summary {
    pub fn new(
        log: &Listed,
        records: u64,
        ends: (Bookmark, Bookmark),
        active_segment: u32,
    ) -> Summary {
        let (name, (first, last)) = (hash_of(&log.name), ends);
        Summary { name, fingerprint: log.fingerprint, records, active_segment, first, last }
    }

    fn encode(&self) -> impl Iterator<Item = u8> {
        let words_of = |Bookmark { cursor, len }: Bookmark| {
            [cursor.place.0, u64::from(cursor.hash) << 32 | u64::from(len)]
        };
        let head = [self.name, self.fingerprint, self.records, self.active_segment.into()];
        let words = head.into_iter().chain(words_of(self.first)).chain(words_of(self.last));
        words.flat_map(u64::to_le_bytes)
    }

    fn decode(entry: &[u8; ENTRY_BYTES]) -> Summary {
        let word = |at: usize| u64::from_le_bytes(entry.as_chunks().0[at]);
        let bookmark = |at| Bookmark {
            cursor: Cursor { place: Place(word(at)), hash: (word(at + 1) >> 32) as u32 },
            len: word(at + 1) as u32,
        };
        Summary {
            name: word(0),
            fingerprint: word(1),
            records: word(2),
            active_segment: word(3) as u32,
            first: bookmark(4),
            last: bookmark(6),
        }
    }
}

fn hash_of(name: &FileName) -> u64 {
    xxh3_64(name.as_str().as_bytes())
}

fn path_in(store: &Store) -> PathBuf {
    store.folder().own("index/summaries")
}
