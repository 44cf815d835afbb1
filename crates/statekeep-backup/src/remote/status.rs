//! How a store stands with its remote, after asking the remote too.

use serde::Serialize;
use statekeep::{RemoteFailure, Replication, Result};

use super::Remote;
use super::format::Retention;
use super::link::{link_of, no_link};

/// What [`Remote::status`] gives.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RemoteStatus {
    /// What the store knows. Its `failure` also says why the remote could not be asked.
    #[serde(flatten)]
    pub replication: Replication,
    /// The remote's newest point, or `None` if it has none or could not be asked.
    pub newest: Option<String>,
    /// The size of the remote's objects, or `None` if it could not be asked.
    pub bytes: Option<u64>,
    /// For how long it keeps its points, or `None` if it could not be asked.
    pub keep: Option<Retention>,
}

impl Remote {
    /// The lag, the last success and failure, and the remote's size.
    ///
    /// It fails with `not_found` without a remote. One that cannot be reached is no error.
    pub fn status(&self) -> Result<RemoteStatus> {
        let store = self.app.inspect()?;
        let replication = store.replication()?.ok_or_else(|| no_link(&store))?;
        let mut status = RemoteStatus { replication, newest: None, bytes: None, keep: None };
        let mut ask = || {
            let link = link_of(&store)?;
            let repository = self.open_linked(&link)?.repository;
            let head = repository.head()?.head;
            // A push may have come between the link and the head.
            let is_settled = store.link()?.as_ref() == Some(&link);
            let bytes = repository.list_all()?.iter().map(|object| object.bytes).sum();
            (status.bytes, status.keep) = (Some(bytes), Some(head.keep));
            status.newest = head.point_id();
            match link.is_two_way() {
                true => repository.check_has(&head, link.point.as_deref()),
                false if is_settled => repository.check_is_writer(&head, &link),
                false => Ok(()),
            }
        };
        if let Err(error) = ask() {
            status.replication.failure.get_or_insert(RemoteFailure::of(&error, self.app.now()));
        }
        Ok(status)
    }
}
