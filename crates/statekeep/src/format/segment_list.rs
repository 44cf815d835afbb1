//! What must be remembered of a log for good: its sealed segments, and what outsiders did to it.

use serde::{Deserialize, Serialize};

use super::name::{FileName, is_log_name};
use crate::platform::disk::Signature;

pub(crate) const MAX_SEGMENT: u32 = (1 << 24) - 1;

/// A log's sealed segments and losses. A log that was never sealed or changed from outside has no
/// such file, and uses `SegmentList::empty`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SegmentList {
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
pub(crate) struct Segment {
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
pub(crate) struct Loss {
    pub segment: u32,
    pub kind: LossKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LossKind {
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
    pub fn name_for(log: &FileName) -> FileName {
        FileName::own(&format!("logs/{}.ledger", log.key()))
    }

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
}

pub(crate) fn segment_name(log: &FileName, number: u32) -> FileName {
    let (stem, ending) = log.last_step().rsplit_once('.').unwrap_or_default();
    log.sibling(&format!("{stem}.{number:06}.{ending}"))
}

/// Splits `events.000001.jsonl` into `events.jsonl` and 1.
pub(crate) fn parse_segment_name(name: &str) -> Option<(String, u32)> {
    let (numbered, ending) = name.rsplit_once('.').filter(|_| is_log_name(name))?;
    let (stem, digits) = numbered.rsplit_once('.')?;
    let number = digits.parse().ok().filter(|number| (1..MAX_SEGMENT).contains(number))?;
    (format!("{number:06}") == digits).then(|| (format!("{stem}.{ending}"), number))
}
