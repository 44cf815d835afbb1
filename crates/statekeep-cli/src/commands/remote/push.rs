use std::time::Duration;

use statekeep_backup::remote::{Remote, Watcher};

use crate::commands::serve::period;
use crate::context::Context;
use crate::exit::Outcome;

/// Send the store's changes, if there are any, as a new restore point
#[derive(clap::Args)]
pub struct Args {
    /// Keep pushing, even through an outage, until SIGTERM or Ctrl-C; then push once more
    #[arg(long)]
    watch: bool,
    /// How often to look for changes [default: 1s]
    #[arg(long, value_name = "DURATION", requires = "watch", value_parser = period)]
    every: Option<Duration>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let remote = Remote::of(&cx.app()?);
        if !self.watch {
            return super::report_pushed(cx, &remote.push()?);
        }
        remote.check_kind(false)?;
        let every = self.every.unwrap_or(Duration::from_secs(1));
        super::report_pushed(
            cx,
            &super::watch(cx, &remote, (every, "Pushing each change"), Watcher::stop)?,
        )
    }
}
