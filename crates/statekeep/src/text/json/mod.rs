//! JSON as text, so that order, spelling and comments survive whatever is done to it.
//!
//! Nothing here builds a `serde_json::Value`, so nothing depends on which of serde_json's
//! features a user's build turns on.

mod finite;
mod format;
mod number;
mod path;
mod pointer;
mod public;
mod scan;
mod select;
pub(crate) mod strict;
mod string;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod typed;
mod value;
mod walk;
mod without_none;

pub(crate) use format::{compact, overlay, pretty};
pub(crate) use number::add_numbers;
pub(crate) use path::{Data, Destination, KeyPath};
pub(crate) use pointer::Pointer;
pub use public::{from_json, parse_json, pretty_json, to_json};
pub(crate) use select::{select, string_values};
pub(crate) use string::{quote, string_of};
pub(crate) use syntax::{normalize, normalize_bytes, position_of, remedy_for_habit};
pub(crate) use text::{Absent, Text, check_patch};
pub(crate) use typed::{from_slice, to_string};
pub(crate) use value::{Kind, canonical, compare, equal};
#[cfg(feature = "yaml")]
pub(crate) use walk::depth_of;
pub(crate) use walk::{distinct_members, find, items, members, starts_object, value_at};
pub(crate) use without_none::without_none;

/// How many objects and arrays may lie inside each other.
pub(crate) const MAX_DEPTH: usize = 128;

/// The size of the largest document.
pub(crate) const MAX_DOCUMENT_BYTES: usize = 256 << 20;
