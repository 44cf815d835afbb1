//! The way back from the library to the host's code.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;
use statekeep::{Code, Error, Issue, Result, Transaction};
use statekeep_protocol::usage;

/// Whoever made the call that this thread is running.
pub trait Caller {
    /// Has the host answer a question.
    fn ask(&self, question: &str) -> String;

    /// As `ask`, for a question during which the host may work in `transaction`.
    fn lend(&self, question: &str, _transaction: Option<&mut Transaction>) -> String {
        self.ask(question)
    }

    /// Whether the host has stopped waiting. Once true, it stays true.
    fn is_interrupted(&self) -> bool {
        false
    }
}

thread_local! {
    /// An app's functions are shared by threads, and each must reach its own caller.
    static CALLER: RefCell<Option<Rc<dyn Caller>>> = const { RefCell::new(None) };
}

/// Makes a caller this thread's, until it is dropped.
pub struct Serving(Option<Rc<dyn Caller>>);

impl Serving {
    pub fn new(caller: Rc<dyn Caller>) -> Serving {
        Serving(CALLER.replace(Some(caller)))
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        CALLER.set(self.0.take());
    }
}

fn current() -> Option<Rc<dyn Caller>> {
    CALLER.try_with(|caller| caller.borrow().clone()).ok().flatten()
}

/// The host knows its own exception again by the label, which the error's message repeats.
pub fn ask(question: &str, transaction: Option<&mut Transaction>) -> Result<String> {
    let caller = current().ok_or_else(|| usage("the app's function cannot run on this thread"))?;
    let answer = caller.lend(question, transaction);
    match answer.strip_prefix('!') {
        Some(label) => Err(usage(format!("the app's function threw {label}"))),
        None => Ok(answer),
    }
}

pub fn may_wait_on() -> Result<()> {
    match current() {
        Some(caller) if caller.is_interrupted() => {
            Err(Error::new(Code::LockTimeout, "the wait for a lock was interrupted"))
        }
        _ => Ok(()),
    }
}

pub fn migrate(function: usize, value: &mut Value) -> Result<()> {
    let answer = ask(&format!("{function}:{value}"), None)?;
    *value = statekeep::from_json(&statekeep::parse_json(answer.as_bytes())?)?;
    Ok(())
}

pub fn validate(function: usize, value: &Value) -> Vec<Issue> {
    // An issue that the old value had too refuses nothing, and a broken validator must refuse.
    static MISTAKES: AtomicU64 = AtomicU64::new(1);
    let answer = match ask(&format!("{function}:{value}"), None) {
        Ok(answer) => serde_json::from_str(&answer).ok(),
        Err(error) => return vec![Issue::error("", error.message())],
    };
    answer.as_ref().and_then(issues_in).unwrap_or_else(|| {
        let number = MISTAKES.fetch_add(1, Ordering::Relaxed);
        let message = "a validator must return nothing, a boolean, a message, an issue or a list";
        vec![Issue::error("", format!("{message} (mistake {number})"))]
    })
}

fn issues_in(verdict: &Value) -> Option<Vec<Issue>> {
    Some(match verdict {
        Value::Null | Value::Bool(true) => Vec::new(),
        Value::Bool(false) => vec![Issue::error("", "the app's validator refuses the value")],
        Value::String(message) => vec![Issue::error("", message)],
        Value::Array(all) => all.iter().map(issues_in).collect::<Option<Vec<_>>>()?.concat(),
        Value::Object(issue) => {
            let text = |key, default| issue.get(key).map_or(default, Value::as_str);
            let (place, message) = (text("where", Some(""))?, text("message", None)?);
            match text("level", Some("error"))? {
                "error" => vec![Issue::error(place, message)],
                "warning" => vec![Issue::warning(place, message)],
                _ => return None,
            }
        }
        Value::Number(_) => return None,
    })
}
