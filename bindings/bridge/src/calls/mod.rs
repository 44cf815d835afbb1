//! Each method. Most are requests of the protocol, and the rest need the host or the session.

mod agents;
mod app;
mod backup;
mod collection;
mod document;
mod env;
mod log;
mod store;

use statekeep::Transaction;
use statekeep_protocol::{Fields, Json, Reply, unknown, usage};

pub use document::edit_of;

use crate::session::Session;

pub fn dispatch(
    session: &Session,
    method: &str,
    request: &Fields,
    tx: Option<&mut Transaction>,
) -> Reply {
    let (subject, verb) = method.split_once('.').ok_or_else(|| unknown(method))?;
    match subject {
        "document" => document::call(&*session.open()?, verb, request),
        "log" => log::call(&*session.open()?, verb, request),
        "collection" => collection::call(&*session.open()?, verb, request),
        "store" => store::call(session, verb, request, tx),
        "agents" => agents::call(&session.open()?.store, verb, request),
        "app" => app::call(session, verb, request),
        "backup" => backup::call(session, verb, request),
        "env" => env::call(session, verb, request),
        "tx" => {
            let tx = tx.ok_or_else(|| usage("the transaction has ended"))?;
            let open = session.open()?;
            match verb.split_once('.') {
                Some(("document", verb)) => document::call_in(tx, &open, verb, request),
                Some(("collection", verb)) => collection::call_in(tx, &open, verb, request),
                Some(("log", verb)) => log::call_in(tx, &open, verb, request),
                _ => Err(unknown(method)),
            }
        }
        _ => Err(unknown(method)),
    }
}

fn text_of(json: Json) -> String {
    Box::<str>::from(json).into()
}
