//! Collections across releases of an app.

use std::fs;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use statekeep::{App, Code, Collection, Sandbox};

use super::fixture::{Fixture, app, blamed, refused};

/// The collection `s`, keyed by `id`.
fn release(builtins: Value, mut options: Value) -> App {
    options["key"] = json!("id");
    options["builtins"] = builtins;
    options["scoped"] = json!("scopes/{scope}/s.json");
    app(json!({"collections": {"s": options}}))
}

fn shipping(builtins: Value) -> App {
    release(builtins, json!({}))
}

fn list(f: &Fixture) -> Collection {
    f.store.collection("s").unwrap()
}

fn keys(list: &Collection) -> Vec<Value> {
    list.list().unwrap().iter().map(|item| item["id"].clone()).collect()
}

#[test]
fn inspect_lists_the_builtins_and_open_writes_them_once() {
    let sandbox = Sandbox::new().unwrap();
    let app = sandbox.app(shipping(json!([{"id": "a"}])));
    let inspected = app.inspect().unwrap();
    assert_eq!(keys(&inspected.collection("s").unwrap()), ["a"]);
    assert!(!inspected.dir().exists());

    let f = Fixture { store: app.open().unwrap(), sandbox };
    assert_eq!(f.stored(), json!([{"id": "a", "builtin": true}]));
    // With nothing to seed, another open needs no lock, so it works while a writer holds that.
    let impatient = app.with_lock_timeout(std::time::Duration::ZERO);
    f.store.transaction(|_| impatient.open()).unwrap();
    assert!(f.warned().is_empty());
}

