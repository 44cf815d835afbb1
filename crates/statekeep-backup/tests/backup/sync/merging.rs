//! What becomes of the changes that two machines make while they are apart.

use serde_json::{Value, json};
use statekeep::{Code, ConflictKind, Maintenance, Side};
use statekeep_backup::remote::Prune;

use super::{assert_same, pair, settle};
use crate::fixture::{ARCHIVE, refused};

#[test]
fn each_format_keeps_both_changes_and_both_comments() {
    let [laptop, desktop] = pair(&json!({}));
    let files = [
        [
            "a.json",
            "{\n  \"x\": 1,\n  \"y\": 1\n}\n",
            "{\n  // left\n  \"x\": 2,\n  \"y\": 1\n}\n",
            "{\n  \"x\": 1,\n  \"y\": 3 // right\n}\n",
        ],
        ["b.toml", "x = 1\ny = 1\n", "# left\nx = 2\ny = 1\n", "x = 1\ny = 3 # right\n"],
        ["c.yaml", "x: 1\ny: 1\n", "# left\nx: 2\ny: 1\n", "x: 1\ny: 3 # right\n"],
        ["d.json5", "{x: 1, y: 1}", "// left\n{x: 2, y: 1}", "{x: 1, y: 3} // right"],
        [
            "e.json",
            "\u{feff}{\r\n\"x\": 1,\r\n\"y\": 1\r\n}",
            "\u{feff}{\r\n\"x\": 2, // left\r\n\"y\": 1\r\n}",
            "{\n\"x\": 1,\n\"y\": 3 // right\n}",
        ],
    ];
    files.iter().for_each(|[name, base, ..]| laptop.put(name, base));
    settle(&[&laptop, &desktop]);
    for [name, _, left, right] in files {
        laptop.put(name, left);
        desktop.put(name, right);
    }
    assert_eq!(
        [laptop.counts(), desktop.counts(), laptop.counts()],
        [[5, 0, 0], [5, 5, 0], [0, 5, 0]]
    );
    assert_same(&laptop, &desktop);
    for [name, ..] in files {
        let text = laptop.text(name);
        assert_eq!(laptop.value(name), json!({"x": 2, "y": 3}), "{text}");
        assert!(text.contains("left") && text.contains("right"), "{text}");
    }
}

