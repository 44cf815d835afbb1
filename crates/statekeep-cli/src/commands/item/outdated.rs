use super::Listed;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// List the built-ins that a release has changed since they were added to the list
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listed: Listed,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let keys = self.listed.inspect(cx, &cx.app()?)?.outdated()?;
        cx.out.result(&keys, || {
            if keys.is_empty() {
                cx.out.note("No item is outdated.");
            }
            keys.iter().try_for_each(|key| cx.out.line(key))
        })?;
        Ok(Status::SUCCESS)
    }
}
