//! The store under torture, and the commits that are made to it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::Outcome;
use crate::run::output;

const MANIFEST: &str = r#"{
  "name": "torture",
  "documents": { "hot/*": { "hot": true } },
  "logs": { "events": { "id": "/id", "segment_mb": 0.25 } }
}"#;

/// A document of each kind that counts the transactions in `entries`.
pub const COUNTERS: [&str; 2] = ["count", "hot/count"];
/// A document of each kind that holds each writer's latest commit to it.
pub const REGISTERS: [&str; 2] = ["latest", "hot/latest"];
pub const LOGS: [&str; 2] = ["events", "entries"];

pub struct Store {
    binary: PathBuf,
    /// On a healthy filesystem, with the manifest in it.
    home: tempfile::TempDir,
    pub dir: PathBuf,
}

#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// One record for `events`, from a process that stays for several.
    Record,
    /// This many records for `events`.
    Batch(u64),
    /// One more in both counters, and a record for `entries`.
    Transaction,
    /// The commit's number, under the writer's key in a register.
    Set(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub struct Commit {
    pub number: u64,
    pub writer: usize,
    pub work: Work,
}

impl Work {
    pub fn any(random: &mut Rng) -> Work {
        match random.u32(..100) {
            0..25 => Work::Record,
            // More than the journal holds.
            25..27 => Work::Batch(1500),
            27..45 => Work::Batch(random.u64(2..40)),
            45..75 => Work::Transaction,
            _ => Work::Set(REGISTERS[random.usize(..2)]),
        }
    }

    pub fn records(self) -> u64 {
        match self {
            Work::Record | Work::Transaction => 1,
            Work::Batch(records) => records,
            Work::Set(_) => 0,
        }
    }
}

pub fn record(commit: u64, part: u64) -> Value {
    let text = "x".repeat(((commit * 131 + part * 17) % 700) as usize);
    json!({ "id": format!("{commit}-{part}"), "commit": commit, "part": part, "text": text })
}

impl Commit {
    pub fn arguments(&self) -> &'static str {
        match self.work {
            Work::Record => "log append events --each",
            Work::Batch(_) => "log append events",
            Work::Transaction | Work::Set(_) => "commit",
        }
    }

    pub fn input(&self) -> String {
        let increment = |doc| json!({ "op": "increment", "doc": doc, "path": "/n", "by": 1 });
        let operations = match self.work {
            Work::Record | Work::Batch(_) => {
                let parts = 0..self.work.records();
                return parts.map(|part| format!("{}\n", record(self.number, part))).collect();
            }
            Work::Transaction => json!([
                increment(COUNTERS[0]),
                { "op": "append", "log": "entries", "record": record(self.number, 0) },
                increment(COUNTERS[1]),
            ]),
            Work::Set(doc) => {
                let path = format!("/writer{}", self.writer);
                json!([{ "op": "set", "doc": doc, "path": path, "value": self.number }])
            }
        };
        operations.to_string()
    }
}

impl Store {
    /// Makes a new store in `dir`, in place of whatever was there.
    pub fn create(binary: &Path, dir: PathBuf) -> Outcome<Store> {
        if dir.exists() {
            fs::remove_dir_all(&dir)?;
        }
        let store = Store { binary: binary.to_owned(), home: tempfile::tempdir()?, dir };
        fs::write(store.home.path().join("manifest.json"), MANIFEST)?;
        store.ask("init")?;
        Ok(store)
    }

    /// The words of `arguments` have no spaces in them.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.env_clear().env("HOME", self.home.path()).current_dir(self.home.path());
        command.args(["--json", "--app", "manifest.json", "--dir"]).arg(&self.dir);
        command.args(arguments.split(' '));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn ask(&self, arguments: &str) -> Outcome<String> {
        output(&mut self.command(arguments))
    }

    /// A document as statekeep reads it, or null if there is none.
    pub fn document(&self, name: &str) -> Outcome<Value> {
        match self.ask(&format!("doc get {name}")) {
            Err(error) if error.to_string().contains("not_found") => Ok(Value::Null),
            text => Ok(serde_json::from_str(&text?)?),
        }
    }

    /// A document as any other program reads it, or null if there is none.
    pub fn plain_document(&self, name: &str) -> Outcome<Value> {
        match fs::read(self.dir.join(format!("{name}.json"))) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Value::Null),
            bytes => serde_json::from_slice(&bytes?)
                .map_err(|error| format!("{name}.json is not whole: {error}").into()),
        }
    }
}
