//! Lines that were skipped or blocked, keys that are hidden, and required keys that are missing.

use super::{Check, Exam};
use crate::env::CandidateStatus;
use crate::error::{Level, Result};

pub(super) fn check(exam: &mut Exam) -> Result<()> {
    let env = exam.app.env_loader().load_quietly()?;
    env.warnings().iter().for_each(|warning| exam.report_warning(warning.clone()));
    let keys = env.keys();
    for key in &keys {
        let candidates = env.candidates(key);
        let Some(used) = candidates.iter().find(|it| it.status == CandidateStatus::Used) else {
            continue;
        };
        // Duplicates within a file have their own warning, and a sample line hides nothing of worth.
        let hidden = candidates.iter().find(|it| {
            let differs = it.value != used.value && !it.value.expose().is_empty();
            it.status == CandidateStatus::Shadowed && it.layer != used.layer && differs
        });
        if let Some(hidden) = hidden {
            let message = format!("{key} is shadowed by another value in the {} layer", used.layer);
            let check = exam.check(Level::Warning, message);
            let check =
                check.with_hint(format!("`statekeep env explain {key}` shows each value's place"));
            exam.report(Check { path: hidden.path.clone(), line: hidden.line, ..check });
        }
    }
    for error in env.unmet_requirements() {
        exam.report(Check::from_error(exam.topic, error));
    }
    let files = env.files().iter().filter(|file| file.exists).count();
    exam.otherwise_ok(format!("no warnings (files: {files}, keys: {})", keys.len()));
    Ok(())
}
