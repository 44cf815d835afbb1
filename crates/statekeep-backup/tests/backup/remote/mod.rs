//! Remotes in a folder. The CLI's tests add S3, signals and the frozen format.

mod content;
mod faults;
mod watching;

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use statekeep::{App, Code, Level, Store};
use statekeep_backup::Restore;
use statekeep_backup::remote::{Moment, Prune, Remote};

use crate::fixture::{Fixture, advance, files, key_pair, plain_files, refused, tick};

impl Fixture {
    /// A store at tick 1, with an encrypted remote that has no point yet.
    fn replicated(manifest: Value) -> Fixture {
        let f = Fixture::declaring(manifest);
        advance(&f.app.init(Some("earth")).unwrap());
        Remote::at(&f.app, "remote").unwrap().with_key(key_pair().1).add().unwrap();
        f
    }

    fn remote(&self) -> Remote {
        Remote::of(&self.app)
    }

    fn advance_and_push(&self) -> String {
        advance(&self.app.open().unwrap());
        self.remote().push().unwrap().point
    }

    fn restore_point(&self, moment: Moment, directory: &str) -> Store {
        let _ = fs::remove_dir_all(self.path(directory));
        let app = self.elsewhere(directory);
        Remote::at(&app, "remote").unwrap().restore(moment, Restore::new()).unwrap();
        app.inspect().unwrap()
    }

    #[track_caller]
    fn assert_newest_is_current(&self) {
        let copy = self.restore_point(Moment::Newest, "copy");
        let (restored, live) = (plain_files(copy.dir()), plain_files(&self.path("data")));
        assert!(restored == live, "{:?} and {:?}", restored.keys(), live.keys());
    }

    fn objects(&self) -> BTreeMap<String, Vec<u8>> {
        files(&self.path("remote"))
    }

    /// By how many bytes a push makes the remote grow.
    fn cost_of_push(&self) -> usize {
        let size = || self.objects().values().map(Vec::len).sum::<usize>();
        let before = size();
        assert!(self.remote().push().unwrap().changed);
        size() - before
    }
}

fn remote_check(app: &App) -> (Level, String) {
    let check = app.doctor().into_iter().find(|check| check.id == "remote").unwrap();
    (check.level, check.message)
}

/// Bytes that do not compress.
fn noise(seed: u8, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    blake3::Hasher::new().update(&[seed]).finalize_xof().fill(&mut bytes);
    bytes
}

#[test]
fn each_point_restores_by_its_id_its_number_and_its_time() {
    let f = Fixture::replicated(json!({}));
    let mut points = vec![(f.remote().push().unwrap().point, SystemTime::now())];
    for _ in 0..35 {
        std::thread::sleep(Duration::from_millis(2));
        points.push((f.advance_and_push(), SystemTime::now()));
    }
    for nth in [1, 2, 16, 17, 18, 33, 36] {
        let (id, after) = points[nth - 1].clone();
        for moment in [Moment::Point(id), Moment::Point(nth.to_string()), Moment::At(after)] {
            assert_eq!(tick(&f.restore_point(moment, "copy")), nth as u64);
        }
    }
    let remote = Remote::at(&f.elsewhere("none"), "remote").unwrap();
    for moment in [Moment::Point("37".into()), Moment::parse("1d ago").unwrap()] {
        refused(Code::NotFound, remote.restore(moment, Restore::new()));
    }
    for text in ["yesterday", "2026-03-01T10:00", "2h", "", "9999999999 days ago"] {
        refused(Code::Invalid, Moment::parse(text));
    }
    assert!(!f.path("none").exists());
    assert_eq!(f.remote().verify().unwrap().points, 36);
}

#[test]
fn the_log_names_what_each_point_changed() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    for name in ["notes/a.md", "events.old.txt"] {
        f.write(&format!("data/{name}"), "text");
        f.remote().push().unwrap();
    }
    fs::remove_file(f.path("data/world.json")).unwrap();
    f.remote().push().unwrap();
    let changed = |name, limit| {
        Vec::from_iter(f.remote().log(name, limit).unwrap().iter().map(|it| it.changed.join(" ")))
    };
    let first = "events.jsonl world.json";
    assert_eq!(changed(None, 9), ["world.json", "events.old.txt", "notes/a.md", first]);
    assert_eq!(changed(None, 1), ["world.json"]);
    assert_eq!(changed(Some("world"), 9), ["world.json", first]);
    assert_eq!(changed(Some("events"), 9), [first]);
    assert_eq!(changed(Some("./notes/"), 9), ["notes/a.md"]);
}

