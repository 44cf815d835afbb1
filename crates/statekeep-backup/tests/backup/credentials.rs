//! The secret files' own backup.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use statekeep::{App, Code};
use statekeep_backup::{Backups, Key, Restore};

use crate::fixture::{ARCHIVE, Fixture, files, key_pair, refused};

/// A store with three secret files, which are backed up in `vault`, and the key that opens them.
fn with_credentials() -> (Fixture, Key) {
    let f =
        Fixture::backed_up(json!({"documents": {"auth": {"secret": true}}, "secrets": ["keys"]}));
    let ((recipient, identity), store) = (key_pair(), f.app.open().unwrap());
    store.document::<Value>("auth").unwrap().set("token", "canary").unwrap();
    f.write("config/.env", "KEY=canary\n");
    f.write("data/keys/id", "canary");
    assert_eq!(f.at("vault").with_key(recipient).create_credentials(&store).unwrap().files, 3);
    (f, identity)
}

#[test]
fn credentials_come_back_on_a_new_machine_before_or_after_the_data() {
    let (f, identity) = with_credentials();
    for (name, data_first) in [("a", true), ("b", false)] {
        let app =
            f.elsewhere(&format!("{name}/data")).with_config_dir(f.path(&format!("{name}/config")));
        let data = || Backups::at(&app, ARCHIVE).unwrap().restore(Restore::new()).unwrap();
        data_first.then(data);
        let vault = Backups::at(&app, "vault").unwrap().with_key(identity.clone());
        assert_eq!(vault.restore_credentials(false).unwrap().restored.len(), 3);
        (!data_first).then(data);
        let mut holders = f.holding("canary");
        holders.retain(|path| path.starts_with(&format!("{name}/")));
        assert_eq!(
            holders,
            ["config/.env", "config/auth.json", "data/keys/id"].map(|it| format!("{name}/{it}"))
        );
        let mode = f.path(&holders[1]).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
    assert!(!f.holding("canary").iter().any(|path| path.starts_with("vault")));
}

#[test]
fn a_replaced_secret_is_kept_among_the_secrets() {
    let (f, identity) = with_credentials();
    f.write("data/keys/id", "rotated");
    fs::remove_file(f.path("config/.env")).unwrap();
    let vault = f.at("vault").with_key(identity);
    refused(Code::Exists, vault.restore_credentials(false));
    assert!(!f.path("config/.env").exists());

    let done = vault.restore_credentials(true).unwrap();
    assert_eq!((done.restored.len(), done.unchanged.len()), (2, 1));
    assert_eq!(f.read("data/keys/id"), "canary");
    assert_eq!(fs::read_to_string(&done.previous[0]).unwrap(), "rotated");
    f.back_up();
    assert_eq!(f.holding("rotated").len(), 1);
}

#[test]
fn credentials_are_never_in_the_clear_beside_the_data_or_inside_it() {
    let (f, _) = with_credentials();
    let (recipient, store) = (key_pair().0, f.app.open().unwrap());
    f.at("encrypted").with_key(recipient.clone()).create(&store).unwrap();
    refused(Code::Invalid, f.at("clear").create_credentials(&store));
    for location in ["c.age", "encrypted", "data/vault", "config/vault"] {
        refused(
            Code::Invalid,
            f.at(location).with_key(recipient.clone()).create_credentials(&store),
        );
    }
    f.at("vault").create(&store).unwrap();
    assert_eq!(f.warnings(), ["credentials_nearby"]);
}

#[test]
fn credentials_go_only_where_they_are_secret_and_only_when_whole() {
    let (f, identity) = with_credentials();
    let archive = f.at("vault").list().unwrap().remove(0).location;
    let at = |app: &App| Backups::at(app, &archive).unwrap().with_key(identity.clone());
    let bare = |name| f.sandbox.app(App::new(name).unwrap());
    refused(Code::IdentityMismatch, at(&bare("other")).restore_credentials(true));
    refused(Code::Invalid, at(&bare("demo")).restore_credentials(true));
    refused(Code::Invalid, at(&f.app).restore(Restore::new().replace(true)));
    refused(Code::Invalid, f.at(ARCHIVE).restore_credentials(true));
    assert_eq!(files(f.sandbox.home()).len(), 0);

    let whole = fs::read(&archive).unwrap();
    fs::write(&archive, &whole[..whole.len() - 1]).unwrap();
    f.write("data/keys/id", "rotated");
    refused(Code::Damaged, at(&f.app).restore_credentials(true));
    assert_eq!(f.read("data/keys/id"), "rotated");
}
