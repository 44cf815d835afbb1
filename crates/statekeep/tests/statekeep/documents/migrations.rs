//! Migrations as data and as functions.

use serde_json::{Value, json};
use statekeep::{App, Code, Error};

use super::fixture::{Fixture, app, refused};

fn rename() -> Value {
    json!([{"op": "move", "from": "/colour", "path": "/theme"}])
}

fn with_function(
    step: impl Fn(&mut Value) -> statekeep::Result<()> + Send + Sync + 'static,
) -> App {
    let app = app(json!({"documents": {"s": {"migrations": [rename(), "function"]}}}));
    app.with_migration("s", 1, step).unwrap()
}

#[test]
fn a_read_migrates_in_memory_and_the_next_write_stores_it() {
    let f = Fixture::of(with_function(|value| {
        value["size"] = json!(value["size"].as_u64().unwrap_or(0) * 2);
        Ok(())
    }));
    let text = "{\n  // mine\n  \"size\": 2,\n  \"v\": 1.10,\n  \"colour\": \"red\"\n}\n";
    f.type_in(text);
    let migrated = json!({"size": 4, "v": 1.1, "theme": "red", "$version": 2});
    assert_eq!((f.doc().get().unwrap(), f.text().as_str()), (migrated, text));
    f.doc().set("x", &1).unwrap();
    f.doc().set("x", &2).unwrap();
    assert!(f.text().starts_with("{\n  // mine\n  \"size\": 4,\n  \"v\": 1.10,\n"), "{}", f.text());
    assert_eq!(f.doc_afresh().get_at::<u32>("size").unwrap(), Some(4));
}

// Fault 29: whichever write makes the file.
#[test]
fn a_new_document_runs_no_migration() {
    let f = Fixture::of(with_function(|_| panic!("a migration ran")));
    let writes: [&dyn Fn() -> statekeep::Result<_>; 4] = [
        &|| f.doc().set("colour", "red"),
        &|| f.doc().put(&json!({"colour": "red"})),
        &|| f.doc().put_text(br#"{"colour": "red"}"#),
        &|| f.doc().update(|value| value["colour"] = json!("red")),
    ];
    for write in writes {
        write().unwrap();
        assert_eq!(f.doc_afresh().get().unwrap(), json!({"colour": "red", "$version": 2}));
        f.doc().remove().unwrap();
    }
}

#[test]
fn no_edit_loses_the_version_or_trips_a_strict_schema() {
    let schema = json!({"properties": {"colour": {}}, "additionalProperties": false});
    let f = Fixture::declaring(
        json!({"migrations": [rename()], "version_field": "v", "schema": schema}),
    );
    f.doc().set("colour", "red").unwrap();
    assert!(!f.doc().put(&json!({"colour": "red"})).unwrap().changed);
    f.doc().unset("v").unwrap();
    refused(Code::TooNew, f.doc().set("v", &2));
    refused(Code::Invalid, f.doc().put(&json!([])));
    assert_eq!((f.stored(), f.warned()), (json!({"colour": "red", "v": 1}), vec![]));
}

#[test]
fn a_step_that_fails_changes_nothing() {
    let f = Fixture::of(with_function(|_| Err(Error::new(Code::Io, "no luck"))));
    f.type_in(r#"{"colour": "red"}"#);
    assert!(refused(Code::Invalid, f.doc().get()).message().contains("migration 2"));
    refused(Code::Invalid, f.doc().set("x", &1));
    assert_eq!(f.text(), r#"{"colour": "red"}"#);
}

#[test]
fn a_newer_version_is_read_and_never_written() {
    let f = Fixture::declaring(json!({"migrations": [rename()]}));
    let old = f.doc().set("a", &1).unwrap().revision.unwrap();
    f.type_in(r#"{"colour": "red", "$version": 2}"#);
    assert_eq!(f.doc().get().unwrap()["colour"], "red");
    let doc = f.doc();
    for write in [doc.set("x", &1), doc.put(&json!({})), doc.remove(), doc.revert(old), doc.undo()]
    {
        refused(Code::TooNew, write);
    }
}

#[test]
fn a_version_that_is_no_number_runs_nothing() {
    let f = Fixture::declaring(json!({"migrations": [rename()]}));
    f.type_in(r#"{"colour": "red", "$version": "1.2"}"#);
    assert_eq!((&f.doc().get().unwrap()["colour"], f.warned()), (&json!("red"), vec!["invalid"]));
    refused(Code::Invalid, f.doc().set("x", &1));
}

#[test]
fn only_the_app_writes_a_document_whose_pending_step_is_code() {
    let f = Fixture::of(with_function(|_| Ok(())));
    let bare = f.sandbox.app(App::load("demo").unwrap()).open().unwrap();
    let bare = bare.document::<Value>("s").unwrap();
    f.type_in(r#"{"colour": "red"}"#);
    assert_eq!(bare.get().unwrap()["theme"], "red");
    refused(Code::TooNew, bare.set("x", &1));
    f.doc().set("x", &1).unwrap();
    bare.set("x", &2).unwrap();
}

#[test]
fn a_collection_migrates_item_by_item() {
    let list = json!({"key": "id", "builtins": [{"id": "b"}], "migrations": [rename()]});
    let f = Fixture::of(app(json!({"collections": {"s": list}})));
    f.type_in(r#"[{"id": "a", "colour": 1}]"#);
    f.store.collection("s").unwrap().save(&json!({"id": "c", "colour": 2})).unwrap();
    let expected = json!([
        {"id": "a", "theme": 1, "$version": 1},
        {"id": "b", "builtin": true, "$version": 1},
        {"id": "c", "colour": 2, "$version": 1},
    ]);
    assert_eq!(f.stored(), expected);
}

#[test]
fn a_renamed_document_is_still_migrated() {
    let f = Fixture::declaring(json!({"migrations": [rename()]}));
    f.type_in(r#"{"colour": "red"}"#);
    f.doc().rename("saved").unwrap();
    f.store.document::<Value>("saved").unwrap().rename("s").unwrap();
    assert_eq!(f.doc().get().unwrap()["theme"], "red");
}
