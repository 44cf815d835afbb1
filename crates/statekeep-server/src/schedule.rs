//! When the next backup is due, and how the last one went.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use statekeep::{Check, Error, Result, State, Store, Warning};
use statekeep_backup::{Backups, Created};

use crate::events::Events;

const RETRY_AFTER: Duration = Duration::from_secs(300);
/// The wall clock is read this often, since a timer stands still while the machine sleeps.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub struct Schedule {
    pub backups: Backups,
    every: Duration,
    progress: Mutex<Progress>,
    /// Held for the length of a backup, so that one asked for waits for a scheduled one.
    turn: Mutex<()>,
}

struct Progress {
    due: Timestamp,
    last_at: Option<String>,
    failure: Option<(Timestamp, Error)>,
}

/// The `backup` member of the status.
#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "Schedule")]
pub struct Report {
    location: String,
    every_ms: u64,
    running: bool,
    next_at: String,
    /// When the newest backup was made.
    last_at: Option<String>,
    /// Null unless the last attempt failed.
    failed_at: Option<String>,
    error: Option<Error>,
}

impl Schedule {
    pub fn new(backups: Backups, every: Duration) -> Schedule {
        let progress = Progress { due: Timestamp::now(), last_at: None, failure: None };
        Schedule { backups, every, progress: Mutex::new(progress), turn: Mutex::default() }
    }

    /// Counts from the store's newest backup, so that a restart neither adds one nor puts one off.
    ///
    /// If the folder cannot be listed, a backup is due at once, and will tell what is wrong.
    pub fn resume(&self, store: &Store) {
        let _turn = self.turn.lock();
        let (Ok(id), Ok(listed)) = (store.id(), self.backups.list()) else { return };
        let Some(newest) = listed.into_iter().find(|backup| backup.id == id) else { return };
        if let Ok(at) = newest.created_at.parse::<Timestamp>() {
            let mut progress = self.progress.lock();
            progress.due = later(at.min(Timestamp::now()), self.every);
            progress.last_at = Some(newest.created_at);
        }
    }

    /// How long to wait before asking again, or `None` if a backup is due.
    pub fn pause(&self) -> Option<Duration> {
        let left = self.progress.lock().due.duration_since(Timestamp::now());
        // More than one period is left only if the clock was set back.
        let left = Duration::try_from(left).ok().filter(|left| *left <= self.every)?;
        Some(left.min(LONGEST_PAUSE))
    }

    /// Makes a backup now. The next is due one period later, or sooner after a failure.
    pub fn run(&self, store: &Store, events: &Events) -> Result<Created> {
        let turn = self.turn.lock();
        self.progress.lock().due = later(Timestamp::now(), self.every);
        events.send("backup", &self.report());
        let outcome = self.backups.create(store);
        let (mut progress, now) = (self.progress.lock(), Timestamp::now());
        progress.due = later(now, self.every);
        let mut failure = None;
        match &outcome {
            Ok(created) => {
                (progress.last_at, progress.failure) = (Some(created.created_at.clone()), None);
            }
            Err(_) if matches!(store.state(), Ok(Some(State::Purged))) => {}
            Err(error) => {
                progress.due = later(now, self.every.min(RETRY_AFTER));
                progress.failure = Some((now, error.clone()));
                failure = Some(error);
            }
        }
        drop((progress, turn));
        if let Some(error) = failure {
            // For `statekeep doctor`. What stopped the backup may stop this too.
            let _ = store.note_failed_backup(error);
            let mut warning = Warning::from(error.clone());
            warning.message = format!("the backup failed: {}", warning.message);
            store.warn(warning);
        }
        events.send("backup", &self.report());
        outcome
    }

    pub fn report(&self) -> Report {
        let progress = self.progress.lock();
        Report {
            location: self.backups.location(),
            every_ms: self.every.as_millis() as u64,
            running: self.turn.is_locked(),
            next_at: format!("{:.3}", progress.due),
            last_at: progress.last_at.clone(),
            failed_at: progress.failure.as_ref().map(|(at, _)| format!("{at:.3}")),
            error: progress.failure.as_ref().map(|(_, error)| error.clone()),
        }
    }

    /// The doctor's finding, if the last attempt failed.
    pub fn check(&self) -> Option<Check> {
        let (at, error) = self.progress.lock().failure.clone()?;
        let mut check = Check::from_error("backup", error);
        check.message = format!("the backup of {at:.0} failed: {}", check.message);
        Some(check)
    }
}

fn later(at: Timestamp, by: Duration) -> Timestamp {
    at.checked_add(by).unwrap_or(Timestamp::MAX)
}
