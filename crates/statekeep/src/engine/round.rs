//! Group commit across processes: a lone record is published at once, and waits for a shared sync.
//!
//! The sync itself is an ordinary one, under the lock, by whoever completes the round.

use std::time::Duration;

use super::{Engine, Guard};
use crate::disk::Case;
use crate::error::Result;
use crate::journal::{Progress, Rounds};
use crate::lock::poll;
use crate::name::FileName;

/// How long a writer waits for as many others as the last round had.
pub(crate) const LINGER: Duration = Duration::from_micros(200);
/// A sync that takes longer than this may have lost its process.
const SYNC_PATIENCE: Duration = Duration::from_millis(50);

/// The round whose sync makes a record durable.
#[derive(Clone, Copy)]
pub(crate) struct Round {
    salt: u64,
    number: u16,
}

impl Round {
    fn is_synced(self, progress: &Progress) -> bool {
        progress.applied.salt == self.salt && progress.rounds.synced != self.number
    }
}

impl Rounds {
    pub(super) fn complete(&mut self) {
        *self = Rounds { synced: self.synced.wrapping_add(1), waiting: 0, last: self.waiting };
    }
}

impl Guard<'_> {
    /// Counts this writer in. True if others are expected, so that its sync had better wait.
    pub fn join_round(&mut self) -> bool {
        let rounds = &mut self.progress.rounds;
        rounds.waiting = rounds.waiting.saturating_add(1);
        self.writer.was_kept_waiting || rounds.waiting < rounds.last
    }

    /// The round that the buffered records belong to, unless they are durable already.
    pub fn open_round(&self) -> Option<Round> {
        let Progress { applied, rounds, buffered, .. } = &self.progress;
        buffered.then_some(Round { salt: applied.salt, number: rounds.synced })
    }
}

impl Engine {
    /// Returns once the round's records, which went to these logs, are durable.
    pub fn await_round<'a>(
        &self,
        round: Round,
        logs: impl IntoIterator<Item = &'a FileName>,
    ) -> Result<()> {
        let disk = self.folder.disk();
        let (began, mut is_synced) = (disk.uptime(), false);
        poll(disk, SYNC_PATIENCE, || {
            let Some(progress) = self.progress.read()? else { return Ok(false) };
            is_synced = round.is_synced(&progress);
            Ok(is_synced || !progress.in_doubt && disk.uptime() >= began + LINGER)
        })?;
        if is_synced {
            return Ok(());
        }
        let mut guard = self.lock(self.folder.lock_timeout)?;
        if round.is_synced(&guard.progress) {
            return Ok(());
        }
        if guard.position().salt == round.salt {
            disk.reached(Case::RoundSynced);
            return guard.sync_buffered();
        }
        // A recovery may have ended the epoch, after a failed sync had dropped our records.
        logs.into_iter().try_for_each(|name| {
            guard.check_free(name).and_then(|()| self.folder.sync_as_found(name))
        })
    }
}
