//! The items that the app ships, and the memory of which of them a list was given.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::app::{CollectionSpec, Missing};
use crate::document::{Drafts, Handle};
use crate::error::{Code, Result};
use crate::format::envelope;
use crate::format::name::FileName;
use crate::text::json::{self, Pointer};
use crate::warning::Warning;

pub(super) const FLAG: &str = "builtin";

/// One element of a list, as compact JSON. One without a key is kept, and is no item to callers.
#[derive(Clone)]
pub(super) struct Item {
    pub key: Option<String>,
    pub json: String,
}

impl Item {
    pub fn new(spec: &CollectionSpec, json: &str) -> Item {
        let key = field(json, &spec.key).and_then(|key| json::string_of(key.as_bytes()));
        Item { key: key.filter(|key| !key.is_empty()).map(String::from), json: json.to_owned() }
    }

    pub fn all_in(spec: &CollectionSpec, list: &str) -> Vec<Item> {
        json::items(list).into_iter().map(|json| Item::new(spec, json)).collect()
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.key.as_deref() == Some(key)
    }

    pub fn is_flagged(&self) -> bool {
        field(&self.json, FLAG) == Some("true")
    }
}

pub(super) fn field<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    json::find(object, &Pointer::root().child(name))
}

/// What this release ships, and what one list remembers of earlier ones.
pub(super) struct Builtins {
    pub shipped: Vec<(String, String)>,
    pub memory: Memory,
    missing: Missing,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Memory {
    /// Each key that was ever seeded, with the JSON that it was shipped as then. That is `None`
    /// where the user had an item of their own under the key.
    seeded: BTreeMap<String, Option<String>>,
}

impl Builtins {
    pub fn new(spec: &CollectionSpec, memory: Memory) -> Builtins {
        let items = spec.builtins.iter().map(|json| Item::new(spec, json));
        let shipped = items.filter_map(|item| Some((item.key?, item.json))).collect();
        Builtins { shipped, memory, missing: spec.missing }
    }

    pub fn shipped_as(&self, key: &str) -> Option<&str> {
        self.shipped.iter().find(|(shipped, _)| shipped == key).map(|(_, json)| json.as_str())
    }

    /// A built-in that this release neither ships nor seeded: another one owns the list's built-ins.
    pub fn foreign_in<'a>(&self, list: &'a [Item]) -> Option<&'a str> {
        let is_foreign =
            |key: &&str| self.shipped_as(key).is_none() && !self.memory.seeded.contains_key(*key);
        list.iter()
            .find_map(|item| item.key.as_deref().filter(is_foreign).filter(|_| item.is_flagged()))
    }

    /// The built-ins that `list` must gain. From now on they count as seeded, as do those it has.
    pub fn seed(&mut self, list: &[Item]) -> Vec<Item> {
        // Ours would only clutter such a list.
        if self.foreign_in(list).is_some() {
            return Vec::new();
        }
        let present: HashMap<_, _> = list.iter().rev().map(|it| (it.key.as_deref(), it)).collect();
        let mut added = Vec::new();
        for (key, json) in &self.shipped {
            let was_seeded = self.memory.seeded.contains_key(key);
            let base = match present.get(&Some(key)) {
                Some(_) if was_seeded => continue,
                Some(item) => item.is_flagged().then(|| json.clone()),
                None if was_seeded && self.missing == Missing::StayDeleted => continue,
                None => {
                    added.push(Item { key: Some(key.clone()), json: json.clone() });
                    Some(json.clone())
                }
            };
            self.memory.seeded.insert(key.clone(), base);
        }
        added
    }

    /// Notes that the item `key` is now based on its shipped form.
    pub fn mark_current(&mut self, key: &str) {
        let base = self.shipped_as(key).map(str::to_owned);
        self.memory.seeded.insert(key.to_owned(), base);
    }

    /// The form that an item was seeded in and the form that is shipped now, if they differ.
    pub fn change_to(&self, key: &str) -> Option<(&str, &str)> {
        let (base, shipped) = (self.memory.seeded.get(key)?.as_deref()?, self.shipped_as(key)?);
        (!json::equal(base.as_bytes(), shipped.as_bytes())).then_some((base, shipped))
    }

    pub fn outdated(&self, list: &[Item]) -> Vec<String> {
        let mut keys: Vec<String> = Vec::new();
        for key in list.iter().filter_map(|item| item.key.as_ref()) {
            if self.change_to(key).is_some() && !keys.contains(key) {
                keys.push(key.clone());
            }
        }
        keys
    }
}

impl Memory {
    fn file_of(list: &Handle) -> FileName {
        FileName::own(&format!("builtins/{}.json", list.given.key()))
    }

    /// `None` if the list has no memory. One that is damaged counts as none, with a warning.
    pub fn load(drafts: &mut Drafts, list: &Handle) -> Result<Option<Memory>> {
        let name = Memory::file_of(list);
        let path = name.under(list.store.dir());
        let Some(bytes) = drafts.own_file(&list.store, name)? else { return Ok(None) };
        match envelope::decode(bytes, &path) {
            Err(error) if error.code() == Code::Damaged => {
                let hint =
                    format!("removed built-ins may return to {}; nothing is lost", list.given);
                list.store.warn(Warning::from(error).with_hint(hint));
                Ok(None)
            }
            decoded => decoded.map(Some),
        }
    }

    pub fn save(&self, drafts: &mut Drafts, list: &Handle) -> Result<()> {
        if !self.seeded.is_empty() {
            let file = drafts.own_file(&list.store, Memory::file_of(list))?;
            *file = Some(Arc::new(envelope::encode(self)));
        }
        Ok(())
    }
}
