//! Turning one value into another with the fewest edits. All JSON here is normalized.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::align::{align, align_reading, fingerprint};
use super::container::Container;
use super::node::Node;
use super::splice::Item;
use super::style::Place;
use crate::text::json::format::plain;
use crate::text::json::string::decode;
use crate::text::json::value::{Kind, equal};
use crate::text::json::walk::{children, items};

/// A larger container is not compared whole, which would be repeated at each level below it.
const COMPARED_BYTES: usize = 4096;

/// Makes `json` the value of `node`, and tells whether that changed anything.
pub(super) fn assign(node: &mut Node, json: &str, place: &Place) -> bool {
    match (node.kind(), Kind::of(json.as_bytes())) {
        _ if is_known_equal(node, json) => false,
        (Kind::Object, Kind::Object) => assign_members(node.open(), json, place),
        (Kind::Array, Kind::Array) => assign_items(node.open(), json, place),
        _ => {
            let is_inline = node.is_inline().unwrap_or(place.is_inline);
            *node = Place { is_inline, ..place.clone() }.typed(json);
            true
        }
    }
}

fn is_known_equal(node: &Node, json: &str) -> bool {
    node.written().is_some_and(|text| {
        let is_cheap = text.len() <= COMPARED_BYTES || !text.starts_with(['{', '[']);
        is_cheap && equal(text.as_bytes(), json.as_bytes())
    })
}

fn assign_child(container: &mut Container, position: usize, json: &str, place: &Place) -> bool {
    if is_known_equal(&container.value(position), json) {
        return false;
    }
    let (node, place) = container.value_mut(position, place);
    assign(node, json, &place)
}

fn assign_members(object: &mut Container, json: &str, place: &Place) -> bool {
    let mut changed = false;
    let mut wanted = HashSet::new();
    for member in members(json) {
        changed |= match slot_of(object, &member) {
            Some(position) => assign_child(object, position, member.value, place),
            None => append(object, &member, member.value, place),
        };
        wanted.insert(member.key);
    }
    // Removing last leaves the new members neighbours to look like.
    let is_unwanted = |key: &str| !wanted.contains(&decode(key.as_bytes()));
    let unwanted: Vec<usize> =
        (0..object.length()).filter(|&at| object.key(at).is_some_and(is_unwanted)).collect();
    object.remove_all(&unwanted, place);
    changed || !unwanted.is_empty()
}

fn assign_items(array: &mut Container, json: &str, place: &Place) -> bool {
    let stored = normalized(array);
    let (stored, after) = (items(&stored), items(json));
    let origins = align(&stored, &after);
    let mut changed = false;
    for (origin, item) in origins.iter().zip(&after) {
        if let Some(index) = origin.filter(|&index| stored[index] != *item) {
            changed |= assign_child(array, index, item, place);
        }
    }
    rebuild(array, &origins, &after, |_| false, place) || changed
}

/// Applies a JSON Merge Patch to `node`.
pub(super) fn merge(node: &mut Node, patch: &str, place: &Place) -> bool {
    if !patch.starts_with('{') || node.kind() != Kind::Object {
        return assign(node, &without_nulls(patch), place);
    }
    let object = node.open();
    let mut changed = false;
    for member in members(patch).filter(|member| member.value != "null") {
        changed |= match slot_of(object, &member) {
            Some(position) => {
                let (node, place) = object.value_mut(position, place);
                merge(node, member.value, &place)
            }
            None => append(object, &member, &without_nulls(member.value), place),
        };
    }
    for member in members(patch).filter(|member| member.value == "null") {
        changed |= object.remove_members(&member.key, place);
    }
    changed
}

/// What a merge patch makes of nothing.
fn without_nulls(patch: &str) -> Cow<'_, str> {
    if !patch.starts_with('{') || !patch.contains("null") {
        return Cow::Borrowed(patch);
    }
    let kept = members(patch).filter(|member| member.value != "null");
    Cow::Owned(object_of(kept.map(|member| (member.quoted_key, without_nulls(member.value)))))
}

