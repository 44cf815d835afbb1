//! What the doctor finds in directories and env files.

use std::fs;

use serde_json::json;
use statekeep::{App, Check, Level, Sandbox};

use crate::env_layers::{app_with, write_env};

fn faults(checks: Vec<Check>, id: &str) -> Vec<Check> {
    checks.into_iter().filter(|check| check.id == id && check.level != Level::Ok).collect()
}

#[test]
fn a_fresh_home_and_a_fresh_store_are_healthy_and_nothing_is_written() {
    let sandbox = Sandbox::new().unwrap();
    let app = sandbox.app(App::new("demo").unwrap());
    assert!(app.doctor_and_fix().iter().all(|check| check.level == Level::Ok));
    assert_eq!(fs::read_dir(sandbox.home()).unwrap().count(), 0);
    app.open().unwrap();
    assert!(app.doctor().iter().all(|check| check.level == Level::Ok));
}

#[test]
fn a_bad_location_is_told_once() {
    let sandbox = Sandbox::new().unwrap();
    let app = sandbox.app(App::new("demo").unwrap());
    let homeless = app.clone().with_host(sandbox.host().without_var("HOME")).doctor();
    assert_eq!(homeless.iter().filter(|check| check.id == "documents").count(), 0);
    assert!(faults(homeless, "locations")[0].hint.as_ref().unwrap().contains("HOME"));
    let file = write_env(sandbox.home(), "");
    assert_eq!(
        faults(app.clone().with_data_dir(file).doctor(), "locations")[0].level,
        Level::Error
    );
    let relative = app.with_host(sandbox.host().with_var("DEMO_DATA_DIR", "rel"));
    assert_eq!(faults(relative.doctor(), "locations")[0].level, Level::Warning);
}

#[test]
fn state_in_the_working_directory_is_stray_unless_it_is_in_use() {
    let sandbox = Sandbox::new().unwrap();
    let (app, stray) =
        (sandbox.app(App::preset("openagi").unwrap()), sandbox.cwd().join(".openagi"));
    write_env(&stray, "K=v\n");
    assert_eq!(faults(app.doctor_and_fix(), "stray_state")[0].path.as_ref(), Some(&stray));
    assert_eq!(faults(app.with_data_dir(&stray).doctor(), "stray_state"), []);

    fs::create_dir(sandbox.cwd().join(".foundry")).unwrap();
    fs::write(sandbox.cwd().join(".foundry/project.json"), "{}").unwrap();
    assert_eq!(faults(sandbox.app(App::preset("foundry").unwrap()).doctor(), "stray_state"), []);
}

#[test]
fn a_synced_folder_and_the_wrong_store_are_reported() {
    let sandbox = Sandbox::new().unwrap();
    let app = sandbox.app(App::new("demo").unwrap()).with_data_dir("~/Dropbox (Work)/demo");
    app.init(Some("earth")).unwrap();
    assert_eq!(faults(app.doctor(), "filesystem").len(), 1);
    write_env(app.paths().unwrap().config.path, "DEMO_STORE_ID=mars\n");
    assert_eq!(faults(app.doctor(), "identity")[0].level, Level::Error);
}

#[test]
fn skipped_blocked_shadowed_and_missing_keys_are_reported_without_values() {
    let sandbox = Sandbox::new().unwrap().with_var("SAME", "canary").with_var("HIDDEN", "canary1");
    write_env(sandbox.home(), "SAME=canary\nHIDDEN=canary2\ncanary pasted\n");
    write_env(sandbox.cwd(), "SAME=\nPATH=canary\n");
    let checks = app_with(&sandbox, json!({"required": ["ABSENT"]})).doctor();
    assert!(!format!("{checks:?}").contains("canary"));
    let found: Vec<_> =
        faults(checks, "env").iter().map(|check| (check.level, check.line)).collect();
    let warning = |line| (Level::Warning, Some(line));
    assert_eq!(found, [warning(3), warning(2), warning(2), (Level::Error, None)]);
}

#[cfg(unix)]
#[test]
fn a_fix_makes_secrets_private_but_follows_no_strangers_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new().unwrap();
    let app = sandbox.app(App::preset("omp").unwrap());
    let (data, other) = (app.open().unwrap().dir().to_owned(), sandbox.home().join("other"));
    let paths = [write_env(&data, "K=v\n"), data.join("agent.db"), other.clone(), data];
    for path in &paths[1..3] {
        fs::write(path, "").unwrap();
    }
    symlink(&other, sandbox.cwd().join(".env")).unwrap();
    for path in &paths {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let modes =
        || paths.each_ref().map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
    assert_eq!((faults(app.doctor(), "permissions").len(), modes()), (4, [0o755; 4]));
    assert_eq!(faults(app.doctor_and_fix(), "permissions").len(), 1);
    assert_eq!(modes(), [0o700, 0o700, 0o755, 0o700]);
}
