//! Renaming, copying, editing, repairing and removing a log, alone and in transactions.

use serde::Serialize;

use super::drafts::Drafts;
use super::edits::Edits;
use super::filter::Condition;
use super::packed::OnDamage;
use super::record::id_of;
use super::rewrite::{Job, Rewrite};
use super::{Log, Query, RawLog};
use crate::error::{Code, Error, Result};
use crate::format::archive::archive_name;
use crate::store::{Commit, Locked, Participant, Plan, Report, Transaction, swap};
use crate::text::json;
use crate::warning::Warning;

/// What [`Log::delete`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Deleted {
    /// How many records were removed.
    pub deleted: u64,
}

/// What [`Log::repair`] did.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Repaired {
    /// How many damaged lines were taken out.
    pub damaged_lines: u64,
    /// How many whole records in those lines were kept.
    pub salvaged: u64,
    /// How many outside deletions and changes `verify` no longer reports.
    pub accepted: u64,
    /// The files that hold the damaged lines.
    pub quarantined: Vec<String>,
}

/// Each of these is whole or absent, and durable when it returns. Besides the errors that it names,
/// it fails as [`Store::transaction`](crate::Store::transaction) does.
impl<T> Log<T> {
    /// Gives the log, with all its segments, the name `to`. It is audited.
    ///
    /// Fails with `not_found` if the log has no file, and with `exists` if `to` has one. It is
    /// `invalid` for a symlink, a secret log, or a record that breaks the schema of `to`.
    pub fn rename(&self, to: &str) -> Result<()> {
        let (store, to) = (&self.raw.store, self.raw.store.log::<T>(to)?);
        store.transaction(|tx| tx.rename_log(self, &to)).map(drop)
    }

    /// Copies the log to `to`, while appends go on. It fails as [`rename`](Self::rename) does.
    pub fn copy(&self, to: &str) -> Result<()> {
        let to = self.raw.store.log::<T>(to)?;
        let (origin, target) = (self.raw.current()?.into_owned(), to.raw.current()?.into_owned());
        origin.check_changeable().and_then(|()| target.check_changeable())?;
        let may_succeed = !target.file.is_link && !target.has_files()?;
        let job =
            may_succeed.then(|| Job { origin, target, edits: Edits::default(), copies: true });
        self.change(job, |tx| tx.copy_log(self, &to)).map(drop)
    }

    /// Removes the records that meet the conditions of `filter`, and every copy of them under
    /// `.statekeep`. Appends go on meanwhile, and are kept in their order.
    ///
    /// It is audited, without the filter. Fails with `usage` unless `filter` has conditions and
    /// nothing else, and with `not_found` for a log that is not declared and has no file.
    pub fn delete(&self, filter: &Query) -> Result<Deleted> {
        let mut edits = Edits::default();
        edits.delete(conditions_of(filter)?);
        let job = self.job(edits)?;
        let delete = || self.change(Some(job.clone()), |tx| tx.delete_records(self, filter));
        let committed = self.raw.store.freeing_space(delete)?;
        Ok(Deleted { deleted: committed.deleted })
    }

    /// Puts `record` in the place of the one with this id, of which no copy stays. It is audited.
    ///
    /// A record without an id gets this one. Fails with `not_found` if there is no such record, and
    /// with `invalid` if the log has no ids, or `record` has another id or breaks the schema.
    pub fn replace<I: Serialize + ?Sized>(&self, id: &I, record: &T) -> Result<()>
    where
        T: Serialize,
    {
        let (log, id_json) = (self.raw.current()?, json::to_string(id)?);
        let line = log.replacement(&id_json, &json::to_string(record)?)?;
        let mut edits = Edits::default();
        let stored = log.fetch(id_json.as_bytes())?;
        stored
            .iter()
            .try_for_each(|it| log.id_pointer().map(|at| edits.replace(it, at, line.clone())))?;
        let job = stored.map(|_| self.job(edits)).transpose()?;
        self.change(job, |tx| tx.replace_record(self, id, record)).map(drop)
    }

