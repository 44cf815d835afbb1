//! One immutable file of index entries, in which a lookup is one read.
//!
//! It is a row of 512-byte pages, each a checksum, a count and up to 31 entries of a hash and a
//! place. The first page holds the totals instead. Entries are sorted by hash, and each lies in the
//! page that its hash scales to, or spills into the pages after that one.

use std::ops::Range;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::{Code, Error, IoContext, Result};
use crate::format::u64_at;
use crate::log::parts::Place;
use crate::platform::disk::{Disk, File, Open};

const PAGE_BYTES: usize = 512;
const PAGE_ENTRIES: usize = 31;
/// Low enough that few pages spill.
const USUAL_PAGE_ENTRIES: u64 = 22;
const PAGES_AT_ONCE: usize = 128;
const MAX_FILTER_WORDS: u64 = 1 << 20;
/// A run of up to 32 MiB, or 1.4 million entries, is kept in memory once it is much used.
const MAX_CACHED_PAGES: u64 = 1 << 16;

type Entry = (u64, Place);

pub(super) struct Run {
    file: Box<dyn File>,
    path: PathBuf,
    /// Seeds each page's checksum, so that a page of another run or log does not pass.
    seed: u64,
    pub range: Range<Place>,
    pub entries: u64,
    pub has_retries: bool,
    pages: u64,
    /// Built once enough lookups have missed to pay for it.
    filter: Option<Filter>,
    misses: u64,
    /// All of its pages, read once enough fetches have gone to the file to pay for that.
    cached: Vec<u8>,
    fetches: u64,
    /// The offset that is added to its places. It is zero, except while a batch's run is being
    /// merged into a log's index.
    pub base: Place,
}

/// A Bloom filter with all of a hash's bits in one word.
struct Filter(Vec<u64>);

fn scale(hash: u64, count: u64) -> u64 {
    ((u128::from(hash) * u128::from(count)) >> 64) as u64
}

impl Filter {
    fn for_entries(count: u64) -> Filter {
        Filter(vec![0; (count / 5 + 1).min(MAX_FILTER_WORDS) as usize])
    }

    fn word_and_bits(&self, hash: u64) -> (usize, u64) {
        let bits = (0..5).fold(0, |bits, nth| bits | 1 << (hash >> (6 * nth) & 63));
        (scale(hash, self.0.len() as u64) as usize, bits)
    }

    fn insert(&mut self, hash: u64) {
        let (word, bits) = self.word_and_bits(hash);
        self.0[word] |= bits;
    }

    fn may_contain(&self, hash: u64) -> bool {
        let (word, bits) = self.word_and_bits(hash);
        self.0[word] & bits == bits
    }
}

impl Run {
    fn blank(file: Box<dyn File>, path: &Path, seed: u64, range: Range<Place>) -> Run {
        let ends = [range.start.0.to_le_bytes(), range.end.0.to_le_bytes()];
        let (path, seed) = (path.to_owned(), xxh3_64_with_seed(ends.as_flattened(), seed));
        Run {
            file,
            path,
            seed,
            range,
            entries: 0,
            has_retries: false,
            pages: 0,
            filter: None,
            misses: 0,
            cached: Vec::new(),
            fetches: 0,
            base: Place::default(),
        }
    }

    /// `None` if the file is gone or damaged.
    pub fn open(disk: &dyn Disk, path: &Path, seed: u64, range: Range<Place>) -> Option<Run> {
        let mut run = Run::blank(disk.open(path, Open::Read).ok()?, path, seed, range);
        let mut totals = [0; PAGE_BYTES];
        run.read_pages(0, &mut totals).ok()?;
        (run.entries, run.pages) = (u64_at(&totals, 16), u64_at(&totals, 24));
        run.has_retries = u64_at(&totals, 32) != 0;
        let pages_on_disk = run.file.stat().ok()?.signature.len / PAGE_BYTES as u64;
        (run.pages <= pages_on_disk && run.entries / PAGE_ENTRIES as u64 <= run.pages)
            .then_some(run)
    }

