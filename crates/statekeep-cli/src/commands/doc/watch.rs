use serde::Serialize;
use statekeep::Revision;

use super::{Json, Named};
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print a JSON line each time a document changes, whoever changes it
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    named: Named,
}

/// After a removal there is no revision, and no value unless the document has defaults.
#[derive(Serialize)]
struct Change {
    revision: Option<Revision>,
    value: Option<Json>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let document = self.named.inspect(cx)?;
        let changes = document.watch()?;
        cx.out.note(format_args!("Watching {}", document.path().display()));
        for view in changes {
            let view = view?;
            cx.out.print_json(&Change { revision: view.revision(), value: view.get_at("")? })?;
        }
        Ok(Status::SUCCESS)
    }
}
