//! One file's assignments, in order and by key.

use std::collections::HashMap;
use std::ops::Range;

use hashbrown::hash_table::{self, HashTable};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::note::Remark;
use super::{Aliasing, Dialect, Duplicates};

/// A file of the wrong kind has a bad line every few bytes, and a warning is far larger.
const MAX_NOTES: usize = 1000;

/// Keys and values are ranges of one string, which spares two allocations a line.
#[derive(Clone)]
pub(crate) struct Sheet {
    pub(super) dialect: Dialect,
    aliasing: Aliasing,
    arena: String,
    pub(super) assignments: Vec<Assignment>,
    /// In order of first appearance.
    keys: Vec<Key>,
    index: HashTable<usize>,
    /// Random, so that no file can be written to make its keys collide.
    seed: u64,
    /// Every assignment of each key that has several.
    repeats: HashMap<usize, Vec<usize>>,
    notes: Vec<Note>,
}

#[derive(Clone)]
pub(super) struct Assignment {
    key: Range<usize>,
    value: Range<usize>,
    pub line: u64,
    pub state: State,
    pub source: Input,
    /// The key's assignment before this one.
    pub previous: Option<usize>,
    pub refers_to_itself: bool,
}

/// Where an assignment stands in the file's text.
#[derive(Clone)]
pub(super) struct Input {
    /// Its whole lines, with the last line end.
    pub lines: Range<usize>,
    /// Its value, with any quotes.
    pub value: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Final,
    /// It has a `$` that may start a reference. An escaped `$` is a NUL until then.
    Template,
    /// Its references are being worked out.
    Settling,
    /// A `${…?}` failed.
    Dropped,
}

#[derive(Clone)]
struct Key {
    name: Range<usize>,
    /// Its first assignment under this very name.
    first: Option<usize>,
    in_effect: usize,
    /// The key that it is an alias of.
    alias_of: Option<usize>,
}

#[derive(Clone)]
struct Note {
    remark: Remark,
    line: u64,
    assignment: Option<usize>,
}

/// An assignment that gave a value.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    /// As the file spells it, which for an alias is not the name that was asked for.
    pub key: &'a str,
    pub value: &'a str,
    pub line: u64,
}

impl Sheet {
    pub(super) fn new(dialect: Dialect, text_len: usize) -> Sheet {
        let lines = text_len / 40;
        Sheet {
            dialect,
            aliasing: Aliasing::default(),
            arena: String::with_capacity(text_len),
            assignments: Vec::with_capacity(lines),
            keys: Vec::with_capacity(lines),
            index: HashTable::with_capacity(lines),
            seed: fastrand::u64(..),
            repeats: HashMap::new(),
            notes: Vec::new(),
        }
    }

    fn keep(&mut self, text: &str) -> Range<usize> {
        self.arena.push_str(text);
        self.arena.len() - text.len()..self.arena.len()
    }

    fn slot(&self, name: &str) -> Option<usize> {
        let is_it = |&slot: &usize| self.arena[self.keys[slot].name.clone()] == *name;
        self.index.find(xxh3_64_with_seed(name.as_bytes(), self.seed), is_it).copied()
    }

    /// The key's slot if it had one. Otherwise it is added.
    fn find_or_add(&mut self, key: Key) -> Option<usize> {
        let Sheet { arena, keys, index, seed, .. } = self;
        let hash = |name: &str| xxh3_64_with_seed(name.as_bytes(), *seed);
        let (name, name_of) =
            (&arena[key.name.clone()], |slot: usize| &arena[keys[slot].name.clone()]);
        let rehash = |&slot: &usize| hash(name_of(slot));
        match index.entry(hash(name), |&slot| name_of(slot) == name, rehash) {
            hash_table::Entry::Occupied(slot) => return Some(*slot.get()),
            hash_table::Entry::Vacant(place) => place.insert(keys.len()),
        };
        keys.push(key);
        None
    }

    /// Adds an assignment, and gives its index.
    pub(super) fn assign(&mut self, key: &str, value: &str, line: u64, source: Input) -> usize {
        let at = self.assignments.len();
        let (key, value) = (self.keep(key), self.keep(value));
        let mut previous = None;
        let fresh = Key { name: key.clone(), first: Some(at), in_effect: at, alias_of: None };
        if let Some(slot) = self.find_or_add(fresh) {
            let known = &mut self.keys[slot];
            let all = self.repeats.entry(slot).or_insert_with(|| vec![known.in_effect]);
            all.push(at);
            previous = Some(known.in_effect);
            if self.dialect.duplicates == Duplicates::Last {
                known.in_effect = at;
            }
        }
        let (state, refers_to_itself) = (State::Final, false);
        self.assignments.push(Assignment {
            key,
            value,
            line,
            state,
            source,
            previous,
            refers_to_itself,
        });
        at
    }

    pub(super) fn set_value(&mut self, at: usize, value: &str) {
        self.assignments[at].value = self.keep(value);
    }

