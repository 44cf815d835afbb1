//! Merging logs: their lines, and then mine. It goes by hashes, so the logs need not be in memory.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::sequence::{Slot, numbered, positions, weave};
use super::value::identity;
use super::{Side, hash};
use crate::text::eraser::MARK;
use crate::text::json::{Pointer, strict};

/// How far past the erased lines their originals are looked for.
const MAX_DELETED_BESIDE: usize = 1000;

/// What a merge needs to know of one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    pub content: u64,
    /// 0 if it has no id.
    pub id: u64,
    /// Whether a text was erased in it.
    pub is_erased: bool,
}

/// A record that both sides changed, by its index on each side that still has it.
///
/// If one side deleted it, it stays deleted. Otherwise theirs stays.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct RecordClash {
    pub mine: Option<usize>,
    pub theirs: Option<usize>,
}

#[derive(Default)]
pub(crate) struct MergedLog {
    pub lines: Vec<Pick>,
    pub clashes: Vec<RecordClash>,
}

/// One line of the result.
#[derive(Clone, Copy)]
pub(crate) struct Pick {
    pub side: Side,
    pub index: usize,
    /// The index of their line that it is, replaces or comes before.
    pub place: usize,
}

/// What makes a line the same one in another version. The count tells repeats apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Id(u64, u32),
    Content(u64, u32),
    /// Two machines that append equal lines have written two records.
    Appended(Side, u32),
}

impl Line {
    pub fn of(line: &[u8], id: Option<&Pointer>) -> Line {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let id = id.and_then(|id| strict::find(line, id)).filter(|id| *id != b"null");
        let id = id.and_then(|id| str::from_utf8(id).ok()).map_or(0, |id| hash(&identity(id)) | 1);
        let is_erased = memchr::memmem::find(line, MARK.as_bytes()).is_some();
        Line { content: hash(line), id, is_erased }
    }
}

/// Without a base the two logs may be copies of one, so a line that both have counts once.
pub(crate) fn merge(base: Option<&[Line]>, mine: &[Line], theirs: &[Line]) -> MergedLog {
    let base_keys = keys_of(base.unwrap_or_default());
    let keys = |side, lines, other| match base {
        Some(_) => keys_after(&base_keys, side, lines, other),
        None => keys_of(lines),
    };
    let slots =
        weave(&base_keys, &keys(Side::Theirs, theirs, mine), &keys(Side::Mine, mine, theirs));
    let (mut merged, mut place) = (MergedLog::default(), 0);
    for Slot { base: old, leader: their, follower: my } in slots {
        let content = |lines: &[Line], at: Option<usize>| at.map(|at| lines[at].content);
        let old = content(base.unwrap_or_default(), old);
        let (my_content, their_content) = (content(mine, my), content(theirs, their));
        let (side, index) = if my_content == old || my_content == their_content {
            (Side::Theirs, their)
        } else if their_content == old {
            (Side::Mine, my)
        } else {
            merged.clashes.push(RecordClash { mine: my, theirs: their });
            (Side::Theirs, my.and(their))
        };
        merged.lines.extend(index.map(|index| Pick { side, index, place }));
        place += usize::from(their.is_some());
    }
    merged
}

fn keys_of(lines: &[Line]) -> Vec<Key> {
    let key = |line: &Line| if line.id == 0 { (false, line.content) } else { (true, line.id) };
    let counted = numbered(lines.iter().map(key)).into_iter();
    counted
        .map(|((is_id, it), n)| if is_id { Key::Id(it, n) } else { Key::Content(it, n) })
        .collect()
}

