//! The changes to one document that are not committed yet.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::handle::Handle;
use super::layers::LayerEdit;
use super::reading::Reading;
use super::stored::{OnDisk, Stored, check_shape};
use super::validate::{Finding, introduced};
use super::view::View;
use super::working::Working;
use crate::app::OnDamage;
use crate::error::{Code, Error, Level, Result};
use crate::store::history::Cause;
use crate::text::json::{KeyPath, MAX_DOCUMENT_BYTES, Pointer, Text};
use crate::text::schema;
use crate::warning::Warning;

/// Each change is whole: one that fails leaves the draft as it was.
pub(crate) struct Draft {
    pub found: OnDisk,
    path: PathBuf,
    next: Next,
    /// The handles that made changes, each of whose rules must hold.
    writers: Vec<Handle>,
    pub cause: Cause,
    /// Whether the caller changed items, and so wants places relative to an item.
    pub is_by_item: bool,
    /// What to tell the caller if the draft is committed.
    pub notes: Vec<Warning>,
    /// Where a collection's items are. Every change but `edit_item` discards it.
    pub item_index: Option<ItemIndex>,
    /// The migrated text of `Next::Exactly`, kept while there is an index.
    migrated: Option<Text>,
}

/// The position of the first item with each key, and the length of the list.
pub(crate) struct ItemIndex {
    pub positions: HashMap<String, usize>,
    pub len: usize,
}

enum Next {
    /// Edited text, which is encoded only at the end, so that many edits cost one pass.
    Edited(Text),
    Exactly(Arc<Stored>),
}

impl Draft {
    pub(super) fn new(handle: &Handle, found: OnDisk) -> Draft {
        Draft {
            next: Next::Exactly(found.stored.clone()),
            found,
            path: handle.path.clone(),
            writers: Vec::new(),
            cause: Cause::Write,
            is_by_item: false,
            notes: Vec::new(),
            item_index: None,
            migrated: None,
        }
    }

    /// Whether there will be a file.
    pub fn exists(&self) -> bool {
        !matches!(&self.next, Next::Exactly(stored) if stored.bytes.is_none())
    }

    /// Whether there will be a file that can be read without falling back.
    pub fn is_sound(&self) -> bool {
        !matches!(&self.next, Next::Exactly(stored) if !matches!(stored.text, Ok(Some(_))))
    }

    fn reading(&self, handle: &Handle) -> Result<Reading> {
        match &self.next {
            Next::Edited(text) => Ok(Reading { text: Some(text.clone()), ..Reading::default() }),
            Next::Exactly(stored) => Reading::of(handle, stored),
        }
    }

    /// The value at `place`, without the cost of validating unless the file is damaged.
    pub fn get(&self, handle: &Handle, place: &KeyPath) -> Result<Option<String>> {
        match &self.next {
            Next::Exactly(stored) if stored.text.is_err() => {
                Ok(handle.view(stored)?.json_at(place))
            }
            _ => Ok(self
                .reading(handle)?
                .among(handle, handle.look())?
                .find(handle.defaults(), place)),
        }
    }

    /// The document with the changes so far.
    pub fn view(&mut self, handle: &Handle) -> Result<View> {
        let stored = self.stored()?;
        if Arc::ptr_eq(&stored, &self.found.stored) {
            return handle.view(&stored);
        }
        // A transaction may pass through a bad state, which is nothing to warn about.
        View::new(handle, Reading::merged(handle, &stored, handle.look())?, stored.revision())
    }

    /// Builds on what is stored, as far as the damage policy and the version allow.
    pub fn edit<R>(
        &mut self,
        handle: &Handle,
        work: impl FnOnce(&mut Working) -> Result<R>,
    ) -> Result<R> {
        let reading = self.reading(handle)?;
        let fell_back = reading.damage_warning();
        let is_protected = || !self.found.stored.is_blank();
        if let Some(damage) = reading.damage
            && handle.spec().on_damage == OnDamage::Protect
            && is_protected()
        {
            return Err(damage);
        }
        if let Some(frozen) = reading.frozen {
            return Err(frozen);
        }
        let mut working = Working::new(handle, reading.text)?;
        let result = work(&mut working)?;
        let unseen = working.take_warnings();
        if working.is_changed || fell_back.is_some() {
            self.become_next(handle, Next::Edited(working.finish()?));
            self.notes.extend(fell_back);
        }
        self.notes.extend(unseen);
        Ok(result)
    }

