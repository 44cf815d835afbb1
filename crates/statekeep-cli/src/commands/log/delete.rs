use statekeep_protocol::requests::log::matching;

use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::counted;

/// Permanently remove the records that match a filter; other writers can still append
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
    /// Delete the records that match this; also != < <= > >=. Repeat it to require several
    #[arg(long = "where", value_name = "PATH=VALUE", required = true)]
    conditions: Vec<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let filter = matching(&self.conditions)?;
        let (_, log) = self.log.to_maintain(cx)?;
        let done = log.delete(&filter)?;
        let records = counted(done.deleted, "record");
        cx.out.done(&done, format_args!("Deleted {records} from {}", log.path().display()))?;
        Ok(Status::SUCCESS)
    }
}
