use std::path::PathBuf;

use statekeep_backup::Backups;

use super::keys::Decrypt;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, Table, size};

/// List the backups at a location, newest first
#[derive(clap::Args)]
pub struct Args {
    /// A file, a directory or s3://bucket/key
    location: PathBuf,
    #[command(flatten)]
    decrypt: Decrypt,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let backups = self.decrypt.apply(Backups::at(&cx.app()?, &self.location)?)?.list()?;
        cx.out.result(&backups, || {
            if backups.is_empty() {
                cx.out.note("There is no backup here");
                return Ok(());
            }
            let mut table = Table::new(&["NAME", "CREATED", "STORE", "FILES", "SIZE", ""]);
            for backup in &backups {
                let is_unread = backup.encrypted && backup.files == 0;
                table.row([
                    backup.name.as_str().into(),
                    backup.created_at.as_str().into(),
                    backup.id.as_deref().unwrap_or("-").into(),
                    if is_unread { "-".into() } else { backup.files.to_string().into() },
                    size(backup.bytes).into(),
                    Cell::styled(if backup.encrypted { "encrypted" } else { "" }, FAINT),
                ]);
            }
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}
