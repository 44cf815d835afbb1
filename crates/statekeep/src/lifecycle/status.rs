//! The store as a whole: a summary, and a check of everything in it.

use std::path::PathBuf;

use serde::Serialize;

use crate::document::{self, DocumentInfo};
use crate::error::Result;
use crate::log::{LogInfo, Verification};
use crate::store::{State, Store};
use crate::transfer::replication::Replication;

/// What [`Store::status`] gives.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Status {
    /// The app that the store belongs to, else the one that is looking.
    pub app: String,
    /// The data directory.
    #[serde(serialize_with = "lossy")]
    pub dir: PathBuf,
    /// `None` before the first write.
    pub id: Option<String>,
    /// `None` before the first write.
    pub state: Option<State>,
    /// When the store got its id, as RFC 3339 in UTC.
    pub created_at: Option<String>,
    /// See [`Store::clock`].
    pub clock_ms: Option<u64>,
    /// The documents that have a file.
    pub documents: Vec<DocumentInfo>,
    /// The logs that have a file.
    pub logs: Vec<LogInfo>,
    /// How the store stands with its remote, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<Replication>,
}

fn lossy<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl Store {
    /// The store's identity, state and content. It works in every state.
    pub fn status(&self) -> Result<Status> {
        let identity = self.identity()?;
        let has_content = identity.as_ref().is_none_or(|it| it.state != State::Purged);
        let owner = identity.as_ref().and_then(|identity| identity.app.clone());
        let clock = self.clock().unwrap_or_else(|error| {
            self.warn(error.into());
            None
        });
        Ok(Status {
            app: owner.unwrap_or_else(|| self.app().name().to_owned()),
            dir: self.dir().to_owned(),
            id: identity.as_ref().map(|identity| identity.id.clone()),
            state: identity.as_ref().map(|identity| identity.state),
            created_at: identity.as_ref().map(|identity| identity.created_at.clone()),
            clock_ms: clock.map(|elapsed| elapsed.as_millis() as u64),
            documents: if has_content { self.documents()? } else { Vec::new() },
            logs: if has_content { self.logs(None)? } else { Vec::new() },
            remote: self.replication().unwrap_or_else(|error| {
                self.warn(error.into());
                None
            }),
        })
    }

    /// Reads the identity, every document and every log, and reports what is wrong with them.
    ///
    /// It changes nothing. Fails with `purged`, or if the identity cannot be read.
    pub fn verify(&self) -> Result<Verification> {
        let mut verification = self.verify_logs()?;
        verification.problems.splice(0..0, document::verify(self)?);
        verification.problems.extend(self.committed_clock().err().map(Into::into));
        Ok(verification)
    }
}
