//! A store at one moment between commits, to be copied while writers go on.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_128;

use super::listing::{Entry, EntryKind, Listed, Listing, Pass};
use super::pin::{Hold, Pin, PinnedFile, is_log};
use super::scratch::Scratch;
use super::survey::Survey;
use crate::error::{Code, Error, Result};
use crate::format::name::OWN_DIR;
use crate::platform::disk::{Disk, Signature, Stat};
use crate::store::{Locked, State, Store};

/// Few enough to leave the app most of a limit of 256 open files.
pub(super) const MAX_OPEN_FILES: usize = 48;
/// Only a file larger than this is worth keeping open.
pub(super) const LARGE_BYTES: u64 = 256 << 10;

/// The files of a store as they were at one moment, from [`Store::cut`]. It holds no lock.
#[derive(Debug)]
pub struct Cut {
    disk: Arc<dyn Disk>,
    dir: PathBuf,
    id: Option<String>,
    app: Option<String>,
    taken_at: SystemTime,
    /// Places in the scratch file.
    entries: Vec<u64>,
    secrets: Vec<String>,
    scratch: Scratch,
}

impl Store {
    /// Pins every document and log at one moment between commits, and lists the other files.
    ///
    /// Writers wait only while the files are listed and those that just changed are pinned again.
    /// Secret, ignored and temporary files are left out, as are the journal, locks and indexes.
    /// The same goes for a store inside this one, which is pinned at a moment of its own.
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

    /// Keeps writers out, at a moment when no commit is unfinished.
    pub(super) fn hold_finished(&self) -> Result<Option<Locked<'_>>> {
        let guard = self.hold_still()?;
        self.engine().map_or(Ok(()), |engine| engine.check_finished()).map(|()| guard)
    }

    fn cut_holding(&self, hold: Hold) -> Result<Cut> {
        self.before_read()?;
        if self.disk().stat_if_present(self.dir())?.is_none() {
            return Err(Error::new(Code::NotFound, "there is no data directory to back up")
                .with_path(self.dir())
                .with_hint("check --app and --dir, and that the volume is mounted"));
        }
        let scratch = Scratch::new(self)?;
        let (to_keep_open, early) = Default::default();
        let mut pinner = Pinner { store: self, hold, scratch, to_keep_open, early };

        let contents = self.contents();
        let mut patterns = contents.secret_patterns();
        patterns.extend(self.identity()?.iter().flat_map(|identity| identity.secrets.clone()));
        let survey =
            Survey::of(self.app(), self.folder(), &patterns, |it| contents.is_ignored(it))?;

        // The first pass does most of the work without the lock. The second, under the lock, redoes
        // only the files that have changed.
        let (mut entries, mut first) = (Vec::new(), Listing::new(self, &survey, Pass::Unlocked));
        first.walk(|found| pinner.prepare(found))?;

        let guard = self.hold_finished()?;
        let (identity, taken_at) = (self.identity()?, self.disk().now());
        if identity.as_ref().is_some_and(|identity| identity.state == State::Purged) {
            return Err(State::Purged.refusal(self.dir()));
        }
        let mut second = Listing::new(self, &survey, Pass::Locked);
        second.copies = first.copies;
        second.walk(|found| pinner.settle(found).map(|at| entries.extend(at)))?;
        drop(guard);

        first.warnings.into_iter().for_each(|warning| self.warn(warning));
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
    to_keep_open: HashSet<PathBuf>,
    /// Where the entries from before the lock are in the scratch file, by their [`key`].
    early: HashMap<[u8; 16], u64>,
}

/// The key of an entry. A pinned file's key includes its signature, so it differs once the file has
/// changed. Any other entry's key is its path alone.
fn key(path: &Path, signature: Option<Signature>) -> [u8; 16] {
    let Signature { inode, len, modified_ns, changed_ns } = signature.unwrap_or_default();
    let numbers = [inode, len, modified_ns as u64, changed_ns as u64].map(u64::to_le_bytes);
    xxh3_128(&[numbers.as_flattened(), path.as_os_str().as_encoded_bytes()].concat()).to_le_bytes()
}

impl Pinner<'_> {
    fn prepare(&mut self, found: Listed) -> Result<()> {
        let Listed::Examined(entry, stat) = found else { return Ok(()) };
        let may_keep_open = self.hold == Hold::Cheaply && self.to_keep_open.len() < MAX_OPEN_FILES;
        let entry = match entry.kind {
            EntryKind::Loose | EntryKind::Link(_) => Some(entry),
            _ if entry.kind == EntryKind::Folder || is_read_late(&entry) => None,
            _ if may_keep_open && entry.stat_len > LARGE_BYTES => {
                self.to_keep_open.insert(entry.path);
                None
            }
            _ => self.pin(entry, stat, self.hold)?,
        };
        if let Some(entry) = entry.filter(|it| it.pin.as_ref().is_none_or(|pin| pin.is_settled)) {
            let key = key(&entry.path, entry.pin.as_ref().map(|pin| pin.signature));
            let at = self.put(entry)?;
            self.early.insert(key, at);
        }
        Ok(())
    }

    /// Under the lock: where the entry is in the scratch file, or `None` if there is none.
    fn settle(&mut self, found: Listed) -> Result<Option<u64>> {
        let (entry, stat) = match found {
            Listed::Unbound(path) => return Ok(self.early.get(&key(&path, None)).copied()),
            Listed::Examined(entry, stat) => (entry, stat),
        };
        if let Some(at) = self.early.get(&key(&entry.path, Some(stat.signature))) {
            return Ok(Some(*at));
        }
        let entry = match entry.kind {
            EntryKind::Folder | EntryKind::Link(_) => Some(entry),
            _ if is_read_late(&entry) => Some(Entry { kind: EntryKind::Loose, ..entry }),
            _ if self.to_keep_open.contains(&entry.path) => self.pin(entry, stat, Hold::Open)?,
            _ => self.pin(entry, stat, self.hold)?,
        };
        entry.map(|entry| self.put(entry)).transpose()
    }

    fn put(&mut self, entry: Entry) -> Result<u64> {
        self.scratch.put(entry.without_acl(self.store.disk(), self.store.dir()))
    }

    fn pin(&mut self, entry: Entry, stat: Stat, hold: Hold) -> Result<Option<Entry>> {
        let path = self.store.dir().join(&entry.path);
        let pin = match stat.signature.len {
            0 => Some((Pin::empty(stat.signature), stat)),
            _ => Pin::take(self.store.disk(), &path, hold, &mut self.scratch)?,
        };
        Ok(pin.map(|pin| entry.pinned(pin)))
    }
}

/// Whether a large file can be read after the lock is released, without being pinned. Quarantined
/// copies never change, and a history is valid even if it is copied during a write.
pub(super) fn is_read_late(entry: &Entry) -> bool {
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

    /// Everything to be copied, each folder followed by what is in it.
    ///
    /// They are read back from a temporary file, which may fail with `io`.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry>> {
        self.entries.iter().map(|at| self.scratch.get(*at))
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
