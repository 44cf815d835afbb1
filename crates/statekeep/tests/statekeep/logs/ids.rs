use serde_json::{Value, json};
use statekeep::{Code, Query};

use crate::place::{Place, all, code, numbers, record};

fn lines(numbers: impl IntoIterator<Item = u64>) -> String {
    numbers.into_iter().map(|n| format!("{}\n", record(n))).collect()
}

#[test]
fn a_retry_is_an_equal_value_whatever_its_spelling() {
    let place = Place::with_log(json!({"id": "/id"}));
    place.log().append_lines(&br#"{"id":"a","n":1}"#[..]).unwrap();
    let retry = place.log().append_lines(&br#"{"n": 1.0, "id": "\u0061"}"#[..]).unwrap();
    assert_eq!((retry.appended, retry.duplicates), (0, 1));
    assert_eq!(code(place.log().append(&json!({"id": "a", "n": 2}))), Code::IdConflict);
    // The number 1 and the string "1" are different ids.
    assert_eq!(place.log().append_all([json!({"id": 1}), json!({"id": "1"})]).unwrap().appended, 2);
}

#[test]
fn without_a_declared_id_nothing_is_dropped() {
    let place = Place::new(json!({}));
    place.log().append_all([record(1), record(1)]).unwrap();
    assert_eq!(all(&place.log()), [1, 1]);
    assert_eq!(code(place.log().get("r1")), Code::Invalid);
}

#[test]
fn a_record_without_an_id_gets_one() {
    for pointer in ["/id", "/meta/id"] {
        let place = Place::with_log(json!({"id": pointer}));
        let log = place.log();
        log.append_all([json!({}), json!({"n": 1}), json!({"id": null, "meta": {"id": null}})])
            .unwrap();
        for stored in log.read().unwrap().map(Result::unwrap) {
            let id = stored.pointer(pointer).and_then(Value::as_str).unwrap();
            assert_eq!((id.len(), &id[14..15]), (36, "7"));
            assert_eq!(log.get(id).unwrap().as_ref(), Some(&stored));
        }
    }
}

#[test]
fn a_retried_transaction_applies_once() {
    let place = Place::with_log(json!({"id": "/id"}));
    let store = place.open();
    let (world, log) = (store.document::<Value>("world").unwrap(), store.log("l").unwrap());
    let step = |tick: u64, ids: &[u64]| {
        let done = store.transaction(|tx| {
            tx.set(&world, "tick", &tick)?;
            ids.iter().try_for_each(|n| tx.append(&log, &record(*n)).map(drop))
        });
        (done.unwrap().replayed, world.get_at::<u64>("tick").unwrap().unwrap())
    };
    assert_eq!(
        [step(1, &[1]), step(2, &[1]), step(3, &[1, 2])],
        [(false, 1), (true, 1), (false, 3)]
    );
}

#[test]
fn an_older_writers_retries_are_skipped_in_either_direction() {
    let place = Place::with_log(json!({"id": "/id"}));
    let other = "{\"id\":\"r0\",\"n\":900}\n";
    place.write("l.jsonl", lines((0..300).chain([5])) + other + other + &lines([299]));
    let expected: Vec<u64> = (0..300).chain([900]).collect();
    let before = place.tree();
    let foreign = place.app.inspect().unwrap().log("l").unwrap();
    assert_eq!(all(&foreign), expected);
    assert_eq!(place.tree(), before);

    for log in [place.log(), place.log()] {
        assert_eq!(all(&log), expected);
        assert_eq!(numbers(&log, Query::new().tail(2)), [299, 900]);
        assert_eq!(log.get("r0").unwrap(), Some(record(0)));
        assert_eq!(log.append_lines(other.as_bytes()).unwrap().duplicates, 1);
    }
}

#[test]
fn the_index_follows_outside_appends_and_edits() {
    let place = Place::with_log(json!({"id": "/id"}));
    let log = place.log();
    log.append_all((100..500).map(record)).unwrap();
    place.append("l.jsonl", lines([500]));
    assert_eq!(log.append(&record(500)).unwrap().duplicates, 1);
    drop(log);
    assert!(place.tree().iter().any(|file| file.0.ends_with(".run")));

    let edited = place.read("l.jsonl").replace(&lines([123]), &lines([923]));
    place.write("l.new", edited);
    std::fs::rename(place.data.join("l.new"), place.data.join("l.jsonl")).unwrap();
    let log = place.log();
    assert_eq!((log.get("r123").unwrap(), log.get("r923").unwrap()), (None, Some(record(923))));
    assert_eq!(log.append_all([record(123), record(923)]).unwrap().appended, 1);
}

#[test]
fn a_damaged_or_missing_index_gives_the_same_answers() {
    let place = Place::with_log(json!({"id": "/id"}));
    for chunk in 0..8 {
        place.log().append_all((chunk * 200..chunk * 200 + 200).map(record)).unwrap();
    }
    let spoilers: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes[1030] ^= 1, |bytes| bytes.truncate(600), |bytes| bytes.fill(0)];
    for spoil in spoilers {
        let runs: Vec<_> = place.tree().into_iter().filter(|it| it.0.ends_with(".run")).collect();
        assert!(!runs.is_empty());
        for (name, mut bytes) in runs {
            spoil(&mut bytes);
            place.write(&name, bytes);
        }
        assert_eq!(place.log().append_all((0..1600).map(record)).unwrap().appended, 0);
    }
    std::fs::remove_dir_all(place.data.join(".statekeep")).unwrap();
    assert_eq!(place.log().get("r1599").unwrap(), Some(record(1599)));
}

#[test]
fn an_open_handle_notices_an_edit_of_its_newest_records() {
    let place = Place::with_log(json!({"id": "/id"}));
    let log = place.log();
    log.append_all((0..3).map(record)).unwrap();
    place.write("l.jsonl", lines([1000, 1, 2, 3]));
    assert_eq!(log.append_all([0, 1, 2, 3, 1000].map(record)).unwrap().appended, 1);
}
