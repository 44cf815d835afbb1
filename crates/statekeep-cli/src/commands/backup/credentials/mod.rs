mod create;
mod restore;

use crate::context::Context;
use crate::exit::Outcome;

/// Back up and restore the secret files, encrypted and apart from the data
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

crate::commands::commands! {
    Create => create,
    Restore => restore,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.command.run(cx)
    }
}
