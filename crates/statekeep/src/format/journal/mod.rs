//! The redo journal: prewritten space that holds the commits since the last checkpoint.
//!
//! ```text
//! 0      header slot 0     magic, epoch, salt, checksum
//! 512    header slot 1     the slots alternate, and the higher valid epoch counts
//! 4096   records           link, checksum, length, nonce, body
//! ```
//!
//! A record's link is the checksum of the one before it, or the epoch's salt, and seeds its own
//! checksum. So what an earlier epoch left in the file never becomes valid again.

mod progress;
mod record;

use std::io;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub(crate) use progress::{Progress, ProgressFile, SharedSyncs};
pub(crate) use record::{Digest, Fingerprint, Operation, Payload, decode, encode};

use super::u64_at;
use crate::error::{IoContext, Result};
use crate::platform::disk::{Disk, File, Open, SyncSite};

const MAGIC: &[u8; 8] = b"skjrnl01";
const SLOT_BYTES: usize = 512;
pub(crate) const FIRST_RECORD: u64 = 4096;
pub(crate) const HEAD_BYTES: usize = 24;

/// Larger writes make the page cache use large pages, which slows every later small sync.
const ZEROS: [u8; 16 << 10] = [0; 16 << 10];

#[derive(Debug)]
pub(crate) struct Journal {
    file: Box<dyn File>,
    path: PathBuf,
}

/// The place between two records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub epoch: u64,
    pub salt: u64,
    pub offset: u64,
    pub link: u64,
}

impl Position {
    pub fn start_of(epoch: u64, salt: u64) -> Position {
        Position { epoch, salt, offset: FIRST_RECORD, link: salt }
    }

    pub fn start(self) -> Position {
        Position::start_of(self.epoch, self.salt)
    }

    pub fn is_start(self) -> bool {
        self.offset == FIRST_RECORD
    }
}

/// A record as it stands in the file: its head, then its body.
pub(crate) struct Frame {
    bytes: Vec<u8>,
    pub start: Position,
    pub end: Position,
}

impl Frame {
    /// Room for a head, after which the body is to be encoded.
    pub fn blank() -> Vec<u8> {
        let mut bytes = Vec::with_capacity(512);
        bytes.resize(HEAD_BYTES, 0);
        bytes
    }

    /// Fills in the head of a record that is to go at `start`. Without the nonce, a lost
    /// record that was written again would get the same checksum, and make the old records
    /// after it valid again.
    pub fn seal(mut bytes: Vec<u8>, start: Position, nonce: u32) -> Frame {
        let body_len = (bytes.len() - HEAD_BYTES) as u32;
        bytes[..8].copy_from_slice(&start.link.to_le_bytes());
        bytes[16..20].copy_from_slice(&body_len.to_le_bytes());
        bytes[20..24].copy_from_slice(&nonce.to_le_bytes());
        let frame = Frame::spanning(bytes, start);
        let mut bytes = frame.bytes;
        bytes[8..16].copy_from_slice(&frame.end.link.to_le_bytes());
        Frame { bytes, ..frame }
    }

    fn spanning(bytes: Vec<u8>, start: Position) -> Frame {
        let link = xxh3_64_with_seed(&bytes[16..], start.link);
        let end = Position { offset: start.offset + bytes.len() as u64, link, ..start };
        Frame { bytes, start, end }
    }

    pub fn body(&self) -> &[u8] {
        &self.bytes[HEAD_BYTES..]
    }
}

