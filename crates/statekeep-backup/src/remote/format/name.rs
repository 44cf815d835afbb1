//! The names of the objects that never change.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Numbers stay below this, so sums cannot overflow, and any JSON reader holds them exactly.
const MAX_NUMBER: u64 = 1 << 53;

/// `KIND/NUMBER-RANDOM-EPOCH-TIME`, from which a listing alone can order and date the points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name {
    /// Of the point that it is, or was written for.
    pub number: u64,
    pub kind: Kind,
    /// 48 bits.
    pub random: u64,
    /// The head's epoch when it was written.
    pub epoch: u64,
    /// Milliseconds since 1970.
    pub at: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Point,
    Pack,
    Catalog,
}

impl Kind {
    pub const ALL: [Kind; 3] = [Kind::Point, Kind::Pack, Kind::Catalog];

    pub fn folder(self) -> &'static str {
        match self {
            Kind::Point => "points",
            Kind::Pack => "packs",
            Kind::Catalog => "catalogs",
        }
    }
}

impl Name {
    pub fn new(kind: Kind, number: u64, epoch: u64, at: u64, random: u128) -> Name {
        Name { number, kind, random: random as u64 >> 16, epoch, at }
    }

    /// `None` for any text that `Display` would not have written.
    pub fn parse(text: &str) -> Option<Name> {
        let (folder, rest) = text.split_once('/')?;
        let kind = Kind::ALL.into_iter().find(|kind| kind.folder() == folder)?;
        let mut fields = rest.split('-');
        let mut next = |radix| {
            u64::from_str_radix(fields.next()?, radix).ok().filter(|number| *number < MAX_NUMBER)
        };
        let name =
            Name { kind, number: next(10)?, random: next(16)?, epoch: next(10)?, at: next(10)? };
        (name.to_string() == text).then_some(name)
    }

    /// What users call a point.
    pub fn id(&self) -> String {
        format!("{}-{:012x}", self.number, self.random)
    }
}

/// The number in a point's [id](Name::id), or 0 without a point.
pub(crate) fn number_of(id: Option<&str>) -> u64 {
    id.and_then(|id| id.split('-').next()?.parse().ok()).unwrap_or(0)
}

pub(crate) fn milliseconds(time: SystemTime) -> u64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.as_millis().min(u128::from(MAX_NUMBER - 1)) as u64
}

/// RFC 3339 in UTC.
pub(crate) fn time_of(milliseconds: u64) -> String {
    let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(milliseconds));
    crate::archive::rfc3339(time.unwrap_or(SystemTime::UNIX_EPOCH))
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Name { number, kind, random, epoch, at } = self;
        write!(f, "{}/{number}-{random:012x}-{epoch}-{at}", kind.folder())
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
        Name::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("not an object's name"))
    }
}
