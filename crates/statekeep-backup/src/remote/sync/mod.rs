//! Two-way sync: follow the remote, take in what others have published, and publish the rest.

mod following;
mod receiving;
mod sending;
mod session;
#[cfg(test)]
mod simulation;
mod staying;

use std::time::Duration;

use serde::Serialize;
use statekeep::internal::replication::{Link, LinkFiles};
use statekeep::internal::sync::Tombstone;
use statekeep::{Code, Error, Result, Side, Skipped, Store, SyncConflict, Warning};

use super::Remote;
use super::format::{Head, time_of};
use super::keys::Seen;
use super::link::{link_of, lock_link, no_link, save_outcome};
use super::next_point::CHEAP_ROUNDS;
use session::Session;
use staying::Staying;
pub(super) use staying::is_database;

/// How often a sync goes round, if others keep publishing first.
const MAX_ROUNDS: u32 = 24;
/// After a lost race it waits for up to this long, times the number of the round.
const BACKOFF_MS: u128 = 25;
/// How many of the files that were left out the store's status names.
const MAX_SKIPPED_KEPT: usize = 100;

/// What a sync did.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Synced {
    /// The newest point, which this store now agrees with.
    pub point: String,
    /// How many documents, logs and files it sent or removed at the remote.
    pub sent: u64,
    /// How many it changed or removed here.
    pub received: u64,
    /// How many conflicts it added.
    pub conflicts: u64,
    /// What it had to leave out. Each sync tries those again.
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    Usual,
    AllowingRemovals,
    /// Publishes a point that needs no earlier object.
    Fresh,
    /// Takes nothing in, and begins an era with this store's files.
    Takeover,
}

/// Syncs one store, and keeps between syncs what makes the next one cheap.
pub(super) struct Syncer {
    remote: Remote,
    pub store: Store,
    session: Option<Session>,
    /// The head that the last sync left, if it sent a point.
    pub published: Option<Head>,
}

/// One sync, over all of its rounds.
struct Run {
    manner: Manner,
    round: u32,
    synced: Synced,
    /// The last point whose swap seemed to fail, and how many files it sent.
    doubtful: Option<(String, u64)>,
}

enum Ending {
    /// With the head that it published, if any.
    Done(Option<Head>),
    Again(Error),
}

impl Remote {
    /// Durably merges what other machines have published into the store, and publishes the result.
    ///
    /// What arrives is one commit. Where both changed one thing, the published version stays, and
    /// this machine's is kept among its [conflicts](Remote::conflicts). A file that cannot be synced
    /// is a warning, and is listed in [`Synced::skipped`].
    ///
    /// # Errors
    ///
    /// `not_found` without a remote; `usage` if it is one-way; `conflict` if most of the files would
    /// be removed, or the remote went backwards; `held` or `archived` if there is anything to take
    /// in; `damaged`; `lock_timeout`; `io`.
    pub fn sync(&self) -> Result<Synced> {
        self.sync_and_prune(Manner::Usual)
    }

    /// As [`Remote::sync`], even if that removes most of the files, here or on the other machines.
    pub fn sync_allowing_removals(&self) -> Result<Synced> {
        self.sync_and_prune(Manner::AllowingRemovals)
    }

    /// What has given way on this machine in a sync and is not resolved, oldest first.
    ///
    /// It makes no request. One that cannot be read is a warning.
    pub fn conflicts(&self) -> Result<Vec<SyncConflict>> {
        self.app.inspect()?.conflicts()
    }

    /// Durably settles a conflict for one side, and gives it. The next sync sends any change.
    ///
    /// For the side that was kept, nothing changes. The other takes the place of what is there now.
    /// Fails with `not_found` for an unknown id, or as the write does, and the conflict then stays.
    pub fn resolve(&self, id: &str, keep: Side) -> Result<SyncConflict> {
        let found = self.app.inspect()?;
        found.id()?.ok_or_else(|| no_link(&found))?;
        self.app.open()?.resolve_conflict(id, keep)
    }

    fn sync_and_prune(&self, manner: Manner) -> Result<Synced> {
        let mut syncer = Syncer::new(self)?;
        let synced = syncer.sync(manner, true)?;
        if syncer.published.is_some_and(|head| self.is_prune_due(&head)) {
            self.prune_on_schedule();
        }
        Ok(synced)
    }
}

