//! Loading a million records, and adding batches to them.

use std::fs::{self, File};

use super::appends::with_records;
use super::limit::Limit;
use crate::Outcome;
use crate::race::{expect, race, timed};
use crate::records::{RECORD_BYTES, Record, Records};
use crate::report::Figures;
use crate::setting::{Ground, output};
use crate::sqlite::Sqlite;

const BATCH: usize = 1000;

pub fn load_then_batches(ground: &Ground) -> Outcome<Figures> {
    let limit = Limit::on(ground)?;
    let mut figures = load(ground, &limit)?;
    figures.extend(batches(ground, &limit)?);
    Ok(figures)
}

/// The time runs until the store or database is closed, so it includes the index.
fn load(ground: &Ground, limit: &Limit) -> Outcome<Figures> {
    let count = ground.sized(1_000_000);
    let records = Records::seeded(1).several(count)?;
    Records::seeded(1).write_to(&ground.path("input.jsonl"), count)?;
    let emptied = |name| -> Outcome {
        fs::create_dir_all(ground.path(name))?;
        fs::remove_dir_all(ground.path(name))?;
        fs::create_dir(ground.path(name))?;
        Ok(File::open(ground.dir())?.sync_all()?)
    };
    let mut library = || {
        emptied("store")?;
        let log = ground.open("store")?.log::<Record>("events")?;
        timed(1, || expect({ log }.append_all(&records)?.appended, count as u64))
    };
    let mut command = || {
        emptied("other")?;
        let mut append = ground.statekeep("other", &["log", "append", "events"])?;
        timed(1, || output(append.stdin(File::open(ground.path("input.jsonl"))?)).map(drop))
    };
    let mut theirs = || {
        emptied("sqlite")?;
        let sqlite = Sqlite::create(&ground.path("sqlite/events"))?;
        timed(1, || { sqlite }.append_all(&records))
    };
    let mut limit = || limit.streamed(count / BATCH, BATCH * RECORD_BYTES);
    let [library, command, theirs, limit] =
        race(3, [&mut library, &mut command, &mut theirs, &mut limit])?;
    let library = library.against("SQLite", &theirs, "Load 1M records in one transaction");
    let command = command.against("SQLite", &theirs, "Load 1M records with `log append`");
    Ok([library.must_reach(2.0).with_limit(&limit), command.with_limit(&limit)].into())
}

fn batches(ground: &Ground, limit: &Limit) -> Outcome<Figures> {
    let (store, sqlite) = (ground.open("store")?, Sqlite::open(&ground.path("sqlite/events"))?);
    let (log, batches) = (store.log::<Record>("events")?, ground.sized(30));
    let mut ours = with_records(batches * BATCH, |records| {
        for batch in records.chunks(BATCH) {
            expect(log.append_all(batch)?.appended, BATCH as u64)?;
        }
        Ok(store.flush()?)
    });
    let mut theirs = with_records(batches * BATCH, |records| {
        records.chunks(BATCH).try_for_each(|batch| sqlite.append_all(batch))
    });
    let [ours, theirs, limit] =
        race(5, [&mut ours, &mut theirs, &mut || limit.synced(batches, BATCH)])?;
    let row = ours.against("SQLite", &theirs, "Batches of 1,000 into 1M, a record");
    Ok([row.must_reach(8.0).with_limit(&limit)].into())
}
