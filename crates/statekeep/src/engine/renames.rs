//! Renames, removals and staged files, before and after the commit point.
//!
//! They are published in two stages, each safe to interrupt and repeat. The first vacates names,
//! and the second fills them. If a file is renamed to a name that the plan vacates, it waits under
//! a temporary name between the stages.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::fingerprint::{Likeness, likeness};
use super::publish::outside_edit;
use super::replacement::Replacement;
use super::{Folder, Plan, Staging};
use crate::error::{Code, Error, IoContext, Result};
use crate::format::journal::{Fingerprint, Operation};
use crate::format::name::FileName;
use crate::platform::disk::{
    Case, File, Kind, Open, SyncSite, directories_up_to, parent_of, temporary_named,
};
use crate::warning::Warning;

/// Long enough for a shell's `>>` to close the file again.
const BRIEF_USE: Duration = Duration::from_millis(50);

/// Whether operations are published by their own commit, or by a recovery.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    Commit,
    Recovery,
}

/// Makes the staged files durable, and gives the plan's renames and removals as operations.
pub(super) fn stage(folder: &Folder, plan: &mut Plan) -> Result<Vec<Operation<'static>>> {
    let (disk, vacated) = (folder.disk(), plan.vacated_set());
    // An ordinary write builds on the file that has the name now. If the plan vacates that name,
    // the write must become a staged file instead.
    let mut staging = Staging::default();
    let late: Vec<_> = plan.writes.extract_if(.., |write| vacated.contains(&write.name)).collect();
    for (name, bytes) in late.into_iter().filter_map(|write| Some((write.name, write.after?))) {
        let mut staged = staging.begin(folder, &folder.file(&name))?;
        staged.write(&bytes)?;
        plan.install(name, staged, None);
    }
    let (mut operations, mut folders) = (Vec::new(), Folders::default());
    for (name, removed) in &plan.removals {
        operations.push(Operation::Remove { name: name.clone(), removed: *removed });
    }
    for rename in &plan.renames {
        let (mut from, name, moved) = (rename.from.clone(), rename.to.clone(), rename.moved);
        disk.create_dirs(parent_of(&folder.file(&name)))?;
        if vacated.contains(&name) {
            let waiting = name.sibling(&temporary_named(&format!("{:032x}", disk.random())));
            let from = std::mem::replace(&mut from, waiting.clone());
            operations.push(Operation::Rename { name: waiting, from, moved, replaces: None });
        }
        operations.push(Operation::Rename { name, from, moved, replaces: None });
    }
    for install in &mut plan.installs {
        install.staged.sync()?;
        let (name, path) = (install.name.clone(), install.staged.path());
        folders.add(folder, path);
        let from = name.sibling(&path.file_name().unwrap_or_default().to_string_lossy());
        let (moved, replaces) = (Some(install.staged.fingerprint()?), install.replaces);
        operations.push(Operation::Rename { name, from, moved, replaces });
    }
    folders.sync(folder, SyncSite::StagedEntry).map(|()| operations)
}

/// Refuses to take a file from under a program that is writing it, whose later bytes would be lost.
pub(super) fn check_unused(folder: &Folder, plan: &Plan) -> Result<()> {
    let is_file = |removed: &Option<_>| removed.is_some_and(|it| it != Fingerprint::LINK);
    let removed = plan.removals.iter().filter(|it| is_file(&it.1)).map(|(name, _)| name);
    let replaced = plan.installs.iter().filter_map(|it| it.replaces.map(|_| &it.name));
    let taken = removed.chain(replaced).chain(plan.renames.iter().map(|rename| &rename.from));
    let files: Vec<_> = taken.filter(|name| !name.is_own()).map(|name| folder.file(name)).collect();
    folder.disk().await_writers(&files, BRIEF_USE, || Ok(false))
}

/// Refuses, before the commit point, what could not be published after it.
pub(super) fn check(folder: &Folder, plan: &Plan) -> Result<()> {
    let vacated = plan.vacated_set();
    let removals = plan.removals.iter().map(|(name, removed)| (name, *removed));
    let sources = plan.renames.iter().map(|rename| (&rename.from, rename.moved));
    for (name, expected) in removals.chain(sources).filter(|(name, _)| !name.is_own()) {
        check_movable(folder, &folder.file(name))?;
        let expected = expected.filter(|it| *it != Fingerprint::LINK);
        expected.map_or(Ok(()), |expected| check_is(folder, name, Some(expected)))?;
    }
    for rename in plan.renames.iter().filter(|rename| !vacated.contains(&rename.to)) {
        check_movable(folder, &folder.file(&rename.to))?;
        check_is(folder, &rename.to, None)?;
    }
    for install in plan.installs.iter().filter(|install| !vacated.contains(&install.name)) {
        check_movable(folder, &folder.disk().follow_links(&folder.file(&install.name))?)?;
        check_is(folder, &install.name, install.replaces)?;
    }
    Ok(())
}

