use super::{Target, report};
use crate::context::Context;
use crate::exit::Outcome;

/// Remove all of a key's assignments from a file
#[derive(clap::Args)]
pub struct Args {
    /// The variable's name
    key: String,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let key = &self.key;
        let edited = cx.app()?.unset_env(&self.target.into(), key)?;
        report(cx, &edited, &format!("Removed {key} from"), &format!("{key} is not in"))
    }
}
