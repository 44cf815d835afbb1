//! JSON Schema validation: offline, and with no value in any message.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::error::{Error, Issue, Result};

/// A compiled JSON Schema. Compiling is slow, so callers put it off until they have a value.
#[derive(Debug)]
pub(crate) struct Schema(Validator);

impl Schema {
    /// Reads draft 2020-12, unless `$schema` names another draft.
    pub fn compile(text: &str) -> Result<Schema> {
        let unusable = |why: String| {
            Error::invalid(format!("the manifest has a schema that cannot be used: {why}"))
                .with_hint("write JSON Schema 2020-12, with every `$ref` inside the schema itself")
        };
        let schema = serde_json::from_str(text).map_err(|cause| unusable(cause.to_string()))?;
        // Offline by option too, as another crate in the build may turn on the features that fetch.
        let built = jsonschema::options().offline().build(&schema);
        built.map(Schema).map_err(|cause| match cause.instance_path().as_str() {
            "" => unusable(cause.to_string()),
            place => unusable(format!("at {place}, {cause}")),
        })
    }

    /// Every violation, each at its JSON Pointer.
    pub fn check(&self, value: &Value) -> Vec<Issue> {
        if self.0.is_valid(value) {
            return Vec::new();
        }
        self.0.iter_errors(value).flat_map(|violation| issues_of(&violation)).collect()
    }
}

/// Gives each unexpected key an issue of its own, so that one is never blamed for another.
fn issues_of(violation: &ValidationError) -> Vec<Issue> {
    let place = violation.instance_path();
    match violation.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected }
        | ValidationErrorKind::UnevaluatedProperties { unexpected } => (unexpected.iter())
            .map(|key| Issue::error(place.join(key).as_str(), "this key is not allowed"))
            .collect(),
        _ => vec![Issue::error(place.as_str(), violation.masked_with("the value").to_string())],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(schema: Value, value: Value) -> Vec<Issue> {
        Schema::compile(&schema.to_string()).unwrap().check(&value)
    }

    #[test]
    fn no_message_holds_the_value() {
        for (schema, value) in [
            (json!({"type": "integer"}), json!("canary")),
            (json!({"enum": [1, 2]}), json!("canary")),
            (json!({"const": 1}), json!({"k": "canary"})),
            (json!({"pattern": "^x"}), json!("canary")),
            (json!({"maxLength": 1}), json!("canary")),
            (json!({"not": {}}), json!("canary")),
            (json!({"anyOf": [{"type": "null"}, {"type": "array"}]}), json!("canary")),
            (json!({"oneOf": [{}, {}]}), json!("canary")),
            (json!({"uniqueItems": true}), json!(["canary", "canary"])),
            (json!({"prefixItems": [{}], "items": false}), json!([1, "canary"])),
            (json!({"unevaluatedItems": false}), json!(["canary"])),
            (json!({"contains": {"type": "null"}}), json!(["canary"])),
            (json!({"additionalProperties": false}), json!({"k": "canary"})),
        ] {
            let issues = check(schema.clone(), value);
            assert!(!issues.is_empty(), "{schema}");
            assert!(!format!("{issues:?}").contains("canary"), "{issues:?}");
        }
    }

    #[test]
    fn each_unexpected_key_has_its_own_pointer() {
        let schema = json!({"properties": {"a": {}}, "additionalProperties": false});
        let issues = check(schema, json!({"a": 1, "b/c": 2, "d": 3}));
        assert_eq!(issues.iter().map(|issue| &issue.place).collect::<Vec<_>>(), ["/b~1c", "/d"]);
    }

    #[test]
    fn a_schema_that_is_malformed_or_refers_outside_is_refused() {
        for text in [r#"{"type": 5}"#, r#"{"$ref": "other.json"}"#, "{"] {
            assert_eq!(Schema::compile(text).unwrap_err().code(), crate::Code::Invalid, "{text}");
        }
    }

    #[cfg(feature = "schemars")]
    #[test]
    fn a_rust_type_gives_a_schema() {
        use crate::schema_for;

        #[derive(schemars::JsonSchema, serde::Serialize)]
        struct Settings {
            port: u16,
        }
        assert_eq!(check(schema_for::<Settings>(), json!(Settings { port: 80 })), []);
        assert_eq!(check(schema_for::<Settings>(), json!({"port": 70000}))[0].place, "/port");
    }
}
