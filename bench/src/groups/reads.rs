//! Fetching and filtering among a million records that are in the page cache.

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use statekeep::{Log, Query};

use crate::Outcome;
use crate::race::{expect, race, timed};
use crate::records::{RARE_KIND, Record, Records, id_of};
use crate::report::{Figures, Row};
use crate::setting::{Ground, app_in};
use crate::sqlite::Sqlite;

const EVENTS: TableDefinition<&str, &str> = TableDefinition::new("events");

pub fn all(ground: &Ground) -> Outcome<Figures> {
    let records = Records::seeded(1).several(ground.sized(1_000_000))?;
    ground.open("store")?.log::<Record>("events")?.append_all(&records)?;
    Sqlite::create(&ground.path("sqlite"))?.append_all(&records)?;
    let opening = open_and_fetch(ground, &records)?;

    let log = ground.open("store")?.log::<Record>("events")?;
    let sqlite = Sqlite::open(&ground.path("sqlite"))?;
    let [against_sqlite, against_redb] = fetch(ground, &records, &log, &sqlite)?;
    let rare_sql = format!("json_extract(body, '$.kind') = '{RARE_KIND}'");
    let kind = format!("kind={RARE_KIND}");
    let rare = filter("1%", &log, &kind, ("SQLite", &sqlite), &rare_sql)?;
    let half = filter(
        "50%",
        &log,
        "tokens>=500",
        ("SQLite", &sqlite),
        "json_extract(body, '$.tokens') >= 500",
    )?;
    sqlite.index_kind()?;
    let indexed =
        filter("1%", &log, &kind, ("SQLite with an index on that field", &sqlite), &rare_sql)?;
    Ok([opening, against_sqlite, against_redb, rare.must_reach(8.0), indexed, half.must_reach(3.0)]
        .into())
}

/// Times fetching random records. Every contestant is asked for the same ones.
fn fetching<T: AsRef<str>>(
    records: &[Record],
    count: usize,
    get: impl Fn(&str) -> Outcome<Option<T>>,
) -> impl FnMut() -> Outcome<f64> {
    let mut random = fastrand::Rng::with_seed(3);
    move || {
        let wanted: Vec<_> =
            (0..count).map(|_| records[random.usize(..records.len())].clone()).collect();
        timed(count, || {
            wanted.iter().try_for_each(|record| {
                expect(get(id_of(record))?.as_ref().map(T::as_ref), Some(record.get()))
            })
        })
    }
}

fn text_from(log: &Log<Record>, id: &str) -> Outcome<Option<Box<str>>> {
    Ok(log.get(id)?.map(Box::from))
}

/// Both are closed after each fetch, and nobody else has them open.
fn open_and_fetch(ground: &Ground, records: &[Record]) -> Outcome<Row> {
    let (count, data, path) = (ground.sized(200), ground.path("store"), ground.path("sqlite"));
    let mut ours =
        fetching(records, count, |id| text_from(&app_in(&data)?.open()?.log("events")?, id));
    let mut theirs = fetching(records, count, |id| Sqlite::open(&path)?.get(id));
    let [ours, theirs] = race(9, [&mut ours, &mut theirs])?;
    Ok(ours.against("SQLite", &theirs, "Open the store and fetch one of 1M").must_reach(1.0))
}

fn fetch(
    ground: &Ground,
    records: &[Record],
    log: &Log<Record>,
    sqlite: &Sqlite,
) -> Outcome<[Row; 2]> {
    let redb = Database::create(ground.path("redb"))?;
    let transaction = redb.begin_write()?;
    let mut table = transaction.open_table(EVENTS)?;
    records.iter().try_for_each(|record| table.insert(id_of(record), record.get()).map(drop))?;
    drop(table);
    transaction.commit()?;

    let count = ground.sized(40_000);
    let mut from_redb = fetching(records, count, |id| {
        let table = redb.begin_read()?.open_table(EVENTS)?;
        Ok(table.get(id)?.map(|found| found.value().to_owned()))
    });
    let mut ours = fetching(records, count, |id| text_from(log, id));
    let mut from_sqlite = fetching(records, count, |id| sqlite.get(id));
    let [ours, sqlite, redb] = race(9, [&mut ours, &mut from_sqlite, &mut from_redb])?;
    let work = "Fetch by id among 1M";
    Ok([ours.against("SQLite", &sqlite, work).must_reach(1.5), ours.against("redb", &redb, work)])
}

fn filter(
    share: &str,
    log: &Log<Record>,
    condition: &str,
    (peer, sqlite): (&str, &Sqlite),
    sql: &str,
) -> Outcome<Row> {
    let (query, wanted) = (Query::new().matching(condition)?, sqlite.bytes_where(sql)?);
    let read = || {
        let (mut records, mut bytes) = (log.query(&query)?, 0);
        while let Some(record) = records.next_text()? {
            bytes += record.len();
        }
        expect(bytes, wanted)
    };
    let [ours, theirs] = race(
        5,
        [&mut || timed(1, read), &mut || timed(1, || expect(sqlite.bytes_where(sql)?, wanted))],
    )?;
    Ok(ours.against(peer, &theirs, &format!("Filter 1M, {share} match")))
}
