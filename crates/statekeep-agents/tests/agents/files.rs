//! Files that another release wrote, and files that are ruined.

use std::fs;

use serde_json::{Value, json};
use statekeep::Sandbox;
use statekeep_agents::Settings;

use crate::workshop::{Workshop, agent, keys, pipeline, with, write};

/// A directory as the newer Foundry leaves it: other built-ins, and unknown keys at every depth.
fn newer_files() -> [(&'static str, String); 3] {
    let field = json!([{"name": "risk", "type": "number", "required": false, "unit": "%"}]);
    let mut refiner = with(agent("refiner"), "customFields", field);
    (refiner["builtin"], refiner["toolProfile"]) = (json!(true), json!("read-only"));
    let mut refine = pipeline("refine", "refiner");
    for (path, value) in [
        ("builtin", json!(true)),
        ("canvas", json!({"nodes": {"look": {"x": 1.5}}})),
        ("acceptance.note", json!("n")),
        ("phases.0.gates", json!([{"gate": "disapproval_halts", "since": 2}])),
        ("phases.0.prompt.tone", json!("dry")),
        ("phases.0.retries", json!(2.0)),
        ("phases.0.heal", json!(true)),
    ] {
        refine = with(refine, path, value);
    }
    let settings =
        json!({"helperModel": "inherit", "engineerName": "Ada", "notifications": {"sound": 1}});
    [
        ("roster.json", json!([refiner])),
        ("pipelines.json", json!([refine])),
        ("settings.json", settings),
    ]
    .map(|(name, value)| (name, format!("{value:#}\n")))
}

#[test]
fn a_typed_edit_of_another_releases_files_changes_only_its_own_bytes() {
    let sandbox = Sandbox::new().unwrap();
    newer_files()
        .iter()
        .for_each(|(name, text)| write(sandbox.home().join("data").join(name), text));
    let shop = Workshop::open(sandbox);

    let mut refiner = shop.kit.agents(None).get("refiner").unwrap();
    refiner.purpose = "Refines.".into();
    shop.kit.agents(None).save(&refiner).unwrap();
    let mut refine = shop.kit.pipelines(None).get("refine").unwrap();
    refine.phases[0].description = "Read some.".into();
    shop.kit.pipelines(None).save(&refine).unwrap();
    shop.kit.patch_settings::<Settings>(&json!({"engineerName": "Grace"})).unwrap();

    let edits = [("Looks.", "Refines."), ("Read it all.", "Read some."), ("Ada", "Grace")];
    for ((name, text), (old, new)) in newer_files().into_iter().zip(edits) {
        assert_eq!(shop.read(name), text.replace(old, new));
    }
    assert_eq!(shop.warnings(), "");
}

#[test]
fn a_ruined_file_stops_nothing_and_its_bytes_are_kept() {
    let names = ["settings.json", "projects.json", "roster.json", "pipelines.json"];
    for ruin in ["{oops", "", "7"] {
        let mut shop = Workshop::new();
        names.iter().chain(&["envelopes.json"]).for_each(|name| write(shop.path(name), ruin));
        shop = shop.reopen();
        assert_eq!(keys(shop.agents(None).list()).len(), 5);
        assert!(shop.warnings().contains("damaged"));

        shop.kit.patch_settings::<Settings>(&json!({"onboarded": true})).unwrap();
        shop.project("shop", json!({}));
        shop.agents(None).save(&agent("auditor")).unwrap();
        shop.pipelines(None).save(&pipeline("audit", "auditor")).unwrap();

        assert!(shop.read("settings.json").contains("pollCadenceMs"));
        for name in names {
            let kept = shop.kit.store().document::<Value>(name).unwrap().quarantined().unwrap();
            assert_eq!(fs::read_to_string(&kept[0].path).unwrap(), ruin, "{name}");
        }
    }
}

#[test]
fn a_bad_item_can_be_seen_and_mended_and_blocks_no_other() {
    let shop = Workshop::new();
    let bad = with(agent("bad"), "writes", json!("src"));
    write(shop.path("roster.json"), json!([7, bad]).to_string());
    assert_eq!(shop.agents(None).get("bad").unwrap(), bad);
    assert_eq!(shop.kit.agents(None).list().unwrap().len(), 5);

    shop.agents(None).save(&agent("good")).unwrap();
    shop.agents(None).save(&agent("bad")).unwrap();
    assert_eq!(shop.kit.agents(None).list().unwrap().len(), 7);
    assert!(shop.read("roster.json").starts_with("[7,"));
}
