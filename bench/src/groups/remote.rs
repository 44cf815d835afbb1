//! Replication beside Litestream, and what it costs as a store grows.

use std::fs;
use std::net::SocketAddr;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;
use statekeep::Log;

use crate::Outcome;
use crate::race::{expect, race, timed};
use crate::records::{Record, Records};
use crate::report::{Cost, Figures, Growth, Row};
use crate::s3::{Relay, Running, Server, Traffic, through, wait_for};
use crate::setting::{Ground, installed, output};
use crate::sqlite::Sqlite;

const PEER: &str = "Litestream";
const LOCATION: &str = "s3://bucket/statekeep/";
const SECOND: Duration = Duration::from_secs(1);
const LAG_ROUNDS: u32 = 10;

/// The same records in a store and in a database, each with a process that replicates it.
struct Pair {
    log: Log<Record>,
    database: Sqlite,
    records: Records,
    count: usize,
    /// Ours, and then the peer's.
    relays: [Relay; 2],
}

impl Pair {
    fn append(&mut self, count: usize) -> Outcome {
        let records = self.records.several(count)?;
        self.log.append_all(&records)?;
        self.count += count;
        self.database.append_all(&records)
    }

    fn traffic(&self) -> [Traffic; 2] {
        self.relays.each_ref().map(Relay::traffic)
    }

    /// Waits until neither has published for a while.
    fn settle(&self) -> Outcome {
        let is_quiet = |it: &Traffic| it.published_at.is_some_and(|at| at.elapsed() > 3 * SECOND);
        sleep(2 * SECOND);
        wait_for("the replicas to catch up", || self.traffic().iter().all(is_quiet))
    }

    /// How much of something each sends during `work`.
    fn during(
        &mut self,
        of: fn(&Traffic) -> usize,
        work: impl FnOnce(&mut Pair) -> Outcome,
    ) -> Outcome<[f64; 2]> {
        let before = self.traffic();
        work(self)?;
        let after = self.traffic();
        Ok([0, 1].map(|side| (of(&after[side]) - of(&before[side])) as f64))
    }

    /// The mean microseconds from a commit to its being published. Commits fall evenly over a second.
    fn lag(&mut self) -> Outcome<[f64; 2]> {
        let (start, mut sums) = (Instant::now(), [0.0; 2]);
        for round in 0..LAG_ROUNDS {
            sleep(
                (start + (3 * SECOND + SECOND / LAG_ROUNDS) * round).duration_since(Instant::now()),
            );
            self.append(1)?;
            let (committed, mut seen) = (Instant::now(), [None; 2]);
            wait_for("a commit to be published", || {
                for (seen, traffic) in seen.iter_mut().zip(self.traffic()) {
                    *seen = seen.or(traffic.published_at.filter(|at| *at > committed));
                }
                seen.iter().all(Option::is_some)
            })?;
            for (sum, at) in sums.iter_mut().zip(seen.into_iter().flatten()) {
                *sum += (at - committed).as_secs_f64() * 1e6 / f64::from(LAG_ROUNDS);
            }
        }
        Ok(sums)
    }
}

fn row(work: &str, unit: Option<&str>, [ours, theirs]: [f64; 2]) -> Row {
    let (work, peer, unit) = (work.to_owned(), PEER.to_owned(), unit.map(str::to_owned));
    Row {
        work,
        peer,
        unit,
        ours_us: ours,
        peer_us: theirs,
        ratio: theirs / ours.max(1.0),
        ..Row::default()
    }
}

/// Litestream with its default settings, for the database and S3 at this address.
fn litestream(ground: &Ground, address: SocketAddr, verb: &str) -> Outcome<Command> {
    let replica = json!({
        "type": "s3", "bucket": "bucket", "path": "litestream", "region": "us-east-1",
        "endpoint": format!("http://{address}"), "force-path-style": true,
    });
    let config = json!({"dbs": [{"path": ground.path("peer.db"), "replica": replica}]});
    let file = format!("litestream-{verb}.yml");
    fs::write(ground.path(&file), config.to_string())?;
    Ok(through(address, ground.program(installed("litestream")?, &[verb, "-config", &file])))
}

