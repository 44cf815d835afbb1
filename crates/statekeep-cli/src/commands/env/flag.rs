use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Exit 0 if the key is 1, true, yes, y or on, and otherwise 1
#[derive(clap::Args)]
pub struct Args {
    /// The variable's name
    key: String,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        Ok(Status::from_check(cx.app()?.env()?.flag(&self.key, false)))
    }
}
