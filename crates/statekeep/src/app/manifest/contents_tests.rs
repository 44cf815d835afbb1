use serde_json::json;

use super::{CollectionRules, Contents, DocumentRules, Manifest, Migration, OnDamage};
use crate::app::App;
use crate::error::Issue;
use crate::format::name::FileName;

fn document(name: &str) -> FileName {
    FileName::document(name).unwrap()
}

#[test]
fn an_exact_name_wins_and_then_the_first_glob() {
    let contents = Contents::from_copy(
        r#"{"documents": {"chats/*": {"defaults": 1}, "**": {"defaults": 2}, "chats/a": {"defaults": 3}},
            "logs": {"runs/*.jsonl": {"segment_mb": 0.5}}}"#,
    )
    .unwrap();
    let defaults = |name: &FileName| contents.document(name).defaults.as_deref();
    for (name, expected) in
        [("chats/a", "3"), ("chats/a.jsonc", "3"), ("chats/b", "1"), ("chats/b/c", "2")]
    {
        assert_eq!(defaults(&document(name)), Some(expected), "{name}");
    }
    assert_eq!(defaults(&FileName::own("clock.json")), None);
    assert_eq!(contents.log(&FileName::log("runs/1").unwrap()).segment_bytes, Some(512 << 10));
    assert!(!contents.declares_log(&FileName::log("runs/1/2").unwrap()));
}

#[test]
fn a_copy_keeps_order_and_spelling_and_marks_steps_in_code() {
    let text = r#"{"name": "a", "dirs": {}, /* */ "documents": {"s": {"defaults": {"z": 1.10, "a": 2},
        "migrations": [[], "function"]}}}"#;
    let app = App::from_manifest(text).unwrap().with_migration("s", 1, |_| Ok(())).unwrap();
    let copy = app.contents().to_copy();
    assert_eq!(
        copy,
        r#"{"documents":{"s":{"defaults":{"z":1.10,"a":2},"migrations":[[],"function"]}}}"#
    );
    let step = |contents: &Contents| contents.document(&document("s")).migrations[1].clone();
    assert!(matches!(step(app.contents()), Migration::Function(_)));
    assert!(matches!(step(&Contents::from_copy(&copy).unwrap()), Migration::Unavailable));
    assert!(app.with_migration("s", 0, |_| Ok(())).is_err());
}

#[test]
fn a_scope_is_one_safe_step_and_its_file_has_no_defaults() {
    let rules = CollectionRules::new("id").builtins(json!([{"id": "a"}])).scoped("s/{scope}/t");
    let app = Manifest::new("a").collection("t", rules).build().unwrap();
    let list = app.contents().collection(&document("t")).unwrap();
    assert_eq!(list.document.defaults.as_deref(), Some(r#"[{"id":"a","builtin":true}]"#));
    let file = list.scope_file("work").unwrap();
    assert_eq!(file.as_str(), "s/work/t.json");
    assert!(
        app.contents().collection(&file).is_some()
            && app.contents().document(&file).defaults.is_none()
    );
    for scope in ["", "..", "a/b", "a\\b", ".statekeep", "a\n"] {
        assert!(list.scope_file(scope).is_err(), "{scope:?}");
    }
}

#[test]
fn a_kit_lies_under_whichever_manifest_lists_it_and_is_never_copied() {
    let rules = DocumentRules::new().defaults(json!({"a": 1})).on_damage(OnDamage::Recover);
    let kit = Manifest::new("kit").document("s", rules.validator(|_| vec![Issue::error("", "no")]));
    let app =
        App::unnamed().with_kit("agents", move |_| kit.clone()).with_validator("s", |_| Vec::new());
    let copy = r#"{"documents":{"s":{"defaults":{"b":2},"on_damage":"refuse"}},"kits":["agents"]}"#;
    let contents = app.effective_contents(Some(Contents::from_copy(copy).unwrap())).unwrap();
    let spec = contents.document(&document("s"));
    assert_eq!(spec.defaults.as_deref(), Some(r#"{"b":2,"a":1}"#));
    assert_eq!((spec.on_damage, spec.validators.len()), (OnDamage::Refuse, 2));
    assert_eq!(contents.to_copy(), copy);
    assert_eq!(app.effective_contents(None).unwrap().document(&document("s")).defaults, None);
}

#[test]
fn secret_patterns_cover_secret_documents_and_ignore_covers_folders() {
    let contents = Contents::from_copy(
        r#"{"documents": {"auth": {"secret": true}, "keys/**": {"secret": true}, "open": {}},
            "secrets": ["t/*"], "ignore": ["Cache", "*.log"]}"#,
    )
    .unwrap();
    assert_eq!(
        contents.secret_patterns(),
        [
            "auth.json",
            "keys/**/*.json",
            "keys/**/*.jsonc",
            "keys/**/*.{json5,toml,yaml,yml}",
            "t/*"
        ]
    );
    assert!(contents.is_ignored("Cache/a/b") && contents.is_ignored("a.log"));
    assert!(!contents.is_ignored("a/Cache") && !contents.is_ignored("a/b.log"));
}
