//! The audit log.

use std::collections::{BTreeSet, VecDeque};

use schemars::JsonSchema;
use serde::Serialize;
use statekeep::log::AuditEntry;
use statekeep::{Code, Result, Store};
use statekeep_protocol::arguments;

use crate::route::{Call, Route};

const MAX_ENTRIES: u64 = 10_000;
const DEFAULT_PAGE_ENTRIES: u64 = 50;

pub fn routes() -> Vec<Route> {
    let about_page = "A page of the audit log's entries that meet a filter, newest first.";
    vec![
        Route::new("GET /api/audit", "audit", "The audit log, oldest first.", latest),
        Route::new("GET /api/audit/page", "audit_page", about_page, page).internal(),
    ]
}

arguments! {
    struct Latest {
        /// How many of the last entries to give. The default and the most is 10000.
        tail: Option<u64>,
    }

    struct Paging {
        /// Only entries with this action, such as `hold`.
        action: Option<String>,
        /// Only entries with this text in one of their fields, in any letter case.
        text: Option<String>,
        /// Only entries before the one with this `number`.
        before: Option<u64>,
        /// The default is 50, and the most is 10000.
        limit: Option<u64>,
    }
}

#[derive(Default, Serialize, JsonSchema)]
struct AuditPage {
    entries: VecDeque<NumberedEntry>,
    /// How many entries meet the filter, on all pages.
    matching: u64,
    /// How many of those are newer than this page.
    newer: u64,
    /// Every action that the log has.
    actions: BTreeSet<String>,
}

#[derive(Serialize, JsonSchema)]
struct NumberedEntry {
    /// Its place in the log, counted from 1.
    number: u64,
    #[serde(flatten)]
    entry: AuditEntry,
}

fn latest(_: &Call, store: Store, Latest { tail }: Latest) -> Result<VecDeque<AuditEntry>> {
    let mut entries = VecDeque::new();
    for entry in store.audit()? {
        entries.push_back(entry?);
        if entries.len() as u64 > tail.unwrap_or(MAX_ENTRIES).min(MAX_ENTRIES) {
            entries.pop_front();
        }
    }
    Ok(entries)
}

fn page(_: &Call, store: Store, paging: Paging) -> Result<AuditPage> {
    let limit = paging.limit.unwrap_or(DEFAULT_PAGE_ENTRIES).min(MAX_ENTRIES) as usize;
    let (text, mut page) = (paging.text.map(|text| text.to_lowercase()), AuditPage::default());
    for (number, entry) in (1..).zip(store.audit()?) {
        let entry = match entry {
            Err(error) if error.code() == Code::Invalid => {
                store.warn(error.into());
                continue;
            }
            entry => entry?,
        };
        page.actions.insert(entry.action.clone());
        if paging.action.as_ref().is_some_and(|action| *action != entry.action)
            || text.as_ref().is_some_and(|text| !mentions(&entry, text))
        {
            continue;
        }
        page.matching += 1;
        if paging.before.is_some_and(|before| number >= before) {
            page.newer += 1;
        } else {
            page.entries.push_front(NumberedEntry { number, entry });
            page.entries.truncate(limit);
        }
    }
    Ok(page)
}

fn mentions(entry: &AuditEntry, lowercase: &str) -> bool {
    let fields = [&entry.at, &entry.action, &entry.user].into_iter();
    fields.chain(&entry.reason).chain(&entry.target).any(|it| it.to_lowercase().contains(lowercase))
}
