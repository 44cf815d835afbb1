//! The parts of a benchmark that need a process of their own.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::Outcome;
use crate::race::expect;
use crate::records::{Record, Records, id_of};
use crate::setting::app_in;
use crate::sqlite::Sqlite;

/// A process that appends as many records as it is told to, each durably.
pub struct Writer {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Writer {
    /// `to` is `statekeep` or `sqlite`. It returns once the process has opened `path`.
    pub fn start(to: &str, path: &Path, seed: u64) -> Outcome<Writer> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["worker", to]).arg(path).arg(seed.to_string());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(process.stdout.take().ok_or("no pipe")?);
        let mut writer = Writer { process, answers };
        writer.wait().map(|()| writer)
    }

    pub fn order(&mut self, records: usize) -> Outcome {
        Ok(writeln!(self.process.stdin.as_ref().ok_or("no pipe")?, "{records}")?)
    }

    pub fn wait(&mut self) -> Outcome {
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        expect(answer.as_str(), "ready\n")
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.process.wait();
    }
}

pub fn run(job: &[&str]) -> Outcome {
    match *job {
        ["statekeep", path, seed] => {
            let log = app_in(Path::new(path))?.open()?.log::<Record>("events")?;
            obey(seed.parse()?, |record| expect(log.append(record)?.appended, 1))
        }
        ["sqlite", path, seed] => {
            let database = Sqlite::open(Path::new(path))?;
            obey(seed.parse()?, |record| database.append(record))
        }
        ["chats", path, count] => write_and_read_chats(Path::new(path), count.parse()?),
        ["items", path, count] => save_items(Path::new(path), count.parse()?),
        ["typo", path, depth] => refuse_typo(Path::new(path), depth.parse()?),
        _ => Err("no such job".into()),
    }
}

fn obey(seed: u64, append: impl Fn(&Record) -> Outcome) -> Outcome {
    let mut records = Records::seeded(seed);
    println!("ready");
    for order in std::io::stdin().lines() {
        records.several(order?.parse()?)?.iter().try_for_each(&append)?;
        println!("ready");
    }
    Ok(())
}

/// Every log's handle is kept, as an app with many chats might keep them.
fn write_and_read_chats(data: &Path, count: usize) -> Outcome {
    let store = app_in(data)?.open()?;
    let records = Records::seeded(1).several(count)?;
    let mut logs = Vec::new();
    for (nth, record) in records.iter().enumerate() {
        logs.push_mut(store.log::<Record>(&format!("chats/{nth}"))?).append(record)?;
    }
    for (log, record) in logs.iter().zip(&records) {
        expect(log.get(id_of(record))?.as_ref().map(|found| found.get()), Some(record.get()))?;
    }
    Ok(store.flush()?)
}

fn save_items(data: &Path, count: usize) -> Outcome {
    let store = app_in(data)?.open()?;
    let items = store.collection::<Value>("items")?;
    let item = |nth| json!({"id": format!("item-{nth}"), "n": nth});
    store.transaction(|tx| {
        (0..count).try_for_each(|nth| tx.items(&items).save(&item(nth)).map(drop))
    })?;
    expect(items.list()?.len(), count)
}

fn refuse_typo(data: &Path, depth: usize) -> Outcome {
    let layout =
        (0..depth).fold(json!({"kind": "typo"}), |child, _| json!({"kind": "row", "child": child}));
    let refusal = app_in(data)?.open()?.document::<Value>("layout")?.put(&layout).err();
    expect(refusal.map(|error| error.issues()[0].place.clone()), Some("/child".repeat(depth)))
}
