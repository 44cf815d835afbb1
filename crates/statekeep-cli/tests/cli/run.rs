//! `statekeep run`.
#![cfg(unix)]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;

use crate::harness::Shell;

// Fault 35: `run` wraps an MCP server.
#[test]
fn the_program_has_stdin_stdout_signals_and_the_status_to_itself() {
    let shell = Shell::new();
    shell.write(".env", "K=v\nbad line\nLD_PRELOAD=x\n");
    let ran = shell.feed(
        &["run", "--", "sh", "-c", "cat; echo $K$LD_PRELOAD \"$@\"; exit 42", "sh", "--json"],
        "in ",
    );
    assert_eq!(ran.exits(42).stdout, "in v --json\n");

    let child = shell.command(&["run", "sh", "-c", "echo $$; kill -TERM $$"]).spawn().unwrap();
    let (pid, output) = (child.id(), child.wait_with_output().unwrap());
    assert_eq!(
        (output.stdout, output.status.signal()),
        (format!("{pid}\n").into_bytes(), Some(15))
    );
    // Rust ignores SIGPIPE, and the program must not inherit that.
    let status = shell.command(&["run", "sh", "-c", "kill -PIPE $$"]).output().unwrap().status;
    assert_eq!(status.signal(), Some(13));
}

#[test]
fn variables_that_are_not_utf8_pass_through() {
    let mut shell = Shell::new();
    shell.set("RAW", OsStr::from_bytes(b"a\xFFb")).write(".env", "RAW=file\n");
    assert_eq!(
        shell.command(&["run", "--", "printenv", "RAW"]).output().unwrap().stdout,
        b"a\xFFb\n"
    );
}

#[test]
fn files_are_given_highest_first_and_may_outrank_the_process() {
    let mut shell = Shell::new();
    shell.set("P", "process").write(".env", "APP=1\n");
    shell.write("a", "K=a\nP=a\n");
    shell.write("b", "K=b\nL=${K}\n");
    let show = |options: &[&str]| {
        let script = ["--", "sh", "-c", "echo $K $L $P $APP"];
        shell.run(&[&["run", "-f", "a", "-f", "b"], options, &script].concat()).ok().stdout
    };
    assert_eq!(show(&[]), "a ${K} process\n");
    assert_eq!(show(&["--expand", "--override"]), "a a a\n");
}

#[test]
fn it_says_why_a_program_was_not_started() {
    let shell = Shell::new();
    shell.write("needs", "K=${NOPE:?}\n");
    shell.json(&["run", "--", "no-such-program"]).refused(127, "not_found");
    shell.json(&["run", "--", "./needs"]).refused(126, "io");
    shell.json(&["run", "-f", "absent", "--", "true"]).refused(1, "not_found");
    shell.json(&["run", "-f", "needs", "--expand", "--", "touch", "ran"]).refused(3, "invalid");
    assert!(!shell.cwd().join("ran").exists());
}
