//! Types as Python, in Ruff's layout.

use serde_json::{Map, Value};

use crate::{Field, NOTICE, Type, WIDTH, wrapped};

pub fn module(mut definitions: Map<String, Value>) -> String {
    // The package takes operations as any mappings, and has a class for each kind of error.
    definitions.retain(|name, _| !["Operation", "Code"].contains(&&**name));
    let (mut aliases, mut classes) = (String::new(), String::new());
    for (name, schema) in &definitions {
        let about = schema["description"].as_str();
        match Type::of(schema) {
            Type::Object(fields) => classes += &class(name, about, &fields),
            other => {
                aliases += &format!("\n{name}: TypeAlias = {}\n{}", spelt(&other), doc(about, ""));
            }
        }
    }
    let imports = "from __future__ import annotations\n\n\
        from typing import Any, Literal, TypeAlias, TypedDict";
    format!("\"\"\"{NOTICE}\"\"\"\n\n{imports}\n{aliases}{classes}")
}

/// Python 3.10 has no `NotRequired`, so the optional fields are in a base class.
fn class(name: &str, about: Option<&str>, fields: &[Field]) -> String {
    // The package gives `None` for the app's own data where there is none.
    let (required, optional): (Vec<_>, Vec<_>) =
        fields.iter().partition(|field| field.is_required || matches!(field.of, Type::Any));
    let members = |fields: Vec<&Field>| {
        let member =
            |it: &Field| format!("    {}: {}\n{}", it.name, spelt(&it.of), doc(it.about, "    "));
        String::from_iter(fields.into_iter().map(member))
    };
    let about = about.map_or(String::new(), |about| doc(Some(about), "    ") + "\n");
    if optional.is_empty() {
        return format!("\n\nclass {name}(TypedDict):\n{about}{}", members(required));
    }
    let base = format!("\n\nclass _{name}(TypedDict, total=False):\n{}", members(optional));
    format!("{base}\n\nclass {name}(_{name}):\n{about}{}", members(required))
}

fn spelt(of: &Type) -> String {
    match of {
        Type::Named(name) => (*name).to_owned(),
        Type::Constant(value) => format!("Literal[{value}]"),
        Type::Primitive("string") => "str".to_owned(),
        Type::Primitive("integer") => "int".to_owned(),
        Type::Primitive("number") => "float".to_owned(),
        Type::Primitive("boolean") => "bool".to_owned(),
        Type::Primitive("null") => "None".to_owned(),
        Type::List(item) => format!("list[{}]", spelt(item)),
        Type::Map(value) => format!("dict[str, {}]", spelt(value)),
        Type::Union(choices) => {
            Vec::from_iter(choices.iter().map(spelt)).join(" | ").replace("] | Literal[", ", ")
        }
        Type::Any | Type::Primitive(_) | Type::Object(_) => "Any".to_owned(),
    }
}

fn doc(text: Option<&str>, indent: &str) -> String {
    let text = text.map(|text| text.replace("`null`", "`None`"));
    match &text.map_or(Vec::new(), |text| wrapped(&text, WIDTH - 10))[..] {
        [] => String::new(),
        [line] => format!("{indent}\"\"\"{line}\"\"\"\n"),
        lines => format!("{indent}\"\"\"{}\n{indent}\"\"\"\n", lines.join(&format!("\n{indent}"))),
    }
}
