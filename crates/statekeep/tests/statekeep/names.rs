//! One file under several names.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};
use statekeep::{Code, Query, Store};

use crate::place::{Place, all, code, record};

fn link(place: &Place, name: &str, target: impl AsRef<Path>) {
    fs::create_dir_all(&place.data).unwrap();
    symlink(target, place.data.join(name)).unwrap();
}

fn commit(store: &Store, operations: Value) -> statekeep::Result<()> {
    store.commit(&operations.to_string()).map(drop)
}

// Fault 36: both changes apply, whatever the names lead through.
#[test]
fn two_names_of_one_file_share_a_draft() {
    let outside = tempfile::tempdir().unwrap();
    for target in [Path::new("real"), outside.path()] {
        let place = Place::new(json!({}));
        fs::create_dir_all(place.data.join(target)).unwrap();
        link(&place, "folder", target);
        ["json", "jsonl", "md"]
            .into_iter()
            .for_each(|it| link(&place, &format!("b.{it}"), target.join(format!("a.{it}"))));
        let operations = ["folder/a", "b"].into_iter().enumerate().flat_map(|(n, name)| {
            [
                json!({"op": "set", "doc": name, "path": format!("/k{n}"), "value": n}),
                json!({"op": "append", "log": name, "record": {"n": n}}),
                json!({"op": "put", "file": format!("{name}.md"), "text": name}),
            ]
        });
        let store = place.open();
        commit(&store, operations.collect()).unwrap();
        assert_eq!(store.document::<Value>("b").unwrap().get().unwrap(), json!({"k0": 0, "k1": 1}));
        assert_eq!(
            (all(&store.log("folder/a").unwrap()), place.read("folder/a.md")),
            (vec![0, 1], "b".into())
        );
        assert_eq!(place.warned(), [""; 0]);
    }
}

#[test]
fn a_link_has_the_rules_and_the_history_of_its_target() {
    let schema = json!({"schema": {"properties": {"n": {"type": "number"}}}});
    let place = Place::new(
        json!({"documents": {"a": schema, "named": schema}, "logs": {"l": {"id": "/id"}}}),
    );
    [("b.json", "a.json"), ("named.json", "free.json"), ("m.jsonl", "l.jsonl"), ("raw", "a.json")]
        .into_iter()
        .for_each(|(name, target)| link(&place, name, target));
    let store = place.open();
    let [a, b, named] = ["a", "b", "named"].map(|name| store.document::<Value>(name).unwrap());
    assert_eq!([code(b.set("n", "x")), code(named.set("n", "x"))], [Code::Invalid; 2]);
    assert_eq!(code(store.file("raw").unwrap().put("x")), Code::Invalid);
    a.set("n", &1).and_then(|_| b.set("n", &2)).and_then(|_| a.undo()).unwrap();
    assert_eq!(b.get().unwrap(), json!({"n": 1}));
    place.log().append(&record(1)).unwrap();
    assert_eq!(store.log("m").unwrap().append(&record(1)).unwrap().duplicates, 1);
}

#[test]
fn removing_a_link_leaves_its_target_and_frees_its_name() {
    let place = Place::new(json!({}));
    for (kind, ending, content, write) in [
        ("doc", "json", "{}", json!({"op": "put", "doc": "b.json", "value": {"new": 1}})),
        ("log", "jsonl", "{}\n", json!({"op": "append", "log": "b.jsonl", "record": {"new": 1}})),
        ("file", "md", "old", json!({"op": "put", "file": "b.md", "text": "new"})),
    ] {
        let (a, b) = (format!("a.{ending}"), format!("b.{ending}"));
        place.write(&a, content);
        link(&place, &b, &a);
        let store = place.open();
        assert_eq!(
            code(commit(&store, json!([{"op": "rename", kind: b, "to": "c"}]))),
            Code::Invalid
        );
        commit(&store, json!([{"op": "remove", kind: b}, write])).unwrap();
        assert!(place.read(&a) == content && place.read(&b).contains("new"), "{kind}");
    }
}

#[test]
fn a_handle_follows_a_link_that_is_pointed_elsewhere() {
    let place = Place::new(json!({"secrets": ["auth.json"]}));
    link(&place, "current.json", "a.json");
    let current = place.open().document::<Value>("current").unwrap();
    let point = |target| {
        fs::remove_file(place.data.join("current.json"))
            .map(|()| link(&place, "current.json", target))
    };
    current.set("n", &1).unwrap();
    point("b.json").unwrap();
    current.set("n", &2).unwrap();
    assert!(place.read("a.json").contains('1') && place.read("b.json").contains('2'));
    point("auth.json").unwrap();
    assert_eq!(code(current.set("token", "canary")), Code::Invalid);
}

