//! Reading layered settings: the merge, the guard, provenance and watching.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use statekeep::{App, CandidateStatus, Code, Document, Sandbox, Store, Warning};

use super::fixture::{app, refused};

/// The document `s`, in a process that starts in `shop/src`, where `shop` is a repository.
pub struct Shop {
    pub store: Store,
    pub sandbox: Sandbox,
    told: std::cell::Cell<usize>,
}

impl Shop {
    /// Its layers are `managed`, a guarded `project`, `user` and `system`.
    pub fn new(mut rules: Value) -> Shop {
        let allow = ["/theme", "/ui", "/rules/deny"];
        rules["layers"] = json!([
            {"name": "managed", "file": "{home}/managed.json"},
            {"name": "project", "file": "{project}/.demo/s.json", "guarded": true, "allow": allow},
            {"name": "user"},
            {"name": "system", "file": "{home}/system.json"},
        ]);
        rules["concat"] = json!(["/rules/deny", "/hooks"]);
        let sandbox = Sandbox::new().unwrap();
        let start = sandbox.cwd().join("shop/src");
        fs::create_dir_all(&start).unwrap();
        fs::write(sandbox.cwd().join("shop/.git"), "gitdir: elsewhere").unwrap();
        let app = sandbox.app(app(json!({"documents": {"s": rules}})));
        let store = app.with_host(sandbox.host().with_cwd(start)).open().unwrap();
        Shop { store, sandbox, told: 0.into() }
    }

    pub fn with(files: Value) -> Shop {
        let shop = Shop::new(json!({}));
        files.as_object().unwrap().iter().for_each(|(layer, value)| shop.save(layer, value));
        shop
    }

    pub fn doc(&self) -> Document {
        self.store.document("s").unwrap()
    }

    pub fn project(&self) -> PathBuf {
        self.sandbox.cwd().join("shop")
    }

    pub fn trust(&self) {
        self.store.app().trust(self.project()).unwrap();
    }

    pub fn path(&self, layer: &str) -> PathBuf {
        self.doc().layer(layer).unwrap().path().to_owned()
    }

    pub fn save(&self, layer: &str, content: impl ToString) {
        save(&self.path(layer), &content.to_string());
    }

    pub fn stored(&self, layer: &str) -> Value {
        fs::read(self.path(layer)).map_or(Value::Null, |it| serde_json::from_slice(&it).unwrap())
    }

    /// The warnings since the last call.
    pub fn news(&self) -> Vec<Warning> {
        let mut all = self.sandbox.warnings();
        all.split_off(self.told.replace(all.len()))
    }

    pub fn warned(&self) -> Vec<&'static str> {
        self.news().iter().map(|warning| warning.code).collect()
    }
}

