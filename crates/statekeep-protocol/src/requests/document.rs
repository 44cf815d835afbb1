//! Requests of a document. A change of its value is a [`statekeep::Edit`].

use statekeep::{
    Code, Document, Error, HistoryEntry, Provenance, Quarantined, Result, Revision, View, Written,
};

use crate::replies::Names;
use crate::{Json, replies};

requests! {
    on document: Document<Json>, store, tx;

    /// Whether there is a file, damaged or not.
    "exists" Exists {} -> bool { document.exists() }
    in transaction { tx.exists(document) }

    /// Removes the file. The history stays.
    "remove" Remove {} -> Written { document.remove() }
    in transaction { tx.remove(document) }

    /// Gives the document a name that is free.
    "rename" Rename { to: String } -> Names {
        document.rename(&to)?;
        Ok(Names::of(document.name(), store.document::<Json>(&to)?.name()))
    }
    in transaction { tx.rename(document, &store.document::<Json>(&to)?) }

    /// Copies the document to a name that is free.
    "copy" Copy { to: String } -> Names {
        document.copy(&to)?;
        Ok(Names::of(document.name(), store.document::<Json>(&to)?.name()))
    }
    in transaction { tx.copy(document, &store.document::<Json>(&to)?) }

    /// Which layer gives a value, and why each of the others does not.
    "explain" Explain {
        /// One value in the document: a JSON Pointer, or dotted. By default, the whole.
        path: Option<String>,
    } -> Provenance { document.explain(&path.unwrap_or_default()) }

    /// The revisions that are kept, newest first.
    "history" History {} -> Vec<HistoryEntry> { document.history() }

    /// The lines that changed between two revisions.
    "diff" Diff {
        /// By default, the revision before `to`.
        from: Option<String>,
        /// By default, the file as it is now.
        to: Option<String>,
    } -> replies::Diff {
        let [from, to] = [from, to].map(|text| text.as_deref().map(revision_in).transpose());
        Ok(replies::Diff { diff: document.diff(from?, to?)? })
    }

    /// Goes back one revision. Repeating it walks further back.
    "undo" Undo {} -> Written { document.undo() }

    /// Writes the bytes of an earlier revision again, as a new one.
    "revert" Revert {
        /// A revision from the history.
        revision: String,
    } -> Written { document.revert(revision_in(&revision)?) }

    /// The copies that were kept of the document's damaged bytes, newest first.
    "quarantined" Quarantine {} -> Vec<Quarantined> { document.quarantined() }
}

/// The document at a revision of its history, or else now.
pub fn view(document: &Document<Json>, revision: Option<&str>) -> Result<View> {
    revision.map_or_else(|| document.view(), |text| document.view_of(revision_in(text)?))
}

/// To users a revision is opaque, so text that is not one is just a revision that is not there.
pub fn revision_in(text: &str) -> Result<Revision> {
    text.trim().parse().map_err(|_| {
        Error::new(Code::NotFound, format!("the document has no revision {text:?}"))
            .with_hint("its history lists the revisions that are kept")
    })
}

pub fn no_value_at(document: &Document<Json>, path: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no value at {path:?}"))
        .with_path(document.path())
        .with_hint("leave the path out to see the whole document")
}

pub fn absent(document: &Document<Json>) -> Error {
    Error::new(Code::NotFound, "there is no such document")
        .with_path(document.path())
        .with_hint("list the documents to see their names")
}
