//! Adding, removing and moving entries, with the commas, blanks and comments that this takes.

use std::sync::Arc;

use super::container::{Container, Slot};
use super::entry::Entry;
use super::style::Place;
use super::trivia::{
    breaks, ends_in_line_comment, has_comment, leading_space, margin, starts_with_break,
};

/// One item of an array that is being put in order.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    /// The one that is now at this index.
    Stored(usize),
    New(&'a str),
}

impl Container {
    /// Adds a member at the end. `key` has its quotes, and `json` is compact.
    pub fn append_member(&mut self, key: &str, json: &str, place: &Place) {
        let position = self.length();
        self.insert_item(position, json, place);
        let neighbour = self.occupied_before(position).map(|at| self.entry(at).colon.clone());
        let is_usual = |colon: &String| [":", ": ", " : "].contains(&colon.as_str());
        self.entry_mut(position).colon =
            neighbour.filter(is_usual).unwrap_or_else(|| place.style.colon.to_owned());
        self.set_key(position, key);
    }

    pub fn insert_item(&mut self, index: usize, json: &str, place: &Place) {
        let vacant = Slot::Vacant { first: index as u32, last: index as u32 };
        self.body_mut().slots.insert(index, vacant);
        self.fill(index, json, place);
    }

    /// Removes what a pointer's segment names, and tells whether it was there.
    pub fn remove(&mut self, segment: &str, place: &Place) -> bool {
        if self.is_object() {
            return self.remove_members(segment.as_bytes(), place);
        }
        let Some(index) = self.position(segment) else { return false };
        self.take_out(index, place);
        self.body_mut().slots.remove(index);
        true
    }

    /// Removes every member whose decoded key is `key`, and tells whether there was one.
    pub fn remove_members(&mut self, key: &[u8], place: &Place) -> bool {
        let mut positions: Vec<usize> = self.positions_of(key).collect();
        positions.sort_unstable();
        positions.dedup();
        self.remove_all(&positions, place);
        !positions.is_empty()
    }

    pub fn remove_all(&mut self, positions: &[usize], place: &Place) {
        for &position in positions {
            self.take_out(position, place);
        }
        self.sweep();
    }

    /// Puts the array in the order of `items`, which name each stored item once.
    pub fn arrange(&mut self, items: &[Item], place: &Place) {
        let stored = items.iter().filter_map(|item| match item {
            Item::Stored(index) => Some(*index),
            Item::New(_) => None,
        });
        self.permute(&stored.collect::<Vec<_>>(), place);
        if items.len() == self.length() {
            return;
        }

        let mut stored = std::mem::take(&mut self.body_mut().slots);
        for run in items.chunk_by(|a, b| matches!((a, b), (Item::New(_), Item::New(_)))) {
            let first = self.length() as u32;
            let vacant = Slot::Vacant { first, last: first + run.len() as u32 - 1 };
            match run[0] {
                Item::Stored(_) => self.body_mut().slots.extend(stored.pop_front()),
                Item::New(_) => self.body_mut().slots.extend(run.iter().map(|_| vacant.clone())),
            }
        }
        for (position, item) in items.iter().enumerate() {
            if let Item::New(json) = item {
                self.fill(position, json, place);
            }
        }
    }

    /// Comments move with their items. Blanks and commas stay where they were.
    fn permute(&mut self, order: &[usize], place: &Place) {
        let moves = || order.iter().copied().enumerate().filter(|(to, from)| to != from);
        if moves().next().is_none() {
            return;
        }
        let old = self.clone();
        for (to, from) in moves() {
            let (mut entry, former) = (old.entry(from).into_owned(), old.entry(to));
            respace(&mut entry.lead, leading_space(&former.lead));
            entry.has_comma = former.has_comma;
            if !has_comment(&entry.before_comma) {
                entry.before_comma = blanks_only(&former.before_comma).to_owned();
            }
            self.body_mut().slots[to] = Slot::Edited(Arc::new(entry));
        }
        for (to, _) in moves() {
            self.end_line_comment(to, place);
        }
    }

