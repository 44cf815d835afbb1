//! Which records to read.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::Serialize;

use super::filter::Condition;
use super::{Cursor, Pattern};
use crate::error::Result;
use crate::text::json;

/// Chooses records for [`Log::query`](super::Log::query). A new one chooses them all, oldest first.
///
/// The cursors bound the range, the conditions pick within it, `tail` keeps the last of those, and
/// `limit` ends the reading.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Query {
    pub(super) conditions: Vec<Condition>,
    /// Only a search sets it.
    pub(super) pattern: Option<Arc<Pattern>>,
    pub(super) after: Option<Cursor>,
    pub(super) before: Option<Cursor>,
    pub(super) tail: Option<u64>,
    pub(super) limit: Option<u64>,
    pub(super) newest_first: bool,
    pub(super) follow: bool,
    pub(super) stop: Option<Arc<AtomicBool>>,
}

impl Query {
    /// Every record, oldest first.
    pub fn new() -> Query {
        Query::default()
    }

    /// Keeps the records whose value at `path` equals `value` as JSON, so `1.0` equals `1`.
    ///
    /// `path` is a JSON Pointer, or is dotted and read against each record. A malformed one is
    /// `invalid`, and so is a value that is an operator of another language, such as `{"$gt": 1}`.
    pub fn equals<V: Serialize + ?Sized>(mut self, path: &str, value: &V) -> Result<Query> {
        self.conditions.push(Condition::equal(path, json::to_string(value)?)?);
        Ok(self)
    }

    /// Keeps the records that meet a condition such as `kind=start` or `usage.tokens>=100`.
    ///
    /// The operators are `=`, `!=`, `<`, `<=`, `>` and `>=`. The value is JSON if it parses, and
    /// else a string. A record that lacks the path meets only `!=`. A malformed condition is
    /// `invalid`.
    pub fn matching(mut self, condition: &str) -> Result<Query> {
        self.conditions.push(Condition::parse(condition)?);
        Ok(self)
    }

    /// Starts after this record.
    pub fn after(self, cursor: Cursor) -> Query {
        Query { after: Some(cursor), ..self }
    }

    /// Ends before this record.
    pub fn before(self, cursor: Cursor) -> Query {
        Query { before: Some(cursor), ..self }
    }

    /// Keeps the last `count` records, found from the end of the log.
    pub fn tail(self, count: u64) -> Query {
        Query { tail: Some(count), ..self }
    }

    /// Stops after `count` records.
    pub fn limit(self, count: u64) -> Query {
        Query { limit: Some(count), ..self }
    }

    /// Ends the reading early once another thread sets `stop`, even in the midst of a long stretch
    /// without a match. It ends as it does at the end of the log. A search of many logs ignores this,
    /// since dropping its hits stops it.
    #[doc(hidden)]
    pub fn until(self, stop: Arc<AtomicBool>) -> Query {
        Query { stop: Some(stop), ..self }
    }

    /// Reads backwards.
    pub fn newest_first(self) -> Query {
        Query { newest_first: true, ..self }
    }

    /// At the end of the log, waits for more, also from other processes and across a seal.
    ///
    /// It has no effect together with `before` or `newest_first`.
    pub fn follow(self) -> Query {
        Query { follow: true, ..self }
    }
}
