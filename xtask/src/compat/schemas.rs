//! The surface of the HTTP API and of the manifest, from their JSON Schemas.
//!
//! References are followed, so a schema may be renamed, split or inlined without changing it.

use serde_json::Value;

use super::surface::Surface;

pub fn routes(api: &Value) -> Surface {
    let mut surface = Surface::new();
    for (path, methods) in members(&api["paths"]) {
        for (method, operation) in members(methods).filter(|(_, it)| it["x-internal"] != true) {
            let route = format!("{} {path}", method.to_uppercase());
            surface.extend(request(api, &route, operation));
            for (status, reply) in members(&operation["responses"]) {
                let (reply, place) = (resolve(api, reply), format!("{route} reply {status}"));
                let headers = members(&reply["headers"]).map(|(name, _)| name.to_lowercase());
                surface.extend(headers.map(|name| format!("{place} header {name}")));
                surface.extend(content(api, &place, reply, "always has"));
            }
            surface.insert(route);
        }
    }
    surface
}

pub fn manifest(schema: &Value) -> Surface {
    Walk { root: schema, required: "needs", parents: Vec::new() }.describe("manifest", schema)
}

fn request(api: &Value, route: &str, operation: &Value) -> Surface {
    let body = resolve(api, &operation["requestBody"]);
    let mut surface = content(api, &format!("{route} body"), body, "needs");
    surface.extend((body["required"] == true).then(|| format!("{route} needs a body")));
    for parameter in items(&operation["parameters"]).map(|it| resolve(api, it)) {
        let [location, name] = ["in", "name"].map(|key| parameter[key].as_str().unwrap_or(""));
        let name = if location == "header" { name.to_lowercase() } else { name.to_owned() };
        surface.insert(format!("{route} {location} {name}"));
        if parameter["required"] == true {
            surface.insert(format!("{route} needs {location} {name}"));
        }
    }
    surface
}

fn content(api: &Value, place: &str, message: &Value, required: &'static str) -> Surface {
    let mut walk = Walk { root: api, required, parents: Vec::new() };
    members(&message["content"])
        .flat_map(|(media, it)| walk.describe(&format!("{place} {media}"), &it["schema"]))
        .collect()
}

struct Walk<'a> {
    root: &'a Value,
    /// The words for a required field, which is a promise in a reply and a demand elsewhere.
    required: &'static str,
    /// The schemas being described, so that a recursive one ends.
    parents: Vec<&'a Value>,
}

impl<'a> Walk<'a> {
    fn describe(&mut self, place: &str, schema: &'a Value) -> Surface {
        let schema = resolve(self.root, schema);
        let mut surface = Surface::from([place.to_owned()]);
        if self.parents.iter().any(|parent| std::ptr::eq(*parent, schema)) {
            return surface;
        }
        self.parents.push(schema);
        let types = items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str);
        surface.extend(types.filter(|it| *it != "null").map(|it| format!("{place} is {it}")));
        let choices = items(&schema["enum"]).chain(schema.get("const"));
        surface.extend(choices.map(|choice| format!("{place} may be {choice}")));
        let required = format!("{place} {} ", self.required);
        let names = items(&schema["required"]).filter_map(Value::as_str);
        surface.extend(names.map(|name| format!("{required}{name}")));

        for (name, field) in members(&schema["properties"]) {
            surface.extend(self.describe(&format!("{place} .{name}"), field));
        }
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            if schema[keyword].is_object() {
                surface.extend(self.describe(&format!("{place} {step}"), &schema[keyword]));
            }
        }
        for part in items(&schema["allOf"]) {
            surface.extend(self.describe(place, part));
        }
        let alternatives: Vec<_> = items(&schema["oneOf"])
            .chain(items(&schema["anyOf"]))
            .filter(|alternative| alternative["type"] != "null")
            .map(|alternative| self.describe(place, alternative))
            .collect();
        // A field is required only if every alternative requires it.
        let kept = alternatives.iter().flatten().filter(|line| {
            !line.starts_with(&required) || alternatives.iter().all(|it| it.contains(*line))
        });
        surface.extend(kept.cloned());
        self.parents.pop();
        surface
    }
}

fn resolve<'a>(root: &'a Value, value: &'a Value) -> &'a Value {
    let target = value["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
    target.map_or(value, |target| resolve(root, target))
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
