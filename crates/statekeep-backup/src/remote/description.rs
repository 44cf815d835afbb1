//! Watching over the object that describes a remote.
//!
//! No push reads it, and yet a new machine can restore nothing without the wrapped key in it. So
//! each machine keeps a copy, to check the object against and to put it back.

use statekeep::Result;

use super::format::{DESCRIPTION, MAX_SMALL_BYTES};
use super::repository::{Repository, describe, undescribed};

impl Repository {
    fn copy_name(&self) -> String {
        format!("{}.format", self.id)
    }

    /// The first copy stays, since the object never changes.
    pub fn keep_description(&self) -> Result<()> {
        if self.app.remote_secret(&self.copy_name())?.is_some() {
            return Ok(());
        }
        let found = self.objects.get(DESCRIPTION, MAX_SMALL_BYTES)?;
        found.map_or(Ok(()), |it| self.app.keep_remote_secret(&self.copy_name(), &it.bytes))
    }

    /// For a remote whose head was just read, which shows that it is this one.
    pub fn check_description(&self) -> Result<()> {
        let found = self.objects.get(DESCRIPTION, MAX_SMALL_BYTES)?;
        let why = match (found, self.app.remote_secret(&self.copy_name())?) {
            (None, _) => "is missing",
            (Some(_), None) => return describe(&*self.objects).map(drop),
            (Some(found), Some(copy)) if found.bytes == copy => return Ok(()),
            (Some(_), Some(_)) => "was altered",
        };
        Err(undescribed(&*self.objects, why))
    }

    /// For a remote whose head was just written, likewise.
    pub fn put_back_description(&self) -> Result<()> {
        let Some(copy) = self.app.remote_secret(&self.copy_name())? else { return Ok(()) };
        match self.objects.get(DESCRIPTION, MAX_SMALL_BYTES)? {
            Some(found) if found.bytes == copy => Ok(()),
            found => {
                let version = found.map(|found| found.version);
                self.objects.swap(DESCRIPTION, copy, version.as_deref()).map(drop)
            }
        }
    }
}
