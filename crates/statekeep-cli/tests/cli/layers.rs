//! Layered settings, and files on their own.

use serde_json::json;

use crate::harness::Shell;

#[test]
fn a_layer_is_written_by_name_and_explained() {
    let project = json!({"name": "project", "file": "{project}/s.json", "guarded": true});
    let shell = Shell::with_manifest(
        json!({"name": "demo", "documents": {"s": {"layers": [project, {"name": "user"}]}}}),
    );
    shell.json(&["doc", "set", "s", "a", "1", "--layer", "projet"]).refused(3, "invalid");
    assert!(!shell.data().exists());
    shell.run(&["doc", "set", "s", "theme", "light"]).ok();
    let set = shell.json(&["doc", "set", "s", "theme", "dark", "--layer", "project"]).ok();
    assert_eq!(set.warnings(), ["blocked"]);
    let explained = shell.json(&["doc", "explain", "s", "theme"]).ok().value();
    let path = shell.cwd().join("s.json");
    let blocked =
        json!({"layer": "project", "status": "blocked", "value": "dark", "path": path, "line": 2});
    assert_eq!(explained["candidates"][0], blocked);
    shell.run(&["env", "trust"]).ok();
    let table = shell.run(&["doc", "explain", "s", "theme"]).ok().stdout;
    assert!(
        table.starts_with("/theme comes from the project layer.") && table.contains("shadowed")
    );
    assert_eq!(shell.run(&["doc", "get", "s", "theme", "--layer", "user"]).value(), "light");
    shell.json(&["doc", "set", "other", "a", "1", "--layer", "user"]).refused(3, "invalid");
}

#[test]
fn a_standalone_file_needs_no_store_and_is_never_quoted() {
    let shell = Shell::new();
    shell.write("tool.json", "{\"n\": 1} // mine\n");
    shell.run(&["doc", "set", "--standalone", "tool.json", "n", "2"]).ok();
    assert_eq!(shell.read("tool.json"), "{\"n\": 2} // mine\n");
    assert_eq!(shell.run(&["doc", "get", "--standalone", "tool.json", "n"]).value(), 2);
    shell.json(&["doc", "copy", "--standalone", "tool.json", "b"]).refused(2, "usage");
    shell.write("keys", "KEY=canary\n");
    let refusal = shell.run(&["doc", "get", "--standalone", "keys"]);
    assert!(refusal.stderr.contains("keys:1") && !refusal.stderr.contains("canary"));
    assert_eq!(std::fs::read_dir(shell.home()).unwrap().count(), 0);
}
