//! What a restore refuses, what it replaces, and what becomes of the replaced files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};
use statekeep::{App, Code, State};
use statekeep_backup::{Backups, Restore};

use crate::fixture::{ARCHIVE, Fixture, advance, files, plain_files, refused, tick};

#[test]
fn replaced_files_open_as_a_store_and_secret_ignored_and_backup_files_stay() {
    let f = Fixture::backed_up(json!({"ignore": ["tools/cache"], "secrets": ["tools/key"]}));
    let staying =
        ["data/.env", "data/tools/cache/x", "data/tools/key"].map(|it| f.write(it, "K=1"));
    let inside = f.at("data/backups/").create(&f.app.inspect().unwrap()).unwrap().location;
    f.write("data/tools/later.txt", "new");
    refused(Code::Exists, f.at(ARCHIVE).restore(Restore::new()));

    let previous = f.replace().unwrap().previous.unwrap();
    assert_eq!(tick(&f.app.inspect().unwrap()), 1);
    assert_eq!(tick(&f.app.clone().with_data_dir(&previous).inspect().unwrap()), 2);
    let moved = Vec::from_iter(plain_files(&previous).into_keys());
    assert_eq!(moved, ["events.jsonl", "tools/later.txt", "world.json"]);
    assert!(staying.iter().all(|path| path.exists()));

    f.at(&inside).restore(Restore::new().replace(true)).unwrap();
    assert_eq!(tick(&f.app.inspect().unwrap()), 2);
    assert!(previous.join("world.json").exists() && fs::exists(inside).unwrap());
}

#[test]
fn a_directory_with_other_files_is_refused_untouched_and_one_with_secrets_alone_is_not() {
    let f = Fixture::backed_up(json!({}));
    f.write("theirs/notes.txt", "mine");
    let backups = Backups::at(&f.elsewhere("theirs"), ARCHIVE).unwrap();
    refused(Code::Exists, backups.restore(Restore::new()));
    assert_eq!(fs::read_dir(f.path("theirs")).unwrap().count(), 1);
    f.write("new/.env", "K=1");
    assert_eq!(tick(&f.restore_into("new")), 1);
    assert_eq!(f.read("new/.env"), "K=1");
}

#[test]
fn a_backup_of_a_read_only_copy_is_restored() {
    let f = Fixture::backed_up(json!({}));
    f.write("data/notes/a.txt", "");
    let chmod = |how| Command::new("chmod").args(["-R", how]).arg(f.path("data")).status().unwrap();
    assert!(chmod("a-w").success());
    f.back_up();
    assert!(chmod("u+w").success());
    f.write("new/notes/.env", "K=1");
    assert_eq!(tick(&f.restore_into("new")), 2);
    let mode = |name| f.path(name).metadata().unwrap().permissions().mode() & 0o700;
    let modes =
        ["new/world.json", "new/.statekeep/history", "new/.statekeep/audit.jsonl"].map(mode);
    assert_eq!(modes, [0o400, 0o700, 0o600]);
}

#[test]
fn an_open_archived_or_purged_store_is_refused() {
    let f = Fixture::backed_up(json!({}));
    let store = f.app.open().unwrap();
    refused(Code::InUse, f.replace());
    store.archive("earth", None).unwrap();
    drop(store);
    refused(Code::Archived, f.replace());
    assert_eq!(tick(&f.app.inspect().unwrap()), 2);
    f.app.open().unwrap().purge("earth", None).unwrap();
    refused(Code::Purged, f.replace());
}

#[test]
fn a_store_that_is_opened_while_the_backup_unpacks_is_not_replaced() {
    let f = Fixture::backed_up(json!({}));
    let (app, opened) = (f.app.clone(), std::sync::OnceLock::new());
    let backups =
        f.at(ARCHIVE).on_progress(move |_| _ = opened.get_or_init(|| app.open().unwrap()));
    refused(Code::InUse, backups.restore(Restore::new().replace(true)));
    assert_eq!(tick(&f.app.inspect().unwrap()), 2);
}

