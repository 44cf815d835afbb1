//! Plain files.

use std::fs;

use serde_json::{Value, json};
use statekeep::{Code, Operations};

use crate::place::{Place, code};

/// More than a commit holds in memory.
fn large(fill: u8) -> Vec<u8> {
    vec![fill; 3 << 20]
}

#[test]
fn a_file_of_any_size_is_written_listed_undone_and_removed() {
    for (first, second) in
        [(b"one".to_vec(), large(2)), (large(1), vec![0, 255]), (large(1), large(2))]
    {
        let place = Place::new(json!({}));
        let store = place.open();
        let file = store.file("notes/a.bin").unwrap();
        assert_eq!(code(file.get()), Code::NotFound);
        let written = [&first, &second].map(|bytes| file.put(bytes).unwrap().revision);
        assert_eq!((file.get().unwrap() == second, file.revision().unwrap()), (true, written[1]));
        let history: Vec<_> = file.history().unwrap().iter().map(|it| Some(it.revision)).collect();
        assert_eq!(history, [written[1], written[0]]);
        assert_eq!(store.files(Some("notes/*")).unwrap()[0].bytes, second.len() as u64);

        file.undo().unwrap();
        assert!(file.get().unwrap() == first);
        assert_eq!([file.remove(), file.remove()].map(|it| it.unwrap().changed), [true, false]);
        assert_eq!(fs::read_dir(place.data.join("notes")).unwrap().count(), 0);
        file.undo().unwrap();
        assert!(file.get().unwrap() == first);
        assert_eq!(place.warned(), [""; 0]);
    }
}

#[test]
fn an_undo_stops_at_content_that_was_too_large_to_keep() {
    let place = Place::new(json!({}));
    let file = place.open().file("a").unwrap();
    file.put("small").unwrap();
    file.put(vec![1; 33 << 20]).unwrap();
    file.undo().unwrap();
    assert_eq!(file.get().unwrap(), b"small");
    [1, 2].into_iter().for_each(|fill| _ = file.put(vec![fill; 33 << 20]).unwrap());
    assert_eq!(code(file.undo()), Code::NotFound);
}

#[test]
fn files_swap_names_and_keep_their_history() {
    let place = Place::new(json!({}));
    let store = place.open();
    let [a, b, spare] = ["a", "deep/b", "spare"].map(|name| store.file(name).unwrap());
    a.put("old a").and_then(|_| a.put("a")).and_then(|_| b.put(large(1))).unwrap();
    let swapped = store.transaction(|tx| {
        tx.rename_file(&a, &spare)?;
        tx.rename_file(&b, &a)?;
        tx.rename_file(&spare, &b)?;
        tx.copy_file(&b, &spare)?;
        tx.get_file(&spare)
    });
    assert_eq!(swapped.unwrap().value.unwrap(), b"a");
    assert!(a.get().unwrap() == large(1));
    assert_eq!([place.read("deep/b"), place.read("spare")], ["a", "a"]);
    b.undo().unwrap();
    assert_eq!(place.read("deep/b"), "old a");
    assert_eq!(store.files(None).unwrap().len(), 3);
}

#[test]
fn a_renamed_file_can_be_put_again_with_the_same_bytes() {
    let place = Place::new(json!({}));
    let store = place.open();
    store.file("a").unwrap().put("same").unwrap();
    let operations = json!([
        {"op": "rename", "file": "a", "to": "b"}, {"op": "put", "file": "a", "text": "same"}]);
    store.commit(&operations.to_string()).unwrap();
    assert_eq!([place.read("a"), place.read("b")], ["same", "same"]);
}

