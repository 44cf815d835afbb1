//! Group commit: threads that append at the same time share one record and one sync.

use std::sync::{Arc, Condvar};
use std::time::Duration;

use super::drafts::Drafts;
use super::pending::Batch;
use super::{Appended, RawLog};
use crate::engine::{LINGER, Syncing};
use crate::error::{Code, Error, Result};
use crate::platform::disk::outcome_unknown;
use crate::platform::lock::CHECK_INTERVAL;
use crate::platform::mutex::{Mutex, wait_while};
use crate::store::{Locked, Participant, Plan};

#[derive(Default)]
struct Queue(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    requests: Vec<Request>,
    has_leader: bool,
    last_group: usize,
}

struct Request {
    log: RawLog,
    batch: Batch,
    mailbox: Arc<Mailbox>,
}

#[derive(Default)]
struct Mailbox {
    message: Mutex<Option<Message>>,
    arrived: Condvar,
}

enum Message {
    Lead,
    Done(Result<Appended>),
}

impl Mailbox {
    fn send(&self, message: Message) {
        self.message.lock().get_or_insert(message);
        self.arrived.notify_one();
    }

    fn receive(&self) -> Option<Message> {
        wait_while(&self.arrived, self.message.lock(), CHECK_INTERVAL, |it| it.is_none()).take()
    }
}

impl Waiting {
    /// Takes a request out of the queue. Returns false if a leader has taken it, or its thread
    /// is to lead next.
    fn withdraw(&mut self, mailbox: &Arc<Mailbox>) -> bool {
        let found = self.requests.iter().position(|it| Arc::ptr_eq(&it.mailbox, mailbox));
        let found = found.filter(|_| mailbox.message.lock().is_none());
        found.map(|index| self.requests.remove(index)).is_some()
    }
}

impl RawLog {
    /// Commits a batch as a transaction of its own.
    pub(super) fn submit(&self, batch: Batch, buffered: bool) -> Result<Appended> {
        let (store, mailbox) = (&self.store, Arc::<Mailbox>::default());
        let mut request = Request { log: self.clone(), batch, mailbox: mailbox.clone() };
        // If this thread holds the lock, queueing behind a leader that waits for that lock
        // would deadlock.
        let is_nested = store.is_locked_by_this_thread();
        if buffered || is_nested || request.batch.lines.is_spooled() {
            let mut locked = store.lock_for_writing_within(store.folder().lock_timeout)?;
            if !buffered {
                locked.sign();
            }
            let syncing = if buffered { Syncing::Later } else { Syncing::AtOnce };
            return commit(&mut locked, std::slice::from_mut(&mut request), syncing)?.remove(0);
        }
        let deadline = store.disk().uptime().saturating_add(store.folder().lock_timeout);
        let queue = store.extension::<Queue>();
        {
            let mut waiting = queue.0.lock();
            waiting.requests.push(request);
            if !std::mem::replace(&mut waiting.has_leader, true) {
                // Not `send`: this thread is awake, and a signal would cost a system call.
                *mailbox.message.lock() = Some(Message::Lead);
            }
        }
        loop {
            match mailbox.receive() {
                Some(Message::Done(result)) => return result,
                Some(Message::Lead) => {
                    let turn = Turn { queue: &queue, requests: Vec::new() };
                    if let Some(result) = turn.lead(self, deadline) {
                        return result;
                    }
                }
                None => match store.disk().may_wait_on() {
                    Err(error) if queue.0.lock().withdraw(&mailbox) => return Err(error),
                    _ => {}
                },
            }
        }
    }
}

/// One leader's turn. However it ends, its requests are answered and the next leader is woken.
struct Turn<'a> {
    queue: &'a Queue,
    requests: Vec<Request>,
}

