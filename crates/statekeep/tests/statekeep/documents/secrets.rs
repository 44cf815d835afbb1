//! Secret documents leave no copy outside the secrets.

use serde_json::json;
use statekeep::Code;

use super::fixture::{Fixture, app, refused};

/// One secret in the config directory, and one in the data directory.
fn fixtures() -> [Fixture; 2] {
    let schema = json!({"properties": {"token": {"type": "string"}}});
    [
        Fixture::declaring(json!({"secret": true, "schema": schema})),
        Fixture::of(app(json!({"secrets": ["s.json"], "documents": {"s": {"schema": schema}}}))),
    ]
}

#[test]
fn a_secret_is_only_ever_in_its_own_file() {
    for (f, folder) in fixtures().into_iter().zip([".config/demo", ".local/share/demo"]) {
        f.doc().set("token", "canary-old").unwrap();
        f.doc().update(|value| value["token"] = json!("canary-new")).unwrap();
        let errors = [
            refused(Code::Invalid, f.doc().set("token", &["canary-bad"])),
            refused(
                Code::Invalid,
                f.store.transaction(|tx| tx.set(&f.doc(), "token", "canary-tx")),
            ),
            refused(Code::Invalid, f.doc().get_at::<u32>("token")),
            refused(Code::Invalid, f.doc().diff(None, None)),
            refused(Code::NotFound, f.doc().undo()),
        ];
        let said = format!("{errors:?} {:?} {:?}", f.doc().view(), f.doc().text());
        assert!(!said.contains("canary"), "{said}");
        assert_eq!(f.holding("canary"), [f.doc().path()]);
        assert!(!cfg!(unix) || f.doc().path().parent().unwrap().ends_with(folder));
        assert_eq!(f.doc().history().unwrap(), []);
        assert!(f.store.documents().unwrap()[0].secret);
        f.doc().remove().unwrap();
        assert!(f.holding("canary").is_empty());
    }
}

#[test]
fn a_damaged_secret_is_quarantined_beside_itself() {
    for f in fixtures() {
        f.doc().set("token", "x").unwrap();
        f.type_in(r#"{"token": canary}"#);
        let error = refused(Code::Damaged, f.doc().set("a", &1));
        f.doc().put(&json!({})).unwrap();
        let copy = f.doc().quarantined().unwrap().remove(0).path;
        assert!(copy.starts_with(f.doc().path().with_file_name(".statekeep-quarantine")));
        assert_eq!(f.holding("canary"), [copy]);
        assert!(!format!("{error:?} {:?}", f.sandbox.warnings()).contains("canary"));
    }
}

#[test]
fn a_document_that_becomes_secret_loses_its_history() {
    let mut f = Fixture::plain();
    f.doc().set("token", "canary").unwrap();
    f.reopen(app(json!({"secrets": ["s.json"]})));
    f.doc().set("token", "new").unwrap();
    assert!(f.holding("canary").is_empty());
}

#[test]
fn no_update_of_a_secret_is_lost_and_a_nested_one_fails_at_once() {
    let f = Fixture::declaring(json!({"secret": true, "defaults": {"n": 0}}));
    let count = || f.doc().update(|it| it["n"] = json!(it["n"].as_u64().unwrap() + 1)).unwrap();
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| (0..10).for_each(|_| assert!(count().changed)));
        }
    });
    assert_eq!(f.stored(), json!({"n": 40}));
    refused(Code::Usage, f.doc().try_update(|_| f.doc().set("n", &0)));
    refused(Code::Usage, f.doc_afresh().set("n", &0));
}

#[test]
fn secrets_that_a_glob_declares_are_listed() {
    let f = Fixture::of(app(json!({"documents": {"accounts/*/login": {"secret": true}}})));
    f.store.document::<()>("accounts/ada/login").unwrap().set("token", "x").unwrap();
    let listed = f.store.documents().unwrap();
    let listed: Vec<_> = listed.iter().map(|it| (it.name.as_str(), it.secret)).collect();
    assert_eq!(listed, [("accounts/ada/login.json", true)]);
}

#[test]
fn no_state_binds_a_secret_or_a_named_lock() {
    for f in fixtures() {
        let (id, plain) =
            (f.store.id().unwrap().unwrap(), f.store.document::<()>("plain").unwrap());
        plain.set("a", "plain-value").unwrap();
        let steps: [(&dyn Fn(), Code); 3] = [
            (&|| f.store.hold(None).unwrap(), Code::Held),
            (&|| f.store.archive(&id, None).unwrap(), Code::Archived),
            (&|| drop(f.store.purge(&id, None).unwrap()), Code::Purged),
        ];
        for (step, code) in steps {
            step();
            refused(code, plain.set("a", &1));
            let _lock = f.store.lock("refresh").unwrap();
            f.doc().set("token", code.as_str()).unwrap();
            assert_eq!(f.doc_afresh().get().unwrap()["token"], code.as_str());
        }
        assert!(f.holding("plain-value").is_empty(), "purge takes the history too");
    }
}
