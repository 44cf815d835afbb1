//! Bringing back a part of a backup while the app runs, and erasing in what a restore replaced.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use statekeep::{App, Code, Maintenance, Store};
use statekeep_backup::Backups;

use crate::fixture::{ARCHIVE, Fixture, refused};

fn numbers(store: &Store, log: &str) -> Vec<u64> {
    let records = store.log::<Value>(log).unwrap().read().unwrap();
    records.map(|record| record.unwrap()["id"].as_u64().unwrap()).collect()
}

fn with_chats() -> (Fixture, Store) {
    let f = Fixture::declaring(json!({"logs": {"chats/*": {"id": "/id", "segment_mb": 0.00002}}}));
    let store = f.app.open().unwrap();
    for name in ["chats/a", "chats/b"] {
        let log = store.log(name).unwrap();
        (0..5).for_each(|id| _ = log.append(&json!({"id": id})).unwrap());
    }
    store.log::<Value>("chats/b").unwrap().pack().unwrap();
    store.document::<Value>("chats/index").unwrap().set("n", &1).unwrap();
    store.file("chats/note.md").unwrap().put("old").unwrap();
    f.at(ARCHIVE).create(&store).unwrap();
    (f, store)
}

#[test]
fn what_is_missing_comes_back_and_what_is_the_same_stays() {
    let (f, store) = with_chats();
    let [a, b] = ["chats/a", "chats/b"].map(|name| store.log::<Value>(name).unwrap());
    a.remove().and_then(|()| b.append(&json!({"id": 0}))).unwrap();
    let done = f.at(ARCHIVE).restore_only("chats/*", false).unwrap();
    assert_eq!((done.restored.unwrap(), done.previous), (vec!["chats/a.jsonl".into()], None));
    assert_eq!(a.append_all([json!({"id": 4}), json!({"id": 5})]).unwrap().appended, 1);
    assert_eq!((numbers(&store, "chats/a").len(), store.verify().unwrap().problems), (6, vec![]));
    refused(Code::NotFound, f.at(ARCHIVE).restore_only("chat", false));
    refused(Code::Invalid, f.at(ARCHIVE).restore_only("chats/[", false));
}

#[test]
fn a_store_without_the_manifest_gets_every_segment_of_a_log() {
    let (f, _store) = with_chats();
    let bare = f.sandbox.app(App::new("demo").unwrap()).with_data_dir(f.path("bare"));
    Backups::at(&bare, ARCHIVE).unwrap().restore_only("chats/a", false).unwrap();
    assert_eq!(numbers(&f.elsewhere("bare").open().unwrap(), "chats/a"), [0, 1, 2, 3, 4]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_no_commit_can_name_is_reported_and_not_renamed() {
    use std::os::unix::ffi::OsStrExt;
    let f = Fixture::declaring(json!({}));
    ["data/notes/a.md", "data/notes/.git/HEAD"].iter().for_each(|it| _ = f.write(it, "text"));
    fs::write(f.path("data/notes").join(std::ffi::OsStr::from_bytes(b"caf\xe9")), "text").unwrap();
    f.back_up();
    fs::remove_dir_all(f.path("data/notes")).unwrap();
    let done = f.at(ARCHIVE).restore_only("notes/", false).unwrap();
    assert_eq!(
        (done.restored.unwrap(), f.warnings()),
        (vec!["notes/a.md".into()], vec!["skipped"])
    );
}

#[test]
fn one_that_differs_refuses_all_unless_it_is_replaced_and_kept() {
    let (f, store) = with_chats();
    let log = store.log::<Value>("chats/b").unwrap();
    (5..9).for_each(|id| _ = log.append(&json!({"id": id})).unwrap());
    store.document::<Value>("chats/index").unwrap().remove().unwrap();
    store.file("chats/note.md").unwrap().put("new").unwrap();
    refused(Code::Exists, f.at(ARCHIVE).restore_only("chats/*", false));
    assert_eq!(fs::read_dir(f.path("data/chats")).unwrap().count(), 3 + 5 + 1);

    let done = f.at(ARCHIVE).restore_only("chats/*", true).unwrap();
    assert_eq!(done.restored.unwrap(), ["chats/b.jsonl", "chats/index.json", "chats/note.md"]);
    assert_eq!((numbers(&store, "chats/b").len(), log.get(&7).unwrap()), (5, None));
    assert_eq!(store.file("chats/note.md").unwrap().get().unwrap(), b"old");
    assert_eq!(store.verify().unwrap().problems, []);
    let previous = f.app.clone().with_data_dir(done.previous.unwrap()).inspect().unwrap();
    assert_eq!(numbers(&previous, "chats/b").len(), 9);
}

#[test]
fn an_erasure_reaches_the_replaced_files_and_names_the_backups() {
    let (f, store) = with_chats();
    store.log("chats/a").unwrap().append(&json!({"id": 9, "text": "sk-0123456789"})).unwrap();
    f.at("earlier/").create(&store).and_then(|_| store.hold(None)).unwrap();
    drop(store);
    let previous = f.replace().unwrap().previous.unwrap();
    let store = f.app.open().unwrap();
    f.at("later/").create(&store).unwrap();

    let erased = store.erase("sk-0123456789", &Maintenance::new()).unwrap();
    assert!(erased.copies[0].ends_with("/chats/a.jsonl"));
    let places = erased.elsewhere.iter().map(|it| PathBuf::from(it.split(": ").next().unwrap()));
    assert_eq!(BTreeSet::from_iter(places), ["", "earlier", "later"].map(|it| f.path(it)).into());
    let previous = f.app.clone().with_data_dir(previous).inspect().unwrap();
    assert_eq!(
        previous.log::<Value>("chats/a").unwrap().get(&9).unwrap().unwrap()["text"],
        "[erased]"
    );
    assert_eq!(previous.verify().unwrap().problems, []);
}
