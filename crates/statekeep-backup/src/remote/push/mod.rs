//! Sending a point: find the changes, upload them, and then swap the head.

mod cache;
mod fencing;
mod files;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::Serialize;
use statekeep::internal::replication::{Delta, Link, LinkFiles, Memory, Tracker};
use statekeep::{Code, Error, RemoteFailure, Result, Store, Warning};

use super::format::{Head, Name, milliseconds, time_of};
use super::keys::Seen;
use super::link::{link_of, lock_link, other_kind, save_outcome};
use super::listing::Listing;
use super::next_point::{CHEAP_ROUNDS, HASH_ALL_EVERY};
use super::repository::{Repository, Versioned};
use super::upload::{Spare, Upload};
use super::{Remote, compaction};
use cache::Cache;
use files::{Growing, Sending};

const MAX_ROUNDS: u32 = 8;
/// How many unanswered swaps are remembered.
const MAX_ATTEMPTS: usize = 64;

/// What a push did.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pushed {
    /// The point that holds the store as it is.
    pub point: String,
    /// False if the remote had it already.
    pub changed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Looks only at what commits have changed, and takes a growing log's start on trust.
    Quick,
    /// As `Quick`, and looks at every file.
    Scan,
    /// Looks at every file, and reads each changed one whole.
    Thorough,
    /// Sends every byte again, so that the point needs no earlier object.
    Fresh,
    /// As `Fresh`, whoever sent the newest point.
    Takeover,
}

/// Pushes one store, and keeps between pushes what makes the next one cheap.
pub(super) struct Pusher {
    remote: Remote,
    pub store: Store,
    session: Option<Session>,
    /// The head that the last push left, if it sent a point.
    pub published: Option<Head>,
    /// How long it took to find the changes.
    pub looked_for: Duration,
}

/// Lasts for as long as the store has the same remote.
struct Session {
    repository: Repository,
    location: String,
    /// The point that `listing` and `tracker` are about.
    point: Option<String>,
    /// `None` once a failed push has changed it.
    listing: Option<Listing>,
    tracker: Tracker,
    hashed_at: u64,
    is_cached: bool,
    spare: Spare,
    growing: Growing,
    /// The data of the points that this process sent, which compaction need not fetch.
    recent: HashMap<Name, Vec<u8>>,
}

/// Why a round of a push did not end it.
enum Setback {
    /// A file or the head changed under it.
    Again(Error),
    /// An object that it would build on is damaged.
    Damage(Error),
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Setback {
        Setback::Failed(error)
    }
}

impl Setback {
    fn of_reading(error: Error) -> Setback {
        if error.code() == Code::Damaged { Setback::Damage(error) } else { Setback::Failed(error) }
    }
}

impl Remote {
    /// Sends a point, if any file has changed. An unchanged store makes no request.
    ///
    /// The point is durable when this returns. About every six hours it also prunes. A failure
    /// shows in [`Store::status`] and the doctor until a push succeeds.
    ///
    /// # Errors
    ///
    /// `not_found` without a remote; `usage` if it is two-way; `conflict` if another machine has published since, or the
    /// remote went backwards; `in_use` if this very process has a SQLite database in the directory
    /// open; `purged`; `damaged`; `lock_timeout`; `io`.
    pub fn push(&self) -> Result<Pushed> {
        let mut pusher = Pusher::new(self)?;
        let pushed = pusher.push_once(Mode::Thorough)?;
        if pusher.published.is_some_and(|head| self.is_prune_due(&head)) {
            self.prune_on_schedule();
        }
        Ok(pushed)
    }
}

impl Pusher {
    pub fn new(remote: &Remote) -> Result<Pusher> {
        let store = remote.app.inspect()?;
        Ok(Pusher {
            remote: remote.clone(),
            store,
            session: None,
            published: None,
            looked_for: Duration::ZERO,
        })
    }

    /// As `push`, for a process that may end now.
    pub fn push_once(&mut self, mode: Mode) -> Result<Pushed> {
        self.push(mode, true)
    }

