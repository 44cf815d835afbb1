//! The value that a schema's `default` keywords describe.

use crate::text::json::{self, Kind, Pointer};

/// References can make a small schema describe a huge value.
const MAX_SCHEMAS: usize = 20_000;

/// `None` if the schema, which is compact JSON, has no default that always applies.
pub(crate) fn defaults_of(schema: &str) -> Option<String> {
    let mut walk = Walk { root: schema, path: Vec::new(), left: MAX_SCHEMAS };
    schema.contains("\"default\"").then(|| walk.value(schema, true)).flatten()
}

struct Walk<'a> {
    root: &'a str,
    /// The schemas on the way here. One that refers to itself ends there.
    path: Vec<&'a str>,
    left: usize,
}

impl<'a> Walk<'a> {
    fn value(&mut self, schema: &'a str, is_root: bool) -> Option<String> {
        let depth = self.path.len();
        let parts = self.enter(schema);
        let keyword = |name| parts.iter().filter_map(move |part| member(part, name));
        // Generators write a null default for any optional key, even where null is not allowed.
        let takes_null = keyword("type").all(|types| types.contains("\"null\""));
        let own = keyword("default").find(|default| *default != "null" || takes_null);

        let mut inner = None;
        for properties in keyword("properties") {
            let members = json::members(properties).into_iter().filter_map(|(key, schema)| {
                Some(format!("{}:{}", json::quote(&key), self.value(schema, false)?))
            });
            let members = Vec::from_iter(members).join(",");
            if !members.is_empty() {
                inner = Some(json::overlay(
                    inner.as_deref().unwrap_or("{}"),
                    &format!("{{{members}}}"),
                ));
            }
        }
        self.path.truncate(depth);

        let mut required = keyword("required").flat_map(json::items);
        match (inner, own) {
            (Some(inner), Some(own)) => Some(json::overlay(&inner, own)),
            // An optional object must not come into being without the keys that it requires.
            (Some(inner), None) => (is_root
                || required.all(|key| {
                    json::string_of(key.as_bytes()).is_some_and(|it| member(&inner, &it).is_some())
                }))
            .then_some(inner),
            (None, own) => own.map(str::to_owned),
        }
    }

    /// The schema, and all that hold beside it through `$ref` and `allOf`. They join the path.
    fn enter(&mut self, schema: &'a str) -> Vec<&'a str> {
        let (start, mut pending) = (self.path.len(), vec![schema]);
        while let Some(part) = pending.pop().filter(|_| self.left > 0) {
            self.left -= 1;
            if self.path.len() < json::MAX_DEPTH
                && !self.path.iter().any(|it| std::ptr::eq(*it, part))
            {
                self.path.push(part);
                pending.extend(member(part, "allOf").into_iter().flat_map(json::items));
                pending.extend(member(part, "$ref").and_then(|target| self.follow(target)));
            }
        }
        self.path[start..].to_vec()
    }

    fn follow(&self, reference: &str) -> Option<&'a str> {
        match json::string_of(reference.as_bytes())?.strip_prefix('#')? {
            "" => Some(self.root),
            pointer if pointer.starts_with('/') => {
                json::find(self.root, &Pointer::parse(pointer).ok()?)
            }
            _ => None,
        }
    }
}

fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let is_object = Kind::of(object.as_bytes()) == Kind::Object;
    json::find(object, &Pointer::root().child(key)).filter(|_| is_object)
}
