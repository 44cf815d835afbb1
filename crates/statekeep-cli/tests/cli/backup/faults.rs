//! Kills and full disks.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use super::{ADVANCE, app_in, lacks, names_in, noise, tick, under};
use crate::harness::Shell;
use crate::machine::Mount;

/// The calls that change what a directory holds, or make it last. `?` is for older names.
const STEPS: [&str; 5] =
    ["renameat2", "?rename,?renameat", "?unlink,?rmdir,unlinkat", "fsync", "fdatasync"];

/// Runs the command, killing it as it makes one of these calls for the `count`th time.
/// Says whether it got that far.
fn killed_at(calls: &str, count: u32, command: &Command) -> bool {
    let (trace, inject) =
        (format!("trace={calls}"), format!("inject={calls}:signal=KILL:when={count}"));
    let output = under(&["strace", "-e", &trace, "-e", &inject], command).output().unwrap();
    assert!(output.status.success() || output.status.signal() == Some(9), "{output:?}");
    !output.status.success()
}

#[test]
fn a_restore_killed_at_each_step_leaves_the_old_store_or_the_new() {
    if lacks(&["strace"]) {
        return;
    }
    let shell = Shell::new();
    shell.feed(&["commit"], ADVANCE).ok();
    shell.write(shell.data().join("notes/a.txt"), "1");
    shell.run(&["backup", "create", "b.tar.zst"]).ok();
    shell.feed(&["commit"], ADVANCE).ok();
    shell.write(shell.data().join("notes/a.txt"), "2");
    shell.write(shell.data().join("notes/.env"), "K=1");

    let (copy, mut seen) = (shell.cwd().join("copy"), BTreeSet::new());
    let restore = shell.command(&["--dir", "copy", "backup", "restore", "b.tar.zst", "--replace"]);
    for calls in STEPS {
        for count in 1.. {
            assert!(
                Command::new("cp")
                    .arg("-a")
                    .args([&shell.data(), &copy])
                    .status()
                    .unwrap()
                    .success()
            );
            let was_killed = killed_at(calls, count, &restore);
            let now = tick(&app_in(&copy).inspect().unwrap());
            let files = [shell.read("copy/notes/a.txt"), shell.read("copy/notes/.env")];
            assert_eq!(files, [&*now.to_string(), "K=1"], "{calls} {count}");
            assert!(!copy.join(".statekeep/restore").exists(), "{calls} {count}");
            if now == 1 {
                let replaced = copy.join(".statekeep/replaced");
                let previous = replaced.join(&names_in(&replaced)[0]);
                assert_eq!(tick(&app_in(previous).inspect().unwrap()), 2, "{calls} {count}");
            }
            seen.insert((was_killed, now));
            fs::remove_dir_all(&copy).unwrap();
            if !was_killed {
                break;
            }
        }
    }
    assert_eq!(seen, [(false, 1), (true, 1), (true, 2)].into());
}

#[test]
fn a_killed_backup_has_no_name_and_the_next_one_clears_it_away() {
    if lacks(&["strace"]) {
        return;
    }
    let shell = Shell::new();
    shell.feed(&["commit"], ADVANCE).ok();
    let create = ["backup", "create", "backups", "--keep", "1"];
    shell.run(&create).ok();
    for calls in STEPS {
        for count in (1..).take_while(|count| killed_at(calls, *count, &shell.command(&create))) {
            let mut named = names_in(shell.cwd().join("backups"));
            named.retain(|name| !name.starts_with('.'));
            assert!(!named.is_empty(), "{calls} {count}");
            for name in named {
                shell.run(&["backup", "verify", &format!("backups/{name}")]).ok();
            }
        }
        assert_eq!(names_in(shell.cwd().join("backups")).len(), 1, "{calls}");
    }
}

