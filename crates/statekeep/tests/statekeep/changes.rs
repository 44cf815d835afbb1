//! Following a whole store.

use std::time::Duration;

use serde_json::json;
use statekeep::{Change, Changes, State};

use crate::place::{Place, record};

/// A document that was only just written may be told again, so `wanted` must be among them.
#[track_caller]
fn told(changes: &mut Changes, wanted: &str) -> Vec<String> {
    let describe = |change| match change {
        Change::Document { name, exists, .. } | Change::Log { name, exists, .. } => {
            format!("{}{name}", if exists { '+' } else { '-' })
        }
        other => format!("{other:?}"),
    };
    let told: Vec<_> = changes.poll().unwrap().into_iter().map(describe).collect();
    assert!(told.iter().any(|it| it == wanted), "{told:?}");
    told
}

#[test]
fn every_writer_is_noticed_and_no_secret_is() {
    let place = Place::new(json!({"secrets": ["key.json"]}));
    let store = place.open();
    let mut changes = store.changes().unwrap();
    assert_eq!(changes.poll().unwrap(), []);

    place.log().append(&record(1)).unwrap();
    assert_eq!(told(&mut changes, "+l.jsonl").len(), 1);
    place.write("key.json", "{}");
    place.write("deep/a.json", "[1]");
    assert_eq!(told(&mut changes, "+deep/a.json").len(), 1);
    place.write("deep/a.json", "[2]");
    told(&mut changes, "+deep/a.json");
    std::fs::remove_file(place.data.join("deep/a.json")).unwrap();
    told(&mut changes, "-deep/a.json");

    place.open().hold(None).unwrap();
    assert_eq!(changes.poll().unwrap(), [Change::State(State::Held)]);
    store.purge(&store.id().unwrap().unwrap(), None).unwrap();
    told(&mut changes, "-l.jsonl");
}

#[test]
fn a_wait_ends_with_a_change_or_with_its_timeout() {
    let place = Place::new(json!({}));
    let (store, log) = (place.open(), place.log());
    let mut changes = store.changes().unwrap();
    assert_eq!(changes.wait(Duration::from_millis(60)).unwrap(), []);
    let told = std::thread::scope(|scope| {
        scope.spawn(|| log.append(&record(1)).unwrap());
        changes.wait(Duration::MAX).unwrap()
    });
    assert!(matches!(&told[..], [Change::Log { name, .. }] if name == "l.jsonl"), "{told:?}");
}
