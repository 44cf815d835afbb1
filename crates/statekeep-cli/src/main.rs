//! The `statekeep` command. It only translates: behaviour lives in the libraries.

mod cli;
mod commands;
mod context;
mod exit;
mod input;
mod output;
mod program;
#[cfg(test)]
mod references;

use std::process::ExitCode;

use context::Context;

fn main() -> ExitCode {
    let cli = match cli::Cli::from_process() {
        Ok(cli) => cli,
        Err(status) => return status.into(),
    };
    let cx = Context::new(cli.options);
    match cli.command.run(&cx) {
        Ok(status) => status,
        Err(_) if cx.out.is_closed() => exit::Status::SUCCESS,
        Err(error) => {
            cx.out.error(&error);
            exit::Status::of(error.code())
        }
    }
    .into()
}
