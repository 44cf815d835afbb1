//! Which histories, quarantined copies and conflicts may leave the machine.
//!
//! They are filed under a hash of their file's name, so a glob cannot be matched against them.
//! Where the manifest has any glob for secret or ignored files, a copy therefore leaves only if its
//! file's name is known, and no such glob covers that name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::replication::CONFLICTS;
use crate::error::Result;
use crate::format::archive::log_of_archive;
use crate::format::envelope;
use crate::format::name::FileName;
use crate::store::Store;

/// A quarantine's folder has only so much of its file's [key](FileName::key).
const KEY_CHARS: usize = 12;

/// Whether each known file's copies may leave, by its store's folder joined with its key.
/// A conflict's id stands for its file's key.
#[derive(Default)]
pub(super) struct Copies(HashMap<PathBuf, bool>);

impl Copies {
    /// Notes whether the copies of a file may leave. `name` is its path in the store at `top`.
    pub fn learn(&mut self, top: &Path, name: &str, may_leave: bool) {
        for name in [name].into_iter().chain(log_of_archive(name)).filter_map(FileName::stored) {
            *self.0.entry(top.join(&name.key()[..KEY_CHARS])).or_insert(true) &= may_leave;
        }
    }

    /// Learns of the files that a walk does not meet, such as removed ones, from the notes that
    /// hold their names. Each note is read only once.
    pub fn learn_from_notes(
        &mut self,
        store: &Store,
        top: &Path,
        may_leave: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for (folder, ending) in [("history", ".name"), ("written", "")] {
            let folder = store.folder().own(folder);
            for (entry, _) in store.disk().entries(&folder)? {
                let Some(key) = entry.strip_suffix(ending) else { continue };
                if key.get(..KEY_CHARS).is_none_or(|key| self.0.contains_key(&top.join(key))) {
                    continue;
                }
                let note = store.disk().read(&folder.join(&entry), 4096).ok().flatten();
                if let Some(name) = note.as_ref().and_then(|it| str::from_utf8(&it.bytes).ok()) {
                    self.learn(top, name, may_leave(name));
                }
            }
        }
        let folder = store.folder().own(CONFLICTS);
        for (entry, _) in store.disk().entries(&folder)? {
            let Some(id) = entry.strip_suffix(".json") else { continue };
            self.0.entry(top.join(id)).or_insert_with(|| {
                let stored =
                    store.disk().read(&folder.join(&entry), envelope::LIMIT).ok().flatten();
                let stored = stored.and_then(|it| serde_json::from_slice::<Value>(&it.bytes).ok());
                stored.is_some_and(|it| it["conflict"]["name"].as_str().is_some_and(&may_leave))
            });
        }
        Ok(())
    }

    /// Whether this path under the `.statekeep` of the store at `top` is a copy that has to stay.
    pub fn stays(&self, top: &Path, own: &str) -> bool {
        let mut steps = own.split('/');
        let key = match (steps.next(), steps.next()) {
            (Some("history"), Some(file)) => file.get(..KEY_CHARS),
            (Some("quarantine"), Some(folder)) => folder.rsplit('-').next(),
            (Some(CONFLICTS), Some(file)) => file.split('.').next(),
            _ => return false,
        };
        key.and_then(|key| self.0.get(&top.join(key))) != Some(&true)
    }
}
