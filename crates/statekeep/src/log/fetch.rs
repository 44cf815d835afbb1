//! Fetching one record by its id.

use super::RawLog;
use crate::error::{Error, Result};
use crate::format::journal::Position;

impl RawLog {
    pub(super) fn fetch(&self, id: &[u8]) -> Result<Option<Vec<u8>>> {
        if let Some(record) = self.fetch_as_before(id) {
            return Ok(Some(record));
        }
        let position = self.published_to();
        let mut state = self.pin_for_index(false)?;
        let Some(index) = self.index(&state)? else {
            return Err(Error::invalid(format!("the manifest gives the log {} no id", self.name))
                .with_hint("declare its `id`, or search it with `log read --where`"));
        };
        let mut index = index.lock();
        let record = index.get(self, &mut state, id)?;
        drop(index);
        // Only the active file's signature is checked, and no other file may be held open.
        state.parts.close_sealed();
        self.tracked().lock().fetched_from = state.untouched.then_some((state, position));
        Ok(record)
    }

    /// A record that is in an unchanged file is committed, whatever the journal holds by now.
    ///
    /// Its absence proves nothing, and neither does an error: the full way has the last word.
    fn fetch_as_before(&self, id: &[u8]) -> Option<Vec<u8>> {
        let ((mut state, position), index) = {
            let tracked = self.tracked();
            let tracked = tracked.lock();
            (tracked.fetched_from.clone()?, tracked.index.clone()?)
        };
        let is_quiet = position.is_some() && self.published_to() == position;
        if self.signature().ok()? != state.signature
            || !is_quiet && self.store.check_readable().is_err()
        {
            return None;
        }
        index.lock().get(self, &mut state, id).ok()?
    }

    fn published_to(&self) -> Option<Position> {
        self.store.engine()?.published_to()
    }
}
