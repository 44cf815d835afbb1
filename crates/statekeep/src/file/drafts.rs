//! The plain files of one transaction, and their way into its commit.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use super::PlainFile;
use crate::engine::{FileWrite, Fingerprint, Plan, StagedFile, Staging};
use crate::error::{Code, Error, IoContext, Result};
use crate::platform::disk::{Content, File, Kind, Open, Signature, parent_of};
use crate::store::history::{self, Cause, History};
use crate::store::{Locked, Names, Participant, Report, Resolved, Revision, Store};

const CHUNK_BYTES: u64 = 256 << 10;

pub(super) struct Drafts {
    names: Names,
    staging: Staging,
    files: BTreeMap<PathBuf, Draft>,
}

struct Draft {
    file: PlainFile,
    resolved: Arc<Resolved>,
    /// The file when the transaction first met it.
    found: Option<Signature>,
    next: Next,
    cause: Cause,
    is_target: bool,
    /// The file that it was renamed from, whose mode and history it takes.
    source: Option<Arc<Resolved>>,
    is_moved_away: bool,
    /// It keeps the mode of its original, even in the place of a file that was removed.
    is_copy: bool,
    /// What the commit replaces, held for the history.
    replaced: Option<Replaced>,
}

/// What a file is to hold.
pub(super) enum Next {
    Nothing,
    /// The content that this file has on disk before the commit. After a rename, that is another
    /// file than the draft's own.
    Stored(Arc<Resolved>),
    Bytes(Arc<Vec<u8>>),
    Staged(StagedFile, Revision),
}

enum Replaced {
    Read(Content),
    Open(Box<dyn File>),
}

impl Next {
    /// Holds a little in memory, and stages more beside the file.
    pub fn from_reader(
        file: &PlainFile,
        resolved: &Resolved,
        staging: &mut Staging,
        mut source: impl Read,
    ) -> Result<Next> {
        let inline = file.store.disk().sizes().inline;
        let mut chunk = file.take(&mut source, inline as u64 + 1)?;
        if chunk.len() <= inline {
            return Ok(Next::Bytes(Arc::new(chunk)));
        }
        let (mut staged, mut hasher) =
            (staging.begin(file.store.folder(), &resolved.real)?, Xxh3::new());
        while !chunk.is_empty() {
            staged.write(&chunk)?;
            hasher.update(&chunk);
            chunk = file.take(&mut source, CHUNK_BYTES)?;
        }
        staged.sync().map(|()| Next::Staged(staged, Revision(hasher.digest())))
    }

    /// Gives the content the mode of the file that it was copied from.
    pub fn resemble(
        &mut self,
        file: &PlainFile,
        resolved: &Resolved,
        staging: &mut Staging,
        source: &Path,
    ) -> Result<()> {
        self.stage(&file.store, resolved, staging)?;
        if let Next::Staged(staged, _) = self { staged.resemble(source) } else { Ok(()) }
    }

    fn stage(&mut self, store: &Store, resolved: &Resolved, staging: &mut Staging) -> Result<()> {
        if let Next::Bytes(bytes) = self {
            let mut staged = staging.begin(store.folder(), &resolved.real)?;
            staged.write(bytes)?;
            *self = Next::Staged(staged, Revision::of(bytes));
        }
        Ok(())
    }

    /// The file that has the content, unless that is in memory.
    fn path(&self) -> Option<&Path> {
        match self {
            Next::Stored(source) => Some(&source.real),
            Next::Staged(staged, _) => Some(staged.path()),
            Next::Nothing | Next::Bytes(_) => None,
        }
    }

    fn revision(&self, store: &Store) -> Result<Option<Revision>> {
        Ok(match self {
            Next::Nothing => None,
            Next::Stored(source) => {
                Some(Revision::of_file(&*open(store, &source.real)?, &source.real)?)
            }
            Next::Bytes(bytes) => Some(Revision::of(bytes)),
            Next::Staged(_, revision) => Some(*revision),
        })
    }

    /// The same content, ready to go to another file.
    fn copy_for(&self, to: &PlainFile, target: &Resolved, staging: &mut Staging) -> Result<Next> {
        let path = match self {
            Next::Nothing => return Ok(Next::Nothing),
            Next::Bytes(bytes) => return Ok(Next::Bytes(bytes.clone())),
            Next::Stored(source) => &*source.real,
            Next::Staged(staged, _) => staged.path(),
        };
        let file = open(&to.store, path)?;
        let size = file.stat().or_cannot("read", path)?.signature.len;
        let reader = super::FileReader { body: super::Body::Open(file), offset: 0, size };
        let mut copy = Next::from_reader(to, target, staging, reader)?;
        copy.resemble(to, target, staging, path).map(|()| copy)
    }
}

