//! The requests and replies that the HTTP API, the command and the packages share.
//!
//! This crate is a part of those programs, and may change in any release. Apps use `statekeep`.
//!
//! A [`Request`] is defined once, in [`requests`]: its name, its parameters, its reply and what it
//! does. A front end supplies the [`Arguments`] and opens the subject, such as a document.

#![allow(missing_docs, reason = "a doc comment here is text for the API's users")]

mod arguments;
mod fields;
pub mod replies;
pub mod requests;
pub mod schemas;

use serde::Serialize;
use serde_json::value::RawValue;
use statekeep::{Code, Error, Result, Store};

pub use arguments::{Argument, Arguments, Parameter};
pub use fields::Fields;

/// JSON text, in its own key order and number spelling.
pub type Json = Box<RawValue>;

/// A reply as JSON text, if there is one.
pub type Reply = Result<Option<String>>;

/// One thing that can be asked of a subject.
pub trait Request: Argument {
    type Subject;
    type Reply: Serialize + schemars::JsonSchema;

    /// What it does, for the API's description.
    const ABOUT: &str;

    fn execute(self, store: &Store, subject: &Self::Subject) -> Result<Self::Reply>;
}

pub fn reply<V: Serialize + ?Sized>(value: &V) -> Reply {
    let json = serde_json::to_string(value).map_err(|cause| {
        Error::new(Code::Invalid, format!("the result cannot be written as JSON: {cause}"))
    });
    json.map(Some)
}

pub fn usage(message: impl Into<String>) -> Error {
    Error::new(Code::Usage, message)
}

pub fn unknown(method: &str) -> Error {
    usage(format!("{method} cannot be called here"))
}
