//! The text that an edit works on. An edit sees the defaults for missing keys, and stores only
//! what it touches.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::handle::Handle;
use super::layers::{LayerEdit, changed_leaves};
use super::reading::over_defaults;
use super::stored::check_shape;
use crate::error::{Code, Result};
use crate::text::json::{self, Absent, Kind, Pointer, Text};
use crate::warning::Warning;

pub(crate) struct Working<'a> {
    pub(super) handle: &'a Handle,
    text: Text,
    /// `None` unless the file is one of several layers.
    pub(super) layers: Option<Box<LayerEdit>>,
    /// Whether nothing was stored before.
    pub is_new: bool,
    pub is_changed: bool,
}

impl<'a> Working<'a> {
    pub(super) fn new(handle: &'a Handle, stored: Option<Text>) -> Result<Working<'a>> {
        let is_new = stored.is_none();
        // Only an object's defaults show through a stored value, so a default of any other kind has
        // to be copied into the file.
        let writes_defaults = handle.spec().writes_defaults && !handle.is_standalone;
        let is_copied = |it: &&str| writes_defaults || Kind::of(it.as_bytes()) != Kind::Object;
        let layers = LayerEdit::begin(handle, stored.as_ref());
        let copied = handle.defaults().filter(is_copied);
        let empty = if handle.collection().is_some() { "[]" } else { "{}" };
        let text = stored.map_or_else(|| Text::new(copied.unwrap_or(empty)), Ok)?;
        Ok(Working { is_new, layers, ..Working::over(handle, text) })
    }

    pub(super) fn over(handle: &'a Handle, text: Text) -> Working<'a> {
        Working { handle, text, layers: None, is_new: false, is_changed: false }
    }

    pub(super) fn into_text(self) -> Text {
        self.text
    }

    pub(super) fn start_from(&mut self, json: &str) -> Result<()> {
        self.text = Text::new(json)?;
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Text> {
        check_shape(self.handle, &self.text)?;
        self.handle.settle_version(&mut self.text)?;
        if self.is_new { self.handle.new_text(&self.text.compact()) } else { Ok(self.text) }
    }

    pub fn json_of<V: Serialize + ?Sized>(&self, value: &V) -> Result<String> {
        self.handle.json_of(value)
    }

    /// Why readers will not see the edits so far, if other layers or a guard stand in their way.
    pub(super) fn take_warnings(&mut self) -> Vec<Warning> {
        self.layers.take().map(|layers| layers.warnings(&self.text)).unwrap_or_default()
    }

    pub fn text(&self) -> &Text {
        &self.text
    }

    pub fn get(&self, place: &Pointer) -> Option<String> {
        over_defaults(&self.text, self.handle.defaults(), place)
    }

    pub(super) fn change(&mut self, edit: impl FnOnce(&mut Text) -> Result<bool>) -> Result<()> {
        self.is_changed |= edit(&mut self.text).map_err(|error| self.handle.blame(error))?;
        Ok(())
    }

    pub fn set(&mut self, place: &Pointer, json: &str) -> Result<()> {
        match self.handle.defaults() {
            Some(defaults) => self.change(|text| text.set_over(place, json, defaults)),
            None => self.change(|text| text.set(place, json)),
        }
    }

    pub fn unset(&mut self, place: &Pointer) -> Result<()> {
        if self.text.kind(place).is_none() && self.get(place).is_some() {
            self.copy_default_array_above(place)?;
        }
        self.change(|text| text.remove(place))
    }

    pub fn apply_difference(&mut self, place: &Pointer, before: &str, after: &str) -> Result<()> {
        let defaults = self.handle.defaults().filter(|_| place.is_root());
        self.change(|text| text.apply_difference(place, before, after, defaults))
    }

    /// `json` with the newest version, if it is an object that names none.
    pub fn versioned(&self, json: &str) -> String {
        self.handle.versioned(json)
    }

    /// Stores all of `json`, which is a `T`, at a place that has a version: the root, or an item.
    /// Stored keys that `T` does not know stay.
    pub fn assign<T: Serialize + DeserializeOwned>(
        &mut self,
        place: &Pointer,
        json: &str,
    ) -> Result<()> {
        let stored = self.text.get(place).unwrap_or_default();
        let known = json::from_slice::<T>(stored.as_bytes()).and_then(|known| self.json_of(&known));
        let (known, json) = (known.map(|it| self.versioned(&it)), self.versioned(json));
        match known {
            Ok(known) if !json::equal(known.as_bytes(), stored.as_bytes()) => {
                self.apply_difference(place, &known, &json)?;
                // The difference skips values that equal the type's own defaults. A `put`
                // stores those too.
                let whole = json::overlay(&json, &self.text.get(place).unwrap_or_default());
                self.set(place, &whole)
            }
            _ => self.set(place, &json),
        }
    }

    pub(super) fn merge(&mut self, patch: &str) -> Result<()> {
        if self.layers.is_some() {
            changed_leaves(Some("{}"), patch).iter().for_each(|place| self.touch(place));
        }
        self.change(|text| text.merge_patch(patch))
    }

    pub(super) fn increment(&mut self, place: &Pointer, by: &str) -> Result<()> {
        let now = self.get(place).unwrap_or_else(|| "0".to_owned());
        let sum = json::add_numbers(&now, by).ok_or_else(|| {
            let found = Kind::of(now.as_bytes()).name();
            let message = format!("cannot add to the value at {place}, which is {found}");
            self.handle
                .error(Code::Invalid, message)
                .with_hint("set it to an ordinary number first")
        })?;
        self.set(place, &sum)
    }

    pub(super) fn patch(&mut self, operations: &str) -> Result<()> {
        let Some(defaults) = self.handle.defaults() else {
            return self.change(|text| patch(text, operations));
        };
        // The patch is written against the value that readers see, so it must hold for that first.
        let mut seen = Text::new(&json::overlay(defaults, &self.text.compact()))?;
        patch(&mut seen, operations).map_err(|error| self.handle.blame(error))?;
        json::items(operations).into_iter().try_for_each(|it| self.patch_over_defaults(it))
    }

    fn patch_over_defaults(&mut self, operation: &str) -> Result<()> {
        let field = |name: &str| json::find(operation, &Pointer::root().child(name));
        let text = |name| field(name).and_then(|it| json::string_of(it.as_bytes()));
        let place = |name| Pointer::parse(&text(name).unwrap_or_default());
        let (path, value) = (place("path")?, field("value").unwrap_or("null"));
        match text("op").as_deref() {
            Some("add") => self.add(&path, value),
            Some("replace") => self.set(&path, value),
            Some("remove") => self.unset(&path),
            Some(op @ ("copy" | "move")) => {
                let from = place("from")?;
                let value = self.get(&from).unwrap_or_default();
                if op == "move" {
                    if from == path {
                        return Ok(());
                    }
                    self.unset(&from)?;
                }
                self.add(&path, &value)
            }
            _ => Ok(()),
        }
    }

    fn add(&mut self, place: &Pointer, json: &str) -> Result<()> {
        self.copy_default_array_above(place)?;
        match place.split_last().and_then(|(parent, _)| self.text.kind(&parent)) {
            Some(Kind::Array) => self.change(|text| text.insert(place, json)),
            _ => self.set(place, json),
        }
    }

    /// Stores the array of the defaults that `place` leads into, as arrays are never merged.
    fn copy_default_array_above(&mut self, place: &Pointer) -> Result<()> {
        let mut above = Pointer::root();
        for segment in place.segments() {
            if self.text.kind(&above).is_none()
                && let Some(default) = self.get(&above)
                && Kind::of(default.as_bytes()) == Kind::Array
            {
                return self.set(&above, &default);
            }
            above = above.child(segment);
        }
        Ok(())
    }
}

/// Applies a JSON Patch. A missing path is `invalid`, since `not_found` would suggest that the
/// document is missing.
fn patch(text: &mut Text, operations: &str) -> Result<bool> {
    text.patch(operations, Absent::Fail).map_err(|error| match error.code() {
        Code::NotFound => error.with_code(Code::Invalid),
        _ => error,
    })
}
