//! What is known of a log's active file as of the last checkpoint.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Folder;
use crate::error::{IoContext, Result};
use crate::format::envelope;
use crate::format::name::FileName;
use crate::platform::disk::{Open, Signature};

/// The checksum of the start of a log's active file. It covers only bytes that are already durable,
/// so a stale checksum is still true, of fewer bytes.
///
/// It is written without a sync. One that is lost or damaged costs a pass over the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LogChecksum {
    pub name: String,
    /// The generation of the log's segment list to which this checksum belongs.
    pub generation: u64,
    /// The number that the active file gets when it is sealed.
    pub segment: u32,
    /// Changes whenever earlier records may have changed, which makes the index on disk obsolete.
    pub lineage: u64,
    /// Changes whenever outside changes are taken in, which makes the index in memory obsolete.
    pub adoption: u64,
    /// The file's first `len` bytes have this CRC-32.
    pub len: u64,
    pub crc: u32,
    /// Those bytes are known to hold nothing but records.
    pub clean: bool,
    /// Another program has cut off committed lines that lay beyond `len`.
    pub cut_short: bool,
    /// The file's signature when it held exactly those bytes.
    pub signature: Option<Signature>,
    /// The checksum of a slightly shorter stretch. Continuing it to `len` checks the last bytes
    /// against `crc`, without reading the whole file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prefix: Option<Prefix>,
}

/// The first `len` bytes of the file with this inode have this CRC-32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Prefix {
    pub inode: u64,
    pub len: u64,
    pub crc: u32,
}

impl LogChecksum {
    pub fn name_for(log: &FileName) -> FileName {
        FileName::own(&format!("logs/{}.mark", log.key()))
    }

    fn path(folder: &Folder, log: &FileName) -> PathBuf {
        folder.file(&LogChecksum::name_for(log))
    }

    pub fn load(folder: &Folder, name: &FileName) -> Result<Option<LogChecksum>> {
        let checksum = LogChecksum::read(folder, &LogChecksum::path(folder, name))?;
        Ok(checksum.filter(|checksum| checksum.name == name.as_str()))
    }

    pub fn read(folder: &Folder, path: &std::path::Path) -> Result<Option<LogChecksum>> {
        let Some(file) = folder.disk().open(path, Open::Read).if_present("read", path)? else {
            return Ok(None);
        };
        let mut bytes = [0; 4096];
        let len = file.read_at(&mut bytes, 0).or_cannot("read", path)?;
        Ok(envelope::decode(&bytes[..len], path).ok())
    }

    pub fn forget(folder: &Folder, name: &FileName) {
        let _ = folder.disk().remove_file(&LogChecksum::path(folder, name));
    }

    pub fn save(&self, folder: &Folder, name: &FileName) -> Result<()> {
        let (path, bytes) = (LogChecksum::path(folder, name), envelope::encode(self));
        (folder.disk().open_disposable(&path, Open::Create))
            .and_then(|file| {
                file.write_at(&bytes, 0).and_then(|()| file.set_len(bytes.len() as u64))
            })
            .or_cannot("write", &path)
    }
}
