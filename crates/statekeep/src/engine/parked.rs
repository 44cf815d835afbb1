//! Operations that are committed and cannot be published, set aside so as to block only their file.

use xxhash_rust::xxh3::xxh3_64;

use super::{Folder, Guard, recovery};
use crate::error::{Code, Error, Result};
use crate::format::journal::{self, Operation};
use crate::format::name::FileName;
use crate::platform::disk::{Case, SyncSite, is_temporary};

pub(super) fn park(folder: &Folder, name: &FileName, operations: &[Operation]) -> Result<()> {
    let mut bytes = Vec::new();
    journal::encode(operations, &mut bytes);
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    let (disk, directory) = (folder.disk(), folder.own("parked"));
    disk.reached(Case::Parked);
    (disk.replace(&directory.join(name.key()), &bytes, || Ok(())))
        .map_err(|error| error.with_code(Code::Io))?;
    disk.sync_entries_up_to(&directory, &folder.own_dir(), SyncSite::JournalEntry)
}

pub(super) fn any(folder: &Folder) -> Result<bool> {
    Ok(folder.disk().entries(&folder.own("parked"))?.iter().any(|(entry, _)| !is_temporary(entry)))
}

/// Publishes what can be published now, and gives the files that are still blocked.
pub(super) fn retry(folder: &Folder) -> Result<Vec<(Option<FileName>, Error)>> {
    let (disk, directory) = (folder.disk(), folder.own("parked"));
    let mut blocked = Vec::new();
    for (entry, _) in disk.entries(&directory)?.iter().filter(|(entry, _)| !is_temporary(entry)) {
        let path = directory.join(entry);
        let Some(content) = disk.read(&path, u64::MAX)? else { continue };
        let operations = (content.bytes.split_last_chunk())
            .filter(|(body, checksum)| xxh3_64(body).to_le_bytes() == **checksum)
            .and_then(|(body, _)| journal::decode(body));
        let Some(operations) = operations else {
            let error = Error::new(Code::Damaged, "an unfinished commit is damaged")
                .with_path(path)
                .with_hint("put the file back, or delete it to give the commit up");
            blocked.push((None, error));
            continue;
        };
        match recovery::replay(folder, &operations) {
            Ok(()) => drop(disk.remove_if_present(&path)?),
            Err(error) => blocked.push((operations.first().map(|op| op.name().clone()), error)),
        }
    }
    if disk.stat_if_present(&directory)?.is_some() {
        disk.sync_entry(&directory.join("any"))?;
    }
    Ok(blocked)
}

impl Guard<'_> {
    /// Refuses a file that has an unfinished commit ahead of it.
    pub fn check_free(&self, name: &FileName) -> Result<()> {
        let blocks = |blocked: &Option<FileName>| blocked.as_ref().is_none_or(|it| it == name);
        match self.parked.iter().find(|(blocked, _)| blocks(blocked)) {
            Some((_, error)) => Err(error.clone()),
            None => Ok(()),
        }
    }

    /// Refuses if this very file is known to have one.
    pub fn check_published(&self, name: impl Fn() -> FileName) -> Result<()> {
        let found = self.parked.iter().find(|(blocked, _)| *blocked == Some(name()));
        found.map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    /// For a purge, which has removed the parked operations along with their files.
    pub fn forget_parked(&mut self) {
        self.parked.clear();
        self.progress.parked = false;
    }

    /// Refuses if any file has.
    pub fn none_parked(&self) -> Result<()> {
        self.parked.first().map_or(Ok(()), |(_, error)| Err(error.clone()))
    }
}
