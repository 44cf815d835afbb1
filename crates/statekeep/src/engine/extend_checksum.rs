//! Extending a log's checksum from the journal's lines, when another program has touched the file.
//!
//! Once the journal is emptied, only the checksum can show `verify` that those lines were changed.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_64;

use super::{Folder, LogChecksum, spool};
use crate::error::{IoContext, Result};
use crate::format::journal::{self, Frame, Operation, Payload};
use crate::format::name::FileName;
use crate::platform::disk::Open;
use crate::text::jsonl::{self, LineReader};

/// Extends the checksum of a synced log over the lines that `frames` added to it.
///
/// If another program's append only pushed those lines further down, nothing was lost. The checksum
/// then stays as it is, and the next writer takes in the whole change.
pub(super) fn extend_checksum(folder: &Folder, name: &FileName, frames: &[Frame]) -> Result<()> {
    let Some(mut checksum) = LogChecksum::load(folder, name)? else { return Ok(()) };
    let (start, mut crc, mut payloads) =
        (checksum.len, crc32fast::Hasher::new_with_initial(checksum.crc), Vec::new());
    let operations = frames.iter().filter_map(|frame| journal::decode(frame.body())).flatten();
    for operation in operations.filter(|operation| operation.name() == name) {
        let Operation::Append { offset, lines, .. } = operation else { continue };
        if offset != checksum.len {
            return Ok(());
        }
        spool::each_chunk(folder, &lines, |chunk| {
            crc.update(chunk);
            Ok(())
        })?;
        checksum.len += lines.len();
        payloads.push(lines);
    }
    let (path, crc) = (folder.file(name), crc.finalize());
    if let Some(file) = folder.disk().open_regular(&path, Open::Read)? {
        let len = file.stat().or_cannot("read", &path)?.signature.len;
        if len > checksum.len && file.crc(checksum.crc, start..checksum.len, &path)? != crc {
            let (mut reader, mut ahead) = (LineReader::new(start..len), VecDeque::new());
            let mut find = |hash: u64| loop {
                match ahead.pop_front() {
                    Some(found) if found == hash => return Ok(true),
                    Some(_) => continue,
                    None => {}
                }
                let Some(line) = reader.next(&*file).or_cannot("read", &path)? else {
                    return Ok(false);
                };
                let records = jsonl::split(line.bytes);
                ahead.extend(records.records().iter().map(|at| xxh3_64(&line.bytes[at.clone()])));
            };
            if every_line(folder, &payloads, &mut find)? {
                return Ok(());
            }
        }
    }
    LogChecksum { crc, signature: None, ..checksum }.save(folder, name)
}

/// Whether `holds` is true of the hash of each line, in order.
fn every_line(
    folder: &Folder,
    payloads: &[Payload],
    mut holds: impl FnMut(u64) -> Result<bool>,
) -> Result<bool> {
    let mut all = true;
    for payload in payloads {
        spool::each_line(folder, payload, |line| {
            all = all && holds(xxh3_64(line))?;
            Ok(())
        })?;
    }
    Ok(all)
}
