//! Collections, alone and in transactions.

use serde_json::json;
use statekeep::{Collection, Result, Transaction};
use statekeep_protocol::requests::collection;
use statekeep_protocol::{Arguments, Fields, Json, Reply, reply};

use super::document::replace;
use crate::doubles::Doubles;
use crate::session::Open;

pub fn call(open: &Open, verb: &str, request: &Fields) -> Reply {
    let list = list_of(open, request)?;
    match verb {
        "describe" => reply(&json!({"name": list.name(), "file": list.document().name()})),
        "update" => {
            let key = request.text("key")?;
            reply(&open.store.transaction(|tx| update(tx, &list, &key, Doubles::change))?.value)
        }
        _ => collection::execute(verb, request, &open.store, &list),
    }
}

pub fn call_in(tx: &mut Transaction, open: &Open, verb: &str, request: &Fields) -> Reply {
    let list = list_of(open, request)?;
    match verb {
        "begin_update" => reply(item_to_update(tx, &list, &request.text("key")?)?.0.get()),
        "end_update" => {
            reply(&update(tx, &list, &request.text("key")?, |item| replace(item, request))?)
        }
        _ => collection::stage(verb, request, &open.store, &list, tx),
    }
}

fn list_of(open: &Open, request: &Fields) -> Result<Collection<Json>> {
    let list = open.store.collection(&request.text("name")?)?;
    match request.optional_text("scope")? {
        Some(scope) => list.scope(&scope),
        None => Ok(list),
    }
}

fn item_to_update(tx: &mut Transaction, list: &Collection<Json>, key: &str) -> Result<Doubles> {
    tx.items(&list.typed()).get(key)?.ok_or_else(|| collection::no_item(list, key))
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
