//! A list inside a transaction: which file and which memory it stands for, and seeding.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::builtins::{Builtins, Item, Memory};
use super::list::List;
use super::{Collection, Upgraded};
use crate::document::{Cause, Drafts, Handle, ItemIndex, Working};
use crate::error::{Code, Error, Result};
use crate::store::{Store, Transaction};
use crate::text::json::{self, Pointer};
use crate::warning::Warning;

/// One list of a collection inside a transaction, from [`Transaction::items`].
///
/// Each method acts as the [`Collection`] method of the same name does. Reads see the
/// transaction's own changes, and writes are durable once it has returned.
pub struct Items<'a, T> {
    drafts: Result<&'a mut Drafts>,
    collection: &'a Collection<T>,
}

impl Transaction<'_> {
    /// The items of `collection`, to read and change in this transaction.
    pub fn items<'a, T>(&'a mut self, collection: &'a Collection<T>) -> Items<'a, T> {
        Items::new(self.drafts(&collection.document.handle), collection)
    }
}

impl<'a, T> Items<'a, T> {
    pub(super) fn new(drafts: Result<&'a mut Drafts>, collection: &'a Collection<T>) -> Self {
        Items { drafts, collection }
    }

    fn drafts(&mut self) -> Result<&mut Drafts> {
        self.drafts.as_deref_mut().map_err(|error| error.clone())
    }

    /// The app's list as readers see it, with its built-ins seeded in memory.
    fn app_list(&mut self) -> Result<(Vec<Item>, Builtins)> {
        let (handle, spec) = (&self.collection.app_level, self.collection.spec());
        let memory = Memory::load(self.drafts()?, handle)?;
        let mut builtins = Builtins::new(spec, memory.unwrap_or_default());
        let mut items = self.stored_items(handle)?;
        items.extend(builtins.seed(&items));
        Ok((items, builtins))
    }

    fn stored_items(&mut self, handle: &Handle) -> Result<Vec<Item>> {
        let list = self.drafts()?.draft(handle)?.view(handle)?.json_at(&Pointer::root().into());
        Ok(Item::all_in(self.collection.spec(), list.as_deref().unwrap_or("[]")))
    }

    /// This list's file and built-ins. A scope with nothing to read has the app's list as defaults.
    fn resolve(&mut self) -> Result<(Arc<Handle>, Builtins)> {
        let collection = self.collection;
        let handle = &collection.document.handle;
        let draft = self.drafts()?.draft(handle)?;
        let (exists, is_sound) = (draft.exists(), draft.is_sound());
        if !collection.is_scope() || is_sound {
            return Ok((handle.clone(), self.own_builtins()?));
        }
        let (items, builtins) = self.app_list()?;
        let list: Vec<_> = items.into_iter().map(|item| item.json).collect();
        let handle = Arc::new(handle.with_defaults(format!("[{}]", list.join(","))));
        Ok((handle, if exists { self.own_builtins()? } else { builtins }))
    }

    /// A scope's file that we did not write was most likely copied from the app's.
    fn own_builtins(&mut self) -> Result<Builtins> {
        let collection = self.collection;
        let memory = match Memory::load(self.drafts()?, &collection.document.handle)? {
            None if collection.is_scope() => Memory::load(self.drafts()?, &collection.app_level)?,
            memory => memory,
        };
        Ok(Builtins::new(collection.spec(), memory.unwrap_or_default()))
    }

    fn read(&mut self) -> Result<(Vec<Item>, Builtins)> {
        if !self.collection.is_scope() || !self.has_own_list()? {
            return self.app_list();
        }
        let (handle, builtins) = self.resolve()?;
        Ok((self.stored_items(&handle)?, builtins))
    }

    fn write<R>(&mut self, work: impl FnOnce(&mut List) -> Result<R>) -> Result<R> {
        let (spec, is_scope) = (self.collection.spec(), self.collection.is_scope());
        let (handle, mut builtins) = self.resolve()?;
        let draft = self.drafts()?.draft_to_write(&handle)?;
        let result = draft.edit(&handle, |working| {
            working.is_changed |= working.is_new;
            let mut list = List { working, spec, builtins: &mut builtins };
            if !is_scope {
                list.seed()?;
            }
            work(&mut list).map_err(|error| handle.blame(error))
        })?;
        draft.is_by_item = true;
        builtins.memory.save(self.drafts()?, &handle)?;
        Ok(result)
    }

