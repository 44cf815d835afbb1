//! A bad file on either side is named, and the rest still syncs.

use std::fs;

use serde_json::{Value, json};
use statekeep_backup::Restore;
use statekeep_backup::remote::Moment;

use super::{assert_same, pair, settle};
use crate::fixture::{Fixture, files, plain_files};

/// Edits the first line of each point of an unencrypted remote.
fn edit_points(host: &Fixture, edit: impl Fn(&mut Value)) {
    for (name, bytes) in files(&host.path("remote/points")) {
        let bytes = zstd::decode_all(&bytes[..]).unwrap();
        let (line, data) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').unwrap());
        let mut point = serde_json::from_slice(line).unwrap();
        edit(&mut point);
        let bytes = [point.to_string().as_bytes(), data].concat();
        host.write(&format!("remote/points/{name}"), zstd::encode_all(&bytes[..], 1).unwrap());
    }
}

#[test]
fn no_name_leads_outside_to_our_own_files_or_to_a_secret() {
    let [laptop, desktop] = pair(&json!({"secrets": ["auth.json"]}));
    laptop.put("good.json", "{}");
    laptop.sync();
    let outside = desktop.path("absolute").display().to_string();
    let long = "n".repeat(300);
    let mut names = [
        "../escaped",
        &outside,
        "a/../../up",
        ".statekeep/planted",
        "a//b",
        "auth.json",
        ".env",
        ".git/hooks/x",
        "link/a",
        "nul\0",
        &long,
    ];
    edit_points(&laptop, |point| {
        let entry = point["entries"][0][1].clone();
        point["entries"].as_array_mut().unwrap().extend(names.map(|name| json!([name, entry])));
    });
    fs::create_dir(desktop.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink("../elsewhere", desktop.path("data/link")).unwrap();
    let mut skipped = Vec::from_iter(desktop.sync().skipped.into_iter().map(|it| it.name));
    skipped.sort();
    names.sort_unstable();
    assert_eq!(skipped, names);
    let written = || {
        files(desktop.sandbox.cwd()).into_iter().filter(|(_, bytes)| bytes == b"{}").map(|it| it.0)
    };
    assert_eq!(Vec::from_iter(written()), ["data/good.json"]);
    let mut shown = desktop.store().status().unwrap().remote.unwrap().skipped;
    assert_eq!((shown.pop().unwrap().name, shown.len()), ("link".into(), names.len()));

    edit_points(&laptop, |point| {
        point["entries"].as_array_mut().unwrap().retain(|it| it[0] != *long)
    });
    let newcomer = Fixture::declaring(json!({"secrets": ["auth.json"]}));
    newcomer.reach(&laptop).restore(Moment::Newest, Restore::new()).unwrap();
    assert_eq!(Vec::from_iter(plain_files(&newcomer.path("data")).keys()), ["good.json", "link/a"]);
    assert!(!newcomer.path("escaped").exists() && !newcomer.has(".statekeep/planted"));
}

#[test]
fn a_damaged_document_neither_leaves_nor_is_overwritten() {
    let [laptop, desktop] = pair(&json!({}));
    laptop.put("s.json", r#"{"a": 1}"#);
    settle(&[&laptop, &desktop]);
    desktop.put("s.json", r#"{"a": 1, "b": "#);
    desktop.put("good", "text");
    assert_eq!(desktop.left_out(), ["s.json damaged"]);
    laptop.put("s.json", r#"{"a": 2}"#);
    assert_eq!((laptop.counts(), desktop.left_out()), ([1, 1, 0], vec!["s.json damaged".into()]));
    desktop.put("s.json", desktop.text("s.json") + "3}");
    settle(&[&desktop, &laptop]);
    assert_eq!(laptop.value("s"), json!({"a": 2, "b": 3}));
}

#[test]
fn a_damaged_object_holds_back_only_its_files() {
    let [laptop, desktop] = pair(&json!({}));
    laptop.put("lost", "in the first pack");
    laptop.sync();
    let packs = files(&laptop.path("remote/packs"));
    packs.keys().for_each(|name| drop(laptop.write(&format!("remote/packs/{name}"), "altered")));
    laptop.put("good", "in the second point");
    laptop.sync();
    assert_eq!((desktop.left_out(), desktop.has("good")), (vec!["lost damaged".into()], true));
    laptop.own().takeover().unwrap();
    settle(&[&desktop, &laptop]);
    assert_same(&laptop, &desktop);
}

#[test]
fn a_damaged_base_is_a_warning_and_loses_nothing() {
    let [laptop, desktop] = pair(&json!({}));
    laptop.append("chat", "a");
    settle(&[&laptop, &desktop]);
    laptop.append("chat", "b");
    desktop.append("chat", "c");
    let own = files(&desktop.path("data/.statekeep/remote"));
    let records = own.keys().find(|name| name.starts_with("base-")).unwrap();
    desktop.put(&format!(".statekeep/remote/{records}"), "torn");
    settle(&[&laptop, &desktop]);
    assert_eq!((&*laptop.ids("chat"), desktop.warnings()), ("a b c", vec!["damaged"]));
}

#[test]
fn a_document_of_a_newer_app_waits_for_the_upgrade() {
    let knowing = |migrations: Value| json!({"documents": {"s": {"migrations": migrations}}});
    let [laptop, _] = pair(&knowing(json!([[], []])));
    let older = laptop.other_machine(&knowing(json!([[]])));
    laptop.store().document::<Value>("s").unwrap().set("a", &1).unwrap();
    older.store().document::<Value>("s").unwrap().set("b", &2).unwrap();
    laptop.put("good", "text");
    laptop.sync();
    let before = older.text("s.json");
    assert_eq!((older.left_out(), older.has("good")), (vec!["s.json too_new".into()], true));
    assert_eq!((older.text("s.json"), laptop.counts()), (before, [0; 3]));

    let upgraded = laptop.app.clone().with_data_dir(older.path("data"));
    statekeep_backup::remote::Remote::of(&upgraded).sync().unwrap();
    laptop.sync();
    assert_eq!((&laptop.value("s")["a"], &laptop.value("s")["b"]), (&json!(1), &json!(2)));
}

#[test]
fn names_that_differ_only_by_case_are_reported() {
    let [laptop, desktop] = pair(&json!({}));
    laptop.put("Notes.md", "left");
    desktop.put("notes.md", "right");
    desktop.put("good", "text");
    laptop.sync();
    let skipped = desktop.left_out();
    assert!(!skipped.is_empty() || desktop.warnings().contains(&"ambiguous_name"));
    laptop.sync();
    assert_eq!(
        [laptop.text("Notes.md"), desktop.text("notes.md"), laptop.text("good")],
        ["left", "right", "text"]
    );
}
