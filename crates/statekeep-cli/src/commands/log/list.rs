use statekeep::log::LogInfo;

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, Table, counted, size};

/// List the logs, without opening them
#[derive(clap::Args)]
pub struct Args {
    /// Only the names that match, such as 'chats/*'
    glob: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let logs = cx.app()?.inspect()?.logs(self.glob.as_deref())?;
        cx.out.result(&logs, || {
            if logs.is_empty() {
                cx.out.note("No logs.");
                return Ok(());
            }
            let mut table = Table::new(&["NAME", "SIZE", "MODIFIED", ""]);
            logs.iter().for_each(|log| table.row(row(log)));
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}

pub fn row(log: &LogInfo) -> [Cell; 4] {
    let segments =
        if log.segments > 0 { counted(log.segments, "sealed segment") } else { String::new() };
    [
        log.name.as_str().into(),
        size(log.bytes).into(),
        log.modified_at.as_str().into(),
        Cell::styled(segments, FAINT),
    ]
}
