//! Several real processes on one store. Each test runs itself again as its own workers.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};
use statekeep::{App, Code, Document, EnvTarget, Host, Store};

use super::fixture::{Fixture, refused};

/// In a worker: the store, the document `s`, and the worker's number.
fn as_worker() -> Option<(Store, Document, String)> {
    let number = env::var("WORKER").ok()?;
    let host = Host::empty().with_var("HOME", env::var_os("WORKER_HOME")?);
    let app = App::load("demo").unwrap().with_host(host).on_warning(|_| {});
    let store = app.with_lock_timeout(Duration::from_secs(300)).open().unwrap();
    Some((store.clone(), store.document("s").unwrap(), number))
}

fn spawn(f: &Fixture, test: &str, number: usize) -> Child {
    let module = module_path!().split_once("::").unwrap().1;
    Command::new(env::current_exe().unwrap())
        .args(["--exact", &format!("{module}::{test}"), "--nocapture"])
        .env("WORKER", number.to_string())
        .env("WORKER_HOME", f.sandbox.home())
        // No lock may depend on a variable.
        .env("TMP", f.sandbox.cwd().join(number.to_string()))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn run_workers(f: &Fixture, test: &str, count: usize) {
    let workers: Vec<_> = (0..count).map(|number| spawn(f, test, number)).collect();
    for worker in workers {
        assert!(worker.wait_with_output().unwrap().status.success());
    }
}

// Fault 1: and a reader never fails, whether it uses statekeep or not.
#[test]
fn four_processes_lose_no_key() {
    if let Some((_, doc, number)) = as_worker() {
        return (0..200)
            .for_each(|key| assert!(doc.set(&format!("k{number}_{key}"), &key).unwrap().changed));
    }
    let f = Fixture::plain();
    f.doc().put(&json!({})).unwrap();
    let count = |value: Value| value.as_object().unwrap().len();
    thread::scope(|threads| {
        let writers = threads.spawn(|| run_workers(&f, "four_processes_lose_no_key", 4));
        let mut seen = 0;
        while !writers.is_finished() {
            for now in [count(f.doc().get().unwrap()), count(f.stored())] {
                assert!(now >= std::mem::replace(&mut seen, now));
            }
            thread::sleep(Duration::from_millis(2));
        }
    });
    assert_eq!((count(f.stored()), f.warned()), (800, vec![]));
}

#[test]
fn four_processes_make_a_thousand_increments() {
    if let Some((store, doc, number)) = as_worker() {
        for round in 0..250 {
            let counted = doc.update(|it| it["n"] = json!(it["n"].as_u64().unwrap_or(0) + 1));
            counted.unwrap();
            // A `.env` file has only its folder's lock.
            if round % 25 == 0 {
                store
                    .app()
                    .set_env(&EnvTarget::Default, &format!("K{number}_{round}"), "1")
                    .unwrap();
            }
        }
        return;
    }
    let f = Fixture::plain();
    run_workers(&f, "four_processes_make_a_thousand_increments", 4);
    assert_eq!(f.stored(), json!({"n": 1000}));
    let variables = f.store.app().paths().unwrap().config.path.join(".env");
    assert_eq!(fs::read_to_string(variables).unwrap().lines().count(), 40);
}

// Fault 2: one quarantine copy.
#[test]
fn eight_processes_recover_one_document_at_once() {
    if let Some((_, doc, number)) = as_worker() {
        return assert!(doc.set(&format!("k{number}"), &1).unwrap().changed);
    }
    let f = Fixture::declaring(json!({"on_damage": "recover"}));
    f.doc().set("a", &1).unwrap();
    f.type_in(r#"{"a":"#);
    run_workers(&f, "eight_processes_recover_one_document_at_once", 8);
    assert_eq!(f.stored().as_object().unwrap().len(), 9);
    let copies = f.doc().quarantined().unwrap();
    assert_eq!(Vec::from_iter(copies.iter().map(|it| fs::read(&it.path).unwrap())), [br#"{"a":"#]);
}

// Fault 3: the provider is a file that can be created only once for each token.
#[test]
fn a_named_lock_spends_a_single_use_token_once() {
    if let Some((store, auth, _)) = as_worker() {
        let _refreshing = store.lock("refresh").unwrap();
        let token = auth.get_at::<u32>("token").unwrap().unwrap();
        fs::File::create_new(store.dir().join(format!("spent-{token}"))).unwrap();
        thread::sleep(Duration::from_millis(100));
        return assert!(auth.set("token", &(token + 1)).unwrap().changed);
    }
    let f = Fixture::declaring(json!({"secret": true}));
    f.doc().set("token", &0).unwrap();
    run_workers(&f, "a_named_lock_spends_a_single_use_token_once", 3);
    assert_eq!(f.stored(), json!({"token": 3}));
}

// Fault 4: for the store's lock and a named one.
#[test]
fn a_timeout_names_the_live_holder_and_a_killed_one_holds_nothing() {
    if let Some((store, doc, _)) = as_worker() {
        let _named = store.lock("slow").unwrap();
        let update = doc.update(|value| {
            value["half"] = json!("done");
            println!("\nholding");
            std::io::stdin().lines().count()
        });
        return drop(update);
    }
    let f = Fixture::plain();
    let store = f.store.app().clone().with_lock_timeout(Duration::from_millis(20)).open().unwrap();
    let doc = store.document::<Value>("s").unwrap();
    let test = "a_timeout_names_the_live_holder_and_a_killed_one_holds_nothing";
    let mut holder = spawn(&f, test, 0);
    let mut said = BufReader::new(holder.stdout.take().unwrap()).lines();
    assert!(said.any(|line| line.unwrap() == "holding"));
    let errors = [store.lock("slow").map(drop), doc.set("a", &1).map(drop)];
    let is_other_free = store.try_lock("other").unwrap().is_some();
    holder.kill().unwrap();
    holder.wait().unwrap();

    for error in errors.map(|error| refused(Code::LockTimeout, error)) {
        assert!(error.message().contains(&holder.id().to_string()), "{error:?}");
    }
    assert!(is_other_free && store.try_lock("slow").unwrap().is_some());
    doc.set("a", &1).unwrap();
    assert_eq!(f.stored(), json!({"a": 1}));
}

#[test]
fn a_named_lock_keeps_threads_apart_moves_between_them_and_blocks_no_commit() {
    let f = Fixture::plain();
    let lock = f.store.lock("any/../name").unwrap();
    assert!(f.store.try_lock("any/../name").unwrap().is_none());
    f.doc().set("a", &1).unwrap();
    thread::spawn(move || drop(lock)).join().unwrap();
    assert!(f.store.try_lock("any/../name").unwrap().is_some());
    refused(Code::Invalid, f.store.lock(""));
}
