//! Where an app's directories are.

use std::path::PathBuf;

use statekeep::{App, Code, DirSource, Host, Platform, Sandbox};

use crate::env_layers::write_env;

fn dirs(app: &str, host: Host) -> [PathBuf; 2] {
    let paths = App::load(app).unwrap().with_host(host).on_warning(|_| {}).paths().unwrap();
    [paths.data.path, paths.config.path]
}

#[test]
fn each_preset_and_platform_has_its_defaults() {
    use Platform::{Linux, MacOs, Windows};
    let sandbox = Sandbox::new().unwrap();
    for (app, platform, expected) in [
        ("my-app", Linux, [".local/share/my-app", ".config/my-app"]),
        ("my-app", MacOs, [".local/share/my-app", ".config/my-app"]),
        ("my-app", Windows, ["AppData/Local/my-app", "AppData/Roaming/my-app"]),
        ("openagi", Windows, [".openagi", ".openagi"]),
        ("omp", Linux, [".omp/agent", ".omp"]),
        ("blackbox", Linux, [".local/share/blackbox", ".config/blackbox"]),
        ("foundry", Linux, [".config/foundry/foundry", ".config/foundry"]),
        ("foundry", MacOs, ["Library/Application Support/foundry/foundry", ".config/foundry"]),
        ("foundry", Windows, ["AppData/Roaming/foundry/foundry", "AppData/Roaming/foundry"]),
    ] {
        let found = dirs(app, sandbox.host().with_platform(platform));
        assert_eq!(found, expected.map(|rest| sandbox.home().join(rest)), "{app} on {platform:?}");
    }
}

#[test]
fn variables_move_the_directories() {
    let sandbox = Sandbox::new().unwrap();
    let (home, cwd) = (sandbox.home(), sandbox.cwd());
    let (host, usual) =
        (sandbox.host().with_platform(Platform::Linux), home.join(".local/share/my-app"));
    let absolute = format!(" {}/x/ \n", cwd.display());
    for (app, variable, value, data) in [
        ("my-app", "MY_APP_DATA_DIR", &*absolute, cwd.join("x")),
        ("my-app", "MY_APP_DATA_DIR", "./rel", cwd.join("rel")),
        ("my-app", "MY_APP_DATA_DIR", "  ", usual.clone()),
        ("my-app", "XDG_DATA_HOME", &absolute, cwd.join("x/my-app")),
        ("my-app", "XDG_DATA_HOME", "rel", usual),
        ("omp", "PI_CONFIG_DIR", ".pi", home.join(".pi/agent")),
    ] {
        assert_eq!(
            dirs(app, host.clone().with_var(variable, value))[0],
            data,
            "{variable}={value}"
        );
    }
    let windows = host.with_platform(Platform::Windows).with_var("LocalAppData", cwd);
    assert_eq!(dirs("a", windows)[0], cwd.join("a"));
}

// Fault 27: `APP_DATA_DIR='~/s'`, and no `HOME` under systemd.
#[test]
fn a_tilde_is_expanded_and_a_path_is_never_relative() {
    let sandbox = Sandbox::new().unwrap();
    let (home, host) = (sandbox.home(), sandbox.host().with_var("APP_DATA_DIR", "~/s"));
    assert_eq!(dirs("app", host.clone())[0], home.join("s"));
    for homeless in [
        host.clone().without_var("HOME"),
        host.clone().with_var("HOME", ""),
        host.with_var("HOME", "."),
    ] {
        assert_eq!(dirs("app", homeless.clone().with_account_home(home))[0], home.join("s"));
        let app = App::new("app").unwrap().with_host(homeless.without_var("APP_DATA_DIR"));
        let error = app.paths().unwrap_err();
        assert!(error.code() == Code::Invalid && error.hint().unwrap().contains("APP_DATA_DIR"));
        assert!(
            app.with_data_dir("d").with_config_dir("c").paths().unwrap().data.path.is_absolute()
        );
    }
}

#[test]
fn a_relative_variable_is_warned_of_once_and_an_option_outranks_it() {
    let sandbox = Sandbox::new().unwrap().with_var("A_DATA_DIR", "rel");
    let app = sandbox.app(App::new("a").unwrap());
    assert_eq!(app.paths().unwrap(), app.clone().paths().unwrap());
    assert_eq!(app.clone().with_data_dir("opt").paths().unwrap().data.source, DirSource::Option);
    assert_eq!(sandbox.warnings().iter().map(|it| it.code).collect::<Vec<_>>(), ["relative_dir"]);
    assert_eq!(app.with_data_dir("").paths().unwrap_err().code(), Code::Invalid);
}

#[test]
fn a_service_must_be_told_its_config_directory() {
    let sandbox = Sandbox::new().unwrap();
    let app = sandbox.app(App::new("a").unwrap()).service_mode();
    assert!(app.paths().unwrap_err().message().contains("A_CONFIG_DIR"));
    let told = app.with_host(sandbox.host().with_var("A_CONFIG_DIR", sandbox.cwd()));
    assert_eq!(told.paths().unwrap().config.path, sandbox.cwd());
}

#[test]
fn a_peeked_directory_is_guarded_and_cannot_vouch_for_itself() {
    let sandbox = Sandbox::new().unwrap();
    let theirs = sandbox.cwd().join("d");
    let peeked = write_env(
        sandbox.cwd(),
        format!("OPENAGI_DATA_DIR={}\nOPENAGI_CONFIG_DIR=x\n", theirs.display()),
    );
    write_env(&theirs, "NODE_OPTIONS=--inspect\n");
    let fresh = || sandbox.app(App::preset("openagi").unwrap());
    fresh().with_data_dir(&theirs).trust(".").unwrap();

    let paths = fresh().paths().unwrap();
    assert_eq!(
        (&paths.data.path, paths.data.source, &paths.config.path),
        (&theirs, DirSource::Peek, &theirs)
    );
    assert_eq!(sandbox.warnings()[0].path, Some(peeked));
    assert!(fresh().env().unwrap().get("NODE_OPTIONS").is_none());

    fresh().trust(".").unwrap();
    let warned = sandbox.warnings().len();
    assert!(fresh().env().unwrap().get("NODE_OPTIONS").is_some());
    assert_eq!(sandbox.warnings().len(), warned);
}

#[test]
fn without_peek_no_file_moves_a_directory() {
    let sandbox = Sandbox::new().unwrap();
    let before = dirs("a", sandbox.host());
    for folder in [sandbox.cwd(), &before[1]] {
        write_env(folder, "A_DATA_DIR=/elsewhere\n");
    }
    assert_eq!(dirs("a", sandbox.host()), before);
}
