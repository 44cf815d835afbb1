//! Secrets that go by other names, and stores inside the store.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::{Value, json};
use statekeep::{App, Code};
use statekeep_backup::remote::Remote;
use statekeep_backup::{Backups, Restore};

use crate::fixture::{ARCHIVE, Fixture, advance, files, key_pair, refused, tick};

const CANARY: &str = r#"{"token": "canary"}"#;

/// The backup lists just these as secret and holds none, and a restore leaves them in place.
#[track_caller]
fn leaves_out(f: &Fixture, names: &[&str]) {
    assert_eq!(f.back_up().skipped_secrets, names);
    assert!(!f.holding("canary").contains(&ARCHIVE.to_owned()));
    f.replace().unwrap();
    for name in names {
        assert!(f.read(&format!("data/{name}")).contains("canary"), "{name}");
    }
}

// Fault 43.
#[test]
fn copies_and_hard_links_of_a_secret_stay_out() {
    let f = Fixture::backed_up(json!({"secrets": ["auth.json"]}));
    let copies =
        ["#auth.json#", "auth (conflicted copy).json", "auth.json.1", "auth.sync-conflict-1.json"];
    copies.iter().for_each(|name| _ = f.write(&format!("data/{name}"), CANARY));
    for (secret, link) in [("data/auth.json", "data/b.json"), ("config/a/key", "data/c.txt")] {
        fs::hard_link(f.write(secret, CANARY), f.path(link)).unwrap();
    }
    let mut names = [&copies[..], &["auth.json", "b.json", "c.txt"]].concat();
    names.sort();
    leaves_out(&f, &names);
}

// Fault 38.
#[test]
fn both_ends_of_a_link_with_a_secret_at_one_end_stay_out() {
    let f = Fixture::backed_up(json!({"secrets": ["auth.json", "login.json"]}));
    symlink(f.write("dotfiles/plain.json", CANARY), f.path("data/auth.json")).unwrap();
    symlink("auth.json", f.path("data/current.json")).unwrap();
    symlink(f.write("data/work.json", CANARY), f.path("data/login.json")).unwrap();
    leaves_out(&f, &["auth.json", "current.json", "login.json", "work.json"]);
}

// Fault 38.
#[test]
fn the_history_of_a_document_behind_a_link_to_the_config_directory_stays_out() {
    let f = Fixture::backed_up(json!({}));
    f.app.open().unwrap().document::<Value>("private/auth").unwrap().set("a", "canary").unwrap();
    fs::rename(f.path("data/private"), f.path("config")).unwrap();
    symlink(f.path("config"), f.path("data/private")).unwrap();
    assert!(f.holding("canary").iter().any(|name| name.contains("history")));
    leaves_out(&f, &[]);
    assert!(f.read("data/private/auth.json").contains("canary"));
}

// Fault 38.
#[test]
fn a_secret_folder_that_is_a_link_and_a_secret_logs_segments_are_credentials() {
    let f = Fixture::backed_up(json!({"secrets": ["keys/**", "tokens.jsonl"]}));
    f.write("data/vault/one", CANARY);
    symlink("vault", f.path("data/keys")).unwrap();
    f.write("data/tokens.000001.jsonl", CANARY);
    leaves_out(&f, &["tokens.000001.jsonl", "vault/one"]);
    let vault = f.at("credentials/").with_key(key_pair().0);
    assert_eq!(vault.create_credentials(&f.app.inspect().unwrap()).unwrap().files, 2);
}

// Fault 38.
#[test]
fn a_link_to_another_stores_secret_stays_out() {
    let f = Fixture::backed_up(json!({}));
    inner_app(&f, "other").open().unwrap();
    symlink(f.write("other/key.json", CANARY), f.path("data/current.json")).unwrap();
    assert_eq!(f.back_up().skipped_secrets, ["current.json"]);
    assert_eq!(f.holding("canary"), ["other/key.json"]);
}

fn inner_app(f: &Fixture, directory: &str) -> App {
    let manifest = json!({"name": "plugin", "secrets": ["key.json"]}).to_string();
    f.sandbox.app(App::from_manifest(&manifest).unwrap()).with_data_dir(f.path(directory))
}

// Fault 40.
#[test]
fn an_inner_stores_secrets_and_journal_stay_out() {
    let f = Fixture::backed_up(json!({}));
    let inner = inner_app(&f, "data/plugins/one").open().unwrap();
    advance(&inner);
    inner.document::<Value>("key").unwrap().set("token", "canary").unwrap();
    f.write("data/key.json", "{}");
    f.back_up();
    refused(Code::InUse, f.replace());
    let id = inner.id().unwrap();
    drop(inner);
    leaves_out(&f, &["plugins/one/key.json"]);

    f.restore_into("new");
    let own = Vec::from_iter(files(&f.path("new/plugins/one/.statekeep")).into_keys());
    assert!(!own.iter().any(|name| name.contains("journal") || name.ends_with("lock")), "{own:?}");
    let restored = inner_app(&f, "new/plugins/one").inspect().unwrap();
    assert_eq!((tick(&restored), restored.id().unwrap()), (1, id));
}

