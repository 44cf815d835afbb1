//! A log's files at one moment, and places in them.

use crate::format::name::FileName;
use crate::format::segment_list::segment_name;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::RawLog;
use super::packed::Unpacked;
use crate::error::{Code, Error, IoContext, Result};
use crate::platform::disk::{File, Open};
use crate::text::json::strict;
use crate::text::jsonl::{Blocks, NotLines};

const OFFSET_BITS: u32 = 40;

/// A byte of a log. Places are ordered as the records are, and a seal changes none of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place(pub u64);

impl Place {
    pub const END: Place = Place(u64::MAX);

    pub fn new(segment: u32, offset: u64) -> Place {
        Place(u64::from(segment) << OFFSET_BITS | offset.min((1 << OFFSET_BITS) - 1))
    }

    pub fn segment(self) -> u32 {
        (self.0 >> OFFSET_BITS) as u32
    }

    pub fn offset(self) -> u64 {
        self.0 & ((1 << OFFSET_BITS) - 1)
    }

    pub fn plus(self, bytes: u64) -> Place {
        Place::new(self.segment(), self.offset().saturating_add(bytes))
    }
}

/// One file of a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Part {
    pub segment: u32,
    pub len: u64,
    /// It is known to hold nothing but records, so a filter may skip lines unread.
    pub clean: bool,
    /// The inode of a sealed segment, which shows whether the file was rewritten
    /// before it is opened.
    pub inode: Option<u64>,
}

/// The active file is held open, so a seal cannot take it away. The others open one at a time.
#[derive(Clone)]
pub(super) struct Parts {
    pub sealed: Arc<[Part]>,
    pub active: Part,
    pub active_file: Option<Arc<dyn File>>,
    last_opened: Option<(u32, Arc<dyn File>)>,
    /// The temporary paths of the segments that are still staged files.
    staged: Option<Arc<BTreeMap<u32, PathBuf>>>,
    /// The files that are only in the log's archive.
    unpacked: Option<Arc<Unpacked>>,
}

impl Parts {
    pub fn new(sealed: Arc<[Part]>, active: Part, active_file: Option<Arc<dyn File>>) -> Parts {
        Parts { sealed, active, active_file, last_opened: None, staged: None, unpacked: None }
    }

    pub fn packed_in(self, unpacked: Arc<Unpacked>) -> Parts {
        Parts { unpacked: Some(unpacked), ..self }
    }

    pub fn unpacked(&self) -> Option<&Arc<Unpacked>> {
        self.unpacked.as_ref()
    }

    /// A sealed segment that is only in the archive.
    pub fn packed_segment(&self, segment: u32) -> Option<Arc<dyn File>> {
        let file = self.unpacked.as_ref()?.sealed.get(&segment)?;
        self.get(segment)?.inode.is_none().then(|| file.clone())
    }

