//! The presets, against what their apps really do.

use std::process::Command;

use serde_json::{Value, json};
use statekeep::{App, EnvTarget, Sandbox};

use crate::harness::Shell;
use crate::machine::lacks;

fn shell_of(preset: &str) -> Shell {
    let mut shell = Shell::new();
    shell.set("STATEKEEP_APP", preset);
    shell
}

#[test]
fn oh_my_pis_keys_go_to_the_credentials_alone_and_its_caches_nowhere() {
    let shell = shell_of("omp");
    let (config, agent) = (shell.home().join(".omp"), shell.home().join(".omp/agent"));
    let secrets = ["secrets.yml", "models.yml", "mcp.json", "secret-placeholder.key"];
    // This leaves the history that a manifest without these secrets would have kept.
    let earlier = shell.write("earlier.json", r#"{"name": "omp"}"#);
    let earlier = ["--app", earlier.to_str().unwrap(), "--dir", agent.to_str().unwrap()];
    shell.run(&[&earlier[..], &["doc", "set", "mcp", "key", "canary"]].concat()).ok();
    secrets.iter().for_each(|name| drop(shell.write(agent.join(name), r#"{"key": "canary"}"#)));
    for name in ["wt/branch/main.rs", "cache/page", "plugins/node_modules/a/index.js"] {
        shell.write(config.join(name), "bulk");
    }

    shell.run(&["backup", "create", "data/b.tar.zst"]).ok();
    let archive = std::fs::read(shell.cwd().join("data/b.tar.zst")).unwrap();
    assert!(!String::from_utf8_lossy(&zstd::decode_all(&*archive).unwrap()).contains("canary"));
    shell.run(&["doc", "set", "mcp", "key", "other"]).ok();
    assert_eq!(shell.json(&["doc", "history", "mcp"]).ok().value(), json!([]));

    shell.write("phrase", "a long enough passphrase");
    let phrase = ["--passphrase-file", "phrase"];
    shell.run(&[&["backup", "credentials", "create", "c.age"], &phrase[..]].concat()).ok();
    std::fs::remove_dir_all(&config).unwrap();
    shell.run(&[&["backup", "credentials", "restore", "c.age"], &phrase[..]].concat()).ok();
    assert!(secrets.iter().all(|name| agent.join(name).exists()));
    assert!(["wt", "cache", "plugins"].iter().all(|name| !config.join(name).exists()));
}

#[test]
fn a_value_is_spelt_for_oh_my_pi_or_refused() {
    let shell = shell_of("omp");
    let own = shell.home().join(".omp/agent/.env");
    for (key, value) in [("DIR", r"C:\work\"), ("NOTE", r#"it's "x" $5"#), ("NEXT", "pa$word")] {
        shell.run(&["env", "set", key, value]).ok();
    }
    assert_eq!(shell.read(own), "DIR=C:\\work\\\nNOTE=`it's \"x\" $5`\nNEXT='pa$word'\n");
    let error =
        shell.json(&["env", "set", "--layer", "project", "K", "pa$word"]).refused(3, "invalid");
    assert!(error["message"].as_str().unwrap().contains("expand"), "{error}");
    assert!(!shell.cwd().join(".env").exists());
}

#[test]
fn bun_reads_back_every_value_that_is_accepted() {
    if lacks(&["bun"]) {
        return;
    }
    let pieces = ["a", "n", " ", "\\", "'", "\"", "`", "$", "#", "=", "\n", "\t", "à", "{", "}"];
    let sandbox = Sandbox::new().unwrap();
    let (app, project) =
        (sandbox.app(App::preset("omp").unwrap()), EnvTarget::Layer("project".into()));
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(82), Vec::new());
    for number in 0..400 {
        let value: String =
            (0..random.usize(1..7)).map(|_| random.choice(pieces).unwrap()).collect();
        let key = format!("K{number}");
        if app.set_env(&project, &key, &value).is_ok() {
            accepted.push((key, value));
        }
    }
    assert!(accepted.len() > 250, "only {} were accepted", accepted.len());
    let mut bun = Command::new("bun");
    bun.args(["--eval", "console.log(JSON.stringify(process.env))"]).current_dir(sandbox.cwd());
    let output = bun.env("HOME", sandbox.home()).output().unwrap();
    let read: Value = serde_json::from_slice(&output.stdout).unwrap();
    for (key, value) in accepted {
        assert_eq!(read[&key], value, "{key}");
    }
}

#[test]
fn oh_my_pis_local_file_is_above_the_projects_where_an_explicit_name_wins() {
    let shell = shell_of("omp");
    shell.write(".env.local", "A=local\nOMP_D=local\n");
    shell.write(".env", "A=project\nOMP_B=alias\nPI_B=explicit\nOMP_C=alias\n");
    shell.write(shell.home().join(".omp/agent/.env"), "PI_D=explicit\nOMP_D=alias\n");
    for (key, value) in [("A", "local"), ("PI_B", "explicit"), ("PI_C", "alias"), ("PI_D", "alias")]
    {
        assert_eq!(shell.run(&["env", "get", key]).ok().stdout.trim(), value, "{key}");
    }
}

#[test]
fn a_file_that_its_app_would_discard_warns_fails_the_doctor_and_is_not_edited() {
    // Each has the line of its fault.
    let rows: [(&[u8], _); 5] = [
        (b"{\n\"a\": 1,\n}", 2),
        (b"{\n\n// why\n\"a\": 1}", 3),
        (b"{\"a\": 1}\n/* why */", 2),
        (b"\xef\xbb\xbf{\"a\": 1}", 1),
        (b"\xff\xfe{\0}\0", 1),
    ];
    for (preset, (bytes, line)) in ["openagi", "foundry"].into_iter().cycle().zip(rows) {
        let mut shell = shell_of(preset);
        shell.set(&format!("{}_DATA_DIR", preset.to_uppercase()), shell.home().join("data"));
        shell.run(&["init"]).ok();
        let path = shell.write(shell.home().join("data/state.json"), bytes);
        let read = shell.json(&["doc", "get", "state"]).ok();
        assert_eq!(read.warnings(), ["not_strict"]);
        assert!(read.stderr.contains("`statekeep doc edit state.json"), "{}", read.stderr);
        assert!(shell.run(&["doctor"]).exits(1).stdout.contains("only strict JSON"));
        assert_eq!(
            shell.json(&["doc", "set", "state", "b", "2"]).refused(3, "invalid")["line"],
            line
        );
        assert_eq!(std::fs::read(&path).unwrap(), bytes);

        shell.write(&path, r#"{"a": "// no comment,}"}"#);
        assert_eq!(shell.json(&["doc", "set", "state", "b", "2"]).ok().warnings(), [""; 0]);
    }
}

#[test]
fn a_log_that_its_app_rewrites_is_no_problem() {
    for (preset, folder, log, status) in [
        ("openagi", ".openagi", "budget/ledger", 0),
        ("omp", ".omp/agent", "sessions/home/first", 0),
        ("openagi", ".openagi", "budget/other", 1),
    ] {
        let shell = shell_of(preset);
        shell.feed(&["log", "append", log], "{\"title\":\"a\"}\n{\"n\":1}\n").ok();
        shell.write(shell.home().join(format!("{folder}/{log}.jsonl")), "{\"title\":\"b\"}\n");
        shell.run(&["verify"]).exits(status);
        let warnings = shell.json(&["log", "append", log, "{}"]).ok().warnings();
        assert!(status == 1 || warnings.is_empty(), "{warnings:?}");
    }
}

#[test]
fn init_says_which_foundry_it_seeds_for() {
    let shell = shell_of("foundry");
    let said = shell.run(&["init"]).ok().stderr;
    assert!(said.contains("older Foundry") && said.contains("start first"), "{said}");
    assert_eq!(shell.run(&["init"]).ok().stderr, "");
}
