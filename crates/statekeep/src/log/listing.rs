//! The logs of a store, found without opening them.

use std::collections::BTreeMap;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{RawLog, Verification};
use crate::app::{Contents, ListFilter};
use crate::engine::LogChecksum;
use crate::error::Result;
use crate::format::archive::log_of_archive;
use crate::format::name::{FileName, is_log_name};
use crate::format::segment_list::parse_segment_name;
use crate::platform::disk::{Signature, Stat, timestamp};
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
    /// Whether it is packed. Its size is then the archive's, and its segments are not counted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub packed: bool,
}

/// What one of a log's files is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Active,
    Sealed,
    Archive,
}

/// What a `stat` of each of a log's files tells.
#[derive(Clone)]
pub(super) struct Listed {
    pub name: FileName,
    pub bytes: u64,
    pub modified_ns: i64,
    pub segments: u64,
    pub has_archive: bool,
    has_active: bool,
    /// The device and inode of its active file, or else of a segment.
    pub file_id: (u64, u64),
    /// Changes with any of its files, and with whether retries in it are skipped.
    pub fingerprint: u64,
    /// The signature of the file that changed last.
    latest: Signature,
}

impl Listed {
    fn new(name: &FileName, has_ids: bool) -> Listed {
        let (bytes, modified_ns, segments, file_id, latest) = Default::default();
        let (has_archive, has_active) = Default::default();
        let (name, fingerprint) = (name.clone(), has_ids.into());
        Listed {
            name,
            bytes,
            modified_ns,
            segments,
            has_archive,
            has_active,
            file_id,
            fingerprint,
            latest,
        }
    }

    fn add(&mut self, stat: &Stat, role: Role) {
        let Signature { inode, len, modified_ns, changed_ns } = stat.signature;
        self.bytes += len;
        self.modified_ns = self.modified_ns.max(modified_ns);
        self.segments += u64::from(role == Role::Sealed);
        self.has_archive |= role == Role::Archive;
        self.has_active |= role == Role::Active;
        if role == Role::Active || self.file_id == (0, 0) {
            self.file_id = (stat.device, inode);
        }
        let words = [inode, len, modified_ns as u64, changed_ns as u64].map(u64::to_le_bytes);
        self.fingerprint = xxh3_64_with_seed(words.as_flattened(), self.fingerprint);
        if changed_ns >= self.latest.changed_ns {
            self.latest = stat.signature;
        }
    }

    /// Whether the archive is the log's only file.
    pub fn is_packed(&self) -> bool {
        self.has_archive && !self.has_active && self.segments == 0
    }

    /// Whether any change after this time would show in the fingerprint.
    pub fn is_settled_at(&self, time_ns: i64) -> bool {
        self.latest.is_settled_at(time_ns)
    }

    pub fn info(&self) -> LogInfo {
        let (name, modified_at) = (self.name.to_string(), timestamp(self.modified_ns));
        LogInfo {
            name,
            bytes: self.bytes,
            modified_at,
            segments: self.segments,
            packed: self.has_archive,
        }
    }
}

/// The log that a file is part of, and which part.
pub(crate) fn owner_of(contents: &Contents, file: &str) -> Option<(FileName, Role)> {
    if let Some(log) = log_of_archive(file) {
        let log = FileName::plain(log).ok().filter(|log| contents.archive_of(log).is_some());
        return log.map(|log| (log, Role::Archive));
    }
    let name =
        FileName::plain(file).ok().filter(|it| it.is_log() && !contents.is_plain_file(it))?;
    let sealed_from = parse_segment_name(file)
        .and_then(|(log, _)| FileName::plain(&log).ok())
        .filter(|log| contents.log(log).segment_bytes.is_some());
    Some(sealed_from.map_or((name, Role::Active), |log| (log, Role::Sealed)))
}

impl Store {
    /// As [`owner_of`], and knows a segment also through a linked folder, where its log's rules go
    /// by another name.
    pub(crate) fn owner_of(&self, contents: &Contents, file: &str) -> Option<(FileName, Role)> {
        let (name, role) = owner_of(contents, file)?;
        let has_segments = |log: &FileName| {
            self.resolve(log)
                .is_ok_and(|it| !it.is_link && contents.log(&it.name).segment_bytes.is_some())
        };
        let sealed_from = parse_segment_name(file)
            .filter(|_| role == Role::Active)
            .and_then(|(log, _)| FileName::plain(&log).ok())
            .filter(has_segments);
        Some(sealed_from.map_or((name, role), |log| (log, Role::Sealed)))
    }

    /// The logs that have a file, by name. No log is opened.
    ///
    /// `glob` matches names with or without their extension, and only `**` crosses a `/`. Fails
    /// with `invalid` for a malformed glob, `purged` or `io`.
    pub fn logs(&self, glob: Option<&str>) -> Result<Vec<LogInfo>> {
        Ok(self.listed_logs(glob)?.iter().map(Listed::info).collect())
    }

    pub(super) fn listed_logs(&self, glob: Option<&str>) -> Result<Vec<Listed>> {
        let filter = ListFilter::new(glob)?;
        self.before_read()?;
        let contents = self.contents();
        let mut logs = BTreeMap::new();
        let is_of_log = |file: &str| is_log_name(log_of_archive(file).unwrap_or(file));
        let is_asked_for = |file: &str| {
            let log = log_of_archive(file).unwrap_or(file);
            let stem = log.rsplit_once('.').map_or(log, |(stem, _)| stem);
            is_log_name(log) && (filter.admits(stem) || filter.admits(log))
        };
        for (file, stat) in self.listed_files(is_of_log, is_asked_for)? {
            let Some((log, role)) = self.owner_of(&contents, &file) else { continue };
            if filter.admits(log.stem()) || filter.admits(log.as_str()) {
                let has_ids = contents.log(&log).id.is_some();
                let key = self.folded(log.as_str()).into_owned();
                let listed = logs.entry(key).or_insert_with(|| Listed::new(&log, has_ids));
                if role == Role::Archive || role == Role::Active && !listed.has_archive {
                    listed.name = log;
                }
                listed.add(&stat, role);
            }
        }
        let mut logs = Vec::from_iter(logs.into_values());
        logs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(logs)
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