fn add_remote(ground: &Ground, store: &str, location: &str) -> Outcome<Command> {
    fs::write(ground.path("passphrase"), "six words of my own")?;
    ground.statekeep(store, &["remote", "add", location, "--passphrase-file", "passphrase"])
}

pub fn against_litestream(ground: &Ground) -> Outcome<Figures> {
    let (server, store) = (Server::start(ground)?, ground.open("store")?);
    let relays = [Relay::to(&server, "/head ")?, Relay::to(&server, "/0000/")?];
    let addresses = relays.each_ref().map(|relay| relay.address);
    let (log, database) = (store.log("events")?, Sqlite::create(&ground.path("peer.db"))?);
    let mut pair = Pair { log, database, records: Records::seeded(1), count: 0, relays };
    (0..10).try_for_each(|_| pair.append(ground.sized(100_000)))?;
    output(&mut through(server.address, add_remote(ground, "store", LOCATION)?))?;
    output(&mut through(server.address, ground.statekeep("store", &["remote", "push"])?))?;
    let watch = |every: &str| {
        let command =
            ground.statekeep("store", &["remote", "push", "--watch", "--every", every])?;
        Running::start(&mut through(addresses[0], command))
    };
    let ours = watch("1s")?;
    let theirs = Running::start(&mut litestream(ground, addresses[1], "replicate")?)?;
    pair.append(1)?;
    pair.settle()?;
    // Its first snapshot and compactions are no part of the steady cost.
    wait_for("Litestream's first uploads", || {
        let before = pair.traffic()[1].bytes;
        sleep(5 * SECOND);
        pair.traffic()[1].bytes - before < 1 << 20
    })?;

    let appends = ground.sized(200);
    let bytes = pair.during(
        |it| it.bytes,
        |pair| {
            (0..appends).try_for_each(|_| pair.append(1).map(|()| sleep(SECOND / 10)))?;
            pair.settle()
        },
    )?;
    let lag = pair.lag()?;
    pair.settle()?;
    let idle = pair.during(
        |it| it.requests,
        |_| {
            sleep(15 * SECOND);
            Ok(())
        },
    )?;
    expect(idle[0], 0.0)?;

    // Only ours can be hurried. The peer gets the same records, in far fewer files.
    drop(ours);
    let ours = watch("1ms")?;
    for _ in 0..ground.sized(3600) {
        let published = pair.traffic()[0].published;
        pair.append(10)?;
        wait_for("a point", || pair.traffic()[0].published > published)?;
    }
    pair.settle()?;
    drop((ours, theirs));
    let restores = restore(ground, server.address, pair.count)?;
    let per_record = bytes.map(|bytes| bytes / appends as f64);
    Ok([
        row("Bytes sent for each of 10 appends a second", Some("bytes"), per_record)
            .must_reach(8.0),
        restores.must_reach(3.0),
        row("Requests of an idle store in 15 s", Some("requests"), idle),
        row("From a commit to its point, at `--every 1s`", None, lag).must_reach(1.0),
    ]
    .into())
}

fn restore(ground: &Ground, server: SocketAddr, count: usize) -> Outcome<Row> {
    let mut ours = || {
        let command = ground.statekeep("copy", &["remote", "restore", LOCATION])?;
        let time = timed(1, || output(&mut through(server, command)).map(drop))?;
        let log = fs::read(ground.path("copy/events.jsonl"))?;
        let records = log.iter().filter(|byte| **byte == b'\n').count();
        expect(("statekeep", records), ("statekeep", count))?;
        Ok(fs::remove_dir_all(ground.path("copy")).map(|()| time)?)
    };
    let mut theirs = || {
        let (mut command, copy) = (litestream(ground, server, "restore")?, ground.path("copy.db"));
        let time = timed(1, || {
            output(command.arg("-o").arg(&copy).arg(ground.path("peer.db"))).map(drop)
        })?;
        expect((PEER, Sqlite::open(&copy)?.count_like("")?), (PEER, count))?;
        Ok(fs::remove_file(copy).map(|()| time)?)
    };
    let [ours, theirs] = race(3, [&mut ours, &mut theirs])?;
    Ok(ours.against(PEER, &theirs, "Restore 1M records from S3, after an hour's points"))
}