// Fault 38: a link is as secret as its target.
#[test]
fn a_link_to_a_secret_is_secret() {
    let place =
        Place::new(json!({"secrets": ["auth.json"], "documents": {"login": {"secret": true}}}));
    let config = place.app.paths().unwrap().config.path;
    let store = place.open();
    ["auth", "login"]
        .into_iter()
        .for_each(|name| drop(store.document::<Value>(name).unwrap().set("token", "canary")));
    link(&place, "current.json", "auth.json");
    link(&place, "key.txt", "auth.json");
    link(&place, "private", config);
    for name in ["current", "private/login"] {
        let document = store.document::<Value>(name).unwrap();
        document.set("n", &1).unwrap();
        assert!(document.is_secret() && document.history().unwrap().is_empty());
        assert_eq!(
            code(commit(&store, json!([{"op": "copy", "doc": name, "to": "c"}]))),
            Code::Invalid
        );
    }
    assert!(store.file("key.txt").unwrap().is_secret());
    assert!(place.holding("canary").iter().all(|name| !name.starts_with(".statekeep")));
}

// Fault 39: two stores exclude each other on a file that both reach.
#[test]
fn a_purge_removes_the_segments_behind_a_linked_folder() {
    let place = Place::new(json!({"logs": {"chats/*": {"segment_mb": 0.001}}}));
    let outside = tempfile::tempdir().unwrap();
    link(&place, "chats", outside.path());
    let store = place.open();
    let log = store.log("chats/a").unwrap();
    (0..3).for_each(|_| _ = log.append(&json!({"text": "x".repeat(900)})).unwrap());
    assert_eq!(outside.path().read_dir().unwrap().count(), 3);
    store.hold(None).unwrap();
    store.purge(&store.id().unwrap().unwrap(), None).unwrap();
    assert_eq!(outside.path().read_dir().unwrap().count(), 0);
}

#[test]
fn no_journal_can_bring_back_a_record_of_another_store_s_log() {
    let (linking, owning) = (Place::new(json!({})), Place::new(json!({})));
    let _owner = owning.open();
    link(&linking, "shared", &owning.data);
    let log = linking.open().log("shared/l").unwrap();
    log.append(&json!({"canary": 1})).unwrap();
    assert_eq!(owning.holding("canary"), ["l.jsonl"]);
    let journal = std::fs::read(linking.data.join(".statekeep/journal")).unwrap();
    assert!(!String::from_utf8_lossy(&journal).contains("canary"));
}

#[test]
fn two_stores_lose_no_write_to_a_shared_file() {
    let outside = tempfile::tempdir().unwrap();
    for way in ["both link", "one links", "one is inside"] {
        let rules = json!({"documents": {"**": {"hot": way != "one links"}}, "logs": {"**": {"id": "/id"}}});
        let (first, second) = (Place::new(rules.clone()), Place::new(rules));
        let inner = second.app.clone().with_data_dir(first.data.join("shared"));
        let stores = match way {
            "both link" => {
                [&first, &second]
                    .into_iter()
                    .for_each(|place| link(place, "shared", outside.path()));
                [(first.open(), "shared/a"), (second.open(), "shared/a")]
            }
            "one links" => {
                link(&first, "shared", &second.data);
                [(second.open(), "a"), (first.open(), "shared/a")]
            }
            _ => [(first.open(), "shared/a"), (inner.open().unwrap(), "a")],
        };
        std::thread::scope(|threads| {
            for (store, name) in &stores {
                threads.spawn(move || {
                    for n in 0..40 {
                        commit(
                            store,
                            json!([{"op": "increment", "doc": name, "path": "/n", "by": 1}]),
                        )
                        .unwrap();
                        store.log(name).unwrap().append(&record(n)).unwrap();
                    }
                });
            }
        });
        let (store, name) = &stores[0];
        assert_eq!(
            store.document::<Value>(name).unwrap().get().unwrap(),
            json!({"n": 80}),
            "{way}"
        );
        assert_eq!(first.read("shared/a.jsonl").lines().count(), 40, "{way}");
    }
}

// Fault 41: the link stays, and the log works whole.
#[test]
fn a_linked_log_is_sealed_edited_and_pruned() {
    let (place, outside) =
        (Place::with_log(json!({"id": "/id", "segment_mb": 0.001})), tempfile::tempdir().unwrap());
    let target = outside.path().join("real.jsonl");
    link(&place, "l.jsonl", &target);
    let log = place.log();
    (0..10).for_each(|n| _ = log.append(&record(n)).unwrap());
    assert_eq!(
        log.delete(&Query::new().matching("n>=7").unwrap().matching("n<9").unwrap())
            .unwrap()
            .deleted,
        2
    );
    log.prune(Some(1)).unwrap();
    assert_eq!((all(&log), log.verify().unwrap().problems), (vec![4, 5, 6, 9], vec![]));
    assert_eq!(fs::read_link(place.data.join("l.jsonl")).unwrap(), target);
    assert_eq!(
        (
            fs::read_to_string(&target).unwrap().lines().count(),
            fs::read_dir(&outside).unwrap().count()
        ),
        (1, 1)
    );
}

