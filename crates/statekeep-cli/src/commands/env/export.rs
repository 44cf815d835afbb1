use std::collections::BTreeMap;

use statekeep::Warning;

use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print the keys that files define, with their values, for `eval` or another program
#[derive(clap::Args)]
pub struct Args {
    /// How to write them
    #[arg(long, value_enum, default_value = "sh")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// `export` lines, quoted so that `eval` runs nothing
    Sh,
    /// One object
    Json,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let env = cx.app()?.env()?;
        let entry = |key| Some((key, env.get(key)?.expose().to_owned()));
        let values: BTreeMap<_, _> = env.keys().into_iter().filter_map(entry).collect();
        if let Format::Json = self.format {
            cx.out.print_json(&values)?;
            return Ok(Status::SUCCESS);
        }
        let mut stream = cx.out.stream();
        for (key, value) in values {
            match fault_in_shell(key) {
                None => stream.line(format!("export {key}='{}'", value.replace('\'', r"'\''")))?,
                Some(fault) => {
                    let mut warning =
                        Warning::new("not-exported", format!("{key} is left out: {fault}"))
                            .with_hint("pass it on with `statekeep run`, or use --format json");
                    warning.key = Some(key.to_owned());
                    cx.out.warning(&warning);
                }
            }
        }
        stream.flush()?;
        Ok(Status::SUCCESS)
    }
}

fn fault_in_shell(key: &str) -> Option<&'static str> {
    // A shell evaluates what is assigned to these as arithmetic, where `a[$(…)]` runs a command,
    // or later runs it as a prompt or a start-up file. Quoting is no help.
    #[rustfmt::skip]
    const EVALUATED: &[&str] = &[
        "BASHPID", "EUID", "HISTCMD", "LINENO", "MAILCHECK", "MAILPATH", "OPTIND", "PPID", "PROMPT",
        "PS0", "PS1", "PS2", "PS3", "RANDOM", "RPROMPT", "SECONDS", "SRANDOM", "UID",
    ];
    if key.starts_with(|c: char| c.is_ascii_digit()) || key.contains(['.', '-']) {
        return Some("a shell's variable cannot have that name");
    }
    EVALUATED.contains(&key).then_some("a shell would evaluate its value")
}
