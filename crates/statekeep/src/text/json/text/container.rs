//! An opened object or array: its entries, and how to find them.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use super::entry::{Entry, Span, rest_of_line};
use super::keys::Keys;
use super::node::{Node, SourceText};
use super::style::Place;
use crate::text::json::pointer::index_of;
use crate::text::json::string::{decode, spells, string_of};
use crate::text::json::walk::skip_trivia;

/// An object with more members than this gets an index of its keys.
const INDEXED_MEMBERS: usize = 16;

#[derive(Clone)]
pub(super) struct Container {
    pub source: Arc<SourceText>,
    pub body: Arc<Body>,
}

/// Kept apart from its source, which remembers bodies and would otherwise own itself.
#[derive(Clone)]
pub(super) struct Body {
    is_object: bool,
    /// The rest of the opening bracket's line, if nothing but blanks and comments is on it.
    pub head: String,
    pub slots: VecDeque<Slot>,
    /// What stands between the last entry and the closing bracket.
    pub tail: String,
    /// How many slots were vacated since the last sweep.
    vacated: usize,
    keys: OnceLock<Arc<Keys>>,
}

#[derive(Clone)]
pub(super) enum Slot {
    Stored(Span),
    Edited(Arc<Entry>),
    /// Lets an entry go or come without moving the others. The two ends of a run of vacant slots
    /// hold its bounds. Between edits an array has none.
    Vacant {
        first: u32,
        last: u32,
    },
}

impl Body {
    /// Finds the entries of the container whose bracket is at `open`.
    pub fn parse(text: &str, open: usize) -> Body {
        let is_object = text.as_bytes()[open] == b'{';
        let mut at = rest_of_line(text, open + 1).unwrap_or(open + 1);
        let head = text[open + 1..at].to_owned();
        let mut slots = VecDeque::new();
        while let Some(span) = Span::at(text, at, is_object) {
            slots.push_back(Slot::Stored(span));
            at = span.range().end;
        }
        let tail = text[at..skip_trivia(text.as_bytes(), at)].to_owned();
        Body { is_object, head, slots, tail, vacated: 0, keys: OnceLock::new() }
    }
}

impl Container {
    pub fn is_object(&self) -> bool {
        self.body.is_object
    }

    /// The number of slots, which for an array is that of its items.
    pub fn length(&self) -> usize {
        self.body.slots.len()
    }

    pub fn write(&self, out: &mut String) {
        let [open, close] = if self.is_object() { ["{", "}"] } else { ["[", "]"] };
        out.extend([open, &self.body.head]);
        let mut run = 0..0;
        for slot in &self.body.slots {
            match slot {
                Slot::Stored(span) if span.range().start == run.end => run.end = span.range().end,
                Slot::Stored(span) => {
                    out.push_str(&self.source.text[std::mem::replace(&mut run, span.range())]);
                }
                Slot::Edited(entry) => {
                    out.push_str(&self.source.text[std::mem::take(&mut run)]);
                    entry.write(out);
                }
                Slot::Vacant { .. } => {}
            }
        }
        out.extend([&self.source.text[run], &self.body.tail, close]);
    }

    /// The slot of the item or member that a pointer's segment names.
    pub fn position(&self, segment: &str) -> Option<usize> {
        match self.is_object() {
            true => self.positions_of(segment.as_bytes()).next(),
            false => index_of(segment).filter(|&index| index < self.length()),
        }
    }

