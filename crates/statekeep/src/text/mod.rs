//! The grammars of users' files, as bytes and text.

pub(crate) mod diff;
pub(crate) mod dotenv;
pub(crate) mod encoding;
pub(crate) mod eraser;
mod formats;
pub(crate) mod json;
pub(crate) mod jsonl;
mod position;
pub(crate) mod schema;
pub(crate) mod shell;

pub use formats::Format;
