//! Watches and followers where the kernel's reports fail or mislead, and the clock under a kill.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::Shell;
use crate::machine::{lacks, skip, under};

/// A process that is killed when the test ends.
struct Running(Child, Lines<BufReader<ChildStdout>>);

impl Running {
    fn start(command: &mut Command) -> Running {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Running(child, lines)
    }

    fn next_line(&mut self) -> Value {
        self.1.next().unwrap().unwrap().parse().unwrap()
    }

    /// The inode and the mask of each watch that the kernel has for the process.
    fn kernel_watches(&self) -> Vec<(u64, u64)> {
        let files = fs::read_dir(format!("/proc/{}/fdinfo", self.0.id())).unwrap().flatten();
        let text: String = files.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
        let field = |line: &str, key| {
            u64::from_str_radix(line.split(' ').find_map(|it| it.strip_prefix(key))?, 16).ok()
        };
        text.lines().filter_map(|line| field(line, "ino:").zip(field(line, "mask:"))).collect()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn eventually<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let pause = || thread::sleep(Duration::from_millis(10));
    (0..6000).find_map(|_| found().or_else(|| (pause(), None).1)).unwrap()
}

#[test]
fn a_follower_polls_at_the_kernels_limits() {
    if lacks(&["unshare", "strace"]) {
        return;
    }
    if !Command::new("unshare").args(["-Ur", "true"]).output().unwrap().status.success() {
        return skip("user namespaces are not allowed");
    }
    // With two watches, the limit is reached part of the way to the log.
    for (limit, count) in [("watches", 0), ("watches", 2), ("instances", 0), ("instances", 1)] {
        let shell = Shell::new();
        shell.run(&["log", "append", "l", "{}"]).ok();
        shell.write("trace", "");
        let script = format!(
            "echo {count} > /proc/sys/user/max_inotify_{limit} && \
             exec strace -D -o trace -e trace=?nanosleep,clock_nanosleep \"$@\""
        );
        let follow = shell.command(&["log", "read", "l", "--follow"]);
        let mut follow = under(&["unshare", "-Ur", "sh", "-c", &script, "sh"], &follow);
        let mut follower = Running::start(&mut follow);
        assert_eq!(follower.next_line(), json!({}));
        // A follower that relies on the kernel stops pausing after 11 times.
        eventually(|| (shell.read("trace").lines().count() > 20).then_some(()));
        shell.run(&["log", "append", "l", r#"{"n":1}"#]).ok();
        assert_eq!(follower.next_line(), json!({"n": 1}), "{count} {limit}");
    }
}

#[test]
fn the_kernels_watches_move_to_a_folder_that_replaces_the_old_one() {
    use std::os::unix::fs::MetadataExt;
    /// `IN_MODIFY`, by which every write to a file in a folder would wake the process.
    const WRITES: u64 = 2;

    let shell = Shell::new();
    shell.run(&["doc", "set", "a/b/s", "n", "0"]).ok();
    let mut watch = Running::start(&mut shell.command(&["doc", "watch", "a/b/s"]));
    let at = |name: &str| shell.data().join(name);
    for n in 1..=2 {
        let file = fs::metadata(at("a/b/s.json")).unwrap().ino();
        let watches = eventually(|| {
            let watches = watch.kernel_watches().into_iter();
            let of_writes = Vec::from_iter(watches.filter(|(_, mask)| mask & WRITES != 0));
            of_writes.iter().any(|(inode, _)| *inode == file).then_some(of_writes)
        });
        assert_eq!(watches.len(), 1, "only the file's own writes are reported");

        shell.write(at("new/b/s.json"), json!({"n": n}).to_string());
        fs::rename(at("a"), at(&format!("old{n}"))).unwrap();
        fs::rename(at("new"), at("a")).unwrap();
        while watch.next_line()["value"] != json!({"n": n}) {}
    }
}

#[test]
fn a_killed_owner_leaves_the_clock_at_its_last_tick() {
    let shell = Shell::with_manifest(json!({"name": "demo", "clock": true}));
    let read = |name: &str, key: &str| {
        let text = fs::read(shell.data().join(".statekeep").join(name)).ok()?;
        serde_json::from_slice::<Value>(&text).ok()?["content"][key].as_u64()
    };
    let owner = Running::start(&mut shell.command(&["serve", "--listen", "127.0.0.1:0"]));
    eventually(|| read("index/clock", "to_ms"));
    drop(owner);

    let last_tick = read("index/clock", "to_ms");
    shell.run(&["verify"]).ok();
    assert!(read("clock.json", "elapsed_ms") < last_tick);
    assert_eq!(shell.json(&["status"]).ok().value()["clock_ms"].as_u64(), last_tick);
    assert_eq!(read("clock.json", "elapsed_ms"), last_tick);
}
