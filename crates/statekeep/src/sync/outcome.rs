//! What a sync does to one document, log or file: worked out without the lock, and checked under it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::conflicts::NewConflict;
use super::intake::Item;
use super::names::{Kind, LogFiles};
use super::outline::each_line;
use super::source::{Measure, Source, each_chunk, measure};
use crate::engine::{FileWrite, Lines, StagedFile, Staging, outside_edit};
use crate::error::{IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Content, Open, Signature, Stat, nanoseconds};
use crate::store::history::{self, Cause, History};
use crate::store::{Locked, Plan, Store};
use crate::text::jsonl;

/// So many times a commit's usual share may be in memory. The rest is staged.
const INLINE_SHARES: u64 = 8;

#[derive(Default)]
pub(super) struct Outcome {
    /// Each file of the item that was there.
    seen: BTreeMap<FileName, Signature>,
    /// One of them was so new that it may have changed again unseen.
    is_doubtful: bool,
    changes: Vec<(FileName, Change)>,
    pub conflicts: Vec<NewConflict>,
}

enum Change {
    /// Of a small file that is there, which goes to the history.
    Write(Content, Option<Arc<Vec<u8>>>),
    Install(StagedFile),
    Append(Lines),
    Remove,
}

/// One of the store's own files.
pub(super) struct Mine {
    pub source: Source,
    pub stat: Stat,
    pub measure: Measure,
    read_at_ns: i64,
}

/// What a file is to hold.
#[derive(Clone)]
pub(super) struct Target {
    pub source: Source,
    /// For a new file.
    pub mode: u32,
    /// `None` is now.
    pub modified_ns: Option<i64>,
}

/// Shared by the outcomes of one commit.
#[derive(Default)]
pub(super) struct Workshop {
    pub staging: Staging,
    pub log_files: LogFiles,
    in_memory: u64,
}

impl Workshop {
    /// The item's files that are there, with their stamps.
    pub fn find(&mut self, store: &Store, item: &Item) -> Result<BTreeMap<FileName, Signature>> {
        let names = match item.kind {
            Kind::Log => self.log_files.of(store, &item.name)?,
            Kind::Document | Kind::Plain => vec![item.name.clone()],
        };
        let mut found = BTreeMap::new();
        for name in names {
            let stat = store.disk().stat_if_present(&store.folder().file(&name))?;
            found.extend(stat.map(|stat| (name, stat.signature)));
        }
        Ok(found)
    }

    pub fn stage(&mut self, store: &Store, name: &FileName, source: &Source) -> Result<StagedFile> {
        let path = store.folder().file(name);
        let mut staged = self.staging.begin(store.folder(), &path)?;
        each_chunk(source.reader(), &path, |chunk| staged.write(chunk)).map(|()| staged)
    }

    fn has_room(&mut self, store: &Store, len: u64) -> bool {
        let inline = store.disk().sizes().inline as u64;
        let fits = len <= inline && self.in_memory + len <= inline * INLINE_SHARES;
        self.in_memory += if fits { len } else { 0 };
        fits
    }
}

impl Mine {
    /// `start_len` is as for [`measure`].
    pub fn open(store: &Store, name: &FileName, start_len: u64) -> Result<Mine> {
        let (path, read_at_ns) = (store.folder().file(name), nanoseconds(store.disk().now()));
        let file = store.disk().open_regular(&path, Open::Read)?;
        let file = file.ok_or_else(|| outside_edit(store.folder(), path.clone()))?;
        let stat = file.stat().or_cannot("read", &path)?;
        let source = Source::of_file(file.into(), 0..stat.signature.len);
        Ok(Mine { measure: measure(source.reader(), start_len, &path)?, source, stat, read_at_ns })
    }
}

impl Outcome {
    pub fn of(store: &Store, item: &Item, workshop: &mut Workshop) -> Result<Outcome> {
        let (now_ns, seen) = (nanoseconds(store.disk().now()), workshop.find(store, item)?);
        let is_doubtful = !seen.values().all(|it| it.is_settled_at(now_ns));
        Ok(Outcome { seen, is_doubtful, ..Outcome::default() })
    }

    pub fn files(&self) -> impl Iterator<Item = &FileName> {
        self.seen.keys()
    }

    pub fn unchanged_files(&self) -> impl Iterator<Item = &FileName> {
        self.files().filter(|file| self.changes.iter().all(|(changed, _)| changed != *file))
    }

