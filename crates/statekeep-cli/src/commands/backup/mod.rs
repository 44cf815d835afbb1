mod create;
mod credentials;
pub mod keys;
mod list;
pub mod restore;
mod verify;

use std::path::Path;

use statekeep::{App, Result};
use statekeep_backup::{Backups, Created};

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{counted, size};

/// Back up the store while the app runs, and restore it
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

super::commands! {
    Create => create,
    Verify => verify,
    List => list,
    Restore => restore,
    Credentials => credentials,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.command.run(cx)
    }
}

/// The backups at a location, with a progress bar that goes when they are dropped.
fn at(cx: &Context, app: &App, location: &Path) -> Result<Backups> {
    let bar = cx.out.progress_bar();
    Ok(Backups::at(app, location)?.on_progress(move |progress| {
        if progress.done == 0 {
            bar.set_message(progress.stage);
        }
        bar.set_length(progress.total.unwrap_or(progress.done));
        bar.set_position(progress.done);
    }))
}

fn report_created(cx: &Context, created: &Created) -> Outcome {
    cx.out.result(created, || {
        let (files, bytes) = (counted(created.files, "file"), size(created.bytes));
        cx.out.note(format_args!("Backed up {files} in {bytes}"));
        created.removed.iter().for_each(|old| cx.out.note(format_args!("Removed {old}")));
        if !created.skipped_secrets.is_empty() {
            cx.out.note(format_args!(
                "Left out {}, for `statekeep backup credentials create`: {}",
                counted(created.skipped_secrets.len() as u64, "secret file"),
                created.skipped_secrets.join(", ")
            ));
        }
        cx.out.line(&created.location)
    })?;
    Ok(Status::SUCCESS)
}
