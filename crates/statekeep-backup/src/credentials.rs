//! The secret files, which travel apart from the data and always encrypted.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Serialize, Serializer};
use statekeep::transfer::{SecretArea, SecretPlaces};
use statekeep::{Code, Error, Result, Store, Warning};

use crate::archive::{Header, Item, Kind, damaged, scratch, scratch_failed};
use crate::backups::Backups;
use crate::create::{Created, Destination, is_within};
use crate::packing::{Packing, Part, Parts};
use crate::recognition::audit_target;
use crate::sqlite;

/// Each area, and its folder in the archive.
const AREAS: [(SecretArea, &str); 2] = [(SecretArea::Data, "data"), (SecretArea::Config, "config")];

/// What [`Backups::restore_credentials`] did.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[cfg_attr(feature = "schemars", schemars(rename = "RestoredCredentials"))]
pub struct Credentials {
    /// The backup that was restored.
    pub location: String,
    /// The files that were written.
    #[serde(serialize_with = "lossy")]
    pub restored: Vec<PathBuf>,
    /// The files that were as the backup has them already.
    #[serde(serialize_with = "lossy")]
    pub unchanged: Vec<PathBuf>,
    /// Copies of the files that were replaced. They are secret files too.
    #[serde(serialize_with = "lossy")]
    pub previous: Vec<PathBuf>,
}

fn lossy<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

/// A secret file that waits in the scratch file until the whole archive is known to be sound.
struct Waiting {
    area: SecretArea,
    relative: PathBuf,
    mode: u32,
    start: u64,
    len: u64,
}

impl Backups {
    /// Durably backs up the secret files: the config directory, and those among the data.
    ///
    /// It works in every state of the store.
    ///
    /// # Errors
    ///
    /// `invalid` without a key, beside data backups, or inside the app's own directories;
    /// `not_found` if there is no secret file; otherwise as [`Backups::create`].
    pub fn create_credentials(&self, store: &Store) -> Result<Created> {
        if self.keys.is_empty() {
            return Err(Error::new(Code::Invalid, "credentials are never backed up in the clear")
                .with_hint("give --recipient or --passphrase-file"));
        }
        let (destination, places) = (self.destination(store)?, store.app().secret_places()?);
        self.check_apart(&destination, &places)?;
        let mut found = Vec::new();
        for (area, under) in AREAS {
            match places.directory(area) {
                Ok(directory) => found.push((places.files(area)?, directory, under)),
                Err(error) => store.warn(
                    Warning::new("skipped", "the config directory is unknown, so it is left out")
                        .with_hint(error.hint().unwrap_or_default()),
                ),
            }
        }
        let list = || -> Parts {
            Box::new(found.iter().flat_map(|(entries, from, under)| {
                entries.iter().map(move |entry| Ok(Part { entry: entry.clone(), from, under }))
            }))
        };
        let packing = Packing::new(store.app(), None, &list)?;
        if packing.files == 0 {
            return Err(Error::new(Code::NotFound, "the app has no secret files").with_hint(
                "check --app and --config-dir; `statekeep paths` shows the directories",
            ));
        }
        let id = store.id()?;
        let header = Header::new(Kind::Credentials, id.as_deref(), places.app(), SystemTime::now());
        self.deliver(store, &destination, header, packing)
    }

    /// Whoever can read the data's backups must not get the credentials with them.
    fn check_apart(&self, destination: &Destination, places: &SecretPlaces) -> Result<()> {
        let Destination { storage, recognizer, .. } = destination;
        let refuse = |message: String| {
            Err(Error::new(Code::Invalid, message)
                .with_path(self.location())
                .with_hint("keep credentials in a folder or bucket of their own"))
        };
        let mut directories = AREAS.iter().filter_map(|(area, _)| places.directory(*area).ok());
        if directories.any(|directory| is_within(&**storage, directory)) {
            return refuse("this is inside the app's own directories".into());
        }
        let files = storage.list()?.unwrap_or_default();
        match files.iter().find(|file| recognizer.kind_of(&**storage, file) == Some(Kind::Data)) {
            Some(data) => {
                refuse(format!("credentials may not lie beside the backup {}", data.name))
            }
            None => Ok(()),
        }
    }

