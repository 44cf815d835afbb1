//! Paths as people type them, and names that a shell should have expanded.

use serde_json::{Value, json};
use statekeep::{App, Code, Edit, Sandbox};

use super::fixture::{Fixture, refused};

#[test]
fn a_dotted_path_finds_the_key_that_is_there() {
    let stored = json!({
        "editor.fontSize": 1, "a": {"b": 2}, "a.b": 0, "x.y": {"z": 0}, "x.y.z": 3,
        "models": {"orca-2.5": {"window": 4}, "it's": 5, "q\"]": 6},
        "steps": [{"run": 7}, [8]], "list[0]": 9, "list": [0],
        "[python]": {"editor.tabSize": 10}, "editor.rulers": [11], "files": {".env": 12},
    });
    let paths = [
        ("editor.fontSize", 1),
        ("a.b", 2),
        ("x.y.z", 3),
        ("models.orca-2.5.window", 4),
        ("models[\"orca-2.5\"].window", 4),
        ("models['orca-2.5']['window']", 4),
        ("models.it's", 5),
        (r#"models["q\"]"]"#, 6),
        ("steps[0].run", 7),
        ("steps.0.run", 7),
        ("steps[1][0]", 8),
        ("list[0]", 9),
        ("[python].editor.tabSize", 10),
        ("editor.rulers[0]", 11),
        ("editor.rulers.0", 11),
        ("files[\".env\"]", 12),
        ("[\"a.b\"]", 0),
        ("/a.b", 0),
    ];
    let (plain, declared) = (Fixture::plain(), Fixture::declaring(json!({"defaults": stored})));
    let log = plain.store.log::<Value>("l").unwrap();
    log.append(&stored).unwrap();
    for (path, expected) in paths {
        plain.type_in(stored.to_string());
        for doc in [plain.doc(), declared.doc()] {
            assert_eq!(doc.get_at::<u64>(path).unwrap(), Some(expected), "{path}");
        }
        let count = |test: &str| {
            log.count(
                &statekeep::Query::new().matching(&format!("{path}{test}{expected}")).unwrap(),
            )
        };
        assert_eq!([">=", "=", "!="].map(|test| count(test).unwrap()), [1, 1, 0], "{path}");

        plain.doc().apply(&Edit::increment(path, &70).unwrap()).unwrap();
        let undone = plain.text().replace(&(expected + 70).to_string(), &expected.to_string());
        assert_eq!(undone, stored.to_string(), "{path}");
        assert_eq!(plain.doc().get_at::<u64>(path).unwrap(), Some(expected + 70), "{path}");
        assert!(plain.doc().unset(path).unwrap().changed, "{path}");
    }
    assert_eq!(plain.doc().get_at::<u64>("/editor/fontSize").unwrap(), None);
}

#[test]
fn what_is_missing_takes_the_shape_of_its_neighbours() {
    let (quiet, warned): (&[&str], &[&str]) = (&[], &["ambiguous_path"]);
    let cases = [
        (json!({}), "a.b", json!({"a": {"b": 1}}), quiet),
        (json!({"e.f": 0}), "e.g.h", json!({"e.f": 0, "e.g.h": 1}), quiet),
        (json!({"e.f": 0}), "e.g.-", json!({"e.f": 0, "e.g": [1]}), quiet),
        (json!({"e.f": 0}), "/e/g", json!({"e.f": 0, "e": {"g": 1}}), quiet),
        (json!({"e.f": 0}), "[\"e\"].g", json!({"e.f": 0, "e": {"g": 1}}), quiet),
        (json!({"e.f": 0}), "k", json!({"e.f": 0, "k": 1}), quiet),
        (json!({"e.f": 0}), "k.l", json!({"e.f": 0, "k": {"l": 1}}), warned),
        (json!({"e": {}, "e.f": 0}), "e.f", json!({"e": {"f": 1}, "e.f": 0}), warned),
        (
            json!({"o-2.5": {"w": 0}}),
            "o-2.6.w",
            json!({"o-2.5": {"w": 0}, "o-2.6": {"w": 1}}),
            quiet,
        ),
        (json!({}), "p.allow.-", json!({"p": {"allow": [1]}}), quiet),
        (json!({"p": null}), "p[-]", json!({"p": [1]}), quiet),
        (json!({"p": {}}), "p.-", json!({"p": {"-": 1}}), quiet),
        (json!({}), "steps[0].run", json!({"steps": [{"run": 1}]}), quiet),
        (json!({"s": []}), "s.-.t.-", json!({"s": [{"t": [1]}]}), quiet),
        (json!({}), "ports.0", json!({"ports": {"0": 1}}), quiet),
        (json!({}), "a[b].c[", json!({"a[b]": {"c[": 1}}), quiet),
        (json!({}), "/p/-", json!({"p": {"-": 1}}), warned),
    ];
    for (before, path, after, warnings) in cases {
        let it = Fixture::plain();
        it.type_in(before.to_string());
        it.doc().set(path, &1).unwrap();
        assert_eq!((it.stored(), &it.warned()[..]), (after, warnings), "{path}");
    }
}

#[test]
fn a_final_dash_starts_a_list_and_then_adds_to_it() {
    let it = Fixture::plain();
    for path in ["permissions.allow.-", "-"] {
        it.doc().remove().unwrap();
        for item in ["read", "write"] {
            it.doc().set(path, item).unwrap();
        }
        let list = it.doc().get_at(path.trim_end_matches(['-', '.'])).unwrap();
        assert_eq!(list, Some(json!(["read", "write"])));
    }
    it.type_in("{}");
    refused(Code::Invalid, it.doc().set("steps[2].run", &1));
    assert_eq!(it.text(), "{}");
}

#[test]
fn flat_keys_are_noticed_among_many_and_among_defaults() {
    let it = Fixture::declaring(json!({"defaults": {"files.eol": "lf"}}));
    let keys = (0..100).map(|n| (format!("k{n}"), json!(n)));
    it.type_in(Value::Object(keys.collect()).to_string());
    let doc = it.doc();
    let paths = ["k.nested", "/editor.fontSize", "editor.wordWrap", "files.autoSave"];
    it.store.transaction(|tx| paths.iter().try_for_each(|path| tx.set(&doc, path, &1))).unwrap();
    assert_eq!([&it.stored()["editor.wordWrap"], &it.stored()["files.autoSave"]], [1, 1]);
    assert!(it.sandbox.warnings()[0].message.contains("/k.nested"));
}

#[test]
fn what_no_shell_has_expanded_makes_no_folder() {
    let it = Fixture::plain();
    for name in ["~/.tool.json", "~ada/x", "$HOME/x", "${HOME}/x", "%APPDATA%\\x"] {
        refused(Code::Invalid, it.store.document::<Value>(name));
        refused(Code::Invalid, it.store.log::<Value>(name));
        refused(Code::Invalid, it.store.file(name));
    }
    for name in ["$defs", "~draft", "%C3%A9/x", "./~/x", "~/x"] {
        it.store.document::<Value>(name).unwrap().set("a", &1).unwrap();
    }
    for value in ["$HOME/.x", "${XDG_DATA_HOME}/x", "~ada/x", "~/$USER/x", "%APPDATA%/x"] {
        let sandbox = Sandbox::new().unwrap().with_var("DEMO_DATA_DIR", value);
        let error = refused(Code::Invalid, sandbox.app(App::new("demo").unwrap()).open());
        assert!(error.message().contains("DEMO_DATA_DIR"), "{error}");
        refused(Code::Invalid, it.sandbox.app(App::unnamed().with_data_dir(value)).open());
        assert_eq!(std::fs::read_dir(sandbox.cwd()).unwrap().count(), 0);
    }
}
