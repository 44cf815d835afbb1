//! Checks that no command, flag, route, field, code or manifest key of the release is gone.
//!
//! A surface is a set of lines. Most name something that a program may use, and must stay. A line
//! of the form `OWNER needs PART` names something that a program must give, and may not be added to
//! an owner that the release had.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::release::{Release, kept};
use super::{commands, schemas};
use crate::Outcome;
use crate::run::root;

pub type Surface = BTreeSet<String>;

pub fn check(release: &Release, binary: &Path, excluded: &[&str]) -> Outcome {
    let mut released = from_references(&release.dir)?;
    released.extend(fs::read_to_string(kept("commands.txt"))?.lines().map(str::to_owned));
    let mut current = from_references(root())?;
    current.extend(commands::describe(binary)?);

    let mut breaks = breaks(&released, &current);
    breaks.retain(|line| !excluded.contains(&line.as_str()));
    if !breaks.is_empty() {
        return Err(breaks.join("\n").into());
    }
    println!("all {} entries of the released surface hold", released.len());
    Ok(())
}

fn breaks(released: &Surface, current: &Surface) -> Vec<String> {
    let gone = released.difference(current).filter(|line| !line.contains(" needs "));
    let required = current.difference(released).filter(|line| {
        line.split_once(" needs ").is_some_and(|(owner, _)| released.contains(owner))
    });
    let gone = gone.map(|line| format!("gone: {line}"));
    gone.chain(required.map(|line| format!("new: {line}"))).collect()
}

/// Other tests hold each of these files to the code.
fn from_references(tree: &Path) -> Outcome<Surface> {
    let read = |file: &str| {
        fs::read_to_string(tree.join(file)).map_err(|error| format!("{file}: {error}"))
    };
    let mut surface = codes(&read("docs/errors.md")?);
    surface.extend(schemas::routes(&read("docs/openapi.json")?.parse()?));
    surface.extend(schemas::manifest(&read("crates/statekeep/manifest.schema.json")?.parse()?));
    Ok(surface)
}

/// An error's row is `code | exit status | meaning`. A warning's has no status, and may list several.
fn codes(page: &str) -> Surface {
    let mut surface = Surface::new();
    for row in page.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let status = cells.get(2).and_then(|cell| cell.parse::<u8>().ok());
        surface.extend(cells[1].split('`').skip(1).step_by(2).map(|code| match status {
            Some(status) => format!("error {code} exits with {status}"),
            None => format!("warning {code}"),
        }));
    }
    surface
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn route(request: Value, reply: Value) -> Surface {
        let content = |schema| json!({"content": {"application/json": {"schema": schema}}});
        schemas::routes(&json!({
            "paths": {"/a": {"post": {
                "requestBody": content(request),
                "responses": {"200": content(json!({"$ref": "#/components/schemas/Reply"}))},
            }}},
            "components": {"schemas": {"Reply": reply}},
        }))
    }

    #[test]
    fn a_route_may_grow_but_not_shrink_or_ask_for_more() {
        let one = json!({"properties": {"n": {"type": "integer"}}, "required": ["n"]});
        let two =
            json!({"properties": {"n": {"type": "integer"}, "m": {}}, "required": ["n", "m"]});
        let optional = json!({"properties": {"n": {"type": "integer"}}});
        let text = json!({"properties": {"n": {"type": "string"}}, "required": ["n"]});
        let released = route(one.clone(), one.clone());
        for (request, reply, expected) in [
            (&optional, &two, &[][..]),
            (&two, &one, &["new: POST /a body application/json needs m"]),
            (&one, &optional, &["gone: POST /a reply 200 application/json always has n"]),
            (&one, &text, &["gone: POST /a reply 200 application/json .n is integer"]),
        ] {
            assert_eq!(breaks(&released, &route(request.clone(), reply.clone())), expected);
        }
    }

    #[test]
    fn a_request_may_gain_an_alternative_with_required_fields_of_its_own() {
        let old = json!({"properties": {"op": {}}, "required": ["op"]});
        let new = json!({"properties": {"op": {}, "to": {}}, "required": ["op", "to"]});
        let current = route(json!({"oneOf": [old, new]}), json!({}));
        assert_eq!(breaks(&route(old, json!({})), &current), [""; 0]);
    }
}
