use serde_json::value::RawValue;
use serde_json::{Value, json};
use statekeep::Code;

use crate::place::{Place, all, code, record};

#[test]
fn a_line_keeps_its_spelling_and_stays_one_line() {
    // Fault 12: characters that some readers take for line ends.
    let place = Place::new(json!({}));
    let log = place.log().typed::<Box<RawValue>>();
    for text in
        [r#"{"b": 1.10, "a":9007199254740993}"#, "{\r\n \"t\": \"a\u{2028}b\u{2029}c\u{85} é\"\n}"]
    {
        log.append(&RawValue::from_string(text.to_owned()).unwrap()).unwrap();
    }
    let expected = r#"{"b": 1.10, "a":9007199254740993}
{"t":"a\u2028b\u2029c\u0085 é"}
"#;
    assert_eq!(place.read("l.jsonl"), expected);
    place.append("l.jsonl", "{\"t\":\"a\u{2028}b\u{85}\"}\n");
    assert_eq!(log.read().unwrap().count(), 3);
    assert_eq!(place.warned(), [""; 0]);
}

#[test]
fn a_bad_line_refuses_its_batch_and_is_named() {
    let place =
        Place::with_log(json!({"id": "/id", "schema": {"properties": {"n": {"type": "integer"}}}}));
    let log = place.log();
    let deep = format!("{}1{}", "{\"a\":".repeat(129), "}".repeat(129));
    for (bad, expected) in [
        ("{\"n\":", Code::Invalid),
        ("[1]", Code::Invalid),
        ("{} {}", Code::Invalid),
        ("{\"n\":\"x\"}", Code::Invalid),
        ("{\"id\":1,\"n\":2}", Code::IdConflict),
        (&deep, Code::TooDeep),
    ] {
        let input = format!("\u{feff}{{\"id\":1}}\r\n\n{bad}\n{{}}\n");
        let error = log.append_lines(input.as_bytes()).unwrap_err();
        assert_eq!((error.code(), error.line()), (expected, Some(3)), "{bad}");
    }
    assert!(!place.data.join("l.jsonl").exists());
}

#[test]
fn input_that_is_not_json_lines_gets_the_remedy_for_its_shape() {
    let place = Place::new(json!({}));
    for (input, remedy) in [
        ("[\n{}\n]\n", "jq -c '.[]'"),
        ("{\r\n\"a\": 1\r\n}\r\n", "on one line"),
        ("{}\r{}\r", "CR alone"),
        ("{\"n\":NaN}\n", "no NaN"),
        ("```json\n{}\n```\n", "Markdown fence"),
        ("# note\n{}\n", "without comments"),
    ] {
        let error = place.log().append_lines(input.as_bytes()).unwrap_err();
        assert!(error.hint().unwrap().contains(remedy), "{error:?}");
    }
}

#[test]
fn an_endless_line_is_refused_at_the_limit() {
    let place = Place::new(json!({}));
    let endless = std::io::BufReader::new(std::io::repeat(b' '));
    assert_eq!(code(place.log().append_lines(endless)), Code::TooLarge);
}

#[test]
fn a_batch_too_large_for_the_journal_is_still_one_transaction() {
    let place = Place::with_log(json!({"id": "/id"}));
    let log = place.log();
    log.append(&record(7)).unwrap();
    let conflicting = (0..12_000).map(record).chain([json!({"id": "r3"})]);
    assert_eq!(code(log.append_all(conflicting)), Code::IdConflict);
    assert_eq!(all(&log), [7]);

    let done = log.append_all((0..12_000).chain([3, 11_999]).map(record)).unwrap();
    assert_eq!((done.appended, done.duplicates), (11_999, 3));
    for log in [log, place.log()] {
        assert_eq!(all(&log).len(), 12_000);
        for n in [0, 7, 8, 11_999] {
            assert_eq!(log.get(&format!("r{n}")).unwrap(), Some(record(n)));
        }
    }
    assert_eq!(std::fs::read_dir(place.data.join(".statekeep/spool")).unwrap().count(), 0);
}

#[test]
fn threads_and_handles_lose_nothing_and_each_gets_its_own_answer() {
    let place = Place::with_log(json!({"id": "/id"}));
    let logs = [place.log(), place.log()];
    logs[0].append(&json!({"id": "taken", "n": 9999})).unwrap();
    let appended: u64 = std::thread::scope(|scope| {
        let write = |thread: usize| {
            let log = &logs[thread % 2];
            scope.spawn(move || {
                let one = |n| {
                    assert_eq!(code(log.append(&json!({"id": "taken"}))), Code::IdConflict);
                    let done = if thread == 0 {
                        log.append_buffered(&record(n))
                    } else {
                        log.append(&record(n))
                    };
                    done.unwrap().appended
                };
                (0..60).map(one).sum::<u64>()
            })
        };
        (0..8).map(write).collect::<Vec<_>>().into_iter().map(|it| it.join().unwrap()).sum()
    });
    assert_eq!((appended, place.read("l.jsonl").lines().count()), (60, 61));
}

#[test]
fn a_reader_never_sees_part_of_a_batch() {
    let place = Place::new(json!({}));
    let (writer, reader) = (place.log(), place.log());
    std::thread::scope(|scope| {
        let writing = scope
            .spawn(|| (0..60).try_for_each(|_| writer.append_all((0..100).map(record)).map(drop)));
        while !writing.is_finished() {
            assert_eq!(reader.count(&statekeep::Query::new()).unwrap() % 100, 0);
        }
        writing.join().unwrap().unwrap();
    });
    assert_eq!(place.warned(), [""; 0]);
}

#[test]
fn one_transaction_can_reach_many_logs() {
    let place = Place::new(json!({"logs": {"chats/*": {"id": "/id"}}}));
    let store = place.open();
    let logs: Vec<_> =
        (0..40).map(|n| store.log::<Value>(&format!("chats/{n}")).unwrap()).collect();
    let twice = || logs.iter().chain(&logs);
    let done =
        store.transaction(|tx| twice().try_for_each(|log| tx.append(log, &record(1)).map(drop)));
    assert_eq!(done.map(|done| (done.appended, done.duplicates)).unwrap(), (40, 40));
    assert_eq!(store.logs(Some("chats/1*")).unwrap().len(), 11);
    assert_eq!(store.logs(Some("*")).unwrap().len(), 0);
}

#[test]
fn a_log_among_the_secrets_is_refused() {
    let place = Place::new(json!({"secrets": ["tokens/**"]}));
    assert_eq!(
        code(place.open().log("tokens/l").unwrap().append(&json!({"t": "canary"}))),
        Code::Invalid
    );
    assert_eq!(place.holding("canary"), [""; 0]);
}
