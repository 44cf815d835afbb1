//! Remotes with real processes, and in S3.

use std::collections::BTreeMap;
use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::seaweed::{Seaweed, intercept, shell_for};
use super::{ADVANCE, app_in, noise, tick};
use crate::harness::Shell;

const IDENTITY: &str = include_str!("../../fixtures/remote-1/identity.txt");

/// They share the server of the backups' cases.
pub const CASES: [fn(&Seaweed); 4] = [
    a_busy_store_comes_back_after_an_outage_a_kill_and_the_loss_of_its_disk,
    a_reply_that_is_lost_or_slow_makes_neither_a_conflict_nor_a_second_point,
    an_idle_store_makes_no_request,
    a_missing_bucket_and_a_service_that_ignores_conditions_are_refused,
];

/// What the relay does with a request.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Pass,
    /// It closes the connection, and the server hears nothing.
    Drop,
    /// The server carries it out, and its reply does not arrive.
    LoseReply,
    Delay,
}

/// Picks the way from the head of a request.
type Rule = Box<dyn FnMut(&str) -> Way + Send>;

struct Relay {
    address: SocketAddr,
    requests: Arc<AtomicUsize>,
    rule: Arc<Mutex<Rule>>,
}

impl Relay {
    fn to(seaweed: &Seaweed) -> Relay {
        let requests = Arc::new(AtomicUsize::new(0));
        let rule = Arc::new(Mutex::new(Box::new(|_: &str| Way::Pass) as Rule));
        let (count, current) = (requests.clone(), rule.clone());
        let address = intercept(seaweed.address, move |head, pass_on| {
            count.fetch_add(1, SeqCst);
            let way = current.lock().unwrap()(head);
            let reply = if way == Way::Drop { Vec::new() } else { pass_on() };
            thread::sleep(Duration::from_millis(if way == Way::Delay { 1500 } else { 0 }));
            if way == Way::LoseReply { Vec::new() } else { reply }
        });
        Relay { address, requests, rule }
    }

    fn follow(&self, rule: impl FnMut(&str) -> Way + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }
}

#[track_caller]
pub fn eventually(mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < Duration::from_secs(180), "it never happened");
        thread::sleep(Duration::from_millis(50));
    }
}

pub fn with_key(shell: &Shell, words: &[&str]) -> crate::harness::Ran {
    shell.write("identity.txt", IDENTITY);
    shell.json(&[&["remote"], words, &["--identity", "identity.txt"]].concat())
}

fn replicated(shell: Shell, location: &str) -> Shell {
    shell.feed(&["commit"], ADVANCE).ok();
    with_key(&shell, &["add", location]).ok();
    shell
}

/// Killed when it is dropped.
pub struct Running(pub Child);

