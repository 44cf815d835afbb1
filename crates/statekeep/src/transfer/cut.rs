//! A store at one moment between commits, to be copied while writers go on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::listing::{Entry, EntryKind, Listing};
use super::pin::{Hold, Pin, PinnedFile, Scratch, is_log};
use crate::disk::{Disk, Stat};
use crate::error::{Code, Error, Result};
use crate::name::OWN_DIR;
use crate::store::{State, Store};

/// Few enough to leave the app most of a limit of 256 open files.
const MAX_OPEN_FILES: usize = 48;
/// A smaller file is not worth one of those.
const LARGE_BYTES: u64 = 256 << 10;

/// The files of a store as they were at one moment, from [`Store::cut`]. It holds no lock.
#[derive(Debug)]
pub struct Cut {
    disk: Arc<dyn Disk>,
    dir: PathBuf,
    id: Option<String>,
    app: Option<String>,
    taken_at: SystemTime,
    entries: Vec<Entry>,
    secrets: Vec<String>,
    scratch: Scratch,
}

impl Store {
    /// Pins every document and log at one moment between commits, and lists the other files.
    ///
    /// Writers wait only while the files are listed and those that just changed are pinned again.
    /// Secret, ignored and temporary files are left out, as are the journal, locks and indexes.
    ///
    /// # Errors
    ///
    /// `not_found` if there is no directory, `purged`, `lock_timeout`, and `io` if a file cannot be
    /// read or a commit cannot be finished.
    pub fn cut(&self) -> Result<Cut> {
        self.cut_holding(Hold::Cheaply)
    }

    /// As [`Store::cut`], copying every file to the temporary folder, so that reading the cut
    /// cannot fail with `conflict`.
    pub fn cut_by_copying(&self) -> Result<Cut> {
        self.cut_holding(Hold::Copy)
    }

    fn cut_holding(&self, hold: Hold) -> Result<Cut> {
        self.before_read()?;
        if self.disk().stat_if_present(self.dir())?.is_none() {
            return Err(Error::new(Code::NotFound, "there is no data directory to back up")
                .with_path(self.dir())
                .with_hint("check --app and --dir, and that the volume is mounted"));
        }
        let scratch = Scratch::new(self)?;
        let mut pinner = Pinner { store: self, hold, scratch, open: 0, early: BTreeMap::new() };

        // Most of the work is done before the lock, where only what has changed is done again.
        let (mut entries, mut first) = (Vec::new(), Listing::new(self, true));
        first.walk(|entry, stat| {
            match entry.kind {
                EntryKind::Pinned => pinner.prepare(entry, stat)?,
                EntryKind::Loose | EntryKind::Link(_) => entries.push(entry),
                EntryKind::Folder => {}
            }
            Ok(())
        })?;

        let guard = self.hold_still()?;
        self.engine().map_or(Ok(()), |engine| engine.check_finished())?;
        let (identity, taken_at) = (self.identity()?, self.disk().now());
        if identity.as_ref().is_some_and(|identity| identity.state == State::Purged) {
            return Err(State::Purged.refusal(self.dir()));
        }
        Listing::new(self, false).walk(|entry, stat| {
            entries.extend(match entry.kind {
                EntryKind::Pinned => pinner.pin(entry, stat)?,
                _ => Some(entry),
            });
            Ok(())
        })?;
        drop(guard);

        first.warnings.into_iter().for_each(|warning| self.warn(warning));
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        // A loose file may have given way to a folder between the two passes.
        entries.dedup_by(|a, b| a.path == b.path);
        let declared = || self.app().declared_name().map(str::to_owned);
        Ok(Cut {
            disk: self.folder().disk.clone(),
            dir: self.dir().to_owned(),
            id: identity.as_ref().map(|identity| identity.id.clone()),
            app: identity.map_or_else(declared, |identity| identity.app.clone()),
            taken_at,
            entries,
            secrets: first.secrets,
            scratch: pinner.scratch,
        })
    }
}

struct Pinner<'a> {
    store: &'a Store,
    hold: Hold,
    scratch: Scratch,
    open: usize,
    /// What was pinned before the lock, and `None` for the files that are to be kept open.
    early: BTreeMap<PathBuf, Option<Box<Pin>>>,
}

impl Pinner<'_> {
    fn prepare(&mut self, entry: Entry, stat: &Stat) -> Result<()> {
        if stat.signature.len == 0 || is_read_late(&entry) {
            return Ok(());
        }
        let is_large = stat.signature.len > LARGE_BYTES;
        if is_large && self.hold == Hold::Cheaply && self.open < MAX_OPEN_FILES {
            self.open += 1;
            self.early.insert(entry.path, None);
        } else if let Some(pin) = self.take(&entry.path, self.hold)? {
            self.early.insert(entry.path, Some(Box::new(pin)));
        }
        Ok(())
    }

    fn pin(&mut self, mut entry: Entry, stat: &Stat) -> Result<Option<Entry>> {
        if is_read_late(&entry) {
            entry.kind = EntryKind::Loose;
            return Ok(Some(entry));
        }
        let pin = match self.early.remove(&entry.path) {
            _ if stat.signature.len == 0 => Some(Pin::empty(*stat)),
            Some(Some(pin)) if pin.is_current(stat) => Some(*pin),
            Some(None) => self.take(&entry.path, Hold::Open)?,
            _ => self.take(&entry.path, self.hold)?,
        };
        Ok(pin.map(|pin| entry.pinned(pin)))
    }

    fn take(&mut self, path: &Path, hold: Hold) -> Result<Option<Pin>> {
        Pin::take(self.store.disk(), &self.store.dir().join(path), hold, &mut self.scratch)
    }
}

/// Quarantined copies never change, and any torn copy of a history is a valid one.
fn is_read_late(entry: &Entry) -> bool {
    let is_in = |folder| entry.path.strip_prefix(OWN_DIR).is_ok_and(|own| own.starts_with(folder));
    entry.stat_len > LARGE_BYTES
        && !is_log(&entry.path)
        && (is_in("history") || is_in("quarantine"))
}

impl Cut {
    /// The store's id, or `None` for a directory that was never opened.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The app that the store belongs to, if that is known.
    pub fn app(&self) -> Option<&str> {
        self.app.as_deref()
    }

    /// The moment of the cut.
    pub fn taken_at(&self) -> SystemTime {
        self.taken_at
    }

    /// Everything to be copied, sorted by path.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The secret files that were left out, by their paths under the data directory.
    pub fn skipped_secrets(&self) -> &[String] {
        &self.secrets
    }

    /// The bytes of one of this cut's [`EntryKind::Pinned`] entries.
    ///
    /// # Errors
    ///
    /// `conflict`, here or while reading, if a log that could not be kept open has been removed or
    /// repaired since, or a file was rewritten in place. Take a new cut then.
    pub fn read<'a>(&'a self, entry: &'a Entry) -> Result<PinnedFile<'a>> {
        let path = self.dir.join(&entry.path);
        match &entry.pin {
            Some(pin) => pin.open(&*self.disk, path, &self.scratch),
            None => Err(Error::new(Code::Usage, "the entry is not pinned").with_path(path)),
        }
    }
}