/// A value as a type saw it, and as the type left it.
#[derive(Clone, Copy)]
pub(super) struct Change<'a> {
    pub before: &'a str,
    pub after: &'a str,
}

impl<'a> Change<'a> {
    /// Makes the same change to `node`, which has `defaults` under it.
    pub fn apply(self, node: &mut Node, defaults: Option<&str>, place: &Place) -> bool {
        let [before, after] = [self.before, self.after].map(|json| Kind::of(json.as_bytes()));
        match (node.kind(), before, after) {
            (Kind::Object, Kind::Object, Kind::Object) => {
                self.apply_to_members(node.open(), defaults, place)
            }
            _ if self.is_empty() => false,
            (Kind::Array, Kind::Array, Kind::Array) => self.apply_to_items(node.open(), place),
            _ => assign(node, self.after, place),
        }
    }

    /// What to store where nothing is stored yet: all of the new value, less what `defaults`
    /// go on supplying.
    pub fn part_to_store(self, defaults: Option<&str>) -> Option<Cow<'a, str>> {
        let is_object = |json: &&str| json.starts_with('{');
        match defaults.filter(is_object) {
            _ if self.is_empty() => None,
            Some(defaults) if [self.before, self.after].iter().all(is_object) => {
                let (before, defaults) = (by_key(self.before), by_key(defaults));
                let parts: Vec<_> = members(self.after)
                    .filter_map(|member| {
                        let part = member.part_to_store(&before, &defaults)?;
                        Some((member.quoted_key, part))
                    })
                    .collect();
                (!parts.is_empty()).then(|| Cow::Owned(object_of(parts)))
            }
            _ => Some(Cow::Borrowed(self.after)),
        }
    }

    fn is_empty(self) -> bool {
        equal(self.before.as_bytes(), self.after.as_bytes())
    }

    fn apply_to_members(self, object: &mut Container, defaults: Option<&str>, at: &Place) -> bool {
        let (mut before, defaults) = (by_key(self.before), by_key(defaults.unwrap_or_default()));
        let mut changed = false;
        for member in members(self.after) {
            let old = before.get(&member.key).copied();
            changed |= match slot_of(object, &member) {
                _ if old == Some(member.value) => false,
                Some(position) => {
                    let (node, place) = object.value_mut(position, at);
                    let default = defaults.get(&member.key).copied();
                    // A type may leave out an object that it finds empty, but for unknown keys.
                    match old.or(member.value.starts_with('{').then_some("{}")) {
                        Some(before) if old.is_some() || node.kind() == Kind::Object => {
                            Change { before, after: member.value }.apply(node, default, &place)
                        }
                        _ => assign(node, member.value, &place),
                    }
                }
                None => (member.part_to_store(&before, &defaults))
                    .is_some_and(|part| append(object, &member, &part, at)),
            };
            before.remove(&member.key);
        }
        for member in members(self.before).filter(|member| before.contains_key(&member.key)) {
            changed |= object.remove_members(&member.key, at);
        }
        changed
    }

    fn apply_to_items(self, array: &mut Container, place: &Place) -> bool {
        let stored = normalized(array);
        let (stored, before, after) = (items(&stored), items(self.before), items(self.after));
        let (homes, ancestors) = (align_reading(&stored, &before), align(&before, &after));

        let mut changed = false;
        let mut origins = Vec::with_capacity(after.len());
        for (ancestor, &after) in ancestors.into_iter().zip(&after) {
            let origin = ancestor.and_then(|ancestor| homes[ancestor]);
            if let (Some(index), Some(before)) = (origin, ancestor.map(|at| before[at]))
                && before != after
            {
                let (node, place) = array.value_mut(index, place);
                changed |= Change { before, after }.apply(node, None, &place);
            }
            origins.push(origin);
        }

        // Items that the type never showed stay, as unknown keys do, unless they repeat one that
        // it showed: a set's removed item would come back.
        let mut is_unknown = vec![true; stored.len()];
        homes.iter().flatten().for_each(|&index| is_unknown[index] = false);
        let shown: HashSet<u128> = match is_unknown.contains(&true) {
            true => homes.iter().flatten().map(|&index| fingerprint(stored[index])).collect(),
            false => HashSet::new(),
        };
        let stays =
            |index: usize| is_unknown[index] && !shown.contains(&fingerprint(stored[index]));
        rebuild(array, &origins, &after, stays, place) || changed
    }
}

