//! The grammars of users' files, as bytes and text.

pub(crate) mod dotenv;
pub(crate) mod json;
pub(crate) mod jsonl;
pub(crate) mod schema;
