use std::path::PathBuf;

use super::Target;
use crate::context::Context;
use crate::exit::Outcome;
use crate::input::Input;

/// Replace a file's content with input of any size
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The new content [default: stdin]
    file: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let input = Input::open(self.file.as_deref())?;
        self.target.write(cx, |file| file.put_from(input))
    }
}
