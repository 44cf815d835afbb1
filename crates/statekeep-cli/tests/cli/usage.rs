//! What all commands share: options, errors, and the two forms of output.

use std::process::Stdio;

use serde_json::json;

use crate::harness::Shell;

#[test]
fn global_options_stand_before_or_after_the_command() {
    let shell = Shell::new();
    let before = shell.run(&["--json", "--dir", "d", "--config-dir", "~/c", "paths"]).ok().value();
    assert_eq!(before["data"]["path"], json!(shell.cwd().join("d")));
    assert_eq!(before["config"]["path"], json!(shell.home().join("c")));
    assert_eq!(before["data"]["source"], "option");
    assert_eq!(
        shell.json(&["paths", "--dir", "d", "--config-dir=~/c", "--json"]).ok().value(),
        before
    );
}

#[test]
fn the_app_is_the_option_else_the_variable_else_statekeep() {
    let mut shell = Shell::new();
    let data = |shell: &Shell, args: &[&str]| shell.json(args).ok().value()["data"]["path"].clone();
    assert_eq!(data(&shell, &["paths"]), json!(shell.data()));
    assert_eq!(data(&shell, &["paths", "--app", "openagi"]), json!(shell.home().join(".openagi")));
    shell.unset("STATEKEEP_APP");
    assert_eq!(data(&shell, &["paths"]), json!(shell.data().with_file_name("statekeep")));
}

#[test]
fn a_malformed_command_line_is_a_usage_error_in_either_form() {
    let shell = Shell::new();
    for args in [&["pathz"][..], &[], &["env"], &["paths", "--nope"], &["env", "get"]] {
        assert!(shell.json(args).refused(2, "usage")["hint"].is_string());
        assert_eq!(shell.run(args).exits(2).stdout, "");
    }
    assert!(
        !shell
            .run(&["\u{1b}[2J\u{7}\u{9b}"])
            .exits(2)
            .stderr
            .contains(['\u{1b}', '\u{7}', '\u{9b}'])
    );
    assert!(shell.json(&["--help"]).ok().stdout.contains("Usage: statekeep"));
}

#[test]
fn a_bad_manifest_is_shown_with_a_caret_and_a_hint() {
    let shell = Shell::new();
    shell.write("app.json", "{\n  \"name\": \"demo\", // ours\n  \"clok\": true\n}\n");
    let stderr = shell.portable(&shell.run(&["--app", "app.json", "paths"]).exits(3).stderr);
    let lines: Vec<_> = stderr.lines().collect();
    assert!(
        lines[0].ends_with("app.json:3:3: the manifest is invalid at /clok: unknown key \"clok\"")
    );
    assert_eq!(lines[2..4], ["3 |   \"clok\": true", "  |   ^"]);
    assert!(lines[4].starts_with("  hint: did you mean \"clock\"?"), "{stderr}");
    assert_eq!(shell.json(&["--app", "app.json", "paths"]).refused(3, "invalid")["line"], 3);
    shell.json(&["--app", "absent.json", "paths"]).refused(3, "invalid");
}

#[test]
fn a_secret_file_given_as_the_manifest_is_not_quoted() {
    let shell = Shell::new();
    shell.write(".env", "TOKEN=canary\n");
    assert!(!shell.run(&["--app", "./.env", "paths"]).exits(3).stderr.contains("canary"));
}

#[test]
fn quiet_drops_warnings_and_keeps_data() {
    let mut shell = Shell::new();
    shell.set("DEMO_DATA_DIR", "here");
    assert_eq!(shell.json(&["paths"]).ok().warnings(), ["relative_dir"]);
    let quiet = shell.run(&["paths", "--quiet"]).ok();
    assert!(quiet.stderr.is_empty() && quiet.stdout.contains("from DEMO_DATA_DIR"));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let shell = Shell::new();
    for args in [&["paths"][..], &["--json", "paths"], &["completions", "bash"], &["man"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = shell.command(args).stdout(Stdio::from(writer)).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}

#[test]
fn the_manual_and_completions_cover_nested_commands() {
    let shell = Shell::with_manifest(json!({"broken": true}));
    assert!(shell.run(&["man"]).ok().stdout.contains(".SS \"statekeep env explain\""));
    for name in ["bash", "zsh", "fish", "powershell"] {
        assert!(shell.run(&["completions", name]).ok().stdout.contains("untrust"), "{name}");
    }
}

#[test]
fn the_doctor_fails_only_on_an_error() {
    let shell = Shell::new();
    shell.write(".env", "bad line\n");
    let report = shell.json(&["doctor"]).ok();
    let checks = report.value()["checks"].as_array().unwrap().clone();
    assert!(checks.iter().any(|check| check["id"] == "env" && check["level"] == "warning"));
    assert_eq!(report.stderr, "");
    shell.write(shell.data(), "a file");
    assert!(
        shell.run(&["doctor"]).exits(1).stdout.contains("a file stands where the data directory")
    );
}

#[test]
fn a_name_that_starts_with_a_dash_is_not_taken_for_a_request_for_help() {
    let shell = Shell::new();
    for name in ["-home-ada-notes/s1", "-Volumes/s1", "-qh1", "-tmp/s1"] {
        for command in [["log", "append"], ["doc", "unset"], ["file", "put"]] {
            let error = shell.json(&[&command[..], &[name, "{}"]].concat()).refused(2, "usage");
            assert!(error["hint"].as_str().unwrap().contains("--"), "{error}");
        }
        shell.run(&["log", "append", "--", name, "{}"]).ok();
        assert_eq!(shell.read(shell.data().join(format!("{name}.jsonl"))), "{}\n");
    }
    shell.run(&["doc", "set", "s", "k", "-hello"]).ok();
    assert!(shell.run(&["doc", "set", "s", "k", "-12", "-h"]).ok().stdout.contains("Usage"));
}
