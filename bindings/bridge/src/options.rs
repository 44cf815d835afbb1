//! From the host's description of an app to an `App`.

use std::collections::BTreeMap;

use serde::Deserialize;
use statekeep::{App, Host, Result};
use statekeep_protocol::{Arguments, Fields, usage};

use crate::caller;

/// A function that the host took out of the manifest. Without a step, it is a validator.
#[derive(Deserialize)]
struct Function {
    name: String,
    step: Option<usize>,
}

pub fn app(options: &Fields) -> Result<App> {
    let described = options.value("app")?.get();
    let mut app = match described.as_bytes().first() {
        Some(b'{') => App::from_manifest(described).map_err(without_position)?,
        Some(b'"') => App::load(&*options.text("app")?)?,
        Some(b'n') if options.optional_text("dir")?.is_some() => App::unnamed(),
        _ => {
            return Err(usage("an app is a manifest, a name, or a manifest's path")
                .with_hint("to go by a store's own copy of its manifest, give only its dir"));
        }
    };
    app = app.with_host(host(options)?);
    if let Some(dir) = options.optional_text("dir")? {
        app = app.with_data_dir(&*dir);
    }
    if let Some(dir) = options.optional_text("config_dir")? {
        app = app.with_config_dir(&*dir);
    }
    if let Some(timeout) = options.duration("lock_timeout")? {
        app = app.with_lock_timeout(timeout);
    }
    if options.flag("service")? {
        app = app.service_mode();
    }
    let functions: Option<Vec<Function>> = options.optional("functions", "a list")?;
    for (index, Function { name, step }) in functions.into_iter().flatten().enumerate() {
        app = match step {
            Some(step) => app.with_migration(&name, step, move |it| caller::migrate(index, it))?,
            None => app.with_validator(&name, move |value| caller::validate(index, value)),
        };
    }
    Ok(statekeep_agents::attach(app))
}

/// The line and column would be those of text that the user never saw.
fn without_position(error: statekeep::Error) -> statekeep::Error {
    let plain = statekeep::Error::new(error.code(), error.message());
    let plain = plain.with_issues(error.issues().to_vec());
    error.hint().into_iter().fold(plain, |plain, hint| plain.with_hint(hint))
}

/// The variables are given for a sandbox, and by Node, where each `Worker` has its own.
fn host(options: &Fields) -> Result<Host> {
    let mut host = match options.optional_text("sandbox")? {
        Some(cwd) => Host::empty().with_cwd(&*cwd),
        None => Host::current(),
    };
    host = host.on_wait(caller::may_wait_on);
    let variables: Option<BTreeMap<String, String>> = options.optional("variables", "strings")?;
    let Some(variables) = variables else { return Ok(host) };
    for (key, _) in std::env::vars_os() {
        if key.to_str().is_some_and(|key| !variables.contains_key(key)) {
            host = host.without_var(key);
        }
    }
    for (key, value) in variables {
        // Node mangles a value that is not UTF-8, where the process still has its bytes.
        if host.var(&key).is_none_or(|own| own.to_string_lossy() != value) {
            host = host.with_var(key, value);
        }
    }
    Ok(host)
}
