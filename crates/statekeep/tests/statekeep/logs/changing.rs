//! Renaming, copying and editing logs.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use statekeep::{Code, Log, Query, Store};

use crate::place::{Place, all, code, record};

/// Logs under `s/` have ids and segments of about four records.
fn place() -> Place {
    Place::new(json!({"logs": {
        "s/*": {"id": "/id", "segment_mb": 0.001},
        "by-n": {"id": "/n"},
        "small": {"schema": {"properties": {"n": {"maximum": 3}}}},
    }}))
}

fn filled(store: &Store, name: &str, numbers: std::ops::Range<u64>) -> Log {
    let log = store.log(name).unwrap();
    numbers.for_each(|n| _ = log.append(&record(n)).unwrap());
    log
}

fn matching(condition: &str) -> Query {
    Query::new().matching(condition).unwrap()
}

#[track_caller]
fn assert_holds(place: &Place, logs: &[(&str, Vec<u64>)]) {
    let store = place.open();
    let names: Vec<_> = store.logs(None).unwrap().into_iter().map(|log| log.name).collect();
    assert_eq!(names, logs.iter().map(|(name, _)| format!("{name}.jsonl")).collect::<Vec<_>>());
    for (name, numbers) in logs {
        let log = store.log::<Value>(name).unwrap();
        assert_eq!(&all(&log), numbers, "{name}");
        for n in (0..30).filter(|_| name.starts_with("s/")) {
            assert_eq!(
                log.get(&format!("r{n}")).unwrap().is_some(),
                numbers.contains(&n),
                "{name} {n}"
            );
        }
    }
    assert_eq!((store.verify().unwrap().problems, place.warned()), (vec![], vec![]));
    assert!(place.tree().iter().all(|(name, _)| !name.ends_with("-tmp")));
    assert!(place.read(".statekeep/identity.json").contains("\"format\": 1"));
}

#[test]
fn a_log_is_renamed_and_copied_with_its_segments_and_cursors() {
    let place = place();
    let store = place.open();
    let a = filled(&store, "s/a", 0..10);
    let mut records = a.read().unwrap();
    records.next();
    a.rename("s/b").unwrap();
    let b = store.log::<Value>("s/b").unwrap();
    b.copy("s/c").unwrap();
    assert_eq!(b.count(&Query::new().after(records.cursor().unwrap())).unwrap(), 9);
    assert_eq!(b.append_all([record(3), record(10)]).unwrap().duplicates, 1);
    a.append(&record(20)).unwrap();
    assert_holds(
        &place,
        &[("s/a", vec![20]), ("s/b", (0..11).collect()), ("s/c", (0..10).collect())],
    );
}

#[test]
fn a_log_takes_the_rules_of_its_new_name() {
    let place = place();
    let store = place.open();
    let a = filled(&store, "s/a", 0..10);
    assert_eq!([code(a.rename("small")), code(a.copy("small"))], [Code::Invalid; 2]);
    a.copy("whole").unwrap();
    let moved = json!([
        {"op": "rename", "log": "s/a", "to": "by-n"}, {"op": "append", "log": "by-n", "record": record(4)},
        {"op": "append", "log": "by-n", "record": record(10)},
        {"op": "copy", "log": "whole", "to": "small"}, {"op": "delete", "log": "small", "where": ["n>3"]}]);
    let commit = store.commit(&moved.to_string()).unwrap();
    assert_eq!((commit.appended, commit.duplicates, commit.deleted), (1, 1, 6));
    assert_eq!(store.log::<Value>("by-n").unwrap().get(&7).unwrap(), Some(record(7)));
    assert_holds(
        &place,
        &[("by-n", (0..11).collect()), ("small", (0..4).collect()), ("whole", (0..10).collect())],
    );
}

#[test]
fn each_change_in_a_transaction_sees_those_before_it() {
    let place = place();
    let store = place.open();
    let (a, b) = (filled(&store, "s/a", 0..10), filled(&store, "s/b", 10..16));
    let spare = store.log::<Value>("s/spare").unwrap();
    let commit = store.transaction(|tx| {
        tx.append(&a, &record(20))?;
        tx.rename_log(&a, &spare)?;
        tx.rename_log(&b, &a)?;
        tx.rename_log(&spare, &b)?;
        tx.delete_records(&b, &matching("n>=5"))?;
        assert_eq!(tx.append(&b, &record(7))?.appended + tx.append(&b, &record(1))?.duplicates, 2);
        assert_eq!(code(tx.replace_record(&b, "r6", &json!({}))), Code::NotFound);
        tx.replace_record(&b, "r0", &json!({"n": 0, "edited": true}))?;
        tx.append(&a, &record(21))?;
        tx.copy_log(&a, &spare)?;
        tx.remove_log(&spare)?;
        tx.append(&spare, &record(10))
    });
    assert_eq!(commit.unwrap().deleted, 6);
    assert_eq!(b.get("r0").unwrap(), Some(json!({"id": "r0", "n": 0, "edited": true})));
    let expected = [
        ("s/a", vec![10, 11, 12, 13, 14, 15, 21]),
        ("s/b", vec![0, 1, 2, 3, 4, 7]),
        ("s/spare", vec![10]),
    ];
    assert_holds(&place, &expected);
}