    /// The slots of the members whose decoded key is `key`, the last first.
    pub fn positions_of<'a>(&'a self, key: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
        let is_indexed = self.length() > INDEXED_MEMBERS;
        let indexed = is_indexed.then(|| self.keys().candidates(key)).into_iter().flatten();
        let stepped = (0..if is_indexed { 0 } else { self.length() }).rev();
        let matches =
            move |at: &usize| self.key(*at).is_some_and(|raw| spells(raw.as_bytes(), key));
        indexed.chain(stepped).filter(matches)
    }

    /// An object's keys that hold a dot. A wide object that has none is not stepped through.
    pub fn dotted_keys(&self) -> Vec<String> {
        let may_have_any = self.length() <= INDEXED_MEMBERS || self.keys().has_dots;
        let keys = (0..if may_have_any { self.length() } else { 0 }).filter_map(|at| self.key(at));
        let keys = keys.filter_map(|key| string_of(key.as_bytes()));
        keys.filter(|key| key.contains('.')).map(Cow::into_owned).collect()
    }

    fn keys(&self) -> &Keys {
        self.body.keys.get_or_init(|| {
            let mut keys = Keys::default();
            for position in 0..self.length() {
                if let Some(key) = self.key(position) {
                    keys.add(&decode(key.as_bytes()), position);
                }
            }
            Arc::new(keys)
        })
    }

    /// Gives the member at `position` a key, in quotes, that no other member has.
    pub fn set_key(&mut self, position: usize, key: &str) {
        key.clone_into(&mut self.entry_mut(position).key);
        if let Some(keys) = self.body_mut().keys.get_mut() {
            Arc::make_mut(keys).add(&decode(key.as_bytes()), position);
        }
    }

    /// A member's key with its quotes, unless the slot is vacant.
    pub fn key(&self, position: usize) -> Option<&str> {
        match &self.body.slots[position] {
            Slot::Stored(span) => Some(span.key(&self.source.text)),
            Slot::Edited(entry) => Some(&entry.key),
            Slot::Vacant { .. } => None,
        }
    }

    pub fn lead(&self, position: usize) -> &str {
        match &self.body.slots[position] {
            Slot::Stored(span) => span.lead(&self.source.text),
            Slot::Edited(entry) => &entry.lead,
            Slot::Vacant { .. } => "",
        }
    }

    pub fn value(&self, position: usize) -> Node {
        match &self.body.slots[position] {
            Slot::Stored(span) => span.value(&self.source, self.is_object()),
            _ => self.entry(position).value.clone(),
        }
    }

    pub fn value_mut<'a>(&mut self, position: usize, at: &Place<'a>) -> (&mut Node, Place<'a>) {
        let entry = self.entry_mut(position);
        (&mut entry.value, at.child(&entry.lead))
    }

    pub fn entry(&self, position: usize) -> Cow<'_, Entry> {
        match &self.body.slots[position] {
            Slot::Stored(span) => Cow::Owned(span.entry(&self.source, self.is_object())),
            Slot::Edited(entry) => Cow::Borrowed(entry),
            Slot::Vacant { .. } => unreachable!("no lookup gives a vacant slot"),
        }
    }

    pub fn entry_mut(&mut self, position: usize) -> &mut Entry {
        if !matches!(self.body.slots[position], Slot::Edited(_)) {
            let entry = Arc::new(self.entry(position).into_owned());
            self.body_mut().slots[position] = Slot::Edited(entry);
        }
        match &mut self.body_mut().slots[position] {
            Slot::Edited(entry) => Arc::make_mut(entry),
            _ => unreachable!("the slot was just made editable"),
        }
    }

    pub fn body_mut(&mut self) -> &mut Body {
        Arc::make_mut(&mut self.body)
    }

    pub fn first(&self) -> Option<usize> {
        self.occupied_from(0)
    }

    /// The nearest entry at or after `position`, which must not be inside a vacant run.
    pub fn occupied_from(&self, position: usize) -> Option<usize> {
        match self.body.slots.get(position)? {
            Slot::Vacant { last, .. } => self.occupied_from(*last as usize + 1),
            _ => Some(position),
        }
    }

    /// The nearest entry before `position`, which must not be inside a vacant run.
    pub fn occupied_before(&self, position: usize) -> Option<usize> {
        match self.body.slots[position.checked_sub(1)?] {
            Slot::Vacant { first, .. } => self.occupied_before(first as usize),
            _ => Some(position - 1),
        }
    }

    /// Drops the entry at `position`, and joins its slot to the vacant runs beside it.
    pub fn vacate(&mut self, position: usize) {
        let first = self.occupied_before(position).map_or(0, |previous| previous + 1);
        let last = self.occupied_from(position + 1).unwrap_or(self.length()) - 1;
        self.mark_vacant(position, position);
        self.mark_vacant(first, last);
        self.body_mut().vacated += 1;
    }

    /// Writes a vacant run's bounds into its ends.
    pub fn mark_vacant(&mut self, first: usize, last: usize) {
        let slots = &mut self.body_mut().slots;
        slots[first] = Slot::Vacant { first: first as u32, last: last as u32 };
        slots[last] = slots[first].clone();
    }

    /// Closes the vacant slots. An object waits until they are half of all, since moving its
    /// members costs it the index of its keys.
    pub fn sweep(&mut self) {
        let Body { is_object, vacated, .. } = *self.body;
        if vacated > if is_object { self.length() / 2 } else { 0 } {
            let body = self.body_mut();
            body.slots.retain(|slot| !matches!(slot, Slot::Vacant { .. }));
            (body.vacated, body.keys) = (0, OnceLock::new());
        }
    }
}
