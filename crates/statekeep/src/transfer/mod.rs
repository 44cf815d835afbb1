//! Taking a store's files out at one moment, and putting others in their place.
//!
//! This is what a backup tool needs from the inside of a store. To make backups, use the
//! `statekeep-backup` crate, which builds on it.

mod copies;
mod cut;
pub(crate) mod import;
mod listing;
mod local_values;
mod pin;
pub(crate) mod replication;
mod restoration;
mod scratch;
mod secrets;
mod sorting;
mod survey;
#[cfg(test)]
mod tests;

pub use crate::platform::disk::{sync_file, sync_folder};
pub use cut::Cut;
pub use listing::{Entry, EntryKind};
pub use pin::PinnedFile;
pub use restoration::Restoration;
pub use secrets::{SecretArea, SecretPlaces};

use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::error::{Error, Result};
use crate::format::envelope;
use crate::platform::disk::{nanoseconds, timestamp};
use crate::store::{Plan, State, Store};
use crate::warning::Warning;

impl App {
    /// The app's name, or `None` for [`App::unnamed`].
    pub fn given_name(&self) -> Option<&str> {
        self.declared_name()
    }

    /// Reports through the app's channel for warnings.
    pub fn warn(&self, warning: Warning) {
        self.warnings().emit(warning);
    }
}

impl Store {
    /// Durably adds an entry to the audit log, if the store is active and may be written.
    ///
    /// It works on an inspected store too, and otherwise fails as [`Store::transaction`] does.
    pub fn audit_transfer(&self, action: &str, target: &str) -> Result<()> {
        if self.state()?.is_none() || !self.engine().is_some_and(|engine| engine.may_write()) {
            return Ok(());
        }
        let (mut locked, state) = self.lock_for_upkeep(self.folder().lock_timeout)?;
        if state != State::Active {
            return Ok(());
        }
        let mut plan = Plan::default();
        locked.plan_audit(&mut plan, action, None, Some(target))?;
        locked.commit(&mut plan)
    }

    /// Has [`App::doctor`] report that a backup which nobody was watching failed, until one succeeds.
    ///
    /// It fails with `io` or `disk_full` if the note cannot be written.
    pub fn note_failed_backup(&self, cause: &Error) -> Result<()> {
        let at = timestamp(nanoseconds(self.disk().now()));
        let note = envelope::encode(&FailedBackup { at, message: cause.to_string() });
        let _locked = self.lock_in_any_state()?;
        self.disk().replace(&self.folder().own(FailedBackup::FILE), &note, || Ok(()))
    }

    pub(crate) fn failed_backup(&self) -> Result<Option<FailedBackup>> {
        let path = self.folder().own(FailedBackup::FILE);
        let content = self.disk().read(&path, envelope::LIMIT)?;
        content.map(|content| envelope::decode(&content.bytes, &path)).transpose()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FailedBackup {
    pub at: String,
    pub message: String,
}

impl FailedBackup {
    const FILE: &str = "backup.failed.json";
}
