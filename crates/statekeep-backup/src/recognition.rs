//! Telling our backups from other files, with no key.

use std::collections::HashMap;
use std::path::Path;

use statekeep::Store;

use crate::archive::{Header, Kind, Reader, is_encrypted};
use crate::naming::{DatedName, is_archive_name};
use crate::storage::{BackupStorage, Directory, Stored};

/// In the audit log, it stands before the location of a backup of credentials.
const CREDENTIALS_MARK: &str = "credentials at ";

/// The locations that a store's audit log says it was backed up to.
#[derive(Default)]
pub(crate) struct Recognizer(HashMap<String, Kind>);

pub(crate) fn audit_target(kind: Kind, location: &str) -> String {
    format!("{}{location}", if kind == Kind::Credentials { CREDENTIALS_MARK } else { "" })
}

/// What a file turned out to be.
pub(crate) enum Content {
    Backup(Header),
    Encrypted,
    Other,
}

pub(crate) fn sniff(storage: &dyn BackupStorage, file: &Stored) -> Content {
    let sniffed = storage.open(file).and_then(|mut source| match is_encrypted(&mut source, "")? {
        true => Ok(Content::Encrypted),
        false => Reader::open(source, &[], "")?.header().map(Content::Backup),
    });
    sniffed.unwrap_or(Content::Other)
}

impl Recognizer {
    pub fn of(store: &Store) -> Recognizer {
        let entries = store.audit().into_iter().flatten().map_while(Result::ok);
        let targets = entries.filter(|entry| entry.action == "create").filter_map(|it| it.target);
        let made = targets.map(|target| match target.strip_prefix(CREDENTIALS_MARK) {
            Some(location) => (location.to_owned(), Kind::Credentials),
            None => (target, Kind::Data),
        });
        Recognizer(made.collect())
    }

    pub fn made_at(&self, location: &str) -> Option<Kind> {
        self.0.get(location).copied()
    }

    /// `None` if the file is not known to be a backup. Only a likely one is opened.
    pub fn kind_of(&self, storage: &dyn BackupStorage, file: &Stored) -> Option<Kind> {
        if let Some(dated) = DatedName::parse(&file.name) {
            return Some(dated.kind);
        }
        let made = self.made_at(&storage.locate(&file.name));
        match (made.is_some() || is_archive_name(&file.name)).then(|| sniff(storage, file))? {
            Content::Backup(header) => Some(header.kind),
            Content::Encrypted if made.is_some() => made,
            Content::Encrypted => file.name.ends_with(".tar.zst").then_some(Kind::Data),
            Content::Other => None,
        }
    }

    /// Whether the file at this path is a backup.
    pub fn is_backup(&self, path: &Path) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
        let (name, modified) = (name.to_string_lossy().into_owned(), std::time::UNIX_EPOCH);
        self.kind_of(&Directory(folder.to_owned()), &Stored { name, bytes: 0, modified }).is_some()
    }
}
