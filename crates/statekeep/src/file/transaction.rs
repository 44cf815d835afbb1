//! Plain files in transactions.

use super::{Drafts, PlainFile};
use crate::error::Result;
use crate::store::Transaction;

/// Each acts as the [`PlainFile`] method of that name does, and is durable once the transaction has
/// returned. A call that fails leaves the transaction as it was. A secret file is `invalid` here.
impl Transaction<'_> {
    /// The file's bytes with the transaction's own changes, or `None` if there is no file.
    pub fn get_file(&mut self, file: &PlainFile) -> Result<Option<Vec<u8>>> {
        self.files([file])?.get(file)
    }

    pub(crate) fn has_file(&mut self, file: &PlainFile) -> Result<bool> {
        self.files([file])?.exists(file)
    }

    /// As [`PlainFile::put`].
    pub fn put_file(&mut self, file: &PlainFile, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.files([file])?.put_bytes(file, bytes.as_ref())
    }

    /// As [`PlainFile::remove`].
    pub fn remove_file(&mut self, file: &PlainFile) -> Result<()> {
        self.files([file])?.remove(file)
    }

    /// As [`PlainFile::rename`].
    pub fn rename_file(&mut self, from: &PlainFile, to: &PlainFile) -> Result<()> {
        self.files([from, to])?.rename(from, to)
    }

    /// As [`PlainFile::copy`], except that other writers wait meanwhile.
    pub fn copy_file(&mut self, from: &PlainFile, to: &PlainFile) -> Result<()> {
        self.files([from, to])?.copy(from, to)
    }

    fn files<const N: usize>(&mut self, files: [&PlainFile; N]) -> Result<&mut Drafts> {
        files.iter().try_for_each(|file| self.store().check_same(&file.store))?;
        Ok(self.participant())
    }
}
