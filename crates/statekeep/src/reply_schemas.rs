//! The JSON Schemas that cannot be derived, because their types serialize by hand.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};

use crate::error::{Error, Issue};
use crate::log::Cursor;
use crate::store::Revision;
use crate::warning::Warning;

/// An error, or a warning about something that was skipped, repaired or overridden.
///
/// It never holds a secret value.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Problem {
    /// The stable kind, such as `not_found`.
    code: String,
    /// What happened.
    message: String,
    /// What to do about it.
    #[schemars(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    /// The file concerned.
    #[schemars(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// The line concerned, counted from 1.
    #[schemars(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    /// The column concerned, counted from 1.
    #[schemars(skip_serializing_if = "Option::is_none")]
    column: Option<u64>,
    /// The variable concerned.
    #[schemars(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    /// The findings of the validation that failed.
    #[schemars(skip_serializing_if = "Option::is_none")]
    issues: Option<Vec<Issue>>,
}

macro_rules! described_as {
    ($($described:ty => $shape:ty,)*) => {$(
        impl JsonSchema for $described {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($described).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                generator.subschema_for::<$shape>()
            }
        }
    )*};
}

described_as! {
    Error => Problem,
    Warning => Problem,
    Cursor => String,
    Revision => String,
}
