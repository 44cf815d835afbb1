//! Arguments as the members of a JSON object, each checked as it is taken.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use statekeep::{Error, Query, Result};

use crate::{Arguments, Json, usage};

/// The members of a JSON object. No error here quotes a value, which may be a secret.
pub struct Fields<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Fields<'a> {
    pub fn parse(json: &'a str) -> Result<Fields<'a>> {
        serde_json::from_str(json).map_err(|_| usage("an object with valid keys was expected"))
    }

    pub fn members(&self) -> impl Iterator<Item = (&str, &'a RawValue)> {
        self.0.iter().map(|(key, value)| (&**key, *value))
    }

    /// The argument `key`, which is given here in snake case, under the name that the caller uses.
    fn member(&self, key: &str) -> Option<(&str, &'a RawValue)> {
        let letters = || key.bytes().filter(|byte| *byte != b'_');
        self.members().find(|(name, _)| {
            *name == key || name.bytes().map(|byte| byte.to_ascii_lowercase()).eq(letters())
        })
    }

    /// Any JSON, `null` included.
    pub fn value(&self, key: &str) -> Result<&'a RawValue> {
        self.member(key).map(|(_, value)| value).ok_or_else(|| missing(key))
    }

    pub fn is_null(&self, key: &str) -> bool {
        self.member(key).is_some_and(|(_, value)| value.get() == "null")
    }

    /// `None` for an argument that is absent or `null`.
    pub fn optional<T: Deserialize<'a>>(&self, key: &str, wanted: &str) -> Result<Option<T>> {
        let Some((name, value)) = self.member(key) else { return Ok(None) };
        serde_json::from_str(value.get())
            .map_err(|_| usage(format!("{name} must be {wanted}, not {}", describe(value))))
    }

    /// A path in a document: text, or a list of keys and indexes, which is exact.
    pub fn path(&self, key: &str) -> Result<Option<Cow<'_, str>>> {
        if self.member(key).is_none_or(|(_, value)| !value.get().starts_with('[')) {
            return self.optional_text(key);
        }
        let steps: Vec<Step> =
            self.optional(key, "a list of keys and indexes")?.unwrap_or_default();
        let escaped = steps.into_iter().map(|step| match step {
            Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Step::Index(index) => format!("/{index}"),
        });
        Ok(Some(escaped.collect()))
    }

    /// Seconds under `key`, as Python counts, or milliseconds under `key_ms`, as Node does.
    pub fn duration(&self, key: &str) -> Result<Option<Duration>> {
        let in_milliseconds = format!("{key}_ms");
        let seconds = match self.optional::<f64>(&in_milliseconds, "a number")? {
            Some(milliseconds) => Some(milliseconds / 1000.0),
            None => self.optional(key, "a number")?,
        };
        match seconds {
            Some(seconds) if seconds < 0.0 => Err(usage("a timeout cannot be negative")),
            _ => Ok(seconds.map(|it| Duration::try_from_secs_f64(it).unwrap_or(Duration::MAX))),
        }
    }
}

impl Arguments for Fields<'_> {
    fn optional_text(&self, key: &str) -> Result<Option<Cow<'_, str>>> {
        Ok(self.optional::<Text>(key, "a string")?.map(|text| text.0))
    }

    fn optional_flag(&self, key: &str) -> Result<Option<bool>> {
        self.optional(key, "a boolean")
    }

    fn count(&self, key: &str) -> Result<Option<u64>> {
        self.optional(key, "a whole number, 0 or more")
    }

    fn texts(&self, key: &str) -> Result<Vec<String>> {
        Ok(self.optional(key, "a list of strings")?.unwrap_or_default())
    }

    fn conditions(&self, key: &str) -> Result<Query> {
        self.optional(key, "JSON")?.into_iter().try_fold(Query::new(), narrowed)
    }

    fn json(&self, key: &str) -> Result<Json> {
        self.value(key).map(ToOwned::to_owned)
    }

    fn unparsed(&self, key: &str) -> Result<&[u8]> {
        Ok(self.value(key)?.get().as_bytes())
    }
}

/// `conditions` is paths with the values that they must have, a comparison, or a list of those.
fn narrowed(query: Query, conditions: &RawValue) -> Result<Query> {
    let json = conditions.get();
    if let Ok(values) = Fields::parse(json) {
        values.members().try_fold(query, |query, (path, value)| query.equals(path, value))
    } else if let Ok(comparison) = serde_json::from_str::<String>(json) {
        query.matching(&comparison)
    } else if let Ok(all) = serde_json::from_str::<Vec<&RawValue>>(json) {
        all.into_iter().try_fold(query, narrowed)
    } else {
        Err(usage("where must be an object, a comparison such as \"n>=3\", or a list of those"))
    }
}

fn missing(key: &str) -> Error {
    usage(format!("{key} is missing"))
}

fn describe(value: &RawValue) -> &'static str {
    let text = value.get();
    match text.as_bytes().first() {
        Some(b'"') if serde_json::from_str::<String>(text).is_err() => "broken Unicode",
        Some(b'"') => "a string",
        Some(b'[') => "this list",
        Some(b'{') => "an object",
        Some(b't' | b'f') => "a boolean",
        Some(b'-') => "a negative number",
        _ if text.contains('.') => "a fraction",
        _ => "this number",
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Step {
    Key(String),
    Index(u64),
}

/// A string that is borrowed unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Deserialize<'a> for Fields<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'a> Visitor<'a> for Members {
            type Value = Fields<'a>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Fields<'a>, M::Error> {
                let mut members = Vec::new();
                while let Some((Text(key), value)) = map.next_entry()? {
                    members.push((key, value));
                }
                Ok(Fields(members))
            }
        }

        deserializer.deserialize_map(Members)
    }
}
