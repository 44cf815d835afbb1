use super::Listed;
use crate::context::Context;
use crate::exit::Outcome;

/// Remove an item
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listed: Listed,
    /// The item's key
    key: String,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let key = &self.key;
        self.listed.write(cx, &cx.app()?, |list| list.remove(key), |_, _| format!("Removed {key}"))
    }
}
