//! Making one value of the layers' values. All JSON here is compact and strict.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::text::json::{self, Pointer};

/// The value that one layer has at some place.
#[derive(Clone, Copy)]
pub(super) struct Offer<'a> {
    pub layer: usize,
    pub json: &'a str,
}

/// The rules of a merge: the places at and below which arrays are joined.
#[derive(Clone, Copy)]
pub(super) struct Merger<'a>(pub &'a [Pointer]);

impl Merger<'_> {
    pub fn joins(self, place: &Pointer) -> bool {
        self.0.iter().any(|joined| place.starts_with(joined))
    }

    /// Of the offers at `place`, highest first, those that the merged value is made of.
    ///
    /// A layer that may add to a joined list, such as one of forbidden commands, must not be able
    /// to erase the others' items with a `null`. So at such a list and above it, a value of another
    /// kind is passed over.
    pub fn prevailing<'a>(self, place: &Pointer, offers: &[Offer<'a>]) -> Vec<Offer<'a>> {
        let all = |is_kind: fn(&str) -> bool| {
            let found = Vec::from_iter(offers.iter().copied().filter(|it| is_kind(it.json)));
            (!found.is_empty()).then_some(found)
        };
        let joins = self.joins(place);
        let leads_to_list = joins || self.0.iter().any(|joined| joined.starts_with(place));
        let lists = joins.then(|| all(is_array)).flatten();
        lists.or_else(|| leads_to_list.then(|| all(is_object)).flatten()).unwrap_or_else(|| {
            let objects = offers.iter().take_while(|offer| is_object(offer.json)).count();
            offers.iter().take(objects.max(1)).copied().collect()
        })
    }

    /// The merged value at `place`. `on_hidden` hears of each offer that another value hides,
    /// and of the layer that has that value.
    pub fn merge<'a>(
        self,
        place: &Pointer,
        offers: &[Offer<'a>],
        on_hidden: &mut dyn FnMut(&Pointer, Offer, usize),
    ) -> Cow<'a, str> {
        let shown = self.prevailing(place, offers);
        let Some(top) = shown.first() else { return "null".into() };
        for offer in offers.iter().filter(|it| shown.iter().all(|shown| shown.layer != it.layer)) {
            if !json::equal(offer.json.as_bytes(), top.json.as_bytes()) {
                on_hidden(place, *offer, top.layer);
            }
        }
        if shown.len() == 1 {
            return top.json.into();
        }
        if is_array(top.json) {
            return array_of(shown.iter().flat_map(|offer| json::items(offer.json))).into();
        }
        let members = by_key(&shown).into_iter().map(|(key, offers)| {
            let value = self.merge(&place.child(&*key), &offers, on_hidden);
            (key, value)
        });
        object_of(members).into()
    }
}

/// The members of all these objects, in the order in which their keys first appear.
pub(super) fn by_key<'a>(objects: &[Offer<'a>]) -> Vec<(Cow<'a, str>, Vec<Offer<'a>>)> {
    let (mut members, mut positions) = (Vec::<(_, Vec<_>)>::new(), HashMap::new());
    for &Offer { layer, json } in objects.iter().filter(|offer| is_object(offer.json)) {
        for (key, json) in json::members(json) {
            let position = *positions.entry(key.clone()).or_insert_with(|| {
                members.push((key, Vec::new()));
                members.len() - 1
            });
            members[position].1.push(Offer { layer, json });
        }
    }
    members
}

/// The places of the values in `after` that `before` lacks or has otherwise. An object counts by
/// its members, and an array as a whole.
pub(in crate::document) fn changed_leaves(before: Option<&str>, after: &str) -> Vec<Pointer> {
    fn collect(place: Pointer, before: Option<&str>, after: &str, leaves: &mut Vec<Pointer>) {
        if before == Some(after) {
            return;
        }
        if !is_object(after) || after == "{}" && !before.is_some_and(is_object) {
            return leaves.push(place);
        }
        let before = members_of(before);
        for (key, value) in json::members(after) {
            collect(place.child(&*key), before.get(&key).copied(), value, leaves);
        }
    }
    let mut leaves = Vec::new();
    collect(Pointer::root(), before, after, &mut leaves);
    leaves
}

/// The keys of `json`, with `null` for each value that is no object.
pub(super) fn shape_of(json: &str) -> String {
    if !is_object(json) {
        return "null".to_owned();
    }
    object_of(json::members(json).into_iter().map(|(key, value)| (key, shape_of(value))))
}

pub(super) fn members_of(json: Option<&str>) -> HashMap<Cow<'_, str>, &str> {
    json.filter(|json| is_object(json)).into_iter().flat_map(json::members).collect()
}

pub(super) fn is_object(json: &str) -> bool {
    json.starts_with('{')
}

pub(super) fn is_array(json: &str) -> bool {
    json.starts_with('[')
}

pub(super) fn object_of<'a>(
    members: impl IntoIterator<Item = (Cow<'a, str>, impl AsRef<str>)>,
) -> String {
    let members =
        members.into_iter().map(|(key, it)| [&json::quote(&key), ":", it.as_ref()].concat());
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

pub(super) fn array_of<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(","))
}
