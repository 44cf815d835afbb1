use super::Named;
use crate::commands::doc::show_history;
use crate::context::Context;
use crate::exit::Outcome;

/// List a file's revisions, newest first
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    named: Named,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let file = self.named.inspect(cx)?;
        let history = file.history()?;
        if history.is_empty() {
            // A name that means nothing is `not_found`, as it is for `file get`.
            file.read()?;
        }
        show_history(cx, &history, file.is_secret())
    }
}
