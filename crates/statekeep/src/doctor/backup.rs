//! How old the last backup is, by the audit log, and what restores have left.

use super::Exam;
use crate::error::{Level, Result};
use crate::platform::disk::nanoseconds;
use crate::store::{State, Store, swap};

const HOUR_SECONDS: i64 = 60 * 60;
const STALE_DAYS: i64 = 30;

pub(super) fn check(exam: &mut Exam) -> Result<()> {
    // Other topics report a store that cannot be opened.
    let Ok(store) = exam.app.inspect() else { return Ok(()) };
    let Some(state) = store.state()?.filter(|state| *state != State::Purged) else { return Ok(()) };
    check_age(exam, &store, state)?;
    for directory in swap::replaced(store.folder())? {
        let check = exam.check(Level::Ok, "this holds the files that a restore replaced");
        exam.report(check.with_path(directory).with_hint("delete it once you need none of them"));
    }
    Ok(())
}

fn check_age(exam: &mut Exam, store: &Store, state: State) -> Result<()> {
    let mut last = None;
    for entry in store.audit()? {
        let entry = entry?;
        let is_credentials = entry.target.as_ref().is_some_and(|it| it.starts_with("credentials "));
        if entry.action == "create" && !is_credentials {
            last = entry.at.parse::<jiff::Timestamp>().ok().or(last);
        }
    }
    let is_latest = |at: &str| at.parse().is_ok_and(|at| Some(at) > last);
    let failed = store.failed_backup()?.filter(|it| state == State::Active && is_latest(&it.at));
    if let Some(failed) = failed {
        let message = format!("the scheduled backup of {} failed: {}", failed.at, failed.message);
        exam.report(exam.check(Level::Warning, message).with_hint("mend the cause"));
    }
    let hint = "make one with `statekeep backup create LOCATION`; the app can go on running";
    let Some(last) = last else {
        exam.report(exam.check(Level::Ok, "no backup is on record").with_hint(hint));
        return Ok(());
    };
    let now = nanoseconds(store.disk().now()) / 1_000_000_000;
    let hours = (now - last.as_second()) / HOUR_SECONDS;
    let age = match hours {
        ..1 => "less than an hour".to_owned(),
        1 => "an hour".to_owned(),
        2..48 => format!("{hours} hours"),
        _ => format!("{} days", hours / 24),
    };
    let message = format!("the last backup is {age} old, from {last:.0}");
    // In any other state nothing changes, and no backup can be recorded.
    exam.report(match state == State::Active && hours / 24 >= STALE_DAYS {
        true => exam.check(Level::Warning, message).with_hint(hint),
        false => exam.check(Level::Ok, message),
    });
    Ok(())
}
