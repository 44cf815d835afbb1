//! The `env` commands.

use serde_json::json;

use crate::harness::Shell;

fn shell_with(own: &str, project: &str) -> Shell {
    let shell = Shell::new();
    shell.write(shell.config().join(".env"), own);
    shell.write(".env", project);
    shell
}

#[test]
fn get_and_flag_answer_with_their_status() {
    let shell = shell_with("E=\nK=' v '\nON=on\n", "");
    assert_eq!(shell.json(&["env", "get", "NOPE", "E", "K"]).ok().stdout, "v\n");
    let error = shell.json(&["env", "get", "NOPE", "E"]).refused(1, "not_found");
    assert_eq!(error["message"], "NOPE is not set, and E is blank in the config layer");
    assert_eq!(["ON", "K", "NOPE"].map(|key| shell.run(&["env", "flag", key]).status), [0, 1, 1]);
}

#[cfg(unix)]
#[test]
fn explain_shows_at_a_glance_which_layer_won_and_why() {
    let mut shell = shell_with("EDITOR=old\nEDITOR=canary\n", "EDITOR=theirs\npasted canary\n");
    shell.set("EDITOR", "");
    let shown = shell.portable(&shell.run(&["env", "explain", "EDITOR"]).ok().stdout);
    let rows: Vec<_> =
        shown.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        rows,
        [
            "EDITOR comes from the config layer.",
            "",
            "LAYER STATUS VALUE WHERE WHY",
            "process blank (empty) a lower layer has a value",
            "config used ******** $HOME/.config/demo/.env:2",
            "config shadowed ******** $HOME/.config/demo/.env:1 line 2 overrides it",
            "project blocked ******** $CWD/.env:1 it can make programs run other code",
            "",
            "LAYER FILE CONSULTED",
            "config $HOME/.config/demo/.env read",
            "project $CWD/.env read, guarded, skipped line 2",
        ]
    );
    let revealed = shell.json(&["env", "explain", "EDITOR", "--reveal"]).ok().value();
    assert_eq!(revealed["candidates"][0]["status"], "blank");
    assert_eq!(revealed["candidates"][1]["value"], "canary");
}

#[test]
fn no_value_shows_unless_it_is_asked_for() {
    let shell = shell_with("K=canary\ncanary pasted\nQ=\"canary\n", "K=canary2\nPATH=canary\n");
    for args in [
        &["env", "list"][..],
        &["env", "explain", "K"],
        &["env", "check"],
        &["doctor"],
        &["env", "set", "K=canary"],
        &["env", "set", "K", "a", "canary"],
        &["env", "set", "K", "canary3"],
    ] {
        for ran in [shell.run(args), shell.json(args)] {
            assert!(!(ran.stdout + &ran.stderr).contains("canary"), "{args:?}");
        }
    }
    let listed = shell.json(&["env", "list", "--reveal"]).ok().value();
    assert_eq!(listed["K"], json!({"value": "canary3", "layer": "config"}));
}

#[test]
fn a_table_shows_control_characters_as_escapes() {
    let shell = shell_with("K=\"a\u{1b}[2J\\nb\"\n", "");
    assert!(shell.run(&["env", "list", "--reveal"]).ok().stdout.ends_with("a\\u001b[2J\\nb\n"));
}

#[test]
fn set_takes_an_argument_or_stdin() {
    let shell = Shell::new();
    assert!(shell.run(&["env", "set", "A", "-x"]).ok().stderr.starts_with("Set A in "));
    shell.feed(&["env", "set", "B"], "two\nlines\n\n").ok();
    shell.feed(&["env", "set", "C"], "windows\r\n").ok();
    shell.run(&["env", "set", "D", ""]).ok();
    shell.feed(&["--json", "env", "set", "E"], "").refused(3, "invalid");
    shell.feed(&["--json", "env", "set", "E"], b"\xE9").refused(3, "invalid");
    assert_eq!(shell.read(shell.config().join(".env")), "A=-x\nB='two\nlines\n'\nC=windows\nD=\n");
    assert_eq!(
        shell.json(&["env", "set", "A", "1", "--layer", "project"]).ok().warnings(),
        ["shadowed"]
    );
    assert_eq!(shell.json(&["env", "unset", "A", "--file", ".env"]).ok().value()["changed"], true);
    assert_eq!(shell.read(".env"), "");
}

#[test]
fn check_fails_on_a_warning_or_a_missing_key() {
    let shell = Shell::with_manifest(json!({"name": "demo", "env": {"required": ["A"]}}));
    assert_eq!(shell.json(&["env", "check"]).exits(1).warnings(), ["missing"]);
    shell.write(".env", "A=1\n");
    shell.write("example", "A=\nB=sample\n");
    shell.run(&["env", "check"]).ok();
    assert!(
        shell
            .run(&["env", "check", "--example", "example"])
            .exits(1)
            .stderr
            .contains("B is not set")
    );
    shell.write(".env", "A: 1\n");
    assert_eq!(shell.json(&["env", "check"]).exits(1).warnings(), ["colon"]);
}

#[test]
fn parse_reads_one_file_on_its_own() {
    let shell = shell_with("OWN=1\n", "");
    let parsed = shell
        .feed(&["--json", "env", "parse", "--expand"], "A=1\nK=${A}${OWN}${HOME}\n")
        .ok()
        .value();
    assert_eq!(parsed["values"], json!({"A": "1", "K": "1"}));
    assert_eq!(
        (&parsed["warnings"][0]["code"], &parsed["warnings"][0]["line"]),
        (&json!("undefined"), &json!(2))
    );
    shell.feed(&["--json", "env", "parse"], vec![b'#'; 5 << 20]).refused(3, "too_large");
    shell.json(&["env", "parse", "absent"]).refused(1, "not_found");
}

#[cfg(unix)]
#[test]
fn evaluating_an_export_runs_nothing() {
    let shell = shell_with("", "a.b=1\nOPTIND='x[$(touch ran)]'\n");
    let value = "$(touch ran) `touch ran` '; touch ran #\n\\";
    shell.run(&["env", "set", "K", value]).ok();
    let script = shell.json(&["env", "export"]).ok();
    assert_eq!(script.warnings(), ["not-exported"; 2]);
    let mut sh = std::process::Command::new("sh");
    let output =
        sh.args(["-c", &(script.stdout + "printf %s \"$K\"")]).current_dir(shell.cwd()).output();
    assert_eq!(output.unwrap().stdout, value.as_bytes());
    assert!(!shell.cwd().join("ran").exists());
    assert_eq!(shell.run(&["env", "export", "--format", "json"]).ok().value()["a.b"], "1");
}

#[test]
fn trust_lifts_the_guard_and_untrust_restores_it() {
    let shell = shell_with("", "PAGER=less\n");
    assert_eq!(shell.json(&["env", "get", "PAGER"]).exits(1).warnings(), ["blocked"]);
    shell.run(&["env", "trust"]).ok();
    assert_eq!(shell.run(&["env", "get", "PAGER"]).ok().stdout, "less\n");
    shell.run(&["env", "untrust", "."]).ok();
    shell.run(&["env", "get", "PAGER"]).exits(1);
    shell.json(&["env", "trust", ".env"]).refused(1, "not_found");
}
