use serde_json::value::RawValue;
use statekeep::Edit;

use super::Target;
use crate::context::Context;
use crate::exit::Outcome;

/// Set one value, leaving the rest of the file as it is
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// A JSON Pointer, or a dotted path such as ui.theme; missing parents are created
    path: String,
    /// JSON if it parses, else a string; text that starts with {, [ or " must parse
    #[arg(allow_hyphen_values = true)]
    value: String,
    /// Take VALUE as a string, whatever it looks like
    #[arg(long)]
    string: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (app, text) = (cx.app()?, self.value.as_str());
        let is_json =
            || text.starts_with(['{', '[', '"']) || serde_json::from_str::<&RawValue>(text).is_ok();
        let edit = if !self.string && is_json() {
            let value = statekeep::parse_json(text.as_bytes()).map_err(|error| {
                if !self.target.is_secret(&app) {
                    cx.out.may_quote_text(None, text);
                }
                let remedy = error.hint().unwrap_or("correct the JSON").to_owned();
                error.with_hint(format!("{remedy}; to store the text itself, add --string"))
            })?;
            Edit::set(&self.path, &value)?
        } else {
            Edit::set(&self.path, text)?
        };
        self.target.write(cx, &app, |document| document.apply(&edit))
    }
}
