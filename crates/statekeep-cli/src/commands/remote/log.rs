use std::num::NonZeroUsize;
use std::path::PathBuf;

use statekeep::Warning;
use statekeep_protocol::requests::remote::USUAL_POINTS;

use super::Access;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::Table;

const MAX_NAMES_SHOWN: usize = 3;

/// List the restore points, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Only those that changed this document, log, file or folder
    name: Option<String>,
    /// List at most this many [default: 1000]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// The remote at this location, and not the store's own
    #[arg(long, value_name = "LOCATION")]
    from: Option<PathBuf>,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let remote = self.access.remote(&cx.app()?, self.from.as_deref())?;
        let limit = self.limit.map_or(USUAL_POINTS + 1, NonZeroUsize::get);
        let mut points = remote.log(self.name.as_deref(), limit)?;
        if self.limit.is_none() && points.len() > USUAL_POINTS {
            points.truncate(USUAL_POINTS);
            let warning =
                Warning::new("more", format!("only the newest {USUAL_POINTS} are listed"));
            cx.out.warning(&warning.with_hint("give a larger --limit"));
        }
        cx.out.result(&points, || {
            if points.is_empty() {
                cx.out.note("There is no such point");
                return Ok(());
            }
            let mut table = Table::new(&["POINT", "AT", "MACHINE", "CHANGED"]);
            for point in &points {
                let (shown, rest) =
                    point.changed.split_at(point.changed.len().min(MAX_NAMES_SHOWN));
                let changed = match rest.len() {
                    0 => shown.join(", "),
                    count => format!("{} and {count} more", shown.join(", ")),
                };
                table.row([&point.point, &point.at, &point.machine, &changed].map(Into::into));
            }
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}
