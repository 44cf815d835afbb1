//! Telling which item of a changed array was which before.
//!
//! Values do not carry an identity, so this goes by evidence, the strongest first: equal items,
//! then a field that only one item has on each side, then the position between known neighbours.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::text::json::string::decode;
use crate::text::json::value::{Kind, canonical, equal};
use crate::text::json::walk::{children, member_bytes};

/// Items that differ in one of these keys are never the same item.
const IDS: [&str; 5] = ["id", "_id", "uuid", "guid", "uid"];

/// Items that differ in one of these are the same only if they are alike otherwise: a rename.
const NAMES: [&str; 3] = ["key", "name", "slug"];

/// The most pairs to compare one by one in a stretch of changed items.
const MAX_COMPARISONS: usize = 4096;

/// For each item of `after`, its index in `before`. No index is given twice.
pub(super) fn align(before: &[&str], after: &[&str]) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(before, after);
    pairs.pair_equal_items();
    if pairs.is_open() {
        pairs.pair_by_unique_fields();
        pairs.pair_by_position();
    }
    pairs.origins
}

/// For each item of `seen`, which is how a type read the array `stored`, its index there.
///
/// That is its own index, unless the type sorts or drops items, as a set does.
pub(super) fn align_reading(stored: &[&str], seen: &[&str]) -> Vec<Option<usize>> {
    if stored.len() == seen.len() && stored.iter().zip(seen).all(|(a, b)| agree(a, b)) {
        return (0..seen.len()).map(Some).collect();
    }
    let mut origins = align(stored, seen);
    let mut is_taken = vec![false; stored.len()];
    origins.iter().flatten().for_each(|&index| is_taken[index] = true);
    let left_over = (0..stored.len()).filter(|&index| !is_taken[index]);
    for (origin, index) in origins.iter_mut().filter(|origin| origin.is_none()).zip(left_over) {
        *origin = Some(index);
    }
    origins
}

/// Whether no plain value that both have differs.
fn agree(stored: &str, seen: &str) -> bool {
    let agrees =
        |a: &[u8], b: &[u8]| matches!(Kind::of(a), Kind::Object | Kind::Array) || equal(a, b);
    if stored == seen || !(stored.starts_with('{') && seen.starts_with('{')) {
        return agrees(stored.as_bytes(), seen.as_bytes());
    }
    let stored: HashMap<_, _> = member_bytes(stored.as_bytes()).collect();
    member_bytes(seen.as_bytes()).all(|(key, b)| stored.get(key).is_none_or(|a| agrees(a, b)))
}

pub(super) fn fingerprint(json: &str) -> u128 {
    let mut bytes = Vec::with_capacity(json.len() + 16);
    canonical(json.as_bytes(), &mut bytes);
    xxh3_128(&bytes)
}

struct Pairs<'a> {
    before: &'a [&'a str],
    after: &'a [&'a str],
    origins: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    fn new(before: &'a [&'a str], after: &'a [&'a str]) -> Pairs<'a> {
        let (origins, is_taken) = (vec![None; after.len()], vec![false; before.len()]);
        Pairs { before, after, origins, is_taken }
    }

    fn is_open(&self) -> bool {
        self.origins.contains(&None) && self.is_taken.contains(&false)
    }

    fn pair(&mut self, old: usize, new: usize) {
        if !self.is_taken[old] && self.origins[new].is_none() {
            (self.is_taken[old], self.origins[new]) = (true, Some(old));
        }
    }

    fn pair_equal_items(&mut self) {
        let (before, after) = (self.before, self.after);
        let is_same = |&(old, new): &(usize, usize)| before[old] == after[new];
        let from_start = (0..before.len()).zip(0..after.len());
        let from_end = (0..before.len()).rev().zip((0..after.len()).rev());
        if before.len() == after.len() {
            from_start.filter(is_same).for_each(|(old, new)| self.pair(old, new));
        } else {
            let ends = from_start.take_while(is_same).chain(from_end.take_while(is_same));
            ends.for_each(|(old, new)| self.pair(old, new));
        }
        if !self.is_open() {
            return;
        }

        let mut waiting: HashMap<u128, VecDeque<usize>> = HashMap::new();
        for old in (0..before.len()).filter(|&old| !self.is_taken[old]) {
            waiting.entry(fingerprint(before[old])).or_default().push_back(old);
        }
        for (new, item) in after.iter().enumerate() {
            if self.origins[new].is_none()
                && let Some(old) = waiting.get_mut(&fingerprint(item)).and_then(VecDeque::pop_front)
            {
                self.pair(old, new);
            }
        }
    }

    fn pair_by_unique_fields(&mut self) {
        let (before, after) = (owners_of_fields(self.before), owners_of_fields(self.after));
        let mut candidates: Vec<(usize, usize)> = (after.iter())
            .filter_map(|(field, new)| Some(((*before.get(field)?)?, (*new)?)))
            .filter(|&(old, new)| !self.is_taken[old] && self.origins[new].is_none())
            .collect();
        candidates.sort_unstable();
        candidates.dedup();
        self.pair_most_alike(candidates);
    }

    fn pair_most_alike(&mut self, candidates: impl IntoIterator<Item = (usize, usize)>) {
        let (mut before, mut after) = (HashMap::new(), HashMap::new());
        let mut ranked: Vec<_> = (candidates.into_iter())
            .filter_map(|(old, new)| {
                let a = before.entry(old).or_insert_with(|| Profile::of(self.before[old]));
                let b = after.entry(new).or_insert_with(|| Profile::of(self.after[new]));
                let likeness = a.likeness(b).filter(|likeness| likeness.shared_fields > 0)?;
                Some((Reverse(likeness), old.abs_diff(new), old, new))
            })
            .collect();
        ranked.sort_unstable();
        ranked.into_iter().for_each(|(_, _, old, new)| self.pair(old, new));
    }

    /// Pairs each stretch of unknown items with the one that stood beside the same neighbour.
    fn pair_by_position(&mut self) {
        let mut start = 0;
        while let Some(offset) = self.origins[start..].iter().position(Option::is_none) {
            start += offset;
            let length = self.origins[start..].iter().take_while(|old| old.is_none()).count();
            let new = start..start + length;
            let is_free = |old: &usize| !self.is_taken[*old];
            let from = start.checked_sub(1).and_then(|at| self.origins[at]).map_or(0, |at| at + 1);
            let mut old = from..from + (from..self.before.len()).take_while(is_free).count();
            if old.is_empty() {
                let to = self.origins.get(new.end).copied().flatten().unwrap_or(self.before.len());
                old = to - (0..to).rev().take_while(is_free).count()..to;
            }
            start = new.end;

            if old.len() == new.len() {
                for (old, new) in old.clone().zip(new.clone()) {
                    if Profile::of(self.before[old])
                        .likeness(&Profile::of(self.after[new]))
                        .is_some()
                    {
                        self.pair(old, new);
                    }
                }
            }
            if old.len().saturating_mul(new.len()) <= MAX_COMPARISONS {
                let old: Vec<usize> = old.filter(|&old| !self.is_taken[old]).collect();
                self.pair_most_alike(new.flat_map(|new| old.iter().map(move |&old| (old, new))));
            }
        }
    }
}

