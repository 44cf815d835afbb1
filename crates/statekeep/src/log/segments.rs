//! Sealing the active file as a segment, and pruning old segments.

use std::time::Duration;

use serde::Serialize;

use super::segment_list::Segment;
use super::state::LogState;
use super::{Log, RawLog};
use crate::engine::{Append, Lines, LogChecksum, Staging, check_movable};
use crate::error::{Code, IoContext, Result};
use crate::format::segment_list::MAX_SEGMENT;
use crate::platform::disk::{Case, nanoseconds};
use crate::store::{Locked, Plan};
use crate::warning::Warning;

/// A seal is put off for this long if another program has the file open.
const SEAL_PAUSE: Duration = Duration::from_secs(1);

/// What [`Log::prune`] removed.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pruned {
    /// The sealed segments, by their paths under the data directory.
    pub removed: Vec<String>,
    /// Their total size.
    pub bytes: u64,
}

impl<T> Log<T> {
    /// Durably removes the sealed segments that are older than the log's `retain_days`, and with
    /// `keep_segments` all but that many of the newest. Their ids are forgotten.
    ///
    /// It warns `no_effect` if the log has no `segment_mb`, or nothing says which segments go.
    /// It is audited, and fails as [`Store::transaction`](crate::Store::transaction) does.
    pub fn prune(&self, keep_segments: Option<usize>) -> Result<Pruned> {
        self.check_exists()?;
        self.raw.store.freeing_space(|| self.try_prune(keep_segments))
    }

    fn try_prune(&self, keep_segments: Option<usize>) -> Result<Pruned> {
        let (disk, folder) = (self.raw.store.disk(), self.raw.store.folder());
        let mut locked = self.raw.store.lock_for_writing()?;
        let log = self.raw.in_transaction(&locked)?;
        log.check_is_ours()?;
        locked.checkpoint()?;
        let state = log.reconcile_with(&mut locked, false, true)?;
        let mut list = (*state.list).clone();
        let cutoff_ns = log.store.days_ago_ns(log.spec.retain_days);
        let surplus = keep_segments.map_or(0, |keep| list.segments.len().saturating_sub(keep));
        let (mut plan, mut pruned) = (Plan::default(), Pruned::default());
        for (nth, segment) in std::mem::take(&mut list.segments).into_iter().enumerate() {
            let is_due = nth < surplus || cutoff_ns.is_some_and(|it| segment.sealed_ns <= it);
            if log.spec.segment_bytes.is_none() || !is_due && !segment.pruning {
                list.segments.push(segment);
                continue;
            }
            let name = log.segment_name(segment.number);
            pruned.removed.push(name.to_string());
            pruned.bytes += segment.len;
            plan.remove(name.clone(), folder.fingerprint(&name, Some(segment.len))?);
        }
        locked.plan_audit(&mut plan, "prune", None, Some(log.name.as_str()))?;
        if pruned.removed.is_empty() {
            locked.commit(&mut plan)?;
            drop(locked);
            log.why_nothing_is_pruned(keep_segments).into_iter().for_each(|it| log.store.warn(it));
            return Ok(pruned);
        }
        let forgets_retries = log.index(&state)?.is_some_and(|index| index.lock().has_retries());
        if list.segments.is_empty() && state.signature.is_none() {
            // An interrupted seal leaves no active file, and the log must still exist afterwards.
            plan.append(Append { name: log.name.clone(), before: None, lines: Lines::default() });
        }
        plan.write(log.list_write(&mut list)?);
        locked.commit(&mut plan)?;
        if let Some(checksum) = state.valid_checksum() {
            // The index has only the first record under each id. If ids repeat, that record may be
            // gone while a later one stays, so the index must be rebuilt.
            let lineage = if forgets_retries { disk.random() as u64 } else { checksum.lineage };
            // If this save fails, the log is read once more, which is harmless.
            let _ = LogChecksum { generation: list.generation, lineage, ..checksum.clone() }
                .save(folder, &log.name);
        }
        Ok(pruned)
    }
}

