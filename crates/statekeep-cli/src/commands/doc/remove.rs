use super::Target;
use crate::context::Context;
use crate::exit::Outcome;

/// Remove a document's file; `doc undo` brings it back unless it is secret or standalone
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.target.write(cx, &cx.app()?, |document| document.remove())
    }
}
