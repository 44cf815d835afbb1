//! JSON Schema validation: offline, and with no value in any message.

use std::collections::HashSet;
use std::sync::OnceLock;

use jsonschema::Validator;
use serde_json::Value;

use super::violations::{Explainer, UNEXPLAINED, options};
use crate::error::{Error, Issue, Result};

/// A compiled JSON Schema. Compiling is slow, so callers put it off until they have a value.
#[derive(Debug)]
pub(crate) struct Schema {
    plain: Checker,
    /// The same with `format` asserted, if the schema has that keyword.
    with_formats: Option<Checker>,
}

#[derive(Debug)]
struct Checker {
    validator: Validator,
    source: Value,
    asserts_formats: bool,
    /// Made for the first value that is not valid.
    explainer: OnceLock<Option<Explainer>>,
}

impl Schema {
    /// Reads draft 2020-12, unless `$schema` names another draft.
    pub fn compile(text: &str) -> Result<Schema> {
        let unusable = |why: String| {
            Error::invalid(format!("the manifest has a schema that cannot be used: {why}"))
                .with_hint("write JSON Schema 2020-12, with every `$ref` inside the schema itself")
        };
        let schema: Value =
            serde_json::from_str(text).map_err(|cause| unusable(cause.to_string()))?;
        let checker = |asserts_formats| {
            let built = options(asserts_formats).build(&schema);
            let validator = built.map_err(|cause| match cause.instance_path().as_str() {
                "" => unusable(cause.to_string()),
                place => unusable(format!("at {place}, {cause}")),
            })?;
            Ok(Checker {
                validator,
                source: schema.clone(),
                asserts_formats,
                explainer: OnceLock::new(),
            })
        };
        let with_formats = text.contains("\"format\":\"").then(|| checker(true));
        Ok(Schema { plain: checker(false)?, with_formats: with_formats.transpose()? })
    }

    /// Every violation, each at its JSON Pointer. A broken `format` is a warning, unless `checks_formats`.
    pub fn check(&self, value: &Value, checks_formats: bool) -> Vec<Issue> {
        let Some(with_formats) = &self.with_formats else { return self.plain.check(value) };
        let all = with_formats.check(value);
        if checks_formats {
            return all;
        }
        let mut issues = self.plain.check(value);
        let places: HashSet<_> = issues.iter().map(|issue| issue.place.clone()).collect();
        let formats = all.into_iter().filter(|issue| !places.contains(&issue.place));
        issues.extend(formats.map(|issue| Issue::warning(issue.place, issue.message)));
        issues
    }
}

impl Checker {
    fn check(&self, value: &Value) -> Vec<Issue> {
        if self.validator.is_valid(value) {
            return Vec::new();
        }
        let explain = || Explainer::new(self.source.clone(), self.asserts_formats);
        let explainer = self.explainer.get_or_init(explain);
        let issues = explainer.as_ref().map(|it| it.issues(value)).filter(|it| !it.is_empty());
        issues.unwrap_or_else(|| vec![Issue::error("", UNEXPLAINED)])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(schema: Value, value: Value) -> Vec<Issue> {
        Schema::compile(&schema.to_string()).unwrap().check(&value, true)
    }

    #[test]
    fn no_message_holds_the_value() {
        for (schema, value) in [
            (json!({"type": "integer"}), json!("canary")),
            (json!({"enum": [1, 2]}), json!("canary")),
            (json!({"const": 1}), json!({"k": "canary"})),
            (json!({"pattern": "^x"}), json!("canary")),
            (json!({"format": "email"}), json!("canary")),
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

    fn places(schema: Value, value: Value) -> Vec<String> {
        check(schema, value).into_iter().map(|issue| issue.place).collect()
    }

    // Fault 56.
    #[test]
    fn one_bad_leaf_under_a_recursive_schema_is_one_issue_at_the_leaf() {
        let node = |kind: &str, reference: Value| {
            let properties = json!({"kind": {"const": kind}, "children": {"items": reference}});
            json!({"type": "object", "required": ["kind"], "properties": properties})
        };
        let kinds =
            |reference: Value| ["row", "column", "tabs"].map(|it| node(it, reference.clone()));
        let [row, column, tabs] = kinds(json!({"$ref": "#/definitions/a%20node"}));
        let named =
            ["row", "column", "tabs"].map(|it| json!({"$ref": format!("#/definitions/{it}")}));
        let recurs = json!({"properties": {"children": {"items": {"$ref": "#"}}}});
        let schemas = [
            json!({"oneOf": kinds(json!({"$ref": "#"}))}),
            json!({"$id": "https://example.com/a", "anyOf": kinds(json!({"$ref": "a"}))}),
            json!({"$dynamicAnchor": "n", "oneOf": kinds(json!({"$dynamicRef": "#n"}))}),
            json!({"allOf": [recurs, recurs, recurs], "not": node("typo", json!({}))}),
            json!({
                "$schema": "http://json-schema.org/draft-07/schema#",
                "$ref": "#/definitions/a%20node",
                "definitions": {"a node": {"oneOf": named}, "row": row, "column": column, "tabs": tabs},
            }),
        ];
        for (schema, depth) in schemas.iter().flat_map(|schema| [(schema, 12), (schema, 60)]) {
            let wrap = |child, _| json!({"kind": "row", "children": [{"kind": "tabs"}, child]});
            let layout = (0..depth).fold(json!({"kind": "typo"}), wrap);
            assert_eq!(places(schema.clone(), layout), ["/children/1".repeat(depth)], "{schema}");
        }
    }

    #[test]
    fn a_union_is_entered_only_if_one_branch_can_be_meant() {
        let port = json!({"type": "object", "properties": {"port": {"type": "integer"}}});
        let bad = json!({"port": "80"});
        assert_eq!(places(json!({"anyOf": [{"type": "null"}, port]}), bad.clone()), ["/port"]);
        assert_eq!(places(json!({"anyOf": [{"maxProperties": 0}, port]}), bad), [""]);
    }

    #[test]
    fn references_keep_their_meaning_while_they_are_explained() {
        let text = json!({"type": "string"});
        let base = json!({"properties": {"a": {}}});
        let inner = json!({"$id": "inner", "$defs": {"x": text}, "items": {"$ref": "#/$defs/x"}});
        for (schema, value, expected) in [
            (
                json!({"$defs": {"b": base}, "$ref": "#/$defs/b", "unevaluatedProperties": false}),
                json!({"a": 1, "b": 2}),
                "/b",
            ),
            (json!({"$defs": {"x": {}}, "properties": {"a": inner}}), json!({"a": [1]}), "/a/0"),
            (
                json!({"$defs": {"x": {"$anchor": "x", "type": "string"}}, "items": {"$ref": "#x"}}),
                json!(["", 1]),
                "/1",
            ),
            (
                json!({"properties": {"a": {"const": {"$ref": "#"}}, "enum": text}}),
                json!({"a": {"$ref": "#"}, "enum": 1}),
                "/enum",
            ),
            (json!({"allOf": [{"$ref": "#"}], "items": text}), json!([1]), "/0"),
            (
                json!({
                    "$schema": "http://json-schema.org/draft-04/schema#",
                    "definitions": {"x": {"maximum": 1, "exclusiveMaximum": true}},
                    "items": {"$ref": "#/definitions/x", "type": "string"},
                }),
                json!([0, 1]),
                "/1",
            ),
            (
                json!({"items": {"$ref": "https://json-schema.org/draft/2020-12/schema"}}),
                json!([{"title": 1}]),
                "/0/title",
            ),
        ] {
            assert_eq!(places(schema.clone(), value), [expected], "{schema}");
        }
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
