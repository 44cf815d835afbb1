//! The id of one content of a file, and what a write expects and reports of it.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::error::{Code, Error, IoContext, Result};
use crate::platform::disk::File;

/// A hash of a file's bytes, written as 16 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub(crate) u64);

impl Revision {
    pub(crate) fn of(bytes: &[u8]) -> Revision {
        Revision(xxhash_rust::xxh3::xxh3_64(bytes))
    }

    pub(crate) fn of_file(file: &dyn File, path: &Path) -> Result<Revision> {
        let (mut hasher, stat) =
            (xxhash_rust::xxh3::Xxh3::new(), file.stat().or_cannot("read", path)?);
        file.each_chunk(0..stat.signature.len, path, |chunk| {
            hasher.update(chunk);
            Ok(())
        })?;
        Ok(Revision(hasher.digest()))
    }
}

/// What a write to one document or plain file did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Written<R = ()> {
    /// What the closure of an update returned.
    #[serde(skip)]
    pub value: R,
    /// The file's revision now, or `None` if there is no file.
    pub revision: Option<Revision>,
    /// False if the file already said the same, and was left alone.
    pub changed: bool,
}

/// What a write must find.
#[derive(Clone, Copy)]
pub(crate) enum Expected {
    Anything,
    NoFile,
    Revision(Revision),
}

impl Expected {
    /// Takes the file's revision lazily, as most writes expect nothing and need no hash of it.
    pub fn check(
        self,
        kind: &str,
        path: &Path,
        found: impl FnOnce() -> Result<Option<Revision>>,
    ) -> Result<()> {
        let expected = match self {
            Expected::Anything => return Ok(()),
            Expected::NoFile => None,
            Expected::Revision(revision) => Some(revision),
        };
        let message = match (expected, found()?) {
            (Some(expected), Some(found)) if expected != found => {
                format!("the {kind} is at revision {found}, not {expected}")
            }
            (Some(expected), None) => format!("the {kind} does not exist, so is not at {expected}"),
            (None, Some(_)) => format!("the {kind} has been created meanwhile"),
            _ => return Ok(()),
        };
        Err(Error::new(Code::Conflict, message)
            .with_path(path)
            .with_hint(format!("read the {kind} again, and make the change on what it holds now")))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl fmt::Debug for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Revision({self})")
    }
}

impl FromStr for Revision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Revision> {
        let is_hex = text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        u64::from_str_radix(text, 16).ok().filter(|_| is_hex).map(Revision).ok_or_else(|| {
            Error::invalid("a revision is 16 hex digits")
                .with_hint("copy one from the document's history")
        })
    }
}

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
