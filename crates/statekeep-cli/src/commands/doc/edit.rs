use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::Command;

use statekeep::{Code, Error, Result};

use super::{Target, report};
use crate::context::Context;
use crate::exit::Outcome;

/// Open a document in $VISUAL or $EDITOR, and save it if it is valid
///
/// Text that cannot be saved is kept, and the error says where.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let is_interactive = io::stdin().is_terminal() && io::stderr().is_terminal();
        let editor = editor(is_interactive)?;
        let document = self.target.open(cx, &cx.app()?)?;
        let mut copy = document.check_out()?;
        if !document.is_secret() && !document.is_standalone() {
            cx.out.may_quote_file(copy.path());
        }
        loop {
            run_editor(&editor, copy.path()).map_err(|error| copy.explain(error))?;
            match copy.save() {
                Ok(written) => return report(cx, document.path(), &written),
                Err(error) if error.code() == Code::Invalid && is_interactive && !cx.out.json => {
                    cx.out.error(&error);
                    if !wants_to_edit_again() {
                        return Err(copy.explain(Error::new(Code::Invalid, "nothing was saved")));
                    }
                }
                Err(error) => return Err(error),
            }
        }
    }
}

fn editor(is_interactive: bool) -> Result<OsString> {
    let named = ["VISUAL", "EDITOR"].into_iter().filter_map(std::env::var_os);
    let usual = is_interactive.then(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    named.chain(usual).find(|it| !it.as_encoded_bytes().trim_ascii().is_empty()).ok_or_else(|| {
        Error::new(Code::Invalid, "no editor is set, and there is no terminal for one")
            .with_hint("set VISUAL or EDITOR, or use `statekeep doc put`")
    })
}

fn run_editor(editor: &OsString, file: &Path) -> Result<()> {
    let mut command = command_for(editor);
    if !io::stdout().is_terminal() {
        command.stdout(io::stderr());
    }
    let failed = |why: String| {
        Error::new(Code::Io, format!("the editor {editor:?} {why}, so nothing was saved"))
            .with_hint("check VISUAL and EDITOR")
    };
    let status = command.arg(file).status().map_err(|it| failed(format!("cannot start: {it}")))?;
    if status.success() { Ok(()) } else { Err(failed(format!("ended with {status}"))) }
}

/// The variable may hold options, as in `code --wait`. The file's name is never shell text.
fn command_for(editor: &OsString) -> Command {
    if Path::new(editor).is_absolute() && Path::new(editor).is_file() {
        return Command::new(editor);
    }
    if cfg!(windows) {
        let line = editor.to_string_lossy();
        let quoted = line.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let (program, options) = quoted.or(line.split_once(' ')).unwrap_or((&line, ""));
        let mut command = crate::program::command(program.as_ref(), |command| command);
        command.args(options.split_whitespace());
        return command;
    }
    let (mut command, mut script) = (Command::new("/bin/sh"), editor.clone());
    script.push(r#" "$@""#);
    command.arg("-c").arg(script).arg("editor");
    command
}

fn wants_to_edit_again() -> bool {
    eprint!("Edit again? [Y/n] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok_and(|read| read > 0)
        && !answer.trim_start().starts_with(['n', 'N'])
}
