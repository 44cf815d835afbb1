//! A store of format 2 opens whole. `tests/fixtures/format-2` says how it was made.

use std::fs;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::harness::{Shell, fixture};

/// A shell that knows the app by its name alone, so the store's copy of the manifest rules.
fn unpacked(name: &str) -> Shell {
    let shell = Shell::new();
    shell.unpack(&format!("format-2/{name}"), shell.data());
    shell
}

/// Nothing may give a warning.
#[track_caller]
fn lines(shell: &Shell, command: &str) -> Vec<Value> {
    let ran = shell.json(&Vec::from_iter(command.split(' '))).ok();
    assert_eq!(ran.stderr, "", "{command}");
    serde_json::Deserializer::from_str(&ran.stdout).into_iter().map(Result::unwrap).collect()
}

fn message(n: u64) -> Value {
    json!({"id": format!("m{n}"), "text": format!("é {n:0100}")})
}

/// A key lasts for a day, so this gives the fixture's keys today's date.
fn renew_keys(shell: &Shell) {
    let folder = shell.data().join(".statekeep/once");
    let then = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let today = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86_400;
    shell.write(folder.join(format!("{today}.jsonl")), shell.read(then));
}

/// Reads all that the store holds, with or without the commit that was killed, then writes on.
fn check_whole(shell: &Shell, has_plan: bool, last_actions: &[&str]) {
    let value = |command| lines(shell, command).remove(0);
    let each =
        |items: &[Value], key: &str| Value::from_iter(items.iter().map(|it| it[key].clone()));
    let text = |name: &str| shell.read(shell.data().join(name));

    assert_eq!(value("status")["id"], "mars");
    assert_eq!(value("verify")["problems"], json!([]));
    let actions = [&["rename", "delete", "replace", "erase"], last_actions].concat();
    assert_eq!(each(&lines(shell, "audit"), "action"), json!(actions));

    // The manifest's copy has the layers, and the format of a name without an ending.
    shell.write("demo.toml", "deny = ['curl']\n");
    assert_eq!(value("doc get settings.toml"), json!({"theme": "night", "deny": ["curl", "rm"]}));
    assert_eq!(value("doc get hostsrc"), json!({"home": "earth"}));
    assert_eq!(value("doc get agent"), json!({"model": "large"}));
    assert_eq!(value(if has_plan { "doc get view" } else { "doc get ui" }), json!({"size": 2}));
    assert_eq!(value("doc get world tick"), 1 + u64::from(has_plan));
    value("doc undo settings.toml");
    value("doc undo agent");
    assert_eq!(text("settings.toml"), "# mine\ntheme = \"day\"\ndeny = [\"rm\"]\n");
    assert_eq!(text("agent.yaml"), "# mine\nmodel: small\n");

    let mut files = vec!["MEMORY.md", "attachments/new.bin", "attachments/package.json"];
    files.retain(|name| has_plan || !name.ends_with(".bin"));
    assert_eq!(each(value("file list").as_array().unwrap(), "name"), json!(files));
    assert_eq!([text("MEMORY.md"), text("attachments/package.json")], ["two\n", "not JSON\n"]);
    value("file undo MEMORY.md");
    value("file undo gone.bin");
    assert_eq!([text("MEMORY.md"), text("gone.bin")], ["one\n", "\0\x01\x02"]);

    let mut edited = vec![message(1), json!({"id": "m3", "text": "edited, with [erased]"})];
    edited.extend((4..=6 - u64::from(has_plan)).map(message));
    assert_eq!(lines(shell, "log read chats/edited"), edited);
    assert_eq!(lines(shell, "log read chats/packed"), Vec::from_iter((1..=6).map(message)));
    assert_eq!(value("log get chats/packed m2"), message(2));
    let events = if has_plan { json!([1, 2]) } else { json!([1]) };
    assert_eq!(each(&lines(shell, "log read events"), "n"), events);
    assert_eq!(shell.data().join("chats/old.jsonl").exists(), !has_plan);
    let [packed] = &value("log list chats/packed* --details").as_array().unwrap().clone()[..]
    else {
        panic!("one log is packed")
    };
    assert_eq!((&packed["packed"], &packed["records"]), (&json!(true), &json!(6)));

    // An append unpacks the log into the segments that it had.
    assert_eq!(value(r#"log append chats/packed {"id":"m7"}"#)["appended"], 1);
    assert!(text("chats/packed.000001.jsonl").contains("\"m1\""));
    assert_eq!(value("verify")["problems"], json!([]));

    renew_keys(shell);
    let tick = r#"[{"op": "increment", "doc": "world", "path": "tick", "by": 1}]"#;
    let commit = |key| shell.feed(&["--json", "commit", "--once", key], tick);
    assert_eq!(commit("first").ok().value()["replayed"], true);
    assert_eq!(commit("second").status, if has_plan { 4 } else { 0 });
}

#[test]
fn a_closed_store_opens() {
    check_whole(&unpacked("closed.tar.zst"), false, &[]);
}

#[test]
fn a_crashed_store_finishes_its_plan() {
    let shell = unpacked("crashed.tar.zst");
    assert!(shell.data().join("ui.json5").exists());
    shell.run(&["status"]).ok();
    assert_eq!(shell.read(shell.data().join("attachments/new.bin")), "\0\x01\x02");
    assert!(!shell.data().join("ui.json5").exists());
    check_whole(&shell, true, &["remove", "delete"]);
}

#[test]
fn a_backup_is_restored() {
    let shell = Shell::new();
    shell.run(&["backup", "restore", &fixture("format-2/backup.tar.zst")]).ok();
    check_whole(&shell, false, &["restore"]);
}
