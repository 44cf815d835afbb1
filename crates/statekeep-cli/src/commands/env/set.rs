use std::ffi::OsString;

use statekeep::{Code, Error, Result};

use super::{Target, report};
use crate::context::Context;
use crate::exit::Outcome;
use crate::input::Input;

const MAX_VALUE_BYTES: u64 = 4 << 20;

/// Set a key, leaving every other byte of its file
#[derive(clap::Args)]
pub struct Args {
    /// The variable's name
    key: String,
    /// Leave it out to read it from stdin or a hidden prompt, and so keep it out of the shell's history
    #[arg(allow_hyphen_values = true)]
    value: Option<OsString>,
    // Taken here because clap would quote them in its error, and they may be part of a secret.
    #[arg(hide = true, allow_negative_numbers = true)]
    surplus: Vec<OsString>,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let key = &self.key;
        if !self.surplus.is_empty() {
            return Err(Error::new(Code::Usage, "there is more than one value")
                .with_hint("put quotes around a value that has spaces, and check the options"));
        }
        if key.contains('=') {
            return Err(Error::new(Code::Invalid, "the key has a `=` in it")
                .with_hint("give them separately: `statekeep env set KEY VALUE`"));
        }
        let app = cx.app()?;
        let value = match self.value {
            Some(value) => value.into_string().map_err(|_| {
                Error::new(Code::Invalid, "the value is not UTF-8")
                    .with_hint("encode it, as base64 say")
            })?,
            None => ask(key)?,
        };
        let edited = app.set_env(&self.target.into(), key, &value)?;
        report(cx, &edited, &format!("Set {key} in"), &format!("{key} has that value already in"))
    }
}

fn ask(key: &str) -> Result<String> {
    let mut input = Input::open(None)?;
    let text = match input.is_terminal() {
        true => rpassword::prompt_password(format!("Value for {} (hidden): ", key.escape_debug()))
            .map_err(|cause| Error::io("read", "the terminal", cause))?,
        false => input.text(MAX_VALUE_BYTES)?,
    };
    let value = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text);
    if value.is_empty() {
        return Err(Error::new(Code::Invalid, "no value was given")
            .with_hint("to set an empty one, pass '' as VALUE"));
    }
    Ok(value.to_owned())
}
