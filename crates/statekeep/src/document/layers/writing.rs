//! Writing one layer of several, without copying the others' values into it.
//!
//! A change that builds on what a reader sees runs on the merged value. Only the difference that it
//! made is then stored.

use std::collections::{HashMap, HashSet};

use super::merge::{Offer, array_of, by_key, changed_leaves, is_array, is_object};
use super::merge::{members_of, shape_of};
use super::stack::{Stack, named};
use crate::document::handle::Handle;
use crate::document::working::Working;
use crate::error::{Error, Result};
use crate::text::json::{self, Data, KeyPath, Pointer, Text};
use crate::warning::Warning;

/// Of a write's removals, this many are looked up in the other layers. Each costs a pass over them.
const REMOVALS_CHECKED: usize = 16;

/// The layers around a file that is being edited.
pub(in crate::document) struct LayerEdit {
    /// With the file as it was before the edit.
    stack: Stack,
    is_merged: bool,
    /// The places that the edit has set or removed, even if the file was so already.
    touched: Vec<Pointer>,
    /// Warnings about list items that the edit could not remove, because they are in another layer.
    notes: Vec<Warning>,
}

/// What it means that a new value lacks a part of the merged one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::document) enum Intent {
    /// The caller has removed that part, and must hear if another layer keeps it.
    Change,
    /// The caller has given a whole value, which need not repeat the other layers.
    Replace,
}

impl LayerEdit {
    pub fn begin(handle: &Handle, text: Option<&Text>) -> Option<Box<LayerEdit>> {
        let is_merged = handle.position.as_ref()?.is_merged;
        let stack = Stack::around(handle, text)?;
        Some(Box::new(LayerEdit { stack, is_merged, touched: Vec::new(), notes: Vec::new() }))
    }

    /// Why readers will not see what the edit has made of the file, which is now `text`.
    pub fn warnings(self, text: &Text) -> Vec<Warning> {
        let LayerEdit { mut stack, touched, notes, .. } = self;
        let own = stack.own;
        let before = stack.layers[own].text.as_ref().map(Text::compact);
        let mut blocked = stack.layers[own].load(Some(text));
        let (set, removed): (Vec<_>, Vec<_>) =
            touched.into_iter().partition(|place| text.kind(place).is_some());
        let changed = changed_leaves(before.as_deref().or(Some("{}")), &text.compact());
        let written = Places::of(set.into_iter().chain(changed));
        blocked.retain(|place| written.meet(place));

        let mut hidden = None;
        stack.merger().merge(&Pointer::root(), &stack.offers(), &mut |place, offer, by| {
            if offer.layer == own && written.meet(place) {
                hidden.get_or_insert_with(|| (by, place.clone(), "which hides the new value"));
            }
        });
        // Warn if a removed value still shows. A lower layer's value is expected to show once this
        // layer's is removed, as a default would, so that case gives no warning.
        let kept = removed.iter().take(REMOVALS_CHECKED).find_map(|place| {
            let was_stored = before.as_ref().is_some_and(|it| json::find(it, place).is_some());
            let is_told = |layer: usize| layer < own || layer > own && !was_stored;
            let (layer, place) = stack.sources(place).into_iter().find(|it| is_told(it.0))?;
            Some((layer, place, "so it stays"))
        });
        let shadowed = hidden.or(kept).map(|(layer, place, outcome)| {
            let layer = &stack.layers[layer];
            let message =
                format!("{} is set in the {} layer, {outcome}", named(&place), layer.name);
            layer.sign(Warning::new("shadowed", message).with_hint("change it there"), &place)
        });
        stack.layers[own]
            .blocked_warning(&blocked)
            .into_iter()
            .chain(shadowed)
            .chain(notes)
            .collect()
    }

    fn others(&self) -> Vec<Offer<'_>> {
        self.stack.offers().into_iter().filter(|offer| offer.layer != self.stack.own).collect()
    }
}