#[test]
fn a_refused_transaction_changes_nothing() {
    let place = Place::new(json!({"secrets": ["key.pem"], "files": ["attachments/**"]}));
    let store = place.open();
    ["a", "b", "key.pem"].into_iter().for_each(|name| place.write(name, name));
    place.write("d.json", "{}");
    place.write("l.jsonl", "{}\n");
    let visible = || {
        place.tree().into_iter().filter(|it| !it.0.starts_with(".statekeep")).collect::<Vec<_>>()
    };
    let before = visible();
    for (operation, expected) in [
        (json!({"op": "rename", "file": "none", "to": "c"}), Code::NotFound),
        (json!({"op": "copy", "doc": "none", "to": "c"}), Code::NotFound),
        (json!({"op": "rename", "log": "none", "to": "c"}), Code::NotFound),
        (json!({"op": "remove", "log": "none"}), Code::NotFound),
        (json!({"op": "delete", "log": "none", "where": ["a=1"]}), Code::NotFound),
        (json!({"op": "rename", "file": "a", "to": "b"}), Code::Exists),
        (json!({"op": "rename", "file": "a", "to": "a"}), Code::Exists),
        (json!({"op": "copy", "doc": "d", "to": "d"}), Code::Exists),
        (json!({"op": "copy", "log": "l", "to": "l"}), Code::Exists),
        (json!({"op": "rename", "file": "a", "to": "c.json"}), Code::Invalid),
        (json!({"op": "put", "file": "L.JSONL", "text": ""}), Code::Invalid),
        (json!({"op": "put", "file": ".git/config", "text": ""}), Code::Invalid),
        (json!({"op": "put", "doc": "attachments/package", "value": {}}), Code::Invalid),
        (json!({"op": "put", "file": "key.pem", "text": ""}), Code::Invalid),
        (json!({"op": "copy", "file": "key.pem", "to": "c"}), Code::Invalid),
        (json!({"op": "put", "file": "c", "base64": "a*=="}), Code::Invalid),
        (json!({"op": "put", "file": "c", "text": "", "base64": ""}), Code::Invalid),
        (json!({"op": "put", "file": "c"}), Code::Invalid),
        (json!({"op": "delete", "log": "l"}), Code::Invalid),
        (json!({"op": "delete", "log": "l", "where": []}), Code::Invalid),
        (json!({"op": "replace", "log": "l", "id": 1, "record": {}}), Code::Invalid),
        (json!({"op": "put", "file": "a/under", "text": ""}), Code::Io),
        (json!({"op": "put", "file": "new/under", "text": ""}), Code::Invalid),
        (json!({"op": "remove", "file": "none"}), Code::NotFound),
        (json!({"op": "remove", "doc": "l.jsonl"}), Code::NotFound),
    ] {
        let text = "x".repeat(3 << 20);
        let all = json!([{"op": "put", "file": "new", "text": text}, operation]);
        let error = store.commit(&all.to_string()).unwrap_err();
        assert!(error.code() == expected, "{operation}: {error:?}");
        assert!(error.hint().is_some() && visible() == before, "{operation}");
    }
}

#[test]
fn the_manifest_makes_a_json_name_a_plain_file() {
    let place = Place::new(json!({"files": ["attachments/**"]}));
    let store = place.open();
    for name in ["attachments/package.json", "attachments/trace.jsonl"] {
        store.file(name).unwrap().put("not JSON").unwrap();
    }
    assert_eq!(store.files(None).unwrap().len(), 2);
    assert!(store.documents().unwrap().is_empty() && store.logs(None).unwrap().is_empty());
    assert!(store.verify().unwrap().problems.is_empty());
    // The last release would take them for damaged documents.
    assert!(place.read(".statekeep/identity.json").contains("\"format\": 2"));
}

#[test]
fn a_secret_file_leaves_no_copy() {
    let place = Place::new(json!({"secrets": ["key.pem"]}));
    let store = place.open();
    let key = store.file("key.pem").unwrap();
    key.put("canary-1").and_then(|_| key.put("canary-2")).unwrap();
    assert_eq!(place.holding("canary"), ["key.pem"]);
    assert!(key.history().unwrap().is_empty() && store.files(None).unwrap()[0].secret);
    assert_eq!([code(key.copy("b")), code(key.rename("b"))], [Code::Invalid; 2]);
    assert_eq!(code(key.undo()), Code::NotFound);
    assert!(key.remove().unwrap().changed && place.holding("canary").is_empty());
}

#[test]
fn a_write_can_expect_a_revision() {
    let place = Place::new(json!({}));
    let file = place.open().file("a").unwrap();
    let first = file.if_absent().put("1").unwrap().revision.unwrap();
    assert!(!file.put("1").unwrap().changed);
    file.if_revision(first).put("2").unwrap();
    assert_eq!(
        [code(file.if_revision(first).put("3")), code(file.if_absent().put("3"))],
        [Code::Conflict; 2]
    );
}

#[test]
fn a_purge_removes_the_files_that_the_store_wrote() {
    let place = Place::new(json!({}));
    let store = place.open();
    store
        .file("a")
        .and_then(|file| file.put("canary").and_then(|_| file.rename("deep/b")))
        .unwrap();
    place.write("a", "another program's");
    store.hold(None).unwrap();
    let purged = store.purge(&store.id().unwrap().unwrap(), None).unwrap();
    assert_eq!((purged.removed, purged.left), (vec!["deep/b".to_owned()], vec!["a".to_owned()]));
    assert_eq!(place.holding("canary"), [""; 0]);
}

