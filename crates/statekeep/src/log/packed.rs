//! Reading a packed log, and unpacking it for a change.
//!
//! A packed log may have plain files too: from an interrupted unpacking, from `zstd -d`, or from
//! another program's append. Whatever they repeat of the archive is read once, and the rest is read
//! after the archive.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::RawLog;
use super::parts::{Part, Parts};
use super::state::LogState;
use crate::engine::Staging;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::archive;
use crate::format::name::FileName;
use crate::platform::disk::{Buffer, Case, File, Open, Signature, Stat, nanoseconds};
use crate::platform::mutex::Mutex;
use crate::store::{Locked, Plan};
use crate::warning::Warning;

/// A large archive's window takes 16 MiB, so only this many are decompressed at a time.
#[derive(Default)]
struct Decompressors([Mutex<()>; 4]);

/// What a packed log holds.
pub(super) struct Unpacked {
    pub path: PathBuf,
    /// The signatures of the archive, and of the plain active file if there is one.
    pub signatures: (Signature, Option<Signature>),
    /// The files were old enough when read that any later change shows in their signatures.
    is_settled: bool,
    pub sealed: BTreeMap<u32, Arc<dyn File>>,
    active: Arc<dyn File>,
}

/// What becomes of an archive that cannot be decompressed to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnDamage {
    Refuse,
    Salvage,
}

impl RawLog {
    /// The name of the log's archive, if there is one.
    pub(super) fn find_archive(&self) -> Result<Option<(FileName, Stat)>> {
        let Some(name) = self.store.contents().archive_of(&self.name) else { return Ok(None) };
        let stat = self.store.disk().stat_if_present(&self.store.folder().file(&name))?;
        Ok(stat.map(|stat| (name, stat)))
    }

    /// The files that another tool must read for all of the log's records.
    pub(super) fn paths_with_archive(&self, archive: &FileName) -> Result<Vec<PathBuf>> {
        let (archive, plain) = (self.store.folder().file(archive), (*self.path).clone());
        let Some(signature) = self.signature()? else { return Ok(vec![archive]) };
        let parts = self.pin(true)?.parts;
        let is_in_plain = parts.all().map(|part| part.len).sum::<u64>() == signature.len;
        Ok(if is_in_plain { vec![plain] } else { vec![archive, plain] })
    }

    /// Adds what the archive holds to `state`, which is that of the plain files.
    pub(super) fn with_archive(
        &self,
        mut state: LogState,
        earlier: Option<Arc<Unpacked>>,
        on_damage: OnDamage,
    ) -> Result<LogState> {
        let Some((name, stat)) = self.find_archive()? else { return Ok(state) };
        let is_current = |it: &Arc<Unpacked>| {
            it.is_settled && it.signatures == (stat.signature, state.signature)
        };
        let unpacked = match earlier.filter(is_current) {
            Some(unpacked) => unpacked,
            None => match self.decompress(&self.store.folder().file(&name), &state, on_damage)? {
                Some(unpacked) => Arc::new(unpacked),
                None => return Ok(state),
            },
        };
        let part_of = |segment, file: &dyn File| -> Result<Part> {
            let len = file.stat().or_cannot("read", &unpacked.path)?.signature.len;
            Ok(Part { segment, len, clean: false, inode: None })
        };
        let mut sealed = BTreeMap::new();
        for (segment, file) in &unpacked.sealed {
            sealed.insert(*segment, part_of(*segment, &**file)?);
        }
        sealed.extend(state.parts.sealed.iter().map(|part| (part.segment, *part)));
        let next = sealed.last_key_value().map_or(0, |(last, _)| last + 1);
        let active = part_of(state.parts.active.segment.max(next), &*unpacked.active)?;
        let file = Some(unpacked.active.clone());
        state.parts = Parts::new(sealed.into_values().collect(), active, file).packed_in(unpacked);
        state.checksum.take_if(|checksum| checksum.segment != active.segment);
        (state.untouched, state.fragment_start) = (false, None);
        Ok(state)
    }

