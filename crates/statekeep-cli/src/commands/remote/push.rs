use std::time::Duration;

use statekeep::{Code, Error};
use statekeep_backup::remote::Remote;

use crate::commands::serve::period;
use crate::context::Context;
use crate::exit::Outcome;

/// Send a point, if anything has changed
#[derive(clap::Args)]
pub struct Args {
    /// Go on through any outage until SIGTERM or Ctrl-C, and then send a last point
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
        let wait_for_signal = statekeep_server::catch_signals()?;
        let watcher = remote.watch(self.every.unwrap_or(Duration::from_secs(1)))?;
        cx.out.note("Pushing each change. Ctrl-C stops");
        wait_for_signal();
        let last = watcher.stop()?.ok_or_else(|| {
            Error::new(Code::NotFound, "the store no longer has a remote")
                .with_hint("add one with `statekeep remote add LOCATION`")
        })?;
        super::report_pushed(cx, &last)
    }
}