impl Running {
    pub fn terminate(&mut self) -> bool {
        Command::new("kill").arg(self.0.id().to_string()).status().unwrap();
        self.0.wait().unwrap().success()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn watch(shell: &Shell) -> Running {
    Running(shell.command(&["remote", "push", "--watch", "--every", "100ms"]).spawn().unwrap())
}

fn standing(shell: &Shell) -> Value {
    shell.json(&["status"]).ok().value()["remote"].clone()
}

fn wait_until_current(shell: &Shell) {
    eventually(|| {
        let standing = standing(shell);
        standing["pending"] == false
            && standing["failure"].is_null()
            && standing["watching"] == true
    });
}

/// The files at the top of a directory.
pub fn content(directory: &Path) -> BTreeMap<String, Vec<u8>> {
    let read = |name: String| Some((name.clone(), fs::read(directory.join(name)).ok()?));
    super::names_in(directory).into_iter().filter_map(read).collect()
}

fn a_busy_store_comes_back_after_an_outage_a_kill_and_the_loss_of_its_disk(seaweed: &Seaweed) {
    let (relay, location) = (Relay::to(seaweed), "s3://bucket/remotes/busy/");
    let shell = replicated(shell_for(relay.address), location);
    shell.write(shell.data().join("large.bin"), noise(5 << 20));
    let (store, pusher) = (app_in(shell.data()).open().unwrap(), watch(&shell));
    let while_busy = |work: &dyn Fn()| {
        let is_busy = AtomicBool::new(true);
        thread::scope(|threads| {
            threads.spawn(|| {
                while is_busy.load(SeqCst) {
                    store.commit(ADVANCE).unwrap();
                    thread::sleep(Duration::from_millis(20));
                }
            });
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            is_busy.store(false, SeqCst);
            outcome.unwrap();
        });
        store.flush().unwrap();
    };
    let some_points = || {
        let point = || standing(&shell)["point"].clone();
        for _ in 0..3 {
            let before = point();
            eventually(|| point() != before);
        }
    };
    while_busy(&some_points);
    wait_until_current(&shell);
    let (moment, earlier) = (jiff::Timestamp::now().to_string(), content(&shell.data()));

    while_busy(&|| {
        relay.follow(|_| Way::Drop);
        eventually(|| standing(&shell)["failure"]["code"] == "io");
        assert!(shell.run(&["doctor"]).exits(1).stdout.contains("the remote has failed since"));
        shell.write(shell.data().join("during.txt"), "the outage");
        relay.follow(|_| Way::Pass);
        some_points();
    });
    wait_until_current(&shell);
    let newest = content(&shell.data());
    drop((pusher, store));
    fs::remove_dir_all(shell.data()).unwrap();

    for (words, files) in [(&[][..], newest), (&["--at", &moment], earlier)] {
        let machine = shell_for(seaweed.address);
        with_key(&machine, &[&["restore", location], words].concat()).ok();
        assert!(content(&machine.data()) == files);
        tick(&app_in(machine.data()).inspect().unwrap());
    }
    let verified = shell.json(&["remote", "verify", "--from", location]).ok().value();
    assert!(verified["points"].as_u64() > Some(5), "{verified}");
}

fn a_reply_that_is_lost_or_slow_makes_neither_a_conflict_nor_a_second_point(seaweed: &Seaweed) {
    let relay = Relay::to(seaweed);
    let shell = replicated(shell_for(relay.address), "s3://bucket/remotes/lossy");
    let is_swap = |head: &str| head.starts_with("PUT /bucket/remotes/lossy/head ");
    // After the swap the service answers again, is slow, or is gone until the next push.
    let rounds =
        [(Way::LoseReply, Way::Pass), (Way::Delay, Way::Pass), (Way::LoseReply, Way::Drop)];
    for (nth, (swap, rest)) in (1..).zip(rounds) {
        shell.feed(&["commit"], ADVANCE).ok();
        let mut has_swapped = false;
        relay.follow(move |head| match (has_swapped, is_swap(head)) {
            (true, _) => rest,
            (false, is_swap) => {
                has_swapped = is_swap;
                if is_swap { swap } else { Way::Pass }
            }
        });
        if rest == Way::Drop {
            shell.json(&["remote", "push"]).refused(7, "io");
            relay.follow(|_| Way::Pass);
        }
        let pushed = shell.json(&["remote", "push"]).ok().value();
        assert!(pushed["point"].as_str().unwrap().starts_with(&format!("{nth}-")), "{pushed}");
    }
    let pruned = shell.json(&["remote", "prune", "--all-but-newest"]).ok().value();
    assert_eq!((&pruned["kept"], &pruned["removed"]), (&json!(1), &json!(4)));
    shell.json(&["--dir", "copy", "remote", "restore", "s3://bucket/remotes/lossy"]).ok();
    assert_eq!(tick(&app_in(shell.cwd().join("copy")).inspect().unwrap()), 4);
}

fn an_idle_store_makes_no_request(seaweed: &Seaweed) {
    let relay = Relay::to(seaweed);
    let shell = replicated(shell_for(relay.address), "s3://bucket/remotes/idle/");
    shell.json(&["remote", "push"]).ok();
    let (before, mut pusher) = (relay.requests.load(SeqCst), watch(&shell));
    wait_until_current(&shell);
    thread::sleep(Duration::from_secs(2));
    assert_eq!(shell.json(&["remote", "push"]).ok().value()["changed"], false);
    assert_eq!(relay.requests.load(SeqCst), before);
    shell.write(shell.data().join("last.txt"), "words");
    assert!(pusher.terminate());
    assert_eq!(relay.requests.load(SeqCst), before + 3, "a point reads the head, and writes twice");
}

fn a_missing_bucket_and_a_service_that_ignores_conditions_are_refused(seaweed: &Seaweed) {
    let shell = shell_for(seaweed.address);
    let error = with_key(&shell, &["add", "s3://no-such-bucket/a"]).refused(1, "not_found");
    assert!(error["hint"].as_str().unwrap().contains("create the bucket"), "{error}");

    // As such services do, this keeps what it is sent whatever the condition, or refuses the header.
    for refuses in [false, true] {
        let held = Mutex::new(None);
        let careless = intercept(seaweed.address, move |head, pass_on| {
            let reply = |status: &str, body: &str| {
                let headers = "etag: \"1\"\r\nlast-modified: Thu, 01 Jan 2026 00:00:00 GMT";
                let length = format!("content-length: {}\r\nconnection: close", body.len());
                format!("HTTP/1.1 {status}\r\n{headers}\r\n{length}\r\n\r\n{body}").into_bytes()
            };
            let mut held = held.lock().unwrap();
            match head.split_once(' ').filter(|_| head.contains("/probe-")) {
                Some(("PUT", _)) if refuses => reply("501 No", "<Code>NotImplemented</Code>"),
                Some(("PUT", _)) => {
                    *held = Some(if held.is_none() { "a" } else { "b" });
                    reply("200 OK", "")
                }
                Some(("GET", _)) => reply("200 OK", held.unwrap_or_default()),
                _ => pass_on(),
            }
        });
        let shell = shell_for(careless);
        let error =
            with_key(&shell, &["add", "s3://bucket/remotes/careless"]).refused(3, "invalid");
        assert!(error["message"].as_str().unwrap().contains("conditional writes"), "{error}");
        assert!(!shell.data().exists() && !shell.config().exists());
    }
}

#[test]
fn a_server_pushes_from_when_a_remote_is_added_until_it_stops() {
    let shell = Shell::new();
    let words = ["serve", "--listen", "0", "--push-every", "50ms"];
    let mut server = Running(shell.command(&words).spawn().unwrap());
    eventually(|| shell.data().join(".statekeep/owner.lock").exists());
    let shell = replicated(shell, "remote");
    wait_until_current(&shell);
    shell.feed(&["commit"], ADVANCE).ok();
    assert!(server.terminate());
    shell.json(&["--dir", "copy", "remote", "restore", "remote"]).ok();
    assert_eq!(tick(&app_in(shell.cwd().join("copy")).inspect().unwrap()), 2);
}

#[test]
fn the_commands_refuse_what_they_cannot_mean() {
    let shell = Shell::new();
    for verb in
        ["push", "sync", "log", "status", "verify", "prune", "takeover", "remove", "restore"]
    {
        shell.json(&["remote", verb]).refused(1, "not_found");
    }
    shell.json(&["remote", "push", "--watch"]).refused(1, "not_found");
    for words in [
        &["add", "remote"][..],
        &["add", "remote", "--no-encryption", "--identity", "a"],
        &["restore", "--no-encryption"],
        &["restore", "--point", "1", "--at", "1h ago"],
        &["push", "--every", "1s"],
        &["sync", "--watch", "--allow-removals"],
        &["resolve", "1a"],
        &["resolve", "1a", "--mine", "--theirs"],
        &["push", "--watch", "--every", "0s"],
    ] {
        shell.json(&[&["remote"], words].concat()).refused(2, "usage");
    }
    assert!(!shell.data().exists() && !shell.cwd().join("remote").exists());
}
