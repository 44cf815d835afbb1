//! One change to a document, checked before any store is touched.

use std::fmt;

use serde::Serialize;
use serde_json::value::RawValue;

use super::draft::Draft;
use super::drafts::Drafts;
use super::handle::Handle;
use super::layers::Intent;
use super::typed;
use super::working::Working;
use crate::error::{Code, Error, Result};
use crate::text::Format;
use crate::text::json::{self, Data, Destination, KeyPath, Kind, Pointer};
use crate::warning::Warning;

/// One change to a document, for [`Document::apply`](crate::Document::apply) and
/// [`Transaction::apply`](crate::Transaction::apply).
///
/// Making one needs no store, so bad input can be refused before a store is created. It fails
/// with `invalid` for a malformed path or patch or a value that is not JSON, and with `too_deep`
/// or `too_large` past the limits.
#[derive(Clone)]
pub struct Edit(Action);

#[derive(Clone)]
enum Action {
    Put(String),
    Set(KeyPath, String),
    Unset(KeyPath),
    Merge(String),
    Patch(String),
    Increment(KeyPath, String),
    Test(KeyPath, String),
}

impl Edit {
    /// Stores `value` at `path`, creating missing parent objects.
    pub fn set<V: Serialize + ?Sized>(path: &str, value: &V) -> Result<Edit> {
        let (place, json) = (KeyPath::parse(path)?, json_of(value)?);
        Ok(Edit(Action::Set(place, json)))
    }

    /// Removes the stored value at `path`. If there is none, nothing changes.
    pub fn unset(path: &str) -> Result<Edit> {
        match KeyPath::parse(path)? {
            place if place.plain().is_root() => {
                Err(Error::invalid("the whole document cannot be unset")
                    .with_hint("name a key, or remove the document"))
            }
            place => Ok(Edit(Action::Unset(place))),
        }
    }

    /// Replaces the whole value, even that of a damaged file.
    pub fn put<V: Serialize + ?Sized>(value: &V) -> Result<Edit> {
        Ok(Edit(Action::Put(json_of(value)?)))
    }

    /// A JSON Merge Patch (RFC 7386): objects merge, and `null` removes a key.
    pub fn merge<V: Serialize + ?Sized>(patch: &V) -> Result<Edit> {
        Ok(Edit(Action::Merge(json_of(patch)?)))
    }

    /// A JSON Patch (RFC 6902): an array of operations.
    pub fn patch<V: Serialize + ?Sized>(operations: &V) -> Result<Edit> {
        let json = json_of(operations)?;
        json::check_patch(&json)?;
        Ok(Edit(Action::Patch(json)))
    }

    /// Adds the number `by` to the number at `path`, exactly. A missing one counts as 0.
    pub fn increment<V: Serialize + ?Sized>(path: &str, by: &V) -> Result<Edit> {
        let (place, by) = (KeyPath::parse(path)?, json_of(by)?);
        match Kind::of(by.as_bytes()) {
            Kind::Number => Ok(Edit(Action::Increment(place, by))),
            kind => Err(Error::invalid(format!("cannot increment by {}", kind.name()))
                .with_hint("give a number")),
        }
    }

    /// Changes nothing, and fails with `conflict` unless the value at `path` equals `value`.
    pub fn test<V: Serialize + ?Sized>(path: &str, value: &V) -> Result<Edit> {
        Ok(Edit(Action::Test(KeyPath::parse(path)?, json_of(value)?)))
    }

    pub(super) fn apply(&self, drafts: &mut Drafts, handle: &Handle) -> Result<()> {
        let draft = drafts.draft_to_write(handle)?;
        match &self.0 {
            Action::Put(json) => typed::put::<Box<RawValue>>(drafts, handle, json),
            Action::Set(path, json) => {
                edit_at(draft, handle, path, Aim::Set(json), |working, place| {
                    working.is_changed = working.is_new;
                    set(working, place, json)
                })
            }
            Action::Unset(path) => edit_at(draft, handle, path, Aim::Unset, |working, place| {
                working.unset(&place.pointer)
            }),
            Action::Merge(patch) => draft.edit(handle, |working| working.merge(patch)),
            Action::Patch(patch) => draft
                .edit(handle, |working| working.on_merged(Intent::Change, |it| it.patch(patch))),
            Action::Increment(path, by) => {
                edit_at(draft, handle, path, Aim::Add(by), |working, place| {
                    match place.creates_list() {
                        true => set(working, place, by),
                        false => working.increment(&place.pointer, by),
                    }
                })
            }
            Action::Test(place, expected) => {
                let problem = match draft.get(handle, place)? {
                    Some(found) if json::equal(found.as_bytes(), expected.as_bytes()) => {
                        return Ok(());
                    }
                    Some(_) => "has another value",
                    None => "has no value",
                };
                let message = format!("a test failed: {:?} {problem}", place.plain().to_string());
                Err(handle
                    .error(Code::Conflict, message)
                    .with_hint("nothing was applied; read the document again"))
            }
        }
    }
}

