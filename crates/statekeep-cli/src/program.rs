//! Finding another program, and handing over to it.

use std::ffi::OsStr;
use std::io;
use std::process::Command;

use crate::exit::Status;

/// A command for a program that is named as in a shell, with the variables that `prepare` sets.
///
/// On Windows the standard library finds only an `.exe`, and `npm` and `code` are `.cmd` files.
pub fn command(program: &OsStr, prepare: impl Fn(&mut Command) -> &mut Command) -> Command {
    let mut command = Command::new(program);
    prepare(&mut command);
    #[cfg(windows)]
    {
        let own = command.get_envs().find(|(key, _)| key.eq_ignore_ascii_case("PATH"));
        let folders = own.map_or(std::env::var_os("PATH"), |(_, value)| value.map(Into::into));
        if let Ok(found) = which::which_in(program, folders, ".") {
            command = Command::new(found);
            prepare(&mut command);
        }
    }
    command
}

/// Becomes the program, and so returns only an error.
#[cfg(unix)]
pub fn hand_over(command: &mut Command) -> io::Result<Status> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

/// Windows has no `exec`, so this waits, leaves Ctrl-C to the program, and exits as it did.
#[cfg(windows)]
pub fn hand_over(command: &mut Command) -> io::Result<Status> {
    statekeep_windows::outlast_interrupts()?;
    std::process::exit(command.status()?.code().unwrap_or(1))
}
