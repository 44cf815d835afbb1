//! Hold, archive and purge, the owner and the clock.

use std::time::Duration;

use serde_json::{Value, json};
use statekeep::{App, Code, Sandbox, State, Store};

use crate::place::{Place, all, code, record};

fn id(store: &Store) -> String {
    store.id().unwrap().unwrap()
}

#[test]
fn a_resume_without_a_hold_does_not_advise_one() {
    let error = Place::new(json!({})).open().resume(None).unwrap_err();
    assert_eq!(error.hint(), Some("it has no hold to lift"));
}

#[test]
fn each_state_allows_only_its_own_steps() {
    type Step = fn(&Store) -> statekeep::Result<()>;
    let hold: Step = |store| store.hold(None);
    let resume: Step = |store| store.resume(None);
    let archive: Step = |store| store.archive(&id(store), None);
    let purge: Step = |store| store.purge(&id(store), None).map(drop);
    let write: Step = |store| store.log("l")?.append(&record(1)).map(drop);
    let read: Step = |store| store.log::<Value>("l")?.read().map(drop);
    let cases = [
        (vec![], Code::Conflict, [true, false, true, false, true, true]),
        (vec![hold], Code::Held, [false, true, true, true, false, true]),
        (vec![archive], Code::Archived, [false, false, false, true, false, true]),
        (vec![hold, purge], Code::Purged, [false; 6]),
    ];
    for (way, refusal, allowed) in cases {
        for (step, is_allowed) in
            [hold, resume, archive, purge, write, read].into_iter().zip(allowed)
        {
            let place = Place::new(json!({}));
            // The step goes through a handle that was open before the state changed.
            let (early, other) = (place.open(), place.open());
            write(&early).unwrap();
            way.iter().for_each(|earlier| earlier(&other).unwrap());
            assert_eq!(
                step(&early).err().map(|error| error.code()),
                (!is_allowed).then_some(refusal)
            );
            assert_eq!(early.status().unwrap().id, other.id().unwrap());
        }
    }
}

