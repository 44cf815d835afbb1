use std::path::PathBuf;

use crate::commands::backup::at;
use crate::commands::backup::keys::Decrypt;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Put the secret files back
#[derive(clap::Args)]
pub struct Args {
    /// A file, a directory or s3://bucket/key; in a directory, the app's newest backup
    location: PathBuf,
    /// Replace the files that are there, keeping a copy of each among the secrets
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    decrypt: Decrypt,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let app = cx.app()?;
        let done = (self.decrypt.apply_or_ask(at(cx, &app, &self.location)?)?)
            .restore_credentials(self.replace)?;
        cx.out.result(&done, || {
            let lists = [
                ("Wrote", &done.restored),
                ("No change to", &done.unchanged),
                ("Kept replaced bytes in", &done.previous),
            ];
            for (words, paths) in lists {
                paths
                    .iter()
                    .for_each(|path| cx.out.note(format_args!("{words} {}", path.display())));
            }
            Ok(())
        })?;
        Ok(Status::SUCCESS)
    }
}
