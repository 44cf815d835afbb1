use serde_json::json;
use statekeep::{Code, Log, Query};

use crate::place::{Place, all, code, numbers, record};

fn problems(log: &Log) -> Vec<(&'static str, Option<u64>)> {
    log.verify().unwrap().problems.iter().map(|problem| (problem.code, problem.line)).collect()
}

#[test]
fn a_torn_tail_moves_to_quarantine_before_an_append() {
    // Faults 8 and 10: a record cut short, also inside a character.
    for fragment in [&b"{\"torn\":"[..], b"{\"t\":\"\xe2\x82", b"{\"a\":{\"n\":2}", b"\0\0\0\0"] {
        let place = Place::new(json!({}));
        place.write("l.jsonl", [b"{\"n\":1}\n", fragment].concat());
        let log = place.log();
        assert_eq!((all(&log), place.warned().len()), (vec![1], 1));
        assert_eq!(log.verify().unwrap().is_sound(), fragment[0] != 0);
        log.append(&json!({"n": 3})).unwrap();
        assert_eq!(place.sandbox.warnings().last().unwrap().line, Some(2));
        assert_eq!(
            (&*place.read("l.jsonl"), place.warned()),
            ("{\"n\":1}\n{\"n\":3}\n", vec!["damaged"])
        );
        let kept = place.holding(fragment);
        assert!(kept.iter().any(|file| file.starts_with(".statekeep/quarantine/")), "{kept:?}");
        assert_eq!(problems(&log), []);
    }
}

#[test]
fn a_reader_sees_none_of_a_later_batch_that_takes_a_torn_tails_place() {
    let place = Place::new(json!({}));
    place.write("l.jsonl", "{\"n\":1}\n{\"torn\":\"here");
    let log = place.log();
    let earlier = log.read().unwrap();
    log.append_all(&[json!({"n": 2}), json!({"n": 3})]).unwrap();
    assert_eq!(earlier.collect::<Result<Vec<_>, _>>().unwrap(), [json!({"n": 1})]);
    assert_eq!(all(&log), [1, 2, 3]);
}

#[test]
fn a_last_record_without_its_line_end_is_kept() {
    for (before, after) in [
        ("{\"n\":1}", "{\"n\":1}\n"),
        ("{\"n\":1}{\"n\":", "{\"n\":1}\n"),
        ("\u{feff}", "\u{feff}"),
    ] {
        let place = Place::new(json!({}));
        place.write("l.jsonl", before);
        place.log().append(&json!({"n": 2})).unwrap();
        assert_eq!(place.read("l.jsonl"), format!("{after}{{\"n\":2}}\n"));
    }
}

#[test]
fn damage_anywhere_is_salvaged_reported_and_repaired() {
    // Fault 9: fused lines and NULs.
    let place = Place::new(json!({}));
    let damaged = "{\"n\":\"a{\"n\":2}\n{\"n\":3}{\"n\":4}\n\0\0\0{\"n\":5}\n{\"a\":{\"n\":0}\n";
    place.write("l.jsonl", format!("{{\"n\": 1}}\r\n\n{damaged}{{\"n\":6}}\n"));
    let log = place.log();
    log.append(&json!({"n": 7})).unwrap();
    assert_eq!((all(&log), place.warned()), ((1..=7).collect(), vec!["damaged"; 4]));
    assert_eq!(numbers(&log, Query::new().newest_first()), [7, 6, 5, 4, 3, 2, 1]);
    assert_eq!(numbers(&log, Query::new().tail(4)), [4, 5, 6, 7]);
    place.warned();
    // A filter hides no damage.
    assert_eq!(
        (numbers(&log, Query::new().matching("n=7").unwrap()), place.warned().len()),
        (vec![7], 4)
    );
    assert_eq!(problems(&log), [3, 4, 5, 6].map(|line| ("damaged", Some(line))));

    let repaired = log.repair().unwrap();
    assert_eq!((repaired.damaged_lines, repaired.salvaged), (4, 4));
    assert_eq!(std::fs::read_to_string(&repaired.quarantined[0]).unwrap(), damaged);
    let rest: String = (2..=7).map(|n| format!("{{\"n\":{n}}}\n")).collect();
    assert_eq!(
        (place.read("l.jsonl"), problems(&log)),
        (format!("{{\"n\": 1}}\r\n\n{rest}"), vec![])
    );
}

