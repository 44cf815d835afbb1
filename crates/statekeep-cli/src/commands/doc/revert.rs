use statekeep::Code;

use super::{Target, revision};
use crate::context::Context;
use crate::exit::Outcome;

/// Write the bytes of an earlier revision again
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// A revision from `doc history`
    #[arg(value_name = "REV")]
    revision: String,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let revision = revision(&self.revision, Code::NotFound)?;
        self.target.write(cx, &cx.app()?, |document| document.revert(revision))
    }
}
