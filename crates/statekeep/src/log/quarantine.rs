//! A log's files in quarantine, which follow it through renames and lose what is deleted from it.

use super::RawLog;
use super::rewrite::Job;
use crate::error::Result;
use crate::format::name::FileName;
use crate::store::{FileWrite, Plan};

impl Job {
    /// Moves the origin's quarantined copies to the target, without the edited records.
    /// Returns the copies that it kept or rewrote. The others hold only edited records, and
    /// the caller removes them.
    pub fn plan_quarantine(&self, plan: &mut Plan) -> Result<Vec<FileName>> {
        self.plan_copies(&self.origin, self.origin.quarantined()?, plan)
    }

    /// As `plan_quarantine`, for what an earlier log left under the target's name. That may be the
    /// only copy of another program's line, so taking the free name does not remove it.
    pub fn plan_earlier_quarantine(&self, plan: &mut Plan) -> Result<Vec<FileName>> {
        let (mut earlier, arriving) = (self.target.quarantined()?, self.origin.quarantined()?);
        earlier.retain(|copy| arriving.iter().all(|other| other.last_step() != copy.last_step()));
        self.plan_copies(&self.target, earlier, plan)
    }

    fn plan_copies(
        &self,
        owner: &RawLog,
        copies: Vec<FileName>,
        plan: &mut Plan,
    ) -> Result<Vec<FileName>> {
        let (store, mut used) = (&owner.store, Vec::new());
        for from in copies {
            let to = self.target.quarantine_name(from.last_step());
            let read = || store.disk().read(&store.folder().file(&from), u64::MAX);
            let before = self.edits.erase_records().then(read).transpose()?.flatten();
            match before.as_ref().and_then(|before| self.edits.apply_to_copy(&before.bytes)) {
                Some(left) if left.trim_ascii().is_empty() => continue,
                Some(left) => {
                    plan.remove(from.clone(), None);
                    plan.write(FileWrite {
                        name: to,
                        before: None,
                        after: Some(left.into()),
                        hot: false,
                    });
                }
                None if owner.file.key == self.target.file.key => {}
                None => plan.rename(from.clone(), to, None),
            }
            used.push(from);
        }
        Ok(used)
    }
}

impl RawLog {
    fn quarantine_name(&self, entry: &str) -> FileName {
        let folder = self.store.quarantine().folder(&self.name);
        FileName::own(&format!(
            "quarantine/{}/{entry}",
            folder.file_name().unwrap_or_default().display()
        ))
    }

    pub(super) fn quarantined(&self) -> Result<Vec<FileName>> {
        let entries = self.store.disk().entries(&self.store.quarantine().folder(&self.name))?;
        let names = entries.iter().map(|(entry, _)| self.quarantine_name(entry));
        Ok(names.filter(|name| FileName::stored(name.as_str()).is_some()).collect())
    }
}
