//! A write is blamed for the violations that it introduces, and for no others.

use serde_json::{Value, json};
use statekeep::{Code, Issue};

use super::fixture::{Fixture, app, blamed, refused};

fn fixture() -> Fixture {
    Fixture::declaring(json!({
        "defaults": {"port": 80},
        "schema": {
            "required": ["port"],
            "additionalProperties": false,
            "properties": {
                "port": {"type": "integer", "maximum": 65535},
                "name": {"type": "string"},
                "users": {"items": {"required": ["id"], "properties": {"age": {"type": "integer"}}}},
            },
        },
    }))
}

#[test]
fn a_refusal_has_a_pointer_for_each_violation_and_no_value() {
    let f = fixture();
    let write = || f.doc().merge(&json!({"port": 70000, "name": ["canary"]}));
    let mut places = blamed(write());
    places.sort();
    assert_eq!(places, ["/name", "/port"]);
    assert!(!format!("{:?}", write()).contains("canary"));
    assert!(!f.doc().exists().unwrap());
}

#[test]
fn a_bad_stored_value_warns_and_blocks_no_other_change() {
    let f = fixture();
    f.type_in("{\n\"name\": 5,\n\"stray\": 1}");
    assert_eq!(f.doc().view().unwrap().issues().len(), 2);
    let mut lines: Vec<_> = f.sandbox.warnings().iter().map(|it| (it.code, it.line)).collect();
    lines.sort();
    assert_eq!(lines, [("invalid", Some(2)), ("invalid", Some(3))]);
    f.doc().set("port", &81).unwrap();
    assert_eq!(blamed(f.doc().set("name", &6)), ["/name"]);
    assert_eq!(blamed(f.doc().set("other", &1)), ["/other"]);
    f.doc().unset("stray").unwrap();
    assert_eq!(f.stored(), json!({"name": 5, "port": 81}));
}

