//! A simulated process that runs the app, and what it can be asked to do.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;

use super::content::{self, DATA, Keys, MANIFEST, Serial, WITH_IDS};
use super::model::{Answer, Change, Commit, Event};
use crate::testing::disk::{Machine, SimulatedDisk};
use crate::{App, Code, Error, Host, Result, State, Store, Warning};

const STORE_ID: &str = "simulated";

#[derive(Clone, Debug)]
pub(super) enum Action {
    /// Through a transaction, unless it is one edit, or appends to one log.
    Commit(Commit),
    Buffered(&'static str, Serial),
    Flush,
    Close,
    /// Of the two oldest segments.
    Prune,
    Repair(&'static str),
    RemoveLog(&'static str),
    Become(State),
    ReadDocument(&'static str),
    ReadLog(&'static str),
    /// An append through the log's own handle, inside a transaction.
    Nested(&'static str),
}

/// It opens the store when it first needs it.
#[derive(Clone)]
pub(super) struct Process {
    pub disk: Arc<SimulatedDisk>,
    pub app: App,
    machine: Machine,
    store: Arc<Mutex<Option<Store>>>,
    warnings: Arc<Mutex<Vec<Warning>>>,
}

impl Process {
    pub fn start(machine: &Machine) -> Process {
        let (disk, warnings) = (machine.process(), Arc::<Mutex<Vec<Warning>>>::default());
        let (heard, hearer) = (warnings.clone(), disk.clone());
        thread_local!(static APP: App = App::from_manifest(MANIFEST).unwrap());
        let app = (APP.with(App::clone))
            .with_host(Host::empty().with_cwd("/").with_disk(disk.clone()))
            .with_data_dir(DATA)
            .with_config_dir("/home/etc/config")
            .with_lock_timeout(Duration::from_millis(20))
            .on_warning(move |warning| {
                heard.lock().extend((!hearer.is_dead()).then(|| warning.clone()));
            });
        Process { disk, app, machine: machine.clone(), store: Arc::default(), warnings }
    }

    pub fn store(&self) -> Result<Store> {
        let mut store = self.store.lock();
        if store.is_none() {
            *store = Some(self.app.init(Some(STORE_ID)).or_else(|error| match error.code() {
                Code::Purged => self.app.open(),
                _ => Err(error),
            })?);
        }
        Ok(store.clone().unwrap())
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.lock().clone()
    }

    pub fn has_warned(&self, code: &str) -> bool {
        self.warnings.lock().iter().any(|warning| warning.code == code)
    }

    /// Gives what the caller learnt, and the error if it is one that only a fault excuses.
    pub fn perform(&self, action: &Action) -> (Event, Option<Error>) {
        if matches!(action, Action::Close) {
            drop(self.store.lock().take());
            return (Event::Nothing, None);
        }
        let store = match self.store() {
            Ok(store) => store,
            Err(error) => return (Event::Nothing, Some(error)),
        };
        let done = |result: Result<()>| result.map(|()| 0);
        match action {
            Action::Commit(commit) => {
                self.told(Change::Commit(commit.clone()), apply(&store, commit))
            }
            Action::Buffered(log, serial) => {
                let appended = store.log(log).and_then(|log| log.append_buffered(&serial.record()));
                let commit = Commit { edits: vec![], appends: vec![(log, *serial)] };
                match self.told(Change::Commit(commit), appended.map(|it| it.duplicates)) {
                    (Event::Durable(change, answer), _) => (Event::Volatile(change, answer), None),
                    other => other,
                }
            }
            Action::Flush => self.told(Change::Flush, done(store.flush())),
            Action::Become(state) => {
                self.told(Change::Become(*state), done(change_state(&store, *state)))
            }
            Action::Prune => self.prune(&store),
            Action::RemoveLog(log) => self.remove_log(&store, log),
            Action::Repair(log) => {
                let repaired = store.log::<Value>(log).and_then(|log| log.repair());
                (Event::Nothing, repaired.err().filter(|error| !is_expected(error)))
            }
            Action::ReadDocument(name) => {
                self.saw(read_document(&store, name).map(|keys| Event::SawDocument(name, keys)))
            }
            Action::ReadLog(name) => {
                self.saw(read_log(&store, name).map(|it| Event::SawLog(name, it)))
            }
            Action::Nested(log) => {
                let append = || store.log(log)?.append(&Serial(0).record());
                let error = store.transaction(|_| append()).expect_err("a nested write went in");
                let is_refused = error.code() == Code::Usage || is_expected(&error);
                (Event::Nothing, (!is_refused).then_some(error))
            }
            Action::Close => unreachable!(),
        }
    }

    /// Any error but `outcome_unknown` promises that nothing was applied.
    fn told(&self, change: Change, result: Result<u64>) -> (Event, Option<Error>) {
        let is_purge = matches!(change, Change::Become(State::Purged));
        let answer: Answer = match result {
            _ if self.disk.is_dead() => return (Event::Uncertain(vec![change]), None),
            Ok(retries) => Ok(retries),
            Err(error) if is_refusal(&error, &change) => Err(error.code()),
            Err(error) if is_purge || error.code() == Code::OutcomeUnknown => {
                return (Event::Uncertain(vec![change]), Some(error));
            }
            Err(error) => return (Event::Nothing, Some(error)),
        };
        (Event::Durable(change, answer), None)
    }

    fn saw(&self, read: Result<Event>) -> (Event, Option<Error>) {
        match read {
            Ok(_) if self.disk.is_dead() || self.has_warned("needs_recovery") => {
                (Event::Nothing, None)
            }
            Ok(event) => (event, None),
            Err(error) => (Event::Nothing, Some(error).filter(|error| !is_expected(error))),
        }
    }

    fn prune(&self, store: &Store) -> (Event, Option<Error>) {
        let segments = self.segments();
        let doomed = &segments[..segments.len().min(2)];
        let log = store.log::<Value>(WITH_IDS).unwrap();
        let pruned = log.prune(Some(segments.len() - doomed.len())).map(drop);
        self.discarded(WITH_IDS, Some(doomed.concat()), doomed.to_vec(), pruned)
    }

    fn remove_log(&self, store: &Store, log: &'static str) -> (Event, Option<Error>) {
        let segments = if log == WITH_IDS { self.segments() } else { Vec::new() };
        let oldest = (1..=segments.len()).map(|count| segments[..count].concat()).collect();
        match store.log::<Value>(log).unwrap().remove() {
            Err(error) if error.code() == Code::NotFound => {
                self.saw(Ok(Event::SawLog(log, vec![])))
            }
            removed => self.discarded(log, None, oldest, removed),
        }
    }

    /// Files go one at a time, so a failure may leave `whole` done only in one of its `parts`.
    fn discarded(
        &self,
        log: &'static str,
        whole: Option<Vec<Serial>>,
        parts: Vec<Vec<Serial>>,
        result: Result<()>,
    ) -> (Event, Option<Error>) {
        match self.told(Change::Discard(log, whole.clone()), result.map(|()| 0)) {
            done @ (Event::Durable(..), _) => done,
            (_, error) => {
                let parts = parts.into_iter().map(Some).chain([whole]);
                (Event::Uncertain(parts.map(|part| Change::Discard(log, part)).collect()), error)
            }
        }
    }

    fn segments(&self) -> Vec<Vec<Serial>> {
        let paths = content::segments(&self.machine);
        paths.iter().map(|path| content::plain_records(&self.machine, path)).collect()
    }
}

fn is_refusal(error: &Error, change: &Change) -> bool {
    matches!(error.code(), Code::Held | Code::Archived | Code::Purged)
        || matches!(change, Change::Become(_)) && error.message() == "the store is active"
}

fn is_expected(error: &Error) -> bool {
    matches!(error.code(), Code::Held | Code::Archived | Code::Purged | Code::NotFound)
}

fn apply(store: &Store, commit: &Commit) -> Result<u64> {
    let document = |name| store.document::<Value>(name);
    match (&commit.edits[..], &commit.appends[..]) {
        ([(name, Some(value))], []) => document(name)?.set(&value.key(), &value.text()).map(|_| 0),
        ([], all @ [(log, _), ..]) if all.iter().all(|(other, _)| other == log) => {
            let records = all.iter().map(|(_, serial)| serial.record());
            Ok(store.log::<Value>(log)?.append_all(records)?.duplicates)
        }
        (edits, appends) => {
            let committed = store.transaction(|tx| {
                for (name, value) in edits {
                    let document = document(name)?;
                    match value {
                        Some(value) => tx.set(&document, &value.key(), &value.text())?,
                        None if tx.exists(&document)? => tx.remove(&document)?,
                        None => {}
                    }
                }
                for (log, serial) in appends {
                    tx.append(&store.log(log)?, &serial.record())?;
                }
                Ok(())
            });
            Ok(committed?.duplicates)
        }
    }
}

fn change_state(store: &Store, state: State) -> Result<()> {
    match state {
        State::Active => store.resume(None),
        State::Held => store.hold(None),
        State::Archived => store.archive(STORE_ID, None),
        State::Purged => store.purge(STORE_ID, None).map(drop),
    }
}

pub(super) fn read_document(store: &Store, name: &str) -> Result<Option<Keys>> {
    let value = store.document::<Value>(name)?.get_at::<Value>("")?;
    Ok(value.map(|it| content::keys_of(&it).unwrap_or_else(|| panic!("nobody wrote {name}: {it}"))))
}

/// Our own records, without the person's.
pub(super) fn read_log(store: &Store, name: &str) -> Result<Vec<Serial>> {
    let mut ours = Vec::new();
    for record in store.log::<Value>(name)?.read()? {
        let record = record?;
        match Serial::from_record(&record) {
            Some(serial) => ours.push(serial),
            None => assert!(super::person::wrote(&record), "nobody put this in {name}: {record}"),
        }
    }
    Ok(ours)
}
