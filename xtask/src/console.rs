//! The console's types, and its tests in a browser.

use std::fs;

use crate::Outcome;
use crate::javascript::has_tools;
use crate::run::{Run, debug_binary, root, succeed};

pub fn check(run: &mut Run) -> Outcome {
    if !has_tools(run, "the console's types and browser tests")? {
        return Ok(());
    }
    run.execute("npm exec --no -- tsc --project crates/statekeep-server/console")?;
    if !run.needs("the console's browser tests", "chromium")? {
        return Ok(());
    }
    let mut tests = Vec::new();
    for entry in fs::read_dir(root().join("crates/statekeep-server/browser"))? {
        tests.extend(Some(entry?.path()).filter(|it| it.to_string_lossy().ends_with(".test.js")));
    }
    if !run.needs("the console's tests of the remote", "weed")? {
        tests.retain(|test| !test.ends_with("remote.test.js"));
    }
    let mut node = run.command("node");
    node.env("STATEKEEP_BIN", debug_binary(run)?);
    // The tests spend much of their time waiting, and Node would run one at a time on two cores.
    succeed(node.args(["--test", "--test-concurrency=3", "--test-reporter=spec"]).args(tests))
}
