use statekeep_protocol::Request;
use statekeep_protocol::requests::log::Remove;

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
        let (store, log) = self.log.to_maintain(cx)?;
        let done = Remove {}.execute(&store, &log)?;
        cx.out.done(&done, format_args!("Removed {}", log.path().display()))?;
        Ok(Status::SUCCESS)
    }
}
