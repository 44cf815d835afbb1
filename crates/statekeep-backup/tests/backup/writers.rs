//! Backups of a store that is being written.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};
use statekeep::Store;
use statekeep_backup::{Backups, Restore};

use crate::fixture::{ARCHIVE, Fixture, advance, plain_files, tick};

/// Backs up, and runs `meanwhile` between the cut and the copy.
fn back_up_around(f: &Fixture, meanwhile: impl Fn(&Store) + Send + Sync + 'static) {
    // A backup that held the lock while it copies would fail this writer at once.
    let store = f.app.clone().with_lock_timeout(Duration::ZERO).open().unwrap();
    let once = Once::new();
    let backups = f.at(ARCHIVE).on_progress(move |_| once.call_once(|| meanwhile(&store)));
    backups.create(&f.app.inspect().unwrap()).unwrap();
}

fn fill(store: &Store, log: &str, records: usize) {
    let record = json!({"text": "x".repeat(1000)});
    store.log::<Value>(log).unwrap().append_all(vec![record; records]).unwrap();
}

// Fault 32.
#[test]
fn a_backup_under_load_is_a_whole_prefix_that_agrees_with_the_documents() {
    let f = Fixture::declaring(json!({"logs": {"events": {"segment_mb": 0.01}}}));
    let (store, is_done) = (f.app.open().unwrap(), AtomicBool::new(false));
    let created: Vec<_> = thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                let own = f.app.open().unwrap();
                while !is_done.load(Ordering::Relaxed) {
                    advance(&own);
                }
            });
        }
        let back_up = |_| {
            (0..3).for_each(|_| advance(&store));
            f.at("backups/").create(&store)
        };
        let created = (0..8).map(back_up).collect();
        is_done.store(true, Ordering::Relaxed);
        created
    });
    let mut last = 0;
    for (n, created) in created.into_iter().enumerate() {
        let app = f.elsewhere(&n.to_string());
        Backups::at(&app, created.unwrap().location).unwrap().restore(Restore::new()).unwrap();
        let tick = tick(&app.inspect().unwrap());
        assert!(tick > last);
        last = tick;
    }
    assert_eq!(f.warnings(), [""; 0]);
}

// Fault 32, for each way in which a cut holds a file: copied, noted and kept open.
#[test]
fn what_is_appended_sealed_or_replaced_during_the_copy_stays_out() {
    for records in [1, 20, 400] {
        let f = Fixture::declaring(json!({"logs": {"sealed": {"segment_mb": 0.5}}}));
        let store = f.app.open().unwrap();
        ["grown", "sealed"].iter().for_each(|log| fill(&store, log, records));
        store.document::<Value>("big").unwrap().set("a", &"x".repeat(records * 1000)).unwrap();
        let before = plain_files(&f.path("data"));
        back_up_around(&f, |store| {
            fill(store, "grown", 1);
            (0..2).for_each(|_| fill(store, "sealed", 600));
            store.document::<Value>("big").unwrap().set("a", &1).unwrap();
            advance(store);
        });
        assert!(f.path("data/sealed.000001.jsonl").exists());
        assert_eq!(f.restore_into("new").verify().unwrap().problems, []);
        assert!(plain_files(&f.path("new")) == before, "{records}");
    }
}

#[test]
fn a_log_that_is_removed_and_begun_again_during_the_copy_brings_a_new_cut() {
    let f = Fixture::declaring(json!({}));
    fill(&f.app.open().unwrap(), "chat", 20);
    back_up_around(&f, |store| {
        let chat = store.log::<Value>("chat").unwrap();
        chat.remove().unwrap();
        chat.append_all(vec![json!({"text": "y".repeat(1000)}); 30]).unwrap();
        advance(store);
    });
    assert_eq!(tick(&f.restore_into("new")), 1);
    assert!(plain_files(&f.path("new")) == plain_files(&f.path("data")));
}

#[test]
fn another_programs_half_written_line_and_vanished_file_stay_out() {
    let f = Fixture::declaring(json!({}));
    let (log, passing) =
        (f.write("data/theirs.jsonl", "{}\n{\"a\":"), f.write("data/passing", "x"));
    back_up_around(&f, move |_| {
        fs::write(&log, "{}\n{\"a\":1}\n").unwrap();
        fs::remove_file(&passing).unwrap();
    });
    f.restore_into("new");
    assert_eq!(plain_files(&f.path("new")), [("theirs.jsonl".into(), b"{}\n".into())].into());
}
