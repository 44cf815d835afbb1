//! Spools: temporary files for a commit's bytes that are too many for memory and the journal.

use std::path::PathBuf;

use super::{Folder, StagedFile, staging};
use crate::error::{Code, Error, IoContext, Result};
use crate::format::journal::Payload;
use crate::platform::disk::{Case, File, LockMode, Open, SyncSite};
use crate::text::jsonl::LineReader;

/// Whole lines for one log: in memory while they are few, then in a spool.
#[derive(Default)]
pub(crate) struct Lines {
    spool: Option<Spool>,
    /// What follows the spool's bytes.
    buffer: Vec<u8>,
    /// The spool's CRC-32, set by `make_durable`.
    crc: u32,
}

impl Lines {
    /// Adds a line, which has no LF of its own.
    pub fn push(&mut self, folder: &Folder, line: &[u8]) -> Result<()> {
        self.buffer.reserve(line.len() + 1);
        self.buffer.extend_from_slice(line);
        self.buffer.push(b'\n');
        if self.buffer.len() > folder.disk().sizes().inline {
            if self.spool.is_none() {
                folder.disk().reached(Case::SpooledInput);
                self.spool = Some(Spool::create(folder, "")?);
            }
            self.flush()?;
        }
        Ok(())
    }

    pub fn len(&self) -> u64 {
        self.spool.as_ref().map_or(0, |spool| spool.len) + self.buffer.len() as u64
    }

    /// Takes back the lines beyond `len`, which is a line's end.
    pub fn truncate(&mut self, len: u64) {
        let spooled = self.spool.as_mut().map_or(0, |spool| {
            spool.len = spool.len.min(len);
            spool.len
        });
        self.buffer.truncate((len - spooled) as usize);
    }

    pub fn is_spooled(&self) -> bool {
        self.spool.is_some()
    }

    /// Passes on each line, without its LF.
    pub fn each(&self, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.each_from(0, take)
    }

    /// As `each`, from the line that starts at `offset`.
    pub fn each_from(&self, offset: u64, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if let Some(spool) = self.spool.as_ref().filter(|spool| offset < spool.len) {
            let mut lines = LineReader::new(offset..spool.len);
            while let Some(line) = lines.next(&*spool.file).or_cannot("read", &spool.path)? {
                take(line.bytes)?;
            }
        }
        let spooled = self.spool.as_ref().map_or(0, |spool| spool.len);
        let (rest, mut start) = (&self.buffer[offset.saturating_sub(spooled) as usize..], 0);
        for end in memchr::memchr_iter(b'\n', rest) {
            take(&rest[start..end])?;
            start = end + 1;
        }
        Ok(())
    }

    pub fn write_to(&self, staged: &mut StagedFile) -> Result<()> {
        if let Some(spool) = &self.spool {
            staged.copy_from(&*spool.file, 0..spool.len, &spool.path)?;
        }
        staged.write(&self.buffer)
    }

