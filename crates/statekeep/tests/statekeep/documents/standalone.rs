//! A file on its own, with no store.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use statekeep::{App, Code, Document, Edit, Sandbox};

use super::fixture::{Fixture, files_under, refused};

fn open(sandbox: &Sandbox, path: &str) -> Document {
    sandbox.app(App::unnamed()).standalone(path).unwrap()
}

#[test]
fn an_edit_changes_that_file_and_leaves_nothing_else() {
    let sandbox = Sandbox::new().unwrap();
    let (doc, path) = (open(&sandbox, ".toolrc"), sandbox.cwd().join(".toolrc"));
    refused(Code::NotFound, doc.get());
    fs::write(&path, "{\"n\": 1} // mine\r\n").unwrap();
    let mut watch = doc.watch().unwrap();
    doc.update(|value| value["n"] = json!(2)).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "{\"n\": 2} // mine\r\n");
    assert_eq!(watch.next().unwrap().unwrap().get_at("n").unwrap(), Some(2));
    assert!(doc.history().unwrap().is_empty());
    refused(Code::NotFound, doc.undo());
    refused(Code::Invalid, doc.rename("other"));
    assert!(!open(&sandbox, "~/a/b/c.json").unset("n").unwrap().changed);
    assert_eq!(files_under(sandbox.cwd()), [path]);
    assert_eq!(fs::read_dir(sandbox.home()).unwrap().count(), 0);
    for path in ["", "folder/", "$HOME/x.json"] {
        refused(Code::Invalid, sandbox.app(App::unnamed()).standalone::<Value>(path));
    }
}

#[test]
fn damaged_bytes_are_replaced_only_by_someone_who_has_seen_them() {
    let sandbox = Sandbox::new().unwrap();
    let doc = open(&sandbox, "notes.txt");
    fs::write(doc.path(), "my only copy").unwrap();
    for write in [doc.set("n", &1), doc.put(&json!({})), doc.put_text(b"{}"), doc.remove()] {
        refused(Code::Damaged, write);
    }
    let mut copy = doc.check_out().unwrap();
    assert_eq!(files_under(sandbox.cwd()), [doc.path()]);
    assert_eq!(fs::read(copy.path()).unwrap(), b"my only copy");
    fs::write(copy.path(), "{}").unwrap();
    assert!(copy.save().unwrap().changed);
}

#[test]
fn writers_lose_nothing_while_others_make_and_remove_the_folder() {
    let sandbox = Sandbox::new().unwrap();
    for round in 0..10 {
        let path = format!("{round}/new/n.json");
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| open(&sandbox, &path).unset("absent").unwrap());
                scope.spawn(|| {
                    open(&sandbox, &path).apply(&Edit::increment("n", &1).unwrap()).unwrap()
                });
            }
        });
        assert_eq!(open(&sandbox, &path).get().unwrap(), json!({"n": 4}));
    }
}

#[test]
fn another_programs_edit_during_a_write_is_kept() {
    let sandbox = Sandbox::new().unwrap();
    let doc = open(&sandbox, "s.json");
    let update = doc.update(|value| {
        value["mine"] = json!(1);
        fs::write(doc.path(), r#"{"theirs": 1}"#).unwrap();
    });
    refused(Code::Conflict, update);
    assert_eq!((doc.get().unwrap(), files_under(sandbox.cwd()).len()), (json!({"theirs": 1}), 1));
}

#[test]
fn a_file_that_lies_in_a_store_waits_for_that_stores_writers_and_heeds_its_state() {
    let it = Fixture::plain();
    let app = it.sandbox.app(App::unnamed()).with_lock_timeout(Duration::ZERO);
    let doc = app.standalone::<Value>(it.path("s.json")).unwrap();
    refused(Code::LockTimeout, it.store.transaction(|_| doc.set("n", &1)));
    refused(Code::Invalid, it.store.transaction(|tx| tx.set(&doc, "n", &1)));
    doc.set("n", &1).unwrap();
    assert_eq!(it.doc().get().unwrap(), json!({"n": 1}));
    let identity = app.standalone::<Value>(it.path(".statekeep/identity.json")).unwrap();
    refused(Code::Invalid, identity.remove());
    it.store.hold(None).unwrap();
    refused(Code::Held, doc.set("n", &2));
}

#[cfg(unix)]
#[test]
fn a_symlink_and_the_mode_of_its_target_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new().unwrap();
    let (doc, target) = (open(&sandbox, "~/.tool.json"), sandbox.cwd().join("tool.json"));
    fs::write(&target, "{}").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o644)).unwrap();
    symlink(&target, doc.path()).unwrap();
    doc.set("n", &1).unwrap();
    assert!(doc.path().is_symlink());
    assert_eq!(open(&sandbox, "tool.json").get().unwrap(), json!({"n": 1}));
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o644);
}

#[test]
fn a_write_inside_an_update_in_the_same_folder_fails_at_once() {
    let sandbox = Sandbox::new().unwrap();
    let [one, beside, apart] = ["a.json", "b.json", "~/c.json"].map(|path| open(&sandbox, path));
    refused(Code::Usage, one.try_update(|_| beside.set("n", &1)));
    one.try_update(|_| apart.set("n", &1)).unwrap();
    beside.set("n", &1).unwrap();
}

#[cfg(all(feature = "json5", feature = "toml", feature = "yaml"))]
#[test]
fn the_ending_gives_the_format_and_is_never_added() {
    let sandbox = Sandbox::new().unwrap();
    let files = [
        ("Cargo.toml", "[a] # mine\nn = 1\n"),
        ("ci.YML", "a:\n    n: 1 # mine\n"),
        ("tool.json5", "{a: {n: 1,}} // mine\n"),
    ];
    for (name, text) in files {
        let doc = open(&sandbox, name);
        fs::write(doc.path(), text).unwrap();
        doc.set("a.n", &2).unwrap();
        assert_eq!(fs::read_to_string(doc.path()).unwrap(), text.replace('1', "2"));
    }
    fs::write(sandbox.cwd().join("s.json"), "{}").unwrap();
    refused(Code::NotFound, open(&sandbox, "s").get());
    assert_eq!(sandbox.warnings()[0].path, Some(sandbox.cwd().join("s.json")));
}
