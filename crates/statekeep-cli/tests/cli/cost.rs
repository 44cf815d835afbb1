//! Work that must not grow, counted in system calls and bytes so that no clock is needed.
#![cfg(target_os = "linux")]

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::harness::Shell;
use crate::machine::{lacks, under};

/// Runs the command to its end. Gives its output, and a line for each of these system calls.
fn traced(shell: &Shell, calls: &str, args: &[&str]) -> (String, Vec<String>) {
    let tracer = ["strace", "-f", "-y", "-o", "trace", "-e", &format!("trace={calls}")];
    let output = under(&tracer, &shell.command(args)).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (text, shell.read("trace").lines().map(String::from).collect())
}

/// The sum of what the calls on this file or folder returned.
fn bytes_of(calls: &[String], path: &Path) -> u64 {
    let calls = calls.iter().filter(|call| call.contains(&format!("<{}>", path.display())));
    calls.filter_map(|call| call.rsplit_once(" = ")?.1.parse::<u64>().ok()).sum()
}

/// A process that is killed when the test ends.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Follows a log for 30 pauses, and gives the calls that came after the fifth. It has to poll, as
/// it does at the kernel's limit on watches.
fn while_idle(shell: &Shell, args: &[&str]) -> Vec<String> {
    let stop = "inject=?nanosleep,clock_nanosleep:signal=KILL:when=30";
    let tracer =
        ["strace", "-y", "-o", "trace", "-e", stop, "-e", "inject=inotify_init1:error=EMFILE"];
    under(&tracer, &shell.command(args)).output().unwrap();
    let trace = shell.read("trace");
    let idle = trace.splitn(6, "nanosleep(").nth(5).expect(&trace);
    idle.lines().map(String::from).collect()
}

// Fault 57.
#[test]
fn an_append_after_another_programs_reads_only_the_end_of_a_large_log() {
    if lacks(&["strace"]) {
        return;
    }
    let shell = Shell::with_manifest(json!({"name": "demo", "logs": {"l": {"id": "/id"}}}));
    let line = |id: &str| format!("{{\"id\":\"{id}\",\"pad\":\"{}\"}}\n", "x".repeat(10_000));
    let content: String = (0..2000).map(|n| line(&format!("r{n}"))).collect();
    let log = shell.write(shell.data().join("l.jsonl"), content);
    let append_outside = |id: &str| {
        OpenOptions::new().append(true).open(&log).unwrap().write_all(line(id).as_bytes()).unwrap()
    };
    shell.run(&["log", "append", "l", "{}"]).ok();
    for id in ["a", "b"] {
        append_outside(id);
        let (said, calls) = traced(&shell, "read,pread64", &["log", "append", "l", "{}"]);
        assert!((1..2 << 20).contains(&bytes_of(&calls, &log)), "{said}{calls:#?}");
        shell
            .json(&["log", "append", "l", &json!({"id": id}).to_string()])
            .refused(4, "id_conflict");
    }
    shell.run(&["verify"]).ok();

    // An edit that moves nothing is found by `verify`, and one that moves records at once.
    shell.write(&log, shell.read(&log).replacen("xx", "yy", 1) + &line("c"));
    shell.run(&["log", "append", "l", "{}"]).ok();
    assert!(shell.run(&["verify"]).exits(1).stdout.contains("altered"));
    shell.write(&log, shell.read(&log).replacen("r7", "seven", 1) + &line("d"));
    assert_eq!(shell.json(&["log", "append", "l", "{}"]).ok().warnings(), ["altered"]);
    shell.run(&["log", "get", "l", "seven"]).ok();
}

