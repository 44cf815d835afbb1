//! Documents, alone and in transactions.

use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::json;
use statekeep::{Code, Document, Edit, Error, Issue, Result, Revision, Transaction, View};

use crate::doubles::Doubles;
use crate::lock;
use crate::request::{Json, Reply, Request, reply, text_of, unknown, usage};
use crate::session::Open;

pub fn call(open: &Open, verb: &str, request: &Request) -> Reply {
    let document = open.document(&request.text("name")?)?;
    match verb {
        "get" => match request.optional_text("path")? {
            Some(path) => Ok(document.get_at(&path)?.map(text_of)),
            None => Ok(Some(text_of(document.get()?))),
        },
        "describe" => reply(&json!({
            "name": document.name(),
            "path": document.path().to_string_lossy(),
            "secret": document.is_secret(),
        })),
        "exists" => reply(&document.exists()?),
        "view" => shown(&match request.parsed("revision")? {
            Some(revision) => document.view_of(revision)?,
            None => document.view()?,
        }),
        "text" => document.text()?.map_or(Ok(None), |source| reply(&source.text())),
        "history" => reply(&document.history()?),
        "diff" => reply(&document.diff(request.parsed("from")?, request.parsed("to")?)?),
        "quarantined" => reply(&document.quarantined()?),
        "watch" => open.watches.add(Arc::new(Mutex::new(document.watch()?))),
        "next_change" => {
            let (watch, timeout) = (open.watches.get(request)?, request.duration("timeout")?);
            let view = lock(&watch).wait(timeout.unwrap_or_default())?;
            view.map_or(Ok(None), |view| shown(&view))
        }
        _ => write(&expecting(document, request)?, verb, request),
    }
}

fn write(document: &Document<Json>, verb: &str, request: &Request) -> Reply {
    reply(&match verb {
        "update" => document.typed().try_update(Doubles::change)?,
        "put_text" => document.put_text(request.text("text")?.as_bytes())?,
        "remove" => document.remove()?,
        "undo" => document.undo()?,
        "revert" => document.revert(request.text("revision")?.parse()?)?,
        _ => document.apply(&edit_of(verb, request)?)?,
    })
}

pub fn call_in(tx: &mut Transaction, open: &Open, verb: &str, request: &Request) -> Reply {
    let document = open.document(&request.text("name")?)?;
    match verb {
        "get" => match request.optional_text("path")? {
            Some(path) => Ok(tx.get_at(&document, &path)?.map(text_of)),
            None => Ok(Some(text_of(tx.get(&document)?))),
        },
        "exists" => reply(&tx.exists(&document)?),
        "remove" => tx.remove(&document).map(|()| None),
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
        _ => tx.apply(&document, &edit_of(verb, request)?).map(|()| None),
    }
}

/// Ends an update in a transaction, unless that would undo what its callback wrote meanwhile.
pub fn replace(value: &mut Doubles, request: &Request) -> Result<()> {
    if value.0.get() != request.text("before")? {
        return Err(Error::new(Code::Conflict, "the value was changed during its own update")
            .with_hint("inside an update, change only the value that it gives you"));
    }
    value.0 = request.value("after")?.to_owned();
    Ok(())
}

pub fn edit_of(verb: &str, request: &Request) -> Result<Edit> {
    let (path, value) = (|| request.text("path"), || request.value("value"));
    match verb {
        "set" => Edit::set(&path()?, value()?),
        "unset" => Edit::unset(&path()?),
        "put" => Edit::put(value()?),
        "merge" => Edit::merge(value()?),
        "patch" => Edit::patch(value()?),
        "increment" => Edit::increment(&path()?, value()?),
        "test" => Edit::test(&path()?, value()?),
        _ => Err(unknown(verb)),
    }
}

/// A view of no file has the revision `null`, so to expect that is to expect no file.
fn expecting(document: Document<Json>, request: &Request) -> Result<Document<Json>> {
    Ok(match request.parsed("if_revision")? {
        Some(revision) => document.if_revision(revision),
        None if request.is_null("if_revision") => document.if_absent(),
        None => document,
    })
}

fn shown(view: &View) -> Reply {
    #[derive(Serialize)]
    struct Shown<'a> {
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<Json>,
        revision: Option<Revision>,
        issues: &'a [Issue],
        damage: Option<&'a Error>,
    }
    let (value, revision) = (view.get_at("")?, view.revision());
    reply(&Shown { value, revision, issues: view.issues(), damage: view.damage() })
}
