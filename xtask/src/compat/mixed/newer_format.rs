//! Once a store uses something that the release would misread, the release must refuse it.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Output, Stdio};

use super::store::{MANIFEST, Store};
use crate::Outcome;

/// The manifest, arguments and input of each command that raises a store's format past the
/// release's. Each runs on a new store of the app `mixed`, as [`Store::create`] makes it.
const RAISING_COMMANDS: &[[&str; 3]] = &[[
    r#"{"name": "mixed", "files": ["attachments/**"]}"#,
    "file put attachments/package.json",
    "not JSON",
]];

/// What the release then tries.
const REFUSED_COMMANDS: &[(&str, &str)] = &[
    ("status", ""),
    ("doc get state", ""),
    ("doc set state key 1", ""),
    ("log read entries", ""),
    ("log append entries", "{}"),
    ("log repair entries", ""),
    ("commit", r#"[{"op": "append", "log": "entries", "record": {}}]"#),
    ("init", ""),
];

pub fn check(released: &Path, current: &Path) -> Outcome {
    for command @ [_, arguments, _] in RAISING_COMMANDS {
        check_one(released, current, command)
            .map_err(|error| format!("after `{arguments}`: {error}"))?;
        println!("after `{arguments}`, the release refuses the store and changes nothing");
    }
    Ok(())
}

fn check_one(released: &Path, current: &Path, [manifest, arguments, input]: &[&str; 3]) -> Outcome {
    let store = Store::create(released)?;
    // This process has the store open from before the format is raised.
    let mut open = store.command(released, "log append open --each", "")?;
    let mut open = open.stdin(Stdio::piped()).spawn()?;
    let mut records = open.stdin.take().ok_or("no stdin")?;
    writeln!(records, "{{}}")?;
    BufReader::new(open.stdout.as_mut().ok_or("no stdout")?).read_line(&mut String::new())?;

    store.use_manifest(manifest)?;
    store.ask(current, arguments, input)?;
    // An app on the release still has its own manifest.
    store.use_manifest(MANIFEST)?;
    let before = store.files()?;
    let check_refusal = |what: &str, ended: Output| -> Outcome {
        let said = String::from_utf8_lossy(&ended.stderr);
        if ended.status.success() || !said.contains("\"too_new\"") {
            return Err(format!("the release's {what} did not fail with too_new: {said}").into());
        }
        let after = store.files()?;
        match before.keys().chain(after.keys()).find(|it| before.get(*it) != after.get(*it)) {
            Some(file) => Err(format!("the release's {what} changed {}", file.display()).into()),
            None => Ok(()),
        }
    };
    writeln!(records, "{{}}")?;
    drop(records);
    check_refusal("open handle", open.wait_with_output()?)?;
    for (arguments, input) in REFUSED_COMMANDS {
        let ended = store.command(released, arguments, input)?.output()?;
        check_refusal(&format!("`{arguments}`"), ended)?;
    }
    store.use_manifest(manifest)?;
    store.ask(current, "verify", "").map(drop)
}
