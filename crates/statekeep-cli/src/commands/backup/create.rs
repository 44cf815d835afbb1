use std::num::NonZeroUsize;
use std::path::PathBuf;

use statekeep_backup::Backups;

use super::keys::Encrypt;
use crate::context::Context;
use crate::exit::Outcome;

/// Back up the data directory as it is at one moment, without its secret files
#[derive(clap::Args)]
pub struct Args {
    /// A file, a directory or s3://bucket/key; in a directory, the backup gets a dated name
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
        let backups = self.encrypt.apply(super::at(cx, &app, &self.location)?, cx)?;
        let created = self.keep.into_iter().fold(backups, Backups::keep).create(&app.inspect()?)?;
        super::report_created(cx, &created)
    }
}
