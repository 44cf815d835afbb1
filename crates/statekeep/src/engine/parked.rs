//! Operations that are committed but could not be published. They are set aside, so that they block
//! only their own files.
//!
//! A plan that does not fit a format 1 record is journalled as two ordinary writes: one parks the
//! plan, and one raises the store's format. Only a recovery carries those writes out. So a
//! release that knows only format 1 can share the store, and after a crash it refuses the store
//! with `too_new`.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::renames::{self, Occasion};
use super::{Folder, Guard, recovery};
use crate::error::{Code, Error, Result};
use crate::format::envelope::{self, Need};
use crate::format::journal::{self, Operation, Payload};
use crate::format::name::FileName;
use crate::platform::disk::{Case, SyncSite, fold, is_temporary};

/// The files that wait for parked operations, and why. `None` stands for every file.
#[derive(Clone, Default)]
pub(crate) struct Blocked(Vec<(Option<FileName>, Error)>);

/// Wraps a plan that does not fit a format 1 record in two writes that do.
pub(super) struct Wrapper {
    name: FileName,
    raised_identity: Option<Vec<u8>>,
}

impl Wrapper {
    pub fn new(folder: &Folder) -> Result<Wrapper> {
        let name = FileName::own(&format!("parked/{:016x}.json", folder.disk().random() as u64));
        Ok(Wrapper { name, raised_identity: identity_with_need(folder, true)? })
    }

    pub fn encode(&self, operations: &[Operation], out: &mut Vec<u8>) {
        let plan = encode(operations);
        let identity = self.raised_identity.as_ref().map(|bytes| (FileName::identity(), bytes));
        let writes =
            [(self.name.clone(), &plan)].into_iter().chain(identity).map(|(name, bytes)| {
                Operation::Write {
                    name,
                    before: None,
                    after: Some(Payload::Inline(bytes)),
                    hot: false,
                }
            });
        journal::encode(&writes.collect::<Vec<_>>(), out);
    }
}

/// The parked file's name and bytes, if a record's operations are a [`Wrapper`]'s.
pub(super) fn unwrap<'a>(operations: &[Operation<'a>]) -> Option<(FileName, &'a [u8])> {
    match operations.first()? {
        Operation::Write { name, after: Some(Payload::Inline(plan)), .. }
            if name.sibling("") == FileName::own("parked/") =>
        {
            Some((name.clone(), plan))
        }
        _ => None,
    }
}

/// Parks a wrapped plan, for `retry` to publish.
pub(super) fn park_plan(folder: &Folder, name: &FileName, plan: &[u8]) -> Result<()> {
    save(folder, &folder.file(name), plan)?;
    // If this fails, an older release still refuses the store's writes, though with `damaged` and
    // not `too_new`.
    let _ = set_need(folder, true);
    Ok(())
}

pub(super) fn park(folder: &Folder, name: &FileName, operations: &[Operation]) -> Result<()> {
    folder.disk().reached(Case::Parked);
    save(folder, &folder.own("parked").join(name.key()), &encode(operations))
}