#[test]
fn torn_lines_stay_with_a_renamed_log_and_not_with_its_copy() {
    // Each is: copy and then rename, or rename and then copy back; the copy; the new name.
    for (copies_first, copy, renamed) in
        [(true, "s/b", "s/c"), (true, "s/c", "s/b"), (false, "s/a", "s/b")]
    {
        let place = place();
        let store = place.open();
        let log = filled(&store, "s/a", 0..2);
        place.append("s/a.jsonl", r#"{"text":"canary"#);
        log.append(&record(2)).unwrap();
        let [copy, renamed] = [copy, renamed].map(|name| store.log::<Value>(name).unwrap());
        let committed = store.transaction(|tx| match copies_first {
            true => tx.copy_log(&log, &copy).and_then(|()| tx.rename_log(&log, &renamed)),
            false => tx.rename_log(&log, &renamed).and_then(|()| tx.copy_log(&renamed, &copy)),
        });
        committed.unwrap();
        assert_eq!([all(&copy), all(&renamed)], [[0, 1, 2]; 2]);
        copy.remove().unwrap();
        assert_eq!(place.holding("canary").len(), 1);
        renamed.remove().unwrap();
        assert_eq!(place.holding("canary"), [""; 0]);
        place.warned();
    }
}

#[test]
fn no_copy_of_a_deleted_or_replaced_record_stays() {
    let place = place();
    let store = place.open();
    let log = filled(&store, "s/a", 0..3);
    // Two torn attempts, which go to quarantine, and then the records themselves.
    for (torn, n) in
        [(r#"{"id":"r3","n":3,"text":"canary-3"#, 3), (r#"{"id":"r4","n":4,"text":"canary-4"#, 4)]
    {
        place.append("s/a.jsonl", torn);
        log.append(&json!({"id": format!("r{n}"), "n": n, "text": format!("canary-{n}")})).unwrap();
    }
    filled(&store, "s/a", 5..12);
    assert_eq!(log.delete(&matching("text=canary-3")).unwrap().deleted, 1);
    assert_eq!(
        (place.holding("canary-3"), place.holding("\"id\":\"r4\"").is_empty()),
        (vec![], false)
    );
    log.replace("r4", &json!({"n": 4})).unwrap();
    assert_eq!(place.holding("canary"), [""; 0]);
    assert_eq!(code(log.replace("r4", &record(5))), Code::Invalid);
    assert_eq!(log.delete(&matching("n=3")).unwrap().deleted, 0);
    assert_eq!(
        [Query::new(), matching("n=1").limit(1)].map(|it| code(log.delete(&it))),
        [Code::Usage; 2]
    );
    let actions: Vec<_> = store.audit().unwrap().map(|entry| entry.unwrap().action).collect();
    assert_eq!(actions, ["delete", "replace", "delete"]);
    place.warned();
    assert_holds(&place, &[("s/a", (0..12).filter(|n| *n != 3).collect())]);
}

#[test]
fn a_delete_keeps_every_other_byte() {
    let place = place();
    let lines = "\u{feff}{ \"n\": 1.0 }\r\n\n{\"n\":2}\r\nno JSON\n{\"n\":3}{\"n\":2}{\"n\":\n{\"n\": 2e0}\n{\"n\":4}";
    place.write("l.jsonl", lines);
    assert_eq!(place.log().delete(&matching("n=2")).unwrap().deleted, 3);
    assert_eq!(
        place.read("l.jsonl"),
        "\u{feff}{ \"n\": 1.0 }\r\n\nno JSON\n{\"n\":3}\n{\"n\":\n{\"n\":4}"
    );
    assert_eq!(place.warned(), ["damaged"]);
    place.log().append(&json!({"n": 5})).unwrap();
    assert_eq!(all(&place.log()), [1, 3, 4, 5]);
}

#[test]
fn appends_during_deletes_are_kept_in_order() {
    for rules in [json!({}), json!({"id": "/id", "segment_mb": 0.05})] {
        let place = Place::with_log(rules);
        let (log, is_done) = (place.log(), AtomicBool::new(false));
        log.append_all((0..1000).map(record)).unwrap();
        let sent = std::thread::scope(|threads| {
            let appender = threads.spawn(|| {
                let (log, numbers) =
                    (place.log(), (1000..).take_while(|_| !is_done.load(Ordering::Relaxed)));
                numbers.map(|n| log.append(&record(n)).unwrap().appended).sum::<u64>()
            });
            let deleted: Vec<_> = (0..10)
                .map(|n| log.delete(&matching(&format!("n={n}"))).map(|it| it.deleted))
                .collect();
            is_done.store(true, Ordering::Relaxed);
            assert!(deleted.iter().all(|it| matches!(it, Ok(1))), "{deleted:?}");
            appender.join().unwrap()
        });
        assert_eq!(all(&log), (10..1000 + sent).collect::<Vec<_>>());
        assert_eq!((log.verify().unwrap().problems, place.warned()), (vec![], vec![]));
        assert_eq!(log.get("r999").ok(), log.get("r0").ok().map(|_| Some(record(999))));
    }
}

#[test]
fn a_read_fails_if_a_segment_ahead_of_it_has_changed() {
    let place = place();
    let log = filled(&place.open(), "s/a", 0..10);
    let [before_edit, before_rename] = [(); 2].map(|()| log.read().unwrap());
    log.replace("r5", &json!({"n": 5, "pad": "y".repeat(400)})).unwrap();
    assert_eq!(code(before_edit.collect::<Result<Vec<_>, _>>()), Code::Conflict);
    log.rename("s/b").unwrap();
    assert_eq!(code(before_rename.collect::<Result<Vec<_>, _>>()), Code::Conflict);
}

#[test]
fn a_duplicate_that_the_transaction_made_itself_is_no_sign_of_a_replay() {
    let place = place();
    let store = place.open();
    filled(&store, "s/a", 0..2);
    let forked = json!([{"op": "copy", "log": "s/a", "to": "s/b"}, {"op": "delete", "log": "s/b", "where": "n=1"},
                        {"op": "append", "log": "s/b", "record": record(0)}]);
    assert!(!store.commit(&forked.to_string()).unwrap().replayed);
    assert_eq!(code(store.log::<Value>("s/typo").unwrap().remove()), Code::NotFound);
    assert_holds(&place, &[("s/a", vec![0, 1]), ("s/b", vec![0])]);
}

#[test]
fn the_log_of_a_store_inside_is_changed_only_by_that_store() {
    let place = place();
    let inner = place.app.clone().with_data_dir(place.data.join("in")).open().unwrap();
    filled(&inner, "s/a", 0..10);
    let log = place.open().log::<Value>("in/s/a").unwrap();
    let refused = [
        log.delete(&matching("n=1")).map(drop),
        log.rename("b"),
        log.remove(),
        log.repair().map(drop),
    ];
    assert_eq!(refused.map(code), [Code::Invalid; 4]);
    inner.hold(None).unwrap();
    assert_eq!(code(log.append(&record(10))), Code::Held);
}

#[test]
fn a_follower_goes_on_when_its_last_record_is_replaced() {
    let place = Place::with_log(json!({"id": "/id"}));
    let log = filled(&place.open(), "l", 0..5);
    let mut follower =
        log.query(&Query::new().follow()).unwrap().map(|it| it.unwrap()["n"].clone());
    assert_eq!(follower.by_ref().take(5).count(), 5);
    log.replace("r4", &json!({"n": 40})).unwrap();
    log.append(&record(5)).unwrap();
    assert_eq!(
        (follower.take(2).collect::<Vec<_>>(), place.warned()),
        (vec![json!(40), json!(5)], vec!["cursor_moved"])
    );
}

#[test]
fn a_copy_to_a_free_name_keeps_what_an_earlier_log_left_in_quarantine() {
    let place = Place::new(json!({}));
    place.write("l.jsonl", "{\"canary\":");
    for name in ["l", "source"] {
        place.open().log(name).unwrap().append(&record(1)).unwrap();
    }
    std::fs::remove_file(place.data.join("l.jsonl")).unwrap();
    let store = place.open();
    let [target, source] = ["l", "source"].map(|name| store.log(name).unwrap());
    store.transaction(|tx| tx.copy_log(&source, &target)).unwrap();
    assert_eq!((all(&target), place.holding("canary").len()), (vec![1], 1));
}

#[test]
fn a_deletion_tells_apart_the_fragments_that_share_a_line_in_quarantine() {
    let theirs = r#"{"n":7,"text":"theirs"#;
    for ours in [r#"{"n":1,"text":"ours"#, r#"{"n":1,"ours":2,"#, "{\"n\":1,\"text\":\"ours\0\0\0"]
    {
        for line in [[ours, theirs], [theirs, ours]] {
            let place = Place::new(json!({}));
            place.write("l.jsonl", line.concat());
            let log = filled(&place.open(), "l", 1..3);
            log.delete(&matching("n=1")).unwrap();
            assert_eq!(["ours", "theirs"].map(|it| place.holding(it).len()), [0, 1], "{line:?}");
        }
    }
}
