//! A simulated process that runs the app, and what it can be asked to do.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::calls::Caller;
use super::content::{self, Content, Serial};
use super::model::Event;
use super::names::{DATA, MANIFEST, Name, WITH_IDS};
use super::person::KEY;
use super::world::{Answer, Change, Commit, Operation, Reply};
use crate::testing::disk::{Machine, SimulatedDisk};
use crate::{App, Code, Error, Host, Maintenance, Result, State, Store, Warning};

const STORE_ID: &str = "simulated";

#[derive(Clone, Debug)]
pub(super) enum Action {
    Commit(Commit),
    Buffered(Name, Serial),
    Flush,
    Close,
    /// Of the two oldest segments.
    Prune,
    Repair(Name),
    Pack(Name),
    /// Packs the logs that have ids, in one commit.
    Tidy,
    /// Of the key in the person's lines.
    Erase,
    /// With every content that it may bring back.
    Undo(Name, Vec<Serial>),
    Become(State),
    Read(Name),
    /// An append through the log's own handle, inside a transaction.
    Nested(Name),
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
        let caller = Caller { store: &store, varies_case: self.machine.ignores_case() };
        let done = |result: Result<()>| result.map(|()| Reply::default());
        match action {
            Action::Commit(commit) => {
                self.told(Change::Commit(commit.clone()), caller.commit(commit))
            }
            Action::Buffered(log, serial) => {
                let appended = caller.log(log).and_then(|it| it.append_buffered(&serial.record()));
                let reply = appended.map(|it| Reply { retries: it.duplicates, ..Reply::default() });
                let commit = Commit::of([Operation::Append(log, *serial)]);
                match self.told(Change::Commit(commit), reply) {
                    (Event::Durable(change, answer), _) => (Event::Volatile(change, answer), None),
                    other => other,
                }
            }
            Action::Flush => self.told(Change::Flush, done(store.flush())),
            Action::Become(state) => {
                self.told(Change::Become(*state), done(change_state(&store, *state)))
            }
            Action::Prune => self.prune(&caller),
            Action::Undo(file, earlier) => self.undo(&caller, file, earlier),
            Action::Repair(log) => nothing(caller.log(log).and_then(|log| log.repair()).err()),
            Action::Pack(log) => {
                let error = caller.log(log).and_then(|log| log.pack()).err();
                nothing(error.filter(|error| !error.message().ends_with("it is a symlink")))
            }
            Action::Tidy => nothing(store.tidy(&Maintenance::new()).err()),
            Action::Erase => match store.erase(KEY, &Maintenance::new()) {
                Ok(erased) if erased.elsewhere.is_empty() && !self.disk.is_dead() => {
                    (Event::Erased, None)
                }
                Ok(erased) => nothing(Some(Error::invalid(format!("{erased:?}")))),
                Err(error) => nothing(Some(error)),
            },
            Action::Read(name) => match caller.read(name) {
                Ok(_) if self.disk.is_dead() || self.has_warned("needs_recovery") => nothing(None),
                Ok(content) => (Event::Saw(name, content), None),
                Err(error) => nothing(Some(error)),
            },
            Action::Nested(log) => {
                let append = || caller.log(log)?.append(&Serial(0).record());
                let error = store.transaction(|_| append()).expect_err("a nested write went in");
                nothing(Some(error).filter(|error| error.code() != Code::Usage))
            }
            Action::Close => unreachable!(),
        }
    }

    /// Any error but `outcome_unknown` promises that nothing was applied.
    fn told(&self, change: Change, result: Result<Reply>) -> (Event, Option<Error>) {
        let is_purge = matches!(change, Change::Become(State::Purged));
        let answer: Answer = match result {
            _ if self.disk.is_dead() => return (Event::Uncertain(vec![change]), None),
            Ok(reply) => Ok(reply),
            Err(error) if is_refusal(&error, &change) => Err(error.code()),
            Err(error) if is_purge || error.code() == Code::OutcomeUnknown => {
                return (Event::Uncertain(vec![change]), Some(error));
            }
            Err(error) => return (Event::Nothing, Some(error)),
        };
        (Event::Durable(change, answer), None)
    }

    fn prune(&self, caller: &Caller) -> (Event, Option<Error>) {
        // This finishes what a dead writer left, so the segments on disk are those that count.
        if let Err(error) = caller.store.transaction(|_| Ok(())) {
            return nothing(Some(error));
        }
        // A prune that removes nothing unpacks them.
        if self.machine.read(content::archive_of(&self.machine, WITH_IDS)).is_some()
            && let Err(error) = caller.log(WITH_IDS).and_then(|log| log.prune(None))
        {
            return nothing(Some(error));
        }
        let segments = content::segments(&self.machine, WITH_IDS);
        let kept = segments.len().saturating_sub(2);
        let doomed =
            segments.iter().take(2).flat_map(|it| content::plain_records(&self.machine, it));
        let change = Change::Prune(doomed.collect());
        let pruned = caller.log(WITH_IDS).and_then(|log| log.prune(Some(kept)));
        self.told(change, pruned.map(|_| Reply::default()))
    }

    /// History is not synced, so an undo may bring back any earlier content, or fail for lack of one.
    fn undo(&self, caller: &Caller, file: Name, earlier: &[Serial]) -> (Event, Option<Error>) {
        let becomes = |content: Option<Serial>| {
            Change::Commit(Commit::of([
                content.map_or(Operation::Remove(file), |it| Operation::Put(file, it))
            ]))
        };
        let undone = caller.file(file).and_then(|file| file.undo());
        let is_unknown = undone.as_ref().is_err_and(|error| error.code() == Code::OutcomeUnknown);
        if is_unknown || self.disk.is_dead() {
            let contents = earlier.iter().copied().map(Some).chain([None]);
            return (Event::Uncertain(contents.map(becomes).collect()), undone.err());
        }
        match (undone, content::plain(&self.machine, file)) {
            (Err(error), _) => nothing(Some(error)),
            (Ok(_), None) => (Event::Uncertain(vec![becomes(None)]), None),
            (Ok(_), Some(Some(Content::File(serial)))) if earlier.contains(&serial) => {
                (Event::Durable(becomes(Some(serial)), Ok(Reply::default())), None)
            }
            (Ok(_), found) => panic!("an undo of {file} left {found:?}"),
        }
    }
}

/// What work that changes no content teaches. A store's state or a missing file may refuse it.
fn nothing(error: Option<Error>) -> (Event, Option<Error>) {
    let expected = [Code::Held, Code::Archived, Code::Purged, Code::NotFound];
    (Event::Nothing, error.filter(|error| !expected.contains(&error.code())))
}

fn is_refusal(error: &Error, change: &Change) -> bool {
    match (error.code(), change) {
        (Code::Held | Code::Archived | Code::Purged, _) => true,
        (Code::NotFound | Code::Exists | Code::IdConflict | Code::Invalid, Change::Commit(_)) => {
            true
        }
        (_, change) => {
            matches!(change, Change::Become(_)) && error.message() == "the store is active"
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
