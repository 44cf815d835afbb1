//! Looks over an app's state for what is wrong or soon will be. Each topic has a file.

mod backup;
mod check;
mod documents;
mod env;
mod filesystem;
mod identity;
mod locations;
mod logs;
mod permissions;
mod remote;
mod stray;

use std::sync::Arc;

pub use check::Check;

use crate::app::App;
use crate::error::{Level, Result};
use crate::platform::mutex::Mutex;
use crate::warning::Warning;

/// Adds its findings. If it fails, its error is a finding too, and the other topics go on.
type Topic = fn(&mut Exam) -> Result<()>;

/// Each with the id of its checks, in the order of the report.
const TOPICS: &[(&str, Topic)] = &[
    ("locations", locations::check),
    ("stray_state", stray::check),
    ("filesystem", filesystem::check),
    ("permissions", permissions::check),
    ("env", env::check),
    ("identity", identity::check),
    ("documents", documents::check),
    ("logs", logs::check),
    ("backup", backup::check),
    ("remote", remote::check),
];

/// One run of the doctor.
struct Exam {
    /// Its warnings are collected, for [`Exam::take_warnings`].
    app: App,
    fix: bool,
    topic: &'static str,
    checks: Vec<Check>,
    warnings: Arc<Mutex<Vec<Warning>>>,
}

impl App {
    /// Checks the app's directories, env and store. It changes nothing, and cannot fail: whatever
    /// goes wrong is a check of level `error`.
    pub fn doctor(&self) -> Vec<Check> {
        examine(self, false)
    }

    /// As [`App::doctor`], and mends what can be mended without losing anything, such as a secret
    /// file's mode. What it mended is a check of level `ok` that says so.
    pub fn doctor_and_fix(&self) -> Vec<Check> {
        examine(self, true)
    }
}

fn examine(app: &App, fix: bool) -> Vec<Check> {
    let warnings: Arc<Mutex<Vec<Warning>>> = Arc::default();
    let collected = Arc::clone(&warnings);
    let app = app.clone().on_warning(move |warning| collected.lock().push(warning.clone()));
    let mut exam = Exam { app, fix, topic: "", checks: Vec::new(), warnings };
    for &(id, topic) in TOPICS {
        exam.topic = id;
        exam.warnings.lock().clear();
        if let Err(error) = topic(&mut exam) {
            let check = Check::from_error(id, error);
            // One cause, such as an unknown home, stops several topics.
            let is_same = |other: &Check| Check { id, ..other.clone() } == check;
            if !exam.checks.iter().any(is_same) {
                exam.checks.push(check);
            }
        }
    }
    for check in &mut exam.checks {
        check.hint = check.hint.as_deref().map(|hint| exam.app.complete_commands(hint));
    }
    exam.checks
}

impl Exam {
    /// Starts a check of the current topic, for [`Exam::report`].
    fn check(&self, level: Level, message: impl Into<String>) -> Check {
        Check::new(self.topic, level, message)
    }

    fn report(&mut self, check: Check) {
        self.checks.push(check);
    }

    fn report_warning(&mut self, warning: Warning) {
        self.report(Check::from_warning(self.topic, warning));
    }

    /// Reports a fault, or under `--fix` mends it and reports that it `was_mended`.
    fn report_or_mend(
        &mut self,
        fault: Check,
        was_mended: &str,
        mend: impl FnOnce() -> Result<()>,
    ) {
        let check = match self.fix.then(mend) {
            None => fault,
            Some(Ok(())) => {
                Check { level: Level::Ok, message: was_mended.into(), hint: None, ..fault }
            }
            Some(Err(error)) => {
                fault.with_hint(format!("it could not be mended: {}", error.message()))
            }
        };
        self.report(check);
    }

    /// Reports that all is well, unless the current topic has reported anything.
    fn otherwise_ok(&mut self, message: impl Into<String>) {
        if self.checks.last().is_none_or(|last| last.id != self.topic) {
            self.report(self.check(Level::Ok, message));
        }
    }

    /// The warnings that the app has given since this topic began.
    fn take_warnings(&self) -> Vec<Warning> {
        std::mem::take(&mut self.warnings.lock())
    }
}
