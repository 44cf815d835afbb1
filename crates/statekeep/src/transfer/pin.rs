//! Holding on to a file's bytes as they are now, while commits go on.
//!
//! Small files and documents are copied to a scratch file, and a few large files are kept open.
//! Of the other logs only the length is noted, since a log grows and does not change. Hard links
//! would be simpler, but making one changes the timestamp by which outside edits are noticed.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::listing::{Entry, is_committable, is_own, unreadable};
use super::scratch::Scratch;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::is_log_name;
use crate::platform::disk::{
    Content, Disk, File, Kind, Open, Signature, Stat, nanoseconds, parent_of,
};
use crate::text::jsonl::Tail;

/// A log up to this size is copied, which costs no more than noting its length.
const SMALL_LOG_BYTES: u64 = 4 << 10;
/// A plain file that has been unchanged for this long is noted and not copied, since a store may
/// have many attachments.
const AT_REST_NS: i64 = 60_000_000_000;
/// How much of a noted log's end is hashed, since a new file may get a removed one's inode.
const FINGERPRINT_BYTES: u64 = 4 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pin {
    pub signature: Signature,
    /// Whether a file with this signature is sure to hold the pinned bytes.
    pub is_settled: bool,
    body: Body,
    /// The body is the file's first so many bytes.
    body_len: u64,
    /// In the scratch file: a log's torn last line, which the next append cuts off.
    torn: Range<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Body {
    Copied { at: u64 },
    Open { index: usize },
    Noted { fingerprint: u64 },
}

/// How to hold a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hold {
    Cheaply,
    Open,
    /// Whatever it costs, after the cheap way has failed.
    Copy,
}

pub(super) fn is_log(path: &Path) -> bool {
    is_log_name(&path.to_string_lossy())
}

impl Pin {
    /// `None` if the file has gone.
    pub fn take(
        disk: &dyn Disk,
        path: &Path,
        hold: Hold,
        scratch: &mut Scratch,
    ) -> Result<Option<(Pin, Stat)>> {
        let read_at_ns = nanoseconds(disk.now());
        let file = disk.open(path, Open::Read).if_present("read", path).map_err(unreadable)?;
        let Some(file) = file else { return Ok(None) };
        let stat = file.stat().or_cannot("read", path)?;
        let len = stat.signature.len;
        let tail =
            is_log(path).then(|| Tail::of(&*file, len)).transpose().or_cannot("read", path)?;
        let mut body_len = tail.filter(Tail::is_torn).map_or(len, |tail| tail.line_start);
        let torn = scratch.keep(&*file, body_len..len, path)?;
        let is_at_rest = !is_committable(&path.to_string_lossy())
            && !is_own(path)
            && read_at_ns.saturating_sub(stat.signature.changed_ns) > AT_REST_NS;
        // On Windows an open handle can block a rename over the file. Only a plan works around
        // that, so a file that is replaced without one is not kept open.
        let would_hinder = disk.capabilities().has_share_modes
            && !is_log(path)
            && (is_committable(&path.to_string_lossy()) || len <= disk.sizes().inline as u64);
        let body = match hold {
            Hold::Open if !would_hinder => {
                scratch.kept_open.push(file);
                Body::Open { index: scratch.kept_open.len() - 1 }
            }
            Hold::Cheaply if (is_log(path) || is_at_rest) && len > SMALL_LOG_BYTES => {
                Body::Noted { fingerprint: fingerprint(&*file, body_len).or_cannot("read", path)? }
            }
            Hold::Cheaply | Hold::Open | Hold::Copy => {
                let copy = scratch.keep(&*file, 0..body_len, path)?;
                body_len = copy.end - copy.start;
                Body::Copied { at: copy.start }
            }
        };
        let signature = stat.signature;
        let is_settled =
            Content { bytes: Default::default(), stat, read_at_ns }.is_current(&signature);
        Ok(Some((Pin { signature, is_settled, body, body_len, torn }, stat)))
    }

    pub fn empty(signature: Signature) -> Pin {
        Pin { signature, is_settled: true, body: Body::Copied { at: 0 }, body_len: 0, torn: 0..0 }
    }

    /// Leaves out a last line that is not whole. The file then needs another look.
    pub fn hold_back_torn_line(&mut self) {
        self.is_settled &= self.torn.is_empty();
        self.torn = 0..0;
    }