impl Working<'_> {
    /// Notes that the edit has set or removed the value at `place`.
    pub(in crate::document) fn touch(&mut self, place: &Pointer) {
        self.layers.iter_mut().for_each(|layers| layers.touched.push(place.clone()));
    }

    /// Defaults that also have the other layers' keys, so that a dotted path finds those.
    pub(in crate::document) fn keys_of_other_layers(&self) -> Option<String> {
        let layers = self.layers.as_ref()?;
        let shape = shape_of(&layers.stack.merge(&layers.others())?);
        Some(json::overlay(self.handle.defaults().unwrap_or("{}"), &shape))
    }

    /// How an edit at `path` builds on the merged value, or `None` if it concerns this file alone.
    /// `json` is the new value, unless the edit is a removal.
    pub(in crate::document) fn intent_at(
        &self,
        path: &KeyPath,
        json: Option<&str>,
    ) -> Result<Option<Intent>> {
        let Some(LayerEdit { stack, is_merged: true, .. }) = self.layers.as_deref() else {
            return Ok(None);
        };
        let (merged, defaults) = (stack.merged()?, self.handle.defaults());
        let pointer = path.pointer_in(Data { text: merged.as_ref(), defaults });
        let (place, shown) = stack.descend(&pointer);
        let Some(other) = shown.iter().find(|offer| offer.layer != stack.own) else {
            return Ok(None);
        };
        if place != pointer {
            let item = pointer.segments()[..=place.segments().len()].iter().cloned().collect();
            return match stack.sources(&item).first() {
                Some((layer, _)) if *layer != stack.own && json.is_some() => {
                    Err(foreign_item(stack, *layer, &place))
                }
                _ => Ok(Some(Intent::Change)),
            };
        }
        let merges = |json: &str| match is_object(json) {
            true => is_object(other.json),
            false => is_array(json) && is_array(other.json) && stack.merger().joins(&place),
        };
        Ok(json.is_some_and(merges).then_some(Intent::Replace))
    }

    /// Runs `work` on the value that the handle's readers see, and stores what it changed there.
    pub(in crate::document) fn on_merged<R>(
        &mut self,
        intent: Intent,
        work: impl FnOnce(&mut Working) -> Result<R>,
    ) -> Result<R> {
        let has_others =
            |layers: &mut Box<LayerEdit>| layers.is_merged && !layers.others().is_empty();
        let Some(mut layers) = self.layers.take_if(has_others) else { return work(self) };
        let LayerEdit { stack, touched, notes, .. } = &mut *layers;
        let offers = stack.offers();
        let before = stack.merge(&offers).unwrap_or_default();
        let mut merged = Working::over(self.handle, Text::decode(before.as_bytes())?);
        let result = work(&mut merged)?;
        let after = merged.into_text().compact();
        let mut difference = Difference { stack, intent, file: self, touched, notes };
        difference.store(&Pointer::root(), &offers, Some(&before), Some(&after))?;
        self.layers = Some(layers);
        Ok(result)
    }
}

/// Takes a change of the merged value to one layer's file.
struct Difference<'a, 'h> {
    stack: &'a Stack,
    intent: Intent,
    file: &'a mut Working<'h>,
    touched: &'a mut Vec<Pointer>,
    notes: &'a mut Vec<Warning>,
}

impl Difference<'_, '_> {
    /// `offers` are all that the layers have at `place`, where their merged value was `before`.
    fn store(
        &mut self,
        place: &Pointer,
        offers: &[Offer],
        before: Option<&str>,
        after: Option<&str>,
    ) -> Result<()> {
        match (before, after) {
            _ if before == after => Ok(()),
            (Some(before), Some(after)) if is_object(before) && is_object(after) => {
                let shown = self.stack.merger().prevailing(place, offers);
                let (mut below, mut old) = (HashMap::new(), members_of(Some(before)));
                below.extend(by_key(&shown));
                let new = json::members(after).into_iter().map(|(key, it)| (key, Some(it)));
                let all = json::members(before).into_iter().map(|(key, _)| (key, None));
                // The new keys come first, and each is taken out of `old`. So `all` only affects
                // the keys that were removed.
                for (key, after) in new.chain(all) {
                    let offers = below.get(&key).map_or(&[][..], Vec::as_slice);
                    self.store(&place.child(&*key), offers, old.remove(&key), after)?;
                }
                Ok(())
            }
            (Some(before), Some(after)) if json::equal(before.as_bytes(), after.as_bytes()) => {
                Ok(())
            }
            (Some(before), Some(after)) if is_array(before) && is_array(after) => {
                self.store_list(place, offers, after)
            }
            (_, Some(after)) => self.set(place, after),
            (_, None) => {
                let is_elsewhere = offers.iter().any(|offer| offer.layer != self.stack.own);
                if is_elsewhere && self.intent == Intent::Change {
                    self.touched.push(place.clone());
                }
                self.file.change(|text| text.remove(place))
            }
        }
    }

    fn set(&mut self, place: &Pointer, json: &str) -> Result<()> {
        self.touched.push(place.clone());
        self.file.change(|text| text.set(place, json))
    }