fn open(store: &Store, path: &Path) -> Result<Box<dyn File>> {
    store.disk().open(path, Open::Read).or_cannot("read", path)
}

impl Drafts {
    fn draft(&mut self, file: &PlainFile) -> Result<&mut Draft> {
        let resolved = self.names.resolve(&file.store, &file.name)?;
        file.check_joins(&resolved)?;
        if !self.files.contains_key(&resolved.key) {
            let found = (!resolved.was_link)
                .then(|| file.store.disk().open_regular(&resolved.real, Open::Read));
            let found = found.transpose()?.flatten().map(|found| found.stat());
            let found = found.transpose().or_cannot("read", &file.path)?.map(|stat| stat.signature);
            let next = found.map_or(Next::Nothing, |_| Next::Stored(resolved.clone()));
            let (file, cause, key) = (file.clone(), Cause::Write, resolved.key.clone());
            let draft = Draft {
                file,
                resolved,
                found,
                next,
                cause,
                is_target: false,
                source: None,
                is_moved_away: false,
                is_copy: false,
                replaced: None,
            };
            return Ok(self.files.entry(key).or_insert(draft));
        }
        Ok(self.files.get_mut(&resolved.key).expect("it was just found"))
    }

    fn draft_to_write(&mut self, file: &PlainFile) -> Result<&mut Draft> {
        let resolved = self.names.resolve(&file.store, &file.name)?;
        file.check_plain(&resolved)?;
        self.names.claim(&resolved, false)?;
        let draft = self.draft(file)?;
        let found = draft.found.map_or(Next::Nothing, |_| Next::Stored(draft.resolved.clone()));
        file.expected.check("file", &file.path, || found.revision(&file.store))?;
        Ok(draft)
    }

    pub fn exists(&mut self, file: &PlainFile) -> Result<bool> {
        Ok(!matches!(self.draft(file)?.next, Next::Nothing))
    }

    /// The file as it was when the transaction first met it.
    pub fn found(&mut self, file: &PlainFile) -> Result<Option<Signature>> {
        Ok(self.draft(file)?.found)
    }

    pub fn get(&mut self, file: &PlainFile) -> Result<Option<Vec<u8>>> {
        let next = &self.draft(file)?.next;
        if let Next::Bytes(bytes) = next {
            return Ok(Some(bytes.to_vec()));
        }
        let content = next.path().map(|path| file.store.disk().read(path, u64::MAX)).transpose()?;
        Ok(content.flatten().map(|content| Arc::unwrap_or_clone(content.bytes)))
    }

    pub fn revision(&mut self, file: &PlainFile) -> Result<Option<Revision>> {
        self.draft(file)?.next.revision(&file.store)
    }

    pub fn is_changed(&mut self, file: &PlainFile) -> Result<bool> {
        let draft = self.draft(file)?;
        draft.drop_needless_write()?;
        Ok(draft.is_changed() || draft.resolved.was_link)
    }

    pub fn set_cause(&mut self, file: &PlainFile, cause: Cause) -> Result<()> {
        self.draft(file).map(|draft| draft.cause = cause)
    }

    pub fn put_bytes(&mut self, file: &PlainFile, bytes: &[u8]) -> Result<()> {
        let resolved = self.draft_to_write(file)?.resolved.clone();
        let next = Next::from_reader(file, &resolved, &mut self.staging, bytes)?;
        self.put(file, next)
    }

    pub fn put(&mut self, file: &PlainFile, mut next: Next) -> Result<()> {
        let resolved = self.draft_to_write(file)?.resolved.clone();
        // A symlink may have been pointed elsewhere since the content was staged.
        if matches!(&next, Next::Staged(staged, _) if parent_of(staged.path()) != parent_of(&resolved.real))
        {
            next = next.copy_for(file, &resolved, &mut self.staging)?;
        }
        self.draft(file).map(|draft| (draft.next, draft.is_target) = (next, true))
    }

    pub fn remove(&mut self, file: &PlainFile) -> Result<()> {
        let resolved = self.names.resolve(&file.store, &file.name)?;
        // A link to a folder has no draft, and can be removed all the same.
        let is_folder = file
            .store
            .disk()
            .stat_if_present(&resolved.real)?
            .is_some_and(|it| it.kind == Kind::Directory);
        if !(resolved.is_link && is_folder) {
            let draft = self.draft_to_write(file)?;
            if !resolved.is_link {
                (draft.next, draft.source) = (Next::Nothing, None);
            }
        }
        if resolved.is_link && self.names.unlink(&file.store, &resolved)? {
            self.files.remove(&resolved.key);
        }
        Ok(())
    }

