//! The file commands, and files in a commit.

use std::fs;

use serde_json::json;

use crate::harness::Shell;

fn shell() -> Shell {
    Shell::with_manifest(json!({"name": "demo", "files": ["attachments/**"], "secrets": ["*.key"]}))
}

#[test]
fn any_bytes_come_back_as_they_went_in() {
    let shell = shell();
    let bytes: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
    shell.feed(&["file", "put", "images/a.png"], &bytes).ok();
    assert!(fs::read(shell.data().join("images/a.png")).unwrap() == bytes);
    let printed = shell.command(&["--json", "file", "get", "images/a.png"]).output().unwrap();
    assert!(printed.status.success() && printed.stdout == bytes);

    shell.write("package.json", "not JSON");
    shell.run(&["file", "put", "attachments/package.json", "package.json"]).ok();
    let listed = shell.json(&["file", "list", "attachments/*"]).ok().value();
    assert_eq!(
        [&listed[0]["name"], &listed[0]["bytes"]],
        [&json!("attachments/package.json"), &json!(8)]
    );
    assert!(shell.run(&["file", "list"]).ok().stdout.contains("images/a.png"));
}

#[test]
fn a_file_has_revisions_and_can_be_renamed_and_copied() {
    let shell = shell();
    let first = shell.feed(&["--json", "file", "put", "a.md"], "one").ok().value();
    let first = first["revision"].as_str().unwrap();
    shell.feed(&["file", "put", "a.md", "--if-revision", first], "two").ok();
    shell.json(&["file", "remove", "a.md", "--if-revision", first]).refused(4, "conflict");
    assert_eq!(shell.json(&["file", "history", "a.md"]).ok().value()[1]["revision"], first);
    shell.run(&["file", "undo", "a.md"]).ok();

    let renamed = shell.json(&["file", "rename", "a.md", "b.md"]).ok().value();
    assert_eq!(renamed, json!({"from": "a.md", "to": "b.md"}));
    shell.run(&["file", "copy", "b.md", "c.md"]).ok();
    shell.json(&["file", "copy", "b.md", "c.md"]).refused(4, "exists");
    shell.run(&["file", "remove", "b.md"]).ok();
    assert_eq!(shell.run(&["file", "get", "c.md"]).ok().stdout, "one");
    for gone in ["a.md", "b.md"] {
        shell.json(&["file", "get", gone]).refused(1, "not_found");
    }
}

#[test]
fn a_document_can_be_renamed_and_copied() {
    let shell = shell();
    shell.run(&["doc", "set", "a", "n", "1"]).ok();
    let renamed = shell.json(&["doc", "rename", "a", "b"]).ok().value();
    assert_eq!(renamed, json!({"from": "a.json", "to": "b.json"}));
    shell.run(&["doc", "copy", "b", "c"]).ok();
    shell.json(&["doc", "rename", "b", "c"]).refused(4, "exists");
    shell.json(&["doc", "copy", "a", "d"]).refused(1, "not_found");
    assert_eq!(shell.json(&["doc", "get", "c"]).ok().value(), json!({"n": 1}));
}

#[test]
fn bad_input_changes_nothing() {
    let shell = shell();
    shell.json(&["file", "put", "../a"]).refused(3, "invalid");
    shell.json(&["file", "put", "a", "missing"]).refused(1, "not_found");
    shell.json(&["file", "history", "typo"]).refused(1, "not_found");
    for group in ["doc", "log", "file"] {
        shell.json(&[group, "rename", "typo", "b"]).refused(1, "not_found");
    }
    let bad_base64 = r#"[{"op": "put", "file": "a", "base64": "%"}]"#;
    shell.feed(&["--json", "commit"], bad_base64).refused(3, "invalid");
    shell.feed(&["--json", "commit", "--once", ""], "[]").refused(3, "invalid");
    assert!(!shell.data().exists());

    for name in ["s.json", "l.jsonl"] {
        shell.feed(&["--json", "file", "put", name], "{}").refused(3, "invalid");
        assert!(!shell.data().join(name).exists());
    }
    let secret = r#"[{"op": "put", "file": "a.key", "text": "x"}]"#;
    shell.feed(&["--json", "commit"], secret).refused(3, "invalid");
}

#[test]
fn a_commit_with_a_key_is_applied_once() {
    let shell = shell();
    let commit = |text: &str| {
        let operations = json!([
            {"op": "increment", "doc": "stock", "path": "/sold", "by": 1},
            {"op": "put", "file": "receipt.txt", "text": text},
        ]);
        shell.feed(&["--json", "commit", "--once", "order-1"], operations.to_string())
    };
    let replayed = ["tea", "tea"].map(|text| commit(text).ok().value()["replayed"].clone());
    assert_eq!(replayed, [false, true]);
    commit("coffee").refused(4, "id_conflict");
    assert_eq!(shell.json(&["doc", "get", "stock", "sold"]).ok().value(), 1);
    assert_eq!(shell.read(shell.data().join("receipt.txt")), "tea");
}
