//! Finding what has changed in a store, at a cost under its lock that follows the change.
//!
//! Files are compared by their stamps, so other programs' writes count too. That happens without
//! the lock. Under it, only the files that commits have changed meanwhile are looked at again.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::delta::{Delta, Found};
use crate::app::Contents;
use crate::engine::LogChecksum;
use crate::error::{Code, Error, Result};
use crate::format::name::{FileName, OWN_DIR, database_of};
use crate::platform::disk::{Open, Signature, Stat, nanoseconds};
use crate::store::swap::StoredPath;
use crate::store::{Locked, State, Store};
use crate::transfer::copies::Copies;
use crate::transfer::cut::{LARGE_BYTES, MAX_OPEN_FILES, is_read_late};
use crate::transfer::listing::{Entry, EntryKind, Listed, Listing, Pass, Selection, slashed};
use crate::transfer::pin::{Hold, Pin, is_log};
use crate::transfer::scratch::Scratch;
use crate::transfer::survey::Survey;

/// For so long, a log's unfinished line may be one that another program is still writing.
const UNFINISHED_LINE_NS: i64 = 10_000_000_000;

/// Follows one store's changes. It needs the store's link to be locked while it looks.
pub struct Tracker {
    store: Store,
    /// Tells this tracker's trail from another's.
    reader: u128,
    known: BTreeMap<PathBuf, Known>,
    /// To be reported whatever their stamps say, until a delta that has them is accepted.
    doubtful: BTreeSet<PathBuf>,
    /// Named by commits, and not yet looked at.
    touched: BTreeSet<PathBuf>,
    /// Changed, and waiting for a change that [counts](counts_as_change).
    deferred: BTreeSet<PathBuf>,
    scan: Option<Scan>,
    walks: u64,
    warned: HashSet<Option<PathBuf>>,
    only_shared: bool,
}

#[derive(Default)]
struct Known {
    stamp: u64,
    /// The number of the last walk that found it.
    walk: u64,
}

/// What the last look at every file has taught.
struct Scan {
    survey: Survey,
    rules: (Arc<Contents>, Vec<String>),
    secrets: Vec<String>,
    copies: Copies,
    /// What a commit can change under another name: links, and the stores inside this one.
    aliased: BTreeSet<PathBuf>,
}

/// What a tracker knows, for the next process.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    known: Vec<(StoredPath, u64)>,
    doubtful: Vec<StoredPath>,
}

/// One call of [`Tracker::look`].
struct Look {
    hold: Hold,
    scratch: Option<Scratch>,
    found: BTreeMap<PathBuf, Option<Found>>,
    /// Whether files that do not count as a change are taken too.
    takes_all: bool,
}

impl Tracker {
    /// With the default memory, every file is new.
    pub fn new(store: &Store, memory: Memory) -> Tracker {
        let known = memory
            .known
            .iter()
            .map(|(path, stamp)| (path.as_path().to_owned(), Known { stamp: *stamp, walk: 0 }));
        Tracker {
            store: store.clone(),
            reader: store.disk().random(),
            known: known.collect(),
            doubtful: memory.doubtful.iter().map(|path| path.as_path().to_owned()).collect(),
            touched: BTreeSet::new(),
            deferred: BTreeSet::new(),
            scan: None,
            walks: 0,
            warned: HashSet::new(),
            only_shared: false,
        }
    }

    /// As [`Tracker::new`], for the files that a two-way sync may share.
    pub fn of_shared(store: &Store, memory: Memory) -> Tracker {
        let mut tracker = Tracker::new(store, memory);
        tracker.only_shared = true;
        tracker
    }

    /// For [`Tracker::new`].
    pub fn memory(&self) -> Memory {
        let stored = |path: &PathBuf| StoredPath::of(path.clone());
        Memory {
            known: self.known.iter().map(|(path, known)| (stored(path), known.stamp)).collect(),
            doubtful: self.doubtful.iter().map(stored).collect(),
        }
    }

    /// Stands for the stamps of all files that count, as of the last look.
    pub fn digest(&self) -> u64 {
        let counted = self.known.iter().filter(|(path, _)| counts_as_change(path));
        counted.fold(0, |digest, (_, known)| digest ^ known.stamp)
    }

    /// Has the next look report this path, as changed or as removed.
    pub fn doubt(&mut self, path: &Path) {
        self.known.entry(path.to_owned()).or_default();
        self.doubtful.insert(path.to_owned());
    }

