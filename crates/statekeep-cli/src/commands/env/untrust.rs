use std::path::PathBuf;

use crate::context::Context;
use crate::exit::Outcome;

/// Guard a folder's .env again
#[derive(clap::Args)]
pub struct Args {
    /// The folder
    #[arg(default_value = ".", value_name = "DIR")]
    folder: PathBuf,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        super::report(
            cx,
            &cx.app()?.untrust(self.folder)?,
            "No longer trusted:",
            "Was not trusted:",
        )
    }
}
