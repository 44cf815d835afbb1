//! The agents kit's commands. Its rules are tested in its own crate.

use serde_json::{Value, json};

use crate::harness::{Ran, Shell};

fn shell() -> Shell {
    Shell::with_manifest(json!({"name": "demo", "kits": ["agents"]}))
}

fn feed(shell: &Shell, args: &[&str], input: Value) -> Ran {
    shell.feed(&[&["--json"], args].concat(), input.to_string())
}

fn add_project(shell: &Shell) -> String {
    let mut git = std::process::Command::new("git");
    git.args(["init", "--quiet", "shop"]).current_dir(shell.cwd()).env_remove("GIT_DIR");
    assert!(git.env("HOME", shell.home()).status().unwrap().success());
    shell.json(&["project", "add", "shop"]).ok().value()["id"].as_str().unwrap().to_owned()
}

#[test]
fn reading_creates_nothing_and_neither_does_a_command_without_the_kit() {
    let shell = shell();
    assert_eq!(shell.json(&["agent", "list"]).ok().value().as_array().unwrap().len(), 5);
    assert_eq!(shell.run(&["settings", "get", "notifications.failed"]).ok().stdout, "true\n");
    shell.json(&["--app", "demo", "agent", "reset"]).refused(3, "invalid");
    assert!(!shell.data().exists());
}

#[test]
fn an_item_comes_back_in_its_own_order_and_spelling() {
    let shell = shell();
    let scout = shell.json(&["agent", "get", "scout"]).ok().stdout;
    let mine = scout.replacen(r#"{"name":"scout""#, r#"{"zoom":1.50,"name":"mine""#, 1);
    let mine = mine.replace(r#","builtin":true"#, "");
    shell.write("mine.json", format!("// hand-written\n{mine}"));

    let saved = shell.run(&["agent", "save", "mine.json"]).ok();
    assert!(saved.stdout.is_empty() && saved.stderr.contains("roster.json"));
    assert_eq!(shell.json(&["agent", "get", "mine"]).ok().stdout, mine);
}

#[test]
fn the_shape_rules_bind_doc_and_item_and_the_stores_own_manifest() {
    let mut shell = shell();
    shell.run(&["agent", "duplicate", "scout"]).ok();
    let error =
        feed(&shell, &["item", "save", "roster"], json!({"name": "bare"})).refused(3, "invalid");
    assert_eq!(error["issues"][0]["where"], "purpose");

    let data = shell.data();
    let set = ["--dir", data.to_str().unwrap(), "doc", "set", "settings", "gateRetries"];
    shell.unset("STATEKEEP_APP").json(&[&set[..], &["9"]].concat()).refused(3, "invalid");
    shell.json(&[&set[..], &["1"]].concat()).ok();
    assert!(shell.read(data.join("settings.json")).contains("pollCadenceMs"));
}

#[test]
fn validate_exits_with_1_only_for_an_error() {
    let shell = shell();
    let mut pipeline = shell.json(&["pipeline", "get", "plan-build-test"]).ok().value();
    let issues = feed(&shell, &["pipeline", "validate"], pipeline.clone()).ok().value();
    assert_eq!(issues["issues"][0]["where"], "phases[3] test");

    pipeline["phases"][0]["agent"] = json!("nobody");
    let told = shell.feed(&["pipeline", "validate"], pipeline.to_string()).exits(1);
    assert!(
        told.stdout.starts_with("error    phases[0] plan  the agent \"nobody\""),
        "{}",
        told.stdout
    );
}

#[test]
fn a_project_picks_the_scope_wherever_the_option_stands() {
    let shell = shell();
    let id = add_project(&shell);
    shell.json(&["pipeline", "remove", "plan", "--project", &id]).refused(4, "conflict");
    feed(&shell, &["project", "patch", "shop"], json!({"ownPipelines": true})).ok();
    shell.json(&["pipeline", "--project", "./shop", "remove", "plan"]).ok();

    shell.json(&["pipeline", "resolve", "plan", "--project", &id]).refused(1, "not_found");
    shell.json(&["pipeline", "resolve", "plan"]).refused(2, "usage");
    let phases = shell.json(&["pipeline", "dry-run", "plan", "--request", "--fast"]).ok().value();
    assert!(phases[0]["userPrompt"].as_str().unwrap().contains("--fast"));

    let checks = shell.json(&["doctor"]).exits(1).value()["checks"].take();
    assert!(
        checks
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["id"] == "projects" && it["level"] == "error")
    );
}

#[test]
fn a_pipeline_is_drawn_with_its_gates_and_feedback_edges() {
    let shell = shell();
    let gates =
        json!(["json_parses", {"gate": "command_passes", "config": {"argv": ["make", "lint"]}}]);
    let pipeline = json!({
        "id": "mine", "name": "Mine", "description": "Loops \u{1b}twice.",
        "acceptance": {"kind": "phase_flag", "phase": "test", "flag": "passed"},
        "phases": [
            {"name": "plan", "kind": "agent", "agent": "planner"},
            {"name": "build", "kind": "agent", "agent": "builder", "gates": gates},
            {"name": "test", "kind": "code", "command": {"argv": ["make", "test"]}, "feedbackTo": "build"},
            {"name": "ask", "kind": "engineer", "question": "Ship it?", "feedbackTo": "plan"},
        ],
    });
    shell.write(shell.data().join("pipelines.json"), json!([pipeline]).to_string());

    let drawn = shell.run(&["pipeline", "get", "mine"]).ok().stdout;
    assert!(!drawn.contains('\u{1b}'));
    let expected = "\
┌──>  plan   agent     planner
│┌─>  build  agent     builder
││                     gates: json_parses, command_passes (make lint)
│└──  test   code      make test
│                      a failure goes back to: build
└───  ask    engineer  Ship it?
                       a failure goes back to: plan

Accepted when test has passed.
";
    assert_eq!(drawn.split_once("\n\n").unwrap().1, expected);
}