    /// Durably puts the secret files back, each whole, once all of the backup has been checked.
    ///
    /// Secret files that the backup lacks stay. The app may be running.
    ///
    /// # Errors
    ///
    /// As [`Backups::verify`]; `exists` if one of the files is there and `replace` is not set;
    /// `identity_mismatch` for another app's; `invalid` if a file would not count as secret in this
    /// data directory. These write nothing. After `io` or `disk_full`, repeat with `replace`.
    pub fn restore_credentials(&self, replace: bool) -> Result<Credentials> {
        let (storage, file) = self.choose(Some(Kind::Credentials))?;
        let (location, places) = (storage.locate(&file.name), self.app.secret_places()?);
        let (mut bytes, mut files, mut skipped) = (scratch(), Vec::new(), Vec::new());
        self.read(&*storage, &file, "restoring", |item| match item {
            Item::Header(header) if header.kind != Kind::Credentials => Err(Error::new(
                Code::Invalid,
                "this is a backup of data, which holds no credentials",
            )
            .with_path(&location)
            .with_hint("use `statekeep backup restore`")),
            Item::Header(header) => places.check_origin(header.app.as_deref()),
            Item::File(file, content) => {
                let (area, relative) = split(&file.path, &location)?;
                let start = bytes.stream_position().map_err(scratch_failed)?;
                let len = io::copy(content, &mut bytes).map_err(scratch_failed)?;
                files.push(Waiting { area, relative, mode: file.mode, start, len });
                Ok(())
            }
            Item::Unfit(warning) => {
                skipped.push(warning.clone());
                Ok(())
            }
            Item::Folder(_) | Item::Link(..) => Err(damaged("it holds more than files", &location)),
        })?;

        let paths = files.iter().map(|file| places.locate(file.area, &file.relative));
        let paths = paths.collect::<Result<Vec<_>>>()?;
        if let Some(path) = paths.iter().find(|path| !replace && path.exists()) {
            return Err(Error::new(Code::Exists, "the secret file is there already")
                .with_path(path)
                .with_hint("pass --replace, which keeps a copy of each file that it changes"));
        }
        let mut done = Credentials { location, ..Credentials::default() };
        for (file, path) in files.iter().zip(paths) {
            put_back(&places, file, &mut bytes, path, &mut done)?;
        }
        skipped.into_iter().for_each(|warning| self.app.warn(warning));
        let target = audit_target(Kind::Credentials, &done.location);
        // The store may not be back yet, and then there is no log to write in.
        if let Ok(store) = self.app.inspect() {
            store
                .audit_transfer("restore", &target)
                .unwrap_or_else(|error| store.warn(error.into()));
        }
        Ok(done)
    }
}

fn split(path: &Path, location: &str) -> Result<(SecretArea, PathBuf)> {
    let found =
        AREAS.iter().find_map(|(area, under)| Some((*area, path.strip_prefix(under).ok()?)));
    let (area, relative) =
        found.ok_or_else(|| damaged(format!("{path:?} is in no area"), location))?;
    Ok((area, relative.to_owned()))
}

fn put_back(
    places: &SecretPlaces,
    file: &Waiting,
    bytes: &mut (impl Read + Seek),
    path: PathBuf,
    done: &mut Credentials,
) -> Result<()> {
    // SQLite would replay the replaced database's log into the restored one.
    for (side, relative) in sqlite::side_files(&path).iter().zip(sqlite::side_files(&file.relative))
    {
        if side.is_file() && !done.restored.contains(side) {
            done.previous.extend(places.write(file.area, &relative, None)?);
        }
    }
    let hash = |content: &mut dyn Read| {
        blake3::Hasher::new().update_reader(content).map(|it| it.finalize())
    };
    bytes.seek(SeekFrom::Start(file.start)).map_err(scratch_failed)?;
    let wanted = hash(&mut bytes.take(file.len)).map_err(scratch_failed)?;
    if path.is_file()
        && std::fs::File::open(&path).and_then(|mut it| hash(&mut it)).ok() == Some(wanted)
    {
        done.unchanged.push(path);
        return Ok(());
    }
    bytes.seek(SeekFrom::Start(file.start)).map_err(scratch_failed)?;
    let content = (&mut bytes.take(file.len) as &mut dyn Read, file.mode);
    done.previous.extend(places.write(file.area, &file.relative, Some(content))?);
    done.restored.push(path);
    Ok(())
}
