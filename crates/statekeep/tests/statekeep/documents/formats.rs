//! All that a document has, in JSON5, TOML and YAML.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use statekeep::{Code, Document, Format};

use crate::place::{Place, code};

/// Each file's name, its text, and a text that is damaged on its second line.
const FILES: [(&str, &str, &str); 3] = [
    ("c.json5", "// mine\n{model: 'small', /* cheap */ ui: {size: 12}}\n", "{\n  model: }"),
    ("c.toml", "# mine\nmodel = 'small'  # cheap\n\n[ui]\nsize = 12\n", "a = 1\nmodel =\n"),
    ("c.yml", "# mine\nmodel: small  # cheap\n\nui:\n    size: 12\n", "a: 1\nmodel: a: b\n"),
];

fn each_format(rules: Value, check: impl Fn(&Place, &Document, &str, &str)) {
    for (name, text, damaged) in FILES {
        let place = Place::new(json!({"documents": {name: rules}}));
        place.write(name, text);
        check(&place, &place.open().document(name).unwrap(), text, damaged);
    }
}

#[test]
fn edits_transactions_and_undo_keep_the_other_bytes() {
    each_format(json!({"defaults": {"beta": false}}), |place, doc, text, _| {
        assert_eq!(
            doc.get().unwrap(),
            json!({"model": "small", "ui": {"size": 12}, "beta": false})
        );
        assert!(!doc.set("ui.size", &12).unwrap().changed);
        let (store, mut watch) = (place.open(), doc.watch().unwrap());
        let log = store.log("l").unwrap();
        let both = store.transaction(|tx| {
            tx.merge(doc, &json!({"ui": {"size": 13}}))?;
            assert_eq!(tx.get(doc)?["ui"]["size"], 13);
            tx.update(doc, |value| value["ui"]["size"] = json!(14))?;
            tx.append(&log, &json!({}))
        });
        both.unwrap();
        assert_eq!(place.read(doc.name()), text.replace("12", "14"));
        assert_eq!(
            watch.wait(Duration::from_secs(60)).unwrap().unwrap().get::<Value>().unwrap()["ui"]["size"],
            14
        );
        doc.undo().unwrap();
        assert_eq!(place.read(doc.name()), text);
        assert_eq!(store.documents().unwrap()[0].name, doc.name());
        assert_eq!((store.files(None).unwrap(), place.warned()), (vec![], vec![]));
    });
}

#[test]
fn a_schema_refuses_a_write_and_places_its_remark() {
    let schema = json!({"properties": {"model": {"enum": ["small", "large"]}}});
    each_format(json!({"schema": schema}), |place, doc, text, damaged| {
        assert_eq!(code(doc.set("model", "huge")), Code::Invalid);
        let huge = text.replace("small", "huge");
        assert_eq!(code(doc.put_text(huge.as_bytes())), Code::Invalid);
        for bad in [&huge, damaged] {
            assert_eq!(doc.check_text(bad.as_bytes()).unwrap()[0].line, 2);
        }
        assert_eq!(place.read(doc.name()), text);
    });
}

#[test]
fn a_migration_is_stored_with_the_next_change() {
    let step = json!([{"op": "move", "from": "/ui/size", "path": "/ui/points"}]);
    each_format(json!({"migrations": [step]}), |place, doc, text, _| {
        assert_eq!(doc.get_at("ui.points").unwrap(), Some(12));
        assert_eq!(place.read(doc.name()), text);
        doc.set("model", "large").unwrap();
        let after = place.read(doc.name());
        assert!(
            ["mine", "cheap", "points", "$version"].iter().all(|it| after.contains(it)),
            "{after}"
        );
    });
}

#[test]
fn damage_follows_the_policy() {
    for policy in ["protect", "recover", "refuse"] {
        each_format(json!({"on_damage": policy}), |place, doc, text, damaged| {
            doc.set("ui.size", &13).unwrap();
            place.write(doc.name(), damaged);
            assert_eq!(doc.get_at("ui.size").ok(), (policy != "refuse").then_some(Some(13)));
            match doc.set("ui.size", &14) {
                Ok(_) => {
                    assert_eq!(
                        (policy, place.read(doc.name())),
                        ("recover", text.replace("12", "14"))
                    );
                    assert_eq!(doc.quarantined().unwrap().len(), 1);
                }
                Err(error) => {
                    assert_eq!((error.code(), error.line()), (Code::Damaged, Some(2)));
                    assert!(policy != "recover" && place.read(doc.name()) == damaged);
                }
            }
        });
    }
}

