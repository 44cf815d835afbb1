//! The commits that are made to a store under torture.

use fastrand::Rng;
use serde_json::{Value, json};

/// A document of each kind that counts the transactions in `entries`.
pub const COUNTERS: [&str; 2] = ["count", "hot/count"];
/// A document of each kind that holds each writer's latest commit to it.
pub const REGISTERS: [&str; 2] = ["latest", "hot/latest"];
/// A document and a log of this name are also reached, through links, by a second store.
pub const SHARED: &str = "shared";
/// The log that another program appends to as well.
pub const BESIDE: &str = "beside";
/// Each batch leaks this.
pub const KEY: &str = "sk-leaked-in-a-batch";
/// More than a commit holds in memory.
pub const LARGE_FILE: usize = 3 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// One record for `events`, from a process that stays for several.
    Record,
    /// This many records for `events`.
    Batch(u64),
    /// One more in both counters, and a record for `entries`.
    Transaction,
    /// As `Transaction`, with a key, and a plain file and a log that are renamed into `receipts`.
    Once,
    /// The commit's number, under the writer's key in a register.
    Set(&'static str),
    /// The writer's own plain file gets the commit's number, and this many more bytes.
    Put(usize),
    /// `events` moves into `moved`.
    Rename,
    /// `entries`, which has at least this many records, is copied into `copies`.
    Copy(u64),
    /// The records of this commit leave `events`.
    Delete(u64),
    /// This log is packed, until its next change.
    Pack(&'static str),
    /// All that is in `moved` is packed.
    Tidy,
    /// `KEY` leaves every record.
    Erase,
    /// A new key in the shared document.
    SharedKey,
    SharedRecord,
    /// One record for the log that another program appends to.
    Beside,
    /// One record from that program.
    Outside,
}

#[derive(Clone, Copy, Debug)]
pub struct Commit {
    pub number: u64,
    pub writer: usize,
    pub work: Work,
}

impl Work {
    /// The ledger fills in the numbers of a `Copy` and a `Delete`.
    pub fn any(random: &mut Rng) -> Work {
        match random.u32(..110) {
            0..12 => Work::Record,
            // More than the journal holds.
            12..14 => Work::Batch(1500),
            14..25 => Work::Batch(random.u64(2..40)),
            25..37 => Work::Transaction,
            37..47 => Work::Once,
            47..57 => Work::Set(REGISTERS[random.usize(..2)]),
            57..62 => Work::Put(random.usize(..5000)),
            62..65 => Work::Put(LARGE_FILE),
            65..69 => Work::Rename,
            69..73 => Work::Copy(0),
            73..82 => Work::Delete(0),
            82..89 => Work::SharedKey,
            89..95 => Work::SharedRecord,
            95..101 => Work::Pack(["events", "entries"][random.usize(..2)]),
            101..103 => Work::Tidy,
            103..105 => Work::Erase,
            _ => Work::Beside,
        }
    }

    pub fn records(self) -> u64 {
        match self {
            Work::Batch(records) => records,
            Work::Record | Work::Transaction | Work::Once => 1,
            Work::SharedRecord | Work::Beside | Work::Outside => 1,
            _ => 0,
        }
    }

    pub fn is_transaction(self) -> bool {
        matches!(self, Work::Transaction | Work::Once)
    }
}

pub fn record(commit: u64, part: u64) -> Value {
    let text = "x".repeat(((commit * 131 + part * 17) % 700) as usize);
    let text = if part == 1 { text + KEY } else { text };
    json!({ "id": format!("{commit}-{part}"), "commit": commit, "part": part, "text": text })
}

pub fn file_of(writer: usize) -> String {
    format!("files/writer{writer}.txt")
}

impl Commit {
    /// Every other writer reaches the shared files through the second store.
    pub fn is_for_twin(&self) -> bool {
        matches!(self.work, Work::SharedKey | Work::SharedRecord) && self.writer % 2 == 1
    }

    /// Whether an answer says that its log or its records are not there, as after a rename.
    pub fn found_nothing(&self, answer: &str) -> bool {
        matches!(self.work, Work::Rename | Work::Copy(_) | Work::Delete(_) | Work::Pack(_))
            && (answer.contains(r#""not_found""#) || answer.contains(r#""deleted":0"#))
    }

    pub fn arguments(&self) -> String {
        let number = self.number;
        match self.work {
            Work::Record => "log append events --each".into(),
            Work::Batch(_) => "log append events".into(),
            Work::Transaction | Work::Set(_) | Work::SharedKey => "commit".into(),
            Work::Once => format!("commit --once key{number}"),
            Work::Put(_) => format!("file put {}", file_of(self.writer)),
            Work::Rename => format!("log rename events moved/{number}"),
            Work::Copy(_) => format!("log copy entries copies/{number}"),
            Work::Delete(doomed) => format!("log delete events --where commit={doomed}"),
            Work::Pack(log) => format!("log pack {log}"),
            Work::Tidy => "tidy".into(),
            Work::Erase => "erase".into(),
            Work::SharedRecord => format!("log append {SHARED}"),
            Work::Beside | Work::Outside => format!("log append {BESIDE}"),
        }
    }

    pub fn input(&self) -> String {
        let (number, entry) = (self.number, record(self.number, 0));
        let increment = |doc| json!({ "op": "increment", "doc": doc, "path": "/n", "by": 1 });
        let set = |doc, path| json!({ "op": "set", "doc": doc, "path": path, "value": number });
        let append = |log| json!({ "op": "append", "log": log, "record": entry });
        let operations = match self.work {
            Work::Transaction => {
                json!([increment(COUNTERS[0]), append("entries"), increment(COUNTERS[1])])
            }
            Work::Once => json!([
                increment(COUNTERS[0]),
                { "op": "put", "file": "draft.txt", "text": format!("{entry}\n") },
                append("entries"),
                append("draft"),
                { "op": "rename", "file": "draft.txt", "to": format!("receipts/{number}.txt") },
                { "op": "rename", "log": "draft", "to": format!("receipts/{number}") },
                increment(COUNTERS[1]),
            ]),
            Work::Set(doc) => json!([set(doc, format!("/writer{}", self.writer))]),
            Work::SharedKey => json!([set(SHARED, format!("/commit{number}"))]),
            Work::Erase => return KEY.into(),
            Work::Put(len) => {
                return format!("{number}\n") + &format!("{number:>9} ").repeat(len / 10);
            }
            work => {
                return (0..work.records())
                    .map(|part| format!("{}\n", record(number, part)))
                    .collect();
            }
        };
        operations.to_string()
    }
}