#[test]
fn the_machine_that_was_restored_carries_on_and_the_old_one_is_refused() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    drop(f.restore_point(Moment::Newest, "new"));
    let new = f.elsewhere("new");
    advance(&new.open().unwrap());
    Remote::of(&new).push().unwrap();

    let before = f.objects();
    advance(&f.app.open().unwrap());
    advance(&f.app.open().unwrap());
    refused(Code::Conflict, f.remote().push());
    assert_eq!((f.objects() == before, remote_check(&f.app).0), (true, Level::Error));

    f.remote().takeover().unwrap();
    assert_eq!(remote_check(&f.app).0, Level::Ok);
    let ticks = ["1", "2", "3"].map(|it| tick(&f.restore_point(Moment::Point(it.into()), "copy")));
    assert_eq!(ticks, [1, 2, 3]);
    assert_eq!(Remote::of(&new).status().unwrap().replication.failure.unwrap().code, "conflict");
}

#[test]
fn an_earlier_point_or_a_new_id_joins_nothing_and_a_store_keeps_its_remote() {
    let f = Fixture::replicated(json!({}));
    let first = f.remote().push().unwrap().point;
    f.advance_and_push();
    let earlier = f.restore_point(Moment::Point(first.clone()), "earlier");
    let drill = Remote::at(&f.elsewhere("drill"), "remote").unwrap();
    assert!(!drill.restore(Moment::Newest, Restore::new().new_id(true)).unwrap().joined);
    for app in [earlier.app(), &f.elsewhere("drill")] {
        refused(Code::NotFound, Remote::of(app).push());
    }

    f.remote().restore(Moment::Point(first), Restore::new().replace(true)).unwrap();
    assert!(f.remote().push().unwrap().changed);
    assert_eq!(tick(&f.restore_point(Moment::Newest, "copy")), 1);
    f.back_up();
    f.replace().unwrap();
    assert!(f.remote().push().unwrap().point.starts_with("4-"));
}

#[test]
fn a_store_that_leaves_and_comes_back_carries_on() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    let before = f.objects();
    f.remote().remove().unwrap();
    refused(Code::NotFound, f.remote().remove());
    assert_eq!((f.app.inspect().unwrap().replication().unwrap(), f.objects()), (None, before));
    assert!(!Remote::at(&f.app, "remote").unwrap().add().unwrap().created);
    assert!(f.advance_and_push().starts_with("2-"));

    let stranger = f.elsewhere("stranger");
    Remote::at(&stranger, "remote").unwrap().add().unwrap();
    assert_eq!(f.warnings(), ["remote_differs"]);
    refused(Code::Conflict, Remote::of(&stranger).push());
}

#[test]
fn a_remote_that_lacks_a_change_shows_until_it_has_it() {
    let f = Fixture::replicated(json!({}));
    let is_behind = || {
        let standing = f.app.inspect().unwrap().status().unwrap().remote.unwrap();
        assert_eq!(remote_check(&f.app).0 == Level::Warning, standing.behind);
        standing.behind && standing.pending
    };
    let changes: [&dyn Fn(); 4] = [
        &|| {},
        &|| advance(&f.app.open().unwrap()),
        &|| drop(f.write("data/by/another.txt", "program")),
        &|| fs::remove_file(f.path("data/by/another.txt")).unwrap(),
    ];
    for change in changes {
        change();
        assert!(is_behind());
        f.remote().push().unwrap();
        f.write("data/.env", "K=1");
        assert!(!is_behind());
    }
}

#[test]
fn pruning_drops_what_retention_does_not_keep_and_remembers_the_retention() {
    let f = Fixture::replicated(json!({}));
    for seed in 0..3 {
        f.write("data/large.bin", noise(seed, 300_000));
        f.remote().takeover().unwrap();
    }
    assert_eq!(f.remote().prune(Prune::new()).unwrap().kept, 3);
    let none = Prune::new().keep_all(Duration::ZERO).keep_hourly(Duration::ZERO);
    let pruned = f.remote().prune(none.keep_daily(Duration::ZERO)).unwrap();
    assert!(pruned.kept == 1 && pruned.freed_bytes > 600_000, "{pruned:?}");
    assert_eq!(f.remote().status().unwrap().keep.unwrap().daily, 0);
    f.advance_and_push();
    assert_eq!(f.remote().verify().unwrap().points, 2);
    f.assert_newest_is_current();
}

