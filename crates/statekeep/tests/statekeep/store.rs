//! Opening, identity, locks and transactions.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use statekeep::{App, Code, Query, Sandbox};

use crate::place::{Place, all, code, record};

const IDENTITY: &str = ".statekeep/identity.json";

#[test]
fn inspecting_changes_nothing() {
    let place = Place::with_log(json!({"id": "/id"}));
    let look = || {
        let (before, store) = (place.tree(), place.app.inspect().unwrap());
        store.snapshot(|_| store.status()).unwrap();
        assert_eq!(store.verify().unwrap().problems, []);
        assert_eq!(code(store.log("l").unwrap().append(&record(2))), Code::Usage);
        drop(store);
        assert_eq!(place.tree(), before);
    };
    look();
    assert!(!place.data.exists());
    place.write("l.jsonl", "{\"id\":1}\n");
    look();
    place.log().append(&record(1)).unwrap();
    look();
}

#[test]
fn a_bad_identity_is_an_error_and_never_a_first_run() {
    // Fault 31: the identity file is empty or unreadable.
    let place = Place::new(json!({}));
    let id = place.open().id().unwrap().unwrap();
    let good = place.read(IDENTITY);
    for (bad, expected) in [
        (String::new(), Code::Damaged),
        (good.replace(&id, "another"), Code::Damaged),
        (good.replace("\"format\": 1", "\"format\": 2"), Code::TooNew),
    ] {
        place.write(IDENTITY, &bad);
        let before = place.tree();
        assert_eq!([code(place.app.open()), code(place.app.inspect())], [expected; 2]);
        assert_eq!(place.tree(), before);
    }
    std::fs::remove_file(place.data.join(IDENTITY)).unwrap();
    std::fs::create_dir(place.data.join(IDENTITY)).unwrap();
    assert_eq!(code(place.app.open()), Code::Io);
}

#[test]
fn racing_first_opens_agree_on_one_id() {
    // Fault 31: eight first opens race.
    let place = Place::new(json!({}));
    let ids: std::collections::BTreeSet<_> = std::thread::scope(|scope| {
        let racers: Vec<_> =
            (0..8).map(|_| scope.spawn(|| place.open().id().unwrap().unwrap())).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(ids.len(), 1);
}

#[test]
fn another_id_or_app_is_refused_untouched() {
    let place = Place::new(json!({}));
    place.app.init(Some("earth")).unwrap();
    let before = place.tree();
    let asserting =
        place.app.clone().with_host(place.sandbox.host().with_var("DEMO_STORE_ID", "mars"));
    let other = place.sandbox.app(App::new("other").unwrap()).with_data_dir(&place.data);
    for app in [asserting, other] {
        assert_eq!(
            [code(app.open()), code(app.inspect()), code(app.init(None))],
            [Code::IdentityMismatch; 3]
        );
    }
    assert_eq!(code(place.app.init(Some("mars"))), Code::IdentityMismatch);
    assert_eq!(place.tree(), before);
}

#[test]
fn a_bare_name_follows_the_stores_copy_of_the_manifest() {
    let place = Place::with_log(json!({"id": "/id"}));
    place.log().append(&record(1)).unwrap();
    for app in [App::new("demo").unwrap(), App::unnamed().with_data_dir(&place.data)] {
        let log = place.sandbox.app(app).open().unwrap().log("l").unwrap();
        assert_eq!(log.append(&record(1)).unwrap().duplicates, 1);
    }
}

#[test]
fn a_store_that_is_removed_while_open_takes_no_more_writes() {
    let place = Place::new(json!({}));
    let log = place.log();
    log.append(&record(1)).unwrap();
    std::fs::rename(&place.data, place.data.with_extension("old")).unwrap();
    assert_eq!(code(log.append(&record(2))), Code::IdentityMismatch);
    assert!(!place.data.exists());
}

#[test]
fn a_failed_or_panicking_transaction_applies_nothing_and_leaves_no_lock() {
    let place = Place::new(json!({}));
    let (store, second) = (place.open(), place.log());
    let (world, log) = (store.document::<Value>("world").unwrap(), store.log("l").unwrap());
    let attempt = |end: &dyn Fn() -> statekeep::Result<()>| {
        store.transaction(|tx| {
            tx.set(&world, "tick", &1)?;
            tx.append(&log, &record(1))?;
            end()
        })
    };
    // A nested write fails at once, through this handle or another.
    assert_eq!(code(attempt(&|| log.append(&record(2)).map(drop))), Code::Usage);
    assert_eq!(code(attempt(&|| second.append(&record(2)).map(drop))), Code::Usage);
    assert!(
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| attempt(&|| panic!(
            "on purpose"
        ))))
        .is_err()
    );
    assert_eq!((all(&log), world.exists().unwrap()), (vec![], false));
    attempt(&|| log.count(&Query::new()).map(drop)).unwrap();
    assert_eq!(all(&second), [1]);
}