/// As `keys_of`, with each line that has no id matched in order to an equal line of the base.
///
/// A log keeps its order. Counting equal lines from its start would take a new one for one that was
/// deleted, and a kept one for one that was pruned.
fn aligned(base: &[Key], lines: &[Line]) -> Vec<Key> {
    let mut places = HashMap::<u64, Vec<usize>>::new();
    for (at, key) in base.iter().enumerate() {
        if let Key::Content(hash, _) = key {
            places.entry(*hash).or_default().push(at);
        }
    }
    let is_at = |at: usize, place: usize| match (lines.get(at), base.get(place)) {
        (Some(line), Some(Key::Content(hash, _))) => line.content == *hash,
        (Some(line), Some(Key::Id(id, _))) => line.id == *id,
        _ => false,
    };
    let (mut keys, mut next, mut matched) = (keys_of(lines), 0, Vec::new());
    // The line after the last match, and the next line that is not erased.
    let (mut unmatched, mut unerased) = (0, 0);
    for (at, key) in keys.iter_mut().enumerate() {
        let Key::Content(hash, _) = *key else { continue };
        let Some(places) = places.get(&hash) else { continue };
        // A line that was just erased may equal one that was erased before. The lines after it
        // show where it stood.
        unerased = unerased.max(at);
        unerased += lines[unerased..].iter().take_while(|line| line.is_erased).count();
        let fits = |place: &usize| {
            let stood_earlier = is_at(unerased, next + unerased - unmatched)
                || is_at(at + 1, next + 1) && !is_at(at + 1, place + 1);
            !lines[at].is_erased || is_at(unerased, place + unerased - at) || !stood_earlier
        };
        match places.get(places.partition_point(|place| *place < next)).copied().filter(fits) {
            Some(place) => {
                (*key, next, unmatched) = (base[place], place + 1, at + 1);
                matched.push((at, places));
            }
            // The base lacks this key, so the line counts as erased or as appended.
            None => *key = Key::Content(hash, u32::MAX - at as u32),
        }
    }
    // A prune takes the oldest lines, so each match moves as near to the next one as it can. If the
    // kept lines are just how the base ends, they are that end.
    let in_base = positions(base);
    let kept = (0..lines.len()).filter(|at| in_base.contains_key(&keys[*at]));
    let mut from_the_end = kept.rev().zip((0..base.len()).rev());
    if from_the_end.all(|(at, place)| !lines[at].is_erased && is_at(at, place)) {
        next = base.len();
    }
    for (at, places) in matched.into_iter().rev() {
        next = places[places.partition_point(|place| *place < next) - 1];
        keys[at] = base[next];
    }
    keys
}

/// The keys of a later version. Erased lines that stand just where others stood are those lines.
///
/// Where lines beside them were deleted too, they count as those that the `other` side lacks. A
/// wrong guess then makes a clash, and never brings back a line that the other side deleted.
fn keys_after(base: &[Key], side: Side, lines: &[Line], other: &[Line]) -> Vec<Key> {
    let in_other = LazyCell::new(|| HashSet::<Key>::from_iter(aligned(base, other)));
    let (mut keys, in_base) = (aligned(base, lines), positions(base));
    let mut is_left = vec![false; base.len()];
    keys.iter().filter_map(|key| in_base.get(key)).for_each(|at| is_left[*at] = true);
    let is_new = |key: &Key| matches!(key, Key::Content(..)) && !in_base.contains_key(key);
    let (mut at, mut next) = (0, 0);
    while let Some(key) = keys.get(at) {
        let may_stand_in = |at: &usize| lines[*at].is_erased && is_new(&keys[*at]);
        let run = (at..keys.len()).take_while(may_stand_in).count();
        if run == 0 {
            next = in_base.get(key).map_or(next, |found| found + 1);
            if is_new(key) {
                keys[at] = Key::Appended(side, at as u32);
            }
            at += 1;
            continue;
        }
        let is_gone = |at: &usize| !is_left[*at] && matches!(base[*at], Key::Content(..));
        let nearby = (next..base.len()).take(run + MAX_DELETED_BESIDE);
        let mut gone = Vec::from_iter(nearby.take_while(is_gone));
        let is_lacking = |at: &usize| !in_other.contains(&base[*at]);
        if gone.len() > run && gone.iter().any(is_lacking) {
            gone.retain(is_lacking);
        }
        let mut gone = gone.into_iter();
        for _ in 0..run {
            keys[at] = match gone.next() {
                Some(old) => {
                    (is_left[old], next) = (true, old + 1);
                    base[old]
                }
                None => Key::Appended(side, at as u32),
            };
            at += 1;
        }
    }
    keys
}
