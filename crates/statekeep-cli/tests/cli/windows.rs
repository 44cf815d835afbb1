//! What only Windows asks of the command.

use serde_json::json;

use crate::harness::Shell;

/// With a folder on `PATH` that has a batch file, beside a script for Unix as npm installs one.
fn with_program(name: &str, script: &str) -> Shell {
    let mut shell = Shell::new();
    shell.write(format!("my tools/{name}"), "#!/bin/sh\n");
    shell.write(format!("my tools/{name}.cmd"), format!("@echo off\r\n{script}\r\n"));
    shell.set("PATH", shell.cwd().join("my tools")).set("PATHEXT", ".COM;.EXE;.BAT;.CMD");
    shell
}

#[test]
fn run_finds_a_batch_file_and_exits_as_it_did() {
    let shell = with_program("npm", "echo %K% %1\r\nexit 300");
    shell.write(".env", "K=v\n");
    for name in ["npm", "npm.cmd", r".\my tools\npm"] {
        assert_eq!(shell.run(&["run", "--", name, "start"]).exits(300).stdout, "v start\r\n");
    }
    shell.json(&["run", "--", "no-such-program"]).refused(127, "not_found");
}

#[test]
fn the_editor_may_be_a_batch_file_with_options() {
    let mut shell = with_program("code", "echo {\"option\": \"%~1\"}> %2");
    shell.set("EDITOR", "code --wait").run(&["doc", "edit", "d"]).ok();
    assert_eq!(shell.json(&["doc", "get", "d"]).ok().value(), json!({"option": "--wait"}));
}

#[test]
fn a_device_takes_no_data_and_no_backup() {
    let shell = Shell::new();
    shell.run(&["doc", "set", "d", "n", "1"]).ok();
    for args in [&["doc", "set", "nul", "n", "1"][..], &["backup", "create", "nul"]] {
        let error = shell.json(args).refused(3, "invalid");
        assert!(error["message"].as_str().unwrap().contains("device"), "{error}");
    }
}
