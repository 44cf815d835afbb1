use serde_json::json;
use statekeep::{Code, Query};

use super::reading::cursors;
use crate::place::{Place, all, code, numbers, record};

/// Forty records, four to a segment.
fn filled(rules: serde_json::Value) -> Place {
    let mut all_rules = json!({"id": "/id", "segment_mb": 0.001});
    all_rules.as_object_mut().unwrap().extend(rules.as_object().unwrap().clone());
    let place = Place::with_log(all_rules);
    let log = place.log();
    (0..40).try_for_each(|n| log.append(&record(n)).map(drop)).unwrap();
    place
}

#[test]
fn records_ids_and_cursors_span_the_segments() {
    let place = filled(json!({}));
    let log = place.log();
    let last = *cursors(&log).last().unwrap();
    (40..50).try_for_each(|n| log.append(&record(n)).map(drop)).unwrap();
    assert_eq!(place.read("l.000001.jsonl").lines().count(), 4);
    assert_eq!(numbers(&log, Query::new().after(last)), (40..50).collect::<Vec<_>>());
    assert_eq!(numbers(&log, Query::new().newest_first()), (0..50).rev().collect::<Vec<_>>());
    assert_eq!(log.append_all((0..50).map(record)).unwrap().appended, 0);
    let listed = place.open().logs(None).unwrap();
    assert_eq!((listed.len(), listed[0].segments), (1, 12));
    assert_eq!(code(place.open().log::<()>("l.000001")), Code::Invalid);
    assert_eq!(place.warned(), [""; 0]);
}

#[test]
fn a_numbered_name_is_a_log_of_its_own_without_segment_mb() {
    let place = Place::new(json!({}));
    place.write("l.240101.jsonl", "{\"n\":1}\n");
    place.log().append(&record(2)).unwrap();
    assert_eq!((all(&place.log()), place.open().logs(None).unwrap().len()), (vec![2], 2));
}

#[test]
fn prune_forgets_ids_and_is_no_loss() {
    let place = filled(json!({"retain_days": 30}));
    let (log, other) = (place.log(), place.log());
    let first = cursors(&other)[0];
    assert!(log.prune(None).unwrap().removed.is_empty());
    assert_eq!(log.prune(Some(7)).unwrap().removed, ["l.000001.jsonl", "l.000002.jsonl"]);
    assert_eq!((all(&other)[0], other.verify().unwrap().problems), (8, vec![]));
    assert_eq!(other.append_all([record(0), record(8)]).unwrap().appended, 1);
    assert_eq!(
        (numbers(&log, Query::new().after(first))[0], place.warned()),
        (8, vec!["cursor_moved"])
    );
    let audited = place.open().audit().unwrap().last().unwrap().unwrap();
    assert_eq!((&*audited.action, audited.target.as_deref()), ("prune", Some("l.jsonl")));
}

#[test]
fn retention_goes_by_sealing_time() {
    let place = filled(json!({"retain_days": 30}));
    // Without the ledger, a segment's modification time stands for its sealing time.
    std::fs::remove_dir_all(place.data.join(".statekeep")).unwrap();
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(31 * 86_400);
    let age = |name| {
        let file = std::fs::File::options().write(true).open(place.data.join(name)).unwrap();
        file.set_modified(long_ago).unwrap();
    };
    age("l.000001.jsonl");
    place.log().append(&record(40)).unwrap();
    age("l.000002.jsonl");
    assert_eq!(place.log().prune(None).unwrap().removed, ["l.000001.jsonl"]);
    assert_eq!(all(&place.log()), (4..=40).collect::<Vec<_>>());
}

#[test]
fn a_lost_segment_is_reported_and_the_rest_reads() {
    let place = filled(json!({}));
    std::fs::remove_file(place.data.join("l.000002.jsonl")).unwrap();
    place.write("l.000003.jsonl", place.read("l.000003.jsonl").replace("r9", "edited"));
    let log = place.log();
    for _ in 0..2 {
        let mut found: Vec<_> = log.verify().unwrap().problems.iter().map(|it| it.code).collect();
        found.sort_unstable();
        assert_eq!(found, ["altered", "deleted"]);
        place.warned();
        assert_eq!((&all(&log)[3..5], place.warned()), (&[3, 8][..], vec!["deleted"]));
        assert_eq!((numbers(&log, Query::new().tail(1)).len(), place.warned()), (1, vec![]));
        assert!(log.get("edited").unwrap().is_some());
        log.append(&record(40)).unwrap();
    }
    log.repair().unwrap();
    assert_eq!(log.verify().unwrap().problems, []);
}

#[test]
fn a_reader_beside_a_sealing_writer_sees_a_prefix() {
    let place = Place::with_log(json!({"segment_mb": 0.001}));
    let (writer, reader) = (place.log(), place.log());
    std::thread::scope(|scope| {
        let writing =
            scope.spawn(|| (0..150).try_for_each(|n| writer.append(&record(n)).map(drop)));
        let mut seen = 0;
        while !writing.is_finished() {
            let read = all(&reader);
            assert!(
                read.len() >= seen && read.iter().copied().eq(0..read.len() as u64),
                "{read:?}"
            );
            seen = read.len();
            assert_eq!(reader.verify().unwrap().problems, []);
        }
        writing.join().unwrap().unwrap();
    });
    assert_eq!(place.warned(), [""; 0]);
}

#[test]
fn an_id_that_an_older_writer_used_twice_outlives_its_first_record() {
    let place = Place::with_log(json!({"id": "/id", "segment_mb": 1}));
    let second = json!({"id": "r0", "n": 1});
    let lines = |range: std::ops::Range<u64>| -> String {
        range.map(|n| format!("{}\n", record(n))).collect()
    };
    place.write("l.000001.jsonl", lines(0..400));
    place.write("l.jsonl", format!("{second}\n{}", lines(400..800)));
    let log = place.log();
    log.prune(Some(0)).unwrap();
    assert_eq!(log.get("r0").unwrap().as_ref(), Some(&second));
    assert_eq!(log.append(&second).unwrap().duplicates, 1);
}

#[test]
fn a_prune_that_can_never_remove_anything_warns() {
    for (rules, keep, warnings) in [
        (json!({}), Some(0), &["no_effect"][..]),
        (json!({"segment_mb": 1}), None, &["no_effect"]),
        (json!({"segment_mb": 1}), Some(0), &[]),
        (json!({"segment_mb": 1, "retain_days": 9}), None, &[]),
    ] {
        let place = Place::with_log(rules);
        place.log().append(&json!({"n": 1})).unwrap();
        assert!(place.log().prune(keep).unwrap().removed.is_empty());
        assert_eq!(place.warned(), warnings);
    }
}
