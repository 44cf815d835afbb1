//! Requests of a log.

use statekeep::log::{Appended, Cursor, Deleted, Packed, Pruned, Repaired, Verification};
use statekeep::{Code, Error, Log, Query, Result};

use crate::replies::{Names, Replaced};
use crate::{Json, arguments, replies};

requests! {
    on log: Log<Json>, store, tx;

    /// Durably appends a record.
    "append" Append { record: Json } -> Appended { log.append(&record) }
    in transaction { tx.append(log, &record) }

    /// The record that has an id, in a log that declares one.
    "find" Find {
        /// The id as text, or else as the JSON that it spells.
        id: String,
    } -> Json { find(log, &id).map(|(_, record)| record) }

    /// How many records a reading would choose.
    "count" Count { selection: Selection } -> replies::Count {
        Ok(replies::Count { count: log.count(&selection.query())? })
    }

    /// The log's files, oldest first.
    "paths" Paths {} -> Vec<String> {
        Ok(log.paths()?.iter().map(|path| path.to_string_lossy().into_owned()).collect())
    }

    /// Checks every line, and compares the files with what statekeep wrote.
    "verify" Verify {} -> Verification { log.verify() }

    /// Compresses the log. It is read as before, and any change unpacks it.
    "pack" Pack {} -> Packed { log.pack() }

    /// Removes old sealed segments. This is audited.
    "prune" Prune {
        /// How many sealed segments to keep, besides what `retain_days` removes.
        keep_segments: Option<u64>,
    } -> Pruned { log.prune(keep_segments.map(|keep| keep.try_into().unwrap_or(usize::MAX))) }

    /// Rewrites a log without its damage, which goes to quarantine. This is audited.
    "repair" Repair {} -> Repaired { log.repair() }

    /// Gives the log, with all its segments, a name that is free.
    "rename" Rename { to: String } -> Names {
        log.rename(&to)?;
        Ok(Names::of(log.name(), store.log::<Json>(&to)?.name()))
    }
    in transaction { tx.rename_log(log, &store.log::<Json>(&to)?) }

    /// Copies the log, with all its segments, to a name that is free.
    "copy" Copy { to: String } -> Names {
        log.copy(&to)?;
        Ok(Names::of(log.name(), store.log::<Json>(&to)?.name()))
    }
    in transaction { tx.copy_log(log, &store.log::<Json>(&to)?) }

    /// Removes the records that meet a filter, for good. This is audited, without their content.
    "delete" Delete {
        /// Conditions such as `id=m2`, which must all hold. One at least is needed.
        r#where: Query,
    } -> Deleted { log.delete(&r#where) }
    in transaction { tx.delete_records(log, &r#where) }

    /// Puts another record in the place of the one that has an id.
    "replace" Replace { id: Json, record: Json } -> Replaced {
        log.replace(&id, &record).map(|()| Replaced { replaced: id })
    }
    in transaction { tx.replace_record(log, &id, &record) }

    /// Puts another record in the place of the one that has an id.
    "find_and_replace" FindAndReplace {
        /// The id as text, or else as the JSON that it spells.
        id: String,
        record: Json,
    } -> Replaced { Replace { id: find(log, &id)?.0, record }.execute(store, log) }

    /// Removes a whole log. This is audited, and cannot be undone.
    "remove" Remove {} -> replies::Removed {
        log.remove().map(|()| replies::Removed { removed: log.name().to_owned() })
    }
    in transaction { tx.remove_log(log) }
}

arguments! {
    /// Which records to read.
    pub struct Selection {
        /// Conditions such as `kind=start` or `usage.tokens>=100`, which must all hold.
        r#where: Query,
        /// The cursor to start after.
        after: Option<Cursor>,
        /// The cursor to end before.
        before: Option<Cursor>,
        /// Only the last so many records.
        tail: Option<u64>,
        /// Only the first so many records.
        limit: Option<u64>,
    }
}

impl Selection {
    pub fn query(self) -> Query {
        let query = self.after.into_iter().fold(self.r#where, Query::after);
        let query = self.before.into_iter().fold(query, Query::before);
        let query = self.tail.into_iter().fold(query, Query::tail);
        self.limit.into_iter().fold(query, Query::limit)
    }
}

/// The records that meet all of some conditions, each written as `PATH=VALUE` is.
pub fn matching(conditions: impl IntoIterator<Item: AsRef<str>>) -> Result<Query> {
    conditions.into_iter().try_fold(Query::new(), |query, it| query.matching(it.as_ref()))
}

/// An id and its record. A command line or a URL has only text, so `7` is `"7"` or else `7`.
pub fn find(log: &Log<Json>, text: &str) -> Result<(Json, Json)> {
    let spelt = statekeep::parse_json(text.as_bytes()).ok();
    for id in [statekeep::to_json(text)?].into_iter().chain(spelt) {
        if let Some(record) = log.get(&id)? {
            return Ok((id, record));
        }
    }
    Err(Error::new(Code::NotFound, format!("no record has the id {text:?}"))
        .with_path(log.path())
        .with_hint("check the id; that of a pruned record is forgotten"))
}
