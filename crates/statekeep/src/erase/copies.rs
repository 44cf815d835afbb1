//! Erasing in what we keep under `.statekeep`.

use std::path::Path;

use super::Erasure;
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Kind, Open, is_temporary};
use crate::store::{history, swap};
use crate::text::Format;
use crate::text::json::MAX_DOCUMENT_BYTES;
use crate::transfer::replication::CONFLICTS;

impl Erasure<'_> {
    pub(super) fn own_files(&mut self) -> Result<()> {
        let is_last = self.held.is_some() || self.options.is_dry_run;
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            for (entry, kind) in self.store.disk().entries(&self.store.folder().own(&folder))? {
                let own = format!("{folder}{entry}");
                let (top, name) = (own.split('/').next().unwrap_or_default(), FileName::own(&own));
                match (top, kind) {
                    // An index holds only hashes. Lock files are not opened, since on NFS closing
                    // one would release the lock.
                    (swap::REPLACED | "index" | "locks", _) => {}
                    _ if entry.ends_with(".lock") => {}
                    (_, Kind::Directory) => folders.push(own + "/"),
                    (_, Kind::Symlink | Kind::Special) => {}
                    ("audit.jsonl" | "once", _) if name.is_log() => {
                        self.erase_in(&name, &[name.to_string()])?;
                    }
                    ("history" | "quarantine" | "editing" | CONFLICTS, _)
                        if is_last || !is_temporary(&entry) =>
                    {
                        self.copy(top, &name)?;
                    }
                    _ if is_last => self.copy(top, &name)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn copy(&mut self, top: &str, name: &FileName) -> Result<()> {
        let path = self.store.folder().file(name);
        let outcome = match self.searched.search(self.store.disk(), self.eraser, &path) {
            Ok((_, false)) => return Ok(()),
            Ok((0, _)) => Ok(()),
            Ok(_) => {
                let cleared = self.clear(top, &path);
                if cleared.is_ok() { &mut self.changed } else { &mut self.failed }
                    .insert(name.to_string());
                cleared
            }
            Err(error) => Err(error),
        };
        if outcome.is_err() {
            self.searched.forget(&path);
        }
        self.note(name.as_str(), outcome)
    }

    fn is_archive(&self, path: &Path) -> Result<bool> {
        let file = self.store.disk().open_regular(path, Open::Read)?;
        file.map_or(Ok(false), |file| super::search::is_archive(&*file, path))
    }

    fn clear(&mut self, top: &str, path: &Path) -> Result<()> {
        let (store, eraser, is_dry_run) = (self.store, self.eraser, self.options.is_dry_run);
        match top {
            "history" | "quarantine" | "editing" | CONFLICTS | "journal" | "spool"
                if is_dry_run =>
            {
                Ok(())
            }
            "spool" | "parked" | "journal" => Err(under_way()),
            "manifest.json" => Err(Error::invalid("the app's manifest holds the text")
                .with_hint("take it out there, and start the app")),
            _ if is_temporary(&path.to_string_lossy()) => self.remove(path),
            "quarantine" if self.is_archive(path)? => self.remove(path),
            "history" => store.with_lock(&mut self.held, |_| {
                history::retain(store, path, |revision| !eraser.is_in(revision))
            }),
            "quarantine" | "editing" | CONFLICTS => store.with_lock(&mut self.held, |locked| {
                // A conflict is committed, so a recovery could write it again.
                (top == CONFLICTS).then(|| locked.checkpoint()).transpose()?;
                let Some(copy) = store.disk().read(path, MAX_DOCUMENT_BYTES as u64)? else {
                    return Ok(());
                };
                let format = Format::of_name(&path.to_string_lossy()).filter(|_| top == CONFLICTS);
                let erased = eraser.in_file(format, &copy.bytes)?;
                if eraser.is_in(&erased) {
                    return Err(Error::invalid("this copy is binary").with_hint("delete it"));
                }
                store.disk().replace(path, &erased, || Ok(()))
            }),
            _ => Err(Error::invalid("this file of statekeep's holds the text")
                .with_hint("erase again once no restore or other long work is running")),
        }
    }

    pub(super) fn remove(&mut self, path: &Path) -> Result<()> {
        let disk = self.store.disk();
        if self.options.is_dry_run {
            return Ok(());
        }
        self.store.with_lock(&mut self.held, |_| {
            disk.remove_if_present(path).and_then(|_| disk.sync_entry(path))
        })
    }
}

pub(super) fn under_way() -> Error {
    Error::new(Code::InUse, "a write that is not finished holds the text")
        .with_hint("erase again once it is; `statekeep doctor` shows a commit that is stuck")
}
