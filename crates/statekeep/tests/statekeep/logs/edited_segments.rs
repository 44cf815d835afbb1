//! A person edits, deletes or puts back a sealed segment while the app has the log open.

use std::fs;

use serde_json::json;
use statekeep::{Log, Query};

use crate::place::{Place, all};

const SEGMENT: &str = "l.000002.jsonl";

/// Records 0 to 3, one to a file.
fn segmented() -> (Place, Log) {
    let place = Place::with_log(json!({"id": "/n", "segment_mb": 0.001}));
    let log = place.log();
    (0..4).for_each(|n| _ = log.append(&json!({"n": n, "text": "x".repeat(900)})).unwrap());
    (place, log)
}

#[test]
fn a_segment_that_was_put_back_outlasts_a_deletion_elsewhere() {
    let (place, log) = segmented();
    let saved = place.read(SEGMENT);
    fs::remove_file(place.data.join(SEGMENT)).unwrap();
    place.log().append(&json!({"n": 4})).unwrap();
    place.write(SEGMENT, saved);
    log.delete(&Query::new().matching("n=0").unwrap()).unwrap();
    assert_eq!(all(&log), [1, 2, 3, 4]);
}

#[test]
fn a_segment_that_an_editor_replaced_is_fetched_from_and_packed() {
    let (place, log) = segmented();
    for (old, new) in [("xxx", "first"), ("first", "second")] {
        assert!(log.get(&1).unwrap().is_some());
        place.write("saved", place.read(SEGMENT).replacen(old, new, 1));
        fs::rename(place.data.join("saved"), place.data.join(SEGMENT)).unwrap();
        if new == "second" {
            log.pack().unwrap();
        }
        assert!(log.get(&1).unwrap().unwrap()["text"].as_str().unwrap().starts_with(new));
    }
}
