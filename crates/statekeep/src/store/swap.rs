//! Exchanging a directory's content for a restored one, so that a crash leaves one or the other.
//!
//! The new content waits in `.statekeep/restore/new`. Saving the plan beside it is the commit
//! point: from then on, whoever passes the gate carries the plan out. Each phase only renames, and
//! can be repeated.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, Folder};
use crate::error::{Code, Error, IoContext, Result};
use crate::format::envelope;
use crate::platform::disk::{
    Disk, Kind, is_mount_point, nanoseconds, outcome_unknown, parent_of, timestamp,
};
use crate::platform::lock::LockFile;
use crate::warning::Warning;

/// Under `.statekeep`: a restore's workplace, and the folders of the files that restores replaced.
pub(crate) const WORKPLACE: &str = "restore";
pub(crate) const REPLACED: &str = "replaced";

/// The content of `restore/plan.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Swap {
    phase: Phase,
    /// The name of the folder that takes the old files.
    previous: String,
    old: Vec<StoredPath>,
    new: Vec<StoredPath>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    OldOut,
    NewIn,
    /// A rename failed for good, so the two phases above are being undone.
    NewOut,
    OldIn,
}

/// Other programs' files may have names that are not text.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum StoredPath {
    Text(String),
    Bytes(OsString),
}

/// As [`Engine::gate`], with no restore half done behind it.
pub(crate) fn gate(folder: &Folder) -> Result<LockFile> {
    let gate = Engine::gate(folder)?;
    let path = plan_path(folder);
    if let Some(content) = folder.disk().read(&path, envelope::LIMIT)? {
        // Whoever saved this phase may have died before it was durable.
        folder.disk().sync_entry(&path)?;
        let warning = match envelope::decode::<Swap>(&content.bytes, &path)?.carry_out(folder)? {
            Ok(()) => Warning::new("restore_finished", "an interrupted restore has been finished"),
            Err(cause) => Warning::new(
                "restore_undone",
                format!("an interrupted restore has been rolled back: {cause}"),
            )
            .with_hint("mend the cause, and restore again"),
        };
        folder.warn(warning.with_path(&folder.path));
    }
    Ok(gate)
}

/// Finishes or rolls back a restore that was cut short. With none, it costs one `stat`.
pub(crate) fn finish_interrupted(folder: &Folder) -> Result<()> {
    let disk = folder.disk();
    if disk.stat(&folder.own(WORKPLACE)).is_err() {
        return Ok(());
    }
    if is_committed(folder)? {
        gate(folder).map_err(|error| {
            let message = format!("a restore is unfinished: {}", error.message());
            Error::new(error.code(), message)
                .with_path(error.path().unwrap_or(&folder.path))
                .with_hint("mend the cause, then open the store with the right to write it")
        })?;
    }
    // A restore that is still unpacking holds this lock, and its files must stay. If clearing
    // fails, the next opener tries again.
    if let Ok(_alone) = LockFile::hold_directory(disk, &folder.own_dir(), Duration::ZERO) {
        let _ = clear_workplace(folder);
    }
    Ok(())
}

pub(crate) fn is_committed(folder: &Folder) -> Result<bool> {
    Ok(folder.disk().stat_if_present(&plan_path(folder))?.is_some())
}

/// Removes what was unpacked, unless a plan needs it. The caller has locked `.statekeep`.
pub(crate) fn clear_workplace(folder: &Folder) -> Result<()> {
    let (disk, workplace) = (folder.disk(), folder.own(WORKPLACE));
    if is_committed(folder)? || disk.stat_if_present(&workplace)?.is_none() {
        return Ok(());
    }
    // Make the plan's removal durable first, or a power cut could bring the plan back
    // without its files.
    disk.sync_entry(&plan_path(folder))?;
    disk.remove_tree(&workplace)
}

/// A name for what a restore replaces now.
pub(crate) fn name_for_replaced(disk: &dyn Disk) -> String {
    let moment = timestamp(nanoseconds(disk.now())).replace([':', '-'], "");
    format!("{moment}-{:04x}", disk.random() as u16)
}

/// The directories that restores have replaced, oldest first.
pub(crate) fn replaced(folder: &Folder) -> Result<Vec<PathBuf>> {
    let top = folder.own(REPLACED);
    let mut names = folder.disk().entries(&top)?;
    names.retain(|(_, kind)| *kind == Kind::Directory);
    names.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(names.into_iter().map(|(name, _)| top.join(name)).collect())
}

pub(crate) fn staging(folder: &Folder) -> PathBuf {
    folder.own(WORKPLACE).join("new")
}

