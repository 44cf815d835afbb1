use super::Target;
use crate::context::Context;
use crate::exit::Outcome;

/// Remove a file; `file undo` brings it back unless it is secret or too large for the history
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.target.write(cx, statekeep::PlainFile::remove)
    }
}