    /// As `edit`, for `work` that changes one value at `place`, and changes nothing if it fails.
    ///
    /// No copy of the text is needed for a rollback, so each edit of a long
    /// transaction stays cheap.
    pub(super) fn edit_at(
        &mut self,
        handle: &Handle,
        place: &Pointer,
        work: impl FnOnce(&mut Working) -> Result<()>,
    ) -> Result<()> {
        let leaves_versions_alone = |first: &String| {
            handle.version_field().is_none_or(|it| it != first && handle.collection().is_none())
        };
        let is_simple = place.segments().first().is_some_and(leaves_versions_alone)
            && handle.position.is_none();
        match std::mem::replace(&mut self.next, Next::Exactly(self.found.stored.clone())) {
            Next::Edited(text) if is_simple => {
                let mut working = Working::over(handle, text);
                let result = work(&mut working);
                self.become_next(handle, Next::Edited(working.into_text()));
                result
            }
            next => {
                self.next = next;
                self.edit(handle, work)
            }
        }
    }

    /// A list's item at `position`. The list must be sound and open to changes.
    pub fn item(&mut self, handle: &Handle, position: usize) -> Result<Option<String>> {
        Ok(self.list(handle)?.get(&Pointer::root().child(position.to_string())))
    }

    /// As `edit`, for `work` that sees a list of just the item at `position`, or an empty one if
    /// that is the end. Its cost does not depend on the other items.
    pub fn edit_item<R>(
        &mut self,
        handle: &Handle,
        position: usize,
        work: impl FnOnce(&mut Working) -> Result<R>,
    ) -> Result<R> {
        let alone = Text::new(&format!("[{}]", self.item(handle, position)?.unwrap_or_default()))?;
        let mut working = Working::over(handle, alone);
        let result = work(&mut working)?;
        if working.is_changed {
            let item = working.finish()?.get(&Pointer::root().child("0")).unwrap_or_default();
            let list = self.list(handle)?;
            let place = Pointer::root().child(position.to_string());
            list.set(&place, &item).map_err(|error| handle.blame(error))?;
            let (next, index) = (Next::Edited(list.clone()), self.item_index.take());
            self.become_next(handle, next);
            self.item_index = index;
        }
        Ok(result)
    }

    fn list(&mut self, handle: &Handle) -> Result<&mut Text> {
        Ok(match (&mut self.next, &mut self.migrated) {
            (Next::Edited(text), _) | (_, Some(text)) => text,
            (Next::Exactly(stored), none) => {
                none.insert(Reading::of(handle, stored)?.text.map_or_else(|| Text::new("[]"), Ok)?)
            }
        })
    }

    /// For `work` that sets the whole value, and so needs nothing from a file that is damaged.
    pub fn replace<R>(
        &mut self,
        handle: &Handle,
        work: impl FnOnce(&mut Working) -> Result<R>,
    ) -> Result<R> {
        let mut working = Working::new(handle, self.replaceable(handle)?)?;
        let result = work(&mut working)?;
        let unseen = working.take_warnings();
        if working.is_changed || working.is_new || !self.is_sound() {
            self.become_next(handle, Next::Edited(working.finish()?));
        }
        self.notes.extend(unseen);
        Ok(result)
    }

    pub(super) fn put_text(&mut self, handle: &Handle, text: Text) -> Result<()> {
        self.take_text(handle, text, !self.exists())
    }

    /// Only text that `is_new` gets the newest version. Another file's may still need migrating.
    pub(super) fn take_text(
        &mut self,
        handle: &Handle,
        mut text: Text,
        is_new: bool,
    ) -> Result<()> {
        let layers = LayerEdit::begin(handle, self.replaceable(handle)?.as_ref());
        check_shape(handle, &text)?;
        if is_new {
            handle.settle_version(&mut text)?;
        }
        handle.migrate(&mut text.clone())?.map_or(Ok(()), Err)?;
        self.notes.extend(layers.into_iter().flat_map(|layers| layers.warnings(&text)));
        self.become_next(handle, Next::Exactly(Arc::new(Stored::of_text(text)?)));
        Ok(())
    }

    /// Goes back to bytes from the history. They are not validated, so that a newer rule cannot
    /// block an undo.
    pub(super) fn restore(&mut self, handle: &Handle, bytes: Vec<u8>, cause: Cause) -> Result<()> {
        self.replaceable(handle)?;
        self.set_next(Next::Exactly(Arc::new(Stored::of_bytes(handle, Arc::new(bytes)))));
        self.cause = cause;
        Ok(())
    }