    /// As `write`, for `work` that reads and changes only the item `key`.
    ///
    /// The second such write in a row indexes the list, so that thousands cost one pass over it.
    fn write_item<R>(&mut self, key: &str, work: impl FnOnce(&mut List) -> Result<R>) -> Result<R> {
        let (handle, spec) = (&self.collection.document.handle, self.collection.spec());
        let Some(position) = self.position_of(key)? else {
            let is_first = !self.drafts()?.draft(handle)?.is_by_item;
            let result = self.write(work)?;
            return if is_first { Ok(result) } else { self.index().map(|()| result) };
        };
        let builtins = &mut self.own_builtins()?;
        let draft = self.drafts()?.draft_to_write(handle)?;
        let outline = |json: Option<String>| {
            json.map(|json| Item::new(spec, &json)).map(|item| (item.is_flagged(), item.key))
        };
        let before = outline(draft.item(handle, position)?);
        let result = draft.edit_item(handle, position, |working| {
            work(&mut List { working, spec, builtins }).map_err(|error| handle.blame(error))
        })?;
        match (before, outline(draft.item(handle, position)?), &mut draft.item_index) {
            (None, Some((_, Some(key))), Some(index)) => {
                index.positions.entry(key).or_insert(position);
                index.len += 1;
            }
            // Another key or flag can change which built-ins the list lacks.
            (before, after, index) if before != after => *index = None,
            _ => {}
        }
        Ok(result)
    }

    /// Where the item `key` is or would go, if the list has an index.
    fn position_of(&mut self, key: &str) -> Result<Option<usize>> {
        let handle = &self.collection.document.handle;
        let index = self.drafts()?.draft(handle)?.item_index.as_ref();
        Ok(index.map(|index| index.positions.get(key).copied().unwrap_or(index.len)))
    }

    /// Indexes the list that was just written, unless it lacks a built-in that readers would see.
    fn index(&mut self) -> Result<()> {
        let (handle, spec) = (&self.collection.document.handle, self.collection.spec());
        let list = self.drafts()?.draft(handle)?.get(handle, &Pointer::root().into())?;
        let items = Item::all_in(spec, &list.unwrap_or_default());
        if self.collection.is_scope() || self.own_builtins()?.seed(&items).is_empty() {
            let len = items.len();
            let positions = items.into_iter().enumerate().rev();
            let positions = positions.filter_map(|(at, item)| Some((item.key?, at))).collect();
            self.drafts()?.draft(handle)?.item_index = Some(ItemIndex { positions, len });
        }
        Ok(())
    }

    /// A reset would put our built-ins in the place of another release's, which may need its own.
    fn check_builtins_are_ours(&mut self) -> Result<()> {
        // A list that cannot be read says nothing of its owner, and a reset is its remedy.
        let lists = [self.app_list(), self.read()].into_iter().flatten();
        for (items, builtins) in lists.filter(|(_, builtins)| !builtins.shipped.is_empty()) {
            if let Some(key) = builtins.foreign_in(&items) {
                let message = format!("another release owns the built-ins here, such as {key:?}");
                return Err((self.collection.document.handle.error(Code::Conflict, message))
                    .with_hint(
                        "reset them in that release, or first remove the ones that it added",
                    ));
            }
        }
        Ok(())
    }

    /// As [`Collection::has_own_list`].
    pub fn has_own_list(&mut self) -> Result<bool> {
        let handle = &self.collection.document.handle;
        Ok(self.drafts()?.draft(handle)?.exists())
    }

    /// As [`Collection::outdated`].
    pub fn outdated(&mut self) -> Result<Vec<String>> {
        self.read().map(|(items, builtins)| builtins.outdated(&items))
    }

    /// As [`Collection::detach`].
    pub fn detach(&mut self) -> Result<bool> {
        if self.has_own_list()? { Ok(false) } else { self.write(|_| Ok(true)) }
    }
}

