//! Following a whole store's changes, which the host polls for.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use statekeep::Change;
use statekeep_protocol::{Fields, Reply, reply, unknown};

use crate::lock;
use crate::session::Open;

pub fn call(open: &Open, verb: &str, request: &Fields) -> Reply {
    match verb {
        "follow" => open.changes.add(Arc::new(Mutex::new(open.store.changes()?))),
        "next_page" => {
            let changes = lock(&*open.changes.get(request)?).poll()?;
            reply(&Vec::from_iter(changes.into_iter().filter_map(shown)))
        }
        _ => Err(unknown(verb)),
    }
}

fn shown(change: Change) -> Option<Value> {
    Some(match change {
        Change::Document { name, exists, .. } => {
            json!({"kind": "document", "name": name, "exists": exists})
        }
        Change::Log { name, exists, .. } => json!({"kind": "log", "name": name, "exists": exists}),
        Change::State(state) => json!({"kind": "state", "state": state}),
        Change::Clock(elapsed) => json!({"kind": "clock", "clock_ms": elapsed.as_millis() as u64}),
        _ => return None,
    })
}
