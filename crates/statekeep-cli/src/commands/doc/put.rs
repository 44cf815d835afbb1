use std::path::PathBuf;

use super::{Target, read_json};
use crate::context::Context;
use crate::exit::Outcome;

/// Replace a document's value, even if its file is damaged
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The new value [default: stdin]
    file: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let app = cx.app()?;
        let value = read_json(cx, self.file.as_deref(), || self.target.is_secret(&app))?;
        self.target.write(cx, &app, |document| document.put(&value))
    }
}
