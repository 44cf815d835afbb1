//! What a file's bytes stand for, once damage and migrations are taken into account.

use std::sync::Arc;

use super::handle::Handle;
use super::layers::Stack;
use super::stored::Stored;
use crate::app::OnDamage;
use crate::error::{Code, Error, Result};
use crate::text::json::{self, Data, KeyPath, Pointer, Text};
use crate::warning::Warning;

/// A document at the newest version that this process can bring it to.
#[derive(Default)]
pub(super) struct Reading {
    /// `None` if nothing is stored, and only the defaults show.
    pub text: Option<Text>,
    /// Why `text` is not what the file holds.
    pub damage: Option<Error>,
    /// Why it can be read and not written.
    pub frozen: Option<Error>,
    /// The layers, if `text` is their merged value.
    pub stack: Option<Arc<Stack>>,
}

impl Reading {
    pub fn of(handle: &Handle, stored: &Stored) -> Result<Reading> {
        let (mut text, damage) = match &stored.text {
            Ok(text) => (text.clone(), None),
            Err(damage) => (fall_back(handle, stored, damage)?, Some(damage.clone())),
        };
        let frozen = match &mut text {
            Some(text) if handle.is_standalone => handle.migrate_layer(text)?,
            Some(text) => handle.migrate(text)?,
            None => None,
        };
        Ok(Reading { text, damage, frozen, stack: None })
    }

    /// The value at `pointer` as strict JSON, with `defaults` under it.
    pub fn get(&self, defaults: Option<&str>, pointer: &Pointer) -> Option<String> {
        match &self.text {
            Some(text) => over_defaults(text, defaults, pointer),
            None => json::find(defaults?, pointer).map(str::to_owned),
        }
    }

    /// As `get`, for a path that is read against the value.
    pub fn find(&self, defaults: Option<&str>, path: &KeyPath) -> Option<String> {
        let data = Data { text: self.text.as_ref(), defaults };
        let found = path.preferred().and_then(|pointer| self.get(defaults, pointer));
        found.or_else(|| self.get(defaults, &path.pointer_in(data)))
    }

    pub fn damage_warning(&self) -> Option<Warning> {
        let mut warning = Warning::from(self.damage.clone()?);
        let stand_in = match (&self.text, &self.stack) {
            (None, _) => "the defaults",
            (_, Some(stack)) if !stack.has_own() => "the other layers",
            _ => "the last good revision",
        };
        warning.message = format!("{}; using {stand_in} instead", warning.message);
        Some(warning)
    }
}

pub(super) fn over_defaults(text: &Text, defaults: Option<&str>, at: &Pointer) -> Option<String> {
    match defaults {
        Some(defaults) => text.get_over(at, defaults),
        None => text.get(at),
    }
}

/// The last good revision, or `None` where the defaults stand in.
fn fall_back(handle: &Handle, stored: &Stored, damage: &Error) -> Result<Option<Text>> {
    if damage.code() != Code::Damaged || handle.spec().on_damage == OnDamage::Refuse {
        return Err(damage.clone());
    }
    // A hand edit enters the history only at the next write. This process may have read a newer
    // good version than the history has.
    let candidates = [last_in_history(handle)?, stored.seen_before.clone()];
    match candidates.into_iter().flatten().max_by_key(|(_, at_ns)| *at_ns) {
        None if handle.defaults().is_none() => Err(damage.clone()),
        newest => Ok(newest.map(|(text, _)| text)),
    }
}

fn last_in_history(handle: &Handle) -> Result<Option<(Text, i64)>> {
    let Some(history) = handle.history()? else { return Ok(None) };
    for entry in history.newest_first() {
        if let Some(bytes) = history.bytes(entry)?
            && let Ok(Some(text)) = Stored::of_bytes(handle, Arc::new(bytes)).text
        {
            return Ok(Some((text, entry.at_ns)));
        }
    }
    Ok(None)
}