    /// Rewrites the files that have damage without it, and accepts outside changes. It is audited.
    ///
    /// Salvaged records get lines of their own, and the damaged lines go to quarantine.
    pub fn repair(&self) -> Result<Repaired> {
        let (store, origin) = (&self.raw.store, self.raw.current()?.into_owned());
        let job = Job { target: origin.clone(), origin, edits: Edits::repairing(), copies: false };
        let (mut drafts, mut plan) = (Drafts::default(), Plan::default());
        drafts.restructuring.ahead = Rewrite::ahead(job)?;
        let mut locked = store.lock_for_writing()?;
        let log = self.raw.in_transaction(&locked)?;
        log.check_is_ours()?;
        if !store.contents().declares_log(&log.name) {
            log.check_known(&locked)?;
        }
        let damaged = log.unpack(&mut locked, OnDamage::Salvage)?;
        let damaged = damaged.map(|archive| archive.to_string_lossy().into_owned());
        drafts.restructuring.repaired.quarantined.extend(damaged);
        drafts.rewrite(&log, Edits::repairing())?;
        drafts.audit(&mut locked, "repair", None, Some(log.name.as_str()))?;
        drafts.prepare(&mut locked, &mut plan, &mut Report::default())?;
        locked.commit(&mut plan)?;
        drafts.committed(&mut locked);
        // Reconciling also adds the LF that the last record may still lack.
        log.reconcile(&mut locked, true).map(|_| drafts.restructuring.repaired)
    }

    /// Removes the log: its files, and every copy of its records under `.statekeep`. Of a symlink,
    /// the target stays. It is audited, and fails with `not_found`.
    ///
    /// A directory that a restore replaced is a store of its own and stays whole: a `copy_kept`
    /// warning names each that has the log. So it does after a delete or a replace.
    pub fn remove(&self) -> Result<()> {
        let store = &self.raw.store;
        store.freeing_space(|| store.transaction(|tx| tx.remove_any_log(self))).map(drop)
    }

    fn job(&self, edits: Edits) -> Result<Job> {
        let origin = self.raw.current()?.into_owned();
        origin.check_changeable()?;
        Ok(Job { target: origin.clone(), origin, edits, copies: false })
    }

    /// Commits `work`, having done as much of `job` as can be done without the lock.
    fn change(
        &self,
        job: Option<Job>,
        work: impl FnOnce(&mut Transaction) -> Result<()>,
    ) -> Result<Commit<()>> {
        // Freeing a large file's blocks is slow. Holding the old file open puts that off until the
        // lock is released.
        let _old = job.as_ref().map(|job| job.origin.open_file(&job.origin.path));
        let ahead = job.map(Rewrite::ahead).transpose()?.flatten();
        self.raw.store.transaction(|tx| {
            tx.participant::<Drafts>().restructuring.ahead = ahead;
            work(tx)
        })
    }
}

/// Each acts as the [`Log`] method of that name does, and sees the transaction's earlier changes. A
/// call that fails leaves the transaction as it was. A log is rewritten while other writers wait.
impl<'a> Transaction<'a> {
    /// As [`Log::rename`].
    pub fn rename_log<T, U>(&mut self, from: &Log<T>, to: &Log<U>) -> Result<()> {
        let (from, to) = (self.resolve_log(from)?, self.resolve_log(to)?);
        from.check_changeable().and_then(|()| to.check_changeable())?;
        from.file.check_renamable(&from.store)?;
        self.audited("rename", &format!("{} -> {}", from.name, to.name), |drafts, locked| {
            drafts.rename(locked, &from, &to)
        })
    }

    /// As [`Log::copy`].
    pub fn copy_log<T, U>(&mut self, from: &Log<T>, to: &Log<U>) -> Result<()> {
        let (from, to) = (self.resolve_log(from)?, self.resolve_log(to)?);
        from.check_changeable().and_then(|()| to.check_changeable())?;
        self.participant::<Drafts>().copy(&from, &to)
    }

    /// As [`Log::delete`]. The commit's `deleted` says how many records went.
    pub fn delete_records<T>(&mut self, log: &Log<T>, filter: &Query) -> Result<()> {
        let (conditions, log) = (conditions_of(filter)?, self.resolve_log(log)?);
        log.check_changeable()?;
        self.audited("delete", log.name.as_str(), |drafts, _| {
            if !drafts.exists(&log)? && !log.is_declared_by_name() {
                return Err(log.not_found());
            }
            drafts.delete(&log, conditions)
        })
    }

    /// As [`Log::replace`].
    pub fn replace_record<T: Serialize, I: Serialize + ?Sized>(
        &mut self,
        log: &Log<T>,
        id: &I,
        record: &T,
    ) -> Result<()> {
        let (log, id) = (self.resolve_log(log)?, json::to_string(id)?);
        log.check_changeable()?;
        let line = log.replacement(&id, &json::to_string(record)?)?;
        self.audited("replace", log.name.as_str(), |drafts, locked| {
            drafts.replace(locked, &log, id.as_bytes(), &line)
        })
    }

    /// As [`Log::remove`].
    pub fn remove_log<T>(&mut self, log: &Log<T>) -> Result<()> {
        self.resolve_log(log)?.check_changeable()?;
        self.remove_any_log(log)
    }

