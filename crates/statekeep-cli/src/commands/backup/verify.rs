use std::path::PathBuf;

use super::keys::Decrypt;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::counted;

/// Read a whole backup and check every hash in it
#[derive(clap::Args)]
pub struct Args {
    /// A file, a directory or s3://bucket/key; in a directory, the store's newest backup
    location: PathBuf,
    #[command(flatten)]
    decrypt: Decrypt,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let app = cx.app()?;
        let backup = self.decrypt.apply_or_ask(super::at(cx, &app, &self.location)?)?.verify()?;
        cx.out.result(&backup, || {
            let of = backup.id.as_ref().map_or(String::new(), |id| format!(" of the store {id}"));
            let (files, at) = (counted(backup.files, "file"), &backup.created_at);
            cx.out.line(format!("{} is whole: {files}{of}, from {at}", backup.location))
        })?;
        Ok(Status::SUCCESS)
    }
}
