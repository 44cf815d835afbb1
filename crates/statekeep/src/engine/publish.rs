//! Getting files ready before the commit point, and changing them after it.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::in_place::overwrite;
use super::{Append, FileWrite, Folder, spool, stat_cache};
use crate::error::{Code, Error, IoContext, Result};
use crate::format::journal::{Digest, Payload};
use crate::format::name::FileName;
use crate::platform::disk::{Case, File, Open, Replaced, Signature, Staged, is_mount_point};
use crate::warning::Warning;

/// Few enough to leave the app most of a limit of 256 open files.
const MAX_OPEN_LOGS: usize = 16;
const MAX_REMEMBERED_DOCUMENTS: usize = 4096;
const MAX_RESERVED_AHEAD: u64 = 1 << 20;

pub(crate) fn outside_edit(folder: &Folder, path: PathBuf) -> Error {
    folder.disk().reached(Case::Conflict);
    Error::new(Code::Conflict, "another program changed the file during the commit")
        .with_path(path)
        .with_hint("nothing was applied; try again, and the change builds on theirs")
}

/// A document whose next content is ready.
pub(super) struct StagedDocument<'a> {
    write: &'a FileWrite,
    target: PathBuf,
    /// `None` if the file is to be removed, or written in place.
    sibling: Option<Staged<'a>>,
    /// The sibling's signature. It is not asked for among writes in quick succession.
    signature: Option<Signature>,
}

impl<'a> StagedDocument<'a> {
    pub fn stage(folder: &'a Folder, write: &'a FileWrite) -> Result<StagedDocument<'a>> {
        let (disk, path) = (folder.disk(), folder.file(&write.name));
        let Some(bytes) = &write.after else {
            return Ok(StagedDocument { write, target: path, sibling: None, signature: None });
        };
        let target = disk.follow_links(&path)?;
        let existing = disk.stat_untimed_if_present(&target)?;
        let Some(mut staged) = Staged::begin(disk, &target, existing.as_ref(), Open::CreateNew)?
        else {
            return Ok(StagedDocument { write, target, sibling: None, signature: None });
        };
        if write.hot {
            disk.reached(Case::HotWrite);
        }
        let file = staged.write(bytes, !write.hot).or_cannot("write", &target)?;
        let is_timed = write.before.as_ref().is_none_or(|before| before.stat.is_timed());
        let stat = is_timed.then(|| file.stat()).transpose().or_cannot("write", &target)?;
        let signature = stat.map(|stat| stat.signature);
        Ok(StagedDocument { write, target, sibling: Some(staged), signature })
    }

    /// Puts the new content in place. True if that was by overwriting, so a checkpoint is due.
    pub fn publish(
        self,
        folder: &Folder,
        published: &mut HashMap<FileName, (Signature, Digest)>,
    ) -> Result<bool> {
        let StagedDocument { write, target, sibling, signature } = self;
        let Some(bytes) = &write.after else {
            keep_late_edit(folder, write)?;
            if folder.disk().remove_if_present(&target)? {
                // The removal may have hit an edit that came after the last check. Without this
                // sync, a power cut could bring that edit back over later commits.
                folder.disk().sync_entry(&target)?;
            }
            return Ok(false);
        };
        if let Some(staged) = sibling
            && swap_in(folder, write, staged, &target)? == Replaced::Yes
        {
            if published.len() >= MAX_REMEMBERED_DOCUMENTS {
                published.clear();
            }
            // The rename changed `changed_ns`, so that field is left out of the comparison.
            match signature.map(|signature| Signature { changed_ns: 0, ..signature }) {
                Some(signature) => {
                    published.insert(write.name.clone(), (signature, Digest::of(bytes)))
                }
                None => published.remove(&write.name),
            };
            return Ok(false);
        }
        keep_late_edit(folder, write)?;
        overwrite(folder, &write.name, &target, bytes).map(|()| true)
    }
}

