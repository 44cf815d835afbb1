//! A thread that runs calls in order, and holds the store's lock while the host runs a callback.
//!
//! The library ties a transaction to one thread and one closure. A worker thread lets Node wait
//! for the lock off the event loop, and lets Python spell a transaction as a `with` block.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use statekeep::{Code, Error, Transaction};

use crate::batch::{self, Job};
use crate::caller::{Caller, Serving};
use crate::lock;
use crate::session::Session;

/// How long the thread outlives its last job.
const LINGER: Duration = Duration::from_secs(1);
/// How long the lock is held for a host that has not yet begun its callback. A blocked event loop
/// may itself be waiting for a process that wants the lock.
const FIRST_PATIENCE: Duration = Duration::from_millis(50);
const CANCELLED: &str = "!because the call was abandoned";

/// A queue of calls. Its events come in order: for each call its questions, then its reply.
///
/// Dropping it abandons what has not been committed.
#[derive(Default)]
pub struct WorkerThread(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    for_thread: Condvar,
    for_host: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// `None` says nothing, and only shows when the host is listening again.
    events: VecDeque<Option<String>>,
    instruction: Option<Instruction>,
    waker: Option<Box<dyn FnOnce() + Send>>,
    has_thread: bool,
    is_cancelled: bool,
}

/// What the host may do about a question.
enum Instruction {
    Answer(String),
    Call(Job),
}

impl WorkerThread {
    /// Queues a call.
    pub fn submit(&self, session: Arc<Session>, method: String, request: String) {
        let mut state = lock(&self.0.state);
        state.jobs.push_back(Job { session, method, request });
        if state.has_thread {
            drop(state);
            return self.0.for_thread.notify_one();
        }
        let shared = self.0.clone();
        let builder = std::thread::Builder::new().name("statekeep-worker".to_owned());
        match builder.spawn(move || shared.work()) {
            Ok(_) => state.has_thread = true,
            Err(cause) => {
                let job = state.jobs.pop_back();
                drop(state);
                let error = Error::new(Code::Io, format!("cannot start a thread: {cause}"));
                self.0.post(job.map(|job| Some(job.session.encode(Err(error)))));
            }
        }
    }

    /// While a question is open, makes a call on the thread that holds the lock.
    ///
    /// Its events come next. A write that would wait for that very lock is refused at once.
    pub fn call_inside(&self, session: Arc<Session>, method: String, request: String) {
        self.instruct(Instruction::Call(Job { session, method, request }));
    }

    /// Answers the question that was opened last.
    pub fn answer(&self, answer: String) {
        self.instruct(Instruction::Answer(answer));
    }

    fn instruct(&self, instruction: Instruction) {
        lock(&self.0.state).instruction = Some(instruction);
        self.0.for_thread.notify_one();
    }

    /// The next event, if one comes within `timeout`: a reply, or `@` and a question.
    pub fn next(&self, timeout: Duration) -> Option<String> {
        let mut state = lock(&self.0.state);
        loop {
            state = wait(&self.0.for_host, state, timeout, |state| state.events.is_empty());
            match state.events.pop_front()? {
                Some(event) => return Some(event),
                None => self.0.for_thread.notify_one(),
            }
        }
    }

    /// Has `waker` called once, on any thread, when there is an event.
    pub fn wake(&self, waker: impl FnOnce() + Send + 'static) {
        lock(&self.0.state).waker = Some(Box::new(waker));
        self.0.post([]);
    }

    /// Ends the wait or the callback in progress, applying nothing of it, and drops the queue.
    pub fn cancel(&self) {
        let mut state = lock(&self.0.state);
        state.is_cancelled = true;
        let dropped = (std::mem::take(&mut state.jobs), state.waker.take());
        drop((state, dropped));
        self.0.for_thread.notify_one();
    }
}

impl Drop for WorkerThread {
    fn drop(&mut self) {
        self.cancel();
    }
}