    pub fn check_absent(&mut self, file: &PlainFile) -> Result<()> {
        let exists = !matches!(self.draft_to_write(file)?.next, Next::Nothing);
        self.names.resolve(&file.store, &file.name)?.check_absent(&file.store, exists)
    }

    /// The bytes of a document or a log would lack what this transaction has done to it.
    fn check_has_no_other_draft(&self, file: &PlainFile) -> Result<()> {
        if file.store.contents().is_plain_file(&file.name) {
            return Ok(());
        }
        let key = &file.store.resolve(&file.name)?.key;
        if self.files.contains_key(key) || !self.names.has_reached(key) {
            return Ok(());
        }
        Err(Error::invalid("the transaction also uses this as a document or a log")
            .with_path(&file.path)
            .with_hint("copy it as a document or a log, or in a transaction of its own"))
    }

    pub fn copy(&mut self, from: &PlainFile, to: &PlainFile) -> Result<()> {
        self.check_has_no_other_draft(from)?;
        let (source, target) = self.check_ends(from, to)?;
        let next = self.files[&source.key].next.copy_for(to, &target, &mut self.staging)?;
        self.put(to, next)?;
        self.draft(to).map(|new| new.is_copy = true)
    }

    pub fn rename(&mut self, from: &PlainFile, to: &PlainFile) -> Result<()> {
        self.draft_to_write(from)?;
        self.names.resolve(&from.store, &from.name)?.check_renamable(&from.store)?;
        let (source, target) = self.check_ends(from, to)?;
        let next = match &self.files[&source.key].next {
            Next::Stored(stored) if to.store.folder().can_rename(&stored.real, &target.real)? => {
                Next::Stored(stored.clone())
            }
            other => other.copy_for(to, &target, &mut self.staging)?,
        };
        let old = self.draft(from)?;
        old.next = Next::Nothing;
        let is_original = !std::mem::replace(&mut old.is_moved_away, true);
        let source = old.source.take().or(is_original.then_some(source));
        self.draft(to).map(|new| (new.next, new.source) = (next, source))
    }

    fn check_ends(
        &mut self,
        from: &PlainFile,
        to: &PlainFile,
    ) -> Result<(Arc<Resolved>, Arc<Resolved>)> {
        let source = self.draft(from)?;
        if matches!(source.next, Next::Nothing) {
            return Err(from.not_found());
        }
        let source = source.resolved.clone();
        self.check_absent(to)?;
        Ok((source, self.draft(to)?.resolved.clone()))
    }
}

impl Draft {
    fn is_changed(&self) -> bool {
        match &self.next {
            Next::Nothing => self.found.is_some(),
            Next::Stored(source) => source.key != self.resolved.key,
            Next::Bytes(_) | Next::Staged(..) => true,
        }
    }

    /// Drops the write of a small file that already has these bytes. A large file is not read to
    /// find that out.
    fn drop_needless_write(&mut self) -> Result<()> {
        if let Next::Bytes(bytes) = &self.next
            && self.found.is_some_and(|found| found.len == bytes.len() as u64)
            && (self.file.store.disk().read(&self.resolved.real, u64::MAX)?)
                .is_some_and(|now| now.bytes == *bytes)
        {
            self.next = Next::Stored(self.resolved.clone());
        }
        Ok(())
    }

    /// Makes the file durable as it is, so that recovery can know it by its fingerprint.
    fn fingerprint(&self) -> Result<Option<Fingerprint>> {
        let (folder, name) = (self.file.store.folder(), &self.resolved.name);
        folder.sync_as_found(name)?;
        folder.fingerprint(name, None)
    }

    fn plan(&mut self, staging: &mut Staging, is_moved: bool, plan: &mut Plan) -> Result<()> {
        let (store, name) = (&self.file.store.clone(), self.resolved.name.clone());
        let (disk, path) = (store.disk(), self.resolved.real.clone());
        let stays = self.found.filter(|_| !is_moved);
        let source = self.source.clone().filter(|_| !matches!(self.next, Next::Stored(_)));
        if let Some(source) = &source {
            self.next.resemble(&self.file, &self.resolved, staging, &source.real)?;
        }
        let is_small = |len: u64| len <= disk.sizes().inline as u64;
        let small = match &self.next {
            Next::Nothing => stays.map(|_| None),
            Next::Bytes(bytes) if is_small(bytes.len() as u64) => Some(Some(bytes.clone())),
            _ => None,
        };
        plan.is_shared |= self.resolved.shared_lock.is_some();
        if let Some(after) = small.filter(|_| stays.is_none_or(|found| is_small(found.len))) {
            let before = stays.map(|_| disk.read(&path, u64::MAX)).transpose()?.flatten();
            self.replaced = before.clone().map(Replaced::Read);
            plan.write(FileWrite { name, before, after, hot: false });
            return Ok(());
        }
        let replaces = stays.map(|_| self.fingerprint()).transpose()?.flatten();
        if stays.is_some() {
            self.replaced = Some(Replaced::Open(open(store, &path)?));
        }
        self.next.stage(store, &self.resolved, staging)?;
        match std::mem::replace(&mut self.next, Next::Stored(self.resolved.clone())) {
            Next::Staged(mut staged, _) => {
                stays
                    .filter(|_| source.is_none() && !self.is_copy)
                    .map(|_| staged.replace(&path))
                    .transpose()?;
                plan.install(name, staged, replaces);
            }
            next => {
                self.next = next;
                replaces.inspect(|_| plan.remove(name, replaces));
            }
        }
        Ok(())
    }

