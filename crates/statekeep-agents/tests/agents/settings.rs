use serde_json::{Value, json};
use statekeep::{App, Code, Sandbox};
use statekeep_agents::{Kit, ReasoningEffort, Settings};

use crate::workshop::{Workshop, places, refused, write};

#[test]
fn a_new_file_holds_every_default() {
    let shop = Workshop::open(Sandbox::new().unwrap().with_var("USER", "ada"));
    assert!(!shop.path("settings.json").exists());
    shop.kit.patch_settings::<Value>(&json!({"notifications": {"failed": false}})).unwrap();

    let mut stored: Value = serde_json::from_str(&shop.read("settings.json")).unwrap();
    assert!(stored["droidPath"].take().as_str().unwrap().contains("droid"));
    let expected = json!({
        "droidPath": null, "engineerName": "ada", "defaultAutonomy": "medium",
        "defaultModel": "claude-opus-5", "defaultReasoningEffort": "medium", "pollCadenceMs": 500,
        "turnTimeoutMs": 1_200_000, "envelopeRetries": 3, "gateRetries": 2,
        "notifications": {"accepted": true, "rejected": true, "failed": false, "needsInput": true},
        "dockBadge": true, "appearance": "system", "retentionDays": null, "onboarded": false,
    });
    assert_eq!(stored, expected);
}

#[test]
fn a_patch_sets_null_and_writes_only_what_it_names() {
    let shop = Workshop::new();
    write(shop.path("settings.json"), r#"{"retentionDays": 30.0, "newer": {"a": 1.50}}"#);
    assert_eq!(shop.kit.settings::<Settings>().unwrap().retention_days, Some(30));

    let patch = json!({"retentionDays": null, "newer": {"b/c": 2}});
    let settings: Settings = shop.kit.patch_settings(&patch).unwrap();
    assert_eq!((settings.retention_days, settings.engineer_name.as_str()), (None, "engineer"));
    assert_eq!(
        shop.read("settings.json"),
        r#"{"retentionDays": null, "newer": {"a": 1.50, "b/c": 2}}"#
    );
    refused(shop.kit.setting::<Value>("newer.x"), Code::NotFound);
}

#[test]
fn each_setting_has_its_rule() {
    let shop = Workshop::new();
    for (key, good, bad) in [
        ("droidPath", json!("/bin/droid"), json!("")),
        ("engineerName", json!("é".repeat(80)), json!("é".repeat(81))),
        ("defaultAutonomy", json!("high"), json!("max")),
        ("defaultModel", json!("inherit"), json!(null)),
        ("defaultReasoningEffort", json!("xhigh"), json!("huge")),
        ("pollCadenceMs", json!(250), json!(249)),
        ("turnTimeoutMs", json!(3_600_000), json!(3_600_001)),
        ("envelopeRetries", json!(0), json!(-1)),
        ("gateRetries", json!(5), json!(1.5)),
        ("notifications", json!({}), json!(true)),
        ("dockBadge", json!(false), json!("no")),
        ("appearance", json!("dark"), json!("light")),
        ("retentionDays", json!(3650), json!(0)),
        ("onboarded", json!(true), json!(1)),
    ] {
        shop.kit.patch_settings::<Settings>(&json!({key: good})).unwrap();
        let before = shop.read("settings.json");
        assert_eq!(places(shop.kit.patch_settings::<Value>(&json!({key: bad}))), [key]);
        assert_eq!(shop.read("settings.json"), before);
    }
    let nested = json!({"notifications": {"failed": "no"}});
    assert_eq!(places(shop.kit.patch_settings::<Value>(&nested)), ["notifications.failed"]);
    refused(shop.kit.patch_settings::<Value>(&json!([])), Code::Invalid);
}

#[test]
fn one_bad_stored_value_is_a_warning_and_blocks_nothing() {
    let shop = Workshop::new();
    write(shop.path("settings.json"), r#"{"defaultReasoningEffort": "huge"}"#);
    let settings: Settings = shop.kit.patch_settings(&json!({"onboarded": true})).unwrap();
    assert_eq!(
        (settings.default_reasoning_effort, settings.onboarded),
        (ReasoningEffort::Medium, true)
    );
    assert!(shop.warnings().contains("defaultReasoningEffort"));
}

#[cfg(unix)]
#[test]
fn droid_is_looked_up_on_the_path_then_in_the_usual_folders() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new().unwrap();
    let (bin, npm) =
        (sandbox.home().join("bin/droid"), sandbox.home().join(".npm-global/bin/droid"));
    let mut shop = Workshop::open(sandbox.with_var("PATH", bin.parent().unwrap()));
    for (program, mode, found) in [(&npm, 0o755, &npm), (&bin, 0o644, &npm), (&bin, 0o755, &bin)] {
        write(program, "");
        std::fs::set_permissions(program, std::fs::Permissions::from_mode(mode)).unwrap();
        shop = shop.reopen();
        assert_eq!(shop.kit.setting::<String>("droidPath").unwrap(), found.to_str().unwrap());
    }
}

#[test]
fn the_kit_needs_a_manifest_that_lists_it_and_an_app_that_attached_it() {
    let sandbox = Sandbox::new().unwrap();
    let unlisted = statekeep_agents::attach(sandbox.app(App::new("demo").unwrap())).open().unwrap();
    assert!(refused(Kit::new(&unlisted), Code::Invalid).hint().unwrap().contains("kits"));
    assert!(!unlisted.dir().join("roster.json").exists());

    let unattached = sandbox.app(App::preset("foundry").unwrap()).open().unwrap();
    assert!(refused(Kit::new(&unattached), Code::Invalid).hint().unwrap().contains("attach"));
}