    pub(super) fn remove(&mut self, handle: &Handle) -> Result<()> {
        self.replaceable(handle)?;
        self.set_next(Next::Exactly(Arc::new(Stored::absent())));
        Ok(())
    }

    pub(super) fn check_replaceable(&self, handle: &Handle) -> Result<()> {
        self.replaceable(handle).map(drop)
    }

    /// The text whose layout a replacement keeps. Only a version that is too new forbids one.
    fn replaceable(&self, handle: &Handle) -> Result<Option<Text>> {
        match self.reading(handle) {
            Ok(Reading { frozen: Some(frozen), damage: None, .. })
                if frozen.code() == Code::TooNew =>
            {
                Err(frozen)
            }
            reading => Ok(reading.ok().and_then(|reading| reading.text)),
        }
    }

    fn set_next(&mut self, next: Next) {
        (self.next, self.item_index, self.migrated) = (next, None, None);
    }

    fn become_next(&mut self, handle: &Handle, next: Next) {
        self.set_next(next);
        self.bind_to(handle);
    }

    /// Adds the handle's rules to those that the result must meet.
    pub(super) fn bind_to(&mut self, handle: &Handle) {
        let has_rules = handle.has_rules();
        if has_rules && !self.writers.iter().any(|writer| writer.rules.is(&handle.rules)) {
            self.writers.push(handle.clone());
        }
    }

    /// What the file will hold. Fails if its format cannot take the edits.
    pub(super) fn stored(&mut self) -> Result<Arc<Stored>> {
        let stored = match &self.next {
            Next::Exactly(stored) => return Ok(stored.clone()),
            Next::Edited(text) => Stored::of_text(text.clone()),
        };
        let stored = Arc::new(stored.map_err(|error| error.with_path(&self.path))?);
        self.next = Next::Exactly(stored.clone());
        Ok(stored)
    }

    pub(super) fn is_changed(&mut self) -> Result<bool> {
        Ok(self.stored()?.bytes != self.found.stored.bytes)
    }

    /// Refuses a draft that is too large, or that brings in a violation.
    pub(super) fn validate(&mut self, handle: &Handle) -> Result<()> {
        let stored = self.stored()?;
        let Some(bytes) = &stored.bytes else { return Ok(()) };
        if bytes.len() > MAX_DOCUMENT_BYTES {
            let message = format!("the document would pass {} MiB", MAX_DOCUMENT_BYTES >> 20);
            return Err(handle
                .error(Code::TooLarge, message)
                .with_hint("split it, or keep what grows in a log"));
        }
        // Only ordinary writes must be strict JSON. An undo must work whatever today's rules say,
        // and seeding must not make an open fail.
        if self.cause == Cause::Write {
            // If the stored file has the fault already, report its line there, which the
            // user can open.
            let as_found = |fault| handle.check_strict(&self.found.stored).err().unwrap_or(fault);
            handle.check_strict(&stored).map_err(as_found)?;
        }
        for writer in &self.writers {
            let after = findings(writer, Reading::of(writer, &stored)?)?;
            if after.is_empty() {
                continue;
            }
            let before = Reading::of(writer, &self.found.stored).unwrap_or_default();
            let issues: Vec<_> = (introduced(findings(writer, before)?, after).into_iter())
                .map(|it| if self.is_by_item { it.issue } else { it.in_document() })
                .collect();
            if issues.iter().any(|issue| issue.level == Level::Error) {
                let what = if self.is_by_item { "the item" } else { "the change" };
                return Err(schema::refusal(what, issues).with_path(&handle.path));
            }
            self.notes.extend(issues.iter().map(|it| schema::doubt(it).with_path(&handle.path)));
        }
        Ok(())
    }

    /// The bytes that would be lost by this draft, and what is wrong with them.
    pub(super) fn damage(&self) -> Option<(&[u8], &Error)> {
        Some((self.found.stored.bytes.as_ref()?, self.found.stored.text.as_ref().err()?))
    }
}

pub(super) fn findings(handle: &Handle, reading: Reading) -> Result<Vec<Finding>> {
    let whole = reading.over_layers(handle);
    whole.map_or(Ok(Vec::new()), |json| handle.findings(&json))
}