fn plan_path(folder: &Folder) -> PathBuf {
    folder.own(WORKPLACE).join("plan.json")
}

impl Swap {
    /// `old` and `new` are files and whole folders, by their paths under the data directory.
    pub fn new(previous: String, old: Vec<PathBuf>, new: Vec<PathBuf>) -> Swap {
        let stored = |paths: Vec<PathBuf>| paths.into_iter().map(StoredPath::of).collect();
        Swap { phase: Phase::OldOut, previous, old: stored(old), new: stored(new) }
    }

    pub fn previous(&self, folder: &Folder) -> PathBuf {
        folder.own(REPLACED).join(&self.previous)
    }

    /// Durably swaps, or rolls back and gives the cause. The new files must be durable already.
    pub fn commit(self, folder: &Folder, _gate: &LockFile) -> Result<()> {
        let unfinished = |error| {
            outcome_unknown(error)
                .with_hint("mend the cause; the next command finishes the restore or rolls it back")
        };
        self.save(folder).map_err(|error| match error.code() {
            Code::OutcomeUnknown => unfinished(error),
            _ => error,
        })?;
        self.carry_out(folder).map_err(unfinished)?
    }

    /// Runs the remaining phases. After an outer error the plan is still pending. An inner error is
    /// the reason why the swap was rolled back.
    fn carry_out(mut self, folder: &Folder) -> Result<Result<()>> {
        let (disk, live) = (folder.disk(), &folder.path);
        let (staged, previous) = (staging(folder), self.previous(folder));
        StoredPath::Text(self.previous.clone()).get()?;
        let mut cause = None;
        loop {
            let (paths, from, to) = match self.phase {
                Phase::OldOut => (&self.old, live, &previous),
                Phase::NewIn => (&self.new, &staged, live),
                Phase::NewOut => (&self.new, live, &staged),
                Phase::OldIn => (&self.old, &previous, live),
            };
            // A killed process may have made a folder and not synced it. A power cut could then
            // take it away together with what is moved into it now.
            sync_folders(folder, paths, [from, to])?;
            let moved =
                paths.iter().try_for_each(|path| self.move_one(folder, path.get()?, from, to));
            sync_folders(folder, paths, [from, to])?;
            self.phase = match (self.phase, moved) {
                (Phase::OldOut, Ok(())) => Phase::NewIn,
                (Phase::NewOut, Ok(())) => Phase::OldIn,
                (Phase::NewIn | Phase::OldIn, Ok(())) => break,
                (phase @ (Phase::OldOut | Phase::NewIn), Err(error)) => {
                    cause = Some(error);
                    if phase == Phase::OldOut { Phase::OldIn } else { Phase::NewOut }
                }
                (Phase::NewOut | Phase::OldIn, Err(error)) => return Err(error),
            };
            self.save(folder)?;
        }
        disk.remove_if_present(&plan_path(folder))?;
        disk.sync_entry(&plan_path(folder))?;
        if self.phase == Phase::NewIn {
            return Ok(Ok(()));
        }
        remove_empty_folders(disk, &previous);
        let _ = disk.remove_dir(parent_of(&previous));
        Ok(Err(cause.unwrap_or_else(|| Error::new(Code::Io, "a file could not be moved"))))
    }

    fn move_one(&self, folder: &Folder, path: &Path, from: &Path, to: &Path) -> Result<()> {
        let disk = folder.disk();
        let (source, target) = (from.join(path), to.join(path));
        disk.create_dirs(parent_of(&target))?;
        let is_old = matches!(self.phase, Phase::OldOut | Phase::OldIn);
        let goes_by_content = |cause| match cause {
            // overlayfs cannot rename a folder of a lower layer, such as a container's image.
            ErrorKind::CrossesDevices => is_folder(disk, &source),
            // An earlier attempt began to move the folder entry by entry.
            ErrorKind::AlreadyExists => is_folder(disk, &source) && is_folder(disk, &target),
            _ => false,
        };
        match rename(disk, &source, &target) {
            Ok(()) => Ok(()),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) if is_old && goes_by_content(error.kind()) => {
                self.move_content(folder, path, from, to)
            }
            // Another program has made a new file with this name since the move, so it stays.
            Err(error) if error.kind() == ErrorKind::AlreadyExists && *from == folder.path => {
                Ok(())
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists && !exists(disk, &source)? => {
                Ok(())
            }
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists && self.phase == Phase::OldIn =>
            {
                folder.warn(
                    Warning::new("displaced", "another program made this file during a restore")
                        .with_path(target)
                        .with_hint(format!("the earlier one is kept in {}", source.display())),
                );
                Ok(())
            }
            Err(error) => {
                let is_mounted = is_mount_point(&error);
                let error = Error::io("move", folder.path.join(path), error);
                Err(match is_mounted {
                    true => error.with_hint(
                        "it is a mount point; unmount it, or restore into another directory",
                    ),
                    false => error,
                })
            }
        }
    }