/// For each field that can tell items apart, the item that has it, or `None` if several do.
fn owners_of_fields(items: &[&str]) -> HashMap<u64, Option<usize>> {
    let mut owners = HashMap::new();
    for (index, item) in items.iter().enumerate() {
        for (_, value, field) in fields(item) {
            if !matches!(Kind::of(value), Kind::Null | Kind::Bool) {
                owners.entry(field).and_modify(|owner| *owner = None).or_insert(Some(index));
            }
        }
    }
    owners
}

/// The key (empty in an array), the value and a hash of both, for each child of `item`.
fn fields(item: &str) -> impl Iterator<Item = (Vec<u8>, &[u8], u64)> {
    let bytes = item.as_bytes();
    let mut both = Vec::new();
    children(bytes).map(move |child| {
        let (key, value) = (decode(&bytes[child.key]).into_owned(), &bytes[child.value]);
        both.clone_from(&key);
        both.push(0xff);
        canonical(value, &mut both);
        (key, value, xxh3_64(&both))
    })
}

/// An item's fields, as hashes.
struct Profile {
    id: Option<u64>,
    name: Option<u64>,
    sorted_fields: Vec<u64>,
}

/// Ordered from weak evidence to strong.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    same_id: bool,
    same_name: bool,
    shared_fields: usize,
}

impl Profile {
    fn of(item: &str) -> Profile {
        let fields: Vec<_> = fields(item).collect();
        let first_of = |keys: &[&str]| {
            let named = |key: &&str| fields.iter().find(|field| field.0 == key.as_bytes());
            let is_set = |value: &[u8]| !matches!(value, b"null" | br#""""#);
            keys.iter().filter_map(named).find(|field| is_set(field.1)).map(|field| field.2)
        };
        let mut sorted_fields: Vec<u64> = fields.iter().map(|field| field.2).collect();
        sorted_fields.sort_unstable();
        Profile { id: first_of(&IDS), name: first_of(&NAMES), sorted_fields }
    }

    /// `None` if the two are surely different items.
    fn likeness(&self, other: &Profile) -> Option<Likeness> {
        let mut both = [&self.sorted_fields, &other.sorted_fields];
        both.sort_by_key(|fields| fields.len());
        let [fewer, more] = both;
        let shared_fields = fewer.iter().filter(|field| more.binary_search(field).is_ok()).count();
        let same = |a: Option<u64>, b: Option<u64>| Some(a? == b?);
        let (same_id, same_name) = (same(self.id, other.id), same(self.name, other.name));
        let is_stranger = match (same_id, same_name) {
            (Some(same_id), _) => !same_id,
            (None, Some(false)) => 2 * shared_fields < fewer.len() - 1,
            (None, _) => false,
        };
        let [same_id, same_name] = [same_id, same_name].map(|same| same == Some(true));
        (!is_stranger).then_some(Likeness { same_id, same_name, shared_fields })
    }
}
