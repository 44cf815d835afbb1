//! Following a document's changes, whoever makes them.
//!
//! Each look goes by name, at the cost of a `stat`. That sees an editor's save by rename, a
//! symlink's target, a bind mount and a folder that does not exist yet.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Document;
use super::handle::Handle;
use super::layers::Look;
use super::stored::Stored;
use super::view::View;
use crate::error::{Code, Result};
use crate::platform::disk::Signature;
use crate::store::{Notifier, Revision};
use crate::text::json::Pointer;

/// How long a file must stay missing or damaged before the watch believes it. An editor may empty
/// the file or move it away while it saves.
const SETTLING_TIME: Duration = Duration::from_millis(200);

/// The changes to a document after [`Document::watch`]. On Linux the kernel wakes it.
///
/// As an iterator it waits for each change, for ever. Changes in quick succession may arrive as
/// one, and the last always arrives. Damage gives a warning and no change.
///
/// A change to another layer, or to the trust in one, arrives if it alters the merged value.
pub struct Watch {
    handle: Arc<Handle>,
    notifier: Notifier,
    /// What the caller was last given, and what the file was last seen to hold.
    given: Option<Revision>,
    seen: Option<Revision>,
    unsettled_since: Option<Duration>,
    /// The file's signature, and since when it has had it.
    signature: Option<(Signature, Duration)>,
    /// The file was read more than a tick after it got that signature, so any further change must
    /// alter the signature.
    ///
    /// This goes by uptime, since the file's timestamps may come from a clock that is ahead of
    /// this machine's.
    is_settled: bool,
    layers: Option<OtherLayers>,
}

/// What is known of a layered document's other files.
struct OtherLayers {
    seen: Look,
    /// A hash of the merged value that the caller has.
    given: Option<Revision>,
    unsettled_since: Option<Duration>,
}

fn look_of(view: &View) -> Option<Look> {
    view.reading().stack.as_ref().map(|stack| stack.look.clone())
}

fn hash_of(view: &View) -> Option<Revision> {
    view.json_at(&Pointer::root().into()).map(|json| Revision::of(json.as_bytes()))
}

impl<T> Document<T> {
    /// Starts to watch from the file as it is now. Fails only if that cannot be read.
    pub fn watch(&self) -> Result<Watch> {
        let now = self.handle.find()?.stored.revision();
        let layers = self.handle.look().map(|seen| {
            let view = self.view().ok();
            let seen = view.as_ref().and_then(look_of).unwrap_or(seen);
            OtherLayers { seen, given: view.as_ref().and_then(hash_of), unsettled_since: None }
        });
        let paths = self.handle.sources();
        Ok(Watch {
            notifier: self.handle.store.notifier_of(move || paths.clone()),
            handle: self.handle.clone(),
            given: now,
            seen: now,
            unsettled_since: None,
            signature: None,
            is_settled: false,
            layers,
        })
    }
}

impl Watch {
    /// Has `notifier` tick for this watch too, even if the file is outside that notifier's store.
    #[doc(hidden)]
    #[must_use]
    pub fn paced_by(self, notifier: &Notifier) -> Watch {
        let paths = self.handle.sources();
        Watch { notifier: notifier.including(Arc::new(move || paths.clone())), ..self }
    }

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
                left => _ = self.notifier.wait(left),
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
        let own = self.look_at_file()?;
        let Some(layers) = &mut self.layers else { return Ok(own) };
        let is_own_change = own.is_some();
        let view = match (own, self.handle.look()) {
            (Some(view), _) => view,
            (None, Some(look)) if look != layers.seen && self.unsettled_since.is_none() => {
                let now = self.handle.store.disk().uptime();
                let waited = now.saturating_sub(*layers.unsettled_since.get_or_insert(now));
                if look.has_lost_since(&layers.seen) && waited < SETTLING_TIME {
                    return Ok(None);
                }
                let stored = self.handle.find()?.stored;
                layers.seen = look;
                let Some(view) = view_or_warn(&self.handle, &stored)? else { return Ok(None) };
                view
            }
            _ => {
                layers.unsettled_since = None;
                return Ok(None);
            }
        };
        layers.unsettled_since = None;
        layers.seen = look_of(&view).unwrap_or_else(|| layers.seen.clone());
        let given = std::mem::replace(&mut layers.given, hash_of(&view));
        Ok((is_own_change || given != layers.given).then_some(view))
    }

    fn look_at_file(&mut self) -> Result<Option<View>> {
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
        let view = view_or_warn(&self.handle, &stored)?.filter(|view| view.damage().is_none());
        Ok(view.inspect(|_| self.given = revision))
    }
}

/// The view, or `None` with a warning if the content is bad. Only an `io` error is returned
/// to the caller.
fn view_or_warn(handle: &Handle, stored: &Stored) -> Result<Option<View>> {
    match handle.view(stored) {
        Err(error) if error.code() != Code::Io => {
            handle.store.warn(error.into());
            Ok(None)
        }
        view => view.map(Some),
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
