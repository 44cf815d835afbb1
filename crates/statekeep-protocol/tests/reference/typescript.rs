//! Types as TypeScript, in Prettier's layout.

use serde_json::{Map, Value};

use crate::{Field, NOTICE, Type, WIDTH, wrapped};

pub fn module(definitions: Map<String, Value>) -> String {
    let declarations = definitions.iter().map(|(name, schema)| {
        comment(schema["description"].as_str(), "") + &declaration(renamed(name), &Type::of(schema))
    });
    format!("// {NOTICE}\n\n{}", Vec::from_iter(declarations).join("\n"))
}

fn renamed(name: &str) -> &str {
    match name {
        "Problem" => "Warning",
        // The package's `Commit` also has the value of its callback.
        "Commit" => "Committed",
        _ => name,
    }
}

fn declaration(name: &str, of: &Type) -> String {
    match of {
        Type::Object(fields) => {
            // A field of any type holds the app's own data.
            let is_data = |field: &Field| matches!(field.of, Type::Any);
            let generic = if fields.iter().any(is_data) { "<T = unknown>" } else { "" };
            let members = fields.iter().map(|field| {
                let of = if is_data(field) { "T".to_owned() } else { spelt(&field.of) };
                let mark = if field.is_required { "" } else { "?" };
                format!("{}  {}{mark}: {of};\n", comment(field.about, "  "), field.name)
            });
            format!("export interface {name}{generic} {{\n{}}}\n", String::from_iter(members))
        }
        Type::Union(choices) if name.len() + spelt(of).len() + 16 > WIDTH => {
            let lines = choices.iter().map(|choice| format!("\n  | {}", spelt(choice)));
            format!("export type {name} ={};\n", String::from_iter(lines))
        }
        _ => format!("export type {name} = {};\n", spelt(of)),
    }
}

fn spelt(of: &Type) -> String {
    match of {
        Type::Any => "unknown".to_owned(),
        Type::Named(name) => renamed(name).to_owned(),
        Type::Constant(value) => value.to_string(),
        Type::Primitive("integer") => "number".to_owned(),
        Type::Primitive("number") => "number | bigint".to_owned(),
        Type::Primitive(name) => (*name).to_owned(),
        Type::List(item) => format!("{}[]", spelt(item)),
        Type::Map(value) => format!("Record<string, {}>", spelt(value)),
        Type::Object(fields) => {
            let members = fields.iter().map(|it| {
                // An object with no name is an argument, whose lists may be constants.
                let modifier = if matches!(it.of, Type::List(_)) { "readonly " } else { "" };
                format!("{}: {modifier}{}", it.name, spelt(&it.of))
            });
            format!("{{ {} }}", Vec::from_iter(members).join("; "))
        }
        Type::Union(choices) => Vec::from_iter(choices.iter().map(spelt)).join(" | "),
    }
}

fn comment(text: Option<&str>, indent: &str) -> String {
    // A glob in a comment must not end it.
    match &text.map_or(Vec::new(), |text| wrapped(&text.replace("*/", "*\\/"), WIDTH - 9))[..] {
        [] => String::new(),
        [line] => format!("{indent}/** {line} */\n"),
        lines => {
            let lines = lines.iter().map(|line| format!("{indent} * {line}\n"));
            format!("{indent}/**\n{}{indent} */\n", String::from_iter(lines))
        }
    }
}
