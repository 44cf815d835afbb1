//! Appending one record at a time.
//!
//! Each of statekeep's rounds ends with a flush, so that it pays for its checkpoint and its index.

use std::sync::Mutex;

use statekeep::{Log, Store};

use super::limit::Limit;
use crate::Outcome;
use crate::race::{expect, race, timed};
use crate::records::{RECORD_BYTES, Record, Records};
use crate::report::Figures;
use crate::setting::Ground;
use crate::sqlite::Sqlite;
use crate::worker::Writer;

const ROUNDS: usize = 11;
const THREADS: usize = 16;
const PROCESSES: usize = 4;

fn contestants(ground: &Ground) -> Outcome<(Store, Log<Record>, Sqlite, Limit)> {
    let store = ground.open("store")?;
    let log = store.log("events")?;
    Ok((store, log, Sqlite::create(&ground.path("sqlite"))?, Limit::on(ground)?))
}

/// Gives a contestant new records for each round, made before its clock starts.
pub fn with_records(
    count: usize,
    mut write: impl FnMut(&[Record]) -> Outcome,
) -> impl FnMut() -> Outcome<f64> {
    let mut source = Records::seeded(2);
    move || {
        let records = source.several(count)?;
        timed(count, || write(&records))
    }
}

pub fn alone(ground: &Ground) -> Outcome<Figures> {
    let (store, log, sqlite, limit) = contestants(ground)?;
    let count = ground.sized(1500);
    let mut ours = with_records(count, |records| {
        records.iter().try_for_each(|record| expect(log.append(record)?.appended, 1))?;
        Ok(store.flush()?)
    });
    let mut theirs = with_records(count, |all| all.iter().try_for_each(|one| sqlite.append(one)));
    let [ours, theirs, limit] =
        race(ROUNDS, [&mut ours, &mut theirs, &mut || limit.synced(count / 3, 1)])?;
    let row = ours.against("SQLite", &theirs, "One durable append");
    Ok([row.must_reach(1.0).with_limit(&limit)].into())
}

pub fn from_threads(ground: &Ground) -> Outcome<Figures> {
    let (store, log, sqlite, limit) = contestants(ground)?;
    let (each, sqlite) = (ground.sized(200), Mutex::new(sqlite));
    let mut ours = with_records(THREADS * each, |records| {
        share_out(records, |record| expect(log.append(record)?.appended, 1))?;
        Ok(store.flush()?)
    });
    let mut theirs = with_records(THREADS * each, |records| {
        share_out(records, |record| sqlite.lock().map_err(|it| it.to_string())?.append(record))
    });
    let [ours, theirs, limit] =
        race(ROUNDS, [&mut ours, &mut theirs, &mut || limit.synced(each, THREADS)])?;
    let row = ours.against("SQLite", &theirs, "Durable appends from 16 threads");
    Ok([row.must_reach(5.0).with_limit(&limit)].into())
}

fn share_out(records: &[Record], append: impl Fn(&Record) -> Outcome + Sync) -> Outcome {
    std::thread::scope(|scope| {
        let threads: Vec<_> = (records.chunks(records.len() / THREADS))
            .map(|share| scope.spawn(|| share.iter().try_for_each(&append)))
            .collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| "a thread panicked")?)
    })
}

pub fn from_processes(ground: &Ground) -> Outcome<Figures> {
    let (store, log, _sqlite, limit) = contestants(ground)?;
    let each = ground.sized(400);
    let start = |to, name| -> Outcome<Vec<Writer>> {
        (0..PROCESSES as u64).map(|seed| Writer::start(to, &ground.path(name), seed)).collect()
    };
    let write = |writers: &mut [Writer]| {
        writers.iter_mut().try_for_each(|writer| writer.order(each))?;
        writers.iter_mut().try_for_each(Writer::wait)
    };
    let (mut our_writers, mut their_writers) =
        (start("statekeep", "store")?, start("sqlite", "sqlite")?);
    let [ours, theirs, limit] = race(
        ROUNDS,
        [
            &mut || timed(PROCESSES * each, || write(&mut our_writers).and(Ok(store.flush()?))),
            &mut || timed(PROCESSES * each, || write(&mut their_writers)),
            &mut || limit.synced(each, PROCESSES),
        ],
    )?;
    expect(log.count(&statekeep::Query::new())?, (ROUNDS * PROCESSES * each) as u64)?;
    let row = ours.against("SQLite", &theirs, "Durable appends from 4 processes");
    Ok([row.must_reach(1.5).with_limit(&limit)].into())
}

pub fn buffered(ground: &Ground) -> Outcome<Figures> {
    let (store, log, sqlite, limit) = contestants(ground)?;
    sqlite.skip_syncs()?;
    let count = ground.sized(15_000);
    let mut ours = with_records(count, |records| {
        records.iter().try_for_each(|record| expect(log.append_buffered(record)?.appended, 1))?;
        Ok(store.flush()?)
    });
    let mut theirs = with_records(count, |all| all.iter().try_for_each(|one| sqlite.append(one)));
    let mut limit = || Ok(limit.streamed(count, RECORD_BYTES)? / count as f64);
    let [ours, theirs, limit] = race(ROUNDS, [&mut ours, &mut theirs, &mut limit])?;
    let row = ours.against("SQLite `NORMAL`", &theirs, "Buffered append");
    Ok([row.must_reach(4.0).with_limit(&limit)].into())
}
