//! The applied position: how far the journal has been published, for the processes that are alive.
//!
//! It is never synced, so it means nothing after a power cut. It has its own file, so that syncing
//! the journal does not write it too.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::{Position, u64_at};
use crate::error::{IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Disk, File, Open, Signature};

/// The checksum, the position, then the flags, the name's length and the number of logs.
const FIXED_BYTES: usize = 48;
/// Room for the longest name, written when the file is made so that a full disk cannot refuse it.
const FILE_BYTES: usize = 1280;
const LOG_BYTES: usize = 32;
const MAX_LOGS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Progress {
    pub applied: Position,
    /// A sync began and is not known to have succeeded, so the whole epoch must be written again.
    pub in_doubt: bool,
    /// Buffered records have not been synced.
    pub buffered: bool,
    pub syncs: SharedSyncs,
    /// Some files wait for operations that could not be published.
    pub parked: bool,
    /// Every commit since the trail began has put its names there.
    pub trailed: bool,
    /// A document is being replaced without the journal, and its entry may not be durable.
    pub replacing: Option<FileName>,
    /// The logs last appended to, as their writers left them, the newest first. By these, other
    /// processes notice an outside edit that keeps a log's length.
    pub logs: Vec<Signature>,
}

impl Progress {
    pub fn note_log(&mut self, left: Signature) {
        self.logs.retain(|log| log.inode != left.inode);
        self.logs.truncate(MAX_LOGS - 1);
        self.logs.insert(0, left);
    }
}

/// How the processes of this epoch have been sharing their syncs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SharedSyncs {
    /// Counts the journal's syncs, and wraps.
    pub synced: u16,
    /// How many writers wait for the next one.
    pub waiting: u8,
    /// How many shared the last one.
    pub last: u8,
}

#[derive(Debug)]
pub(crate) struct ProgressFile {
    file: Box<dyn File>,
    path: PathBuf,
}

impl ProgressFile {
    pub fn open(disk: &dyn Disk, path: &Path, how: Open) -> Result<ProgressFile> {
        let file = disk.open(path, how).or_cannot("open", path)?;
        Ok(ProgressFile { file, path: path.to_owned() })
    }

    /// `None` if the file is new, damaged, or being written at this instant.
    pub fn read(&self) -> Result<Option<Progress>> {
        let mut bytes = [0; FILE_BYTES];
        self.file.read_at(&mut bytes, 0).or_cannot("read", &self.path)?;
        let field = |index: usize| u64_at(&bytes, index * 8);
        let (flags, name_len) = (field(5) & 0xff, usize::from((field(5) >> 8) as u16));
        let name_end = FIXED_BYTES + name_len;
        let len = name_end + usize::from((field(5) >> 24) as u8) * LOG_BYTES;
        let Some(covered) = bytes.get(8..len) else { return Ok(None) };
        if xxh3_64(covered) != field(0) {
            return Ok(None);
        }
        let name = str::from_utf8(&bytes[FIXED_BYTES..name_end]).ok();
        let logs = bytes[name_end..len].chunks(LOG_BYTES).map(|log| Signature {
            inode: u64_at(log, 0),
            len: u64_at(log, 8),
            modified_ns: u64_at(log, 16) as i64,
            changed_ns: u64_at(log, 24) as i64,
        });
        Ok(Some(Progress {
            applied: Position { epoch: field(1), salt: field(2), offset: field(3), link: field(4) },
            in_doubt: flags & 1 != 0,
            buffered: flags & 2 != 0,
            syncs: SharedSyncs {
                synced: (field(5) >> 32) as u16,
                waiting: (field(5) >> 48) as u8,
                last: (field(5) >> 56) as u8,
            },
            parked: flags & 4 != 0,
            trailed: flags & 8 != 0,
            replacing: name.and_then(FileName::stored),
            logs: logs.collect(),
        }))
    }

    pub fn write(&self, progress: &Progress) -> Result<()> {
        let Position { epoch, salt, offset, link } = progress.applied;
        let name = progress.replacing.as_ref().map_or("", FileName::as_str);
        let name_end = FIXED_BYTES + name.len();
        let logs = &progress.logs[..progress.logs.len().min((FILE_BYTES - name_end) / LOG_BYTES)];
        let flags = u64::from(progress.in_doubt)
            | u64::from(progress.syncs.synced) << 32
            | u64::from(progress.syncs.waiting) << 48
            | u64::from(progress.syncs.last) << 56
            | u64::from(progress.buffered) << 1
            | u64::from(progress.parked) << 2
            | u64::from(progress.trailed) << 3
            | (name.len() as u64) << 8
            | (logs.len() as u64) << 24;
        let mut bytes = [0; FILE_BYTES];
        for (slot, field) in bytes[8..].chunks_mut(8).zip([epoch, salt, offset, link, flags]) {
            slot.copy_from_slice(&field.to_le_bytes());
        }
        bytes[FIXED_BYTES..name_end].copy_from_slice(name.as_bytes());
        for (slot, log) in bytes[name_end..].chunks_mut(LOG_BYTES).zip(logs) {
            let fields = [log.inode, log.len, log.modified_ns as u64, log.changed_ns as u64];
            slot.copy_from_slice(fields.map(u64::to_le_bytes).as_flattened());
        }
        let len = name_end + logs.len() * LOG_BYTES;
        let checksum = xxh3_64(&bytes[8..len]);
        bytes[..8].copy_from_slice(&checksum.to_le_bytes());
        self.file.write_at(&bytes, 0).or_cannot("write", &self.path)
    }
}
