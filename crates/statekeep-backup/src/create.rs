//! Making a backup, and pruning the older ones.

use std::cmp::Reverse;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use statekeep::transfer::{Entry, EntryKind};
use statekeep::{Code, Error, Result, Store, Warning};

use crate::archive::{Header, Kind, Writer};
use crate::backups::Backups;
use crate::key;
use crate::naming::{DatedName, Series};
use crate::packing::{Packing, Part, Parts};
use crate::recognition::{Content, Recognizer, audit_target, sniff};
use crate::storage::{BackupStorage, Stored, taken};

/// After so many cuts have lost a file, the next one copies them all.
const CHEAP_CUTS: u32 = 2;
/// Two backups that pick one name in the same millisecond try again too.
const MAX_ATTEMPTS: u32 = 8;

/// A backup that was just made.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Created {
    /// Its path or URL.
    pub location: String,
    /// The store's id, or `None` for a directory that has none.
    pub id: Option<String>,
    /// The moment that it shows, as RFC 3339 in UTC.
    pub created_at: String,
    /// How many files it holds, statekeep's own aside.
    pub files: u64,
    /// The archive's size.
    pub bytes: u64,
    /// The secret files that were left out, by their paths under the data directory.
    pub skipped_secrets: Vec<String>,
    /// The older backups that [`Backups::keep`] removed.
    pub removed: Vec<String>,
}

/// Where a new backup goes.
pub(crate) struct Destination {
    pub storage: Box<dyn BackupStorage>,
    /// `None` for a dated name.
    pub name: Option<String>,
    pub recognizer: Recognizer,
}

impl Backups {
    /// Backs up the store's whole directory as it is now, while writers go on.
    ///
    /// The store may be opened or inspected, and need have no id. The backup has its name only once
    /// it is whole and durable. It replaces a file only if that is a backup of the same store. An
    /// active store's audit log records it.
    ///
    /// # Errors
    ///
    /// `purged`; `not_found` if there is no data directory; `exists` if another file has the name;
    /// `in_use` if this very process has a SQLite database in the directory open; `lock_timeout`,
    /// `disk_full` and `io`. None of them leaves part of a backup.
    pub fn create(&self, store: &Store) -> Result<Created> {
        let destination = self.destination(store)?;
        let mut attempt = 1;
        loop {
            match self.create_once(store, &destination, attempt) {
                Err(error) if attempt < MAX_ATTEMPTS && destination.may_retry(&error) => {
                    attempt += 1
                }
                created => return created,
            }
        }
    }

    fn create_once(
        &self,
        store: &Store,
        destination: &Destination,
        attempt: u32,
    ) -> Result<Created> {
        let cut = if attempt > CHEAP_CUTS { store.cut_by_copying() } else { store.cut() }?;
        let is_backup = |entry: &Entry| {
            *entry.kind() == EntryKind::Loose
                && destination.recognizer.is_backup(&store.dir().join(entry.path()))
        };
        let list = || -> Parts {
            let entries = cut.entries().filter(|entry| !entry.as_ref().is_ok_and(is_backup));
            Box::new(entries.map(|entry| Ok(Part { entry: entry?, from: store.dir(), under: "" })))
        };
        let packing = Packing::new(store.app(), Some(&cut), &list)?;
        let header = Header::new(Kind::Data, cut.id(), cut.app(), cut.taken_at());
        let created = self.deliver(store, destination, header, packing)?;
        Ok(Created { skipped_secrets: cut.skipped_secrets().to_vec(), ..created })
    }

    pub(crate) fn destination(&self, store: &Store) -> Result<Destination> {
        let (storage, name) = self.resolve()?;
        let refuse = |message: &str, hint: &str| {
            Err(Error::new(Code::Invalid, message).with_path(self.location()).with_hint(hint))
        };
        if name.is_some() && self.keep.is_some() {
            return refuse("only a folder can keep several backups", "give its folder instead");
        }
        if is_within(&*storage, &store.dir().join(".statekeep")) {
            return refuse("this is statekeep's own folder", "give a place outside the store");
        }
        Ok(Destination { storage, name, recognizer: Recognizer::of(store) })
    }