impl RawLog {
    /// A warning if no such prune could ever remove anything.
    fn why_nothing_is_pruned(&self, keep_segments: Option<usize>) -> Option<Warning> {
        let (message, hint) = if self.spec.segment_bytes.is_none() {
            (
                "a prune removes only sealed segments, and this log is never sealed",
                "give it `segment_mb` in the manifest, or remove records with `statekeep log delete`",
            )
        } else if self.spec.retain_days.is_none() && keep_segments.is_none() {
            (
                "nothing says which segments a prune should remove",
                "give the log `retain_days` in the manifest, or say how many segments to keep",
            )
        } else {
            return None;
        };
        Some(Warning::new("no_effect", message).with_path(&*self.path).with_hint(hint))
    }

    /// Gives the active file's content a segment's name, and starts an empty file.
    pub(super) fn seal(&self, locked: &mut Locked) -> Result<LogState> {
        let (disk, folder) = (self.store.disk(), self.store.folder());
        if disk.uptime() < self.tracked().lock().next_seal {
            return self.reconcile(locked, true);
        }
        locked.checkpoint()?;
        let state = self.reconcile(locked, true)?;
        let (Some(checksum), Some(file), Some(signature)) =
            (state.valid_checksum(), &state.parts.active_file, state.signature)
        else {
            return Ok(state);
        };
        let (number, name) = (checksum.segment, self.segment_name(checksum.segment));
        let can_move = match check_movable(folder, &self.file.real) {
            Err(error) if error.io_kind().is_none() || error.is_denial() => false,
            checked => checked.map(|()| true)?,
        };
        if number + 1 >= MAX_SEGMENT || !can_move || self.file.other_store().is_some() {
            return Ok(state);
        }
        if disk.stat_if_present(&folder.file(&name))?.is_some() {
            // Another program has put a file under the segment's name. Add it to the list, so that
            // the next seal uses the next number.
            self.forget();
            LogChecksum { signature: None, ..checksum.clone() }.save(folder, &self.name)?;
            return self.reconcile(locked, true);
        }

        let (mut plan, mut staging) = (Plan::default(), Staging::default());
        let fingerprint = folder.fingerprint(&self.name, Some(checksum.len))?;
        let mut empty = staging.begin(folder, &self.file.real)?;
        empty.resemble(&self.path)?;
        let mut modified_ns = signature.modified_ns;
        if disk.read_link(&self.path).or_cannot("look at", &self.path)?.is_some() {
            // The symlink must stay, and segments belong in the store, so the target's content is
            // copied and not renamed.
            let mut copy = staging.begin(folder, &folder.file(&name))?;
            copy.copy_from(&**file, 0..checksum.len, &self.path)?;
            copy.resemble(&self.path)?;
            modified_ns =
                disk.stat(copy.path()).or_cannot("read", copy.path())?.signature.modified_ns;
            plan.install(name, copy, None);
            plan.install(self.name.clone(), empty, fingerprint);
        } else {
            plan.rename(self.name.clone(), name, fingerprint);
            plan.install(self.name.clone(), empty, None);
            // This needs no record, since the next look finds a segment that the list lacks.
            // Release 0.1.0 can then go on after a crash here, which it cannot after a
            // recorded plan.
            plan.is_safe_to_cut = true;
        }
        let LogChecksum { len, crc, clean, .. } = *checksum;
        let (sealed_ns, mut list) = (nanoseconds(disk.now()), (*state.list).clone());
        let (pruning, repairing) = (false, false);
        list.segments.push(Segment {
            number,
            len,
            crc,
            modified_ns,
            sealed_ns,
            clean,
            pruning,
            repairing,
        });
        list.next_segment = number + 1;
        plan.write(self.list_write(&mut list)?);
        match locked.commit_upkeep(&mut plan) {
            Err(error) if error.code() == Code::InUse => {
                self.tracked().lock().next_seal = disk.uptime() + SEAL_PAUSE;
                return self.reconcile(locked, true);
            }
            sealed => sealed?,
        }
        disk.reached(Case::Sealed);

        // Another program may have appended up to the instant of the rename. In that case no
        // checksum is saved, so that the next look accepts the longer segment.
        if disk
            .stat_if_present(&self.segment_path(number))?
            .is_some_and(|it| it.signature.len == len)
        {
            let signature = self.signature()?.filter(|it| it.len == 0);
            let (generation, segment) = (list.generation, list.next_segment);
            LogChecksum {
                generation,
                segment,
                len: 0,
                crc: 0,
                clean: true,
                signature,
                prefix: None,
                ..checksum.clone()
            }
            .save(folder, &self.name)?;
        }
        self.reconcile(locked, true)
    }
}
