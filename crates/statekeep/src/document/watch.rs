//! Following a document's changes, whoever makes them.
//!
//! It polls by name, at the cost of a `stat`. That sees an editor's save by rename, a symlink's
//! target, a bind mount and a folder that does not exist yet, where a kernel watch on an inode
//! misses each.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Document;
use super::handle::Handle;
use super::view::View;
use crate::error::{Code, Result};
use crate::platform::disk::Signature;
use crate::store::Revision;

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// An editor may empty the file or move it away while it saves, so such a state must last this long.
const SETTLING_TIME: Duration = Duration::from_millis(200);

/// The changes to a document after [`Document::watch`]. It runs no thread of its own.
///
/// As an iterator it waits for each change, for ever. Changes in quick succession may arrive as
/// one, and the last always arrives. Damage gives a warning and no change.
pub struct Watch {
    handle: Arc<Handle>,
    /// What the caller was last given, and what the file was last seen to hold.
    given: Option<Revision>,
    seen: Option<Revision>,
    unsettled_since: Option<Duration>,
    /// The file's signature, and since when it has had it.
    signature: Option<(Signature, Duration)>,
    /// The file was read a whole tick after that, so only another signature can mean a change.
    ///
    /// Its timestamps cannot tell this, since they may come from a clock that is ahead of ours.
    is_settled: bool,
}

impl<T> Document<T> {
    /// Starts to watch from the file as it is now. Fails only if that cannot be read.
    pub fn watch(&self) -> Result<Watch> {
        let now = self.handle.find()?.stored.revision();
        Ok(Watch {
            handle: self.handle.clone(),
            given: now,
            seen: now,
            unsettled_since: None,
            signature: None,
            is_settled: false,
        })
    }
}

impl Watch {
    /// The document after its next change, or `None` if none comes within `timeout`.
    ///
    /// A zero timeout looks once. After a removal the view has no revision. Fails if the file or
    /// the store cannot be read, and can be called again.
    pub fn wait(&mut self, timeout: Duration) -> Result<Option<View>> {
        let store = self.handle.store.clone();
        let deadline = store.disk().uptime().saturating_add(timeout);
        loop {
            if let Some(view) = self.look()? {
                return Ok(Some(view));
            }
            match deadline.saturating_sub(store.disk().uptime()) {
                Duration::ZERO => return Ok(None),
                left => store.disk().pause(left.min(POLL_INTERVAL)),
            }
        }
    }

    /// Whether the file has had the same signature for longer than a tick of its clock.
    fn has_rested(&mut self) -> Result<bool> {
        self.handle.before_read()?;
        let disk = self.handle.store.disk();
        let found = disk.stat_if_present(&self.handle.path)?.map(|stat| stat.signature);
        let now = disk.uptime();
        if self.signature.map(|(signature, _)| signature) != found {
            self.signature = found.map(|found| (found, now));
        }
        Ok(self.signature.is_some_and(|(signature, since)| now - since > signature.tick()))
    }

    fn look(&mut self) -> Result<Option<View>> {
        let has_rested = self.has_rested()?;
        self.is_settled &= has_rested;
        if self.is_settled {
            return Ok(None);
        }
        let stored = self.handle.find()?.stored;
        let revision = stored.revision();
        if revision != self.seen && !matches!(stored.text, Ok(Some(_))) {
            let now = self.handle.store.disk().uptime();
            if now.saturating_sub(*self.unsettled_since.get_or_insert(now)) < SETTLING_TIME {
                return Ok(None);
            }
        }
        (self.unsettled_since, self.is_settled) = (None, has_rested);
        if std::mem::replace(&mut self.seen, revision) == revision || revision == self.given {
            return Ok(None);
        }
        match self.handle.view(&stored) {
            Ok(view) if view.damage().is_some() => Ok(None),
            Ok(view) => {
                self.given = revision;
                Ok(Some(view))
            }
            Err(error) if error.code() == Code::Io => Err(error),
            Err(error) => {
                self.handle.store.warn(error.into());
                Ok(None)
            }
        }
    }
}

impl Iterator for Watch {
    type Item = Result<View>;

    fn next(&mut self) -> Option<Result<View>> {
        self.wait(Duration::MAX).transpose()
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("path", &self.handle.path).finish_non_exhaustive()
    }
}
