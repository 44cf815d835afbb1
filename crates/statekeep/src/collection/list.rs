//! The operations on a list's text, item by item.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::Upgraded;
use super::builtins::{Builtins, FLAG, Item};
use super::merge::Merge;
use crate::app::CollectionSpec;
use crate::document::Working;
use crate::error::{Code, Error, Issue, Result};
use crate::text::json::{self, Pointer, Text};
use crate::text::schema;

/// A list that is being edited.
pub(super) struct List<'a, 'w> {
    pub working: &'a mut Working<'w>,
    pub spec: &'a CollectionSpec,
    pub builtins: &'a mut Builtins,
}

fn place_of(index: usize) -> Pointer {
    Pointer::root().child(index.to_string())
}

impl List<'_, '_> {
    fn items(&self) -> Vec<Item> {
        Item::all_in(self.spec, &self.working.text().compact())
    }

    /// The index of the item `key`, or the index that it would get.
    fn search(&self, key: &str) -> (usize, Option<Item>) {
        let mut items = self.items();
        match items.iter().position(|item| item.has_key(key)) {
            Some(index) => (index, Some(items.swap_remove(index))),
            None => (items.len(), None),
        }
    }

    fn find(&self, key: &str) -> Result<(usize, Item)> {
        let (index, item) = self.search(key);
        let missing = || {
            Error::new(Code::NotFound, format!("there is no item {key:?}"))
                .with_hint("list the collection to see its keys")
        };
        Ok((index, item.ok_or_else(missing)?))
    }

    fn json_at(&self, index: usize) -> String {
        self.working.text().get(&place_of(index)).unwrap_or_default()
    }

    pub fn decode<T: DeserializeOwned>(&self, index: usize) -> Result<T> {
        json::from_slice(self.json_at(index).as_bytes())
    }

    fn put(&mut self, index: usize, json: &str) -> Result<()> {
        self.working.assign::<Box<RawValue>>(&place_of(index), json)
    }

    pub fn seed(&mut self) -> Result<()> {
        let items = self.items();
        let added = self.builtins.seed(&items);
        (items.len()..).zip(added).try_for_each(|(index, item)| self.put(index, &item.json))
    }

    pub fn save<T: Serialize + DeserializeOwned>(&mut self, json: &str) -> Result<T> {
        let Some(key) = Item::new(self.spec, json).key else {
            let place = Pointer::root().child(&self.spec.key).to_string();
            let issue = Issue::error(place, "an item is an object with a key here: some text");
            return Err(schema::refusal("the item", vec![issue]));
        };
        let (index, before) = self.search(&key);
        let is_builtin = self.builtins.shipped_as(&key).is_some()
            && before.as_ref().is_none_or(Item::is_flagged);
        let flag = if is_builtin { format!("{{\"{FLAG}\":true}}") } else { "{}".to_owned() };
        self.working.assign::<T>(&place_of(index), &json::overlay(&flag, json))?;
        self.drop_false_claim(index, before.as_ref())?;
        self.decode(index)
    }

    pub fn update<T: Serialize + DeserializeOwned>(
        &mut self,
        key: &str,
        change: impl FnOnce(&mut T),
    ) -> Result<T> {
        let (index, item) = self.find(key)?;
        let mut value = self.decode::<T>(index)?;
        let before = self.working.json_of(&value)?;
        change(&mut value);
        let after = self.working.json_of(&value)?;
        self.working.apply_difference(&place_of(index), &before, &after)?;
        self.drop_false_claim(index, Some(&item))?;
        self.decode(index)
    }

    /// A flag on an item that nobody ships would make the list look like another release's.
    fn drop_false_claim(&mut self, index: usize, before: Option<&Item>) -> Result<()> {
        let item = Item::new(self.spec, &self.json_at(index));
        let is_shipped = item.key.as_ref().is_some_and(|it| self.builtins.shipped_as(it).is_some());
        let had_flag = before.is_some_and(|before| before.key == item.key && before.is_flagged());
        if item.is_flagged() && !is_shipped && !had_flag {
            self.working.unset(&place_of(index).child(FLAG))?;
        }
        Ok(())
    }

    pub fn remove<T: DeserializeOwned>(&mut self, key: &str) -> Result<T> {
        let removed = self.decode(self.find(key)?.0)?;
        for (index, item) in self.items().iter().enumerate().rev() {
            if item.has_key(key) {
                self.working.unset(&place_of(index))?;
            }
        }
        Ok(removed)
    }

    /// Gives the copy's index and key.
    pub fn duplicate(&mut self, key: &str) -> Result<(usize, String)> {
        let (mut copy, items) = (Text::new(&self.find(key)?.1.json)?, self.items());
        let is_taken = |name: &str| {
            items.iter().any(|item| item.has_key(name)) || self.builtins.shipped_as(name).is_some()
        };
        let mut name = format!("{key}-copy");
        for number in 2.. {
            if !is_taken(&name) {
                break;
            }
            name = format!("{key}-copy-{number}");
        }
        copy.set(&Pointer::root().child(&self.spec.key), &json::quote(&name))?;
        copy.set(&Pointer::root().child(FLAG), "false")?;
        self.put(items.len(), &copy.compact())?;
        Ok((items.len(), name))
    }

    pub fn reset_item<T: DeserializeOwned>(&mut self, key: &str) -> Result<T> {
        let Some(shipped) = self.builtins.shipped_as(key).map(str::to_owned) else {
            return Err(Error::new(Code::NotFound, format!("the app ships no item {key:?}"))
                .with_hint("only a built-in can be reset"));
        };
        let (index, _) = self.search(key);
        self.put(index, &shipped)?;
        self.builtins.mark_current(key);
        self.decode(index)
    }

    pub fn reset<T: DeserializeOwned>(&mut self) -> Result<Vec<T>> {
        let shipped = self.builtins.shipped.clone();
        let list: Vec<_> = shipped.iter().map(|(_, json)| self.working.versioned(json)).collect();
        self.working.set(&Pointer::root(), &format!("[{}]", list.join(",")))?;
        shipped.iter().for_each(|(key, _)| self.builtins.mark_current(key));
        (0..shipped.len()).map(|index| self.decode(index)).collect()
    }

    pub fn upgrade<T: DeserializeOwned>(&mut self, key: Option<&str>) -> Result<Vec<Upgraded<T>>> {
        let keys = key.map_or_else(|| self.builtins.outdated(&self.items()), |it| vec![it.into()]);
        keys.into_iter().map(|key| self.upgrade_item(key)).collect()
    }

    fn upgrade_item<T: DeserializeOwned>(&mut self, key: String) -> Result<Upgraded<T>> {
        let (index, item) = self.find(&key)?;
        let mut kept = Vec::new();
        if let Some((base, shipped)) = self.builtins.change_to(&key) {
            let merge = Merge::of(base, shipped, &item.json);
            for (field, value) in merge.taken {
                let place = field.segments().iter().fold(place_of(index), |at, key| at.child(key));
                match value {
                    Some(json) => self.working.set(&place, json)?,
                    None => self.working.unset(&place)?,
                }
            }
            kept = merge.kept.iter().map(Pointer::to_string).collect();
            self.builtins.mark_current(&key);
        }
        Ok(Upgraded { item: self.decode(index)?, key, kept })
    }
}
