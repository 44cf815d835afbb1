use super::Target;
use crate::context::Context;
use crate::exit::Outcome;

/// Go back one revision; repeat it to go further back
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.target.write(cx, statekeep::PlainFile::undo)
    }
}
