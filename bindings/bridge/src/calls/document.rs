//! Documents, alone and in transactions.

use std::sync::{Arc, Mutex};

use serde_json::json;
use statekeep::{
    Code, Document, Edit, Error, Format, Result, Revision, Store, Transaction, View, Watch,
};
use statekeep_protocol::requests::document;
use statekeep_protocol::{Arguments, Fields, Json, Reply, replies, reply, usage};

use super::text_of;
use crate::doubles::Doubles;
use crate::lock;
use crate::session::{Open, Session, Standalone, Table, as_requested};

pub fn call(session: &Session, verb: &str, request: &Fields) -> Reply {
    if let Some(Standalone { document, watches }) = session.standalone.get() {
        let document = as_requested(document.clone(), request)?;
        return call_on(session, document, None, watches, verb, request);
    }
    let open = session.open()?;
    call_on(session, open.document_of(request)?, Some(&open.store), &open.watches, verb, request)
}

fn call_on(
    session: &Session,
    document: Document<Json>,
    store: Option<&Store>,
    watches: &Table<Arc<Mutex<Watch>>>,
    verb: &str,
    request: &Fields,
) -> Reply {
    match verb {
        "get" => match request.path("path")? {
            Some(path) => Ok(document.get_at(&path)?.map(text_of)),
            None => Ok(Some(text_of(document.get()?))),
        },
        // While the serial stays the same, so does the value at every path.
        "serial" => reply(&document.view()?.serial()),
        "lookup" => {
            let view = document.view()?;
            match view.get_at::<Json>(&request.text("path")?)? {
                Some(value) => reply(&(view.serial(), value)),
                None => reply(&[view.serial()]),
            }
        }
        "describe" => reply(&json!({
            "name": document.name(),
            "path": document.path().to_string_lossy(),
            "secret": document.is_secret(),
            "schema": document.declared_schema(),
            "has_null": document.format() != Format::Toml,
        })),
        "explain" => reply(&document.explain(&request.path("path")?.unwrap_or_default())?),
        "view" => shown(&match request.parsed("revision")? {
            Some(revision) => document.view_of(revision)?,
            None => document.view()?,
        }),
        "text" => document.text()?.map_or(Ok(None), |source| reply(&source.text())),
        "check_text" => reply(&document.check_text(request.text("text")?.as_bytes())?),
        "watch" => {
            let watch = session.notifier().iter().fold(document.watch()?, Watch::paced_by);
            watches.add(Arc::new(Mutex::new(watch)))
        }
        "next_change" => {
            let (watch, timeout) = (watches.get(request)?, request.duration("timeout")?);
            let view = lock(&watch).wait(timeout.unwrap_or_default())?;
            view.map_or(Ok(None), |view| shown(&view))
        }
        _ => execute(store, &expecting(document, request)?, verb, request),
    }
}

fn execute(
    store: Option<&Store>,
    document: &Document<Json>,
    verb: &str,
    request: &Fields,
) -> Reply {
    // To the packages a malformed revision is `invalid`, where the protocol says `not_found`.
    let revisions: &[&str] = if verb == "diff" { &["from", "to"] } else { &["revision"] };
    revisions.iter().try_for_each(|key| request.parsed::<Revision>(key).map(drop))?;
    match verb {
        "update" => reply(&document.typed().try_update(Doubles::change)?),
        "put_text" => reply(&document.put_text(request.text("text")?.as_bytes())?),
        _ if let Some(edit) = edit_of(verb, request)? => reply(&document.apply(&edit)?),
        _ if let Some(store) = store => document::execute(verb, request, store, document),
        "exists" => reply(&document.exists()?),
        "remove" => reply(&document.remove()?),
        _ => Err(Error::new(Code::Invalid, "a standalone file has no history, renames or copies")
            .with_path(document.path())
            .with_hint("keep it in a store to have those")),
    }
}

pub fn call_in(tx: &mut Transaction, open: &Open, verb: &str, request: &Fields) -> Reply {
    let document = open.document_of(request)?;
    match verb {
        "get" => match request.path("path")? {
            Some(path) => Ok(tx.get_at(&document, &path)?.map(text_of)),
            None => Ok(Some(text_of(tx.get(&document)?))),
        },
        // An update is in two calls here, so that its callback can use the transaction too.
        "begin_update" => {
            let mut start = None;
            let called_off = tx.try_update(&document.typed(), |value: &mut Doubles| {
                start = Some(value.0.get().to_owned());
                Err::<(), _>(usage("only reading"))
            });
            start.map_or(called_off.map(|()| None), |json| reply(&json))
        }
        "end_update" => {
            tx.try_update(&document.typed(), |value| replace(value, request)).map(|()| None)
        }
        _ if let Some(edit) = edit_of(verb, request)? => tx.apply(&document, &edit).map(|()| None),
        _ => document::stage(verb, request, &open.store, &document, tx),
    }
}

/// Ends an update in a transaction, unless that would undo what its callback wrote meanwhile.
pub fn replace(value: &mut Doubles, request: &Fields) -> Result<()> {
    if value.0.get() != request.text("before")? {
        return Err(Error::new(Code::Conflict, "the value was changed during its own update")
            .with_hint("inside an update, change only the value that it gives you"));
    }
    value.0 = request.value("after")?.to_owned();
    Ok(())
}

/// `None` for a verb that is no edit.
pub fn edit_of(verb: &str, request: &Fields) -> Result<Option<Edit>> {
    let path = || request.path("path")?.map_or_else(|| request.text("path"), Ok);
    let value = || request.value("value");
    let edit = match verb {
        "set" => Edit::set(&path()?, value()?),
        "unset" => Edit::unset(&path()?),
        "put" => Edit::put(value()?),
        "merge" => Edit::merge(value()?),
        "patch" => Edit::patch(value()?),
        "increment" => Edit::increment(&path()?, value()?),
        "test" => Edit::test(&path()?, value()?),
        _ => return Ok(None),
    };
    edit.map(Some)
}

/// A view of no file has the revision `null`, so to expect that is to expect no file.
fn expecting(document: Document<Json>, request: &Fields) -> Result<Document<Json>> {
    Ok(match request.parsed("if_revision")? {
        Some(revision) => document.if_revision(revision),
        None if request.is_null("if_revision") => document.if_absent(),
        None => document,
    })
}

fn shown(view: &View) -> Reply {
    reply(&replies::View::of(view)?)
}
