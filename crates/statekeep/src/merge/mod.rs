//! Three-way merges, each a pure function of a base and two later versions: mine and theirs.
//!
//! Theirs is the version that others have already. So where both changed one thing, theirs stays,
//! and mine is given back as data. No result holds a marker.

mod comments;
pub(crate) mod document;
pub(crate) mod log;
mod sequence;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod value;

use serde::{Deserialize, Serialize};

pub(crate) use text::merge_lines;
pub use text::merge_lines_by;
pub use value::{Clash, merge_json};

/// One of the two versions that a merge joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// The version that was made here.
    Mine,
    /// The version that was saved or published first.
    Theirs,
}

impl Side {
    /// The side that has nothing, if one has.
    pub(crate) fn lacking<T>(mine: &Option<T>, theirs: &Option<T>) -> Option<Side> {
        let mine = mine.is_none().then_some(Side::Mine);
        mine.or(theirs.is_none().then_some(Side::Theirs))
    }
}

/// What [`Document::merge_text`](crate::Document::merge_text) gives.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Merged {
    /// The text with the changes of both sides.
    pub text: String,
    /// The values that both changed, each in its own way.
    pub clashes: Vec<Clash>,
}

/// Stands for a line or a value. Whoever makes two collide can only confuse two of their own.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(blake3::hash(bytes).as_bytes().as_chunks().0[0])
}
