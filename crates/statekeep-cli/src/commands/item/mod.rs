mod duplicate;
mod get;
mod list;
mod outdated;
mod remove;
mod reset;
mod save;
mod upgrade;

use serde::Serialize;
use statekeep::{App, Collection, Result, Store};

use super::doc::{Json, allow_quoting};
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Manage the items of a collection, and its built-ins
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

super::commands! {
    List => list,
    Get => get,
    Save => save,
    Remove => remove,
    Duplicate => duplicate,
    Reset => reset,
    Outdated => outdated,
    Upgrade => upgrade,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.command.run(cx)
    }
}

/// One list of a collection.
#[derive(clap::Args)]
struct Listed {
    /// The collection's name in the manifest
    name: String,
    /// Use this scope's list, instead of the app's
    #[arg(long)]
    scope: Option<String>,
}

impl Listed {
    fn inspect(&self, cx: &Context, app: &App) -> Result<Collection<Json>> {
        self.within(cx, &app.inspect()?)
    }

    fn within(&self, cx: &Context, store: &Store) -> Result<Collection<Json>> {
        let mut list = store.collection(&self.name)?;
        allow_quoting(cx, list.document());
        if let Some(scope) = &self.scope {
            list = list.scope(scope)?;
            allow_quoting(cx, list.document());
        }
        Ok(list)
    }

    /// Prints what `write` gives under `--json`. People are told what `describe` makes of it.
    fn write<R: Serialize>(
        &self,
        cx: &Context,
        app: &App,
        write: impl FnOnce(&Collection<Json>) -> Result<R>,
        describe: impl FnOnce(&Collection<Json>, &R) -> String,
    ) -> Outcome {
        // A wrong name or scope must not even create a store.
        self.inspect(cx, &app.clone().on_warning(|_| {}))?;
        let list = self.within(cx, &app.open()?)?;
        let result = write(&list)?;
        cx.out.result(&result, || {
            let path = list.document().path().display();
            cx.out.note(format_args!("{} in {path}", describe(&list, &result)));
            Ok(())
        })?;
        Ok(Status::SUCCESS)
    }
}

/// The text of one of an item's fields, or its JSON if it is no string.
fn field(item: &Json, name: &str) -> Option<String> {
    let fields: std::collections::HashMap<String, Json> = serde_json::from_str(item.get()).ok()?;
    let json = fields.get(name)?.get();
    Some(serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()))
}

fn key_of(list: &Collection<Json>, item: &Json) -> String {
    field(item, list.key_field()).unwrap_or_default()
}
