//! Holding on to a file's bytes as they are now, while commits go on.
//!
//! Small files and documents are copied to a scratch file, and a few large files are kept open.
//! Of the other logs only the length is noted, since a log grows and does not change. Hard links
//! would be simpler, but making one changes the timestamp by which outside edits are noticed.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::listing::{Entry, unreadable};
use crate::disk::{Content, Disk, File, Kind, Open, Stat, nanoseconds, parent_of, temporary_for};
use crate::error::{Code, Error, IoContext, Result};
use crate::jsonl::Tail;
use crate::store::Store;

/// Up to this, a log costs no more to copy than to note.
const SMALL_LOG_BYTES: u64 = 4 << 10;
/// How much of a noted log's end is hashed, since a new file may get a removed one's inode.
const FINGERPRINT_BYTES: u64 = 4 << 10;

#[derive(Debug)]
pub(super) struct Pin {
    stat: Stat,
    taken_at_ns: i64,
    body: Body,
    /// The body is the file's first so many bytes.
    body_len: u64,
    /// In the scratch file: a log's torn last line, which the next append cuts off.
    torn: Range<u64>,
}

#[derive(Debug)]
enum Body {
    Copied { at: u64 },
    Open(Box<dyn File>),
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

/// The copies, one after the other in a file without a name.
#[derive(Debug)]
pub(super) struct Scratch {
    file: Box<dyn File>,
    len: u64,
}

impl Scratch {
    pub fn new(store: &Store) -> Result<Scratch> {
        let disk = store.disk();
        // A container may have no temporary folder that it can write.
        let in_store = |first: io::Error| {
            let path = temporary_for(&store.folder().own(&format!("{:032x}", disk.random())));
            let file = disk.open(&path, Open::CreateNew).map_err(|_| scratch_failed(first))?;
            disk.remove_if_present(&path).map(|_| file)
        };
        Ok(Scratch { file: disk.scratch().or_else(in_store)?, len: 0 })
    }

    /// Copies a range, or as much of it as the file still has.
    fn keep(&mut self, file: &dyn File, range: Range<u64>, path: &Path) -> Result<Range<u64>> {
        let start = self.len;
        let mut buffer = vec![0; (range.end - range.start).min(256 << 10) as usize];
        loop {
            let offset = range.start + (self.len - start);
            let wanted = (range.end - offset).min(buffer.len() as u64) as usize;
            let count = file.read_at(&mut buffer[..wanted], offset).or_cannot("read", path)?;
            if count == 0 {
                return Ok(start..self.len);
            }
            self.file.write_at(&buffer[..count], self.len).map_err(scratch_failed)?;
            self.len += count as u64;
        }
    }
}

fn scratch_failed(cause: io::Error) -> Error {
    Error::io("write a temporary file", "$TMPDIR", cause)
        .with_hint("set TMPDIR to a folder with room for the store's documents")
}

pub(super) fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl")
}

impl Pin {
    /// `None` if the file has gone.
    pub fn take(
        disk: &dyn Disk,
        path: &Path,
        hold: Hold,
        scratch: &mut Scratch,
    ) -> Result<Option<Pin>> {
        let taken_at_ns = nanoseconds(disk.now());
        let file = disk.open(path, Open::Read).if_present("read", path).map_err(unreadable)?;
        let Some(file) = file else { return Ok(None) };
        let stat = file.stat().or_cannot("read", path)?;
        let len = stat.signature.len;
        let tail =
            is_log(path).then(|| Tail::of(&*file, len)).transpose().or_cannot("read", path)?;
        let mut body_len = tail.filter(Tail::is_torn).map_or(len, |tail| tail.line_start);
        let torn = scratch.keep(&*file, body_len..len, path)?;
        let body = match hold {
            Hold::Open => Body::Open(file),
            Hold::Cheaply if is_log(path) && len > SMALL_LOG_BYTES => {
                Body::Noted { fingerprint: fingerprint(&*file, body_len).or_cannot("read", path)? }
            }
            Hold::Cheaply | Hold::Copy => {
                let copy = scratch.keep(&*file, 0..body_len, path)?;
                body_len = copy.end - copy.start;
                Body::Copied { at: copy.start }
            }
        };
        Ok(Some(Pin { stat, taken_at_ns, body, body_len, torn }))
    }

    pub fn empty(stat: Stat) -> Pin {
        Pin { stat, taken_at_ns: 0, body: Body::Copied { at: 0 }, body_len: 0, torn: 0..0 }
    }

    /// Whether a file with this `stat` is sure to hold the pinned bytes.
    pub fn is_current(&self, stat: &Stat) -> bool {
        let taken =
            Content { bytes: Default::default(), stat: self.stat, read_at_ns: self.taken_at_ns };
        taken.is_current(&stat.signature)
    }

    pub fn open<'a>(
        &'a self,
        disk: &dyn Disk,
        path: PathBuf,
        scratch: &'a Scratch,
    ) -> Result<PinnedFile<'a>> {
        let (source, start) = match &self.body {
            Body::Copied { at } => (Source::Held(&*scratch.file), *at),
            Body::Open(file) => (Source::Held(&**file), 0),
            Body::Noted { fingerprint } => {
                (Source::Found(self.find(disk, &path, *fingerprint)?), 0)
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
            let is_same = now.inode == self.stat.signature.inode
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

    /// Whether the torn line has grown since, and so was only half written by another program.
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
    pub(super) fn pinned(mut self, pin: Pin) -> Entry {
        self = Entry::new(self.path, self.kind, &pin.stat);
        self.pin = Some(Box::new(pin));
        self
    }
}

/// The bytes that a file had at a [`Cut`](super::Cut).
///
/// Each error of `read` wraps an [`Error`]. A `conflict` calls for a new cut.
#[derive(Debug)]
pub struct PinnedFile<'a> {
    pin: &'a Pin,
    path: PathBuf,
    source: Source<'a>,
    body: Range<u64>,
    scratch: &'a dyn File,
    torn: Range<u64>,
}

#[derive(Debug)]
enum Source<'a> {
    Held(&'a dyn File),
    Found(Box<dyn File>),
}

impl PinnedFile<'_> {
    /// How many bytes are still to be read.
    pub fn remaining(&self) -> u64 {
        (self.body.end - self.body.start) + (self.torn.end - self.torn.start)
    }

    fn read_next(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let (file, range) = match &self.source {
            _ if self.body.is_empty() => (self.scratch, &mut self.torn),
            Source::Held(file) => (*file, &mut self.body),
            Source::Found(file) => (&**file, &mut self.body),
        };
        let wanted = (range.end - range.start).min(buffer.len() as u64) as usize;
        if file.read_at(&mut buffer[..wanted], range.start).or_cannot("read", &self.path)? < wanted
        {
            return Err(changed(&self.path));
        }
        range.start += wanted as u64;
        // A document is written in place if it is bind-mounted, and by some editors.
        if let (Body::Open(file), false) = (&self.pin.body, is_log(&self.path)) {
            let (now, then) = (file.stat().or_cannot("read", &self.path)?, &self.pin.stat);
            let looks = |stat: &Stat| (stat.signature.len, stat.signature.modified_ns);
            if looks(&now) != looks(then) {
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
