use serde_json::{Value, json};
use statekeep::manifest::{DocumentRules, Manifest};
use statekeep::{Code, Sandbox};
use statekeep_agents::{Envelope, Field, FieldType};

use crate::workshop::{ABSENT, Workshop, places, refused, with, write};

/// Whether a JSON Schema validator accepts `value`.
fn fits(schema: &Value, value: &Value) -> bool {
    let sandbox = Sandbox::new().unwrap();
    let manifest = Manifest::new("demo").document("reply", DocumentRules::new().schema(schema));
    let store = sandbox.app(manifest.build().unwrap()).open().unwrap();
    store.document("reply").unwrap().put(value).is_ok()
}

#[test]
fn each_kinds_example_passes_its_own_parser_and_schema() {
    let shop = Workshop::new();
    let risk =
        json!({"name": "risk", "fields": [{"name": "score", "type": "number", "required": true}]});
    write(shop.path("envelopes.json"), json!([risk]).to_string());
    let kinds = [
        ("generic", ""),
        ("plan", "commit_message"),
        ("build", "changed_files commit_message"),
        ("scout", "findings"),
        ("review", "approved findings blocking"),
        ("document", "document_path documented_files"),
        ("brief", "improved_request constraints acceptance_criteria"),
        ("pr", "title body"),
        ("issue", "title body labels"),
        ("risk", "score"),
    ];
    assert_eq!(shop.kit.envelope_kinds().unwrap(), kinds.map(|(kind, _)| kind));
    for (kind, own) in kinds {
        let envelope = shop.kit.envelope(kind, &[Field::new("tags", FieldType::Strings)]).unwrap();
        let example = envelope.example();
        let names: Vec<_> = example.lines().filter_map(|line| line.split('"').nth(1)).collect();
        let expected = format!("status summary artifacts notes_for_next_agent {own} tags");
        assert_eq!(names, expected.split_whitespace().collect::<Vec<_>>());
        assert!(fits(&envelope.schema(), &envelope.parse(&example).unwrap()), "{kind}");
    }
    refused(shop.kit.envelope("poem", &[]), Code::NotFound);
}

#[test]
fn the_parser_and_the_schema_refuse_the_same_replies() {
    let envelope = Envelope::new("review", &[Field::new("risk", FieldType::Number)], &[]).unwrap();
    let example = envelope.parse(&envelope.example()).unwrap();
    for (path, value, is_fine) in [
        ("blocking", json!(ABSENT), true),
        ("mood", json!("good"), true),
        ("status", json!("done"), false),
        ("approved", json!(ABSENT), false),
        ("findings.0.met", json!("yes"), false),
        ("artifacts", json!(null), false),
        ("risk", json!("3"), false),
    ] {
        let reply = with(example.clone(), path, value);
        assert_eq!(fits(&envelope.schema(), &reply), is_fine, "{path}");
        match envelope.parse(&reply.to_string()) {
            parsed if is_fine => assert_eq!(parsed.unwrap(), reply),
            parsed => assert_eq!(places(parsed), [path]),
        }
    }
}

#[test]
fn the_envelope_is_the_last_report_among_prose() {
    let envelope = Envelope::new("generic", &[], &[]).unwrap();
    let reply = r#"In `fn f() { é }` I first got {"status": "fail", "summary": "early"}.
        ```json
        {"status": "success", "summary": "a } brace", "inner": {"status": "fail"}}
        ```
        The config is now {"debug": true}."#;
    assert_eq!(envelope.parse(reply).unwrap()["summary"], "a } brace");
    assert_eq!(places(envelope.parse(r#"{"summary": "x"}"#)), ["status"]);
    refused(envelope.parse("All done {really"), Code::Invalid);
}
