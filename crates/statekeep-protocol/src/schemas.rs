//! The JSON Schemas from which OpenAPI and the packages' types are generated.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

/// Describes types as they serialize, with the named ones under `definitions_path`.
pub fn generator(definitions_path: &'static str) -> SchemaGenerator {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.definitions_path = definitions_path.into();
    settings.with_transform(RecursiveTransform(tidy)).into_generator()
}

fn tidy(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = without_rust(text);
    }
    // A field that is left out when it has no value is never null.
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, field) in fields.filter(|(name, _)| !required.contains(&json!(name))) {
        for key in ["type", "anyOf"] {
            if let Some(Value::Array(choices)) = field.get_mut(key) {
                choices.retain(|choice| choice != "null" && choice["type"] != "null");
            }
        }
    }
}

/// A doc comment's first paragraph, on one line, with no link and with JSON's word for `None`.
fn without_rust(comment: &str) -> String {
    let first = comment.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    let mut parts = first.split("](");
    let start = parts.next().unwrap_or_default().to_owned();
    let text = parts.fold(start, |text, it| text + "]" + it.split_once(')').map_or(it, |it| it.1));
    text.replace("[`", "`").replace("`]", "`").replace("::", ".").replace("`None`", "`null`")
}

/// One step of a transaction, as [`statekeep::Operations`] reads it.
pub struct Operation;

/// Each operation, with its other fields.
pub const OPERATIONS: &[(&str, &[&str])] = &[
    ("set", &["doc", "path", "value"]),
    ("unset", &["doc", "path"]),
    ("put", &["doc", "value"]),
    ("increment", &["doc", "path", "by"]),
    ("test", &["doc", "path", "value"]),
    ("append", &["log", "record"]),
    ("delete", &["log", "where"]),
    ("replace", &["log", "id", "record"]),
    ("put", &["file", "text"]),
    ("put", &["file", "base64"]),
    ("rename", &["doc", "to"]),
    ("rename", &["log", "to"]),
    ("rename", &["file", "to"]),
    ("copy", &["doc", "to"]),
    ("copy", &["log", "to"]),
    ("copy", &["file", "to"]),
    ("remove", &["doc"]),
    ("remove", &["log"]),
    ("remove", &["file"]),
];

impl JsonSchema for Operation {
    fn schema_name() -> Cow<'static, str> {
        "Operation".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let forms = OPERATIONS.iter().map(|&(op, fields)| {
            let names = [&["op"], fields].concat();
            let field = |name| match name {
                "op" => json!({"type": "string", "const": op}),
                "value" | "id" => json!({}),
                "where" => json!({"type": "array", "items": {"type": "string"}}),
                "by" => json!({"type": "number"}),
                "record" => json!({"type": "object"}),
                _ => json!({"type": "string"}),
            };
            let properties = Map::from_iter(names.iter().map(|&it| (it.to_owned(), field(it))));
            json!({"type": "object", "required": names, "properties": properties})
        });
        json_schema!({"description": "One step of a transaction.", "oneOf": Vec::from_iter(forms)})
    }
}
