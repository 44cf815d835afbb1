//! Taking in what other programs did to a log, so that the next commit can build on it.

use std::ops::Range;
use std::path::Path;

use super::RawLog;
use super::packed::OnDamage;
use super::parts::changed_under_read;
use super::segment_list::{Loss, LossKind, Segment, SegmentList};
use super::state::LogState;
use crate::engine::{LogChecksum, Prefix};
use crate::error::{IoContext, Result};
use crate::platform::disk::{File, SyncSite};
use crate::store::{Locked, Plan};
use crate::text::jsonl::{self, LineReader, Tail};

/// A log larger than this is not parsed or hashed again only to speed up filters.
const QUICK_BYTES: u64 = 16 << 20;
/// How much of a large log's old end is compared to tell an append from an edit.
const COMPARED_BYTES: u64 = 64 << 10;

impl RawLog {
    pub(super) fn state_locked(&self, locked: &Locked, scan_folder: bool) -> Result<LogState> {
        let moment = locked.moment(&self.name);
        let signature =
            moment.appended.and_then(|it| it.cached_signature(self.store.disk(), &self.path));
        self.state(&moment, scan_folder, signature)
    }

    /// Brings the log's checksum up to date with any outside changes, and returns its state. With
    /// `to_append`, the log also ends with a whole line.
    pub(super) fn reconcile(&self, locked: &mut Locked, to_append: bool) -> Result<LogState> {
        self.reconcile_with(locked, to_append, false)
    }

    /// As `reconcile`. `scan_folder` also takes in segments that the list lacks, as when a person
    /// has put one back. Whatever moves or removes segments must ask for that.
    pub(super) fn reconcile_with(
        &self,
        locked: &mut Locked,
        to_append: bool,
        scan_folder: bool,
    ) -> Result<LogState> {
        if locked.has_parked() {
            locked.check_free(&self.name).and_then(|()| locked.check_free(&self.list_name()))?;
        }
        let mut state = self.state_locked(locked, scan_folder)?;
        if state.untouched && (!to_append || state.ends_with_whole_line()) {
            return Ok(state);
        }
        if state.parts.unpacked().is_some() {
            self.unpack(locked, OnDamage::Refuse)?;
            state = self.plain_state(&locked.moment(&self.name))?;
        }
        // Checkpoint first, so that the journal's lines for a log always start where its
        // checksum ends.
        if state.appended.is_some() {
            locked.checkpoint()?;
        }
        if to_append {
            self.store.folder().mend_tail(&self.name)?;
        }
        let may_have_segments = state.signature.is_some() || state.list.generation > 0;
        state = self.state_locked(locked, scan_folder || may_have_segments)?;
        if state.parts.unpacked().is_some() {
            return Err(changed_under_read((*self.path).clone()));
        }
        let checksum = self.account_for(locked, &mut state)?;
        checksum.save(self.store.folder(), &self.name)?;
        if let Some(file) = &mut state.signature {
            // Any bytes past the checksum were just appended by another program. The commit's lines
            // will follow them.
            file.len = if to_append { checksum.len } else { file.len };
            state.parts.active.len = file.len;
        }
        (state.checksum, state.untouched, state.list_damage) = (Some(checksum.into()), true, None);
        Ok(state)
    }

