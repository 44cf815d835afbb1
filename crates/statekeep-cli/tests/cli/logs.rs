//! The log commands.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::harness::Shell;

fn with_ids() -> Shell {
    Shell::with_manifest(
        json!({"name": "demo", "logs": {"l": {"id": "/id"}, "chats/*": {"id": "/id"}}}),
    )
}

#[test]
fn records_come_back_as_they_went_in() {
    let (shell, lines) =
        (with_ids(), "{\"id\": 7, \"v\":1.10}\n{\"id\":\"b\",\"t\":\"x\\ud83d\"}\n");
    let done = shell.feed(&["--json", "log", "append", "l"], lines).ok();
    assert_eq!(done.value(), json!({"appended": 2, "duplicates": 0}));
    assert_eq!(shell.run(&["log", "read", "l"]).ok().stdout, lines);
    assert_eq!(shell.run(&["log", "get", "l", "7"]).ok().stdout, "{\"id\": 7, \"v\":1.10}\n");
    assert_eq!(shell.run(&["log", "read", "l", "--where", "v>1", "--count"]).ok().stdout, "1\n");
    let first = shell.run(&["log", "read", "l", "--cursors", "--limit", "1"]).ok().value();
    let rest = shell.run(&["log", "read", "l", "--after", first["cursor"].as_str().unwrap()]).ok();
    assert_eq!(rest.stdout.lines().collect::<Vec<_>>(), lines.lines().skip(1).collect::<Vec<_>>());
    shell.json(&["log", "get", "l", "c"]).refused(1, "not_found");
    shell.json(&["log", "append", "l", r#"{"id":7}"#]).refused(4, "id_conflict");
}

#[test]
fn bad_input_does_not_even_create_the_store() {
    let shell = with_ids();
    shell.json(&["log", "append", "l", "[1]"]).refused(3, "invalid");
    shell.json(&["log", "append", "../l", "{}"]).refused(3, "invalid");
    assert_eq!(
        shell.feed(&["--json", "log", "append", "l"], "{}\n\n{\"a\"").refused(3, "invalid")["line"],
        3
    );
    for command in ["read", "verify", "prune", "repair", "remove"] {
        shell.json(&["log", command, "typo"]).refused(1, "not_found");
    }
    shell.json(&["purge", "--confirm", "x"]).refused(5, "identity_mismatch");
    assert_eq!(shell.run(&["log", "read", "l"]).ok().stdout, "");
    assert!(!shell.data().exists());
}

#[test]
fn a_hold_binds_a_running_writer_and_a_follower_sees_its_records() {
    let shell = Shell::new();
    let mut writer = shell.command(&["--json", "log", "append", "l", "--each"]).spawn().unwrap();
    let mut input = writer.stdin.take().unwrap();
    let mut answers = BufReader::new(writer.stdout.take().unwrap()).lines();
    writeln!(input, "{{\"n\":1}}").unwrap();
    answers.next().unwrap().unwrap();

    let mut follower =
        shell.command(&["log", "read", "l", "--follow", "--limit", "2"]).spawn().unwrap();
    let mut followed = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(followed.next().unwrap(), r#"{"n":1}"#);
    writeln!(input, "{{\"n\":2}}").unwrap();
    assert_eq!(followed.collect::<Vec<_>>(), [r#"{"n":2}"#]);
    assert!(follower.wait().unwrap().success());

    assert_eq!(shell.json(&["hold", "--reason", "upgrade"]).ok().value()["state"], "held");
    writeln!(input, "{{\"n\":3}}").unwrap();
    assert_eq!(writer.wait().unwrap().code(), Some(5));
    assert_eq!(shell.json(&["audit"]).ok().value()["reason"], "upgrade");
}

#[test]
fn damage_is_told_by_read_verify_and_doctor_until_it_is_repaired() {
    let shell = Shell::new();
    shell.write(shell.data().join("l.jsonl"), "{\"n\":1}\nnot json\n{\"n\":");
    assert_eq!(shell.json(&["log", "read", "l"]).ok().warnings(), ["damaged", "torn_tail"]);
    assert_eq!(shell.json(&["verify"]).exits(1).value()["problems"][0]["line"], 2);
    assert!(shell.run(&["doctor"]).exits(1).stdout.contains("statekeep log repair"));
    shell.run(&["log", "repair", "l"]).ok();
    assert_eq!(shell.run(&["log", "verify", "l"]).ok().stdout, "1 record, no problems\n");
}

#[cfg(unix)]
#[test]
fn many_logs_work_within_few_open_files() {
    let shell = with_ids();
    let append = |n| json!({"op": "append", "log": format!("chats/{n}"), "record": {"id": n}});
    let set = |n| json!({"op": "put", "doc": format!("notes/{n}"), "value": n});
    shell.write(
        "operations",
        json!((0..300).flat_map(|n| [append(n), set(n)]).collect::<Vec<_>>()).to_string(),
    );
    let limited = |words: &[&str]| {
        let script = [
            "run",
            "--",
            "sh",
            "-c",
            "ulimit -n 100 && exec \"$@\"",
            "sh",
            env!("CARGO_BIN_EXE_statekeep"),
        ];
        shell.run(&[&script[..], &["--json"], words].concat()).ok().value()
    };
    assert_eq!(limited(&["commit", "operations"])["appended"], 300);
    assert_eq!(limited(&["commit", "operations"])["replayed"], true);
    assert_eq!(limited(&["verify"])["records"], 300);
    assert_eq!(limited(&["log", "list"]).as_array().unwrap().len(), 300);
}

#[test]
fn a_foreign_line_in_the_audit_log_hides_no_entry() {
    let shell = Shell::new();
    shell.run(&["init"]).ok();
    shell.write(shell.data().join(".statekeep/audit.jsonl"), "{\"note\":1}\n");
    shell.run(&["hold"]).ok();
    let audit = shell.json(&["audit"]).ok();
    assert_eq!(audit.value()["action"], "hold");
    assert_eq!(audit.warnings(), ["invalid"]);
}

#[test]
fn records_are_replaced_and_deleted_in_a_copy_and_not_in_its_source() {
    let shell = with_ids();
    let lines = "{\"id\":7}\n{\"id\":\"b\"}\n{\"id\":\"c\",\"old\":true}\n";
    shell.feed(&["log", "append", "chats/a"], lines).ok();
    shell.run(&["log", "copy", "chats/a", "chats/b"]).ok();
    let renamed = shell.json(&["log", "rename", "chats/b", "chats/c"]).ok().value();
    assert_eq!(renamed, json!({"from": "chats/b.jsonl", "to": "chats/c.jsonl"}));
    shell.json(&["log", "rename", "chats/c", "chats/a"]).refused(4, "exists");

    let replaced = shell.json(&["log", "replace", "chats/c", "7", r#"{"id":7,"n":1.10}"#]).ok();
    assert_eq!(replaced.value(), json!({"replaced": 7}));
    shell.feed(&["log", "replace", "chats/c", "b"], "{\n\"id\":\"b\",\"n\":2}\n").ok();
    shell.json(&["log", "replace", "chats/c", "x", r#"{"id":"x"}"#]).refused(1, "not_found");
    shell.json(&["log", "delete", "chats/c"]).refused(2, "usage");
    let deleted = shell.json(&["log", "delete", "chats/c", "--where", "old=true"]).ok();
    assert_eq!(deleted.value(), json!({"deleted": 1}));

    let read = |name| shell.run(&["log", "read", name]).ok().stdout;
    assert_eq!(read("chats/c").replace(' ', ""), "{\"id\":7,\"n\":1.10}\n{\"id\":\"b\",\"n\":2}\n");
    assert_eq!(read("chats/a"), lines);
}

#[test]
fn a_search_shows_people_an_excerpt_that_cannot_steer_their_terminal() {
    let shell = Shell::new();
    let text = format!("{}\u{1b}[2J a Café\nnext {}", "é".repeat(50), "z".repeat(50));
    shell.run(&["log", "append", "chats/a", &json!({"text": text}).to_string()]).ok();
    let (before, after) = ("é".repeat(33), "z".repeat(34));
    let shown = format!("chats/a.jsonl: …{before}\\u001b[2J a Café\\nnext {after}…\n");
    assert_eq!(shell.run(&["log", "search", "CAFÉ"]).ok().stdout, shown);
    assert_eq!(
        shell.json(&["log", "search", "café", "chats/*"]).ok().value()["record"]["text"],
        text
    );
    assert_eq!(shell.run(&["log", "search", "tea"]).ok().stderr, "No matches.\n");
    assert_eq!(shell.json(&["log", "scan", "chat/*"]).exits(1).stdout, "");
    shell.json(&["log", "search", "a(", "--regex"]).refused(3, "invalid");
}

#[test]
fn an_erasure_that_did_nothing_says_why_and_never_prints_the_text() {
    let (shell, key) = (Shell::new(), "sk-0123456789");
    shell.write(shell.data().join("image.png"), format!("\0{key}"));
    let slip = shell.run(&["erase", "--env", key]).exits(1);
    assert!(slip.stderr.contains("--env") && !slip.stderr.contains(key));
    assert!(shell.feed(&["erase"], key).ok().stdout.starts_with("Erased nothing.\nIt may still"));
    let two = shell.feed(&["erase"], format!("{key}\nsk-another-key\n")).ok();
    assert!(two.stderr.contains("one key at a time"));
}

#[test]
#[cfg(target_os = "linux")]
fn an_erasure_that_leaves_the_text_in_a_log_exits_1_and_does_the_rest() {
    let (shell, key) = (Shell::new(), "sk-0123456789");
    for name in ["busy.jsonl", "free.jsonl"] {
        shell.write(shell.data().join(name), format!("{{\"text\":\"{key}\"}}\n"));
    }
    let writer = std::fs::File::options().append(true).open(shell.data().join("busy.jsonl"));
    let first = shell.feed(&["erase"], key).exits(1).stdout;
    assert!(first.contains("  free.jsonl\n") && first.ends_with("again: busy.jsonl\n"), "{first}");
    drop(writer.unwrap());
    assert!(shell.feed(&["erase"], key).ok().stdout.contains("  busy.jsonl\n"));
}
