//! Setting and unsetting keys.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use statekeep::EnvTarget::{self, Default as Own};
use statekeep::{Code, Sandbox};

use crate::env_grammar::{awkward_file, values};
use crate::env_layers::{app_with, write_env};

#[test]
fn an_edit_leaves_every_other_byte() {
    // The file, the new value of K or none to unset it, and the file afterwards.
    let rows: &[(&[u8], Option<&str>, &[u8])] = &[
        (b"# c\r\nexport K = 1 # one\r\nB=2", Some("9"), b"# c\r\nexport K = 9 # one\r\nB=2"),
        (b"A=1\r\nB=2", Some("a\nb"), b"A=1\r\nB=2\r\nK='a\r\nb'\r\n"),
        (b"K=1\nK=\"x\ny\" # c\n", Some("2"), b"K=1\nK=2 # c\n"),
        (b"K= # fill in\n", Some("v"), b"K=v # fill in\n"),
        (b"K=\"v\"#x\n", Some("w"), b"K='w'#x\n"),
        (b"K: v\n", Some("a b"), b"K: 'a b'\n"),
        (b"K='v'\n", Some("v"), b"K='v'\n"),
        (b"OLD_K=1\nK=2\n", Some("3"), b"OLD_K=3\nK=2\n"),
        (b"", Some("it's $A\n"), b"K=\"it's \\$A\\n\"\n"),
        (b"", Some("a\nB=c"), b"K=\"a\\nB=c\"\n"),
        (b"# \xF1\nA=\xE9\n", Some("v"), b"# \xF1\nA=\xE9\nK=v\n"),
        (b"\xFF\xFEA\0=\x001\0", Some("2"), b"\xFF\xFEA\0=\x001\0\n\0K\0=\x002\0\n\0"),
        (b"\xEF\xBB\xBFK=1\n# c\nOLD_K=1\nK='a\nb'\nB=2\n K=3", None, b"\xEF\xBB\xBF# c\nB=2\n"),
    ];
    let sandbox = Sandbox::new().unwrap();
    let app = app_with(&sandbox, json!({"aliases": {"OLD_": ""}}));
    for &(before, value, after) in rows {
        let path = write_env(sandbox.home(), before);
        let edited =
            value.map_or_else(|| app.unset_env(&Own, "K"), |value| app.set_env(&Own, "K", value));
        assert_eq!(
            fs::read(&path).unwrap().escape_ascii().to_string(),
            after.escape_ascii().to_string()
        );
        assert_eq!(edited.unwrap().changed, before != after);
    }
}

#[test]
fn where_the_first_duplicate_counts_that_one_is_changed() {
    let sandbox = Sandbox::new().unwrap();
    let app = app_with(&sandbox, json!({"duplicates": "first", "grammar": "simple"}));
    let path = write_env(sandbox.home(), "K = 1 #x\nK=2\n");
    app.set_env(&Own, "K", "a \"b\"'s").unwrap();
    assert_eq!(fs::read_to_string(path).unwrap(), "K = 'a \"b\"'s'\nK=2\n");
    assert_eq!(app.set_env(&Own, "K", "a\nb").unwrap_err().code(), Code::Invalid);
}

#[test]
fn a_refused_or_idle_edit_writes_nothing() {
    let sandbox = Sandbox::new().unwrap();
    let config = sandbox.home().join("new");
    let app = app_with(&sandbox, json!({})).with_config_dir(&config);
    let layer = |name: &str| EnvTarget::Layer(name.into());
    for (target, key, value) in [
        (Own, "A=canary", "v"),
        (Own, "", "v"),
        (Own, "K", "canary\0"),
        (layer("process"), "K", "v"),
        (layer("projet"), "K", "v"),
    ] {
        let error = app.set_env(&target, key, value).unwrap_err();
        assert!(error.code() == Code::Invalid && !format!("{error:?}").contains("canary"));
    }
    assert!(!app.unset_env(&Own, "K").unwrap().changed && !config.exists());

    // Without the line of K, the quote of A would close on the last line, and swallow B.
    let tangled = "A=\"open\nK=\"v\"\nB=27\"\n";
    let path = write_env(&config, tangled);
    assert_eq!(app.unset_env(&Own, "K").unwrap_err().code(), Code::Invalid);
    assert_eq!(fs::read_to_string(path).unwrap(), tangled);
}

#[test]
fn a_value_that_the_app_will_not_see_is_warned_of() {
    let sandbox = Sandbox::new().unwrap().with_var("HIGH", "1");
    let (app, project) = (app_with(&sandbox, json!({})), EnvTarget::Layer("project".into()));
    for (target, key) in [(&Own, "SEEN"), (&Own, "HIGH"), (&project, "SEEN"), (&project, "PATH")] {
        app.set_env(target, key, "v").unwrap();
    }
    let codes: Vec<_> = sandbox.warnings().iter().map(|warning| warning.code).collect();
    assert_eq!(codes, ["shadowed", "shadowed", "blocked"]);
    assert_eq!(fs::read_dir(sandbox.cwd()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn links_and_modes_stay_but_a_strangers_link_is_not_followed() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new().unwrap();
    let (app, project) = (app_with(&sandbox, json!({})), EnvTarget::Layer("project".into()));
    let target = write_env(sandbox.home().join("elsewhere"), "A=1\n");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, sandbox.cwd().join(".env")).unwrap();
    for way in [&project, &EnvTarget::File(".env".into())] {
        assert_eq!(app.set_env(way, "K", "v").unwrap_err().code(), Code::Invalid);
    }
    app.trust(".").unwrap();
    assert!(app.set_env(&project, "K", "v").unwrap().path.is_symlink());
    assert_eq!(fs::read_to_string(&target).unwrap(), "A=1\nK=v\n");
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&target), mode(&app.set_env(&Own, "K", "v").unwrap().path)), (0o640, 0o600));
}

#[test]
fn no_edit_is_lost_between_threads() {
    let sandbox = Sandbox::new().unwrap();
    let app = &app_with(&sandbox, json!({})).with_config_dir(sandbox.home().join("a/b"));
    std::thread::scope(|scope| {
        for writer in 0..4 {
            scope.spawn(move || {
                for n in 0..10 {
                    app.set_env(&Own, &format!("K{writer}_{n}"), "v").unwrap();
                }
            });
        }
    });
    assert_eq!(app.env().unwrap().keys().len(), 40);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_value_that_is_accepted_comes_back_and_no_other_changes(
        file in awkward_file(),
        value in awkward_file(),
        simple: bool,
    ) {
        let value = String::from_utf8_lossy(&value).replace('\0', "");
        let sandbox = Sandbox::new().unwrap();
        let app = app_with(&sandbox, json!({"grammar": if simple { "simple" } else { "standard" }, "expand": true}));
        let path = write_env(sandbox.home(), &file);
        let before = app.env().unwrap();
        let mut expected = values(&before);
        if app.set_env(&Own, "K", &value).is_err() {
            prop_assert!(!before.warnings().is_empty() || simple && value.contains(['\r', '\n']));
            prop_assert_eq!(fs::read(path).unwrap(), file);
            return Ok(());
        }
        expected.insert("K".into(), value);
        prop_assert_eq!(&values(&app.env().unwrap()), &expected);
        if app.unset_env(&Own, "K").is_ok() {
            expected.remove("K");
        }
        prop_assert_eq!(values(&app.env().unwrap()), expected);
    }
}