impl Turn<'_> {
    /// Answers the others, and returns the result of the leader's own request, which is the first
    /// in the queue.
    fn lead(mut self, log: &RawLog, deadline: Duration) -> Option<Result<Appended>> {
        let disk = log.store.disk();
        let began = disk.uptime();
        let is_short = |waiting: &Waiting| waiting.requests.len() < waiting.last_group;
        while is_short(&self.queue.0.lock()) && disk.uptime() < began + LINGER {
            std::thread::yield_now();
        }
        self.requests.push(self.queue.0.lock().requests.remove(0));
        let results = match log.store.lock_for_writing_within(deadline.saturating_sub(began)) {
            Err(error) => vec![Err(error)],
            Ok(locked) => {
                self.requests.append(&mut self.queue.0.lock().requests);
                commit_durably(locked, &mut self.requests)
            }
        };
        self.queue.0.lock().last_group = self.requests.len();
        let mut answers = self.requests.drain(..).zip(results);
        let own = answers.next();
        answers.for_each(|(request, result)| request.mailbox.send(Message::Done(result)));
        own.map(|(_, result)| result)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        for request in &self.requests {
            let error = Error::new(Code::OutcomeUnknown, "the thread that was committing panicked")
                .with_hint("read the log before trying again");
            request.mailbox.send(Message::Done(Err(error)));
        }
        let mut waiting = self.queue.0.lock();
        waiting.has_leader = !waiting.requests.is_empty();
        waiting.requests.first().inspect(|next| next.mailbox.send(Message::Lead));
    }
}

/// Commits the requests. If other processes are appending too, the sync is shared with them, after
/// the lock is released.
fn commit_durably(mut locked: Locked, requests: &mut [Request]) -> Vec<Result<Appended>> {
    // Only single records may share a sync. A power cut before it could leave a part of a batch.
    let is_shared = requests.iter().all(|it| it.batch.records == 1) && locked.join_shared_sync();
    let syncing = if is_shared { Syncing::Shared } else { Syncing::AtOnce };
    let results = commit_together_or_alone(&mut locked, requests, syncing);
    if !is_shared {
        return results;
    }
    let written = requests.iter().zip(&results).filter(|(_, result)| result.is_ok());
    let logs = written.map(|(request, _)| &request.log.name);
    match locked.await_shared_sync(logs) {
        Ok(()) => results,
        Err(error) => {
            let error = outcome_unknown(error);
            results.into_iter().map(|result| result.and(Err(error.clone()))).collect()
        }
    }
}

/// Commits the requests together, or one by one if that fails, so that one unwritable log does not
/// fail the others.
fn commit_together_or_alone(
    locked: &mut Locked,
    requests: &mut [Request],
    syncing: Syncing,
) -> Vec<Result<Appended>> {
    match commit(locked, requests, syncing) {
        Ok(results) => results,
        Err(error) if requests.len() == 1 || error.code() == Code::OutcomeUnknown => {
            vec![Err(error); requests.len()]
        }
        Err(_) => requests
            .chunks_mut(1)
            .flat_map(|one| commit_together_or_alone(locked, one, syncing))
            .collect(),
    }
}

/// Whether another writer created the file in another letter case while this one
/// waited for the lock.
fn is_respelt(log: &RawLog) -> Result<bool> {
    Ok(log.store.ignores_case() && log.store.resolve_recent(&log.given)?.name != log.name)
}

/// Resolves the log's name again under the lock, and checks the batch again if it now reaches
/// another log. A commit or a recovery may have removed the symlink meanwhile.
fn follow_again(locked: &Locked, log: &mut RawLog, batch: &mut Batch) -> Result<()> {
    let now = log.in_transaction(locked)?;
    if now.name != log.name {
        let mut checked = Batch::default();
        batch.lines.each(|line| checked.push(&now, line))?;
        batch.lines = checked.lines;
    }
    *log = now;
    Ok(())
}

fn commit(
    locked: &mut Locked,
    requests: &mut [Request],
    syncing: Syncing,
) -> Result<Vec<Result<Appended>>> {
    let (mut appends, mut plan) = (Drafts::default(), Plan::default());
    let is_alone = requests.len() == 1;
    let results = (requests.iter_mut())
        .map(|Request { log, batch, .. }| {
            if log.file.is_link || is_respelt(log)? {
                follow_again(locked, log, batch)?;
            } else if log.file.shared_lock.is_some() {
                locked.names().exclude_others(&log.store, &log.file)?;
            }
            appends.offer(locked, log, batch, is_alone)
        })
        .collect();
    appends.prepare(locked, &mut plan, &mut Default::default())?;
    plan.syncing = syncing;
    if syncing == Syncing::AtOnce && plan.is_empty() && appends.total.duplicates > 0 {
        // A duplicate is acknowledged only once its original is durable.
        locked.sync_buffered()?;
    }
    locked.commit(&mut plan)?;
    appends.committed(locked);
    Ok(results)
}
