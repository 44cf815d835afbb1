//! Which layer gives each value of a document.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use statekeep::{Document, LayerFile, LayerValue, Result};
use statekeep_protocol::{Json, arguments};

use crate::route::{Call, Route};

/// Each value costs a pass over its layers.
const MAX_VALUES: usize = 300;

pub fn routes() -> Vec<Route> {
    let about = "As `doc/explain`, for each of the first 300 values that are no objects.";
    vec![Route::new("GET /api/doc/origins/{*name}", "origins", about, origins).internal()]
}

arguments! {
    struct Narrowing {
        /// Only the values whose JSON Pointer has this text, in any letter case.
        text: Option<String>,
    }
}

#[derive(Serialize, JsonSchema)]
struct Origins {
    /// Highest first, missing ones too.
    files: Vec<LayerFile>,
    /// By pointer. One that only a blocked or shadowed layer has is among them.
    values: Vec<Origin>,
    /// How many further values there are.
    others: usize,
}

#[derive(Serialize, JsonSchema)]
struct Origin {
    pointer: String,
    /// Highest layer first. Several are `used` where arrays are joined.
    candidates: Vec<LayerValue>,
}

fn origins(_: &Call, document: Document<Json>, Narrowing { text }: Narrowing) -> Result<Origins> {
    let (whole, mut pointers) = (document.explain("")?, BTreeSet::new());
    for candidate in &whole.candidates {
        add_leaves(&statekeep::from_json(&candidate.value)?, String::new(), &mut pointers);
    }
    let text = text.unwrap_or_default().to_lowercase();
    pointers.retain(|pointer| pointer.to_lowercase().contains(&text));
    let others = pointers.len().saturating_sub(MAX_VALUES);
    let values = pointers
        .into_iter()
        .take(MAX_VALUES)
        .map(|pointer| Ok(Origin { candidates: document.explain(&pointer)?.candidates, pointer }));
    Ok(Origins { files: whole.files, values: values.collect::<Result<_>>()?, others })
}

fn add_leaves(value: &Value, pointer: String, into: &mut BTreeSet<String>) {
    match value.as_object().filter(|members| !members.is_empty() || pointer.is_empty()) {
        Some(members) => members.iter().for_each(|(key, value)| {
            let step = key.replace('~', "~0").replace('/', "~1");
            add_leaves(value, format!("{pointer}/{step}"), into);
        }),
        None => drop(into.insert(pointer)),
    }
}
