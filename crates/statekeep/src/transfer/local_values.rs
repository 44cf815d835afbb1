//! A two-way remote lacks the documents' `local` values, so a restore from one keeps this machine's.

use std::path::Path;

use crate::document::Handle;
use crate::error::Result;
use crate::format::name::FileName;
use crate::store::Store;
use crate::text::json::MAX_DOCUMENT_BYTES;

impl Store {
    pub(super) fn has_local_values(&self, name: &FileName) -> bool {
        let contents = self.contents();
        contents.is_document(name) && !contents.document(name).local.is_empty()
    }

    /// `shared` with the local values of the file at `own`, unless that is missing or damaged.
    pub(super) fn with_local_values(
        &self,
        name: &FileName,
        shared: Vec<u8>,
        own: &Path,
    ) -> Result<Vec<u8>> {
        let Some(own) = self.disk().read(own, MAX_DOCUMENT_BYTES as u64)? else {
            return Ok(shared);
        };
        let handle = Handle::new(self, name.clone(), name.as_str())?;
        Ok(handle.with_local_values(&shared, &own.bytes).map_or(shared, |(bytes, _)| bytes))
    }

    /// Gives this staged store's documents the local values of those in the directory `live`.
    pub(super) fn take_local_values(&self, live: &Path) -> Result<()> {
        let names = self.visible_tree()?.files.into_iter().flat_map(|it| FileName::plain(&it));
        for name in names.filter(|name| self.has_local_values(name)) {
            let path = name.under(self.dir());
            let Some(shared) = self.disk().read(&path, MAX_DOCUMENT_BYTES as u64)? else {
                continue;
            };
            let bytes = self.with_local_values(&name, shared.bytes.to_vec(), &name.under(live))?;
            if bytes != *shared.bytes {
                self.disk().replace(&path, &bytes, || Ok(()))?;
            }
        }
        Ok(())
    }
}
