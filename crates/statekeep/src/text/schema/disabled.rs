//! Without the `jsonschema` feature every schema is refused, so that no value goes unchecked.

use serde_json::Value;

use crate::error::{Error, Issue, Result};

/// No value of this type exists.
#[derive(Debug)]
pub(crate) enum Schema {}

impl Schema {
    pub fn compile(_text: &str) -> Result<Schema> {
        Err(Error::invalid(
            "the manifest has a schema, and this build of statekeep cannot check one",
        )
        .with_hint("turn on the `jsonschema` feature of the statekeep crate, or remove the schema"))
    }

    pub fn check(&self, _value: &Value, _checks_formats: bool) -> Vec<Issue> {
        match *self {}
    }
}
