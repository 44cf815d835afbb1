use statekeep_protocol::replies::Listed;

use super::Masking;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::Table;

/// List the keys that files define, and the layer that each value comes from
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    masking: Masking,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let listing = Listed::all(&cx.app()?.env()?, self.masking.reveal);
        cx.out.result(&listing, || {
            if listing.is_empty() {
                cx.out.note("No file defines a key. Add one with `statekeep env set KEY`.");
                return Ok(());
            }
            let mut table = Table::new(&["KEY", "LAYER", "VALUE"]);
            for (key, listed) in &listing {
                table.row([key.into(), (&listed.layer).into(), (&listed.value).into()]);
            }
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}