#[test]
fn changes_of_state_are_audited_and_confirmed() {
    let place =
        Place::of(Sandbox::new().unwrap().with_var("USER", "ada"), App::new("demo").unwrap());
    let store = place.open();
    store.hold(Some("an\nupgrade")).unwrap();
    assert_eq!(code(store.archive("wrong", None)), Code::IdentityMismatch);
    store.resume(None).unwrap();
    let audit = place.app.inspect().unwrap().audit().unwrap().map(Result::unwrap);
    let audit: Vec<_> =
        audit.map(|it| format!("{} {} {:?}", it.user, it.action, it.reason)).collect();
    assert_eq!(audit, [r#"ada hold Some("an\nupgrade")"#, "ada resume None"]);
}

#[test]
fn purge_removes_what_the_store_declared_or_wrote_and_lists_the_rest() {
    let place = Place::new(json!({
        "documents": {"declared": {"on_damage": "recover"}},
        "logs": {"chats/*": {"id": "/id", "segment_mb": 0.001}},
        "secrets": ["token.json"],
    }));
    for file in ["declared.json", "foreign.json", "foreign.jsonl", "token.json", ".env"] {
        place.write(file, if file == "declared.json" { "{\"canary\": 0}" } else { "{}" });
    }
    place.write("chats/a.jsonl", "{\"canary\":");
    let store = place.open();
    for n in 0..6 {
        store.document::<Value>("deep/written").unwrap().set("canary", &n).unwrap();
        store.log("chats/a").unwrap().append(&json!({"canary": record(n)})).unwrap();
    }
    let old = id(&store);
    store.hold(None).unwrap();
    let purged = store.purge(&old, None).unwrap();
    assert_eq!(
        purged.removed,
        ["chats/a.000001.jsonl", "chats/a.jsonl", "declared.json", "deep/written.json"]
    );
    assert_eq!(purged.left, [".env", "foreign.json", "foreign.jsonl", "token.json"]);
    assert_eq!(place.holding("canary"), [""; 0]);
    assert!(!place.data.join("chats").exists());

    assert_eq!(code(place.app.init(None)), Code::Purged);
    assert_eq!(code(place.app.init(Some(&old))), Code::Purged);
    let fresh = place.app.init(Some("second")).unwrap();
    assert_eq!((id(&fresh), fresh.state().unwrap()), ("second".into(), Some(State::Active)));
    assert_eq!(fresh.verify().unwrap().problems, []);
    assert_eq!(fresh.audit().unwrap().count(), 3);
    assert_eq!(code(store.log("l").unwrap().append(&record(1))), Code::IdentityMismatch);
}

#[test]
fn there_is_one_owner_and_others_still_write() {
    let place = Place::new(json!({}));
    let owner = place.open().own().unwrap();
    let refused = place.open().own().unwrap_err();
    assert_eq!(refused.code(), Code::InUse);
    assert!(refused.message().contains(&std::process::id().to_string()));
    place.log().append(&record(1)).unwrap();
    drop(owner);
    place.open().own().unwrap();
    assert_eq!((all(&place.log()), place.open().clock().unwrap()), (vec![1], None));
}

#[test]
fn the_clock_runs_only_under_an_owner_of_an_active_store() {
    let place = Place::new(json!({"clock": true}));
    let run = || {
        let (store, began) = (place.open(), std::time::Instant::now());
        let (before, owner) = (store.clock().unwrap().unwrap(), store.own().unwrap());
        std::thread::sleep(Duration::from_millis(30));
        drop(owner);
        let advanced = store.clock().unwrap().unwrap() - before;
        assert!(advanced <= began.elapsed() + Duration::from_millis(5));
        advanced
    };
    assert!(run() >= Duration::from_millis(29));
    std::thread::sleep(Duration::from_millis(200));
    assert!(run() >= Duration::from_millis(29));
    place.open().hold(None).unwrap();
    assert_eq!(run(), Duration::ZERO);
}

#[test]
fn an_idle_clock_commits_its_ticks_only_for_whoever_needs_the_time() {
    let place = Place::new(json!({"clock": true}));
    let store = place.open();
    let read = |name: &str, key: &str| {
        let text = std::fs::read(place.data.join(".statekeep").join(name)).ok()?;
        serde_json::from_slice::<Value>(&text).ok()?["content"][key].as_u64()
    };
    let committed = || read("clock.json", "elapsed_ms");
    let next_tick = || {
        let ahead = || read("index/clock", "to_ms").filter(|to| Some(*to) > committed());
        let pause = || std::thread::sleep(Duration::from_millis(10));
        (0..6000).find_map(|_| (ahead(), pause()).0).unwrap()
    };
    let _owner = store.own().unwrap();
    let needs: [&dyn Fn() -> Option<Duration>; 2] =
        [&|| place.app.inspect().unwrap().clock().unwrap(), &|| {
            store.transaction(|_| store.clock()).unwrap().value
        }];
    for need in needs {
        let tick = next_tick();
        // A read gives up soon if the owner has the lock.
        let mut shown = (0..100).map(|_| need().unwrap().as_millis() as u64);
        let shown = shown.find(|shown| *shown >= tick).unwrap();
        assert!(committed() >= Some(shown));
    }

    // As after a power cut, which can lose the ticks or leave garbage in their place.
    next_tick();
    let before = committed().unwrap();
    std::fs::write(place.data.join(".statekeep/index/clock"), [0; 500]).unwrap();
    assert!(store.clock().unwrap().unwrap() >= Duration::from_millis(before));
    assert!(next_tick() > before);
}

#[test]
fn the_blackbox_preset_works_as_a_whole() {
    let sandbox = Sandbox::new().unwrap().with_var("BLACKBOX_WORLD_ID", "earth");
    let place = Place::of(sandbox, App::preset("blackbox").unwrap());
    assert_eq!(code(place.app.open()), Code::IdentityMismatch);
    assert_eq!(code(place.app.clone().service_mode().init(None)), Code::Invalid);
    assert!(!place.data.exists());

    let store = place.app.init(None).unwrap();
    let document = |name| store.document::<Value>(name).unwrap();
    document("store").set("tick", &1).unwrap();
    document("evaluation/report").put(&json!({"score": 1})).unwrap();
    let archive = store.log("archive/research").unwrap();
    assert_eq!(archive.append_all([record(1), record(1)]).unwrap().duplicates, 1);
    place.write("store.json", "");
    assert_eq!(code(document("store").get()), Code::Damaged);

    store.hold(None).unwrap();
    document("provider").set("token", "canary").unwrap();
    assert_eq!(store.purge("earth", None).unwrap().removed.len(), 3);
    assert_eq!(place.holding("canary"), [""; 0]);
    assert_eq!(document("provider").get().unwrap(), json!({"token": "canary"}));
}
