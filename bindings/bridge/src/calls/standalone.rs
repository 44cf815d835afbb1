//! Files that the host reads and encodes itself, as the Node package's drop-ins do.

use std::path::Path;

use statekeep_protocol::{Arguments, Fields, Reply, unknown};

use super::file::decode;
use crate::caller;
use crate::session::Session;

pub fn call(session: &Session, verb: &str, request: &Fields) -> Reply {
    let (app, path) = (session.app()?, request.text("path")?);
    let path = Path::new(&*path);
    let ask = |question| caller::ask(question, None).map(drop);
    match verb {
        "watch" => session.set_notifier(Some(app.notifier_of(vec![path.to_owned()]))),
        "lock" => app.lock_standalone(path, || ask("scope:"))?,
        "replace" => {
            let bytes = decode(request.text("base64")?.into())?;
            app.replace_standalone(path, &bytes, request.flag("private")?, || ask("check:"))?;
        }
        _ => return Err(unknown(verb)),
    }
    Ok(None)
}
