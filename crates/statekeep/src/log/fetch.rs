//! Fetching one record by its id.

use std::time::Duration;

use super::RawLog;
use super::state::LogState;
use crate::engine::Position;
use crate::error::{Code, Result};
use crate::platform::disk::nanoseconds;
use crate::store::RECENT;

/// What one fetch leaves for the next.
#[derive(Clone)]
pub(super) struct LastFetch {
    /// The log's index covers this state.
    state: LogState,
    /// The applied position just before the state was taken.
    position: Option<Position>,
    /// Until this uptime, only the open file is looked at, and not its path or the store's state.
    /// To rename, replace or purge a file changes its signature too.
    path_trusted_until: Duration,
}

impl RawLog {
    pub(super) fn fetch(&self, id: &[u8]) -> Result<Option<Vec<u8>>> {
        if let Some(record) = self.fetch_as_before(id).filter(|_| !self.file.is_link) {
            return Ok(Some(record));
        }
        self.read_current(|log| match log.fetch_afresh(id) {
            // A segment was rewritten during the first attempt, so try again with writers held off.
            Err(error) if error.code() == Code::Conflict => {
                let _still = log.store.hold_still()?;
                log.forget();
                log.fetch_afresh(id)
            }
            fetched => fetched,
        })
    }

    fn fetch_afresh(&self, id: &[u8]) -> Result<Option<Vec<u8>>> {
        let position = self.store.published_to();
        let mut state = self.pin_for_index(false)?;
        let Some(index) = self.index(&state)? else { return self.id_pointer().map(|_| None) };
        let mut index = index.lock();
        let record = index.get(self, &mut state, id)?;
        drop(index);
        // The state is cached, and only the active file's signature is checked before reuse. So it
        // must not keep a sealed segment open.
        state.parts.close_sealed();
        let last = LastFetch { state, position, path_trusted_until: Duration::ZERO };
        self.tracked().lock().last_fetch = last.state.untouched.then_some(last);
        Ok(record)
    }

    /// The fast path, which reuses the state of the last fetch if the active file is unchanged.
    ///
    /// A record that it finds is committed, whatever the journal holds by now. A miss or an error
    /// proves nothing, so the caller then takes the slow path.
    fn fetch_as_before(&self, id: &[u8]) -> Option<Vec<u8>> {
        let (tracked, disk) = (self.tracked(), self.store.disk());
        let (LastFetch { mut state, position, path_trusted_until }, index) = {
            let tracked = tracked.lock();
            (tracked.last_fetch.clone()?, tracked.index.clone()?)
        };
        let (signature, now) = (state.signature?, disk.uptime());
        if now < path_trusted_until {
            let found = state.parts.active_file.as_ref()?.stat().ok()?;
            (found.signature == signature).then_some(())?;
        } else {
            let is_quiet = position.is_some() && self.store.published_to() == position;
            let is_settled = signature.is_settled_at(nanoseconds(disk.now()));
            if self.signature().ok()?? != signature
                || !is_quiet && self.store.check_readable().is_err()
            {
                return None;
            }
            if let Some(last) = &mut tracked.lock().last_fetch
                && is_settled
                && last.state.signature == Some(signature)
            {
                last.path_trusted_until = now + RECENT;
            }
        }
        index.lock().get(self, &mut state, id).ok()?
    }
}
