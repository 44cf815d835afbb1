//! Compressing a log's files into one archive.

use std::io;

use serde::Serialize;

use super::packed::OnDamage;
use super::parts::{Part, changed_under_read};
use super::state::LogState;
use super::{Log, RawLog};
use crate::engine::{StagedFile, Staging};
use crate::error::{Code, Error, IoContext, Result};
use crate::format::archive::{self, PackedSegment};
use crate::format::name::FileName;
use crate::platform::disk::{Case, Signature};
use crate::store::{Locked, Plan};

/// What [`Log::pack`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Packed {
    /// The archive's path under the data directory.
    pub packed: String,
    /// The archive's size.
    pub bytes: u64,
    /// How much less space the log takes. It is 0 if the log was packed already.
    pub freed_bytes: u64,
}

/// An archive that is ready to take the place of a log's files.
pub(super) struct Packing {
    pub log: RawLog,
    name: FileName,
    staged: StagedFile,
    /// What was read: the active file's signature, and each file's CRC-32.
    signature: Option<Signature>,
    parts: Vec<(Part, u32)>,
}

impl<T> Log<T> {
    /// Compresses the log, with its segments, into `NAME.jsonl.zst`, which `zstdcat` reads.
    ///
    /// It is still read under its own name, with the same cursors and time. Any change unpacks it.
    ///
    /// # Errors
    ///
    /// `not_found`; `invalid` for a secret log, or one that links to a file elsewhere; `in_use` if
    /// another program is writing it; and those of [`Store::transaction`](crate::Store::transaction).
    pub fn pack(&self) -> Result<Packed> {
        let (store, log) = (&self.raw.store, self.raw.current()?);
        store.check_takes_writes()?;
        let ahead = Packing::prepare(&log, &mut Staging::default()).ok().flatten();
        let mut locked = store.lock_for_writing()?;
        self.raw.in_transaction(&locked)?.pack(&mut locked, ahead)
    }
}

impl RawLog {
    /// `ahead` is used if the log has not changed since.
    pub(super) fn pack(&self, locked: &mut Locked, ahead: Option<Packing>) -> Result<Packed> {
        self.check_packable()?;
        if let Some((name, stat)) = self.find_archive()? {
            if !self.has_plain_files()? {
                let (packed, bytes) = (name.to_string(), stat.signature.len);
                return Ok(Packed { packed, bytes, freed_bytes: 0 });
            }
            self.unpack(locked, OnDamage::Refuse)?;
        }
        let mut plan = Plan::default();
        let ahead = ahead.filter(|ahead| ahead.log.name == self.name);
        let packed = match ahead.map(|it| it.plan(locked, &mut plan)).transpose()?.flatten() {
            Some(packed) => packed,
            None => (Packing::prepare(self, &mut Staging::default())?)
                .ok_or_else(|| self.not_found())?
                .plan(locked, &mut plan)?
                .ok_or_else(|| changed_under_read((*self.path).clone()))?,
        };
        locked.commit(&mut plan)?;
        self.forget_packed();
        Ok(packed)
    }

    /// Gives the archive's name.
    pub(super) fn check_packable(&self) -> Result<FileName> {
        self.check_changeable()?;
        let refusal = |reason: &str, hint: &str| {
            Error::invalid(format!("the log cannot be packed: {reason}"))
                .with_path(&**self.path)
                .with_hint(hint)
        };
        let disk = self.store.disk();
        if disk.read_link(&self.path).or_cannot("look at", &self.path)?.is_some() {
            return Err(refusal("it is a symlink", "pack the log where its file is"));
        }
        if disk.stat_if_present(&self.path)?.is_some_and(|stat| stat.links > 1) {
            return Err(refusal("its file has another name too", "remove the other hard link"));
        }
        let name = self.store.contents().archive_of(&self.name).ok_or_else(|| {
            let hint = "take that name out of the manifest's \"files\" and \"ignore\"";
            refusal("the manifest has another use for the archive's name", hint)
        })?;
        FileName::stored(name.as_str()).ok_or_else(|| refusal("its name is too long", "rename it"))
    }

    /// Drops the cached state and the index, which would take more room than the archive.
    pub(super) fn forget_packed(&self) {
        self.store.disk().reached(Case::Packed);
        self.forget_with_index();
    }
}

