//! Erasing a leaked key.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};
use statekeep::{Code, Erased, Maintenance, Store};

use crate::place::{Place, all, code};

const KEY: &str = "sk-é/0123456789";

fn erase(store: &Store) -> Erased {
    store.erase(KEY, &Maintenance::new()).unwrap()
}

/// The files that hold the end of the key, packed or not.
fn leaks(place: &Place) -> Vec<String> {
    let holds = |bytes: &[u8]| {
        let bytes = zstd::decode_all(bytes).unwrap_or_else(|_| bytes.to_vec());
        String::from_utf8_lossy(&bytes).replace('\0', "").contains("0123456789")
    };
    place.tree().into_iter().filter(|file| holds(&file.1)).map(|file| file.0).collect()
}

#[test]
fn every_kind_of_file_loses_the_text_and_nothing_else() {
    let place = Place::new(json!({"ignore": ["cache"]}));
    let files = [
        (
            "a.json",
            "// KEY\n{ \"KEY\": \"x \\u0073k-\\u00e9\\/0123456789\" }",
            "// [erased]\n{ \"[erased]\": \"x [erased]\" }",
        ),
        ("b.toml", "# KEY\nkey = 'KEY' # mine\n", "# [erased]\nkey = '[erased]' # mine\n"),
        ("broken.json", "{\"a\": KEY", "{\"a\": [erased]"),
        ("c.yaml", "# KEY\nkey: KEY\nn: 1 # one\n", "# [erased]\nkey: \"[erased]\"\nn: 1 # one\n"),
        ("cache/notes.md", "\u{feff}KEY\r\n", "\u{feff}[erased]\r\n"),
        (
            "l.jsonl",
            "{\"n\":1,\"k\":\"KEY\"}\r\nKEY\n{\"k\":\"KEY",
            "{\"n\":1,\"k\":\"[erased]\"}\r\n[erased]\n{\"k\":\"[erased]",
        ),
    ];
    files.iter().for_each(|(name, text, _)| place.write(name, text.replace("KEY", KEY)));
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    place.write("wide.txt", utf16(&format!("\u{feff}a {KEY}")));
    let (store, before) = (place.open(), leaks(&place));
    let expected = store.erase(KEY, &Maintenance::new().dry_run(true)).unwrap();
    assert_eq!((&expected.files, leaks(&place)), (&before, before.clone()));

    let erased = erase(&store);
    assert_eq!(
        (erased.replaced, erased.files, erased.elsewhere),
        (expected.replaced, before, vec![])
    );
    files.iter().for_each(|(name, _, text)| assert_eq!(place.read(name), *text));
    assert_eq!(std::fs::read(place.data.join("wide.txt")).unwrap(), utf16("\u{feff}a [erased]"));
    assert_eq!((leaks(&place), erase(&store)), (vec![], Erased::default()));

    // They are still other programs' files.
    store.hold(None).unwrap();
    let purged = store.purge(&store.id().unwrap().unwrap(), None).unwrap();
    assert_eq!(purged.removed, [""; 0]);
}

#[test]
fn the_text_is_found_as_yaml_toml_and_json5_spell_it() {
    let (place, key) = (Place::new(json!({})), "BEGIN é\n0123456789\nEND");
    let store = place.open();
    let document = |name| store.document::<Value>(name).unwrap();
    let files = [
        ("folded.yaml", "key: 'BEGIN\n  é\n\n  0123456789\n\n  END'\n"),
        ("escaped.yaml", "key: \"BEGIN\\\n  \\ \\xE9\\n0123456789\\nEND\"\n"),
        ("a.toml", "key = \"\"\"\nBEG\\\n\n  IN \\U000000e9\n0123456789\nEND\"\"\"\n"),
        ("a.json5", "{key: '\\x42EGIN é\\n0123456789\\nE\\\nND'}"),
    ];
    files.iter().for_each(|(name, text)| place.write(name, text));
    document("block.yaml").set("key", key).unwrap();
    let names = files.map(|file| file.0).into_iter().chain(["block.yaml"]);
    let values = || Vec::from_iter(names.clone().map(|name| document(name).get().unwrap()));
    assert_eq!(values(), vec![json!({"key": key}); 5]);

    let erased = store.erase(key, &Maintenance::new()).unwrap();
    assert_eq!((erased.replaced, erased.elsewhere, leaks(&place)), (5, vec![], vec![]));
    assert_eq!(values(), vec![json!({"key": "[erased]"}); 5]);
}

