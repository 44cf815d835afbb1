//! Recovery of one log. Afterwards it has all of the journal's lines, and all of other programs'.

use std::collections::HashMap;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_128;

use super::{Folder, nul_gaps, spool};
use crate::error::{IoContext, Result};
use crate::format::envelope;
use crate::format::journal::{Operation, Payload};
use crate::format::name::FileName;
use crate::format::segment_list::{SegmentList, segment_name};
use crate::platform::disk::{Case, File, Open, SyncSite};
use crate::text::jsonl::{self, LineReader, Tail};
use crate::warning::Warning;

const APPEND_BYTES: usize = 1 << 20;

struct Replay<'a> {
    folder: &'a Folder,
    name: &'a FileName,
    path: &'a Path,
    /// Opened for writes at offsets. `end` is opened for appending, so it cannot do those.
    file: Box<dyn File>,
    end: Box<dyn File>,
    restored: bool,
}

pub(super) fn replay(folder: &Folder, name: &FileName, operations: &[Operation]) -> Result<()> {
    let (disk, path) = (folder.disk(), &folder.file(name));
    let mut appends = Vec::new();
    for operation in operations {
        if let Operation::Append { offset, lines, .. } = operation {
            spool::check(folder, lines)?;
            appends.push((*offset, lines));
        }
    }
    if are_sealed(folder, name, operations)? {
        return Ok(());
    }
    let target = disk.follow_links(path)?;
    let file = match disk.open_regular(path, Open::Write)? {
        Some(file) => file,
        None => disk.open_disposable(&target, Open::Create).or_cannot("create", path)?,
    };
    let end = disk.open(path, Open::Append).or_cannot("append to", path)?;
    let mut replay = Replay { folder, name, path, file, end, restored: false };
    if let Some(end) = replay.put_back(&appends)? {
        // If this fails, the NULs stay as ordinary damage, which readers skip and report.
        let _ = nul_gaps::clear(folder, name, &*replay.file, end);
    }
    replay.file.sync(SyncSite::Checkpointed).or_cannot("sync", path)?;
    disk.sync_entries_up_to(&target, &folder.path, SyncSite::CheckpointedEntry)?;
    if replay.restored && !name.is_own() {
        folder.warn(
            Warning::new("recovered", "records that a crash had interrupted are now in the log")
                .with_path(path)
                .with_hint("if you had deleted them by hand, do so again"),
        );
    }
    Ok(())
}

/// Whether the lines are in a segment that was sealed after this journal was copied, as happens
/// when a sync tool copies a store that is in use.
fn are_sealed(folder: &Folder, name: &FileName, operations: &[Operation]) -> Result<bool> {
    let (disk, list_path) = (folder.disk(), folder.file(&SegmentList::name_for(name)));
    let Some(active) = disk.stat_if_present(&folder.file(name))? else { return Ok(false) };
    let list = disk.read(&list_path, envelope::LIMIT)?;
    let list = list.and_then(|list| envelope::decode::<SegmentList>(&list.bytes, &list_path).ok());
    let path = folder.file(&segment_name(name, list.map_or(1, |list| list.next_segment)));
    let Some(segment) = disk.open_regular(&path, Open::Read)? else { return Ok(false) };
    let mut are_there = true;
    for operation in operations {
        let Operation::Append { inode, offset, lines, .. } = operation else { continue };
        // If the active file still has the record's inode, it was not sealed, whatever a file with
        // the next segment's name holds.
        are_there &= *inode != active.signature.inode;
        let mut offset = *offset;
        spool::each_chunk(folder, lines, |ours| {
            let mut found = vec![0; ours.len()];
            segment.read_at(&mut found, offset).or_cannot("read", &path)?;
            (are_there, offset) = (are_there && found == ours, offset + ours.len() as u64);
            Ok(())
        })?;
    }
    Ok(are_there)
}