    fn decompress(
        &self,
        path: &Path,
        plain: &LogState,
        on_damage: OnDamage,
    ) -> Result<Option<Unpacked>> {
        let (disk, read_at_ns) = (self.store.disk(), nanoseconds(self.store.disk().now()));
        let Some(file) = disk.open_regular(path, Open::Read)? else { return Ok(None) };
        let stat = file.stat().or_cannot("read", path)?;
        let mut buffer = self.content_of(&*file, path, stat, on_damage)?;

        let (mut ranges, mut start) = (Vec::new(), 0u64);
        if self.spec.segment_bytes.is_some() {
            for it in archive::segments_of(&*file, stat.signature.len).or_cannot("read", path)? {
                let end = start.saturating_add(it.len).min(buffer.len());
                ranges.push((it, std::mem::replace(&mut start, end)..end));
            }
        }
        if let Some(theirs) = plain.parts.active_file.as_deref() {
            self.add_plain_lines(&mut buffer, start, theirs, plain.parts.active.len)?;
        }
        let buffer = Arc::new(buffer);
        let excerpt = |range: Range<u64>, modified_ns| {
            let signature = Signature { modified_ns, ..stat.signature };
            buffer.excerpt(range, Stat { signature, ..stat })
        };
        let sealed = ranges.into_iter().map(|(it, at)| (it.number, excerpt(at, it.modified_ns)));
        let signatures = [Some(stat.signature), plain.signature].into_iter().flatten();
        let modified_ns = signatures.clone().map(|it| it.modified_ns).max().unwrap_or_default();
        Ok(Some(Unpacked {
            path: path.to_owned(),
            signatures: (stat.signature, plain.signature),
            is_settled: signatures.into_iter().all(|it| it.is_settled_at(read_at_ns)),
            sealed: sealed.collect(),
            active: excerpt(start..buffer.len(), modified_ns),
        }))
    }

    fn content_of(
        &self,
        file: &dyn File,
        path: &Path,
        stat: Stat,
        on_damage: OnDamage,
    ) -> Result<Buffer> {
        let (disk, turns) = (self.store.disk(), self.store.extension::<Decompressors>());
        let mut content = archive::decompress(file.reader(0)).or_cannot("read", path)?;
        let (mut buffer, mut chunk, mut turn) = (Buffer::default(), vec![0; 128 << 10], None);
        loop {
            if !buffer.is_in_memory() {
                let nth = stat.signature.inode as usize % turns.0.len();
                turn.get_or_insert_with(|| turns.0[nth].lock());
            }
            match content.read(&mut chunk) {
                Ok(0) => return Ok(buffer),
                Ok(count) => buffer.push(disk, &chunk[..count])?,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => match cause.downcast::<Error>() {
                    Ok(failure) => return Err(failure.with_path(path)),
                    Err(_) if on_damage == OnDamage::Salvage => return Ok(buffer),
                    Err(cause) => return Err(self.damaged_archive(path, &cause)),
                },
            }
        }
    }

    fn damaged_archive(&self, path: &Path, cause: &std::io::Error) -> Error {
        let repair = self.repair_command();
        Error::new(Code::Damaged, format!("the packed log cannot be decompressed: {cause}"))
            .with_path(path)
            .with_hint(format!("restore it from a backup, or keep what is readable with {repair}"))
    }

    /// Adds the first `len` bytes of the plain active file, less those that repeat the archive.
    fn add_plain_lines(
        &self,
        buffer: &mut Buffer,
        active_start: u64,
        file: &dyn File,
        len: u64,
    ) -> Result<()> {
        let (disk, path, end) = (self.store.disk(), &**self.path, buffer.len());
        let mut repeated = 0;
        for start in [0, active_start] {
            if repeated == 0 && end - start <= len && buffer.starts(start..end, file, path)? {
                repeated = end - start;
            }
        }
        if repeated == 0 && len > 0 && end > active_start {
            let start = active_start..end.min(active_start + len.min(256));
            if start.end - start.start >= 256 && buffer.starts(start, file, path)? {
                let message = "the file starts as its packed copy does, and then differs; \
                               the log holds the records of both";
                let hint = "if this is an edited copy, delete the .zst beside it";
                self.store
                    .warn(Warning::new("ambiguous_name", message).with_path(path).with_hint(hint));
            }
            if !buffer.ends_line() {
                buffer.push(disk, b"\n")?;
            }
        }
        file.each_chunk(repeated..len, path, |chunk| buffer.push(disk, chunk))
    }

