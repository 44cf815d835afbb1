//! Joining, restoring and taking over, and what guards the other machines.

use std::fs;

use serde_json::json;
use statekeep::{Code, Level};
use statekeep_backup::Restore;
use statekeep_backup::remote::{Moment, Prune, Remote};

use super::{assert_same, pair, settle};
use crate::fixture::{Fixture, files, refused};

fn copy_tree(from: &std::path::Path, to: &Fixture, folder: &str) {
    let _ = fs::remove_dir_all(to.path(folder));
    files(from).iter().for_each(|(name, bytes)| drop(to.write(&format!("{folder}/{name}"), bytes)));
}

#[test]
fn a_store_that_joins_with_data_loses_none_and_doubles_none() {
    let [laptop, desktop] = pair(&json!({}));
    for (machine, name) in [(&laptop, "l"), (&desktop, "d")] {
        machine.put("s.json", json!({"same": 1, name: 1, "differs": name}).to_string());
        machine.put(name, name);
        ["copied", name].iter().for_each(|id| machine.append("chat", id));
    }
    settle(&[&laptop, &desktop]);
    assert_same(&laptop, &desktop);
    assert_eq!(laptop.value("s"), json!({"same": 1, "l": 1, "d": 1, "differs": "l"}));
    assert_eq!((&*laptop.ids("chat"), desktop.only_conflict().mine.get()), ("copied l d", "\"d\""));
    assert_ne!(laptop.store().id().unwrap(), desktop.store().id().unwrap());

    desktop.own().remove().unwrap();
    desktop.delete("l");
    desktop.reach(&laptop).add_two_way().unwrap();
    assert_eq!(desktop.counts(), [0, 1, 0]);
}

#[test]
fn the_wrong_kind_of_remote_or_another_apps_is_refused_before_any_write() {
    let [laptop, _] = pair(&json!({}));
    let (one_way, newcomer) = (Fixture::declaring(json!({})), Fixture::declaring(json!({})));
    one_way.reach(&one_way).add().unwrap();
    let objects = || [&laptop, &one_way].map(|host| files(&host.path("remote")));
    let before = objects();
    refused(Code::Invalid, newcomer.reach(&one_way).add_two_way());
    refused(Code::Invalid, newcomer.reach(&laptop).add());
    let other = newcomer.sandbox.app(statekeep::App::new("other").unwrap());
    let remote = Remote::at(&other, laptop.path("remote")).unwrap().without_encryption();
    refused(Code::IdentityMismatch, remote.add_two_way());
    refused(Code::Usage, one_way.own().sync());
    refused(Code::Usage, laptop.own().push());
    refused(Code::NotFound, newcomer.own().sync());
    assert!(objects() == before && files(newcomer.sandbox.cwd()).is_empty());
}

#[test]
fn most_files_are_removed_only_with_leave_on_each_machine() {
    let [laptop, desktop] = pair(&json!({}));
    let names = Vec::from_iter((0..12).map(|n| format!("chats/{n}.jsonl")));
    names.iter().for_each(|name| laptop.append(name, name));
    settle(&[&laptop, &desktop]);
    fs::rename(laptop.path("data/chats"), laptop.path("data/moved")).unwrap();
    settle(&[&laptop, &desktop]);
    fs::remove_dir_all(laptop.path("data/moved")).unwrap();
    refused(Code::Conflict, laptop.own().sync());
    assert_eq!(laptop.own().restore_only(Moment::Newest, "**", false).unwrap().files, 12);
    assert_eq!(laptop.counts(), [0; 3]);

    fs::remove_dir_all(laptop.path("data/moved")).unwrap();
    assert_eq!(laptop.own().sync_allowing_removals().unwrap().sent, 12);
    refused(Code::Conflict, desktop.own().sync());
    assert!(desktop.has("moved/0.jsonl"));
    assert_eq!(desktop.own().sync_allowing_removals().unwrap().received, 12);

    fs::remove_dir_all(laptop.path("data")).unwrap();
    refused(Code::NotFound, laptop.own().sync());
    assert!(!laptop.path("data").exists());
}

#[test]
fn a_held_store_takes_nothing_in() {
    let [laptop, desktop] = pair(&json!({}));
    desktop.store().hold(None).unwrap();
    laptop.put("a", "new");
    laptop.sync();
    refused(Code::Held, desktop.own().sync());
    assert!(!desktop.has("a"));
    desktop.store().resume(None).unwrap();
    assert_eq!(desktop.counts(), [0, 1, 0]);
}

