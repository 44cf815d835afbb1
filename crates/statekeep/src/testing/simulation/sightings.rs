//! The parts of the protocol that show from outside the engine, which counts its own as `Case`.

use super::Simulation;
use super::content::PLAIN;
use super::model::{Change, Event};
use super::process::Action;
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
        self.sightings.extend(match (action, event) {
            (_, Event::Durable(_, Err(_))) => Some(Sighting::RefusedByState),
            (_, Event::Durable(_, Ok(1..))) => Some(Sighting::RetryAcknowledged),
            (_, Event::Durable(Change::Commit(commit), _)) => {
                let is_lone =
                    matches!((&commit.edits[..], &commit.appends[..]), ([(PLAIN, _)], []));
                match commit.is_secret() {
                    true => Some(Sighting::SecretReplaced),
                    false => (is_lone && now.journalled > before.journalled)
                        .then_some(Sighting::LoneDocumentJournalled),
                }
            }
            (Action::Flush, Event::Durable(..)) if now.epochs > before.epochs => {
                Some(Sighting::Flushed)
            }
            (Action::Prune, Event::Durable(Change::Discard(_, Some(records)), _)) => {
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
}
