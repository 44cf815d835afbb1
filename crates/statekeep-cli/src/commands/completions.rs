use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print a script that completes commands and options in your shell
#[derive(clap::Args)]
pub struct Args {
    /// The shell to write it for
    shell: Shell,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "statekeep", &mut script);
        cx.out.data(script.trim_ascii_end())?;
        Ok(Status::SUCCESS)
    }
}
