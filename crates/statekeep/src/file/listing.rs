//! The plain files of a store, found without opening them.

use serde::Serialize;

use crate::app::ListFilter;
use crate::error::Result;
use crate::format::name::FileName;
use crate::platform::disk::timestamp;
use crate::store::Store;

/// One entry of [`Store::files`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileInfo {
    /// The path under the data directory.
    pub name: String,
    /// The file's size.
    pub bytes: u64,
    /// When it last changed, in RFC 3339 and UTC.
    pub modified_at: String,
    /// Whether its content must not be shown or copied.
    pub secret: bool,
}

impl Store {
    /// The files that are no documents or logs, by name. Ignored files are left out.
    ///
    /// In `glob` only `**` crosses a `/`. Fails with `invalid` for a malformed glob, `purged` or `io`.
    pub fn files(&self, glob: Option<&str>) -> Result<Vec<FileInfo>> {
        let (filter, contents) = (ListFilter::new(glob)?, self.contents());
        self.before_read()?;
        let plain = |name: &str| FileName::plain(name).ok().filter(|it| contents.is_plain_file(it));
        let is_wanted = |name: &str| filter.admits(name) && plain(name).is_some();
        let files = self.listed_files(is_wanted, is_wanted)?;
        let infos = files.into_iter().map(|(name, stat)| FileInfo {
            secret: plain(&name).is_none_or(|name| self.resolve_or_keep(&name).is_secret),
            name,
            bytes: stat.signature.len,
            modified_at: timestamp(stat.signature.modified_ns),
        });
        Ok(infos.collect())
    }
}