impl Packing {
    /// Compresses the log as it is now, which needs no lock. `None` if it has no file, or an archive.
    pub fn prepare(log: &RawLog, staging: &mut Staging) -> Result<Option<Packing>> {
        let name = log.check_packable()?;
        if log.find_archive()?.is_some() {
            return Ok(None);
        }
        // The cached state would not show that a person has edited or deleted a segment.
        log.forget();
        let LogState { mut parts, signature, .. } = log.pin(false)?;
        if signature.is_none() && parts.sealed.is_empty() || parts.unpacked().is_some() {
            return Ok(None);
        }
        let (folder, mut segments) = (log.store.folder(), Vec::new());
        for part in parts.sealed.iter() {
            let path = log.segment_path(part.segment);
            let stat = folder.disk().stat_if_present(&path)?;
            let modified_ns = stat.ok_or_else(|| changed_under_read(path))?.signature.modified_ns;
            segments.push(PackedSegment { number: part.segment, len: part.len, modified_ns });
        }
        let (all, mut read) = (Vec::from_iter(parts.all()), Vec::new());
        let mut staged = staging.begin(folder, &folder.file(&name))?;
        let len = all.iter().map(|part| part.len).sum();
        let written = archive::write(&mut staged, len, &segments, |out| {
            for part in &all {
                let (path, mut crc) = (parts.path(log, part.segment), crc32fast::Hasher::new());
                let copied = parts.open(log, part.segment).and_then(|file| match file {
                    Some(file) => file.each_chunk(0..part.len, &path, |chunk| {
                        crc.update(chunk);
                        out.write_all(chunk).map_err(|cause| unwrapped(cause, log))
                    }),
                    None if part.len == 0 => Ok(()),
                    None => Err(changed_under_read(path)),
                });
                copied.map_err(io::Error::other)?;
                read.push((*part, crc.finalize()));
            }
            Ok(())
        });
        written.map_err(|cause| unwrapped(cause, log))?;
        let times =
            segments.iter().map(|it| it.modified_ns).chain(signature.map(|it| it.modified_ns));
        staged.set_modified(times.max().unwrap_or_default())?;
        let model = if signature.is_some() { parts.active } else { all[0] };
        staged.resemble(&parts.path(log, model.segment))?;
        Ok(Some(Packing { log: log.clone(), name, staged, signature, parts: read }))
    }

    /// Adds to the plan the swap of the log's files for the archive. `None` if the log has changed
    /// since it was read.
    pub fn plan(self, locked: &mut Locked, plan: &mut Plan) -> Result<Option<Packed>> {
        let Packing { log, name, staged, signature, parts } = self;
        let folder = log.store.folder();
        if log.find_archive()?.is_some() {
            return Ok(None);
        }
        // After a checkpoint the checksum covers the whole log, so `verify` can check the
        // archive against it.
        locked.checkpoint()?;
        let mut state = log.reconcile(locked, false)?;
        let shape = |part: Part| (part.segment, part.len);
        if state.signature != signature
            || !state.parts.all().map(shape).eq(parts.iter().map(|(part, _)| shape(*part)))
        {
            return Ok(None);
        }
        let mut removals = Vec::new();
        for (part, (_, crc)) in state.parts.all().zip(&parts).collect::<Vec<_>>() {
            let path = state.parts.path(&log, part.segment);
            let Some(file) = state.parts.open(&log, part.segment)? else { continue };
            if state.known_crc(part) != Some((part.len, *crc))
                && file.crc(0, 0..part.len, &path)? != *crc
            {
                return Ok(None);
            }
            let is_active = part == state.parts.active;
            let name = if is_active { log.name.clone() } else { log.segment_name(part.segment) };
            removals.push((folder.fingerprint(&name, Some(part.len))?, name));
        }
        removals.into_iter().for_each(|(fingerprint, name)| plan.remove(name, fingerprint));
        let (packed, bytes) = (name.to_string(), staged.len());
        let before: u64 = parts.iter().map(|(part, _)| part.len).sum();
        plan.install(name, staged, None);
        Ok(Some(Packed { packed, bytes, freed_bytes: before.saturating_sub(bytes) }))
    }
}

/// Unwraps a statekeep error that came back through the compressor as an `io::Error`.
fn unwrapped(cause: io::Error, log: &RawLog) -> Error {
    cause.downcast().unwrap_or_else(|cause: io::Error| {
        Error::new(Code::Invalid, format!("cannot pack the log: {cause}")).with_path(&**log.path)
    })
}
