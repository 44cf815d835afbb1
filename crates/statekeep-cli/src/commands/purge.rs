use serde::Serialize;
use statekeep::Purged;

use super::archive::FinalStep;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::counted;

/// Remove the data of a held or archived store, leaving its id and audit log
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    step: FinalStep,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    status: statekeep::Status,
    #[serde(flatten)]
    purged: Purged,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let store = self.step.open(cx)?;
        let purged = store.purge(&self.step.confirm, self.step.reason.as_deref())?;
        let report = Report { status: store.status()?, purged };
        cx.out.result(&report, || {
            super::status::describe(cx, &report.status)?;
            let Purged { removed, left, .. } = &report.purged;
            cx.out.line(format!("Removed {}.", counted(removed.len() as u64, "file")))?;
            if !left.is_empty() {
                cx.out.line("Left these, which are secret or not the store's own:")?;
            }
            left.iter().try_for_each(|file| cx.out.line(format!("  {file}")))
        })?;
        Ok(Status::SUCCESS)
    }
}
