use serde_json::value::RawValue;
use statekeep::{Code, Error};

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
        let record = match (log.get(&self.id)?, serde_json::from_str::<&RawValue>(&self.id)) {
            (None, Ok(json)) => log.get(json)?,
            (found, _) => found,
        };
        let record = record.ok_or_else(|| {
            Error::new(Code::NotFound, format!("no record has the id {:?}", self.id))
                .with_path(log.path())
                .with_hint("check the id; that of a pruned record is forgotten")
        })?;
        cx.out.data(record.get()).map(|()| Status::SUCCESS)
    }
}
