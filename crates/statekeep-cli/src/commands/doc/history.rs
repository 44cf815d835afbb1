use statekeep::HistoryEntry;

use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::Table;

/// List a document's revisions, newest first
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    named: Named,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let document = self.named.inspect(cx)?;
        let history = document.history()?;
        if history.is_empty() && !document.exists()? {
            // A name that means nothing is `not_found`, as it is for `doc get`.
            document.get()?;
        }
        if document.is_standalone() && !cx.out.json {
            cx.out.note("A file outside the store keeps no history.");
            return Ok(Status::SUCCESS);
        }
        show(cx, &history, document.is_secret())
    }
}

pub fn show(cx: &Context, history: &[HistoryEntry], is_secret: bool) -> Outcome {
    cx.out.result(&history, || {
        if history.is_empty() {
            cx.out.note(match is_secret {
                true => "A secret file keeps no history.",
                false => "There is no history yet. It starts with the first write.",
            });
            return Ok(());
        }
        let mut table = Table::new(&["REVISION", "AT", "SOURCE", "BYTES"]);
        for entry in history {
            let (revision, bytes) = (entry.revision.to_string(), entry.bytes.to_string());
            table.row([revision.into(), (&entry.at).into(), entry.source.into(), bytes.into()]);
        }
        cx.out.table(&table)
    })?;
    Ok(Status::SUCCESS)
}
