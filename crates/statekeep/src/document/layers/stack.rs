//! What each layer supplies at one moment. It holds no handle, so that a cached view may keep it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::guard::divide;
use super::merge::{Merger, Offer, is_array};
use super::{Found, Layer, Look, Position};
use crate::app::OnDamage;
use crate::document::handle::Handle;
use crate::document::reading::Reading;
use crate::document::stored::Stored;
use crate::error::{Code, Result};
use crate::text::json::{self, Pointer, Text};
use crate::warning::Warning;

/// A warning names this many places, and counts the rest.
const PLACES_NAMED: usize = 5;

#[derive(Clone)]
pub(in crate::document) struct Stack {
    /// Highest first.
    pub(super) layers: Vec<Loaded>,
    /// The place in `layers` of the file that the handle writes.
    pub(super) own: usize,
    concat: Vec<Pointer>,
    pub look: Look,
    /// What is wrong with the other layers.
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Default)]
pub(super) struct Loaded {
    pub name: String,
    pub path: PathBuf,
    pub exists: bool,
    /// The file's text, in which to find lines.
    pub text: Option<Text>,
    /// The part of the file's value that goes into the merge, and the part that its guard keeps out.
    pub supplied: Option<String>,
    pub withheld: Option<String>,
    /// While the guard is up: what it allows, and how to lift it.
    pub guard: Option<(Vec<Pointer>, String)>,
}

impl Stack {
    /// The handle's layers, with `text` as its own file. `None` for a document without layers.
    pub fn around(handle: &Handle, text: Option<&Text>) -> Option<Stack> {
        let position = handle.position.as_ref()?;
        Some(Stack::of(position, position.look(), text))
    }

    fn of(position: &Position, look: Look, text: Option<&Text>) -> Stack {
        let mut warnings: Vec<_> = position.skipped().collect();
        let files = position.layers.files.iter().zip(&look.0);
        let layers = files.map(|(layer, found)| Loaded::of(layer, found, &mut warnings)).collect();
        let (own, concat) = (position.index, position.layers.concat.clone());
        let mut stack = Stack { layers, own, concat, look, warnings };
        stack.layers[own].load(text);
        stack
    }

    /// The one file of a document that has no layers, or of which only one is read.
    pub(super) fn alone(name: &str, path: PathBuf, text: Option<&Text>) -> Stack {
        let mut layer = Loaded { name: name.to_owned(), path, ..Loaded::default() };
        layer.load(text);
        let (concat, look, warnings) = (Vec::new(), Look(Vec::new()), Vec::new());
        Stack { layers: vec![layer], own: 0, concat, look, warnings }
    }