    pub fn open<'a>(
        &'a self,
        disk: &dyn Disk,
        path: PathBuf,
        scratch: &'a Scratch,
    ) -> Result<PinnedFile<'a>> {
        let (source, start) = match &self.body {
            Body::Copied { at } => (Holder::Held(&*scratch.file), *at),
            Body::Open { index } => {
                (Holder::Held(&**scratch.kept_open.get(*index).ok_or_else(|| changed(&path))?), 0)
            }
            Body::Noted { fingerprint } => {
                (Holder::Listed(self.find(disk, &path, *fingerprint)?), 0)
            }
        };
        let torn =
            if self.was_being_written(disk, &path, scratch) { 0..0 } else { self.torn.clone() };
        let (body, scratch) = (start..start + self.body_len, &*scratch.file);
        Ok(PinnedFile { pin: self, path, source, body, scratch, torn })
    }

    /// Opens a noted log again: under its name, or beside it if it has been sealed since.
    fn find(&self, disk: &dyn Disk, path: &Path, expected: u64) -> Result<Box<dyn File>> {
        let open = |path: &Path| -> Result<Option<Box<dyn File>>> {
            let Some(file) = disk.open_regular(path, Open::Read)? else { return Ok(None) };
            let now = file.stat().or_cannot("read", path)?.signature;
            let is_same = now.inode == self.signature.inode
                && (is_log(path)
                    || (now.len, now.modified_ns) == (self.body_len, self.signature.modified_ns))
                && now.len >= self.body_len
                && fingerprint(&*file, self.body_len).or_cannot("read", path)? == expected;
            Ok(is_same.then_some(file))
        };
        if let Some(file) = open(path)? {
            return Ok(file);
        }
        let (folder, stem) = (parent_of(path), path.file_stem().unwrap_or_default().display());
        let start = format!("{stem}.");
        for (name, kind) in disk.entries(folder)?.into_iter().rev() {
            if kind == Kind::File
                && name.starts_with(&start)
                && let Some(file) = open(&folder.join(name))?
            {
                return Ok(file);
            }
        }
        Err(changed(path))
    }

    /// Whether the torn line has grown since it was pinned, which means that another program was
    /// still writing it.
    fn was_being_written(&self, disk: &dyn Disk, path: &Path, scratch: &Scratch) -> bool {
        if self.torn.is_empty() {
            return false;
        }
        let Ok(Some(file)) = disk.open_regular(path, Open::Read) else { return false };
        let end = self.body_len + (self.torn.end - self.torn.start);
        let (now, then) =
            (file.crc(0, self.body_len..end, path), scratch.file.crc(0, self.torn.clone(), path));
        file.stat().is_ok_and(|stat| stat.signature.len > end)
            && now.is_ok_and(|now| then.is_ok_and(|then| now == then))
    }
}

fn fingerprint(file: &dyn File, len: u64) -> io::Result<u64> {
    let mut bytes = vec![0; len.min(FINGERPRINT_BYTES) as usize];
    let start = len - bytes.len() as u64;
    file.read_at(&mut bytes, start).map(|count| xxh3_64(&bytes[..count]))
}

fn changed(path: &Path) -> Error {
    Error::new(Code::Conflict, "the file was rewritten or removed during the backup")
        .with_path(path)
        .with_hint("try again")
}

impl Entry {
    pub(super) fn pinned(self, (pin, stat): (Pin, Stat)) -> Entry {
        Entry { pin: Some(pin), ..Entry::new(self.path, self.kind, &stat) }
    }
}

/// The bytes that a file had at a [`Cut`](super::Cut).
///
/// Each error of `read` wraps an [`Error`]. A `conflict` calls for a new cut.
#[derive(Debug)]
pub struct PinnedFile<'a> {
    pin: &'a Pin,
    path: PathBuf,
    source: Holder<'a>,
    body: Range<u64>,
    scratch: &'a dyn File,
    torn: Range<u64>,
}

#[derive(Debug)]
enum Holder<'a> {
    Held(&'a dyn File),
    Listed(Box<dyn File>),
}

impl PinnedFile<'_> {
    /// How many bytes are still to be read.
    pub fn remaining(&self) -> u64 {
        (self.body.end - self.body.start) + (self.torn.end - self.torn.start)
    }

    /// False, with nothing skipped, if the whole lines have fewer bytes.
    pub(super) fn skip(&mut self, count: u64) -> bool {
        let has_enough = count <= self.body.end - self.body.start;
        self.body.start += if has_enough { count } else { 0 };
        has_enough
    }

    fn read_next(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let (file, range) = match &self.source {
            _ if self.body.is_empty() => (self.scratch, &mut self.torn),
            Holder::Held(file) => (*file, &mut self.body),
            Holder::Listed(file) => (&**file, &mut self.body),
        };
        let wanted = (range.end - range.start).min(buffer.len() as u64) as usize;
        if file.read_at(&mut buffer[..wanted], range.start).or_cannot("read", &self.path)? < wanted
        {
            return Err(changed(&self.path));
        }
        range.start += wanted as u64;
        // A document is written in place if it is bind-mounted, and by some editors.
        if let (Body::Open { .. }, Holder::Held(file)) = (&self.pin.body, &self.source)
            && !is_log(&self.path)
        {
            let looks = |signature: Signature| (signature.len, signature.modified_ns);
            let now = file.stat().or_cannot("read", &self.path)?.signature;
            if looks(now) != looks(self.pin.signature) {
                return Err(changed(&self.path));
            }
        }
        Ok(wanted)
    }
}

impl io::Read for PinnedFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_next(buffer).map_err(io::Error::other)
    }
}
