//! What earlier releases wrote opens whole. `tests/fixtures` says how it was made.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Shell, fixture};

/// A shell that knows the app by its name alone, so the store's copy of the manifest rules.
fn unpacked(name: &str) -> Shell {
    let shell = Shell::new();
    shell.unpack(&format!("format-1/{name}"), shell.data());
    shell
}

fn event(tick: u64) -> Value {
    json!({"id": format!("e{tick}"), "text": format!("é {tick:0100}")})
}

/// Reads all that the store holds, then writes on. Nothing may give a warning.
fn check_whole(shell: &Shell, ticks: u64, actions: &[&str]) {
    let run = |args: &[&str]| {
        let ran = shell.json(args).ok();
        assert_eq!(ran.stderr, "", "{args:?}");
        ran
    };
    let value = |args: &[&str]| run(args).value();
    let lines = |args: &[&str]| -> Vec<Value> {
        run(args).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let each =
        |items: &[Value], key: &str| Value::from_iter(items.iter().map(|it| it[key].clone()));
    let file = |name: &str| -> PathBuf { shell.data().join(name) };

    let status = value(&["status"]);
    assert_eq!([&status["app"], &status["id"], &status["state"]], ["demo", "earth", "active"]);
    assert_eq!(value(&["verify"])["problems"], json!([]));
    assert_eq!(value(&["doc", "get", "settings"]), json!({"theme": "dusk", "size": 12}));
    assert_eq!(value(&["doc", "get", "world", "tick"]), ticks);
    assert_eq!(value(&["doc", "get", "chats/index", "last"]), ticks);
    assert_eq!(lines(&["log", "read", "events"]), Vec::from_iter((1..=ticks).map(event)));
    assert!(shell.read(file("events.000001.jsonl")).contains("\"e1\""));
    assert_eq!(value(&["log", "get", "events", "e1"]), event(1));
    assert_eq!(each(&lines(&["log", "read", "chats/first"]), "text"), json!(["hello", "again"]));
    assert_eq!(shell.read(file("notes.txt")), "another program wrote this\n");
    let audit = lines(&["audit"]);
    assert_eq!((each(&audit, "action"), &audit[0]["reason"]), (json!(actions), &json!("upgrade")));

    // The built-in that was removed stays away, and history reaches back to the edit by hand.
    run(&["init"]);
    let themes = value(&["item", "list", "themes"]);
    assert_eq!(each(themes.as_array().unwrap(), "name"), json!(["day", "dusk"]));
    for theme in ["night", "day"] {
        run(&["doc", "undo", "settings"]);
        let expected = format!("{{\n  // mine\n  \"theme\": \"{theme}\"\n}}\n");
        assert_eq!(shell.read(file("settings.json")), expected);
    }
    for (tick, duplicates) in [(1, 1), (ticks, 1), (ticks + 1, 0)] {
        let appended = value(&["log", "append", "events", &event(tick).to_string()]);
        assert_eq!(appended["duplicates"], duplicates, "{tick}");
    }
    assert_eq!(value(&["verify"])["problems"], json!([]));

    // The store remembers what it wrote in a sealed segment, and which files are its own.
    shell.write(file("events.000001.jsonl"), format!("{}\n", event(1)));
    assert_eq!(shell.json(&["verify"]).exits(1).value()["problems"][0]["code"], "shortened");
    shell.run(&["hold"]).ok();
    shell.run(&["purge", "--confirm", "earth"]).ok();
    assert!(!file("chats").exists() && file("notes.txt").exists());
}

#[test]
fn a_closed_store_of_format_1_opens() {
    check_whole(&unpacked("closed.tar.zst"), 6, &["hold", "resume"]);
}

#[test]
fn a_crashed_store_of_format_1_finishes_its_commit() {
    let shell = unpacked("crashed.tar.zst");
    assert!(!shell.read(shell.data().join("events.jsonl")).contains("e7"));
    shell.run(&["status"]).ok();
    check_whole(&shell, 7, &["hold", "resume"]);
}

#[test]
fn a_backup_of_format_1_is_restored_with_its_credentials() {
    let shell = Shell::new();
    shell.run(&["backup", "restore", &fixture("format-1/backup.tar.zst")]).ok();
    shell.write("phrase", "format 1\n");
    let credentials = fixture("format-1/credentials.age");
    shell
        .run(&["backup", "credentials", "restore", &credentials, "--passphrase-file", "phrase"])
        .ok();
    assert_eq!(shell.run(&["doc", "get", "auth", "token"]).ok().value(), "example");
    check_whole(&shell, 6, &["hold", "resume", "restore", "restore"]);
}