#[test]
fn all_but_the_newest_leaves_no_byte_of_what_was_removed() {
    let f = Fixture::declaring(json!({}));
    Remote::at(&f.app, "remote").unwrap().without_encryption().add().unwrap();
    let holds_it = || {
        let mut plain = f.objects().into_values().filter_map(|it| zstd::decode_all(&it[..]).ok());
        plain.any(|bytes| bytes.windows(6).any(|it| it == b"leaked"))
    };
    f.write("data/stays.bin", noise(0, 2 << 20));
    f.write("data/leaked.txt", "a leaked key");
    f.remote().push().unwrap();
    f.write("data/more.txt", "leaked again");
    f.remote().push().unwrap();
    ["data/leaked.txt", "data/more.txt"].iter().for_each(|it| fs::remove_file(f.path(it)).unwrap());
    assert!(holds_it());
    assert_eq!(f.remote().prune(Prune::new().all_but_newest(true)).unwrap().kept, 1);
    assert!(!holds_it());
    f.assert_newest_is_current();
}

#[test]
fn a_purge_says_that_it_does_not_reach_the_remote() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    let store = f.app.open().unwrap();
    store.hold(None).unwrap();
    assert!(f.remote().push().unwrap().changed);
    store.purge("earth", None).unwrap();
    assert_eq!(f.warnings(), ["remote_kept"]);
    refused(Code::NotFound, f.remote().push());
    assert_eq!(tick(&f.restore_point(Moment::Newest, "copy")), 1);
}

#[test]
fn a_part_of_a_point_comes_back_into_a_running_store() {
    let f = Fixture::replicated(json!({}));
    let (store, large) = (f.app.open().unwrap(), noise(1, 5 << 20));
    store.file("notes/large.bin").unwrap().put(&large).unwrap();
    store.file("notes/empty.md").unwrap().put(b"").unwrap();
    store.file("notes/z.md").unwrap().put(b"first").unwrap();
    let first = Moment::Point(f.remote().push().unwrap().point);
    store.file("notes/z.md").unwrap().put(b"second").unwrap();
    store.file("notes/large.bin").unwrap().remove().unwrap();
    f.advance_and_push();

    refused(Code::Exists, f.remote().restore_only(first.clone(), "notes/*", false));
    refused(Code::NotFound, f.remote().restore_only(first.clone(), "nothing", true));
    assert!(!f.path("data/notes/large.bin").exists());
    let restored = f.remote().restore_only(first, "notes/*", true).unwrap();
    assert_eq!(restored.restored.unwrap(), ["notes/large.bin", "notes/z.md"]);
    assert!(fs::read(f.path("data/notes/large.bin")).unwrap() == large);
    assert_eq!(fs::read(f.path("data/notes/z.md")).unwrap(), b"first");
    assert_eq!(fs::read(restored.previous.unwrap().join("notes/z.md")).unwrap(), b"second");
    assert_eq!(tick(&store), 2);
    f.remote().push().unwrap();
    f.assert_newest_is_current();
}

#[test]
fn an_erased_text_leaves_the_remote_by_the_remedy_that_erase_names() {
    let (f, key) = (Fixture::declaring(json!({})), "sk-leaked-0123456789");
    let store = f.app.init(None).unwrap();
    Remote::at(&f.app, "remote").unwrap().without_encryption().add().unwrap();
    store.log("chat").unwrap().append(&json!({"text": key})).unwrap();
    f.remote().push().unwrap();
    let holds_it = || {
        let mut opened = f.objects().into_values().filter_map(|it| zstd::decode_all(&it[..]).ok());
        opened.any(|bytes| String::from_utf8_lossy(&bytes).contains(key))
    };
    let erased = store.erase(key, &statekeep::Maintenance::new()).unwrap();
    assert!(erased.elsewhere[0].ends_with("`statekeep remote prune --all-but-newest`"));
    f.remote().push().unwrap();
    assert!(holds_it());
    f.remote().prune(Prune::new().all_but_newest(true)).unwrap();
    assert!(!holds_it());
}

#[test]
fn an_erasure_names_a_remote_that_was_removed_or_restored_from() {
    let f = Fixture::replicated(json!({}));
    f.remote().push().unwrap();
    f.advance_and_push();
    f.remote().remove().unwrap();
    f.restore_point(Moment::Point("1".into()), "copy");
    for app in [f.app.clone(), f.elsewhere("copy")] {
        let erased = app.open().unwrap().erase("sk-0123456789", &Default::default()).unwrap();
        let place = f.path("remote").display().to_string();
        assert!(erased.elsewhere[0].starts_with(&place), "{erased:?}");
    }
}
