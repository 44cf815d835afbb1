//! Requests of a plain file. Each front end streams the bytes themselves in its own way.

use statekeep::{HistoryEntry, PlainFile, Written};

use crate::replies::Names;

requests! {
    on file: PlainFile, store, tx;

    /// Whether there is a file.
    "exists" Exists {} -> bool { file.exists() }

    /// Removes the file. The history stays.
    "remove" Remove {} -> Written { file.remove() }
    in transaction { tx.remove_file(file) }

    /// The revisions that are kept, newest first.
    "history" History {} -> Vec<HistoryEntry> { file.history() }

    /// Goes back one revision. Repeating it walks further back.
    "undo" Undo {} -> Written { file.undo() }

    /// Gives the file a name that is free.
    "rename" Rename { to: String } -> Names {
        file.rename(&to).and_then(|()| Ok(Names::of(file.name(), store.file(&to)?.name())))
    }
    in transaction { tx.rename_file(file, &store.file(&to)?) }

    /// Copies the file to a name that is free.
    "copy" Copy { to: String } -> Names {
        file.copy(&to).and_then(|()| Ok(Names::of(file.name(), store.file(&to)?.name())))
    }
    in transaction { tx.copy_file(file, &store.file(&to)?) }
}
