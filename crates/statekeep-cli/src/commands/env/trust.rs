use std::path::PathBuf;

use crate::context::Context;
use crate::exit::Outcome;

/// Let a folder's .env and settings set anything for this app
#[derive(clap::Args)]
pub struct Args {
    /// The folder
    #[arg(default_value = ".", value_name = "DIR")]
    folder: PathBuf,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        super::report(cx, &cx.app()?.trust(self.folder)?, "Trusted", "Already trusted:")
    }
}