#[test]
fn a_document_is_renamed_with_its_comments_and_history_under_the_new_rules() {
    let place = Place::new(json!({"documents": {"strict": {"schema": {"required": ["x"]}}}}));
    let store = place.open();
    place.write("a.json", "// mine\n{\"n\": 1}");
    let a = store.document::<Value>("a").unwrap();
    a.set("n", &2).unwrap();
    assert_eq!(code(a.rename("strict")), Code::Invalid);
    a.rename("old/b").unwrap();
    assert_eq!(
        (place.read("old/b.json"), a.exists().unwrap()),
        ("// mine\n{\"n\": 2}".into(), false)
    );
    store.document::<Value>("old/b").unwrap().undo().unwrap();
    assert_eq!(place.read("old/b.json"), "// mine\n{\"n\": 1}");
}

#[cfg(unix)]
#[test]
fn modes_survive_a_write_a_rename_and_a_copy() {
    use std::os::unix::fs::PermissionsExt;
    let place = Place::new(json!({}));
    let store = place.open();
    for (name, content) in [("a", ""), ("a.json", "{}"), ("a.jsonl", "{\"n\":1}\n{}\n")] {
        place.write(name, content);
        fs::set_permissions(place.data.join(name), fs::Permissions::from_mode(0o640)).unwrap();
    }
    store.file("a").unwrap().put(large(1)).unwrap();
    store.commit(r#"[{"op": "delete", "log": "a", "where": ["n=1"]}]"#).unwrap();
    for (kind, ending) in [("file", ""), ("doc", ".json"), ("log", ".jsonl")] {
        for (op, from, to) in [("rename", "a", "b"), ("copy", "b", "c")] {
            store.commit(&json!([{"op": op, kind: from, "to": to}]).to_string()).unwrap();
            let mode = fs::metadata(place.data.join(format!("{to}{ending}")))
                .unwrap()
                .permissions()
                .mode();
            assert_eq!(mode & 0o777, 0o640, "{op} {kind}");
        }
    }
}

// Fault 46: a record without an id cannot show a retry, and a key can.
#[test]
fn a_key_applies_a_transaction_once() {
    let place = Place::with_log(json!({"id": "/id"}));
    let send =
        |text: &str, key: &str| place.open().apply(&Operations::parse(text.as_bytes())?.once(key)?);
    let sale = r#"[{"op": "increment", "doc": "stock", "path": "/sold", "by": 1},
        {"op": "append", "log": "l", "record": {"id": 1}}, {"op": "append", "log": "plain", "record": {}}]"#;
    let respelt = serde_json::from_str::<Value>(sale).unwrap().to_string();
    assert_eq!(
        [send(sale, "canary"), send(&respelt, "canary")].map(|it| it.unwrap().replayed),
        [false, true]
    );
    assert_eq!(
        [code(send("[]", "canary")), code(send(sale, ""))],
        [Code::IdConflict, Code::Invalid]
    );
    assert_eq!((place.read("plain.jsonl"), place.holding("canary")), ("{}\n".into(), vec![]));

    // Yesterday's keys count, and older ones go.
    let once = place.data.join(".statekeep/once");
    let age = |days: i64| {
        let path = fs::read_dir(&once).unwrap().next().unwrap().unwrap().path();
        let day: i64 = path.file_stem().unwrap().to_str().unwrap().parse().unwrap();
        fs::rename(path, once.join(format!("{}.jsonl", day - days))).unwrap();
    };
    age(1);
    assert!(send(sale, "canary").unwrap().replayed);
    age(1);
    assert!(!send(sale, "canary").unwrap().replayed);
    assert_eq!(fs::read_dir(&once).unwrap().count(), 1);
}

#[test]
fn a_slow_source_delays_nobody_and_doctor_leaves_its_bytes_alone() {
    struct Meanwhile<'a>(&'a Place);
    impl std::io::Read for Meanwhile<'_> {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            self.0.log().append(&json!({})).unwrap();
            self.0.app.doctor_and_fix();
            Ok(0)
        }
    }
    let place = Place::new(json!({}));
    let (file, content) = (place.open().file("a").unwrap(), large(1));
    file.put_from(std::io::Read::chain(&content[..], Meanwhile(&place))).unwrap();
    assert!(file.get().unwrap() == content && !place.read("l.jsonl").is_empty());
}