    /// Makes the files durable, notes their losses in the segment list, and gives their new checksum.
    fn account_for(&self, locked: &mut Locked, state: &mut LogState) -> Result<LogChecksum> {
        let disk = self.store.disk();
        let mut list = (*state.list).clone();
        let mut losses = Vec::new();
        let mut same_records = self.account_for_segments(state, &mut list, &mut losses)?;
        let segment = state.parts.active.segment;
        list.next_segment = segment;

        let mut earlier = state.checksum.as_deref().cloned();
        let file = state.parts.active_file.as_deref();
        if let Some(checksum) = &mut earlier {
            // A large log without an index is not hashed again. Its CRC continues from the old
            // value, so `verify` still finds an edit.
            let is_extended = self.is_only_extended(state, checksum)?;
            let compare = self.spec.id.is_some() && !is_extended || checksum.len <= QUICK_BYTES;
            checksum.clean &= compare;
            same_records &= compare || is_extended;
            if let Some(kind) = self.loss_in_active(state, compare)? {
                losses.push(Loss { segment, kind });
                earlier = None;
            }
        }
        let (from, mut crc, mut clean) =
            earlier.as_ref().map_or((0, 0, true), |it| (it.len, it.crc, it.clean));
        let (mut len, mut prefix) = (from, earlier.as_ref().and_then(|it| it.prefix));
        if let Some(file) = file {
            locked.sync_as_found(&self.name)?;
            let tail = Tail::of(file, state.parts.active.len).or_cannot("read", &self.path)?;
            len = tail.line_start.max(from);
            crc = file.crc(crc, from..len, &self.path)?;
            clean = clean && self.is_clean(file, from..len, &self.path)?;
            prefix = self.next_prefix(state, file, prefix, len)?;
        }

        state.list_damage.iter().for_each(|damage| self.store.warn((**damage).clone()));
        for loss in losses.into_iter().filter(|_| !self.spec.is_rewritten) {
            self.store.warn(loss.warning(self, state.parts.path(self, loss.segment)));
            if !list.losses.contains(&loss) {
                list.losses.push(loss);
            }
        }
        if list != *state.list || state.list_damage.is_some() {
            let mut plan = Plan::default();
            plan.write(self.list_write(&mut list)?);
            locked.commit_upkeep(&mut plan)?;
        }
        let lineage = earlier.filter(|_| same_records).map(|checksum| checksum.lineage);
        let checksum = LogChecksum {
            name: self.name.to_string(),
            generation: list.generation,
            segment,
            lineage: lineage.unwrap_or_else(|| disk.random() as u64),
            adoption: disk.random() as u64,
            len,
            crc,
            clean,
            cut_short: false,
            signature: state.signature,
            prefix,
        };
        state.list = list.into();
        Ok(checksum)
    }

    /// Whether the same file has grown, and the bytes just before its old end are unchanged.
    ///
    /// This catches any edit that moves a record. An edit that keeps every length is
    /// left to `verify`.
    fn is_only_extended(&self, state: &LogState, checksum: &LogChecksum) -> Result<bool> {
        let (Some(prefix), Some(file), Some(now)) =
            (checksum.prefix, &state.parts.active_file, state.signature)
        else {
            return Ok(false);
        };
        Ok(prefix.inode == now.inode
            && (prefix.len..now.len).contains(&checksum.len)
            && file.crc(prefix.crc, prefix.len..checksum.len, &self.path)? == checksum.crc)
    }

    /// Moves the prefix up to shortly before `len`. Only a large log with ids has one.
    fn next_prefix(
        &self,
        state: &LogState,
        file: &dyn File,
        earlier: Option<Prefix>,
        len: u64,
    ) -> Result<Option<Prefix>> {
        let Some(now) = state.signature.filter(|_| self.spec.id.is_some() && len > QUICK_BYTES)
        else {
            return Ok(None);
        };
        let len = len - COMPARED_BYTES;
        let (from, crc) = earlier.filter(|it| it.len <= len).map_or((0, 0), |it| (it.len, it.crc));
        Ok(Some(Prefix { inode: now.inode, len, crc: file.crc(crc, from..len, &self.path)? }))
    }

    /// Brings the segment list's segments in line with the disk. False if their records have changed.
    fn account_for_segments(
        &self,
        state: &LogState,
        list: &mut SegmentList,
        losses: &mut Vec<Loss>,
    ) -> Result<bool> {
        if self.spec.segment_bytes.is_none() {
            return Ok(true);
        }
        let mut known = std::mem::take(&mut list.segments);
        let mut same_records = true;
        for part in state.parts.sealed.iter() {
            let before =
                known.iter().position(|it| it.number == part.segment).map(|at| known.remove(at));
            let Some(now) = self.measure_segment(part.segment, before.as_ref())? else {
                known.extend(before);
                continue;
            };
            let kind = match &before {
                Some(before) => self.loss_in_segment(state, before, now.len, now.crc)?,
                None => None,
            };
            same_records &=
                before.is_some_and(|it| !it.repairing && (it.len, it.crc) == (now.len, now.crc));
            losses.extend(kind.map(|kind| Loss { segment: part.segment, kind }));
            list.segments.push(now);
        }
        let deleted = known.iter().filter(|gone| !gone.pruning);
        losses.extend(deleted.map(|gone| Loss { segment: gone.number, kind: LossKind::Deleted }));
        Ok(same_records && known.is_empty())
    }

