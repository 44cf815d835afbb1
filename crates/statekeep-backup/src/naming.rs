//! Dated names, such as `myapp-20250131T093000.000Z-production.tar.zst`.
//!
//! A name tells a backup's store and age without a key, which pruning encrypted backups needs.

use std::fmt;
use std::path::Path;
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::archive::Kind;

const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%.3fZ";
const TIME_BYTES: usize = "20250131T093000.000Z".len();
const MAX_PLAIN_ID_BYTES: usize = 40;
const NO_APP: &str = "store";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DatedName {
    pub series: Series,
    pub time: SystemTime,
    pub kind: Kind,
}

/// The backups of one store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Series {
    app: String,
    /// The id, or `_` and a hash if it is unfit for a name or there is none.
    tag: String,
}

impl Series {
    /// Directories without an id are told apart by their paths.
    pub fn of(app: Option<&str>, id: Option<&str>, directory: &Path) -> Series {
        let is_fit = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let hashed = |bytes: &[u8]| format!("_{}", &blake3::hash(bytes).to_hex()[..16]);
        let tag = match id {
            Some(id) if id.len() <= MAX_PLAIN_ID_BYTES && id.chars().all(is_fit) => id.to_owned(),
            Some(id) => hashed(id.as_bytes()),
            None => hashed(directory.as_os_str().as_encoded_bytes()),
        };
        let app = app.unwrap_or(NO_APP).chars().take(64);
        Series { app: app.map(|c| if is_fit(c) { c } else { '_' }).collect(), tag }
    }

    /// Two apps may each call a store `production`, and a store may get its app late.
    pub fn is_same(&self, other: &Series) -> bool {
        self.tag == other.tag && self.has_same_app(other)
    }

    pub fn has_same_app(&self, other: &Series) -> bool {
        self.app == other.app || self.app == NO_APP || other.app == NO_APP
    }

    pub fn id(&self) -> Option<&str> {
        Some(&*self.tag).filter(|tag| !tag.starts_with('_'))
    }

    pub fn app(&self) -> Option<&str> {
        Some(&*self.app).filter(|app| *app != NO_APP)
    }
}

fn ending(kind: Kind) -> &'static str {
    match kind {
        Kind::Data => ".tar.zst",
        Kind::Credentials => ".credentials.age",
    }
}

impl DatedName {
    pub fn parse(name: &str) -> Option<DatedName> {
        let mut kinds = [Kind::Data, Kind::Credentials].into_iter();
        let (kind, stem) = kinds.find_map(|kind| Some((kind, name.strip_suffix(ending(kind))?)))?;
        stem.match_indices('-').find_map(|(at, _)| {
            let (time, tag) = stem[at + 1..].split_at_checked(TIME_BYTES)?;
            let time = jiff::civil::DateTime::strptime(TIME_FORMAT, time).ok()?;
            let time = TimeZone::UTC.to_timestamp(time).ok()?.into();
            let series = Series { app: stem[..at].into(), tag: tag.strip_prefix('-')?.into() };
            Some(DatedName { series, time, kind })
        })
    }
}

impl fmt::Display for DatedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = Timestamp::try_from(self.time).unwrap_or_default().strftime(TIME_FORMAT);
        write!(f, "{}-{time}-{}{}", self.series.app, self.series.tag, ending(self.kind))
    }
}

/// Whether a file is named as a backup usually is.
pub(crate) fn is_archive_name(name: &str) -> bool {
    [".zst", ".tzst", ".age"].iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn any_app_and_id_give_a_safe_name_that_reads_back() {
        let time = SystemTime::UNIX_EPOCH + Duration::from_millis(1_738_315_800_007);
        for id in [Some("prod"), Some("a/b é"), Some("x-20250131T093000.000Z-y"), None] {
            let series = Series::of(Some("my-app/../é"), id, Path::new("/data"));
            let dated = DatedName { series, time, kind: Kind::Data };
            let name = dated.to_string();
            assert!(name.starts_with("my-app_____-20250131T093000.007Z-"), "{name}");
            assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)), "{name}");
            assert_eq!(DatedName::parse(&name), Some(dated));
        }
        for other in
            ["b.tar.zst", "a-é20250131T093000.007Z-x.tar.zst", "a-20251331T093000.007Z-x.tar.zst"]
        {
            assert_eq!(DatedName::parse(other), None);
        }
    }
}