impl Journal {
    pub fn open(disk: &dyn Disk, path: &Path, how: Open) -> Result<Journal> {
        let file = disk.open(path, how).or_cannot("open the journal", path)?;
        Ok(Journal { file, path: path.to_owned() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn capacity(&self) -> Result<u64> {
        Ok(self.file.stat().or_cannot("read the journal", &self.path)?.signature.len)
    }

    /// Where the current epoch starts, or `None` if no header is valid.
    pub fn start(&self) -> Result<Option<Position>> {
        let mut slots = [0; 2 * SLOT_BYTES];
        self.file.read_at(&mut slots, 0).or_cannot("read the journal", &self.path)?;
        Ok((slots.chunks(SLOT_BYTES))
            .filter(|slot| slot.starts_with(MAGIC) && u64_at(slot, 24) == xxh3_64(&slot[..24]))
            .map(|slot| Position::start_of(u64_at(slot, 8), u64_at(slot, 16)))
            .max_by_key(|start| start.epoch))
    }

    /// The whole record at `start`, if there is one.
    pub fn read(&self, start: Position) -> Result<Option<Frame>> {
        let mut head = [0; HEAD_BYTES];
        self.file.read_at(&mut head, start.offset).or_cannot("read the journal", &self.path)?;
        if u64_at(&head, 0) != start.link {
            return Ok(None);
        }
        let len = HEAD_BYTES as u64 + (u64_at(&head, 16) & u64::from(u32::MAX));
        if len > 1 << 16 && start.offset.saturating_add(len) > self.capacity()? {
            return Ok(None);
        }
        let mut bytes = vec![0; len as usize];
        self.file.read_at(&mut bytes, start.offset).or_cannot("read the journal", &self.path)?;
        let frame = Frame::spanning(bytes, start);
        Ok((frame.end.link == u64_at(&head, 8)).then_some(frame))
    }

    /// Whether no record begins at `position`, not even a torn one.
    pub fn ends_at(&self, position: Position) -> Result<bool> {
        let mut link = [0; 8];
        self.file.read_at(&mut link, position.offset).or_cannot("read the journal", &self.path)?;
        Ok(u64_at(&link, 0) != position.link)
    }

    /// Every record from `start` on.
    pub fn read_all(&self, mut start: Position) -> Result<Vec<Frame>> {
        let mut frames = Vec::new();
        while let Some(frame) = self.read(start)? {
            start = frame.end;
            frames.push(frame);
        }
        Ok(frames)
    }

    pub fn write(&self, frame: &Frame) -> Result<()> {
        (self.file.write_at(&frame.bytes, frame.start.offset))
            .or_cannot("write the journal", &self.path)
    }

    pub fn sync(&self, site: SyncSite) -> Result<()> {
        self.file.sync(site).or_cannot("sync the journal", &self.path)
    }

    /// Overwrites a range with zeros, which also lengthens the file.
    pub fn fill(&self, range: std::ops::Range<u64>) -> Result<()> {
        let written: io::Result<()> = range.clone().step_by(ZEROS.len()).try_for_each(|offset| {
            let len = (range.end - offset).min(ZEROS.len() as u64);
            self.file.write_at(&ZEROS[..len as usize], offset)
        });
        written.or_cannot("write the journal", &self.path)
    }

    /// Overwrites retired records: those before `end`, and any that a longer epoch left behind it.
    pub fn erase(&self, end: u64) -> Result<()> {
        let (mut end, mut probe) = (end, [0; ZEROS.len()]);
        loop {
            let len =
                self.file.read_at(&mut probe, end).or_cannot("read the journal", &self.path)?;
            if probe[..len] == ZEROS[..len] {
                return self.fill(FIRST_RECORD..end);
            }
            end += len as u64;
        }
    }

    pub fn shorten(&self, len: u64) -> Result<()> {
        self.file.set_len(len).or_cannot("shorten the journal", &self.path)?;
        // Some filesystems hand the space out again only once that is durable.
        self.sync(SyncSite::JournalEpoch)
    }

    /// Durably starts an epoch, which retires every record.
    pub fn begin(&self, start: Position) -> Result<()> {
        let mut slot = [*MAGIC, start.epoch.to_le_bytes(), start.salt.to_le_bytes()].concat();
        slot.extend(xxh3_64(&slot).to_le_bytes());
        let offset = start.epoch % 2 * SLOT_BYTES as u64;
        self.file.write_at(&slot, offset).or_cannot("write the journal", &self.path)?;
        self.sync(SyncSite::JournalEpoch)?;
        // Zero the first record's head. If the new slot is ever damaged, the old slot then has no
        // records to bring back.
        self.fill(FIRST_RECORD..FIRST_RECORD + HEAD_BYTES as u64)
    }
}
