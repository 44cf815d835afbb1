//! The commands that agents and pipelines have in common.

use serde_json::Value;
use statekeep::{Level, Result, from_json, to_json};
use statekeep_agents::{ItemKind, Items};
use statekeep_protocol::replies::Issues;

use super::{Json, JsonFile, kit_to_read, kit_to_write, report};
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Table, level_cell};

#[derive(clap::Args)]
pub struct Scope {
    /// Use this project's list if it has its own, and otherwise the app's
    #[arg(long, global = true, value_name = "ID|PATH")]
    pub project: Option<String>,
}

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the agents or pipelines, in their stored order
    List,
    /// Show an agent or a pipeline. With --json it is ready to edit and save
    Get(Keyed),
    /// Validate an agent or a pipeline, and save it under its key
    Save(JsonFile),
    /// Remove an agent or a pipeline
    Remove {
        #[command(flatten)]
        keyed: Keyed,
        /// Remove an agent even if pipelines use it
        #[arg(long)]
        force: bool,
    },
    /// Add a copy named KEY-copy
    Duplicate(Keyed),
    /// Put one built-in back as it is shipped, or replace the whole list with the built-ins
    Reset {
        /// An agent's name, or a pipeline's id
        key: Option<String>,
    },
    /// Check an agent or a pipeline without saving it. Exits with 1 if there is an error
    Validate(JsonFile),
}

#[derive(clap::Args)]
pub(super) struct Keyed {
    /// An agent's name, or a pipeline's id
    pub key: String,
}

/// How one kind of item is shown to people.
pub(super) struct Look {
    pub kind: ItemKind,
    pub key_field: &'static str,
    pub table: fn(&[Value]) -> Table,
    pub show: fn(&Context, &Json) -> Result<()>,
}

impl Command {
    pub fn run(self, cx: &Context, look: &Look, project: Option<&str>) -> Outcome {
        let to_read = || kit_to_read(cx).map(|kit| kit.items::<Json>(look.kind, project));
        let write = |verb: &str, change: &dyn Fn(&Items<Json>) -> Result<Json>| {
            let items = kit_to_write(cx)?.items(look.kind, project);
            let (path, stored) = (items.path()?, change(&items)?);
            let changed: Value = from_json(&stored)?;
            let key = changed[look.key_field].as_str().unwrap_or("the list");
            report(cx, &stored, &format!("{verb} {key}"), &path)
        };
        match self {
            Command::List => {
                let items = to_json(&to_read()?.list()?)?;
                cx.out.result(&items, || {
                    cx.out.table(&(look.table)(&from_json::<Vec<_>>(&items)?))
                })?;
            }
            Command::Get(Keyed { key }) => (look.show)(cx, &to_read()?.get(&key)?)?,
            Command::Save(file) => {
                let item = file.read(cx)?;
                write("Saved", &|items| items.save(&item))?;
            }
            Command::Remove { keyed: Keyed { key }, force } => write("Removed", &|items| {
                if force { items.force_remove(&key) } else { items.remove(&key) }
            })?,
            Command::Duplicate(Keyed { key }) => write("Added", &|items| items.duplicate(&key))?,
            Command::Reset { key: Some(key) } => write("Reset", &|items| items.reset_item(&key))?,
            Command::Reset { key: None } => write("Reset", &|items| to_json(&items.reset()?))?,
            Command::Validate(file) => return validate(cx, &file.read(cx)?, &to_read()?),
        }
        Ok(Status::SUCCESS)
    }
}

fn validate(cx: &Context, item: &Json, items: &Items<Json>) -> Outcome {
    let reply = Issues { issues: items.validate(item)? };
    let issues = &reply.issues;
    cx.out.result(&reply, || {
        let mut table = Table::new(&[]);
        for issue in issues {
            table.row([level_cell(issue.level), (&issue.place).into(), (&issue.message).into()]);
        }
        if issues.is_empty() {
            table.row([level_cell(Level::Ok), "there are no issues".into()]);
        }
        cx.out.table(&table)
    })?;
    Ok(Status::from_check(issues.iter().all(|issue| issue.level != Level::Error)))
}
