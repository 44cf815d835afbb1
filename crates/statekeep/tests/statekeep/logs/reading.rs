use std::io::{Seek, SeekFrom, Write};
use std::time::Duration;

use serde_json::json;
use statekeep::log::Cursor;
use statekeep::{Code, Log, Query};

use crate::place::{Place, all, code, numbers, record};

pub fn cursors(log: &Log) -> Vec<Cursor> {
    let mut records = log.read().unwrap();
    std::iter::from_fn(|| records.next().and_then(|_| records.cursor())).collect()
}

#[test]
fn filters_compare_values_not_spellings() {
    let place = Place::new(json!({}));
    let text = r#"{"n":1,"k":"a/b","at":"2026-01-02"}
{"n":2,"\u006b":"\u0061\/b","l":[true]}
{"n":3,"x":{"k":"a/b"},"big":9007199254740993}
{"n":4e0,"k":null,"big":90071992547409.92e2}
"#;
    let log = place.log();
    log.append_lines(text.as_bytes()).unwrap();
    let cases: &[(&str, &[u64])] = &[
        ("k=a/b", &[1, 2]),
        ("/x/k=\"a/b\"", &[3]),
        ("k != a/b", &[3, 4]),
        ("k=null", &[4]),
        ("n=4.0", &[4]),
        ("n=\"4\"", &[]),
        ("n>=2", &[2, 3, 4]),
        ("n<2", &[1]),
        ("at>2026-01-01", &[1]),
        ("l.0=true", &[2]),
        ("x={\"k\":\"a/b\"}", &[3]),
        ("big=9007199254740992", &[4]),
    ];
    for (condition, expected) in cases {
        assert_eq!(
            numbers(&log, Query::new().matching(condition).unwrap()),
            *expected,
            "{condition}"
        );
    }
    for malformed in ["k", "=1", "k={", "k>true"] {
        assert_eq!(code(Query::new().matching(malformed)), Code::Invalid, "{malformed}");
    }
}

#[test]
fn cursors_tail_and_limit_page_in_both_directions() {
    let place = Place::new(json!({}));
    let log = place.log();
    log.append_all((0..2000).map(record)).unwrap();
    let at = cursors(&log);
    let parsed: Cursor = at[1500].to_string().parse().unwrap();
    assert_eq!(numbers(&log, Query::new().after(parsed).limit(2)), [1501, 1502]);
    assert_eq!(numbers(&log, Query::new().before(parsed).tail(2)), [1498, 1499]);
    assert_eq!(numbers(&log, Query::new().after(at[3]).before(at[6]).newest_first()), [5, 4]);
    assert_eq!(numbers(&log, Query::new().after(at[6]).before(at[3])), [0; 0]);
    assert_eq!(numbers(&log, Query::new().tail(0)), [0; 0]);
    assert_eq!(numbers(&log, Query::new().tail(5000)), all(&log));
    assert_eq!(numbers(&log, Query::new().matching("n<10").unwrap().tail(3).limit(2)), [7, 8]);

    let other = place.open().log("other").unwrap();
    other.append(&json!({})).unwrap();
    assert_eq!(code(other.query(&Query::new().after(parsed))), Code::Invalid);
    assert_eq!(code("c1-0".parse::<Cursor>()), Code::Invalid);
}

#[test]
fn a_cursor_finds_its_record_after_a_repair() {
    let place = Place::new(json!({}));
    place.write("l.jsonl", "junk\n{\"n\":1}{\"n\":2}\n{\"n\":3}\n");
    let log = place.log();
    let first = cursors(&log)[0];
    assert_eq!(numbers(&log, Query::new().after(first)), [2, 3]);
    log.repair().unwrap();
    place.warned();
    assert_eq!(
        (numbers(&log, Query::new().after(first)), place.warned()),
        (vec![2, 3], vec!["cursor_moved"])
    );
}

#[test]
fn the_tail_of_a_gigabyte_reads_only_the_end() {
    // Fault 30: the gigabyte is a hole, which would be reported as damage if it were read.
    let place = Place::new(json!({}));
    place.write("l.jsonl", "");
    let mut file = std::fs::File::options().write(true).open(place.data.join("l.jsonl")).unwrap();
    file.seek(SeekFrom::Start(1 << 30)).unwrap();
    (0..1000).for_each(|n| write!(file, "\n{}", record(n)).unwrap());
    let log = place.app.inspect().unwrap().log("l").unwrap();
    assert_eq!(
        (numbers(&log, Query::new().tail(10)), place.warned()),
        ((990..1000).collect(), vec![])
    );
    assert_eq!((all(&log).len(), place.warned()), (1000, vec!["damaged"]));
}

#[test]
fn a_record_of_another_shape_is_one_error_with_its_line() {
    #[derive(serde::Deserialize, Debug)]
    struct Numbered {
        n: u8,
    }
    let place = Place::new(json!({}));
    place.write("l.jsonl", "{\"n\":1}\n{\"n\":\"x\"}\n{\"n\":3}\n");
    let records = place.log().typed::<Numbered>().read().unwrap();
    let read: Vec<_> = records.map(|it| it.map(|it| it.n).map_err(|error| error.line())).collect();
    assert_eq!(read, [Ok(1), Err(Some(2)), Ok(3)]);
}

