//! The `statekeep` command against other programs, each from its start to its exit.

use std::fs::{self, File};
use std::process::Command;

use crate::Outcome;
use crate::race::{expect, race, timed};
use crate::records::{RARE_KIND, Record, Records, document};
use crate::report::Figures;
use crate::setting::{Ground, installed, output};

fn running(mut command: Command) -> impl FnMut() -> Outcome<f64> {
    move || timed(1, || output(&mut command).map(drop))
}

pub fn printing(lines: usize, mut command: Command) -> impl FnMut() -> Outcome<f64> {
    move || {
        timed(1, || expect(output(&mut command)?.iter().filter(|it| **it == b'\n').count(), lines))
    }
}

pub fn start_up(ground: &Ground) -> Outcome<Figures> {
    let keys: String = (0..50).map(|nth| format!("KEY_{nth}=value-of-key-{nth}\n")).collect();
    fs::write(ground.path("fifty.env"), keys)?;
    let mut ours = running(ground.statekeep("store", &["run", "-f", "fifty.env", "--", "true"])?);
    let mut theirs = running(ground.program(installed("env")?, &["true"]));
    let [ours, theirs] = race(ground.sized(500), [&mut ours, &mut theirs])?;
    let run = ours.against("`env true`", &theirs, "`run -- true` with 50 keys");

    ground.open("store")?.document::<Record>("settings")?.put_text(document(4096).as_bytes())?;
    let mut ours = printing(1, ground.statekeep("store", &["doc", "get", "settings", "count"])?);
    let jq = ground.program(installed("jq")?, &[".count", "store/settings.json"]);
    let [ours, theirs] = race(ground.sized(100), [&mut ours, &mut printing(1, jq)])?;
    Ok([run.must_reach(0.5), ours.against("jq", &theirs, "`doc get` of one value")].into())
}

fn fill(ground: &Ground) -> Outcome<Vec<Record>> {
    let records = Records::seeded(1).several(ground.sized(1_000_000))?;
    ground.open("store")?.log::<Record>("events")?.append_all(&records)?;
    Ok(records)
}

/// The peers read the log's own file.
pub fn filter(ground: &Ground) -> Outcome<Figures> {
    let matches = fill(ground)?.iter().filter(|record| record.get().contains(RARE_KIND)).count();
    let condition = format!("kind={RARE_KIND}");
    let ours = ground.statekeep("store", &["log", "read", "events", "--where", &condition])?;
    let sql = format!("FROM read_ndjson('store/events.jsonl') WHERE kind = '{RARE_KIND}'");
    let duckdb = ground.program(installed("duckdb")?, &["-jsonlines", "-c", &sql]);
    let select = format!("select(.kind == \"{RARE_KIND}\")");
    let jq = ground.program(installed("jq")?, &["-c", &select, "store/events.jsonl"]);
    let [mut ours, mut duckdb, mut jq] = [ours, duckdb, jq].map(|it| printing(matches, it));
    let [ours, duckdb, jq] = race(3, [&mut ours, &mut duckdb, &mut jq])?;
    let work = "Filter 1M with `log read`, 1% match";
    Ok([ours.against("DuckDB", &duckdb, work), ours.against("jq", &jq, work)].into())
}

/// The peer gets the log alone. Its archive is synced too, as a backup must be.
pub fn back_up(ground: &Ground) -> Outcome<Figures> {
    fill(ground)?;
    let archive = ground.path("archive.tar.zst");
    let backing_up = |mut command: Command| {
        let archive = &archive;
        move || {
            let time = timed(1, || output(&mut command).and(Ok(File::open(archive)?.sync_all()?)));
            time.and_then(|time| Ok(fs::remove_file(archive).map(|()| time)?))
        }
    };
    let mut ours = backing_up(ground.statekeep("store", &["backup", "create", "archive.tar.zst"])?);
    let pipeline = "tar -C store -cf - events.jsonl | zstd -3 -q -o archive.tar.zst";
    let mut theirs = backing_up(ground.program(installed("sh")?, &["-c", pipeline]));
    let [ours, theirs] = race(5, [&mut ours, &mut theirs])?;
    Ok([ours.against("`tar` into `zstd -3`", &theirs, "Back up 200 MB").must_reach(0.8)].into())
}
