use statekeep::Code;

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, STRONG, Table};

/// Show who changed the store's state or removed its records, when and why
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let mut table = Table::new(&["AT", "ACTION", "USER", "TARGET", "REASON"]);
        for entry in cx.app()?.inspect()?.audit()? {
            let entry = match entry {
                Err(error) if error.code() == Code::Invalid => {
                    cx.out.warning(&error.into());
                    continue;
                }
                entry => entry?,
            };
            if cx.out.json {
                cx.out.print_json(&entry)?;
                continue;
            }
            table.row([
                Cell::styled(entry.at, FAINT),
                Cell::styled(entry.action, STRONG),
                entry.user.into(),
                entry.target.unwrap_or_default().into(),
                entry.reason.unwrap_or_default().into(),
            ]);
        }
        if !cx.out.json {
            cx.out.table(&table)?;
        }
        Ok(Status::SUCCESS)
    }
}
