//! A store's part in two-way sync: what it last shared, what it takes in, and what it sends.
//!
//! This knows nothing of remotes.

mod base;
mod conflicts;
mod intake;
mod logs;
mod names;
mod outcome;
mod outgoing;
mod outline;
mod source;
mod wholes;

pub use base::{Base, Mark, Position};
pub use conflicts::{ConflictKind, SyncConflict};
pub use intake::{Intake, Offer, Taken};
pub use outgoing::{Departure, Outgoing, Sender};

use std::collections::BTreeMap;
use std::io::ErrorKind;

use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::FileName;
use crate::store::Store;

/// Each file of a point, with the number of the point that last changed it.
pub type Versions = BTreeMap<String, u64>;

/// So many removals never need leave.
const FEW_REMOVALS: usize = 10;
/// Past this many files, one sync of the filesystem is quicker than one of each.
const MAX_SINGLE_SYNCS: usize = 200;

/// Makes files durable before the base counts them as shared. Another program may not have synced
/// them, and what a power cut then took would spread as a deletion.
fn make_durable(store: &Store, files: &[FileName]) -> Result<()> {
    if files.len() > MAX_SINGLE_SYNCS {
        match store.disk().sync_filesystem(store.dir()) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {}
            synced => return synced.or_cannot("sync", store.dir()),
        }
    }
    // The engine must know of a failure, since that drops the bytes which it has not synced.
    let sync = |file| store.lock_for_upkeep(store.folder().lock_timeout)?.0.sync_as_found(file);
    files.iter().try_for_each(|file| match sync(file) {
        // It was removed, and a file has taken its folder's place.
        Err(error) if error.io_kind() == Some(ErrorKind::NotADirectory) => Ok(()),
        synced => synced,
    })
}

/// Refuses to remove most of what is shared, since that is what an accident looks like.
fn check_removals(count: usize, total: impl FnOnce() -> usize, side: &str) -> Result<()> {
    let Some(total) = (count > FEW_REMOVALS).then(total).filter(|total| count * 2 > *total) else {
        return Ok(());
    };
    let message = format!("the sync would remove or empty {count} of the {total} files {side}");
    Err(Error::new(Code::Conflict, message).with_hint(
        "if that is meant, run `statekeep remote sync --allow-removals`; if not, bring them back on \
         the machine that lost them with `statekeep remote restore --only GLOB`",
    ))
}
