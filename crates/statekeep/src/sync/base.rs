//! What the store last shared with the others, file by file, which each merge starts from.
//!
//! It lies on this machine, since retention may prune the point that it stands for. A small state
//! changes in the same commit as the files do. It refers to records in a file that only grows.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Versions;
use super::names::is_local;
use super::source::Digest;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::envelope;
use crate::format::name::FileName;
use crate::platform::disk::{File, Open, SyncSite, temporary_for};
use crate::store::{Locked, Plan, Store};
use crate::transfer::replication::{SYNC_STATE, Tracker};

const RECORDS_PREFIX: &str = "base-";
/// After so many records of changes, they are summed up in one.
const MAX_RECORDS: usize = 200;
/// How many unanswered attempts to publish are remembered.
const MAX_ATTEMPTS: usize = 64;

/// The caller holds the lock of the store's link.
pub struct Base {
    pub(super) store: Store,
    state: State,
    pub(super) files: BTreeMap<String, Shared>,
    records: Option<Box<dyn File>>,
    /// Where the next record goes.
    end: u64,
}

/// Where a store stands in its remote's history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// That of the store's link.
    pub member: String,
    /// The newest point that the store has merged or published.
    pub point: Option<String>,
    /// That point's era.
    pub era: u64,
    /// The last point of each store, as of that point.
    pub writers: BTreeMap<String, String>,
    /// This store's key in `writers`.
    pub writer: String,
    /// The number of the newest point when its first sync ended.
    pub joined: Option<u64>,
    /// The ids of the tombstones that it has carried out.
    pub erased: Vec<String>,
}

/// Stands for the base at one time. See [`Base::changed_since`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark(String, usize);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct State {
    position: Position,
    /// The name of the file of records.
    file: String,
    /// Its durable length.
    end: u64,
    /// The records that add up to the base.
    changes: Vec<Extent>,
    /// Points that may have been published, each with what it would change in the base.
    attempts: Vec<(String, Extent)>,
}

/// One file as it was last shared.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shared {
    /// The number of the point that last changed it.
    pub version: u64,
    pub digest: Digest,
    pub len: u64,
    /// Where putting local keys in and taking them out again gives other bytes, their digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub respelled: Option<Digest>,
    pub outline: Vec<Extent>,
}

/// `None` removes a file from the base.
pub(super) type Changes = Vec<(String, Option<Shared>)>;

/// A record's place, length and CRC-32.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Extent(u64, u64, u32);

impl Shared {
    pub fn is(&self, digest: Digest) -> bool {
        self.digest == digest || self.respelled == Some(digest)
    }
}

impl Base {
    /// An empty one, until it is refreshed or reset.
    pub fn new(store: &Store) -> Base {
        let (state, files, records, end) = Default::default();
        Base { store: store.clone(), state, files, records, end }
    }

    /// Catches up with other processes, and drops the records that no commit came to refer to.
    pub fn refresh(&mut self) -> Result<()> {
        self.store.before_read()?;
        let path = self.store.folder().own(SYNC_STATE);
        let content = self.store.disk().read(&path, envelope::LIMIT)?;
        let state = content.map(|content| envelope::decode(&content.bytes, &path)).transpose();
        let state: State = state?.unwrap_or_default();
        if state != self.state {
            let mut base = Base { state, ..Base::new(&self.store) };
            base.records = self.store.disk().open_regular(&base.path(), Open::Write)?;
            for extent in base.state.changes.clone() {
                base.add(base.changes_at(extent)?);
            }
            *self = base;
        }
        self.end = self.state.end;
        Ok(())
    }

    /// Durably forgets all that was shared, so that the next merge is against nothing.
    pub fn reset(&mut self, position: Position) -> Result<()> {
        let mut base = self.successor(position)?;
        base.save(base.state.clone())?;
        self.succeed(base)
    }

    /// Where the store stands.
    pub fn position(&self) -> &Position {
        &self.state.position
    }

    /// Whether this machine sends no change of the file, not even its removal.
    pub fn withholds(&self, name: &str) -> bool {
        self.store.is_secret(name) || super::names::is_local(&self.store.contents(), name)
    }

