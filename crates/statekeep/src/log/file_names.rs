//! Which files make up a log, and which of ours describe it.

use std::collections::BTreeSet;

use super::RawLog;
use super::segment_list::{Segment, SegmentList};
use crate::engine::LogChecksum;
use crate::error::Result;
use crate::format::name::FileName;
use crate::platform::disk::fold;
use crate::store::{Plan, Store};

impl Store {
    /// The names that a log's files have or would have.
    pub(crate) fn files_of_log(&self, name: &FileName) -> Result<Vec<FileName>> {
        RawLog::new(self, name.clone()).file_names()
    }

    /// Adds to `plan` the removal of a log's checksum and segment list, because the plan
    /// replaces its files.
    pub(crate) fn plan_to_forget_log(&self, name: &FileName, plan: &mut Plan) -> Result<()> {
        let log = RawLog::new(self, name.clone());
        log.check_is_ours()?;
        for name in log.metadata_names()? {
            if self.disk().stat_if_present(&self.folder().file(&name))?.is_some() {
                plan.remove(name, None);
            }
        }
        Ok(())
    }

    pub(crate) fn forget_log(&self, name: &FileName) {
        RawLog::new(self, name.clone()).forget_with_index();
    }
}

impl RawLog {
    pub(super) fn forget_with_index(&self) {
        self.forget();
        let _ = self.store.disk().remove_tree(&self.index_folder());
    }

    /// Its segments, its archive and its active file, which need not exist.
    pub(super) fn file_names(&self) -> Result<Vec<FileName>> {
        let segments = self.spec.segment_bytes.map(|_| self.segments_on_disk()).transpose()?;
        let sealed = segments.into_iter().flatten().map(|number| self.segment_name(number));
        let archive = self.find_archive()?.map(|(name, _)| name);
        Ok(sealed.chain(archive).chain([self.name.clone()]).collect())
    }

    /// The files under `.statekeep` that describe the log: its checksum and its segment list, in
    /// each spelling.
    pub(super) fn metadata_names(&self) -> Result<Vec<FileName>> {
        let spellings = [self.name.clone()].into_iter().chain(self.earlier_spellings()?);
        Ok(spellings
            .flat_map(|it| [LogChecksum::name_for(&it), SegmentList::name_for(&it)])
            .collect())
    }

    pub(super) fn are_segments_as_listed(&self) -> bool {
        let is_as_listed = |it: &Segment| {
            self.store
                .disk()
                .stat(&self.segment_path(it.number))
                .is_ok_and(|now| now.signature.len == it.len)
        };
        self.load_segment_list().is_ok_and(|(list, _)| list.segments.iter().all(is_as_listed))
    }

    /// The other spellings of the name that have a checksum or a segment list. Those are left when
    /// another program renames the file, or creates it in its own spelling during a commit.
    fn earlier_spellings(&self) -> Result<BTreeSet<FileName>> {
        let mut names = BTreeSet::new();
        if self.store.ignores_case() {
            names.extend(self.store.checksummed_logs()?);
            if self.spec.segment_bytes.is_some() {
                names.extend(self.store.logs_with_segment_lists()?);
            }
        }
        names.retain(|name| *name != self.name && fold(name.as_str()) == fold(self.name.as_str()));
        Ok(names)
    }
}
