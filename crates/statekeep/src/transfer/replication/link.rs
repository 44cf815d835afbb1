//! A store's link to its remote, and the locks on it.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::FOLDER;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::envelope;
use crate::platform::disk::{LockMode, Open, nanoseconds, timestamp};
use crate::platform::lock::LockFile;
use crate::store::Store;

const LINK: &str = "link.json";
const CACHE: &str = "cache";
const WATCHER_LOCK: &str = "watcher.lock";

/// Which remote a store has, and how far it has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// A URL or an absolute path.
    pub location: String,
    /// The remote's random id.
    pub remote: String,
    /// The newest point that this store is known to have sent or been restored from.
    pub point: Option<String>,
    /// Later points that it began to publish. Any of them may have landed.
    pub attempts: Vec<String>,
    /// [`Tracker::digest`](super::Tracker::digest) when the remote last had every change.
    pub digest: Option<u64>,
    /// When that was, as RFC 3339.
    pub current_at: Option<String>,
    /// Why the last push failed, or the remote could not be read.
    pub failure: Option<RemoteFailure>,
    /// Whether `failure` is of reading, so that a successful read shows that it is mended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed_to_read: bool,
    /// What the last check of the remote's objects found wrong.
    pub damage: Option<RemoteFailure>,
    /// For a two-way remote, a random id that each joining draws anew.
    #[serde(default)]
    pub member: Option<String>,
    /// What the last sync left out.
    #[serde(default)]
    pub skipped: Vec<Skipped>,
}

impl Link {
    /// Whether several stores write the remote, and merge.
    pub fn is_two_way(&self) -> bool {
        self.member.is_some()
    }

    /// Notes that a check could not read the remote, unless a failure is known already.
    pub fn note_failed_read(&mut self, error: &Error, at: SystemTime) {
        if self.failure.is_none() {
            (self.failure, self.failed_to_read) = (Some(RemoteFailure::of(error, at)), true);
        }
    }
}

/// A file that a sync neither took in nor sent, or a symlink whose content a remote lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Skipped {
    /// Its path under the data directory.
    pub name: String,
    /// The error's code, such as `damaged`.
    pub code: String,
    /// Why it was left out.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
}

impl Skipped {
    #[doc(hidden)]
    pub fn of(name: &str, error: &Error) -> Skipped {
        let line = error.line().map(|line| format!(" (line {line})")).unwrap_or_default();
        Skipped {
            name: name.chars().take(1024).collect(),
            code: error.code().to_string(),
            message: format!("{}{line}", error.message()),
            hint: error.hint().map(str::to_owned),
        }
    }
}

/// Something that went wrong with a remote, and has not been mended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RemoteFailure {
    /// When it first happened, as RFC 3339 in UTC.
    pub at: String,
    /// The error's code, such as `conflict`.
    pub code: String,
    /// What happened.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
}

impl RemoteFailure {
    #[doc(hidden)]
    pub fn of(error: &Error, at: SystemTime) -> RemoteFailure {
        RemoteFailure {
            at: timestamp(nanoseconds(at)),
            code: error.code().to_string(),
            message: error.to_string(),
            hint: error.hint().map(str::to_owned),
        }
    }
}

/// The right to change a store's link, which one thread of one process has at a time.
#[derive(Debug)]
pub struct LinkFiles<'a> {
    store: &'a Store,
    _lock: LockFile,
}

/// Held by the one process that pushes continuously.
#[derive(Debug)]
pub struct WatcherLock {
    _lock: LockFile,
}

impl Store {
    /// The store's link, or `None` if it has no remote.
    #[doc(hidden)]
    pub fn link(&self) -> Result<Option<Link>> {
        let path = self.link_file(LINK);
        let Some(content) = self.disk().read(&path, envelope::LIMIT)? else { return Ok(None) };
        envelope::decode(&content.bytes, &path).map(Some).map_err(|error| match error.code() {
            Code::Damaged => error.with_hint("run `statekeep remote remove`, and add it again"),
            _ => error,
        })
    }

    /// Waits for a push that is under way. Without `may_create`, a store that never had a remote
    /// gives `None`.
    #[doc(hidden)]
    pub fn lock_link(&self, may_create: bool) -> Result<Option<LinkFiles<'_>>> {
        let (disk, folder) = (self.disk(), self.folder().own(FOLDER));
        if may_create {
            disk.create_dirs(&folder)?;
        } else if disk.stat_if_present(&folder)?.is_none() {
            return Ok(None);
        }
        let lock = LockFile::open(disk, &self.link_file("push.lock"), Open::Create)?;
        lock.acquire(disk, LockMode::Exclusive, self.folder().lock_timeout).map_err(|error| {
            match error.code() {
                Code::LockTimeout => {
                    error.with_hint("another push is under way; wait for it to end")
                }
                _ => error,
            }
        })?;
        Ok(Some(LinkFiles { store: self, _lock: lock }))
    }

    /// Becomes the process that pushes continuously, unless another one is.
    #[doc(hidden)]
    pub fn try_lock_watcher(&self) -> Result<Option<WatcherLock>> {
        let lock = LockFile::open(self.disk(), &self.link_file(WATCHER_LOCK), Open::Create)?;
        Ok(lock.try_briefly(self.disk())?.then_some(WatcherLock { _lock: lock }))
    }

    pub(super) fn has_watcher(&self) -> bool {
        LockFile::open(self.disk(), &self.link_file(WATCHER_LOCK), Open::Read)
            .and_then(|lock| lock.try_acquire(LockMode::Shared))
            .is_ok_and(|is_free| !is_free)
    }

    pub(crate) fn conflict_ids(&self) -> Result<Vec<String>> {
        let entries = self.disk().entries(&self.folder().own(super::CONFLICTS))?;
        Ok(entries.iter().filter_map(|(it, _)| it.strip_suffix(".json")).map(Into::into).collect())
    }

    fn link_file(&self, name: &str) -> PathBuf {
        self.folder().own(FOLDER).join(name)
    }
}

impl LinkFiles<'_> {
    /// Durably replaces the link.
    pub fn save(&self, link: &Link) -> Result<()> {
        self.store.disk().replace(&self.store.link_file(LINK), &envelope::encode(link), || Ok(()))
    }

    /// Durably removes the link and the cache, and says whether there was a link.
    pub fn remove(&self) -> Result<bool> {
        let (disk, link) = (self.store.disk(), self.store.link_file(LINK));
        disk.remove_if_present(&self.store.link_file(CACHE))?;
        let was_there = disk.remove_if_present(&link)?;
        disk.sync_entry(&link).map(|()| was_there)
    }

    /// What `save_cache` was given, or whatever a crash left of it.
    pub fn cache(&self) -> Option<std::sync::Arc<Vec<u8>>> {
        Some(self.store.disk().read(&self.store.link_file(CACHE), envelope::LIMIT).ok()??.bytes)
    }

    /// Writes bytes that may be lost or torn, and so need a checksum of their own.
    pub fn save_cache(&self, bytes: &[u8]) -> Result<()> {
        let path = self.store.link_file(CACHE);
        (self.store.disk().open(&path, Open::Create))
            .and_then(|file| {
                file.write_at(bytes, 0).and_then(|()| file.set_len(bytes.len() as u64))
            })
            .or_cannot("write", &path)
    }
}