/// Puts the staged file in place. It prefers an exchange, which leaves the old file to be checked,
/// so that even an edit of the last instant is not lost.
fn swap_in(folder: &Folder, write: &FileWrite, staged: Staged, target: &Path) -> Result<Replaced> {
    let disk = folder.disk();
    if write.before.is_none() && disk.rename_new(&staged.path, target).is_ok() {
        staged.disown();
        return Ok(Replaced::Yes);
    }
    let exchanged = match disk.capabilities().exchange {
        true => disk.retrying(|| disk.exchange(&staged.path, target)),
        false => Err(ErrorKind::Unsupported.into()),
    };
    match exchanged {
        Ok(()) => disk.reached(Case::Exchanged),
        Err(error) if is_mount_point(&error) => return Ok(Replaced::OnlyInPlace),
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::NotFound) => {
            disk.reached(Case::RenamedWithoutExchange);
            let replaced = staged.rename_over_if(target, || keep_late_edit(folder, write))?;
            // The rename may have replaced an edit that came after the last check. Without this
            // sync, a power cut could bring that edit back over later commits.
            return disk.sync_entry(target).map(|()| replaced);
        }
        Err(error) => return Err(Error::io("replace", target, error)),
    }
    let displaced_path = staged.disown();
    if keep_if_edited(folder, write, &displaced_path)? {
        // If a power cut undid the exchange, recovery would take the edit for one made
        // after the commit.
        disk.sync_entry(target)?;
    }
    disk.remove_if_present(&displaced_path).map(|_| Replaced::Yes)
}

/// Checks once more for an outside edit, before a step that would destroy it unseen. The last check
/// was before the record's sync, which takes a while.
fn keep_late_edit(folder: &Folder, write: &FileWrite) -> Result<()> {
    if !write.is_unchanged(folder)? {
        keep_if_edited(folder, write, &folder.file(&write.name))?;
    }
    Ok(())
}

/// Sends the file at `path` to quarantine, unless it is what the write was built on.
fn keep_if_edited(folder: &Folder, write: &FileWrite, path: &Path) -> Result<bool> {
    if let Some(before) = &write.before
        && folder.disk().stat_if_holds(path, &before.bytes)?.is_some()
    {
        return Ok(false);
    }
    let Some(found) = folder.disk().read(path, u64::MAX)? else { return Ok(false) };
    folder.disk().reached(Case::Displaced);
    let copy = folder.quarantine().keep(&write.name, &found.bytes)?;
    folder.warn(
        Warning::new("displaced", "another program wrote the file at the instant of a commit")
            .with_path(folder.file(&write.name))
            .with_hint(format!("its version is kept in {}", copy.display())),
    );
    Ok(true)
}

/// The logs that this handle appended to most recently, the newest last.
#[derive(Default)]
pub(super) struct OpenLogs(Vec<OpenLog>);

struct OpenLog {
    name: FileName,
    path: PathBuf,
    file: Box<dyn File>,
    inode: u64,
    /// Whether inode numbers are stable here, so that an equal number proves that the name still
    /// leads to this file.
    is_reliable: bool,
    reserved_to: u64,
}

