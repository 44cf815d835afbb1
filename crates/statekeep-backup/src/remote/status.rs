//! How a store stands with its remote, after asking the remote too.

use serde::Serialize;
use statekeep::internal::replication::Link;
use statekeep::{RemoteFailure, Replication, Result};

use super::Remote;
use super::format::Retention;
use super::link::{link_of, no_link};
use super::repository::Repository;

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
    /// It fails with `not_found` without a remote. One that cannot be reached is no error, and shows
    /// in the doctor until it is found well.
    pub fn status(&self) -> Result<RemoteStatus> {
        let store = self.app.inspect()?;
        let link = link_of(&store)?;
        let (mut newest, mut bytes, mut keep) = (None, None, None);
        let mut ask = |repository: &Repository| {
            let head = repository.head()?.head;
            // A push may have come between the link and the head.
            let is_settled = store.link()?.is_some_and(|now| has_same_point(&now, &link));
            bytes = Some(repository.list_all()?.iter().map(|object| object.bytes).sum());
            (newest, keep) = (head.point_id(), Some(head.keep));
            match link.is_two_way() {
                true => repository.check_has(&head, link.point.as_deref()),
                false if is_settled => repository.check_is_writer(&head, &link),
                false => Ok(()),
            }
        };
        // A missing key or `AWS_*` variable is only this process's trouble, so it is not recorded.
        let asked = self.open_linked(&link).and_then(|opened| {
            let asked = ask(&opened.repository);
            self.change_link(&opened, |now| match &asked {
                _ if !has_same_point(now, &link) => {}
                Err(error) => now.note_failed_read(error, self.app.now()),
                Ok(()) => drop(now.failure.take_if(|_| now.failed_to_read)),
            });
            asked
        });
        let mut replication = store.replication()?.ok_or_else(|| no_link(&store))?;
        if let Err(error) = asked {
            replication.failure.get_or_insert(RemoteFailure::of(&error, self.app.now()));
        }
        Ok(RemoteStatus { replication, newest, bytes, keep })
    }
}

fn has_same_point(one: &Link, other: &Link) -> bool {
    (&one.point, &one.attempts) == (&other.point, &other.attempts)
}
