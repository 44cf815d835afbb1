//! Loading and reading an env.

use std::collections::BTreeMap;

use statekeep::{App, Env, Result, Secret};
use statekeep_protocol::replies::Explanation;
use statekeep_protocol::{Arguments, Fields, Reply, reply, unknown, usage};

use crate::session::Session;

pub fn call(session: &Session, verb: &str, request: &Fields) -> Reply {
    if matches!(verb, "load" | "parse") {
        let env = load(session.app()?, verb, request)?;
        session.env.get_or_init(|| env);
        return Ok(None);
    }
    let env = session.env.get().ok_or_else(|| usage("the env is not loaded"))?;
    let exposed = |value: Option<Secret>| value.map_or(Ok(None), |value| reply(value.expose()));
    match verb {
        "get" => exposed(env.get(&request.text("key")?)),
        "pick" => exposed(env.pick(&request.texts("keys")?)),
        "require" => exposed(Some(env.require(&request.texts("keys")?)?)),
        "flag" => reply(&env.flag(&request.text("key")?, request.flag("default")?)),
        "layer_of" => env.layer_of(&request.text("key")?).map_or(Ok(None), reply),
        "values" => values(env, |_| true),
        "from_files" => values(env, |key| env.layer_of(key) != Some("process")),
        "explain" => reply(&Explanation::of(env, &request.text("key")?, request.flag("reveal")?)),
        "files" => reply(&env.files()),
        "warnings" => reply(env.warnings()),
        "check_required" => env.check_required().map(|()| None),
        _ => Err(unknown(verb)),
    }
}

fn load(app: &App, verb: &str, request: &Fields) -> Result<Env> {
    let mut loader = request.texts("files")?.into_iter().fold(app.env_loader(), |it, f| it.file(f));
    if request.flag("expand")? {
        loader = loader.expand();
    }
    if request.flag("override")? {
        loader = loader.process_last();
    }
    if request.optional_flag("project")? == Some(false) {
        loader = loader.without_project();
    }
    match verb {
        "parse" => loader.parse(request.text("text")?.as_bytes(), None),
        _ => loader.load(),
    }
}

fn values(env: &Env, is_wanted: impl Fn(&str) -> bool) -> Reply {
    let keys = env.keys().into_iter().filter(|key| is_wanted(key));
    let values = keys.filter_map(|key| Some((key, env.get(key)?.expose().to_owned())));
    reply(&values.collect::<BTreeMap<_, _>>())
}
