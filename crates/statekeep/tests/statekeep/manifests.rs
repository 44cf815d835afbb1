//! What a manifest may say, and what is said when it is wrong.

use serde_json::json;
use statekeep::manifest::{DocumentRules, LogRules, Manifest};
use statekeep::{App, Code, Sandbox};

#[test]
fn each_fault_is_named_with_its_place_and_a_hint() {
    // What follows the name, the place of the fault, and part of the hint.
    for (rest, place, hint) in [
        (r#""documnets": {}"#, "/documnets", r#"did you mean "documents""#),
        (r#""logs": {"l": {"segmentMb": 1}}"#, "/logs/l/segmentMb", r#"did you mean "segment_mb""#),
        (
            r#""documents": {"d": {"on_damage": "recovr"}}"#,
            "/documents/d/on_damage",
            r#"mean "recover""#,
        ),
        (r#""clock": "yes""#, "/clock", "write"),
        (r#""kits": ["agent"]"#, "/kits/0", "agents"),
        (r#""dirs": {"data": {"default": "data"}}"#, "/dirs/data/default", "placeholder"),
        (r#""dirs": {"data": {"default": "{cwd}/d"}}"#, "/dirs/data/default", "{home}"),
        (r#""dirs": {"data": {"relative_to": "{cwd}"}}"#, "/dirs/data/relative_to", "{home}"),
        (
            r#""dirs": {"data": {"default": "{datahome}/d"}}"#,
            "/dirs/data/default",
            r#"mean "{data_home}""#,
        ),
        (r#""dirs": {"data": {"default": "{home}/{cwd}"}}"#, "/dirs/data/default", "only start"),
        (
            r#""dirs": {"data": {"default": "{config}"}, "config": {"peek": "{data}/e"}}"#,
            "/dirs",
            "{home}",
        ),
        (r#""env": {"layers": [{"name": "a"}]}"#, "/env/layers/0", "{config}/.env"),
        (
            r#""env": {"layers": [{"name": "process"}, {"name": "process"}]}"#,
            "/env/layers/1",
            "own name",
        ),
        (r#""documents": {"../up": {}}"#, "/documents/..~1up", "under the data directory"),
        (r#""documents": {"a": {}, "a.json": {}}"#, "/documents/a.json", "keep one"),
        (r#""documents": {"a": {}}, "collections": {"a": {}}"#, "/collections/a", "keep one"),
        (r#""documents": {"a[": {}}"#, "/documents/a[", "pattern"),
        (
            r#""documents": {"a": {"migrations": [{"op": "remove"}]}}"#,
            "/documents/a/migrations/0",
            "[[",
        ),
        (
            r#""collections": {"c": {"builtins": [{"id": "a"}]}}"#,
            "/collections/c/builtins/0",
            "key",
        ),
        (r#""collections": {"c": {"scoped": "s/c.json"}}"#, "/collections/c/scoped", "{scope}"),
        (r#""logs": {"l": {"segment_mb": 0}}"#, "/logs/l/segment_mb", "256"),
        (r#""secrets": ["/etc/*"]"#, "/secrets/0", "relative"),
    ] {
        let error =
            App::from_manifest(&format!("{{\"name\": \"a\", // \"x\": [\n{rest}}}")).unwrap_err();
        assert_eq!(
            (error.code(), &*error.issues()[0].place, error.line()),
            (Code::Invalid, place, Some(2))
        );
        assert!(error.hint().unwrap().contains(hint), "{error:?}");
    }
}

#[test]
fn a_position_counts_characters_past_comments_and_arrays() {
    let text = "\u{feff}{\"name\": \"é\",\r\n /* ] */ \"ignore\": [\"é\", \"b\", 3,],}";
    let error = App::from_manifest(text).unwrap_err();
    assert_eq!((error.line(), error.column()), (Some(2), Some(31)));
    assert_eq!(App::from_manifest("{\n\"name\" \"a\"}").unwrap_err().line(), Some(2));
}

#[test]
fn a_name_must_be_fit_for_a_folder() {
    for name in ["", " ", "..", "a/b", "a\\b", "a\n", " a", &"a".repeat(300)] {
        assert_eq!(App::new(name).unwrap_err().code(), Code::Invalid, "{name:?}");
    }
    for text in ["{}", "[]", "", r#"{"name": null}"#] {
        assert_eq!(App::from_manifest(text).unwrap_err().code(), Code::Invalid, "{text:?}");
    }
    let sandbox = Sandbox::new().unwrap();
    assert_eq!(
        sandbox.app(App::new("My App").unwrap()).paths().unwrap().data.variable,
        "MY_APP_DATA_DIR"
    );
    assert!(
        App::preset("openai").unwrap_err().hint().unwrap().contains("did you mean \"openagi\"")
    );
}

#[test]
fn a_file_loads_in_utf8_or_utf16() {
    let sandbox = Sandbox::new().unwrap();
    let (path, text) = (sandbox.cwd().join("app"), "\u{feff}{\"name\": \"é\",} // ours");
    for bytes in
        [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(App::load(&path).unwrap().name(), "é");
    }
    assert!(App::load(sandbox.cwd()).unwrap_err().hint().unwrap().contains("--dir"));
}

#[test]
fn the_builder_is_checked_as_text_is() {
    let sandbox = Sandbox::new().unwrap();
    let manifest = Manifest::new("a").dirs(json!({"data": {"default": "~/.a"}}));
    let paths = sandbox.app(manifest.clone().build().unwrap()).paths().unwrap();
    assert_eq!((paths.data.path, &*paths.data.variable), (sandbox.home().join(".a"), "A_DATA_DIR"));
    let error = manifest.clone().log("l", LogRules::new().segment_mb(-1.0)).build().unwrap_err();
    assert_eq!(error.issues()[0].place, "/logs/l/segment_mb");
    let rules = DocumentRules::new().local("/window").local("no pointer").local("/zoom");
    let error = manifest.clone().document("d", rules).build().unwrap_err();
    assert_eq!(error.issues()[0].place, "/documents/d/local/1");
    let not_json = std::collections::BTreeMap::from([((1, 2), 3)]);
    assert!(manifest.document("d", DocumentRules::new().defaults(not_json)).build().is_err());
}

#[test]
fn defaults_are_written_into_a_new_file_only_on_request() {
    let sandbox = Sandbox::new().unwrap();
    let rules = DocumentRules::new().defaults(json!({"a": 1}));
    let manifest = Manifest::new("a")
        .document("lean", rules.clone())
        .document("full", rules.writes_defaults());
    let store = sandbox.app(manifest.build().unwrap()).open().unwrap();
    for (name, stored) in
        [("lean.json", "{\n  \"b\": 2\n}\n"), ("full.json", "{\n  \"a\": 1,\n  \"b\": 2\n}\n")]
    {
        store.document::<serde_json::Value>(name).unwrap().set("b", &2).unwrap();
        assert_eq!(std::fs::read_to_string(store.dir().join(name)).unwrap(), stored);
    }
}
