//! Untyped reads and edits, with and without defaults.

use std::fs;
use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use statekeep::{Code, Edit, parse_json};

use super::fixture::{Fixture, refused};

// Fault 15: comments, a trailing comma and text that looks like a variable all stay.
#[test]
fn an_edit_changes_only_its_value() {
    let f = Fixture::plain();
    f.type_in(r#"{/*keep*/"k":"$TOKEN","n":1,}"#);
    f.doc().set("n", &2).unwrap();
    assert_eq!(f.text(), r#"{/*keep*/"k":"$TOKEN","n":2,}"#);
}

// Fault 16: the bytes and the modification time stay.
#[test]
fn a_change_of_nothing_writes_nothing() {
    let f = Fixture::plain();
    f.type_in(r#"{"x": [1, 2]}"#);
    let modified = || fs::metadata(f.doc().path()).unwrap().modified().unwrap();
    let before = modified();
    assert!(!f.doc().set("x", &[1, 2]).unwrap().changed);
    assert!(!f.doc().put(&json!({"x": [1, 2]})).unwrap().changed);
    assert!(!f.doc().unset("y").unwrap().changed);
    assert!(!f.doc().update(|_| ()).unwrap().changed);
    assert_eq!((f.text().as_str(), modified()), (r#"{"x": [1, 2]}"#, before));
    assert_eq!(f.doc().history().unwrap(), []);
}

// Fault 17: the edit has the same length, and comes within one tick of the file's clock.
#[test]
fn a_hand_edit_while_the_app_runs_is_built_on() {
    for hot in [false, true] {
        let f = Fixture::declaring(json!({"hot": hot}));
        for round in 0..10 {
            f.doc().put(&json!({"hand": "old", "app": 0})).unwrap();
            assert_eq!(f.doc().get().unwrap()["hand"], "old");
            f.type_in(f.text().replace("old", "new"));
            assert_eq!(f.doc().get().unwrap()["hand"], "new");
            f.doc().set("app", &round).unwrap();
            assert_eq!(f.stored(), json!({"hand": "new", "app": round}));
        }
    }
}

#[test]
fn an_outside_edit_during_an_update_is_a_conflict() {
    let f = Fixture::plain();
    f.type_in(r#"{"a": 1}"#);
    let update = f.doc().update(|value| {
        f.type_in(r#"{"a": 2}"#);
        value["b"] = json!(1);
    });
    refused(Code::Conflict, update);
    assert_eq!(f.text(), r#"{"a": 2}"#);
}

// Fault 18: also when the write passes through a `Value`, which would round them.
#[test]
fn numbers_keep_their_spelling() {
    let f = Fixture::plain();
    let text = r#"{"id":9007199254740993,"v":1.10,"huge":123456789012345678901234567890,"n":1}"#;
    f.type_in(text);
    f.doc().set("n", &2).unwrap();
    f.doc().update(|value| value["n"] = json!(3)).unwrap();
    assert_eq!(f.text(), text.replace(r#""n":1"#, r#""n":3"#));
    assert_eq!(f.doc().typed::<Box<RawValue>>().get().unwrap().get(), f.text());
}

#[test]
fn a_new_file_is_two_space_json_in_the_given_order() {
    let f = Fixture::plain();
    refused(Code::NotFound, f.doc().get());
    assert_eq!(f.doc().get_at::<Value>("a").unwrap(), None);
    assert_eq!(f.doc().unset("a").unwrap().revision, None);
    let value = parse_json(br#"{"z": 1.0, /* gone */ "a": [1,],}"#).unwrap();
    f.doc().apply(&Edit::put(&value).unwrap()).unwrap();
    assert_eq!(f.text(), "{\n  \"z\": 1.0,\n  \"a\": [\n    1\n  ]\n}\n");
}

#[test]
fn utf16_stays_utf16() {
    let encode =
        |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
    let f = Fixture::plain();
    f.type_in(encode("\u{feff}{\"é\": 1}\r\n"));
    f.doc().set("é", &2).unwrap();
    let source = f.doc().text().unwrap().unwrap();
    assert_eq!(source.bytes, encode("\u{feff}{\"é\": 2}\r\n"));
    assert_eq!(source.text(), "{\"é\": 2}\r\n");
}

fn with_defaults() -> Fixture {
    Fixture::declaring(
        json!({"defaults": {"ui": {"theme": "light", "size": 12}, "tags": ["a", "b"]}}),
    )
}

#[test]
fn defaults_show_and_are_stored_only_when_set() {
    let f = with_defaults();
    assert_eq!(f.doc().get_at::<u32>("ui.size").unwrap(), Some(12));
    assert!(!f.doc().exists().unwrap());
    f.doc().set("ui.theme", "light").unwrap();
    assert_eq!(f.stored(), json!({"ui": {"theme": "light"}}));
    f.doc().set("ui.theme", "dark").unwrap();
    assert_eq!(f.doc().get().unwrap()["ui"], json!({"theme": "dark", "size": 12}));
    f.doc().unset("ui.theme").unwrap();
    assert_eq!(f.doc().get().unwrap()["ui"]["theme"], "light");
}

#[test]
fn edits_see_the_defaults() {
    let patch = |operation: Value| Edit::patch(&[operation]).unwrap();
    for (edit, stored) in [
        (Edit::set("tags.1", "c").unwrap(), json!({"tags": ["a", "c"]})),
        (Edit::unset("tags.0").unwrap(), json!({"tags": ["b"]})),
        (Edit::increment("ui.size", &1).unwrap(), json!({"ui": {"size": 13}})),
        (Edit::merge(&json!({"ui": {"size": 9}})).unwrap(), json!({"ui": {"size": 9}})),
        (
            patch(json!({"op": "add", "path": "/tags/0", "value": 0})),
            json!({"tags": [0, "a", "b"]}),
        ),
        (patch(json!({"op": "add", "path": "/ui/x", "value": 0})), json!({"ui": {"x": 0}})),
        (
            patch(json!({"op": "replace", "path": "/ui/size", "value": 1})),
            json!({"ui": {"size": 1}}),
        ),
        (patch(json!({"op": "copy", "from": "/ui/size", "path": "/n"})), json!({"n": 12})),
        (
            patch(json!({"op": "move", "from": "/tags/0", "path": "/tags/-"})),
            json!({"tags": ["b", "a"]}),
        ),
        (patch(json!({"op": "test", "path": "/ui/size", "value": 12})), json!({})),
    ] {
        let f = with_defaults();
        f.type_in("{}");
        f.doc().apply(&edit).unwrap();
        assert_eq!(f.stored(), stored);
    }
}

#[test]
fn a_patch_is_whole_or_absent() {
    for f in [Fixture::plain(), with_defaults()] {
        f.type_in(r#"{"a": 1}"#);
        let add = json!({"op": "add", "path": "/b", "value": 2});
        refused(
            Code::Conflict,
            f.doc().patch(&json!([add, {"op": "test", "path": "/a", "value": 2}])),
        );
        refused(Code::Invalid, f.doc().patch(&json!([add, {"op": "remove", "path": "/none"}])));
        refused(Code::Invalid, f.doc().patch(&json!([add, {"op": "frobnicate", "path": "/a"}])));
        assert_eq!(f.text(), r#"{"a": 1}"#);
    }
}

#[test]
fn a_conditional_write_needs_its_revision() {
    let f = Fixture::plain();
    let first = f.doc().if_absent().set("a", &1).unwrap().revision.unwrap();
    refused(Code::Conflict, f.doc().if_absent().set("a", &2));
    f.doc().if_revision(first).set("a", &2).unwrap();
    refused(Code::Conflict, f.doc().if_revision(first).set("a", &2));
    refused(Code::Conflict, f.doc().if_revision(first).remove());
    assert_eq!(f.stored(), json!({"a": 2}));
}

#[test]
fn an_editors_text_is_stored_exactly_once_it_is_valid() {
    let f = Fixture::declaring(json!({"schema": {"properties": {"a": {"type": "integer"}}}}));
    let error = refused(Code::Invalid, f.doc().put_text(b"{\n\"a\" 1}"));
    assert_eq!((error.line(), error.column()), (Some(2), Some(5)));
    refused(Code::Invalid, f.doc().put_text(br#"{"a": "x"}"#));
    f.doc().put_text(b"// mine\n{ \"a\" : 1 }").unwrap();
    assert_eq!(f.text(), "// mine\n{ \"a\" : 1 }");
}

#[test]
fn bad_input_is_refused() {
    let f = Fixture::plain();
    let nested = |depth| (0..depth).fold(json!(0), |inner, _| json!([inner]));
    refused(Code::Invalid, f.doc().set("a", &f64::NAN));
    refused(Code::Invalid, f.doc().set("/a~2", &1));
    refused(Code::Invalid, f.doc().unset(""));
    refused(Code::TooDeep, f.doc().set("a", &nested(128)));
    assert!(!f.doc().exists().unwrap());
    f.doc().put(&nested(128)).unwrap();
    assert_eq!(f.doc().get().unwrap(), nested(128));
    fs::File::create(f.doc().path()).unwrap().set_len((256 << 20) + 1).unwrap();
    refused(Code::TooLarge, f.doc().get());
}

#[test]
fn a_watch_sees_commits_saves_by_rename_and_removal() {
    let f = Fixture::plain();
    let mut watch = f.doc_afresh().watch().unwrap();
    let mut next = |seconds| watch.wait(Duration::from_secs(seconds)).unwrap();
    assert!(next(0).is_none());
    f.doc().set("a", &1).unwrap();
    assert_eq!(next(60).unwrap().get::<Value>().unwrap(), json!({"a": 1}));

    fs::rename(f.path("s.json"), f.path("s.json~")).unwrap();
    assert!(next(0).is_none(), "an editor is halfway through saving");
    fs::write(f.path("new"), r#"{"a": 2}"#).unwrap();
    fs::rename(f.path("new"), f.path("s.json")).unwrap();
    assert_eq!(next(60).unwrap().get::<Value>().unwrap(), json!({"a": 2}));

    f.type_in("{oops");
    while f.warned().is_empty() {
        assert!(next(1).is_none());
    }
    assert_eq!(f.warned(), ["damaged"]);
    f.doc().remove().unwrap();
    assert!(!next(60).unwrap().exists());
}
