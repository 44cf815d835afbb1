//! Backups in a file, a folder or S3.

use std::num::NonZeroUsize;

use statekeep::{App, Result};
use statekeep_backup::{Backups, Key, Restore};
use statekeep_protocol::{Arguments, Fields, Reply, reply, unknown, usage};

use crate::session::Session;

pub fn call(session: &Session, verb: &str, request: &Fields) -> Reply {
    let backups = backups(session.app()?, request)?;
    let replace = request.flag("replace")?;
    match verb {
        "create" => reply(&backups.create(&session.open()?.store)?),
        "create_credentials" => reply(&backups.create_credentials(&session.open()?.store)?),
        "list" => reply(&backups.list()?),
        "verify" => reply(&backups.verify()?),
        "restore" if let Some(glob) = request.optional_text("only")? => {
            match request.flag("new_id")? {
                false => reply(&backups.restore_only(&glob, replace)?),
                true => Err(usage("a restore of a part keeps the store's id")),
            }
        }
        "restore" => reply(
            &backups.restore(Restore::new().replace(replace).new_id(request.flag("new_id")?))?,
        ),
        "restore_credentials" => reply(&backups.restore_credentials(replace)?),
        _ => Err(unknown(verb)),
    }
}

fn backups(app: &App, request: &Fields) -> Result<Backups> {
    let mut backups = Backups::at(app, &*request.text("location")?)?;
    if let Some(keep) = request.optional::<NonZeroUsize>("keep", "a whole number, 1 or more")? {
        backups = backups.keep(keep);
    }
    for recipient in request.texts("recipients")? {
        backups = backups.with_key(Key::recipient(&recipient)?);
    }
    if let Some(identity) = request.optional_text("identity")? {
        backups = backups.with_key(Key::identity(&identity)?);
    }
    if let Some(passphrase) = request.optional_text("passphrase")? {
        backups = backups.with_key(Key::passphrase(&passphrase)?);
    }
    Ok(backups)
}
