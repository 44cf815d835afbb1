use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::size;

/// Compress a log to NAME.jsonl.zst; it is read as before, and any change unpacks it
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (_store, log) = self.log.to_maintain(cx)?;
        let packed = cx.out.spinning("packing", || log.pack())?;
        let (bytes, freed) = (size(packed.bytes), size(packed.freed_bytes));
        cx.out.done(&packed, format_args!("{} takes {bytes}, freeing {freed}", packed.packed))?;
        Ok(Status::SUCCESS)
    }
}