    pub fn push(&mut self, mode: Mode, saves_cache: bool) -> Result<Pushed> {
        let store = self.store.clone();
        let files = lock_link(&store)?;
        let mut link = link_of(&store)?;
        if link.is_two_way() {
            return Err(other_kind(true));
        }
        let before = link.clone();
        self.published = None;
        let outcome = self.rounds(&files, &mut link, mode);
        let pushed = save_outcome(&store, &files, &before, &mut link, outcome)?;
        if let Some(session) = self.session.as_mut().filter(|it| saves_cache && !it.is_cached) {
            session.growing.doubt_unchecked(&mut session.tracker, None);
            // Without the cache, the next process asks the remote and hashes the files.
            session.is_cached = Cache::save(&files, session).is_ok();
            Seen::keep(&store, &link);
        }
        Ok(pushed)
    }

    /// Lets go of the store's trail and of the remote's listing.
    pub fn rest(&mut self) {
        self.session = None;
    }

    fn rounds(&mut self, files: &LinkFiles, link: &mut Link, mut mode: Mode) -> Result<Pushed> {
        let mut round = 1;
        loop {
            match self.round(files, link, mode, round > CHEAP_ROUNDS) {
                Ok(pushed) => return Ok(pushed),
                Err(Setback::Again(_)) if round < MAX_ROUNDS => {}
                Err(Setback::Damage(error)) if round < MAX_ROUNDS => {
                    // If another machine has taken over and pruned, that is the cause.
                    if let Some(session) = &self.session {
                        session.repository.head_for(link)?;
                    }
                    link.damage = Some(RemoteFailure::of(&error, self.store.app().now()));
                    let hint =
                        "the whole store is sent again; `statekeep remote verify` checks the rest";
                    self.store.warn(Warning::from(error).with_hint(hint));
                    mode = Mode::Fresh;
                }
                Err(Setback::Again(error) | Setback::Damage(error) | Setback::Failed(error)) => {
                    return Err(error);
                }
            }
            round += 1;
        }
    }

    fn round(
        &mut self,
        files: &LinkFiles,
        link: &mut Link,
        mode: Mode,
        copies: bool,
    ) -> Result<Pushed, Setback> {
        let is_same =
            |it: &Session| (&it.repository.id, &it.location) == (&link.remote, &link.location);
        let session = match self.session.take().filter(is_same) {
            Some(session) => self.session.insert(session),
            None => self.session.insert(Session::new(&self.remote, &self.store, link)?),
        };
        let (mut listing, head) = session.prepare(&self.store, files, link, mode)?;
        let now = session.repository.now();
        if now.abs_diff(session.hashed_at) > HASH_ALL_EVERY.as_millis() as u64 {
            session.tracker.doubt_all();
            session.hashed_at = now;
        }
        let trusts_until = matches!(mode, Mode::Quick | Mode::Scan).then_some(now);
        session.growing.doubt_unchecked(&mut session.tracker, trusts_until);
        // An earlier swap that may yet land must be overtaken.
        if !link.attempts.is_empty() {
            session.tracker.doubt(".statekeep".as_ref());
        }
        let began = Instant::now();
        let looked = session.tracker.look(mode != Mode::Quick, copies);
        self.looked_for = began.elapsed();
        let delta = match looked {
            Ok(Some(delta)) => delta,
            idle => {
                session.listing = Some(listing);
                idle?;
                return Ok(session.note_current(link, now, false));
            }
        };
        session.is_cached = false;
        let (before, at) = (head.as_ref().map(|it| it.head.point), milliseconds(delta.taken_at()));
        let parent = before.unwrap_or(listing.point());
        let number = parent.map_or(1, |parent| parent.number + 1);
        let base = self.remote.base_for(&listing, number, at);

        let Session { repository, spare, growing, recent, .. } = session;
        let mut link_now = link.clone();
        let mut read_head = || match &head {
            Some(head) => Ok(head.clone()),
            None => repository.head_for(&mut link_now),
        };
        let sizes = self.remote.sizes;
        let mut upload =
            Upload::new(repository, sizes, (number, at), base.is_some(), spare, &mut read_head);
        upload.reuse(&listing);
        let sending = Sending {
            store: &self.store,
            delta: &delta,
            upload: &mut upload,
            listing: &mut listing,
            growing,
            trusts_until,
            is_changed: false,
        };
        let changed = sending.send_all()? || !link.attempts.is_empty();
        if changed {
            if base != parent {
                compaction::compact(&mut upload, &mut listing, base, recent)
                    .map_err(Setback::of_reading)?;
            }
            let (name, head, data) = upload.finish()?;
            let point = self.remote.point_of(&self.store, &listing, name, parent, base)?;
            repository.put_point(&point, &data)?;
            drop(point);
            self.published = Some(publish(repository, files, link, name, head)?);
            listing.advance(name, base).map_err(|why| repository.damaged(name, &why))?;
            recent.retain(|name, _| listing.chain.contains(name));
            recent.insert(name, data);
            *spare = Spare::default();
        }
        session.accept(listing, &delta);
        Ok(session.note_current(link, at, changed))
    }
}