/// What an edit does at its path.
#[derive(Clone, Copy)]
enum Aim<'a> {
    Set(&'a str),
    Add(&'a str),
    Unset,
}

/// Runs `work` on the place that `path` means in the document as it is now.
fn edit_at(
    draft: &mut Draft,
    handle: &Handle,
    path: &KeyPath,
    aim: Aim,
    work: impl FnOnce(&mut Working, &Destination) -> Result<()>,
) -> Result<()> {
    // `Draft::edit_at` goes by the path's first key to tell whether the version may change. That
    // fails if the version field's name has a dot or a bracket, so the root is passed instead.
    let (root, mut note) = (Pointer::root(), None);
    let may_be_joined = handle.version_field().is_some_and(|field| field.contains(['.', '[']));
    let edit = |working: &mut Working| {
        let keys = working.keys_of_other_layers();
        let defaults = keys.as_deref().or(handle.defaults());
        let is_open = working.is_new && defaults.is_none() && handle.collection().is_none();
        let text = Some(working.text()).filter(|_| !is_open);
        let place = path.destination_in(Data { text, defaults });
        work(working, &place).map_err(|error| handle.blame(error))?;
        working.touch(&place.pointer);
        note = ambiguity(handle, path, &place).filter(|_| working.is_changed);
        Ok(())
    };
    draft.edit_at(handle, if may_be_joined { &root } else { path.plain() }, |working| {
        let intent = match aim {
            Aim::Set(json) => working.intent_at(path, Some(json))?,
            Aim::Add(by) => working.intent_at(path, Some(by))?.or(Some(Intent::Change)),
            Aim::Unset => working.intent_at(path, None)?,
        };
        match intent {
            Some(intent) => working.on_merged(intent, edit),
            None => edit(working),
        }
    })?;
    draft.notes.extend(note);
    Ok(())
}

fn set(working: &mut Working, place: &Destination, json: &str) -> Result<()> {
    if !place.creates_list() {
        return working.set(&place.pointer, json);
    }
    let (pointer, json) = place.assignment(json)?;
    working.set(&pointer, &json)
}

pub(super) fn ambiguity(handle: &Handle, path: &KeyPath, place: &Destination) -> Option<Warning> {
    let (other, typed) = (place.other_reading.as_ref()?, path.to_string());
    let message = format!("{typed:?} was taken as {}, and could also mean {other}", place.pointer);
    let hint = "a JSON Pointer is exact, and a dotted path that ends in `-` starts a list";
    Some(Warning::new("ambiguous_path", message).with_path(&handle.path).with_hint(hint))
}

/// Shows no value, as the document may be secret.
impl fmt::Debug for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Edit").finish_non_exhaustive()
    }
}

impl Handle {
    /// As [`json_of`], without the keys whose value is `None` if the format has no null.
    pub fn json_of<V: Serialize + ?Sized>(&self, value: &V) -> Result<String> {
        match self.format() {
            Format::Toml => Ok(json::without_none(value)?.unwrap_or_else(|| "null".to_owned())),
            _ => json_of(value),
        }
    }

    /// As [`Edit::set`]. In a format that has no null, setting a key to `None` removes it.
    pub(super) fn edit_to_set<V: Serialize + ?Sized>(&self, path: &str, value: &V) -> Result<Edit> {
        if self.format() != Format::Toml {
            return Edit::set(path, value);
        }
        let is_key = |last: &str| {
            !last.trim_matches(|it: char| it.is_ascii_digit() || "-]".contains(it)).is_empty()
        };
        match json::without_none(value)? {
            Some(json) => Edit::set(path, &json::parse_json(json.as_bytes())?),
            None if path.rsplit(['.', '/', '[']).next().is_some_and(is_key) => Edit::unset(path),
            None => Edit::set(path, value),
        }
    }
}

/// `value` as compact JSON within the limits of a document.
pub(crate) fn json_of<V: Serialize + ?Sized>(value: &V) -> Result<String> {
    json::normalize(&json::to_string(value)?)
}