#[test]
fn an_empty_file_is_damage_only_if_it_had_content() {
    for name in ["c.toml", "c.yml"] {
        let place = Place::new(json!({}));
        place.write(name, "");
        let doc = place.open().document::<Value>(name).unwrap();
        let read =
            || (place.open().document::<Value>(name).unwrap().get().unwrap(), place.warned());
        assert_eq!(read(), (json!({}), vec![]));
        doc.set("a", &1).unwrap();
        doc.undo().unwrap();
        assert_eq!((place.read(name), read()), (String::new(), (json!({}), vec![])));
        doc.set("a", &1).unwrap();
        place.write(name, "");
        assert_eq!(read(), (json!({"a": 1}), vec!["damaged"]));
        doc.unset("a").unwrap();
        place.warned();
        assert_eq!(read(), (json!({}), vec![]));
    }
}

#[test]
fn several_yaml_documents_are_no_damage_to_recover_from() {
    let place =
        Place::new(json!({"documents": {"c.yml": {"on_damage": "recover", "defaults": {}}}}));
    place.write("c.yml", "a: 1\n---\nb: 2\n");
    let doc = place.open().document::<Value>("c.yml").unwrap();
    assert_eq!((code(doc.get()), code(doc.set("a", &2))), (Code::Invalid, Code::Invalid));
    assert_eq!(place.read("c.yml"), "a: 1\n---\nb: 2\n");
}

#[test]
fn in_toml_none_leaves_the_key_out_and_null_is_refused() {
    #[derive(Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Settings {
        model: Option<String>,
        limits: BTreeMap<String, Option<u8>>,
    }
    let place = Place::new(json!({}));
    let doc = place.open().document::<Settings>("c.toml").unwrap();
    let limits = BTreeMap::from([("a".into(), None), ("b".into(), Some(1))]);
    doc.put(&Settings { model: None, limits }).unwrap();
    assert_eq!(place.read("c.toml"), "[limits]\nb = 1\n");
    doc.update(|it| it.model = Some("x".into())).unwrap();
    doc.set("limits.b", &None::<u8>).unwrap();
    assert_eq!(place.read("c.toml"), "model = \"x\"\n\n[limits]\n");
    doc.update(|it| it.model = None).unwrap();
    for refused in
        [doc.set("l", &[None::<u8>]), doc.set("l", &(None::<u8>, ())), doc.set("l", &json!([null]))]
    {
        let error = refused.unwrap_err();
        assert_eq!((error.issues()[0].place.as_str(), error.path()), ("/l/0", Some(doc.path())));
    }
    assert_eq!(place.read("c.toml"), "[limits]\n");
}

#[test]
fn a_collection_keeps_its_items_comments() {
    for (name, text, after) in [
        (
            "l.toml",
            "title = \"mine\"\n[[tools]]\nname = \"a\" # first\n",
            "\n[[tools]]\nname = \"b\"\n",
        ),
        ("l.yaml", "# mine\n- name: a # first\n", "- name: b\n"),
    ] {
        let scoped = format!("{{scope}}/{name}");
        let place = Place::new(json!({"collections": {name: {"scoped": scoped}}}));
        place.write(name, text);
        let list = place.open().collection::<Value>(name).unwrap();
        list.save(&json!({"name": "b"})).unwrap();
        assert_eq!(place.read(name), [text, after].concat());
        let work = list.scope("work").unwrap();
        work.remove("a").unwrap();
        assert!(!place.read(&format!("work/{name}")).contains('{'));
        let again = place.open().collection::<Value>(name).unwrap().scope("work").unwrap();
        assert_eq!(again.get("b").unwrap(), Some(json!({"name": "b"})));
        ["a", "b"].iter().for_each(|key| drop(list.remove(key).unwrap()));
        assert_eq!(place.open().collection::<Value>(name).unwrap().get("b").unwrap(), None);
        assert_eq!((place.open().collections(), place.warned()), (vec![name.to_owned()], vec![]));
    }
}

#[test]
fn a_copy_converts_and_a_rename_does_not() {
    let place = Place::new(json!({}));
    place.write("a.yml", "k: [1] # mine\n");
    let doc = place.open().document::<Value>("a").unwrap();
    assert_eq!((doc.format(), code(doc.rename("b.toml"))), (Format::Yaml, Code::Invalid));
    doc.copy("b.toml").unwrap();
    doc.rename("c.yaml").unwrap();
    assert_eq!([place.read("b.toml"), place.read("c.yaml")], ["k = [1]\n", "k: [1] # mine\n"]);
}

#[test]
fn a_document_of_comments_is_empty_and_a_write_keeps_them() {
    let place = Place::new(json!({}));
    place.write("mcp.json", "// {\"servers\": {}}\n");
    let doc = place.open().document::<Value>("mcp").unwrap();
    assert_eq!((doc.get().unwrap(), place.warned()), (json!({}), vec![]));
    doc.set("a", &1).unwrap();
    assert_eq!(place.read("mcp.json"), "// {\"servers\": {}}\n{\n  \"a\": 1\n}\n");
}
