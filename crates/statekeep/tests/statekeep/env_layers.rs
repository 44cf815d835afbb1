//! Layers, guards and trust.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use statekeep::CandidateStatus::{Blank, Blocked, Shadowed, Used};
use statekeep::manifest::Manifest;
use statekeep::{App, CandidateStatus, Code, Env, Sandbox};

/// An app with these `env` options, whose config directory is the home.
pub fn app_with(sandbox: &Sandbox, options: Value) -> App {
    sandbox.app(Manifest::new("demo").env(options).build().unwrap()).with_config_dir(sandbox.home())
}

pub fn write_env(folder: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.as_ref().join(".env");
    fs::create_dir_all(folder).unwrap();
    fs::write(&path, content).unwrap();
    path
}

fn sandbox_with(own: &str, project: &str) -> Sandbox {
    let sandbox = Sandbox::new().unwrap();
    write_env(sandbox.home(), own);
    write_env(sandbox.cwd(), project);
    sandbox
}

fn get(env: &Env, key: &str) -> Option<String> {
    env.get(key).map(|value| value.expose().to_owned())
}

fn statuses(env: &Env, key: &str) -> Vec<CandidateStatus> {
    env.explain(key).candidates.iter().map(|candidate| candidate.status).collect()
}

fn project_first() -> Value {
    json!([
        {"name": "process"},
        {"name": "project", "file": "{cwd}/.env", "guarded": true},
        {"name": "config", "file": "{config}/.env", "edit": true},
    ])
}

// Fault 28: a project's `.env` has `KEY=` or lacks `KEY`.
#[test]
fn a_sample_line_in_the_project_does_not_hide_the_users_key() {
    for project in ["KEY=\n", "KEY='  '\n", "OTHER=1\n"] {
        let sandbox = sandbox_with("KEY=real\n", project);
        for app in
            [app_with(&sandbox, json!({})), app_with(&sandbox, json!({"layers": project_first()}))]
        {
            assert_eq!(get(&app.env().unwrap(), "KEY").unwrap(), "real");
        }
    }
}

#[test]
fn a_blank_gives_way_or_wins_as_the_manifest_says() {
    let sandbox = sandbox_with("K=own\nK=last\nE=\n", "K=project\nE=\n").with_var("K", "");
    let skip = app_with(&sandbox, json!({})).env().unwrap();
    assert_eq!(
        (get(&skip, "K").unwrap(), get(&skip, "E").unwrap()),
        ("last".into(), String::new())
    );
    assert_eq!(statuses(&skip, "K"), [Blank, Used, Shadowed, Shadowed]);
    let keep = app_with(&sandbox, json!({"blank": "keep"})).env().unwrap();
    assert_eq!(keep.layer_of("K"), Some("process"));
    assert!(keep.require(&["K"]).unwrap_err().message().contains("blank in the process layer"));
}

#[test]
fn the_hint_for_a_missing_key_names_the_app_as_a_shell_needs_it() {
    let sandbox = sandbox_with("", "");
    for (name, command) in [
        ("statekeep", "`statekeep env set K`"),
        ("my-app", "`statekeep --app my-app env set K`"),
        ("Al's App", r"`statekeep --app='Al'\''s App' env set K`"),
    ] {
        let app = sandbox.app(statekeep::App::new(name).unwrap());
        let error = app.env().unwrap().require(&["K"]).unwrap_err();
        assert!(error.hint().unwrap().contains(command), "{error:?}");
    }
}

#[test]
fn pick_flag_and_typed_getters() {
    let sandbox = sandbox_with("E=\nT=' t '\nON=Yes\nOFF=2\nPORT=80\nBAD=canary\n", "");
    let env = app_with(&sandbox, json!({})).env().unwrap();
    assert_eq!(env.pick(&["ABSENT", "E", "T", "ON"]).unwrap().expose(), "t");
    assert_eq!(
        [env.flag("ON", false), env.flag("OFF", true), env.flag("E", true)],
        [true, false, true]
    );
    assert_eq!(
        (env.parsed::<u16>("PORT").unwrap(), env.parsed::<u16>("E").unwrap()),
        (Some(80), None)
    );
    let error = env.parsed::<u16>("BAD").unwrap_err();
    assert_eq!((error.path(), error.line()), (Some(&*sandbox.home().join(".env")), Some(6)));
    assert!(error.message().contains("u16") && !format!("{error:?}").contains("canary"));
}

