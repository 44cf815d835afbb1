use std::path::PathBuf;

use super::{Listed, key_of};
use crate::commands::doc::read_json;
use crate::context::Context;
use crate::exit::Outcome;

/// Replace the item that has this one's key, or add it at the end
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listed: Listed,
    /// The item, a JSON object [default: stdin]
    file: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (app, listed) = (cx.app()?, &self.listed);
        let is_secret = || listed.inspect(cx, &app).map_or(true, |it| it.document().is_secret());
        let item = read_json(cx, self.file.as_deref(), is_secret)?;
        listed.write(
            cx,
            &app,
            |list| list.save(&item),
            |list, saved| format!("Saved {}", key_of(list, saved)),
        )
    }
}