#[test]
fn no_copy_of_ours_keeps_it() {
    let place = Place::with_log(json!({"id": "/id", "segment_mb": 0.0001}));
    let (store, log) = (place.open(), place.log());
    let document = store.document::<Value>("index").unwrap();
    ["first", KEY, "third", "last"].iter().for_each(|it| _ = document.set("title", it).unwrap());
    (0..9).for_each(|n| _ = log.append(&json!({"id": n, "n": n, "text": KEY})).unwrap());
    place.append("l.jsonl", format!("{{\"torn\":\"{KEY}"));
    log.append(&json!({"id": 9, "n": 9})).and_then(|_| log.pack()).unwrap();
    store.hold(Some(KEY)).and_then(|()| store.resume(None)).unwrap();
    store.log("busy").unwrap().append(&json!({"text": KEY})).unwrap();
    let time = store.logs(Some("l")).unwrap().remove(0).modified_at;
    place.warned();

    let erased = erase(&store);
    assert_eq!((erased.replaced, leaks(&place), erased.elsewhere), (10, vec![], vec![]));
    assert_eq!(erased.files, ["busy.jsonl", "l.jsonl"]);
    let now = store.logs(Some("l")).unwrap().remove(0);
    assert_eq!((now.packed, now.modified_at, all(&log)), (true, time, Vec::from_iter(0..10)));
    assert_eq!(log.get(&4).unwrap().unwrap()["text"], "[erased]");
    assert_eq!((store.verify().unwrap().problems, place.warned()), (vec![], vec![]));
    assert_eq!(document.history().unwrap().len(), 3);
    document.undo().unwrap();
    assert_eq!(document.get().unwrap(), json!({"title": "third"}));
    assert_eq!(store.audit().unwrap().last().unwrap().unwrap().action, "erase");
}

