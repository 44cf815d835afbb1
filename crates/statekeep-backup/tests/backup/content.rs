//! What a backup holds, and what it leaves out.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use statekeep::{Code, Level, Query, State};

use crate::fixture::{ARCHIVE, Fixture, advance, files, key_pair, plain_files, refused, tick};

#[test]
fn modes_times_links_empty_folders_and_odd_names_come_back() {
    let f = Fixture::declaring(json!({}));
    advance(&f.app.open().unwrap());
    f.write(&format!("data/{0}/{0}/é \n.txt", "long".repeat(50)), "deep");
    f.write("data/empty", "");
    f.write("data/tools/run.sh", "#!/bin/sh\n");
    fs::create_dir(f.path("data/hollow")).unwrap();
    if cfg!(target_os = "linux") {
        fs::write(f.path("data").join(OsStr::from_bytes(b"latin\xe9")), "not UTF-8").unwrap();
    }
    let targets = ["./tools//run.sh".to_owned(), "nowhere/".repeat(30) + "end"];
    for (n, target) in targets.iter().enumerate() {
        symlink(target, f.path(&format!("data/link{n}"))).unwrap();
    }
    let modes =
        [("tools/run.sh", 0o751), ("tools", 0o555), ("hollow", 0o750), ("world.json", 0o644)];
    let then = SystemTime::UNIX_EPOCH + Duration::new(1_600_000_000, 12_345_678);
    for (name, mode) in modes {
        let file = File::open(f.path("data").join(name)).unwrap();
        file.set_modified(then).unwrap();
        file.set_permissions(Permissions::from_mode(mode)).unwrap();
    }

    let created = f.back_up();
    assert_eq!(f.at(ARCHIVE).verify().unwrap().files, created.files);
    assert_eq!(created.files as usize, plain_files(&f.path("data")).len() + targets.len());
    assert_eq!(tick(&f.restore_into("new")), 1);
    f.replace().unwrap();
    assert_eq!(plain_files(&f.path("new")), plain_files(&f.path("data")));
    for directory in ["new", "data"].map(|name| f.path(name)) {
        for (name, mode) in modes {
            let found = directory.join(name).metadata().unwrap();
            let found = (found.permissions().mode() & 0o7777, found.modified().unwrap());
            assert_eq!(found, (mode, then), "{name}");
        }
        for (n, target) in targets.iter().enumerate() {
            assert_eq!(
                directory.join(format!("link{n}")).read_link().unwrap().as_os_str(),
                &**target
            );
        }
    }
    assert_eq!(f.path(ARCHIVE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(f.warnings(), [""; 0]);
}

// Fault 64.
#[test]
fn long_and_looping_links_come_back_as_they_are() {
    let f = Fixture::backed_up(json!({}));
    let links = [
        ("long", "x".repeat(95) + "/././a/b"),
        ("longer", "a/.//".repeat(60)),
        ("loop", "loop".into()),
        ("loop.json", "loop.json".into()),
        ("a.jsonl", "sub/b.jsonl".into()),
        ("sub/b.jsonl", "../a.jsonl".into()),
    ];
    fs::create_dir(f.path("data/sub")).unwrap();
    links.iter().for_each(|(name, target)| symlink(target, f.path("data").join(name)).unwrap());
    f.back_up();
    f.restore_into("new");
    f.replace().unwrap();
    for (name, target) in &links {
        for directory in ["new", "data"] {
            assert_eq!(f.path(directory).join(name).read_link().unwrap().as_os_str(), &**target);
        }
    }

    f.write("config/.env", "K=1");
    symlink("loop", f.path("config/loop")).unwrap();
    let vault = f.at("vault/").with_key(key_pair().0);
    assert_eq!(vault.create_credentials(&f.app.inspect().unwrap()).unwrap().files, 1);
}

#[test]
fn history_ids_cursors_and_the_audit_log_come_back() {
    let f = Fixture::declaring(json!({"logs": {"events": {"id": "/id", "segment_mb": 0.002}}}));
    let store = f.app.open().unwrap();
    (0..10).for_each(|_| advance(&store));
    let events = store.log::<Value>("events").unwrap();
    let mut records = events.read().unwrap();
    let (first, cursor) = (records.next().unwrap().unwrap(), records.cursor().unwrap());
    store.hold(Some("moving")).unwrap();
    store.resume(None).unwrap();
    f.back_up();

    assert_eq!(tick(&f.restore_into("new")), 10);
    assert!(f.path("new/events.000001.jsonl").exists());
    let restored = f.elsewhere("new").open().unwrap();
    let events = restored.log::<Value>("events").unwrap();
    assert_eq!(events.count(&Query::new().after(cursor)).unwrap(), 9);
    assert_eq!(events.append(&first).unwrap().duplicates, 1);
    let world = restored.document::<Value>("world").unwrap();
    world.undo().unwrap();
    assert_eq!(world.get().unwrap(), json!({"tick": 9}));
    let actions = [&store, &restored]
        .map(|store| store.audit().unwrap().map(|it| it.unwrap().action).collect::<Vec<_>>());
    assert_eq!(actions, [["hold", "resume", "create"], ["hold", "resume", "restore"]]);
    assert_eq!(f.warnings(), [""; 0]);
}

#[test]
fn what_is_ignored_passing_or_a_backup_stays_out() {
    let f = Fixture::declaring(json!({"ignore": ["cache"], "logs": {"events": {"id": "/id"}}}));
    let store = f.app.open().unwrap();
    advance(&store);
    f.write("data/cache/big.bin", "x");
    f.write("data/.world.json.statekeep-tmp", "x");
    f.write("data/theirs.tar.zst", zstd::encode_all(&b"no backup"[..], 1).unwrap());
    f.at("data/backups/").create(&store).unwrap();
    f.at("data/by-hand.bak").create(&store).unwrap();
    let _socket = UnixListener::bind(f.path("data/socket")).unwrap();
    f.back_up();
    assert_eq!(f.warnings(), ["skipped"]);

    let bytes = zstd::decode_all(File::open(f.path(ARCHIVE)).unwrap()).unwrap();
    tar::Archive::new(&bytes[..]).unpack(f.path("new")).unwrap();
    let names: Vec<_> = plain_files(&f.path("new")).into_keys().collect();
    assert_eq!(names, ["events.jsonl", "theirs.tar.zst", "world.json"]);
    for name in files(&f.path("new/.statekeep")).into_keys() {
        assert!(
            !["journal", "lock", "index", "progress"].iter().any(|it| name.contains(it)),
            "{name}"
        );
    }
}

#[test]
fn a_linked_document_is_stored_by_its_content_unless_that_is_secret() {
    let f = Fixture::declaring(json!({}));
    f.app.open().unwrap();
    symlink(f.write("dots/settings.json", "{}"), f.path("data/settings.json")).unwrap();
    symlink(f.write("config/auth.json", r#""canary""#), f.path("data/auth.json")).unwrap();
    symlink(f.path("dots"), f.path("data/outside")).unwrap();
    assert_eq!(f.back_up().skipped_secrets, ["auth.json"]);
    assert_eq!(f.warnings(), ["skipped"]);
    f.restore_into("new");
    assert!(!f.path("new/settings.json").is_symlink() && f.path("new/outside").is_symlink());
    assert_eq!(f.read("new/settings.json"), "{}");
    assert_eq!(f.holding("canary"), ["config/auth.json"]);
}

// Fault 33.
#[test]
fn a_secret_is_found_only_in_its_live_file() {
    let f =
        Fixture::declaring(json!({"documents": {"auth": {"secret": true}}, "secrets": ["keys"]}));
    // With the config directory among the data, every kind of secret is in the backup's way.
    let app = f.app.clone().with_config_dir(f.path("data"));
    let store = app.open().unwrap();
    for value in ["canary-old", "canary-new"] {
        store.document::<Value>("auth").unwrap().set("token", value).unwrap();
        f.write("data/.env", format!("TOKEN={value}\n"));
        f.write("data/keys/id", value);
        advance(&store);
    }
    let created = f.at(ARCHIVE).create(&store).unwrap();
    f.restore_into("new");
    drop(store);
    let backups = statekeep_backup::Backups::at(&app, ARCHIVE).unwrap();
    backups.restore(statekeep_backup::Restore::new().replace(true)).unwrap();
    assert_eq!(created.skipped_secrets, [".env", "auth.json", "keys/id"]);
    assert_eq!(f.holding("canary-old"), [""; 0]);
    assert_eq!(f.holding("canary-new"), ["data/.env", "data/auth.json", "data/keys/id"]);
}

#[test]
fn the_history_of_a_document_that_became_secret_stays_out() {
    let f = Fixture::declaring(json!({}));
    f.app.open().unwrap().document::<Value>("auth").unwrap().set("token", "canary").unwrap();
    let manifest = json!({"name": "demo", "secrets": ["auth.json"]}).to_string();
    let later = f.sandbox.app(statekeep::App::from_manifest(&manifest).unwrap());
    f.at(ARCHIVE).create(&later.with_data_dir(f.path("data")).open().unwrap()).unwrap();
    let holders = f.holding("canary");
    assert!(holders.iter().any(|name| name.contains("history")), "{holders:?}");
    assert!(!holders.contains(&ARCHIVE.to_owned()));
}

#[test]
fn a_directory_with_no_id_is_backed_up_untouched() {
    let f = Fixture::declaring(json!({}));
    refused(Code::NotFound, f.at(ARCHIVE).create(&f.app.inspect().unwrap()));
    f.write("data/broken.json", "{oops");
    f.write("data/torn.jsonl", "{}\n{\"a\":");
    let before = files(&f.path("data"));
    assert_eq!(f.back_up().id, None);
    assert_eq!(files(&f.path("data")), before);
    assert!(f.restore_into("new").id().unwrap().is_some());
    assert_eq!(plain_files(&f.path("new")), before);
}

#[test]
fn every_state_but_purged_is_backed_up_and_comes_back() {
    let f = Fixture::backed_up(json!({}));
    let store = f.app.open().unwrap();
    store.hold(None).unwrap();
    f.back_up();
    assert_eq!(f.restore_into("held").state().unwrap(), Some(State::Held));
    store.archive("earth", None).unwrap();
    f.back_up();
    assert_eq!(f.restore_into("archived").state().unwrap(), Some(State::Archived));
    store.purge("earth", None).unwrap();
    refused(Code::Purged, f.at(ARCHIVE).create(&store));
    assert_eq!(tick(&f.restore_into("again")), 2);
}

#[test]
fn progress_ends_at_its_total() {
    let f = Fixture::backed_up(json!({}));
    let (sender, seen) = mpsc::channel();
    let backups = f.at(ARCHIVE).on_progress(move |progress| sender.send(progress).unwrap());
    let last = || seen.try_iter().last().map(|it| (it.stage, Some(it.done) == it.total));
    backups.create(&f.app.inspect().unwrap()).unwrap();
    assert_eq!(last(), Some(("copying", true)));
    backups.verify().unwrap();
    assert_eq!(last(), Some(("verifying", true)));
}

#[test]
fn the_doctor_tells_the_age_of_the_last_backup_and_of_a_failed_one() {
    let f = Fixture::declaring(json!({}));
    let finds = |level: Level, words: &str| {
        let mut checks = f.app.doctor();
        checks.retain(|check| check.id == "backup");
        assert!(checks[0].level == level && checks[0].message.contains(words), "{checks:?}");
    };
    let store = f.app.open().unwrap();
    finds(Level::Ok, "no backup");
    let audit = "data/.statekeep/audit.jsonl";
    f.write(audit, "{\"at\":\"2020-01-01T00:00:00Z\",\"action\":\"create\",\"user\":\"app\"}\n");
    finds(Level::Warning, "days old, from 2020-01-01");
    f.write("file", "");
    store.note_failed_backup(&f.at("file/backups/").create(&store).unwrap_err()).unwrap();
    finds(Level::Warning, "failed");
    f.back_up();
    finds(Level::Ok, "less than an hour old");
}
