use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::Table;

/// List the copies that were kept of a document's damaged bytes
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    named: Named,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let document = self.named.inspect(cx)?;
        let copies = document.quarantined()?;
        cx.out.result(&copies, || {
            if copies.is_empty() {
                cx.out.note(format_args!("Nothing of {} is in quarantine.", document.name()));
                return Ok(());
            }
            let mut table = Table::new(&["AT", "BYTES", "PATH"]);
            for copy in &copies {
                let (bytes, path) = (copy.bytes.to_string(), copy.path.display().to_string());
                table.row([(&copy.at).into(), bytes.into(), path.into()]);
            }
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}
