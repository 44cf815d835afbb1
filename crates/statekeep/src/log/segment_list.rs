//! Loading and saving a log's segment list, and reporting the losses in it.

use std::path::PathBuf;

use super::RawLog;
use crate::error::{Code, Result};
use crate::format::envelope;
use crate::format::name::FileName;
pub(super) use crate::format::segment_list::{Loss, LossKind, Segment, SegmentList};
use crate::store::{FileWrite, Store};
use crate::warning::Warning;

impl Loss {
    pub(super) fn warning(self, log: &RawLog, path: PathBuf) -> Warning {
        let (code, message) = match self.kind {
            LossKind::Deleted => ("deleted", "the file was deleted from outside"),
            LossKind::Shortened => ("shortened", "the file was shortened from outside"),
            LossKind::Altered => ("altered", "records in the file were changed from outside"),
        };
        Warning::new(code, message).with_path(path).with_hint(format!(
            "restore a backup, or accept the change with {}",
            log.repair_command()
        ))
    }
}

impl Store {
    /// The logs that have an undamaged segment list, whether or not their files are still there.
    pub(super) fn logs_with_segment_lists(&self) -> Result<Vec<FileName>> {
        let (folder, mut names) = (self.folder().own("logs"), Vec::new());
        for (entry, _) in
            self.disk().entries(&folder)?.iter().filter(|it| it.0.ends_with(".ledger"))
        {
            let path = folder.join(entry);
            let content = self.disk().read(&path, envelope::LIMIT)?;
            let list =
                content.and_then(|it| envelope::decode::<SegmentList>(&it.bytes, &path).ok());
            names.extend(list.and_then(|list| FileName::stored(&list.name)));
        }
        Ok(names)
    }
}

impl RawLog {
    pub(super) fn list_name(&self) -> FileName {
        SegmentList::name_for(&self.name)
    }

    /// A damaged segment list is a warning: the segments are found again on disk.
    pub(super) fn load_segment_list(&self) -> Result<(SegmentList, Option<Warning>)> {
        let (path, blank) =
            (self.store.folder().file(&self.list_name()), SegmentList::empty(&self.name));
        let Some(content) = self.store.disk().read(&path, envelope::LIMIT)? else {
            return Ok((blank, None));
        };
        match envelope::decode(&content.bytes, &path) {
            Ok(list) => Ok((list, None)),
            Err(error) if matches!(error.code(), Code::Damaged | Code::TooNew) => {
                let message = format!("the list of the segments of {} is damaged", self.name);
                let warning = Warning::new("damaged", message).with_path(path);
                Ok((
                    blank,
                    Some(warning.with_hint(format!("{} writes it anew", self.repair_command()))),
                ))
            }
            Err(error) => Err(error),
        }
    }

    /// The write that stores `list` as its next generation.
    pub(super) fn list_write(&self, list: &mut SegmentList) -> Result<FileWrite> {
        list.generation = list.generation.wrapping_add(1);
        self.store.own_write(self.list_name(), Some(envelope::encode(list)))
    }
}
