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
        let (store, mut used) = (&self.origin.store, Vec::new());
        for from in self.origin.quarantined()? {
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
                None if self.origin.file.key == self.target.file.key => {}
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
