//! Removing a store's content, and starting anew where it was.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use serde::Serialize;

use crate::engine::LogChecksum;
use crate::error::Result;
use crate::format::name::FileName;
use crate::log::owner_of;
use crate::platform::disk::{directories_up_to, is_temporary, temporary_for};
use crate::store::{Identity, Locked, Plan, State, Store};
use crate::warning::Warning;

/// What stays under `.statekeep`: the tombstone, the audit log, and files that hold no content.
const KEPT: [&str; 8] = [
    "identity.json",
    "manifest.json",
    "audit.jsonl",
    "journal",
    "progress",
    "parked",
    ".gitignore",
    "locks",
];

/// What [`Store::purge`] did, by paths under the data directory.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Purged {
    /// The documents and logs that the store declared, and the files that it wrote.
    pub removed: Vec<String>,
    /// Secret files, other programs' files, and the targets of symlinks that were removed.
    pub left: Vec<String>,
}

impl Store {
    /// Removes the documents, logs and plain files of a held or archived store, with all our copies.
    ///
    /// A tombstone keeps the id and the audit log, and is durable before anything is removed; after
    /// a crash, the next opener finishes the work. It fails as [`Store::archive`] does.
    pub fn purge(&self, confirm: &str, reason: Option<&str>) -> Result<Purged> {
        let (has_begun, link) = (Cell::new(false), self.link().ok().flatten());
        let purged = self.freeing_space(|| {
            let states = if has_begun.get() {
                &[State::Purged][..]
            } else {
                &[State::Held, State::Archived]
            };
            let (mut locked, identity) = self.lock_in(states, Some(confirm))?;
            let tombstone = Identity { state: State::Purged, purging: true, ..identity };
            if !has_begun.get() {
                locked.change_identity(tombstone.clone(), "purge", reason)?;
                has_begun.set(true);
            }
            locked.remove_content(tombstone)
        })?;
        if let Some(link) = link {
            let warning = Warning::new("remote_kept", "a purge does not reach the remote");
            self.warn(
                warning.with_path(link.location).with_hint("delete all that is there yourself"),
            );
        }
        Ok(purged)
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

    /// Gives a purged store a new identity. This handle belongs to the old one, so it is consumed.
    pub(crate) fn start_anew(self, id: Option<&str>) -> Result<()> {
        self.finish_purge()?;
        let (mut locked, old) = self.lock_in(&[State::Purged], None)?;
        let id = id.filter(|id| *id != old.id).ok_or_else(|| State::Purged.refusal(self.dir()))?;
        let fresh = Identity::new(Some(id.to_owned()), self.disk());
        let next = Identity {
            app: old.app,
            secrets: old.secrets,
            manifest: old.manifest,
            has_plain_files: old.has_plain_files,
            ..fresh
        };
        locked.change_identity(next, "init", None)
    }

    /// Whether purge removes this file.
    fn is_content(&self, file: &str) -> Result<bool> {
        let contents = self.contents();
        let Ok(own_name) = FileName::plain(file) else { return Ok(false) };
        let (name, is_declared) = match owner_of(&contents, file) {
            Some((log, _)) => (log.clone(), contents.declares_log(&log) && contents.is_meant(&log)),
            None if contents.is_plain_file(&own_name) => {
                return Ok(!self.is_secret(file) && self.folder().has_written(&own_name)?);
            }
            None => (
                own_name.clone(),
                contents.declares_document(&own_name) && contents.is_meant(&own_name),
            ),
        };
        // A secret document lives elsewhere, so a file here with its name is someone else's.
        let is_secret = self.is_secret(file) || contents.document(&name).secret && !name.is_log();
        let has_written = |name| self.folder().has_written(name);
        Ok(!is_secret && (is_declared || has_written(&name)? || has_written(&own_name)?))
    }
}

impl Locked<'_> {
    fn remove_content(&mut self, tombstone: Identity) -> Result<Purged> {
        let store = self.store();
        let (disk, own_dir) = (store.disk(), store.own_dir());
        self.discard_parked()?;
        let (mut purged, mut plan, mut folders) =
            (Purged::default(), Plan::default(), BTreeSet::new());
        let tree = store.tree(false, |_| true)?;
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
            let (is_litter, name) = (is_temporary(&file), FileName::stored(&file));
            // Temporary files go too, since a killed commit may have left a document's
            // content in one.
            let goes = if is_litter { !store.is_secret(&file) } else { store.is_content(&file)? };
            let Some(name) = name.filter(|_| goes) else {
                purged.left.extend(disk.stat(&path).is_ok().then_some(file));
                continue;
            };
            let target = disk.follow_links(&path)?;
            let temporary = temporary_for(&target);
            if disk.remove_if_present(&temporary)? {
                disk.sync_entry(&temporary)?;
            }
            if target != path || disk.stat_if_present(&path)?.is_some() {
                purged.left.extend((target != path).then(|| target.to_string_lossy().into_owned()));
                purged.removed.extend((!is_litter).then_some(file));
                folders.extend(directories_up_to(&path, store.dir()).map(Path::to_owned));
                plan.remove(name, None);
            }
        }
        // A commit that failed may have removed files without syncing.
        for folder in &tree.folders {
            disk.sync_entry(&store.dir().join(folder).join("any"))?;
        }
        let audit = FileName::own("audit.jsonl");
        let audit_checksum = LogChecksum::load(store.folder(), &audit)?;
        for (entry, _) in disk.entries(&own_dir)? {
            // The tombstone is about to be staged under its temporary name.
            if !KEPT.contains(&&*entry) && !entry.ends_with(".lock") && !is_temporary(&entry) {
                FileName::stored(FileName::own(&entry).as_str())
                    .inspect(|it| plan.remove(it.clone(), None));
            }
        }
        plan.erases_journal = true;
        let finished = Identity { purging: false, ..tombstone }.encode();
        plan.write(store.own_write(Identity::file(), Some(finished))?);
        self.commit(&mut plan)?;

        // The rest only tidies up and removes no content, so a crash may leave it undone.
        folders
            .iter()
            .rev()
            .filter(|it| *it != store.dir())
            .for_each(|it| drop(disk.remove_dir(it)));
        let _ = disk.remove_dir(&store.folder().own("parked"));
        let _ = audit_checksum.map(|checksum| checksum.save(store.folder(), &audit));
        Ok(purged)
    }
}
