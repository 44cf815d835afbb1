//! Which file the name of a document or a log means.

use serde_json::{Value, json};
use statekeep::Code;

use crate::place::{Place, all, code, record};

fn with_files(manifest: Value, files: &[&str]) -> Place {
    let place = Place::new(manifest);
    files
        .iter()
        .for_each(|file| place.write(file, if file.ends_with("toml") { "" } else { "{}\n" }));
    place
}

fn names(place: &Place) -> Vec<String> {
    place
        .tree()
        .into_iter()
        .map(|(name, _)| name)
        .filter(|it| !it.starts_with(".statekeep"))
        .collect()
}

#[test]
fn a_document_is_the_file_that_its_name_means() {
    let declared = |rules: Value| json!({"documents": {"c": rules}});
    let cases: &[(Value, &[&str], &str, &str, usize)] = &[
        (json!({}), &[], "c", "c.json", 0),
        (json!({}), &[], "c.YAML", "c.YAML", 0),
        (json!({}), &["c.toml"], "c.toml", "c.toml", 0),
        (json!({}), &[".prettierrc"], ".prettierrc", ".prettierrc", 0),
        (json!({}), &["PREFS.JSON"], "PREFS.JSON", "PREFS.JSON", 0),
        (json!({}), &["PREFS.JSON"], "PREFS", "PREFS.JSON", 0),
        (json!({}), &["PREFS.Json"], "PREFS", "PREFS.Json", 0),
        (json!({}), &["c.jsonc"], "c", "c.jsonc", 0),
        (json!({}), &["c.json5", "c.yml"], "c", "c.json5", 1),
        (json!({}), &["c.json", "c.jsonc", "c.toml"], "c", "c.json", 2),
        (json!({}), &["c.json", "c.toml"], "c.json", "c.json", 0),
        (json!({}), &["c/inner.json"], "c", "c.json", 0),
        (json!({}), &["c.jsonl"], "c.jsonl", "c.jsonl.json", 0),
        // As release 0.1.0 named them.
        (json!({}), &["c.toml.json"], "c.toml", "c.toml.json", 0),
        (json!({}), &["c.toml.json", "c.toml"], "c.toml", "c.toml.json", 1),
        (json!({}), &["P.JSON.json"], "P.JSON", "P.JSON.json", 0),
        (declared(json!({})), &["c.jsonc"], "c", "c.jsonc", 0),
        (declared(json!({})), &["c.yml"], "c", "c.json", 1),
        (declared(json!({"format": "toml"})), &[], "c", "c", 0),
        (declared(json!({"format": "toml"})), &["c.json"], "c", "c.json", 0),
        (json!({"documents": {"c": {}, "c.yml": {}}}), &["c.yml"], "c", "c.json", 0),
        (json!({"files": ["*.yml"]}), &["c.yml"], "c", "c.json", 0),
        (json!({"secrets": ["c.json"]}), &["c.yml"], "c", "c.json", 1),
    ];
    for (manifest, files, name, meant, warnings) in cases {
        let place = with_files(manifest.clone(), files);
        if *name == "PREFS" && place.data.join("PREFS.json").exists() {
            // This filesystem ignores letter case, so the usual ending reaches the file.
            continue;
        }
        let document = place.open().document::<Value>(name).unwrap();
        assert_eq!(
            (document.name(), place.warned()),
            (*meant, vec!["ambiguous_name"; *warnings]),
            "{files:?}"
        );
        document.set("k", &"canary").unwrap();
        assert_eq!(document.get_at::<String>("k").unwrap().unwrap(), "canary");
        assert!(place.read(meant).contains("canary"));
        assert_eq!(
            names(&place).len(),
            files.len() + usize::from(!files.contains(meant)),
            "{files:?}"
        );
    }
}

#[test]
fn a_file_without_an_ending_is_a_document_only_if_it_holds_an_object() {
    for (text, meant) in [
        ("// c\n{\"a\": ", "rc"),
        ("a: 1\n", "rc.json"),
        ("{{ name }}", "rc.json"),
        ("", "rc.json"),
    ] {
        let place = Place::new(json!({}));
        place.write("rc", text);
        assert_eq!(place.open().document::<Value>("rc").unwrap().name(), meant);
        assert_eq!(place.warned().len(), usize::from(meant != "rc"));
    }
}

#[test]
fn one_transaction_does_not_write_a_file_in_two_ways() {
    let place = with_files(json!({}), &["rc"]);
    let store = place.open();
    let (document, file) = (store.document::<Value>("rc").unwrap(), store.file("rc").unwrap());
    let both =
        store.transaction(|tx| tx.set(&document, "a", &1).and_then(|()| tx.put_file(&file, "x")));
    assert_eq!((code(both), place.read("rc")), (Code::Usage, "{}\n".into()));
    assert_eq!(code(store.file("c.toml").unwrap().put("x")), Code::Invalid);
}

