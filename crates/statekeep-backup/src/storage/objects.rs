//! Object storage, as far as a remote needs it: the seam at which a simulation stands in.

use statekeep::Result;

use super::Stored;

/// No object that is swapped is larger.
pub(super) const MAX_SWAPPED_BYTES: u64 = 1 << 20;

/// Named objects that are read and written whole. A name has at most one `/`.
///
/// A write that returns is durable, and every later read and listing shows it. A write that fails
/// may have happened, or may yet happen.
pub(crate) trait Objects: Send + Sync {
    /// The path or URL of an object, or with `""` of the whole.
    fn locate(&self, name: &str) -> String;
    /// Makes the place, if that is something that has to be made.
    fn prepare(&self) -> Result<()> {
        Ok(())
    }
    /// Fails with `damaged` if the object has more than `limit` bytes.
    fn get(&self, name: &str, limit: u64) -> Result<Option<Object>>;
    /// Whether an object that is swapped has this version still.
    fn is_at(&self, name: &str, version: Option<&str>) -> Result<bool> {
        Ok(self.get(name, MAX_SWAPPED_BYTES)?.as_ref().map(|found| &*found.version) == version)
    }
    /// Writes an object under a name that is never used for other bytes.
    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()>;
    /// Writes an object only if it has this version, or with `None` does not exist.
    ///
    /// False may also mean that the write happened, and was then tried again.
    fn swap(&self, name: &str, bytes: Vec<u8>, version: Option<&str>) -> Result<bool>;
    /// The objects in a folder, by their names within it.
    fn list(&self, folder: &str) -> Result<Vec<Stored>>;
    fn remove(&self, name: &str) -> Result<()>;
}

pub(crate) struct Object {
    pub bytes: Vec<u8>,
    /// Equal bytes may have equal versions.
    pub version: String,
}

pub(super) fn too_long(location: String) -> statekeep::Error {
    statekeep::Error::new(statekeep::Code::Damaged, "the object is larger than any of a remote")
        .with_path(location)
        .with_hint("check that this is the remote's location")
}
