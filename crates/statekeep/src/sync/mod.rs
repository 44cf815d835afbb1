//! A store's part in two-way sync: what it last shared, what it takes in, and what it sends.
//!
//! This knows nothing of remotes. It serves `statekeep-backup`, and may change in any release.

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

pub use crate::erase::Tombstone;
pub use crate::transfer::replication::Skipped;
pub use base::{Base, Mark, Position};
pub use conflicts::{Conflict, ConflictKind};
pub use intake::{Intake, Offer, Taken};
pub use outgoing::{Departure, Outgoing, Sender};

use std::collections::BTreeMap;

use crate::error::{Code, Error, Result};

/// Each file of a point, with the number of the point that last changed it.
pub type Versions = BTreeMap<String, u64>;

/// So many removals never need leave.
const FEW_REMOVALS: usize = 10;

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
