//! What a sync needs of a log beyond its files.

use super::RawLog;
use super::packed::OnDamage;
use crate::engine::{Append, Lines, outside_edit};
use crate::error::Result;
use crate::format::name::FileName;
use crate::store::{Locked, Plan, Store};

impl Store {
    /// Plans to append lines as they are, to a file that is to have this length still.
    pub(crate) fn plan_lines(
        &self,
        locked: &mut Locked,
        name: &FileName,
        len: Option<u64>,
        lines: Lines,
        plan: &mut Plan,
    ) -> Result<()> {
        let before = RawLog::new(self, name.clone()).reconcile(locked, true)?.signature;
        if before.map(|file| file.len) != len {
            return Err(outside_edit(self.folder(), self.folder().file(name)));
        }
        plan.append(Append { name: name.clone(), before, lines });
        Ok(())
    }

    /// Unpacks a log if, of these files, both its archive and another one are there.
    pub(crate) fn unpack_if_mixed(&self, name: &FileName, files: &[FileName]) -> Result<()> {
        let log = RawLog::new(self, name.clone());
        let is_there = |file: &&FileName| self.disk().stat(&self.folder().file(file)).is_ok();
        if log.find_archive()?.is_some() && files.iter().filter(is_there).count() > 1 {
            log.unpack(&mut self.lock_for_writing()?, OnDamage::Refuse)?;
        }
        Ok(())
    }
}
