//! A bookmark in a log.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::parts::Place;
use crate::error::{Error, Result};

/// Names one record of a log, to read after or before it. It survives sealing and restore.
///
/// Its text is opaque: keep it with `to_string` or serde, and get it back with `parse`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cursor {
    pub(super) place: Place,
    /// Shows whether the record is still at that place.
    pub(super) hash: u32,
}

impl Cursor {
    pub(super) fn of(record: &[u8], place: Place) -> Cursor {
        Cursor { place, hash: xxhash_rust::xxh3::xxh3_64(record) as u32 }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "c{:x}-{:x}-{:08x}", self.place.segment(), self.place.offset(), self.hash)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Cursor> {
        let parse = || {
            let mut numbers =
                text.strip_prefix('c')?.split('-').map(|hex| u64::from_str_radix(hex, 16));
            let mut next = || numbers.next()?.ok();
            Some(Cursor { place: Place::new(next()? as u32, next()?), hash: next()? as u32 })
        };
        parse().filter(|cursor| cursor.to_string() == text).ok_or_else(|| {
            Error::invalid("that is not a cursor").with_hint("copy one from `log read --cursors`")
        })
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Cursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Cursor, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