fn check_is(folder: &Folder, name: &FileName, expected: Option<Fingerprint>) -> Result<()> {
    let path = folder.file(name);
    match (folder.disk().open_regular(&path, Open::Read)?, expected) {
        (None, None) => Ok(()),
        (Some(file), Some(expected)) if likeness(&*file, expected, &path)? != Likeness::Other => {
            Ok(())
        }
        _ => Err(outside_edit(folder, path)),
    }
}

/// Fails if a rename to or from `path` cannot work: its folder is read-only, or it is
/// a mount point.
pub(crate) fn check_movable(folder: &Folder, path: &Path) -> Result<()> {
    let (disk, parent) = (folder.disk(), parent_of(path));
    disk.check_writable(parent).or_cannot("change the folder", parent)?;
    let mount_of = |path| disk.mount_of(path).if_present("look at", path);
    let is_link = disk.read_link(path).or_cannot("look at", path)?.is_some();
    if !is_link && mount_of(path)?.is_some_and(|own| mount_of(parent).ok() != Some(Some(own))) {
        return Err(Error::new(Code::Io, "the file is a mount point, so it cannot be moved")
            .with_path(path)
            .with_hint("mount its folder instead"));
    }
    Ok(())
}

impl Folder {
    /// Whether a file can move from one real path to another without being copied.
    pub fn can_rename(&self, from: &Path, to: &Path) -> Result<bool> {
        let mount_of = |path| self.disk().mount_of(path).if_present("look at", path);
        // The target's folders may not exist yet.
        let mut above = to.ancestors().skip(1).map(mount_of).filter_map(Result::transpose);
        Ok(mount_of(parent_of(from))? == above.next().transpose()?)
    }
}

/// Whether the second stage fills a name that the first stage uses. If so, repeating the first
/// stage would mistake the new file for the old one, so the end of that stage must be recorded.
pub(super) fn stages_overlap(operations: &[Operation]) -> bool {
    let (first, second): (Vec<_>, Vec<_>) = operations.iter().partition(|it| it.is_first_stage());
    let touched: BTreeSet<_> = first.iter().flat_map(|operation| operation.names()).collect();
    second.iter().any(|operation| touched.contains(operation.name()))
}

/// Durably publishes the renames and staged files of a plan that has no record.
pub(super) fn take_steps(folder: &Folder, plan: &Plan) -> Result<()> {
    let (disk, mut folders) = (folder.disk(), BTreeSet::new());
    for rename in &plan.renames {
        let (from, to) = (folder.file(&rename.from), folder.file(&rename.to));
        disk.retrying(|| disk.rename_new(&from, &to)).or_cannot("rename", &from)?;
        folders.extend([&from, &to].map(|path| parent_of(path).to_owned()));
    }
    for install in &plan.installs {
        let to = folder.file(&install.name);
        match disk.retrying(|| disk.rename_new(install.staged.path(), &to)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            renamed => renamed.or_cannot("create", &to)?,
        }
    }
    Folders(folders).sync(folder, SyncSite::ReplacedEntry)
}

/// Durably publishes the first stage: removals, and renames that vacate a name.
pub(super) fn vacate(folder: &Folder, operations: &[Operation]) -> Result<()> {
    let mut folders = Folders::default();
    for operation in operations.iter().filter(|operation| operation.is_first_stage()) {
        match operation {
            Operation::Remove { name, removed } => remove(folder, name, *removed)?,
            Operation::Rename { name, from, moved, .. } => rename(folder, from, name, *moved)?,
            Operation::Write { .. } | Operation::Append { .. } => {}
        }
        operation.names().for_each(|name| folders.add(folder, &folder.file(name)));
    }
    folders.sync(folder, SyncSite::VacatedEntry)
}

/// Durably publishes the second stage's renames. The caller does the writes and appends.
pub(super) fn fill(folder: &Folder, operations: &[Operation], occasion: Occasion) -> Result<()> {
    let mut folders = Folders::default();
    for operation in operations.iter().filter(|operation| !operation.is_first_stage()) {
        let Operation::Rename { name, from, moved, replaces } = operation else { continue };
        let target = folder.disk().follow_links(&folder.file(name))?;
        let staged = target.with_file_name(from.last_step());
        folders.add(folder, &target);
        let len = moved.map(|moved| moved.len);
        let replacement = Replacement { folder, name, staged, target, len };
        let is_due = folder.disk().stat_if_present(&replacement.staged)?.is_some();
        if occasion == Occasion::Recovery {
            replacement.resolve_set_aside(is_due)?;
        }
        if is_due {
            replacement.publish(*replaces, occasion)?;
        } else if let Some(moved) = moved.filter(|_| !name.is_own()) {
            replacement.warn_if_lost(moved, *replaces)?;
        }
    }
    folders.sync(folder, SyncSite::FilledEntry)
}

