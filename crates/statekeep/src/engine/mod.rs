//! The commit engine: one lock, one journal, and the files that they guard.
//!
//! It moves bytes and knows nothing of manifests, identity or schemas. `docs/durability.md` has the
//! protocol, and what a crash at each step leaves.

mod checkpoint;
mod commit;
mod epoch;
mod extend_checksum;
mod fingerprint;
mod folder;
mod guard;
mod in_place;
mod log_checksum;
mod nul_gaps;
mod parked;
mod plan;
mod publish;
mod quarantine;
mod recovery;
mod renames;
mod replacement;
mod replay_document;
mod replay_log;
mod secret;
mod shared_sync;
mod spool;
mod staging;
mod stat_cache;
mod tail;
mod trail;
mod written;

use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use epoch::Epoch;
pub(crate) use epoch::JournalledLines;
pub(crate) use fingerprint::hash_ends;
pub(crate) use folder::Folder;
pub(crate) use guard::Guard;
use guard::Writer;
pub(crate) use log_checksum::{LogChecksum, Prefix};
pub(crate) use parked::Blocked;
pub(crate) use plan::{Append, FileWrite, Plan, Syncing};
pub(crate) use publish::outside_edit;
pub(crate) use quarantine::Quarantine;
pub(crate) use renames::check_movable;
pub(crate) use secret::SecretFile;
pub(crate) use shared_sync::{LINGER, SharedSync};
pub(crate) use spool::Lines;
pub(crate) use staging::{StagedFile, Staging, is_staged};

use crate::error::{Code, Error, Result};
pub(crate) use crate::format::journal::{Fingerprint, Position};
use crate::format::journal::{Journal, Progress, ProgressFile};
use crate::format::name::FileName;
use crate::platform::disk::{Case, LockMode, Open};
use crate::platform::lock::{LockFile, describe_holder, poll};
use crate::platform::mutex::{Mutex, TimedMutex};
use crate::platform::stall::Holder;
use crate::warning::Warning;

/// How long a read waits for a live writer to publish, before it goes on with what is committed.
pub(crate) const READ_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Engine {
    pub folder: Folder,
    /// The same for every handle on this store, through whichever symlink it was opened.
    pub real_path: std::sync::Arc<std::path::Path>,
    lock: LockFile,
    /// Held shared by each handle that may write, so an opener can tell that it is alone.
    presence: Option<LockFile>,
    /// The lock on which waiters for `lock` queue. It only makes the waiting fair, so the engine
    /// works without it.
    turnstile: Option<LockFile>,
    /// Whether this handle writes its pid into the lock file. A handle that only reads must not.
    signs_lock: bool,
    journal: Journal,
    progress: ProgressFile,
    /// Keeps this handle's threads apart. They share one open `lock`, which cannot tell them apart.
    writer: TimedMutex<Writer>,
    epoch: Mutex<Epoch>,
    warned_of_recovery: AtomicBool,
}

/// The store at one moment between commits, as far as one log is concerned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Moment {
    pub position: Position,
    /// What the journal's records added to the log.
    pub appended: Option<JournalledLines>,
    /// The offset of the lines of an unfinished commit, which may be only partly in the file.
    pub unfinished_from: Option<u64>,
}

impl Engine {
    /// Lets one opener in at a time, so that nobody joins a store before it has been recovered.
    pub fn gate(folder: &Folder) -> Result<LockFile> {
        let gate = LockFile::open(folder.disk(), &folder.own("gate.lock"), Open::Create)?;
        gate.acquire(folder.disk(), LockMode::Exclusive, folder.lock_timeout)?;
        Ok(gate)
    }

    /// Joins a store that can be written, behind the gate. An opener that is alone first recovers it.
    pub fn join(folder: Folder, _gate: &LockFile, to_write: bool) -> Result<Engine> {
        let presence = LockFile::open(folder.disk(), &folder.own("presence.lock"), Open::Create)?;
        if folder.disk().inode_and_len(&folder.own("write.lock")).is_err() {
            keep_lock_file(&folder, false);
        }
        let mut engine = Engine::open(folder, Open::Create)?;
        engine.signs_lock = to_write;
        if presence.try_acquire(LockMode::Exclusive)? {
            engine.recover_alone(&presence)?;
            presence.release();
        }
        presence.acquire(engine.folder.disk(), LockMode::Shared, engine.folder.lock_timeout)?;
        engine.presence = Some(presence);
        Ok(engine)
    }

