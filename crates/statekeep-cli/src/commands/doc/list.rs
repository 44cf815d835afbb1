use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, DOUBTFUL, FAINT, Table};

/// List the documents, and warn of each one that has a problem
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let store = cx.app()?.inspect()?;
        let documents = store.documents()?;
        documents.iter().filter_map(|it| it.problem.as_ref()).for_each(|it| cx.out.warning(it));
        cx.out.result(&documents, || {
            if documents.is_empty() {
                cx.out.note(format_args!("There are no documents in {}", store.dir().display()));
                return Ok(());
            }
            let mut table = Table::new(&["NAME", "BYTES", "MODIFIED", "NOTE"]);
            for document in &documents {
                let note = match &document.problem {
                    Some(problem) => Cell::styled(problem.code, DOUBTFUL),
                    None => Cell::styled(if document.secret { "secret" } else { "" }, FAINT),
                };
                let bytes = document.bytes.to_string().into();
                table.row([(&document.name).into(), bytes, (&document.modified_at).into(), note]);
            }
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}
