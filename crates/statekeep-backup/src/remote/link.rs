//! The store's link to its remote, and the cache beside it.

use serde::Serialize;
use serde::de::DeserializeOwned;
use statekeep::internal::replication::{Link, LinkFiles};
use statekeep::{Code, Error, RemoteFailure, Result, Store};

use super::Remote;
use super::format::compress;

impl Remote {
    /// Whether the store's remote is for two-way sync. It fails with `not_found` without one.
    pub fn is_two_way(&self) -> Result<bool> {
        Ok(link_of(&self.app.inspect()?)?.is_two_way())
    }

    /// Fails with `usage` unless the store's remote is of this kind.
    #[doc(hidden)]
    pub fn check_kind(&self, is_two_way: bool) -> Result<()> {
        if self.is_two_way()? == is_two_way { Ok(()) } else { Err(other_kind(!is_two_way)) }
    }
}

pub(super) fn link_of(store: &Store) -> Result<Link> {
    store.link()?.ok_or_else(|| no_link(store))
}

/// Waits for a push or a sync that is under way.
pub(super) fn lock_link(store: &Store) -> Result<LinkFiles<'_>> {
    store.lock_link(false)?.ok_or_else(|| no_link(store))
}

/// Saves the link if it has changed, with the failure or without the last one.
pub(super) fn save_outcome<T>(
    store: &Store,
    files: &LinkFiles,
    before: &Link,
    link: &mut Link,
    outcome: Result<T>,
) -> Result<T> {
    link.failure = outcome.as_ref().err().map(|error| {
        let mut failure = RemoteFailure::of(error, store.app().now());
        before.failure.iter().for_each(|first| failure.at.clone_from(&first.at));
        failure
    });
    link.failed_to_read = false;
    let saved = if link == before { Ok(()) } else { files.save(link) };
    outcome.and_then(|outcome| saved.map(|()| outcome))
}

/// zstd's checksum shows a cache that a crash has torn.
pub(super) fn load_cache<T: DeserializeOwned>(files: &LinkFiles) -> Option<T> {
    let bytes = files.cache()?;
    let text = std::io::BufReader::new(zstd::Decoder::with_buffer(&bytes[..]).ok()?);
    serde_json::from_reader(text).ok()
}

pub(super) fn save_cache(files: &LinkFiles, cache: &impl Serialize) -> Result<()> {
    files.save_cache(&compress(None, |out| Ok(serde_json::to_writer(out, cache)?))?.0)
}

pub(super) fn no_link(store: &Store) -> Error {
    Error::new(Code::NotFound, "the store has no remote")
        .with_path(store.dir())
        .with_hint("add one with `statekeep remote add LOCATION`, or give the one to restore from")
}

pub(super) fn has_other_remote(link: &Link) -> Error {
    Error::new(Code::Exists, "the store has another remote")
        .with_path(&link.location)
        .with_hint("a store has one remote; `statekeep remote remove` forgets this one")
}

/// For a push to a remote that `is_two_way`, or a sync with one that is not.
pub(super) fn other_kind(is_two_way: bool) -> Error {
    let (message, hint) = match is_two_way {
        true => ("the store's remote is two-way", "run `statekeep remote sync`"),
        false => (
            "the store's remote is one-way",
            "run `statekeep remote push`; to sync, add one in another place with --two-way",
        ),
    };
    Error::new(Code::Usage, message).with_hint(hint)
}