fn encode(operations: &[Operation]) -> Vec<u8> {
    let mut bytes = Vec::new();
    journal::encode(operations, &mut bytes);
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

fn save(folder: &Folder, path: &Path, bytes: &[u8]) -> Result<()> {
    let disk = folder.disk();
    disk.replace(path, bytes, || Ok(())).map_err(|error| error.with_code(Code::Io))?;
    disk.sync_entries_up_to(&folder.own("parked"), &folder.own_dir(), SyncSite::JournalEntry)
}

fn identity_with_need(folder: &Folder, is_needed: bool) -> Result<Option<Vec<u8>>> {
    let identity = folder.disk().read(&folder.file(&FileName::identity()), envelope::LIMIT)?;
    Ok(identity.and_then(|it| envelope::with_need(&it.bytes, Need::UnfinishedPlan, is_needed)))
}

fn set_need(folder: &Folder, is_needed: bool) -> Result<()> {
    let Some(bytes) = identity_with_need(folder, is_needed)? else { return Ok(()) };
    (folder.disk().replace(&folder.file(&FileName::identity()), &bytes, || Ok(())))
        .map_err(|error| error.with_code(Code::Io))
}

pub(super) fn any(folder: &Folder) -> Result<bool> {
    Ok(folder.disk().entries(&folder.own("parked"))?.iter().any(|(entry, _)| !is_temporary(entry)))
}

/// Durably removes what a killed `save` left, which may hold records that are deleted later.
pub(super) fn remove_temporary(folder: &Folder) -> Result<()> {
    let (disk, directory) = (folder.disk(), folder.own("parked"));
    for (entry, _) in disk.entries(&directory)?.iter().filter(|(entry, _)| is_temporary(entry)) {
        disk.remove_if_present(&directory.join(entry))?;
    }
    match disk.stat_if_present(&directory)? {
        Some(_) => disk.sync_entry(&directory.join("any")),
        None => Ok(()),
    }
}

/// Publishes what can be published now, and gives the files that are still blocked.
pub(super) fn retry(folder: &Folder) -> Result<Blocked> {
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
        match publish(folder, &path, &operations) {
            Ok(()) => drop(disk.remove_if_present(&path)?),
            Err(error) => {
                let names = operations.iter().flat_map(Operation::names);
                blocked.extend(names.map(|name| (Some(name.clone()), error.clone())));
            }
        }
    }
    // This also makes the removals above durable.
    remove_temporary(folder).map(|()| Blocked(blocked))
}

fn publish(folder: &Folder, path: &Path, operations: &[Operation]) -> Result<()> {
    // Whoever saved this stage may have died before it was durable.
    folder.disk().sync_entry(path)?;
    renames::vacate(folder, operations)?;
    if renames::stages_overlap(operations) {
        folder.disk().reached(Case::StageRecorded);
        folder.update_notes(operations)?;
        save(folder, path, &encode(&second_stage(operations)))?;
    }
    renames::fill(folder, operations, Occasion::Recovery)?;
    for (_, of_one_file) in recovery::by_file(operations.iter().cloned()) {
        recovery::replay(folder, &of_one_file)?;
    }
    folder.update_notes(operations)?;
    set_need(folder, false)
}

pub(super) fn second_stage<'a>(operations: &[Operation<'a>]) -> Vec<Operation<'a>> {
    operations.iter().filter(|operation| !operation.is_first_stage()).cloned().collect()
}

impl Blocked {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Refuses a file that has a parked operation, under any letter case. The operation may have
    /// removed the file, and the disk then cannot tell which spellings are the same file.
    pub fn check_free(&self, name: &FileName) -> Result<()> {
        self.refuse(|blocked| blocked.is_none_or(|it| fold(it.as_str()) == fold(name.as_str())))
    }

    /// Refuses only if exactly this name has a parked operation.
    pub fn check_published(&self, name: impl Fn() -> FileName) -> Result<()> {
        self.refuse(|blocked| blocked == Some(&name()))
    }

    /// Refuses if any file has a parked operation.
    pub fn check_none(&self) -> Result<()> {
        self.refuse(|_| true)
    }

    fn refuse(&self, is_meant: impl Fn(Option<&FileName>) -> bool) -> Result<()> {
        let found = self.0.iter().find(|(blocked, _)| is_meant(blocked.as_ref()));
        found.map_or(Ok(()), |(_, error)| Err(error.clone()))
    }
}

impl Guard<'_> {
    pub fn blocked(&self) -> &Blocked {
        &self.blocked
    }

    /// Gives up the parked operations, for a purge, which is about to remove their files.
    pub fn discard_parked(&mut self) -> Result<()> {
        let folder = &self.engine.folder;
        folder.disk().remove_tree(&folder.own("parked"))?;
        folder.disk().sync_entry(&folder.own("parked"))?;
        (self.blocked, self.progress.parked) = (Blocked::default(), false);
        self.start_afresh()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parked_file_is_blocked_in_every_spelling() {
        let name = |name| FileName::document(name).unwrap();
        let blocked = Blocked(vec![(Some(name("Plain")), Error::invalid("parked"))]);
        assert!(blocked.check_free(&name("plain")).is_err());
        assert!(blocked.check_free(&name("other")).is_ok());
    }
}
