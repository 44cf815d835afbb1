use super::{Listed, key_of};
use crate::context::Context;
use crate::exit::Outcome;

/// Add a copy of an item, named KEY-copy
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
        self.listed.write(
            cx,
            &cx.app()?,
            |list| list.duplicate(key),
            |list, copy| format!("Copied {key} to {}", key_of(list, copy)),
        )
    }
}
