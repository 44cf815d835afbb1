//! Wrong keys and places, and remotes that are damaged, replaced or put back.

use std::fs;
use std::path::Path;

use serde_json::json;
use statekeep::{App, Code, Level};
use statekeep_backup::remote::{Moment, Prune, Remote};
use statekeep_backup::{Key, Restore};

use super::{noise, remote_check};
use crate::fixture::{Fixture, advance, files, key_pair, refused, tick};

fn object(f: &Fixture, start: &str) -> String {
    format!("remote/{}", f.objects().into_keys().find(|name| name.starts_with(start)).unwrap())
}

#[test]
fn a_wrong_key_or_app_is_refused_before_anything_is_written() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    let before = f.objects();
    let elsewhere =
        |app: App| app.with_data_dir(f.path("new/data")).with_config_dir(f.path("new/c"));
    let at = || Remote::at(&elsewhere(f.app.clone()), "remote").unwrap();
    let other_app = elsewhere(f.sandbox.app(App::new("other").unwrap()));
    for (remote, code, words) in [
        (at().with_key(key_pair().1), Code::Invalid, "the key does not open this remote"),
        (at().with_key(Key::passphrase("a").unwrap()), Code::Invalid, "encrypted to a key"),
        (at().without_encryption(), Code::Invalid, "encrypted to a key"),
        (at(), Code::Invalid, "encrypted to a key"),
        (Remote::at(&other_app, "remote").unwrap(), Code::IdentityMismatch, "the app \"demo\""),
    ] {
        for error in [
            refused(code, remote.add()),
            refused(code, remote.restore(Moment::Newest, Restore::new())),
        ] {
            assert!(error.message().contains(words), "{error:?}");
        }
    }
    assert!(!f.path("new").exists() && f.objects() == before);
}

#[test]
fn a_place_that_cannot_be_the_remote_is_refused() {
    let f = Fixture::declaring(json!({}));
    let at = |location: &str| Remote::at(&f.app, location).unwrap();
    f.write("theirs/format", "another program's");
    f.write("half/head", "");
    f.write("newer/format", r#"{"format": 2}"#);
    let both_ways = json!({"format": 1, "id": "0".repeat(32), "two_way": true});
    f.write("two-way/format", both_ways.to_string());
    std::os::unix::fs::symlink("data", f.path("link")).unwrap();
    fs::create_dir(f.path("data")).unwrap();
    for (location, code) in [
        ("data/remote", Code::Invalid),
        ("link/remote", Code::Invalid),
        ("theirs", Code::Damaged),
        ("half", Code::Damaged),
        ("newer", Code::TooNew),
        ("two-way", Code::Invalid),
    ] {
        refused(code, at(location).without_encryption().add());
    }
    refused(Code::Usage, at("remote").add());
    refused(Code::Invalid, at("remote").with_key(key_pair().0).add());
    refused(Code::NotFound, at("remote").restore(Moment::Newest, Restore::new()));
    assert!(!f.path("remote").exists() && files(&f.path("data")).is_empty());

    at("remote").without_encryption().add().unwrap();
    refused(Code::Invalid, at("remote").with_key(key_pair().1).add());
    refused(Code::Exists, at("second").without_encryption().add());
    refused(Code::NotFound, f.remote().restore(Moment::Newest, Restore::new().replace(true)));
}

#[test]
fn a_damaged_or_missing_object_is_named_and_the_target_stays_as_it_was() {
    let spoil: [fn(&Path); 4] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::write(path, "").unwrap(),
        |path| {
            let mut bytes = fs::read(path).unwrap();
            bytes[20] ^= 1;
            fs::write(path, bytes).unwrap();
        },
        |path| {
            let mut others =
                fs::read_dir(path.parent().unwrap()).unwrap().map(|it| it.unwrap().path());
            fs::copy(others.find(|other| other != path).unwrap(), path).unwrap();
        },
    ];
    for is_encrypted in [true, false] {
        let f = Fixture::declaring(json!({}));
        let remote = Remote::at(&f.app, "remote").unwrap();
        match is_encrypted {
            true => remote.with_key(key_pair().1).add().unwrap(),
            false => remote.without_encryption().add().unwrap(),
        };
        f.advance_and_push();
        f.write("data/large.bin", noise(0, 400_000));
        f.advance_and_push();
        let before = files(&f.path("data"));
        for (start, spoil) in ["packs/1-", "packs/2-", "points/1-", "points/2-"]
            .into_iter()
            .flat_map(|it| spoil.map(|spoil| (it, spoil)))
        {
            let path = f.path(&object(&f, start));
            let whole = fs::read(&path).unwrap();
            spoil(&path);
            let restore = f.remote().restore(Moment::Newest, Restore::new().replace(true));
            assert_eq!(refused(Code::Damaged, restore).path(), Some(&*path));
            let after = files(&f.path("data"));
            assert!(
                before.iter().all(|(name, it)| name.contains("/remote/") || after[name] == *it)
            );
            refused(Code::Damaged, f.remote().verify());
            assert_eq!(remote_check(&f.app).0, Level::Error);
            fs::write(path, whole).unwrap();
            f.remote().verify().unwrap();
            assert_eq!(remote_check(&f.app).0, Level::Ok);
        }
    }
}

