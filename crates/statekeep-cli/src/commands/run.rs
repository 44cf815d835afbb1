use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;

use statekeep::{Code, Error};

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::program;

/// Run a program with the app's variables
///
/// On Unix this process becomes the program, so signals and the exit status are its own. The status
/// is 127 if there is no such program, and 126 if it cannot be started.
#[derive(clap::Args)]
pub struct Args {
    /// Read this file, unguarded, instead of the app's. If repeated, the first file wins
    #[arg(long = "file", short = 'f', value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Expand ${NAME} references
    #[arg(long)]
    expand: bool,
    /// Let the files outrank variables that are already set
    #[arg(long = "override")]
    process_last: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let app = cx.app()?;
        let mut loader =
            self.files.into_iter().fold(app.env_loader(), |loader, file| loader.file(file));
        if self.expand {
            loader = loader.expand();
        }
        if self.process_last {
            loader = loader.process_last();
        }
        let env = loader.load()?;
        env.check_required()?;
        let program = &self.command[0];
        let mut command = program::command(program, |command| env.apply_to(command));
        program::hand_over(command.args(&self.command[1..])).or_else(|cause| {
            let (status, code, hint) = match cause.kind() {
                ErrorKind::NotFound => (127, Code::NotFound, "check its name, and PATH"),
                ErrorKind::ArgumentListTooLong => (
                    126,
                    Code::TooLarge,
                    "a variable is too large for the system; keep it in a file",
                ),
                _ => (126, Code::Io, "check that it is a program, and that you may execute it"),
            };
            cx.out.error(
                &Error::new(code, format!("cannot run {program:?}: {cause}")).with_hint(hint),
            );
            Ok(Status(status))
        })
    }
}
