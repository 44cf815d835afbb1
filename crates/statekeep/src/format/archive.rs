//! The bytes of a packed log: one zstd frame that holds all of its files, one after the other.
//!
//! If it has sealed segments, a skippable frame at the end says where they lie. `zstd` and other
//! readers pass over that. It comes last, since some tell a format by a file's first bytes.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

use super::name::{FileName, is_log_name};
use super::segment_list::MAX_SEGMENT;
use crate::platform::disk::File;

const ENDING: &str = "zst";
const FRAME_MAGIC: [u8; 4] = 0xFD2F_B528_u32.to_le_bytes();
const SKIPPABLE_MAGIC: [u8; 4] = 0x184D_2A53_u32.to_le_bytes();
/// Ends the table, after its length, so that it can be found from the end of the file.
const TABLE_MAGIC: &[u8; 8] = b"segments";
const MAX_TABLE_BYTES: u64 = 64 << 20;

/// A sealed segment in an archive. What follows the last one is the active file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct PackedSegment {
    pub number: u32,
    pub len: u64,
    pub modified_ns: i64,
}

pub(crate) fn archive_name(log: &FileName) -> FileName {
    log.with_ending(ENDING)
}

/// The log that a file is the archive of, by its name.
pub(crate) fn log_of_archive(file: &str) -> Option<&str> {
    let (log, ending) = file.rsplit_once('.')?;
    (ending == ENDING && is_log_name(log)).then_some(log)
}

pub(crate) fn is_compressed(start: &[u8]) -> bool {
    start.starts_with(&FRAME_MAGIC)
}

/// Writes an archive. `fill` must write exactly `len` bytes.
pub(crate) fn write(
    mut out: impl Write,
    len: u64,
    segments: &[PackedSegment],
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    compress(&mut out, len, fill)?;
    if segments.is_empty() {
        return Ok(());
    }
    let table = serde_json::to_vec(segments)?;
    let [frame_len, table_len] = [12, 0].map(|more| (table.len() as u32 + more).to_le_bytes());
    out.write_all(&[&SKIPPABLE_MAGIC[..], &frame_len, &table, &table_len, TABLE_MAGIC].concat())
}

/// The sealed segments of an archive of `len` bytes. One that `zstd` made has none.
pub(crate) fn segments_of(file: &dyn File, len: u64) -> io::Result<Vec<PackedSegment>> {
    let (mut end, end_at) = ([0; 12], len.saturating_sub(12));
    file.read_at(&mut end, end_at)?;
    let Some(&[a, b, c, d]) = end.strip_suffix(TABLE_MAGIC) else { return Ok(Vec::new()) };
    let table_len = u64::from(u32::from_le_bytes([a, b, c, d]));
    let mut table = vec![0; table_len.min(MAX_TABLE_BYTES).min(end_at) as usize];
    file.read_at(&mut table, end_at.saturating_sub(table_len))?;
    let is_in_order = |segments: &Vec<PackedSegment>| {
        segments.is_sorted_by(|a, b| a.number < b.number)
            && segments.iter().all(|it| it.number < MAX_SEGMENT - 1)
    };
    // Without its table, an archive still has every record.
    Ok(serde_json::from_slice(&table).ok().filter(is_in_order).unwrap_or_default())
}

#[cfg(feature = "zstd")]
fn compress(
    out: &mut dyn Write,
    len: u64,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut encoder = zstd::Encoder::new(out, 6)?;
    // A 16 MiB window, since an agent's log repeats its context in record after record. A reader
    // needs that much memory.
    encoder.window_log(24)?;
    encoder.long_distance_matching(len > 1 << 20)?;
    encoder.include_checksum(true)?;
    encoder.set_pledged_src_size(Some(len))?;
    fill(&mut encoder)?;
    encoder.finish().map(drop)
}

/// The content of an archive.
#[cfg(feature = "zstd")]
pub(crate) fn decompress(archive: impl Read) -> io::Result<impl Read> {
    zstd::Decoder::new(archive)
}

#[cfg(not(feature = "zstd"))]
fn compress(
    _: &mut dyn Write,
    _: u64,
    _: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    decompress(io::empty()).map(drop)
}

#[cfg(not(feature = "zstd"))]
pub(crate) fn decompress(_: impl Read) -> io::Result<io::Empty> {
    let reason = "this build has no packed logs; turn on statekeep's feature \"zstd\"";
    Err(io::Error::new(io::ErrorKind::Unsupported, reason))
}