#[test]
fn a_backup_that_fills_the_disk_leaves_the_earlier_one_and_nothing_else() {
    let mut shell = Shell::new();
    let Some(disk) = Mount::small_disk(shell.cwd().join("small"), "256k") else { return };
    shell.feed(&["commit"], ADVANCE).ok();
    shell.run(&["backup", "create", "small"]).ok();
    let before = names_in(&disk.0);
    shell.write(shell.data().join("large.bin"), noise(1 << 20));
    shell.json(&["backup", "create", "small", "--keep", "1"]).refused(7, "disk_full");
    shell.json(&["backup", "create", &format!("small/{}", before[0])]).refused(7, "disk_full");
    shell.run(&["backup", "verify", "small"]).ok();

    for n in 0..4 {
        shell.write(shell.data().join(format!("{n}.json")), "1".repeat(100_000));
    }
    shell.set("TMPDIR", &disk.0);
    let error = shell.json(&["backup", "create", "roomy"]).refused(7, "disk_full");
    assert!(error["hint"].as_str().unwrap().contains("TMPDIR"), "{error}");
    assert_eq!(names_in(&disk.0), before);
}

#[test]
fn a_mount_point_is_restored_into_and_stays_as_it_was_when_it_fills_up() {
    let shell = Shell::new();
    let Some(disk) = Mount::small_disk(shell.cwd().join("small"), "20m") else { return };
    shell.feed(&["commit"], ADVANCE).ok();
    shell.run(&["backup", "create", "first.tar.zst"]).ok();
    shell.feed(&["commit"], ADVANCE).ok();
    shell.write(shell.data().join("large.bin"), vec![0; 21 << 20]);
    shell.run(&["backup", "create", "large.tar.zst"]).ok();

    let restore =
        |archive| shell.json(&["--dir", "small", "backup", "restore", archive, "--replace"]);
    restore("large.tar.zst").refused(7, "disk_full");
    assert_eq!(names_in(&disk.0), [""; 0]);
    restore("first.tar.zst").ok();
    restore("large.tar.zst").refused(7, "disk_full");
    let store = app_in(&disk.0).open().unwrap();
    assert_eq!(tick(&store), 1);
    store.commit(ADVANCE).unwrap();
}

#[test]
fn a_store_on_a_full_disk_can_be_backed_up_to_another() {
    let shell = Shell::new();
    let Some(disk) = Mount::small_disk(shell.data(), "20m") else { return };
    shell.feed(&["commit"], ADVANCE).ok();
    fs::write(disk.0.join("filler"), vec![0; 21 << 20]).unwrap_err();
    assert_eq!(shell.json(&["backup", "create", "b.tar.zst"]).ok().warnings(), ["unaudited"]);
    shell.run(&["--dir", "new", "backup", "restore", "b.tar.zst"]).ok();
    assert_eq!(tick(&app_in(shell.cwd().join("new")).inspect().unwrap()), 1);
}

// Fault 65.
#[test]
fn a_store_in_a_lower_layer_of_overlayfs_is_replaced_whichever_step_is_killed() {
    if lacks(&["strace"]) {
        return;
    }
    let shell = Shell::new();
    // overlayfs cannot write to a layer that is itself on overlayfs, as a container's /tmp is.
    let Some(layers) = Mount::small_disk(shell.cwd().join("layers"), "200m") else { return };
    shell.feed(&["commit"], ADVANCE).ok();
    shell.write(shell.data().join("notes/deep/a.txt"), "1");
    shell.run(&["backup", "create", "b.tar.zst"]).ok();
    shell.feed(&["commit"], ADVANCE).ok();
    shell.write(shell.data().join("notes/deep/a.txt"), "2");
    shell.write(shell.data().join("later/b.txt"), "");
    fs::set_permissions(shell.data().join("notes"), fs::Permissions::from_mode(0o750)).unwrap();

    let restore = shell.command(&["--dir", "live", "backup", "restore", "b.tar.zst", "--replace"]);
    let mut seen = BTreeSet::new();
    for count in 1.. {
        let [upper, work] = ["upper", "work"].map(|name| layers.0.join(format!("{name}{count}")));
        [&upper, &work].iter().for_each(|layer| fs::create_dir(layer).unwrap());
        let (lower, upper, work) = (shell.data(), upper.display(), work.display());
        let options = format!(
            "lowerdir={},upperdir={upper},workdir={work},redirect_dir=off",
            lower.display()
        );
        let Some(live) = Mount::new(shell.cwd().join("live"), "overlay", &options) else { return };
        let was_killed = killed_at("renameat2", count, &restore);
        let now = tick(&app_in(&live.0).inspect().unwrap());
        assert_eq!(shell.read("live/notes/deep/a.txt"), now.to_string(), "{count}");
        assert_eq!(live.0.join("later").exists(), now == 2, "{count}");
        if now == 1 {
            let replaced = live.0.join(".statekeep/replaced");
            let previous = replaced.join(&names_in(&replaced)[0]);
            assert_eq!(tick(&app_in(&previous).inspect().unwrap()), 2, "{count}");
            assert_eq!(shell.read(previous.join("notes/deep/a.txt")), "2", "{count}");
            let mode = previous.join("notes").metadata().unwrap().permissions().mode();
            assert_eq!(mode & 0o777, 0o750, "{count}");
        }
        seen.insert((was_killed, now));
        if !was_killed {
            break;
        }
    }
    assert!(seen.contains(&(true, 1)) && seen.contains(&(false, 1)), "{seen:?}");
}

