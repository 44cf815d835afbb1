//! Several documents in one transaction, in code and as JSON operations.

use serde_json::{Value, json};
use statekeep::{Code, Operations};

use super::fixture::{Fixture, app, blamed, refused};

#[test]
fn a_transaction_sees_its_own_changes_and_reports_its_revisions() {
    let f = Fixture::plain();
    let (s, other) = (f.doc(), f.store.document::<Value>("dir/other").unwrap());
    let commit = f.store.transaction(|tx| {
        tx.set(&s, "a", &1)?;
        tx.update(&s, |value| value["b"] = json!(2))?;
        assert!(tx.exists(&s)? && !s.exists()?);
        let copy = tx.get(&s)?;
        tx.put(&other, &copy)?;
        tx.get_at::<u32>(&other, "b")
    });
    let commit = commit.unwrap();
    assert_eq!(commit.value, Some(2));
    assert_eq!(Some(commit.revisions["dir/other"]), other.view().unwrap().revision());
    let both = f.store.snapshot(|moment| Ok([moment.get(&s)?, moment.get(&other)?])).unwrap();
    assert_eq!(both, [json!({"a": 1, "b": 2}), json!({"a": 1, "b": 2})]);
}

#[test]
fn one_refused_document_stops_all_and_quarantines_nothing() {
    let documents = json!({"s": {"on_damage": "recover", "defaults": {}}, "z": {"schema": false}});
    let f = Fixture::of(app(json!({"documents": documents})));
    f.type_in("{typo");
    let commit = f.store.transaction(|tx| {
        tx.set(&f.doc(), "a", &1)?;
        tx.set(&f.store.document::<Value>("z")?, "a", &1)
    });
    refused(Code::Invalid, commit);
    assert_eq!((f.text().as_str(), f.doc().quarantined().unwrap()), ("{typo", vec![]));
}

#[test]
fn a_call_that_fails_leaves_the_transaction_as_it_was() {
    let f = Fixture::declaring(json!({"migrations": [[]]}));
    let commit = f.store.transaction(|tx| {
        tx.set(&f.doc(), "a", &1)?;
        refused(Code::Invalid, tx.set(&f.doc(), "a.b", &2));
        refused(Code::TooNew, tx.merge(&f.doc(), &json!({"c": 3, "$version": 9})));
        Ok(())
    });
    commit.unwrap();
    assert_eq!(f.stored(), json!({"a": 1, "$version": 1}));
}

#[test]
fn a_document_of_another_store_is_refused() {
    let (f, other) = (Fixture::plain(), Fixture::plain());
    refused(Code::Usage, f.store.transaction(|tx| tx.set(&other.doc(), "a", &1)));
}

#[test]
fn operations_apply_together_and_a_retry_is_a_replay() {
    let f = Fixture::of(app(json!({"logs": {"events": {"id": "/id"}}})));
    f.type_in(r#"{"tick": 1, "gone": 0}"#);
    let step = |id: &str| {
        let operations = json!([
            {"op": "test", "doc": "s", "path": "/tick", "value": 1.0},
            {"op": "increment", "doc": "s", "path": "tick", "by": 1},
            {"op": "increment", "doc": "s", "path": "/sum", "by": 0.1},
            {"op": "increment", "doc": "s", "path": "/sum", "by": 0.2},
            {"op": "unset", "doc": "s", "path": "/gone"},
            {"op": "append", "log": "events", "record": {"id": id}},
        ]);
        f.store.commit(&operations.to_string())
    };
    assert_eq!(step("a").unwrap().appended, 1);
    assert!(step("a").unwrap().replayed);
    refused(Code::Conflict, step("b"));
    assert_eq!(f.stored(), json!({"tick": 2, "sum": 0.3}));
    assert_eq!(std::fs::read_to_string(f.path("events.jsonl")).unwrap(), "{\"id\":\"a\"}\n");
}

#[test]
fn a_malformed_operation_is_named_without_a_store() {
    for bad in [
        json!(5),
        json!({"op": "frobnicate"}),
        json!({"op": "set", "doc": "s", "path": "/a"}),
        json!({"op": "put", "doc": "s", "path": "/a", "value": 1}),
        json!({"op": "put", "doc": "../s", "value": 1}),
        json!({"op": "unset", "doc": "s", "path": 1}),
        json!({"op": "unset", "doc": "s", "path": "/~9"}),
        json!({"op": "increment", "doc": "s", "path": "/a", "by": "1"}),
        json!({"op": "append", "log": "l", "record": [1]}),
    ] {
        let operations = json!([{"op": "put", "doc": "s", "value": null}, bad]).to_string();
        assert_eq!(blamed(Operations::parse(operations.as_bytes())), ["/1"], "{bad}");
    }
    refused(Code::Invalid, Operations::parse(b"{}"));
}

#[test]
fn later_edits_of_a_transaction_follow_the_same_rules_as_its_first() {
    let f = Fixture::declaring(json!({"migrations": [[]], "defaults": {"list": [1, 2]}}));
    let strict = f.doc().with_validator(|value| {
        Vec::from_iter(value.get("bad").map(|_| statekeep::Issue::error("/bad", "is not allowed")))
    });
    let attempt = |key: &str| {
        f.store.transaction(|tx| {
            tx.set(&f.doc(), "a", &1)?;
            tx.unset(&f.doc(), "list.0")?;
            tx.unset(&f.doc(), "$version")?;
            tx.set(&strict, key, &1)
        })
    };
    assert_eq!(blamed(attempt("bad")), ["/bad"]);
    attempt("good").unwrap();
    assert_eq!(f.stored(), json!({"a": 1, "list": [2], "good": 1, "$version": 1}));
}
