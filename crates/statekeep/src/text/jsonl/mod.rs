//! JSON Lines as bytes: finding lines in a file of any size, and records in a line.

mod lines;
mod non_finite;
mod not_lines;
mod salvage;
mod tail;

pub(crate) use lines::{Blocks, LineReader, lines_of, looks_sound};
pub(crate) use non_finite::as_json;
pub(crate) use not_lines::NotLines;
pub(crate) use salvage::{Damage, Split, fragments, split};
pub(crate) use tail::Tail;

pub(crate) const MAX_RECORD_BYTES: usize = 64 << 20;
/// No more than this is read just to give a warning its line number.
pub(crate) const MAX_COUNTED_BYTES: u64 = 32 << 20;
