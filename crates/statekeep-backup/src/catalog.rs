//! The backups at a location: listing them, choosing one, and checking it.

use std::io::BufReader;
use std::path::Path;
use std::time::SystemTime;

use serde::Serialize;
use statekeep::{Code, Error, Result};

use crate::archive::{Header, Item, Kind, Reader, is_encrypted, rfc3339};
use crate::backups::Backups;
use crate::key;
use crate::naming::{DatedName, Series, is_archive_name};
use crate::progress::Metered;
use crate::storage::{BackupStorage, Stored};

/// A backup that was listed, verified or restored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Backup {
    /// Its name in its folder.
    pub name: String,
    /// Its path or URL.
    pub location: String,
    /// The store's id. `None` if the directory had none, or if it takes a key to tell.
    pub id: Option<String>,
    /// The store's app, if that is known.
    pub app: Option<String>,
    /// The moment that it shows, as RFC 3339 in UTC.
    pub created_at: String,
    /// How many files it holds, statekeep's own aside. 0 if it takes a key to tell.
    pub files: u64,
    /// The archive's size.
    pub bytes: u64,
    /// Whether it takes a key to open.
    pub encrypted: bool,
}

/// A file in a folder that is, or by its name should be, a backup.
struct Candidate {
    file: Stored,
    /// `None` if it takes a key to tell.
    series: Option<Series>,
    time: SystemTime,
}

impl Backups {
    /// The backups here, of any store, newest first. It reads only their headers.
    ///
    /// In a folder, one that cannot be read is a warning. Without its key, an encrypted one is
    /// described by its name.
    ///
    /// # Errors
    ///
    /// `not_found`, unless the location is known to be a [folder](Backups::folder); and for a
    /// single file, as [`Backups::verify`].
    pub fn list(&self) -> Result<Vec<Backup>> {
        let (storage, name) = self.resolve()?;
        if let Some(name) = name {
            return Ok(vec![self.describe(&*storage, &self.find(&*storage, &name)?)?.0]);
        }
        let mut backups = Vec::new();
        for file in self.archives(&*storage)? {
            match self.describe(&*storage, &file) {
                Ok((backup, _)) => backups.push(backup),
                Err(error) => self.app.warn(error.into()),
            }
        }
        let time = |it: &Backup| DatedName::parse(&it.name).map(|dated| rfc3339(dated.time));
        backups
            .sort_by_cached_key(|it| (time(it).unwrap_or(it.created_at.clone()), it.name.clone()));
        backups.reverse();
        Ok(backups)
    }

    /// Reads all of the backup, or of a folder's newest, and checks every hash in it.
    ///
    /// "The newest" is the newest of the store that the app asserts, else of the one in its data
    /// directory, else of the only store that has backups in the folder.
    ///
    /// # Errors
    ///
    /// `damaged` for an archive that is cut, altered or not ours, and `too_new` for a later
    /// release's; `invalid` for a missing or wrong key, or if it is unclear which store is meant;
    /// `not_found`; `identity_mismatch` if a folder has backups of other stores only.
    pub fn verify(&self) -> Result<Backup> {
        let (storage, file) = self.choose(None)?;
        self.read(&*storage, &file, "verifying", |_| Ok(()))
    }

    /// Whether the backup that `verify` or a restore would read is encrypted with a passphrase.
    ///
    /// It needs no key, so a program can ask before it prompts. It fails as [`Backups::verify`].
    pub fn takes_passphrase(&self) -> Result<bool> {
        let (storage, file) = self.choose(None)?;
        let (location, mut source) = (storage.locate(&file.name), storage.open(&file)?);
        Ok(is_encrypted(&mut source, &location)? && key::decryptor(source, &location)?.is_scrypt())
    }

    /// Passes on a whole archive, which is sound only if this succeeds.
    pub(crate) fn read(
        &self,
        storage: &dyn BackupStorage,
        file: &Stored,
        stage: &'static str,
        take: impl FnMut(Item) -> Result<()>,
    ) -> Result<Backup> {
        let location = storage.locate(&file.name);
        let metered = Metered(storage.open(file)?, self.meter(stage, file.bytes));
        let mut source = BufReader::with_capacity(128 << 10, metered);
        let encrypted = is_encrypted(&mut source, &location)?;
        let header = Reader::open(source, &self.keys, &location)?.each(take)?;
        Ok(Backup::new(file, location, header, encrypted))
    }

    /// The one file that the location names, or its folder's newest of this kind.
    pub(crate) fn choose(&self, kind: Option<Kind>) -> Result<(Box<dyn BackupStorage>, Stored)> {
        let (storage, name) = self.resolve()?;
        let file = match (name, kind) {
            (Some(name), _) => self.find(&*storage, &name),
            (None, Some(kind)) => self.newest(&*storage, kind),
            (None, None) => {
                self.newest(&*storage, Kind::Data).or_else(|error| match error.code() {
                    Code::NotFound => self.newest(&*storage, Kind::Credentials),
                    _ => Err(error),
                })
            }
        }?;
        Ok((storage, file))
    }

