//! The commands of the agents kit, and what they share.

pub mod agent;
mod diagram;
mod items;
pub mod pipeline;
pub mod project;
pub mod settings;

use std::path::{Path, PathBuf};

use serde_json::Value;
use serde_json::value::RawValue;
use statekeep::{Result, parse_json, pretty_json};
use statekeep_agents::Kit;

use crate::context::Context;
use crate::input::Input;

/// Stored JSON, in its own order and spelling.
type Json = Box<RawValue>;

const MAX_INPUT_BYTES: u64 = 256 << 20;

fn kit_to_read(cx: &Context) -> Result<Kit> {
    Kit::new(&cx.app()?.inspect()?)
}

fn kit_to_write(cx: &Context) -> Result<Kit> {
    let app = cx.app()?;
    // Opening would adopt the directory, even if the command is then refused for lack of the kit.
    Kit::new(&app.clone().on_warning(|_| {}).inspect()?)?;
    Kit::new(&app.open()?)
}

#[derive(clap::Args)]
struct JsonFile {
    /// A file that holds the JSON; stdin by default
    file: Option<PathBuf>,
}

impl JsonFile {
    fn read(&self, cx: &Context) -> Result<Json> {
        let mut input = Input::open(self.file.as_deref())?;
        let text = input.text(MAX_INPUT_BYTES)?;
        parse_json(text.as_bytes()).map_err(|error| {
            cx.out.may_quote_text(input.path(), text);
            input.place(error)
        })
    }
}

/// Prints JSON, indented for people.
fn show(cx: &Context, json: &Json) -> Result<()> {
    cx.out.result(json, || cx.out.data(pretty_json(json)))
}

/// Prints what a write gave, or tells people what it did to which file.
fn report(cx: &Context, json: &Json, what: &str, path: &Path) -> Result<()> {
    cx.out.result(json, || {
        cx.out.note(format_args!("{what} in {}", path.display()));
        Ok(())
    })
}

/// A value as a table shows it. Stored items need not follow the rules, so it may be anything.
fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
