//! What each edit looks like in the file.

use super::{at, text, written};
use crate::text::json::{Absent, Text, check_patch};
use crate::{Code, Result};

#[track_caller]
fn check(before: &str, edit: impl FnOnce(&mut Text) -> Result<bool>, after: &str) {
    let mut document = text(before);
    let changed = edit(&mut document).unwrap();
    assert_eq!((written(&document).as_str(), changed), (after, before != after));
}

#[track_caller]
fn check_refused(before: &str, edit: impl FnOnce(&mut Text) -> Result<bool>, code: Code) {
    let mut document = text(before);
    let error = edit(&mut document).unwrap_err();
    assert_eq!((error.code(), error.hint().is_some()), (code, true), "{error:?}");
    assert_eq!(written(&document), before);
}

// Faults 15, 16 and 18: only the bytes of the value that changed differ.
#[test]
fn set_touches_only_what_differs() {
    for (before, path, json, after) in [
        (r#"{/*keep*/"k":"$TOKEN","n":1,}"#, "n", "2", r#"{/*keep*/"k":"$TOKEN","n":2,}"#),
        (r#"{"x": [1.0, 2]}"#, "x", "[1,2]", r#"{"x": [1.0, 2]}"#),
        (r#"{"v":1.10,"w":"\u0061"}"#, "", r#"{"w":"a","v":1.1}"#, r#"{"v":1.10,"w":"\u0061"}"#),
        (r#"{"a":1,"\u0061":2}"#, "a", "3", r#"{"a":1,"\u0061":3}"#),
        (
            r#"{"o": {"a": 1 /* a */, "b": 2}}"#,
            "o",
            r#"{"b":3,"a":1}"#,
            r#"{"o": {"a": 1 /* a */, "b": 3}}"#,
        ),
        ("[\n  1, // one\n  2 // two\n]", "", "[1,3]", "[\n  1, // one\n  3 // two\n]"),
        ("// top\n1 // end", "", "{}", "// top\n{} // end"),
    ] {
        check(before, |text| text.set(&at(path), json), after);
    }
}

#[test]
fn a_new_member_looks_like_its_neighbours() {
    for (before, json, after) in [
        ("{}\n", "1", "{\n  \"b\": 1\n}\n"),
        (r#"{"a":1}"#, r#"{"c": [1, 2]}"#, r#"{"a":1,"b":{"c":[1,2]}}"#),
        (r#"{ "a": 1 }"#, r#"{"c":[1,2]}"#, r#"{ "a": 1, "b": { "c": [1, 2] } }"#),
        (r#"{"a": 1 /* a */}"#, "2", r#"{"a": 1 /* a */, "b": 2}"#),
        ("{\"a\": 1 // a\n}", "2", "{\"a\": 1, // a\n  \"b\": 2\n}"),
        (
            "{\r\n\t\"a\": 1 // a\r\n}",
            "[2]",
            "{\r\n\t\"a\": 1, // a\r\n\t\"b\": [\r\n\t\t2\r\n\t]\r\n}",
        ),
        (
            "{\n    \"a\": 1,\n}",
            r#"{"c":2}"#,
            "{\n    \"a\": 1,\n    \"b\": {\n        \"c\": 2,\n    },\n}",
        ),
        ("{\n  \"a\": [1, 2]\n}", "[3,4]", "{\n  \"a\": [1, 2],\n  \"b\": [3, 4]\n}"),
        ("{\n  \"a\" : 1\n  // end\n}", "2", "{\n  \"a\" : 1,\n  \"b\" : 2\n  // end\n}"),
        ("{\n  // yours\n}", "2", "{\n  // yours\n  \"b\": 2\n}"),
        ("{ \"a\": 1\n, \"c\": 3\n}", "2", "{ \"a\": 1\n, \"c\": 3\n, \"b\": 2\n}"),
    ] {
        check(before, |text| text.set(&at("b"), json), after);
    }
}

#[test]
fn a_new_item_looks_like_its_neighbours() {
    for (before, path, json, after) in [
        ("[1, 2]", "0", "0", "[0, 1, 2]"),
        ("[ 1,2 ]", "1", "0", "[ 1,0,2 ]"),
        ("[1]", "-", "2", "[1, 2]"),
        ("[\n  // one\n  1\n]", "0", "0", "[\n  0,\n  // one\n  1\n]"),
        ("[\n  {\"a\": 1}\n]", "1", r#"{"a":2}"#, "[\n  {\"a\": 1},\n  {\"a\": 2}\n]"),
        ("[{\n  \"a\": 1\n}]", "-", r#"{"a":2}"#, "[{\n  \"a\": 1\n}, {\n  \"a\": 2\n}]"),
        ("{\n  \"l\": []\n}", "l.0", "1", "{\n  \"l\": [\n    1\n  ]\n}"),
        (r#"{"l":[]}"#, "l.0", "1", r#"{"l":[1]}"#),
    ] {
        check(before, |text| text.insert(&at(path), json), after);
    }
}

#[test]
fn set_creates_parents_and_overwrites_no_value_to_do_so() {
    check(r#"{"a":1}"#, |text| text.set(&at("b.0.c"), "2"), r#"{"a":1,"b":{"0":{"c":2}}}"#);
    check(r#"{"a":null}"#, |text| text.set(&at("a.b"), "2"), r#"{"a":{"b":2}}"#);
    for path in ["a.b", "l.2", "l.x", "l.01", "l.0.x"] {
        check_refused(r#"{"a":1,"l":[0]}"#, |text| text.set(&at(path), "2"), Code::Invalid);
    }
    check_refused("{}", |text| text.set(&at("a"), "{"), Code::Invalid);
}

#[test]
fn an_array_of_the_defaults_is_stored_whole() {
    let set =
        |path| move |text: &mut Text| text.set_over(&at(path), "9", r#"{"o":{"l":[1,2],"k":3}}"#);
    check(r#"{"a":1}"#, set("o.l.1"), r#"{"a":1,"o":{"l":[1,9]}}"#);
    check(r#"{"a":1}"#, set("o.k"), r#"{"a":1,"o":{"k":9}}"#);
    check_refused(r#"{"a":1}"#, set("o.l.5"), Code::Invalid);
}

#[test]
fn remove_takes_the_line_and_leaves_other_comments() {
    for (before, path, after) in [
        (r#"{ "a": 1, "b": 2 }"#, "a", r#"{ "b": 2 }"#),
        (r#"{ "a": 1, "b": 2 }"#, "b", r#"{ "a": 1 }"#),
        (r#"{"a":1,"b":2,"a":3}"#, "a", r#"{"b":2}"#),
        (r#"{"a":1}"#, "b", r#"{"a":1}"#),
        ("{\n  \"a\": 1\n}\n", "a", "{}\n"),
        ("[\n  1, // one\n  2 // two\n]", "1", "[\n  1 // one\n]"),
        ("[\n  1, // one\n  2, // two\n]", "0", "[\n  2, // two\n]"),
        ("[\n  // section\n  1,\n  2\n]", "0", "[\n  // section\n  2\n]"),
        ("[\n  1,\n  // off\n  2]", "1", "[\n  1\n  // off\n]"),
        ("[\n  1,\n\n  2,\n  3\n]", "1", "[\n  1,\n\n  3\n]"),
        ("[\n  1, 2, // row\n  3, 4\n]", "1", "[\n  1, // row\n  3, 4\n]"),
        ("[\n  1, 2,\n  3, 4\n]", "2", "[\n  1, 2,\n  4\n]"),
        ("[1, // one\n 2]", "1", "[1 // one\n]"),
        ("[ // why\n 1]", "0", "[ // why\n]"),
    ] {
        check(before, |text| text.remove(&at(path)), after);
    }
    check_refused("{}", |text| text.remove(&at("")), Code::Invalid);
}

#[test]
fn comments_move_with_their_items() {
    check(
        "[\n  // first\n  \"a\", // a\n  \"b\", // b\n  \"c\"\n]",
        |text| text.set(&at(""), r#"["c","new","a"]"#),
        "[\n  \"c\",\n  \"new\",\n  // first\n  \"a\" // a\n]",
    );
}

#[test]
fn merge_patch_follows_its_rfc() {
    for (before, patch, after) in [
        (r#"{"a":{"b":1,"c":2}}"#, r#"{"a":{"b":null,"d":3}}"#, r#"{"a":{"c":2,"d":3}}"#),
        (r#"{"a":[1]}"#, r#"{"a":{"b":{"c":null}},"z":null}"#, r#"{"a":{"b":{}}}"#),
        (r#"{"e":null}"#, r#"{"a":[null]}"#, r#"{"e":null,"a":[null]}"#),
        (r#"{"a":1.0}"#, r#"{"a":1}"#, r#"{"a":1.0}"#),
        (r#"{"a":1}"#, "null", "null"),
    ] {
        check(before, |text| text.merge_patch(patch), after);
    }
}

#[test]
fn json_patch_follows_its_rfc() {
    for (operations, after) in [
        (r#"{"op":"add","path":"/l/1","value":9}"#, r#"{"a":1,"l":[1,9,2]}"#),
        (r#"{"op":"replace","path":"/l/1","value":null}"#, r#"{"a":1,"l":[1,null]}"#),
        (r#"{"op":"copy","from":"/l","path":"/a"}"#, r#"{"a":[1,2],"l":[1,2]}"#),
        (r#"{"op":"move","from":"/l/0","path":"/l/-"}"#, r#"{"a":1,"l":[2,1]}"#),
        (r#"{"op":"move","from":"/l","path":"/a"}"#, r#"{"a":[1,2]}"#),
        (r#"{"op":"move","from":"/l","path":""}"#, "[1,2]"),
        (r#"{"op":"test","path":"/a","value":1.0}"#, r#"{"a":1,"l":[1,2]}"#),
        (
            r#"{"op":"remove","path":"/a"},{"op":"add","path":"/a","value":1}"#,
            r#"{"a":1,"l":[1,2]}"#,
        ),
    ] {
        let patch = format!("[{operations}]");
        check(r#"{"a":1,"l":[1,2]}"#, |text| text.patch(&patch, Absent::Fail), after);
    }
}

#[test]
fn a_patch_that_fails_changes_nothing() {
    for (operation, code) in [
        (r#"{"op":"test","path":"/a","value":1}"#, Code::Conflict),
        (r#"{"op":"test","path":"/x","value":null}"#, Code::Conflict),
        (r#"{"op":"remove","path":"/x"}"#, Code::NotFound),
        (r#"{"op":"replace","path":"/x","value":1}"#, Code::NotFound),
        (r#"{"op":"add","path":"/x/y","value":1}"#, Code::NotFound),
        (r#"{"op":"add","path":"/a/y","value":1}"#, Code::Invalid),
        (r#"{"op":"add","path":"x","value":1}"#, Code::Invalid),
        (r#"{"op":"add","path":"/x"}"#, Code::Invalid),
        (r#"{"op":"move","from":"/a","path":"/a/b"}"#, Code::Invalid),
        ("7", Code::Invalid),
    ] {
        let patch = format!(r#"[{{"op":"add","path":"/a","value":2}},{operation}]"#);
        check_refused(r#"{"a":1}"#, |text| text.patch(&patch, Absent::Fail), code);
    }
    assert!(check_patch("{}").is_err());
}

#[test]
fn a_migration_skips_what_is_absent_and_carries_comments() {
    let step = r#"[{"op":"move","from":"/colour","path":"/theme"}, {"op":"remove","path":"/gone"},
                   {"op":"move","from":"/font","path":"/ui/font"}, {"op":"copy","from":"/x","path":"/y"}]"#;
    check(
        "{\n  \"colour\": 1, // mine\n  // big\n  \"font\": [\n    2 // pt\n  ],\n  \"ui\": {}\n}",
        |text| text.patch(step, Absent::Skip),
        "{\n  \"theme\": 1, // mine\n  \"ui\": {\n    // big\n    \"font\": [\n      2 // pt\n    ]\n  }\n}",
    );
}

#[test]
fn a_wide_object_stays_right_through_many_edits_and_a_clone_stays_as_it_was() {
    let mut document = text("{}");
    let key = |number: usize| at(&format!("k{number}"));
    for number in 0..3000 {
        document.set(&key(number), &number.to_string()).unwrap();
    }
    let full = document.clone();
    for number in (0..3000).filter(|number| number % 10 != 0) {
        assert!(document.remove(&key(number)).unwrap());
    }
    document.set(&key(7), "7").unwrap();

    let lines: Vec<_> =
        (0..3000).step_by(10).chain([7]).map(|n| format!("  \"k{n}\": {n}")).collect();
    assert_eq!(written(&document), format!("{{\n{}\n}}", lines.join(",\n")));
    assert_eq!((document.get(&key(11)), full.get(&key(11))), (None, Some("11".to_owned())));
}
