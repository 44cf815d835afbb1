//! Real disks that ignore case, fill up, and lose their cache or keep it.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::harness::Shell;
use crate::machine::Mount;

fn shell_on(manifest: Value, mkfs: &[&str], mount: &[&str]) -> Option<(Mount, Shell)> {
    let shell = Shell::with_manifest(manifest);
    Some((Mount::image(shell.data(), mkfs, mount)?, shell))
}

fn names(shell: &Shell) -> Vec<String> {
    let entries = fs::read_dir(shell.data()).unwrap().map(|it| it.unwrap().file_name());
    entries.map(|name| name.into_string().unwrap()).filter(|name| !name.starts_with('.')).collect()
}

// Faults 36 and 37: every spelling has the file's draft and rules, also before the file exists.
#[test]
fn a_disk_that_ignores_case_has_one_file_for_all_spellings() {
    let numbers = json!({"schema": {"additionalProperties": {"type": "number"}}});
    let manifest = json!({"name": "demo", "secrets": ["auth.json"],
        "documents": {"myS": numbers, "caf\u{e9}": numbers, "glob/*": numbers},
        "logs": {"ev": {"id": "/id", "segment_mb": 0.0001}}});
    let (mkfs, mount) = (["mkntfs", "--force", "--fast"], ["lowntfs-3g", "-o", "ignore_case"]);
    let Some((_disk, shell)) = shell_on(manifest, &mkfs, &mount) else { return };
    for _before_and_after_it_exists in 0..2 {
        for name in ["MYS", "mys", "CAFE\u{301}", "Glob/A"] {
            shell.json(&["doc", "set", name, "n", "text"]).refused(3, "invalid");
        }
        let both = json!([{"op": "increment", "doc": "myS", "path": "/n", "by": 1},
                          {"op": "increment", "doc": "MYS", "path": "/n", "by": 1}]);
        shell.feed(&["commit"], both.to_string()).ok();
    }
    assert_eq!(shell.json(&["doc", "get", "Mys"]).ok().value(), json!({"n": 4}));

    shell.run(&["doc", "set", "AUTH", "token", "canary"]).ok();
    assert_eq!(shell.json(&["doc", "history", "Auth"]).ok().value(), json!([]));
    shell
        .feed(&["--json", "commit"], r#"[{"op": "copy", "doc": "AUTH", "to": "b"}]"#)
        .refused(3, "invalid");

    for (n, name) in ["EV", "ev", "Ev", "eV"].into_iter().enumerate() {
        let record = json!({"id": n / 2, "pad": "x".repeat(100)}).to_string();
        assert_eq!(shell.json(&["log", "append", name, &record]).ok().value()["duplicates"], n % 2);
    }
    assert_eq!(names(&shell).iter().filter(|name| name.starts_with("ev.")).count(), 2);
    shell.run(&["log", "remove", "Ev"]).ok();
    assert!(!names(&shell).iter().any(|name| name.starts_with("ev.")));
    shell.run(&["verify"]).ok();
}

// Fault 55: whatever frees space works.
#[test]
fn space_can_be_freed_on_a_full_disk() {
    let manifest = json!({"name": "demo", "logs": {"*": {"segment_mb": 0.01}}});
    let Some((_disk, shell)) = shell_on(manifest, &["mkfs.ext4", "-q"], &["mount", "-o", "loop"])
    else {
        return;
    };
    shell.run(&["init", "--id", "full"]).ok();
    for (n, name) in ["a", "a", "a", "b", "c", "c"].into_iter().enumerate() {
        shell
            .run(&["log", "append", name, &json!({"n": n, "pad": "x".repeat(9000)}).to_string()])
            .ok();
    }
    shell.run(&["doc", "set", "d", "n", "1"]).ok();
    shell.feed(&["commit"], r#"[{"op": "put", "file": "f", "text": "x"}]"#).ok();
    let mut filler = fs::File::create(shell.data().join("filler")).unwrap();
    for (args, input) in [
        (&["log", "prune", "a", "--keep-segments", "0"][..], ""),
        (&["log", "remove", "b"], ""),
        (&["commit"], r#"[{"op": "delete", "log": "c", "where": ["n=4"]}]"#),
        (&["doc", "remove", "d"], ""),
        (&["commit"], r#"[{"op": "remove", "file": "f"}]"#),
        (&["hold"], ""),
        (&["purge", "--confirm", "full"], ""),
    ] {
        for size in [1 << 20, 1 << 10, 1 << 10] {
            while filler.write_all(&vec![1; size]).is_ok() {}
            filler.sync_all().unwrap();
        }
        shell.feed(args, input).ok();
    }
    assert_eq!(names(&shell).len(), 2, "{:?}", names(&shell));
}

/// Appends three records in a process that is then killed.
fn write_and_die(shell: &Shell) {
    let mut writer = shell.command(&["--json", "log", "append", "l", "--each"]).spawn().unwrap();
    let (mut input, output) = (writer.stdin.take().unwrap(), writer.stdout.take().unwrap());
    input.write_all(b"{\"n\":1}\n{\"canary\":2}\n{\"n\":3}\n").unwrap();
    assert_eq!(BufReader::new(output).lines().take(3).count(), 3);
    writer.kill().and_then(|()| writer.wait()).unwrap();
}

// Fault 52: without a restart or a remount nothing can have been lost, so nothing is replayed.
#[test]
fn an_edit_after_a_kill_stays() {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let version: Vec<u32> = release.split('.').map_while(|number| number.parse().ok()).collect();
    if version < vec![6, 8] {
        return crate::machine::skip("mounts have unique ids only since Linux 6.8");
    }
    for edited in [Some("{\"n\":1}\n{\"n\":3}\n"), Some("{\"n\":1}\n"), None] {
        let shell = Shell::new();
        write_and_die(&shell);
        let path = shell.data().join("l.jsonl");
        edited.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text)).unwrap();
        shell.run(&["init"]).ok();
        assert_eq!(fs::read_to_string(&path).ok().as_deref(), edited);
        let journal = fs::read(shell.data().join(".statekeep/journal")).unwrap();
        assert!(!String::from_utf8_lossy(&journal).contains("canary"));
    }
}

// Fault 52: a remount in the same boot may have lost writes.
#[test]
fn lines_that_are_missing_after_a_remount_come_back() {
    let manifest = json!({"name": "demo"});
    let Some((disk, shell)) = shell_on(manifest, &["mkfs.ext4", "-q"], &["mount", "-o", "loop"])
    else {
        return;
    };
    // The idle checkpoint may come first on a busy machine, and then the lines are not ours to restore.
    let is_in_journal = || {
        String::from_utf8_lossy(&fs::read(shell.data().join(".statekeep/journal")).unwrap())
            .contains("canary")
    };
    while {
        write_and_die(&shell);
        !is_in_journal()
    } {
        shell.run(&["log", "remove", "l"]).ok();
    }
    fs::write(shell.data().join("l.jsonl"), "").unwrap();
    let remount = r#"umount "$0" && mount -o loop "$0.img" "$0""#;
    assert!(
        std::process::Command::new("sh")
            .args(["-c", remount])
            .arg(&disk.0)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(shell.run(&["log", "read", "l"]).ok().stdout.lines().count(), 3);
}

#[test]
fn hundreds_of_files_change_within_a_small_limit_of_open_files() {
    let shell = Shell::with_manifest(json!({"name": "demo", "logs": {"long": {"segment_mb": 1}}}));
    let mut operations = vec![json!({"op": "copy", "log": "long", "to": "joined"})];
    for n in 1..=80 {
        for name in [
            format!("{n}"),
            format!("{n}.json"),
            format!("{n}.jsonl"),
            format!("long.{n:06}.jsonl"),
        ] {
            shell.write(shell.data().join(name), "{\"n\":1}\n");
        }
        let (from, to) = (n.to_string(), format!("new{n}"));
        operations.extend([
            json!({"op": "copy", "file": from, "to": to}),
            json!({"op": "rename", "doc": from, "to": to}),
            json!({"op": "copy", "log": from, "to": to}),
            json!({"op": "delete", "log": from, "where": ["n=1"]}),
        ]);
    }
    let (commit, input) =
        (shell.command(&["commit"]), shell.write("in", json!(operations).to_string()));
    let mut limited =
        crate::machine::under(&["sh", "-c", "ulimit -n 64 && exec \"$0\" \"$@\""], &commit);
    let output = limited.stdin(fs::File::open(input).unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(shell.json(&["verify"]).ok().value()["records"], 240);
}