fn save(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[test]
fn objects_merge_and_only_the_listed_arrays_are_joined() {
    let it = Shop::new(json!({"defaults": {"ui": {"size": 12}, "rules": {"deny": ["default"]}}}));
    assert_eq!(it.doc().get_at("rules.deny").unwrap(), Some(json!(["default"])));
    it.save("managed", json!({"proxy": null, "hooks": {"start": [1]}}));
    it.save("project", json!({"ui": {"tabs": [1]}, "rules": {"deny": ["rm"]}}));
    it.save("user", json!({"ui": {"tabs": [2], "font": "mono"}, "rules": {"deny": ["dd"]}}));
    it.save("system", json!({"proxy": {"port": 1}, "hooks": {"start": [2]}, "a.flat": 1}));
    let merged = json!({
        "proxy": null, "hooks": {"start": [1, 2]}, "rules": {"deny": ["rm", "dd"]},
        "ui": {"tabs": [1], "font": "mono", "size": 12}, "a.flat": 1,
    });
    let doc = it.doc();
    assert_eq!(doc.get().unwrap(), merged);
    assert_eq!(doc.get_at("a.flat").unwrap(), Some(1));
    let read = it.store.transaction(|tx| Ok((tx.get(&doc)?, tx.get_at(&doc, "ui.tabs[0]")?)));
    assert_eq!(read.unwrap().value, (merged, Some(1)));
    assert_eq!(doc.layer("system").unwrap().get_at::<Value>("ui.font").unwrap(), None);
    assert_eq!(it.warned(), [""; 0]);
    assert!(refused(Code::Invalid, doc.layer("projet")).hint().unwrap().contains("project"));
}

#[test]
fn a_strangers_project_sets_only_what_is_allowed_until_it_is_trusted() {
    let it = Shop::with(json!({"user": {"rules": {"deny": ["rm"]}}}));
    let (doc, own) = (it.doc(), json!({"rules": {"deny": ["rm"]}}));
    for attempt in [json!({"rules": null}), json!({"rules": {"deny": null}}), json!([]), json!(0)] {
        it.save("project", &attempt);
        assert_eq!(doc.get().unwrap(), own, "{attempt}");
    }
    it.news();
    it.save("project", "{\"theme\": \"dark\",\n\"hook\": \"canary\", \"rules\": {\"allow\": [1]}}");
    for _ in 0..2 {
        assert_eq!(it.doc().get().unwrap(), json!({"theme": "dark", "rules": {"deny": ["rm"]}}));
    }
    let [blocked] = &it.news()[..] else { panic!("one warning") };
    assert_eq!((blocked.code, blocked.line), ("blocked", Some(2)));
    assert!(blocked.message.contains("/rules/allow") && !blocked.message.contains("canary"));

    it.store.app().trust(it.project().join("src")).unwrap();
    assert_eq!(doc.get_at::<Value>("hook").unwrap(), None);
    it.trust();
    assert_eq!(doc.get_at("hook").unwrap(), Some(json!("canary")));
    it.store.app().untrust(it.project()).unwrap();
    assert_eq!(doc.get_at::<Value>("hook").unwrap(), None);
}

#[cfg(unix)]
#[test]
fn a_strangers_symlink_or_pipe_is_neither_read_nor_written() {
    for link in [".demo", ".demo/s.json"] {
        let it = Shop::with(json!({"user": {"n": 1}}));
        let private = it.sandbox.home().join(".demo/s.json");
        save(&private, r#"{"theme": "private"}"#);
        it.store.app().trust(private.parent().unwrap()).unwrap();
        fs::create_dir_all(it.project().join(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(it.sandbox.home().join(link), it.project().join(link)).unwrap();
        assert_eq!((it.doc().get().unwrap(), it.warned()), (json!({"n": 1}), vec!["blocked"]));
        assert!(it.doc().explain("theme").unwrap().candidates.is_empty());
        let project = it.doc().layer("project").unwrap();
        refused(Code::Invalid, project.text());
        refused(Code::Invalid, project.set("theme", "x"));
        refused(Code::Invalid, project.remove());
        it.trust();
        assert_eq!(it.doc().get_at("theme").unwrap(), Some(json!("private")));
    }
    let it = Shop::with(json!({"user": {"n": 1}}));
    fs::create_dir(it.project().join(".demo")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(it.path("project")).status().unwrap().success()
    );
    assert_eq!((it.doc().get().unwrap(), it.warned()), (json!({"n": 1}), vec!["io"]));
    refused(Code::Io, it.doc().layer("project").unwrap().set("theme", "x"));
}

#[test]
fn a_damaged_layer_costs_only_itself() {
    let it = Shop::with(json!({"system": {"b": 1}, "user": {"a": 1}}));
    it.save("managed", "{\n\"a\": 2,,}");
    assert_eq!(it.doc().get().unwrap(), json!({"a": 1, "b": 1}));
    let [damage] = &it.news()[..] else { panic!("one warning") };
    assert_eq!((damage.code, damage.line), ("damaged", Some(2)));
    assert_eq!(damage.path, Some(it.path("managed")));
    it.doc().set("c", &1).unwrap();

    let it = Shop::new(json!({}));
    it.save("user", "{");
    refused(Code::Damaged, it.doc().get());
    it.save("system", json!({"b": 1}));
    assert_eq!((it.doc().get().unwrap(), it.warned()), (json!({"b": 1}), vec!["damaged"]));
    refused(Code::Damaged, it.doc().set("a", &1));
}

#[test]
fn a_bad_value_is_blamed_on_its_file_and_gives_way_to_the_next_layer() {
    #[derive(Debug, Deserialize, PartialEq)]
    struct Settings {
        theme: String,
    }
    let it = Shop::new(json!({"schema": {"properties": {"theme": {"type": "string"}}}}));
    it.save("project", "{\n\n\"theme\": 5}");
    it.save("user", json!({"theme": "light"}));
    assert_eq!(it.doc().typed::<Settings>().get().unwrap().theme, "light");
    let places: Vec<_> = it.news().into_iter().map(|it| (it.code, it.path, it.line)).collect();
    assert_eq!(places, vec![("invalid", Some(it.path("project")), Some(3)); 2]);
}

#[test]
fn each_layer_is_migrated_alone_and_gains_nothing_that_would_hide_another() {
    let step = json!([
        {"op": "move", "from": "/colour", "path": "/theme"},
        {"op": "add", "path": "/size", "value": 12},
    ]);
    let it = Shop::new(json!({"migrations": [step]}));
    it.save("managed", json!({"colour": "dark"}));
    it.save("user", json!({"$version": 1, "size": 20}));
    assert_eq!(it.doc().get().unwrap(), json!({"theme": "dark", "size": 20, "$version": 1}));
    it.doc().layer("project").unwrap().set("ui.a", &1).unwrap();
    assert_eq!((it.doc().get_at("ui.a").unwrap(), it.warned()), (Some(1), vec![]));
}

#[test]
fn an_explanation_has_every_candidate_with_its_place() {
    use CandidateStatus::{Blocked, Shadowed, Used};
    let it = Shop::new(json!({"defaults": {"theme": "plain", "ui": {"size": 1}}}));
    it.save("project", r#"{"theme": "dark", "a.b": 1, "rules": {"deny": ["rm"]}}"#);
    it.save("user", "{\"theme\": \"light\", \"ui\": {},\n\"rules\": {\"deny\": [\n\"dd\"]}}");
    let cases: [(_, &[_]); 6] = [
        ("theme", &[("project", Used, 1), ("user", Shadowed, 1), ("defaults", Shadowed, 0)]),
        ("a.b", &[("project", Blocked, 1)]),
        ("rules.deny", &[("project", Used, 1), ("user", Used, 2)]),
        ("rules.deny[1]", &[("user", Used, 3)]),
        ("ui.size", &[("defaults", Used, 0)]),
        ("absent", &[]),
    ];
    for (path, expected) in cases {
        let found = it.doc().explain(path).unwrap().candidates;
        let found = found.iter().map(|it| (&*it.layer, it.status, it.line.unwrap_or(0)));
        assert_eq!(Vec::from_iter(found), expected, "{path}");
    }
    let item = it.doc().explain("rules.deny[1]").unwrap();
    assert_eq!(item.candidates[0].value.get(), "\"dd\"");
    assert_eq!(Vec::from_iter(item.files.iter().map(|it| it.exists)), [false, true, true, false]);
}

#[test]
fn a_watch_follows_the_merged_value() {
    let it = Shop::with(json!({"user": {"theme": "light"}}));
    let mut watch = it.doc().watch().unwrap();
    let mut next = || watch.wait(Duration::from_secs(60)).unwrap().unwrap().get::<Value>().unwrap();
    it.save("project", json!({"theme": "dark", "hook": 1}));
    assert_eq!(next(), json!({"theme": "dark"}));
    it.trust();
    assert_eq!(next(), json!({"theme": "dark", "hook": 1}));
    fs::remove_file(it.path("project")).unwrap();
    assert_eq!(next(), json!({"theme": "light"}));
    it.doc().set("theme", "blue").unwrap();
    assert_eq!(next(), json!({"theme": "blue"}));
    it.save("system", json!({"theme": "hidden"}));
    assert!(watch.wait(Duration::ZERO).unwrap().is_none());
}

#[test]
fn a_file_that_two_layers_name_counts_once() {
    let sandbox = Sandbox::new().unwrap();
    let project = json!({"name": "project", "file": "{project}/.demo/s.json", "guarded": true});
    let app = app(json!({
        "dirs": {"data": {"default": "{home}/.demo"}},
        "documents": {"s": {"layers": [project, {"name": "user"}], "concat": [""]}},
    }));
    let app = sandbox.app(app).with_host(sandbox.host().with_cwd(sandbox.home()));
    let doc = app.open().unwrap().document::<Value>("s").unwrap();
    doc.layer("project").unwrap().set("list.-", &1).unwrap();
    assert_eq!((doc.get().unwrap(), sandbox.warnings()), (json!({"list": [1]}), vec![]));
    assert_eq!(doc.history().unwrap().len(), 1);
}

#[test]
fn a_stores_copy_of_the_manifest_names_outside_files_only_for_its_own_app() {
    let it = Shop::with(json!({"managed": {"a": 1}, "user": {"b": 1}}));
    let read = |app| it.sandbox.app(app).inspect().unwrap().document::<Value>("s").unwrap();
    assert_eq!(read(App::new("demo").unwrap()).get().unwrap(), json!({"a": 1, "b": 1}));
    let foreign = read(App::unnamed().with_data_dir(it.store.dir()));
    assert_eq!((foreign.get().unwrap(), it.warned()), (json!({"b": 1}), vec!["skipped"; 3]));
    refused(Code::Invalid, foreign.layer("managed"));
}

#[test]
fn an_env_layer_may_start_at_the_project() {
    let it = Shop::new(json!({}));
    let layer = json!({"name": "project", "file": "{project}/.demo/.env", "guarded": true});
    let app = app(json!({"env": {"layers": [layer]}})).with_host(it.store.app().host().clone());
    save(&it.project().join(".demo/.env"), "A=1\nEDITOR=x\n");
    let has = |key| app.env().unwrap().get(key).is_some();
    assert_eq!([has("A"), has("EDITOR")], [true, false]);
    it.trust();
    assert!(has("EDITOR"));
    let moving = json!({"name": "demo", "dirs": {"data": {"default": "{project}/state"}}});
    refused(Code::Invalid, App::from_manifest(&moving.to_string()));
}

#[cfg(unix)]
#[test]
fn an_env_layer_is_not_written_through_a_strangers_linked_folder() {
    let it = Shop::new(json!({}));
    let layer = json!({"name": "p", "file": "{project}/.demo/.env", "guarded": true, "edit": true});
    let app = app(json!({"env": {"layers": [layer]}})).with_host(it.store.app().host().clone());
    std::os::unix::fs::symlink(it.sandbox.home(), it.project().join(".demo")).unwrap();
    refused(Code::Invalid, app.set_env(&Default::default(), "A", "1"));
    it.trust();
    assert!(app.set_env(&Default::default(), "A", "1").unwrap().changed);
}

#[cfg(all(feature = "json5", feature = "toml", feature = "yaml"))]
#[test]
fn each_layer_has_its_own_format() {
    let layers = json!([
        {"name": "managed", "file": "{home}/managed.toml"},
        {"name": "project", "file": "{project}/s.yml", "guarded": true, "allow": ["/ui"]},
        {"name": "user"},
        {"name": "empty", "file": "{home}/empty.yaml"},
    ]);
    let it =
        super::fixture::Fixture::of(app(json!({"documents": {"s.json5": {"layers": layers}}})));
    let doc = it.store.document::<Value>("s.json5").unwrap();
    let project = "base: &base {size: 2} # mine\nui:\n  <<: *base\n  font: mono\n";
    save(&it.sandbox.home().join("managed.toml"), "limit = inf\n[ui]\nsince = 2024-05-01\n");
    save(&it.sandbox.home().join("empty.yaml"), "");
    save(&it.sandbox.cwd().join("s.yml"), project);
    save(doc.path(), "{ui: {tabs: 4}} // mine\n");
    let ui = json!({"since": "2024-05-01", "size": 2, "font": "mono", "tabs": 4});
    assert_eq!(doc.get().unwrap(), json!({"limit": null, "ui": ui}));
    assert_eq!(it.warned(), ["blocked", "non_finite"]);
    assert_eq!(doc.explain("ui.font").unwrap().candidates[0].line, Some(4));

    doc.update(|value| value["ui"]["tabs"] = json!(8)).unwrap();
    assert_eq!(fs::read_to_string(doc.path()).unwrap(), "{ui: {tabs: 8}} // mine\n");
    let layer = doc.layer("project").unwrap();
    layer.set("ui.font", "serif").unwrap();
    assert_eq!(fs::read_to_string(layer.path()).unwrap(), project.replace("mono", "serif"));
}
