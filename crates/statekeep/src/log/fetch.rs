//! Fetching one record by its id.

use super::RawLog;
use crate::error::{Code, Result};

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
        self.tracked().lock().fetched_from = state.untouched.then_some((state, position));
        Ok(record)
    }

    /// The fast path, which reuses the state of the last fetch if the active file is unchanged.
    ///
    /// A record that it finds is committed, whatever the journal holds by now. A miss or an error
    /// proves nothing, so the caller then takes the slow path.
    fn fetch_as_before(&self, id: &[u8]) -> Option<Vec<u8>> {
        let ((mut state, position), index) = {
            let tracked = self.tracked();
            let tracked = tracked.lock();
            (tracked.fetched_from.clone()?, tracked.index.clone()?)
        };
        let is_quiet = position.is_some() && self.store.published_to() == position;
        if self.signature().ok()? != state.signature
            || !is_quiet && self.store.check_readable().is_err()
        {
            return None;
        }
        index.lock().get(self, &mut state, id).ok()?
    }
}
