//! Files that the host reads and encodes itself, as the Node package's drop-ins do.

use std::path::Path;

use statekeep::App;
use statekeep_protocol::{Arguments, Fields, Reply, unknown};

use super::file::decode;
use crate::caller;

pub fn call(app: &App, verb: &str, request: &Fields) -> Reply {
    let path = request.text("path")?;
    let path = Path::new(&*path);
    let ask = |question| caller::ask(question, None).map(drop);
    match verb {
        "lock" => app.lock_standalone(path, || ask("scope:"))?,
        "replace" => {
            let bytes = decode(request.text("base64")?.into())?;
            app.replace_standalone(path, &bytes, request.flag("private")?, || ask("check:"))?;
        }
        _ => return Err(unknown(verb)),
    }
    Ok(None)
}
