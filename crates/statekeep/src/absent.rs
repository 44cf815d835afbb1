//! The documents and plain files that a store knows of, and that have no file.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::error::Result;
use crate::format::name::FileName;
use crate::store::history::{self, History};
use crate::store::{HistoryEntry, Store};

/// One entry of [`Store::absent_files`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AbsentFile {
    /// The path under the data directory, with its extension.
    pub name: String,
    /// Whether it is a document, and not a plain file.
    pub document: bool,
    /// The revision that an undo brings back. A document that has only other layers has none.
    pub last: Option<HistoryEntry>,
}

impl Store {
    /// What was removed and still has a history, and the layered documents that have no file in the
    /// store, by name. Secrets are left out. Fails with `purged` or `io`.
    ///
    /// A file that release 0.1.0 removed is listed only if the manifest names it.
    #[doc(hidden)]
    pub fn absent_files(&self) -> Result<Vec<AbsentFile>> {
        self.before_read()?;
        let (contents, mut absent) = (self.contents(), Vec::new());
        // A file that another program removed still has the note that statekeep wrote it.
        let known = history::removed_names(self)?.into_iter().chain(self.folder().written_names()?);
        let known = known.filter_map(|name| FileName::plain(&name).ok());
        for name in BTreeSet::from_iter(known.chain(contents.exact_documents())) {
            let document = contents.is_document(&name);
            if !document && !contents.is_plain_file(&name)
                || document && contents.document(&name).secret
                || self.disk().stat(&self.folder().file(&name)).is_ok()
            {
                continue;
            }
            let Some(file) = self.resolve(&name).ok().filter(|it| !it.is_secret) else { continue };
            let entries = History::of(self, &file)?.map(|it| it.entries()).transpose()?;
            let last = entries.into_iter().flatten().next();
            if last.is_some() || document && contents.document(&name).layering.is_some() {
                absent.push(AbsentFile { name: name.to_string(), document, last });
            }
        }
        Ok(absent)
    }
}
