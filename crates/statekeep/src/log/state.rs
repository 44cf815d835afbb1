//! Finding a log's files, and telling whether they are as statekeep left them.

use std::sync::Arc;
use std::time::Duration;

use super::RawLog;
use super::fetch::LastFetch;
use super::index::Index;
use super::packed::{OnDamage, Unpacked};
use super::parts::{Part, Parts, Place, changed_under_read};
use super::segment_list::SegmentList;
use crate::engine::{JournalledLines, LogChecksum, Moment};
use crate::error::{Code, IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{File, Signature};
use crate::platform::mutex::Mutex;
use crate::store::Store;
use crate::text::jsonl::Tail;
use crate::warning::Warning;

/// How many logs a handle remembers. Each holds a few files open, and a store may have tens of
/// thousands of logs.
const MAX_TRACKED: usize = 12;
/// A reader that finds the lock busy for longer builds an index of its own.
const REFRESH_PATIENCE: Duration = Duration::from_millis(200);

/// In a pass over many logs, one below this size is indexed in memory, which spares a sync.
const PASSING_BYTES: u64 = 16 << 20;

/// What a handle remembers of the logs that it used most recently, the newest last.
#[derive(Default)]
struct Recent(Mutex<Vec<(FileName, Arc<Mutex<Tracked>>)>>);

#[derive(Default)]
pub(super) struct Tracked {
    loaded: Option<Loaded>,
    unpacked: Option<Arc<Unpacked>>,
    pub index: Option<Arc<Mutex<Index>>>,
    /// The uptime before which no seal is tried.
    pub next_seal: Duration,
    pub last_fetch: Option<LastFetch>,
}

/// What was read from `.statekeep`. Only a checkpoint or a log's first append after one changes it.
struct Loaded {
    salt: u64,
    had_appends: bool,
    state: LogState,
    /// The segment list is undamaged, and the sealed segments on disk match it.
    consistent: bool,
}

/// A log at one moment.
#[derive(Clone)]
pub(super) struct LogState {
    pub parts: Parts,
    pub signature: Option<Signature>,
    pub list: Arc<SegmentList>,
    pub list_damage: Option<Arc<Warning>>,
    /// The checksum, if it is about the active file.
    pub checksum: Option<Arc<LogChecksum>>,
    pub appended: Option<JournalledLines>,
    /// Where a torn last line began. The next writer puts its records in that line's place.
    pub fragment_start: Option<u64>,
    /// No other program has touched the files since the checksum was made.
    pub untouched: bool,
}

impl LogState {
    /// Files that no checksum accounts for.
    pub fn of_parts(log: &RawLog, parts: Parts) -> LogState {
        let (signature, list_damage, checksum, appended, fragment_start, untouched) =
            Default::default();
        let list = SegmentList::empty(&log.name).into();
        LogState {
            parts,
            signature,
            list,
            list_damage,
            checksum,
            appended,
            fragment_start,
            untouched,
        }
    }

    /// The checksum, if it and the journal account for the files.
    pub fn valid_checksum(&self) -> Option<&LogChecksum> {
        self.checksum.as_deref().filter(|_| self.untouched)
    }

    /// Up to here the log is durable in its own files.
    pub fn settled(&self) -> Place {
        Place::new(
            self.parts.active.segment,
            self.valid_checksum().map_or(0, |checksum| checksum.len),
        )
    }

    /// How much of a file is known to have which CRC-32.
    pub fn known_crc(&self, part: Part) -> Option<(u64, u32)> {
        let checksum = self.valid_checksum()?;
        if part == self.parts.active {
            return Some((checksum.len, checksum.crc));
        }
        self.list.segments.iter().find(|it| it.number == part.segment).map(|it| (it.len, it.crc))
    }

    pub fn ends_with_whole_line(&self) -> bool {
        self.appended.is_some() || self.settled() == self.parts.end()
    }
}

impl RawLog {
    pub(super) fn tracked(&self) -> Arc<Mutex<Tracked>> {
        if self.is_passing {
            return Arc::default();
        }
        let recent = self.store.extension::<Recent>();
        let mut recent = recent.0.lock();
        let found = recent.iter().rposition(|(name, _)| *name == self.name);
        let entry =
            found.map_or_else(|| (self.name.clone(), Arc::default()), |at| recent.remove(at));
        if recent.len() == MAX_TRACKED {
            recent.remove(0);
        }
        recent.push_mut(entry).1.clone()
    }

    pub(super) fn forget(&self) {
        *self.tracked().lock() = Tracked::default();
    }

    /// The log's state between two commits, for a reader. It takes the lock only if commits
    /// interrupt two attempts.
    ///
    /// `scan_folder` also looks for segments that the segment list lacks.
    pub(super) fn pin(&self, scan_folder: bool) -> Result<LogState> {
        if let Some(state) = self.try_pin(scan_folder)? {
            return Ok(state);
        }
        if let Some(state) = self.try_pin(scan_folder)? {
            return Ok(state);
        }
        let _still = self.store.hold_still()?;
        self.state(&self.store.before_reading_log(Some(&self.name))?, scan_folder, None)
    }

    fn try_pin(&self, scan_folder: bool) -> Result<Option<LogState>> {
        let before = self.store.before_reading_log(Some(&self.name))?;
        let state = self.state(&before, scan_folder, None)?;
        // Appended lines tie the file to the checksum only within one epoch. After a rewrite, the
        // new file's checksum could pass for the old one's.
        let is_same_epoch =
            || self.store.published_to().is_some_and(|now| now.salt == before.position.salt);
        if state.untouched && (before.appended.is_none() || is_same_epoch()) {
            return Ok(Some(state));
        }
        let after = self.store.moment(Some(&self.name))?;
        let is_calm = (before.position.salt, before.appended, before.unfinished_from)
            == (after.position.salt, after.appended, after.unfinished_from);
        let inode = |file: Option<Signature>| file.map(|file| file.inode);
        Ok((is_calm && inode(self.signature()?) == inode(state.signature)).then_some(state))
    }

    /// As `pin`, but it first takes in outside changes if it may write. The index can then be
    /// saved, and need not be rebuilt by each process.
    pub(super) fn pin_for_index(&self, scan_folder: bool) -> Result<LogState> {
        let state = self.pin(scan_folder)?;
        let worth_it =
            if self.is_passing { PASSING_BYTES } else { self.store.disk().sizes().unindexed };
        let is_small = state.parts.all().map(|part| part.len).sum::<u64>() < worth_it;
        if self.spec.id.is_none() || state.untouched || is_small || state.parts.unpacked().is_some()
        {
            return Ok(state);
        }
        let Some(engine) = self.store.engine() else { return Ok(state) };
        let locked = engine.wait_once(REFRESH_PATIENCE, |left| self.store.lock_for_upkeep(left));
        let reconciled = locked.and_then(|(mut locked, _)| {
            // The file may have been made, in another spelling, or packed since the name was resolved.
            match self.store.resolve(&self.name)?.name == self.name
                && self.find_archive()?.is_none()
            {
                true => self.reconcile(&mut locked, false),
                false => Err(changed_under_read((*self.path).clone())),
            }
        });
        // If that failed for any reason, an index in memory still gives the right answers.
        reconciled.or_else(|_| self.pin(scan_folder))
    }

    pub(super) fn signature(&self) -> Result<Option<Signature>> {
        Ok(self.store.disk().stat_if_present(&self.path)?.map(|stat| stat.signature))
    }

    /// Looks at the files. While they are as this handle last found them it costs one `stat`, or
    /// none if the active file's signature is `known`.
    pub(super) fn state(
        &self,
        moment: &Moment,
        scan_folder: bool,
        known: Option<Signature>,
    ) -> Result<LogState> {
        let tracked = self.tracked();
        let mut tracked = tracked.lock();
        let key = (moment.position.salt, moment.appended.is_some());
        let scan_folder = scan_folder && self.spec.segment_bytes.is_some();
        if let Some(loaded) =
            tracked.loaded.as_ref().filter(|it| !scan_folder && (it.salt, it.had_appends) == key)
        {
            let signature = if known.is_some() { known } else { self.signature()? };
            let state = loaded.with_active(signature, moment);
            if state.untouched {
                return Ok(state);
            }
        }
        tracked.last_fetch = None;
        let loaded = tracked.loaded.insert(self.load(moment, scan_folder)?);
        let plain = loaded.with_active(loaded.state.signature, moment);
        let state = self.with_archive(plain, tracked.unpacked.take(), OnDamage::Refuse);
        tracked.unpacked = state.as_ref().ok().and_then(|it| it.parts.unpacked().cloned());
        if state.is_err() || tracked.unpacked.is_some() {
            tracked.loaded = None;
        }
        state
    }

    /// The log without its archive.
    pub(super) fn plain_state(&self, moment: &Moment) -> Result<LogState> {
        self.load(moment, true).map(|loaded| loaded.with_active(loaded.state.signature, moment))
    }

    fn load(&self, moment: &Moment, scan_folder: bool) -> Result<Loaded> {
        let file = self.open_file(&self.path)?;
        let stat =
            file.as_ref().map(|file| file.stat().or_cannot("read", &self.path)).transpose()?;
        let signature = stat.map(|stat| stat.signature);
        let fragment_start = match (&file, signature) {
            (Some(file), Some(found)) => {
                fragment_in(&**file, found.len).or_cannot("read", &self.path)?
            }
            _ => None,
        };
        let (list, list_damage) = self.load_segment_list()?;
        let checksum = LogChecksum::load(self.store.folder(), &self.name)?.filter(|checksum| {
            (checksum.generation, checksum.segment) == (list.generation, list.next_segment)
        });

        let mut consistent = list_damage.is_none();
        let mut sealed = Vec::new();
        if self.spec.segment_bytes.is_some() {
            let mut numbers: Vec<u32> = list.segments.iter().map(|known| known.number).collect();
            // A missing active file never matches the checksum, since an interrupted seal may have
            // renamed it to a segment.
            let as_marked = signature.is_some()
                && checksum
                    .as_ref()
                    .is_some_and(|it| it.signature == signature || moment.appended.is_some());
            if scan_folder || !as_marked {
                let never_had_file = checksum.as_ref().is_none_or(|it| it.signature.is_none());
                let is_new =
                    !scan_folder && signature.is_none() && list.generation == 0 && never_had_file;
                numbers.extend(self.segments_as_listed(moment.position.salt, is_new)?);
                numbers.sort_unstable();
                numbers.dedup();
            }
            for segment in numbers {
                let found = self.store.disk().stat_if_present(&self.segment_path(segment))?;
                // A seal that is under way may have renamed the open active file to this segment.
                // It must not be read twice.
                let found = found.filter(|found| {
                    Some(found.signature.inode) != signature.map(|active| active.inode)
                });
                let known = list.segments.binary_search_by_key(&segment, |known| known.number);
                let known = known
                    .ok()
                    .map(|at| &list.segments[at])
                    .filter(|known| found.is_some_and(|found| known.looks_like(&found.signature)));
                consistent &= known.is_some();
                let clean = known.is_some_and(|known| known.clean);
                sealed.extend(found.map(|found| Part {
                    segment,
                    len: found.signature.len,
                    clean,
                    inode: Some(found.signature.inode),
                }));
            }
        }
        let segment = list.next_segment.max(sealed.last().map_or(0, |last| last.segment + 1));
        let state = LogState {
            parts: Parts::new(
                sealed.into(),
                Part { segment, len: 0, clean: false, inode: None },
                file,
            ),
            signature,
            list: list.into(),
            list_damage: list_damage.map(Arc::new),
            checksum: checksum.filter(|checksum| checksum.segment == segment).map(Arc::new),
            appended: None,
            fragment_start,
            untouched: false,
        };
        Ok(Loaded {
            salt: moment.position.salt,
            had_appends: moment.appended.is_some(),
            state,
            consistent,
        })
    }
}

fn fragment_in(file: &dyn File, len: u64) -> std::io::Result<Option<u64>> {
    let tail = Tail::of(file, len)?;
    // A writer may have cut the fragment off just now.
    let start = tail.fragment_start.min(file.stat()?.signature.len);
    Ok((start < len).then_some(start))
}

impl Loaded {
    fn with_active(&self, signature: Option<Signature>, moment: &Moment) -> LogState {
        let mut state = LogState { signature, appended: moment.appended, ..self.state.clone() };
        let same_file = signature.map(|it| it.inode) == self.state.signature.map(|it| it.inode);
        let accounts_for_file = |checksum: &LogChecksum| match (moment.appended, signature) {
            (Some(appended), Some(file)) => {
                appended.matches(&file) && appended.start == checksum.len
            }
            (Some(_), None) => false,
            (None, _) => {
                checksum.signature == signature && (signature.is_some() || checksum.len == 0)
            }
        };
        state.untouched = self.consistent
            && same_file
            && state
                .checksum
                .as_deref()
                .is_some_and(|checksum| !checksum.cut_short && accounts_for_file(checksum));
        state.fragment_start.take_if(|_| signature != self.state.signature);
        let len = signature.map_or(0, |file| file.len);
        state.parts.active.len = moment.unfinished_from.map_or(len, |start| start.min(len));
        state.parts.active.clean = state.valid_checksum().is_some_and(|checksum| checksum.clean)
            && state.ends_with_whole_line();
        state
    }
}

/// Saves the indexes after a checkpoint, which has made more of each log durable and so fit to
/// index on disk.
pub(super) fn save_indexes(store: &Store) {
    let names: Vec<_> =
        store.extension::<Recent>().0.lock().iter().map(|it| it.0.clone()).collect();
    for log in names.into_iter().map(|name| RawLog::new(store, name)) {
        let saved = log
            .pin(false)
            .and_then(|state| if state.untouched { log.index(&state).map(drop) } else { Ok(()) });
        if let Some(error) = saved.err().filter(|error| error.code() == Code::Io) {
            store.warn(error.into());
        }
    }
}
