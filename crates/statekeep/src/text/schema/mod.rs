//! JSON Schemas, and the errors for values that break a rule.

mod defaults;
#[cfg(not(feature = "jsonschema"))]
mod disabled;
#[cfg(feature = "jsonschema")]
mod validator;
#[cfg(feature = "jsonschema")]
mod violations;

pub(crate) use defaults::defaults_of;
#[cfg(not(feature = "jsonschema"))]
pub(crate) use disabled::Schema;
#[cfg(feature = "jsonschema")]
pub(crate) use validator::Schema;

use crate::error::{Code, Error, Issue, Level};
use crate::warning::Warning;

/// The error for `what` (such as "the change"), which `issues` were found in.
pub(crate) fn refusal(what: &str, issues: Vec<Issue>) -> Error {
    let errors: Vec<_> = issues.iter().filter(|issue| issue.level == Level::Error).collect();
    Error::invalid(format!("{what} is not valid: {}", summary(&errors)))
        .with_hint("correct the values named; nothing was changed")
        .with_issues(issues)
}

/// The warning for an issue that is no error.
pub(crate) fn doubt(issue: &Issue) -> Warning {
    Warning::new(Code::Invalid.as_str(), summary(&[issue]))
        .with_hint("this blocked nothing, and is worth a look")
}

/// The first issue in words, and the number of the rest.
pub(crate) fn summary(issues: &[&Issue]) -> String {
    let Some(first) = issues.first() else { return String::new() };
    let place =
        if first.place.is_empty() { String::new() } else { format!("at {}, ", first.place) };
    match issues.len() {
        1 => format!("{place}{}", first.message),
        count => format!("{place}{} (and {} more)", first.message, count - 1),
    }
}

/// The JSON Schema of a Rust type, to declare in a manifest.
#[cfg(feature = "schemars")]
pub fn schema_for<T: schemars::JsonSchema + ?Sized>() -> serde_json::Value {
    schemars::generate::SchemaSettings::draft2020_12()
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}
