mod append;
mod delete;
mod get;
mod list;
mod pack;
mod paths;
mod prune;
mod read;
mod remove;
mod repair;
mod replace;
mod scan;
mod search;
mod verify;

use serde_json::value::RawValue;
use statekeep::{Result, Store};

pub use list::row;

use crate::context::Context;
use crate::exit::Outcome;

/// Records pass through as text, so their order and spelling stay.
type Log = statekeep::Log<Box<RawValue>>;

/// Append to, read and maintain JSON Lines logs
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

super::commands! {
    Append => append,
    Read => read,
    Get => get,
    List => list,
    Search => search,
    Scan => scan,
    Paths => paths,
    Verify => verify,
    Pack => pack,
    Prune => prune,
    Repair => repair,
    Replace => replace,
    Delete => delete,
    Rename => rename,
    Copy => copy,
    Remove => remove,
}

super::relocate::commands!(
    log,
    "Give a log, with its segments, another name",
    "Copy a log, with its segments"
);

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.command.run(cx)
    }
}

#[derive(clap::Args)]
struct Named {
    /// The log's path under the data directory; without an extension, the file that exists, else NAME.jsonl
    name: String,
}

impl Named {
    fn to_read(&self, cx: &Context) -> Result<Log> {
        cx.app()?.inspect()?.log(&self.name)
    }

    fn to_maintain(&self, cx: &Context) -> Result<(Store, Log)> {
        cx.open_existing(|store| store.log(&self.name), Log::check_exists)
    }
}
