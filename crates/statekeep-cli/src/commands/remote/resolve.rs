use statekeep::Side;
use statekeep_backup::remote::Remote;

use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Settle a conflict for one side; the next sync sends any change
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("side").required(true))]
pub struct Args {
    /// Its id in `remote conflicts`
    id: String,
    /// Keep what this machine had
    #[arg(long, group = "side")]
    mine: bool,
    /// Keep what the other machine had published
    #[arg(long, group = "side")]
    theirs: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (keep, whose) =
            if self.mine { (Side::Mine, "this") } else { (Side::Theirs, "the other") };
        let conflict = Remote::of(&cx.app()?).resolve(self.id.trim(), keep)?;
        let note = format!("Kept {whose} machine's side in {}", conflict.name);
        cx.out.done(&conflict, note).map(|()| Status::SUCCESS)
    }
}
