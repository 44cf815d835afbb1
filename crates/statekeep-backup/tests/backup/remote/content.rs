//! What a point holds, and what it costs.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use serde_json::json;
use statekeep::Level;
use statekeep_backup::remote::{Moment, Remote};

use super::noise;
use crate::fixture::{Fixture, advance, files, key_pair, plain_files};
use crate::sqlite::{self, Writer};

#[test]
fn modes_times_links_and_odd_names_come_back_through_any_change_of_kind() {
    let f = Fixture::replicated(json!({}));
    let time = SystemTime::UNIX_EPOCH + Duration::new(1_000_000_000, 123);
    let script = File::open(f.write("data/bin/run", "#!/bin/sh")).unwrap();
    script.set_permissions(Permissions::from_mode(0o550)).and(script.set_modified(time)).unwrap();
    fs::write(f.path("data").join(OsStr::from_bytes(b"caf\xe9\n\"")), "").unwrap();
    fs::create_dir(f.path("data/empty")).unwrap();
    symlink("bin/run", f.path("data/link")).unwrap();
    f.write("data/turns/inner", "a folder");
    f.remote().push().unwrap();
    fs::remove_dir_all(f.path("data/turns")).unwrap();
    f.write("data/turns", "a file");
    f.remote().push().unwrap();
    f.assert_newest_is_current();
    let found = fs::metadata(f.path("copy/bin/run")).unwrap();
    assert_eq!((found.permissions().mode() & 0o777, found.modified().unwrap()), (0o550, time));
    assert_eq!(fs::read_link(f.path("copy/link")).unwrap().as_os_str(), "bin/run");
    assert!(f.path("copy/empty").is_dir());

    fs::remove_file(f.path("data/turns")).unwrap();
    f.write("data/turns/other", "a folder again");
    f.remote().push().unwrap();
    f.assert_newest_is_current();
}

#[test]
fn no_secret_leaves_and_the_remote_shows_no_name_or_content() {
    let f = Fixture::replicated(json!({"secrets": ["auth.json"], "ignore": ["cache/**"]}));
    let secret = f.write("data/auth.json", "\"hidden\"");
    fs::hard_link(&secret, f.path("data/hard.txt")).unwrap();
    symlink("auth.json", f.path("data/soft.json")).unwrap();
    for name in [".env", "auth.json.bak", "cache/a.json", "canary.txt"] {
        f.write(&format!("data/{name}"), "canary");
    }
    f.at("data/backups/").create(&f.app.open().unwrap()).unwrap();
    f.remote().push().unwrap();
    let copy = f.restore_point(Moment::Newest, "copy");
    let names = Vec::from_iter(plain_files(copy.dir()).into_keys());
    assert_eq!(names, ["canary.txt", "events.jsonl", "world.json"]);
    for (name, bytes) in f.objects() {
        let is_readable = zstd::decode_all(&bytes[..]).is_ok_and(|plain| !plain.is_empty());
        assert!(
            !is_readable && !bytes.windows(5).any(|it| it == b"canar" || it == b"earth"),
            "{name}"
        );
    }
}

#[test]
fn the_key_is_secret_where_the_config_directory_is_the_data_directory() {
    let f = Fixture::declaring(json!({}));
    let app = f.app.clone().with_config_dir(f.path("data"));
    Remote::at(&app, "remote").unwrap().with_key(key_pair().1).add().unwrap();
    Remote::of(&app).push().unwrap();
    assert!(Remote::of(&app).log(None, 1).unwrap()[0].changed.is_empty());
    let (key, _) = plain_files(&f.path("data")).pop_first().unwrap();
    assert_eq!(fs::metadata(f.path("data").join(&key)).unwrap().permissions().mode() & 0o077, 0);
    assert!(f.at("backups/").create(&app.open().unwrap()).unwrap().skipped_secrets.contains(&key));
}