    pub(super) fn merger(&self) -> Merger<'_> {
        Merger(&self.concat)
    }

    pub(super) fn offers(&self) -> Vec<Offer<'_>> {
        let layers = self.layers.iter().enumerate();
        layers
            .filter_map(|(layer, it)| Some(Offer { layer, json: it.supplied.as_ref()? }))
            .collect()
    }

    pub(super) fn merge<'a>(&self, offers: &[Offer<'a>]) -> Option<Cow<'a, str>> {
        (!offers.is_empty())
            .then(|| self.merger().merge(&Pointer::root(), offers, &mut |_, _, _| {}))
    }

    pub fn merged(&self) -> Result<Option<Text>> {
        self.merge(&self.offers()).map(|json| Text::decode(json.as_bytes())).transpose()
    }

    /// The files that were read.
    pub fn texts(&self) -> impl Iterator<Item = (&Path, &Text)> {
        self.layers.iter().filter_map(|layer| Some((&*layer.path, layer.text.as_ref()?)))
    }

    pub fn has_own(&self) -> bool {
        self.layers[self.own].supplied.is_some()
    }

    /// Follows `pointer` to its end, or to the first list on its way. Gives that place, and the
    /// offers that the merged value there is made of.
    pub(super) fn descend(&self, pointer: &Pointer) -> (Pointer, Vec<Offer<'_>>) {
        let mut place = Pointer::root();
        let mut shown = self.merger().prevailing(&place, &self.offers());
        for step in pointer.segments() {
            if shown.first().is_some_and(|top| is_array(top.json)) {
                break;
            }
            let member = Pointer::root().child(step);
            let below = shown.iter().filter_map(|it| {
                Some(Offer { json: json::find(it.json, &member)?, layer: it.layer })
            });
            place = place.child(step);
            shown = self.merger().prevailing(&place, &below.collect::<Vec<_>>());
        }
        (place, shown)
    }

    /// The layers that the merged value at `pointer` comes from, highest first, each with the
    /// place in its own file. In a joined list, the two places differ.
    pub(super) fn sources(&self, pointer: &Pointer) -> Vec<(usize, Pointer)> {
        let (place, shown) = self.descend(pointer);
        let Some((index, rest)) = pointer.segments()[place.segments().len()..].split_first() else {
            return shown.iter().map(|offer| (offer.layer, place.clone())).collect();
        };
        let mut items = shown.iter().flat_map(|offer| {
            json::items(offer.json).into_iter().enumerate().map(|item| (offer.layer, item))
        });
        let item = index.parse().ok().and_then(|index| items.nth(index));
        let source = item.and_then(|(layer, (index, json))| {
            json::find(json, &rest.iter().cloned().collect())?;
            let item = place.child(index.to_string());
            Some((layer, item.segments().iter().chain(rest).cloned().collect()))
        });
        Vec::from_iter(source)
    }

    /// `warning`, with the file and line that the merged value at `pointer` comes from.
    pub fn sign(&self, warning: Warning, pointer: &Pointer) -> Warning {
        match self.sources(pointer).first() {
            Some((layer, place)) => self.layers[*layer].sign(warning, place),
            None => warning,
        }
    }

    /// Leaves out the value that prevails at `pointer`, so that the next layer's shows.
    pub fn leave_out(&mut self, pointer: &Pointer) -> Result<()> {
        let Some((layer, place)) = self.sources(pointer).into_iter().next() else { return Ok(()) };
        if let Some(json) = &mut self.layers[layer].supplied {
            let mut text = Text::decode(json.as_bytes())?;
            text.remove(&place)?;
            *json = text.compact();
        }
        Ok(())
    }
}

impl Loaded {
    fn of(layer: &Layer, found: &Found, warnings: &mut Vec<Warning>) -> Loaded {
        let handle = &layer.handle;
        let version = handle.version_field().map(|field| Pointer::root().child(field));
        let guard = layer.guard.as_ref().filter(|_| found.is_guarded).map(|guard| {
            (guard.allow.iter().chain(&version).cloned().collect(), guard.hint.clone())
        });
        let (name, path) = (layer.name.clone(), handle.path.clone());
        let mut loaded = Loaded { name, path, guard, ..Loaded::default() };
        let reading = match &found.stored {
            Ok(stored) => match &stored.text {
                // A damaged outside layer is left out. It has no history, and falling back to what
                // this process saw would make processes disagree.
                Err(damage) if handle.is_standalone => Err(damage.clone().into()),
                _ => Reading::of(handle, stored).map_err(Warning::from),
            },
            Err(warning) => Err(warning.clone()),
        };
        match reading {
            Ok(Reading { text, frozen, .. }) => {
                // Each file has its own version, which is no setting.
                let mut settings = text.clone();
                if let Some((settings, version)) = settings.as_mut().zip(version) {
                    let _ = settings.remove(&version);
                }
                let blocked = loaded.load(settings.as_ref());
                loaded.text = text;
                warnings.extend(loaded.blocked_warning(&blocked));
                warnings.extend(frozen.map(Warning::from));
            }
            Err(warning) => {
                let message = format!("{}; the {} layer is left out", warning.message, layer.name);
                warnings.push(Warning { message, ..warning });
                loaded.exists = true;
            }
        }
        loaded
    }

