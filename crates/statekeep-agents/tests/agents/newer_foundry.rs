//! A directory that a newer Foundry owns, and the rules that it added.

use serde_json::{Value, json};
use statekeep::{Code, Level, Sandbox};

use crate::workshop::{Workshop, agent, pipeline, places, refused, with, write};

#[test]
fn a_reset_leaves_its_builtins_alone() {
    let shipped =
        |name| with(with(agent(name), "builtin", json!(true)), "toolProfile", json!("read-only"));
    let (sandbox, roster) =
        (Sandbox::new().unwrap(), json!([shipped("scout"), shipped("refiner")]));
    write(sandbox.home().join("data/roster.json"), roster.to_string());
    let shop = Workshop::open(sandbox);
    let id = shop.project("shop", json!({"ownRoster": true}));
    for agents in [shop.agents(None), shop.agents(Some(&id))] {
        assert!(refused(agents.reset(), Code::Conflict).message().contains("refiner"));
        refused(agents.reset_item("scout"), Code::Conflict);
        assert_eq!(Value::from(agents.list().unwrap()), roster);
    }
}

fn with_command(command: Value) -> Value {
    let mut pipeline = pipeline("audit", "scout");
    let phase =
        json!({"name": "run", "kind": "code", "description": "Runs it.", "command": command});
    pipeline["phases"].as_array_mut().unwrap().push(phase);
    pipeline
}

#[test]
fn what_it_refuses_is_not_saved() {
    let shop = Workshop::new();
    for (key, value) in [("toolProfile", json!("some")), ("inheritDefaults", json!("yes"))] {
        assert_eq!(places(shop.agents(None).save(&with(agent("a"), key, value))), [key]);
    }
    let commit = |from| with_command(json!({"builtin": "git_commit", "messageFrom": from}));
    for (pipeline, place) in [
        (with(pipeline("audit", "scout"), "phases.0.model", json!("")), "phases.0.model"),
        (with_command(json!({"ref": ""})), "phases.1.command.ref"),
        (commit("envelope:run.summary"), "phases.1.command.messageFrom"),
    ] {
        assert!(
            places(shop.pipelines(None).save(&pipeline)).contains(&place.to_owned()),
            "{place}"
        );
    }
    shop.pipelines(None).save(&commit("envelope:look.summary")).unwrap();

    let threshold =
        |share| shop.kit.patch_settings::<Value>(&json!({"compactionThreshold": share}));
    assert_eq!(places(threshold(0.96)), ["compactionThreshold"]);
    threshold(0.5).unwrap();
}

#[test]
fn an_empty_word_is_a_warning() {
    let (shop, make) = (Workshop::new(), json!({"argv": ["make", ""]}));
    let issues = shop.pipelines(None).validate(&with_command(make)).unwrap();
    assert_eq!((&*issues[0].place, issues[0].level), ("phases.1.command.argv.1", Level::Warning));
    shop.project("shop", json!({"commands": [{"name": "t", "argv": ["make", ""]}]}));
    assert!(shop.warnings().contains("commands.0.argv.1"));
}

#[test]
fn a_stored_violation_is_an_issue_and_blocks_no_other_change() {
    let (sandbox, stored) =
        (Sandbox::new().unwrap(), with(pipeline("audit", "scout"), "phases.0.model", json!("")));
    write(sandbox.home().join("data/pipelines.json"), json!([stored]).to_string());
    let shop = Workshop::open(sandbox);
    let pipelines = shop.pipelines(None);
    assert_eq!(pipelines.validate(&stored).unwrap()[0].level, Level::Error);
    pipelines.save(&pipeline("other", "scout")).unwrap();
    let renamed = with(stored, "name", json!("Renamed"));
    assert_eq!(pipelines.save(&renamed).unwrap(), renamed);
    let worse = with(renamed, "phases.0.toolProfile", json!("some"));
    refused(pipelines.save(&worse), Code::Invalid);
}
