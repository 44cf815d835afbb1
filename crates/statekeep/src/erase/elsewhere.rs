//! Finding the places that may hold the text, and that an erasure cannot change.

use std::path::Path;

use super::Erasure;
use crate::error::{IoContext, Result};
use crate::format::name::OWN_DIR;
use crate::log::AuditEntry;
use crate::platform::disk::{Kind, Stat};
use crate::store::{Access, Store, swap};
use crate::transfer::replication::FORMER_REMOTE;

impl Erasure<'_> {
    pub(super) fn note_backups_and_remotes(&mut self) -> Result<()> {
        let mut entries = Vec::from_iter(self.store.audit()?.flatten());
        // A restore also brings back an older audit log, which lacks the later backups.
        for directory in swap::replaced(self.store.folder())? {
            let app = self.store.app().clone().with_data_dir(directory).on_warning(|_| {});
            let audit = Store::attach(&app, Access::Inspect).and_then(|store| store.audit());
            entries.extend(audit.into_iter().flatten().flatten());
        }
        for (place, remedy) in entries.iter().filter_map(copy_named_in) {
            self.left.insert(place.to_owned(), remedy.to_owned());
        }
        if let Ok(Some(link)) = self.store.link() {
            let remedy =
                "the remote's points may hold it; run `statekeep remote prune --all-but-newest`";
            self.left.insert(link.location, remedy.to_owned());
        }
        Ok(())
    }

    /// A layer outside the store is often a project's file, under version control.
    pub(super) fn note_layers(&mut self) {
        let (store, contents) = (self.store, self.store.contents());
        let config = store.app().config_dir();
        for name in contents.exact_documents().filter(|it| !contents.document(it).secret) {
            let document = store.document::<()>(name.as_str());
            for path in document.iter().flat_map(|document| document.outside_layers()) {
                let is_secret = config.as_ref().is_ok_and(|config| path.starts_with(config));
                if !is_secret && !path.starts_with(store.dir()) && self.may_be_under(&path) {
                    let remedy = format!("this layer of {name} is outside the store; edit it");
                    self.left.insert(path.display().to_string(), remedy);
                }
            }
        }
    }

    /// Searches what the store's listings pass over.
    pub(super) fn note_unlisted(&mut self) -> Result<()> {
        let store = self.store;
        for folder in store.tree(true, |_| true)?.folders {
            let path = store.dir().join(&folder);
            let entries = store.disk().list(&path).if_present("list the folder", &path)?;
            for (entry, _) in entries.into_iter().flatten() {
                let name = format!("{folder}{}", entry.to_string_lossy());
                let remedy = match entry.to_str() {
                    None => "its name is not UTF-8; rename it, and erase again",
                    Some(OWN_DIR) if !folder.is_empty() => {
                        "this is another store's; erase there too, with --dir"
                    }
                    Some(_) => continue,
                };
                if !store.is_secret(&name) && self.may_be_under(&path.join(entry)) {
                    self.failed.insert(name.clone());
                    self.left.insert(name, remedy.to_owned());
                }
            }
        }
        Ok(())
    }

    /// True also if a part of the file or folder cannot be read.
    fn may_be_under(&mut self, path: &Path) -> bool {
        let disk = self.store.disk();
        match disk.stat_if_present(path).map(|stat| stat.map(|stat| stat.kind)) {
            Ok(Some(Kind::File)) => {
                !matches!(self.searched.search(disk, self.eraser, path), Ok((0, _)))
            }
            Ok(Some(Kind::Directory)) => disk.list(path).map_or(true, |entries| {
                // To close a lock's file would let go of it on NFS.
                let is_lock = |name: &str| name == "locks" || name.ends_with(".lock");
                entries.into_iter().any(|(entry, kind)| {
                    kind != Kind::Symlink
                        && !is_lock(&entry.to_string_lossy())
                        && self.may_be_under(&path.join(entry))
                })
            }),
            other => other.is_err(),
        }
    }

    /// Counts one name of a file as rewritten. `stat` is from before that.
    pub(super) fn count_hard_link(&mut self, place: &str, stat: &Stat) {
        let file = (stat.device, stat.signature.inode);
        if let Some((_, others)) = self.hard_links.get_mut(&file) {
            *others = others.saturating_sub(1);
        } else if stat.links > 1 {
            self.hard_links.insert(file, (place.to_owned(), stat.links - 1));
        }
    }

    pub(super) fn note_hard_links(&mut self) {
        for (place, _) in self.hard_links.values().filter(|(_, others)| *others > 0) {
            let remedy =
                "it keeps the old content; search the disk for the text, and delete that file";
            self.left.insert(format!("a hard link to {place}"), remedy.to_owned());
        }
    }
}

/// The place outside the store that an entry of the audit log shows to have a copy, and the remedy.
fn copy_named_in(entry: &AuditEntry) -> Option<(&str, &str)> {
    let target = entry.target.as_deref().filter(|it| !it.starts_with("credentials at "))?;
    let restored_point = target.strip_prefix("point ").and_then(|it| it.split_once(" of "));
    let remote = match (entry.action.as_str(), restored_point) {
        ("remove", _) => target.strip_prefix(FORMER_REMOTE)?,
        ("restore", Some((_, location))) => location,
        ("create" | "restore", _) => {
            let folder = target.rsplit_once(['/', '\\']).map_or(target, |(folder, _)| folder);
            let remedy = "the backups there may hold it; make a new one, and delete the others";
            return Some((folder, remedy));
        }
        _ => return None,
    };
    Some((remote, "the points of this earlier remote may hold it; delete all that is there"))
}
