//! Applying the manifest's retention to every log.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::Serialize;

use super::listing::Listed;
use super::pack::Packing;
use super::{Log, RawLog};
use crate::engine::Staging;
use crate::error::Result;
use crate::format::name::FileName;
use crate::platform::disk::nanoseconds;
use crate::store::{Maintenance, Plan, Store};

/// How many logs one commit takes. A commit costs about a dozen syncs whatever its size, but holds
/// the lock longer for each log.
const BATCH_LOGS: usize = 64;
const DAY_NS: i64 = 86_400_000_000_000;

/// What [`Store::tidy`] did, or would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tidied {
    /// The logs that were packed.
    pub packed: Vec<String>,
    /// The logs and the sealed segments that were removed.
    pub removed: Vec<String>,
    /// How much less space the logs take. A dry run counts only what it would remove.
    pub freed_bytes: u64,
}

/// A log that has work coming, with its size.
type Due = (RawLog, u64);

#[derive(Default)]
struct Work {
    removals: Vec<Due>,
    prunings: Vec<Due>,
    packings: Vec<Due>,
    /// What a dry run says.
    expected: Tidied,
}

impl Store {
    /// Applies each log's `remove_after_days`, `retain_days` and `pack_after_days`. It is audited.
    ///
    /// A log's age counts from its last change. Nothing is removed unless the manifest asks, and
    /// secret logs and symlinks are left alone. A log that cannot be dealt with costs only a
    /// warning. Fails as [`Store::transaction`] does, and what was done by then stays done.
    pub fn tidy(&self, options: &Maintenance) -> Result<Tidied> {
        if !options.is_dry_run {
            self.check_takes_writes()?;
        }
        let mut work = Work::default();
        let listed = if self.contents().has_retention() { self.listed_logs(None)? } else { vec![] };
        for log in &listed {
            self.unless_it_fails(work.add(self, log))?;
        }
        if options.is_dry_run {
            return Ok(work.expected);
        }

        let Work { removals, prunings, packings, .. } = &work;
        let all = || removals.iter().chain(prunings).chain(packings);
        let (done, total) = (Cell::new(0), all().map(|(_, bytes)| bytes).sum());
        let advance = |batch: &[Due]| {
            done.set(done.get() + batch.iter().map(|(_, bytes)| bytes).sum::<u64>());
            options.report(done.get(), total);
        };
        let mut tidied = Tidied::default();
        for batch in removals.chunks(BATCH_LOGS) {
            tidied.removed.extend(self.together_or_alone(batch, Store::remove_old)?);
            advance(batch);
        }
        for batch in prunings.chunks(1) {
            let prune = |_: &Store, one: &[Due]| Ok(handle(&one[0].0).prune(None)?.removed);
            tidied.removed.extend(self.together_or_alone(batch, prune)?);
            advance(batch);
        }
        for batch in packings.chunks(BATCH_LOGS) {
            tidied.packed.extend(self.together_or_alone(batch, Store::pack_all)?);
            advance(batch);
        }
        if tidied == Tidied::default() {
            return Ok(tidied);
        }
        let (mut locked, mut plan) = (self.lock_for_writing()?, Plan::default());
        let summary = format!("{} packed, {} removed", tidied.packed.len(), tidied.removed.len());
        locked.plan_audit(&mut plan, "tidy", None, Some(&summary))?;
        locked.commit(&mut plan)?;
        drop(locked);

        let mut freed = BTreeMap::from_iter(all().map(|(log, bytes)| (&log.name, *bytes)));
        for now in self.listed_logs(None)? {
            freed.get_mut(&now.name).into_iter().for_each(|it| *it = it.saturating_sub(now.bytes));
        }
        Ok(Tidied { freed_bytes: freed.values().sum(), ..tidied })
    }

    /// The time before which a file's last change makes it `days` old.
    pub(super) fn days_ago_ns(&self, days: Option<u64>) -> Option<i64> {
        days.map(|days| nanoseconds(self.disk().now()) - days.min(100_000) as i64 * DAY_NS)
    }

    fn unless_it_fails<T: Default>(&self, result: Result<T>) -> Result<T> {
        match result {
            Err(error) if error.is_about_one_file() => {
                self.warn(error.into());
                Ok(T::default())
            }
            result => result,
        }
    }

    /// Runs `work` on the whole batch, or log by log if that fails, so that one bad log does not
    /// stop the others.
    fn together_or_alone(
        &self,
        batch: &[Due],
        work: fn(&Store, &[Due]) -> Result<Vec<String>>,
    ) -> Result<Vec<String>> {
        match work(self, batch) {
            Err(_) if batch.len() > 1 => {
                let each = batch.chunks(1).map(|one| self.together_or_alone(one, work));
                Ok(each.collect::<Result<Vec<_>>>()?.concat())
            }
            done => self.unless_it_fails(done),
        }
    }

