//! The names that one hold of the store's lock has resolved.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::resolve::SharedLock;
use super::{Resolved, State, Store, read_identity};
use crate::engine::{Blocked, Folder};
use crate::error::{Code, Error, Result};
use crate::format::name::{FileName, OWN_DIR};
use crate::platform::disk::{LockMode, Open};
use crate::platform::lock::LockFile;

/// Each name keeps its meaning until the lock is let go. Clones share all of it.
#[derive(Clone)]
pub(crate) struct Names(Rc<RefCell<Known>>);

struct Known {
    blocked: Blocked,
    resolved: BTreeMap<FileName, Arc<Resolved>>,
    /// The symlinks that the transaction removes.
    unlinked: BTreeSet<FileName>,
    shared_locks: BTreeMap<SharedLock, LockFile>,
    /// For each file that can be written in two ways, whether it is written as a document.
    is_document: BTreeMap<PathBuf, bool>,
}

impl Names {
    pub(super) fn new(blocked: Blocked) -> Names {
        let (resolved, unlinked, shared_locks, is_document) = Default::default();
        Names(Rc::new(RefCell::new(Known {
            blocked,
            resolved,
            unlinked,
            shared_locks,
            is_document,
        })))
    }

    /// The file that `name` reaches, locked against other stores.
    ///
    /// Fails if the file has a parked operation, since the file then shows only a part
    /// of that commit.
    pub fn resolve(&self, store: &Store, name: &FileName) -> Result<Arc<Resolved>> {
        let known = self.0.borrow().resolved.get(name).cloned();
        let resolved = match known {
            Some(resolved) => resolved,
            None => {
                let resolved = store.resolve(name)?;
                self.0.borrow().blocked.check_free(&resolved.name)?;
                self.exclude_others(store, &resolved)?;
                self.0.borrow_mut().resolved.insert(name.clone(), resolved.clone());
                resolved
            }
        };
        let is_unlinked = |name| self.0.borrow().unlinked.contains(name);
        let freed = |name| Resolved { was_link: true, ..(*store.unresolved(name)).clone() };
        Ok(match &*resolved {
            Resolved { entry, .. } if is_unlinked(entry) => Arc::new(freed(entry)),
            // This link leads through one that is removed.
            Resolved { name, entry, .. } if is_unlinked(name) => {
                Arc::new(Resolved { entry: entry.clone(), is_link: true, ..freed(name) })
            }
            _ => resolved.clone(),
        })
    }

    /// Has the transaction remove a symlink, and leave its target.
    ///
    /// Returns true if the target was known by the link's name, in which case the caller must drop
    /// any draft of it.
    pub fn unlink(&self, store: &Store, link: &Resolved) -> Result<bool> {
        let mut known = self.0.borrow_mut();
        let is_nameless = link.name == link.entry;
        let is_other = |other: &Arc<Resolved>| other.key == link.key && other.name != link.name;
        if is_nameless && known.resolved.values().any(is_other) {
            return Err(Error::new(Code::Usage, "the transaction uses this symlink's target too")
                .with_path(link.entry.under(store.dir()))
                .with_hint("remove the symlink in a transaction of its own"));
        }
        known.unlinked.insert(link.entry.clone());
        Ok(is_nameless)
    }

    /// Refuses to write one file both as a document and as a plain file, as `.prettierrc` can be.
    pub fn claim(&self, file: &Resolved, as_document: bool) -> Result<()> {
        let mut known = self.0.borrow_mut();
        if *known.is_document.entry(file.key.clone()).or_insert(as_document) == as_document {
            return Ok(());
        }
        Err(Error::new(
            Code::Usage,
            "the transaction writes this as a document and as a plain file",
        )
        .with_path(&file.real)
        .with_hint("use one of the two, or a transaction for each"))
    }

    /// Whether any name so far has led to the file with this key.
    pub fn has_reached(&self, key: &Path) -> bool {
        self.0.borrow().resolved.values().any(|file| file.key == key)
    }

    pub(super) fn unlinked(&self) -> BTreeSet<FileName> {
        self.0.borrow().unlinked.clone()
    }

    /// If other stores can reach the file too, takes the lock that they share, and holds it as long
    /// as this store's.
    pub fn exclude_others(&self, store: &Store, file: &Resolved) -> Result<()> {
        let Some(shared) = file.shared_lock.as_ref().filter(|_| !file.is_secret) else {
            return Ok(());
        };
        if self.0.borrow().shared_locks.contains_key(shared) {
            return Ok(());
        }
        let (disk, timeout) = (store.disk(), store.folder().lock_timeout);
        let lock = match shared {
            // The folder does not exist, so neither does the file. The commit notices
            // if one appears.
            SharedLock::Folder(path) if disk.stat_if_present(path)?.is_none() => return Ok(()),
            SharedLock::Folder(path) => LockFile::hold_directory(disk, path, timeout)?,
            SharedLock::Store(path) => {
                let lock =
                    LockFile::open(disk, &path.join(OWN_DIR).join("write.lock"), Open::Create)?;
                lock.acquire(disk, LockMode::Exclusive, timeout)?;
                lock.sign();
                let folder = Folder { path: path.clone(), ..store.folder().clone() };
                match read_identity(&folder)?.map(|(identity, ..)| identity.state) {
                    None | Some(State::Active) => {}
                    Some(state) => return Err(state.refusal(path)),
                }
                lock
            }
        };
        self.0.borrow_mut().shared_locks.insert(shared.clone(), lock);
        Ok(())
    }
}

impl Resolved {
    /// The data directory of the store that the file lies in, if that is another one.
    pub fn other_store(&self) -> Option<&Path> {
        if let Some(SharedLock::Store(directory)) = &self.shared_lock {
            Some(directory)
        } else {
            None
        }
    }

    /// Refuses the source of a rename if it is a symlink, whose target may be relative.
    pub fn check_renamable(&self, store: &Store) -> Result<()> {
        if !self.is_link {
            return Ok(());
        }
        Err(Error::invalid("this is a symlink, so it is not renamed")
            .with_path(self.entry.under(store.dir()))
            .with_hint("move the link by hand, or copy its content to the new name and remove it"))
    }

    /// Refuses the target of a rename or a copy if it exists.
    pub fn check_absent(&self, store: &Store, exists: bool) -> Result<()> {
        if !exists && !self.is_link {
            return Ok(());
        }
        Err(Error::new(Code::Exists, format!("{} exists already", self.entry))
            .with_path(self.entry.under(store.dir()))
            .with_hint("choose another name, or remove that one first"))
    }
}
