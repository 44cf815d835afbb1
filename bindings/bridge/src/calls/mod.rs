//! Each method. Most are requests of the protocol, and the rest need the host or the session.

mod agents;
mod app;
mod backup;
mod changes;
mod collection;
mod document;
mod env;
mod file;
mod log;
mod model;
mod remote;
mod search;
mod standalone;
mod store;

use statekeep::{Result, Transaction};
use statekeep_protocol::{Arguments, Fields, Json, Reply, reply, unknown, usage};

pub use document::edit_of;

use crate::session::{Open, Session};

pub fn dispatch(
    session: &Session,
    method: &str,
    request: &Fields,
    tx: Option<&mut Transaction>,
) -> Reply {
    let (subject, verb) = method.split_once('.').ok_or_else(|| unknown(method))?;
    match subject {
        "document" => document::call(session, verb, request),
        "log" => log::call(&*session.open()?, verb, request),
        "search" => search::call(&*session.open()?, verb, request),
        "file" => file::call(&*session.open()?, verb, request),
        "collection" => collection::call(&*session.open()?, verb, request),
        "store" => store::call(session, verb, request, tx),
        "agents" => agents::call(&session.open()?.store, verb, request),
        "app" => app::call(session, verb, request),
        "backup" => backup::call(session, verb, request),
        "remote" => remote::call(session, verb, request),
        "env" => env::call(session, verb, request),
        "changes" => changes::call(&*session.open()?, verb, request),
        "model" => model::call(verb, request),
        "standalone" => standalone::call(session, verb, request),
        "tx" => {
            let tx = tx.ok_or_else(|| usage("the transaction has ended"))?;
            let (subject, verb) = verb.split_once('.').ok_or_else(|| unknown(method))?;
            call_in(tx, &*session.open()?, subject, verb, request)
        }
        _ => Err(unknown(method)),
    }
}

fn call_in(
    tx: &mut Transaction,
    open: &Open,
    subject: &str,
    verb: &str,
    request: &Fields,
) -> Reply {
    match (subject, verb) {
        ("document", _) => document::call_in(tx, open, verb, request),
        ("collection", _) => collection::call_in(tx, open, verb, request),
        ("log", _) => log::call_in(tx, open, verb, request),
        ("file", _) => file::call_in(tx, open, verb, request),
        ("named", _) => {
            let subject = subject_named(tx, open, &request.text("name")?)?;
            call_in(tx, open, subject, verb, request)
        }
        ("store", "once") => reply(&tx.once(&request.text("key")?, &request.value("request")?)?),
        _ => Err(unknown(verb)),
    }
}

/// What a bare name stands for. `.json` is implied, so any name could be that of a document, and
/// removing a document that has no file does nothing. That must not happen to a log or a file.
fn subject_named(tx: &mut Transaction, open: &Open, name: &str) -> Result<&'static str> {
    if tx.exists(&open.document(name)?)? {
        return Ok("document");
    }
    if [".jsonl", ".ndjson"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending)) {
        return Ok("log");
    }
    let is_file = open.store.file(name).and_then(|file| file.exists()).unwrap_or(false);
    if is_file && open.document(name)?.name() != name.trim_start_matches("./") {
        return Err(usage(format!("{name:?} is a plain file, and a bare name means a document"))
            .with_hint("give the handle that store.file(name) returns"));
    }
    Ok("document")
}

fn text_of(json: Json) -> String {
    Box::<str>::from(json).into()
}
