//! A place inside a JSON value.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::MAX_DEPTH;
use crate::error::{Code, Error, Result};

/// The keys and indexes that lead to a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Pointer(Vec<String>);

impl Pointer {
    /// Reads a JSON Pointer, or keys between dots if `text` does not start with `/`.
    ///
    /// A path that a user types is a [`KeyPath`](super::KeyPath), whose keys may hold dots.
    pub fn parse(text: &str) -> Result<Pointer> {
        let segments: Result<Vec<String>> = match text.strip_prefix('/') {
            _ if text.is_empty() => return Ok(Pointer::root()),
            Some(rest) => rest.split('/').take(MAX_DEPTH + 1).map(|s| unescape(s, text)).collect(),
            None => text.split('.').take(MAX_DEPTH + 1).map(|s| dotted(s, text)).collect(),
        };
        let segments = segments?;
        if segments.len() > MAX_DEPTH {
            return Err(too_deep());
        }
        Ok(Pointer(segments))
    }

    /// The whole value.
    pub fn root() -> Pointer {
        Pointer(Vec::new())
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn segments(&self) -> &[String] {
        &self.0
    }

    pub fn child(&self, segment: impl Into<String>) -> Pointer {
        self.0.iter().cloned().chain([segment.into()]).collect()
    }

    /// The parent and the last segment, unless this is the root.
    pub fn split_last(&self) -> Option<(Pointer, &str)> {
        let (last, parent) = self.0.split_last()?;
        Some((Pointer(parent.to_vec()), last))
    }

    pub fn starts_with(&self, ancestor: &Pointer) -> bool {
        self.0.starts_with(&ancestor.0)
    }
}

/// The array index that a segment spells: digits, with no sign and no leading zero.
pub(super) fn index_of(segment: &str) -> Option<usize> {
    let is_plain = segment.bytes().all(|byte| byte.is_ascii_digit())
        && (segment.len() == 1 || !segment.starts_with('0'));
    is_plain.then(|| segment.parse().ok()).flatten()
}

pub(super) fn too_deep() -> Error {
    Error::new(Code::TooDeep, format!("the path is more than {MAX_DEPTH} levels deep"))
        .with_hint("use a flatter structure")
}

fn unescape(segment: &str, path: &str) -> Result<String> {
    if segment.split('~').skip(1).any(|rest| !rest.starts_with(['0', '1'])) {
        return Err(Error::invalid(format!("the path {path:?} has a `~` that escapes nothing"))
            .with_hint("in a JSON Pointer, write `~0` for `~` and `~1` for `/`"));
    }
    Ok(segment.replace("~1", "/").replace("~0", "~"))
}

fn dotted(segment: &str, path: &str) -> Result<String> {
    if segment.is_empty() {
        return Err(Error::invalid(format!("the path {path:?} has an empty key"))
            .with_hint("for a key that holds a dot, use a JSON Pointer such as `/editor.font`"));
    }
    Ok(segment.to_owned())
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|s| write!(f, "/{}", s.replace('~', "~0").replace('/', "~1")))
    }
}

impl FromStr for Pointer {
    type Err = Error;

    fn from_str(text: &str) -> Result<Pointer> {
        Pointer::parse(text)
    }
}

impl FromIterator<String> for Pointer {
    fn from_iter<I: IntoIterator<Item = String>>(segments: I) -> Pointer {
        Pointer(segments.into_iter().collect())
    }
}

impl Serialize for Pointer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Pointer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Pointer, D::Error> {
        Pointer::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
