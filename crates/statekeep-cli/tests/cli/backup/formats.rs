//! Remotes of format 1, and the machines that synced with one. `tests/fixtures` says how they were made.

use serde_json::{Value, json};

use super::remote::with_key;
use super::{ADVANCE, app_in, tick};
use crate::harness::Shell;

#[test]
fn a_remote_of_format_1_restores_and_takes_more_points() {
    let shell = Shell::new();
    shell.unpack("remote-1/remote.tar.zst", shell.cwd());
    let verified = with_key(&shell, &["verify", "--from", "remote"]).ok().value();
    assert_eq!(verified["points"], 20);
    for point in ["1", "16", "17", "20"] {
        with_key(&shell, &["restore", "remote", "--point", point, "--replace"]).ok();
        assert_eq!(tick(&app_in(shell.data()).inspect().unwrap()).to_string(), point);
    }
    let expected = Vec::from_iter((1..=60_000).map(|n| format!("{n}\n"))).concat();
    assert!(shell.read(shell.data().join("link")) == expected);
    assert!(shell.data().join("empty").is_dir() && !shell.data().join("numbers.txt").exists());
    shell.feed(&["commit"], ADVANCE).ok();
    assert!(
        shell.json(&["remote", "push"]).ok().value()["point"].as_str().unwrap().starts_with("21-")
    );
    shell.json(&["remote", "verify"]).ok();
}

/// The laptop and the desktop, whose links lead to where the remote now is.
fn machines() -> (Shell, [Shell; 2]) {
    let site = Shell::new();
    site.unpack("remote-1-two-way/machines.tar.zst", site.cwd());
    let machines = ["laptop", "desktop"].map(|name| {
        let [data, config] = ["data", "config"].map(|it| site.cwd().join(name).join(it));
        let store = app_in(&data).inspect().unwrap();
        let mut link = store.link().unwrap().unwrap();
        link.location = site.cwd().join("remote").display().to_string();
        store.lock_link(false).unwrap().unwrap().save(&link).unwrap();

        let mut shell = Shell::new();
        for (from, to) in [(data, shell.data()), (config, shell.config())] {
            std::fs::create_dir_all(to.parent().unwrap()).unwrap();
            std::fs::rename(from, to).unwrap();
        }
        shell.set("STATEKEEP_MACHINE", name);
        shell
    });
    (site, machines)
}

fn conflicts(shell: &Shell) -> Vec<Value> {
    let mut found = shell.json(&["remote", "conflicts"]).ok().value().as_array().unwrap().clone();
    found.sort_by_key(|it| it["name"].to_string());
    found
}

fn sync(shell: &Shell) {
    let ran = shell.json(&["remote", "sync"]).ok();
    assert_eq!((&ran.value()["conflicts"], &ran.value()["skipped"]), (&json!(0), &json!([])));
    assert!(ran.warnings().iter().all(|code| code == "erased"), "{}", ran.stderr);
}

#[track_caller]
fn check_merged(shell: &Shell, winner: &str) {
    let mut settings = shell.json(&["doc", "get", "settings"]).ok().value();
    settings.as_object_mut().unwrap().remove("window");
    assert_eq!(settings, json!({"theme": winner, "size": 14, "font": "mono"}));
    let text = |name: &str| shell.read(shell.data().join(name));
    assert_eq!(text("notes.txt"), "0\n1\n2\n3\n4\n5\n6\n");
    assert_eq!(text("photo.bin"), format!("\0{winner}"));
    let said = |line: &str| line.parse::<Value>().unwrap()["text"].clone();
    let chat = Value::from_iter(text("chat.jsonl").lines().map(said));
    assert_eq!(chat, json!(["[erased]", "[erased]", winner, "offline"]));
    assert!(!shell.data().join("stale.txt").exists());
}

#[test]
fn machines_that_synced_go_on_from_their_bases_and_conflicts() {
    let (site, [laptop, desktop]) = machines();
    let found = conflicts(&laptop);
    let kinds = Value::from_iter(found.iter().map(|it| it["kind"].clone()));
    assert_eq!(kinds, json!(["record", "file", "value"]));
    assert_eq!([&found[2]["mine"], &found[2]["theirs"]], ["laptop", "desktop"]);

    // Without its base, a machine would find conflicts, and bring the removed file back.
    for shell in [&laptop, &desktop] {
        sync(shell);
        check_merged(shell, "desktop");
    }
    let window = |shell: &Shell| shell.json(&["doc", "get", "settings"]).value()["window"].clone();
    assert_eq!([window(&laptop), window(&desktop)], [json!(1), Value::Null]);

    for conflict in found {
        laptop.run(&["remote", "resolve", conflict["id"].as_str().unwrap(), "--mine"]).ok();
    }
    for shell in [&laptop, &desktop] {
        sync(shell);
        check_merged(shell, "laptop");
    }
    with_key(&site, &["add", "remote", "--two-way"]).ok();
    sync(&site);
    check_merged(&site, "laptop");
    assert_eq!(site.json(&["remote", "verify"]).ok().value()["points"], 5);
}
