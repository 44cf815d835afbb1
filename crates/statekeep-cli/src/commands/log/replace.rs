use statekeep_protocol::Request;
use statekeep_protocol::requests::log::FindAndReplace;

use super::Named;
use super::append::record_in;
use crate::commands::doc::read_json;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Replace the record that has a given id
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
    /// Looked up as a string, and then as JSON, such as a number
    #[arg(allow_hyphen_values = true)]
    id: String,
    /// A JSON object; without it, or with `-`, it is read from stdin
    record: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (store, log) = self.log.to_maintain(cx)?;
        let record = match self.record.filter(|text| text != "-") {
            Some(text) => record_in(text.as_bytes())?,
            None => read_json(cx, None, || log.is_secret())?,
        };
        let done = FindAndReplace { id: self.id, record }.execute(&store, &log)?;
        cx.out
            .done(&done, format_args!("Replaced {} in {}", done.replaced, log.path().display()))?;
        Ok(Status::SUCCESS)
    }
}
