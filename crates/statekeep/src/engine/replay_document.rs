//! Recovery of one document. The journal's version is written, unless a person has edited
//! the file since.

use super::in_place::{overwrite, overwritten_contents};
use super::renames::warn_of_edit;
use super::{FileWrite, Folder, spool};
use crate::error::Result;
use crate::format::journal::{Digest, Operation};
use crate::format::name::FileName;
use crate::platform::disk::{Case, Content, Open, Replaced, SyncSite, temporary_for};
use crate::warning::Warning;

/// How a file's content compares with the journal's records.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Ours,
    /// What a power cut leaves: an empty file, NULs, or part of a journalled write.
    Remnant,
    /// Content that one of the records replaced.
    Earlier,
    Edited,
}

/// Every version of the file that the records replaced or wrote. `None` means that
/// there was no file.
struct Images {
    before: Vec<Option<Digest>>,
    after: Vec<Option<Vec<u8>>>,
    hot: bool,
    /// The old bytes, if the file was being written in place.
    overwritten: Vec<Content>,
}

pub(super) fn replay(folder: &Folder, name: &FileName, operations: &[Operation]) -> Result<()> {
    let (disk, path) = (folder.disk(), folder.file(name));
    let images = Images::gather(folder, name, operations)?;
    let ours = images.after.last().and_then(Option::as_deref);
    let target = disk.follow_links(&path)?;

    // A writer that died right after an exchange left the displaced file here, without checking it
    // for an outside edit.
    let temporary = temporary_for(&target);
    if let Some(left) = disk.read(&temporary, u64::MAX)? {
        if images.judge(Some(&left.bytes), true) == Verdict::Edited {
            let copy = folder.quarantine().keep(name, &left.bytes)?;
            let message = "a crash left another version beside the file: a write that was never \
                           committed, or another program's at the instant of a commit";
            let hint = format!("it is kept in {}", copy.display());
            folder.warn(Warning::new("recovered", message).with_path(&path).with_hint(hint));
        }
        disk.remove_if_present(&temporary)?;
    }

    let content = disk.read(&path, u64::MAX)?;
    let found = images.judge(content.as_ref().map(|content| &content.bytes[..]), images.hot);
    match found {
        Verdict::Ours => {}
        Verdict::Remnant => disk.reached(Case::DocumentWasRemnant),
        Verdict::Earlier => disk.reached(Case::DocumentWasEarlier),
        Verdict::Edited => disk.reached(Case::DocumentWasEdited),
    }
    if found == Verdict::Edited && !name.is_own() {
        let hint = match ours {
            Some(ours) => {
                format!(
                    "the commit's version is in {}",
                    folder.quarantine().keep(name, ours)?.display()
                )
            }
            None => "the commit had removed it".to_owned(),
        };
        warn_of_edit(folder, name, &hint)?;
    } else if let Some(ours) = ours {
        // Even bytes that look right are written again, since a failed sync may have left them in
        // memory only. If someone edits the file meanwhile, this attempt fails and the next one
        // sees the edit.
        let write = FileWrite { name: name.clone(), before: content, after: None, hot: false };
        let last_check = || write.check_unchanged(folder);
        if disk.replace_by_rename(Open::CreateNew, &target, ours, last_check)?
            == Replaced::OnlyInPlace
        {
            overwrite(folder, name, &target, ours)?;
        }
    } else {
        disk.remove_if_present(&path)?;
    }
    if matches!(found, Verdict::Earlier | Verdict::Remnant) && !name.is_own() {
        folder.warn(
            Warning::new("recovered", "a commit that a crash had interrupted is now in the file")
                .with_path(&path)
                .with_hint("if you had put the earlier content back by hand, do so again"),
        );
    }
    folder.sync_document(name)?;
    if disk.stat_if_present(crate::platform::disk::parent_of(&target))?.is_some() {
        disk.sync_entries_up_to(&target, &folder.path, SyncSite::CheckpointedEntry)?;
    }
    Ok(())
}

impl Images {
    fn gather(folder: &Folder, name: &FileName, operations: &[Operation]) -> Result<Images> {
        let overwritten = overwritten_contents(folder, name)?;
        let mut images = Images { before: Vec::new(), after: Vec::new(), hot: false, overwritten };
        for operation in operations {
            let Operation::Write { before, after, hot, .. } = operation else { continue };
            let mut bytes = Vec::new();
            if let Some(payload) = after {
                spool::check(folder, payload)?;
                spool::each_chunk(folder, payload, |chunk| {
                    bytes.extend_from_slice(chunk);
                    Ok(())
                })?;
            }
            images.before.push(*before);
            images.after.push(after.map(|_| bytes));
            images.hot |= hot;
        }
        Ok(images)
    }

    /// With `unsynced`, the file may have been renamed into place before its bytes were durable, so
    /// it may be missing or torn.
    fn judge(&self, found: Option<&[u8]>, unsynced: bool) -> Verdict {
        if self.after.last().is_some_and(|ours| ours.as_deref() == found) {
            return Verdict::Ours;
        }
        if self.before.contains(&found.map(Digest::of))
            || self.after.iter().any(|image| image.as_deref() == found)
        {
            return Verdict::Earlier;
        }
        let Some(found) = found else {
            return if unsynced { Verdict::Remnant } else { Verdict::Edited };
        };
        let is_made_of = |image: &Vec<u8>| {
            found.iter().enumerate().all(|(index, byte)| {
                *byte == 0
                    || image.get(index) == Some(byte)
                    || self.overwritten.iter().any(|old| old.bytes.get(index) == Some(byte))
            })
        };
        let may_be_torn = unsynced || !self.overwritten.is_empty();
        if found.iter().all(|byte| *byte == 0)
            || may_be_torn && self.after.iter().flatten().any(is_made_of)
        {
            return Verdict::Remnant;
        }
        Verdict::Edited
    }
}
