use statekeep::Edit;

use super::Target;
use crate::context::Context;
use crate::exit::Outcome;

/// Remove one value, so that its default shows again
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// A JSON Pointer, or a dotted path such as ui.theme
    path: String,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let edit = Edit::unset(&self.path)?;
        self.target.write(cx, &cx.app()?, |document| document.apply(&edit))
    }
}
