//! The whole store at one point, as a chain of points adds up to it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::format::{Body, Entry, EntryPath, Name, Piece, Point, Sharing};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Listing {
    /// The point, after each of its bases. The first has a whole listing.
    pub chain: Vec<Name>,
    #[serde(with = "pairs")]
    pub entries: BTreeMap<EntryPath, Entry>,
    /// What has gone since the chain began, each with the number of the point that removed it.
    #[serde(with = "pairs")]
    pub removed: BTreeMap<EntryPath, u64>,
    #[serde(default)]
    pub sharing: Option<Sharing>,
}

impl Listing {
    pub fn point(&self) -> Option<Name> {
        self.chain.last().copied()
    }

    /// Moves on to a point, from its base or from any later point before it.
    ///
    /// The error says what is wrong with the point.
    pub fn apply(&mut self, point: Point) -> Result<(), String> {
        if point.base.is_none() {
            *self = Listing::default();
        }
        self.advance(point.name, point.base)?;
        self.sharing = point.sharing;
        for (path, number) in point.removed.into_iter().filter(|_| point.base.is_some()) {
            self.remove(path.into_owned(), number);
        }
        for (path, entry) in point.entries {
            let (path, mut entry) = (path.into_owned(), entry.into_owned());
            let shown = || path.to_text().chars().take(200).collect::<String>();
            // Among several writers, one bad name must not stop the rest. Each reader passes it over.
            if !path.stays_inside() && self.sharing.is_none() {
                return Err(format!("its entry {:?} leads outside the directory", shown()));
            }
            if let Body::File { len, pieces, .. } = &mut entry.body {
                let old = self.entries.get(&path).map_or(&[][..], Entry::pieces);
                *pieces = overlaid(old, pieces, *len)
                    .ok_or_else(|| format!("the pieces of {:?} do not add up", shown()))?;
            }
            self.insert(path, entry);
        }
        Ok(())
    }

    /// Notes that the entries are now those of this point.
    pub fn advance(&mut self, name: Name, base: Option<Name>) -> Result<(), String> {
        let kept = base.map(|base| self.chain.iter().position(|link| *link == base));
        match kept {
            None => (self.chain, self.removed) = Default::default(),
            Some(Some(index)) => self.chain.truncate(index + 1),
            Some(None) => return Err("its base is not among the points before it".to_owned()),
        }
        self.chain.push(name);
        Ok(())
    }

    pub fn insert(&mut self, path: EntryPath, entry: Entry) {
        self.removed.remove(&path);
        self.entries.insert(path, entry);
    }

    pub fn remove(&mut self, path: EntryPath, number: u64) {
        self.entries.remove(&path);
        self.removed.insert(path, number);
    }

    /// What a point must list, if its base has this number. Without a base that is 0.
    pub fn entries_since(&self, base: u64) -> Vec<(Cow<'_, EntryPath>, Cow<'_, Entry>)> {
        let is_new = |piece: &Piece| piece.since > base;
        let changed = (self.entries.iter())
            .filter(|(_, entry)| entry.changed > base || entry.pieces().iter().any(is_new));
        let trimmed = changed.map(|(path, entry)| match &entry.body {
            Body::File { len, modified, pieces } if !pieces.iter().all(is_new) => {
                let pieces = pieces.iter().copied().filter(is_new).collect();
                let body = Body::File { len: *len, modified: *modified, pieces };
                (Cow::Borrowed(path), Cow::Owned(Entry { body, ..*entry }))
            }
            _ => (Cow::Borrowed(path), Cow::Borrowed(entry)),
        });
        trimmed.collect()
    }

    pub fn removed_since(&self, base: u64) -> Vec<(Cow<'_, EntryPath>, u64)> {
        let removed = self.removed.iter().filter(|(_, number)| **number > base);
        removed.map(|(path, number)| (Cow::Borrowed(path), *number)).collect()
    }
}

/// The new pieces, with old ones where they leave gaps. `None` unless that covers the file exactly.
fn overlaid(old: &[Piece], new: &[Piece], len: u64) -> Option<Vec<Piece>> {
    let (mut all, mut end) = (Vec::with_capacity(old.len().max(new.len())), 0);
    let (mut new, mut old) = (new.iter().peekable(), old.iter());
    while end < len {
        let piece = new.next_if(|it| it.at == end).or_else(|| old.find(|it| it.at >= end))?;
        if piece.at != end || piece.len == 0 {
            return None;
        }
        end = piece.end();
        all.push(*piece);
    }
    (end == len && new.next().is_none()).then_some(all)
}

/// JSON has no keys but strings, and a path may be none.
mod pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<K: Serialize, V: Serialize, S: Serializer>(
        map: &BTreeMap<K, V>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub fn deserialize<
        'de,
        K: Deserialize<'de> + Ord,
        V: Deserialize<'de>,
        D: Deserializer<'de>,
    >(
        deserializer: D,
    ) -> Result<BTreeMap<K, V>, D::Error> {
        Vec::<(K, V)>::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}
