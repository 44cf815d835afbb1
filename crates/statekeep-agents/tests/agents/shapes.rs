use serde_json::{Value, json};
use statekeep::{Code, Level};

use crate::workshop::{ABSENT, Workshop, agent, pipeline, places, refused, with, write};

#[test]
fn each_field_of_an_agent_has_its_rule() {
    let shop = Workshop::new();
    let field = |name: &str, kind: &str| json!([{"name": name, "type": kind, "required": true}]);
    for (key, good, bad, place) in [
        ("name", json!("a1_b-c"), json!("Auditor"), "name"),
        ("name", json!("a"), json!(ABSENT), "name"),
        ("purpose", json!("x"), json!(" "), "purpose"),
        ("reasoningEffort", json!("max"), json!("huge"), "reasoningEffort"),
        ("writes", json!(null), json!(ABSENT), "writes"),
        ("writes", json!(["a..b", "app/[id]/", "**/*.md"]), json!(["a", "a/../b"]), "writes.1"),
        ("writes", json!(["./src"]), json!(["/etc"]), "writes.0"),
        ("writes", json!(["*.{ts,js}"]), json!(["src/["]), "writes.0"),
        ("envelope", json!("issue"), json!("poem"), "envelope"),
        ("color", json!("#aBc123"), json!("#abc"), "color"),
        (
            "customFields",
            field("risk_2", "string[]"),
            field("riskScore", "number"),
            "customFields.0.name",
        ),
        ("customFields", json!([]), field("risk", "date"), "customFields.0.type"),
        ("tools", json!(["read"]), json!("read"), "tools"),
    ] {
        shop.agents(None).save(&with(agent("auditor"), key, good)).unwrap();
        assert_eq!(places(shop.agents(None).save(&with(agent("auditor"), key, bad))), [place]);
    }
    assert_eq!(places(shop.agents(None).save(&json!([]))), [""]);
}

#[test]
fn each_field_of_a_pipeline_has_its_rule() {
    let shop = Workshop::new();
    for (path, good, bad, within) in [
        ("id", json!("a-1"), json!("a_1"), ""),
        ("description", json!("x"), json!(""), ""),
        ("isolation", json!(false), json!(null), ""),
        ("acceptance.kind", json!("last_phase_pass"), json!("luck"), ""),
        (
            "acceptance",
            json!({"kind": "all_phases_pass"}),
            json!({"kind": "phase_flag", "phase": "look"}),
            ".flag",
        ),
        ("phases", pipeline("a", "scout")["phases"].take(), json!([]), ""),
        ("phases.0.name", json!("a_1"), json!("a-1"), ""),
        ("phases.0.kind", json!("engineer"), json!("robot"), ""),
        ("phases.0.description", json!("x"), json!(ABSENT), ""),
        ("phases.0.envelope", json!("brief"), json!("poem"), ""),
        ("phases.0.gates", json!([{"gate": "json_parses", "x": 1}]), json!([7]), ".0"),
        ("phases.0.prompt", json!({"template": "user", "inputs": []}), json!({}), ".inputs"),
        ("phases.0.command", json!({"argv": ["ls", ""]}), json!({"ref": "a", "argv": ["ls"]}), ""),
        (
            "phases.0.command",
            json!({"builtin": "git_status"}),
            json!({"builtin": "git_push"}),
            ".builtin",
        ),
        ("phases.0.retries", json!(5.0), json!(6), ""),
        ("phases.0.feedbackRetries", json!(0), json!("1"), ""),
        ("phases.0.timeoutMs", json!(1000), json!(999), ""),
    ] {
        let changed = |value| with(pipeline("audit", "scout"), path, value);
        shop.pipelines(None).save(&changed(good)).unwrap();
        assert_eq!(places(shop.pipelines(None).save(&changed(bad))), [format!("{path}{within}")]);
    }
}

#[test]
fn an_envelope_may_be_one_that_the_user_defined() {
    let shop = Workshop::new();
    let rater = with(agent("rater"), "envelope", json!("risk"));
    refused(shop.agents(None).save(&rater), Code::Invalid);
    write(shop.path("envelopes.json"), r#"[{"name": "risk", "fields": []}]"#);
    shop.agents(None).save(&rater).unwrap();
}

#[test]
fn a_custom_field_that_would_be_ignored_is_a_warning() {
    let fields = json!([{"name": "approved", "type": "string", "required": true}]);
    let issues =
        Workshop::new().agents(None).validate(&with(agent("a"), "customFields", fields)).unwrap();
    assert_eq!(
        (issues[0].level, issues[0].place.as_str()),
        (Level::Warning, "customFields.0.name")
    );
}

#[test]
fn the_shapes_bind_the_stores_own_writers() {
    let shop = Workshop::new();
    let store = shop.kit.store();
    let set = |name: &str, path: &str| store.document::<Value>(name).unwrap().set(path, &-1);
    assert_eq!(places(set("settings", "gateRetries")), ["gateRetries"]);
    assert_eq!(places(set("pipelines", "0.phases.0.retries")), ["phases.0.retries"]);

    let scoped = store.collection::<Value>("roster").unwrap().scope("any").unwrap();
    assert_eq!(places(scoped.save(&with(agent("a"), "color", json!("red")))), ["color"]);
    let envelopes = store.collection::<Value>("envelopes").unwrap();
    assert_eq!(places(envelopes.save(&json!({"name": "risk"}))), ["fields"]);
}
