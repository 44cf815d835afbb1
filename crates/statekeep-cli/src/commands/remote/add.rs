use std::path::PathBuf;

use super::Access;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Make a remote for the store, or join one; `remote push` or `remote sync` then sends the data
#[derive(clap::Args)]
pub struct Args {
    /// s3://bucket/prefix/, or a folder on another disk
    location: PathBuf,
    /// For several machines, which each write and then merge with `remote sync`
    #[arg(long)]
    two_way: bool,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let remote = self.access.remote(&cx.app()?, Some(&self.location))?;
        let added = if self.two_way { remote.add_two_way() } else { remote.add() }?;
        cx.out.result(&added, || {
            let verb = if added.created { "Made" } else { "Joined" };
            let kind = if added.encrypted { "an encrypted" } else { "an unencrypted" };
            cx.out.note(format_args!("{verb} {kind} remote at {}", added.location));
            if added.created && added.encrypted {
                cx.out.note("Keep its key away from this machine too: nothing restores without it");
            }
            if self.two_way {
                cx.out.note(cx.out.completed("`statekeep remote sync` merges this store with it"));
            } else if added.point.is_none() {
                cx.out.note(cx.out.completed("`statekeep remote push` sends the first point"));
            }
            Ok(())
        })?;
        Ok(Status::SUCCESS)
    }
}
