//! Logs with damaged lines, or that were changed from outside.

use std::collections::BTreeMap;

use super::{Check, Exam};
use crate::error::{Level, Result};
use crate::store::State;

pub(super) fn check(exam: &mut Exam) -> Result<()> {
    let store = exam.app.inspect()?;
    if store.state()? == Some(State::Purged) {
        return Ok(());
    }
    // One check for each kind of problem in a file, however many lines have it.
    let mut kinds = BTreeMap::new();
    for problem in store.verify_logs()?.problems {
        kinds.entry((problem.path.clone(), problem.code)).or_insert((problem, 0)).1 += 1;
    }
    for (mut problem, count) in kinds.into_values() {
        if count > 1 {
            problem.message += &format!(" (and {} more lines)", count - 1);
        }
        let level = match problem.code {
            "torn_tail" | "invalid" => Level::Warning,
            _ => Level::Error,
        };
        exam.report(Check { level, ..Check::from_warning(exam.topic, problem) });
    }
    exam.take_warnings().into_iter().for_each(|warning| exam.report_warning(warning));
    exam.otherwise_ok(format!("no fault in the logs ({})", store.logs(None)?.len()));
    Ok(())
}
