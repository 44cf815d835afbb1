//! The packages' types are generated from the Rust types, and must be current.

mod python;
mod typescript;

use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};
use statekeep::log::{
    Appended, AuditEntry, Deleted, Hit, LogDetails, Packed, Pruned, Repaired, Tidied, Verification,
};
use statekeep::{Check, Code, Commit, Edited, FileInfo, HistoryEntry, Operations, Paths, Purged};
use statekeep::{Erased, Provenance, Quarantined, Status, Upgraded, Written};
use statekeep_agents::RenderedPhase;
use statekeep_backup::remote::{PointInfo, PointRestored, Pushed, RemoteAdded};
use statekeep_backup::remote::{RemotePruned, RemoteStatus, RemoteVerified, Synced};
use statekeep_backup::{Created, Credentials, Restored};
use statekeep_protocol::replies::{Explanation, Positioned, Scanned, View};
use statekeep_protocol::{Json, schemas};

const NOTICE: &str =
    "Generated from the Rust types: STATEKEEP_REGENERATE=1 cargo test -p statekeep-protocol";
const WIDTH: usize = 100;

/// The schemas of what the packages give back, and of the types inside those, by name.
fn definitions() -> Map<String, Value> {
    let mut generator = schemas::generator("/$defs");
    generator.subschema_for::<(Written, View, HistoryEntry, Quarantined, Upgraded<Json>)>();
    generator.subschema_for::<(Appended, Positioned, Verification, Pruned, Repaired)>();
    generator
        .subschema_for::<(Deleted, FileInfo, Provenance, Hit<Json>, Scanned, LogDetails<Json>)>();
    generator.subschema_for::<(Commit<()>, schemas::Operation, Status, AuditEntry, Purged)>();
    generator.subschema_for::<(Packed, Tidied, Erased)>();
    generator.subschema_for::<(Paths, Check, Edited, Explanation, statekeep::Remark)>();
    generator.subschema_for::<(Created, Restored, Credentials, RenderedPhase)>();
    generator.subschema_for::<(RemoteAdded, PointInfo, PointRestored, Pushed)>();
    generator
        .subschema_for::<(RemotePruned, RemoteStatus, RemoteVerified, Synced, statekeep::SyncConflict)>(
        );
    let mut definitions = generator.take_definitions(true);
    let codes: Vec<_> = Code::ALL.iter().map(|code| code.as_str()).collect();
    let about = "The kind of an error. The names are the same in every language and over HTTP.";
    definitions.insert("Code".to_owned(), json!({"description": about, "enum": codes}));
    definitions
}

fn assert_current(file: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file);
    if std::env::var_os("STATEKEEP_REGENERATE").is_some() {
        fs::write(&path, text).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|found| found == text);
    assert!(is_current, "{file} is out of date: run this with STATEKEEP_REGENERATE=1");
}

#[test]
fn the_typescript_reference_is_current() {
    assert_current("bindings/node/lib/results.ts", &typescript::module(definitions()));
}

#[test]
fn the_python_reference_is_current() {
    assert_current("bindings/python/statekeep/_results.py", &python::module(definitions()));
}

#[test]
fn the_library_takes_each_described_operation_and_needs_all_its_fields() {
    let parse = |operation: &Value| Operations::parse(json!([operation]).to_string().as_bytes());
    for (op, fields) in schemas::OPERATIONS {
        let mut operation = json!({"op": op});
        for &field in *fields {
            operation[field] = match field {
                "by" => json!(1),
                "record" => json!({}),
                "where" => json!(["n=1"]),
                _ => json!("name"),
            };
        }
        parse(&operation).unwrap_or_else(|error| panic!("{operation}: {error}"));
        for field in *fields {
            let mut lacking = operation.clone();
            lacking.as_object_mut().unwrap().remove(*field);
            assert!(parse(&lacking).is_err(), "{lacking}");
        }
    }
}

/// The part of JSON Schema that the types need.
enum Type<'a> {
    Any,
    Named(&'a str),
    Constant(&'a Value),
    Primitive(&'a str),
    List(Box<Type<'a>>),
    Map(Box<Type<'a>>),
    Object(Vec<Field<'a>>),
    Union(Vec<Type<'a>>),
}

struct Field<'a> {
    name: &'a str,
    of: Type<'a>,
    is_required: bool,
    about: Option<&'a str>,
}

impl<'a> Type<'a> {
    fn of(schema: &'a Value) -> Type<'a> {
        let list = |key| schema[key].as_array().into_iter().flatten();
        if let Some(target) = schema["$ref"].as_str() {
            return Type::Named(target.trim_start_matches("#/$defs/"));
        }
        let constants = list("enum").chain(schema.get("const")).map(Type::Constant);
        let mut choices: Vec<_> =
            list("oneOf").chain(list("anyOf")).map(Type::of).chain(constants).collect();
        if choices.is_empty() {
            let kinds = list("type").chain([&schema["type"]]).filter_map(Value::as_str);
            choices = kinds.map(|kind| Type::of_kind(kind, schema)).collect();
        }
        if choices.len() > 1 { Type::Union(choices) } else { choices.pop().unwrap_or(Type::Any) }
    }

    fn of_kind(kind: &'a str, schema: &'a Value) -> Type<'a> {
        let values = &schema["additionalProperties"];
        match (kind, schema["properties"].as_object()) {
            ("array", _) => Type::List(Box::new(Type::of(&schema["items"]))),
            ("object", None) if values.is_object() => Type::Map(Box::new(Type::of(values))),
            ("object", Some(properties)) => {
                // The list of required fields alone keeps the order of the Rust type.
                let required = schema["required"].as_array().unwrap();
                let place = |name: &str| required.iter().position(|it| it == name);
                let mut fields = Vec::from_iter(properties.iter().map(|(name, field)| Field {
                    name,
                    of: Type::of(field),
                    is_required: place(name).is_some(),
                    about: field["description"].as_str(),
                }));
                fields.sort_by_key(|field| place(field.name).unwrap_or(usize::MAX));
                Type::Object(fields)
            }
            _ => Type::Primitive(kind),
        }
    }
}

/// A comment's lines, each of at most `width` bytes.
fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < width) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}
