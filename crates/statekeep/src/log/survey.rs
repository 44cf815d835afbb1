//! Finding a log's files, and telling whether they are as statekeep left them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::RawLog;
use super::index::Index;
use super::ledger::Ledger;
use super::parts::{Part, Parts, Place, parse_segment_name};
use crate::disk::{File, Signature, parent_of};
use crate::engine::{Appended, LogMark, Moment};
use crate::error::{Code, IoContext, Result};
use crate::journal::Position;
use crate::jsonl::Tail;
use crate::name::FileName;
use crate::store::Store;
use crate::sync::Mutex;
use crate::warning::Warning;

/// Each holds a few files open, and a store may have tens of thousands of logs.
const MAX_TRACKED: usize = 12;
/// A reader that finds the lock busy for longer builds an index of its own.
const REFRESH_PATIENCE: Duration = Duration::from_millis(200);

/// What a handle remembers of the logs that it used most recently, the newest last.
#[derive(Default)]
struct Recent(Mutex<Vec<(FileName, Arc<Mutex<Tracked>>)>>);

#[derive(Default)]
pub(super) struct Tracked {
    loaded: Option<Loaded>,
    pub index: Option<Arc<Mutex<Index>>>,
    /// The log as the last fetch found it, which `index` covers, and the commits before that.
    pub fetched_from: Option<(Survey, Option<Position>)>,
}

/// What was read from `.statekeep`. Only a checkpoint or a log's first append after one changes it.
struct Loaded {
    salt: u64,
    had_appends: bool,
    survey: Survey,
    /// The mark belongs to the ledger, and the sealed segments are the ledger's.
    consistent: bool,
}

/// A log at one moment.
#[derive(Clone)]
pub(super) struct Survey {
    pub parts: Parts,
    pub signature: Option<Signature>,
    pub ledger: Arc<Ledger>,
    pub ledger_damage: Option<Arc<Warning>>,
    /// The mark, if it is about the active file.
    pub mark: Option<Arc<LogMark>>,
    pub appended: Option<Appended>,
    /// Where a torn last line began. The next writer puts its records in that line's place.
    pub fragment_start: Option<u64>,
    /// No other program has touched the files since the mark was made.
    pub untouched: bool,
}

impl Survey {
    /// The mark, if it and the journal account for the files.
    pub fn standing(&self) -> Option<&LogMark> {
        self.mark.as_deref().filter(|_| self.untouched)
    }

    /// Up to here the log is durable in its own files.
    pub fn settled(&self) -> Place {
        Place::new(self.parts.active.segment, self.standing().map_or(0, |mark| mark.len))
    }

    pub fn ends_with_whole_line(&self) -> bool {
        self.appended.is_some() || self.settled() == self.parts.end()
    }
}

/// The sealed segments of one folder's logs, which only a checkpoint or an outsider changes.
#[derive(Default)]
struct LastListing(Mutex<Option<(u64, PathBuf, Vec<String>)>>);