/// Gives `array` the items `after`, of which those with an origin are already stored at that index.
/// Other stored items are removed, unless `stays` says otherwise.
fn rebuild(
    array: &mut Container,
    origins: &[Option<usize>],
    after: &[&str],
    stays: impl Fn(usize) -> bool,
    place: &Place,
) -> bool {
    let length = array.length();
    if origins.iter().copied().eq((0..length).map(Some)) {
        return false;
    }
    let mut is_named = vec![false; length];
    origins.iter().flatten().for_each(|&index| is_named[index] = true);
    let unnamed_from = |start: usize| (start..length).take_while(|&index| !is_named[index]);

    // Unnamed items go along with their predecessors, and serve new items as models until the end.
    let mut order: Vec<Item> = unnamed_from(0).map(Item::Stored).collect();
    for (origin, json) in origins.iter().zip(after) {
        match *origin {
            Some(index) => {
                order.extend([index].into_iter().chain(unnamed_from(index + 1)).map(Item::Stored));
            }
            None => order.push(Item::New(json)),
        }
    }
    let is_removed = |item: &Item| matches!(*item, Item::Stored(at) if !is_named[at] && !stays(at));
    let removed: Vec<usize> = (0..order.len()).filter(|&at| is_removed(&order[at])).collect();
    let is_in_place =
        |(at, item): (usize, &Item)| matches!(*item, Item::Stored(from) if from == at);
    array.arrange(&order, place);
    array.remove_all(&removed, place);
    !removed.is_empty() || !order.iter().enumerate().all(is_in_place)
}

fn normalized(array: &Container) -> String {
    let mut text = String::new();
    array.write(&mut text);
    plain(&text)
}

type ByKey<'a> = HashMap<Cow<'a, [u8]>, &'a str>;

struct Member<'a> {
    key: Cow<'a, [u8]>,
    quoted_key: &'a str,
    value: &'a str,
}

impl<'a> Member<'a> {
    fn part_to_store(&self, before: &ByKey<'a>, defaults: &ByKey) -> Option<Cow<'a, str>> {
        let Some(before) = before.get(&*self.key) else { return Some(Cow::Borrowed(self.value)) };
        Change { before, after: self.value }.part_to_store(defaults.get(&*self.key).copied())
    }
}

fn members(json: &str) -> impl Iterator<Item = Member<'_>> {
    children(json.as_bytes()).take_while(|child| !child.key.is_empty()).map(|child| {
        let quoted_key = &json[child.key];
        Member { key: decode(quoted_key.as_bytes()), quoted_key, value: &json[child.value] }
    })
}

fn by_key(json: &str) -> ByKey<'_> {
    members(json).map(|member| (member.key, member.value)).collect()
}

fn object_of<'a>(members: impl IntoIterator<Item = (&'a str, Cow<'a, str>)>) -> String {
    let members: Vec<_> =
        members.into_iter().map(|(key, value)| format!("{key}:{value}")).collect();
    format!("{{{}}}", members.join(","))
}

fn slot_of(object: &Container, member: &Member) -> Option<usize> {
    object.positions_of(&member.key).next()
}

/// Always a change.
fn append(object: &mut Container, member: &Member, json: &str, place: &Place) -> bool {
    object.append_member(member.quoted_key, json, place);
    true
}
