//! What needs no open store.

use serde_json::json;
use statekeep::{Document, EnvTarget, Result, Store};
use statekeep_protocol::replies::Checks;
use statekeep_protocol::{Arguments, Fields, Json, Reply, reply, unknown, usage};

use crate::session::{Session, Standalone};

pub fn call(session: &Session, verb: &str, request: &Fields) -> Reply {
    if verb == "describe" {
        session.describe(request)?;
    }
    let app = session.app()?;
    match verb {
        "describe" => reply(app.name()),
        "paths" => reply(&app.paths()?),
        "open" => keep(session, app.open()?),
        "inspect" => keep(session, app.inspect()?),
        "init" => keep(session, app.init(request.optional_text("id")?.as_deref())?),
        "standalone" => keep_standalone(session, app.standalone(&*request.text("path")?)?),
        "doctor" => reply(&Checks::of(app, request.flag("fix")?).checks),
        "set_env" => reply(&app.set_env(
            &target(request)?,
            &request.text("key")?,
            &request.text("value")?,
        )?),
        "unset_env" => reply(&app.unset_env(&target(request)?, &request.text("key")?)?),
        "trust" => reply(&app.trust(&*request.text("folder")?)?),
        "untrust" => reply(&app.untrust(&*request.text("folder")?)?),
        _ => Err(unknown(verb)),
    }
}

/// By `real_dir` the host knows two handles on one store.
fn keep(session: &Session, store: Store) -> Reply {
    let dir = store.dir();
    let real_dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
    let opened = json!({"dir": dir.to_string_lossy(), "real_dir": real_dir.to_string_lossy()});
    session.set_store(Some(store));
    reply(&opened)
}

/// The files of one folder share a lock, so the host orders their writes as it does a store's.
fn keep_standalone(session: &Session, document: Document<Json>) -> Reply {
    let file = document.path().canonicalize().unwrap_or_else(|_| document.path().to_owned());
    let dir = file.parent().unwrap_or(&file);
    let real_dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
    let real_dir = format!("standalone:{}", real_dir.display());
    let opened = json!({"dir": dir.to_string_lossy(), "real_dir": real_dir});
    session.set_notifier(Some(session.app()?.notifier_of(Vec::new())));
    session.standalone.get_or_init(|| Standalone { document, watches: Default::default() });
    reply(&opened)
}

fn target(request: &Fields) -> Result<EnvTarget> {
    match (request.optional_text("layer")?, request.optional_text("file")?) {
        (None, None) => Ok(EnvTarget::Default),
        (Some(layer), None) => Ok(EnvTarget::Layer(layer.into())),
        (None, Some(file)) => Ok(EnvTarget::File((*file).into())),
        (Some(_), Some(_)) => Err(usage("give a layer or a file, not both")),
    }
}