pub fn at_scale(ground: &Ground) -> Outcome<Figures> {
    let waited = longest_wait(ground, ground.sized(20_000))?;
    let work = "The longest wait for the lock, while one change among 20,000 files is pushed";
    let lock = Row { peer: "A limit of 50 ms".to_owned(), ..row(work, None, [waited, 50_000.0]) };
    let ([push, restore], [large_push, large_restore]) = (costs(ground, 1)?, costs(ground, 10)?);
    let growth = vec![
        Growth { work: "Push 200 MB to a new remote".to_owned(), usual: push, tenfold: large_push },
        Growth { work: "Restore it".to_owned(), usual: restore, tenfold: large_restore },
    ];
    Ok(Figures { rows: vec![lock.must_reach(1.0)], growth })
}

/// In microseconds, for a process that takes the store's lock over and over.
fn longest_wait(ground: &Ground, files: usize) -> Outcome<f64> {
    let store = ground.open("many")?;
    let put = |nth| json!({"op": "put", "doc": format!("notes/{nth}"), "value": {"n": nth}});
    for batch in Vec::from_iter(0..files).chunks(1000) {
        store.commit(&json!(Vec::from_iter(batch.iter().map(put))).to_string())?;
    }
    store.flush()?;
    output(&mut add_remote(ground, "many", "many-remote")?)?;
    let push = || output(&mut ground.statekeep("many", &["--json", "remote", "push"])?);
    push()?;
    let (is_done, mut longest) = (AtomicBool::new(false), Duration::ZERO);
    store.document::<Record>("notes/7")?.set("changed", &true)?;
    let pushed = std::thread::scope(|threads| {
        let pushing = threads.spawn(|| (push(), is_done.store(true, Ordering::Relaxed)).0);
        while !is_done.load(Ordering::Relaxed) {
            let began = Instant::now();
            store.snapshot(|_| Ok(()))?;
            longest = longest.max(began.elapsed());
            sleep(Duration::from_micros(200));
        }
        pushing.join().map_err(|_| "the push panicked")?
    })?;
    expect(&serde_json::from_slice::<serde_json::Value>(&pushed)?["changed"], &json!(true))?;
    Ok(longest.as_secs_f64() * 1e6)
}

/// Of a first push and of a restore, for so many times 200 MB.
fn costs(ground: &Ground, times: usize) -> Outcome<[Cost; 2]> {
    fs::create_dir(ground.path("large"))?;
    Records::seeded(2)
        .write_to(&ground.path("large/events.jsonl"), ground.sized(1_000_000) * times)?;
    output(&mut add_remote(ground, "large", "large-remote")?)?;
    let measure = |store, words: &[&str]| -> Outcome<Cost> {
        let (command, time) = (ground.statekeep(store, words)?, installed("time")?);
        let mut measured = ground.program(time, &["-f", "%M", "-o", "peak"]);
        measured.arg(command.get_program()).args(command.get_args());
        let microseconds = timed(1, || output(&mut measured).map(drop))?;
        let peak_kib: f64 = fs::read_to_string(ground.path("peak"))?.trim().parse()?;
        Ok(Cost { microseconds, peak_mib: peak_kib / 1024.0 })
    };
    let push = measure("large", &["remote", "push"])?;
    let restore = measure("large-copy", &["remote", "restore", "large-remote"])?;
    let len =
        |store: &str| fs::metadata(ground.path(store).join("events.jsonl")).map(|it| it.len());
    expect(len("large-copy")?, len("large")?)?;
    for folder in ["large", "large-copy", "large-remote"] {
        fs::remove_dir_all(ground.path(folder))?;
    }
    Ok([push, restore])
}