#[test]
fn a_merge_that_breaks_the_schema_keeps_the_published_value() {
    let schema = json!({"not": {"required": ["proxy", "offline"]}});
    let [laptop, desktop] = pair(&json!({"documents": {"s": {"schema": schema}}}));
    laptop.put("s.json", "{}");
    settle(&[&laptop, &desktop]);
    laptop.put("s.json", r#"{"proxy": 1}"#);
    desktop.put("s.json", r#"{"offline": true, "theme": "dark"}"#);
    settle(&[&laptop, &desktop]);
    assert_eq!(laptop.value("s"), json!({"proxy": 1, "theme": "dark"}));
    let conflict = desktop.only_conflict();
    assert_eq!((conflict.path.as_deref(), conflict.mine.get()), (Some("/offline"), "true"));
    refused(Code::Invalid, desktop.own().resolve(&conflict.id, Side::Mine));
    desktop.own().resolve(&conflict.id, Side::Theirs).unwrap();
    refused(Code::NotFound, desktop.own().resolve(&conflict.id, Side::Theirs));
}

#[test]
fn a_conflict_finds_its_item_after_the_collection_has_changed() {
    let [laptop, desktop] = pair(&json!({"collections": {"themes": {}}}));
    let put = |machine: &super::Fixture, items: &[(&str, u8)]| {
        let items = items.iter().map(|(name, n)| json!({"name": name, "n": n}));
        machine.put("themes.json", Value::from_iter(items).to_string());
    };
    put(&laptop, &[("a", 1), ("b", 1)]);
    settle(&[&laptop, &desktop]);
    put(&laptop, &[("a", 1), ("b", 2)]);
    put(&desktop, &[("a", 1), ("b", 3), ("c", 1)]);
    settle(&[&laptop, &desktop]);
    put(&desktop, &[("b", 2), ("c", 1)]);
    desktop.own().resolve(&desktop.only_conflict().id, Side::Mine).unwrap();
    settle(&[&desktop, &laptop]);
    assert_eq!(laptop.value("themes"), json!([{"name": "b", "n": 3}, {"name": "c", "n": 1}]));
}

#[test]
fn a_file_that_cannot_be_merged_is_kept_whole_outside_the_apps_folders() {
    for [base, left, right] in [&[&b"a\n"[..], b"b\n", b"c\n"], &[b"\0a", b"\0b", b"\0c"]] {
        let [laptop, desktop] = pair(&json!({}));
        laptop.put("file", base);
        settle(&[&laptop, &desktop]);
        laptop.put("file", left);
        desktop.put("file", right);
        settle(&[&laptop, &desktop]);
        assert_same(&laptop, &desktop);
        let conflict = desktop.only_conflict();
        assert_eq!(desktop.text("file").as_bytes(), *left);
        assert_eq!(std::fs::read(conflict.copy.unwrap()).unwrap(), *right);
        desktop.own().resolve(&conflict.id, Side::Mine).unwrap();
        settle(&[&desktop, &laptop]);
        assert_eq!(laptop.text("file").as_bytes(), *right);
    }
}

#[test]
fn what_one_removed_and_the_other_changed_stays_whoever_syncs_first() {
    for name in ["a.json", "a.jsonl", "a.md"] {
        for is_removal_first in [true, false] {
            let [laptop, desktop] = pair(&json!({}));
            laptop.put(name, "{}\n");
            settle(&[&laptop, &desktop]);
            laptop.delete(name);
            desktop.put(name, "{\"a\": 1}\n");
            let order = if is_removal_first { [&laptop, &desktop] } else { [&desktop, &laptop] };
            settle(&order);
            assert_eq!(laptop.text(name), "{\"a\": 1}\n");
            assert_eq!(order[1].only_conflict().kind, ConflictKind::File);
        }
    }
}

#[test]
fn a_log_merges_however_it_is_divided_or_packed_and_a_deletion_holds() {
    for rules in [json!({"id": "/id"}), json!({"segment_mb": 0.00002}), json!({})] {
        let [laptop, desktop] = pair(&json!({"logs": {"chat": rules}}));
        ["a", "b", "c"].iter().for_each(|id| laptop.append("chat", id));
        settle(&[&laptop, &desktop]);
        laptop.append("chat", "left");
        laptop.store().log::<Value>("chat").unwrap().pack().unwrap();
        desktop.store().commit(r#"[{"op": "delete", "log": "chat", "where": ["id=b"]}]"#).unwrap();
        desktop.append("chat", "right");
        settle(&[&laptop, &desktop]);
        assert_same(&laptop, &desktop);
        assert_eq!(laptop.ids("chat"), "a c left right");
        assert_eq!(laptop.store().verify().unwrap().problems, []);
    }
}

#[test]
fn a_log_that_both_have_renamed_is_not_doubled() {
    let [laptop, desktop] = pair(&json!({}));
    ["a", "b"].iter().for_each(|id| laptop.append("chat", id));
    settle(&[&laptop, &desktop]);
    for machine in [&laptop, &desktop] {
        machine.store().commit(r#"[{"op": "rename", "log": "chat", "to": "old"}]"#).unwrap();
    }
    settle(&[&laptop, &desktop]);
    assert_eq!(laptop.ids("old"), "a b");
}

#[test]
fn an_erased_text_leaves_every_machine_and_the_remote() {
    let (secret, [laptop, desktop]) = ("sk-canary-1234", pair(&json!({})));
    laptop.append("chat", secret);
    laptop.put("s.json", json!({"key": secret}).to_string());
    settle(&[&laptop, &desktop]);
    desktop.append("other", secret);
    desktop.sync();
    desktop.put("notes.md", secret);
    desktop.append("chat", "later");
    laptop.store().erase(secret, &Maintenance::new()).unwrap();
    settle(&[&laptop, &desktop]);
    laptop.own().prune(Prune::new().all_but_newest(true)).unwrap();
    assert_eq!([laptop.holding(secret), desktop.holding(secret)], [[""; 0]; 2]);
    assert_eq!((&*laptop.ids("chat"), desktop.counts()), ("[erased] later", [0; 3]));
    let newcomer = laptop.other_machine(&json!({}));
    newcomer.sync();
    assert_same(&laptop, &newcomer);
}

#[test]
fn local_values_files_and_databases_are_never_sent() {
    let manifest = json!({"local": ["cache/**"], "documents": {"s.toml": {"local": ["/window"]}}});
    let [laptop, desktop] = pair(&manifest);
    laptop.put("s.toml", "theme = 1\n\n[window]\nx = \"canary\"\n");
    laptop.put("cache/a.txt", "canary");
    let open = ["a.db", "state"].map(|name| {
        let database = rusqlite::Connection::open(laptop.path("data").join(name)).unwrap();
        database.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE canary (a)").unwrap();
        database
    });
    settle(&[&laptop, &desktop]);
    assert!(laptop.warnings().contains(&"skipped"));
    assert!(!laptop.holding("canary").iter().any(|name| name.starts_with("remote")));
    assert_eq!(Vec::from_iter(super::plain_files(&desktop.path("data")).keys()), ["s.toml"]);
    drop(open);
    desktop.put("s.toml", "theme = 2\n[window]\nx = 9\n");
    settle(&[&desktop, &laptop]);
    assert_eq!(laptop.value("s.toml"), json!({"theme": 2, "window": {"x": "canary"}}));
    laptop.store().document::<Value>("s.toml").unwrap().set("window.x", &7).unwrap();
    assert_eq!(laptop.counts(), [0; 3]);
}

#[test]
fn a_file_and_a_folder_can_take_each_others_place() {
    let [laptop, desktop] = pair(&json!({}));
    laptop.put("a", "file");
    laptop.put("b/c", "file");
    settle(&[&laptop, &desktop]);
    laptop.delete("a");
    std::fs::remove_dir_all(laptop.path("data/b")).unwrap();
    laptop.put("a/c", "now in a folder");
    laptop.put("b", "now a file");
    assert_eq!([laptop.left_out(), desktop.left_out()], [[""; 0]; 2]);
    assert_same(&laptop, &desktop);
}

#[test]
fn a_backup_leaves_out_the_conflicts_of_a_file_that_has_become_secret() {
    let [laptop, desktop] = pair(&json!({}));
    for (machine, text) in [(&laptop, "first"), (&desktop, "canary")] {
        machine.put("key.txt", text);
        machine.put("open.txt", text.len().to_string());
    }
    settle(&[&laptop, &desktop]);
    let app = statekeep::App::from_manifest(r#"{"name": "demo", "secrets": ["key*"]}"#).unwrap();
    let app = desktop.sandbox.app(app).with_data_dir(desktop.path("data"));
    desktop.at(ARCHIVE).create(&app.open().unwrap()).unwrap();
    let holding = desktop.holding("canary");
    assert!(
        holding.iter().any(|it| it.contains("conflicts")) && !holding.contains(&ARCHIVE.into())
    );
    assert_eq!(desktop.restore_into("new").conflicts().unwrap().len(), 1);
}