    /// Writes the archive, audits it, and prunes.
    pub(crate) fn deliver(
        &self,
        store: &Store,
        destination: &Destination,
        mut header: Header,
        packing: Packing,
    ) -> Result<Created> {
        let storage = &*destination.storage;
        let series = Series::of(header.app.as_deref(), header.id.as_deref(), store.dir());
        let (name, may_replace, earlier) = match &destination.name {
            Some(name) => (name.clone(), destination.may_replace(name, &header)?, Vec::new()),
            None => {
                let earlier = self.earlier(storage, &series, header.kind)?;
                // A clock that was set back must not make the new backup look like an old one.
                let after = earlier.first().map(|newest| newest.0.time + Duration::from_millis(1));
                let time = after.into_iter().fold(header.time(), Ord::max);
                (DatedName { series, time, kind: header.kind }.to_string(), false, earlier)
            }
        };
        let location = storage.locate(&name);
        header.files = packing.files;
        let encryptor = key::encryptor(&self.keys)?;
        let mut upload = storage.begin(&name, packing.bytes)?;
        let mut writer = Writer::begin(&mut upload, encryptor, &header, &location)?;
        packing.write(&mut writer, &mut self.meter("copying", packing.bytes))?;
        drop(packing);
        let files = writer.finish()?;
        let bytes = upload.finish(may_replace)?;

        // The backup is made, so what fails from here on is a warning.
        if let Err(cause) = store.audit_transfer("create", &audit_target(header.kind, &location)) {
            let message = format!("the backup is whole, and the audit log lacks it: {cause}");
            store.warn(Warning::new("unaudited", message).with_path(store.dir()));
        }
        let mut removed = Vec::new();
        for (_, old) in earlier.iter().skip(self.keep.map_or(usize::MAX, |keep| keep.get() - 1)) {
            match storage.remove(&old.name) {
                Ok(()) => removed.push(storage.locate(&old.name)),
                Err(error) => store.warn(error.into()),
            }
        }
        let Header { id, created_at, .. } = header;
        Ok(Created { location, id, created_at, files, bytes, skipped_secrets: vec![], removed })
    }

    /// The store's backups with dated names, newest first.
    fn earlier(
        &self,
        storage: &dyn BackupStorage,
        series: &Series,
        kind: Kind,
    ) -> Result<Vec<(DatedName, Stored)>> {
        let files = match storage.list() {
            // A key may be allowed to write backups and not to list them.
            Err(error) if self.keep.is_none() && error.message().contains("AccessDenied") => None,
            listed => listed?,
        };
        let dated =
            files.into_iter().flatten().filter_map(|it| Some((DatedName::parse(&it.name)?, it)));
        let (mut earlier, others): (Vec<_>, Vec<_>) =
            dated.partition(|(name, _)| name.kind == kind);
        if let (Kind::Data, Some((_, credentials))) = (kind, others.first()) {
            self.app.warn(
                Warning::new("credentials_nearby", "credentials lie beside the data backups")
                    .with_path(storage.locate(&credentials.name))
                    .with_hint("move them to a place of their own"),
            );
        }
        earlier.retain(|(name, _)| name.series.is_same(series));
        earlier.sort_by_key(|(name, _)| Reverse(name.time));
        Ok(earlier)
    }
}

impl Destination {
    fn may_retry(&self, error: &Error) -> bool {
        error.code() == Code::Conflict || error.code() == Code::Exists && self.name.is_none()
    }

    /// Whether a file has the name already. It must be empty, or such a backup as this one.
    fn may_replace(&self, name: &str, new: &Header) -> Result<bool> {
        let Some(file) = self.storage.stat(name)? else { return Ok(false) };
        let location = self.storage.locate(name);
        let is_ours = match sniff(&*self.storage, &file) {
            Content::Backup(old) => (old.kind, &old.id) == (new.kind, &new.id),
            Content::Encrypted | Content::Other => {
                file.bytes == 0 || self.recognizer.made_at(&location) == Some(new.kind)
            }
        };
        if is_ours { Ok(true) } else { Err(taken(&location)) }
    }
}

/// Whether the storage is this directory or lies inside it, by any symlink.
pub(crate) fn is_within(storage: &dyn BackupStorage, directory: &Path) -> bool {
    let real = |path: &Path| path.ancestors().find_map(|known| known.canonicalize().ok());
    let (inner, outer) = (storage.directory().and_then(real), directory.canonicalize().ok());
    inner.zip(outer).is_some_and(|(inner, outer)| inner.starts_with(outer))
}
