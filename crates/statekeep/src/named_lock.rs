//! Locks that an app holds over slow work of its own. They block no commit.

use std::time::Duration;

use crate::error::{Code, Error, Result};
use crate::platform::disk::{LockMode, Open};
use crate::platform::lock::{LockFile, describe_holder};
use crate::store::Store;

const MAX_NAME_BYTES: usize = 1024;

/// A lock that one thread of one process holds at a time, until this is dropped.
///
/// It is the kernel's, so it ends with its process. It may move between threads, and so be held
/// across an `await`. It is not reentrant.
#[derive(Debug)]
#[must_use = "the lock is released when this is dropped"]
pub struct NamedLock {
    _file: LockFile,
}

impl Store {
    /// Takes the lock `name`, waiting as long as the app's lock timeout.
    ///
    /// Fails with `lock_timeout`, naming the process that holds it, or with `invalid` for an empty
    /// name. The store's state does not bind it.
    pub fn lock(&self, name: &str) -> Result<NamedLock> {
        self.lock_within(name, self.app().lock_timeout())
    }

    /// As [`lock`](Store::lock), with a timeout of its own.
    pub fn lock_within(&self, name: &str, timeout: Duration) -> Result<NamedLock> {
        let file = self.open_named_lock(name)?;
        if file.wait(self.disk(), LockMode::Exclusive, timeout)? {
            return Ok(NamedLock::signed(file));
        }
        let holder = describe_holder(file.holder());
        let message = format!("{holder} still holds the lock {name:?} after {timeout:?}");
        Err(Error::new(Code::LockTimeout, message)
            .with_path(self.dir())
            .with_hint("wait for that process or end it; its locks end with it"))
    }

    /// As [`lock`](Store::lock), except that it gives `None` at once if the lock is held.
    pub fn try_lock(&self, name: &str) -> Result<Option<NamedLock>> {
        let file = self.open_named_lock(name)?;
        Ok(file.try_acquire(LockMode::Exclusive)?.then(|| NamedLock::signed(file)))
    }

    /// Each holder opens the file anew, so that the kernel keeps threads apart too.
    fn open_named_lock(&self, name: &str) -> Result<LockFile> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            return Err(Error::invalid(format!("a lock's name has 1 to {MAX_NAME_BYTES} bytes"))
                .with_hint("name it for the work that it guards, such as \"refresh\""));
        }
        self.check_writable()?;
        let directory = self.own_dir().join("locks");
        self.disk().create_dirs(&directory)?;
        let key = blake3::hash(name.as_bytes()).to_hex();
        LockFile::open(self.disk(), &directory.join(&key[..24]), Open::Create)
    }
}

impl NamedLock {
    fn signed(file: LockFile) -> NamedLock {
        file.sign();
        NamedLock { _file: file }
    }
}
