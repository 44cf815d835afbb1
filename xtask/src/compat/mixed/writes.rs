//! The writes that both binaries know, and the check that a store holds those it acknowledged.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::store::Store;
use crate::Outcome;

const DOCUMENTS: [&str; 2] = ["state", "hot/state"];
const SIGKILL: i32 = 9;

#[derive(Clone, Copy, Debug)]
enum Work {
    /// This many records, each in a commit of its own, from one process.
    Stream(u64),
    /// This many records in one commit.
    Batch(u64),
    /// The first record of an earlier attempt again, which the log's index must recognise.
    Retry(u64),
    /// One more in both documents' counters, and a record for `entries`.
    Transaction,
    /// A key of its own in this document.
    Set(&'static str),
}

/// One run of a binary.
#[derive(Debug)]
pub struct Attempt {
    pub number: u64,
    work: Work,
    /// How many of its commits it reported as done.
    pub acknowledged: u64,
    pub was_killed: bool,
}

impl Attempt {
    /// A process that is not killed must succeed.
    pub fn make(
        store: &Store,
        binary: &Path,
        number: u64,
        earlier: &[Attempt],
        random: &mut Rng,
    ) -> Outcome<Attempt> {
        let work = Work::any(earlier, random);
        let (arguments, input) = work.command(number);
        let mut child = store.command(binary, &arguments, &input)?.spawn()?;
        if random.bool() {
            sleep(Duration::from_micros(random.u64(..120_000)));
            child.kill()?;
        }
        let ended = child.wait_with_output()?;
        let was_killed = ended.status.signal() == Some(SIGKILL);
        if !was_killed && !ended.status.success() {
            let said = String::from_utf8_lossy(&ended.stderr);
            return Err(format!("{} failed at {work:?}: {said}", binary.display()).into());
        }
        let replies = serde_json::Deserializer::from_slice(&ended.stdout).into_iter::<Value>();
        let acknowledged = replies.map_while(Result::ok).count() as u64;
        Ok(Attempt { number, work, acknowledged, was_killed })
    }
}

impl Work {
    fn any(earlier: &[Attempt], random: &mut Rng) -> Work {
        let stored = random.choice(earlier).filter(|it| {
            it.acknowledged > 0 && matches!(it.work, Work::Stream(_) | Work::Batch(_))
        });
        match (random.u32(..100), stored) {
            (0..20, Some(attempt)) => Work::Retry(attempt.number),
            (0..30, _) => Work::Stream(random.u64(1..60)),
            // More than the journal holds.
            (30..32, _) => Work::Batch(1500),
            (32..50, _) => Work::Batch(random.u64(2..40)),
            (50..80, _) => Work::Transaction,
            _ => Work::Set(DOCUMENTS[random.usize(..2)]),
        }
    }

    /// The arguments and the input.
    fn command(self, number: u64) -> (String, String) {
        let lines = |of, count| (0..count).map(|part| format!("{}\n", record(of, part))).collect();
        match self {
            Work::Stream(count) => ("log append events --each".into(), lines(number, count)),
            Work::Batch(count) => ("log append events".into(), lines(number, count)),
            Work::Retry(earlier) => ("log append events".into(), lines(earlier, 1)),
            Work::Set(document) => (format!("doc set {document} k{number} true"), String::new()),
            Work::Transaction => {
                let [plain, hot] = DOCUMENTS.map(
                    |doc| json!({"op": "increment", "doc": doc, "path": "/transactions", "by": 1}),
                );
                let append = json!({"op": "append", "log": "entries", "record": record(number, 0)});
                ("commit".into(), json!([plain, append, hot]).to_string())
            }
        }
    }
}

fn record(attempt: u64, part: u64) -> Value {
    let text = "x".repeat(((attempt * 131 + part * 17) % 700) as usize);
    json!({"id": format!("{attempt}-{part}"), "attempt": attempt, "part": part, "text": text})
}

/// Reads a store that nobody is writing. A commit is whole or absent, and whole if acknowledged.
pub fn check(store: &Store, reader: &Path, attempts: &[Attempt]) -> Outcome {
    let records = count_records(store, reader)?;
    let mut documents = BTreeMap::new();
    for name in DOCUMENTS {
        documents
            .insert(name, store.ask(reader, &format!("doc get {name}"), "")?.parse::<Value>()?);
    }
    let mut transactions = 0;
    for attempt in attempts {
        let (found, done) = (records.get(&attempt.number).map_or(0, |n| *n), attempt.acknowledged);
        let holds = match attempt.work {
            Work::Stream(count) => (done..=count).contains(&found),
            Work::Batch(count) => found == count || found + done == 0,
            Work::Retry(_) => found == 0,
            Work::Set(name) => done == 0 || documents[name][format!("k{}", attempt.number)] == true,
            Work::Transaction => {
                transactions += found;
                (done..=1).contains(&found)
            }
        };
        if !holds {
            return Err(format!("{attempt:?} is lost or torn, with {found} records").into());
        }
    }
    for (name, document) in documents {
        let counted = &document["transactions"];
        if counted != transactions {
            return Err(format!("{name} counts {counted} of {transactions} transactions").into());
        }
    }
    store.ask(reader, "verify", "").map(drop)
}

/// How many records each attempt has in the logs. They must be unchanged, in order, and there once.
fn count_records(store: &Store, reader: &Path) -> Outcome<BTreeMap<u64, u64>> {
    let mut counts = BTreeMap::new();
    for log in ["events", "entries"] {
        // The first record is the one that the store was made with.
        for line in store.ask(reader, &format!("log read {log}"), "")?.lines().skip(1) {
            let found: Value = line.parse()?;
            let attempt = found["attempt"].as_u64().ok_or(format!("nobody wrote {line}"))?;
            let part = counts.entry(attempt).or_insert(0);
            if found != record(attempt, *part) {
                return Err(format!("{log}: part {part} of attempt {attempt} is {line}").into());
            }
            *part += 1;
        }
    }
    Ok(counts)
}
