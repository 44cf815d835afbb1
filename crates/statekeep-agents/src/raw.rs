//! JSON text, which is how items travel inside the kit, so that their order and spelling survive.

use std::fmt;

use serde::Serialize;
use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use statekeep::{Result, from_json, to_json};

pub(crate) type Raw = Box<RawValue>;

/// Reads `value` as another type.
pub(crate) fn convert<T: DeserializeOwned>(value: &(impl Serialize + ?Sized)) -> Result<T> {
    from_json(&to_json(value)?)
}

/// The string under `key`, or nothing for an item that breaks the rules.
pub(crate) fn text_at<'a>(item: &'a Value, key: &str) -> &'a str {
    item[key].as_str().unwrap_or_default()
}

/// An object's members, in their order.
pub(crate) struct Members(pub Vec<(String, Raw)>);

impl Members {
    /// `None` for anything but an object.
    pub fn of(json: &RawValue) -> Option<Members> {
        json.get().starts_with('{').then(|| from_json(json).ok())?
    }
}

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Members, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Members;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Members, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
