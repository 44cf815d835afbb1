//! The deletions and replacements that a transaction makes among a log's stored records.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::filter::Condition;
use super::prefilter::Prefilter;
use super::record::id_of;
use crate::format::archive::is_compressed;
use crate::text::eraser::Eraser;
use crate::text::json::{self, KeyPath, Pointer};
use crate::text::jsonl::{self, Split};

/// With more filters than this, searching for each costs more than parsing every line.
const MAX_PREFILTERS: usize = 4;

/// The edits of one log. However many there are, they are applied in one pass.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Edits {
    deletions: Vec<Vec<Condition>>,
    /// The deletions that test one path for equality, as a set of canonical values for each path.
    /// Many of them then cost one lookup.
    deleted_values: Vec<(KeyPath, HashSet<Vec<u8>>)>,
    /// The indexes in `deletions` of all other deletions.
    other_deletions: Vec<usize>,
    /// Each replacement, by the canonical text of the stored record. `None` if the replacement
    /// was then deleted.
    replaced: HashMap<Vec<u8>, Option<Vec<u8>>>,
    /// For each replacement, a condition that its stored record meets.
    replaced_ids: Vec<Condition>,
    /// Damaged lines are taken out.
    pub repairs: bool,
    /// A text to erase. It is never combined with another edit.
    pub eraser: Option<Arc<Eraser>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate<'a> {
    Kept,
    Deleted,
    Replaced(&'a [u8]),
}

impl Edits {
    pub fn repairing() -> Edits {
        Edits { repairs: true, ..Edits::default() }
    }

    pub fn erasing(eraser: Arc<Eraser>) -> Edits {
        Edits { eraser: Some(eraser), ..Edits::default() }
    }

    /// Whether some record may leave the log, so that no copy of it may stay.
    pub fn erase_records(&self) -> bool {
        !self.deletions.is_empty() || !self.replaced.is_empty()
    }

    pub fn delete(&mut self, conditions: &[Condition]) {
        for stand_in in self.replaced.values_mut() {
            stand_in.take_if(|record| meets_all(conditions, record));
        }
        match conditions.first().filter(|_| conditions.len() == 1).and_then(Condition::as_equality)
        {
            Some((path, value)) => {
                let known = self.deleted_values.iter().position(|(known, _)| known == path);
                let (_, values) = match known {
                    Some(at) => &mut self.deleted_values[at],
                    None => self.deleted_values.push_mut((path.clone(), HashSet::new())),
                };
                values.insert(canonical(value));
            }
            None => self.other_deletions.push(self.deletions.len()),
        }
        self.deletions.push(conditions.to_vec());
    }

    /// `stored` is the record as the log's files have it.
    pub fn replace(&mut self, stored: &[u8], id: &Pointer, line: Vec<u8>) {
        let value = String::from_utf8_lossy(id_of(stored, id).unwrap_or_default()).into_owned();
        self.replaced_ids.push(Condition::equal_at(id.clone(), value));
        self.replaced.insert(canonical(stored), Some(line));
    }

    pub fn fate(&self, record: &[u8]) -> Fate<'_> {
        let may_be_replaced = self.replaced_ids.len() > MAX_PREFILTERS
            || self.replaced_ids.iter().any(|condition| condition.holds_for(record));
        match may_be_replaced.then(|| self.replaced.get(&canonical(record))).flatten() {
            Some(Some(line)) => Fate::Replaced(line),
            Some(None) => Fate::Deleted,
            None if self.is_deleted(record) => Fate::Deleted,
            None => Fate::Kept,
        }
    }

    /// Byte searches that together find every line that changes. `None` if every line
    /// must be parsed.
    pub fn prefilters(&self) -> Option<Vec<Prefilter>> {
        if self.repairs || self.eraser.is_some() || self.filters().count() > MAX_PREFILTERS {
            return None;
        }
        self.filters().map(Prefilter::for_all).collect()
    }

    /// Adds to `out` what becomes of a line that has one of the edited records, and says how many
    /// were deleted. Gives `None`, and adds nothing, for any other line.
    pub fn apply(&self, line: &[u8], split: &Split, out: &mut Vec<u8>) -> Option<u64> {
        let fate_at = |at: &Range<usize>| self.fate(&line[at.clone()]);
        if split.records().iter().all(|at| fate_at(at) == Fate::Kept) {
            return None;
        }
        let (mut deleted, mut from) = (0, 0);
        // Each piece of a damaged line gets a line of its own, so that the fragments around a
        // deleted record cannot join into a new one.
        let mut add = |piece: &[u8]| {
            if !piece.trim_ascii().is_empty() {
                out.extend(piece.iter().chain(b"\n"));
            }
        };
        for at in split.records() {
            if split.damage.is_some() {
                add(&line[from..at.start]);
            }
            match fate_at(at) {
                Fate::Kept => add(&line[at.clone()]),
                Fate::Replaced(record) => add(record),
                Fate::Deleted => deleted += 1,
            }
            from = at.end;
        }
        add(&line[from..]);
        Some(deleted)
    }

    /// A quarantined copy without the edited records, or `None` if it has none of them.
    ///
    /// A torn fragment is dropped too, unless its surviving fields prove that it belongs to
    /// another record.
    pub fn apply_to_copy(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut kept = Vec::new();
        if is_compressed(bytes) {
            // The copy is a damaged archive, which may hold any record, so none of it is kept.
            return Some(kept);
        }
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            let (split, mut from) = (jsonl::split(line.trim_ascii_end()), 0);
            for at in split.records().iter().cloned().chain(std::iter::once(line.len()..line.len()))
            {
                let (between, record) = (&line[from..at.start], &line[at.clone()]);
                for fragment in jsonl::fragments(between) {
                    kept.extend(if self.may_edit(fragment) { b"\n" } else { fragment });
                }
                kept.extend(if record.is_empty() || self.fate(record) == Fate::Kept {
                    record
                } else {
                    b"\n"
                });
                from = at.end;
            }
        }
        (kept != bytes).then_some(kept)
    }

    /// Whether an edit may mean the record that begins in `fragment`.
    fn may_edit(&self, fragment: &[u8]) -> bool {
        let Some(start) = memchr::memchr(b'{', fragment) else { return false };
        self.filters().any(|filter| filter.iter().all(|it| it.may_hold_for(&fragment[start..])))
    }

    fn is_deleted(&self, record: &[u8]) -> bool {
        let has_value = |(path, values): &(KeyPath, HashSet<_>)| {
            let is_listed = |found| values.contains(&canonical(&jsonl::as_json(found)));
            path.find(record).is_some_and(is_listed)
        };
        self.deleted_values.iter().any(has_value)
            || self.other_deletions.iter().any(|at| meets_all(&self.deletions[*at], record))
    }

    fn filters(&self) -> impl Iterator<Item = &[Condition]> {
        self.deletions.iter().map(Vec::as_slice).chain(self.replaced_ids.chunks(1))
    }
}

pub(super) fn meets_all(conditions: &[Condition], record: &[u8]) -> bool {
    conditions.iter().all(|condition| condition.holds_for(record))
}

fn canonical(record: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(record.len());
    json::canonical(record, &mut text);
    text
}
