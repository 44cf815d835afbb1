mod append;
mod get;
mod list;
mod prune;
mod read;
mod remove;
mod repair;
mod verify;

use serde_json::value::RawValue;
use statekeep::Result;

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
    Verify => verify,
    Prune => prune,
    Repair => repair,
    Remove => remove,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.command.run(cx)
    }
}

#[derive(clap::Args)]
struct Named {
    /// The log's path under the data directory; .jsonl is implied
    name: String,
}

impl Named {
    fn to_read(&self, cx: &Context) -> Result<Log> {
        cx.app()?.inspect()?.log(&self.name)
    }

    /// A mistyped name or directory must not create a store.
    fn to_maintain(&self, cx: &Context) -> Result<Log> {
        let app = cx.app()?;
        let found = app.inspect()?;
        let log: Log = found.log(&self.name)?;
        if found.id()?.is_none() {
            log.check_exists()?;
        }
        app.open()?.log(&self.name)
    }
}
