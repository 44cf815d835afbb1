//! The format of a backup: a tar archive, compressed with zstd, and perhaps encrypted with age.
//!
//! Its first entry is the [`Header`]. Then come the files under their own paths, so that `tar`
//! alone unpacks a directory that opens. Its last entry has a [`Hashed`] line for each other one.

mod read;
mod write;

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use statekeep::{Code, Error};

pub(crate) use read::{Item, Reader, is_encrypted, path_of, unfitness};
pub(crate) use write::Writer;

const HEADER_PATH: &str = ".statekeep/backup.json";
const HASHES_PATH: &str = ".statekeep/backup.hashes.jsonl";
const FORMAT: u32 = 1;
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    format: u32,
    pub kind: Kind,
    pub id: Option<String>,
    pub app: Option<String>,
    /// RFC 3339.
    pub created_at: String,
    /// How many files there were to copy, statekeep's own aside.
    pub files: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Data,
    Credentials,
}

impl Header {
    pub fn new(kind: Kind, id: Option<&str>, app: Option<&str>, at: SystemTime) -> Header {
        let (id, app) = (id.map(str::to_owned), app.map(str::to_owned));
        Header { format: FORMAT, kind, id, app, created_at: rfc3339(at), files: 0 }
    }

    pub fn time(&self) -> SystemTime {
        self.created_at.parse::<jiff::Timestamp>().map_or(SystemTime::UNIX_EPOCH, Into::into)
    }
}

pub(crate) fn rfc3339(time: SystemTime) -> String {
    format!("{:.3}", jiff::Timestamp::try_from(time).unwrap_or_default())
}

/// What the archive records of a file besides its bytes.
#[derive(Clone, Debug)]
pub(crate) struct Attributes {
    pub path: PathBuf,
    pub mode: u32,
    pub modified: SystemTime,
}

/// One line of the list of hashes. With neither a hash nor a link, it is a folder's.
#[derive(Debug, Serialize, Deserialize)]
struct Hashed {
    path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blake3: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    link: Option<String>,
}

impl Hashed {
    fn new(path: &Path, hash: Option<blake3::Hash>, link: Option<&Path>) -> Hashed {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        Hashed { path: text(path), blake3: hash.map(|hash| hash.to_string()), link: link.map(text) }
    }

    /// Targets are compared as paths, since release 0.1.0 stored a long one without its `/./`.
    fn matches(&self, other: &Hashed) -> bool {
        (&self.path, &self.blake3) == (&other.path, &other.blake3)
            && self.link.as_ref().map(Path::new) == other.link.as_ref().map(Path::new)
    }

    fn line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("it holds only strings");
        line.push(b'\n');
        line
    }
}

/// Whether a file at this path counts in [`Header::files`].
pub(crate) fn is_counted(path: &Path) -> bool {
    !path.starts_with(".statekeep")
}

pub(crate) fn damaged(why: impl std::fmt::Display, location: &str) -> Error {
    Error::new(Code::Damaged, format!("this is not a whole statekeep backup: {why}"))
        .with_path(location)
        .with_hint("use another backup, or copy this one from its source again")
}

pub(crate) fn claimed_twice(path: &Path, location: &str) -> Error {
    damaged(format!("two of its entries claim {path:?}"), location)
}

/// A failure of the disk or the server arrives as our own error. Any other is the archive's fault.
pub(crate) fn unreadable(cause: io::Error, location: &str) -> Error {
    cause.downcast::<Error>().unwrap_or_else(|cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof => damaged("it ends early", location),
        // The decoders' messages may quote the archive's bytes.
        _ => damaged("it is cut short, altered, or another kind of file", location),
    })
}

/// For a temporary file of our own.
pub(crate) fn scratch_failed(cause: io::Error) -> Error {
    cause.downcast::<Error>().unwrap_or_else(|cause| {
        Error::io("use a temporary file", std::env::temp_dir(), cause)
            .with_hint("set TMPDIR to a writable folder with room")
    })
}

/// Stays in memory until it is large.
pub(crate) fn scratch() -> tempfile::SpooledTempFile {
    tempfile::spooled_tempfile(2 << 20)
}
