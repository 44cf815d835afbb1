//! The documents of one transaction, and their way into its commit.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

use super::draft::Draft;
use super::handle::Handle;
use super::stored::OnDisk;
use crate::engine::{Quarantine, Staging};
use crate::error::{Code, Result};
use crate::format::name::FileName;
use crate::platform::disk::Content;
use crate::store::history::{self, History};
use crate::store::{FileWrite, Locked, Names, Participant, Plan, Report, Resolved, Store};
use crate::text::json::MAX_DOCUMENT_BYTES;
use crate::warning::Warning;

#[derive(Default)]
pub(crate) struct Drafts {
    documents: BTreeMap<PathBuf, Opened>,
    own_files: BTreeMap<FileName, OwnFile>,
    /// `None` outside a transaction: a secret or standalone document is written alone,
    /// under its own lock.
    names: Option<Names>,
}

pub(super) struct Opened {
    pub handle: Handle,
    pub draft: Draft,
    /// Whether the transaction wrote to the document, and so reports its revision.
    is_target: bool,
    /// The file that this one was renamed or copied from, whose mode it takes.
    source: Option<Arc<Resolved>>,
    is_renamed: bool,
    /// Its history has gone with its content to another name.
    is_moved_away: bool,
}

/// A file of ours that changes together with a document.
struct OwnFile {
    found: Option<Content>,
    next: Option<Arc<Vec<u8>>>,
}

impl Drafts {
    pub fn draft(&mut self, handle: &Handle) -> Result<&mut Draft> {
        Ok(&mut self.open(handle)?.draft)
    }

    pub fn draft_to_write(&mut self, handle: &Handle) -> Result<&mut Draft> {
        self.check_joins(handle)?;
        if let Some(names) = self.names.as_ref().filter(|_| !handle.given.has_json_ending()) {
            names.claim(&*self.resolve(handle)?, true)?;
        }
        let opened = self.open(handle)?;
        handle.check_expected(|| opened.draft.found.stored.revision())?;
        opened.is_target = true;
        if !opened.handle.rules.are_of_same_name(&handle.rules) {
            opened.draft.bind_to(&opened.handle);
        }
        Ok(&mut opened.draft)
    }

    pub(super) fn open(&mut self, handle: &Handle) -> Result<&mut Opened> {
        let file = self.resolve(handle)?;
        Ok(match self.documents.entry(file.key.clone()) {
            Entry::Occupied(opened) => opened.into_mut(),
            Entry::Vacant(place) => {
                let found = if file.was_link { OnDisk::absent() } else { handle.find_on_disk()? };
                let (handle, draft) = (handle.reaching(file), Draft::new(handle, found));
                place.insert(Opened {
                    handle,
                    draft,
                    is_target: false,
                    source: None,
                    is_renamed: false,
                    is_moved_away: false,
                })
            }
        })
    }

    pub(super) fn remove(&mut self, handle: &Handle) -> Result<()> {
        let file = self.resolve(handle)?;
        self.draft_to_write(handle)?;
        match self.names.clone().filter(|_| file.is_link) {
            Some(names) if names.unlink(&handle.store, &file)? => {
                drop(self.documents.remove(&file.key))
            }
            Some(_) => self.open(handle)?.is_target = false,
            None => self.draft(handle)?.remove(handle)?,
        }
        Ok(())
    }

    pub(super) fn copy(&mut self, from: &Handle, to: &Handle) -> Result<()> {
        self.check_joins(from)?;
        let source = self.open(from)?;
        let (stored, mode_of) = (source.draft.stored()?, source.source.clone());
        let text = stored.text.clone()?.ok_or_else(|| {
            from.error(Code::NotFound, "there is no such document")
                .with_hint("`statekeep doc list` shows the documents")
        })?;
        let mode_of = mode_of.unwrap_or_else(|| source.handle.file.clone());
        let exists = self.draft_to_write(to)?.exists();
        self.resolve(to)?.check_absent(&to.store, exists)?;
        let text = match &stored.bytes {
            Some(bytes) if from.format() == to.format() => to.decode(bytes)?,
            _ => to.new_text(&text.compact())?,
        };
        self.draft(to)?.take_text(to, text, false).map_err(|error| to.blame(error))?;
        self.open(to).map(|target| (target.source, target.is_renamed) = (Some(mode_of), false))
    }

