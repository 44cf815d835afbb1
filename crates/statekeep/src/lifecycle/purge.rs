//! Removing a store's content, and starting anew where it was.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use serde::Serialize;

use crate::engine::LogChecksum;
use crate::error::{IoContext, Result};
use crate::format::envelope;
use crate::format::name::FileName;
use crate::log::owner_of;
use crate::platform::disk::{Kind, directories_up_to, is_temporary, temporary_for};
use crate::store::{Identity, Locked, Plan, State, Store};

/// What stays under `.statekeep`: the tombstone, the audit log, and files that hold no content.
const KEPT: [&str; 7] =
    ["identity.json", "manifest.json", "audit.jsonl", "journal", "progress", ".gitignore", "locks"];

/// What [`Store::purge`] did, by paths under the data directory.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Purged {
    /// The documents and logs that the store declared or wrote.
    pub removed: Vec<String>,
    /// Secret files, other programs' files, and the targets of symlinks that were removed.
    pub left: Vec<String>,
}

impl Store {
    /// Removes the documents and logs of a held or archived store, with every copy of ours.
    ///
    /// A tombstone keeps the id and the audit log, and is durable before anything is removed; after
    /// a crash, the next opener finishes the work. It fails as [`Store::archive`] does.
    pub fn purge(&self, confirm: &str, reason: Option<&str>) -> Result<Purged> {
        let (mut locked, identity) =
            self.lock_in(&[State::Held, State::Archived], Some(confirm))?;
        let tombstone = Identity { state: State::Purged, purging: true, ..identity };
        locked.change_identity(tombstone.clone(), "purge", reason)?;
        locked.remove_content(tombstone)
    }

    /// Goes on with a purge that a crash interrupted.
    pub(crate) fn finish_purge(&self) -> Result<()> {
        let is_unfinished = || Ok(self.identity()?.filter(|identity| identity.purging));
        if is_unfinished()?.is_none() {
            return Ok(());
        }
        let (mut locked, _) = self.lock_for_upkeep(self.folder().lock_timeout)?;
        let unfinished: Result<_> = is_unfinished();
        unfinished?
            .map_or(Ok(()), |tombstone| locked.remove_content((*tombstone).clone()).map(drop))
    }

    /// Gives a purged store a new identity, which this handle then no longer has.
    pub(crate) fn start_anew(self, id: Option<&str>) -> Result<()> {
        self.finish_purge()?;
        let (mut locked, old) = self.lock_in(&[State::Purged], None)?;
        let id = id.filter(|id| *id != old.id).ok_or_else(|| State::Purged.refusal(self.dir()))?;
        let fresh = Identity::new(Some(id.to_owned()), self.disk());
        let next = Identity { app: old.app, secrets: old.secrets, manifest: old.manifest, ..fresh };
        locked.change_identity(next, "init", None)
    }

    /// Whether purge removes this file.
    fn is_content(&self, file: &str) -> Result<bool> {
        let contents = self.contents();
        let (name, is_declared) = match owner_of(&contents, file) {
            Some((log, _)) => (log.clone(), contents.declares_log(&log)),
            None => match FileName::document(file).ok().filter(|name| name.as_str() == file) {
                Some(name) => (name.clone(), contents.declares_document(&name)),
                None => return Ok(false),
            },
        };
        // A secret document lives elsewhere, so a file here with its name is someone else's.
        let is_secret =
            self.is_secret(file) || contents.document(&name).secret && !file.ends_with(".jsonl");
        Ok(!is_secret && (is_declared || self.folder().has_written(&name)?))
    }
}

impl Locked<'_> {
    fn remove_content(&mut self, tombstone: Identity) -> Result<Purged> {
        let store = self.store();
        let (disk, own_dir) = (store.disk(), store.own_dir());
        let mut purged = Purged::default();
        let mut folders = BTreeSet::new();
        let tree = store.tree(|_| true)?;
        for error in tree.unreadable {
            // A closed folder such as `lost+found` must not stop every purge.
            if error.io_kind() != Some(ErrorKind::PermissionDenied) {
                return Err(error);
            }
            store.warn(error.into());
        }
        let files = tree.files.into_iter().chain(store.folder().written_names()?);
        for file in files.collect::<BTreeSet<_>>() {
            let path = store.dir().join(&file);
            // What a killed commit left may be all that there is of a document.
            if is_temporary(&file) && !store.is_secret(&file) {
                disk.remove_if_present(&path)?;
                folders.insert(crate::platform::disk::parent_of(&path).to_owned());
                continue;
            }
            if !store.is_content(&file)? {
                purged.left.extend(disk.stat(&path).is_ok().then_some(file));
                continue;
            }
            let target = disk.follow_links(&path)?;
            let had_temporary = disk.remove_if_present(&temporary_for(&target))?;
            if disk.remove_if_present(&path)? {
                purged.left.extend((target != path).then(|| target.to_string_lossy().into_owned()));
                purged.removed.push(file);
            } else if !had_temporary && disk.stat(crate::platform::disk::parent_of(&path)).is_err()
            {
                continue;
            }
            folders.extend(directories_up_to(&path, store.dir()).map(Path::to_owned));
        }
        for folder in folders.iter().rev() {
            if folder == store.dir() || disk.remove_dir(folder).is_err() {
                disk.sync_entry(&folder.join("any"))?;
            }
        }
        // An earlier attempt, or a commit that failed, may have removed files without syncing.
        for folder in tree.folders.iter().map(|name| store.dir().join(name)) {
            if folder == store.dir() || !folders.contains(&folder) {
                disk.sync_entry(&folder.join("any"))?;
            }
        }

        let audit_checksum = LogChecksum::load(store.folder(), &FileName::own("audit.jsonl"))?;
        for (entry, kind) in disk.list(&own_dir).or_cannot("list the folder", &own_dir)? {
            let is_kept =
                entry.to_str().is_some_and(|it| KEPT.contains(&it) || it.ends_with(".lock"));
            match kind {
                _ if is_kept => {}
                Kind::Directory => disk.remove_tree(&own_dir.join(entry))?,
                _ => drop(disk.remove_if_present(&own_dir.join(entry))?),
            }
        }
        if let Some(checksum) = audit_checksum {
            checksum.save(store.folder(), &FileName::own("audit.jsonl"))?;
        }
        disk.sync_entry(&own_dir.join("any"))?;
        self.guard.forget_parked();
        self.guard.erase_journal()?;

        let finished = envelope::encode(&Identity { purging: false, ..tombstone });
        let mut plan = Plan::default();
        plan.write(store.own_write(Identity::file(), Some(finished))?);
        self.commit(&mut plan).map(|()| purged)
    }
}
