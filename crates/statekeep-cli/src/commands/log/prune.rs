use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{counted, size};

/// Remove the sealed segments that are older than the log's retain_days
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
    /// Also remove all but the newest N sealed segments
    #[arg(long, value_name = "N")]
    keep_segments: Option<usize>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let pruned = self.log.to_maintain(cx)?.1.prune(self.keep_segments)?;
        cx.out.result(&pruned, || {
            let segments = counted(pruned.removed.len() as u64, "sealed segment");
            cx.out.note(format_args!("Removed {segments}, freeing {}", size(pruned.bytes)));
            Ok(())
        })?;
        Ok(Status::SUCCESS)
    }
}
