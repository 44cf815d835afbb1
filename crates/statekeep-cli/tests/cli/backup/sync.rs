//! Two-way sync with real processes, and in S3.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::remote::{Running, content, eventually, with_key};
use super::seaweed::{Seaweed, intercept, shell_for};
use crate::harness::Shell;

/// They share the server of the backups' cases.
pub const CASES: [fn(&Seaweed); 2] =
    [three_machines_end_identical_under_kills, an_idle_watch_makes_only_conditional_reads];

/// `STATEKEEP_SYNC_SECONDS` sets another time.
const USUAL_SECONDS: u64 = 6;

fn start(shell: &Shell, words: &[&str]) -> Running {
    Running(shell.command(words).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
}

fn watch(shell: &Shell) -> Running {
    start(shell, &["remote", "sync", "--watch", "--every", "200ms"])
}

/// Writes until the time is up, and kills the watcher and a writer now and then. Gives the ids of
/// the records that were acknowledged.
fn write_under_kills(shell: &Shell, name: &str, until: Instant) -> Vec<String> {
    let (mut watcher, mut acknowledged) = (watch(shell), Vec::new());
    for n in (0u64..).take_while(|n| *n < 10 || Instant::now() < until) {
        let id = format!("{name}{n}");
        let operations = json!([
            {"op": "append", "log": "with-ids", "record": {"id": id}},
            {"op": "append", "log": "without", "record": {"id": id}},
            {"op": "set", "doc": "latest", "path": format!("/{name}"), "value": n},
        ]);
        let mut writer = shell.command(&["commit"]).spawn().unwrap();
        serde_json::to_writer(writer.stdin.take().unwrap(), &operations).unwrap();
        thread::sleep(Duration::from_millis(n * 7 % 40));
        match n % 14 {
            3 | 10 => drop(std::mem::replace(&mut watcher, watch(shell))),
            6 => writer.kill().unwrap(),
            _ => {}
        }
        acknowledged.extend(writer.wait().unwrap().success().then_some(id));
        thread::sleep(Duration::from_millis(60));
    }
    acknowledged
}

fn three_machines_end_identical_under_kills(seaweed: &Seaweed) {
    let seconds =
        std::env::var("STATEKEEP_SYNC_SECONDS").map_or(USUAL_SECONDS, |it| it.parse().unwrap());
    let machines = ["a", "b", "c"].map(|name| {
        let mut shell = shell_for(seaweed.address);
        let manifest = json!({"name": "demo", "logs": {"with-ids": {"id": "/id"}}});
        shell.set("STATEKEEP_APP", shell.write("app.json", manifest.to_string()));
        with_key(&shell, &["add", "s3://bucket/sync/three/", "--two-way"]).ok();
        (name, shell)
    });
    let until = Instant::now() + Duration::from_secs(seconds);
    let acknowledged = thread::scope(|threads| {
        let writers = machines
            .each_ref()
            .map(|(name, shell)| threads.spawn(move || write_under_kills(shell, name, until)));
        writers.map(|writer| writer.join().unwrap()).concat()
    });
    let sync = |(_, shell): &(&str, Shell)| shell.json(&["remote", "sync"]).ok().value();
    let is_quiet =
        || machines.each_ref().map(sync).iter().all(|it| it["sent"] == 0 && it["received"] == 0);
    assert!((0..4).any(|_| is_quiet()), "the machines go on syncing");

    let first = &machines[0].1;
    for (_, shell) in &machines {
        assert!(content(&shell.data()) == content(&first.data()));
        assert_eq!(shell.json(&["verify"]).ok().value()["problems"], json!([]));
        assert_eq!(shell.json(&["remote", "conflicts"]).ok().value(), json!([]));
    }
    for log in ["with-ids.jsonl", "without.jsonl"] {
        let (text, mut ids) = (first.read(first.data().join(log)), BTreeSet::new());
        for record in text.lines().map(|line| line.parse::<Value>().unwrap()) {
            assert!(
                ids.insert(record["id"].as_str().unwrap().to_owned()),
                "{log} has {record} twice"
            );
        }
        assert_eq!(acknowledged.iter().find(|id| !ids.contains(*id)), None, "in {log}");
    }
    let points = &first.json(&["remote", "verify"]).ok().value()["points"];
    println!("{} records were acknowledged, and {points} points sent", acknowledged.len());
}

fn an_idle_watch_makes_only_conditional_reads(seaweed: &Seaweed) {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    let shell = shell_for(intercept(seaweed.address, move |head, pass_on| {
        let reply = pass_on();
        let is_unchanged =
            head.starts_with("GET /bucket/sync/idle/head ") && reply.starts_with(b"HTTP/1.1 304");
        seen.lock().unwrap().push(is_unchanged);
        reply
    }));
    with_key(&shell, &["add", "s3://bucket/sync/idle/", "--two-way"]).ok();
    shell.run(&["doc", "set", "s", "a", "1"]).ok();
    shell.json(&["remote", "sync"]).ok();
    requests.lock().unwrap().clear();
    let mut watcher = watch(&shell);
    eventually(|| requests.lock().unwrap().len() > 5);
    assert!(watcher.terminate());
    assert!(requests.lock().unwrap()[1..].iter().all(|is_unchanged| *is_unchanged));
}

#[test]
fn a_server_syncs_from_when_a_remote_is_added_until_it_stops() {
    let (laptop, desktop) = (Shell::new(), Shell::new());
    let mut server = start(&desktop, &["serve", "--listen", "0", "--sync-every", "50ms"]);
    eventually(|| desktop.data().join(".statekeep/owner.lock").exists());
    let location = laptop.cwd().join("remote");
    for shell in [&laptop, &desktop] {
        with_key(shell, &["add", location.to_str().unwrap(), "--two-way"]).ok();
    }
    laptop.json(&["remote", "push", "--watch"]).refused(2, "usage");
    laptop.run(&["doc", "set", "s", "a", "1"]).ok();
    laptop.json(&["remote", "sync"]).ok();
    eventually(|| desktop.data().join("s.json").exists());
    desktop.run(&["doc", "set", "s", "b", "2"]).ok();
    assert!(server.terminate());
    assert_eq!(laptop.json(&["remote", "sync"]).ok().value()["received"], 1);
    assert_eq!(laptop.json(&["doc", "get", "s"]).ok().value(), json!({"a": 1, "b": 2}));
}