    /// The names whose version here is not the one in `published`.
    pub(super) fn behind<'a>(&'a self, published: &'a Versions) -> impl Iterator<Item = &'a str> {
        let is_other = |(name, version): &(&String, &u64)| {
            self.files.get(*name).is_none_or(|shared| shared.version != **version)
        };
        let removed = self.files.keys().filter(|name| !published.contains_key(*name));
        published.iter().filter(is_other).map(|(name, _)| name).chain(removed).map(String::as_str)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// Has the tracker report the shared files that it has never seen, which may have gone.
    pub fn doubt_unknown(&self, tracker: &mut Tracker) {
        let contents = self.store.contents();
        for name in self.names() {
            if !tracker.knows(name.as_ref()) && !is_local(&contents, name) {
                tracker.doubt(name.as_ref());
            }
        }
    }

    /// For [`Base::changed_since`].
    pub fn mark(&self) -> Mark {
        Mark(self.state.file.clone(), self.state.changes.len())
    }

    /// The names whose base has changed since the mark, or `None` if they are not known.
    pub fn changed_since(&self, Mark(file, count): &Mark) -> Result<Option<Vec<String>>> {
        let Some(later) = self.state.changes.get(*count..).filter(|_| *file == self.state.file)
        else {
            return Ok(None);
        };
        let mut names = Vec::new();
        for extent in later {
            names.extend(self.changes_at(*extent)?.into_iter().map(|(name, _)| name));
        }
        Ok(Some(names))
    }

    /// Durably moves on to a position that changes no file's base.
    pub(super) fn move_to(&mut self, position: Position) -> Result<()> {
        if position == self.state.position {
            return Ok(());
        }
        self.save(State { position, ..self.state.clone() })
    }

    /// The ids of the points that this store may have published.
    pub fn attempts(&self) -> impl Iterator<Item = &str> {
        self.state.attempts.iter().map(|(point, _)| point.as_str())
    }

    /// Durably notes what the base is if this point gets published.
    pub(super) fn attempt(&mut self, point: &str, changes: &Changes) -> Result<()> {
        let mut state = self.state.clone();
        state.attempts.drain(..state.attempts.len().saturating_sub(MAX_ATTEMPTS));
        state.attempts.push((point.to_owned(), self.record(changes)?));
        self.save(state)
    }

    /// Durably takes in the attempt that has landed, and forgets all but those that still may.
    pub fn settle(
        &mut self,
        position: Position,
        landed: Option<&str>,
        may_land: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let mut state = State { position, ..self.state.clone() };
        let landed = state.attempts.iter().find(|it| Some(&*it.0) == landed).map(|it| it.1);
        state.attempts.retain(|(point, _)| landed.is_none() && may_land(point));
        state.changes.extend(landed);
        if state == self.state {
            return Ok(());
        }
        let changes = landed.map(|extent| self.changes_at(extent)).transpose()?;
        self.save(state).map(|()| self.add(changes.unwrap_or_default()))
    }

    /// Commits the plan and the changes to the base together.
    pub(super) fn commit(
        &mut self,
        locked: &mut Locked,
        plan: &mut Plan,
        position: Position,
        (extent, changes): (Extent, Changes),
    ) -> Result<()> {
        let mut state = State { position, ..self.state.clone() };
        state.changes.push(extent);
        self.commit_state(locked, plan, state).map(|()| self.add(changes))
    }

    /// Starts a new file of records, once most of this one is of no use.
    pub fn compact(&mut self) -> Result<()> {
        let size = |it: &Shared| 150 + it.outline.iter().map(|extent| extent.1).sum::<u64>();
        let room = 2 * self.files.values().map(size).sum::<u64>();
        let is_due = self.state.changes.len() > MAX_RECORDS
            || self.end > room + self.store.disk().sizes().inline as u64;
        if !is_due || !self.state.attempts.is_empty() {
            return Ok(());
        }
        let (mut base, mut changes) = (self.successor(self.position().clone())?, Changes::new());
        for (name, shared) in &self.files {
            let copy = |extent: &Extent| base.append(&self.read(*extent)?);
            let outline = shared.outline.iter().map(copy).collect::<Result<_>>()?;
            changes.push((name.clone(), Some(Shared { outline, ..shared.clone() })));
        }
        let all = vec![base.record(&changes)?];
        base.save(State { changes: all, ..base.state.clone() })?;
        base.add(changes);
        self.succeed(base)
    }

    fn successor(&self, position: Position) -> Result<Base> {
        let disk = self.store.disk();
        let file = format!("{RECORDS_PREFIX}{:016x}", disk.random() as u64);
        let mut base = Base::new(&self.store);
        base.state = State { position, file, ..State::default() };
        let path = base.path();
        base.records = Some(disk.open(&path, Open::CreateNew).or_cannot("write", &path)?);
        disk.sync_entries_up_to(&path, self.store.dir(), SyncSite::StagedEntry).map(|()| base)
    }

    fn succeed(&mut self, base: Base) -> Result<()> {
        *self = base;
        let (disk, folder) = (self.store.disk(), self.store.folder().own("remote"));
        for (entry, _) in disk.entries(&folder)? {
            if entry.starts_with(RECORDS_PREFIX) && entry != self.state.file {
                // Another process may have it open, and the next successor tries again.
                let _ = disk.remove_if_present(&folder.join(entry));
            }
        }
        Ok(())
    }

    fn save(&mut self, state: State) -> Result<()> {
        let store = self.store.clone();
        let (mut locked, _) = store.lock_for_upkeep(store.folder().lock_timeout)?;
        store.check_readable()?;
        self.commit_state(&mut locked, &mut Plan::default(), state)
    }

    fn commit_state(&mut self, locked: &mut Locked, plan: &mut Plan, state: State) -> Result<()> {
        let state = State { end: self.end, ..state };
        plan.write(
            self.store.own_write(FileName::own(SYNC_STATE), Some(envelope::encode(&state)))?,
        );
        locked.commit(plan).map(|()| self.state = state)
    }

    fn add(&mut self, changes: Changes) {
        for (name, shared) in changes {
            match shared {
                Some(shared) => self.files.insert(name, shared),
                None => self.files.remove(&name),
            };
        }
    }

    /// Durably writes a record of changes, and the outlines before it.
    pub(super) fn record(&mut self, changes: &Changes) -> Result<Extent> {
        let extent = self.append(&serde_json::to_vec(changes).expect("it has only string keys"))?;
        self.records()?.sync(SyncSite::StagedFile).or_cannot("write", &self.path()).map(|()| extent)
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<Extent> {
        self.records()?.write_at(bytes, self.end).or_cannot("write", &self.path())?;
        let extent = Extent(self.end, bytes.len() as u64, crc32fast::hash(bytes));
        self.end += extent.1;
        Ok(extent)
    }

    pub(super) fn read(&self, Extent(at, len, crc): Extent) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len.min(envelope::LIMIT * 4) as usize];
        self.records()?.read_at(&mut bytes, at).or_cannot("read", &self.path())?;
        if crc32fast::hash(&bytes) == crc { Ok(bytes) } else { Err(self.damaged()) }
    }

