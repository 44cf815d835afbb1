use statekeep::{Code, Erased, Error, Result};

use super::tidy::Run;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::input::Input;
use crate::output::counted;

const MAX_INPUT_BYTES: u64 = 1 << 20;

/// Replace a leaked key with [erased] in every file and in every copy that statekeep keeps
///
/// The text comes from stdin or a hidden prompt, so that it stays out of the shell's history.
/// It exits 1 if a document, log or text file could not be changed, such as a read-only one.
#[derive(clap::Args)]
pub struct Args {
    /// Take the value of this variable, from the environment or the app's .env files
    #[arg(long, value_name = "KEY")]
    env: Option<String>,
    #[command(flatten)]
    run: Run,
    /// Is refused. A parser's own complaint would print it.
    #[arg(hide = true)]
    text: Vec<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        if !self.text.is_empty() {
            return Err(Error::new(Code::Usage, "the text must not be an argument")
                .with_hint("give it on stdin or at the prompt, and clear your shell's history"));
        }
        let app = cx.app()?;
        let text = match &self.env {
            Some(key) => app.env()?.require(&[key]).map_err(|_| unset())?.expose().to_owned(),
            None => read_text()?,
        };
        let erased = self.run.open(&app)?.erase(&text, &self.run.options(cx, "searching"))?;
        cx.out.result(&erased, || self.describe(cx, &erased))?;
        if erased.replaced == 0 && text.trim().contains('\n') {
            cx.out.note("The text's lines were looked for together. Erase one key at a time.");
        }
        Ok(Status::from_check(erased.failed.is_empty() || self.run.dry_run))
    }

    fn describe(&self, cx: &Context, erased: &Erased) -> Result<()> {
        let Erased { replaced, files, copies, elsewhere, failed, .. } = erased;
        let verb = if self.run.dry_run { "Would erase" } else { "Erased" };
        if files.is_empty() && copies.is_empty() {
            cx.out.line(match elsewhere.is_empty() {
                true => "Found nothing to erase.".to_owned(),
                false => format!("{verb} nothing."),
            })?;
        } else {
            let (times, data) = (counted(*replaced, "time"), counted(files.len() as u64, "file"));
            let ours = copies.len();
            cx.out.line(format!(
                "{verb} the text {times} in {data}, and in {ours} of statekeep's own:"
            ))?;
        }
        files.iter().chain(copies).try_for_each(|file| cx.out.line(format!("  {file}")))?;
        if !elsewhere.is_empty() {
            cx.out.line("It may still be in:")?;
        }
        elsewhere.iter().try_for_each(|place| cx.out.line(format!("  {place}")))?;
        if !failed.is_empty() {
            cx.out.line(format!("Mend these, and erase again: {}", failed.join(", ")))?;
        }
        cx.out.note("Secret files are left alone. If this is a key, have it revoked too.");
        Ok(())
    }
}

/// It leaves out the name, which after a slip such as `--env $KEY` is the text itself.
fn unset() -> Error {
    Error::new(Code::NotFound, "the variable that --env names is not set")
        .with_hint("give its name, without a `$`; `statekeep env list` shows the names")
}

fn read_text() -> Result<String> {
    let mut input = Input::open(None)?;
    if !input.is_terminal() {
        return input.text(MAX_INPUT_BYTES);
    }
    rpassword::prompt_password("Text to erase: ").map_err(|cause| {
        Error::new(Code::Io, format!("cannot read the text: {cause}")).with_hint("give it on stdin")
    })
}