    /// What another program did to a segment that now has this length and CRC-32.
    ///
    /// Another program may append up to the instant of a seal or a rewrite. That commit then leaves
    /// the log without a checksum, so in that case extra lines do not count as an alteration.
    pub(super) fn loss_in_segment(
        &self,
        state: &LogState,
        sealed: &Segment,
        len: u64,
        crc: u32,
    ) -> Result<Option<LossKind>> {
        let path = self.segment_path(sealed.number);
        if state.checksum.is_none()
            && len > sealed.len
            && let Some(file) = self.open_file(&path)?
            && file.crc(0, 0..sealed.len, &path)? == sealed.crc
        {
            return Ok(None);
        }
        Ok(loss_between(sealed, len, crc))
    }

    /// A segment as it is on disk. It is read only if it does not look like `before`.
    pub(super) fn measure_segment(
        &self,
        number: u32,
        before: Option<&Segment>,
    ) -> Result<Option<Segment>> {
        let path = self.segment_path(number);
        let Some(file) = self.open_file(&path)? else { return Ok(None) };
        let found = file.stat().or_cannot("read", &path)?.signature;
        if let Some(before) = before.filter(|before| before.looks_like(&found)) {
            return Ok(Some(before.clone()));
        }
        // Sync first, so that the segment list never describes bytes that a power cut could undo.
        let disk = self.store.disk();
        if let Some(file) = disk.open_to_sync(&path)? {
            file.sync(SyncSite::Outside).or_cannot("sync", &path)?;
        }
        disk.sync_entries_up_to(&path, self.store.dir(), SyncSite::OutsideEntry)?;
        let crc = file.crc(0, 0..found.len, &path)?;
        let unchanged = before.filter(|before| loss_between(before, found.len, crc).is_none());
        Ok(Some(Segment {
            number,
            len: found.len,
            crc,
            modified_ns: found.modified_ns,
            sealed_ns: before.map_or(found.modified_ns, |before| before.sealed_ns),
            clean: match unchanged {
                Some(before) => before.clean,
                None => self.is_clean(&*file, 0..found.len, &path)?,
            },
            pruning: false,
            repairing: false,
        }))
    }

    /// What an outsider did to the bytes that the checksum and the journal cover.
    pub(super) fn loss_in_active(
        &self,
        state: &LogState,
        compare: bool,
    ) -> Result<Option<LossKind>> {
        let Some(checksum) = &state.checksum else { return Ok(None) };
        let expected =
            state.appended.map_or(checksum.len, |appended| appended.end.max(checksum.len));
        let Some(file) = &state.parts.active_file else {
            return Ok((expected > 0 || checksum.cut_short).then_some(LossKind::Deleted));
        };
        if checksum.cut_short || state.parts.active.len < expected {
            return Ok(Some(LossKind::Shortened));
        }
        Ok((compare && file.crc(0, 0..checksum.len, &self.path)? != checksum.crc)
            .then_some(LossKind::Altered))
    }

    fn is_clean(&self, file: &dyn File, range: Range<u64>, path: &Path) -> Result<bool> {
        if range.end - range.start > QUICK_BYTES && self.spec.id.is_none() {
            return Ok(false);
        }
        self.has_only_records(file, range, path)
    }

    fn has_only_records(&self, file: &dyn File, range: Range<u64>, path: &Path) -> Result<bool> {
        let mut lines = LineReader::new(range);
        while let Some(line) = lines.next(file).or_cannot("read", path)? {
            if line.oversized || jsonl::split(line.bytes).damage.is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn loss_between(sealed: &Segment, len: u64, crc: u32) -> Option<LossKind> {
    if sealed.repairing {
        return None;
    }
    if len < sealed.len {
        return Some(LossKind::Shortened);
    }
    ((len, crc) != (sealed.len, sealed.crc)).then_some(LossKind::Altered)
}