impl<T: DeserializeOwned> Items<'_, T> {
    fn decode(&self, item: &Item) -> Result<T> {
        json::from_slice(item.json.as_bytes())
            .map_err(|error| self.collection.document.handle.blame(error))
    }

    /// As [`Collection::list`].
    pub fn list(&mut self) -> Result<Vec<T>> {
        let (items, _) = self.read()?;
        let skip = |key: &str, error: Error| {
            let mut warning = Warning::from(error);
            warning.message = format!("the item {key:?} is left out: {}", warning.message);
            self.collection.app_level.store.warn(warning);
        };
        let readable = items.iter().filter_map(|item| {
            let key = item.key.as_ref()?;
            self.decode(item).map_err(|error| skip(key, error)).ok()
        });
        Ok(readable.collect())
    }

    /// As [`Collection::get`].
    pub fn get(&mut self, key: &str) -> Result<Option<T>> {
        let (handle, spec) = (&self.collection.document.handle, self.collection.spec());
        let item = match self.position_of(key)? {
            Some(at) => {
                self.drafts()?.draft(handle)?.item(handle, at)?.map(|it| Item::new(spec, &it))
            }
            None => self.read()?.0.into_iter().find(|item| item.has_key(key)),
        };
        item.map(|item| self.decode(&item)).transpose()
    }

    /// As [`Collection::remove`].
    pub fn remove(&mut self, key: &str) -> Result<T> {
        self.write(|list| list.remove(key))
    }

    /// As [`Collection::duplicate`].
    pub fn duplicate(&mut self, key: &str) -> Result<T> {
        self.write(|list| list.duplicate(key).and_then(|(index, _)| list.decode(index)))
    }

    /// As [`Collection::reset_item`].
    pub fn reset_item(&mut self, key: &str) -> Result<T> {
        self.check_builtins_are_ours()?;
        self.write(|list| list.reset_item(key))
    }

    /// As [`Collection::reset`].
    pub fn reset(&mut self) -> Result<Vec<T>> {
        self.check_builtins_are_ours()?;
        let (handle, spec) = (&self.collection.document.handle, self.collection.spec());
        let mut builtins = self.own_builtins()?;
        let reset = |working: &mut Working| List { working, spec, builtins: &mut builtins }.reset();
        let items = self.drafts()?.draft_to_write(handle)?.replace(handle, reset)?;
        builtins.memory.save(self.drafts()?, handle)?;
        Ok(items)
    }

    /// As [`Collection::upgrade`].
    pub fn upgrade(&mut self, key: Option<&str>) -> Result<Vec<Upgraded<T>>> {
        // With nothing to upgrade, a scope should go on following the app's list.
        if key.is_none() && self.outdated()?.is_empty() {
            return Ok(Vec::new());
        }
        let upgraded = self.write(|list| list.upgrade(key))?;
        let handle = &self.collection.document.handle;
        let notes = &mut self.drafts()?.draft(handle)?.notes;
        for Upgraded { key, kept, .. } in upgraded.iter().filter(|it| !it.kept.is_empty()) {
            let message = format!("in {key:?}, this release also changed {}", kept.join(", "));
            let hint = "your values were kept; reset the item to take the release's";
            notes.push(handle.error(Code::Conflict, message).with_hint(hint).into());
        }
        Ok(upgraded)
    }
}

impl<T: Serialize + DeserializeOwned> Items<'_, T> {
    /// As [`Collection::save`].
    pub fn save(&mut self, item: &T) -> Result<T> {
        let json = self.collection.document.handle.json_of(item)?;
        let key = Item::new(self.collection.spec(), &json).key.unwrap_or_default();
        self.write_item(&key, |list| list.save(&json))
    }

    /// As [`Collection::update`].
    pub fn update(&mut self, key: &str, change: impl FnOnce(&mut T)) -> Result<T> {
        self.write_item(key, |list| list.update(key, change))
    }

    /// As [`Collection::duplicate_with`].
    pub fn duplicate_with(&mut self, key: &str, change: impl FnOnce(&mut T)) -> Result<T> {
        self.write(|list| list.duplicate(key).and_then(|(_, copy)| list.update(&copy, change)))
    }
}

impl<T> fmt::Debug for Items<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Items").field(self.collection).finish()
    }
}

/// Writes the missing built-ins of every collection. With none missing, it takes no lock.
///
/// A list that cannot be seeded still reads as if it were, so that is no reason not to open.
pub(crate) fn seed(store: &Store) {
    for spec in store.contents().collections().filter(|spec| !spec.builtins.is_empty()) {
        let seeded = store.collection::<()>(spec.name.as_str()).and_then(|it| seed_list(&it));
        // Whoever reads a list of a newer version is told so.
        if let Some(error) = seeded.err().filter(|error| error.code() != Code::TooNew) {
            let mut warning = Warning::from(error);
            warning.message = format!("built-ins were not written: {}", warning.message);
            store.warn(warning);
        }
    }
}

fn seed_list(collection: &Collection<()>) -> Result<()> {
    if !collection.read(|items| items.needs_seeding())? {
        return Ok(());
    }
    collection.write(|items| {
        if items.needs_seeding()? {
            items.write(|_| Ok(()))?;
            items.drafts()?.draft(&collection.app_level)?.cause = Cause::Seed;
        }
        Ok(())
    })
}

impl Items<'_, ()> {
    /// A damaged list needs none, as opening a store must not write over someone's edit.
    fn needs_seeding(&mut self) -> Result<bool> {
        let (handle, spec) = (&self.collection.app_level, self.collection.spec());
        let draft = self.drafts()?.draft(handle)?;
        if !draft.is_sound() {
            return Ok(!draft.exists());
        }
        let list = draft.get(handle, &Pointer::root().into())?.unwrap_or_default();
        let mut builtins = self.own_builtins()?;
        let remembered = builtins.memory.clone();
        Ok(!builtins.seed(&Item::all_in(spec, &list)).is_empty() || builtins.memory != remembered)
    }
}