    /// Stores the items of the list `after` that are no other layer's.
    fn store_list(&mut self, place: &Pointer, offers: &[Offer], after: &str) -> Result<()> {
        let (stack, own) = (self.stack, self.stack.own);
        let mut others = stack.merger().prevailing(place, offers);
        others.retain(|offer| offer.layer != own);
        let Some(top) = others.first().map(|offer| offer.layer) else {
            return self.set(place, after);
        };
        let stored = offers.iter().find(|offer| offer.layer == own && is_array(offer.json));
        let stored = stored.map(|offer| json::items(offer.json)).unwrap_or_default();

        let mut foreign: HashMap<Vec<u8>, Vec<usize>> = HashMap::new();
        for offer in &others {
            for item in json::items(offer.json) {
                foreign.entry(canonical(item)).or_default().push(offer.layer);
            }
        }
        let mut items = json::items(after);
        let length = items.len();
        items.retain(|item| foreign.get_mut(&canonical(item)).and_then(Vec::pop).is_none());
        let known: HashSet<_> = stored.iter().map(|item| canonical(item)).collect();
        let added =
            Vec::from_iter(items.iter().copied().filter(|it| !known.contains(&canonical(it))));

        foreign.retain(|_, layers| !layers.is_empty() && self.intent == Intent::Change);
        // Another layer's object is gone and a new one has appeared, so it was probably edited.
        // Storing it would copy that layer's other members.
        let changed = foreign.iter().filter(|(item, _)| matches!(item[..], [b'{' | b'[', ..]));
        if let Some(layer) = changed.map(|(_, layers)| layers[0]).min()
            && added.iter().any(|item| is_object(item) || is_array(item))
        {
            return Err(foreign_item(stack, layer, place));
        }
        if stack.merger().joins(place) {
            if let Some(layer) = foreign.values().map(|layers| layers[0]).min() {
                self.notes.push(item_stays(stack, layer, place));
            }
            let is_empty = items.is_empty() && stored.is_empty();
            return if is_empty { Ok(()) } else { self.set(place, &array_of(items)) };
        }
        // The list is not joined, so only one layer's version of it shows.
        let keeps_foreign = items.len() < length;
        let is_change = self.intent == Intent::Change;
        if top < own && items.is_empty() && (keeps_foreign || is_change) {
            self.notes.push(item_stays(stack, top, place));
            return Ok(());
        }
        if top < own && (keeps_foreign || is_change && others[0].json == "[]") {
            return self.set(place, &array_of(stored.into_iter().chain(added)));
        }
        if keeps_foreign { Err(foreign_list(stack, top, place)) } else { self.set(place, after) }
    }
}

fn foreign_list(stack: &Stack, layer: usize, list: &Pointer) -> Error {
    let (layer, list) = (&stack.layers[layer], named(list));
    let message = format!("the list at {list} is the {} layer's, and is not copied", layer.name);
    Error::invalid(message)
        .with_path(&layer.path)
        .with_hint("change it in that layer, or set a whole list in its place; nothing was written")
}

fn foreign_item(stack: &Stack, layer: usize, list: &Pointer) -> Error {
    let layer = &stack.layers[layer];
    Error::invalid(format!("this item of {} belongs to the {} layer", named(list), layer.name))
        .with_path(&layer.path)
        .with_hint("change it in that layer, where its index may differ; nothing was written")
}

fn item_stays(stack: &Stack, layer: usize, list: &Pointer) -> Warning {
    let layer = &stack.layers[layer];
    let message = format!("an item of {} is in the {} layer, so it stays", named(list), layer.name);
    layer.sign(Warning::new("shadowed", message).with_hint("remove it there"), list)
}

fn canonical(json: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    json::canonical(json.as_bytes(), &mut bytes);
    bytes
}

/// A set of places, with their ancestors, for quick tests of overlap.
struct Places {
    exact: HashSet<Pointer>,
    above: HashSet<Pointer>,
}

impl Places {
    fn of(places: impl Iterator<Item = Pointer>) -> Places {
        let exact: HashSet<_> = places.collect();
        Places { above: exact.iter().flat_map(ancestors).collect(), exact }
    }

    /// Whether `place` is one of them, holds one, or lies in one.
    fn meet(&self, place: &Pointer) -> bool {
        self.exact.contains(place)
            || self.above.contains(place)
            || ancestors(place).any(|ancestor| self.exact.contains(&ancestor))
    }
}

fn ancestors(place: &Pointer) -> impl Iterator<Item = Pointer> {
    let steps = place.segments();
    (0..steps.len()).map(|depth| steps[..depth].iter().cloned().collect())
}
