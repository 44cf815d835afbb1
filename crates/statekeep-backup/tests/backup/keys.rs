//! Encryption, and keys that are missing, wrong or unfit.

use age::secrecy::ExposeSecret;
use serde_json::json;
use statekeep::Code;
use statekeep_backup::Key;

use crate::fixture::{ARCHIVE, Fixture, key_pair, refused};

#[test]
fn each_recipient_opens_the_backup_and_no_other_key_does() {
    let f = Fixture::backed_up(json!({}));
    let [first, second, stranger] = [(); 3].map(|()| key_pair());
    let backups = f.at(ARCHIVE).with_key(first.0.clone()).with_key(second.0);
    backups.create(&f.app.inspect().unwrap()).unwrap();
    assert!(!f.holding("tick").contains(&ARCHIVE.to_owned()));
    for identity in [first.1, second.1] {
        assert!(f.at(ARCHIVE).with_key(identity).verify().unwrap().encrypted);
    }
    assert!(!backups.takes_passphrase().unwrap());
    refused(Code::Invalid, f.at(ARCHIVE).verify());
    for key in [stranger.1, first.0, Key::passphrase("words").unwrap()] {
        refused(Code::Invalid, f.at(ARCHIVE).with_key(key).verify());
    }
}

#[test]
fn a_passphrase_file_is_its_first_line_from_any_editor() {
    let f = Fixture::backed_up(json!({}));
    let with =
        |text: &str| f.at(ARCHIVE).with_key(Key::passphrase_file(f.write("phrase", text)).unwrap());
    with("correct horse").create(&f.app.inspect().unwrap()).unwrap();
    assert!(f.at(ARCHIVE).takes_passphrase().unwrap());
    with("\u{feff}correct horse\r\n\r\n").verify().unwrap();
    let wide =
        Vec::from_iter("\u{feff}correct horse\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    f.at(ARCHIVE).with_key(Key::passphrase_file(f.write("wide", wide)).unwrap()).verify().unwrap();
    refused(Code::Invalid, with("correct horse ").verify());
}

#[test]
fn a_private_key_may_have_stray_spaces_and_any_line_ends() {
    let key = age::pq::Identity::generate().to_string();
    let pasted = format!("\u{feff}# mine\r \r\n\t{} \r", key.expose_secret());
    Key::identity(&pasted).unwrap();
}

#[test]
fn keys_that_cannot_encrypt_never_give_a_backup_in_the_clear() {
    let f = Fixture::backed_up(json!({}));
    let ((recipient, identity), store) = (key_pair(), f.app.inspect().unwrap());
    for keys in [vec![identity], vec![recipient; 257]] {
        let backups = keys.into_iter().fold(f.at("new.tar.zst"), |it, key| it.with_key(key));
        refused(Code::Invalid, backups.create(&store));
    }
    assert!(!f.path("new.tar.zst").exists());
}

#[test]
fn an_unfit_key_is_refused_and_never_quoted() {
    let f = Fixture::declaring(json!({}));
    let errors = [
        Key::recipient("AGE-SECRET-KEY-1CANARY"),
        Key::identity("AGE-SECRET-KEY-1CANARY"),
        Key::identity_file(f.write("a", "# only CANARY\n")),
        Key::identity_file(f.write("b", b"CANARY\xff")),
        Key::passphrase_file(f.write("c", "\n")),
        Key::passphrase_file(f.write("d", "CANARY\nCANARY\n")),
    ]
    .map(|key| refused(Code::Invalid, key));
    assert!(!format!("{errors:?} {:?}", Key::passphrase("CANARY")).contains("CANARY"));
    refused(Code::NotFound, Key::identity_file(f.path("absent")));
}
