//! ACLs, extended attributes and hard links, on each way that a file is replaced.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::harness::Shell;
use crate::machine::lacks;

/// A file, and a command that replaces it, with its input.
type Replacement = (PathBuf, &'static [&'static str], &'static str);

fn replacements() -> (Shell, Vec<Replacement>) {
    let documents = json!({"hot": {"hot": true}, "auth": {"secret": true}});
    let shell = Shell::with_manifest(json!({"name": "demo", "documents": documents}));
    let both = r#"[{"op": "put", "doc": "a", "value": 2}, {"op": "put", "doc": "b", "value": 2}]"#;
    shell.run(&["init"]).ok();
    let file = |folder: PathBuf, name, content| shell.write(folder.join(name), content);
    let all: Vec<Replacement> = vec![
        (file(shell.data(), "s.json", "1"), &["doc", "put", "s"], "2"),
        (file(shell.data(), "hot.json", "1"), &["doc", "put", "hot"], "2"),
        (file(shell.data(), "a.json", "1"), &["commit"], both),
        (file(shell.data(), "notes.md", "1"), &["file", "put", "notes.md"], "2"),
        (
            file(shell.data(), "large.md", "1"),
            &["file", "put", "large.md"],
            "x".repeat(3 << 20).leak(),
        ),
        (file(shell.data(), "l.jsonl", "oops\n{}\n"), &["log", "repair", "l"], ""),
        (file(shell.config(), "auth.json", "1"), &["doc", "put", "auth"], "2"),
        (file(shell.config(), ".env", "K=1\n"), &["env", "set", "K", "2"], ""),
    ];
    (shell, all)
}

#[track_caller]
fn tool(command: &[&str], path: &Path) -> String {
    let output = Command::new(command[0]).args(&command[1..]).arg(path).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Gives each file to `prepare`, replaces it, and finds its access and attributes as they were.
fn keeps_what_was_set(prepare: impl Fn(&Path)) {
    if lacks(&["getfacl", "getfattr"]) {
        return;
    }
    let (shell, replacements) = replacements();
    for (path, command, input) in replacements {
        prepare(&path);
        let access = || tool(&["getfacl", "-p"], &path) + &tool(&["getfattr", "-d"], &path);
        let (before, content) = (access(), shell.read(&path));
        shell.feed(command, input).ok();
        assert_ne!(shell.read(&path), content, "{command:?}");
        assert_eq!(access(), before, "{command:?}");
    }
}

// Fault 42.
#[test]
fn a_replaced_file_keeps_its_acl_and_attributes() {
    keeps_what_was_set(|path| {
        tool(&["setfacl", "--set", "u::rw,u:4711:rw,g::-,o::-"], path);
        tool(&["setfattr", "-n", "user.tag", "-v", &"blue".repeat(100)], path);
    });
}

// Fault 42.
#[test]
fn a_replaced_file_gains_nothing_from_its_folders_default_acl() {
    keeps_what_was_set(|path| {
        fs::set_permissions(path, fs::Permissions::from_mode(0o640)).unwrap();
        tool(&["setfacl", "-d", "-m", "u:4711:rw"], path.parent().unwrap());
    });
}

// Fault 42.
#[test]
fn a_hard_link_that_is_split_is_reported_once() {
    let (shell, replacements) = replacements();
    for (nth, (path, command, input)) in replacements.into_iter().enumerate() {
        fs::hard_link(&path, shell.cwd().join(nth.to_string())).unwrap();
        for expected in [1, 0] {
            let warnings = shell.feed(&[&["--json"], command].concat(), input).ok().warnings();
            let reports = warnings.iter().filter(|code| *code == "link_split").count();
            assert_eq!(reports, expected, "{command:?}");
        }
    }
}

// Fault 42.
#[test]
fn a_sealed_log_passes_its_acl_on_and_a_restore_widens_nothing() {
    if lacks(&["setfacl"]) {
        return;
    }
    let shell = Shell::with_manifest(json!({"name": "demo", "logs": {"l": {"segment_mb": 0.001}}}));
    let (log, record) = (shell.data().join("l.jsonl"), json!({"a": "x".repeat(2000)}).to_string());
    shell.run(&["log", "append", "l", &record]).ok();
    tool(&["setfacl", "--set", "u::rw,u:4711:rw,g::-,o::-"], &log);
    let before = tool(&["getfacl", "-c"], &log);
    shell.run(&["log", "append", "l", &record]).ok();
    assert!(shell.data().join("l.000001.jsonl").exists());
    assert_eq!(tool(&["getfacl", "-c"], &log), before);

    shell.run(&["backup", "create", "b.tar.zst"]).ok();
    shell.run(&["--dir", "new", "backup", "restore", "b.tar.zst"]).ok();
    let restored = shell.cwd().join("new/l.jsonl").metadata().unwrap();
    assert_eq!(restored.permissions().mode() & 0o777, 0o600);
}
