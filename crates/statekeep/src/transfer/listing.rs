//! What a backup takes from a data directory, and what it leaves out.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::pin::Pin;
use crate::app::SecretFiles;
use crate::error::{Error, IoContext, Result};
use crate::format::name::{FileName, OWN_DIR};
use crate::platform::disk::{Kind, Stat, is_temporary};
use crate::store::{Store, swap};
use crate::warning::Warning;

/// A filesystem's own folder, which only root may read.
pub(super) const LOST_AND_FOUND: &str = "lost+found";

/// A file, folder or link to be backed up.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(super) path: PathBuf,
    pub(super) kind: EntryKind,
    pub(super) mode: u32,
    pub(super) stat_len: u64,
    pub(super) modified_ns: i64,
    pub(super) pin: Option<Pin>,
}

/// What an [`Entry`] is, and so how to copy it. The list is closed, so a backup cannot miss a kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A folder, which comes before what is in it.
    Folder,
    /// A document, a log or a file of statekeep's. [`Cut::read`](super::Cut::read) gives its bytes.
    Pinned,
    /// A file that no commit binds, to be read where it lies. It may have changed or gone by then.
    Loose,
    /// A symlink with this target. One that is a document or a log counts as that file instead.
    Link(PathBuf),
}

impl Entry {
    pub(super) fn new(path: PathBuf, kind: EntryKind, stat: &Stat) -> Entry {
        let (stat_len, modified_ns) = (stat.signature.len, stat.signature.modified_ns);
        Entry { path, kind, mode: stat.mode, stat_len, modified_ns, pin: None }
    }

    /// The path under the directory that was listed.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it is.
    pub fn kind(&self) -> &EntryKind {
        &self.kind
    }

    /// The permission bits.
    pub fn mode(&self) -> u32 {
        self.mode
    }

    /// A file's length when it was listed, and 0 for anything else.
    pub fn bytes(&self) -> u64 {
        if matches!(self.kind, EntryKind::Pinned | EntryKind::Loose) { self.stat_len } else { 0 }
    }

    /// When it was last modified.
    pub fn modified(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.modified_ns.max(0) as u64)
    }
}

/// Whether an entry of `.statekeep` belongs to the directory, and so neither leaves nor arrives.
pub(super) fn is_fixture(own_entry: &str) -> bool {
    own_entry.ends_with(".lock") || ["locks", swap::WORKPLACE, swap::REPLACED].contains(&own_entry)
}

/// Whether an entry of `.statekeep` goes into a backup.
pub(super) fn is_lasting(own_entry: &str) -> bool {
    let is_passing = ["journal", "progress", "spool", "parked", "index", "editing"];
    // `backup.*` is about a backup: one that `tar` unpacked here, or one that failed.
    !(is_fixture(own_entry) || is_passing.contains(&own_entry) || own_entry.starts_with("backup."))
}

/// Whether a commit may write a file of this name.
pub(super) fn is_committable(name: &str) -> bool {
    [".json", ".jsonc", ".jsonl"].iter().any(|extension| name.ends_with(extension))
}

fn is_bound(path: &Path, name: &str) -> bool {
    is_committable(name) || path.starts_with(OWN_DIR)
}

/// A path as patterns match it.
pub(super) fn slashed(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}

pub(super) enum Listed {
    Examined(Entry, Stat),
    /// A file or link that no commit binds, in a pass that does not look at those.
    Unbound(PathBuf),
}

/// One pass over the directory, in which each folder is followed by what is in it, as `tar` needs.
pub(super) struct Listing<'a> {
    store: &'a Store,
    /// Whether to look at the files that no commit binds.
    with_loose: bool,
    pub secrets: Vec<String>,
    pub warnings: Vec<Warning>,
}