#[test]
fn a_backup_must_agree_with_the_app_and_the_asserted_id() {
    let f = Fixture::backed_up(json!({}));
    f.app.open().unwrap().archive("earth", None).unwrap();
    f.back_up();
    let restore = |app: App, new_id| {
        Backups::at(&app, ARCHIVE)?.restore(Restore::new().new_id(new_id))?;
        app.inspect().and_then(|store| Ok((store.id()?.unwrap(), store.state()?.unwrap())))
    };
    let asserting = |id| f.elsewhere(id).with_host(f.sandbox.host().with_var("DEMO_STORE_ID", id));
    let other = f.sandbox.app(App::new("other").unwrap());
    refused(Code::IdentityMismatch, restore(other, false));
    refused(Code::IdentityMismatch, restore(asserting("mars"), false));
    refused(Code::IdentityMismatch, restore(asserting("earth"), true));
    assert!(!f.path("mars").exists() && !f.path("earth").exists());
    assert_eq!(restore(asserting("mars"), true).unwrap(), ("mars".into(), State::Active));
    assert_eq!(restore(asserting("earth"), false).unwrap(), ("earth".into(), State::Archived));
    assert_ne!(restore(f.elsewhere("fork"), true).unwrap().0, "earth");
}

#[test]
fn a_store_with_any_file_damaged_can_be_replaced() {
    let names = files(&Fixture::backed_up(json!({})).path("data")).into_keys();
    for name in names {
        let f = Fixture::backed_up(json!({}));
        f.write(&format!("data/{name}"), "\0\0garbage");
        f.replace().expect(&name);
        let store = f.app.open().expect(&name);
        advance(&store);
        assert_eq!((tick(&store), store.id().unwrap()), (2, Some("earth".into())), "{name}");
    }
}

#[test]
fn removing_a_log_names_its_replaced_copy_which_can_be_removed_too() {
    let f = Fixture::backed_up(json!({}));
    f.app.open().unwrap().log::<Value>("events").unwrap().append(&json!({"a": "canary"})).unwrap();
    let previous = f.replace().unwrap().previous.unwrap();
    let is_named = |check: &statekeep::Check| check.path.as_ref() == Some(&previous);
    assert!(f.app.doctor().iter().any(is_named));

    f.app.open().unwrap().log::<Value>("events").unwrap().remove().unwrap();
    let warning = f.sandbox.warnings().pop().unwrap();
    assert_eq!((warning.code, warning.path.as_ref()), ("copy_kept", Some(&previous)));
    assert_ne!(f.holding("canary"), [""; 0]);
    let replaced = f.app.clone().with_data_dir(previous).open().unwrap();
    replaced.log::<Value>("events").unwrap().remove().unwrap();
    assert_eq!(f.holding("canary"), [""; 0]);
}

#[test]
fn purge_removes_the_replaced_files() {
    let f = Fixture::backed_up(json!({}));
    f.app.open().unwrap().document::<Value>("world").unwrap().set("a", "canary").unwrap();
    f.replace().unwrap();
    assert_ne!(f.holding("canary"), [""; 0]);
    let store = f.app.open().unwrap();
    store.hold(None).unwrap();
    store.purge("earth", None).unwrap();
    assert_eq!(f.holding("canary"), [""; 0]);
    assert!(!f.path("data/.statekeep/replaced").exists());
}

#[test]
fn a_copy_with_a_new_id_still_keeps_out_a_release_that_would_misread_it() {
    let f = Fixture::backed_up(json!({"files": ["raw"]}));
    let bare = f.sandbox.app(App::new("demo").unwrap()).with_data_dir(f.path("fork"));
    Backups::at(&bare, ARCHIVE).unwrap().restore(Restore::new().new_id(true)).unwrap();
    let needs = |directory: &str| {
        let text = f.read(&format!("{directory}/.statekeep/identity.json"));
        serde_json::from_str::<serde_json::Value>(&text).unwrap()["needs"].clone()
    };
    assert_eq!([needs("data"), needs("fork")], [json!(["plain_files"]), json!(["plain_files"])]);
}