#[test]
fn a_bad_item_may_move_or_be_edited_but_not_be_joined_by_another() {
    let f = fixture();
    f.type_in(r#"{"users": [{"id": 1}, {"age": "old"}]}"#);
    f.doc().unset("users.0").unwrap();
    f.doc().set("users.0.note", "x").unwrap();
    let insert = json!([{"op": "add", "path": "/users/0", "value": {"note": "y"}}]);
    assert_eq!(blamed(f.doc().patch(&insert)), ["/users/0"]);
    assert_eq!(blamed(f.doc().set("users.-", &json!({"id": 2, "age": "old"}))), ["/users/1/age"]);
}

#[test]
fn a_new_document_answers_for_all_that_it_lacks() {
    let f = Fixture::declaring(json!({"schema": {"required": ["a", "b"]}}));
    assert_eq!(blamed(f.doc().set("a", &1)), [""]);
    let both = f.store.transaction(|tx| {
        tx.set(&f.doc(), "a", &1)?;
        tx.set(&f.doc(), "b", &2)
    });
    both.unwrap();
    assert_eq!(blamed(f.doc().unset("b")), [""]);
}

#[test]
fn validators_in_code_block_with_errors_and_pass_on_warnings() {
    let ordered = |value: &Value| match (value["low"].as_i64(), value["high"].as_i64()) {
        (Some(low), Some(high)) if low > high => vec![Issue::error("/low", "is above high")],
        (Some(low), Some(high)) if low == high => vec![Issue::warning("/low", "leaves no room")],
        _ => vec![],
    };
    let (declared, plain) =
        (Fixture::of(app(json!({})).with_validator("s", ordered)), Fixture::plain());
    for (f, doc) in [(&declared, declared.doc()), (&plain, plain.doc().with_validator(ordered))] {
        doc.set("high", &5).unwrap();
        assert_eq!(blamed(doc.set("low", &6)), ["/low"]);
        doc.set("low", &5).unwrap();
        assert_eq!(f.warned(), ["invalid"]);
    }
}

#[test]
fn a_schema_that_cannot_be_used_lets_nothing_through() {
    let f = Fixture::plain();
    let unusable = app(json!({"documents": {"s": {"schema": {"$ref": "elsewhere.json"}}}}));
    refused(Code::Invalid, f.sandbox.app(unusable).open());
    assert!(f.holding("elsewhere.json").is_empty(), "the store has taken that manifest on");
}

#[test]
fn a_number_that_no_float_holds_does_not_switch_validation_off() {
    let f = fixture();
    f.type_in(r#"{"users": [{"id": 1e999}]}"#);
    assert_eq!(blamed(f.doc().set("name", &5)), ["/name"]);
    f.doc().set("name", "a").unwrap();
    assert!(f.text().contains("1e999"));
}

#[test]
fn a_text_is_checked_as_a_save_would_check_it() {
    use statekeep::Level::{Error, Warning};
    let f = fixture();
    for (text, expected) in [
        ("{}", vec![]),
        ("{\n\"name\": 5}", vec![(Warning, 2)]),
        ("{\n\"name\": 5,\n// high\n\"port\": 70000}", vec![(Error, 4), (Warning, 2)]),
        ("{\"users\": [\n{\"id\": 1},\n{}]}", vec![(Error, 3)]),
        ("{\n\n\"port\" 1}", vec![(Error, 3)]),
        ("", vec![(Error, 1)]),
    ] {
        f.type_in(r#"{"name": 5}"#);
        let remarks = f.doc().check_text(text.as_bytes()).unwrap();
        let found: Vec<_> = remarks.iter().map(|it| (it.issue.level, it.line)).collect();
        assert_eq!(found, expected, "{text}");
        assert_eq!(f.text(), r#"{"name": 5}"#);
        let has_error = found.iter().any(|(level, _)| *level == Error);
        assert_eq!(f.doc().put_text(text.as_bytes()).is_err(), has_error, "{text}");
    }
}

#[test]
fn a_schemas_default_serves_where_defaults_has_none() {
    let f = Fixture::declaring(json!({
        "defaults": {"port": 80},
        "schema": {
            "$defs": {"font": {"properties": {"size": {"default": 12}}}},
            "properties": {
                "port": {"default": 1},
                "theme": {"allOf": [{"type": "string", "default": "light"}]},
                "font": {"$ref": "#/$defs/font"},
                "parent": {"$ref": "#"},
                "name": {"type": "string", "default": null},
                "proxy": {"required": ["host"], "properties": {"port": {"default": 3128}}},
            },
        },
    }));
    assert_eq!(f.doc().get().unwrap(), json!({"port": 80, "theme": "light", "font": {"size": 12}}));
    f.doc().set("theme", &"dark").unwrap();
    assert_eq!((f.stored(), f.warned()), (json!({"theme": "dark"}), vec![]));
}

#[test]
fn a_broken_format_warns_or_is_refused_as_the_manifest_says() {
    let schema = json!({"properties": {"mail": {"type": "string", "format": "email"}}});
    let f = Fixture::declaring(json!({"schema": schema}));
    f.doc().set("mail", &"ada@example.com").unwrap();
    assert_eq!(f.warned(), [""; 0]);
    f.doc().set("mail", &"canary").unwrap();
    assert_eq!(f.warned(), ["invalid"]);
    assert_eq!(f.doc_afresh().get().unwrap(), json!({"mail": "canary"}));
    assert_eq!(f.warned(), ["invalid"; 2]);
    assert_eq!(f.store.documents().unwrap()[0].problem.as_ref().unwrap().line, Some(2));
    assert_eq!(blamed(f.doc().set("mail", &1)), ["/mail"]);

    let f = Fixture::of(app(json!({
        "check_formats": true,
        "documents": {"s": {"schema": schema}},
        "logs": {"bound": {"schema": schema}, "free": {"schema": schema, "check_formats": false}},
    })));
    assert_eq!(blamed(f.doc().set("mail", &"canary")), ["/mail"]);
    let append = |log| f.store.log::<Value>(log).unwrap().append(&json!({"mail": "canary"}));
    assert_eq!(blamed(append("bound")), ["/mail"]);
    append("free").unwrap();
    assert_eq!(f.warned(), ["invalid"]);
}