impl<'a> Listing<'a> {
    pub fn new(store: &'a Store, with_loose: bool) -> Listing<'a> {
        Listing { store, with_loose, secrets: Vec::new(), warnings: Vec::new() }
    }

    pub fn walk(&mut self, mut take: impl FnMut(Listed) -> Result<()>) -> Result<()> {
        let contents = self.store.contents();
        self.walk_from(PathBuf::new(), &mut take, |listing, name, kind| {
            if name == OWN_DIR || name == LOST_AND_FOUND {
                return false;
            }
            let is_secret = kind != Kind::Directory && listing.store.is_secret(name);
            listing.secrets.extend(is_secret.then(|| name.to_owned()));
            !is_secret && !contents.is_ignored(name)
        })?;
        self.secrets.sort();

        // A document may have had a history and a quarantine before it was declared secret.
        let declared = contents.exact_documents().filter(|name| contents.document(name).secret);
        let mut secret_copies = HashSet::new();
        for name in declared.chain(self.secrets.iter().filter_map(|name| FileName::stored(name))) {
            let folder = self.store.quarantine().folder(&name);
            secret_copies.extend(folder.strip_prefix(self.store.dir()).map(slashed));
            secret_copies.insert(format!("{OWN_DIR}/history/{}", name.key()));
        }
        let Some(own_dir) = self.store.disk().stat_if_present(&self.store.own_dir())? else {
            return Ok(());
        };
        take(Listed::Examined(Entry::new(OWN_DIR.into(), EntryKind::Folder, &own_dir), own_dir))?;
        self.walk_from(OWN_DIR.into(), &mut take, |_, name, _| {
            name.split('/').nth(1).is_some_and(is_lasting) && !secret_copies.contains(name)
        })
    }

    fn walk_from(
        &mut self,
        top: PathBuf,
        take: &mut impl FnMut(Listed) -> Result<()>,
        is_wanted: impl Fn(&mut Self, &str, Kind) -> bool,
    ) -> Result<()> {
        let mut folders = vec![(self.list(&top)?.into_iter(), top)];
        while let Some((files, folder)) = folders.last_mut() {
            let Some((file, kind)) = files.next() else {
                folders.pop();
                continue;
            };
            let path = folder.join(file);
            let name = slashed(&path);
            if is_temporary(&name) || !is_wanted(self, &name, kind) {
                continue;
            }
            if kind != Kind::Directory && !self.with_loose && !is_bound(&path, &name) {
                take(Listed::Unbound(path))?;
            } else if let Some((entry, stat)) =
                self.examine(path, &name, kind).map_err(unreadable)?
            {
                if entry.kind == EntryKind::Folder {
                    folders.push((self.list(&entry.path)?.into_iter(), entry.path.clone()));
                }
                take(Listed::Examined(entry, stat))?;
            }
        }
        Ok(())
    }

    fn list(&self, folder: &Path) -> Result<Vec<(OsString, Kind)>> {
        let full = self.store.dir().join(folder);
        let listed = self.store.disk().list(&full).if_present("list the folder", &full);
        let mut listed = listed.map_err(unreadable)?.unwrap_or_default();
        listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(listed)
    }

    fn examine(&mut self, path: PathBuf, name: &str, kind: Kind) -> Result<Option<(Entry, Stat)>> {
        let (disk, full) = (self.store.disk(), self.store.dir().join(&path));
        let is_bound = is_bound(&path, name);
        if kind == Kind::Symlink && !is_bound {
            return self.link(path, &full);
        }
        let stat = match kind {
            Kind::Symlink if self.leads_to_secret(&full) => {
                self.secrets.push(name.to_owned());
                return Ok(None);
            }
            Kind::Symlink => disk.stat_if_present(&full)?.filter(|stat| stat.kind == Kind::File),
            _ => match disk.stat_if_present(&full)? {
                None => return Ok(None),
                found => found.filter(|stat| stat.kind != Kind::Special),
            },
        };
        let Some(stat) = stat else {
            let warning =
                Warning::new("skipped", "the backup leaves this out: it is no regular file")
                    .with_hint("list it under `ignore` in the manifest, if it is meant to be here");
            self.warnings.push(warning.with_path(full));
            return Ok(None);
        };
        let kind = match stat.kind {
            Kind::Directory => EntryKind::Folder,
            _ if is_bound => EntryKind::Pinned,
            _ => EntryKind::Loose,
        };
        Ok(Some((Entry::new(path, kind, &stat), stat)))
    }

    fn link(&mut self, path: PathBuf, full: &Path) -> Result<Option<(Entry, Stat)>> {
        let disk = self.store.disk();
        let Some(target) = disk.read_link(full).or_cannot("read the link", full)? else {
            return Ok(None);
        };
        if disk.stat(full).is_ok() && !self.real(full).starts_with(self.real(self.store.dir())) {
            self.warnings.push(
                Warning::new("skipped", "the backup holds this link, and not what it leads to")
                    .with_path(full)
                    .with_hint(format!("back up {} on its own", self.real(full).display())),
            );
        }
        let stat =
            disk.stat(crate::platform::disk::parent_of(full)).or_cannot("read the link", full)?;
        let stat = Stat { mode: 0o777, ..stat };
        Ok(Some((Entry::new(path, EntryKind::Link(target), &stat), stat)))
    }

    fn leads_to_secret(&self, link: &Path) -> bool {
        let target = self.real(link);
        if let Ok(inside) = target.strip_prefix(self.real(self.store.dir())) {
            return self.store.is_secret(&slashed(inside));
        }
        let file = target.file_name().unwrap_or_default().to_string_lossy();
        SecretFiles::default().contains(&file)
            || self.store.app().config_dir().is_ok_and(|dir| target.starts_with(self.real(dir)))
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.store.disk().canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }
}

/// A backup that quietly lacked a file would be found out only when it is needed.
pub(super) fn unreadable(error: Error) -> Error {
    match error.io_kind() {
        Some(std::io::ErrorKind::PermissionDenied) => {
            error.with_hint("make it readable, or list it under `ignore` in the manifest")
        }
        _ => error,
    }
}
