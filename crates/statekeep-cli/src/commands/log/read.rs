use std::time::Duration;

use statekeep::{Query, Result};
use statekeep_protocol::replies::Positioned;
use statekeep_protocol::requests::log::{Selection, matching};

use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print records as they are stored, one to a line
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
    /// Keep the records that match this; also != < <= > >=. Repeat it to require several
    #[arg(long = "where", value_name = "PATH=VALUE")]
    conditions: Vec<String>,
    /// Keep the last N
    #[arg(long, value_name = "N")]
    tail: Option<u64>,
    /// Stop after N
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Start after this record
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// End before this record
    #[arg(long, value_name = "CURSOR")]
    before: Option<String>,
    /// Print the newest first
    #[arg(long)]
    reverse: bool,
    /// Wrap each record as {"cursor", "record"}
    #[arg(long)]
    cursors: bool,
    /// At the end, wait for more
    #[arg(long, conflicts_with_all = ["before", "count", "reverse"])]
    follow: bool,
    /// Print only how many there are
    #[arg(long, conflicts_with = "cursors")]
    count: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let query = self.query()?;
        let log = self.log.to_read(cx)?;
        log.check_exists()?;
        if self.count {
            return cx.out.print_json(&log.count(&query)?).map(|()| Status::SUCCESS);
        }
        let (mut records, mut out) = (log.query(&query)?, cx.out.stream());
        loop {
            if self.cursors {
                while let Some(entry) = Positioned::next_text(&mut records)? {
                    out.line(entry)?;
                }
            } else {
                while let Some(record) = records.next_text()? {
                    out.line(record)?;
                }
            }
            out.flush()?;
            if !records.wait(Duration::MAX)? {
                return Ok(Status::SUCCESS);
            }
        }
    }

    fn query(&self) -> Result<Query> {
        let cursor = |text: &Option<String>| text.as_deref().map(str::parse).transpose();
        let (r#where, tail, limit) = (matching(&self.conditions)?, self.tail, self.limit);
        let (after, before) = (cursor(&self.after)?, cursor(&self.before)?);
        let query = Selection { r#where, after, before, tail, limit }.query();
        let query = if self.reverse { query.newest_first() } else { query };
        Ok(if self.follow { query.follow() } else { query })
    }
}
