use super::{Target, report};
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
        let mut document = self.target.open(cx, &cx.app()?)?;
        let written = document.undo()?;
        // After a removal, the file that came back may have another ending.
        if !document.exists()? {
            document = self.target.named.inspect(cx)?;
        }
        report(cx, document.path(), &written)
    }
}