    fn record_replaced(&mut self) -> Result<()> {
        let Some(replaced) = self.replaced.take() else { return Ok(()) };
        let mut history = History::for_writing(&self.file.store, &self.resolved)?;
        if matches!(self.next, Next::Nothing) {
            crate::store::history::note_removal(&self.file.store, &self.resolved.name)?;
        }
        match replaced {
            Replaced::Read(content) => history.record_found(&content),
            Replaced::Open(file) => {
                history.record_file(&*file, &self.resolved.real, Cause::Outside)
            }
        }
    }

    fn record_written(&self) -> Result<()> {
        let (store, path) = (&self.file.store, &self.resolved.real);
        let history = || History::for_writing(store, &self.resolved);
        match &self.next {
            Next::Bytes(bytes) => history()?.record(bytes, self.cause),
            // By now `plan` has turned staged content into `Stored` of the file itself. Content
            // from a rename is skipped, since it brought its history along.
            Next::Stored(_) if !self.is_changed() => {
                history()?.record_file(&*open(store, path)?, path, self.cause)
            }
            _ => Ok(()),
        }
    }
}

impl Participant for Drafts {
    fn join(locked: &Locked) -> Drafts {
        Drafts {
            names: locked.names().clone(),
            staging: Staging::default(),
            files: BTreeMap::new(),
        }
    }

    fn prepare(&mut self, locked: &mut Locked, plan: &mut Plan, report: &mut Report) -> Result<()> {
        let store = locked.store();
        for draft in self.files.values_mut() {
            if draft.is_target
                && let Some(revision) = draft.next.revision(store)?
            {
                report.revisions.insert(draft.file.name.to_string(), revision);
            }
            draft.drop_needless_write()?;
        }
        let replaced = self.files.values().filter(|it| it.found.is_some() && it.is_changed());
        store.disk().check_not_being_saved(
            &replaced.map(|it| it.resolved.real.clone()).collect::<Vec<_>>(),
        )?;
        let mut moved = BTreeSet::new();
        for draft in self.files.values().filter(|draft| draft.is_changed()) {
            let now =
                store.disk().stat_if_present(&draft.resolved.real)?.map(|stat| stat.signature);
            if now != draft.found && !draft.resolved.was_link {
                return Err(Error::new(
                    Code::Conflict,
                    "another program changed the file during the commit",
                )
                .with_path(&draft.file.path)
                .with_hint("nothing was applied; try again"));
            }
            if let Next::Stored(source) = &draft.next {
                let fingerprint = self.files[&source.key].fingerprint()?;
                plan.rename(source.name.clone(), draft.resolved.name.clone(), fingerprint);
                moved.insert(source.key.clone());
            }
        }
        // A rename's source may have been given its old bytes again, and so look unchanged. The
        // rename still takes the file away, so those bytes must be written.
        for key in &moved {
            let draft = self.files.get_mut(key).expect("a source has a draft");
            if !draft.is_changed() {
                draft.next =
                    draft.next.copy_for(&draft.file, &draft.resolved, &mut self.staging)?;
            }
        }
        self.files.retain(|_, draft| draft.is_changed());
        (self.files.iter_mut())
            .try_for_each(|(key, draft)| draft.plan(&mut self.staging, moved.contains(key), plan))
    }

    fn committed(&mut self, locked: &mut Locked) {
        let store = locked.store();
        let warn = |recorded: Result<()>| {
            recorded.unwrap_or_else(|it| store.warn(history::not_recorded(it)))
        };
        self.files.values_mut().for_each(|draft| warn(draft.record_replaced()));
        let renamed = self
            .files
            .values()
            .filter_map(|it| Some((it.source.as_ref()?.name.clone(), it.resolved.name.clone())));
        history::rename_all(store, &renamed.collect::<Vec<_>>());
        self.files.values().for_each(|draft| warn(draft.record_written()));
    }
}