#[test]
fn a_restore_makes_a_new_member_and_takes_nothing_from_the_others() {
    let manifest = json!({"local": ["cache/**"]});
    let [laptop, desktop] = pair(&manifest);
    laptop.append("chat", "a");
    laptop.put("s.json", "1");
    let first = laptop.sync().point;
    laptop.back_up();
    desktop.append("chat", "b");
    settle(&[&desktop, &laptop]);

    laptop.replace().unwrap();
    settle(&[&laptop, &desktop]);
    let id = laptop.store().id().unwrap();
    laptop.put("cache/a", "stays");
    laptop.own().restore(Moment::Point(first), Restore::new().replace(true)).unwrap();
    assert_eq!((&*laptop.ids("chat"), laptop.store().id().unwrap()), ("a", id.clone()));
    settle(&[&laptop, &desktop]);
    assert_eq!(
        [laptop.ids("chat"), desktop.ids("chat"), laptop.text("cache/a")],
        ["a b", "a b", "stays"]
    );

    let newcomer = Fixture::declaring(manifest);
    assert!(newcomer.reach(&laptop).restore(Moment::Newest, Restore::new()).unwrap().joined);
    newcomer.put("s.json", "2");
    assert_eq!(newcomer.counts(), [1, 0, 0]);
    assert_ne!(newcomer.store().id().unwrap(), id);
}

#[test]
fn a_copy_of_a_directory_is_one_more_machine() {
    let [laptop, desktop] = pair(&json!({}));
    laptop.append("chat", "a");
    laptop.sync();
    copy_tree(&laptop.path("data"), &desktop, "data");
    for round in ["1", "2"] {
        laptop.append("chat", &format!("l{round}"));
        desktop.append("chat", &format!("d{round}"));
        settle(&[&laptop, &desktop]);
    }
    assert_eq!([laptop.ids("chat"), desktop.ids("chat")], ["a l1 d1 l2 d2"; 2]);
}

#[test]
fn a_remote_that_went_backwards_is_reported_however_far_it_has_come_since() {
    let [laptop, desktop] = pair(&json!({}));
    settle(&[&laptop, &desktop]);
    copy_tree(&laptop.path("remote"), &laptop, "older");
    laptop.append("chat", "a");
    laptop.sync();
    copy_tree(&laptop.path("older"), &laptop, "remote");
    for id in ["b", "c"] {
        refused(Code::Conflict, laptop.own().sync());
        desktop.append("chat", id);
        desktop.sync();
    }
    refused(Code::Conflict, laptop.own().sync());
    let level =
        || laptop.app.doctor().into_iter().find(|check| check.id == "remote").unwrap().level;
    assert_eq!(level(), Level::Error);
    laptop.own().takeover().unwrap();
    settle(&[&desktop, &laptop]);
    assert_eq!((&*laptop.ids("chat"), level()), ("a b c", Level::Ok));

    fs::remove_file(laptop.path("remote/head")).unwrap();
    refused(Code::Damaged, laptop.own().sync());
    desktop.own().takeover().unwrap();
    settle(&[&laptop, &desktop]);
    assert_same(&laptop, &desktop);
    laptop.own().verify().unwrap();
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_lose_an_erased_text_stops_the_sync() {
    use std::os::unix::fs::PermissionsExt;

    let (secret, [laptop, desktop]) = ("sk-canary-1234", pair(&json!({})));
    laptop.append("chat", secret);
    laptop.store().erase(secret, &statekeep::Maintenance::new()).unwrap();
    laptop.sync();
    desktop.append("live", secret);
    let set_mode = |mode| {
        let permissions = std::fs::Permissions::from_mode(mode);
        std::fs::set_permissions(desktop.path("data/live.jsonl"), permissions).unwrap();
    };
    set_mode(0o444);
    let error = desktop.own().sync().unwrap_err();
    assert_eq!(error.code(), Code::InUse);
    assert!(error.hint().unwrap().contains("read-only"), "{error:?}");
    set_mode(0o644);
    settle(&[&desktop, &laptop]);
    assert_eq!((&*laptop.ids("live"), laptop.holding(secret)), ("[erased]", vec![]));
}

#[test]
fn a_restore_keeps_this_machine_s_local_values() {
    let [laptop, _] = pair(&json!({"documents": {"s": {"local": ["/device"]}}}));
    laptop.put("s.json", r#"{"device": "abc", "theme": 1}"#);
    laptop.append("chat", "a");
    laptop.sync();
    let expected = laptop.value("s");
    laptop.delete("chat.jsonl");
    laptop.own().restore_only(Moment::Newest, "**", false).unwrap();
    assert_eq!((laptop.value("s"), &*laptop.ids("chat")), (expected.clone(), "a"));
    laptop.put("s.json", r#"{"device": "abc", "theme": 2}"#);
    laptop.own().restore(Moment::Newest, Restore::new().replace(true)).unwrap();
    assert_eq!(laptop.value("s"), expected);
}

#[test]
fn a_prune_says_that_the_remote_keeps_a_file_that_became_secret() {
    let [laptop, _] = pair(&json!({}));
    laptop.put("key.txt", "canary");
    laptop.sync();
    let app = statekeep::App::from_manifest(r#"{"name": "demo", "secrets": ["key*"]}"#).unwrap();
    let app = laptop.sandbox.app(app).with_data_dir(laptop.path("data"));
    let app = app.with_config_dir(laptop.path("config"));
    let (remote, prune) = (Remote::of(&app), Prune::new().all_but_newest(true));
    remote.prune(prune).unwrap();
    assert!(laptop.warnings().contains(&"remote_kept"));
    remote.takeover().and_then(|_| remote.prune(prune)).unwrap();
    assert_eq!(laptop.holding("canary"), ["data/key.txt"]);
}
