//! Pushing continuously.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use statekeep::{Code, Level};
use statekeep_backup::remote::Moment;

use super::remote_check;
use crate::fixture::{Fixture, advance, refused, tick};

const EVERY: Duration = Duration::from_millis(5);

#[track_caller]
fn eventually(mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(EVERY);
    }
}

impl Fixture {
    fn wait_until_current(&self) {
        let store = self.app.inspect().unwrap();
        eventually(|| !store.replication().unwrap().unwrap().pending);
    }

    fn points(&self) -> usize {
        fs::read_dir(self.path("remote/points")).map_or(0, Iterator::count)
    }
}

#[test]
fn each_point_of_a_busy_store_is_one_moment_under_every_name() {
    let f = Fixture::replicated(json!({}));
    symlink("world.json", f.path("data/alias.json")).unwrap();
    let (store, watcher) = (f.app.open().unwrap(), f.remote().watch(EVERY).unwrap());
    let mut ticks = 1;
    while f.points() < 12 {
        advance(&store);
        ticks += 1;
    }
    watcher.stop().unwrap();
    let seen = Vec::from_iter(f.remote().log(None, 99).unwrap().into_iter().map(|point| {
        let copy = f.restore_point(Moment::Point(point.point), "copy");
        assert_eq!(f.read("copy/alias.json"), f.read("copy/world.json"));
        tick(&copy)
    }));
    assert!(seen[0] == ticks && seen.is_sorted_by(|a, b| a >= b), "{seen:?}");
}

#[test]
fn a_failure_is_said_once_and_shows_until_the_remote_is_back() {
    let f = Fixture::replicated(json!({}));
    let (store, watcher) = (f.app.open().unwrap(), f.remote().watch(EVERY).unwrap());
    f.wait_until_current();
    fs::rename(f.path("remote"), f.path("unmounted")).unwrap();
    advance(&store);
    eventually(|| remote_check(&f.app).0 == Level::Error);
    advance(&store);
    fs::rename(f.path("unmounted"), f.path("remote")).unwrap();
    eventually(|| remote_check(&f.app).0 == Level::Ok);
    f.wait_until_current();
    assert_eq!(tick(&f.restore_point(Moment::Newest, "copy")), 3);
    assert_eq!((watcher.stop().unwrap().is_some(), f.warnings()), (true, vec!["not_found"]));
}

#[test]
fn a_running_clock_makes_no_point_and_travels_with_the_next() {
    let f = Fixture::replicated(json!({"clock": true}));
    let store = f.app.open().unwrap();
    let (_owner, watcher) = (store.own().unwrap(), f.remote().watch(EVERY).unwrap());
    eventually(|| store.clock().unwrap() > Some(Duration::from_millis(1500)));
    f.wait_until_current();
    let (points, then) = (f.points(), store.clock().unwrap().unwrap());
    eventually(|| store.clock().unwrap() > Some(then + Duration::from_millis(1500)));
    assert_eq!(f.points(), points);
    advance(&store);
    watcher.stop().unwrap();
    assert!(f.restore_point(Moment::Newest, "copy").clock().unwrap() > Some(then));
}

#[test]
fn an_edit_in_the_start_of_a_large_growing_log_is_found() {
    let f = Fixture::replicated(json!({}));
    let line = format!("{}\n", json!({"text": "x".repeat(1000)}));
    let file = File::options().write(true).open(f.write("data/large.jsonl", line.repeat(3000)));
    let (file, watcher) = (file.unwrap(), f.remote().watch(EVERY).unwrap());
    f.wait_until_current();
    for round in 0..3 {
        file.write_all_at(b"{}\n", file.metadata().unwrap().len()).unwrap();
        file.write_all_at(&[b'a' + round], 100).unwrap();
        f.app.open().unwrap().log::<Value>("large").unwrap().append(&json!({})).unwrap();
    }
    eventually(|| {
        drop(f.restore_point(Moment::Newest, "copy"));
        f.read("copy/large.jsonl") == f.read("data/large.jsonl")
    });
    watcher.stop().unwrap();
}

#[test]
fn a_second_watcher_waits_its_turn_and_single_pushes_come_between() {
    let f = Fixture::replicated(json!({}));
    let store = f.app.open().unwrap();
    let [first, second] = [(); 2].map(|()| f.remote().watch(EVERY).unwrap());
    for _ in 0..5 {
        advance(&store);
        f.remote().push().unwrap();
        advance(&store);
    }
    first.stop().unwrap();
    advance(&store);
    f.wait_until_current();
    assert_eq!(tick(&f.restore_point(Moment::Newest, "copy")), 12);
    drop(second);
    assert_eq!((store.replication().unwrap().unwrap().watching, f.warnings()), (false, vec![]));
}

#[test]
fn a_directory_that_is_deleted_under_a_watcher_is_not_sent_as_empty() {
    let f = Fixture::replicated(json!({}));
    let watcher = f.remote().watch(EVERY).unwrap();
    f.wait_until_current();
    fs::rename(f.path("data"), f.path("gone")).unwrap();
    eventually(|| !f.warnings().is_empty());
    assert!(!watcher.stop().is_ok_and(|last| last.is_some()) && !f.path("data").exists());
    assert_eq!(tick(&f.restore_point(Moment::Newest, "copy")), 1);
    refused(Code::NotFound, f.remote().watch(EVERY));
}