#[test]
fn a_follower_crosses_seals_and_waits_for_a_line_to_be_finished() {
    let place = Place::with_log(json!({"id": "/id", "segment_mb": 0.001}));
    let waiting: Log = place.app.inspect().unwrap().log("l").unwrap();
    let mut follower = waiting.query(&Query::new().follow()).unwrap();
    let mut news = || {
        let mut news = Vec::new();
        follower.wait(Duration::ZERO).unwrap();
        while let Some(text) = follower.next_text().unwrap() {
            news.push(
                serde_json::from_str::<serde_json::Value>(text).unwrap()["n"].as_u64().unwrap(),
            );
        }
        news
    };
    assert_eq!(news(), [0; 0]);
    let log = place.log();
    for round in [0..1, 1..20, 20..22] {
        round.clone().try_for_each(|n| log.append(&record(n)).map(drop)).unwrap();
        assert_eq!(news(), round.collect::<Vec<_>>());
    }
    for (piece, expected) in [("{\"n\":", vec![]), ("22}", vec![22]), ("\n{\"n\":23}\n", vec![23])]
    {
        place.append("l.jsonl", piece);
        assert_eq!(news(), expected);
    }
    assert_eq!(place.warned(), [""; 0]);

    place.append(
        "l.jsonl",
        "junk\n{\"n\":24}\n{\"cut\":\"a long fragment, longer than what takes its place",
    );
    assert_eq!(news(), [24]);
    log.repair().unwrap();
    log.append(&json!({"id": 25, "n": 25})).unwrap();
    assert_eq!(news(), [25]);
}

#[test]
fn a_cursor_finds_its_record_whichever_way_a_repair_moves_it() {
    for damage in ["{\"n\":1}{\"n\":2}\n", "{\"n\":1}\njunk\n{\"n\":2}\n"] {
        let place = Place::new(json!({}));
        place.write("l.jsonl", format!("{damage}{{\"n\":3}}\n{{\"n\":4}}\n"));
        let log = place.log();
        let third = cursors(&log)[2];
        log.repair().unwrap();
        place.warned();
        assert_eq!(numbers(&log, Query::new().after(third)), [4]);
        assert_eq!(place.warned(), ["cursor_moved"]);
    }
}

#[test]
fn a_follower_keeps_its_place_in_a_repaired_log_and_starts_over_in_a_new_one() {
    for query in [Query::new().tail(0), Query::new().matching("n>3").unwrap()] {
        let place = Place::with_log(json!({}));
        place.write("l.jsonl", "{\"n\":1}{\"n\":2}\n{\"n\":3}\n");
        let log = place.log();
        let mut follower = log.query(&query.follow()).unwrap();
        let mut news = || {
            let mut news = String::new();
            while follower.wait(Duration::ZERO).unwrap() {
                while let Some(text) = follower.next_text().unwrap() {
                    news += text;
                }
            }
            news
        };
        assert_eq!(news(), "");
        log.repair().unwrap();
        log.append(&json!({"n": 4})).unwrap();
        assert_eq!(news(), r#"{"n":4}"#);

        place.warned();
        log.remove().unwrap();
        assert_eq!((&*news(), place.warned()), ("", vec!["cursor_moved"]));
        log.append(&json!({"n": 5})).unwrap();
        assert_eq!(news(), r#"{"n":5}"#);
        // The same file, and longer than before.
        place.write("l.jsonl", "{\"n\":66}\n{\"n\":7}\n");
        assert_eq!(news(), r#"{"n":66}{"n":7}"#);
    }
}

#[test]
fn another_thread_can_end_a_reading() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    let sandbox = statekeep::Sandbox::new().unwrap();
    let store = sandbox.app(statekeep::App::new("demo").unwrap()).open().unwrap();
    let (log, stop) = (store.log("l").unwrap(), Arc::new(AtomicBool::new(false)));
    log.append(&json!({"n": 1})).unwrap();
    let query = Query::new().until(stop.clone());
    assert_eq!(log.count(&query).unwrap(), 1);
    stop.store(true, Ordering::Relaxed);
    assert_eq!(log.query(&query.follow()).unwrap().count(), 0);
}

#[test]
fn a_long_read_that_the_cores_share_keeps_its_order_and_finds_damage() {
    let place = Place::new(json!({}));
    let line = |n: u64| format!("{{\"n\":{n},\"odd\":{},\"pad\":\"{:100}\"}}\n", n % 2 == 1, "");
    let mut text = String::from_iter((0..40_000).map(line));
    let log = place.log();
    log.append_lines(text.as_bytes()).unwrap();
    let odd = || Query::new().matching("odd=true").unwrap();
    let mut expected = Vec::from_iter((1..40_000).step_by(2));
    assert_eq!(numbers(&log, odd()), expected);

    text = text.replace(&line(30_001), "{\"n\":30001,\"odd\":true\n");
    expected.retain(|n| *n != 30_001);
    place.write("l.jsonl", text);
    assert_eq!(numbers(&log, odd()), expected);
    assert_eq!(place.sandbox.warnings().last().unwrap().line, Some(30_002));
    expected.reverse();
    assert_eq!(numbers(&log, odd().newest_first()), expected);
}