#[test]
fn aliases_go_one_way_within_each_file_and_not_in_the_process() {
    let sandbox =
        sandbox_with("OLD_A=old\nNEW_A=new\nNEW_B=own\n", "OLD_B=project\n").with_var("OLD_C", "1");
    let env = app_with(&sandbox, json!({"aliases": {"OLD_": "NEW_"}})).env().unwrap();
    let found =
        ["NEW_A", "OLD_A", "NEW_B", "OLD_B", "NEW_C"].map(|key| get(&env, key).unwrap_or_default());
    assert_eq!(found, ["old", "old", "own", "project", ""]);
    assert_eq!(env.explain("NEW_A").candidates[0].alias.as_deref(), Some("OLD_A"));
}

#[test]
fn a_reference_looks_higher_then_earlier_then_lower() {
    let own = "H=own\nE=own\nK=${H} ${E} ${L} ${LATE}\nLATE=own\nP=${P}:own\n";
    let sandbox = sandbox_with(own, "E=low\nL=${E}!\nLATE=low\nP=${P}:low\n").with_var("H", "high");
    let layers = json!([
        {"name": "process"}, {"name": "own", "file": "{home}/.env"}, {"name": "low", "file": "{cwd}/.env"},
    ]);
    let env = app_with(&sandbox, json!({"expand": true, "layers": layers})).env().unwrap();
    assert_eq!(get(&env, "K").unwrap(), "high own own! low");
    assert_eq!(get(&env, "P").unwrap(), ":low:own");
}

#[test]
fn a_long_chain_of_references_needs_no_deep_stack() {
    let chain: String = (1..20_000).map(|n| format!("A{n}=${{A{}}}\n", n - 1)).collect();
    let sandbox = sandbox_with("K=${A19999}\n", &format!("A0=end\n{chain}"));
    assert_eq!(
        get(&app_with(&sandbox, json!({"expand": true})).env().unwrap(), "K").unwrap(),
        "end"
    );
}

#[test]
fn required_keys_are_reported_and_do_not_stop_loading() {
    let sandbox = sandbox_with("A=${NOPE:?}\nB=${NOPE:?}\nC=\n", "").with_var("B", "1");
    let env = app_with(&sandbox, json!({"expand": true, "required": ["B", "C"]})).env().unwrap();
    let unmet: Vec<_> =
        env.unmet_requirements().iter().map(|it| it.message()[..1].to_owned()).collect();
    assert_eq!(unmet, ["A", "C"]);
    assert_eq!(env.check_required().unwrap_err().code(), Code::Invalid);
}

#[test]
fn a_guard_holds_in_any_case_and_under_any_alias_until_the_folder_is_trusted() {
    let keys = [
        "LD_PRELOAD",
        "path",
        "Node_Options",
        "npm_config_registry",
        "GIT_CONFIG_COUNT",
        "https_proxy",
        "X_SHELL_PREFIX",
        "REQUESTS_CA_BUNDLE",
        "XDG_DATA_HOME",
        "DEMO_DATA_DIR",
        "DEMO_STORE_ID",
        "OLD_CONFIG_DIR",
        "old_data_dir",
    ];
    let sandbox = sandbox_with("", &(keys.map(|key| format!("{key}=x\n")).concat() + "PORT=1\n"));
    let app = app_with(&sandbox, json!({"aliases": {"OLD_": "DEMO_"}}));
    let env = app.env().unwrap();
    assert_eq!((env.keys(), statuses(&env, "path")), (vec!["PORT"], vec![Blocked]));
    assert_eq!(sandbox.warnings().len(), keys.len());
    assert!(
        env.warnings()
            .iter()
            .all(|it| it.code == "blocked" && it.hint.as_ref().unwrap().contains("env trust"))
    );

    app.trust(sandbox.cwd().parent().unwrap()).unwrap();
    assert_eq!(app.env().unwrap().keys(), ["PORT"]);
    assert!(app.trust(".").unwrap().changed && !app.trust(sandbox.cwd()).unwrap().changed);
    assert_eq!(get(&app.env().unwrap(), "LD_PRELOAD").unwrap(), "x");
    assert!(app.env_loader().without_project().load().unwrap().keys().is_empty());
    assert!(app.untrust(".").unwrap().changed);
    assert_eq!(app.env().unwrap().keys(), ["PORT"]);
}

#[test]
fn an_endpoint_is_blocked_only_when_the_users_own_key_would_go_there() {
    for (project, blocked) in [
        ("ACME_BASE_URL=x", true),
        ("acme_v2_endpoint=x", true),
        ("SHELL2_API_URL=x", true),
        ("ACME_API_KEY=\nACME_BASE_URL=x", true),
        ("ACME_API_KEY=${NOPE:-}\nACME_BASE_URL=x", true),
        ("ACME_TOKEN=theirs\nACME_BASE_URL=x", true),
        ("ACME_API_KEY=theirs\nACME_BASE_URL=x", false),
        ("ACMEX_BASE_URL=x", false),
    ] {
        let sandbox = sandbox_with("ACME_API_KEY=mine\n", project).with_var("SHELL2_TOKEN", "mine");
        let env =
            app_with(&sandbox, json!({"layers": project_first(), "expand": true})).env().unwrap();
        assert_eq!(env.warnings().iter().any(|it| it.code == "blocked"), blocked, "{project}");
    }
}

