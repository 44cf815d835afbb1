//! The routes' description in OpenAPI.

use std::sync::Arc;

use schemars::transform::{ReplaceBoolSchemas, Transform};
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};
use statekeep::{Code, Error};
use statekeep_protocol::{Parameter, schemas};

use super::{Content, JSON, Place, Route};
use crate::http::status_of;
use crate::warnings;

const ABOUT: &str = "One store's documents, collections, logs, files, env and backups. A name \
    may hold slashes. Secret values are never served. An operation with `x-internal` serves the \
    console, and may change in any release.";

/// Describes routes, each under its tag.
pub fn describe(routes: &[(&str, Arc<Route>)]) -> String {
    let mut generator = schemas::generator("/components/schemas");
    let mut paths = json!({});
    for (tag, route) in routes {
        let (path, method) = (route.path.replace('*', ""), route.method.as_str().to_lowercase());
        paths[path][method] = operation(tag, route, &mut generator);
    }
    let error = generator.subschema_for::<Error>();
    let definitions = generator.take_definitions(true).into_iter();
    let mut schemas = Map::from_iter(definitions.map(|(name, it)| (name, as_object(it))));
    // Clients are generated with one type for every issue, and `doc/check` adds these to it.
    for key in ["line", "column"] {
        schemas["Issue"]["properties"][key] = schemas["Remark"]["properties"][key].clone();
    }
    let codes = (Code::ALL.iter())
        .map(|code| format!("- `{code}` ({}): {}\n", status_of(*code).as_u16(), code.meaning()));
    let refusal = json!({"type": "object", "required": ["error"], "properties": {"error": error}});
    let description = json!({
        "openapi": "3.1.0",
        "info": {"title": "statekeep", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "headers": {"Warnings": {
                "description": "What was skipped, repaired or overridden, as a JSON array of problems.",
                "schema": {"type": "string"},
            }},
            "responses": {"Refusal": {
                "description": format!("An error. Its code is one of:\n\n{}", String::from_iter(codes)),
                "content": {JSON: {"schema": refusal}},
            }},
        },
    });
    description.to_string()
}

fn operation(tag: &str, route: &Route, generator: &mut SchemaGenerator) -> Value {
    let mut success = json!({
        "description": "Done.",
        "content": content([route.gives], generator),
        "headers": {warnings::HEADER: {"$ref": "#/components/headers/Warnings"}},
    });
    if route.has_etag {
        let about = "The revision, if there is a file.";
        success["headers"]["ETag"] = json!({"description": about, "schema": {"type": "string"}});
    }
    let parameters = route.parameters.iter().filter_map(|(parameter, place)| {
        let (name, place) = match place {
            Place::Path => (parameter.name, "path"),
            Place::Query => (parameter.name, "query"),
            Place::Header(name) => (*name, "header"),
            Place::Body | Place::Member => return None,
        };
        let is_required = parameter.is_required || place == "path";
        let schema = (parameter.schema)(generator);
        let described =
            json!({"name": name, "in": place, "required": is_required, "schema": schema});
        Some(with_about(described, parameter))
    });
    let mut operation = json!({
        "tags": [tag],
        "operationId": format!("{tag}_{}", route.id),
        "parameters": Vec::from_iter(parameters),
        "responses": {"200": success, "default": {"$ref": "#/components/responses/Refusal"}},
    });
    for (key, text) in ["summary", "description"].into_iter().zip(route.about.splitn(2, "\n\n")) {
        operation[key] = text.trim().into();
    }
    if let Some(body) = body(route, generator) {
        operation["requestBody"] = body;
    }
    if route.is_internal {
        operation["x-internal"] = true.into();
    }
    if route.is_health_check {
        operation["security"] = json!([{}]);
    }
    operation
}

fn body(route: &Route, generator: &mut SchemaGenerator) -> Option<Value> {
    let members: Vec<_> = route.parameters_in(Place::Member).collect();
    if members.is_empty() {
        let whole = route.parameters_in(Place::Body).map(|it| (JSON, it.schema));
        let content = content(whole.chain(route.takes.iter().copied()), generator);
        return (!content.is_empty()).then(|| json!({"required": true, "content": content}));
    }
    let required: Vec<_> = members.iter().filter(|it| it.is_required).map(|it| it.name).collect();
    let property = |it: &Parameter| {
        // A member that may be left out may be null too.
        let mut schema = as_object((it.schema)(generator));
        if !it.is_required {
            schema["type"] = json!([schema["type"], "null"]);
        }
        (it.name.to_owned(), with_about(schema, it))
    };
    let schema = json!({
        "type": "object",
        "required": required,
        "properties": Map::from_iter(members.into_iter().map(property)),
        "additionalProperties": false,
    });
    Some(json!({"required": !required.is_empty(), "content": {JSON: {"schema": schema}}}))
}

fn content(
    kinds: impl IntoIterator<Item = Content>,
    generator: &mut SchemaGenerator,
) -> Map<String, Value> {
    let describe = |(media_type, schema): Content| {
        (media_type.to_owned(), json!({"schema": as_object(schema(generator))}))
    };
    kinds.into_iter().map(describe).collect()
}

/// Many generators of clients know the schema of any value as `{}`, and not as `true`.
fn as_object(schema: impl Into<Value>) -> Value {
    let mut schema = Schema::try_from(schema.into()).unwrap_or_default();
    ReplaceBoolSchemas::default().transform(&mut schema);
    schema.to_value()
}

fn with_about(mut described: Value, parameter: &Parameter) -> Value {
    if !parameter.about.is_empty() {
        described["description"] = parameter.about.trim().into();
    }
    described
}
