//! What all the routes' descriptions have in common.

use serde_json::{Value, json};
use statekeep::Code;
use utoipa::PartialSchema;
use utoipa::openapi::OpenApi;
use utoipa::openapi::path::Operation;

use super::{Routes, shapes};
use crate::http::status_of;
use crate::warnings;

const ABOUT: &str = "One store's documents, collections, logs, env and backups. A document's or \
    log's name may hold slashes. Secret values are never served.";

/// Files a group's operations under `tag`, which also keeps their ids apart from other groups'.
pub fn tagged(mut routes: Routes, tag: &str) -> Routes {
    for operation in operations(&mut routes) {
        operation.tags = Some(vec![tag.to_owned()]);
        operation.operation_id = operation.operation_id.take().map(|id| format!("{tag}_{id}"));
    }
    routes
}

pub fn operations(routes: &mut Routes) -> impl Iterator<Item = &mut Operation> {
    let items = routes.get_openapi_mut().paths.paths.values_mut();
    items
        .flat_map(|it| [&mut it.get, &mut it.put, &mut it.post, &mut it.patch, &mut it.delete])
        .flatten()
}

pub fn complete(mut description: OpenApi) -> String {
    let paths = std::mem::take(&mut description.paths.paths).into_iter();
    description.paths.paths = paths.map(|(path, item)| (path.replace("{*", "{"), item)).collect();
    let mut text = json!(description);
    let version = env!("CARGO_PKG_VERSION");
    text["info"] = json!({ "title": "statekeep", "version": version, "description": ABOUT });
    text["security"] = json!([{ "token": [] }]);

    let codes = Code::ALL
        .iter()
        .map(|code| format!("- `{code}` ({}): {}\n", status_of(*code).as_u16(), code.meaning()));
    let components = &mut text["components"];
    components["securitySchemes"] = json!({ "token": { "type": "http", "scheme": "bearer" } });
    components["schemas"]["Problem"] = json!(shapes::Problem::schema());
    components["schemas"]["Issue"] = json!(shapes::Issue::schema());
    components["headers"]["Warnings"] = json!({
        "description": "What was skipped, repaired or overridden, as a JSON array of problems.",
        "schema": { "type": "string" },
    });
    components["responses"]["Refusal"] = json!({
        "description": format!("An error. Its code is one of:\n\n{}", codes.collect::<String>()),
        "content": { "application/json": { "schema": {
            "type": "object",
            "required": ["error"],
            "properties": { "error": { "$ref": "#/components/schemas/Problem" } },
        } } },
    });

    for operation in members(&mut text["paths"]).flat_map(members) {
        let responses = &mut operation["responses"];
        responses["default"] = json!({ "$ref": "#/components/responses/Refusal" });
        let success = &mut responses["200"];
        success["headers"][warnings::HEADER] = json!({ "$ref": "#/components/headers/Warnings" });
        if success["description"].as_str().is_none_or(str::is_empty) {
            success["description"] = "Done.".into();
        }
    }
    text.to_string()
}

fn members(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.as_object_mut().into_iter().flat_map(|members| members.values_mut())
}
