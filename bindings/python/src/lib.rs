//! `statekeep._native`: the bridge's types, for the package's Python to build on.
//!
//! Whatever can wait does so without the GIL.

use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use statekeep_bridge as bridge;

/// Answers the questions of one direct call.
struct Host {
    answer: Py<PyAny>,
    /// Raises to end a wait, as when the asyncio task that made the call is cancelled.
    may_wait: Py<PyAny>,
    /// What either raised, or a signal's handler, such as `KeyboardInterrupt`.
    raised: OnceLock<PyErr>,
}

struct Attached(Arc<Host>);

impl Attached {
    fn run<T>(&self, work: impl FnOnce(Python) -> PyResult<T>) -> Option<T> {
        if self.0.raised.get().is_some() {
            return None;
        }
        Python::try_attach(work)?.map_err(|raised| self.0.raised.set(raised)).ok()
    }
}

impl bridge::Caller for Attached {
    fn ask(&self, question: &str) -> String {
        let answer = self.run(|py| self.0.answer.call1(py, (question,))?.extract(py));
        answer.unwrap_or_else(|| format!("!an interrupt ({:?})", std::time::Instant::now()))
    }

    fn is_interrupted(&self) -> bool {
        self.run(|py| py.check_signals().and_then(|()| self.0.may_wait.call0(py)).map(drop))
            .is_none()
    }
}

/// Dropped only by the process that made it. After a fork, its mutexes may be locked for good.
struct Owned<T> {
    value: Arc<T>,
    process: u32,
}

impl<T> Owned<T> {
    fn new(value: T) -> Owned<T> {
        Owned { value: Arc::new(value), process: std::process::id() }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.value.clone());
        }
    }
}

#[pyclass(frozen, module = "statekeep._native")]
struct Session(Owned<bridge::Session>);

#[pymethods]
impl Session {
    #[new]
    fn new() -> Session {
        Session(Owned::new(bridge::Session::default()))
    }

    fn sibling(&self) -> Session {
        Session(Owned::new(self.0.value.sibling()))
    }

    fn renewed(&self) -> Session {
        Session(Owned::new(self.0.value.renewed()))
    }

    fn notifier(&self) -> Option<Notifier> {
        self.0.value.notifier().map(|notifier| Notifier(Owned::new(Mutex::new(notifier))))
    }

    fn call(
        &self,
        py: Python,
        method: &str,
        request: &str,
        answer: Py<PyAny>,
        may_wait: Py<PyAny>,
    ) -> PyResult<String> {
        let host = Arc::new(Host { answer, may_wait, raised: OnceLock::new() });
        let call = || self.0.value.call(method, request, Rc::new(Attached(host.clone())));
        // That one copies the environment, which only the GIL keeps other threads from changing.
        let reply = if method == "app.describe" { call() } else { py.detach(call) };
        host.raised.get().map_or(Ok(reply), |raised| Err(raised.clone_ref(py)))
    }
}

#[pyclass(frozen, module = "statekeep._native")]
struct Notifier(Owned<Mutex<bridge::Notifier>>);

#[pymethods]
impl Notifier {
    /// Waits until it is time to poll. No signal ends the wait, so it is not for the app's threads.
    fn wait(&self, py: Python) {
        let notifier = &self.0.value;
        py.detach(|| notifier.lock().unwrap_or_else(PoisonError::into_inner).wait(Duration::MAX));
    }
}

#[pyclass(frozen, module = "statekeep._native")]
struct WorkerThread(Owned<bridge::WorkerThread>);

#[pymethods]
impl WorkerThread {
    #[new]
    fn new() -> WorkerThread {
        WorkerThread(Owned::new(bridge::WorkerThread::default()))
    }

    fn submit(&self, session: &Session, method: String, request: String) {
        self.0.value.submit(session.0.value.clone(), method, request);
    }

    fn call_inside(&self, session: &Session, method: String, request: String) {
        self.0.value.call_inside(session.0.value.clone(), method, request);
    }

    fn answer(&self, answer: String) {
        self.0.value.answer(answer);
    }

    /// Waits for the next event, or until `may_wait` or a signal's handler raises.
    fn next(&self, py: Python, may_wait: Py<PyAny>) -> PyResult<String> {
        loop {
            match py.detach(|| self.0.value.next(Duration::from_millis(20))) {
                Some(event) => return Ok(event),
                None => _ = py.check_signals().and_then(|()| may_wait.call0(py))?,
            }
        }
    }

    fn cancel(&self) {
        self.0.value.cancel();
    }
}

// `Session::call` relies on the GIL, so a free-threaded Python turns it on for this module.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{Notifier, Session, WorkerThread};
}