    /// Writes a new entry into the first slot of a vacant run.
    fn fill(&mut self, position: usize, json: &str, place: &Place) {
        if let Slot::Vacant { last, .. } = self.body.slots[position]
            && last as usize > position
        {
            self.mark_vacant(position + 1, last as usize);
        }
        let (previous, next) = (self.occupied_before(position), self.occupied_from(position + 1));
        let Some(neighbour) = previous.or(next) else {
            return self.fill_empty(position, json, place);
        };

        let first = self.first().unwrap_or(neighbour);
        let before_comma = blanks_only(&self.entry(first).before_comma).to_owned();
        let mut lead = self.separator(previous, next, place);
        let mut has_comma = true;
        match (previous, next) {
            (None, Some(next)) => {
                let space = leading_space(self.lead(next)).to_owned();
                respace(&mut self.entry_mut(next).lead, &std::mem::replace(&mut lead, space));
            }
            (Some(previous), None) => {
                let previous = self.entry_mut(previous);
                has_comma = std::mem::replace(&mut previous.has_comma, true);
                if previous.before_comma.is_empty() && !has_comment(&previous.trail) {
                    previous.before_comma.clone_from(&before_comma);
                }
            }
            _ => {}
        }

        let mut inner = place.child(&lead);
        if !self.is_object() {
            inner.is_inline = self.value(neighbour).is_inline().unwrap_or(inner.is_inline);
        }
        let before_comma = if has_comma { before_comma } else { String::new() };
        self.occupy(position, Entry { before_comma, has_comma, ..bare(lead, json, &inner) });
    }

    fn fill_empty(&mut self, position: usize, json: &str, place: &Place) {
        let style = place.style;
        let is_list = !self.is_object() && !json.starts_with(['{', '[']);
        let is_inline = margin(&self.body.tail).is_none()
            && (place.is_inline || (is_list && style.one_line_lists));
        let padding = if self.is_object() { style.inside_braces } else { "" };
        let body = self.body_mut();
        // Comments in an empty container usually say what belongs there, so the entry follows them.
        let (comments, closing) = match breaks(&body.tail).last() {
            Some(last) => (&body.tail[..last], Some(&body.tail[last..])),
            None => (body.tail.trim_ascii_end(), None),
        };
        let comments = if has_comment(comments) { comments } else { "" };
        let (lead, tail) = match is_inline {
            true if comments.is_empty() => (padding.to_owned(), padding.to_owned()),
            true => (format!("{comments} "), padding.to_owned()),
            false => (
                comments.to_owned() + &place.inner_break(),
                closing.map_or_else(|| place.outer_break(), str::to_owned),
            ),
        };
        body.tail = tail;
        let inner = place.child(&lead);
        let has_comma = style.trailing_commas && !is_inline;
        self.occupy(position, Entry { has_comma, ..bare(lead, json, &inner) });
    }

    fn occupy(&mut self, position: usize, entry: Entry) {
        self.body_mut().slots[position] = Slot::Edited(Arc::new(entry));
    }

    /// The blanks that part two entries around here.
    fn separator(&self, previous: Option<usize>, next: Option<usize>, place: &Place) -> String {
        let first = self.first();
        let second = first.and_then(|first| self.occupied_from(first + 1));
        let model = [previous, next, second].into_iter().flatten().find(|&at| Some(at) != first);
        let lead = model.or(first).map_or("", |at| self.lead(at));
        let line_end = place.style.line_end;
        if let Some(margin) = margin(lead) {
            let parts_blocks = breaks(leading_space(lead)).count() > 1
                && model.is_some_and(|at| self.value(at).is_inline() == Some(false));
            return [if parts_blocks { line_end } else { "" }, line_end, margin].concat();
        }
        let first_margin = first.and_then(|first| margin(self.lead(first)));
        if previous.is_some_and(|at| has_comment(&self.entry(at).trail))
            || (self.is_object() && first_margin.is_some())
        {
            return self.child_break(place);
        }
        match model {
            Some(_) if lead.is_empty() => String::new(),
            Some(_) if !has_comment(lead) => " ".to_owned(),
            _ => place.style.after_comma.to_owned(),
        }
    }

