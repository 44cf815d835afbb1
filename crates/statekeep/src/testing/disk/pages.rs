//! One file's bytes: those in the page cache, and those on the medium.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;

/// The unit that the medium writes whole or not at all.
const SECTOR: usize = 512;

/// How much of what was never synced reaches the medium anyway.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Luck {
    Nothing,
    /// Each sector, length and directory entry takes its own chance.
    Some,
    Everything,
}

impl Luck {
    pub(super) fn any(random: &mut Rng) -> Luck {
        [Luck::Nothing, Luck::Some, Luck::Some, Luck::Everything][random.usize(..4)]
    }

    /// How many of `changes` successive changes land.
    pub(super) fn landed(self, changes: usize, random: &mut Rng) -> usize {
        match self {
            Luck::Nothing => 0,
            Luck::Some => random.usize(..=changes),
            Luck::Everything => changes,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Pages {
    pub cached: Vec<u8>,
    durable: Vec<u8>,
    /// Each unsynced sector, with what it held between its unsynced changes.
    dirty: BTreeMap<usize, Vec<Vec<u8>>>,
    /// Each unsynced length, oldest first.
    lengths: Vec<usize>,
    /// Writes below this offset need no more room.
    pub allocated: usize,
}

fn sector_of(bytes: &[u8], sector: usize) -> &[u8] {
    &bytes[bytes.len().min(sector * SECTOR)..bytes.len().min((sector + 1) * SECTOR)]
}

fn set_sector(bytes: &mut [u8], sector: usize, content: &[u8]) {
    let range = bytes.len().min(sector * SECTOR)..bytes.len().min((sector + 1) * SECTOR);
    let place = &mut bytes[range];
    let shared = place.len().min(content.len());
    place[..shared].copy_from_slice(&content[..shared]);
    place[shared..].fill(0);
}

fn resize(bytes: &mut Vec<u8>, len: usize) {
    // Far quicker than `Vec::resize` in a build without optimisation.
    bytes.extend_from_slice(&vec![0; len.saturating_sub(bytes.len())]);
    bytes.truncate(len);
}

impl Pages {
    pub fn write(&mut self, bytes: &[u8], offset: usize) {
        if bytes.is_empty() {
            return;
        }
        let range = offset..offset + bytes.len();
        self.make_dirty(range.clone());
        if range.end > self.cached.len() {
            // A long write grows the file page by page, so any of those lengths may land.
            let pages = (self.cached.len() / 4096 + 1..range.end.div_ceil(4096)).map(|n| n * 4096);
            self.lengths.extend(pages.chain([range.end]));
            resize(&mut self.cached, range.end);
        }
        self.cached[range].copy_from_slice(bytes);
    }

    pub fn set_len(&mut self, len: usize) {
        if len < self.cached.len() {
            self.make_dirty(len..self.cached.len());
        }
        if len <= self.cached.len() {
            self.allocated = len;
        }
        self.lengths.push(len);
        resize(&mut self.cached, len);
    }

    fn make_dirty(&mut self, range: Range<usize>) {
        for sector in range.start / SECTOR..range.end.div_ceil(SECTOR) {
            (self.dirty.entry(sector))
                .and_modify(|earlier| earlier.push(sector_of(&self.cached, sector).to_vec()))
                .or_default();
        }
    }

    pub fn sync(&mut self) {
        resize(&mut self.durable, self.cached.len());
        for sector in std::mem::take(&mut self.dirty).into_keys() {
            set_sector(&mut self.durable, sector, sector_of(&self.cached, sector));
        }
        self.lengths.clear();
    }

    /// As Linux does, marks the pages clean although only some were written.
    pub fn fail_sync(&mut self, random: &mut Rng) {
        let luck = [Luck::Nothing, Luck::Some][random.usize(..2)];
        self.land(luck, Luck::any(random), random);
        self.lengths.push(self.cached.len());
        if random.bool() {
            self.evict();
        }
    }

    /// Drops the clean pages, so that reads show what the medium really holds.
    pub fn evict(&mut self) {
        for sector in 0..self.cached.len().div_ceil(SECTOR) {
            if !self.dirty.contains_key(&sector) {
                set_sector(&mut self.cached, sector, sector_of(&self.durable, sector));
            }
        }
    }

    pub fn cut_power(&mut self, data: Luck, length: Luck, random: &mut Rng) {
        self.land(data, length, random);
        self.cached.clone_from(&self.durable);
        self.allocated = self.cached.len();
    }

    /// Sectors and the length land independently, which tears, reorders and leaves NULs.
    fn land(&mut self, data: Luck, length: Luck, random: &mut Rng) {
        let lengths = std::mem::take(&mut self.lengths);
        if let Some(&len) = lengths[..length.landed(lengths.len(), random)].last() {
            resize(&mut self.durable, len);
        }
        for (sector, earlier) in std::mem::take(&mut self.dirty) {
            let Some(version) = data.landed(earlier.len() + 1, random).checked_sub(1) else {
                continue;
            };
            let content = earlier.get(version).map_or(sector_of(&self.cached, sector), |old| old);
            set_sector(&mut self.durable, sector, content);
        }
    }
}