impl Syncer {
    pub fn new(remote: &Remote) -> Result<Syncer> {
        // To open a directory that is missing would make an empty store there.
        remote.check_kind(true)?;
        let store = remote.app.open()?;
        Ok(Syncer { remote: remote.clone(), store, session: None, published: None })
    }

    pub fn sync(&mut self, manner: Manner, saves_cache: bool) -> Result<Synced> {
        let store = self.store.clone();
        let files = lock_link(&store)?;
        let mut link = link_of(&store)?;
        let before = link.clone();
        self.published = None;
        let outcome = self.rounds(&files, &mut link, manner);
        let synced = save_outcome(&store, &files, &before, &mut link, outcome)?;
        if let Some(session) = self.session.as_mut().filter(|_| saves_cache) {
            session.save_cache(&files);
            Seen::keep(&store, &link);
        }
        Ok(synced)
    }

    fn rounds(&mut self, files: &LinkFiles, link: &mut Link, manner: Manner) -> Result<Synced> {
        let session = match self.session.take().filter(|session| session.is_for(link)) {
            Some(session) => self.session.insert(session),
            None => self.session.insert(Session::new(&self.remote, &self.store, files, link)?),
        };
        let (app, began) = (self.store.app(), session.repository.now());
        let mut run = Run { manner, round: 1, synced: Synced::default(), doubtful: None };
        self.published = loop {
            let setback = match session.round(&mut run) {
                Ok(Ending::Done(published)) => break published,
                Ok(Ending::Again(error)) => error,
                Err(error) if error.code() == Code::Damaged && session.was_pruned()? => error,
                Err(error) => return Err(error),
            };
            if run.round == MAX_ROUNDS {
                return Err(setback);
            } else if app.allows_threads() {
                let pause = app.random() % (BACKOFF_MS * u128::from(run.round));
                std::thread::sleep(Duration::from_millis(pause as u64));
            }
            run.round += 1;
        };
        let (point, digest) = (session.base.position().point.clone(), session.tracker.digest());
        if (&link.point, link.digest) != (&point, Some(digest)) || link.failure.is_some() {
            link.current_at = Some(time_of(began));
        }
        (link.point, link.digest) = (point.clone(), Some(digest));
        link.skipped = run.synced.skipped.iter().take(MAX_SKIPPED_KEPT).cloned().collect();
        session.notify(run.synced.skipped.iter().map(|it| warning_of(it, &self.store)));
        Ok(Synced { point: point.unwrap_or_default(), ..run.synced })
    }
}

impl Session {
    fn round(&mut self, run: &mut Run) -> Result<Ending> {
        run.synced.skipped.clear();
        self.refresh_base()?;
        let found = match run.manner {
            Manner::Takeover => self.prepare_takeover(run)?,
            _ => self.follow(run)?,
        };
        // Both sides of a merge are then without the text, and nothing with it is sent.
        let published = self.sharing().erased.clone();
        let unsent = self.store.unsent_tombstones(&published)?;
        let is_new = |it: &&Tombstone| !self.base.position().erased.contains(&it.id);
        let sought = Vec::from_iter(published.iter().filter(is_new).chain(&unsent));
        self.store.erase_by_tombstones(sought.clone())?;
        let mut versions = self.versions(run);
        if run.manner == Manner::Takeover {
            versions.clear();
        } else if self.receive(&versions, run)? {
            self.store.erase_by_tombstones(sought)?;
        }
        self.send(found, &versions, unsent, run)
    }
}

impl Run {
    fn may_remove(&self) -> bool {
        self.manner == Manner::AllowingRemovals
    }

    /// Whether the look at the store is to copy each file, since earlier ones have lost some.
    fn copies(&self) -> bool {
        self.round > CHEAP_ROUNDS
    }
}

fn warning_of(Skipped { name, message, hint, .. }: &Skipped, store: &Store) -> Warning {
    let mut warning = Warning::new("skipped", format!("{name} is not synced: {message}"));
    warning.hint.clone_from(hint);
    warning.with_path(store.dir())
}
