//! Finding a key in a wide object without stepping through it.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

/// The positions that each key has had. Nothing is taken out, so the caller checks each one.
#[derive(Clone, Default)]
pub(super) struct Keys {
    newest: HashMap<u64, u32>,
    links: Vec<Link>,
    pub has_dots: bool,
}

#[derive(Clone, Copy)]
struct Link {
    position: u32,
    older: Option<u32>,
}

impl Keys {
    pub fn add(&mut self, key: &[u8], position: usize) {
        self.has_dots |= key.contains(&b'.');
        let older = self.newest.insert(xxh3_64(key), self.links.len() as u32);
        self.links.push(Link { position: position as u32, older });
    }

    /// Where `key` may be, the last one added first.
    pub fn candidates(&self, key: &[u8]) -> impl Iterator<Item = usize> + use<'_> {
        let link = |index: u32| self.links[index as usize];
        let newest = self.newest.get(&xxh3_64(key)).copied().map(link);
        std::iter::successors(newest, move |newer| newer.older.map(link))
            .map(|link| link.position as usize)
    }
}
