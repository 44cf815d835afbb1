//! The command line as a whole, and what is said when it is malformed.

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, FromArgMatches, Parser};
use statekeep::{Code, Error};

use crate::commands::{self, Command};
use crate::exit::Status;
use crate::output::{Output, printable_lines};

const EXAMPLES: &str = "\
Examples:
  statekeep --app my-app doc set settings ui.theme dark
  statekeep --app my-app log read events --tail 10
  statekeep --app my-app env explain API_TOKEN
  statekeep --app my-app doctor

Without --app or --dir, commands use the store of the default app, statekeep.";

/// Keep an app's local state safe, in files that people can open
#[derive(Parser)]
#[command(name = "statekeep", bin_name = "statekeep", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// Your app's name, its manifest's path, or a preset [env: STATEKEEP_APP]
    #[arg(long, global = true, value_name = "NAME|FILE")]
    pub app: Option<PathBuf>,
    /// The data directory. Without --app, the store's own copy of its manifest applies
    #[arg(long, global = true, value_name = "DIR")]
    pub dir: Option<PathBuf>,
    /// The config directory, which holds the secrets
    #[arg(long, global = true, value_name = "DIR")]
    pub config_dir: Option<PathBuf>,
    /// Print JSON, and each warning and error as one JSON line on stderr
    #[arg(long, global = true, overrides_with = "json")]
    pub json: bool,
    /// Print only data and errors
    #[arg(long, short, global = true, overrides_with = "quiet")]
    pub quiet: bool,
}

impl Cli {
    /// Reads the arguments. If they are malformed or ask for help, it says so and gives the status.
    pub fn from_process() -> Result<Cli, Status> {
        Cli::parse_quickly().or_else(|_| Cli::try_parse()).map_err(|refusal| {
            let mut own = std::env::args_os().skip(1).take_while(|argument| argument != "--");
            let (json, text) = (own.any(|argument| argument == "--json"), refusal.to_string());
            if let Some(error) = name_taken_for_options(refusal.kind()) {
                Output::new(json, false).error(&error);
                return Status::of(Code::Usage);
            }
            if !refusal.use_stderr() {
                let _ = refusal.print();
                return Status::SUCCESS;
            }
            if json || printable_lines(&text) != text {
                Output::new(json, false).error(&usage_error(refusal.kind(), &text));
            } else {
                let _ = refusal.print();
            }
            Status::of(Code::Usage)
        })
    }

    /// Defining every command would take longer than most of them run. Only help needs them all.
    fn parse_quickly() -> Result<Cli, clap::Error> {
        let root = Options::augment_args(clap::Command::new("statekeep"));
        Cli::from_arg_matches(&root.subcommands(commands::deferred()).try_get_matches()?)
    }
}

/// Clap reads `-home-ada/s1` as the options `-h -o …`, and would show the help and succeed.
fn name_taken_for_options(kind: ErrorKind) -> Option<Error> {
    let own = std::env::args_os().skip(1).take_while(|argument| argument != "--");
    let own: Vec<_> = own.map(|argument| argument.to_string_lossy().into_owned()).collect();
    let is_options =
        |word: &str| word.starts_with("--") || word[1..].chars().all(|c| "hqV".contains(c));
    let word =
        own.iter().find(|word| word.starts_with('-') && word.len() > 2 && !is_options(word))?;
    let has = |words: &[&str]| own.iter().any(|word| words.contains(&word.as_str()));
    let is_cause = match kind {
        ErrorKind::DisplayHelp => !has(&["-h", "--help"]),
        ErrorKind::DisplayVersion => !has(&["-V", "--version"]),
        _ => false,
    };
    is_cause.then(|| {
        Error::new(Code::Usage, format!("{word:?} starts with `-`, so it was taken for options"))
            .with_hint("put `--` before it, and the options before that")
    })
}

/// Clap's text is paragraphs: the fault, then any tips, the usage, and where to read more.
fn usage_error(kind: ErrorKind, text: &str) -> Error {
    let flatten = |paragraph: &str| paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut paragraphs = text.split("\n\n").map(flatten);
    let first = paragraphs.next().unwrap_or_default();
    let message = match kind {
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => "a command is missing",
        _ => first.trim_start_matches("error: "),
    };
    let advice = paragraphs.filter(|text| text.starts_with("tip: ") || text.starts_with("Usage: "));
    let advice: Vec<_> = advice.chain(["--help lists the options".to_owned()]).collect();
    Error::new(Code::Usage, message).with_hint(advice.join("; ").trim_start_matches("tip: "))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_arguments_clash() {
        super::Cli::command().debug_assert();
    }
}
