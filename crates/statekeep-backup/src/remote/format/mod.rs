//! The objects of a remote, in format 1. `docs/remote-format.md` describes them, and is the rule.

mod entry;
mod name;
mod seal;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use statekeep::internal::sync::Tombstone;

pub(super) use entry::{Body, Entry, EntryPath, Hash, Piece};
pub(super) use name::{Kind, Name, milliseconds, number_of, time_of};
pub(super) use seal::{DataKey, Seal, compress};

pub(super) const VERSION: u64 = 1;
pub(super) const DESCRIPTION: &str = "format";
pub(super) const HEAD: &str = "head";

/// The most that `format` or `head` may hold.
pub(super) const MAX_SMALL_BYTES: u64 = 1 << 20;
/// The most that a pack may hold, before and after it is unsealed.
pub(super) const MAX_PACK_BYTES: u64 = 16 << 20;
/// The same for a point or a catalog. It is room for some millions of files.
pub(super) const MAX_LIST_BYTES: u64 = 1 << 30;

/// What a reader looks at before all else.
#[derive(Deserialize)]
pub(super) struct Version {
    pub format: u64,
}

/// The object `format`, which alone is not sealed, and never changes.
#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    pub format: u64,
    /// 32 hex digits, drawn at random.
    pub id: String,
    pub app: Option<String>,
    pub two_way: bool,
    /// An age file that holds the data key, in Base64. `None` if nothing is encrypted.
    pub key: Option<String>,
}

/// The object `head`, the only one that is ever replaced.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Head {
    pub format: u64,
    /// The id in the description.
    pub remote: String,
    pub point: Option<Name>,
    /// Keeps two heads from having the same bytes, and so the same ETag.
    pub nonce: String,
    /// Each collection raises it, and deletes only objects of earlier epochs.
    pub epoch: u64,
    pub catalog: Option<Name>,
    /// When the remote was last pruned or else made, in milliseconds.
    pub pruned: u64,
    pub keep: Retention,
}

impl Head {
    /// The newest point's number. The first point has 1.
    pub fn number(&self) -> u64 {
        self.point.map_or(0, |point| point.number)
    }

    pub fn point_id(&self) -> Option<String> {
        self.point.map(|point| point.id())
    }
}

/// For how many seconds a remote keeps its points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Retention {
    /// Every point.
    pub all: u64,
    /// The last point of each hour.
    pub hourly: u64,
    /// The last point of each day, in UTC.
    pub daily: u64,
}

impl Default for Retention {
    fn default() -> Retention {
        let days = |count: u64| Duration::from_hours(24 * count).as_secs();
        Retention { all: days(1), hourly: days(7), daily: days(90) }
    }
}

/// The first line of an object under `points/`. Bytes of files may follow it.
#[derive(Serialize, Deserialize)]
pub(super) struct Point<'a> {
    pub name: Name,
    /// The point that was the newest before this one.
    pub parent: Option<Name>,
    /// The point that the entries are changes to. Without one, they are the whole listing.
    pub base: Option<Name>,
    pub machine: String,
    /// The store's id.
    pub store: Option<String>,
    pub app: Option<String>,
    pub entries: Vec<(Cow<'a, EntryPath>, Cow<'a, Entry>)>,
    /// Each with the number of the point that removed it.
    pub removed: Vec<(Cow<'a, EntryPath>, u64)>,
    /// Only on a two-way remote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sharing: Option<Sharing>,
}

/// What each point of a two-way remote carries on, so that no store needs a pruned one.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sharing {
    /// A takeover raises it, and each store then merges against nothing.
    pub era: u64,
    /// The id of each store's last point in this era.
    pub writers: BTreeMap<String, String>,
    pub erased: Vec<Tombstone>,
}

impl Sharing {
    pub const fn new() -> Sharing {
        Sharing { era: 0, writers: BTreeMap::new(), erased: Vec::new() }
    }

    /// Whether its point is, or builds on, the one that had this era and these writers.
    pub fn follows(&self, era: u64, writers: &BTreeMap<String, String>) -> bool {
        let has = |(writer, point): (&String, &String)| {
            let is_later = |last: &String| number_of(Some(last)) > number_of(Some(point));
            self.writers.get(writer).is_some_and(|last| last == point || is_later(last))
        };
        self.era == era && writers.iter().all(has)
    }
}

/// An object under `catalogs/`: the points that a collection kept, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Catalog {
    pub points: Vec<Kept>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Kept {
    pub name: Name,
    pub base: Option<Name>,
    /// The other objects that hold the pieces which it lists.
    pub needs: Vec<Name>,
}
