//! The three damage policies, and quarantine.

use std::fs;

use serde_json::{Value, json};
use statekeep::Code;

use super::fixture::{Fixture, refused};

const TYPO: &[u8] = br#"{"a":1 "b":2}"#;

fn quarantined(f: &Fixture) -> Vec<Vec<u8>> {
    f.doc().quarantined().unwrap().iter().map(|copy| fs::read(&copy.path).unwrap()).collect()
}

#[test]
fn each_policy_reads_and_writes_as_its_table_says() {
    for (policy, damage, reads, writes) in [
        ("protect", TYPO, true, false),
        ("protect", b"", true, true),
        ("protect", &[0; 512], true, true),
        ("recover", TYPO, true, true),
        ("recover", b"", true, true),
        ("refuse", TYPO, false, false),
        ("refuse", b"", false, false),
    ] {
        let f = Fixture::declaring(json!({"on_damage": policy, "defaults": {"a": 0}}));
        f.doc().set("a", &7).unwrap();
        f.type_in(damage);
        let expected = |works: bool, value| if works { Ok(value) } else { Err(Code::Damaged) };
        let read = f.doc_afresh().get().map_err(|error| error.code());
        assert_eq!(read, expected(reads, json!({"a": 7})), "{policy}");
        assert_eq!((fs::read(f.doc().path()).unwrap(), quarantined(&f)), (damage.into(), vec![]));

        let written = f.doc().set("b", &1).map(|_| f.stored()).map_err(|error| error.code());
        assert_eq!(written, expected(writes, json!({"a": 7, "b": 1})), "{policy}");
        if !writes {
            assert_eq!(fs::read(f.doc().path()).unwrap(), damage);
            f.doc().put(&json!({"a": 7})).unwrap();
            assert_eq!(f.stored(), json!({"a": 7}));
        }
        assert_eq!(quarantined(&f), [damage]);
    }
}

// Fault 5: never silent defaults.
#[test]
fn an_empty_or_zeroed_file_gives_the_last_good_revision_and_a_warning() {
    for damage in [&[][..], &[0; 512]] {
        let f = Fixture::declaring(json!({"defaults": {"a": 0}}));
        f.doc().set("a", &1).unwrap();
        f.doc().set("a", &2).unwrap();
        f.type_in(damage);
        let view = f.doc_afresh().view().unwrap();
        assert_eq!(view.get::<Value>().unwrap(), json!({"a": 2}));
        assert_eq!(view.damage().unwrap().code(), Code::Damaged);
        assert_eq!(f.warned(), ["damaged"]);
    }
}

// Fault 14: with nothing to fall back on, it is no first run.
#[test]
fn a_typo_gives_its_line_and_column_and_is_kept() {
    let f = Fixture::plain();
    f.type_in(TYPO);
    for error in
        [refused(Code::Damaged, f.doc().get()), refused(Code::Damaged, f.doc().set("c", &3))]
    {
        assert_eq!((error.line(), error.column()), (Some(1), Some(8)));
        assert_eq!(error.path(), Some(f.doc().path()));
    }
    assert_eq!(f.doc().text().unwrap().unwrap().bytes, TYPO);
}

#[test]
fn without_history_the_defaults_stand_in_with_one_warning() {
    let f = Fixture::declaring(json!({"defaults": {"a": 0}}));
    f.type_in(TYPO);
    for _ in 0..3 {
        assert_eq!(f.doc().get().unwrap(), json!({"a": 0}));
    }
    assert_eq!(f.warned(), ["damaged"]);
}

#[test]
fn a_running_app_falls_back_on_a_hand_edit_that_it_only_read() {
    let f = Fixture::plain();
    f.doc().set("a", &1).unwrap();
    f.type_in(r#"{"a": 2}"#);
    f.doc().get().unwrap();
    f.type_in(TYPO);
    assert_eq!(f.doc().get().unwrap(), json!({"a": 2}));
}

#[test]
fn a_write_of_the_value_that_stands_in_still_mends_the_file() {
    let f = Fixture::declaring(json!({"on_damage": "recover"}));
    f.doc().set("a", &1).unwrap();
    f.type_in(TYPO);
    assert!(f.doc().set("a", &1).unwrap().changed);
    assert_eq!(f.stored(), json!({"a": 1}));
}

#[test]
fn quarantine_keeps_twenty_copies_and_what_is_removed() {
    let f = Fixture::plain();
    for number in 0..25 {
        f.type_in(format!("{{{number}"));
        f.doc().remove().unwrap();
    }
    let copies = quarantined(&f);
    assert_eq!(copies.len(), 20);
    assert!(copies.contains(&b"{24".to_vec()));
}

#[test]
fn a_file_that_cannot_be_read_is_an_error_and_not_damage() {
    let f = Fixture::declaring(json!({"on_damage": "recover", "defaults": {}}));
    fs::create_dir(f.doc().path()).unwrap();
    refused(Code::Io, f.doc().get());
    refused(Code::Io, f.doc().put(&json!({})));
}

#[test]
fn a_file_that_is_too_deep_is_refused_until_it_is_replaced() {
    let f = Fixture::declaring(json!({"on_damage": "recover", "defaults": {}}));
    f.type_in("[".repeat(200) + &"]".repeat(200));
    refused(Code::TooDeep, f.doc().get());
    refused(Code::TooDeep, f.doc().set("a", &1));
    f.doc().put(&json!({})).unwrap();
    assert_eq!(quarantined(&f).len(), 1);
}

// Fault 6: listings show the others, and one problem.
#[test]
fn one_bad_file_hides_no_other() {
    let f = Fixture::plain();
    fs::create_dir(f.path("chats")).unwrap();
    for (name, text) in [("a.json", "{}"), ("chats/b.json", "{"), ("c.jsonc", "[]"), ("d.txt", "{")]
    {
        fs::write(f.path(name), text).unwrap();
    }
    let listed = f.store.documents().unwrap();
    let listed: Vec<_> =
        listed.iter().map(|it| (it.name.as_str(), it.problem.as_ref().map(|it| it.code))).collect();
    assert_eq!(listed, [("a.json", None), ("c.jsonc", None), ("chats/b.json", Some("damaged"))]);
}