    /// A file without a name, on the store's disk, since what arrives may be as large as the store.
    pub(super) fn scratch(&self) -> Result<Box<dyn File>> {
        let (disk, path) =
            (self.store.disk(), temporary_for(&self.store.folder().own("remote/arrivals")));
        disk.remove_if_present(&path)?;
        let file = disk.open(&path, Open::CreateNew).or_cannot("write", &path)?;
        disk.remove_if_present(&path).map(|_| file)
    }

    fn changes_at(&self, extent: Extent) -> Result<Changes> {
        serde_json::from_slice(&self.read(extent)?).map_err(|_| self.damaged())
    }

    fn records(&self) -> Result<&dyn File> {
        self.records.as_deref().ok_or_else(|| self.damaged())
    }

    /// The state may have been copied from anywhere, so its name leads nowhere else.
    fn path(&self) -> PathBuf {
        let digits = self.state.file.trim_start_matches(RECORDS_PREFIX);
        let number = u64::from_str_radix(digits, 16).unwrap_or(0);
        self.store.folder().own(&format!("remote/{RECORDS_PREFIX}{number:016x}"))
    }

    fn damaged(&self) -> Error {
        let message = "the record of what this store last shared is damaged";
        Error::new(Code::Damaged, message).with_path(self.path()).with_hint(
            "run `statekeep remote remove`, and add it again; no file is lost on either side",
        )
    }
}
