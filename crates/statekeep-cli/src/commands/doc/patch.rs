use std::path::PathBuf;

use statekeep::{Code, Edit, Error};

use super::{Target, read_json};
use crate::context::Context;
use crate::exit::Outcome;

/// Apply a merge patch (an object) or a JSON Patch (an array)
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The patch [default: stdin]
    file: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let app = cx.app()?;
        let patch = read_json(cx, self.file.as_deref(), || self.target.is_secret(&app))?;
        let edit = match patch.get().chars().next() {
            Some('{') => Edit::merge(&patch)?,
            Some('[') => Edit::patch(&patch)?,
            _ => {
                return Err(Error::new(Code::Invalid, "a patch is an object or an array")
                    .with_hint("to replace the whole value, use `statekeep doc put`"));
            }
        };
        self.target.write(cx, &app, |document| document.apply(&edit))
    }
}
