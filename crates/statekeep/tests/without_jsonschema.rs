//! A build without the `jsonschema` feature refuses a schema, and never skips one.
#![cfg(not(feature = "jsonschema"))]
#![allow(clippy::disallowed_methods)]

use serde_json::{Value, json};
use statekeep::{App, Code, Error, Level, Sandbox};

fn app(sandbox: &Sandbox, mut manifest: Value) -> App {
    manifest["name"] = json!("demo");
    sandbox.app(App::from_manifest(&manifest.to_string()).unwrap())
}

#[track_caller]
fn assert_names_the_feature(error: Option<Error>) {
    let error = error.expect("a refusal");
    assert_eq!(error.code(), Code::Invalid, "{error}");
    assert!(error.hint().unwrap().contains("`jsonschema` feature"), "{error}");
}

#[test]
fn a_manifest_with_a_schema_opens_no_store() {
    for kind in ["documents", "collections", "logs"] {
        let sandbox = Sandbox::new().unwrap();
        let app = app(&sandbox, json!({kind: {"a": {"schema": {}}}}));
        assert_names_the_feature(app.open().err());
        assert!(!app.paths().unwrap().data.path.exists(), "{kind}");
    }
}

#[test]
fn a_reader_is_told_that_it_cannot_validate() {
    let sandbox = Sandbox::new().unwrap();
    let store = app(&sandbox, json!({})).open().unwrap();
    store.document("doc").unwrap().put(&json!({"n": 1})).unwrap();
    store.log("log").unwrap().append(&json!({"n": 1})).unwrap();
    assert_eq!(store.document::<Value>("doc").unwrap().get().unwrap(), json!({"n": 1}));

    let rules = json!({"documents": {"doc": {"schema": {}}}, "logs": {"log": {"schema": {}}}});
    let strict = app(&sandbox, rules);
    let store = strict.inspect().unwrap();
    assert_names_the_feature(store.document::<Value>("doc").unwrap().get().err());
    let report = store.log::<Value>("log").unwrap().verify().unwrap();
    assert!(report.problems[0].message.contains("cannot check"), "{report:?}");
    let is_told = |check: &statekeep::Check| check.message.contains("cannot check");
    assert!(strict.doctor().iter().any(|check| check.level == Level::Warning && is_told(check)));
}
