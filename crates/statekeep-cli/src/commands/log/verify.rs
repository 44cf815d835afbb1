use super::Named;
use crate::context::Context;
use crate::exit::Outcome;

/// Check every line, and report what was deleted or changed from outside
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        crate::commands::verify::report(cx, &self.log.to_read(cx)?.verify()?)
    }
}
