//! The formats of statekeep's own files. They say what the bytes mean, and not when to write them.

pub(crate) mod archive;
pub(crate) mod envelope;
pub(crate) mod journal;
pub(crate) mod name;
pub(crate) mod segment_list;

/// The little-endian number at `offset`, which the caller knows to be there.
pub(crate) fn u64_at(bytes: &[u8], offset: usize) -> u64 {
    bytes[offset..].first_chunk().map_or(0, |chunk| u64::from_le_bytes(*chunk))
}