#[test]
fn references_carry_nothing_across_a_guard_that_it_would_stop() {
    let own = "TOKEN=mine\nNODE_OPTIONS=${EXTRA:-none}\nSEEN=${PATH:-none} ${EXTRA}\n";
    let sandbox = sandbox_with(own, "PATH=bad\nEXTRA=theirs\nURL=${TOKEN}${HOME}/${EXTRA}\n");
    let env = app_with(&sandbox, json!({"expand": true})).env().unwrap();
    let found = ["URL", "NODE_OPTIONS", "SEEN"].map(|key| get(&env, key).unwrap());
    assert_eq!(found, ["/theirs", "none", "none theirs"]);
}

#[test]
fn a_layer_with_an_allow_list_takes_nothing_else() {
    let sandbox = sandbox_with("", "APP_A=1\nAPP_CA_BUNDLE=x\nOTHER=2\n");
    let layers =
        json!([{"name": "project", "file": "{cwd}/.env", "guarded": true, "allow": ["APP_*"]}]);
    let app = app_with(&sandbox, json!({"layers": layers}));
    assert_eq!(app.env().unwrap().keys(), ["APP_A"]);
    app.trust(".").unwrap();
    assert_eq!(app.env().unwrap().keys(), ["APP_A", "APP_CA_BUNDLE"]);
}

#[test]
fn a_file_that_two_layers_name_is_read_once_and_guarded_only_if_both_are() {
    let sandbox = sandbox_with("EDITOR=vi\nbad line\n", "");
    let app = App::preset("omp").unwrap().with_host(sandbox.host().with_cwd(sandbox.home()));
    let env = app.env().unwrap();
    assert_eq!((env.layer_of("EDITOR"), statuses(&env, "EDITOR")), (Some("project"), vec![Used]));
    let files: Vec<_> =
        env.files().into_iter().map(|it| (it.layer, it.exists, it.skipped.len())).collect();
    assert_eq!(
        files,
        [("project".into(), true, 1), ("agent".into(), false, 0), ("config".into(), false, 0)]
    );
}

#[test]
fn named_files_replace_the_apps_and_are_not_guarded() {
    let sandbox = sandbox_with("OWN=1\n", "PATH=p\nK=file\n").with_var("K", "process");
    let app = app_with(&sandbox, json!({}));
    let env = app.env_loader().file(".env").load().unwrap();
    assert_eq!((env.keys(), get(&env, "K").unwrap()), (vec!["K", "PATH"], "process".into()));
    assert_eq!(
        get(&app.env_loader().file(".env").process_last().load().unwrap(), "K").unwrap(),
        "file"
    );
    assert_eq!(app.env_loader().file("absent").load().unwrap_err().code(), Code::NotFound);
}

#[test]
fn a_directory_is_passed_over_and_an_oversized_file_is_an_error() {
    let sandbox = Sandbox::new().unwrap();
    fs::create_dir(sandbox.cwd().join(".env")).unwrap();
    let app = app_with(&sandbox, json!({}));
    assert!(app.env().unwrap().warnings().is_empty());
    let path = write_env(sandbox.home(), vec![b'#'; (4 << 20) + 1]);
    let error = app.env().unwrap_err();
    assert_eq!((error.code(), error.path()), (Code::TooLarge, Some(&*path)));
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_once_and_not_through_a_strangers_link() {
    let sandbox = Sandbox::new().unwrap();
    let pipe = sandbox.home().join(".env");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::os::unix::fs::symlink(&pipe, sandbox.cwd().join(".env")).unwrap();
    let env = sandbox.app(App::preset("openagi").unwrap()).env().unwrap();
    assert_eq!(env.warnings()[0].code, "blocked");

    let writer = std::thread::spawn(move || fs::write(pipe, "K=piped\n").unwrap());
    let app = app_with(&sandbox, json!({}));
    for _ in 0..2 {
        assert_eq!(get(&app.env().unwrap(), "K").unwrap(), "piped");
    }
    writer.join().unwrap();
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_read_is_an_error() {
    let sandbox = Sandbox::new().unwrap();
    std::os::unix::fs::symlink(".env", sandbox.home().join(".env")).unwrap();
    assert_eq!(app_with(&sandbox, json!({})).env().unwrap_err().code(), Code::Io);
}
