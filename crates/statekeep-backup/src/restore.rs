//! Putting a backup in the place of the app's data.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use statekeep::{Code, Error, Result, Warning};

use crate::archive::{Item, Kind};
use crate::backups::Backups;
use crate::catalog::Backup;
use crate::recognition::Recognizer;
use crate::unpack::Unpacker;

/// How to restore. By default the data directory must be empty, and the store keeps its id.
#[derive(Clone, Copy, Debug, Default)]
pub struct Restore {
    pub(crate) replace: bool,
    pub(crate) new_id: bool,
}

impl Restore {
    /// The defaults.
    pub fn new() -> Restore {
        Restore::default()
    }

    /// Whether to take the place of what is there, which then moves under `.statekeep/replaced`.
    #[must_use]
    pub fn replace(self, replace: bool) -> Restore {
        Restore { replace, ..self }
    }

    /// Whether to make a new, active store of the backup, with the asserted id or a random one.
    #[must_use]
    pub fn new_id(self, new_id: bool) -> Restore {
        Restore { new_id, ..self }
    }
}

/// What [`Backups::restore`] did.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Restored {
    /// The backup that was restored.
    pub backup: Backup,
    /// The folder that holds the replaced files, if there were any. It opens as a store.
    #[serde(serialize_with = "lossy")]
    pub previous: Option<PathBuf>,
    /// After a restore of a part: the documents, logs and files that were missing or differed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored: Option<Vec<String>>,
}

pub(crate) fn lossy<S: Serializer>(
    path: &Option<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

impl Backups {
    /// Durably restores the backup, or a folder's newest, into the app's data directory.
    ///
    /// All of it is unpacked and checked before anything is replaced. Secret files, ignored files
    /// and backups stay where they are. After a crash, the next opener finds the old store or the
    /// new one. A name or a symlink that this system cannot hold is left out, with a `skipped`
    /// warning.
    ///
    /// # Errors
    ///
    /// As [`Backups::verify`]; `exists` if there is data and [`Restore::replace`] is not set;
    /// `in_use` if any process, this one too, has the store open; `archived`; `purged`;
    /// `identity_mismatch` if the backup or the store contradicts the app's name or asserted id;
    /// `disk_full` and `io`. These leave the store as it was. After `outcome_unknown`, the next
    /// opener finishes the restore or rolls it back.
    pub fn restore(&self, options: Restore) -> Result<Restored> {
        let (storage, file) = self.choose(Some(Kind::Data))?;
        let (location, data) = (storage.locate(&file.name), self.app.paths()?.data.path);
        let restoration = self.app.begin_restore(options.replace, options.new_id)?;
        let quiet = self.app.clone().on_warning(|_| {});
        let recognizer = quiet.inspect().map(|store| Recognizer::of(&store)).unwrap_or_default();
        let mut unpacker = Unpacker::new(restoration.staging(), &location);
        let backup = self.read(&*storage, &file, "restoring", |item| match item {
            Item::Header(header) if header.kind != Kind::Data => Err(of_credentials(&location)),
            Item::Header(header) => {
                restoration.check_origin(header.id.as_deref(), header.app.as_deref())
            }
            entry => unpacker.take(entry),
        })?;
        let skipped = unpacker.finish()?;
        let source = Path::new(&location).canonicalize().ok();
        let previous = restoration.commit(&location, |relative| {
            let path = data.join(relative);
            let is_source = path.ends_with(&file.name) && path.canonicalize().ok() == source;
            is_source || path.is_file() && recognizer.is_backup(&path)
        })?;
        skipped.into_iter().for_each(|warning| self.app.warn(warning));
        Ok(Restored { backup, previous, restored: None })
    }

    /// Brings back the documents, logs and files that match `glob`, as one transaction. The app may
    /// be running.
    ///
    /// `glob` matches names with or without their extension, and only `**` crosses a `/`. With
    /// `replace`, what differs is replaced, and kept under `.statekeep/replaced`.
    ///
    /// # Errors
    ///
    /// As [`Backups::verify`] and [`statekeep::Store::transaction`]; `not_found` if nothing matches;
    /// `exists` if something differs and `replace` is not set; `identity_mismatch` for another
    /// app's backup. These change nothing.
    pub fn restore_only(&self, glob: &str, replace: bool) -> Result<Restored> {
        let (storage, file) = self.choose(Some(Kind::Data))?;
        let location = storage.locate(&file.name);
        let mut import = self.app.open()?.begin_import(glob, replace)?;
        let backup = self.read(&*storage, &file, "restoring", |item| match item {
            Item::Header(header) if header.kind != Kind::Data => Err(of_credentials(&location)),
            Item::Header(header) => import.check_origin(header.app.as_deref()),
            Item::File(it, content) => import.add(&it.path, it.mode, it.modified, content),
            Item::Link(link, _) if import.wants(&link.path) => {
                self.app.warn(link_skipped(&link.path));
                Ok(())
            }
            Item::Link(..) | Item::Folder(_) | Item::Unfit(_) => Ok(()),
        })?;
        let imported = import.commit(&location)?;
        Ok(Restored { backup, previous: imported.previous, restored: Some(imported.names) })
    }
}

pub(crate) fn link_skipped(path: &Path) -> Warning {
    Warning::new("skipped", "a restore of a part makes no symlink")
        .with_path(path)
        .with_hint("make it by hand, or restore into another directory")
}

fn of_credentials(location: &str) -> Error {
    Error::new(Code::Invalid, "this is a backup of credentials")
        .with_path(location)
        .with_hint("use `statekeep backup credentials restore`")
}