// Fault 20: only what is absent is seeded.
#[test]
fn a_file_that_was_copied_in_is_kept() {
    let sandbox = Sandbox::new().unwrap();
    let lists = json!({"key": "id", "builtins": [{"id": "a", "x": 1}]});
    let app = sandbox.app(app(json!({
        "documents": {"settings": {"defaults": {"x": 1}}},
        "collections": {"copied": lists, "s": lists},
    })));
    let data = app.paths().unwrap().data.path;
    let copied =
        [("settings.json", "{\"x\": 2} // mine"), ("copied.json", r#"[{"id":"a","x":2}]"#)];
    fs::create_dir_all(&data).unwrap();
    copied.iter().for_each(|(name, text)| fs::write(data.join(name), text).unwrap());
    let f = Fixture { store: app.open().unwrap(), sandbox };
    for (name, text) in copied {
        assert_eq!(fs::read_to_string(data.join(name)).unwrap(), text);
    }
    assert_eq!(f.stored(), json!([{"id": "a", "x": 1, "builtin": true}]));
}

#[test]
fn an_upgrade_merges_three_ways_and_only_on_request() {
    let first =
        json!({"id": "a", "ours": 1, "theirs": 1, "both": 1, "old": 1, "deep": {"x": 1, "y": 1}});
    let mut f = Fixture::of(shipping(json!([first])));
    let edit = |item: &mut Value| {
        (item["ours"], item["both"], item["deep"]["x"]) = (json!(2), json!(2), json!(2));
    };
    let edited = list(&f).update("a", edit).unwrap();
    let second =
        json!({"id": "a", "ours": 1, "theirs": 3, "both": 3, "new": 3, "deep": {"x": 1, "y": 3}});
    f.reopen(shipping(json!([second, {"id": "b"}])));
    assert_eq!(list(&f).list().unwrap(), [edited, json!({"id": "b", "builtin": true})]);
    assert_eq!(list(&f).outdated().unwrap(), ["a"]);

    let upgraded = list(&f).upgrade(None).unwrap().remove(0);
    let merged = json!({
        "id": "a", "builtin": true, "ours": 2, "theirs": 3, "both": 2, "new": 3, "deep": {"x": 2, "y": 3},
    });
    assert_eq!((&upgraded.item, &f.stored()[0]), (&merged, &merged));
    assert_eq!((upgraded.kept, f.warned()), (vec!["/both".to_owned()], vec!["conflict"]));
    assert!(list(&f).outdated().unwrap().is_empty());
}

#[test]
fn a_users_own_item_is_never_upgraded_into_a_builtin_of_the_same_key() {
    let mut f = Fixture::of(shipping(json!([])));
    list(&f).save(&json!({"id": "a", "mine": 1})).unwrap();
    for x in [1, 2] {
        f.reopen(shipping(json!([{"id": "a", "x": x}])));
    }
    assert_eq!(list(&f).upgrade(None).unwrap(), []);
    assert_eq!(f.stored(), json!([{"id": "a", "mine": 1}]));
}

#[test]
fn a_removed_builtin_comes_back_or_stays_away() {
    for (missing, left) in
        [("restore", json!(["b", "a", "c"])), ("stay_deleted", json!(["b", "c"]))]
    {
        let ship = |builtins| release(builtins, json!({"missing": missing}));
        let mut f = Fixture::of(ship(json!([{"id": "a"}, {"id": "b"}])));
        list(&f).remove("a").unwrap();
        f.reopen(ship(json!([{"id": "a"}, {"id": "b"}, {"id": "c"}])));
        assert_eq!(json!(keys(&list(&f))), left);
        list(&f).reset_item("a").unwrap();
        assert_eq!(keys(&list(&f)).len(), 3);
    }
}

#[test]
fn another_releases_builtins_stop_ours_but_our_retired_ones_do_not() {
    let mut f = Fixture::of(shipping(json!([{"id": "retired"}])));
    f.reopen(shipping(json!([{"id": "a"}])));
    assert_eq!(keys(&list(&f)), ["retired", "a"]);
    f.type_in(r#"[{"id": "foreign", "builtin": true}]"#);
    f.reopen(shipping(json!([{"id": "a"}])));
    list(&f).save(&json!({"id": "foreign", "builtin": true, "x": 1})).unwrap();
    assert_eq!(f.stored(), json!([{"id": "foreign", "builtin": true, "x": 1}]));
}

#[test]
fn only_a_shipped_item_gains_the_flag() {
    let f = Fixture::of(shipping(json!([{"id": "a"}])));
    let list = list(&f);
    assert_eq!(list.save(&json!({"id": "a", "x": 1})).unwrap()["builtin"], true);
    assert_eq!(list.save(&json!({"id": "b", "builtin": true})).unwrap(), json!({"id": "b"}));
    assert_eq!(list.duplicate("a").unwrap(), json!({"id": "a-copy", "x": 1, "builtin": false}));
    assert_eq!(list.duplicate_with("a", |copy| copy["x"] = json!(2)).unwrap()["x"], 2);
    let renamed = list.update("a", |item| item["id"] = json!("c")).unwrap();
    assert_eq!(renamed, json!({"id": "c", "x": 1}));
    assert_eq!(keys(&list), ["c", "b", "a-copy", "a-copy-2", "a"]);
    for missing in [list.remove("z"), list.duplicate("z"), list.reset_item("b")] {
        refused(Code::NotFound, missing);
    }
}

#[test]
fn a_reset_can_be_undone_and_undo_steps_over_seeding() {
    let app = shipping(json!([{"id": "a"}]));
    let mut f = Fixture::of(app.clone());
    list(&f).save(&json!({"id": "mine"})).unwrap();
    list(&f).remove("a").unwrap();
    assert_eq!(list(&f).reset().unwrap(), [json!({"id": "a", "builtin": true})]);
    for expected in [json!(["mine", "a"]), json!(["a", "mine"]), json!(["a"])] {
        list(&f).document().undo().unwrap();
        f.reopen(app.clone());
        assert_eq!(json!(keys(&list(&f))), expected);
    }
}

#[test]
fn a_scope_follows_the_app_until_its_first_write_and_is_never_merged() {
    let mut f = Fixture::of(shipping(json!([{"id": "a", "x": 1}, {"id": "b"}])));
    let scope = |f: &Fixture| list(f).scope("p").unwrap();
    list(&f).save(&json!({"id": "early"})).unwrap();
    assert_eq!(keys(&scope(&f)), ["a", "b", "early"]);
    refused(Code::NotFound, scope(&f).remove("z"));
    assert!(!scope(&f).has_own_list().unwrap());
    scope(&f).remove("b").unwrap();

    f.reopen(shipping(json!([{"id": "a", "x": 2}, {"id": "b"}, {"id": "c"}])));
    list(&f).upgrade(None).unwrap();
    assert_eq!(keys(&scope(&f)), ["a", "early"]);
    assert_eq!(scope(&f).outdated().unwrap(), ["a"]);
    scope(&f).reset().unwrap();
    assert_eq!(keys(&scope(&f)), ["a", "b", "c"]);
    scope(&f).document().remove().unwrap();
    assert_eq!(keys(&scope(&f)), ["a", "b", "early", "c"]);
    for unsafe_scope in ["", "..", "a/b", "../x"] {
        refused(Code::Invalid, list(&f).scope(unsafe_scope));
    }
}

#[test]
fn items_and_documents_commit_together() {
    let f = Fixture::of(shipping(json!([{"id": "a"}])));
    let (scope, project) = (list(&f).scope("p").unwrap(), f.store.document::<Value>("p").unwrap());
    let attempt = |last: Value| {
        f.store.transaction(|tx| {
            tx.set(&project, "own", &true)?;
            tx.items(&list(&f)).save(&json!({"id": "b"}))?;
            assert!(tx.items(&scope).detach()? && !tx.items(&scope).detach()?);
            tx.items(&scope).save(&last)
        })
    };
    assert_eq!(blamed(attempt(json!({"no": "key"}))), ["/id"]);
    assert!(!project.exists().unwrap() && !scope.has_own_list().unwrap());
    attempt(json!({"id": "c"})).unwrap();
    assert_eq!(
        (json!(keys(&list(&f))), json!(keys(&scope))),
        (json!(["a", "b"]), json!(["a", "b", "c"]))
    );
}

#[test]
fn bad_items_block_nothing_and_survive() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Item {
        id: String,
        x: u8,
    }
    let f = Fixture::of(release(
        json!([]),
        json!({"schema": {"properties": {"x": {"type": "integer"}}}}),
    ));
    f.type_in(
        r#"[{"id": "a", "x": 1}, null, {"id": "bad", "x": "?"}, {"id": "b", "x": 1, "new": 1}]"#,
    );
    let typed = list(&f).typed::<Item>();
    assert_eq!(typed.list().unwrap().len(), 2);
    assert!(!f.warned().is_empty());
    typed.remove("a").unwrap();
    typed.save(&Item { id: "b".into(), x: 2 }).unwrap();
    assert_eq!(f.stored(), json!([null, {"id": "bad", "x": "?"}, {"id": "b", "x": 2, "new": 1}]));

    assert_eq!(blamed(list(&f).save(&json!({"id": "c", "x": "?"}))), ["/x"]);
    assert_eq!(blamed(f.doc().set("2.x", "?")), ["/2/x"]);
    assert_eq!(blamed(f.doc().set("-", &json!({"id": "b"}))), ["/3/id"]);
    refused(Code::Invalid, f.doc().put(&json!({})));
}

#[test]
fn opening_leaves_a_damaged_list_alone_and_a_reset_replaces_it() {
    for damage in ["[{typo", r#"{"not": "a list"}"#] {
        let mut f = Fixture::of(shipping(json!([{"id": "a"}])));
        f.type_in(damage);
        f.reopen(shipping(json!([{"id": "a"}, {"id": "b"}])));
        assert_eq!((json!(keys(&list(&f))), f.text().as_str()), (json!(["a", "b"]), damage));
        refused(Code::Damaged, list(&f).save(&json!({"id": "c"})));
        list(&f).reset().unwrap();
        assert_eq!(f.doc().quarantined().unwrap().len(), 1);
    }
}

#[test]
fn a_secret_collection_works_outside_transactions() {
    let options = json!({"secret": true, "missing": "stay_deleted"});
    let f = Fixture::of(release(json!([{"id": "a"}]), options));
    list(&f).save(&json!({"id": "b", "token": "canary"})).unwrap();
    list(&f).remove("a").unwrap();
    assert_eq!(keys(&list(&f)), ["b"]);
    assert_eq!(f.holding("canary"), [f.doc().path()]);
}

#[derive(Debug, Serialize, Deserialize)]
struct Numbered {
    id: String,
    n: u64,
}

// Fault 63. Were each save to go through the whole list, this would take hours.
#[test]
fn tens_of_thousands_of_saves_fit_in_one_transaction() {
    let migrations = json!([[{"op": "add", "path": "/migrated", "value": true}]]);
    let f = Fixture::of(release(json!([]), json!({"migrations": migrations})));
    let list = f.store.collection::<Numbered>("s").unwrap();
    let item = |n: u64| Numbered { id: format!("item-{}", n % 15_000), n };
    let saved = f.store.transaction(|tx| {
        for n in 0..20_000 {
            assert_eq!(tx.items(&list).get(&item(n).id)?.map(|it| it.n), n.checked_sub(15_000));
            tx.items(&list).save(&item(n))?;
        }
        Ok(())
    });
    saved.unwrap();
    let numbers = Vec::from_iter(list.list().unwrap().into_iter().map(|item| item.n));
    assert_eq!(numbers, Vec::from_iter((15_000..20_000).chain(5_000..15_000)));
}

#[test]
fn a_run_of_changes_in_one_transaction_ends_as_it_does_one_by_one() {
    type Change = fn(&mut statekeep::Items<Value>) -> statekeep::Result<Value>;
    let changes: [Change; 14] = [
        |items| items.save(&json!({"id": "x", "n": 1})),
        |items| items.save(&json!({"id": "y"})),
        |items| items.save(&json!({"id": "mine", "n": 2})),
        |items| items.save(&json!({"id": "z", "builtin": true})),
        |items| items.save(&json!({"n": "no key"})),
        |items| items.update("absent", |_| {}),
        |items| items.update("a", |item| item["id"] = json!("renamed")),
        |items| items.get("a").map(Value::from),
        |items| items.save(&json!({"id": "a", "n": 3})),
        |items| items.remove("x"),
        |items| items.update("y", |item| item["n"] = json!(4)),
        |items| items.save(&json!({"id": "x"})),
        |items| items.duplicate("x"),
        |items| items.save(&json!({"id": "x-copy", "n": 5})),
    ];
    let [together, apart] = [changes.len(), 1].map(|at_once| {
        let f = Fixture::of(shipping(json!([{"id": "a", "builtin": true}])));
        f.type_in("[\n  {\n    \"id\": \"mine\",\n    \"n\": 1 // why\n  }\n]\n");
        let (list, mut results) = (f.store.collection("s").unwrap(), Vec::new());
        for run in changes.chunks(at_once) {
            let committed = f.store.transaction(|tx| {
                results
                    .extend(run.iter().map(|it| it(&mut tx.items(&list)).map_err(|it| it.code())));
                Ok(())
            });
            committed.unwrap();
        }
        (results, f.text())
    });
    assert!(together.1.contains("// why"));
    assert_eq!(together, apart);
}