// Fault 41: linked folders are listed and verified, without looping.
#[test]
fn a_linked_folder_is_listed_and_verified() {
    let (place, outside) = (Place::new(json!({})), tempfile::tempdir().unwrap());
    link(&place, "sessions", outside.path());
    link(&place, "sessions/again", outside.path());
    link(&place, "sessions/back", &place.data);
    link(&place, "up", "..");
    place.write("sessions/a.jsonl", "{}\nnot JSON\n");
    let store = place.open();
    assert_eq!(
        store.logs(None).unwrap().iter().map(|it| &it.name).collect::<Vec<_>>(),
        ["sessions/a.jsonl"]
    );
    assert_eq!(store.verify().unwrap().problems.len(), 1);
}

#[test]
fn a_secret_logs_segments_are_secret_and_it_joins_no_transaction() {
    let place =
        Place::new(json!({"secrets": ["tokens.jsonl"], "logs": {"tokens": {"segment_mb": 1}}}));
    ["tokens.jsonl", "tokens.000001.jsonl"].into_iter().for_each(|name| place.write(name, "{}\n"));
    let store = place.open();
    assert!(store.file("tokens.000001.jsonl").unwrap().is_secret());
    assert_eq!(code(commit(&store, json!([{"op": "remove", "log": "tokens"}]))), Code::Invalid);
    store.log::<Value>("tokens").unwrap().remove().unwrap();
    assert_eq!(fs::read_dir(&place.data).unwrap().count(), 1);
}

// Fault 38, the other way round: the secret's name is the link.
#[test]
fn the_target_of_a_declared_link_has_its_rules() {
    let place =
        Place::new(json!({"secrets": ["auth.json", "tokens/**"], "logs": {"l": {"id": "/id"}},
        "documents": {"settings": {"schema": {"properties": {"n": {"type": "number"}}}}}}));
    fs::create_dir_all(place.data.join("kept")).unwrap();
    [
        ("auth.json", "a.json"),
        ("tokens", "kept"),
        (".env", "prod.txt"),
        ("settings.json", "work.json"),
        ("l.jsonl", "real.jsonl"),
    ]
    .into_iter()
    .for_each(|(name, target)| link(&place, name, target));
    let store = place.open();
    let are_secret =
        ["a.json", "kept/x", "prod.txt", "other"].map(|name| store.file(name).unwrap().is_secret());
    assert_eq!(are_secret, [true, true, true, false]);
    assert_eq!(code(store.document::<Value>("work").unwrap().set("n", "x")), Code::Invalid);
    place.log().append(&record(1)).unwrap();
    assert_eq!(store.log("real").unwrap().append(&record(1)).unwrap().duplicates, 1);
}

#[test]
fn a_segment_is_no_log_of_its_own_through_a_linked_folder() {
    let place = Place::new(json!({"logs": {"chats/*": {"segment_mb": 0.0001}}}));
    link(&place, "alias", "chats");
    let store = place.open();
    let log = store.log::<Value>("chats/a").unwrap();
    log.append(&json!({"text": "sk-0123456789"})).unwrap();
    (0..20).for_each(|n| _ = log.append(&record(n)).unwrap());

    let listed = Vec::from_iter(store.logs(None).unwrap().into_iter().map(|log| log.name));
    assert_eq!(listed, ["alias/a.jsonl", "chats/a.jsonl"]);
    assert_eq!(code(store.log::<Value>("alias/a.000001")), Code::Invalid);
    store.erase("sk-0123456789", &statekeep::Maintenance::new()).unwrap();
    assert_eq!(place.holding("sk-0123456789"), [""; 0]);
    assert!(store.verify().unwrap().problems.is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_listing_warns_of_each_file_of_its_kind_whose_name_cannot_be_used() {
    use std::os::unix::ffi::OsStrExt;
    let place = Place::new(json!({"ignore": ["cache"]}));
    let path = |name: &[u8]| place.data.join(std::ffi::OsStr::from_bytes(name));
    for name in ["chats/a.jsonl", "chats/b\n.jsonl", "cache/c\n.jsonl", "d\t.json", "e\r.md"] {
        place.write(name, "{}\n");
    }
    std::fs::write(path(b"caf\xe9.jsonl"), "{}\n").unwrap();
    let store = place.open();
    let counts = |listed: usize| (listed, place.warned());
    assert_eq!(counts(store.logs(None).unwrap().len()), (1, vec!["skipped"; 2]));
    assert_eq!(counts(store.logs(Some("chats/*")).unwrap().len()), (1, vec!["skipped"]));
    let found = store.search::<Value>(&statekeep::log::Search::new()).unwrap();
    assert_eq!(counts(found.count()), (1, vec!["skipped"; 2]));
    assert_eq!(counts(store.documents().unwrap().len()), (0, vec!["skipped"]));
    assert_eq!(counts(store.files(None).unwrap().len()), (0, vec!["skipped"]));
    std::fs::create_dir(path(b"dossi\xe9")).unwrap();
    assert_eq!(counts(store.files(Some("**.txt")).unwrap().len()), (0, vec!["skipped"]));
}