    /// Merges older runs and sorted fresh entries into an empty file.
    pub fn write(
        file: Box<dyn File>,
        path: &Path,
        seed: u64,
        range: Range<Place>,
        older: &[&Run],
        fresh: &[Entry],
        has_retries: bool,
    ) -> Result<Run> {
        let mut run = Run::blank(file, path, seed, range);
        run.entries = older.iter().map(|run| run.entries).sum::<u64>() + fresh.len() as u64;
        run.has_retries = has_retries || older.iter().any(|run| run.has_retries);
        let mut filter = Filter::for_entries(run.entries);
        let mut writer = PageWriter { run: &run, bytes: vec![0; PAGE_BYTES], page: 1, count: 0 };
        let mut sources: Vec<_> = older.iter().copied().map(Entries::of).collect();
        let mut heads = sources.iter_mut().map(Entries::next).collect::<Result<Vec<_>>>()?;
        let mut fresh = fresh.iter().copied();
        heads.push(fresh.next());
        while let Some((entry, from)) =
            heads.iter().enumerate().filter_map(|(from, head)| Some(((*head)?, from))).min()
        {
            heads[from] = sources.get_mut(from).map_or_else(|| Ok(fresh.next()), Entries::next)?;
            filter.insert(entry.0);
            writer.push(entry)?;
        }
        run.pages = writer.finish()?;
        let mut totals = [0; PAGE_BYTES];
        for (slot, total) in
            totals[16..].chunks_mut(8).zip([run.entries, run.pages, run.has_retries.into()])
        {
            slot.copy_from_slice(&total.to_le_bytes());
        }
        run.seal(0, &mut totals);
        run.file.write_at(&totals, 0).or_cannot("write", path)?;
        run.filter = Some(filter);
        Ok(run)
    }

    pub fn find(&mut self, hash: u64, places: &mut Vec<Place>) -> Result<()> {
        if self.filter.as_ref().is_some_and(|filter| !filter.may_contain(hash)) {
            return Ok(());
        }
        let found_before = places.len();
        let mut buffer = [0; PAGE_BYTES];
        for page in self.home_page(hash)..self.pages {
            let bytes = self.page(page, &mut buffer)?;
            let mut count = 0;
            for (other, place) in entries_in(bytes).take_while(|entry| entry.0 <= hash) {
                places.extend((other == hash).then_some(place));
                count += 1;
            }
            if count < PAGE_ENTRIES {
                break;
            }
        }
        self.misses += u64::from(places.len() == found_before);
        if self.filter.is_none() && self.misses > 16 + self.entries / 128 {
            let (mut filter, mut entries) = (Filter::for_entries(self.entries), Entries::of(self));
            while let Some((hash, _)) = entries.next()? {
                filter.insert(hash);
            }
            self.filter = Some(filter);
        }
        Ok(())
    }

    /// Counts a fetch towards keeping the run in memory. Appends are not counted, since the Bloom
    /// filter answers their lookups.
    pub fn note_fetch(&mut self) -> Result<()> {
        self.fetches += 1;
        if self.fetches == 16 + self.pages / 4 && self.pages <= MAX_CACHED_PAGES {
            let mut bytes = vec![0; self.pages as usize * PAGE_BYTES];
            self.read_pages(0, &mut bytes)?;
            self.cached = bytes;
        }
        Ok(())
    }

    fn page<'a>(&'a self, page: u64, buffer: &'a mut [u8]) -> Result<&'a [u8]> {
        match self.cached.chunks_exact(PAGE_BYTES).nth(page as usize) {
            Some(bytes) => Ok(bytes),
            None => self.read_pages(page, buffer).map(|()| &*buffer),
        }
    }

    fn home_page(&self, hash: u64) -> u64 {
        1 + scale(hash, self.entries / USUAL_PAGE_ENTRIES + 1)
    }

