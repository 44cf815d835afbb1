use std::num::NonZeroUsize;
use std::path::PathBuf;

use statekeep_backup::Backups;

use crate::commands::backup::keys::Encrypt;
use crate::commands::backup::{at, report_created};
use crate::context::Context;
use crate::exit::Outcome;

/// Back up the config directory and the secret files among the data
#[derive(clap::Args)]
pub struct Args {
    /// A file, a directory or s3://bucket/key, with no data backup beside it
    location: PathBuf,
    /// Afterwards, remove all but this many of the store's dated backups in the directory
    #[arg(long, value_name = "N")]
    keep: Option<NonZeroUsize>,
    #[command(flatten)]
    encrypt: Encrypt,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let app = cx.app()?;
        let backups = self.encrypt.apply_or_ask(at(cx, &app, &self.location)?, cx)?;
        let created = self
            .keep
            .into_iter()
            .fold(backups, Backups::keep)
            .create_credentials(&app.inspect()?)?;
        report_created(cx, &created)
    }
}
