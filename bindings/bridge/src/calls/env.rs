//! Loading and reading an env.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use statekeep::{App, Candidate, Env, Result, Secret};

use crate::request::{Reply, Request, reply, unknown, usage};
use crate::session::Session;

pub fn call(session: &Session, verb: &str, request: &Request) -> Reply {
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
        "explain" => {
            let (found, reveal) = (env.explain(&request.text("key")?), request.flag("reveal")?);
            let candidates: Vec<_> = found.candidates.iter().map(|it| shown(it, reveal)).collect();
            reply(&json!({"key": found.key, "candidates": candidates, "files": found.files}))
        }
        "files" => reply(&env.files()),
        "warnings" => reply(env.warnings()),
        "check_required" => env.check_required().map(|()| None),
        _ => Err(unknown(verb)),
    }
}

fn load(app: &App, verb: &str, request: &Request) -> Result<Env> {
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

fn shown(candidate: &Candidate, reveal: bool) -> Value {
    let Candidate { layer, status, reason, value, path, line, alias, .. } = candidate;
    let mut shown = json!({
        "layer": layer,
        "status": status,
        "reason": reason,
        "value": if reveal { value.expose() } else { value.masked() },
        "path": path.as_deref().map(|path| path.to_string_lossy()),
        "line": line,
        "alias": alias,
    });
    shown.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
    shown
}
