//! Reading and writing a document as a Rust type that may know only some of its keys.

use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::drafts::Drafts;
use super::handle::Handle;
use super::layers::{Intent, Stack};
use super::reading::over_defaults;
use super::working::Working;
use crate::error::{Code, Error, Result};
use crate::text::json::{self, Kind, Pointer, Text};
use crate::warning::Warning;

/// The most values to leave out of one read. Each costs another pass over the document.
const MAX_MISFITS: usize = 32;

pub(super) struct Fitted<T> {
    pub value: T,
    /// The stored values that had to be left out.
    pub misfits: Vec<Warning>,
}

/// Reads a `T`, leaving out stored keys whose values it refuses, so that their defaults show.
/// If `stored` is the merged value of `layers`, the next layer's value shows first.
///
/// An array never loses an item this way, and an object is never dropped for a key that it lacks.
pub(super) fn fit<T: DeserializeOwned>(
    stored: &Text,
    defaults: Option<&str>,
    version_field: Option<&str>,
    layers: Option<&Stack>,
) -> Result<Fitted<T>> {
    let mut layers = layers.map(Cow::Borrowed);
    let version = version_field.map(|field| Pointer::root().child(field));
    let (mut text, mut misfits, mut first_error) = (stored.clone(), Vec::new(), None);
    loop {
        let whole = over_defaults(&text, defaults, &Pointer::root()).unwrap_or_default();
        let error = match json::from_slice(whole.as_bytes()) {
            Ok(value) => return Ok(Fitted { value, misfits }),
            Err(error) => error,
        };
        let place = removable_place(&error, &text).filter(|_| misfits.len() < MAX_MISFITS);
        let Some(place) = place else { return Err(first_error.unwrap_or(error)) };
        let mut warning = Warning::from(error.clone());
        match &mut layers {
            Some(layers) => {
                warning = layers.sign(warning, &place);
                layers.to_mut().leave_out(&place)?;
                text = layers.merged()?.unwrap_or(text);
            }
            None => drop(text.remove(&place)?),
        }
        if version.as_ref() != Some(&place) {
            if layers.is_none() {
                warning.line = stored.line_of(&place);
            }
            first_error.get_or_insert(warning.path.iter().fold(error, Error::with_path));
            misfits.push(warning.with_hint("correct the value; until then its default is used"));
        }
    }
}

fn removable_place(error: &Error, text: &Text) -> Option<Pointer> {
    let issue = error.issues().first().filter(|it| !it.message.starts_with("missing field"))?;
    let place = Pointer::parse(&issue.place).ok()?;
    let is_member = text.kind(&place.split_last()?.0) == Some(Kind::Object);
    (is_member && text.kind(&place).is_some()).then_some(place)
}

pub(super) fn put<T: Serialize + DeserializeOwned>(
    drafts: &mut Drafts,
    handle: &Handle,
    json: &str,
) -> Result<()> {
    let assign = |working: &mut Working| working.assign::<T>(&Pointer::root(), json);
    drafts.draft_to_write(handle)?.replace(handle, |it| it.on_merged(Intent::Replace, assign))
}

pub(super) fn update<T: Serialize + DeserializeOwned, R>(
    drafts: &mut Drafts,
    handle: &Handle,
    change: impl FnOnce(&mut T) -> Result<R>,
) -> Result<R> {
    let update = |working: &mut Working| {
        let mut value = read::<T>(working, handle)?;
        let before = handle.json_of(&value)?;
        let result = change(&mut value)?;
        working.apply_difference(&Pointer::root(), &before, &handle.json_of(&value)?)?;
        if working.is_changed {
            // A serde alias can leave two spellings of one key, which `T` would then refuse.
            fit::<T>(working.text(), handle.defaults(), handle.version_field(), None)
                .map_err(|error| handle.blame(error))?;
        }
        Ok(result)
    };
    drafts.draft_to_write(handle)?.edit(handle, |it| it.on_merged(Intent::Change, update))
}

fn read<T: DeserializeOwned>(working: &mut Working, handle: &Handle) -> Result<T> {
    if working.is_new && handle.defaults().is_none() {
        let start = |empty: &'static str| Some((json::from_slice(empty.as_bytes()).ok()?, empty));
        let (value, empty) = start("{}").or_else(|| start("[]")).ok_or_else(|| {
            handle.error(Code::NotFound, "there is no such document to update").with_hint(
                "give it defaults, mark its type `#[serde(default)]`, or `put` a first value",
            )
        })?;
        working.start_from(empty)?;
        return Ok(value);
    }
    let fitted = fit(working.text(), handle.defaults(), handle.version_field(), None)
        .map_err(|error| handle.blame(error))?;
    fitted.misfits.into_iter().for_each(|it| handle.store.warn(it.with_path(&handle.path)));
    Ok(fitted.value)
}
