//! The addon: the bridge's types, for the package's TypeScript to build on.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use napi::bindgen_prelude::{Function, FunctionRef};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi::{Env, Result};
use napi_derive::napi;
use statekeep_bridge as bridge;

/// Answers the questions of direct calls. Each `Worker` of Node has its own.
struct Host {
    env: Env,
    answer: FunctionRef<String, String>,
}

impl bridge::Caller for Host {
    fn ask(&self, question: &str) -> String {
        let answer = self.answer.borrow_back(&self.env).and_then(|it| it.call(question.to_owned()));
        // The function catches what the app throws, so only a worker's termination ends up here.
        answer.unwrap_or_else(|_| "!because its thread is ending".to_owned())
    }
}

/// Holds the host, so that it is released with its environment.
#[napi]
pub struct Port(Rc<Host>);

#[napi]
impl Port {
    #[napi(constructor)]
    pub fn new(env: Env, answer: FunctionRef<String, String>) -> Port {
        // Node unloads an addon with the last `Worker` that uses it, while our threads may still run.
        napi::bindgen_prelude::retain_current_module_for_unload_safety();
        Port(Rc::new(Host { env, answer }))
    }

    #[napi(catch_unwind)]
    pub fn session(&self) -> Session {
        Session { session: Arc::default(), host: self.0.clone() }
    }
}

#[napi]
pub struct Session {
    session: Arc<bridge::Session>,
    host: Rc<Host>,
}

#[napi]
impl Session {
    #[napi(catch_unwind)]
    pub fn sibling(&self) -> Session {
        Session { session: Arc::new(self.session.sibling()), host: self.host.clone() }
    }

    #[napi(catch_unwind)]
    pub fn call(&self, method: String, request: String) -> String {
        self.session.call(&method, &request, self.host.clone())
    }

    #[napi(catch_unwind)]
    pub fn serial(&self, document: String) -> Option<f64> {
        self.session.serial(&document).map(|serial| serial as f64)
    }
}

#[napi]
#[derive(Default)]
pub struct WorkerThread(bridge::WorkerThread);

#[napi]
impl WorkerThread {
    #[napi(constructor)]
    pub fn new() -> WorkerThread {
        WorkerThread::default()
    }

    #[napi(catch_unwind)]
    pub fn submit(&self, session: &Session, method: String, request: String) {
        self.0.submit(session.session.clone(), method, request);
    }

    #[napi(catch_unwind)]
    pub fn call_inside(&self, session: &Session, method: String, request: String) {
        self.0.call_inside(session.session.clone(), method, request);
    }

    #[napi(catch_unwind)]
    pub fn answer(&self, answer: String) {
        self.0.answer(answer);
    }

    #[napi(catch_unwind)]
    pub fn next(&self, timeout_ms: u32) -> Option<String> {
        self.0.next(Duration::from_millis(timeout_ms.into()))
    }

    /// The process stays alive until `waker` has been called, and no longer.
    #[napi(catch_unwind)]
    pub fn wake(&self, waker: Function<(), ()>) -> Result<()> {
        let waker = waker.build_threadsafe_function().build()?;
        self.0.wake(move || {
            waker.call((), ThreadsafeFunctionCallMode::NonBlocking);
        });
        Ok(())
    }
}

/// A thread that says when to poll a session's watches and followers.
#[napi]
pub struct Ticker {
    is_stopped: Arc<AtomicBool>,
}

#[napi]
impl Ticker {
    /// Calls `on_tick` until it is stopped. It does not keep the process alive.
    #[napi(constructor)]
    pub fn new(session: &Session, on_tick: Function<(), ()>) -> Result<Ticker> {
        // Ticks that come while the event loop is busy arrive as one.
        let on_tick =
            on_tick.build_threadsafe_function().weak::<true>().max_queue_size::<1>().build()?;
        let ticker = Ticker { is_stopped: Arc::default() };
        let (notifier, is_stopped) = (session.session.notifier(), ticker.is_stopped.clone());
        let Some(mut notifier) = notifier else { return Ok(ticker) };
        std::thread::Builder::new().name("statekeep-ticks".to_owned()).spawn(move || {
            while notifier.wait(Duration::MAX) && !is_stopped.load(Ordering::Relaxed) {
                on_tick.call((), ThreadsafeFunctionCallMode::NonBlocking);
            }
        })?;
        Ok(ticker)
    }

    #[napi(catch_unwind)]
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.stop();
    }
}