// Fault 40.
#[test]
fn an_inner_store_under_load_is_backed_up_at_one_moment() {
    let f = Fixture::backed_up(json!({}));
    let (inner, is_done) = (inner_app(&f, "data/inner").open().unwrap(), AtomicBool::new(false));
    advance(&inner);
    // These lie between the log and the document, so that a commit has time to fall between them.
    (0..200).for_each(|n| _ = f.write(&format!("data/inner/f{n}.json"), "{}"));
    let created: Vec<_> = thread::scope(|threads| {
        threads.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                advance(&inner);
            }
        });
        let created = (0..5).map(|_| f.at("backups/").create(&f.app.inspect()?)).collect();
        is_done.store(true, Ordering::Relaxed);
        created
    });
    for (n, created) in created.into_iter().enumerate() {
        let backups = Backups::at(&f.elsewhere(&format!("new{n}")), created.unwrap().location);
        backups.unwrap().restore(Restore::new()).unwrap();
        tick(&inner_app(&f, &format!("new{n}/inner")).inspect().unwrap());
    }
}

#[test]
fn the_history_of_a_deleted_document_that_is_secret_now_stays_out() {
    let f = Fixture::backed_up(json!({}));
    let document = f.app.open().unwrap().document::<Value>("auth").unwrap();
    document.set("token", "canary").and_then(|_| document.remove()).unwrap();
    let app = App::from_manifest(r#"{"name": "demo", "secrets": ["auth.json"]}"#).unwrap();
    let app = f.sandbox.app(app).with_data_dir(f.path("data"));
    Backups::at(&app, ARCHIVE).unwrap().create(&app.open().unwrap()).unwrap();
    let holding = f.holding("canary");
    assert!(holding.iter().any(|it| it.contains("history")) && !holding.contains(&ARCHIVE.into()));
}

#[test]
fn no_copy_leaves_of_a_file_that_a_glob_hides_however_the_file_went() {
    let f = Fixture::declaring(json!({"documents": {"**": {"on_damage": "recover"}}}));
    let store = f.app.open().unwrap();
    let document = |name| store.document::<Value>(name).unwrap();
    for name in ["keys/removed", "keys/deleted", "keys/unnoted", "cache/live", "cache/removed"] {
        document(name).set("token", "first").unwrap();
        f.write(&format!("data/{name}.json"), "damaged canary");
        document(name).set("token", "canary").unwrap();
    }
    let open = ["open/live", "open/removed", "open/deleted"];
    open.iter().for_each(|name| _ = document(name).set("a", &1).unwrap());
    document("keys/unnoted").remove().unwrap();
    // Release 0.1.0 left no note of a removed file's name.
    for name in files(&f.path("data/.statekeep/history")).keys().filter(|it| it.ends_with("name")) {
        fs::remove_file(f.path("data/.statekeep/history").join(name)).unwrap();
    }
    for name in ["keys/removed", "cache/removed", "open/removed"] {
        document(name).remove().unwrap();
    }
    drop(store);
    for name in ["data/keys/deleted.json", "data/open/deleted.json"] {
        fs::remove_file(f.path(name)).unwrap();
    }

    let manifest = json!({"name": "demo", "secrets": ["keys/*"], "ignore": ["cache"]});
    let app = f.sandbox.app(App::from_manifest(&manifest.to_string()).unwrap());
    let app = app.with_data_dir(f.path("data"));
    Remote::at(&app, "remote").unwrap().without_encryption().add().unwrap();
    let watcher = Remote::of(&app).watch(std::time::Duration::from_millis(1)).unwrap();
    let store = app.open().unwrap();
    for nth in 0..20 {
        store.document::<Value>(&format!("cache/{nth}")).unwrap().set("a", "canary").unwrap();
    }
    watcher.stop().unwrap();
    assert!(!store.replication().unwrap().unwrap().pending);
    Backups::at(&app, ARCHIVE).unwrap().create(&store).unwrap();

    let holding = f.holding("canary");
    assert!(holding.iter().all(|it| it.starts_with("data/")), "{holding:?}");
    assert!(
        ["history", "quarantine"].iter().all(|it| holding.iter().any(|name| name.contains(it)))
    );
    let restored = f.restore_into("new");
    for name in open {
        assert_eq!(restored.document::<Value>(name).unwrap().history().unwrap().len(), 1, "{name}");
    }
}
