//! Setting one value in a document, durably and with its history kept.

use serde_json::Value;

use super::limit::Limit;
use crate::Outcome;
use crate::race::{expect, race, timed};
use crate::records::document;
use crate::report::Figures;
use crate::setting::Ground;
use crate::sqlite::Sqlite;

const BYTES: usize = 4096;

pub fn set(ground: &Ground) -> Outcome<Figures> {
    let (store, sqlite) = (ground.open("store")?, Sqlite::create(&ground.path("sqlite"))?);
    let (limit, text) = (Limit::on(ground)?, document(BYTES));
    sqlite.put_document(&text)?;
    let ours = |name, times: usize| -> Outcome<_> {
        let (store, document) = (store.clone(), store.document::<Value>(name)?);
        document.put_text(text.as_bytes())?;
        Ok(move || {
            timed(times, || {
                (1..=times)
                    .try_for_each(|nth| expect(document.set("count", &nth)?.changed, true))?;
                Ok(store.flush()?)
            })
        })
    };
    let (many, few) = (ground.sized(900), ground.sized(150));
    let [hot, ordinary, theirs, hot_limit, ordinary_limit] = race(
        11,
        [
            &mut ours("hot", many)?,
            &mut ours("ordinary", few)?,
            &mut || timed(many, || (1..=many as u32).try_for_each(|nth| sqlite.set_count(nth))),
            &mut || limit.overwritten(few, BYTES),
            &mut || limit.replaced(few, BYTES),
        ],
    )?;
    let hot = hot.against("SQLite", &theirs, "Set a value in a `hot` 4 KiB document");
    let ordinary = ordinary.against("SQLite", &theirs, "Set a value in any other 4 KiB document");
    Ok([
        hot.must_reach(0.8).with_limit(&hot_limit),
        ordinary.must_reach(0.4).with_limit(&ordinary_limit),
    ]
    .into())
}
