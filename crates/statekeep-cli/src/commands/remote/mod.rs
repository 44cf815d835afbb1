mod add;
mod conflicts;
mod log;
mod prune;
mod push;
mod remove;
mod resolve;
mod restore;
mod status;
mod sync;
mod takeover;
mod verify;

use std::path::{Path, PathBuf};
use std::time::Duration;

use statekeep::{App, Code, Error, Result};
use statekeep_backup::Key;
use statekeep_backup::remote::{Pushed, Remote, Watcher};

use super::backup::keys::{ask_for_passphrase, can_ask};
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Replicate the store to S3 or a folder, restore an earlier state, or sync it between machines
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

super::commands! {
    Add => add,
    Remove => remove,
    Push => push,
    Sync => sync,
    Conflicts => conflicts,
    Resolve => resolve,
    Restore => restore,
    Takeover => takeover,
    Log => log,
    Status => status,
    Verify => verify,
    Prune => prune,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.command.run(cx)
    }
}

/// A machine needs the key once. Without an option, a passphrase is asked for on a terminal.
#[derive(clap::Args)]
#[group(multiple = false)]
struct Access {
    /// The remote's passphrase is in this file
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
    /// The remote's age private key is in this file
    #[arg(long, value_name = "FILE")]
    identity: Option<PathBuf>,
    /// The remote is not encrypted
    #[arg(long)]
    no_encryption: bool,
}

impl Access {
    /// The remote at the location, or else the store's own.
    fn remote(&self, app: &App, location: Option<&Path>) -> Result<Remote> {
        let passphrase = self.passphrase_file.as_ref().map(Key::passphrase_file);
        let key = passphrase.or_else(|| self.identity.as_ref().map(Key::identity_file));
        let Some(location) = location else {
            return match key.is_some() || self.no_encryption {
                false => Ok(Remote::of(app)),
                true => Err(Error::new(Code::Usage, "a key goes with a location")
                    .with_hint("give the remote's location too, or neither for the store's own")),
            };
        };
        let remote = Remote::at(app, location)?;
        Ok(match key {
            Some(key) => remote.with_key(key?),
            None if self.no_encryption => remote.without_encryption(),
            None if can_ask() => remote.with_prompt(ask_for_passphrase),
            None => remote,
        })
    }
}

/// Watches until SIGTERM or Ctrl-C, and gives what `stop` does.
fn watch<T>(
    cx: &Context,
    remote: &Remote,
    (every, note): (Duration, &str),
    stop: fn(Watcher) -> Result<Option<T>>,
) -> Result<T> {
    let wait_for_signal = statekeep_server::catch_signals()?;
    let watcher = remote.watch(every)?;
    cx.out.note(format_args!("{note}. Ctrl-C stops"));
    wait_for_signal();
    stop(watcher)?.ok_or_else(|| {
        Error::new(Code::NotFound, "the store no longer has a remote")
            .with_hint("add one with `statekeep remote add LOCATION`")
    })
}

fn report_pushed(cx: &Context, pushed: &Pushed) -> Outcome {
    cx.out.result(pushed, || {
        cx.out.note(if pushed.changed { "Sent a point" } else { "Nothing has changed since" });
        cx.out.line(&pushed.point)
    })?;
    Ok(Status::SUCCESS)
}