    pub(crate) fn knows(&self, path: &Path) -> bool {
        self.known.contains_key(path)
    }

    /// Has the next look report every file.
    pub fn doubt_all(&mut self) {
        self.doubtful.extend(self.known.keys().cloned());
    }

    /// What has changed since the last delta that was accepted, or `None` if nothing has.
    ///
    /// With `scans`, it looks at every file, and so finds other programs' writes too. With
    /// `copies`, reading the delta cannot fail with `conflict`. Buffered commits are made durable.
    pub fn look(&mut self, scans: bool, copies: bool) -> Result<Option<Delta>> {
        let store = self.store.clone();
        store.before_read()?;
        let is_quiet = store.engine().and_then(|engine| engine.trail(self.reader));
        let is_trailed = is_quiet.is_some_and(|names| names.is_empty())
            || self.take_trail(&mut lock(&store)?)?;
        let hold = if copies { Hold::Copy } else { Hold::Cheaply };
        let mut look = Look { hold, scratch: None, found: BTreeMap::new(), takes_all: false };
        if scans || !is_trailed || !self.has_current_rules()? {
            self.walk_all(&mut look, Pass::Unlocked)?;
        } else {
            let paths = self.doubtful.union(&self.touched).cloned().collect();
            self.walk_some(&mut look, paths, Pass::Unlocked)?;
        }
        self.touched.clear();
        if look.found.is_empty() {
            return Ok(None);
        }
        look.takes_all = true;
        self.walk_some(&mut look, self.deferred.clone(), Pass::Unlocked)?;
        self.deferred.clear();

        let mut locked = lock(&store)?;
        locked.sync_buffered()?;
        let taken_at = store.disk().now();
        if self.take_trail(&mut locked)? && self.has_current_rules()? {
            self.walk_some(&mut look, self.touched.clone(), Pass::Tracking)?;
        } else {
            self.walk_all(&mut look, Pass::Tracking)?;
        }
        self.touched.clear();
        for (path, found) in &mut look.found {
            if let Some(lineage) = found.as_mut().and_then(|found| found.lineage.as_mut()) {
                let name = FileName::stored(&slashed(path));
                let checksum = name.and_then(|it| LogChecksum::load(store.folder(), &it).ok()?);
                *lineage ^= xxh3_64(&checksum.map_or(0, |it| it.lineage).to_le_bytes());
            }
        }
        drop(locked);
        let scratch = look.scratch.map_or_else(|| Scratch::new(&store), Ok)?;
        Ok(Some(Delta { store, taken_at, scratch, found: look.found }))
    }

    /// Notes that the remote has all of the delta.
    pub fn accept(&mut self, delta: &Delta) {
        for (path, found) in &delta.found {
            if found.is_none() {
                self.known.remove(path);
            }
            if found.as_ref().is_none_or(|found| found.is_settled) {
                self.doubtful.remove(path);
            }
        }
    }

    /// Adds the trail's names to `touched`. False if commits may have changed other files too.
    fn take_trail(&mut self, locked: &mut Locked) -> Result<bool> {
        // If the trail is lost from here on, the next look has to scan.
        let scan = self.scan.take();
        let Some(names) = locked.restart_trail(self.reader)? else { return Ok(false) };
        for name in names {
            if !name.is_own() {
                let own = |folder: &str| Path::new(OWN_DIR).join(folder).join(name.key());
                self.touched.extend([own("history"), own("written")]);
            }
            self.touched.insert(name.as_str().split('/').collect());
        }
        self.scan = scan;
        Ok(true)
    }

    fn has_current_rules(&self) -> Result<bool> {
        let (contents, secrets) = rules_of(&self.store)?;
        let is_current = |it: &Scan| Arc::ptr_eq(&it.rules.0, &contents) && it.rules.1 == secrets;
        Ok(self.scan.as_ref().is_some_and(is_current))
    }

    fn walk_all(&mut self, look: &mut Look, pass: Pass) -> Result<()> {
        self.scan = None;
        let store = self.store.clone();
        let (rules, survey) = (rules_of(&store)?, survey_of(&store)?);
        let mut aliased: BTreeSet<_> = survey.inner_stores().cloned().collect();
        let mut listing = Listing::new(&store, &survey, pass);
        listing.only_shared = self.only_shared;
        self.walks += 1;
        listing.walk(|listed| {
            if let Listed::Examined(entry, stat) = &listed
                && entry.kind == EntryKind::Pinned
                && stat.links > 1
            {
                aliased.insert(entry.path.clone());
            }
            self.compare(look, listed)
        })?;
        self.note_removals(look, Path::new(""));
        let Listing { secrets, copies, warnings, bound_links, .. } = listing;
        aliased.extend(bound_links);
        for warning in warnings {
            if self.warned.insert(warning.path.clone()) {
                store.warn(warning);
            }
        }
        self.scan = Some(Scan { survey, rules, secrets, copies, aliased });
        Ok(())
    }