#[test]
fn half_an_emoji_reads() {
    // Fault 11: what Node writes for a string cut inside a surrogate pair.
    let place = Place::new(json!({}));
    place.write("l.jsonl", "{\"t\":\"x\\ud83d\"}\n");
    let log = place.log();
    assert_eq!(log.read().unwrap().next().unwrap().unwrap(), json!({"t": "x\u{fffd}"}));
    assert_eq!(log.read().unwrap().next_text().unwrap(), Some(r#"{"t":"x\ud83d"}"#));
}

#[test]
fn a_bom_crlf_and_blank_lines_are_no_damage_and_stay() {
    // Fault 13: a log that was saved on Windows.
    let (place, text) = (Place::new(json!({})), "\u{feff}{\"n\":1}\r\n\r\n  {\"n\":2} \r\n");
    place.write("l.jsonl", text);
    let log = place.log();
    log.append(&json!({"n": 3})).unwrap();
    assert_eq!((all(&log), place.warned()), (vec![1, 2, 3], vec![]));
    assert_eq!(numbers(&log, Query::new().matching("n<3").unwrap()), [1, 2]);
    assert_eq!(place.read("l.jsonl"), format!("{text}{{\"n\":3}}\n"));
}

#[test]
fn utf16_is_refused_by_name_and_left_alone() {
    let place = Place::new(json!({}));
    place.write("l.jsonl", b"\xff\xfe{\0}\0\n\0");
    let log = place.log();
    assert!(log.read().unwrap_err().message().contains("UTF-16"));
    assert_eq!(code(log.append(&json!({}))), Code::Damaged);
    assert_eq!(std::fs::read(log.path()).unwrap().len(), 8);
    log.remove().unwrap();
    assert!(!log.path().exists());
}

#[test]
fn an_array_is_refused_and_left_alone_though_a_torn_line_follows_it() {
    for text in ["[{}]\n{\"torn", "[\n{\"a\":1},\n{\"a\":2}]\r\n\0\0", "\u{feff}[{}]\nx"] {
        let place = Place::new(json!({}));
        place.write("l.jsonl", text);
        let log = place.log();
        assert_eq!(code(log.append(&json!({}))), Code::Damaged);
        assert_eq!(place.read("l.jsonl"), text);
        assert!(log.read().unwrap_err().message().contains("one JSON array"));
    }
}

#[test]
fn outside_losses_are_reported_until_accepted() {
    type Tamper = fn(&Place);
    let cases: [(&str, Tamper); 3] = [
        ("deleted", |place| std::fs::remove_file(place.data.join("l.jsonl")).unwrap()),
        ("shortened", |place| place.write("l.jsonl", format!("{}\n", record(0)))),
        ("altered", |place| place.write("l.jsonl", place.read("l.jsonl").replace("r1", "another"))),
    ];
    for rules in [json!({}), json!({"id": "/id"})] {
        for (loss, tamper) in cases {
            let place = Place::with_log(rules.clone());
            place.log().append_all((0..3).map(record)).unwrap();
            tamper(&place);
            assert_eq!(place.open().verify().unwrap().problems[0].code, loss);
            place.log().append_all((3..9).map(record)).unwrap();
            assert_eq!((problems(&place.log()), place.warned()), (vec![(loss, None)], vec![loss]));
            assert_eq!(place.log().repair().unwrap().accepted, 1);
            assert_eq!(problems(&place.log()), []);
        }
    }
}

#[test]
fn changes_to_lines_that_were_still_in_the_journal_are_reported() {
    for other in ["R1", "a longer id"] {
        let place = Place::new(json!({}));
        let log = place.log();
        log.append_all((0..3).map(record)).unwrap();
        place.write("l.new", place.read("l.jsonl").replace("r1", other));
        std::fs::rename(place.data.join("l.new"), log.path()).unwrap();
        log.append(&record(3)).unwrap();
        assert_eq!((problems(&log), place.warned()), (vec![("altered", None)], vec!["altered"]));
    }

    let place = Place::new(json!({}));
    let log = place.log();
    log.append_all((0..3).map(record)).unwrap();
    place.append("l.jsonl", format!("{}\n", record(3)));
    drop(log);
    assert_eq!(problems(&place.log()), []);
    place.write("l.jsonl", format!("{}\n", record(0)));
    assert_eq!(problems(&place.log()), [("shortened", None)]);
}

#[test]
fn a_line_that_lands_just_before_a_commit_is_no_loss() {
    let place = Place::new(json!({}));
    let store = place.open();
    let log: Log = store.log("l").unwrap();
    log.append(&record(0)).unwrap();
    let raced = store.transaction(|tx| {
        tx.append(&log, &record(2))?;
        place.append("l.jsonl", format!("{}\n", record(1)));
        Ok(())
    });
    raced.and_then(|_| store.flush()).unwrap();
    assert_eq!((all(&log), problems(&log)), (vec![0, 1, 2], vec![]));
}

#[test]
fn an_outside_append_or_a_copy_is_no_loss() {
    let place = Place::new(json!({}));
    let log = place.log();
    for n in [0, 2] {
        log.append(&record(n)).unwrap();
        place.append("l.jsonl", format!("{}\n", record(n + 1)));
    }
    drop(log);
    let copy = Place::new(json!({}));
    place.tree().into_iter().for_each(|(name, bytes)| copy.write(&name, bytes));
    copy.log().append(&record(4)).unwrap();
    assert_eq!((all(&copy.log()), problems(&copy.log())), (vec![0, 1, 2, 3, 4], vec![]));
    assert_eq!([place.warned(), copy.warned()].concat(), [""; 0]);
}

#[test]
fn remove_leaves_no_copy() {
    let place = Place::with_log(json!({"id": "/id", "segment_mb": 0.001}));
    place.write("l.jsonl", "{\"canary\":");
    let log = place.log();
    (0..20).try_for_each(|n| log.append(&json!({"canary": record(n)})).map(drop)).unwrap();
    log.remove().unwrap();
    assert_eq!((place.holding("canary"), problems(&log)), (vec![], vec![]));
    assert_eq!(log.append(&record(1)).unwrap().appended, 1);
    assert_eq!(code(place.open().log::<()>("other").unwrap().remove()), Code::NotFound);
}