impl OpenLogs {
    /// Sets space aside, so that a full disk fails before the commit point.
    ///
    /// `now_at` is the file's name until the commit. Gives the file's inode and length.
    pub fn reserve(
        &mut self,
        folder: &Folder,
        append: &Append,
        now_at: &FileName,
    ) -> Result<(u64, u64)> {
        if append.before.is_none() {
            self.forget(&append.name);
            let (disk, path) = (folder.disk(), folder.file(&append.name));
            let target = disk.follow_links(&path)?;
            disk.open_disposable(&target, Open::Create).or_cannot("create", &path)?;
        }
        let log = self.open(folder, append, now_at)?;
        if let Some(Signature { inode, len, .. }) = append.before
            && inode == log.inode
            && len + append.lines.len() <= log.reserved_to
        {
            return Ok((inode, len));
        }
        let now = log.file.stat().or_cannot("append to", &log.path)?.signature;
        if append.before.map_or(now.len != 0, |before| before.inode != now.inode) {
            return Err(outside_edit(folder, log.path.clone()));
        }
        // If another program has appended meanwhile, our lines simply follow its own.
        let offset = append.before.map_or(0, |before| before.len);
        let (len, end) = (append.lines.len(), now.len + append.lines.len());
        if end > log.reserved_to {
            let ahead = (end + (now.len / 16).min(MAX_RESERVED_AHEAD)).next_multiple_of(4096);
            log.reserved_to = match log.file.reserve(now.len, ahead - now.len) {
                Ok(()) => ahead,
                Err(_) => log
                    .file
                    .reserve(now.len, len)
                    .map(|()| end)
                    .inspect_err(|_| folder.disk().reached(Case::NoRoomToAppend))
                    .or_cannot("append to", &log.path)?,
            };
        }
        Ok((now.inode, offset))
    }

    /// Appends the lines, and returns the file's signature afterwards.
    pub fn append(&mut self, folder: &Folder, append: &Append) -> Result<Signature> {
        let OpenLog { file, path, .. } = self.open(folder, append, &append.name)?;
        // Each write ends at a line's end, so that another program's append cannot land
        // inside a line.
        let mut held_back = Vec::new();
        spool::each_chunk(folder, &append.lines.payload(), |chunk| {
            let Some(last) = memchr::memrchr(b'\n', chunk) else {
                held_back.extend_from_slice(chunk);
                return Ok(());
            };
            let (lines, rest) = chunk.split_at(last + 1);
            let written = if held_back.is_empty() {
                file.append(lines)
            } else {
                held_back.extend_from_slice(lines);
                file.append(&held_back)
            };
            rest.clone_into(&mut held_back);
            written.or_cannot("append to", path)
        })?;
        let left = stat_cache::signature_after(folder.disk(), &**file, append.before)
            .or_cannot("append to", path)?;
        let offset = append.before.map_or(0, |before| before.len);
        if let Payload::Inline(ours) = append.lines.payload()
            && left.len != offset + ours.len() as u64
        {
            folder.step_out_of_line(path, offset, ours, left.len)?;
        }
        Ok(left)
    }

    fn open(&mut self, folder: &Folder, append: &Append, at: &FileName) -> Result<&mut OpenLog> {
        let found = self.0.iter().rposition(|log| log.name == append.name);
        let is_same = |log: &OpenLog| append.before.is_none_or(|before| before.inode == log.inode);
        let log = match found.map(|index| self.0.remove(index)).filter(is_same) {
            Some(log) => log,
            None => {
                let path = folder.file(at);
                let file = folder.disk().open(&path, Open::Append).or_cannot("append to", &path)?;
                let inode = file.stat().or_cannot("append to", &path)?.signature.inode;
                let (name, is_reliable) = (append.name.clone(), file.has_stable_inode());
                OpenLog { name, path, file, inode, is_reliable, reserved_to: 0 }
            }
        };
        if self.0.len() == MAX_OPEN_LOGS {
            self.0.remove(0);
        }
        Ok(self.0.push_mut(log))
    }

    pub fn forget(&mut self, name: &FileName) {
        self.0.retain(|log| log.name != *name);
    }

    /// Closes the logs whose inode numbers are not stable. Between commits a new file could take
    /// such a log's number, and the next lines would go to the old file.
    pub fn close_unreliable(&mut self) {
        self.0.retain(|log| log.is_reliable);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Takes back the empty files that a failed commit made.
    pub fn remove_created(&mut self, folder: &Folder, appends: &[Append]) {
        for append in appends.iter().filter(|append| append.before.is_none()) {
            self.forget(&append.name);
            let disk = folder.disk();
            if let Ok(target) = disk.follow_links(&folder.file(&append.name))
                && disk.stat(&target).is_ok_and(|stat| stat.signature.len == 0)
            {
                let _ = disk.remove_file(&target);
            }
        }
    }
}
