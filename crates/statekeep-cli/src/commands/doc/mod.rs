mod diff;
mod edit;
mod explain;
mod get;
mod history;
mod list;
mod patch;
mod put;
mod quarantine;
mod remove;
mod revert;
mod set;
mod undo;
mod unset;
mod watch;

use std::path::Path;

use serde_json::value::RawValue;
use statekeep::{App, Code, Document, Error, Result, Revision, Store, Written};
use statekeep_protocol::requests::document::absent;

pub use history::show as show_history;

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::input::Input;

/// The size of the largest document.
pub const MAX_INPUT_BYTES: u64 = 256 << 20;

/// JSON that keeps its key order and number spelling.
pub type Json = Box<RawValue>;

/// Read and edit JSON, JSON5, TOML and YAML documents, and go back in their history
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

super::commands! {
    Get => get,
    Explain => explain,
    Set => set,
    Unset => unset,
    Put => put,
    Patch => patch,
    Edit => edit,
    Remove => remove,
    Rename => rename,
    Copy => copy,
    List => list,
    Watch => watch,
    History => history,
    Diff => diff,
    Undo => undo,
    Revert => revert,
    Quarantine => quarantine,
}

super::relocate::commands!(document, "Give a document another name", "Copy a document");

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.command.run(cx)
    }
}

#[derive(clap::Args)]
struct Named {
    /// The document's path under the data directory; without an extension, the file that exists, else NAME.json
    name: String,
    /// Read or write only this one of the document's layers
    #[arg(long, value_name = "LAYER")]
    layer: Option<String>,
    /// Take NAME as the exact path of a file anywhere, with no store and no history
    #[arg(long, conflicts_with = "layer")]
    standalone: bool,
}

impl Named {
    fn inspect(&self, cx: &Context) -> Result<Document<Json>> {
        let app = cx.app()?;
        if self.standalone { app.standalone(&self.name) } else { self.within(cx, &app.inspect()?) }
    }

    fn to_maintain(&self, cx: &Context) -> Result<(Store, Document<Json>)> {
        if self.standalone {
            return Err(Error::new(Code::Usage, "a standalone file is not renamed or copied")
                .with_hint("use `mv` or `cp`"));
        }
        let check_exists = |document: &Document<Json>| match document.exists()? {
            true => Ok(()),
            false => Err(absent(document)),
        };
        cx.open_existing(|store| self.within(cx, store), check_exists)
    }

    fn within(&self, cx: &Context, store: &Store) -> Result<Document<Json>> {
        let document = store.document(&self.name)?;
        let chosen = self.layer.iter().try_fold(document, |document, it| document.layer(it));
        chosen.inspect(|document| allow_quoting(cx, document))
    }
}

/// The document that a command changes.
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
    fn open(&self, cx: &Context, app: &App) -> Result<Document<Json>> {
        let Named { name, layer, standalone } = &self.named;
        let expected =
            self.if_revision.as_ref().map(|it| revision(it, Code::Conflict)).transpose()?;
        let document = if *standalone {
            app.standalone(name)?
        } else {
            app.check_document_name(name)?;
            if let Some(layer) = layer {
                let quiet = app.clone().on_warning(|_| {});
                quiet.inspect()?.document::<Json>(name)?.layer(layer)?;
            }
            self.named.within(cx, &app.open()?)?
        };
        Ok(expected.map_or_else(|| document.clone(), |it| document.if_revision(it)))
    }

    fn write(
        &self,
        cx: &Context,
        app: &App,
        write: impl FnOnce(&Document<Json>) -> Result<Written>,
    ) -> Outcome {
        let document = self.open(cx, app)?;
        report(cx, document.path(), &write(&document)?)
    }

    fn is_secret(&self, app: &App) -> bool {
        if self.named.standalone {
            return true;
        }
        let document = app.inspect().and_then(|store| store.document::<()>(&self.named.name));
        document.map_or(true, |document| document.is_secret())
    }
}

pub fn report(cx: &Context, path: &Path, written: &Written) -> Outcome {
    cx.out.result(written, || {
        let path = path.display();
        cx.out.note(match (written.changed, written.revision) {
            (true, Some(revision)) => format!("Wrote {path} (revision {revision})"),
            (true, None) => format!("Removed {path}"),
            (false, _) => format!("No change to {path}"),
        });
        Ok(())
    })?;
    Ok(Status::SUCCESS)
}

/// To users a revision is opaque, so text that is not one is just a revision that is not there.
pub fn revision(text: &str, if_unknown: Code) -> Result<Revision> {
    text.trim().parse().map_err(|_| {
        Error::new(if_unknown, format!("the file has no revision {text:?}"))
            .with_hint("`statekeep doc history NAME` or `statekeep file history NAME` lists them")
    })
}

/// Lets a syntax error in the document's file show its line, unless that is secret. Nothing says
/// whether a file outside the store is.
pub fn allow_quoting<T>(cx: &Context, document: &Document<T>) {
    if !document.is_secret() && !document.is_standalone() {
        cx.out.may_quote_file(document.path());
    }
}

/// Reads a FILE argument. A syntax error shows its line, unless it is meant for a secret document.
pub fn read_json(cx: &Context, file: Option<&Path>, is_secret: impl Fn() -> bool) -> Result<Json> {
    let mut input = Input::open(file)?;
    let bytes = input.bytes(MAX_INPUT_BYTES)?;
    statekeep::parse_json(&bytes).map_err(|error| {
        if !is_secret() {
            cx.out.may_quote_text(input.path(), String::from_utf8_lossy(&bytes));
        }
        input.place(error)
    })
}
