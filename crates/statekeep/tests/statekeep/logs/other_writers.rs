//! Files as other programs write them, and filters as other tools spell them.

use serde_json::{Value, json};
use statekeep::{Code, Query};

use crate::place::{Place, all, code, numbers};

fn matching(condition: &str) -> Query {
    Query::new().matching(condition).unwrap()
}

#[test]
fn numbers_that_python_writes_and_json_lacks_read_as_null() {
    let place = Place::with_log(json!({"id": "/n"}));
    let text = "{\"n\": 1, \"s\": NaN, \"t\": \"NaN\"}\n{\"n\": 2, \"s\": [Infinity, -Infinity]}\n\
                {\"n\": 3, \"s\": -Infinity}";
    place.write("l.jsonl", text);
    let log = place.log();
    let records: Vec<Value> = log.read().unwrap().map(Result::unwrap).collect();
    let first = json!({"n": 1, "s": null, "t": "NaN"});
    assert_eq!(records, [first, json!({"n": 2, "s": [null, null]}), json!({"n": 3, "s": null})]);
    assert_eq!(place.sandbox.warnings()[0].line, Some(1));
    assert_eq!(place.warned(), ["non_finite"]);
    assert_eq!(log.get(&2).unwrap().as_ref(), Some(&records[1]));
    assert!(log.verify().unwrap().is_sound());

    log.repair().unwrap();
    log.append(&json!({"n": 4, "s": 0})).unwrap();
    assert_eq!(place.read("l.jsonl"), format!("{text}\n{{\"n\":4,\"s\":0}}\n"));
    for (condition, found) in [("s=null", &[1, 3][..]), ("s<=0", &[4]), ("s=[null,null]", &[2])] {
        assert_eq!(numbers(&log, matching(condition)), found, "{condition}");
    }
    assert_eq!(numbers(&log, Query::new().after(super::reading::cursors(&log)[1])), [3, 4]);
    log.replace(&2, &json!({"n": 2})).unwrap();
    assert_eq!(log.delete(&matching("s=null")).unwrap().deleted, 2);
    assert_eq!(all(&log), [2, 4]);
    assert_eq!(code(log.append_lines(&b"{\"s\": NaN}"[..])), Code::Invalid);
}

#[test]
fn ordinary_json_in_a_logs_file_is_one_error_and_stays_as_it_is() {
    let list = |length| Value::Array(vec![json!({"n": 1, "l": [{}]}); length]);
    let files = [
        format!("{:#}\n", list(2)),
        format!("\u{feff}{:#}", list(9000)).replace('\n', "\r\n"),
        list(2).to_string(),
        list(9000).to_string(),
        "[\n{\"n\":1},\n{\"n\":2}\n]\n".to_owned(),
        format!("{0:#}\n{0:#}\n", json!({"n": 1})),
    ];
    for text in files {
        let place = Place::new(json!({}));
        place.write("l.jsonl", &text);
        let log = place.log();
        let error = log.read().unwrap_err();
        assert!(error.code() == Code::Damaged && error.hint().unwrap().contains("jq -c"));
        assert_eq!([code(log.repair()), code(log.append(&json!({})))], [Code::Damaged; 2]);
        assert_eq!((place.read("l.jsonl"), place.warned()), (text, vec![]));
        log.remove().unwrap();
    }
    for text in ["[INFO] started\n{\"n\":1}\n", "[{}]\n{\"n\":1}\n", "{\n{\"n\":1}\n{\"n"] {
        let place = Place::new(json!({}));
        place.write("l.jsonl", text);
        assert_eq!(all(&place.log()), [1], "{text}");
    }
}

#[test]
fn a_dotted_filter_is_read_against_each_record() {
    let place = Place::new(json!({}));
    let text = r#"{"n":1,"http.status":200}
{"n":2,"http":{"status":200}}
{"n":3,"http.status":200,"http":{"status":500}}
{"n":4,"http\u002estatus":500,"http.status":200,"a=b":1}
{"n":5}
"#;
    let log = place.log();
    log.append_lines(text.as_bytes()).unwrap();
    let cases: [(_, &[u64]); 5] = [
        ("http.status=200", &[1, 2, 4]),
        ("http.status>300", &[3]),
        ("/http.status=200", &[1, 3, 4]),
        ("http[\"status\"]!=200", &[1, 3, 4, 5]),
        ("[\"a=b\"]=1", &[4]),
    ];
    for (condition, found) in cases {
        assert_eq!(numbers(&log, matching(condition)), found, "{condition}");
    }
    log.delete(&matching("http.status=200")).unwrap();
    assert_eq!(all(&log), [3, 5]);
}

#[test]
fn a_pattern_or_operator_of_another_tool_is_refused_and_not_left_to_match_nothing() {
    for condition in ["t~=x", "t ^= x", "t*=x", "t =~ x", "n===1", "n!==1", "n<>1", "n=>1"] {
        let error = Query::new().matching(condition).unwrap_err();
        assert!(error.hint().unwrap().contains("the operators are"), "{condition}");
    }
    for condition in ["cwd=~/x", "v=~1.2", "tag=<b>", "$=x", "/cost$=1", "t={\"$gt\":1}"] {
        assert!(Query::new().matching(condition).is_ok(), "{condition}");
    }
    assert_eq!(code(Query::new().equals("t", &json!({"$contains": "x"}))), Code::Invalid);
    assert_eq!(code(Query::new().equals("$or", &json!([]))), Code::Invalid);
    assert!(Query::new().equals("t", &json!({"$ref": "x"})).is_ok());

    let store = Place::new(json!({"logs": {"s/*": {}}}));
    let log = store.open().log::<Value>("s/*");
    if cfg!(windows) {
        return assert_eq!(code(log), Code::Invalid);
    }
    let log = log.unwrap();
    assert_eq!([code(log.read()), code(log.check_exists())], [Code::NotFound; 2]);
}
