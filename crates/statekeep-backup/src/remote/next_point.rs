//! What a push and a sync share in making the next point.

use std::time::{Duration, SystemTime};

use statekeep::{Result, Store, transfer};

use super::format::{Name, Point};
use super::listing::Listing;
use super::{Remote, Sizes};

/// After so many looks have lost a file, the next one copies them all.
pub(super) const CHEAP_ROUNDS: u32 = 2;
/// Every file is hashed again this often, in case one changed without its timestamps.
pub(super) const HASH_ALL_EVERY: Duration = Duration::from_hours(24);
/// A whole listing lets the points before it go, so a quiet store gets one too.
const WHOLE_EVERY: Duration = Duration::from_hours(7 * 24);

impl Remote {
    /// The point that has what the listing has gained since `base`.
    pub(super) fn point_of<'a>(
        &self,
        store: &Store,
        listing: &'a Listing,
        name: Name,
        parent: Option<Name>,
        base: Option<Name>,
    ) -> Result<Point<'a>> {
        let since = base.map_or(0, |base| base.number);
        Ok(Point {
            name,
            parent,
            base,
            machine: machine_name(store),
            store: store.id()?,
            app: self.app_name()?,
            entries: listing.entries_since(since),
            removed: listing.removed_since(since),
            sharing: listing.sharing.clone(),
        })
    }

    /// The point that a new one lists its changes against, or `None` for a whole listing.
    ///
    /// Counted from the last whole listing, a point whose number ends in `k` zeros goes back over
    /// `fan^k` points. So a chain is short, and each change is listed only a few times.
    pub(super) fn base_for(&self, listing: &Listing, number: u64, at: u64) -> Option<Name> {
        let (whole, Sizes { fan, whole: period, .. }) = (listing.chain.first()?, self.sizes);
        let distance = number - whole.number;
        if distance >= period || at.abs_diff(whole.at) > WHOLE_EVERY.as_millis() as u64 {
            return None;
        }
        let spans = std::iter::successors(Some(1), |span| Some(span * fan));
        let span = spans.take_while(|span| distance.is_multiple_of(*span)).last()?;
        listing.chain.iter().rev().find(|link| link.number <= number - span).copied()
    }
}

/// A file's mode, and its time as a point has it.
pub(super) type Attributes = (u32, (u32, u32));

pub(super) fn attributes_of(entry: &transfer::Entry) -> Attributes {
    let since = entry.modified().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    (entry.mode(), (since.as_secs().try_into().unwrap_or(u32::MAX), since.subsec_nanos()))
}

fn machine_name(store: &Store) -> String {
    let variable =
        |key| store.app().host().var(key).map(|name| name.to_string_lossy().into_owned());
    let system = || {
        cfg_select! {
            unix => Some(rustix::system::uname().nodename().to_string_lossy().into_owned()),
            _ => variable("COMPUTERNAME"),
        }
    };
    variable("STATEKEEP_MACHINE")
        .filter(|name| !name.is_empty())
        .or_else(system)
        .unwrap_or_default()
}