#[test]
fn a_mount_point_among_the_data_is_named_and_the_store_stays() {
    let shell = Shell::new();
    shell.feed(&["commit"], ADVANCE).ok();
    shell.run(&["backup", "create", "b.tar.zst"]).ok();
    shell.feed(&["commit"], ADVANCE).ok();
    let Some(disk) = Mount::small_disk(shell.data().join("media"), "1m") else { return };
    // The secret keeps the mounted folder in place, so the restore has to reach into it.
    let files = [".env", "deep/a.txt"].map(|name| shell.write(disk.0.join(name), "K=1"));
    let error = shell.json(&["backup", "restore", "b.tar.zst", "--replace"]).refused(7, "io");
    assert!(error["hint"].as_str().unwrap().contains("mount point"), "{error}");
    assert!(files.iter().all(|file| file.exists()));
    assert_eq!(tick(&app_in(shell.data()).inspect().unwrap()), 2);
}

#[test]
fn opening_a_copy_of_a_crashed_store_leaves_the_original_whole() {
    if lacks(&["strace"]) {
        return;
    }
    let shell = Shell::new();
    fs::create_dir(shell.cwd().join("original")).unwrap();
    std::os::unix::fs::symlink("original", shell.cwd().join("link")).unwrap();
    let run = |dir, words: &[&str]| shell.run(&[&["--dir", dir], words].concat()).ok().stdout;
    for (log, record) in [("old", "{}"), ("chat", r#"{"n":1}"#), ("chat", r#"{"n":2}"#)] {
        run("link", &["log", "append", log, record]);
    }
    // Killed as it removes the old log, which is after the commit point.
    let plan =
        r#"[{"op": "remove", "log": "old"}, {"op": "delete", "log": "chat", "where": ["n=1"]}]"#;
    shell.write("plan.json", plan);
    let kill = "inject=?rename,?renameat,renameat2,?unlink,unlinkat:signal=KILL";
    let old = ["link", "original"].map(|it| format!("{}/{it}/old.jsonl", shell.cwd().display()));
    let commit = shell.command(&["--dir", "link", "commit", "plan.json"]);
    let strace = ["strace", "-P", &old[0], "-P", &old[1], "-e", kill];
    assert_eq!(under(&strace, &commit).output().unwrap().status.signal(), Some(9));

    super::bash(&shell, "cp -a original copy; cp -a original cleaned; rm cleaned/.*.statekeep-tmp");
    let cleaned = shell.run(&["--dir", "cleaned", "log", "read", "chat"]).ok();
    assert!(cleaned.stderr.contains("the file lacks the last commit"), "{}", cleaned.stderr);
    for dir in ["copy", "original"] {
        assert_eq!(run(dir, &["log", "read", "chat"]), "{\"n\":2}\n", "{dir}");
        assert_eq!(names_in(shell.cwd().join(dir)), [".statekeep", "chat.jsonl"]);
    }
}
