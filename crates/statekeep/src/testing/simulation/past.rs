//! What has happened in a run that the model of the content does not show.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::check::contains;
use super::content::{self, Serial};
use super::names::{Name, WITH_IDS, target_of};
use super::person::Meddling;
use super::process::Action;
use super::world::Operation;
use crate::testing::disk::Machine;

#[derive(Default)]
pub(super) struct Past {
    /// A person has edited a document, or appended to a log.
    pub has_edited: bool,
    pub has_appended: bool,
    /// A record was published before its sync.
    pub has_buffered: bool,
    pub may_have_bad_lines: bool,
    /// How many syncs had failed when a person first added a line without syncing it.
    pub failures_before_their_line: Option<u64>,
    /// The lines that a person durably added, which must stay in a log or go to quarantine.
    pub their_lines: Vec<(Name, Serial)>,
    /// For each log, the others whose lines a rename may have brought into it.
    origins: BTreeMap<Name, BTreeSet<Name>>,
    /// The segments that an acknowledged append came after.
    pub known_segments: Vec<PathBuf>,
    pub has_deleted_segment: bool,
    pub must_report_loss: bool,
    /// The records whose deletion or removal was acknowledged.
    pub erased: Vec<Serial>,
    /// Every content that a plain file may have had.
    pub file_contents: BTreeSet<Serial>,
}

impl Past {
    pub fn note_meddling(&mut self, meddling: Meddling, machine: &Machine) {
        match meddling {
            Meddling::Edit { .. } => self.has_edited = true,
            Meddling::Append { synced, .. } => {
                (self.has_appended, self.may_have_bad_lines) = (true, true);
                if !synced {
                    self.failures_before_their_line.get_or_insert(machine.failed_syncs());
                }
            }
            Meddling::DeleteOldestSegment => {
                let doomed = machine.read(&content::segments(machine, WITH_IDS)[0]).unwrap();
                self.their_lines.retain(|(_, line)| !contains(&doomed, &line.text()));
                (self.has_deleted_segment, self.must_report_loss) = (true, true);
            }
        }
    }

    pub fn note_attempt(&mut self, action: &Action) {
        match action {
            Action::Commit(commit) => commit.operations.iter().for_each(|it| self.note(*it)),
            Action::Buffered(..) => self.has_buffered = true,
            Action::Repair(log) => self.must_report_loss &= target_of(log) != WITH_IDS,
            Action::Prune => self.note_discarding(WITH_IDS),
            Action::Pack(log) => self.note_rewriting(log),
            Action::Tidy | Action::Erase => self.note_rewriting(WITH_IDS),
            _ => {}
        }
    }

    fn note(&mut self, operation: Operation) {
        match operation {
            Operation::Append(_, record) => self.erased.retain(|erased| *erased != record),
            Operation::Put(_, serial) => drop(self.file_contents.insert(serial)),
            Operation::Remove(name) => {
                self.note_discarding(name);
                self.must_report_loss &= target_of(name) != WITH_IDS;
            }
            Operation::Rename(from, to) => {
                let origins = self.origins_of(from);
                self.origins.entry(target_of(to)).or_default().extend(origins);
                self.note_rewriting(from);
                self.must_report_loss &= target_of(from) != WITH_IDS;
            }
            Operation::Delete(log, ..) | Operation::Replace(log, _) => self.note_rewriting(log),
            Operation::Set(..) | Operation::Get(_) | Operation::Copy(..) => {}
        }
    }

    fn note_discarding(&mut self, name: Name) {
        let origins = self.origins_of(name);
        self.their_lines.retain(|(log, _)| !origins.contains(target_of(log)));
        self.note_rewriting(name);
    }

    fn note_rewriting(&mut self, name: Name) {
        if target_of(name) == WITH_IDS {
            self.known_segments.clear();
        }
    }

    fn origins_of(&self, name: Name) -> BTreeSet<Name> {
        let name = target_of(name);
        self.origins.get(name).into_iter().flatten().copied().chain([name]).collect()
    }
}
