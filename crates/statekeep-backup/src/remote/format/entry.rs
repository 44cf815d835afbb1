//! What a point says of one file, folder or link.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Name;
use crate::archive::{Attributes, path_of};

const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The number of the point that last changed it.
    pub changed: u64,
    pub mode: u32,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Body {
    Folder,
    Link(EntryPath),
    File {
        len: u64,
        /// Seconds since 1970, and nanoseconds.
        modified: (u32, u32),
        /// In order. In a point with a base, only those that the base lacks.
        pieces: Vec<Piece>,
    },
}

impl Entry {
    /// Only a file has a time of its own.
    pub fn attributes(&self, path: PathBuf, now: SystemTime) -> Attributes {
        let modified = match self.body {
            Body::File { modified: (seconds, nanoseconds), .. } => {
                SystemTime::UNIX_EPOCH + Duration::new(seconds.into(), nanoseconds)
            }
            Body::Folder | Body::Link(_) => now,
        };
        Attributes { path, mode: self.mode, modified }
    }

    pub fn pieces(&self) -> &[Piece] {
        match &self.body {
            Body::File { pieces, .. } => pieces,
            Body::Folder | Body::Link(_) => &[],
        }
    }
}

/// A stretch of a file, and where its bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "PieceFields", into = "PieceFields")]
pub(crate) struct Piece {
    /// Its place in the file.
    pub at: u64,
    pub len: u32,
    pub hash: Hash,
    pub object: Name,
    /// Its place in the object's data.
    pub offset: u32,
    /// The number of the point that first listed it.
    pub since: u64,
}

type PieceFields = (u64, u32, Hash, Name, u32, u64);

impl From<PieceFields> for Piece {
    fn from((at, len, hash, object, offset, since): PieceFields) -> Piece {
        Piece { at, len, hash, object, offset, since }
    }
}

impl From<Piece> for PieceFields {
    fn from(Piece { at, len, hash, object, offset, since }: Piece) -> PieceFields {
        (at, len, hash, object, offset, since)
    }
}

impl Piece {
    pub fn end(&self) -> u64 {
        self.at.saturating_add(self.len.into())
    }

    /// Its bytes in its object's data, unless they are not the right ones.
    pub fn within<'a>(&self, data: &'a [u8]) -> Option<&'a [u8]> {
        let bytes = data.get(self.offset as usize..)?.get(..self.len as usize)?;
        (Hash::of(bytes) == self.hash).then_some(bytes)
    }
}

/// BLAKE3. Equal hashes stand for equal bytes, which may be anyone's choice, so none is cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Hash([u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Hash {
        Hash(blake3::hash(bytes).into())
    }
}

impl Serialize for Hash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD_NO_PAD.encode(self.0))
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Hash, D::Error> {
        let bytes = BASE64_STANDARD_NO_PAD.decode(String::deserialize(deserializer)?);
        bytes
            .ok()
            .and_then(|it| it.try_into().ok())
            .map(Hash)
            .ok_or_else(|| Error::custom("no hash"))
    }
}

/// A path with `/` between its steps: a string, or its bytes if they are not UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "Spelling")]
pub(crate) struct EntryPath(Box<[u8]>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Spelling> for EntryPath {
    fn from(spelling: Spelling) -> EntryPath {
        EntryPath(match spelling {
            Spelling::Text(text) => text.into_bytes().into(),
            Spelling::Bytes(bytes) => bytes.into(),
        })
    }
}

impl Serialize for EntryPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.collect_seq(&self.0),
        }
    }
}

impl EntryPath {
    pub fn of(path: &Path) -> EntryPath {
        EntryPath(match cfg!(windows) {
            true => path.to_string_lossy().replace('\\', "/").into_bytes().into(),
            false => path.as_os_str().as_encoded_bytes().into(),
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn to_path(&self) -> PathBuf {
        path_of(&self.0)
    }

    pub fn to_text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }

    /// Whether it names something under the data directory, in the one way that it can be named.
    pub fn stays_inside(&self) -> bool {
        self.0.len() <= MAX_PATH_BYTES
            && !self.0.contains(&0)
            && self.0.split(|byte| *byte == b'/').all(|step| !matches!(step, b"" | b"." | b".."))
    }
}
