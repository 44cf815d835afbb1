//! The parts of the protocol that show from outside the engine, which counts its own as `Case`.

use super::Simulation;
use super::model::Event;
use super::names::{Kind, PLAIN};
use super::process::Action;
use super::world::{Change, Commit, Operation, Reply};
use crate::platform::disk::{Case, SyncSite, listed};
use crate::{Code, Error, State};

listed! {
    /// Each outcome that the seeded runs must see.
    enum Sighting {
        SecretReplaced,
        /// A lone document that the journal names already stays with the journal.
        LoneDocumentJournalled,
        RetryAcknowledged,
        NestedWriteRefused,
        RefusedByState,
        SourceMissing,
        TargetExists,
        IdOrKeyReused,
        LinkNotRenamed,
        Replayed,
        SmallFilePut,
        LargeFilePut,
        FileUndone,
        DocumentMoved,
        FileMoved,
        LogMoved,
        LogRemoved,
        RecordsDeleted,
        RecordReplaced,
        KeyErased,
        WrittenThroughLink,
        DiskFull,
        FailedSync,
        /// As the checkpoint of an idle second, which no seeded run has a thread for.
        Flushed,
        Pruned,
        StateChanged,
        Purged,
        PowerCutInRecovery,
        CopyRecovered,
    }
}

/// Running totals, whose change over one step tells what happened in it.
#[derive(Clone, Copy)]
pub(super) struct Milestones {
    journalled: u64,
    recoveries: u64,
    epochs: usize,
    failed_syncs: u64,
    power_cuts: u64,
}

impl Simulation {
    pub(super) fn milestones(&self) -> Milestones {
        let machine = &self.machine;
        Milestones {
            journalled: machine.times_reached(Case::Journal),
            recoveries: machine.times_reached(Case::RecoveredAlone),
            epochs: machine.times_synced(SyncSite::JournalEpoch),
            failed_syncs: machine.failed_syncs(),
            power_cuts: machine.power_cuts(),
        }
    }

    pub(super) fn note_sightings(
        &mut self,
        action: &Action,
        event: &Event,
        error: Option<&Error>,
        before: Milestones,
    ) {
        let now = self.milestones();
        let is_active = self.model.live.iter().all(|world| world.state == State::Active);
        if let Event::Durable(Change::Commit(commit), Ok(reply)) = event {
            self.note_operations(commit, reply);
        }
        self.sightings.extend(match (action, event) {
            (_, Event::Durable(_, Err(Code::NotFound))) => Some(Sighting::SourceMissing),
            (_, Event::Durable(_, Err(Code::Exists))) => Some(Sighting::TargetExists),
            (_, Event::Durable(_, Err(Code::IdConflict))) => Some(Sighting::IdOrKeyReused),
            (_, Event::Durable(Change::Commit(_), Err(Code::Invalid))) => {
                Some(Sighting::LinkNotRenamed)
            }
            (_, Event::Durable(_, Err(_))) => Some(Sighting::RefusedByState),
            (_, Event::Durable(_, Ok(Reply { retries: 1.., .. }))) => {
                Some(Sighting::RetryAcknowledged)
            }
            (Action::Undo(..), Event::Durable(..)) => Some(Sighting::FileUndone),
            (_, Event::Durable(Change::Commit(commit), _)) => {
                let is_lone = matches!(commit.operations[..], [Operation::Set(PLAIN, _)]);
                match commit.is_secret() {
                    true => Some(Sighting::SecretReplaced),
                    false => (is_lone && now.journalled > before.journalled)
                        .then_some(Sighting::LoneDocumentJournalled),
                }
            }
            (Action::Flush, Event::Durable(..)) if now.epochs > before.epochs => {
                Some(Sighting::Flushed)
            }
            (Action::Prune, Event::Durable(Change::Prune(records), _)) => {
                (!records.is_empty()).then_some(Sighting::Pruned)
            }
            (Action::Become(State::Purged), Event::Durable(..)) => Some(Sighting::Purged),
            (Action::Become(_), Event::Durable(..)) => Some(Sighting::StateChanged),
            (Action::Nested(_), _) if is_active && error.is_none() => {
                Some(Sighting::NestedWriteRefused)
            }
            _ => error.filter(|error| error.code() == Code::DiskFull).map(|_| Sighting::DiskFull),
        });
        if now.failed_syncs > before.failed_syncs {
            self.sightings.push(Sighting::FailedSync);
        }
        let is_recovering = now.recoveries > before.recoveries && now.epochs == before.epochs;
        if is_recovering && now.power_cuts > before.power_cuts {
            self.sightings.push(Sighting::PowerCutInRecovery);
        }
    }

    fn note_operations(&mut self, commit: &Commit, reply: &Reply) {
        if reply.is_replayed {
            return self.sightings.push(Sighting::Replayed);
        }
        let world = &self.model.live[0];
        self.sightings.extend(commit.operations.iter().filter_map(|operation| match *operation {
            Operation::Set(name, _) | Operation::Append(name, _) => {
                (world.resolve(name) != name).then_some(Sighting::WrittenThroughLink)
            }
            Operation::Put(_, serial) if serial.is_large() => Some(Sighting::LargeFilePut),
            Operation::Put(..) => Some(Sighting::SmallFilePut),
            Operation::Rename(name, _) | Operation::Copy(name, _) => Some(match Kind::of(name) {
                Kind::Document => Sighting::DocumentMoved,
                Kind::File => Sighting::FileMoved,
                Kind::Log => Sighting::LogMoved,
            }),
            Operation::Remove(name) => {
                (Kind::of(name) == Kind::Log).then_some(Sighting::LogRemoved)
            }
            Operation::Delete(..) => (reply.deleted > 0).then_some(Sighting::RecordsDeleted),
            Operation::Replace(..) => Some(Sighting::RecordReplaced),
            Operation::Get(_) => None,
        }));
    }
}