    pub(super) fn rename(&mut self, from: &Handle, to: &Handle) -> Result<()> {
        self.draft_to_write(from)?.check_replaceable(from)?;
        self.resolve(from)?.check_renamable(&from.store)?;
        if from.format() != to.format() {
            let (old, new) = (from.format().name(), to.format().name());
            return Err(to
                .error(Code::Invalid, format!("a rename does not turn {old} into {new}"))
                .with_hint(
                    "keep the name's ending, or copy the document, which converts its value",
                ));
        }
        self.copy(from, to)?;
        let source = self.open(from)?;
        let is_renamed = source.source.take().is_none() || source.is_renamed;
        source.is_moved_away = true;
        self.open(to)?.is_renamed = is_renamed;
        self.draft(from)?.remove(from)
    }

    fn resolve(&self, handle: &Handle) -> Result<Arc<Resolved>> {
        match &self.names {
            Some(names) if !handle.is_secret() => names.resolve(&handle.store, &handle.given),
            _ => Ok(handle.file.clone()),
        }
    }

    fn check_joins(&self, handle: &Handle) -> Result<()> {
        if (self.resolve(handle)?.is_secret || handle.is_standalone) == self.names.is_none() {
            return Ok(());
        }
        Err(handle
            .error(Code::Invalid, "a secret document cannot join a transaction")
            .with_hint("write it on its own, so that its values stay out of the journal"))
    }

    /// The bytes of a file of ours, to read or to replace.
    pub fn own_file(&mut self, store: &Store, name: FileName) -> Result<&mut Option<Arc<Vec<u8>>>> {
        let file = match self.own_files.entry(name) {
            Entry::Occupied(file) => file.into_mut(),
            Entry::Vacant(place) => {
                let path = place.key().under(store.dir());
                let found = store.disk().read(&path, MAX_DOCUMENT_BYTES as u64)?;
                let next = found.as_ref().map(|content| content.bytes.clone());
                place.insert(OwnFile { found, next })
            }
        };
        Ok(&mut file.next)
    }

