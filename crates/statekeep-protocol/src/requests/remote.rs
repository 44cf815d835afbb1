//! Requests of a store's remote. None names a location or a key, and none deletes a point.

use statekeep::{Side, SyncConflict};
use statekeep_backup::remote::{PointInfo, Pushed, Remote, RemoteStatus, RemoteVerified, Synced};

/// How many points are listed where no limit is given.
pub const USUAL_POINTS: usize = 1000;

requests! {
    on remote: Remote, _store, tx;

    /// The lag, the last success and failure, and the remote's size.
    "status" Status {} -> RemoteStatus { remote.status() }

    /// Sends a point now, if anything has changed. It is durable when this answers.
    "push" Push {} -> Pushed { remote.push() }

    /// Merges with a two-way remote now, in both directions.
    "sync" SyncNow {
        /// Go on even if that removes most of the files, here or on the other machines.
        allow_removals: bool,
    } -> Synced {
        if allow_removals { remote.sync_allowing_removals() } else { remote.sync() }
    }

    /// What has given way on this machine in a sync and is not resolved, oldest first.
    "conflicts" Conflicts {} -> Vec<SyncConflict> { remote.conflicts() }

    /// Settles a conflict for one side. The next sync sends any change.
    "resolve" Resolve {
        /// The conflict's id.
        id: String,
        /// The side to keep.
        keep: Side,
    } -> SyncConflict { remote.resolve(&id, keep) }

    /// The points, newest first.
    "log" Points {
        /// Only those that changed this document, log, file or folder.
        name: Option<String>,
        /// At most this many. The default is 1,000.
        limit: Option<u64>,
    } -> Vec<PointInfo> {
        let limit = limit.map_or(USUAL_POINTS, |limit| limit.try_into().unwrap_or(usize::MAX));
        remote.log(name.as_deref(), limit)
    }

    /// Reads back all that the kept points need, and checks every hash. Damage is `damaged`.
    "verify" Verify {} -> RemoteVerified { remote.verify() }
}