    /// A line end, and the indentation of this container's entries.
    fn child_break(&self, place: &Place) -> String {
        match self.first().and_then(|first| margin(self.lead(first))) {
            Some(margin) => [place.style.line_end, margin].concat(),
            None => place.inner_break(),
        }
    }

    /// Vacates a slot. Comments on the entry's line go with it. Those on lines of their own stay,
    /// since they may head a section or be a setting that is switched off.
    fn take_out(&mut self, position: usize, place: &Place) {
        let Entry { lead, has_comma, trail, .. } = self.entry(position).into_owned();
        let (previous, next) = (self.occupied_before(position), self.occupied_from(position + 1));
        self.vacate(position);

        let (above, own_line) = lead.split_at(breaks(&lead).last().unwrap_or(0));
        let above = if has_comment(above) { above } else { "" };
        if let Some(previous) = previous.filter(|_| margin(&lead).is_none() && has_comment(&trail))
        {
            self.entry_mut(previous).trail = trail;
        }
        if let Some(next) = next {
            let count = |lead: &str| breaks(leading_space(lead)).count();
            let heir = self.lead(next);
            if !above.is_empty() {
                let heir = &mut self.entry_mut(next).lead;
                if !starts_with_break(heir) {
                    respace(heir, leading_space(own_line));
                }
                heir.insert_str(0, above);
            } else if previous.is_none() || count(&lead) > count(heir) {
                respace(&mut self.entry_mut(next).lead, leading_space(&lead));
            }
        } else {
            self.close_after(previous, has_comma, above, place);
        }
        if let Some(previous) = previous {
            self.end_line_comment(previous, place);
        }
    }

    /// Makes `last` the last entry, with `comments` on the lines below it.
    fn close_after(&mut self, last: Option<usize>, has_comma: bool, comments: &str, at: &Place) {
        if let Some(last) = last.filter(|_| !has_comma) {
            let last = self.entry_mut(last);
            last.has_comma = false;
            if !has_comment(&last.before_comma) {
                last.before_comma.clear();
            }
        }
        let body = self.body_mut();
        let follows_comment = !comments.is_empty() || (last.is_none() && has_comment(&body.head));
        if follows_comment && !starts_with_break(&body.tail) {
            respace(&mut body.tail, &at.outer_break());
        }
        body.tail.insert_str(0, comments);
        if last.is_none() && !has_comment(&body.head) && !has_comment(&body.tail) {
            body.head.clear();
            body.tail.clear();
        }
    }

    /// Starts a new line after the entry at `position`, if its comment would swallow what follows.
    pub fn end_line_comment(&mut self, position: usize, place: &Place) {
        if !ends_in_line_comment(&self.entry(position).trail) {
            return;
        }
        match self.occupied_from(position + 1) {
            Some(next) if !starts_with_break(self.lead(next)) => {
                let line_break = self.child_break(place);
                respace(&mut self.entry_mut(next).lead, &line_break);
            }
            None if !starts_with_break(&self.body.tail) => {
                respace(&mut self.body_mut().tail, &place.outer_break());
            }
            _ => {}
        }
    }
}

/// An entry with no key, comma or comment.
fn bare(lead: String, json: &str, place: &Place) -> Entry {
    let [key, colon, before_comma, trail] = Default::default();
    let value = place.typed(json);
    Entry { lead, key, colon, value, before_comma, has_comma: false, trail, origin: None }
}

/// Replaces the blanks that `trivia` starts with.
fn respace(trivia: &mut String, space: &str) {
    trivia.replace_range(..leading_space(trivia).len(), space);
}

fn blanks_only(trivia: &str) -> &str {
    if has_comment(trivia) { "" } else { trivia }
}
