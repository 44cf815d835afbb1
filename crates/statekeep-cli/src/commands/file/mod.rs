mod get;
mod history;
mod list;
mod put;
mod remove;
mod undo;

use statekeep::{Code, PlainFile, Result, Store, Written};

use super::doc::{report, revision};
use crate::context::Context;
use crate::exit::Outcome;

/// Read and write any other file, text or binary, and go back in its history
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

super::commands! {
    Get => get,
    Put => put,
    Remove => remove,
    Rename => rename,
    Copy => copy,
    List => list,
    History => history,
    Undo => undo,
}

super::relocate::commands!(file, "Give a file another name", "Copy a file");

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.command.run(cx)
    }
}

#[derive(clap::Args)]
struct Named {
    /// The file's exact path under the data directory
    name: String,
}

impl Named {
    fn inspect(&self, cx: &Context) -> Result<PlainFile> {
        cx.app()?.inspect()?.file(&self.name)
    }

    fn to_maintain(&self, cx: &Context) -> Result<(Store, PlainFile)> {
        cx.open_existing(|store| store.file(&self.name), |file| file.read().map(drop))
    }
}

/// The file that a command changes.
#[derive(clap::Args)]
struct Target {
    #[command(flatten)]
    named: Named,
    /// Fail with `conflict` unless the file is at this revision
    #[arg(long, value_name = "REV")]
    if_revision: Option<String>,
}

impl Target {
    /// Checks what it can first, so that bad input does not even create a store.
    fn write(&self, cx: &Context, write: impl FnOnce(&PlainFile) -> Result<Written>) -> Outcome {
        let app = cx.app()?;
        app.check_file_name(&self.named.name)?;
        let expected =
            self.if_revision.as_ref().map(|it| revision(it, Code::Conflict)).transpose()?;
        let file = app.open()?.file(&self.named.name)?;
        let file = expected.into_iter().fold(file, |file, it| file.if_revision(it));
        report(cx, file.path(), &write(&file)?)
    }
}
