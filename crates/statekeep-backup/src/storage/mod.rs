//! Where backups and remotes lie: a directory, or a prefix in an S3 bucket.

mod folder_objects;
mod local;
mod objects;
#[cfg(feature = "s3")]
mod s3;
#[cfg(feature = "s3")]
mod s3_client;
#[cfg(feature = "s3")]
mod s3_objects;
#[cfg(feature = "s3")]
mod s3_transport;

use std::fmt;
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use statekeep::{Code, Error, Host, Result};

pub(crate) use local::Directory;
pub(crate) use objects::{Object, Objects};

/// A folder of files. The errors of its readers and writers wrap an [`Error`].
pub(crate) trait BackupStorage {
    /// The path or URL of a file here, or with `""` of the folder.
    fn locate(&self, name: &str) -> String;
    /// The directory, if the storage is one.
    fn directory(&self) -> Option<&Path>;
    /// `None` if there is no such folder.
    fn list(&self) -> Result<Option<Vec<Stored>>>;
    fn stat(&self, name: &str) -> Result<Option<Stored>>;
    fn open(&self, file: &Stored) -> Result<Box<dyn BufRead + '_>>;
    /// Starts a file of at most about `expected` bytes.
    fn begin(&self, name: &str, expected: u64) -> Result<Box<dyn Upload + '_>>;
    fn remove(&self, name: &str) -> Result<()>;
}

/// A file that has no name until it is finished. Dropping it leaves nothing.
pub(crate) trait Upload: Write {
    /// Durably gives it its name, and says how long it is.
    fn finish(self: Box<Self>, may_replace: bool) -> Result<u64>;
}

#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub name: String,
    pub bytes: u64,
    pub modified: SystemTime,
}

#[derive(Clone, Debug)]
pub(crate) enum Location {
    Local(PathBuf),
    /// The key has no `/` at either end.
    #[cfg(feature = "s3")]
    S3 {
        bucket: String,
        key: String,
    },
}

impl Location {
    /// Also says whether the text ends as only a folder's can.
    pub fn parse(host: &Host, given: &Path) -> Result<(Location, bool)> {
        let text = given.to_string_lossy();
        let is_scheme = |word: &str| word.len() > 1 && word.chars().all(char::is_alphanumeric);
        let location = match text.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) {
            #[cfg(feature = "s3")]
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("s3") => s3::parse(rest)?,
            None if !text.trim().is_empty() => {
                Location::Local(host.absolute(given)?.components().collect())
            }
            url => {
                let message = url.map_or("the backup's location is empty".to_owned(), |url| {
                    format!("{}:// locations are not supported here", url.0)
                });
                return Err(Error::new(Code::Invalid, message).with_hint(
                    match cfg!(feature = "s3") {
                        true => "give a file, a directory or s3://bucket/key",
                        false => {
                            "give a file or a directory; the `statekeep` command also takes s3://"
                        }
                    },
                ));
            }
        };
        Ok((location, text.ends_with(std::path::is_separator)))
    }

    /// The last step, if there is one and it is text.
    pub fn name(&self) -> Option<&str> {
        match self {
            Location::Local(path) => path.file_name()?.to_str(),
            #[cfg(feature = "s3")]
            Location::S3 { key, .. } => key.rsplit('/').next().filter(|name| !name.is_empty()),
        }
    }

    pub fn join(&self, name: &str) -> Location {
        match self {
            Location::Local(path) => Location::Local(path.join(name)),
            #[cfg(feature = "s3")]
            Location::S3 { bucket, key } => {
                Location::S3 { bucket: bucket.clone(), key: s3::join(key, name) }
            }
        }
    }

    /// A remote's objects here. This makes no request.
    pub fn objects(
        &self,
        #[cfg_attr(not(feature = "s3"), expect(unused_variables))] host: &Host,
    ) -> Result<Arc<dyn Objects>> {
        Ok(match self {
            Location::Local(path) => Arc::new(folder_objects::Folder(path.clone())),
            #[cfg(feature = "s3")]
            Location::S3 { bucket, key } => Arc::new(s3::Prefix::connect(host, bucket, key)?),
        })
    }

    /// The storage, and the file's name if the location is one file. Unless `is_folder` says which,
    /// what is there does, and if nothing is, `looks_like_folder`.
    pub fn resolve(
        &self,
        #[cfg_attr(not(feature = "s3"), expect(unused_variables))] host: &Host,
        is_folder: Option<bool>,
        looks_like_folder: bool,
    ) -> Result<(Box<dyn BackupStorage>, Option<String>)> {
        match self {
            Location::Local(path) => local::resolve(path, is_folder, looks_like_folder),
            #[cfg(feature = "s3")]
            Location::S3 { bucket, key } => {
                s3::resolve(host, bucket, key, is_folder, looks_like_folder)
            }
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Local(path) => path.display().fmt(f),
            #[cfg(feature = "s3")]
            Location::S3 { bucket, key } => write!(f, "s3://{bucket}/{key}"),
        }
    }
}

pub(crate) fn taken(location: &str) -> Error {
    Error::new(Code::Exists, "a file has this name, and it is not a backup of this store")
        .with_path(location)
        .with_hint("remove it, choose another name, or give its folder for a dated name")
}