    fn remove_old(&self, batch: &[Due]) -> Result<Vec<String>> {
        let remove = || {
            self.transaction(|tx| {
                let mut removed = Vec::new();
                for (log, _) in batch {
                    // Someone may have appended to the log since it was listed.
                    if log.is_older_than(log.spec.remove_after_days)? && log.has_files()? {
                        tx.remove_log(&handle(log))?;
                        removed.push(log.name.to_string());
                    }
                }
                Ok(removed)
            })
        };
        Ok(self.freeing_space(remove)?.value)
    }

    fn pack_all(&self, batch: &[Due]) -> Result<Vec<String>> {
        let (mut staging, mut ready, mut mixed) = (Staging::default(), Vec::new(), Vec::new());
        for (log, _) in batch {
            match Packing::prepare(log, &mut staging)? {
                Some(packing) => ready.push(packing),
                None => mixed.extend(log.has_plain_files()?.then_some(log)),
            }
        }
        let (mut locked, mut plan) = (self.lock_for_writing()?, Plan::default());
        let mut packed = Vec::new();
        for log in mixed {
            packed.push(log.pack(&mut locked, None).map(|_| log.clone())?);
        }
        for packing in ready {
            let log = packing.log.clone();
            packed.extend(packing.plan(&mut locked, &mut plan)?.map(|_| log));
        }
        locked.commit(&mut plan)?;
        packed.iter().for_each(RawLog::forget_packed);
        Ok(packed.iter().map(|log| log.name.to_string()).collect())
    }
}

impl Work {
    fn add(&mut self, store: &Store, listed: &Listed) -> Result<()> {
        let contents = store.contents();
        let (spec, name) = (contents.log(&listed.name), listed.name.to_string());
        let is_old = |days| store.days_ago_ns(days).is_some_and(|then| listed.modified_ns <= then);
        let (is_expired, is_idle) = (is_old(spec.remove_after_days), is_old(spec.pack_after_days));
        let may_prune = spec.retain_days.is_some() && spec.segment_bytes.is_some();
        if !(is_expired || may_prune || is_idle && !listed.is_packed()) {
            return Ok(());
        }
        let Some(log) = store.passing_log(listed)? else { return Ok(()) };
        let is_ours = contents.is_meant(&log.name) || store.folder().has_written(&log.name)?;
        if !is_ours || log.name != listed.name || log.file.is_link || log.check_is_ours().is_err() {
            return Ok(());
        }
        if is_expired {
            self.expected.removed.push(name);
            self.expected.freed_bytes += listed.bytes;
            self.removals.push((log, listed.bytes));
            return Ok(());
        }
        let expired = if may_prune { log.expired_segments(listed)? } else { Vec::new() };
        // A prune unpacks the log, so a packed log that is pruned must be packed again.
        let packs = if listed.is_packed() { !expired.is_empty() } else { is_idle };
        self.prunings.extend((!expired.is_empty()).then(|| (log.clone(), listed.bytes)));
        for (segment, bytes) in expired {
            self.expected.removed.push(segment.to_string());
            self.expected.freed_bytes += if listed.is_packed() { 0 } else { bytes };
        }
        if packs {
            log.check_packable()?;
            self.expected.packed.push(name);
            self.packings.push((log, listed.bytes));
        }
        Ok(())
    }
}

impl RawLog {
    fn is_older_than(&self, days: Option<u64>) -> Result<bool> {
        let archive = self.find_archive()?.map(|(_, stat)| stat.signature);
        let mut times = self.signature()?.into_iter().chain(archive).map(|it| it.modified_ns);
        Ok(self.store.days_ago_ns(days).is_some_and(|then| times.all(|time| time <= then)))
    }

    /// The segments that a prune would remove, with their sizes. No archive is opened.
    fn expired_segments(&self, listed: &Listed) -> Result<Vec<(FileName, u64)>> {
        let list = self.load_segment_list()?.0;
        let sealed = list.segments.iter().map(|it| (it.number, (it.sealed_ns, it.len)));
        let mut sealed = BTreeMap::from_iter(sealed);
        if listed.segments > sealed.len() as u64 {
            for number in self.segments_on_disk()? {
                if let Some(it) = self.store.disk().stat_if_present(&self.segment_path(number))? {
                    sealed.entry(number).or_insert((it.signature.modified_ns, it.signature.len));
                }
            }
        }
        let then = self.store.days_ago_ns(self.spec.retain_days);
        sealed.retain(|_, (sealed_ns, _)| then.is_some_and(|then| *sealed_ns <= then));
        Ok(sealed.into_iter().map(|(number, (_, len))| (self.segment_name(number), len)).collect())
    }
}

fn handle(log: &RawLog) -> Log {
    Log { raw: log.clone(), record: PhantomData }
}