fn remove(folder: &Folder, name: &FileName, removed: Option<Fingerprint>) -> Result<()> {
    let (disk, path) = (folder.disk(), folder.file(name));
    if name.is_own() && disk.stat_if_present(&path)?.is_some_and(|it| it.kind == Kind::Directory) {
        return disk.remove_tree(&path);
    }
    let is_the_link = removed == Some(Fingerprint::LINK)
        && disk.read_link(&path).or_cannot("look at", &path)?.is_some();
    if let Some(removed) = removed.filter(|_| !is_the_link)
        && let Some(file) = disk.open_regular(&path, Open::Read)?
    {
        match likeness(&*file, removed, &path)? {
            Likeness::Same => {}
            Likeness::GrownFrom(len) => displace(folder, name, &*file, len)?,
            Likeness::Other => return warn_of_edit(folder, name, "the commit had removed it"),
        }
    }
    disk.remove_if_present(&path).map(drop)
}

fn rename(
    folder: &Folder,
    from: &FileName,
    to: &FileName,
    moved: Option<Fingerprint>,
) -> Result<()> {
    let (disk, source, target) = (folder.disk(), folder.file(from), folder.file(to));
    if disk.stat_if_present(&source)?.is_none() {
        return Ok(());
    }
    // The target was free at the commit. So a file there means that the rename is done, unless the
    // file to be moved is still at the source, in which case another program made the target.
    if let Some(found) = disk.open_regular(&target, Open::Read)? {
        let (Some(moved), Some(left)) = (moved, disk.open_regular(&source, Open::Read)?) else {
            return Ok(());
        };
        let left = likeness(&*left, moved, &source)?;
        // Every log begins as an empty one does, so the two cannot be told apart, and need not be.
        if moved.is_log && moved.len == 0 && left == Likeness::Same {
            return disk.remove_if_present(&source).map(drop);
        }
        if likeness(&*found, moved, &target)? != Likeness::Other || left == Likeness::Other {
            return Ok(());
        }
    }
    disk.create_dirs(parent_of(&target))?;
    // Another program may create the target up to the last instant.
    match disk.retrying(|| disk.rename_new(&source, &target)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        renamed => return renamed.or_cannot("rename", &source),
    }
    if let Some(found) = disk.open_regular(&target, Open::Read)? {
        displace(folder, to, &*found, 0)?;
    }
    disk.retrying(|| disk.rename(&source, &target)).or_cannot("rename", &source)
}

pub(super) fn len_of(file: &dyn File, path: &Path) -> Result<u64> {
    Ok(file.stat().or_cannot("read", path)?.signature.len)
}

/// Sends another program's bytes, from `start` on, to quarantine.
pub(super) fn displace(
    folder: &Folder,
    name: &FileName,
    file: &dyn File,
    start: u64,
) -> Result<()> {
    let path = folder.file(name);
    let copy = folder.quarantine().keep_range(name, file, start..len_of(file, &path)?)?;
    folder.disk().reached(Case::Displaced);
    folder.warn(
        Warning::new("displaced", "another program wrote the file while a commit was moving it")
            .with_path(path)
            .with_hint(format!("what it wrote is kept in {}", copy.display())),
    );
    Ok(())
}

pub(super) fn warn_of_edit(folder: &Folder, name: &FileName, hint: &str) -> Result<()> {
    let message = "the file was edited after the last commit of a run that crashed; the edit stays";
    folder.warn(
        Warning::new("edited_after_crash", message).with_path(folder.file(name)).with_hint(hint),
    );
    Ok(())
}

/// The folders above some files. All are synced, since a killed process may have made any of them
/// without a sync.
#[derive(Default)]
struct Folders(BTreeSet<PathBuf>);

impl Folders {
    fn add(&mut self, folder: &Folder, path: &Path) {
        self.0.extend(directories_up_to(path, &folder.path).map(PathBuf::from));
    }

    fn sync(self, folder: &Folder, site: SyncSite) -> Result<()> {
        (self.0.iter()).try_for_each(|path| {
            folder.disk().sync_dir(path, site).if_present("sync the folder", path).map(drop)
        })
    }
}
