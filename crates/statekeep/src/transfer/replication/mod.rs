//! What replication needs from the inside of a store: its changes, and a place for its notes.

mod delta;
mod keys;
mod link;
mod standing;
mod tracker;

pub use delta::{Delta, FileContent};
pub use link::{Link, LinkFiles, RemoteFailure, Skipped, WatcherLock};
pub use standing::Replication;
pub use tracker::{Memory, Tracker};

/// The folder under `.statekeep` that holds the link.
pub(super) const FOLDER: &str = "remote";
/// The file under `.statekeep` that says what was last shared. A restore takes it away with the
/// files that it is about.
pub(crate) const SYNC_STATE: &str = "sync.json";
/// The folder under `.statekeep` that holds the conflicts of a two-way sync.
pub(crate) const CONFLICTS: &str = "conflicts";

/// In the audit log, it stands before the location of a remote that was removed.
pub const FORMER_REMOTE: &str = "the remote at ";