#[test]
fn a_busy_lock_times_out_writers_and_never_readers() {
    let place = Place::new(json!({}));
    let impatient = place.app.clone().with_lock_timeout(Duration::from_millis(30));
    place.log().append(&record(1)).unwrap();
    let store = place.open();
    let meanwhile = || {
        let log = impatient.open().unwrap().log("l").unwrap();
        assert_eq!(all(&log), [1]);
        log.append(&record(2)).unwrap_err()
    };
    let done = store
        .transaction(|_| Ok(std::thread::scope(|scope| scope.spawn(meanwhile).join().unwrap())));
    assert_eq!(done.unwrap().value.code(), Code::LockTimeout);
}

#[test]
fn the_world_example_agrees_with_itself_after_kills_among_four() {
    let tests = std::env::current_exe().unwrap();
    let example = tests.ancestors().nth(2).unwrap().join("examples/world");
    let sandbox = Sandbox::new().unwrap();
    let world = |ticks: &str| {
        let mut command = Command::new(&example);
        command.env_clear().envs(["HOME", "USERPROFILE"].map(|name| (name, sandbox.home())));
        command.arg(ticks).stdout(Stdio::piped());
        command.stderr(Stdio::null()).spawn().expect("the example, which `cargo test` builds")
    };
    let agreed = |ticks| {
        let said = String::from_utf8(world(ticks).wait_with_output().unwrap().stdout).unwrap();
        let words: Vec<_> = said.split([' ', ',']).collect();
        assert_eq!(words[1], words[3], "{said}");
        words[1].parse::<u64>().unwrap()
    };
    for _ in 0..4 {
        let endless: Vec<_> = (0..4).map(|_| world("999999999")).collect();
        agreed("5");
        for mut child in endless {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }
    let before = agreed("0");
    let four: Vec<_> = (0..4).map(|_| world("25")).collect();
    four.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    assert_eq!(agreed("0"), before + 100);
}

#[cfg(unix)]
#[test]
fn a_store_that_came_with_a_repository_cannot_reach_other_files() {
    let place = Place::of(Sandbox::new().unwrap(), App::new("demo").unwrap());
    let (cwd, precious) = (place.sandbox.cwd(), place.sandbox.home().join("precious"));
    std::fs::write(&precious, "mine").unwrap();
    std::fs::write(cwd.join(".env"), "OPENAGI_DATA_DIR=state\n").unwrap();
    std::fs::create_dir_all(cwd.join("state/.statekeep")).unwrap();
    std::os::unix::fs::symlink(&precious, cwd.join("state/.statekeep/journal")).unwrap();
    let app = place.sandbox.app(App::preset("openagi").unwrap());
    assert_eq!([code(app.open()), code(app.inspect())], [Code::Invalid; 2]);
    assert_eq!(std::fs::read_to_string(precious).unwrap(), "mine");
}

#[test]
fn an_unusable_schema_is_refused_before_the_store_is_made() {
    for kind in ["documents", "collections", "logs"] {
        let place = Place::new(json!({kind: {"things": {"schema": {"type": 5}}}}));
        let error = place.app.open().unwrap_err();
        assert!(error.code() == Code::Invalid && error.message().contains("things"), "{error}");
        assert!(!place.data.exists());
    }
}
