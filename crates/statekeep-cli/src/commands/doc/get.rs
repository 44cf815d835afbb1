use statekeep_protocol::requests::document::{no_value_at, view};

use super::{Json, Named};
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print a document, or one value in it, as strict JSON
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    named: Named,
    /// A JSON Pointer, or a dotted path such as ui.theme
    path: Option<String>,
    /// Print a string without its quotes
    #[arg(long)]
    raw: bool,
    /// Read this revision from the history
    #[arg(long, value_name = "REV")]
    revision: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let document = self.named.inspect(cx)?;
        let view = view(&document, self.revision.as_deref())?;
        let path = self.path.as_deref().unwrap_or_default();
        let found = match cx.out.json {
            true => view.get_at::<Json>(path)?.map(|json| Box::<str>::from(json).into_string()),
            false => view.pretty(path)?,
        };
        let text = match found {
            Some(json) if self.raw && json.starts_with('"') => view.get_at(path)?.unwrap_or(json),
            Some(json) => json,
            None if view.exists() => return Err(no_value_at(&document, path)),
            None => return view.get::<()>().map(|()| Status::SUCCESS),
        };
        cx.out.data(text)?;
        Ok(Status::SUCCESS)
    }
}