    /// Gives a packed log its plain files back. Returns the path in quarantine of an archive
    /// that was damaged.
    ///
    /// The archive is removed in a second commit, so that no crash leaves a temporary file as the
    /// only copy of the records.
    pub(super) fn unpack(
        &self,
        locked: &mut Locked,
        on_damage: OnDamage,
    ) -> Result<Option<PathBuf>> {
        let Some((name, _)) = self.find_archive()? else { return Ok(None) };
        let (folder, path) = (self.store.folder(), self.store.folder().file(&name));
        locked.check_free(&self.name).and_then(|()| locked.check_free(&name))?;
        locked.checkpoint()?;
        self.take_spelling(locked)?;
        let plain = self.plain_state(&locked.moment(&self.name))?;
        let mut kept = None;
        let state = match self.with_archive(plain.clone(), None, OnDamage::Refuse) {
            Err(error) if error.code() == Code::Damaged && on_damage == OnDamage::Salvage => {
                let file = self.store.disk().open(&path, Open::Read).or_cannot("read", &path)?;
                let len = file.stat().or_cannot("read", &path)?.signature.len;
                kept = Some(self.store.quarantine().keep_range(&self.name, &*file, 0..len)?);
                self.with_archive(plain.clone(), None, on_damage)?
            }
            state => state?,
        };
        let Some(unpacked) = state.parts.unpacked() else { return Ok(None) };

        let (mut plan, mut staging) = (Plan::default(), Staging::default());
        let sealed = unpacked.sealed.iter().map(|(at, file)| (self.segment_name(*at), file));
        for (target, file) in sealed.chain([(self.name.clone(), &unpacked.active)]) {
            let Signature { len, modified_ns, .. } =
                file.stat().or_cannot("read", &path)?.signature;
            let place = self.store.disk().follow_links(&folder.file(&target))?;
            let found = self.store.disk().open_regular(&place, Open::Read)?;
            let mut found_len = plain.parts.active.len;
            if let Some(found) = found.as_deref().filter(|_| target != self.name) {
                found_len = found.stat().or_cannot("read", &place)?.signature.len;
                if found_len != len
                    || found.crc(0, 0..len, &place)? != file.crc(0, 0..len, &path)?
                {
                    self.keep_packed_segment(&place, &**file, len)?;
                    continue;
                }
            }
            let mut staged = staging.begin(folder, &place)?;
            staged.copy_from(&**file, 0..len, &path)?;
            staged.set_modified(modified_ns)?;
            staged.resemble(if found.is_some() { &place } else { &path })?;
            let mut replaces = None;
            if found.is_some() {
                folder.sync_as_found(&target)?;
                replaces = folder.fingerprint(&target, Some(found_len))?;
            }
            plan.install(target, staged, replaces);
        }
        locked.commit_upkeep(&mut plan)?;
        let mut plan = Plan::default();
        plan.remove(name, None);
        locked.commit_upkeep(&mut plan)?;
        self.store.disk().reached(Case::Unpacked);
        self.forget();
        Ok(kept)
    }

    /// Renames the plain file to the log's own spelling, under which its checksums are kept.
    /// Another program may have made the file in another letter case.
    fn take_spelling(&self, locked: &mut Locked) -> Result<()> {
        let (disk, folder) = (self.store.disk(), self.store.folder());
        let Some(file) = self.signature()?.filter(|_| self.store.ignores_case()) else {
            return Ok(());
        };
        if disk.spelling(&self.path).or_cannot("look at", &self.path)?.is_none() {
            return Ok(());
        }
        folder.sync_as_found(&self.name)?;
        let mut plan = Plan::default();
        plan.rename(
            self.name.clone(),
            self.name.clone(),
            folder.fingerprint(&self.name, Some(file.len))?,
        );
        locked.commit_upkeep(&mut plan)
    }

    /// Sends the archive's version of a segment to quarantine, because a different file on disk
    /// takes precedence.
    fn keep_packed_segment(&self, place: &Path, packed: &dyn File, len: u64) -> Result<()> {
        let copy = self.store.quarantine().keep_range(&self.name, packed, 0..len)?;
        let warning = Warning::new("displaced", "the packed log had another version of this file");
        let hint = format!("it is kept in {}", copy.display());
        self.store.warn(warning.with_path(place).with_hint(hint));
        Ok(())
    }
}
