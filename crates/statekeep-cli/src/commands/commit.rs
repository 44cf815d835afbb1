use std::path::PathBuf;

use statekeep::Operations;

use super::doc::MAX_INPUT_BYTES;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::input::Input;

/// Apply a JSON array of operations together or not at all
#[derive(clap::Args)]
#[command(after_long_help = r#"Operations:
  {"op": "set", "doc": NAME, "path": PATH, "value": JSON}
  {"op": "unset", "doc": NAME, "path": PATH}
  {"op": "put", "doc": NAME, "value": JSON}
  {"op": "increment", "doc": NAME, "path": PATH, "by": NUMBER}
  {"op": "test", "doc": NAME, "path": PATH, "value": JSON}
  {"op": "append", "log": NAME, "record": OBJECT}
  {"op": "replace", "log": NAME, "id": JSON, "record": OBJECT}
  {"op": "delete", "log": NAME, "where": ["PATH=VALUE", ...]}
  {"op": "put", "file": NAME, "text": TEXT}
  {"op": "put", "file": NAME, "base64": TEXT}
  {"op": "rename", "doc"|"log"|"file": NAME, "to": NAME}
  {"op": "copy", "doc"|"log"|"file": NAME, "to": NAME}
  {"op": "remove", "doc"|"log"|"file": NAME}"#)]
pub struct Args {
    /// The operations [default: stdin]
    file: Option<PathBuf>,
    /// Apply it once, however often it is sent with this key within a day
    #[arg(long, value_name = "KEY")]
    once: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let mut input = Input::open(self.file.as_deref())?;
        let operations = Operations::parse(&input.bytes(MAX_INPUT_BYTES)?);
        let operations = operations.map_err(|error| input.place(error))?;
        let operations = self.once.iter().try_fold(operations, |all, key| all.once(key))?;
        let commit = cx.app()?.open()?.apply(&operations)?;
        cx.out.result(&commit, || {
            if commit.replayed {
                cx.out.note("This transaction was applied before, so nothing changed.");
                return Ok(());
            }
            for (name, revision) in &commit.revisions {
                cx.out.note(format_args!("{name} is at revision {revision}"));
            }
            if commit.deleted > 0 {
                cx.out.note(format_args!("Records deleted: {}.", commit.deleted));
            }
            let (appended, duplicates) = (commit.appended, commit.duplicates);
            cx.out.note(match appended + duplicates {
                0 => "Committed.".to_owned(),
                _ => format!("Committed. Records appended: {appended}; duplicates: {duplicates}."),
            });
            Ok(())
        })?;
        Ok(Status::SUCCESS)
    }
}
