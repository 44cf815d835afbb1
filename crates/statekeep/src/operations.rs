//! A transaction written as JSON, which every front end shares.

use std::fmt;

use serde_json::value::RawValue;

use crate::document::Edit;
use crate::error::{Error, Issue, Result};
use crate::format::name::FileName;
use crate::store::{Commit, Store};
use crate::text::json::{self, Kind, Pointer};

/// Each operation, with the fields that it takes besides `op`.
const OPERATIONS: [(&str, &[&str]); 6] = [
    ("set", &["doc", "path", "value"]),
    ("unset", &["doc", "path"]),
    ("put", &["doc", "value"]),
    ("increment", &["doc", "path", "by"]),
    ("test", &["doc", "path", "value"]),
    ("append", &["log", "record"]),
];

/// The operations of one transaction, checked without a store.
///
/// ```json
/// [{"op": "test", "doc": "world", "path": "/tick", "value": 1},
///  {"op": "increment", "doc": "world", "path": "/tick", "by": 1},
///  {"op": "set", "doc": "world", "path": "/weather", "value": "rain"},
///  {"op": "unset", "doc": "world", "path": "/alarm"},
///  {"op": "put", "doc": "report", "value": {}},
///  {"op": "append", "log": "events", "record": {"kind": "tick"}}]
/// ```
#[derive(Clone, Default)]
pub struct Operations {
    edits: Vec<(String, Edit)>,
    appends: Vec<(String, Box<RawValue>)>,
}

impl Operations {
    /// Reads a JSON array of operations.
    ///
    /// Fails with `invalid`, naming the operation at fault, or with `too_deep` or `too_large`.
    pub fn parse(json: &[u8]) -> Result<Operations> {
        let json = json::normalize_bytes(json)?;
        if Kind::of(json.as_bytes()) != Kind::Array {
            return Err(Error::invalid("a transaction is a JSON array of operations")
                .with_hint(r#"such as [{"op": "set", "doc": "a", "path": "/b", "value": 1}]"#));
        }
        let mut operations = Operations::default();
        for (index, operation) in json::items(&json).into_iter().enumerate() {
            operations.add(operation).map_err(|cause| {
                Error::new(cause.code(), format!("operation {}: {}", index + 1, cause.message()))
                    .with_hint(cause.hint().unwrap_or("correct it; nothing was applied"))
                    .with_issues(vec![Issue::error(format!("/{index}"), cause.message())])
            })?;
        }
        Ok(operations)
    }

    fn add(&mut self, operation: &str) -> Result<()> {
        let fields = Fields(operation);
        let op = fields.checked_op()?;
        if op == "append" {
            let (log, record) = (fields.text("log")?, fields.value("record")?);
            FileName::log(&log)?;
            if Kind::of(record.get().as_bytes()) != Kind::Object {
                return Err(Error::invalid("a record must be a JSON object"));
            }
            self.appends.push((log, record));
            return Ok(());
        }
        let document = fields.text("doc")?;
        FileName::document(&document)?;
        let edit = match op {
            "set" => Edit::set(&fields.text("path")?, &fields.value("value")?),
            "unset" => Edit::unset(&fields.text("path")?),
            "put" => Edit::put(&fields.value("value")?),
            "increment" => Edit::increment(&fields.text("path")?, &fields.value("by")?),
            _ => Edit::test(&fields.text("path")?, &fields.value("value")?),
        };
        self.edits.push((document, edit?));
        Ok(())
    }
}

struct Fields<'a>(&'a str);

impl Fields<'_> {
    /// The operation's name, once it is known to have no field that would be ignored.
    fn checked_op(&self) -> Result<&'static str> {
        if Kind::of(self.0.as_bytes()) != Kind::Object {
            return Err(Error::invalid("it must be a JSON object"));
        }
        let given = self.text("op")?;
        let Some((op, fields)) = OPERATIONS.into_iter().find(|(op, _)| *op == given) else {
            return Err(Error::invalid(format!("there is no operation {given:.40?}"))
                .with_hint(format!("use one of {}", OPERATIONS.map(|(op, _)| op).join(", "))));
        };
        let mut keys = json::members(self.0).into_iter().map(|(key, _)| key);
        match keys.find(|key| key != "op" && !fields.contains(&&**key)) {
            None => Ok(op),
            Some(key) => Err(Error::invalid(format!("{op:?} has no field {key:?}"))
                .with_hint(format!("it takes {}", fields.join(", ")))),
        }
    }

    fn raw(&self, name: &str) -> Result<&str> {
        json::find(self.0, &Pointer::root().child(name))
            .ok_or_else(|| Error::invalid(format!("the field {name:?} is missing")))
    }

    fn value(&self, name: &str) -> Result<Box<RawValue>> {
        json::from_slice(self.raw(name)?.as_bytes())
    }

    fn text(&self, name: &str) -> Result<String> {
        let text = json::string_of(self.raw(name)?.as_bytes()).map(String::from);
        text.ok_or_else(|| Error::invalid(format!("the field {name:?} must be a string")))
    }
}

impl fmt::Debug for Operations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (edits, appends) = (self.edits.len(), self.appends.len());
        f.debug_struct("Operations").field("edits", &edits).field("appends", &appends).finish()
    }
}

impl Store {
    /// Parses [`Operations`] and [applies](Store::apply) them.
    pub fn commit(&self, operations_json: &str) -> Result<Commit<()>> {
        self.apply(&Operations::parse(operations_json.as_bytes())?)
    }

    /// Commits `operations` together or not at all. They are durable when this returns.
    ///
    /// A `test` that does not hold is `conflict`. If every append is an exact retry, the
    /// transaction was applied before: nothing is tested or changed, and the result says
    /// `replayed`. Otherwise it fails as [`Store::transaction`] does.
    pub fn apply(&self, operations: &Operations) -> Result<Commit<()>> {
        self.transaction(|tx| {
            for (log, record) in &operations.appends {
                tx.append(&self.log::<Box<RawValue>>(log)?, record)?;
            }
            if tx.is_replay()? {
                return Ok(());
            }
            (operations.edits.iter())
                .try_for_each(|(name, edit)| tx.apply(&self.document::<()>(name)?, edit))
        })
    }
}
