use statekeep_protocol::requests::log::find;

use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print the record that has an id
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
    /// Looked up as a string, and then as JSON, such as a number
    #[arg(allow_hyphen_values = true)]
    id: String,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let log = self.log.to_read(cx)?;
        log.check_exists()?;
        let (_, record) = find(&log, &self.id)?;
        cx.out.data(record.get()).map(|()| Status::SUCCESS)
    }
}
