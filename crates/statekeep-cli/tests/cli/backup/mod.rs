//! Backups with real processes, filesystems, servers and other programs.
#![cfg(unix)]

mod faults;
mod formats;
mod remote;
mod s3;
mod seaweed;
mod sync;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use statekeep::{App, Host, Store};

use crate::harness::Shell;
use crate::machine::{lacks, under};

const ADVANCE: &str = r#"[{"op": "increment", "doc": "world", "path": "/tick", "by": 1},
    {"op": "append", "log": "events", "record": {}}]"#;

fn bash(shell: &Shell, script: &str) -> String {
    shell.run(&["run", "--", "bash", "-euo", "pipefail", "-c", script]).ok().stdout
}

fn app_in(directory: impl AsRef<Path>) -> App {
    let app = App::new("demo").unwrap().with_host(Host::empty()).on_warning(|_| {});
    app.with_data_dir(directory.as_ref()).with_config_dir(directory.as_ref().join("config"))
}

/// The tick of a store that is sound, and whose log agrees with it.
#[track_caller]
fn tick(store: &Store) -> u64 {
    let tick = store.document::<Value>("world").unwrap().get_at("tick").unwrap().unwrap();
    let found = store.verify().unwrap();
    assert_eq!((found.records, found.problems), (tick, vec![]));
    tick
}

/// Bytes that do not compress.
fn noise(len: usize) -> Vec<u8> {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut bytes = vec![0; len];
    for word in bytes.chunks_exact_mut(8) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        word.copy_from_slice(&state.to_le_bytes());
    }
    bytes
}

fn names_in(directory: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn the_commands_give_their_shapes() {
    let shell = Shell::new();
    shell.run(&["init", "--id", "earth"]).ok();
    shell.feed(&["commit"], ADVANCE).ok();
    shell.write(shell.data().join(".env"), "K=1");
    let created = shell.json(&["backup", "create", "backups", "--keep", "1"]).ok().value();
    assert_eq!((&created["files"], &created["skipped_secrets"]), (&json!(2), &json!([".env"])));
    let verified = shell.json(&["backup", "verify", "backups"]).ok().value();
    for key in ["location", "id", "created_at", "files", "bytes"] {
        assert_eq!(verified[key], created[key], "{key}");
    }
    assert_eq!(shell.json(&["backup", "list", "backups"]).ok().value(), json!([verified]));
    shell.json(&["backup", "restore", "backups"]).refused(4, "exists");
    let restored = shell.json(&["backup", "restore", "backups", "--replace"]).ok().value();
    assert_eq!((&restored["id"], &restored["state"]), (&json!("earth"), &json!("active")));
    shell.run(&["--dir", restored["previous"].as_str().unwrap(), "verify"]).ok();

    let said = shell.run(&["backup", "create", "b.tar.zst"]).ok();
    assert_eq!(shell.portable(&said.stdout), "$CWD/b.tar.zst\n");
    assert!(said.stderr.contains("Left out 1 secret file"), "{}", said.stderr);
    shell.json(&["backup", "create", "backups", "--keep", "0"]).refused(2, "usage");
    shell.json(&["backup", "credentials", "create", "vault"]).refused(3, "invalid");
}

#[test]
fn tar_alone_unpacks_a_store_that_opens() {
    if lacks(&["tar", "zstd"]) {
        return;
    }
    let shell = Shell::new();
    shell.feed(&["commit"], ADVANCE).ok();
    let long = format!("{0}/{0}/é.txt", "long".repeat(40));
    let file = shell.write(shell.data().join(&long), "deep");
    shell.run(&["backup", "create", "b.tar.zst"]).ok();
    assert_eq!(bash(&shell, "mkdir new && tar -xf b.tar.zst -C new 2>&1"), "");
    assert!(bash(&shell, "zstd -lv b.tar.zst").contains("XXH64"));

    let store = app_in(shell.cwd().join("new")).open().unwrap();
    assert_eq!(
        (tick(&store), json!(store.id().unwrap())),
        (1, shell.json(&["status"]).value()["id"].take())
    );
    let modified = |path: &Path| path.metadata().unwrap().modified().unwrap();
    assert_eq!(modified(&store.dir().join(long)), modified(&file));
    // What `tar` left of the archive's own entries must not spoil the next backup.
    shell.run(&["--dir", "new", "backup", "create", "again.tar.zst"]).ok();
    shell.run(&["backup", "verify", "again.tar.zst"]).ok();
}

#[test]
fn age_opens_what_we_encrypt_and_we_open_what_it_encrypts() {
    if lacks(&["age", "age-keygen", "tar", "zstd"]) {
        return;
    }
    let shell = Shell::new();
    shell.feed(&["commit"], ADVANCE).ok();
    shell.run(&["env", "set", "KEY", "canary"]).ok();
    let recipient = bash(&shell, "age-keygen -o other; age-keygen -o key; age-keygen -y key");
    let to = ["--recipient", recipient.trim()];
    shell.run(&[&["backup", "create", "backups/b.age"], &to[..]].concat()).ok();
    shell.run(&[&["backup", "credentials", "create", "vault/c.age"], &to[..]].concat()).ok();
    let unpack =
        |archive, file| bash(&shell, &format!("age -d -i key {archive} | tar --zstd -xO {file}"));
    assert_eq!(unpack("backups/b.age", "world.json"), shell.read(shell.data().join("world.json")));
    assert_eq!(unpack("vault/c.age", "config/.env"), "KEY=canary\n");

    shell.run(&["backup", "create", "plain.tar.zst"]).ok();
    bash(&shell, &format!("age -r {} -o theirs.age plain.tar.zst", to[1]));
    shell.run(&["backup", "verify", "theirs.age", "--identity", "key"]).ok();
    shell.json(&["backup", "verify", "theirs.age", "--identity", "other"]).refused(3, "invalid");
}

#[test]
fn a_store_with_more_logs_than_may_be_open_goes_out_and_comes_back() {
    let shell = Shell::new();
    shell.feed(&["commit"], ADVANCE).ok();
    let line = format!("{}\n", json!({"text": "x".repeat(300_000)}));
    (0..150).for_each(|n| drop(shell.write(shell.data().join(format!("chats/{n}.jsonl")), &line)));
    for args in
        [&["backup", "create", "b.tar.zst"][..], &["backup", "restore", "b.tar.zst", "--replace"]]
    {
        let limited = ["bash", "-c", r#"ulimit -n 100; exec "$@""#, "bash"];
        let output = under(&limited, &shell.command(args)).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(names_in(shell.data().join("chats")).len(), 150);
}