    /// The line that starts at `offset`.
    pub fn line_at(&self, offset: u64) -> Result<Vec<u8>> {
        match &self.spool {
            Some(spool) if offset < spool.len => {
                let mut lines = LineReader::new(offset..spool.len);
                let line = lines.next(&*spool.file).or_cannot("read", &spool.path)?;
                Ok(line.map(|line| line.bytes.to_vec()).unwrap_or_default())
            }
            spool => {
                let rest = &self.buffer[(offset - spool.as_ref().map_or(0, |s| s.len)) as usize..];
                Ok(rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())].to_vec())
            }
        }
    }

    fn flush(&mut self) -> Result<()> {
        if let Some(spool) = &mut self.spool {
            spool.add(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    /// Completes and syncs the spool, if there is one, so that a journal record can refer to it.
    pub(super) fn make_durable(&mut self) -> Result<()> {
        self.flush()?;
        let Some(spool) = &self.spool else { return Ok(()) };
        self.crc = spool.file.crc(0, 0..spool.len, &spool.path)?;
        spool.sync()
    }

    pub(super) fn payload(&self) -> Payload<'_> {
        match &self.spool {
            Some(spool) => {
                Payload::Spooled { spool: spool.id, offset: 0, len: spool.len, crc: self.crc }
            }
            None => Payload::Inline(&self.buffer),
        }
    }

    pub(super) fn spool(&self) -> Option<&Spool> {
        self.spool.as_ref()
    }
}

/// A file under `spool/`. Its maker holds a lock on it, which tells the sweep to leave it.
pub(super) struct Spool {
    folder: Folder,
    file: Box<dyn File>,
    path: PathBuf,
    pub id: u128,
    len: u64,
    named_in_journal: std::sync::atomic::AtomicBool,
}

impl Spool {
    pub fn create(folder: &Folder, suffix: &str) -> Result<Spool> {
        let disk = folder.disk();
        for _ in 0..8 {
            let id = disk.random();
            let path = folder.own(&format!("spool/{id:032x}{suffix}"));
            let file = disk.open_disposable(&path, Open::CreateNew).or_cannot("write", &path)?;
            // A sweep may have removed the file between its creation and this lock.
            if file.try_lock(LockMode::Shared).or_cannot("lock", &path)?
                && disk.stat_if_present(&path)?.is_some()
            {
                let (folder, named_in_journal) = (folder.clone(), false.into());
                return Ok(Spool { folder, file, path, id, len: 0, named_in_journal });
            }
        }
        Err(Error::new(Code::Io, "new spool files keep vanishing")
            .with_path(folder.own("spool"))
            .with_hint("stop whatever cleans this folder"))
    }

    /// Adds bytes, and returns the payload by which a journal record refers to them.
    pub fn add_payload(&mut self, bytes: &[u8]) -> Result<Payload<'static>> {
        let (offset, len) = (self.len, bytes.len() as u64);
        self.add(bytes)?;
        Ok(Payload::Spooled { spool: self.id, offset, len, crc: crc32fast::hash(bytes) })
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_at(bytes, self.len).or_cannot("write", &self.path)?;
        self.len += bytes.len() as u64;
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync(SyncSite::Spool).or_cannot("write", &self.path)?;
        let top = self.folder.own_dir();
        self.folder.disk().sync_entries_up_to(&self.path, &top, SyncSite::SpoolEntry)
    }

    /// Sets whether recovery may need the file. If so, dropping this value does not remove it.
    pub fn keep(&self, needed: bool) {
        self.named_in_journal.store(needed, std::sync::atomic::Ordering::Relaxed);
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        if !*self.named_in_journal.get_mut() {
            let _ = self.folder.disk().remove_file(&self.path);
        }
    }
}

fn path_of(folder: &Folder, id: u128) -> PathBuf {
    folder.own(&format!("spool/{id:032x}"))
}

/// Removes the spools that nobody is filling. Call it only when no journal record
/// refers to a spool.
pub(super) fn sweep(folder: &Folder) -> Result<()> {
    let (disk, directory) = (folder.disk(), folder.own("spool"));
    for (entry, _) in disk.entries(&directory)? {
        let path = directory.join(&entry);
        // NFS gives an exclusive lock only to a writer.
        let Some(file) = disk.open_regular(&path, Open::Write)? else { continue };
        if file.try_lock(LockMode::Exclusive).or_cannot("lock", &path)? {
            staging::remove_listed(folder, &entry, &path)?;
            disk.remove_if_present(&path)?;
        }
    }
    Ok(())
}

/// Passes on a payload's bytes piece by piece, from the record or from its spool.
pub(super) fn each_chunk(
    folder: &Folder,
    payload: &Payload,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    match *payload {
        Payload::Inline(bytes) => take(bytes),
        Payload::Spooled { spool, offset, len, .. } => {
            let path = path_of(folder, spool);
            let file = folder.disk().open(&path, Open::Read).or_cannot("read", &path)?;
            file.each_chunk(offset..offset + len, &path, take)
        }
    }
}

/// Fails with `damaged` if a spooled payload is missing, or does not match its record's CRC-32.
pub(super) fn check(folder: &Folder, payload: &Payload) -> Result<()> {
    let Payload::Spooled { spool, offset, len, crc } = *payload else { return Ok(()) };
    let path = path_of(folder, spool);
    let intact = match folder.disk().open_regular(&path, Open::Read)? {
        Some(file) => {
            file.stat().or_cannot("read", &path)?.signature.len >= offset + len
                && file.crc(0, offset..offset + len, &path)? == crc
        }
        None => false,
    };
    intact.then_some(()).ok_or_else(|| {
        Error::new(Code::Damaged, "the bytes of an unfinished commit are damaged or missing")
            .with_path(path)
            .with_hint("put the file back, or give the commit up by emptying .statekeep/parked")
    })
}

/// Visits each line of an append's payload, without its LF.
pub(super) fn each_line(
    folder: &Folder,
    lines: &Payload,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut line = Vec::new();
    each_chunk(folder, lines, |chunk| {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(piece);
            if let Some(whole) = line.strip_suffix(b"\n") {
                visit(whole)?;
                line.clear();
            }
        }
        Ok(())
    })
}
