//! Beside other programs, and after a process has ended without closing its store.

use std::fs;
#[cfg(target_os = "linux")]
use std::io::Write;

use serde_json::{Value, json};
use statekeep::Code;
#[cfg(target_os = "linux")]
use statekeep::Query;

use crate::place::{Place, all, code, record};

#[cfg(target_os = "linux")]
fn open_to_append(place: &Place, name: &str) -> fs::File {
    fs::File::options().append(true).open(place.data.join(name)).unwrap()
}

// Fault 47: there is still one writer.
#[test]
fn deleting_the_lock_file_lets_no_second_writer_in() {
    let place = Place::new(json!({}));
    let first = place.open();
    let impatient = place.app.clone().with_lock_timeout(std::time::Duration::from_millis(50));
    let refusal = first.transaction(|_| {
        fs::remove_file(place.data.join(".statekeep/write.lock")).unwrap();
        let second = || impatient.open()?.document::<Value>("a")?.set("n", &1);
        Ok(std::thread::scope(|threads| code(threads.spawn(second).join().unwrap())))
    });
    assert_eq!(refusal.unwrap().value, Code::LockTimeout);
    first.document::<Value>("a").unwrap().set("n", &2).unwrap();
}

// Fault 49: no record of either writer is lost.
#[cfg(target_os = "linux")]
#[test]
fn a_writer_with_a_buffer_keeps_its_lines() {
    let place = Place::with_log(json!({}));
    let log = place.log();
    log.append(&json!({"n": 0})).unwrap();
    let mut theirs = open_to_append(&place, "l.jsonl");
    std::thread::scope(|threads| {
        threads.spawn(move || {
            for n in 1..200 {
                write!(theirs, "{{\"n\":{n},\"te").unwrap();
                std::thread::sleep(std::time::Duration::from_millis(if n == 1 {
                    300
                } else {
                    n % 2
                }));
                theirs.write_all(b"xt\":\"hello\"}\n").unwrap();
                std::thread::sleep(std::time::Duration::from_millis(n % 3));
            }
        });
        (200..300).for_each(|n| _ = log.append(&json!({"n": n})).unwrap());
    });
    let mut numbers = all(&log);
    numbers.sort_unstable();
    assert_eq!(numbers, (0..300).collect::<Vec<_>>());
}

// Fault 49: a line that its writer does not finish is not cut off while that writer lives.
#[cfg(target_os = "linux")]
#[test]
fn a_line_that_stays_half_written_refuses_the_append() {
    let place = Place::with_log(json!({}));
    place.write("l.jsonl", "{\"n\":");
    let theirs = open_to_append(&place, "l.jsonl");
    let app = place.app.clone().with_lock_timeout(std::time::Duration::from_millis(50));
    let log = app.open().unwrap().log("l").unwrap();
    let error = log.append(&record(1)).unwrap_err();
    assert!(
        error.code() == Code::InUse && error.message().contains(&std::process::id().to_string())
    );
    drop(theirs);
    log.append(&record(1)).unwrap();
    assert_eq!((all(&log), place.warned()), (vec![1], vec!["damaged"]));
}

// Fault 50: the other program's save survives.
#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_being_saved_is_not_replaced() {
    let place =
        Place::new(json!({"secrets": ["auth.json", "key"], "documents": {"*": {"defaults": {}}}}));
    let store = place.open();
    for name in ["a.json", "auth.json", "a.md", "key", ".env"] {
        let mut theirs = fs::File::create(place.data.join(name)).unwrap();
        let write = || match name {
            ".env" => place
                .app
                .set_env(&statekeep::EnvTarget::File(place.data.join(name)), "A", "1")
                .map(drop),
            _ if name.ends_with(".json") => {
                store.document::<Value>(name)?.set("ours", &1).map(drop)
            }
            _ => store.file(name)?.put("ours").map(drop),
        };
        assert_eq!(code(write()), Code::Conflict, "{name}");
        theirs.write_all(b"{}").unwrap();
        drop(theirs);
        assert_eq!(place.read(name), "{}");
        write().unwrap();
    }
}

// Fault 51: so it is for a file that has long been open, and for a document that is renamed.
#[cfg(target_os = "linux")]
#[test]
fn a_file_is_not_taken_from_under_a_program_that_has_it_open() {
    let place = Place::new(json!({}));
    let store = place.open();
    let _theirs = ["a", "d.json"].map(|name| {
        place.write(name, "{}");
        let file = open_to_append(&place, name);
        file.set_modified(std::time::SystemTime::UNIX_EPOCH).map(|()| file).unwrap()
    });
    let (file, document) = (store.file("a").unwrap(), store.document::<Value>("d").unwrap());
    let refused =
        [file.put("x").map(drop), file.remove().map(drop), file.rename("b"), document.rename("e")];
    assert_eq!(refused.map(code), [Code::Conflict; 4]);
}

// Fault 51: a rewrite is refused, and a seal is put off.
#[cfg(target_os = "linux")]
#[test]
fn a_log_is_not_taken_from_under_a_program_that_has_it_open() {
    let place = Place::with_log(json!({"id": "/id", "segment_mb": 0.0005}));
    let (log, other_handle) = (place.log(), place.log());
    other_handle.append(&record(0)).unwrap();
    let mut theirs = open_to_append(&place, "l.jsonl");
    theirs.write_all(b"oops\n").unwrap();
    let first = Query::new().matching("n=0").unwrap();
    let refused =
        [log.repair().map(drop), log.delete(&first).map(drop), log.rename("m"), log.remove()];
    assert_eq!(refused.map(code), [Code::InUse; 4]);
    (1..5).for_each(|n| _ = log.append(&record(n)).unwrap());
    writeln!(theirs, "{}", record(5)).unwrap();
    assert_eq!(place.read("l.jsonl").lines().count(), 7);
    drop(theirs);
    // A handle of ours that keeps the file open is no obstacle.
    log.repair().unwrap();
    other_handle.append(&record(6)).unwrap();
    assert_eq!((all(&log), place.open().logs(None).unwrap()[0].segments), ((0..7).collect(), 1));
}

// Fault 53: a clean close leaves no record's text in the journal.
#[test]
fn a_closed_store_has_each_record_only_in_its_log() {
    let place = Place::with_log(json!({}));
    let log = place.log();
    // Enough to fill the journal, so that one epoch's records lie behind the next's.
    (0..20).for_each(|_| _ = log.append(&json!({"text": "canary".repeat(80_000)})).unwrap());
    drop(log);
    assert_eq!(place.holding("canary"), ["l.jsonl"]);
}

// Fault 54: a sync tool copies `.statekeep`, a seal happens, and it copies the logs.
#[test]
fn a_copy_taken_across_a_seal_has_no_record_twice() {
    let rules = json!({"segment_mb": 0.001});
    let (place, copy) = (Place::with_log(rules.clone()), Place::with_log(rules));
    let (store, copy_of) = (place.open(), |is_own: bool| {
        let files = place.tree().into_iter().filter(|(name, _)| name.starts_with('.') == is_own);
        files.for_each(|(name, bytes)| copy.write(&name, bytes));
    });
    let log = store.log("l").unwrap();
    (0..3).for_each(|n| _ = log.append(&record(n)).unwrap());
    copy_of(true);
    (3..6).for_each(|n| _ = log.append(&record(n)).unwrap());
    copy_of(false);
    assert_eq!(all(&copy.log()), (0..6).collect::<Vec<_>>());
}