impl Replay<'_> {
    fn len(&self) -> Result<u64> {
        Ok(self.file.stat().or_cannot("read", self.path)?.signature.len)
    }

    /// Writes the journal's lines back. Returns where they end, or `None` if some had to be
    /// appended out of place.
    fn put_back(&mut self, appends: &[(u64, &Payload)]) -> Result<Option<u64>> {
        for (index, (offset, lines)) in appends.iter().enumerate() {
            if !self.has_place_for(*offset, lines)? {
                self.folder.disk().reached(Case::LogHadOtherLines);
                return self.put_below_other_lines(*offset, &appends[index..]);
            }
            if !self.rewrite(*offset, lines)? {
                return self.append_missing(&appends[index..]).map(|()| None);
            }
        }
        Ok(appends.last().map(|(offset, lines)| offset + lines.len()))
    }

    /// As `put_back`, where another program's lines have pushed the journal's further down. That
    /// happened during the commit, or during an interrupted recovery.
    fn put_below_other_lines(
        &mut self,
        start: u64,
        appends: &[(u64, &Payload)],
    ) -> Result<Option<u64>> {
        let (len, first) = (self.len()?, self.find_place(start, appends)?);
        let (mut fits, mut end) = (first <= len, first);
        for (_, lines) in appends {
            fits = fits && self.has_place_for(end.min(len), lines)?;
            end += lines.len();
        }
        if !fits {
            self.fill_holes(first, appends)?;
            return self.append_missing(appends).map(|()| None);
        }
        self.file.write_again(start..first, self.path)?;
        let mut offset = first;
        for (_, lines) in appends {
            if !self.rewrite(offset, lines)? {
                return self.append_missing(appends).map(|()| None);
            }
            offset += lines.len();
        }
        Ok(Some(end))
    }

    /// Whether the lines' place holds nothing but their own bytes and NULs.
    fn has_place_for(&mut self, mut offset: u64, lines: &Payload) -> Result<bool> {
        let mut fits = offset <= self.len()?;
        let mut found = Vec::new();
        spool::each_chunk(self.folder, lines, |ours| {
            found.clear();
            found.resize(ours.len(), 0);
            let len = self.file.read_at(&mut found, offset).or_cannot("read", self.path)?;
            if let Some(nul) = memchr::memchr(0, &found[..len]) {
                let is_tail = found[nul..].iter().all(|byte| *byte == 0);
                self.folder.disk().reached(if is_tail {
                    Case::LogHadNulTail
                } else {
                    Case::LogHadNulHole
                });
            }
            offset += ours.len() as u64;
            if found != ours {
                fits &= is_remnant(&found, ours);
                self.restored |= fits;
            }
            Ok(())
        })?;
        Ok(fits)
    }

    /// Finds where the journal's lines, `ours`, now begin, from the first of them that
    /// survives after `start`. If none survives, they belong after the other lines that are
    /// whole and have no NULs.
    fn find_place(&self, start: u64, ours: &[(u64, &Payload)]) -> Result<u64> {
        let (mut distances, mut distance) = (HashMap::new(), 0);
        for (_, lines) in ours {
            spool::each_line(self.folder, lines, |line| {
                distances.entry(xxh3_128(line)).or_insert(distance);
                distance += line.len() as u64 + 1;
                Ok(())
            })?;
        }
        let len = self.len()?;
        let (mut reader, mut below_others) = (LineReader::new(start.min(len)..len), start);
        while let Some(line) = reader.next(&*self.file).or_cannot("read", self.path)? {
            for record in jsonl::split(line.bytes).records() {
                if let Some(distance) = distances.get(&xxh3_128(&line.bytes[record.clone()])) {
                    let found = line.offset + record.start as u64;
                    return Ok(found.saturating_sub(*distance).max(start));
                }
            }
            let next = line.offset + line.bytes.len() as u64 + 1;
            let is_whole = !line.oversized && next <= len && !line.bytes.contains(&0);
            if is_whole && line.offset == below_others {
                below_others = next;
            }
        }
        Ok(below_others)
    }

    /// Writes the journal's lines over their NULs, from `first` up to the last line that is still
    /// whole and in its place.
    fn fill_holes(&self, first: u64, appends: &[(u64, &Payload)]) -> Result<()> {
        let (mut offset, mut fits, mut end) = (first, true, first);
        for (_, lines) in appends {
            spool::each_line(self.folder, lines, |record| {
                let (ours, mut found) = ([record, b"\n"].concat(), vec![0; record.len() + 1]);
                self.file.read_at(&mut found, offset).or_cannot("read", self.path)?;
                fits &= is_remnant(&found, &ours);
                offset += ours.len() as u64;
                end = if fits && found == ours { offset } else { end };
                Ok(())
            })?;
        }
        offset = first;
        for (_, lines) in appends {
            spool::each_chunk(self.folder, lines, |chunk| {
                let chunk = &chunk[..(end - offset).min(chunk.len() as u64) as usize];
                self.file.write_at(chunk, offset).or_cannot("write", self.path)?;
                offset += chunk.len() as u64;
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Writes the lines at `offset`, or gives `false` if another program has just appended there.
    ///
    /// Even bytes that look right are written again: a failed sync may have left them in memory only.
    fn rewrite(&self, mut offset: u64, lines: &Payload) -> Result<bool> {
        let (mut fits, mut last_byte) = (true, b'\n');
        spool::each_chunk(self.folder, lines, |chunk| {
            fits = fits && self.rewrite_chunk(offset, chunk, last_byte)?;
            offset += chunk.len() as u64;
            last_byte = *chunk.last().unwrap_or(&last_byte);
            Ok(())
        })?;
        Ok(fits)
    }

    fn rewrite_chunk(&self, offset: u64, chunk: &[u8], byte_before: u8) -> Result<bool> {
        let mut inside = self.len()?.saturating_sub(offset).min(chunk.len() as u64) as usize;
        // The rest of a line is never appended: after another program's half line, it would complete
        // a record that nobody wrote. NULs are appended instead, and overwritten if they land in place.
        if *chunk[..inside].last().unwrap_or(&byte_before) != b'\n' {
            let rest = chunk[inside..].split_inclusive(|byte| *byte == b'\n').next();
            let nuls = vec![0; rest.map_or(0, <[u8]>::len)];
            self.end.append(&nuls).or_cannot("append to", self.path)?;
            inside += nuls.len();
        }
        let ((inside, beyond), mut found) = (chunk.split_at(inside), vec![0; inside]);
        self.file.read_at(&mut found, offset).or_cannot("read", self.path)?;
        if !is_remnant(&found, inside) {
            return Ok(false);
        }
        self.file.write_at(inside, offset).or_cannot("write", self.path)?;
        self.end.append(beyond).or_cannot("append to", self.path).map(|()| true)
    }

    /// Appends those of the journal's lines that the log lacks. Another program's lines have
    /// shifted the offsets, so they are looked for by content.
    fn append_missing(&mut self, appends: &[(u64, &Payload)]) -> Result<()> {
        let tail = Tail::of(&*self.file, self.len()?).or_cannot("read", self.path)?;
        self.folder.end_line(self.name, tail)?;
        // Otherwise a power cut could mix the bytes that were cut off with the lines that follow.
        self.file.sync(SyncSite::Checkpointed).or_cannot("sync", self.path)?;
        let len = self.len()?;
        let start = appends.first().map_or(len, |(offset, _)| len.min(*offset));
        self.file.write_again(start..len, self.path)?;

        let mut present = HashMap::<u128, u64>::new();
        let mut reader = LineReader::new(start..len);
        while let Some(line) = reader.next(&*self.file).or_cannot("read", self.path)? {
            for record in jsonl::split(line.bytes).records() {
                *present.entry(xxh3_128(&line.bytes[record.clone()])).or_default() += 1;
            }
        }
        let mut missing = Vec::new();
        for (_, lines) in appends {
            spool::each_line(self.folder, lines, |record| {
                if let Some(count @ 1..) = present.get_mut(&xxh3_128(record)) {
                    *count -= 1;
                    return Ok(());
                }
                self.restored = true;
                missing.extend(record.iter().chain(b"\n"));
                if missing.len() >= APPEND_BYTES {
                    self.end.append(&missing).or_cannot("append to", self.path)?;
                    missing.clear();
                }
                Ok(())
            })?;
        }
        self.end.append(&missing).or_cannot("append to", self.path)
    }
}

fn is_remnant(found: &[u8], ours: &[u8]) -> bool {
    found.iter().zip(ours).all(|(found, ours)| found == ours || *found == 0)
}