    pub(super) fn note(&mut self, remark: Remark, line: u64, assignment: Option<usize>) {
        match self.notes.len() {
            MAX_NOTES => self.notes.push(Note { remark: Remark::TooMany, line, assignment: None }),
            count if count < MAX_NOTES => self.notes.push(Note { remark, line, assignment }),
            _ => {}
        }
    }

    /// Lets each key that starts with an old prefix also set the key with the new one.
    pub fn apply_aliases(&mut self, aliases: &[(String, String)], aliasing: Aliasing) {
        self.aliasing = aliasing;
        if aliases.is_empty() || aliasing == Aliasing::Off {
            return;
        }
        for from in 0..self.keys.len() {
            for (old, new) in aliases {
                let name = &self.arena[self.keys[from].name.clone()];
                let Some(alias) = name.strip_prefix(old).map(|rest| format!("{new}{rest}")) else {
                    continue;
                };
                if !super::is_key(&alias) || alias == name {
                    continue;
                }
                // Its own assignment, so that aliases go one step and never in a circle.
                let Some(in_effect) = self.earlier_in(from, usize::MAX) else { continue };
                let key =
                    Key { name: self.keep(&alias), first: None, in_effect, alias_of: Some(from) };
                if let Some(slot) = self.find_or_add(key) {
                    self.keys[slot].alias_of = Some(from);
                    if aliasing == Aliasing::Override {
                        self.keys[slot].in_effect = in_effect;
                    }
                }
            }
        }
    }

    fn own_assignments(&self, slot: usize) -> &[usize] {
        self.repeats.get(&slot).map_or(self.keys[slot].first.as_slice(), Vec::as_slice)
    }

    fn earlier_in(&self, slot: usize, before: usize) -> Option<usize> {
        let all = self.own_assignments(slot);
        let earlier = &all[..all.partition_point(|&at| at < before)];
        match self.dialect.duplicates {
            Duplicates::Last => earlier.last().copied(),
            Duplicates::First => earlier.first().copied(),
        }
    }

    /// The assignment that would be in effect if the file ended just before `before`.
    pub(super) fn earlier(&self, name: &str, before: usize) -> Option<usize> {
        let slot = self.slot(name)?;
        let aliased = self.keys[slot].alias_of.and_then(|from| self.earlier_in(from, before));
        let own = self.earlier_in(slot, before);
        if self.aliasing == Aliasing::Fallback { own.or(aliased) } else { aliased.or(own) }
    }

    pub(super) fn in_effect(&self, name: &str) -> Option<usize> {
        Some(self.keys[self.slot(name)?].in_effect)
    }

    /// Every assignment that sets `name`, the one in effect first.
    pub(super) fn assignments_of(&self, name: &str) -> Vec<usize> {
        let Some(slot) = self.slot(name) else { return Vec::new() };
        let key = &self.keys[slot];
        let all =
            key.alias_of.into_iter().chain([slot]).flat_map(|slot| self.own_assignments(slot));
        [key.in_effect].into_iter().chain(all.copied().filter(|&at| at != key.in_effect)).collect()
    }

    pub(super) fn key(&self, at: usize) -> &str {
        &self.arena[self.assignments[at].key.clone()]
    }

    pub(super) fn value(&self, at: usize) -> &str {
        &self.arena[self.assignments[at].value.clone()]
    }

    fn entry(&self, at: usize) -> Option<Entry<'_>> {
        let Assignment { line, state, .. } = self.assignments[at];
        (state != State::Dropped).then(|| Entry { key: self.key(at), value: self.value(at), line })
    }

    /// The assignment that is in effect for `name`.
    pub fn get(&self, name: &str) -> Option<Entry<'_>> {
        self.entry(self.in_effect(name)?)
    }

    /// The assignments of `name` that another one in this file overrides.
    pub fn overridden(&self, name: &str) -> impl Iterator<Item = Entry<'_>> {
        self.assignments_of(name).into_iter().skip(1).filter_map(|at| self.entry(at))
    }

    /// Each name that has a value, in order of first appearance, with aliases last.
    pub fn entries(&self) -> impl Iterator<Item = (&str, Entry<'_>)> {
        let entry = |key: &Key| Some((&self.arena[key.name.clone()], self.entry(key.in_effect)?));
        self.keys.iter().filter_map(entry)
    }

    /// The key and line of each assignment in effect whose `${…?}` failed.
    pub fn dropped(&self) -> impl Iterator<Item = (&str, u64)> {
        let is_own = |key: &&Key| self.key(key.in_effect) == &self.arena[key.name.clone()];
        let in_effect = self.keys.iter().filter(is_own).map(|key| key.in_effect);
        (in_effect.filter(|&at| self.assignments[at].state == State::Dropped))
            .map(|at| (self.key(at), self.assignments[at].line))
    }

    /// Each remark with its line and key, in the file's order.
    pub fn notes(&self) -> Vec<(Remark, u64, Option<&str>)> {
        let spell = |note: &Note| (note.remark, note.line, note.assignment.map(|at| self.key(at)));
        let mut notes: Vec<_> = self.notes.iter().map(spell).collect();
        notes.sort_by_key(|(_, line, _)| *line);
        notes
    }
}
