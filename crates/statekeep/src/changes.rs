//! Following a whole store's changes, whoever makes them.
//!
//! It compares listings, at the cost of a `stat` a file. No file is opened.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, UNIX_EPOCH};

use crate::error::Result;
use crate::format::name::FileName;
use crate::platform::disk::Signature;
use crate::store::{Notifier, State, Store};

/// The changes to a store after [`Store::changes`].
pub struct Changes {
    store: Store,
    notifier: Notifier,
    seen: Listing,
}

/// One thing that differs since the last look. Secret files are never among them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// A document's file was written, created or removed.
    #[non_exhaustive]
    Document {
        /// The name, with its extension.
        name: String,
        /// False after a removal.
        exists: bool,
    },
    /// A log grew, or was sealed, pruned, rewritten or removed.
    #[non_exhaustive]
    Log {
        /// The name, with its extension.
        name: String,
        /// False after a removal.
        exists: bool,
    },
    /// The store is in this state now.
    State(State),
    /// The clock shows this now.
    Clock(Duration),
}

struct Listing {
    state: Option<State>,
    clock: Option<Duration>,
    taken_at_ns: i64,
    documents: Files,
    logs: Files,
}

/// The signatures of each name's files: a log has one for each segment.
type Files = BTreeMap<String, Vec<Signature>>;

impl Store {
    /// Starts to follow every document and log, the state and the clock, from how they are now.
    ///
    /// It works in every state, and fails only if the store cannot be read.
    pub fn changes(&self) -> Result<Changes> {
        let store = self.clone();
        let notifier = self.notifier_of(move || {
            let tree = store.visible_tree().unwrap_or_default();
            let names = tree.folders.iter().chain(&tree.links).map(|name| store.dir().join(name));
            let own = ["identity.json", "clock.json"].map(|name| store.folder().own(name));
            names.chain(own).chain([store.ticks_path()]).collect()
        });
        Ok(Changes { seen: Listing::of(self)?, store: self.clone(), notifier })
    }
}

impl Changes {
    /// As [`Changes::poll`], and if nothing has changed, waits up to `timeout` for something to.
    ///
    /// On Linux the kernel wakes it. Elsewhere, and on a network filesystem, it polls.
    pub fn wait(&mut self, timeout: Duration) -> Result<Vec<Change>> {
        let deadline = self.store.disk().uptime().saturating_add(timeout);
        loop {
            let changes = self.poll()?;
            match deadline.saturating_sub(self.store.disk().uptime()) {
                left if left.is_zero() || !changes.is_empty() => return Ok(changes),
                left => _ = self.notifier.wait(left),
            }
        }
    }

    /// What has changed since the last call. It never waits.
    ///
    /// Several changes to one file come as one. None is missed, so a document that was written just
    /// before the last call may be told twice. After a failure, it can be called again.
    pub fn poll(&mut self) -> Result<Vec<Change>> {
        let before = std::mem::replace(&mut self.seen, Listing::of(&self.store)?);
        let now = &self.seen;
        let mut changes = Vec::new();
        changes.extend(now.state.filter(|_| now.state != before.state).map(Change::State));
        changes.extend(now.clock.filter(|_| now.clock != before.clock).map(Change::Clock));
        // A log's length tells, but a document can change in place within one tick of its clock.
        let may_hide_one = |file: &Signature| {
            Duration::from_nanos(before.taken_at_ns.abs_diff(file.changed_ns)) <= file.tick()
        };
        let documents = differing(&before.documents, &now.documents, may_hide_one);
        changes.extend(documents.map(|(name, exists)| Change::Document { name, exists }));
        let logs = differing(&before.logs, &now.logs, |_| false);
        changes.extend(logs.map(|(name, exists)| Change::Log { name, exists }));
        Ok(changes)
    }
}

fn differing(
    before: &Files,
    now: &Files,
    is_doubtful: impl Fn(&Signature) -> bool,
) -> impl Iterator<Item = (String, bool)> {
    let written = now.iter().filter(move |(name, files)| {
        before.get(*name) != Some(files) || files.iter().any(&is_doubtful)
    });
    let removed = before.keys().filter(|name| !now.contains_key(*name));
    written.map(|(name, _)| (name.clone(), true)).chain(removed.map(|name| (name.clone(), false)))
}

impl Listing {
    fn of(store: &Store) -> Result<Listing> {
        let since_epoch = store.disk().now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut listing = Listing {
            state: store.state()?,
            // The status tells of a damaged clock, which must not hide the other changes.
            clock: store.clock().unwrap_or_default(),
            taken_at_ns: since_epoch.as_nanos() as i64,
            documents: Files::new(),
            logs: Files::new(),
        };
        if listing.state == Some(State::Purged) {
            return Ok(listing);
        }
        store.before_read()?;
        let contents = store.contents();
        let is_wanted = |name: &str| {
            FileName::plain(name).is_ok_and(|it| !contents.is_plain_file(&it))
                && !store.is_secret(name)
        };
        for (name, stat) in store.files_where(is_wanted)? {
            let files = match store.owner_of(&contents, &name) {
                Some((log, _)) => listing.logs.entry(log.to_string()),
                None => listing.documents.entry(name),
            };
            files.or_default().push(stat.signature);
        }
        Ok(listing)
    }
}

impl fmt::Debug for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Changes").field("store", &self.store).finish_non_exhaustive()
    }
}
