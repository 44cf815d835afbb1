//! The store as a whole: transactions, lifecycle, listings and locks.

use std::time::Duration;

use statekeep::{Result, Transaction};
use statekeep_protocol::requests::store;
use statekeep_protocol::{Arguments, Fields, Reply, reply};

use crate::caller;
use crate::session::Session;

pub fn call(
    session: &Session,
    verb: &str,
    request: &Fields,
    tx: Option<&mut Transaction>,
) -> Reply {
    match verb {
        "close" => {
            session.set_store(None);
            return Ok(None);
        }
        "unlock" => return session.locks.remove(request),
        // Whatever the store held was released when it closed.
        "release" => {
            if let Some(standalone) = session.standalone.get() {
                return standalone.watches.remove(request);
            }
            let Ok(open) = session.open() else { return Ok(None) };
            open.readers.remove(request)?;
            open.searches.remove(request)?;
            open.changes.remove(request)?;
            open.files.remove(request)?;
            open.watches.remove(request)?;
            return open.owners.remove(request);
        }
        _ => {}
    }
    let open = session.open()?;
    let (store, reason) = (&open.store, request.optional_text("reason")?);
    let reason = reason.as_deref();
    match verb {
        "transaction" => reply(&store.transaction(|tx| caller::ask("scope:", Some(tx)))?),
        "snapshot" => store.snapshot(|_| caller::ask("scope:", tx)).map(|_| None),
        "before_exit" => {
            store.before_exit();
            Ok(None)
        }
        "flush" => store.flush().map(|()| None),
        "id" => reply(&store.id()?),
        "state" => reply(&store.state()?),
        "clock_ms" => reply(&store.clock()?.as_ref().map(Duration::as_millis)),
        "status" => reply(&store.status()?),
        "audit" => reply(&store.audit()?.collect::<Result<Vec<_>>>()?),
        "hold" => store.hold(reason).map(|()| None),
        "resume" => store.resume(reason).map(|()| None),
        "archive" => store.archive(&request.text("confirm")?, reason).map(|()| None),
        "purge" => reply(&store.purge(&request.text("confirm")?, reason)?),
        "own" => open.owners.add(store.own()?),
        "lock" => {
            let name = request.text("name")?;
            session.locks.add(match request.duration("timeout")? {
                Some(timeout) => store.lock_within(&name, timeout)?,
                None => store.lock(&name)?,
            })
        }
        "try_lock" => {
            store.try_lock(&request.text("name")?)?.map_or(Ok(None), |it| session.locks.add(it))
        }
        _ => store::execute(verb, request, store, store),
    }
}
