use std::time::Duration;

use statekeep_backup::remote::{Prune, Remote};

use crate::commands::serve::duration;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{counted, size};

/// Remove the restore points that are past retention; pushes also do this automatically
#[derive(clap::Args)]
pub struct Args {
    /// Send the whole store as a new point, and leave no byte of any earlier one
    #[arg(long)]
    all_but_newest: bool,
    /// From now on, keep every point for this long (initially 1d)
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    keep_all: Option<Duration>,
    /// From now on, keep one point an hour for this long (initially 7d)
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    keep_hourly: Option<Duration>,
    /// From now on, keep one point a day for this long (initially 90d)
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    keep_daily: Option<Duration>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let options = Prune::new().all_but_newest(self.all_but_newest);
        let options = self.keep_all.into_iter().fold(options, Prune::keep_all);
        let options = self.keep_hourly.into_iter().fold(options, Prune::keep_hourly);
        let options = self.keep_daily.into_iter().fold(options, Prune::keep_daily);
        let pruned = Remote::of(&cx.app()?).prune(options)?;
        cx.out.result(&pruned, || {
            let (kept, removed) =
                (counted(pruned.kept, "point"), counted(pruned.removed, "object"));
            cx.out.note(format_args!("The remote keeps {}", super::status::kept(&pruned.keep)));
            cx.out
                .line(format!("Kept {kept}, and removed {removed} of {}", size(pruned.freed_bytes)))
        })?;
        Ok(Status::SUCCESS)
    }
}
