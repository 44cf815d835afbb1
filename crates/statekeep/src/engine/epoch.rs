//! What a handle knows of the commits since the last checkpoint, whoever made them.

use std::collections::{BTreeMap, BTreeSet};

use super::stat_cache;
use crate::error::Result;
use crate::format::journal::{self, Journal, Operation, Position, Progress};
use crate::format::name::FileName;
use crate::platform::disk::{Signature, fold};

#[derive(Clone, Default)]
pub(super) struct Epoch {
    /// The end of the last published record.
    pub position: Position,
    pub documents: BTreeMap<FileName, JournalledWrite>,
    pub logs: BTreeMap<FileName, JournalledLines>,
    /// For each log in the record that is not yet published, where its lines start.
    pub unfinished: BTreeMap<FileName, u64>,
}

#[derive(Clone, Copy)]
pub(super) struct JournalledWrite {
    /// Whether the new bytes were synced before they were renamed into place. A `hot`
    /// write's are not.
    pub synced: bool,
    /// The digest of the last write's bytes. `None` if it removed the file, or its bytes
    /// are in a spool.
    pub digest: Option<journal::Digest>,
}

/// The stretch of a log that this epoch's records wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct JournalledLines {
    pub start: u64,
    pub end: u64,
    inode: u64,
    /// The file as the last append left it, if that is known.
    pub(super) left: Option<Signature>,
}

impl JournalledLines {
    /// Whether the last append is known to have gone where the record says.
    pub fn is_undisturbed(&self) -> bool {
        self.left.is_some_and(|left| left.len == self.end)
    }

    /// Whether the file shows no sign of another program.
    pub fn matches(&self, file: &Signature) -> bool {
        (file.len, file.inode) == (self.end, self.inode)
            && self.left.is_none_or(|left| stat_cache::is_as_left(&left, file))
    }
}

impl Epoch {
    pub fn at(position: Position) -> Epoch {
        Epoch { position, ..Epoch::default() }
    }

    pub fn names(&self, name: &FileName) -> bool {
        self.documents.contains_key(name) || self.logs.contains_key(name)
    }

    /// Whether a record of this epoch has one of these names in another spelling.
    pub fn respells<'a>(&self, names: impl Iterator<Item = &'a FileName>) -> bool {
        let new: BTreeSet<_> =
            names.filter(|it| !self.names(it)).map(|it| fold(it.as_str())).collect();
        let mut known = self.documents.keys().chain(self.logs.keys());
        !new.is_empty() && known.any(|known| new.contains(&fold(known.as_str())))
    }

    /// Reads the journal up to the applied position. Returns false unless the journal ends
    /// exactly there.
    pub fn catch_up(&mut self, journal: &Journal, progress: &Progress) -> Result<bool> {
        let applied = progress.applied;
        if self.position.start() != applied.start() || self.position.offset > applied.offset {
            *self = Epoch::at(applied.start());
        }
        self.unfinished.clear();
        while let Some(frame) = journal.read(self.position)? {
            let Some(operations) = journal::decode(frame.body()) else { return Ok(false) };
            if self.position.offset >= applied.offset {
                for operation in operations {
                    if let Operation::Append { name, offset, .. } = operation {
                        self.unfinished.insert(name, offset);
                    }
                }
                return Ok(false);
            }
            self.note(&operations, frame.end);
            for operation in &operations {
                if let Some(log) = self.logs.get_mut(operation.name()) {
                    let is_this = |left: &Signature| (left.inode, left.len) == (log.inode, log.end);
                    log.left = progress.logs.iter().copied().find(is_this);
                }
            }
        }
        Ok(self.position == applied)
    }

    pub fn note(&mut self, operations: &[Operation], end: Position) {
        self.position = end;
        self.unfinished.clear();
        for operation in operations {
            match operation {
                Operation::Rename { .. } | Operation::Remove { .. } => {}
                Operation::Write { name, after, hot, .. } => {
                    let digest = match after {
                        Some(journal::Payload::Inline(bytes)) => Some(journal::Digest::of(bytes)),
                        _ => None,
                    };
                    self.documents.insert(name.clone(), JournalledWrite { synced: !hot, digest });
                }
                Operation::Append { name, inode, offset, lines } => {
                    let start = self.logs.get(name).map_or(*offset, |earlier| earlier.start);
                    let end = offset + lines.len();
                    self.logs.insert(
                        name.clone(),
                        JournalledLines { start, end, inode: *inode, left: None },
                    );
                }
            }
        }
    }
}
