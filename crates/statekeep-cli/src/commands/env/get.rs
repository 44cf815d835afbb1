use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print the value of the first of these keys that is not blank, trimmed
#[derive(clap::Args)]
pub struct Args {
    /// The keys to try, in order
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        cx.out.data(cx.app()?.env()?.require(&self.keys)?.expose())?;
        Ok(Status::SUCCESS)
    }
}
