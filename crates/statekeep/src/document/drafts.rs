//! The documents of one transaction, and their way into its commit.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::draft::Draft;
use super::handle::Handle;
use super::history::History;
use crate::engine::Quarantine;
use crate::error::{Code, Result};
use crate::format::name::FileName;
use crate::platform::disk::Content;
use crate::store::{FileWrite, Locked, Participant, Plan, Store};
use crate::text::json::MAX_DOCUMENT_BYTES;
use crate::warning::Warning;

#[derive(Default)]
pub(crate) struct Drafts {
    documents: BTreeMap<FileName, Opened>,
    own_files: BTreeMap<FileName, OwnFile>,
    /// Set under the lock of secret documents, which is the only place to write one.
    pub(super) is_for_secret: bool,
}

pub(super) struct Opened {
    pub handle: Handle,
    pub draft: Draft,
    /// Whether the commit should report its revision, as it does not for what was only read.
    is_target: bool,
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
        if handle.is_secret != self.is_for_secret {
            return Err(handle
                .error(Code::Invalid, "a secret document cannot join a transaction")
                .with_hint("write it on its own, so that its values stay out of the journal"));
        }
        let opened = self.open(handle)?;
        handle.check_expected(|| opened.draft.found.stored.revision())?;
        opened.is_target = true;
        Ok(&mut opened.draft)
    }

    pub(super) fn open(&mut self, handle: &Handle) -> Result<&mut Opened> {
        Ok(match self.documents.entry(handle.name.clone()) {
            Entry::Occupied(opened) => opened.into_mut(),
            Entry::Vacant(place) => {
                let draft = Draft::new(handle.find_on_disk()?);
                place.insert(Opened { handle: handle.clone(), draft, is_target: false })
            }
        })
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

    /// The changes to files of ours, without the documents.
    pub(super) fn own_files_alone(mut self) -> Option<Drafts> {
        self.own_files.retain(|_, file| file.is_changed());
        let own_files = self.own_files;
        (!own_files.is_empty()).then(|| Drafts { own_files, ..Drafts::default() })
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
        let copy = quarantine.keep(&self.handle.name, bytes)?;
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
        self.handle.remember(self.draft.stored());
        self.draft.notes.drain(..).for_each(|note| self.handle.store.warn(note));
    }

    fn record_history(&mut self) -> Result<()> {
        let (next, found) = (self.draft.stored(), &self.draft.found);
        let mut history = History::for_writing(&self.handle)?;
        if let (Some(content), Ok(_)) = (&found.content, &found.stored.text) {
            history.record_found(content)?;
        }
        next.bytes.as_ref().map_or(Ok(()), |bytes| history.record(bytes, self.draft.cause))
    }
}

impl Participant for Drafts {
    fn prepare(&mut self, locked: &mut Locked, plan: &mut Plan) -> Result<()> {
        self.documents.retain(|_, opened| {
            if opened.is_target
                && let Some(revision) = opened.draft.stored().revision()
            {
                plan.report_revision(opened.handle.label.clone(), revision);
            }
            let is_changed = opened.draft.is_changed();
            if !is_changed {
                opened.draft.notes.drain(..).for_each(|note| locked.store().warn(note));
            }
            is_changed
        });
        // All are validated first, so that a refused transaction leaves nothing in quarantine.
        for Opened { handle, draft, .. } in self.documents.values_mut() {
            draft.validate(handle)?;
        }
        for (name, opened) in &mut self.documents {
            if opened.draft.damage().is_some() {
                opened.keep_damage(&locked.store().quarantine())?;
            }
            plan.write(FileWrite {
                name: name.clone(),
                before: opened.draft.found.content.clone(),
                after: opened.draft.stored().bytes.clone(),
                hot: opened.handle.spec().hot,
            });
        }
        for (name, file) in self.own_files.iter().filter(|(_, file)| file.is_changed()) {
            let (before, after) = (file.found.clone(), file.next.clone());
            plan.write(FileWrite { name: name.clone(), before, after, hot: false });
        }
        Ok(())
    }

    fn committed(&mut self, _: &mut Locked) {
        for opened in self.documents.values_mut() {
            if let Err(error) = opened.record_history() {
                let mut warning = Warning::from(error);
                warning.message = format!("saved, but not in the history: {}", warning.message);
                opened.draft.notes.push(warning);
            }
            opened.finish();
        }
    }
}
