//! The audit log: who changed the store's state or removed its records, when and why.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::drafts::Drafts;
use super::{Log, RawLog, Records};
use crate::error::Result;
use crate::format::name::FileName;
use crate::platform::disk::{nanoseconds, timestamp};
use crate::store::{Locked, Participant, Plan, Store};

/// One line of the audit log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AuditEntry {
    /// When, as RFC 3339 in UTC.
    pub at: String,
    /// The last word of the command, such as `hold` or `prune`.
    pub action: String,
    /// The account's name, as its environment gave it.
    pub user: String,
    /// Why, if the user said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The log or the backup concerned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
}

impl Store {
    /// The audit log, oldest first. It can be read in every state.
    pub fn audit(&self) -> Result<Records<AuditEntry>> {
        Log { raw: RawLog::audit_of(self), record: PhantomData }.read()
    }
}

impl RawLog {
    pub(super) fn audit_of(store: &Store) -> RawLog {
        RawLog::own(store, FileName::own("audit.jsonl"))
    }
}

impl Locked<'_> {
    /// Adds an entry to the plan, so that it commits together with what it tells of.
    pub(crate) fn plan_audit(
        &mut self,
        plan: &mut Plan,
        action: &str,
        reason: Option<&str>,
        target: Option<&str>,
    ) -> Result<()> {
        let mut drafts = Drafts::default();
        drafts.audit(self, action, reason, target)?;
        drafts.prepare(self, plan, &mut Default::default())
    }
}

impl Drafts {
    pub(super) fn audit(
        &mut self,
        locked: &mut Locked,
        action: &str,
        reason: Option<&str>,
        target: Option<&str>,
    ) -> Result<()> {
        let store = locked.store();
        let host = store.app().host();
        let user = (["SUDO_USER", "USER", "LOGNAME", "USERNAME"].iter())
            .find_map(|variable| host.var(variable).filter(|name| !name.is_empty()));
        let entry = AuditEntry {
            at: timestamp(nanoseconds(store.disk().now())),
            action: action.to_owned(),
            user: user.map_or("unknown".into(), |name| name.to_string_lossy().into_owned()),
            reason: reason.map(str::to_owned),
            target: target.map(str::to_owned),
        };
        let log = RawLog::audit_of(store);
        self.offer(locked, &log, &mut log.batch_of::<AuditEntry, _>([entry])?, true).map(drop)
    }
}