    /// A secret log cannot join a transaction, and may be removed alone.
    fn remove_any_log<T>(&mut self, log: &Log<T>) -> Result<()> {
        let log = self.resolve_log(log)?;
        log.check_is_ours()?;
        self.audited("remove", log.given.as_str(), |drafts, locked| {
            match drafts.exists(&log)? || log.file.is_link {
                true => {}
                false if !drafts.is_restructured(&log) => log.check_known(locked)?,
                false if log.is_declared_by_name() => {}
                false => return Err(log.not_found()),
            }
            drafts.remove(locked, &log)
        })
    }

    pub(crate) fn has_log<T>(&mut self, log: &Log<T>) -> Result<bool> {
        let log = self.resolve_log(log)?;
        self.participant::<Drafts>().exists(&log)
    }

    pub(super) fn resolve_log<T>(&mut self, log: &Log<T>) -> Result<RawLog> {
        self.store().check_same(&log.raw.store)?;
        log.raw.in_transaction(self.participant_with_lock::<Drafts>().1)
    }

    fn audited(
        &mut self,
        action: &str,
        target: &str,
        work: impl FnOnce(&mut Drafts, &mut Locked<'a>) -> Result<()>,
    ) -> Result<()> {
        let (drafts, locked) = self.participant_with_lock::<Drafts>();
        // Open the audit log first, so that if it cannot be written, the call fails before
        // changing anything.
        drafts.offer(locked, &RawLog::audit_of(locked.store()), &mut Default::default(), true)?;
        work(drafts, locked)?;
        drafts.audit(locked, action, None, Some(target))
    }
}

fn conditions_of(filter: &Query) -> Result<&[Condition]> {
    let Query { conditions, pattern: _, after, before, tail, limit, newest_first, follow, stop } =
        filter;
    let has_more =
        after.or(*before).is_some() || tail.or(*limit).is_some() || *newest_first || *follow;
    if !conditions.is_empty() && !has_more && stop.is_none() {
        return Ok(conditions);
    }
    Err(Error::new(Code::Usage, "a delete takes at least one condition, and no cursor or limit")
        .with_hint("give a filter such as id=m2; to drop every record, remove the log"))
}

impl RawLog {
    pub(super) fn check_changeable(&self) -> Result<()> {
        self.check_not_secret().and_then(|()| self.check_is_ours())
    }

    /// Refuses a log of another store, which alone knows its segments and keeps its checksums.
    pub(super) fn check_is_ours(&self) -> Result<()> {
        let Some(directory) = self.file.other_store() else { return Ok(()) };
        Err(Error::invalid(
            "the log belongs to another store, so only that one can change its files",
        )
        .with_path(&**self.path)
        .with_hint(format!("open the store in {} instead", directory.display())))
    }

    /// Whether the manifest declares this very name. A glob does not count, since it would match a
    /// mistyped name too.
    fn is_declared_by_name(&self) -> bool {
        let contents = self.store.contents();
        contents.exact_logs().any(|name| name == *contents.declared_spelling(&self.name))
    }

    /// The line that is to take the place of the record with `id`.
    fn replacement(&self, id: &str, record: &str) -> Result<Vec<u8>> {
        let line = self.line_with_id(record.as_bytes(), || id.to_owned())?;
        if id_of(&line, self.id_pointer()?).is_some_and(|own| json::equal(own, id.as_bytes())) {
            return Ok(line.into_owned());
        }
        Err(Error::invalid("the new record has another id than the one that it replaces")
            .with_path(&**self.path)
            .with_hint("give it the same id or none; to change an id, delete and append"))
    }

    /// Fails with `not_found` unless the log exists, is declared, or had a file that was
    /// deleted from outside.
    fn check_known(&self, locked: &Locked) -> Result<()> {
        if self.has_files()? || self.is_declared_by_name() {
            return Ok(());
        }
        let state = self.state_locked(locked, false)?;
        let had_records = state.checksum.as_ref().is_some_and(|it| it.len > 0 || it.cut_short);
        if had_records || state.list.generation > 0 { Ok(()) } else { Err(self.not_found()) }
    }

    /// Warns of each folder from a restore that still has this log. Those folders are left alone,
    /// since they may hold the only record of what happened after the backup.
    pub(super) fn warn_of_replaced_copies(&self) {
        for directory in swap::replaced(self.store.folder()).unwrap_or_default() {
            let names = [self.name.clone(), archive_name(&self.name)];
            if names.iter().any(|name| self.store.disk().stat(&name.under(&directory)).is_ok()) {
                let message = format!("the files that a restore replaced still hold {}", self.name);
                let hint = "do the same there, with --dir, or delete that folder";
                self.store
                    .warn(Warning::new("copy_kept", message).with_hint(hint).with_path(directory));
            }
        }
    }
}