#[test]
fn a_missing_point_is_never_passed_over_for_an_older_one() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    f.remote().takeover().unwrap();
    let moment = std::time::SystemTime::now();
    std::thread::sleep(std::time::Duration::from_millis(2));
    f.remote().takeover().unwrap();
    fs::remove_file(f.path(&object(&f, "points/2-"))).unwrap();
    let remote = Remote::at(&f.elsewhere("copy"), "remote").unwrap();
    for moment in [Moment::At(moment), Moment::Point("2".into())] {
        refused(Code::Damaged, remote.restore(moment, Restore::new()));
    }
    assert_eq!((f.remote().log(None, 9).unwrap().len(), f.warnings()), (2, vec!["damaged"]));
}

#[test]
fn a_push_that_meets_damage_sends_the_store_again_and_says_so() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    f.advance_and_push();
    fs::remove_file(f.path(&object(&f, "points/1-"))).unwrap();
    fs::remove_file(f.path("data/.statekeep/remote/cache")).unwrap();
    f.advance_and_push();
    assert_eq!((f.warnings(), remote_check(&f.app).0), (vec!["damaged"], Level::Error));
    f.assert_newest_is_current();
    f.remote().prune(Prune::new().all_but_newest(true)).unwrap();
    assert_eq!((f.remote().verify().unwrap().points, remote_check(&f.app).0), (1, Level::Ok));
}

#[test]
fn a_remote_that_went_backwards_is_reported_and_nothing_is_pruned() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    let old_head = fs::read(f.path("remote/head")).unwrap();
    f.advance_and_push();
    f.write("remote/head", old_head);
    advance(&f.app.open().unwrap());
    let (before, without_store) =
        (f.objects(), Remote::at(&f.elsewhere("copy"), "remote").unwrap());
    for error in [
        refused(Code::Conflict, f.remote().push()),
        refused(Code::Conflict, f.remote().verify()),
        refused(Code::Conflict, f.remote().prune(Prune::new())),
        refused(Code::Conflict, without_store.restore(Moment::Newest, Restore::new())),
    ] {
        assert!(error.message().contains("went backwards"), "{error:?}");
    }
    assert!(f.objects() == before);
    f.remote().takeover().unwrap();
    assert_eq!(f.remote().verify().unwrap().points, 3);
    f.assert_newest_is_current();
}

#[test]
fn a_lost_or_altered_description_is_found_and_a_takeover_puts_it_back() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    let (path, whole) = (f.path("remote/format"), f.read("remote/format"));
    let new_machine = Remote::at(&f.elsewhere("copy"), "remote").unwrap();
    fs::remove_file(&path).unwrap();
    refused(Code::Damaged, new_machine.restore(Moment::Newest, Restore::new()));
    // The second is still a description, with another wrapped key.
    for spoilt in [None, Some(whole.replace("YWdl", "YWdm")), Some(String::new())] {
        spoilt.iter().for_each(|text| fs::write(&path, text).unwrap());
        assert_eq!(refused(Code::Damaged, f.remote().verify()).path(), Some(&*path));
        refused(Code::Damaged, f.remote().prune(Prune::new()));
        assert_eq!(remote_check(&f.app).0, Level::Error);
        f.remote().takeover().unwrap();
        assert_eq!((f.read("remote/format"), remote_check(&f.app).0), (whole.clone(), Level::Ok));
    }
}

#[test]
fn what_a_check_finds_shows_in_an_idle_store() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    let old_head = fs::read(f.path("remote/head")).unwrap();
    f.advance_and_push();
    let fails_with = |code| {
        refused(code, f.remote().verify());
        assert_eq!(remote_check(&f.app).0, Level::Error);
        refused(code, f.remote().push());
    };
    fs::rename(f.path("remote"), f.path("unmounted")).unwrap();
    fails_with(Code::NotFound);
    fs::rename(f.path("unmounted"), f.path("remote")).unwrap();
    f.remote().verify().unwrap();
    assert_eq!(remote_check(&f.app).0, Level::Ok);

    f.write("remote/head", old_head);
    assert_eq!((f.remote().log(None, 9).unwrap().len(), f.warnings()), (1, vec!["conflict"]));
    fails_with(Code::Conflict);
}

