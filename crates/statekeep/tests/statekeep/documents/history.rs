//! History, differences, undo and revert.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use statekeep::Code;

use super::fixture::{Fixture, files_under, refused};

fn number(f: &Fixture) -> u32 {
    f.doc().get_at("n").unwrap().unwrap()
}

fn history_file(f: &Fixture) -> PathBuf {
    files_under(&f.path(".statekeep/history")).remove(0)
}

#[test]
fn history_has_the_outside_edits_that_a_write_found() {
    let f = Fixture::plain();
    f.type_in("{\"n\": 1} // mine\n");
    f.doc().set("n", &2).unwrap();
    f.type_in(r#"{"n": 3}"#);
    let last = f.doc().set("n", &4).unwrap();
    let history = f.doc().history().unwrap();
    let sources: Vec<_> = history.iter().map(|entry| entry.source).collect();
    assert_eq!(sources, ["write", "outside", "write", "outside"]);
    assert_eq!(Some(history[0].revision), last.revision);
    assert_eq!(f.doc().view_of(history[1].revision).unwrap().get_at("n").unwrap(), Some(3));
    f.doc().revert(history[3].revision).unwrap();
    assert_eq!(f.text(), "{\"n\": 1} // mine\n");
    refused(Code::NotFound, f.doc().revert("0123456789abcdef".parse().unwrap()));
}

#[test]
fn repeating_undo_walks_further_back() {
    let f = Fixture::plain();
    let set = |n: u32| f.doc().set("n", &n).unwrap().revision;
    let undo = || f.doc().undo().map(|_| number(&f)).ok();
    let revisions = [1, 2, 3].map(set);
    assert_eq!(f.doc().undo().unwrap().revision, revisions[1]);
    set(4);
    assert_eq!([undo(), undo(), undo()], [Some(2), Some(1), None]);
    assert_eq!(f.doc().history().unwrap().len(), 7);
}

#[test]
fn undo_takes_back_a_removal_a_hand_edit_and_damage() {
    let f = Fixture::plain();
    f.doc().set("n", &1).unwrap();
    let accidents: [&dyn Fn(); 3] =
        [&|| drop(f.doc().remove()), &|| f.type_in(r#"{"n": "hand"}"#), &|| f.type_in("{typo")];
    for accident in accidents {
        accident();
        assert!(f.doc().undo().unwrap().changed);
        assert_eq!(number(&f), 1);
    }
    assert_eq!((f.holding("hand").len(), f.holding("{typo").len()), (1, 1));
}

#[test]
fn a_diff_shows_the_last_change_unless_told_otherwise() {
    let f = Fixture::plain();
    let [first, second, _] = [1, 2, 3].map(|n| f.doc().set("n", &n).unwrap().revision);
    let changes = |from, to| -> Vec<String> {
        let diff = f.doc().diff(from, to).unwrap();
        let changed = diff.lines().skip(2).filter(|line| line.starts_with(['-', '+']));
        changed.map(|line| line.replace("  \"n\": ", "")).collect()
    };
    assert_eq!(changes(None, None), ["-2", "+3"]);
    assert_eq!(changes(first, None), ["-1", "+3"]);
    assert_eq!(changes(None, second), ["-1", "+2"]);
    f.type_in(f.text().replace('3', "9"));
    assert_eq!(changes(None, None), ["-3", "+9"]);
}

#[test]
fn history_keeps_the_last_fifty_whatever_their_sizes() {
    let f = Fixture::declaring(json!({"hot": true}));
    let write =
        |n: usize| f.doc().set("text", &"x".repeat(n * 7919 % 3000)).unwrap().revision.unwrap();
    let written: Vec<_> = (0..130).map(write).collect();
    let kept: Vec<_> = f.doc().history().unwrap().iter().rev().map(|it| it.revision).collect();
    assert_eq!(kept, written[80..]);
}

// Fault 62: the last write can be undone, however large the document.
#[test]
fn history_stays_within_32_mib_and_always_has_the_last_two_revisions() {
    let f = Fixture::plain();
    let put = |mib: usize, fill: &str| {
        f.doc().put_text(format!("\"{}\"", fill.repeat(mib << 20)).as_bytes()).unwrap();
        (f.doc().history().unwrap().len(), fs::metadata(history_file(&f)).unwrap().len() >> 20)
    };
    assert_eq!([put(12, "a"), put(12, "b"), put(12, "c")], [(1, 12), (2, 24), (2, 24)]);
    assert_eq!([put(33, "d"), put(1, "e")], [(2, 45), (2, 45)]);
    f.doc().undo().unwrap();
    assert_eq!(f.doc().text().unwrap().unwrap().bytes.len(), (33 << 20) + 2);
    assert_eq!([put(1, "f"), put(1, "g")].last().map(|(_, mib)| *mib < 32), Some(true));
}

#[test]
fn garbage_in_the_history_costs_entries_and_never_gives_wrong_ones() {
    let f = Fixture::plain();
    let written: Vec<_> =
        (1..=5).map(|n| f.doc().set("n", &n).unwrap().revision.unwrap()).collect();
    let sound = fs::read(history_file(&f)).unwrap();
    let mut lost = 0;
    for at in (0..sound.len()).filter(|at| sound[*at] != 0 || at % 97 == 0) {
        let mut flipped = sound.clone();
        flipped[at] ^= 1;
        for garbage in [&flipped[..], &sound[..at]] {
            fs::write(history_file(&f), garbage).unwrap();
            let history = f.doc().history().unwrap();
            let mut remaining = written.iter().rev();
            assert!(history.iter().all(|entry| remaining.any(|it| *it == entry.revision)), "{at}");
            lost += written.len() - history.len();
        }
    }
    assert!(lost > 0);
    f.doc().set("n", &6).unwrap();
    f.doc().undo().unwrap();
    assert_eq!(number(&f), 5);
}

#[test]
fn the_manifest_limits_the_history_and_what_is_dropped_is_gone() {
    let documents = json!({"short": {"history": 3}, "none": {"history": 0}});
    let place = crate::place::Place::new(json!({"documents": documents}));
    let store = place.open();
    for (name, kept) in [("short", 3), ("none", 0)] {
        let document = store.document::<serde_json::Value>(name).unwrap();
        for value in ["the oldest, and the longest", "b", "c", "d", "e"] {
            document.set("a", value).unwrap();
        }
        assert_eq!((document.history().unwrap().len(), document.undo().is_ok()), (kept, kept > 0));
    }
    store.flush().unwrap();
    assert_eq!(place.holding("longest"), [""; 0]);
}