    fn find(&self, storage: &dyn BackupStorage, name: &str) -> Result<Stored> {
        storage.stat(name)?.ok_or_else(|| self.nothing_here())
    }

    fn nothing_here(&self) -> Error {
        Error::new(Code::NotFound, "there is no backup here")
            .with_path(self.location())
            .with_hint("check the location, and that its volume is mounted")
    }

    fn archives(&self, storage: &dyn BackupStorage) -> Result<Vec<Stored>> {
        let files = storage.list()?.or(self.is_folder.map(|_| Vec::new()));
        let mut files = files.ok_or_else(|| self.nothing_here())?;
        files.retain(|file| is_archive_name(&file.name));
        Ok(files)
    }

    /// Also gives the kind, unless it takes a key to tell.
    fn describe(
        &self,
        storage: &dyn BackupStorage,
        file: &Stored,
    ) -> Result<(Backup, Option<Kind>)> {
        let (location, mut source) = (storage.locate(&file.name), storage.open(file)?);
        let encrypted = is_encrypted(&mut source, &location)?;
        if !encrypted || key::can_decrypt(&self.keys) {
            let header = Reader::open(source, &self.keys, &location)?.header()?;
            return Ok((Backup::new(file, location, header.clone(), encrypted), Some(header.kind)));
        }
        let dated = DatedName::parse(&file.name);
        let (series, time) =
            (dated.as_ref().map(|it| &it.series), dated.as_ref().map(|it| it.time));
        let (id, app) = (series.and_then(Series::id), series.and_then(Series::app));
        let header = Header::new(Kind::Data, id, app, time.unwrap_or(file.modified));
        Ok((Backup::new(file, location, header, encrypted), None))
    }

    /// Newest first. A dated name is believed, so that a damaged backup is not quietly passed over.
    fn candidates(&self, storage: &dyn BackupStorage, kind: Kind) -> Result<Vec<Candidate>> {
        let (mut candidates, mut unreadable) = (Vec::new(), Vec::new());
        for file in self.archives(storage)? {
            if let Some(DatedName { series, time, kind: found }) = DatedName::parse(&file.name) {
                candidates.extend((found == kind).then_some(Candidate {
                    file,
                    series: Some(series),
                    time,
                }));
                continue;
            }
            match self.describe(storage, &file) {
                Ok((backup, found)) if found.is_none_or(|found| found == kind) => {
                    let (app, id) = (backup.app.as_deref(), backup.id.as_deref());
                    let series = found.map(|_| Series::of(app, id, Path::new("")));
                    let time = backup
                        .created_at
                        .parse::<jiff::Timestamp>()
                        .map_or(file.modified, Into::into);
                    candidates.push(Candidate { file, series, time });
                }
                Ok(_) => {}
                Err(error) => unreadable.push(error),
            }
        }
        if candidates.is_empty() {
            return Err(unreadable.pop().unwrap_or_else(|| self.nothing_here()));
        }
        unreadable.into_iter().for_each(|error| self.app.warn(error.into()));
        candidates.sort_by(|a, b| (b.time, &b.file.name).cmp(&(a.time, &a.file.name)));
        Ok(candidates)
    }

    fn newest(&self, storage: &dyn BackupStorage, kind: Kind) -> Result<Stored> {
        let candidates = self.candidates(storage, kind)?;
        let known: Vec<_> =
            candidates.iter().filter_map(|it| Some((it.series.as_ref()?, &it.file))).collect();
        let Some((_, latest)) = known.first() else { return Ok(candidates[0].file.clone()) };
        let (id, directory) = (self.app.expected_id()?, self.app.paths()?.data.path);
        let ours = Series::of(self.app.given_name(), id.as_deref(), &directory);
        if let Some((_, file)) = known.iter().find(|(series, _)| series.is_same(&ours)) {
            return Ok((*file).clone());
        }
        let hint =
            format!("name the backup that you mean, such as {}", storage.locate(&latest.name));
        let refuse = |code, message: String| {
            Err(Error::new(code, message).with_path(self.location()).with_hint(&hint))
        };
        // Credentials belong to the app, and are needed before its store is back.
        if let (Some(id), Kind::Data) = (id, kind) {
            return refuse(
                Code::IdentityMismatch,
                format!("no backup here is of the store {id:?}"),
            );
        }
        let mut of_app = known.iter().filter(|(series, _)| series.has_same_app(&ours));
        match of_app.next() {
            None => refuse(Code::IdentityMismatch, "the backups here are another app's".into()),
            Some((first, file)) if of_app.all(|(other, _)| other.is_same(first)) => {
                Ok((*file).clone())
            }
            Some(_) => refuse(Code::Invalid, "the backups here are of several stores".into()),
        }
    }
}

impl Backup {
    fn new(file: &Stored, location: String, header: Header, encrypted: bool) -> Backup {
        let Header { id, app, created_at, files, .. } = header;
        let (name, bytes) = (file.name.clone(), file.bytes);
        Backup { name, location, id, app, created_at, files, bytes, encrypted }
    }
}
