//! Collections, alone and in transactions.

use serde_json::json;
use statekeep::{Code, Collection, Error, Result, Transaction};

use super::document::replace;
use crate::doubles::Doubles;
use crate::request::{Json, Reply, Request, reply, text_of, unknown};
use crate::session::Open;

/// `Collection` and `Items` have the same methods, and no trait that says so.
macro_rules! call_on {
    ($list:expr, $verb:expr, $request:expr) => {{
        let key = || $request.text("key");
        match $verb {
            "list" => reply(&$list.list()?),
            "get" => Ok($list.get(&key()?)?.map(text_of)),
            "has_own_list" => reply(&$list.has_own_list()?),
            "outdated" => reply(&$list.outdated()?),
            "save" => reply(&$list.save(&$request.value("item")?.to_owned())?),
            "remove" => reply(&$list.remove(&key()?)?),
            "duplicate" => reply(&$list.duplicate(&key()?)?),
            "reset_item" => reply(&$list.reset_item(&key()?)?),
            "reset" => reply(&$list.reset()?),
            "detach" => reply(&$list.detach()?),
            "upgrade" => reply(&$list.upgrade($request.optional_text("key")?.as_deref())?),
            verb => Err(unknown(verb)),
        }
    }};
}

pub fn call(open: &Open, verb: &str, request: &Request) -> Reply {
    let list = list_of(open, request)?;
    match verb {
        "describe" => reply(&json!({"name": list.name(), "file": list.document().name()})),
        "update" => {
            let key = request.text("key")?;
            reply(&open.store.transaction(|tx| update(tx, &list, &key, Doubles::change))?.value)
        }
        _ => call_on!(list, verb, request),
    }
}

pub fn call_in(tx: &mut Transaction, open: &Open, verb: &str, request: &Request) -> Reply {
    let list = list_of(open, request)?;
    match verb {
        "begin_update" => reply(item_to_update(tx, &list, &request.text("key")?)?.0.get()),
        "end_update" => {
            reply(&update(tx, &list, &request.text("key")?, |item| replace(item, request))?)
        }
        _ => call_on!(tx.items(&list), verb, request),
    }
}

fn list_of(open: &Open, request: &Request) -> Result<Collection<Json>> {
    let list = open.store.collection(&request.text("name")?)?;
    match request.optional_text("scope")? {
        Some(scope) => list.scope(&scope),
        None => Ok(list),
    }
}

fn item_to_update(tx: &mut Transaction, list: &Collection<Json>, key: &str) -> Result<Doubles> {
    tx.items(&list.typed()).get(key)?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("there is no item {key:?}"))
            .with_path(list.document().path())
            .with_hint("check the key, or save the item")
    })
}

/// The library's `update` cannot be called off, so `change` runs before it.
fn update(
    tx: &mut Transaction,
    list: &Collection<Json>,
    key: &str,
    change: impl FnOnce(&mut Doubles) -> Result<()>,
) -> Result<Doubles> {
    let mut changed = item_to_update(tx, list, key)?;
    change(&mut changed)?;
    tx.items(&list.typed()).update(key, |item| *item = changed)
}
