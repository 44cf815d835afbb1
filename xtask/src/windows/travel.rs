//! A store or a backup that the command writes on one system opens whole on the other.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::wine::Wine;
use crate::Outcome;
use crate::run::{Run, command, debug_binary, succeed};

const ROUNDS: u64 = 6;
const PHOTO: &[u8] = b"\xFF\xD8\r\n\x1A\0\n";

/// The command on one system. Both work in one folder, and name all paths from there.
struct System<'a> {
    name: &'a str,
    folder: &'a Path,
    command: &'a dyn Fn() -> Command,
}

pub fn check(run: &Run, wine: &Wine, program: &Path) -> Outcome {
    let (scratch, native) = (TempDir::new()?, debug_binary(run)?);
    let folder = scratch.path();
    let manifest = json!({
        "name": "demo",
        "logs": {"chats/é": {"id": "id", "segment_mb": 0.004}},
        "files": ["photos/**"],
    });
    fs::write(folder.join("app.json"), manifest.to_string())?;
    fs::write(folder.join("photo"), PHOTO)?;
    let on_linux = || {
        let mut command = command(&native);
        command.env_clear().env("HOME", folder);
        command
    };
    let linux = System { name: "linux", folder, command: &on_linux };
    let windows = System { name: "windows", folder, command: &|| wine.run(program) };
    travel(&linux, &windows)?;
    travel(&windows, &linux)?;
    restore_what_only_linux_holds(&linux, &windows)?;
    println!("stores and backups went from Linux to Wine, and from Wine to Linux");
    Ok(())
}

fn travel(from: &System, to: &System) -> Outcome {
    let [store, copy, restored, backup] =
        ["store", "copy", "restored", "backup.tar.zst"].map(|it| format!("{}-{it}", from.name));
    from.ask(&store, "file put photos/a.jpg photo")?;
    (1..=ROUNDS).try_for_each(|round| from.commit(&store, round))?;
    from.ask(&store, &format!("backup create {backup}"))?;

    succeed(command("cp").args(["-r", &store, &copy]).current_dir(from.folder))?;
    to.ask(&restored, &format!("backup restore {backup}"))?;
    for arrived in [copy, restored] {
        to.check_whole(&arrived, ROUNDS)?;
        to.commit(&arrived, ROUNDS + 1)?;
        from.check_whole(&arrived, ROUNDS + 1)?;
    }
    Ok(())
}

/// All else is restored, and each entry that Windows cannot hold gets a warning.
fn restore_what_only_linux_holds(linux: &System, windows: &System) -> Outcome {
    let (store, folder) = ("linux-store", linux.folder);
    let unfit: [&[u8]; 8] =
        [b"nul", b"con.json", b"q?", b"dot.", b"c:x", b"a\\b", b"..\\out", b"latin-\xE9"];
    for name in unfit.into_iter().chain([&b"read-only"[..]]) {
        fs::write(folder.join(store).join(OsStr::from_bytes(name)), "{}")?;
    }
    fs::set_permissions(folder.join(store).join("read-only"), PermissionsExt::from_mode(0o444))?;
    symlink("photos/a.jpg", folder.join(store).join("latest"))?;
    linux.ask(store, "backup create odd.tar.zst")?;

    windows.ask("odd", "backup verify odd.tar.zst")?;
    let (_, warnings) = windows.run("odd", "backup restore odd.tar.zst")?;
    let skipped = warnings.lines().filter(|line| line.contains(r#""code":"skipped""#)).count();
    let has_link = folder.join("odd/latest").exists();
    expect("the warnings", skipped, unfit.len() + usize::from(!has_link))
        .map_err(|error| format!("{error}\n{warnings}"))?;
    let read_only = folder.join("odd/read-only");
    expect("the read-only file", fs::read(&read_only)?, b"{}".into())?;
    expect("its mode", read_only.metadata()?.permissions().readonly(), true)?;
    windows.check_whole("odd", ROUNDS)
}

fn record(round: u64) -> Value {
    json!({"id": format!("r{round}"), "text": "é".repeat(1000)})
}

fn expect<T: PartialEq + std::fmt::Debug>(what: &str, found: T, wanted: T) -> Outcome {
    if found == wanted { Ok(()) } else { Err(format!("{what}: {found:?}, not {wanted:?}").into()) }
}

impl System<'_> {
    fn commit(&self, store: &str, round: u64) -> Outcome {
        let operations = json!([
            {"op": "increment", "doc": "chats/index", "path": "/count", "by": 1},
            {"op": "append", "log": "chats/é", "record": record(round)},
        ]);
        fs::write(self.folder.join("commit.json"), operations.to_string())?;
        self.ask(store, "commit commit.json").map(drop)
    }

    fn check_whole(&self, store: &str, rounds: u64) -> Outcome {
        let expect = |line: &str, wanted: String| {
            expect(&format!("{line} in {store}, on {}", self.name), self.ask(store, line)?, wanted)
        };
        self.ask(store, "verify")?;
        expect("doc get chats/index count", format!("{rounds}\n"))?;
        expect("log read chats/é", (1..=rounds).map(|it| format!("{}\n", record(it))).collect())?;
        expect("log get chats/é r1", format!("{}\n", record(1)))?;
        expect("file get photos/a.jpg", String::from_utf8_lossy(PHOTO).into_owned())?;
        Ok(fs::metadata(self.folder.join(store).join("chats/é.000001.jsonl")).map(drop)?)
    }

    /// What a command prints. A warning is a failure.
    fn ask(&self, store: &str, line: &str) -> Outcome<String> {
        let (answer, warnings) = self.run(store, line)?;
        expect(&format!("the warnings of {line} in {store}, on {}", self.name), &*warnings, "")?;
        Ok(answer)
    }

    fn run(&self, store: &str, line: &str) -> Outcome<(String, String)> {
        let mut command = (self.command)();
        command.args(["--json", "--app", "./app.json", "--dir", store]).args(line.split(' '));
        let ran = command.current_dir(self.folder).output()?;
        let [answer, messages] =
            [ran.stdout, ran.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        match ran.status.success() {
            true => Ok((answer, messages)),
            false => Err(format!(
                "{line} in {store}, on {}: {}\n{answer}{messages}",
                self.name, ran.status
            )
            .into()),
        }
    }
}