    /// Moves a folder entry by entry.
    fn move_content(&self, folder: &Folder, path: &Path, from: &Path, to: &Path) -> Result<()> {
        let (disk, source, target) = (folder.disk(), from.join(path), to.join(path));
        let mode = disk.stat(&source).or_cannot("move", &source)?.mode;
        disk.create_dirs(&target)?;
        for side in [&source, &target] {
            // If the folder stays read-only, moving an entry fails and says so.
            let _ = disk.set_mode(side, mode | 0o700);
        }
        for (name, _) in disk.list(&source).or_cannot("list the folder", &source)? {
            self.move_one(folder, &path.join(name), from, to)?;
        }
        let _ = disk.set_mode(&target, mode);
        [&target, &source].iter().try_for_each(|side| disk.sync_entry(&side.join("any")))?;
        match disk.remove_dir(&source) {
            // The entries that are left also exist in the target, so `move_one` did not move them.
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
            removed => removed.or_cannot("move", &source),
        }
    }

    fn save(&self, folder: &Folder) -> Result<()> {
        folder.disk().replace(&plan_path(folder), &envelope::encode(self), || Ok(()))
    }
}

impl StoredPath {
    pub fn of(path: PathBuf) -> StoredPath {
        path.into_os_string().into_string().map_or_else(StoredPath::Bytes, StoredPath::Text)
    }

    pub fn as_path(&self) -> &Path {
        match self {
            StoredPath::Text(text) => Path::new(text),
            StoredPath::Bytes(bytes) => Path::new(bytes),
        }
    }

    /// The path, unless it leads out of the directory. The store may have come from a stranger, so
    /// its plan is not trusted.
    fn get(&self) -> Result<&Path> {
        let path = self.as_path();
        match stays_inside(path) {
            true => Ok(path),
            false => Err(Error::new(Code::Damaged, "a restore's plan leads out of the directory")),
        }
    }
}

/// Whether a path, joined to a folder, names something within it.
pub(crate) fn stays_inside(path: &Path) -> bool {
    let mut steps = path.components().peekable();
    steps.peek().is_some() && steps.all(|step| matches!(step, std::path::Component::Normal(_)))
}

fn exists(disk: &dyn Disk, path: &Path) -> Result<bool> {
    Ok(disk.read_link(path).or_cannot("look at", path)?.is_some()
        || disk.stat_if_present(path)?.is_some())
}

fn is_folder(disk: &dyn Disk, path: &Path) -> bool {
    disk.read_link(path).is_ok_and(|target| target.is_none())
        && disk.stat(path).is_ok_and(|stat| stat.kind == Kind::Directory)
}

/// Renames, making a read-only folder writable meanwhile. Moving a folder rewrites its `..` entry,
/// which needs write permission.
fn rename(disk: &dyn Disk, from: &Path, to: &Path) -> io::Result<()> {
    let rename = || disk.retrying(|| disk.rename_new(from, to));
    match disk.rename_new(from, to) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => match disk.stat(from) {
            Ok(stat) if stat.kind == Kind::Directory && stat.mode & 0o200 == 0 => {
                disk.set_mode(from, stat.mode | 0o200)?;
                let renamed = rename();
                disk.set_mode(if renamed.is_ok() { to } else { from }, stat.mode).and(renamed)
            }
            _ => rename(),
        },
        done => done,
    }
}

/// Syncs every folder on the way to each path, since a killed process may have made it.
fn sync_folders(folder: &Folder, paths: &[StoredPath], roots: [&PathBuf; 2]) -> Result<()> {
    let mut folders = BTreeSet::new();
    for path in paths.iter().filter_map(|path| path.get().ok()) {
        for path in roots.map(|root| root.join(path)) {
            let above = path.ancestors().skip(1).take_while(|up| up.starts_with(&folder.path));
            folders.extend(above.map(Path::to_owned));
        }
    }
    for directory in folders {
        if folder.disk().stat_if_present(&directory)?.is_some() {
            folder.disk().sync_entry(&directory.join("any"))?;
        }
    }
    Ok(())
}

fn remove_empty_folders(disk: &dyn Disk, directory: &Path) {
    for (name, kind) in disk.list(directory).unwrap_or_default() {
        if kind == Kind::Directory {
            remove_empty_folders(disk, &directory.join(name));
        }
    }
    let _ = disk.remove_dir(directory);
}