#[cfg(unix)]
#[test]
fn a_renamed_file_has_its_own_mode_and_past_whatever_follows() {
    use std::os::unix::fs::PermissionsExt;
    let place = Place::new(json!({}));
    let store = place.open();
    let [b, c] = ["b", "c"].map(|name| store.file(name).unwrap());
    b.put("unrelated").and_then(|_| b.remove()).unwrap();
    place.write("a", "mine");
    fs::set_permissions(place.data.join("a"), fs::Permissions::from_mode(0o750)).unwrap();
    store.file("a").unwrap().rename("b").unwrap();
    assert_eq!(code(b.undo()), Code::NotFound);
    store
        .transaction(|tx| tx.rename_file(&b, &c).and_then(|()| tx.put_file(&c, "edited")))
        .unwrap();
    assert_eq!(fs::metadata(c.path()).unwrap().permissions().mode() & 0o777, 0o750);
    c.undo().unwrap();
    assert_eq!(place.read("c"), "mine");
}

#[cfg(unix)]
#[test]
fn no_other_name_gets_round_a_secret_a_document_or_a_repository() {
    let (place, outside) = (Place::new(json!({})), tempfile::tempdir().unwrap());
    place.open().file("token").unwrap().put("canary").unwrap();
    let app = statekeep::App::from_manifest(r#"{"name": "demo", "secrets": ["token"]}"#).unwrap();
    let store = place.sandbox.app(app).open().unwrap();
    store.file("token").unwrap().put("new").unwrap();
    assert_eq!(place.holding("canary"), [""; 0]);
    fs::hard_link(place.data.join("token"), place.data.join("twin")).unwrap();
    assert_eq!(code(store.file("twin").unwrap().copy("c")), Code::Invalid);

    place.write(".git/config", "");
    std::os::unix::fs::symlink(".git", place.data.join("g")).unwrap();
    std::os::unix::fs::symlink(outside.path().join("auth.json"), place.data.join("note")).unwrap();
    assert_eq!(
        ["g/config", "note"].map(|name| code(store.file(name).unwrap().put("x"))),
        [Code::Invalid; 2]
    );
    assert_eq!(place.read(".git/config"), "");
}

#[cfg(unix)]
#[test]
fn a_copy_in_the_place_of_a_removed_file_stays_private() {
    use std::os::unix::fs::PermissionsExt;

    for (kind, private, open) in [("doc", "a.json", "b.json"), ("file", "a", "b")] {
        let place = Place::new(json!({}));
        for (name, mode) in [(private, 0o600), (open, 0o644)] {
            place.write(name, format!("[{mode}]"));
            fs::set_permissions(place.data.join(name), fs::Permissions::from_mode(mode)).unwrap();
        }
        let steps =
            json!([{"op": "remove", kind: open}, {"op": "copy", kind: private, "to": open}]);
        place.open().commit(&steps.to_string()).unwrap();
        let mode = fs::metadata(place.data.join(open)).unwrap().permissions().mode();
        assert_eq!((place.read(open), mode & 0o777), (place.read(private), 0o600));
    }
}

#[test]
fn a_log_that_the_transaction_changes_is_not_copied_as_bytes() {
    let place = Place::new(json!({}));
    place.write("l.jsonl", "{}\n");
    let copy = json!({"op": "copy", "file": "l.jsonl", "to": "l.bak"});
    let steps = json!([{"op": "append", "log": "l", "record": {"a": 2}}, copy]);
    assert_eq!(code(place.open().commit(&steps.to_string())), Code::Invalid);
    place.open().commit(&json!([copy]).to_string()).unwrap();
    assert_eq!(place.read("l.bak"), "{}\n");
}

#[test]
fn a_short_name_does_not_hide_a_file_that_the_transaction_makes() {
    let put = |name| json!({"op": "set", "doc": name, "path": "/a", "value": 1});
    let append = |name| json!({"op": "append", "log": name, "record": {}});
    let place = Place::new(json!({}));
    for steps in [[put("c.toml"), put("c")], [append("n.ndjson"), append("n")]] {
        assert_eq!(code(place.open().commit(&json!(steps).to_string())), Code::Invalid);
    }
    place.open().commit(&json!([put("c.json"), put("c")]).to_string()).unwrap();
}