    fn walk_some(
        &mut self,
        look: &mut Look,
        mut paths: BTreeSet<PathBuf>,
        pass: Pass,
    ) -> Result<()> {
        let Some(mut scan) = self.scan.take() else { return self.walk_all(look, pass) };
        paths.extend(scan.aliased.iter().cloned());
        let (store, selection) = (self.store.clone(), Selection::of(&paths));
        let mut listing = Listing::new(&store, &scan.survey, pass);
        listing.only_shared = self.only_shared;
        (listing.selection, listing.secrets) = (Some(&selection), scan.secrets.clone());
        listing.copies = std::mem::take(&mut scan.copies);
        self.walks += 1;
        let mut folders = HashSet::new();
        listing.walk(|listed| {
            if let Listed::Examined(Entry { path, kind: EntryKind::Folder, .. }, _) = &listed {
                folders.insert(path.clone());
            }
            self.compare(look, listed)
        })?;
        scan.copies = listing.copies;
        // Where a folder on the way has gone, so has all that was in it.
        let top_of = |path| {
            let is_reached = |up: &Path| up == Path::new("") || folders.contains(up);
            Path::ancestors(path).find(|step| step.parent().is_none_or(is_reached))
        };
        let tops: BTreeSet<&Path> = paths.iter().filter_map(|path| top_of(path)).collect();
        tops.into_iter().for_each(|top| self.note_removals(look, top));
        self.scan = Some(scan);
        Ok(())
    }

    /// Pins what has changed, unless this look has pinned it as it is now.
    fn compare(&mut self, look: &mut Look, listed: Listed) -> Result<()> {
        let Listed::Examined(entry, stat) = listed else { return Ok(()) };
        if is_log_checksum(&entry.path) {
            return Ok(());
        }
        let now_ns = nanoseconds(self.store.disk().now());
        if let Some(known) = self.known.get_mut(&entry.path) {
            known.walk = self.walks;
            let is_sure = match look.found.get(&entry.path) {
                Some(found) => found.as_ref().is_some_and(|found| found.is_settled),
                None => !self.doubtful.contains(&entry.path),
            };
            if is_sure && known.stamp == stamp(&entry, &stat) {
                return Ok(());
            }
        }
        if !look.takes_all && !counts_as_change(&entry.path) {
            self.deferred.insert(entry.path);
            return Ok(());
        }
        let (path, disk) = (entry.path.clone(), self.store.disk());
        let scratch = match &mut look.scratch {
            Some(scratch) => scratch,
            none => none.insert(Scratch::new(&self.store)?),
        };
        let (mut stamp_now, mut lineage) = (stamp(&entry, &stat), None);
        // A sync reports a file that it may not read, and goes on.
        let is_closed = || {
            let opened = disk.open_regular(&self.store.dir().join(&path), Open::Read);
            opened.is_err_and(|error| error.is_denial())
        };
        let (entry, is_settled) = match entry.kind {
            EntryKind::Folder | EntryKind::Link(_) => (entry, true),
            EntryKind::Pinned if !(is_read_late(&entry) || self.only_shared && is_closed()) => {
                let may_keep_open = look.hold == Hold::Cheaply
                    && entry.stat_len > LARGE_BYTES
                    && scratch.kept_open.len() < MAX_OPEN_FILES;
                let hold = if may_keep_open { Hold::Open } else { look.hold };
                let pin = match stat.signature.len {
                    0 => Some((Pin::empty(stat.signature), stat)),
                    _ => Pin::take(disk, &self.store.dir().join(&path), hold, scratch)?,
                };
                let Some((mut pin, stat)) = pin else {
                    self.known.entry(path).and_modify(|known| known.walk = 0);
                    return Ok(());
                };
                if now_ns.abs_diff(stat.signature.modified_ns) < UNFINISHED_LINE_NS as u64 {
                    pin.hold_back_torn_line();
                }
                stamp_now = stamp(&entry, &stat);
                lineage = (is_log(&path) && stat.signature.len > LARGE_BYTES)
                    .then_some(stat.signature.inode);
                let is_settled = pin.is_settled;
                (entry.pinned((pin, stat)), is_settled)
            }
            _ => {
                let is_settled = signature_of(&path, &stat).is_settled_at(now_ns);
                (Entry { kind: EntryKind::Loose, ..entry }, is_settled)
            }
        };
        let at = scratch.put(entry.without_acl(disk, self.store.dir()))?;
        self.known.insert(path.clone(), Known { stamp: stamp_now, walk: self.walks });
        self.doubtful.insert(path.clone());
        look.found.insert(path, Some(Found { at, is_settled, lineage }));
        Ok(())
    }

