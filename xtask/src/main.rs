//! The project's chores.

mod bench;
mod compat;
mod console;
mod cross;
mod dist;
mod install;
mod javascript;
mod load;
mod packages;
mod python;
#[cfg(target_os = "linux")]
mod rig;
mod run;
mod rust;
mod test;
#[cfg(target_os = "linux")]
mod torture;
#[cfg(target_os = "linux")]
mod windows;

use std::process::ExitCode;

const USAGE: &str = "usage: cargo xtask CHORE

  test [STEP]...                              every check, or only the steps named
  compat [SUITE]... | --commands              the last release's tests and surface, on today's code
  mixed [ROUNDS]                              the released binary and today's write one store (Unix)
  dist                                        the command and the packages, in target/dist
  install [rust | command | node | python | dist]...
                                              the README's installs and examples, outside the checkout
  load [SECONDS]                              64 clients commit to the server, and nothing is lost
  bench [--quick] [GROUP]... | publish        statekeep beside its peers
  windows [FILTER]...                         the library's tests under Wine, slow ones too (Linux)
  torture [kills COUNT | full | power COUNT]  real faults on the real binary (Linux, as root)";

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let outcome = match arguments[..] {
        ["test", ref steps @ ..] => test::run(steps),
        ["compat", "--commands"] => compat::print_commands(),
        ["compat", ref suites @ ..] => compat::run(suites),
        #[cfg(unix)]
        ["mixed", ref rest @ ..] => compat::mixed::run(rest),
        ["dist"] => dist::run(),
        ["install", ref wanted @ ..] => install::run(wanted),
        ["load", ref rest @ ..] => load::run(rest),
        ["bench", ref rest @ ..] => bench::run(rest),
        #[cfg(target_os = "linux")]
        ["torture", ref rest @ ..] => torture::run(rest),
        #[cfg(target_os = "linux")]
        ["windows", ref filters @ ..] => windows::run(filters),
        _ => Err(USAGE.into()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
