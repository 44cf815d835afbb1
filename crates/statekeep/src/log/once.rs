//! The keys of transactions that must be applied only once.
//!
//! They are records of our own logs, one for each day, so a key commits with its transaction, and
//! old keys go a file at a time.

use serde::Serialize;
use serde_json::json;

use super::RawLog;
use super::drafts::Drafts;
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::platform::disk::nanoseconds;
use crate::store::Transaction;
use crate::text::json;

pub(super) const FOLDER: &str = "once";
const DAY_NS: i64 = 86_400_000_000_000;
const MAX_KEY_BYTES: usize = 1024;

pub(crate) fn check_key(key: &str) -> Result<()> {
    if (1..=MAX_KEY_BYTES).contains(&key.len()) {
        return Ok(());
    }
    Err(Error::invalid("a transaction's key has 1 to 1,024 bytes")
        .with_hint("use the id of the request, such as \"order-17\" or a UUID"))
}

impl Transaction<'_> {
    /// Has this transaction applied only once, however often it is run with `key`.
    ///
    /// Gives true if it was applied before. It then applies nothing, and its result says
    /// `replayed`, so the closure may return at once. `request` is any value that says what the
    /// transaction is for. A key is remembered for at least a day, and only as a hash.
    ///
    /// Fails with `id_conflict` if the key was used for another request, `invalid` for an empty key
    /// or one over 1,024 bytes, and `usage` if the transaction has a key already.
    pub fn once<R: Serialize + ?Sized>(&mut self, key: &str, request: &R) -> Result<bool> {
        check_key(key)?;
        let mut canonical = Vec::new();
        json::canonical(json::to_string(request)?.as_bytes(), &mut canonical);
        let hash = |bytes: &[u8]| blake3::hash(bytes).to_hex()[..32].to_owned();
        let record = json!({"id": hash(key.as_bytes()), "request": hash(&canonical)});

        let store = self.store();
        let (drafts, locked) = self.participant_with_lock::<Drafts>();
        if drafts.has_key {
            return Err(Error::new(Code::Usage, "the transaction has a key already")
                .with_hint("give it one key"));
        }
        let today = nanoseconds(store.disk().now()) / DAY_NS;
        let log_of = |day: i64| RawLog::own(store, FileName::own(&format!("{FOLDER}/{day}.jsonl")));
        let entries = store.disk().entries(&store.folder().own(FOLDER))?;
        let days =
            entries.iter().filter_map(|(entry, _)| entry.strip_suffix(".jsonl")?.parse().ok());
        let (expired, kept): (Vec<i64>, _) = days.partition(|day: &i64| *day < today - 1);
        for day in kept {
            let id = record["id"].to_string();
            let Some(known) = drafts.get(locked, &log_of(day), id.as_bytes())? else { continue };
            if !json::equal(&known, record.to_string().as_bytes()) {
                return Err(Error::new(Code::IdConflict, "this key was used for other operations")
                    .with_hint(
                        "a retry must repeat the operations exactly; give new ones a new key",
                    ));
            }
            (drafts.has_key, drafts.has_known_key) = (true, true);
            return Ok(true);
        }
        let log = log_of(today);
        drafts.offer(locked, &log, &mut log.batch_of::<serde_json::Value, _>([record])?, true)?;
        drafts.has_key = true;
        expired.into_iter().try_for_each(|day| drafts.remove(locked, &log_of(day))).map(|()| false)
    }
}