impl RawLog {
    pub(super) fn tracked(&self) -> Arc<Mutex<Tracked>> {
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

    /// The log between two commits, for a reader. This takes the lock only if a commit intrudes.
    ///
    /// `list` also looks for segments that the ledger lacks.
    pub(super) fn pin(&self, list: bool) -> Result<Survey> {
        if let Some(survey) = self.try_pin(list)? {
            return Ok(survey);
        }
        if let Some(survey) = self.try_pin(list)? {
            return Ok(survey);
        }
        let _still = self.store.hold_still()?;
        self.survey(&self.store.before_reading_log(Some(&self.name))?, list, None)
    }

    fn try_pin(&self, list: bool) -> Result<Option<Survey>> {
        let before = self.store.before_reading_log(Some(&self.name))?;
        let survey = self.survey(&before, list, None)?;
        if survey.untouched {
            return Ok(Some(survey));
        }
        let after = self.store.moment(Some(&self.name))?;
        let is_calm = (before.position.salt, before.appended, before.unfinished_from)
            == (after.position.salt, after.appended, after.unfinished_from);
        let inode = |file: Option<Signature>| file.map(|file| file.inode);
        Ok((is_calm && inode(self.signature()?) == inode(survey.signature)).then_some(survey))
    }

    /// As `pin`, first taking in outside changes where that is allowed, so that the index lasts.
    pub(super) fn pin_for_index(&self, list: bool) -> Result<Survey> {
        let survey = self.pin(list)?;
        let is_small = survey.parts.all().map(|part| part.len).sum::<u64>()
            < self.store.disk().sizes().unindexed;
        if self.spec.id.is_none() || survey.untouched || is_small {
            return Ok(survey);
        }
        let adopted = (self.store.lock_for_upkeep(REFRESH_PATIENCE))
            .and_then(|(mut locked, _)| self.adopt(&mut locked, false));
        // Whatever stood in the way, an index of our own still gives the right answers.
        adopted.or_else(|_| self.pin(list))
    }

    pub(super) fn signature(&self) -> Result<Option<Signature>> {
        Ok(self.store.disk().stat_if_present(&self.path)?.map(|stat| stat.signature))
    }

    /// Looks at the files. While they are as this handle last found them it costs one `stat`, or
    /// none if the active file's signature is `known`.
    pub(super) fn survey(
        &self,
        moment: &Moment,
        list: bool,
        known: Option<Signature>,
    ) -> Result<Survey> {
        let tracked = self.tracked();
        let mut tracked = tracked.lock();
        let key = (moment.position.salt, moment.appended.is_some());
        let list = list && self.spec.segment_bytes.is_some();
        if let Some(loaded) =
            tracked.loaded.as_ref().filter(|it| !list && (it.salt, it.had_appends) == key)
        {
            let signature = if known.is_some() { known } else { self.signature()? };
            let survey = loaded.with_active(signature, moment);
            if survey.untouched {
                return Ok(survey);
            }
        }
        tracked.fetched_from = None;
        let loaded = tracked.loaded.insert(self.load(moment, list)?);
        Ok(loaded.with_active(loaded.survey.signature, moment))
    }

    fn load(&self, moment: &Moment, list: bool) -> Result<Loaded> {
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
        let (ledger, ledger_damage) = self.load_ledger()?;
        let mark = LogMark::load(self.store.folder(), &self.name)?.filter(|mark| ledger.owns(mark));

        let mut consistent = ledger_damage.is_none();
        let mut sealed = Vec::new();
        if self.spec.segment_bytes.is_some() {
            let mut numbers: Vec<u32> = ledger.segments.iter().map(|known| known.number).collect();
            // A missing file proves nothing: a seal that was cut may have renamed it.
            let as_marked = signature.is_some()
                && mark
                    .as_ref()
                    .is_some_and(|it| it.signature == signature || moment.appended.is_some());
            if list || !as_marked {
                let never_had_file = mark.as_ref().is_none_or(|it| it.signature.is_none());
                let is_new =
                    !list && signature.is_none() && ledger.generation == 0 && never_had_file;
                numbers.extend(self.segments_on_disk(is_new.then_some(moment.position.salt))?);
                numbers.sort_unstable();
                numbers.dedup();
            }
            for segment in numbers {
                let found = self.store.disk().stat_if_present(&self.segment_path(segment))?;
                // A seal that is under way has given the file that we hold its new name.
                let found = found.filter(|found| {
                    cfg!(windows)
                        || Some(found.signature.inode) != signature.map(|active| active.inode)
                });
                let known = ledger.segments.binary_search_by_key(&segment, |known| known.number);
                let known = known
                    .ok()
                    .map(|at| &ledger.segments[at])
                    .filter(|known| found.is_some_and(|found| known.looks_like(&found.signature)));
                consistent &= known.is_some();
                let clean = known.is_some_and(|known| known.clean);
                sealed.extend(found.map(|found| Part { segment, len: found.signature.len, clean }));
            }
        }
        let segment = ledger.next_segment.max(sealed.last().map_or(0, |last| last.segment + 1));
        let survey = Survey {
            parts: Parts::new(sealed.into(), Part { segment, len: 0, clean: false }, file),
            signature,
            ledger: ledger.into(),
            ledger_damage: ledger_damage.map(Arc::new),
            mark: mark.filter(|mark| mark.segment == segment).map(Arc::new),
            appended: None,
            fragment_start,
            untouched: false,
        };
        Ok(Loaded {
            salt: moment.position.salt,
            had_appends: moment.appended.is_some(),
            survey,
            consistent,
        })
    }

    /// With `salt`, a listing from the same epoch will do, so that making many logs stays linear.
    pub(super) fn segments_on_disk(&self, salt: Option<u64>) -> Result<Vec<u32>> {
        let folder = parent_of(&self.path);
        let last = self.store.extension::<LastListing>();
        let mut last = last.0.lock();
        let names = match last.take().filter(|it| Some(it.0) == salt && it.1 == folder) {
            Some((.., names)) => names,
            None => segment_names(&self.store, folder)?,
        };
        let stem = self.name.stem().rsplit('/').next().unwrap_or_default();
        let numbers = (names.iter().filter_map(|name| parse_segment_name(name)))
            .filter_map(|(owner, number)| (owner == stem).then_some(number))
            .collect();
        *last = salt.map(|salt| (salt, folder.to_owned(), names));
        Ok(numbers)
    }
}

fn fragment_in(file: &dyn File, len: u64) -> std::io::Result<Option<u64>> {
    let tail = Tail::of(file, len)?;
    // A writer may have cut the fragment off just now.
    let start = tail.fragment_start.min(file.stat()?.signature.len);
    Ok((start < len).then_some(start))
}

fn segment_names(store: &Store, folder: &Path) -> Result<Vec<String>> {
    let listed = store.disk().list(folder).if_present("list the folder", folder)?;
    let names = listed.into_iter().flatten().filter_map(|(name, _)| name.into_string().ok());
    Ok(names.filter(|name| parse_segment_name(name).is_some()).collect())
}

impl Loaded {
    fn with_active(&self, signature: Option<Signature>, moment: &Moment) -> Survey {
        let mut survey = Survey { signature, appended: moment.appended, ..self.survey.clone() };
        let same_file = signature.map(|it| it.inode) == self.survey.signature.map(|it| it.inode);
        let accounts_for_file = |mark: &LogMark| match (moment.appended, signature) {
            (Some(appended), Some(file)) => appended.matches(&file) && appended.start == mark.len,
            (Some(_), None) => false,
            (None, _) => mark.signature == signature && (signature.is_some() || mark.len == 0),
        };
        survey.untouched = self.consistent
            && same_file
            && survey
                .mark
                .as_deref()
                .is_some_and(|mark| !mark.cut_short && accounts_for_file(mark));
        survey.fragment_start.take_if(|_| signature != self.survey.signature);
        let len = signature.map_or(0, |file| file.len);
        survey.parts.active.len = moment.unfinished_from.map_or(len, |start| start.min(len));
        survey.parts.active.clean =
            survey.standing().is_some_and(|mark| mark.clean) && survey.ends_with_whole_line();
        survey
    }
}

/// Writes out the indexes that a checkpoint has let grow.
pub(super) fn save_indexes(store: &Store) {
    let names: Vec<_> =
        store.extension::<Recent>().0.lock().iter().map(|it| it.0.clone()).collect();
    for log in names.into_iter().map(|name| RawLog::new(store, name)) {
        let saved = log.pin(false).and_then(|survey| {
            if survey.untouched { log.index(&survey).map(drop) } else { Ok(()) }
        });
        if let Some(error) = saved.err().filter(|error| error.code() == Code::Io) {
            store.warn(error.into());
        }
    }
}
