use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::counted;

/// Move damaged lines to quarantine, keep the records in them, and accept outside changes
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (_, log) = self.log.to_maintain(cx)?;
        let repaired = log.repair()?;
        cx.out.result(&repaired, || {
            cx.out.note(format_args!(
                "{}: took out {}, salvaged {}, and accepted {}",
                log.path().display(),
                counted(repaired.damaged_lines, "damaged line"),
                counted(repaired.salvaged, "record"),
                counted(repaired.accepted, "outside change"),
            ));
            for copy in &repaired.quarantined {
                cx.out.note(format_args!("The damaged lines are in {copy}"));
            }
            Ok(())
        })?;
        Ok(Status::SUCCESS)
    }
}
