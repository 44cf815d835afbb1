use std::time::Duration;

use statekeep_backup::remote::{Remote, Synced, Watcher};

use crate::commands::serve::period;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::counted;

/// Merge other machines' changes from a two-way remote, and send this one's
#[derive(clap::Args)]
pub struct Args {
    /// Keep syncing, even through an outage, until SIGTERM or Ctrl-C; then sync once more
    #[arg(long)]
    watch: bool,
    /// How often to sync [default: 30s]
    #[arg(long, value_name = "DURATION", requires = "watch", value_parser = period)]
    every: Option<Duration>,
    /// Sync even if that removes most of the files, here or on the other machines
    #[arg(long, conflicts_with = "watch")]
    allow_removals: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let remote = Remote::of(&cx.app()?);
        let synced = if self.watch {
            remote.check_kind(true)?;
            let every = self.every.unwrap_or(Duration::from_secs(30));
            super::watch(cx, &remote, (every, "Syncing"), Watcher::stop_syncing)?
        } else if self.allow_removals {
            remote.sync_allowing_removals()?
        } else {
            remote.sync()?
        };
        cx.out.result(&synced, || {
            let Synced { point, sent, received, conflicts, skipped, .. } = &synced;
            let mut note = format!("Sent {} and received {received}", counted(*sent, "file"));
            note.extend(
                (*conflicts > 0).then(|| format!(", with {}", counted(*conflicts, "conflict"))),
            );
            note.extend((!skipped.is_empty()).then(|| format!(", and left out {}", skipped.len())));
            cx.out.note(note);
            cx.out.line(point)
        })?;
        Ok(Status::SUCCESS)
    }
}