    pub fn changes_files(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Whether the item is still as it was read.
    pub fn is_current(&self, store: &Store, item: &Item, workshop: &mut Workshop) -> Result<bool> {
        Ok(!self.is_doubtful && workshop.find(store, item)? == self.seen)
    }

    /// Has a file hold `target`, or be gone. With `may_append`, it is all that changes of a log.
    pub fn set(
        &mut self,
        store: &Store,
        workshop: &mut Workshop,
        (name, kind, may_append): (&FileName, Kind, bool),
        mine: Option<&Mine>,
        target: Option<&Target>,
    ) -> Result<()> {
        let path = store.folder().file(name);
        if let Some((mine, target)) = mine.zip(target) {
            let wanted = measure(target.source.reader(), mine.measure.len, &path)?;
            if wanted.digest == mine.measure.digest {
                return Ok(());
            }
            if may_append && wanted.start == Some(mine.measure.digest) {
                let added = target.source.slice(mine.measure.len..wanted.len);
                if let Some(lines) = appendable(store, workshop, name, &added)? {
                    self.changes.push((name.clone(), Change::Append(lines)));
                    return Ok(());
                }
            }
        }
        let len = |mine: &Mine| mine.measure.len.max(target.map_or(0, |it| it.source.len()));
        let change = match (mine, target) {
            (None, None) => return Ok(()),
            (Some(mine), _) if kind != Kind::Log && workshop.has_room(store, len(mine)) => {
                let (bytes, stat) = (mine.source.bytes(&path)?.into(), mine.stat);
                let after = target.map(|it| it.source.bytes(&path)).transpose()?.map(Arc::new);
                Change::Write(Content { bytes, stat, read_at_ns: mine.read_at_ns }, after)
            }
            (Some(_), None) => Change::Remove,
            (_, Some(target)) => {
                let mut staged = workshop.stage(store, name, &target.source)?;
                target.modified_ns.map(|time| staged.set_modified(time)).transpose()?;
                match mine {
                    Some(_) => staged.replace(&path)?,
                    // FAT and some shares have no modes.
                    None => _ = store.disk().set_mode(staged.path(), target.mode & 0o755 | 0o600),
                }
                staged.sync().map(|()| Change::Install(staged))?
            }
        };
        self.changes.push((name.clone(), change));
        Ok(())
    }

    /// Whether it replaces or removes a log's file, whose lines must then be out of the journal.
    pub fn rewrites(&self, item: &Item) -> bool {
        let is_append = |(_, change): &(FileName, Change)| matches!(change, Change::Append(_));
        item.kind == Kind::Log && !self.changes.iter().all(is_append)
    }

    /// Adds the changes to the plan, and gives what [`Planned::finish`] needs.
    pub fn plan(self, locked: &mut Locked, item: &Item, plan: &mut Plan) -> Result<Planned> {
        let (store, folder) = (locked.store(), locked.store().folder());
        let (is_rewritten, mut written) = (self.rewrites(item), None);
        for (name, change) in self.changes {
            let len = self.seen.get(&name).map(|it| it.len);
            let mut fingerprint = || {
                len.map(|_| locked.sync_as_found(&name)).transpose()?;
                let log_len = len.filter(|_| name.is_log() && item.kind == Kind::Log);
                len.map_or(Ok(None), |_| folder.fingerprint(&name, log_len))
            };
            match change {
                Change::Write(before, after) => {
                    written = Some((before.clone(), after.clone()));
                    plan.write(FileWrite { name, before: Some(before), after, hot: false });
                }
                Change::Install(staged) => plan.install(name.clone(), staged, fingerprint()?),
                Change::Remove => plan.remove(name.clone(), fingerprint()?),
                Change::Append(lines) => store.plan_lines(locked, &name, len, lines, plan)?,
            }
        }
        if is_rewritten {
            store.plan_to_forget_log(&item.name, plan)?;
            plan.erases_journal |= !self.seen.is_empty();
        }
        self.conflicts.into_iter().try_for_each(|conflict| conflict.plan(store, plan))?;
        Ok(Planned { name: item.name.clone(), kind: item.kind, is_rewritten, written })
    }
}

/// Only whole records go the way of an append.
fn appendable(
    store: &Store,
    workshop: &mut Workshop,
    name: &FileName,
    added: &Source,
) -> Result<Option<Lines>> {
    if !workshop.has_room(store, added.len()) {
        return Ok(None);
    }
    let (mut lines, mut is_sound) = (Lines::default(), true);
    each_line(added.reader(), None, &store.folder().file(name), |_, line| {
        let record = line.strip_suffix(b"\n").filter(|line| jsonl::split(line).damage.is_none());
        is_sound &= record.is_some();
        lines.push(store.folder(), record.unwrap_or_default())
    })?;
    Ok(is_sound.then_some(lines))
}

/// What is left to do for one item after the commit.
pub(super) struct Planned {
    name: FileName,
    kind: Kind,
    is_rewritten: bool,
    written: Option<(Content, Option<Arc<Vec<u8>>>)>,
}

impl Planned {
    /// The caller still holds the lock.
    pub fn finish(self, store: &Store) {
        if self.is_rewritten {
            store.forget_log(&self.name);
        }
        let Some((before, after)) = &self.written else { return };
        let limit =
            (self.kind == Kind::Document).then(|| store.contents().document(&self.name).history);
        let record = || {
            let history = History::for_writing(store, &store.unresolved(&self.name))?;
            let mut history = limit.into_iter().fold(history, History::limited_to);
            history.record_found(before)?;
            after.iter().try_for_each(|bytes| history.record(bytes, Cause::Outside))
        };
        if let Some(Err(error)) = (limit != Some(0)).then(record) {
            store.warn(history::not_recorded(error));
        }
    }
}
