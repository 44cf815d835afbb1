//! How a store stands with its remote, found without a request.

use std::path::PathBuf;

use serde::Serialize;

use super::link::{RemoteFailure, Skipped};
use super::tracker::{counts_as_change, stamp, survey_of};
use crate::error::Result;
use crate::platform::disk::{Kind, nanoseconds};
use crate::store::Store;
use crate::transfer::listing::{Listed, Listing, Pass};

/// A process that pushes continuously has had ample time for a change this old.
const GRACE_NS: i64 = 60_000_000_000;
/// A store may hold a whole tree of links, such as a package manager's.
const MAX_LINKS_LISTED: usize = 20;

/// How a store stands with its remote, as its status says.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Replication {
    /// The remote's URL or path.
    pub location: String,
    /// The newest point that this store sent or was restored from.
    pub point: Option<String>,
    /// Whether any file has changed since the last push.
    pub pending: bool,
    /// Whether changes are pending while nothing is pushing, or have been for over a minute.
    pub behind: bool,
    /// Whether a process is pushing continuously.
    pub watching: bool,
    /// While changes are pending, the time since the last success. Otherwise 0.
    pub lag_ms: Option<u64>,
    /// The last moment that the remote is known to hold, as RFC 3339 in UTC.
    pub last_success_at: Option<String>,
    /// Why pushes fail, or else what a check found damaged. It is `None` once that is mended.
    pub failure: Option<RemoteFailure>,
    /// Whether it is for two-way sync.
    pub two_way: bool,
    /// How many of this machine's conflicts are not resolved.
    pub conflicts: u64,
    /// What the last sync left out, and the symlinks that lead out of the data directory.
    pub skipped: Vec<Skipped>,
}

impl Store {
    /// How the store stands with its remote, or `None` if it has none.
    ///
    /// It looks at each file, and makes no request. Fails with `damaged` if the link is.
    #[doc(hidden)]
    pub fn replication(&self) -> Result<Option<Replication>> {
        let Some(link) = self.link()? else { return Ok(None) };
        let now_ns = nanoseconds(self.disk().now());
        let current_ns = (link.current_at.as_ref())
            .and_then(|at| at.parse::<jiff::Timestamp>().ok())
            .map(|at| nanoseconds(at.into()));
        let overdue = current_ns.unwrap_or(0).saturating_add(1_000_000)..now_ns - GRACE_NS;
        let (mut digest, mut is_overdue, mut skipped) = (0, false, link.skipped.clone());
        let walked = survey_of(self).and_then(|survey| {
            let mut listing = Listing::new(self, &survey, Pass::Unlocked);
            listing.only_shared = link.is_two_way();
            listing.walk(|found| {
                if let Listed::Examined(entry, stat) = found
                    && counts_as_change(entry.path())
                {
                    digest ^= stamp(&entry, &stat);
                    is_overdue |= stat.kind == Kind::File
                        && current_ns.is_some()
                        && overdue.contains(&stat.signature.changed_ns);
                }
                Ok(())
            })?;
            let mut links = listing.outward_links;
            let key = if link.is_two_way() { "local" } else { "ignore" };
            links.retain(|(name, _)| link.skipped.iter().all(|it| it.name != *name));
            skipped
                .extend(links.into_iter().take(MAX_LINKS_LISTED).map(|it| skipped_link(it, key)));
            Ok(())
        });
        let pending = walked.is_err() || link.digest != Some(digest);
        let two_way = link.is_two_way();
        let watching = self.has_watcher();
        let lag_ms = |since: i64| now_ns.saturating_sub(since).max(0) as u64 / 1_000_000;
        // What stops this look would stop a push too.
        let unreadable = walked.err().map(|error| RemoteFailure::of(&error, self.disk().now()));
        Ok(Some(Replication {
            location: link.location,
            point: link.point,
            pending,
            behind: pending && (!watching || is_overdue),
            watching,
            lag_ms: if pending { current_ns.map(lag_ms) } else { Some(0) },
            last_success_at: link.current_at,
            failure: link.failure.or(link.damage).or(unreadable),
            two_way,
            conflicts: self.conflict_ids()?.len() as u64,
            skipped,
        }))
    }
}

/// `key` is the manifest's list that would leave the link out on purpose.
fn skipped_link((name, target): (String, PathBuf), key: &str) -> Skipped {
    let message = format!("it is a symlink to {}, whose content is not sent", target.display());
    let hint = format!(
        "move or mount that in the link's place, or back it up on its own; \
                if it need not be kept, list the link under `{key}` in the manifest"
    );
    Skipped { name, code: "skipped".to_owned(), message, hint: Some(hint) }
}
