//! Letting the writes that wait in a worker thread share one transaction, and so its syncs.
//!
//! Each keeps its own result. Where that is in doubt, the shared transaction is called off before
//! it commits, and they go one by one.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::json;
use statekeep::{Code, Level, Result, Transaction};
use statekeep_protocol::{Arguments, Fields, Reply, reply, unknown, usage};

use crate::calls::edit_of;
use crate::session::{Open, Session, without_panic};

/// These bound how long other writers wait.
const MAX_JOBS: usize = 256;
const MAX_BYTES: usize = 1 << 20;

pub struct Job {
    pub session: Arc<Session>,
    pub method: String,
    pub request: String,
}

impl Job {
    fn can_share(&self) -> bool {
        let edit = self.method.strip_prefix("document.").unwrap_or_default();
        self.method == "log.append"
            || matches!(edit, "set" | "unset" | "put" | "merge" | "patch" | "increment")
    }
}

/// The first job, with those after it that can share its commit.
pub fn take(jobs: &mut VecDeque<Job>) -> Vec<Job> {
    let Some(first) = jobs.front() else { return Vec::new() };
    let mut bytes = 0;
    let sharing = jobs.iter().take(MAX_JOBS).take_while(|job| {
        bytes += job.request.len();
        job.can_share() && Arc::ptr_eq(&job.session, &first.session) && bytes <= MAX_BYTES
    });
    let count = sharing.count().max(1);
    jobs.drain(..count).collect()
}

/// The replies, or `None` if nothing was applied and the jobs must run alone.
pub fn commit_together(jobs: &[Job]) -> Option<Vec<String>> {
    let [Job { session, .. }, _, ..] = jobs else { return None };
    let open = session.open().ok()?;
    let commit = without_panic(|| {
        open.store.transaction(|tx| jobs.iter().map(|job| apply(&open, job, tx)).collect())
    });
    let replies: Vec<Reply> = match commit {
        // The retries among them would keep the other writes from being applied.
        Ok(commit) if commit.replayed && jobs.iter().any(|it| it.method != "log.append") => {
            return None;
        }
        Ok(commit) => commit.value,
        // Alone, each would wait as long again, or be applied twice.
        Err(error) if matches!(error.code(), Code::LockTimeout | Code::OutcomeUnknown) => {
            vec![Err(error); jobs.len()]
        }
        Err(_) => return None,
    };
    Some(replies.into_iter().map(|reply| session.encode(reply)).collect())
}

/// The outer error calls the transaction off. The inner one is the job's own.
fn apply(open: &Open, job: &Job, tx: &mut Transaction) -> Result<Reply> {
    let request = Fields::parse(&job.request)?;
    let name = request.text("name")?;
    let Some(verb) = job.method.strip_prefix("document.") else {
        let appended = tx.append(&open.log(&name)?, &request.value("record")?.to_owned());
        return Ok(appended.and_then(|appended| reply(&appended)));
    };
    let document = open.document_of(&request)?;
    let before = tx.view(&document)?;
    tx.apply(&document, &edit_of(verb, &request)?.ok_or_else(|| unknown(verb))?)?;
    let after = tx.view(&document)?;
    // A transaction validates only its end, and checks a revision against its start.
    let is_valid = after.issues().iter().all(|issue| issue.level != Level::Error);
    if !is_valid || request.value("if_revision").is_ok() {
        return Err(usage("the write needs a commit of its own"));
    }
    let changed = before.revision() != after.revision();
    Ok(reply(&json!({"revision": after.revision(), "changed": changed})))
}
