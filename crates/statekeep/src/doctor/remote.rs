//! Whether the store's remote has its changes.

use super::Exam;
use crate::error::{Level, Result};
use crate::transfer::replication::Skipped;

pub(super) fn check(exam: &mut Exam) -> Result<()> {
    // Other topics report a store that cannot be opened.
    let Ok(store) = exam.app.inspect() else { return Ok(()) };
    let Some(remote) = store.replication()? else { return Ok(()) };
    let (location, verb) = (&remote.location, if remote.two_way { "sync" } else { "push" });
    let check = match (remote.failure, remote.last_success_at) {
        (Some(failure), _) => {
            let message =
                format!("the remote has failed since {}: {}", failure.at, failure.message);
            let hint = failure.hint.unwrap_or_else(|| format!("mend the cause, and {verb} again"));
            exam.check(Level::Error, message).with_hint(hint)
        }
        (None, since) if remote.behind => {
            let lacks =
                since.map_or("this store's files".into(), |at| format!("the changes since {at}"));
            exam.check(Level::Warning, format!("the remote at {location} lacks {lacks}")).with_hint(
                match remote.watching {
                    true => "the watching process is slow or stopped, or has a long --every".into(),
                    false => {
                        format!("run `statekeep remote {verb}`, with --watch to keep it current")
                    }
                },
            )
        }
        _ if remote.pending => {
            exam.check(Level::Ok, format!("changes are being sent to {location}"))
        }
        _ if !remote.skipped.is_empty() => {
            exam.check(Level::Ok, format!("the remote at {location} has all that can be sent"))
        }
        _ => exam.check(Level::Ok, format!("the remote at {location} has every change")),
    };
    exam.report(check);
    for Skipped { name, message, hint, .. } in remote.skipped {
        let check = exam.check(Level::Warning, format!("{name} is not synced: {message}"));
        exam.report(check.with_hint(hint.unwrap_or_else(|| "mend that, and sync again".into())));
    }
    if remote.conflicts > 0 {
        let message = format!("conflicts from syncing that are not resolved: {}", remote.conflicts);
        let check = exam.check(Level::Warning, message);
        exam.report(check.with_hint("`statekeep remote conflicts` shows both sides"));
    }
    Ok(())
}
