//! `doc`, `item` and `commit`, and what `doctor` says of documents.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::harness::Shell;

fn declaring(options: Value) -> Shell {
    Shell::with_manifest(json!({"name": "demo", "documents": {"s": options}}))
}

fn stored(shell: &Shell) -> String {
    shell.read(shell.data().join("s.json"))
}

#[test]
fn a_value_is_json_if_it_parses_and_else_a_string() {
    let shell = Shell::new();
    for (args, json) in [
        (&["1.10"][..], "1.10"),
        (&["-5"], "-5"),
        (&["null"], "null"),
        (&["[1, 2,]"], "[1,2]"),
        (&["007"], r#""007""#),
        (&["1 // x"], r#""1 // x""#),
        (&["-v"], r#""-v""#),
        (&[""], r#""""#),
        (&["--string", "{1"], r#""{1""#),
        (&["true", "--string"], r#""true""#),
    ] {
        shell.run(&[&["doc", "set", "s", "a.b"], args].concat()).ok();
        assert_eq!(shell.json(&["doc", "get", "s", "/a/b"]).ok().stdout.trim_end(), json);
    }
    assert_eq!(shell.run(&["doc", "get", "s", "a.b", "--raw"]).stdout, "true\n");
    assert_eq!(shell.run(&["doc", "get", "s", "a"]).stdout, "{\n  \"b\": \"true\"\n}\n");
    shell.json(&["doc", "get", "s", "z"]).refused(1, "not_found");
}

#[test]
fn bad_input_and_reads_create_no_store() {
    let shell = Shell::new();
    for (args, input, status) in [
        ("doc set ../s a 1", "", 3),
        ("doc set s /~2 1", "", 3),
        ("doc set s a {1", "", 3),
        ("doc put s", "{1", 3),
        ("doc put s", "", 3),
        ("doc patch s", "5", 3),
        ("doc patch s", r#"[{"op": "add"}]"#, 3),
        ("commit", r#"[{"op": "put", "doc": "s"}]"#, 3),
        ("item save undeclared", "{}", 1),
        ("doc get s", "", 1),
        ("doc history s", "", 1),
        ("doc diff s", "", 1),
        ("doc list", "", 0),
        ("doc quarantine s", "", 0),
    ] {
        shell.feed(&args.split(' ').collect::<Vec<_>>(), input).exits(status);
        assert!(!shell.data().exists(), "{args}");
    }
}

#[test]
fn a_syntax_error_shows_its_line_unless_the_document_is_secret() {
    for secret in [false, true] {
        let shell = declaring(json!({"secret": secret}));
        let folder = if secret { shell.config() } else { shell.data() };
        let text = "{\n  \"canary\": 1 2\n}";
        shell.write(folder.join("s.json"), text);
        for ran in [
            shell.run(&["doc", "get", "s"]).exits(6),
            shell.feed(&["doc", "put", "s"], text).exits(3),
            shell.run(&["doc", "set", "s", "a", text]).exits(3),
        ] {
            let shown = (ran.stderr.contains("canary"), ran.stderr.contains('^'));
            assert_eq!(shown, (!secret, !secret), "{}", ran.stderr);
        }
    }
}

#[test]
fn revisions_can_be_read_compared_and_restored() {
    let shell = Shell::new();
    let set = |n| shell.json(&["doc", "set", "s", "n", n]).ok().value()["revision"].clone();
    let (first, second) = (set("1"), set("2"));
    let (first, second) = (first.as_str().unwrap(), second.as_str().unwrap());
    assert_eq!(shell.run(&["doc", "get", "s", "n", "--revision", first]).stdout, "1\n");
    assert!(shell.run(&["doc", "diff", "s"]).stdout.contains("-  \"n\": 1\n+  \"n\": 2\n"));
    shell.json(&["doc", "remove", "s", "--if-revision", first]).refused(4, "conflict");
    let removed = shell.json(&["doc", "remove", "s", "--if-revision", second]).value();
    assert_eq!(removed, json!({"revision": null, "changed": true}));
    assert_eq!(shell.json(&["doc", "undo", "s"]).value()["revision"], second);
    assert!(shell.run(&["doc", "revert", "s", first]).ok().stderr.contains("s.json"));
    assert_eq!(shell.json(&["doc", "history", "s"]).value()[0]["revision"], first);
    shell.json(&["doc", "revert", "s", "nonsense"]).refused(1, "not_found");
}

#[cfg(unix)]
#[test]
fn an_edit_is_saved_or_else_kept() {
    let mut shell = declaring(json!({"schema": {"properties": {"n": {"type": "integer"}}}}));
    shell.write(shell.data().join("s.json"), "{typo");
    let mut edit = |text: &str, then: &str| {
        shell.write("typed", text);
        shell.write("editor", format!("cat typed > \"$1\"; {then}"));
        shell.set("DATA", shell.data()).set("EDITOR", "sh editor");
        (shell.json(&["doc", "edit", "s"]), stored(&shell))
    };
    let good = "{\"n\": 1} // mine\n";
    for changed in [true, false] {
        let (ran, text) = edit(good, "echo noise");
        assert_eq!((ran.ok().value()["changed"].as_bool(), text.as_str()), (Some(changed), good));
    }
    for (typed, then, status, code, left) in [
        ("{\"n\" 2}", "", 3, "invalid", good),
        ("{\"n\": \"x\"}", "", 3, "invalid", good),
        ("{\"n\": 3}", "exit 1", 7, "io", good),
        ("{\"n\": 4}", "printf {} > \"$DATA/s.json\"", 4, "conflict", "{}"),
    ] {
        let (ran, text) = edit(typed, then);
        let error = ran.refused(status, code);
        let kept = error["hint"].as_str().unwrap().split_once("kept in ").unwrap().1;
        assert_eq!((std::fs::read_to_string(kept).unwrap().as_str(), text.as_str()), (typed, left));
    }
    let copies = std::fs::read_dir(shell.data().join(".statekeep/editing")).unwrap();
    assert_eq!(copies.count(), 4);
}

#[test]
fn watch_prints_a_line_for_each_change() {
    let shell = Shell::new();
    let mut watch = shell.command(&["doc", "watch", "s"]).spawn().unwrap();
    let mut notes = BufReader::new(watch.stderr.take().unwrap()).lines();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let note = notes.next();
    let changes = ["1", "2"].map(|n| {
        let written = shell.json(&["doc", "set", "s", "n", n]);
        (written.stdout, lines.next())
    });
    watch.kill().unwrap();
    watch.wait().unwrap();
    assert!(note.unwrap().unwrap().starts_with("Watching"));
    for (n, (written, line)) in (1..).zip(changes) {
        let [written, line] =
            [written, line.unwrap().unwrap()].map(|it| it.parse::<Value>().unwrap());
        assert_eq!(line, json!({"revision": written["revision"], "value": {"n": n}}));
    }
}

#[test]
fn commit_reports_what_it_did() {
    let shell = Shell::new();
    let operations = r#"[{"op": "put", "doc": "s", "value": {"z": 1.0, "a": 2}},
        {"op": "append", "log": "l", "record": {"z": 1.0}}]"#;
    let commit = shell.feed(&["--json", "commit"], operations).ok().value();
    let revision = &shell.json(&["doc", "history", "s"]).value()[0]["revision"];
    let expected =
        json!({"revisions": {"s": revision}, "appended": 1, "duplicates": 0, "replayed": false});
    assert_eq!(commit, expected);
    assert_eq!(stored(&shell), "{\n  \"z\": 1.0,\n  \"a\": 2\n}\n");
}

#[test]
fn item_commands_print_items() {
    let release = |x: u8| {
        let list =
            json!({"key": "id", "builtins": [{"id": "a", "x": x}], "scoped": "{scope}/s.json"});
        json!({"name": "demo", "collections": {"s": list}})
    };
    let shell = Shell::with_manifest(release(1));
    let item = |args: &[&str]| shell.json(&[&["item"], args].concat()).ok().value();
    assert_eq!(item(&["duplicate", "s", "a", "--scope", "p"])["id"], "a-copy");
    assert_eq!(item(&["remove", "s", "a-copy", "--scope", "p"])["builtin"], false);
    shell.feed(&["item", "save", "s"], r#"{"id": "b\u001b[2J"}"#).ok();
    shell.write(shell.home().join("app.json"), release(2).to_string());
    let table = shell.run(&["item", "list", "s"]).stdout;
    assert!(table.contains("built-in, outdated") && !table.contains('\x1b'), "{table}");
    assert_eq!(item(&["outdated", "s"]), json!(["a"]));
    let upgraded = json!({"id": "a", "x": 2, "builtin": true});
    assert_eq!(item(&["upgrade", "s", "a"]), upgraded);
    assert_eq!(item(&["upgrade", "s", "--scope", "p"]), json!([upgraded]));
    assert_eq!(item(&["reset", "s"]), json!([upgraded]));
    shell.json(&["item", "get", "s", "b"]).refused(1, "not_found");
}

#[cfg(unix)]
#[test]
fn doctor_finds_bad_documents_and_mends_only_what_loses_nothing() {
    use std::os::unix::fs::PermissionsExt;

    let documents = json!({"auth": {"secret": true}, "invalid": {"schema": {"type": "array"}}});
    let shell = Shell::with_manifest(json!({"name": "demo", "documents": documents}));
    for name in ["blank", "typo", "auth"] {
        shell.run(&["doc", "set", name, "a", "\"canary\""]).ok();
    }
    let large = format!("\"{}\"", "x".repeat(8 << 20));
    for (name, text) in [
        ("blank.json", ""),
        ("typo.json", "{canary"),
        ("invalid.json", "{}"),
        ("large.json", &large),
        (".typo.json.statekeep-tmp", "{"),
        ("other.json.77.tmp", "{"),
    ] {
        let path = shell.write(shell.data().join(name), text);
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o644)).unwrap();
    }
    let auth = shell.config().join("auth.json");
    std::fs::set_permissions(auth, PermissionsExt::from_mode(0o644)).unwrap();
    let faults = |args: &[&str]| {
        let ran = shell.json(args).exits(1);
        assert!(!ran.stdout.contains("canary"));
        let checks = ran.value()["checks"].as_array().unwrap().clone();
        let faults = checks.iter().filter(|it| it["id"] == "documents" && it["level"] != "ok");
        let name = |it: &Value| it["path"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        faults.map(name).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        faults(&["doctor"]),
        "auth.json blank.json invalid.json large.json typo.json \
         .typo.json.statekeep-tmp other.json.77.tmp"
    );
    for args in [&["doctor", "--fix"][..], &["doctor"]] {
        assert_eq!(faults(args), "invalid.json large.json typo.json other.json.77.tmp");
    }
    assert!(shell.read(shell.data().join("blank.json")).contains("canary"));
    assert_eq!(shell.read(shell.data().join("typo.json")), "{canary");
}

#[test]
fn one_line_of_a_commented_yaml_file_changes_and_undo_brings_it_back() {
    let shell = Shell::new();
    let text = "# mine\ntheme:\n    dark: slate   # for the night\n\n    light: 'paper'\n";
    let file = shell.write(shell.home().join(".omp/agent/config.yml"), text);
    let omp = |words: &[&str]| shell.run(&[&["--app", "omp", "doc"], words].concat()).ok();
    omp(&["set", "config", "theme.dark", "titanium"]);
    assert_eq!(shell.read(&file), text.replace("slate", "titanium"));
    omp(&["undo", "config"]);
    assert_eq!(shell.read(&file), text);
    omp(&["remove", "config"]);
    assert!(omp(&["undo", "config"]).stderr.contains("config.yml"));
    assert_eq!(shell.read(&file), text);
}

#[test]
fn only_the_stores_own_yaml_fails_its_checks() {
    let shell = Shell::new();
    shell.run(&["doc", "set", "ours.yml", "a", "1"]).ok();
    for (name, text) in
        [("chart.yaml", "{{- if x }}\na: ]"), ("two.yml", "a\n---\nb"), ("x.ndjson", "x\n")]
    {
        shell.write(shell.data().join(name), text);
    }
    shell.run(&["verify"]).ok();
    shell.run(&["doctor"]).ok();
    shell.write(shell.data().join("ours.yml"), "a: [");
    for check in ["verify", "doctor"] {
        let ran = shell.run(&[check]).exits(1);
        assert!([ran.stdout, ran.stderr].concat().contains("ours.yml"));
    }
}

#[cfg(unix)]
#[test]
fn a_linked_toml_file_is_edited_as_toml_and_backed_up_by_its_content() {
    let mut shell = Shell::new();
    shell.run(&["init"]).ok();
    let target = shell.write(shell.home().join("dotfiles/c.toml"), "a = 1 # mine\n");
    std::os::unix::fs::symlink(&target, shell.data().join("c.toml")).unwrap();
    shell.write("editor", r#"case "$1" in *.toml) echo 'b = 2' >> "$1"; esac"#);
    shell.set("EDITOR", "sh editor").run(&["doc", "edit", "c"]).ok();
    shell.run(&["backup", "create", "b.tar.zst"]).ok();
    std::fs::remove_file(target).unwrap();
    shell.run(&["--dir", "copy", "backup", "restore", "b.tar.zst"]).ok();
    assert_eq!(shell.read("copy/c.toml"), "a = 1 # mine\nb = 2\n");
}
