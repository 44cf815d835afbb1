//! Locations: dated names, the newest backup, and pruning.

use std::fs;
use std::num::NonZeroUsize;

use serde_json::json;
use statekeep::Code;
use statekeep_backup::{Backups, Restore};

use crate::fixture::{ARCHIVE, Fixture, advance, files, key_pair, refused, tick};

const TWO: NonZeroUsize = NonZeroUsize::new(2).unwrap();

#[test]
fn keep_and_the_newest_look_at_one_store_only() {
    let f = Fixture::declaring(json!({}));
    let earth = f.app.init(Some("earth")).unwrap();
    let mars = f.elsewhere("mars").init(Some("mars")).unwrap();
    let (recipient, identity) = key_pair();
    let backups = f.at("backups").with_key(recipient).keep(TWO);
    let kept = [f.at("backups/by-hand.tar.zst").create(&earth), backups.create(&mars)];
    f.write("backups/notes.txt", "mine");
    let made = [(); 4].map(|()| (advance(&earth), backups.create(&earth).unwrap()).1);
    let newest = backups.create(&mars).unwrap();
    assert_eq!(made[3].removed, [&*made[1].location]);
    assert_eq!(files(&f.path("backups")).len(), 6);
    assert!(kept.into_iter().all(|it| fs::exists(it.unwrap().location).unwrap()));

    let listed = f.at("backups").list().unwrap();
    assert_eq!((listed.len(), &listed[0].location), (5, &newest.location));
    assert_eq!((listed[0].id.as_deref(), listed[0].encrypted), (Some("mars"), true));
    assert_eq!(
        f.at("backups").with_key(identity.clone()).verify().unwrap().location,
        made[3].location
    );

    let restore =
        |app| Backups::at(&app, "backups")?.with_key(identity.clone()).restore(Restore::new());
    refused(Code::Invalid, restore(f.elsewhere("new")));
    let asserting =
        |id| f.elsewhere("new").with_host(f.sandbox.host().with_var("DEMO_STORE_ID", id));
    refused(Code::IdentityMismatch, restore(asserting("venus")));
    restore(asserting("earth")).unwrap();
    assert_eq!(tick(&f.elsewhere("new").inspect().unwrap()), 4);
}

#[test]
fn a_damaged_newest_backup_is_not_quietly_passed_over() {
    let f = Fixture::backed_up(json!({}));
    let store = f.app.inspect().unwrap();
    let [_, newest] = [(); 2].map(|()| f.at("backups").create(&store).unwrap());
    fs::write(&newest.location, "").unwrap();
    refused(Code::Damaged, f.at("backups").verify());
    assert_eq!((f.at("backups").list().unwrap().len(), f.warnings()), (1, vec!["damaged"]));
}

#[test]
fn a_clock_that_was_set_back_does_not_make_the_new_backup_the_oldest() {
    let f = Fixture::backed_up(json!({}));
    let future = f.write("backups/demo-29990101T000000.000Z-earth.tar.zst", "");
    fs::copy(f.path(ARCHIVE), future).unwrap();
    let created = f.at("backups").keep(TWO).create(&f.app.inspect().unwrap()).unwrap();
    assert_eq!(f.at("backups").verify().unwrap().location, created.location);
}

#[test]
fn backups_that_start_at_once_each_get_a_name() {
    let f = Fixture::backed_up(json!({}));
    let store = f.app.open().unwrap();
    std::thread::scope(|threads| {
        (0..4).for_each(|_| drop(threads.spawn(|| f.at("backups").create(&store).unwrap())));
    });
    assert_eq!((f.at("backups").list().unwrap().len(), files(&f.path("backups")).len()), (4, 4));
}

#[test]
fn only_a_backup_of_the_same_store_is_overwritten() {
    let f = Fixture::backed_up(json!({}));
    let (earth, mars) = (f.app.open().unwrap(), f.elsewhere("mars").open().unwrap());
    f.write("thesis.txt", "mine");
    refused(Code::Exists, f.at("thesis.txt").create(&earth));
    refused(Code::Exists, f.at("data/world.json").create(&earth));
    refused(Code::Exists, f.at(ARCHIVE).create(&mars));
    assert_eq!((f.read("thesis.txt"), tick(&f.restore_into("old"))), ("mine".into(), 1));
    f.back_up();
    assert_eq!(tick(&f.restore_into("new")), 2);
}

#[test]
fn a_location_that_cannot_be_meant_is_refused() {
    let f = Fixture::backed_up(json!({}));
    let store = f.app.open().unwrap();
    for location in ["", " ", "ftp://host/x", "s3://", "s3://bucket/../x"] {
        refused(Code::Invalid, Backups::at(&f.app, location));
    }
    for name in ["", "..", "../b.tar.zst", "a\nb"] {
        refused(Code::Invalid, f.at("backups/").entry(name));
    }
    refused(Code::Invalid, f.at("data/.statekeep/backups/").create(&store));
    refused(Code::Invalid, f.at(ARCHIVE).keep(TWO).create(&store));
    refused(Code::NotFound, f.at("absent.tar.zst").verify());
    refused(Code::NotFound, f.at("absent").list());
    assert_eq!(f.at("absent").folder().list().unwrap(), []);
}
