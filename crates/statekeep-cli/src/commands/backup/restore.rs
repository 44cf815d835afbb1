use std::path::{Path, PathBuf};

use serde::Serialize;
use statekeep_backup::{Restore, Restored};

use super::keys::Decrypt;
use crate::commands::status;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::counted;

/// Check a backup, then put it in the data directory; without --only, the app must be stopped
#[derive(clap::Args)]
pub struct Args {
    /// A file, a directory or s3://bucket/key; in a directory, the store's newest backup
    location: PathBuf,
    /// Replace the data that is there, which is moved to .statekeep/replaced
    #[arg(long)]
    replace: bool,
    /// Make a new, active store of the backup, with an id of its own
    #[arg(long)]
    new_id: bool,
    /// Bring back only the documents, logs and files that match, such as 'chats/monday'
    #[arg(long, value_name = "GLOB", conflicts_with = "new_id")]
    only: Option<String>,
    #[command(flatten)]
    decrypt: Decrypt,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    status: &'a statekeep::Status,
    #[serde(flatten)]
    restored: &'a Restored,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (app, options) = (cx.app()?, Restore::new().replace(self.replace).new_id(self.new_id));
        let backups = self.decrypt.apply_or_ask(super::at(cx, &app, &self.location)?)?;
        let restored = match &self.only {
            Some(glob) => backups.restore_only(glob, self.replace)?,
            None => backups.restore(options)?,
        };
        drop(backups);
        let status = app.inspect()?.status()?;
        cx.out.result(&Report { status: &status, restored: &restored }, || {
            let Restored { backup, previous, restored: names, .. } = &restored;
            let source = format!("{}, from {}", backup.location, backup.created_at);
            describe(cx, &source, names.as_deref(), previous.as_deref(), &status)
        })?;
        Ok(Status::SUCCESS)
    }
}

/// `names` are those of a restore of a part.
pub fn describe(
    cx: &Context,
    source: &str,
    names: Option<&[String]>,
    previous: Option<&Path>,
    status: &statekeep::Status,
) -> statekeep::Result<()> {
    let what = names.map_or(String::new(), |names| match names.len() as u64 {
        0 => "nothing, since nothing that matches differs in ".to_owned(),
        count => format!("{} of ", counted(count, "item")),
    });
    cx.out.note(format_args!("Restored {what}{source}"));
    if let Some(previous) = previous {
        cx.out.note(format_args!("The replaced files are in {}", previous.display()));
    }
    match names {
        Some(names) => names.iter().try_for_each(|name| cx.out.line(name)),
        None => status::describe(cx, status),
    }
}