    /// Takes `text` as the file, and gives the places that the guard withholds.
    pub fn load(&mut self, text: Option<&Text>) -> Vec<Pointer> {
        let (json, mut blocked) = (text.map(Text::compact), Vec::new());
        (self.exists, self.text) = (text.is_some(), text.cloned());
        (self.supplied, self.withheld) = match (json, &self.guard) {
            (Some(json), Some((allow, _))) => {
                let parts = divide(allow, &Pointer::root(), &json, &mut blocked);
                (parts.allowed, parts.withheld)
            }
            (json, _) => (json, None),
        };
        blocked
    }

    pub fn blocked_warning(&self, places: &[Pointer]) -> Option<Warning> {
        let (first, (_, hint)) = (places.first()?, self.guard.as_ref()?);
        let named = places.iter().take(PLACES_NAMED).map(named).collect::<Vec<_>>().join(", ");
        let more = match places.len().saturating_sub(PLACES_NAMED) {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let message =
            format!("the {} layer is not trusted, so it cannot set {named}{more}", self.name);
        Some(self.sign(Warning::new("blocked", message).with_hint(hint), first))
    }

    pub fn line_of(&self, place: &Pointer) -> Option<u64> {
        self.text.as_ref()?.line_of(place)
    }

    pub fn sign(&self, warning: Warning, place: &Pointer) -> Warning {
        Warning { line: self.line_of(place), ..warning.with_path(&self.path) }
    }
}

/// A place for a message, quoted and shortened, since a stranger may have chosen its keys.
pub(super) fn named(place: &Pointer) -> String {
    format!("{:?}", place.to_string().chars().take(80).collect::<String>())
}

impl Reading {
    /// The handle's file, merged with the other layers if there is a `look` at them.
    pub fn merged(handle: &Handle, stored: &Stored, look: Option<Look>) -> Result<Reading> {
        let own = match Reading::of(handle, stored) {
            Err(damage)
                if look.is_some()
                    && damage.code() == Code::Damaged
                    && handle.spec().on_damage != OnDamage::Refuse =>
            {
                Reading { damage: Some(damage), ..Reading::default() }
            }
            own => own?,
        };
        match own.among(handle, look)? {
            Reading { text: None, damage: Some(damage), .. } if handle.defaults().is_none() => {
                Err(damage)
            }
            reading => Ok(reading),
        }
    }

    /// As `merged`, for a file that has been read.
    pub fn among(self, handle: &Handle, look: Option<Look>) -> Result<Reading> {
        let Some((position, look)) = handle.position.as_ref().zip(look) else { return Ok(self) };
        let mut stack = Stack::of(position, look, self.text.as_ref());
        if self.damage.is_some() {
            let own = &mut stack.layers[position.index];
            (own.exists, own.text) = (true, None);
        }
        let is_alone = stack.offers().iter().all(|offer| offer.layer == stack.own);
        let text = if is_alone { self.text } else { stack.merged()? };
        Ok(Reading { text, stack: Some(Arc::new(stack)), ..self })
    }

    /// The value to validate when the handle's file is written. That file is merged as the highest
    /// layer, because a bad value that is hidden in one project would show in the next.
    pub fn over_layers(&self, handle: &Handle) -> Option<String> {
        let Some(stack) = Stack::around(handle, None) else {
            return self.get(handle.defaults(), &Pointer::root());
        };
        let own = self.text.as_ref().map(Text::compact);
        let own = own.as_deref().map(|json| Offer { layer: stack.own, json });
        match (
            stack.merge(&Vec::from_iter(own.into_iter().chain(stack.offers()))),
            handle.defaults(),
        ) {
            (Some(merged), Some(defaults)) => Some(json::overlay(defaults, &merged)),
            (merged, defaults) => merged.map(Cow::into_owned).or(defaults.map(str::to_owned)),
        }
    }
}
