//! Index entries in memory.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasherDefault, Hasher};

use crate::log::parts::Place;

#[derive(Default)]
pub(in crate::log) struct Table {
    entries: HashMap<u64, Place, BuildHasherDefault<AlreadyHashed>>,
    /// The entries whose hash another one has too, which in practice is none.
    collisions: Vec<(u64, Place)>,
}

/// A hasher that passes its key through, since the keys are already hashes under a random seed.
#[derive(Default)]
struct AlreadyHashed(u64);

impl Hasher for AlreadyHashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = crate::format::u64_at(bytes, 0);
    }
}

impl Table {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn insert(&mut self, hash: u64, place: Place) {
        match self.entries.entry(hash) {
            Entry::Vacant(slot) => drop(slot.insert(place)),
            Entry::Occupied(slot) if *slot.get() == place => {}
            Entry::Occupied(_) => self.collisions.push((hash, place)),
        }
    }

    pub fn find(&self, hash: u64) -> impl Iterator<Item = Place> {
        let collided = self.collisions.iter().filter(move |it| it.0 == hash).map(|it| it.1);
        self.entries.get(&hash).copied().into_iter().chain(collided)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, Place)> {
        self.entries
            .iter()
            .map(|(hash, place)| (*hash, *place))
            .chain(self.collisions.iter().copied())
    }

    /// Takes in other entries, each moved to a new place.
    pub fn absorb(&mut self, mut other: Table, moved: impl Fn(Place) -> Place) {
        let places =
            other.entries.values_mut().chain(other.collisions.iter_mut().map(|it| &mut it.1));
        places.for_each(|place| *place = moved(*place));
        if other.len() > self.len() {
            std::mem::swap(self, &mut other);
        }
        other.iter().for_each(|(hash, place)| self.insert(hash, place));
    }

    pub fn drop_before(&mut self, start: Place) {
        let mut kept = Table::default();
        self.iter().filter(|it| it.1 >= start).for_each(|(hash, place)| kept.insert(hash, place));
        *self = kept;
    }
}