#[test]
fn without_a_head_each_point_still_restores_and_a_takeover_makes_one() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    f.advance_and_push();
    fs::remove_file(f.path("remote/head")).unwrap();
    advance(&f.app.open().unwrap());
    refused(Code::Damaged, f.remote().push());
    assert_eq!(tick(&f.restore_point(Moment::Point("2".into()), "copy")), 2);
    f.remote().takeover().unwrap();
    assert_eq!(f.remote().verify().unwrap().points, 3);
}

#[test]
fn nothing_is_written_where_the_remote_has_gone_or_been_replaced() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    fs::rename(f.path("remote"), f.path("unmounted")).unwrap();
    assert!(!f.remote().push().unwrap().changed, "an idle store looks at nothing there");
    advance(&f.app.open().unwrap());
    refused(Code::NotFound, f.remote().push());
    assert!(!f.path("remote").exists());
    assert!(f.remote().status().unwrap().bytes.is_none());

    Remote::at(&f.elsewhere("other"), "remote").unwrap().without_encryption().add().unwrap();
    let before = f.objects();
    refused(Code::IdentityMismatch, f.remote().push());
    refused(Code::IdentityMismatch, f.remote().takeover());
    assert!(f.objects() == before);

    fs::remove_dir_all(f.path("remote")).unwrap();
    fs::rename(f.path("unmounted"), f.path("remote")).unwrap();
    assert!(f.remote().push().unwrap().changed);
    assert_eq!(remote_check(&f.app).0, Level::Ok);
}

#[test]
fn a_link_that_came_with_a_copied_store_sends_nothing() {
    let f = Fixture::declaring(json!({}));
    Remote::at(&f.app, "remote").unwrap().without_encryption().add().unwrap();
    let on_another_machine = f.app.clone().with_config_dir(f.path("other-config"));
    refused(Code::NotFound, Remote::of(&on_another_machine).push());
    assert_eq!(remote_check(&on_another_machine).0, Level::Error);
}

#[test]
fn a_point_cannot_write_outside_the_directory() {
    let f = Fixture::declaring(json!({}));
    Remote::at(&f.app, "remote").unwrap().without_encryption().add().unwrap();
    f.write("data/a/file", "text");
    f.remote().push().unwrap();
    let path = f.path(&object(&f, "points/1-"));
    let honest = String::from_utf8(zstd::decode_all(&*fs::read(&path).unwrap()).unwrap()).unwrap();
    let outside = f.path("outside");
    fs::create_dir(&outside).unwrap();
    let folder = honest.split_inclusive("}]").find(|it| it.starts_with(",[\"a\"")).unwrap();
    let link = format!(r#",["a",{{"changed":1,"mode":0,"body":{{"link":{:?}}}}}]"#, outside);
    for (old, new) in [
        ("\"a/file\"", "\"../../../../outside/file\"".to_owned()),
        ("\"a/file\"", format!("{:?}", outside.join("file"))),
        (folder, link),
        ("\"len\":4,", "\"len\":18446744073709551615,".to_owned()),
    ] {
        assert!(honest.contains(old));
        fs::write(&path, zstd::encode_all(honest.replace(old, &new).as_bytes(), 1).unwrap())
            .unwrap();
        let remote = Remote::at(&f.elsewhere("copy"), "remote").unwrap();
        refused(Code::Damaged, remote.restore(Moment::Newest, Restore::new()));
        assert!(files(&outside).is_empty() && !f.path("copy").exists());
    }
}

#[test]
fn what_a_status_finds_shows_in_the_doctor_until_it_is_mended() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    let failure = || f.remote().status().unwrap().replication.failure.map(|it| it.code);
    let mendings: [&dyn Fn(); 3] =
        [&|| assert_eq!(failure(), None), &|| drop(f.remote().push().unwrap()), &|| {
            drop(f.remote().verify().unwrap())
        }];
    for mend in mendings {
        fs::rename(f.path("remote"), f.path("unmounted")).unwrap();
        assert_eq!(
            (failure().unwrap(), remote_check(&f.app).0),
            ("not_found".into(), Level::Error)
        );
        fs::rename(f.path("unmounted"), f.path("remote")).unwrap();
        mend();
        assert_eq!(remote_check(&f.app).0, Level::Ok);
    }

    // To read the remote does not show that it can be written.
    fs::rename(f.path("remote/points"), f.path("points")).unwrap();
    f.write("remote/points", "");
    advance(&f.app.open().unwrap());
    f.remote().push().unwrap_err();
    fs::remove_file(f.path("remote/points")).unwrap();
    fs::rename(f.path("points"), f.path("remote/points")).unwrap();
    assert!(failure().is_some());
    f.remote().push().unwrap();

    let other = Remote::at(&f.elsewhere("other"), "remote").unwrap();
    other.restore(Moment::Newest, Restore::new()).and_then(|_| other.takeover()).unwrap();
    assert_eq!(failure().unwrap(), "conflict");
    f.remote().verify().unwrap();
    assert_eq!(remote_check(&f.app).0, Level::Error);
}
