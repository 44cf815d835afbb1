//! Recognising a file again in recovery, where inodes and timestamps may all have changed.

use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use super::Folder;
use crate::error::{IoContext, Result};
use crate::format::journal::Fingerprint;
use crate::format::name::FileName;
use crate::platform::disk::{File, Open};

/// How much of each end of a file is hashed, so that the cost does not follow its size.
const END_BYTES: u64 = 64 << 10;

/// How a file compares with the fingerprint that a plan recorded for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    Same,
    /// It is a log, and has more bytes after this many.
    GrownFrom(u64),
    Other,
}

impl Folder {
    /// The fingerprint of a log's first `len` bytes, or with `None` of a whole plain file.
    ///
    /// Gives `None` if there is no file.
    pub fn fingerprint(&self, name: &FileName, len: Option<u64>) -> Result<Option<Fingerprint>> {
        let path = self.file(name);
        let Some(file) = self.disk().open_regular(&path, Open::Read)? else { return Ok(None) };
        let whole = file.stat().or_cannot("read", &path)?.signature.len;
        let (is_log, len) = (len.is_some(), len.map_or(whole, |len| len.min(whole)));
        Ok(Some(Fingerprint { len, hash: hash_ends(&*file, len, &path)?, is_log }))
    }
}

pub(super) fn likeness(file: &dyn File, expected: Fingerprint, path: &Path) -> Result<Likeness> {
    let len = file.stat().or_cannot("read", path)?.signature.len;
    let may_be_it = len == expected.len || expected.is_log && len > expected.len;
    Ok(match may_be_it && hash_ends(file, expected.len, path)? == expected.hash {
        true if len == expected.len => Likeness::Same,
        true => Likeness::GrownFrom(expected.len),
        false => Likeness::Other,
    })
}

pub(crate) fn hash_ends(file: &dyn File, len: u64, path: &Path) -> Result<u64> {
    let (mut hasher, front) = (Xxh3::new(), len.min(END_BYTES));
    for range in [0..front, front.max(len.saturating_sub(END_BYTES))..len] {
        file.each_chunk(range, path, |chunk| {
            hasher.update(chunk);
            Ok(())
        })?;
    }
    Ok(hasher.digest())
}
