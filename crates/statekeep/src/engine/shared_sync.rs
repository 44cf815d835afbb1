//! Group commit across processes: a single record is published at once, and its writer then waits
//! for a shared sync.
//!
//! The last writer that is expected makes that sync, in the ordinary way and under the lock.

use std::time::Duration;

use super::{Engine, Guard};
use crate::error::Result;
use crate::format::journal::{Progress, SharedSyncs};
use crate::format::name::FileName;
use crate::platform::disk::Case;
use crate::platform::lock::poll;

/// How long a writer waits for others to join its sync. It expects as many as shared the last one.
pub(crate) const LINGER: Duration = Duration::from_micros(200);
/// If a sync takes longer than this, its process may have died, so the waiter takes
/// the lock itself.
const SYNC_PATIENCE: Duration = Duration::from_millis(50);

/// The sync that makes a record durable.
#[derive(Clone, Copy)]
pub(crate) struct SharedSync {
    salt: u64,
    number: u16,
}

impl SharedSync {
    fn is_synced(self, progress: &Progress) -> bool {
        progress.applied.salt == self.salt && progress.syncs.synced != self.number
    }
}

impl SharedSyncs {
    pub(super) fn complete(&mut self) {
        *self = SharedSyncs { synced: self.synced.wrapping_add(1), waiting: 0, last: self.waiting };
    }
}

impl Guard<'_> {
    /// Counts this writer among those that wait for the next sync. Returns true if more writers are
    /// expected, so that this one should put its sync off.
    pub fn join_shared_sync(&mut self) -> bool {
        let syncs = &mut self.progress.syncs;
        syncs.waiting = syncs.waiting.saturating_add(1);
        self.writer.was_kept_waiting || syncs.waiting < syncs.last
    }

    /// The sync that the buffered records wait for, unless they are durable already.
    pub fn pending_sync(&self) -> Option<SharedSync> {
        let Progress { applied, syncs, buffered, .. } = &self.progress;
        buffered.then_some(SharedSync { salt: applied.salt, number: syncs.synced })
    }
}

impl Engine {
    /// Returns once the records that wait for `sync`, which went to these logs, are durable.
    pub fn await_shared_sync<'a>(
        &self,
        sync: SharedSync,
        logs: impl IntoIterator<Item = &'a FileName>,
    ) -> Result<()> {
        let disk = self.folder.disk();
        let (began, mut is_synced) = (disk.uptime(), false);
        poll(disk, SYNC_PATIENCE, || {
            let Some(progress) = self.progress.read()? else { return Ok(false) };
            is_synced = sync.is_synced(&progress);
            Ok(is_synced || !progress.in_doubt && disk.uptime() >= began + LINGER)
        })?;
        if is_synced {
            return Ok(());
        }
        let mut guard = self.lock(self.folder.lock_timeout)?;
        if sync.is_synced(&guard.progress) {
            return Ok(());
        }
        if guard.position().salt == sync.salt {
            disk.reached(Case::SharedSyncMade);
            return guard.sync_buffered();
        }
        // The epoch has ended. If a recovery ended it, a failed sync may have dropped these records
        // from the journal, so the logs themselves are synced.
        logs.into_iter().try_for_each(|name| {
            guard.blocked.check_free(name).and_then(|()| guard.sync_as_found(name))
        })
    }
}