#[test]
fn what_cannot_be_changed_is_named_without_the_text() {
    let place = Place::new(json!({"secrets": ["token.txt"]}));
    let key = "sk-0123456789";
    place.write("image.png", format!("\0{key}"));
    place.write("token.txt", key);
    place.write(&format!("{key}.md"), "nothing");
    let erased = place.open().erase(&format!(" {key}\r\n"), &Maintenance::new()).unwrap();
    let places = Vec::from_iter(erased.elsewhere.iter().map(|it| it.split(':').next().unwrap()));
    assert_eq!((places, erased.replaced), (vec!["image.png", "the name [erased].md"], 0));
    assert_eq!(leaks(&place), ["image.png", "token.txt"]);
    assert_eq!(erased.failed, [""; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn what_is_out_of_reach_is_named() {
    use std::os::unix::ffi::OsStrExt;
    let layers = json!([{"name": "project", "file": "{cwd}/layer.json"}, {"name": "user"}]);
    let place = Place::new(json!({"documents": {"settings": {"layers": layers}}}));
    let (store, outside) = (place.open(), |name| place.sandbox.cwd().join(name));
    store.document::<Value>("settings").unwrap().layer("project").unwrap().set("k", KEY).unwrap();
    for (folder, first) in [("inner", KEY), ("clean", "other")] {
        let inner = place.app.clone().with_data_dir(place.data.join(folder)).open().unwrap();
        let document = inner.document::<Value>("a").unwrap();
        [first, "later"].iter().for_each(|it| _ = document.set("k", it).unwrap());
    }
    place.write("old.jsonl.gz", b"\x1f\x8b\x08\0");
    std::fs::write(place.data.join(std::ffi::OsStr::from_bytes(b"caf\xe9.md")), KEY).unwrap();
    for (name, link) in [("in.md", place.data.join("in2.md")), ("out.md", outside("out.md"))] {
        place.write(name, KEY);
        std::fs::hard_link(place.data.join(name), link).unwrap();
    }
    let layer = outside("layer.json").display().to_string();
    for options in [Maintenance::new().dry_run(true), Maintenance::new()] {
        let Erased { elsewhere: left, failed, .. } = store.erase(KEY, &options).unwrap();
        assert_eq!(failed, ["caf\u{fffd}.md", "inner/.statekeep"]);
        assert_eq!(
            Vec::from_iter(left.iter().map(|it| it.split(':').next().unwrap())),
            [&layer, "a hard link to out.md", "caf\u{fffd}.md", "inner/.statekeep", "old.jsonl.gz"]
        );
    }
}

#[test]
fn a_short_text_and_a_held_store_are_refused() {
    let place = Place::new(json!({}));
    place.write("a.txt", KEY);
    let (store, options) = (place.open(), Maintenance::new());
    assert_eq!(code(store.erase("1234567\n", &options)), Code::Invalid);
    assert_eq!(code(store.erase(&"x".repeat(20_000), &options)), Code::TooLarge);
    assert_eq!(code(store.transaction(|_| store.erase(KEY, &options))), Code::Usage);
    store.hold(None).unwrap();
    assert_eq!((code(store.erase(KEY, &options)), leaks(&place).len()), (Code::Held, 1));
}

#[test]
fn writers_lose_nothing_and_cannot_carry_the_text_past_the_search() {
    let place = Place::new(json!({"logs": {"l": {"id": "/id"}}}));
    let (store, is_done) = (place.open(), AtomicBool::new(false));
    place.log().append_all((0..500).map(|n| json!({"id": n, "n": n, "text": KEY}))).unwrap();
    store.log("a").unwrap().append(&json!({"text": KEY})).unwrap();
    let (appended, erased) = std::thread::scope(|scope| {
        let appender = scope.spawn(|| {
            let log = place.log();
            let numbers = (500..).take_while(|_| !is_done.load(SeqCst));
            numbers.inspect(|n| _ = log.append(&json!({"id": n, "n": n})).unwrap()).count() as u64
        });
        scope.spawn(|| {
            let (store, names) = (place.open(), [("a", "z"), ("z", "a")].into_iter().cycle());
            for (from, to) in names.take_while(|_| !is_done.load(SeqCst)) {
                store.log::<Value>(from).unwrap().rename(to).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
        });
        let erased = store.erase(KEY, &Maintenance::new());
        is_done.store(true, SeqCst);
        (appender.join().unwrap(), erased.unwrap())
    });
    assert_eq!((leaks(&place), erased.elsewhere), (vec![], vec![]));
    assert_eq!(all(&place.log()), Vec::from_iter(0..500 + appended));
    assert_eq!(store.verify().unwrap().problems, []);
}

#[test]
fn erasing_two_keys_of_one_object_keeps_both_values() {
    let place = Place::new(json!({}));
    let files = [
        ("a.json", r#"{"sk-1111111": 1, "sk-2222222": 2}"#),
        ("b.json5", "{'sk-1111111': 1, 'sk-2222222': 2}"),
        ("c.toml", "sk-1111111 = 1\nsk-2222222 = 2\n"),
        ("d.yaml", "sk-1111111: 1\nsk-2222222: 2\n"),
    ];
    files.iter().for_each(|(name, text)| place.write(name, text));
    place.write("l.jsonl", format!("{}\n", files[0].1));
    let (store, expected) = (place.open(), json!({"[erased]": 1, "[erased] (2)": 2}));
    for key in ["sk-1111111", "sk-2222222"] {
        assert_eq!(store.erase(key, &Maintenance::new()).unwrap().replaced, 5);
    }
    for (name, _) in files {
        assert_eq!(store.document::<Value>(name).unwrap().get().unwrap(), expected, "{name}");
    }
    assert_eq!(place.log().read().unwrap().next().unwrap().unwrap(), expected);
}

#[cfg(feature = "zstd")]
#[test]
fn another_program_s_packed_log_is_still_its_own_after_an_erasure() {
    let (place, text) = (Place::new(json!({})), "sk-0123456789abcdef");
    let line = format!("{}\n", json!({"key": text}));
    place.write("old.jsonl.zst", zstd::encode_all(line.as_bytes(), 1).unwrap());
    let store = place.open();
    assert_eq!(store.erase(text, &Default::default()).unwrap().replaced, 1);
    store.hold(None).unwrap();
    let purged = store.purge(&store.id().unwrap().unwrap(), None).unwrap();
    assert_eq!(purged.left, ["old.jsonl.zst"]);
}
