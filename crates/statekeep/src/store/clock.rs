//! The clock's two files.
//!
//! `clock.json` is committed, and is the only time that anyone is ever shown. Most of the owner's
//! ticks are never looked at, so they go to a disposable file, without a sync. Whoever needs the
//! time commits those ticks first. So a power cut can lose only time that nobody has seen.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{FileWrite, Locked, Plan, State, Store};
use crate::error::Result;
use crate::format::envelope;
use crate::format::name::FileName;
use crate::platform::disk::Open;

/// How far the ticks may get ahead of `clock.json`.
const MAX_UNCOMMITTED_MS: u64 = 120_000;
/// How long to wait for the lock, in order to commit the ticks.
const LOCK_PATIENCE: Duration = Duration::from_millis(100);

/// The content of `clock.json`.
#[derive(Default, Serialize, Deserialize)]
struct Clock {
    elapsed_ms: u64,
}

/// The content of `index/clock`. It counts only while `clock.json` still has `from_ms`, so a commit
/// by any release retires it.
#[derive(Serialize, Deserialize)]
struct Ticks {
    from_ms: u64,
    to_ms: u64,
}

impl Store {
    /// How long the store has been active under an owner, to about a second.
    ///
    /// It never runs backwards, since the time is committed before it is returned, and it never
    /// catches up for downtime. A process that may not write gets the last commit's time, which is
    /// up to 2 minutes old. It is `None` unless the manifest has `"clock": true`, and for a purged
    /// store. Fails with `damaged` if its file is.
    pub fn clock(&self) -> Result<Option<Duration>> {
        self.commit_ticks();
        self.committed_clock()
    }

    /// As `clock`, without writing anything.
    pub(crate) fn committed_clock(&self) -> Result<Option<Duration>> {
        if !self.contents().clock || self.state()? == Some(State::Purged) {
            return Ok(None);
        }
        self.before_read()?;
        Ok(Some(Duration::from_millis(self.read_clock()?.0.elapsed_ms)))
    }

    /// Brings `clock.json` up to the owner's last tick. If that fails, the clock only shows an
    /// earlier time, and the owner warns of the cause.
    pub(crate) fn commit_ticks(&self) {
        let is_behind = || self.read_clock().is_ok_and(|(clock, _)| self.ahead_of(&clock) > 0);
        if self.contents().clock
            && is_behind()
            && let Ok((mut locked, state)) =
                self.lock_for_upkeep(LOCK_PATIENCE.min(self.folder().lock_timeout))
            && state != State::Purged
        {
            let _ = locked.advance_clock(0, true);
        }
    }

    pub(crate) fn ticks_path(&self) -> PathBuf {
        self.folder().own("index/clock")
    }

    fn read_clock(&self) -> Result<(Clock, FileWrite)> {
        let write = self.own_write(FileName::own("clock.json"), None)?;
        let path = self.folder().file(&write.name);
        let stored = write.before.as_ref().map(|before| envelope::decode(&before.bytes, &path));
        Ok((stored.transpose()?.unwrap_or_default(), write))
    }

    /// How many milliseconds the owner has counted since `clock` was committed.
    fn ahead_of(&self, clock: &Clock) -> u64 {
        let path = self.ticks_path();
        let content = self.disk().read(&path, envelope::LIMIT).ok().flatten();
        let ticks = content.and_then(|it| envelope::decode::<Ticks>(&it.bytes, &path).ok());
        let ticks = ticks.filter(|ticks| ticks.from_ms == clock.elapsed_ms);
        ticks.map_or(0, |ticks| ticks.to_ms.saturating_sub(ticks.from_ms))
    }

    fn save_ticks(&self, ticks: &Ticks) -> std::io::Result<()> {
        let file = self.disk().open_disposable(&self.ticks_path(), Open::Create)?;
        let bytes = envelope::encode(ticks);
        let len = bytes.len() as u64;
        // After a truncation, even to the same length, ext4 writes the page out with its next commit.
        if file.stat()?.signature.len > len {
            file.set_len(len)?;
        }
        file.write_at(&bytes, 0)
    }
}

impl Locked<'_> {
    /// Adds to the clock. That survives a kill, and with `must_commit` a power cut too.
    pub fn advance_clock(&mut self, by_ms: u64, must_commit: bool) -> Result<()> {
        let store = self.store();
        let (clock, write) = store.read_clock()?;
        let ahead = store.ahead_of(&clock).saturating_add(by_ms);
        let (from_ms, to_ms) = (clock.elapsed_ms, clock.elapsed_ms.saturating_add(ahead));
        // The first tick is committed, so that ticks never count for a clock that has no file.
        let may_wait = !must_commit && write.before.is_some() && ahead < MAX_UNCOMMITTED_MS;
        if ahead == 0 || may_wait && store.save_ticks(&Ticks { from_ms, to_ms }).is_ok() {
            return Ok(());
        }
        let after = Some(envelope::encode(&Clock { elapsed_ms: to_ms }).into());
        let mut plan = Plan::default();
        plan.write(FileWrite { after, ..write });
        self.commit(&mut plan)
    }
}
