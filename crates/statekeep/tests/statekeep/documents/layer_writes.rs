//! Writing layered settings, which never copies one layer's values into another.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use statekeep::{Code, Document, Edit, Result, Written};

use super::fixture::refused;
use super::layers::Shop;

type Write = fn(&Document) -> Result<Written>;

fn user() -> Value {
    json!({"theme": "light", "ui": {"tabs": ["own"]}, "rules": {"deny": ["dd"]}})
}

/// Every value outside the user's layer is or holds `other`.
fn shop() -> Shop {
    Shop::with(json!({
        "managed": {"hooks": {"start": [{"run": "other", "on": true}]}, "editor.font": "other"},
        "project": {"theme": "other", "ui": {"tabs": ["other"], "a": "other"}, "rules": {"deny": ["other"]}},
        "user": user(),
        "system": {"low": "other", "paths": ["other"]},
    }))
}

fn push(list: &mut Value, item: &str) {
    list.as_array_mut().unwrap().push(item.into());
}

/// Reads the value at `path`, changes it, and sets it again.
fn set_back(doc: &Document, path: &str, change: fn(&mut Value)) -> Result<Written> {
    let mut value = doc.get_at(path)?.unwrap();
    change(&mut value);
    if path.is_empty() { doc.put(&value) } else { doc.set(path, &value) }
}

#[test]
fn a_write_stores_only_its_own_change_and_says_if_that_is_hidden() {
    let denied = json!(["dd", "x"]);
    let cases: [(Write, _, _, _); 23] = [
        (|it| it.set("n", &1), "/n", json!(1), false),
        (|it| it.set("low", &1), "/low", json!(1), false),
        (|it| it.set("theme", "blue"), "/theme", json!("blue"), true),
        (|it| it.set("theme", "light"), "/theme", json!("light"), true),
        (|it| it.merge(&json!({"theme": "light"})), "/theme", json!("light"), true),
        (|it| it.set("editor.size", &1), "/editor.size", json!(1), false),
        (|it| it.set("paths", &["x"]), "/paths", json!(["x"]), false),
        (|it| it.set("rules.deny", &["x"]), "/rules/deny", json!(["x"]), false),
        (|it| it.set("rules.deny.-", "x"), "/rules/deny", denied.clone(), false),
        (|it| it.set("rules.deny[1]", "x"), "/rules/deny", json!(["x"]), false),
        (|it| it.unset("rules.deny[1]"), "/rules/deny", json!([]), false),
        (|it| it.unset("rules.deny[0]"), "/rules/deny", json!(["dd"]), true),
        (|it| it.set("/hooks/start/-", "x"), "/hooks", json!({"start": ["x"]}), false),
        (|it| it.set("ui.tabs.-", "x"), "/ui/tabs", json!(["own", "x"]), true),
        (|it| it.unset("ui.tabs[0]"), "/ui/tabs", json!(["own"]), true),
        (|it| it.unset("low"), "/theme", json!("light"), true),
        (|it| it.update(|it| it["ui"]["b"] = json!(1)), "/ui/b", json!(1), false),
        (
            |it| it.update(|it| push(&mut it["rules"]["deny"], "x")),
            "/rules/deny",
            denied.clone(),
            false,
        ),
        (|it| set_back(it, "", |it| it["n"] = json!(1)), "/n", json!(1), false),
        (|it| set_back(it, "ui", |it| it["b"] = json!(1)), "/ui/b", json!(1), false),
        (|it| set_back(it, "rules.deny", |it| push(it, "x")), "/rules/deny", denied.clone(), false),
        (
            |it| it.patch(&json!([{"op": "add", "path": "/rules/deny/-", "value": "x"}])),
            "/rules/deny",
            denied.clone(),
            false,
        ),
        (|it| it.layer("user")?.set("rules.deny[0]", "x"), "/rules/deny", json!(["x"]), false),
    ];
    for (number, (write, place, value, is_hidden)) in cases.into_iter().enumerate() {
        let (it, mut expected) = (shop(), user());
        let (parent, key) = place.rsplit_once('/').unwrap();
        expected.pointer_mut(parent).unwrap()[key] = value;
        write(&it.doc()).unwrap();
        let warnings = Vec::from_iter(is_hidden.then_some("shadowed"));
        assert_eq!((it.stored("user"), it.warned()), (expected, warnings), "case {number}");
    }
}

#[test]
fn a_write_that_would_have_to_copy_is_refused() {
    let writes: [Write; 6] = [
        |it| it.set("rules.deny[0]", "x"),
        |it| it.set("hooks.start[0].on", &false),
        |it| it.unset("hooks.start[0].on"),
        |it| it.update(|it| it["hooks"]["start"][0]["on"] = json!(false)),
        |it| it.set("paths.-", "x"),
        |it| it.update(|it| push(&mut it["paths"], "x")),
    ];
    let it = shop();
    for (number, write) in writes.into_iter().enumerate() {
        let error = refused(Code::Invalid, write(&it.doc()));
        assert!(error.message().contains(" layer"), "case {number}: {error}");
        assert_eq!(it.stored("user"), user());
    }
}

