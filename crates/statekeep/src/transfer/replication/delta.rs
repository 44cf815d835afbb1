//! The files that changed between two moments, as they were at the later one.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{IoContext, Result};
use crate::platform::disk::{File, Kind, Open, Signature};
use crate::store::Store;
use crate::transfer::listing::{Entry, unreadable};
use crate::transfer::pin::PinnedFile;
use crate::transfer::scratch::Scratch;

/// From [`Tracker::look`](super::Tracker::look). It holds no lock.
#[derive(Debug)]
pub struct Delta {
    pub(super) store: Store,
    pub(super) taken_at: SystemTime,
    pub(super) scratch: Scratch,
    /// `None` for what has gone.
    pub(super) found: BTreeMap<PathBuf, Option<Found>>,
}

#[derive(Debug)]
pub(super) struct Found {
    /// Where its entry is in the scratch file.
    pub at: u64,
    /// Whether any later change is sure to show in its stamp.
    pub is_settled: bool,
    /// See [`Delta::lineage`].
    pub lineage: Option<u64>,
}

impl Delta {
    /// The moment between commits that it shows.
    pub fn taken_at(&self) -> SystemTime {
        self.taken_at
    }

    /// What may be new or changed, each folder before what is in it.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry>> {
        self.found.values().flatten().map(|found| self.scratch.get(found.at))
    }

    /// The paths at which there is nothing to replicate any more.
    pub fn removed(&self) -> impl Iterator<Item = &Path> {
        self.found.iter().filter(|(_, found)| found.is_none()).map(|(path, _)| path.as_path())
    }

    /// For a large log, a number that stays the same while the store only appends to it.
    pub fn lineage(&self, entry: &Entry) -> Option<u64> {
        self.found.get(entry.path())?.as_ref()?.lineage
    }

    /// A pinned file as it was, or any other as it is now. `None` if that one has gone.
    ///
    /// Fails as [`Cut::read`](crate::transfer::Cut::read) does.
    pub fn open<'a>(&'a self, entry: &'a Entry) -> Result<Option<FileContent<'a>>> {
        match &entry.pin {
            Some(pin) => {
                let path = self.store.dir().join(entry.path());
                let file = pin.open(self.store.disk(), path, &self.scratch)?;
                Ok(Some(FileContent(Source::Pinned(file))))
            }
            None => self.open_as_it_is(entry.path()),
        }
    }

    /// The file at this path under the data directory, as it is now.
    pub fn open_as_it_is(&self, path: &Path) -> Result<Option<FileContent<'static>>> {
        let (disk, path) = (self.store.disk(), self.store.dir().join(path));
        // Opening a pipe would wait for ever.
        if disk.stat_if_present(&path)?.is_none_or(|stat| stat.kind != Kind::File) {
            return Ok(None);
        }
        let file = disk.open(&path, Open::Read).if_present("read", &path).map_err(unreadable)?;
        let Some(file) = file else { return Ok(None) };
        let opened = file.stat().or_cannot("read", &path)?.signature;
        Ok(Some(FileContent(Source::Loose { file, path, opened, offset: 0 })))
    }
}

/// A file's bytes. Each error of `read` wraps an [`Error`](crate::Error).
#[derive(Debug)]
pub struct FileContent<'a>(Source<'a>);

#[derive(Debug)]
enum Source<'a> {
    Pinned(PinnedFile<'a>),
    Loose { file: Box<dyn File>, path: PathBuf, opened: Signature, offset: u64 },
}

impl FileContent<'_> {
    /// Passes over this many bytes of a log. False, with nothing skipped, if it has fewer.
    pub fn skip(&mut self, count: u64) -> bool {
        match &mut self.0 {
            Source::Pinned(file) => file.skip(count),
            Source::Loose { .. } => false,
        }
    }

    /// Whether another program has rewritten the file since it was opened. One that has only grown
    /// was most likely appended to, and its start is a fair copy.
    pub fn was_rewritten(&self) -> bool {
        let Source::Loose { file, opened, .. } = &self.0 else { return false };
        file.stat().is_ok_and(|now| {
            now.signature.len < opened.len
                || now.signature.len == opened.len
                    && now.signature.modified_ns != opened.modified_ns
        })
    }
}

impl io::Read for FileContent<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Source::Pinned(file) => file.read(buffer),
            Source::Loose { file, path, opened, offset } => {
                let wanted = (opened.len - *offset).min(buffer.len() as u64) as usize;
                let count = file.read_at(&mut buffer[..wanted], *offset).or_cannot("read", path);
                count.inspect(|count| *offset += *count as u64).map_err(io::Error::other)
            }
        }
    }
}