    pub fn staged_at(self, paths: BTreeMap<u32, PathBuf>) -> Parts {
        Parts { staged: Some(paths.into()), ..self }
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = Part> {
        self.sealed.iter().copied().chain([self.active])
    }

    pub fn get(&self, segment: u32) -> Option<Part> {
        if segment == self.active.segment {
            return Some(self.active);
        }
        self.sealed
            .binary_search_by_key(&segment, |part| part.segment)
            .ok()
            .map(|at| self.sealed[at])
    }

    pub fn end(&self) -> Place {
        Place::new(self.active.segment, self.active.len)
    }

    /// The files that have bytes within `range`, each with the offsets of those bytes.
    pub fn within(
        &self,
        range: Range<Place>,
    ) -> impl DoubleEndedIterator<Item = (Part, Range<u64>)> {
        self.all().filter_map(move |part| {
            let start = range.start.max(Place::new(part.segment, 0));
            let end = range.end.min(Place::new(part.segment, part.len));
            (start < end).then(|| (part, start.offset()..end.offset()))
        })
    }

    pub fn path(&self, log: &RawLog, segment: u32) -> PathBuf {
        if let Some(path) = self.staged.as_ref().and_then(|staged| staged.get(&segment)) {
            return path.clone();
        }
        if let Some(unpacked) = &self.unpacked
            && self.get(segment).is_some_and(|part| part.inode.is_none())
        {
            return unpacked.path.clone();
        }
        if segment == self.active.segment { (*log.path).clone() } else { log.segment_path(segment) }
    }

    /// `None` if the file is gone, and `conflict` if it was packed or another has its name.
    pub fn open(&mut self, log: &RawLog, segment: u32) -> Result<Option<Arc<dyn File>>> {
        if segment == self.active.segment {
            return Ok(self.active_file.clone());
        }
        if let Some(file) = self.packed_segment(segment) {
            return Ok(Some(file));
        }
        if self.last_opened.as_ref().is_none_or(|(opened, _)| *opened != segment) {
            let path = self.path(log, segment);
            let file = log.open_file(&path)?;
            // Packing takes the segments away first, so a commit that is under way must finish.
            if file.is_none() && log.store.moment(None).and_then(|_| log.find_archive())?.is_some()
            {
                return Err(changed_under_read(path));
            }
            if let (Some(file), Some(Part { inode: Some(inode), len, .. })) =
                (&file, self.get(segment))
            {
                let now = file.stat().or_cannot("read", &path)?.signature;
                if now.inode != inode || now.len < len {
                    return Err(changed_under_read(path));
                }
            }
            self.last_opened = file.map(|file| (segment, file));
        }
        Ok(self.last_opened.as_ref().map(|(_, file)| file.clone()))
    }

    pub fn close_sealed(&mut self) {
        self.last_opened = None;
    }

    /// The line that has the byte at `place`, with its LF. It is empty if there is no such file.
    pub fn line_around(&mut self, log: &RawLog, place: Place) -> Result<Range<Place>> {
        let (segment, offset) = (place.segment(), place.offset());
        let Some(part) = self.get(segment) else { return Ok(place..place) };
        let Some(file) = self.open(log, segment)? else { return Ok(place..place) };
        let path = self.path(log, segment);
        let mut before = Blocks::new(0..offset.min(part.len));
        let start = before.next_back(&*file).or_cannot("read", &path)?.map_or(0, |block| {
            block.span.start + memchr::memrchr(b'\n', before.bytes()).map_or(0, |at| at as u64 + 1)
        });
        let mut after = Blocks::new(offset..part.len);
        let end = after.next(&*file).or_cannot("read", &path)?.map_or(offset, |block| {
            memchr::memchr(b'\n', after.bytes()).map_or(block.span.end, |at| offset + at as u64 + 1)
        });
        Ok(Place::new(segment, start)..Place::new(segment, end))
    }

    /// The record that starts at `place`, if one does.
    pub fn record_at(&mut self, log: &RawLog, place: Place) -> Result<Option<Vec<u8>>> {
        let Some(part) = self.get(place.segment()) else { return Ok(None) };
        let Some(file) = self.open(log, part.segment)? else { return Ok(None) };
        let mut blocks = Blocks::new(place.offset()..part.len);
        if let Err(cause) = blocks.next(&*file) {
            return Err(Error::io("read", self.path(log, part.segment), cause));
        }
        let bytes = blocks.bytes();
        let end = strict::scan_record(bytes, 0).ok().filter(|_| bytes.starts_with(b"{"));
        Ok(end.map(|end| blocks.into_bytes(end)))
    }
}

impl RawLog {
    pub(super) fn segment_path(&self, segment: u32) -> PathBuf {
        self.store.folder().file(&self.segment_name(segment))
    }

    pub(super) fn segment_name(&self, segment: u32) -> FileName {
        segment_name(&self.name, segment)
    }

    /// Where this log would keep one of `parts`, past any symlink.
    pub(super) fn real_path_of(&self, parts: &Parts, segment: u32) -> PathBuf {
        if segment == parts.active.segment || self.joins(parts) {
            return self.file.real.clone();
        }
        match self.file.is_link {
            true => self.segment_path(segment),
            false => self.file.real.with_file_name(self.segment_name(segment).last_step()),
        }
    }

    /// Whether this log would keep all of `parts` in one file.
    pub(super) fn joins(&self, parts: &Parts) -> bool {
        self.spec.segment_bytes.is_none() && !parts.sealed.is_empty()
    }

    pub(super) fn has_files(&self) -> Result<bool> {
        Ok(self.has_plain_files()? || self.find_archive()?.is_some())
    }

    pub(super) fn has_plain_files(&self) -> Result<bool> {
        Ok(self.signature()?.is_some()
            || self.spec.segment_bytes.is_some() && !self.segments_on_disk()?.is_empty())
    }

    /// Opens one of the log's files to read it.
    pub(super) fn open_file(&self, path: &std::path::Path) -> Result<Option<Arc<dyn File>>> {
        let Some(file) = self.store.disk().open_regular(path, Open::Read)? else { return Ok(None) };
        let mut start = [0; 2];
        file.read_at(&mut start, 0).or_cannot("read", path)?;
        if matches!(start, [0xff, 0xfe] | [0xfe, 0xff]) {
            return Err(Error::new(Code::Damaged, "the log is in UTF-16, and JSON Lines is UTF-8")
                .with_path(path)
                .with_line(1)
                .with_hint("save it as UTF-8, for instance with `iconv -f UTF-16 -t UTF-8`"));
        }
        let (content, filter) = match NotLines::of(&*file, start).or_cannot("read", path)? {
            None => return Ok(Some(file.into())),
            Some(NotLines::Array) => ("one JSON array", "'.[]'"),
            Some(NotLines::IndentedObjects) => ("indented JSON", "."),
        };
        let fault = format!("the file holds {content}, and a log has one object on each line");
        Err(Error::new(Code::Damaged, fault).with_path(path).with_line(1).with_hint(format!(
            "convert it with `jq -c {filter} FILE > NEW` and put NEW in its place; nothing was changed"
        )))
    }
}

pub(super) fn changed_under_read(path: PathBuf) -> Error {
    Error::new(Code::Conflict, "the log was rewritten, packed, renamed or removed during the read")
        .with_path(path)
        .with_hint("read it again")
}
