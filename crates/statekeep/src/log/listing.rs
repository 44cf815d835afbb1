//! The logs of a store, found without opening them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{RawLog, Verification};
use crate::app::{Contents, ListFilter};
use crate::engine::LogChecksum;
use crate::error::Result;
use crate::format::name::{FileName, is_log_name};
use crate::format::segment_list::parse_segment_name;
use crate::platform::disk::timestamp;
use crate::store::Store;

/// One entry of [`Store::logs`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LogInfo {
    /// The path under the data directory, with its extension.
    pub name: String,
    /// The size of all its files.
    pub bytes: u64,
    /// When any of them last changed, as RFC 3339 in UTC.
    pub modified_at: String,
    /// How many sealed segments it has.
    pub segments: u64,
}

/// The log that a file is part of, and whether the file is a sealed segment.
pub(crate) fn owner_of(contents: &Contents, file: &str) -> Option<(FileName, bool)> {
    let name =
        FileName::plain(file).ok().filter(|it| it.is_log() && !contents.is_plain_file(it))?;
    let sealed_from = parse_segment_name(file)
        .and_then(|(log, _)| FileName::plain(&log).ok())
        .filter(|log| contents.log(log).segment_bytes.is_some());
    Some(sealed_from.map_or((name, false), |log| (log, true)))
}

impl Store {
    /// The logs that have a file, by name. No log is opened.
    ///
    /// `glob` matches names with or without their extension, and only `**` crosses a `/`. Fails
    /// with `invalid` for a malformed glob, `purged` or `io`.
    pub fn logs(&self, glob: Option<&str>) -> Result<Vec<LogInfo>> {
        let filter = ListFilter::new(glob)?;
        self.before_read()?;
        let contents = self.contents();
        let mut logs = BTreeMap::<FileName, (u64, i64, u64)>::new();
        for (file, stat) in self.files_where(is_log_name)? {
            let Some((log, is_sealed)) = owner_of(&contents, &file) else { continue };
            if filter.admits(log.stem()) || filter.admits(log.as_str()) {
                let (bytes, modified_ns, segments) = logs.entry(log).or_default();
                *bytes += stat.signature.len;
                *modified_ns = stat.signature.modified_ns.max(*modified_ns);
                *segments += u64::from(is_sealed);
            }
        }
        let describe = |(name, (bytes, modified_ns, segments)): (FileName, _)| LogInfo {
            name: name.to_string(),
            bytes,
            modified_at: timestamp(modified_ns),
            segments,
        };
        Ok(logs.into_iter().map(describe).collect())
    }

    /// The logs that have a checksum, whether or not their files are still there.
    pub(super) fn checksummed_logs(&self) -> Result<Vec<FileName>> {
        let (folder, mut names) = (self.folder().own("logs"), Vec::new());
        for (entry, _) in self.disk().entries(&folder)?.iter().filter(|it| it.0.ends_with(".mark"))
        {
            let checksum = LogChecksum::read(self.folder(), &folder.join(entry))?;
            names.extend(checksum.and_then(|checksum| FileName::stored(&checksum.name)));
        }
        Ok(names)
    }

    /// Verifies every log, also those whose files are all gone, and the audit log.
    pub(crate) fn verify_logs(&self) -> Result<Verification> {
        let listed = self.logs(None)?.into_iter().map(|log| log.name);
        let listed =
            listed.filter(|name| FileName::stored(name).is_some_and(|it| self.answers_for(&it)));
        let mut names: std::collections::BTreeSet<_> = listed.collect();
        names.extend(self.checksummed_logs()?.iter().map(FileName::to_string));
        let mut all = Verification::default();
        let mut seen = std::collections::BTreeSet::new();
        for name in names.iter().filter_map(|name| FileName::stored(name)) {
            let (is_own, log) = (name.is_own(), RawLog::new(self, name));
            if !seen.insert(log.file.key.clone()) {
                continue;
            }
            match log.verify() {
                Ok(one) => {
                    all.records += if is_own { 0 } else { one.records };
                    all.problems.extend(one.problems);
                }
                Err(error) => all.problems.push(error.into()),
            }
        }
        Ok(all)
    }
}
