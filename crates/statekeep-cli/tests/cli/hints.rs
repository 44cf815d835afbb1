//! The commands in hints, pasted into a shell.
#![cfg(unix)]

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::Shell;

/// Runs the hint's command in a shell that has none of the app's variables.
#[track_caller]
fn paste(shell: &Shell, hint: &Value) -> String {
    let command = hint.as_str().unwrap().split('`').nth(1).unwrap();
    let mut sh = Command::new("/bin/sh");
    sh.args(["-c", &format!("statekeep() {{ \"$BINARY\" \"$@\"; }}; {command}")]);
    sh.env_clear().env("BINARY", env!("CARGO_BIN_EXE_statekeep")).env("HOME", shell.home());
    let output = sh.current_dir(shell.home()).output().unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

// Fault 69.
#[test]
fn a_pasted_hint_acts_on_the_store_that_gave_it() {
    let odd = "it's $HOME; \"a\" *";
    let cases: [(&[&str], _); 5] = [
        (&[], None),
        (&["--app", "my app.json"], None),
        (&["--dir", odd], Some(("STATEKEEP_APP", ""))),
        (&["--app=-dash", "--config-dir", odd], None),
        (&[], Some(("DEMO_DATA_DIR", odd))),
    ];
    for (options, variable) in cases {
        let mut shell = Shell::new();
        variable.into_iter().for_each(|(key, value)| _ = shell.set(key, value));
        shell.write("my app.json", json!({"name": "mine"}).to_string());
        let run = |args: &[&str]| shell.json(&[options, args].concat());
        run(&["init"]).ok();
        run(&["hold"]).ok();
        paste(&shell, &run(&["doc", "set", "s", "n", "1"]).refused(5, "held")["hint"]);
        run(&["doc", "set", "s", "n", "1"]).ok();
        assert!(!shell.home().join(".local/share/statekeep").exists(), "{options:?}");
    }
}

// Fault 69.
#[test]
fn the_hints_of_reports_and_warnings_name_the_store_once() {
    let shell = Shell::new();
    shell.run(&["log", "append", "events", "{}"]).ok();
    shell.write(shell.data().join("events.jsonl"), "{}\noops\n{}\n");
    let commands: [&[&str]; 4] =
        [&["doctor"], &["verify"], &["log", "verify", "events"], &["log", "read", "events"]];
    for ran in commands.into_iter().flat_map(|args| [shell.run(args), shell.json(args)]) {
        let text = ran.stdout + &ran.stderr;
        let named = Vec::from_iter(text.split('`').filter(|it| it.starts_with("statekeep ")));
        let is_complete =
            |it: &&str| it.ends_with(" --app demo") && it.matches("--app").count() == 1;
        assert!(!named.is_empty() && named.iter().all(is_complete), "{text}");
    }
}

// Fault 69.
#[test]
fn a_pasted_repair_mends_the_log_that_was_named() {
    let shell = Shell::new();
    for name in ["events", "-dash", "it's $x; a"] {
        shell.write(shell.data().join(format!("{name}.jsonl")), "oops\n{}\n");
        paste(&shell, &shell.json(&["verify"]).exits(1).value()["problems"][0]["hint"]);
        shell.run(&["verify"]).ok();
    }
}