    /// Reports what is known at or under `top`, and was not found by the last walk.
    fn note_removals(&mut self, look: &mut Look, top: &Path) {
        let below = self.known.range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        for (path, known) in below.take_while(|(path, _)| path.starts_with(top)) {
            if known.walk == self.walks {
                continue;
            }
            if look.takes_all || counts_as_change(path) {
                look.found.insert(path.clone(), None);
                self.doubtful.insert(path.clone());
            } else {
                self.deferred.insert(path.clone());
            }
        }
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        // A trail that stays costs commits a little, until it is so long that they drop it.
        if let Ok((mut locked, _)) = self.store.lock_for_upkeep(Duration::from_millis(200)) {
            let _ = locked.end_trail(self.reader);
        }
    }
}

fn lock(store: &Store) -> Result<Locked<'_>> {
    if store.is_locked_by_this_thread() {
        return Err(Error::new(Code::Usage, "a push cannot be part of a transaction or snapshot")
            .with_path(store.dir())
            .with_hint("push after the closure has returned"));
    }
    let (locked, state) = store.lock_for_upkeep(store.folder().lock_timeout)?;
    if state == State::Purged {
        return Err(State::Purged.refusal(store.dir()));
    }
    store.engine().map_or(Ok(()), |engine| engine.check_finished()).map(|()| locked)
}

/// The manifest, and the secret patterns that the store remembers.
fn rules_of(store: &Store) -> Result<(Arc<Contents>, Vec<String>)> {
    let secrets = store.identity()?.iter().flat_map(|identity| identity.secrets.clone()).collect();
    Ok((store.contents(), secrets))
}

pub(super) fn survey_of(store: &Store) -> Result<Survey> {
    let (contents, remembered) = rules_of(store)?;
    let patterns = [contents.secret_patterns(), remembered].concat();
    Survey::of(store.app(), store.folder(), &patterns, |name| contents.is_ignored(name))
}

/// The part of a path that follows the `.statekeep` of the store, or of a store inside it.
fn own_part(path: &Path) -> Option<&Path> {
    let mut steps = path.iter();
    steps.find(|step| *step == OWN_DIR).map(|_| steps.as_path())
}

/// A checksum changes without a commit, and a log that lacks one is merely read once more.
fn is_log_checksum(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "mark")
        && own_part(path).is_some_and(|own| own.starts_with("logs"))
}

/// The others change in an idle store too, so they are only sent along with a file that counts.
pub(super) fn counts_as_change(path: &Path) -> bool {
    match own_part(path) {
        Some(own) => {
            own != Path::new("clock.json") && !own.starts_with("written") && !is_log_checksum(path)
        }
        None => !path.as_os_str().as_encoded_bytes().ends_with(b"-shm"),
    }
}

/// Under root, SQLite sets the owner of a database's log whenever anyone reads the database.
fn signature_of(path: &Path, stat: &Stat) -> Signature {
    match path.to_str().and_then(database_of) {
        Some(_) => Signature { changed_ns: stat.signature.modified_ns, ..stat.signature },
        None => stat.signature,
    }
}

/// Differs whenever the entry has changed, unless it changed twice within one tick of its clock.
pub(super) fn stamp(entry: &Entry, stat: &Stat) -> u64 {
    let mut hasher = Xxh3::new();
    hasher.update(slashed(&entry.path).as_bytes());
    match &entry.kind {
        EntryKind::Folder => {}
        EntryKind::Link(target) => hasher.update(target.as_os_str().as_encoded_bytes()),
        EntryKind::Pinned | EntryKind::Loose => {
            let Signature { inode, len, modified_ns, changed_ns } = signature_of(&entry.path, stat);
            let numbers = [inode, len, modified_ns as u64, changed_ns as u64];
            hasher.update(numbers.map(u64::to_le_bytes).as_flattened());
        }
    }
    hasher.update(&stat.mode.to_le_bytes());
    hasher.digest()
}
