use statekeep::Result;
use statekeep::log::{LogDetails, LogInfo};
use statekeep_protocol::Json;
use statekeep_protocol::requests::search::Extent;

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, Table, counted, size};

/// The widest that a record is shown in a table, in characters.
const RECORD_WIDTH: usize = 60;

/// List the logs
#[derive(clap::Args)]
pub struct Args {
    /// Only the names that match, such as 'chats/*'
    glob: Option<String>,
    /// Newest first, each with its number of records and its first and last one
    #[arg(long)]
    details: bool,
    /// Show only this path of those records. Repeat it to keep several
    #[arg(long, value_name = "PATH", requires = "details")]
    select: Vec<String>,
    /// Only the N newest
    #[arg(long, value_name = "N", requires = "details")]
    limit: Option<u64>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (store, Args { glob, details, select, limit }) = (cx.app()?.inspect()?, self);
        if details {
            let logs = store.log_details(&Extent { glob, select, limit }.search()?)?;
            return cx.out.result(&logs, || show_details(cx, &logs)).map(|()| Status::SUCCESS);
        }
        let logs = store.logs(glob.as_deref())?;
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

fn show_details(cx: &Context, logs: &[LogDetails<Json>]) -> Result<()> {
    if logs.is_empty() {
        cx.out.note("No logs.");
        return Ok(());
    }
    let shortened = |record: &Option<Json>| {
        let text = record.as_ref().map_or("", |record| record.get());
        let end = text.char_indices().nth(RECORD_WIDTH).map(|(end, _)| end);
        Cell::from(end.map_or(text.to_owned(), |end| format!("{}…", &text[..end])))
    };
    let mut table = Table::new(&["NAME", "SIZE", "MODIFIED", "RECORDS", "FIRST", "LAST"]);
    for log in logs {
        let [name, size, modified, _] = row(&log.info);
        let records = log.records.to_string().into();
        table.row([name, size, modified, records, shortened(&log.first), shortened(&log.last)]);
    }
    cx.out.table(&table)
}

pub fn row(log: &LogInfo) -> [Cell; 4] {
    let segments = match log.segments {
        _ if log.packed => "packed".to_owned(),
        0 => String::new(),
        count => counted(count, "sealed segment"),
    };
    [
        log.name.as_str().into(),
        size(log.bytes).into(),
        log.modified_at.as_str().into(),
        Cell::styled(segments, FAINT),
    ]
}
