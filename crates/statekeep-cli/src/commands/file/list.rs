use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, Table, size};

/// List the files that are neither documents nor logs
#[derive(clap::Args)]
pub struct Args {
    /// Only the names that match, such as 'images/*'
    glob: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let files = cx.app()?.inspect()?.files(self.glob.as_deref())?;
        cx.out.result(&files, || {
            if files.is_empty() {
                cx.out.note("No files.");
                return Ok(());
            }
            let mut table = Table::new(&["NAME", "SIZE", "MODIFIED", ""]);
            for file in &files {
                let note = Cell::styled(if file.secret { "secret" } else { "" }, FAINT);
                let (name, at) = (&file.name, &file.modified_at);
                table.row([name.into(), size(file.bytes).into(), at.into(), note]);
            }
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}
