//! What must be remembered of a log for good: its sealed segments, and what outsiders did to it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::RawLog;
use crate::engine::LogChecksum;
use crate::error::{Code, Result};
use crate::format::envelope;
use crate::format::name::FileName;
use crate::platform::disk::Signature;
use crate::store::FileWrite;
use crate::warning::Warning;

/// A log that was never sealed or tampered with has none on disk, and this default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SegmentList {
    pub name: String,
    /// Goes up with each change, so that a checksum from before it is not believed.
    pub generation: u64,
    /// The active file's number.
    pub next_segment: u32,
    pub segments: Vec<Segment>,
    /// Reported by `verify` until `repair` or `remove` accepts them.
    pub losses: Vec<Loss>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Segment {
    pub number: u32,
    pub len: u64,
    pub crc: u32,
    pub modified_ns: i64,
    pub sealed_ns: i64,
    /// It is known to hold nothing but records.
    pub clean: bool,
    /// Release 0.1.0 had begun to prune it, so its absence is no loss.
    pub pruning: bool,
    /// Release 0.1.0 had begun to repair it, so a change to it is no loss.
    #[serde(default)]
    pub repairing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Loss {
    pub segment: u32,
    pub kind: LossKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LossKind {
    Deleted,
    Shortened,
    Altered,
}

impl Segment {
    pub fn looks_like(&self, file: &Signature) -> bool {
        !self.repairing && (self.len, self.modified_ns) == (file.len, file.modified_ns)
    }
}

impl SegmentList {
    pub fn empty(log: &FileName) -> SegmentList {
        let name = log.to_string();
        SegmentList { name, generation: 0, next_segment: 1, segments: vec![], losses: vec![] }
    }

    /// The segments that should have a file.
    pub fn never_pruned(&self) -> impl Iterator<Item = u32> {
        let deleted = self.losses.iter().filter(|loss| loss.kind == LossKind::Deleted);
        let kept = self.segments.iter().filter(|segment| !segment.pruning);
        deleted.map(|loss| loss.segment).chain(kept.map(|segment| segment.number))
    }

    pub fn owns(&self, checksum: &LogChecksum) -> bool {
        (checksum.generation, checksum.segment) == (self.generation, self.next_segment)
    }
}

impl Loss {
    pub fn warning(self, path: PathBuf) -> Warning {
        let (code, message) = match self.kind {
            LossKind::Deleted => ("deleted", "the file was deleted from outside"),
            LossKind::Shortened => ("shortened", "the file was shortened from outside"),
            LossKind::Altered => ("altered", "records in the file were changed from outside"),
        };
        Warning::new(code, message)
            .with_path(path)
            .with_hint("restore a backup, or accept the change with `statekeep log repair`")
    }
}

impl RawLog {
    pub(super) fn list_name(&self) -> FileName {
        FileName::own(&format!("logs/{}.ledger", self.name.key()))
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
                Ok((blank, Some(warning.with_hint("`statekeep log repair` writes it anew"))))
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