#[test]
fn the_manifest_gives_a_format_to_a_file_of_any_ending() {
    let place = Place::new(
        json!({"documents": {"a.json": {"format": "json5"}, "d/*.conf": {"format": "yaml"}}}),
    );
    place.write("a.json", "{k: 'x'}");
    place.write("d/b.conf", "k: x\n");
    let store = place.open();
    for name in ["a", "d/b.conf"] {
        store.document::<Value>(name).unwrap().set("k", "z").unwrap();
    }
    assert_eq!([place.read("a.json"), place.read("d/b.conf")], ["{k: 'z'}", "k: z\n"]);
    let listed = store.documents().unwrap().into_iter().map(|it| (it.name, it.problem));
    assert_eq!(listed.collect::<Vec<_>>(), [("a.json".into(), None), ("d/b.conf".into(), None)]);
}

#[test]
fn a_secret_document_is_secret_in_every_format() {
    let secret = json!({"secret": true});
    let place = Place::new(json!({"documents": {"auth.toml": secret, "keys/*": secret}}));
    let store = place.open();
    for name in ["auth.toml", "keys/a.yml"] {
        let document = store.document::<Value>(name).unwrap();
        document.set("token", "canary").unwrap();
        assert!(
            document.is_secret()
                && document.name() == name
                && document.history().unwrap().is_empty()
        );
    }
    assert_eq!(store.documents().unwrap().iter().filter(|it| it.secret).count(), 2);
    assert!(place.holding("canary").iter().all(|file| store.file(file).unwrap().is_secret()));
}

#[test]
fn a_purge_leaves_another_programs_file_that_only_a_wide_glob_matches() {
    let manifest = json!({"documents": {"*": {}, "c.toml": {}, "d/*.yml": {}}, "logs": {"*": {}}});
    let place =
        with_files(manifest, &["a.json", "c.toml", "d/a.yml", "theirs.yml", "theirs.ndjson"]);
    let store = place.open();
    store.document::<Value>("ours.yml").unwrap().set("a", &1).unwrap();
    let id = store.id().unwrap().unwrap();
    store.archive(&id, None).unwrap();
    store.purge(&id, None).unwrap();
    assert_eq!(names(&place), ["theirs.ndjson", "theirs.yml"]);
}

#[test]
fn a_log_is_the_file_that_its_name_means() {
    let cases: &[(Value, &[&str], &str, &str, usize)] = &[
        (json!({}), &[], "e.ndjson", "e.ndjson", 0),
        (json!({}), &["e.ndjson"], "e", "e.ndjson", 0),
        (json!({}), &["E.JSONL"], "E.JSONL", "E.JSONL", 0),
        (json!({}), &["e.ndjson", "e.jsonl"], "e", "e.jsonl", 1),
        (json!({}), &["e.ndjson.jsonl"], "e.ndjson", "e.ndjson.jsonl", 0),
        (json!({"logs": {"e": {}}}), &["e.ndjson"], "e", "e.jsonl", 1),
    ];
    for (manifest, files, name, meant, warnings) in cases {
        let place = with_files(manifest.clone(), files);
        let log = place.open().log::<Value>(name).unwrap();
        assert_eq!((log.name(), place.warned()), (*meant, vec!["ambiguous_name"; *warnings]));
        log.append(&json!({"n": 1})).unwrap();
        assert!(place.read(meant).ends_with("{\"n\":1}\n"));
    }
}

#[test]
fn a_name_still_means_its_log_once_that_is_packed() {
    for file in ["e.jsonl", "e.JSONL", "e.ndjson", "e.NDJSON"] {
        let place = Place::new(json!({}));
        let log = place.open().log::<Value>(file).unwrap();
        log.append(&record(1)).unwrap();
        log.pack().unwrap();
        let log = place.open().log::<Value>("e").unwrap();
        log.append(&record(2)).unwrap();
        // Where case is ignored, the usual ending reaches the file.
        assert!(log.name().eq_ignore_ascii_case(file) && place.data.join(file).exists(), "{file}");
        assert_eq!(all(&log), [1, 2]);
    }
}

#[test]
fn logs_of_one_stem_have_their_own_ids_and_segments() {
    let rules = json!({"id": "/id", "segment_mb": 0.001});
    let place = Place::new(json!({"logs": {"e": rules, "e.ndjson": rules}}));
    let store = place.open();
    for (name, numbers) in [("e", 0..12), ("e.ndjson", 6..30)] {
        let log = store.log::<Value>(name).unwrap();
        for n in numbers.clone().chain(numbers.clone()) {
            log.append(&record(n)).unwrap();
        }
        assert_eq!(all(&place.open().log(name).unwrap()), numbers.collect::<Vec<_>>());
    }
    let logs = store.logs(None).unwrap();
    assert!(logs.len() == 2 && logs.iter().all(|log| log.segments > 1));
    assert!(names(&place).contains(&"e.000001.ndjson".to_owned()));
    assert_eq!(
        (code(store.log::<Value>("e.000001.ndjson")), place.warned()),
        (Code::Invalid, vec![])
    );
}
