//! The store's remote.

use std::sync::LazyLock;
use std::time::Duration;

use statekeep::{App, Result};
use statekeep_backup::remote::{Moment, Prune, Remote, Watcher};
use statekeep_backup::{Key, Restore};
use statekeep_protocol::requests::remote;
use statekeep_protocol::{Arguments, Fields, Reply, reply, usage};

use crate::session::{Session, Table};

/// They belong to no session, so that pushing does not end in silence when one is collected.
static WATCHERS: LazyLock<Table<Watcher>> = LazyLock::new(Table::default);

pub fn call(session: &Session, verb: &str, request: &Fields) -> Reply {
    if verb == "stop" {
        return reply(&WATCHERS.take(request)?.map(Watcher::stop).transpose()?.flatten());
    }
    let app = session.app()?;
    let remote = remote_of(app, request)?;
    match verb {
        "add" if request.flag("two_way")? => reply(&remote.add_two_way()?),
        "add" => reply(&remote.add()?),
        "remove" => remote.remove().map(|_| None),
        "takeover" => reply(&remote.takeover()?),
        "watch" => {
            let usual = Duration::from_secs(if remote.is_two_way()? { 30 } else { 1 });
            WATCHERS.add(remote.watch(request.duration("every")?.unwrap_or(usual))?)
        }
        "restore" => {
            let (point, at) = (request.optional_text("point")?, request.optional_text("at")?);
            let options = Restore::new().replace(request.flag("replace")?);
            let moment = Moment::of(point.as_deref(), at.as_deref())?;
            match (request.optional_text("only")?, request.flag("new_id")?) {
                (None, new_id) => reply(&remote.restore(moment, options.new_id(new_id))?),
                (Some(glob), false) => {
                    reply(&remote.restore_only(moment, &glob, request.flag("replace")?)?)
                }
                (Some(_), true) => Err(usage("a restore of a part keeps the store's id")),
            }
        }
        "prune" => {
            let options = Prune::new().all_but_newest(request.flag("all_but_newest")?);
            let options = request.duration("keep_all")?.into_iter().fold(options, Prune::keep_all);
            let options =
                request.duration("keep_hourly")?.into_iter().fold(options, Prune::keep_hourly);
            let options =
                request.duration("keep_daily")?.into_iter().fold(options, Prune::keep_daily);
            reply(&remote.prune(options)?)
        }
        _ => remote::execute(verb, request, &app.inspect()?, &remote),
    }
}

fn remote_of(app: &App, request: &Fields) -> Result<Remote> {
    let location = request.optional_text("location")?;
    let (passphrase, identity) =
        (request.optional_text("passphrase")?, request.optional_text("identity")?);
    let is_plain = request.flag("no_encryption")?;
    let Some(location) = location else {
        return match passphrase.is_some() || identity.is_some() || is_plain {
            false => Ok(Remote::of(app)),
            true => Err(usage("a key goes with a location")),
        };
    };
    let remote = Remote::at(app, &*location)?;
    match (passphrase, identity, is_plain) {
        (None, None, false) => Ok(remote),
        (None, None, true) => Ok(remote.without_encryption()),
        (Some(passphrase), None, false) => Ok(remote.with_key(Key::passphrase(&passphrase)?)),
        (None, Some(identity), false) => Ok(remote.with_key(Key::identity(&identity)?)),
        _ => Err(usage("give only one of a passphrase, an identity and no encryption")),
    }
}