#[test]
fn a_point_costs_what_changed() {
    let f = Fixture::replicated(json!({}));
    let large = f.write("data/large.bin", noise(0, 3 << 20));
    (0..300).for_each(|nth| drop(f.write(&format!("data/notes/{nth}.md"), noise(nth as u8, 99))));
    assert!(f.cost_of_push() > 3 << 20);
    let file = File::options().write(true).open(&large).unwrap();
    let changes: [(usize, &dyn Fn()); 5] = [
        (2000, &|| advance(&f.app.open().unwrap())),
        (1000, &|| file.write_all_at(b"more", 3 << 20).unwrap()),
        (67_000, &|| file.write_all_at(b"edit", 1 << 20).unwrap()),
        (1000, &|| file.set_len(2 << 20).unwrap()),
        (3000, &|| fs::rename(&large, f.path("data/moved.bin")).unwrap()),
    ];
    for (most, change) in changes {
        change();
        let cost = f.cost_of_push();
        assert!(cost < most, "{cost} is not under {most}");
        f.assert_newest_is_current();
    }
    // With no cache, everything is hashed again, and nothing is sent.
    f.write("data/.statekeep/remote/cache", "torn");
    let before = f.objects();
    assert!(!f.remote().push().unwrap().changed && f.objects() == before);
}

#[test]
fn a_restore_needs_few_objects_however_many_points_came_before() {
    let f = Fixture::replicated(json!({}));
    for nth in 0..=50 {
        f.write(&format!("data/notes/{nth}.md"), nth.to_string());
        f.advance_and_push();
    }
    // Point 51 builds on 50, that on 49, and that on 33, 17 and the first.
    for name in files(&f.path("remote/points")).into_keys() {
        if !["1", "17", "33", "49", "50", "51"].contains(&name.split('-').next().unwrap()) {
            fs::remove_file(f.path("remote/points").join(name)).unwrap();
        }
    }
    f.assert_newest_is_current();
}

#[test]
fn half_a_line_waits_for_its_end_unless_its_writer_has_long_stopped() {
    let f = Fixture::replicated(json!({}));
    let mut log =
        File::options().append(true).open(f.write("data/a.jsonl", "{}\n{\"n\":")).unwrap();
    let sent = || {
        f.remote().push().unwrap();
        drop(f.restore_point(Moment::Newest, "copy"));
        f.read("copy/a.jsonl")
    };
    assert_eq!(sent(), "{}\n");
    log.write_all(b"1}\n{\"torn").unwrap();
    assert_eq!(sent(), "{}\n{\"n\":1}\n");
    log.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    assert_eq!(sent(), f.read("data/a.jsonl"));
}

#[test]
fn a_live_database_is_sent_between_its_commits_and_without_its_log() {
    for journal_mode in ["wal", "delete"] {
        let f = Fixture::replicated(json!({}));
        let writer = Writer::start(&f.path("data/bank.db"), journal_mode);
        let transfers = || {
            let copy = f.restore_point(Moment::Newest, "copy");
            assert_eq!(plain_files(copy.dir()).len(), 3, "its log was sent too");
            sqlite::transfers(&f.path("copy/bank.db"))
        };
        f.remote().push().unwrap();
        let first = transfers();
        while !f.remote().push().unwrap().changed || transfers() == first {}
        assert_eq!(f.remote().log(None, 1).unwrap()[0].changed, ["bank.db"]);
        drop(writer);
        f.remote().push().unwrap();
        assert!(!f.remote().push().unwrap().changed);
    }
}

#[test]
fn a_link_whose_content_is_not_sent_shows_in_the_status_and_the_doctor() {
    let f = Fixture::replicated(json!({"ignore": ["cache"]}));
    f.write("disk/a.jsonl", "{}\n");
    f.write("data/inside/b.jsonl", "{}\n");
    for (target, link) in [("disk", "chats"), ("disk", "cache"), ("data/inside", "alias")] {
        symlink(f.path(target), f.path("data").join(link)).unwrap();
    }
    symlink(f.path("disk/a.jsonl"), f.path("data/sent.jsonl")).unwrap();
    f.remote().push().unwrap();
    let skipped = f.remote().status().unwrap().replication.skipped;
    assert_eq!(Vec::from_iter(skipped.iter().map(|it| &it.name)), ["chats"]);
    let mut checks = f.app.doctor().into_iter().filter(|check| check.id == "remote");
    assert!(checks.any(|it| it.level == Level::Warning && it.message.starts_with("chats ")));
}