#[test]
fn putting_a_whole_value_replaces_only_the_own_layer() {
    let it = shop();
    assert!(!set_back(&it.doc(), "", |_| {}).unwrap().changed);
    let value = json!({"ui": {"tabs": ["x"]}, "paths": ["x"]});
    it.doc().put(&value).unwrap();
    assert_eq!((it.stored("user"), it.warned()), (value, vec!["shadowed"]));
}

#[test]
fn a_transaction_tests_and_counts_on_the_merged_value() {
    let it = Shop::with(json!({"system": {"n": 5}}));
    let (doc, project) = (it.doc(), it.doc().layer("project").unwrap());
    let edits = [Edit::test("n", &5), Edit::increment("n", &1), Edit::increment("n", &1)];
    let edits = edits.map(Result::unwrap);
    it.store.transaction(|tx| edits.iter().try_for_each(|edit| tx.apply(&doc, edit))).unwrap();
    assert_eq!(it.stored("user"), json!({"n": 7}));
    refused(Code::Invalid, it.store.transaction(|tx| tx.set(&project, "theme", "x")));
}

#[test]
fn a_named_layer_takes_the_write_and_the_documents_rules() {
    let schema = json!({"required": ["id"], "properties": {"theme": {"type": "string"}}});
    let it = Shop::new(json!({"schema": schema, "defaults": {"size": 1}}));
    it.save("user", json!({"id": 1, "rules": {"deny": ["dd"]}, "ui": {"a.b": 1}}));
    let project = it.doc().layer("project").unwrap();
    refused(Code::Invalid, project.set("theme", &5));
    assert!(!project.unset("absent").unwrap().changed && !it.project().join(".demo").exists());

    project.set("rules.deny.-", "rm").unwrap();
    project.set("ui.a.b", &2).unwrap();
    assert_eq!(project.get_at("size").unwrap(), Some(1));
    assert_eq!(it.warned(), [""; 0]);
    project.set("hook", &1).unwrap();
    assert_eq!(it.warned(), ["blocked"]);
    let stored = json!({"rules": {"deny": ["rm"]}, "ui": {"a.b": 2}, "hook": 1});
    assert_eq!(it.stored("project"), stored);

    it.save("managed", json!({"theme": "fixed"}));
    project.put_text(br#"{"theme": "dark"}"#).unwrap();
    assert_eq!(it.news()[0].path, Some(it.path("managed")));
    // The managed layer hides this value today, but need not tomorrow.
    refused(Code::Invalid, it.doc().set("theme", &5));
    let inspected = it.store.app().inspect().unwrap().document::<Value>("s").unwrap();
    refused(Code::Usage, inspected.layer("project").unwrap().set("theme", "x"));
}

/// An object whose leaves all hold `mark`. Its lists under `hooks` are joined.
fn settings(mark: &'static str) -> impl Strategy<Value = Value> {
    fn object(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
        let keys = prop::sample::select(&["a", "hooks"][..]).prop_map(String::from);
        prop::collection::vec((keys, values), 0..4).prop_map(Value::from_iter)
    }
    let leaf = (0..3).prop_map(move |n| json!(format!("{mark}{n}")));
    object(leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![object(inner.clone()), prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    }))
}

/// Follows `choices` down, and there adds, replaces or removes something.
fn alter(value: &mut Value, choices: &[usize]) {
    let (&choice, rest) = choices.split_first().unwrap_or((&0, &[]));
    match value {
        Value::Object(members) if choice % 4 == 0 || members.is_empty() => {
            members.insert("new".into(), json!("mine"));
        }
        Value::Array(items) if choice % 4 == 0 || items.is_empty() => items.push(json!("mine")),
        Value::Object(members) => {
            let key = members.keys().nth(choice / 4 % members.len()).unwrap().clone();
            if rest.is_empty() {
                drop(members.remove(&key))
            } else {
                alter(&mut members[&key], rest)
            }
        }
        Value::Array(items) => {
            let index = choice / 4 % items.len();
            if rest.is_empty() { drop(items.remove(index)) } else { alter(&mut items[index], rest) }
        }
        _ => *value = json!("mine"),
    }
}

/// A joined list is in the order of the layers, wherever an item was added.
fn sorted(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), sorted(it))).collect()
        }
        Value::Array(items) => {
            let mut items = items.clone();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        leaf => leaf.clone(),
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 150, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn an_update_copies_nothing_and_shows_unless_it_warns_or_fails(
        (managed, own, system) in (settings("other"), settings("own"), settings("others")),
        choices in prop::collection::vec(0..16usize, 1..5),
    ) {
        let it = Shop::with(json!({"managed": managed, "user": own, "system": system}));
        let mut wanted = it.doc().get().unwrap();
        alter(&mut wanted, &choices);
        let written = it.doc().update(|value| value.clone_from(&wanted));
        prop_assert!(!it.stored("user").to_string().contains("other"), "{}", it.stored("user"));
        if written.is_err() {
            prop_assert_eq!(it.stored("user"), own);
        } else if it.warned().is_empty() && wanted.to_string().contains("mine") {
            // After a removal, a lower layer's value may show instead.
            prop_assert_eq!(sorted(&it.doc().get().unwrap()), sorted(&wanted));
        }
    }
}
