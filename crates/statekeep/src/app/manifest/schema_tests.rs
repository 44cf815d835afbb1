//! Holds the published JSON Schema to the reader, so that neither drifts from the other.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::SCHEMA;
use super::contents::{CONTENT_KEYS, KITS};
use super::definition::{DIR_KEYS, DIRS_KEYS, Definition, ENV_KEYS, LAYER_KEYS, PLACE_KEYS};
use super::layering::{DOCUMENT_LAYER_KEYS, LAYERING_KEYS};
use super::specs::{COLLECTION_KEYS, DOCUMENT_KEYS, LOG_KEYS, MISSING, ON_DAMAGE};

fn schema() -> Value {
    serde_json::from_str(SCHEMA).unwrap()
}

fn with_every_key() -> Value {
    let mut list = json!({
        "schema": {}, "version_field": "v", "on_damage": "refuse", "hot": true, "history": 5, "secret": true,
        "strict_json": true, "check_formats": true, "format": "toml",
        "migrations": [[{"op": "move", "from": "/a", "path": "/b"}], "function"],
    });
    let mut document = list.clone();
    document["defaults"] = json!({"a": 1});
    document["layers"] = json!([
        {"name": "a", "file": "{project}/a.json", "guarded": true, "allow": ["/a"]}, {"name": "b"},
    ]);
    document["concat"] = json!(["/a"]);
    document["local"] = json!(["/a"]);
    list["key"] = json!("name");
    list["builtins"] = json!([]);
    list["missing"] = json!("stay_deleted");
    list["scoped"] = json!("s/{scope}/t");
    let dir =
        json!({"env": "D", "default": "{home}/d", "peek": "{cwd}/.env", "relative_to": "{home}"});
    json!({
        "$schema": "manifest.schema.json", "name": "demo", "id_env": "ID",
        "dirs": {"data": dir, "config": dir},
        "env": {
            "layers": [
                {"name": "process"},
                {
                    "name": "a", "file": "{cwd}/.env", "edit": true, "guarded": true,
                    "allow": ["A_*"], "aliases": "fallback", "optional": true,
                },
            ],
            "aliases": {"A_": "B_"}, "blank": "keep", "duplicates": "first", "grammar": "simple",
            "expand": true, "required": ["A"], "also_read_by": "bun",
        },
        "documents": {"d": document}, "collections": {"c": list},
        "logs": {"l": {
            "id": "/id", "schema": true, "segment_mb": 0.5, "retain_days": 9, "rewritten": true,
            "check_formats": true, "pack_after_days": 9, "remove_after_days": 9,
        }},
        "config_ignore": ["cache"], "local": ["*.pid"], "strict_json": true, "check_formats": true,
        "secrets": ["t/**"], "ignore": ["c/**"], "files": ["a/**"], "clock": true, "kits": ["agents"],
    })
}

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    for (key, member) in value.as_object().into_iter().flatten() {
        pointers(member, format!("{at}/{key}"), found);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{at}/{index}"), found);
    }
    found.push(at);
}

#[test]
fn both_know_the_same_keys_and_choices() {
    let (schema, example) = (schema(), with_every_key());
    let keys = |value: &Value, at: &str| -> BTreeSet<String> {
        value.pointer(at).and_then(Value::as_object).expect(at).keys().cloned().collect()
    };
    let but_defaults = DOCUMENT_KEYS.iter().filter(|key| **key != "defaults");
    for (definition, place, known) in [
        ("", "", [PLACE_KEYS, CONTENT_KEYS].concat()),
        ("/properties/dirs", "/dirs", DIRS_KEYS.to_vec()),
        ("/properties/env", "/env", ENV_KEYS.to_vec()),
        ("/$defs/directory", "/dirs/data", DIR_KEYS.to_vec()),
        ("/$defs/layer", "/env/layers/1", LAYER_KEYS.to_vec()),
        ("/$defs/document", "/documents/d", [DOCUMENT_KEYS, LAYERING_KEYS, &["local"]].concat()),
        ("/$defs/document_layer", "/documents/d/layers/0", DOCUMENT_LAYER_KEYS.to_vec()),
        (
            "/$defs/collection",
            "/collections/c",
            but_defaults.chain(COLLECTION_KEYS).copied().collect(),
        ),
        ("/$defs/log", "/logs/l", LOG_KEYS.to_vec()),
    ] {
        let known: BTreeSet<String> = known.into_iter().map(String::from).collect();
        assert_eq!(keys(&schema, &format!("{definition}/properties")), known);
        assert_eq!(keys(&example, place), known);
    }
    fn names<T>(choices: &[(&str, T)]) -> Value {
        choices.iter().map(|(name, _)| *name).collect()
    }
    assert_eq!(schema["$defs"]["on_damage"]["enum"], names(ON_DAMAGE));
    assert_eq!(schema["$defs"]["collection"]["properties"]["missing"]["enum"], names(MISSING));
    assert_eq!(schema["properties"]["kits"]["items"]["enum"], names(KITS));
}

#[test]
fn both_give_the_same_verdict_when_any_one_value_is_changed_or_removed() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let (example, mut places, mut accepted) = (with_every_key(), Vec::new(), 0);
    pointers(&example, String::new(), &mut places);
    let mut compare = |manifest: &Value, change: String| {
        let read = Definition::parse(&manifest.to_string());
        assert_eq!(validator.is_valid(manifest), read.is_ok(), "{change}: {:?}", read.err());
        accepted += usize::from(read.is_ok());
    };
    for place in &places {
        for other in json!([null, false, 0, 1.5, -1, [], [7], {}, {"nope": 7}]).as_array().unwrap()
        {
            let mut changed = example.clone();
            *changed.pointer_mut(place).unwrap() = other.clone();
            compare(&changed, format!("{place} = {other}"));
        }
        let mut changed = example.clone();
        let (parent, key) = place.rsplit_once('/').unwrap_or_default();
        changed.pointer_mut(parent).and_then(Value::as_object_mut).map(|object| object.remove(key));
        compare(&changed, format!("without {place}"));
    }
    assert!(accepted > places.len());
}

#[test]
fn every_preset_fits_the_schema_and_has_its_own_name() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    for (name, text) in crate::app::PRESETS {
        assert!(validator.is_valid(
            &serde_json::from_str(&crate::text::json::normalize(text).unwrap()).unwrap()
        ));
        assert_eq!(Definition::parse(text).unwrap().name, *name);
    }
}