fn wait<'a>(
    signal: &Condvar,
    state: MutexGuard<'a, State>,
    timeout: Duration,
    goes_on: impl FnMut(&mut State) -> bool,
) -> MutexGuard<'a, State> {
    if timeout.is_zero() {
        return state;
    }
    signal.wait_timeout_while(state, timeout, goes_on).unwrap_or_else(PoisonError::into_inner).0
}

impl Shared {
    fn post(&self, events: impl IntoIterator<Item = Option<String>>) {
        let mut state = lock(&self.state);
        state.events.extend(events);
        let waker = if state.events.is_empty() { None } else { state.waker.take() };
        drop(state);
        self.for_host.notify_all();
        waker.into_iter().for_each(|wake| wake());
    }

    fn wait_while(&self, timeout: Duration, goes_on: fn(&State) -> bool) -> MutexGuard<'_, State> {
        wait(&self.for_thread, lock(&self.state), timeout, |it| !it.is_cancelled && goes_on(it))
    }

    fn work(self: Arc<Shared>) {
        let (patience, has_withdrawn) = Default::default();
        let host = Rc::new(RemoteHost { worker: self.clone(), patience, has_withdrawn });
        let _serving = Serving::new(host.clone());
        loop {
            let mut state = self.wait_while(LINGER, |state| state.jobs.is_empty());
            let jobs = batch::take(&mut state.jobs);
            if jobs.is_empty() {
                state.has_thread = false;
                return;
            }
            drop(state);
            match batch::commit_together(&jobs) {
                Some(replies) => self.post(replies.into_iter().map(Some).collect::<Vec<_>>()),
                None => jobs.iter().for_each(|job| self.post([Some(host.run(job))])),
            }
        }
    }
}

/// The host, as the worker thread sees it.
struct RemoteHost {
    worker: Arc<Shared>,
    /// Set until a job's callback has begun, since until then the job can start over.
    patience: Cell<Option<Duration>>,
    has_withdrawn: Cell<bool>,
}

impl RemoteHost {
    fn run(&self, job: &Job) -> String {
        let mut patience = FIRST_PATIENCE;
        loop {
            self.patience.set(Some(patience));
            let reply = job.session.run(&job.method, &job.request, None);
            if !self.has_withdrawn.take() {
                return job.session.encode(reply);
            }
            self.worker.post([None]);
            drop(self.worker.wait_while(Duration::MAX, |state| !state.events.is_empty()));
            // A host that is always busy must still get its turn.
            patience = patience.saturating_mul(2);
        }
    }

    /// Takes the question back if the host does not come for it in time.
    fn withdraws(&self, patience: Duration) -> bool {
        let mut state = self.worker.wait_while(patience, |state| state.instruction.is_none());
        let is_unheard = !state.is_cancelled && state.instruction.is_none();
        self.has_withdrawn.set(is_unheard && state.events.pop_back().is_some());
        self.has_withdrawn.get()
    }
}

impl Caller for RemoteHost {
    fn ask(&self, question: &str) -> String {
        self.lend(question, None)
    }

    fn lend(&self, question: &str, mut transaction: Option<&mut Transaction>) -> String {
        self.worker.post([Some(format!("@{question}"))]);
        let is_callback = question.starts_with("change:") || question.starts_with("scope:");
        let patience = self.patience.take();
        if is_callback && patience.is_some_and(|patience| self.withdraws(patience)) {
            return CANCELLED.to_owned();
        }
        loop {
            let mut state = self.worker.wait_while(Duration::MAX, |it| it.instruction.is_none());
            let instruction = state.instruction.take().filter(|_| !state.is_cancelled);
            drop(state);
            match instruction {
                Some(Instruction::Answer(answer)) => {
                    self.patience.set(patience.filter(|_| !is_callback));
                    return answer;
                }
                Some(Instruction::Call(Job { session, method, request })) => {
                    let reply = session.run(&method, &request, transaction.as_deref_mut());
                    self.worker.post([Some(session.encode(reply))]);
                }
                None => return CANCELLED.to_owned(),
            }
        }
    }

    fn is_interrupted(&self) -> bool {
        lock(&self.worker.state).is_cancelled
    }
}