    /// Commits the changes to files of ours, without the documents.
    pub(super) fn commit_own_files(self, store: &Store) -> Result<()> {
        if self.own_files.values().any(OwnFile::is_changed) {
            store.transaction(|tx| {
                tx.participant::<Drafts>().own_files = self.own_files;
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl OwnFile {
    fn is_changed(&self) -> bool {
        self.found.as_ref().map(|content| &content.bytes) != self.next.as_ref()
    }
}

impl Opened {
    /// Makes a durable copy of damaged bytes that are about to be replaced.
    pub fn keep_damage(&mut self, quarantine: &Quarantine) -> Result<()> {
        let Some((bytes, damage)) = self.draft.damage() else { return Ok(()) };
        self.handle.store.disk().check_not_being_saved(std::slice::from_ref(&self.handle.path))?;
        let copy = quarantine.keep(self.handle.name(), bytes)?;
        let hint = format!("the damaged bytes are kept in {}", copy.display());
        let replaced = Warning::from(damage.clone());
        let notes = &mut self.draft.notes;
        match notes.iter_mut().find(|note| note.code == replaced.code) {
            Some(fell_back) => fell_back.hint = Some(hint),
            None => notes.push(replaced.with_hint(hint)),
        }
        Ok(())
    }

    /// Follows a write that reached the disk.
    pub fn finish(&mut self) {
        if let Ok(stored) = self.draft.stored() {
            self.handle.remember(stored);
        }
        self.draft.notes.drain(..).for_each(|note| self.handle.store.warn(note));
    }

    fn record_history(&mut self) -> Result<()> {
        let (next, found) = (self.draft.stored()?, &self.draft.found);
        if self.is_moved_away && next.bytes.is_none() {
            return Ok(());
        }
        let (store, file, limit) =
            (&self.handle.store, &self.handle.file, self.handle.spec().history);
        if limit == 0 {
            return crate::store::history::forget(store, &file.name);
        }
        let mut history = History::for_writing(store, file)?.limited_to(limit);
        if let (Some(content), Ok(_)) = (&found.content, &found.stored.text) {
            history.record_found(content)?;
        }
        if next.bytes.is_none() && history.newest().is_some() {
            crate::store::history::note_removal(store, &file.name)?;
        }
        // A renamed document's content is in the history that came with it.
        let is_new = |bytes: &&Arc<Vec<u8>>| !self.is_renamed || !history.is_newest(bytes);
        let bytes = next.bytes.as_ref().filter(is_new);
        bytes.map_or(Ok(()), |bytes| history.record(bytes, self.draft.cause))
    }
}

impl Participant for Drafts {
    fn join(locked: &Locked) -> Drafts {
        Drafts { names: Some(locked.names().clone()), ..Drafts::default() }
    }

    fn prepare(&mut self, locked: &mut Locked, plan: &mut Plan, report: &mut Report) -> Result<()> {
        for (key, mut opened) in std::mem::take(&mut self.documents) {
            if opened.is_target
                && let Some(revision) = opened.draft.stored()?.revision()
            {
                report.revisions.insert(opened.handle.label.clone(), revision);
            }
            if opened.draft.is_changed()? {
                self.documents.insert(key, opened);
            } else {
                opened.draft.notes.drain(..).for_each(|note| locked.store().warn(note));
            }
        }
        // All are validated first, so that a refused transaction leaves nothing in quarantine.
        for Opened { handle, draft, .. } in self.documents.values_mut() {
            draft.validate(handle)?;
        }
        let moved = self.documents.values().filter(|opened| opened.is_moved_away);
        let moved: Vec<_> = moved.map(|opened| opened.handle.path.clone()).collect();
        locked.store().disk().check_not_being_saved(&moved)?;
        let mut staging = Staging::default();
        for opened in self.documents.values_mut() {
            if opened.draft.damage().is_some() {
                opened.keep_damage(&locked.store().quarantine())?;
            }
            let (file, store) = (&opened.handle.file, locked.store());
            let (name, before) = (file.name.clone(), opened.draft.found.content.clone());
            plan.is_shared |= file.shared_lock.is_some();
            // An ordinary write would give private content the mode of the file that it replaces.
            let needs_own_mode = |source: &Resolved| {
                let mode = || store.disk().stat(&source.real).map_or(0, |stat| stat.mode);
                before.as_ref().is_none_or(|before| {
                    before.stat.mode & 0o077 != 0 && before.stat.mode != mode()
                })
            };
            match (opened.draft.stored()?.bytes.clone(), &opened.source) {
                (Some(bytes), Some(source)) if needs_own_mode(source) => {
                    let mut staged = staging.begin(store.folder(), &file.real)?;
                    staged.write(&bytes).and_then(|()| staged.resemble(&source.real))?;
                    let fingerprint = |_| {
                        locked.sync_as_found(&name)?;
                        store.folder().fingerprint(&name, None)
                    };
                    let replaces = before.map(fingerprint).transpose()?.flatten();
                    plan.install(name, staged, replaces);
                }
                (after, _) => {
                    plan.write(FileWrite { name, before, after, hot: opened.handle.spec().hot })
                }
            }
        }
        for (name, file) in self.own_files.iter().filter(|(_, file)| file.is_changed()) {
            let (before, after) = (file.found.clone(), file.next.clone());
            plan.write(FileWrite { name: name.clone(), before, after, hot: false });
        }
        Ok(())
    }

    fn committed(&mut self, locked: &mut Locked) {
        let renamed = self.documents.values().filter(|opened| opened.is_renamed);
        let renamed = renamed
            .filter_map(|it| Some((it.source.as_ref()?.name.clone(), it.handle.name().clone())));
        history::rename_all(locked.store(), &renamed.collect::<Vec<_>>());
        for opened in self.documents.values_mut() {
            if let Err(error) = opened.record_history() {
                opened.draft.notes.push(history::not_recorded(error));
            }
            opened.finish();
        }
    }
}