    /// Looks at a store that cannot be written. `None` if it lacks the engine's files.
    pub fn observe_only(folder: Folder) -> Result<Option<Engine>> {
        let disk = folder.disk();
        let unfinished = match Journal::open(disk, &folder.own("journal"), Open::Read) {
            Ok(journal) => {
                journal.start()?.map_or(Ok(None), |start| journal.read(start))?.is_some()
            }
            Err(_) => false,
        };
        let deserted = LockFile::open(disk, &folder.own("presence.lock"), Open::Read)
            .map_or(Ok(true), |presence| presence.try_acquire(LockMode::Exclusive))?;
        let is_stuck = deserted && (unfinished || parked::any(&folder).unwrap_or(false));
        if is_stuck {
            folder.warn(needs_recovery(&folder, None));
        }
        match Engine::open(folder, Open::Read) {
            Ok(engine) => {
                engine.warned_of_recovery.store(is_stuck, Ordering::Relaxed);
                Ok(Some(engine))
            }
            Err(error) if error.io_kind() == Some(ErrorKind::NotFound) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn open(folder: Folder, how: Open) -> Result<Engine> {
        let disk = folder.disk();
        Ok(Engine {
            real_path: disk
                .canonicalize(&folder.path)
                .unwrap_or_else(|_| folder.path.clone())
                .into(),
            lock: LockFile::open(disk, &folder.own("write.lock"), how)?,
            presence: None,
            turnstile: LockFile::open(disk, &folder.own("turn.lock"), how).ok(),
            signs_lock: false,
            journal: Journal::open(disk, &folder.own("journal"), how)?,
            progress: ProgressFile::open(disk, &folder.own("progress"), how)?,
            writer: TimedMutex::new(Writer::new(disk)),
            epoch: Mutex::default(),
            warned_of_recovery: AtomicBool::new(false),
            folder,
        })
    }

    /// Runs once for each handle, when it first takes the lock to write.
    fn prepare_to_write(&self) {
        keep_lock_file(&self.folder, true);
        if let Some((presence, note)) = self.presence.as_ref().zip(self.cache_note())
            && !presence.holds_note(&note)
        {
            presence.write_note(&note);
        }
    }

    /// Identifies this boot and mount. If the presence lock holds the same note, the page cache has
    /// survived, so no unsynced write has been lost.
    fn cache_note(&self) -> Option<String> {
        let lifetime = self.folder.disk().cache_lifetime(self.journal.path())?;
        Some(format!("{lifetime:032x}\n"))
    }

    pub fn may_write(&self) -> bool {
        self.presence.is_some()
    }

    /// Whether the lock file that this handle has open is still the one that other processes find.
    pub fn is_in_place(&self) -> bool {
        let is_in_place = || self.lock.is_in_place(self.folder.disk());
        is_in_place() || {
            keep_lock_file(&self.folder, false);
            is_in_place()
        }
    }

    /// Waits until no commit is half published. If a commit's writer has died, this takes the lock
    /// and finishes the commit.
    pub fn settle(&self, log: Option<&FileName>) -> Result<Moment> {
        let mut failure = None;
        let patience = self.folder.stall.remaining(READ_PATIENCE, || self.holder());
        let is_settled = poll(self.folder.disk(), patience, || {
            if self.observe()?.is_some_and(|progress| !progress.parked) {
                // The next unfinished commit deserves a warning of its own.
                if self.may_write() && self.warned_of_recovery.load(Ordering::Relaxed) {
                    self.warned_of_recovery.store(false, Ordering::Relaxed);
                }
                return Ok(true);
            }
            if self.is_held_here() {
                return Ok(true);
            }
            let Some(mut guard) = self.try_lock_as_found()? else { return Ok(false) };
            self.folder.disk().reached(Case::ReadFinishesCommit);
            failure = match self.may_write() {
                true => guard
                    .finish_leftovers()
                    .and_then(|()| guard.blocked.check_none())
                    .err()
                    .map(Some),
                false => self.observe()?.is_none_or(|progress| progress.parked).then_some(None),
            };
            Ok(true)
        })?;
        if !is_settled {
            self.folder.stall.note(self.holder(), READ_PATIENCE);
            self.warn_of_recovery(Some(self.slow_holder()));
        } else if let Some(cause) = failure {
            self.warn_of_recovery(cause);
        }
        let epoch = self.epoch.lock();
        Ok(Moment {
            position: epoch.position,
            appended: log.and_then(|name| epoch.logs.get(name).copied()),
            unfinished_from: log.and_then(|name| epoch.unfinished.get(name).copied()),
        })
    }

    /// Calls `lock` with a timeout of `patience`, less the time that earlier reads have already
    /// waited for the same holder.
    pub fn wait_once<T>(
        &self,
        patience: Duration,
        lock: impl FnOnce(Duration) -> Result<T>,
    ) -> Result<T> {
        let stall = &self.folder.stall;
        let locked = lock(stall.remaining(patience, || self.holder()));
        if !locked.as_ref().is_err_and(|error| error.code() == Code::LockTimeout) {
            return locked;
        }
        stall.note(self.holder(), patience);
        Err(self.slow_holder())
    }

    fn slow_holder(&self) -> Error {
        let holder = describe_holder(self.lock.holder());
        Error::new(Code::LockTimeout, format!("{holder} holds the lock, and is slow or stopped"))
            .with_hint("wait for that process, resume it or end it")
    }

    fn holder(&self) -> Holder {
        let position = self.published_to().unwrap_or_default();
        (self.lock.holder(), position.salt, position.offset)
    }

    /// How far commits have been published. While this position stays the same, the store's
    /// lifecycle state cannot have changed.
    pub fn published_to(&self) -> Option<Position> {
        Some(self.progress.read().ok()??.applied)
    }

    /// Fails unless the files show every commit. The caller holds the lock.
    pub fn check_finished(&self) -> Result<()> {
        if self.observe()?.is_some_and(|progress| !progress.parked) {
            return Ok(());
        }
        Err(Error::new(Code::Io, "a commit is unfinished, so the files do not show all of it")
            .with_path(&self.folder.path)
            .with_hint(
                "`statekeep status`, with the right to write the store, finishes it or says why",
            ))
    }

    fn warn_of_recovery(&self, cause: Option<Error>) {
        if !self.warned_of_recovery.swap(true, Ordering::Relaxed) {
            self.folder.warn(needs_recovery(&self.folder, cause));
        }
    }

    /// Catches up with other processes' commits. `None` if a commit is under way or was
    /// left unfinished.
    fn observe(&self) -> Result<Option<Progress>> {
        let mut epoch = self.epoch.lock();
        // A checkpoint erases records, so the end of the journal counts only if the applied position
        // is read after it, and shows that none has begun.
        let was_at_end = self.may_write() && self.journal.ends_at(epoch.position)?;
        let found = self.progress.read()?;
        if was_at_end && found.as_ref().is_some_and(|it| it.applied == epoch.position) {
            epoch.unfinished.clear();
            return Ok(found.filter(|progress| !progress.in_doubt));
        }
        let checkpoint_of = |progress: &Progress| (progress.applied.start(), progress.in_doubt);
        let (checkpoint, mut progress) = (found.as_ref().map(checkpoint_of), found);
        // After a power cut the applied position may be stale, and a handle that only reads cannot
        // count on anyone having recovered the store.
        if !self.may_write()
            && let Some(start) = self.journal.start()?
            && progress.as_ref().is_none_or(|progress| progress.applied.start() != start)
        {
            progress = Some(Progress { applied: start, ..Progress::default() });
        }
        let Some(progress) = progress else { return Ok(None) };
        let whole = epoch.catch_up(&self.journal, &progress)?
            && self.progress.read()?.as_ref().map(checkpoint_of) == checkpoint;
        Ok((whole && !progress.in_doubt).then_some(progress))
    }
}

/// Keeps a hard link to the store's lock file, and restores the file from that link if someone has
/// deleted it. A new lock file would let a second writer in beside the processes that still have
/// the old one open.
fn keep_lock_file(folder: &Folder, may_create: bool) {
    let (disk, lock, spare) = (folder.disk(), folder.own("write.lock"), folder.own("locks/write"));
    let inode = |path| disk.inode_and_len(path).ok().map(|(inode, _)| inode);
    // Without hard links, a handle can only notice the deletion, as it takes the lock.
    let _ = match (inode(&lock), inode(&spare)) {
        (None, Some(_)) => disk.hard_link(&spare, &lock),
        (own, other) if !may_create || own.is_some() && own == other => Ok(()),
        _ => disk.open_disposable(&spare, Open::Create).and_then(|_| {
            disk.open(&lock, Open::Create).and_then(|_| disk.remove_file(&spare))?;
            disk.hard_link(&lock, &spare)
        }),
    };
}

fn needs_recovery(folder: &Folder, cause: Option<Error>) -> Warning {
    folder.disk().reached(Case::NeedsRecovery);
    let message = "a commit is unfinished, so the files may not show all of it";
    match cause {
        Some(cause) => Warning::new("needs_recovery", format!("{message}: {cause}")).with_hint(
            (cause.hint().filter(|_| cause.code() == Code::LockTimeout))
                .unwrap_or("mend the cause, and the next read or write finishes the commit"),
        ),
        None => Warning::new("needs_recovery", message)
            .with_hint("open the store once with the right to write it"),
    }
    .with_path(&folder.path)
}
