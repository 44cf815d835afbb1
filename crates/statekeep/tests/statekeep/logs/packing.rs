use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use statekeep::log::{Pattern, Search};
use statekeep::{Code, Maintenance, Query};

use super::reading::cursors;
use crate::place::{Place, all, code, numbers, record};

fn packed(rules: Value) -> Place {
    let place = Place::with_log(rules);
    let log = place.log();
    (0..40).try_for_each(|n| log.append(&record(n)).map(drop)).unwrap();
    log.pack().unwrap();
    place
}

fn both_shapes() -> [Value; 2] {
    [json!({"id": "/id"}), json!({"id": "/id", "segment_mb": 0.001})]
}

fn data_files(place: &Place) -> Vec<String> {
    place.tree().into_iter().map(|it| it.0).filter(|it| !it.starts_with(".statekeep")).collect()
}

fn zstdcat(place: &Place, name: &str) -> Vec<u8> {
    zstd::decode_all(&fs::read(place.data.join(name)).unwrap()[..]).unwrap()
}

fn age(place: &Place, name: &str, days: u64) {
    let file = fs::File::options().write(true).open(place.data.join(name)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
}

#[test]
fn a_read_does_not_take_segments_that_were_packed_meanwhile_for_deleted() {
    let place = Place::with_log(json!({"segment_mb": 0.001}));
    let log = place.log();
    (0..40).try_for_each(|n| log.append(&record(n)).map(drop)).unwrap();
    let records = log.read().unwrap();
    log.pack().unwrap();
    assert_eq!(code(records.collect::<Result<Vec<_>, _>>()), Code::Conflict);
    assert_eq!((all(&log).len(), place.warned()), (40, vec![]));
}

#[test]
fn a_packed_log_keeps_its_records_cursors_and_time_until_an_append_unpacks_it() {
    for rules in both_shapes() {
        let place = Place::with_log(rules);
        let (store, log) = (place.open(), place.log());
        (0..40).try_for_each(|n| log.append(&record(n)).map(drop)).unwrap();
        let (before, listed, files) =
            (cursors(&log), store.logs(None).unwrap(), data_files(&place));
        let lines = String::from_iter((0..40).map(|n| format!("{}\n", record(n))));

        let done = place.log().pack().unwrap();
        assert_eq!(
            (&*done.packed, done.freed_bytes),
            ("l.jsonl.zst", listed[0].bytes - done.bytes)
        );
        assert_eq!(data_files(&place), ["l.jsonl.zst"]);
        assert_eq!(zstdcat(&place, "l.jsonl.zst"), lines.as_bytes());
        assert_eq!((cursors(&log), log.get("r7").unwrap()), (before.clone(), Some(record(7))));
        assert_eq!(numbers(&log, Query::new().after(before[37])), [38, 39]);
        assert_eq!(log.paths().unwrap(), [place.data.join("l.jsonl.zst")]);
        let now = &store.log_details::<Value>(&Search::new()).unwrap()[0];
        assert_eq!((&now.info.modified_at, now.records), (&listed[0].modified_at, 40));
        let search = Search::new().containing(Pattern::text("R39", false).unwrap());
        assert_eq!(store.search::<Value>(&search).unwrap().count(), 1);
        assert_eq!(
            (store.verify().unwrap().problems, store.files(None).unwrap()),
            (vec![], vec![])
        );
        assert_eq!(log.pack().unwrap().freed_bytes, 0);
        assert_eq!(all(&store.log("l.jsonl.zst").unwrap()).len(), 40);

        assert_eq!(log.append(&record(3)).unwrap().duplicates, 1);
        assert_eq!((data_files(&place), store.logs(None).unwrap()), (files, listed));
        assert_eq!((log.verify().unwrap().problems, place.warned()), (vec![], vec![]));
    }
}

#[test]
fn what_other_programs_put_beside_an_archive_counts_once() {
    for rules in both_shapes() {
        let late = format!("{}\n", record(40));
        for is_decompressed in [false, true] {
            let place = packed(rules.clone());
            let copy = if is_decompressed { zstdcat(&place, "l.jsonl.zst") } else { Vec::new() };
            place.write("l.jsonl", [&copy, late.as_bytes()].concat());
            assert_eq!(all(&place.log()), Vec::from_iter(0..41));
            place.log().append(&record(41)).unwrap();
            assert_eq!(all(&place.log()), Vec::from_iter(0..42));
            assert!(!place.data.join("l.jsonl.zst").exists());
            assert_eq!((place.log().verify().unwrap().problems, place.warned()), (vec![], vec![]));
        }
    }
}

#[test]
fn an_archive_that_zstd_made_is_a_log_unless_the_manifest_says_otherwise() {
    let archive = zstd::encode_all(&b"{\"n\":1}\n{\"n\":2}"[..], 3).unwrap();
    let place = Place::new(json!({"files": ["theirs/*"]}));
    ["l.ndjson.zst", "theirs/l.jsonl.zst"].iter().for_each(|name| place.write(name, &archive));
    let store = place.open();
    assert_eq!(
        Vec::from_iter(store.logs(None).unwrap().into_iter().map(|it| it.name)),
        ["l.ndjson"]
    );
    assert_eq!(code(store.file("l.ndjson.zst").unwrap().put("x")), Code::Invalid);
    place.log().append(&json!({"n": 3})).unwrap();
    assert_eq!(place.read("l.ndjson"), "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n");
}

#[test]
fn every_change_works_on_a_packed_log() {
    for rules in both_shapes() {
        let place = packed(rules);
        let (store, log) = (place.open(), place.log());
        assert_eq!(log.delete(&Query::new().matching("n>=2").unwrap()).unwrap().deleted, 38);
        log.pack().and_then(|_| log.copy("copy")).unwrap();
        log.pack().and_then(|_| log.rename("moved")).unwrap();
        let [copy, moved] = ["copy", "moved"].map(|name| store.log(name).unwrap());
        assert_eq!([all(&copy), all(&moved), all(&log)], [vec![0, 1], vec![0, 1], vec![]]);
        copy.pack().and_then(|_| moved.pack()).unwrap();
        assert_eq!(code(copy.rename("moved")), Code::Exists);
        copy.remove().unwrap();
        assert_eq!(data_files(&place), ["moved.jsonl.zst"]);
        let id = store.id().unwrap().unwrap();
        store.hold(None).and_then(|()| store.purge(&id, None)).unwrap();
        assert_eq!(data_files(&place), [""; 0]);
    }
}

#[test]
fn a_follower_goes_on_through_packing_and_unpacking() {
    let place = Place::with_log(json!({}));
    let log = place.log();
    log.append(&record(0)).unwrap();
    let mut follower = place.log().query(&Query::new().follow()).unwrap();
    for n in 0..3 {
        assert_eq!(follower.next().unwrap().unwrap(), record(n));
        log.pack().unwrap();
        follower.wait(Duration::ZERO).unwrap();
        assert_eq!(follower.next_text().unwrap(), None);
        log.append(&record(n + 1)).unwrap();
    }
    assert_eq!(place.warned(), [""; 0]);
}

#[test]
fn a_damaged_archive_costs_its_log_until_a_repair_keeps_what_is_readable() {
    let place = Place::with_log(json!({}));
    let (store, log) = (place.open(), place.log());
    let noisy =
        |n: u64| json!({"n": n, "noise": blake3::hash(&n.to_le_bytes()).to_string().repeat(4)});
    log.append_all((0..20_000).map(noisy)).and_then(|_| log.pack()).unwrap();
    store.log("other").unwrap().append(&record(0)).unwrap();
    let whole = fs::read(place.data.join("l.jsonl.zst")).unwrap();
    place.write("l.jsonl.zst", &whole[..whole.len() * 3 / 4]);

    assert_eq!(store.search::<Value>(&Search::new()).unwrap().count(), 1);
    assert_eq!((place.warned(), code(log.append(&record(0)))), (vec!["damaged"], Code::Damaged));
    let kept = log.repair().unwrap().quarantined;
    assert_eq!(fs::read(&kept[0]).unwrap().len(), whole.len() * 3 / 4);
    assert!(all(&log).len() > 10_000 && log.verify().unwrap().problems.is_empty());
}

#[test]
fn a_deleted_archive_is_a_loss() {
    let place = packed(json!({}));
    fs::remove_file(place.data.join("l.jsonl.zst")).unwrap();
    assert_eq!(place.open().verify().unwrap().problems[0].code, "deleted");
}

#[test]
fn tidy_goes_by_the_last_change_and_removes_only_what_the_manifest_says() {
    let rules = json!({"pack_after_days": 30, "remove_after_days": 365});
    let place = Place::new(json!({"logs": {"chats/*": rules}, "secrets": ["chats/secret*"]}));
    let days = [
        ("chats/new", 29),
        ("chats/old", 31),
        ("chats/gone", 366),
        ("chats/secret", 999),
        ("free", 999),
    ];
    for (name, days) in days {
        place.write(&format!("{name}.jsonl"), format!("{}\n", record(0)).repeat(9));
        age(&place, &format!("{name}.jsonl"), days);
    }
    let (store, files) = (place.open(), data_files(&place));
    let expected = store.tidy(&Maintenance::new().dry_run(true)).unwrap();
    assert_eq!((data_files(&place), store.audit().unwrap().count()), (files, 0));

    let total = || store.logs(None).unwrap().iter().map(|log| log.bytes).sum::<u64>();
    let (before, done) = (total(), store.tidy(&Maintenance::new()).unwrap());
    assert_eq!((&done.packed, &done.removed), (&expected.packed, &expected.removed));
    assert_eq!([done.packed, done.removed], [["chats/old.jsonl"], ["chats/gone.jsonl"]]);
    assert_eq!(done.freed_bytes, before - total());
    assert_eq!(store.audit().unwrap().last().unwrap().unwrap().action, "tidy");
    assert_eq!(store.tidy(&Maintenance::new()).unwrap(), Default::default());

    age(&place, "chats/old.jsonl.zst", 366);
    assert_eq!(store.tidy(&Maintenance::new()).unwrap().removed, ["chats/old.jsonl"]);
    assert_eq!(data_files(&place), ["chats/new.jsonl", "chats/secret.jsonl", "free.jsonl"]);
}

#[test]
fn tidy_prunes_a_packed_log_and_packs_it_again() {
    let place = packed(json!({"segment_mb": 0.001, "retain_days": 0}));
    assert_eq!(place.open().tidy(&Maintenance::new()).unwrap().removed.len(), 9);
    assert_eq!(
        (data_files(&place), all(&place.log())),
        (vec!["l.jsonl.zst".into()], vec![36, 37, 38, 39])
    );
    assert_eq!(place.log().verify().unwrap().problems, []);
}

#[test]
fn one_log_that_cannot_be_packed_costs_only_itself() {
    let place = Place::new(json!({"logs": {"*": {"pack_after_days": 0}}}));
    (0..70)
        .for_each(|n| place.write(&format!("{n}.jsonl"), if n == 5 { "[\n{}\n]" } else { "{}\n" }));
    assert_eq!(place.open().tidy(&Maintenance::new()).unwrap().packed.len(), 69);
    assert_eq!((place.warned(), place.read("5.jsonl")), (vec!["damaged"], "[\n{}\n]".into()));
}