/// Notes the attempt first, so that a swap whose answer is lost is known for ours afterwards.
fn publish(
    repository: &Repository,
    files: &LinkFiles,
    link: &mut Link,
    name: Name,
    Versioned { head, version }: Versioned,
) -> Result<Head, Setback> {
    link.attempts.drain(..link.attempts.len().saturating_sub(MAX_ATTEMPTS));
    link.attempts.push(name.id());
    files.save(link)?;
    let head = Head { point: Some(name), ..head };
    if !repository.publish(&head, version.as_deref())? {
        // The next round finds out whether it was a collection or another writer.
        return Err(Setback::Again(repository.pruned_meanwhile()));
    }
    (link.point, link.attempts) = (Some(name.id()), Vec::new());
    Ok(head)
}

impl Session {
    fn new(remote: &Remote, store: &Store, link: &Link) -> Result<Session> {
        Ok(Session {
            repository: remote.open_linked(link)?.repository,
            location: link.location.clone(),
            point: None,
            listing: None,
            tracker: Tracker::new(store, Memory::default()),
            hashed_at: 0,
            is_cached: false,
            spare: Spare::default(),
            growing: Growing::default(),
            recent: HashMap::new(),
        })
    }

    /// Takes the listing that the next point builds on, and gives the head if it had to be read.
    fn prepare(
        &mut self,
        store: &Store,
        files: &LinkFiles,
        link: &mut Link,
        mode: Mode,
    ) -> Result<(Listing, Option<Versioned>), Setback> {
        let is_in_doubt = !link.attempts.is_empty() || link.failure.is_some();
        let mut head = match mode {
            Mode::Takeover => Some(self.repository.head_to_take_over(link)?),
            _ if is_in_doubt || mode == Mode::Fresh => Some(self.repository.head_for(link)?),
            _ => None,
        };
        if matches!(mode, Mode::Fresh | Mode::Takeover) {
            self.start_over(store, None, Memory::default());
            return Ok((Listing::default(), head));
        }
        if self.point != link.point {
            match Cache::load(files, link) {
                Some(Cache { listing, memory, hashed_at, .. }) => {
                    self.start_over(store, link.point.clone(), memory);
                    (self.listing, self.hashed_at, self.is_cached) =
                        (Some(listing), hashed_at, true);
                }
                None => self.start_over(store, None, Memory::default()),
            }
        }
        if let Some(listing) = self.listing.take() {
            return Ok((listing, head));
        }
        let found = head.take().map_or_else(|| self.repository.head_for(link), Ok)?;
        let read = found.head.point.map(|point| self.repository.listing(point));
        let listing = read.transpose().map_err(Setback::of_reading)?.unzip().0.unwrap_or_default();
        if self.point != link.point {
            listing.entries.keys().for_each(|path| self.tracker.doubt(&path.to_path()));
            self.point.clone_from(&link.point);
        }
        Ok((listing, Some(found)))
    }

    fn start_over(&mut self, store: &Store, point: Option<String>, memory: Memory) {
        (self.point, self.listing, self.is_cached) = (point, None, false);
        (self.tracker, self.hashed_at) = (Tracker::new(store, memory), self.repository.now());
        (self.spare, self.growing) = Default::default();
    }

    fn accept(&mut self, listing: Listing, delta: &Delta) {
        self.tracker.accept(delta);
        (self.point, self.listing) = (listing.point().map(|point| point.id()), Some(listing));
    }

    fn note_current(&self, link: &mut Link, at: u64, changed: bool) -> Pushed {
        let digest = Some(self.tracker.digest());
        if changed || link.digest != digest || link.failure.is_some() {
            (link.digest, link.current_at) = (digest, Some(time_of(at)));
        }
        Pushed { point: link.point.clone().unwrap_or_default(), changed }
    }
}