// Fault 58.
#[test]
fn many_logs_with_segments_in_one_folder_are_not_listed_once_for_each() {
    if lacks(&["strace"]) {
        return;
    }
    let shell = Shell::with_manifest(json!({"name": "demo", "logs": {"s/*": {"segment_mb": 1}}}));
    for name in (0..300).flat_map(|n| [format!("s/{n}.jsonl"), format!("s/{n}.000001.jsonl")]) {
        shell.write(shell.data().join(name), "{}\n");
    }
    shell.run(&["init"]).ok();
    let folder = shell.data().join("s");
    let (said, calls) = traced(&shell, "getdents64", &["verify"]);
    let once = bytes_of(&traced(&shell, "getdents64", &["log", "list"]).1, &folder);
    assert!(said.contains("600 records"), "{said}");
    assert!(bytes_of(&calls, &folder) < once * 100, "{calls:#?}");
    for name in ["s/0", "s/absent"] {
        let calls = while_idle(&shell, &["log", "read", name, "--follow"]);
        assert_eq!(bytes_of(&calls, &folder), 0, "{name}");
    }
}

// Fault 59.
#[test]
fn an_idle_follower_does_not_read_a_torn_tail_again() {
    if lacks(&["strace"]) {
        return;
    }
    let shell = Shell::new();
    shell.run(&["init"]).ok();
    let torn = format!("{{}}\n{{\"a\":\"{}", "x".repeat(100_000));
    let log = shell.write(shell.data().join("l.jsonl"), torn);
    assert_eq!(bytes_of(&while_idle(&shell, &["log", "read", "l", "--follow"]), &log), 0);
}

#[test]
fn an_idle_follower_stops_polling_and_still_gets_the_next_record() {
    if lacks(&["strace"]) {
        return;
    }
    let shell = Shell::new();
    shell.run(&["log", "append", "l", "{}"]).ok();
    shell.write("trace", "");
    let follow = shell.command(&["log", "read", "l", "--follow", "--limit", "2"]);
    let mut follower = under(&["strace", "-D", "-o", "trace", "-e", "trace=futex"], &follow);
    let mut follower = Running(follower.stdout(Stdio::piped()).spawn().unwrap());
    // Polling pauses with `nanosleep`, and only the wait for the kernel has a futex with a timeout.
    let is_asleep = || shell.read("trace").contains("tv_sec");
    (0..6000).take_while(|_| !is_asleep()).for_each(|_| thread::sleep(Duration::from_millis(10)));
    assert!(is_asleep());

    shell.run(&["log", "append", "l", r#"{"n":1}"#]).ok();
    let printed = std::io::read_to_string(follower.0.stdout.take().unwrap()).unwrap();
    assert_eq!(printed, "{}\n{\"n\":1}\n");
}

// Fault 60.
#[test]
fn the_doctor_waits_once_for_a_stopped_writer_and_names_it() {
    if lacks(&["strace"]) {
        return;
    }
    let shell = Shell::new();
    (0..5).for_each(|n| _ = shell.run(&["log", "append", &format!("l{n}"), "{}"]).ok());
    let commit =
        json!([{"op": "put", "doc": "a", "value": 1}, {"op": "put", "doc": "b", "value": 1}]);
    shell.write("commit.json", commit.to_string());
    // The tracer runs beside the writer, which it stops between the two documents.
    let stop = ["strace", "-D", "-o", "stopped", "-e", "inject=renameat2:signal=STOP:when=1"];
    let mut writer = under(&stop, &shell.command(&["commit", "commit.json"]));
    let writer = Running(writer.spawn().unwrap());
    for _ in (0..6000).take_while(|_| !shell.data().join("a.json").exists()) {
        thread::sleep(Duration::from_millis(10));
    }

    let (said, calls) = traced(&shell, "?nanosleep,clock_nanosleep", &["doctor"]);
    assert!(said.contains(&format!("process {} ", writer.0.id())), "{said}");
    // A wait begins with its shortest pauses, and then goes on with those of 2 ms.
    let is_long = |call: &String| call.contains("tv_nsec=2000000}");
    let waits = calls.windows(2).filter(|pair| !is_long(&pair[0]) && is_long(&pair[1])).count();
    assert_eq!(waits, 1);
}