    fn checksum(&self, page: u64, bytes: &[u8]) -> u64 {
        xxh3_64_with_seed(&bytes[8..], self.seed.wrapping_add(page))
    }

    fn seal(&self, page: u64, bytes: &mut [u8]) {
        let checksum = self.checksum(page, bytes);
        bytes[..8].copy_from_slice(&checksum.to_le_bytes());
    }

    fn read_pages(&self, first: u64, bytes: &mut [u8]) -> Result<()> {
        let len =
            self.file.read_at(bytes, first * PAGE_BYTES as u64).or_cannot("read", &self.path)?;
        let mut pages = (first..).zip(bytes.chunks(PAGE_BYTES));
        if len == bytes.len()
            && pages.all(|(page, bytes)| self.checksum(page, bytes) == u64_at(bytes, 0))
        {
            return Ok(());
        }
        Err(Error::new(Code::Damaged, "the index is damaged as soon as it is written")
            .with_path(&self.path)
            .with_hint("check the disk"))
    }
}

fn entries_in(page: &[u8]) -> impl Iterator<Item = Entry> {
    let entries = page[16..].chunks(16).map(|entry| (u64_at(entry, 0), Place(u64_at(entry, 8))));
    entries.take(page[8].into())
}

/// Streams a run's entries in order.
struct Entries<'a> {
    run: &'a Run,
    next_page: u64,
    loaded: std::vec::IntoIter<Entry>,
}

impl<'a> Entries<'a> {
    fn of(run: &'a Run) -> Entries<'a> {
        Entries { run, next_page: 1, loaded: Vec::new().into_iter() }
    }

    fn next(&mut self) -> Result<Option<Entry>> {
        while self.loaded.len() == 0 && self.next_page < self.run.pages {
            let pages = (self.run.pages - self.next_page).min(PAGES_AT_ONCE as u64);
            let mut bytes = vec![0; pages as usize * PAGE_BYTES];
            self.run.read_pages(self.next_page, &mut bytes)?;
            self.next_page += pages;
            self.loaded =
                bytes.chunks(PAGE_BYTES).flat_map(entries_in).collect::<Vec<_>>().into_iter();
        }
        Ok(self.loaded.next().map(|(hash, place)| (hash, Place(self.run.base.0 + place.0))))
    }
}

struct PageWriter<'a> {
    run: &'a Run,
    /// Pages not yet written. The last of them is being filled.
    bytes: Vec<u8>,
    page: u64,
    count: usize,
}

impl PageWriter<'_> {
    fn push(&mut self, (hash, place): Entry) -> Result<()> {
        while self.count == PAGE_ENTRIES || self.page < self.run.home_page(hash) {
            self.close_page(self.bytes.len() == PAGES_AT_ONCE * PAGE_BYTES)?;
        }
        self.count += 1;
        let at = self.bytes.len() - PAGE_BYTES + 16 * self.count;
        self.bytes[at..at + 8].copy_from_slice(&hash.to_le_bytes());
        self.bytes[at + 8..at + 16].copy_from_slice(&place.0.to_le_bytes());
        Ok(())
    }

    fn close_page(&mut self, write: bool) -> Result<()> {
        let at = self.bytes.len() - PAGE_BYTES;
        self.bytes[at + 8] = self.count as u8;
        self.run.seal(self.page, &mut self.bytes[at..]);
        (self.page, self.count) = (self.page + 1, 0);
        if write {
            let offset = self.page * PAGE_BYTES as u64 - self.bytes.len() as u64;
            self.run.file.write_at(&self.bytes, offset).or_cannot("write", &self.run.path)?;
            self.bytes.clear();
        }
        self.bytes.resize(self.bytes.len() + PAGE_BYTES, 0);
        Ok(())
    }

    /// Gives the number of pages.
    fn finish(mut self) -> Result<u64> {
        self.close_page(true).map(|()| self.page)
    }
}
