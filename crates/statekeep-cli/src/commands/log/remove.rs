use statekeep_protocol::replies::Removed;

use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Remove a whole log, with its segments
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let log = self.log.to_maintain(cx)?;
        log.remove()?;
        cx.out.result(&Removed { removed: log.name().to_owned() }, || {
            cx.out.note(format_args!("Removed {}", log.path().display()));
            Ok(())
        })?;
        Ok(Status::SUCCESS)
    }
}
