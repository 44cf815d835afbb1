//! Taking in what others have published: fetch, merge, and commit all of it at once.
//!
//! A document, log or file that cannot be taken in keeps its old base. It is then neither changed
//! nor sent, and the next sync tries again.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::base::{Base, Changes, Position, Shared};
use super::names::{Kind, LogFiles, Spellings, check_place, is_local, item_name, item_of};
use super::outcome::{Outcome, Target, Workshop};
use super::outline::MAX_TEXT_BYTES;
use super::source::{Measure, Source, measure};
use super::{Versions, check_removals, logs, make_durable, wholes};
use crate::document::Handle;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{File, Open};
use crate::store::{Plan, Store};
use crate::transfer::replication::Skipped;
use crate::warning::Warning;

/// From [`Intake::new`], through [`Intake::expect`] and [`Intake::write`], to [`Intake::commit`].
pub struct Intake {
    store: Store,
    items: BTreeMap<FileName, Item>,
    /// Each file to fetch, with its item and version.
    wanted: Vec<(FileName, FileName, u64)>,
    /// Where each of those starts in the scratch file.
    starts: Vec<u64>,
    scratch: Option<Arc<dyn File>>,
    scratch_len: u64,
    taken: Taken,
}

/// A published file.
pub struct Offer {
    /// Its size.
    pub len: u64,
    /// Its permission bits.
    pub mode: u32,
    /// When it was last changed.
    pub modified_ns: i64,
}

/// What an intake did.
#[derive(Default)]
pub struct Taken {
    /// How many documents, logs and files it changed.
    pub received: u64,
    /// How many conflicts it added.
    pub conflicts: u64,
    /// What could not be taken in.
    pub skipped: Vec<Skipped>,
    /// What else a person should know.
    pub notices: Vec<Warning>,
}

/// A document, log or plain file that others have changed.
pub(super) struct Item {
    pub name: FileName,
    pub kind: Kind,
    /// Its files in the base.
    pub shared: Vec<FileName>,
    /// Those in the point. They are boxed, since even a map of one has room for eleven.
    pub theirs: BTreeMap<FileName, Box<Arrival>>,
    /// Sealed segments that are here and that nobody else has changed, which those two leave out.
    pub left_alone: Vec<FileName>,
    /// What the base is to say of its files.
    changes: Changes,
}

pub(super) struct Arrival {
    pub version: u64,
    pub target: Target,
    pub measure: Measure,
}

impl Intake {
    /// Finds what differs from the base. Fails with `held` or `archived` if anything does.
    pub fn new(base: &Base, published: &Versions, stays: &dyn Fn(&Path) -> bool) -> Result<Intake> {
        let (store, contents) = (base.store.clone(), base.store.contents());
        let (items, wanted, starts, scratch, scratch_len, taken) = Default::default();
        let mut intake = Intake { store, items, wanted, starts, scratch, scratch_len, taken };
        for file in base.behind(published).filter(|file| !is_local(&contents, file)) {
            let found =
                item_of(&contents, file).and_then(|found| match stays(Path::new(file)) {
                    true => Err(Error::invalid("this is a database or a backup here")
                        .with_hint("rename it")),
                    false => Ok(found),
                });
            match found {
                Ok((name, kind)) => {
                    intake.items.insert(name.clone(), Item::new(name, kind));
                }
                Err(error) => intake.taken.skipped.push(Skipped::of(file, &error)),
            }
        }
        if intake.items.is_empty() {
            return Ok(intake);
        }
        base.store.check_takes_writes()?;
        let (mut spellings, mut log_files) = (None, LogFiles::default());
        for (name, mut item) in std::mem::take(&mut intake.items) {
            let mut examine = || -> Result<_> {
                let theirs = item.find_files(base, published, &mut log_files)?;
                for (file, _) in theirs.iter().filter(|it| !base.files.contains_key(it.0.as_str()))
                {
                    let spellings = spellings.get_or_insert_with(|| {
                        Spellings::of(base.names().filter(|it| published.contains_key(*it)))
                    });
                    intake.taken.notices.extend(spellings.admit(&base.store, file)?);
                }
                Ok(theirs)
            };
            match examine() {
                Ok(theirs) => {
                    intake.wanted.extend(theirs.into_iter().map(|it| (it.0, name.clone(), it.1)));
                    intake.items.insert(name, item);
                }
                Err(error) => intake.skip(&name, error)?,
            }
        }
        intake.scratch =
            (!intake.wanted.is_empty()).then(|| base.scratch()).transpose()?.map(Into::into);
        Ok(intake)
    }

    /// The files to fetch. From here on each is known by its index.
    pub fn wanted(&self) -> Vec<String> {
        self.wanted.iter().map(|(file, ..)| file.to_string()).collect()
    }

    /// Makes room for the next of those files. Each piece is a place, a length and what
    /// `is_right` needs. It gives back the pieces that the store does not have already.
    pub fn expect<P>(
        &mut self,
        offer: Offer,
        pieces: impl Iterator<Item = (u64, u32, P)>,
        is_right: impl Fn(&P, &[u8]) -> bool,
    ) -> Result<Vec<P>> {
        let (index, start) = (self.starts.len(), self.scratch_len);
        let ((file, name, version), Some(scratch)) = (self.wanted[index].clone(), &self.scratch)
        else {
            return Ok(Vec::new());
        };
        self.scratch_len = start.saturating_add(offer.len);
        self.starts.push(start);
        let source = Source::of_file(scratch.clone(), start..self.scratch_len);
        let target = Target { source, mode: offer.mode, modified_ns: Some(offer.modified_ns) };
        let arrival =
            Arrival { version, target, measure: Measure { digest: 0, len: 0, start: None } };
        self.items
            .entry(name.clone())
            .and_modify(|item| drop(item.theirs.insert(file.clone(), arrival.into())));
        // A new segment was the active file until it was sealed.
        let open =
            |name| self.store.disk().open_regular(&self.store.folder().file(name), Open::Read);
        let here = [&file, &name].into_iter().find_map(|name| open(name).ok().flatten());
        let (mut missing, mut bytes) = (Vec::new(), Vec::new());
        for (at, len, piece) in pieces {
            let is_here =
                here.as_ref().filter(|_| len as u64 <= MAX_TEXT_BYTES).is_some_and(|here| {
                    bytes.resize(len as usize, 0);
                    here.read_at(&mut bytes, at).is_ok_and(|read| is_right(&piece, &bytes[..read]))
                });
            if is_here { self.write(index, at, &bytes)? } else { missing.push(piece) }
        }
        Ok(missing)
    }

    /// Takes bytes of a file that is expected. Several threads may call this at once.
    pub fn write(&self, index: usize, at: u64, bytes: &[u8]) -> Result<()> {
        let write =
            |file: &Arc<dyn File>| file.write_at(bytes, self.starts[index].saturating_add(at));
        self.scratch.iter().try_for_each(write).or_cannot("write", &self.store.own_dir())
    }

    /// Gives up a file that cannot be fetched.
    pub fn refuse(&mut self, index: usize, error: Error) -> Result<()> {
        let name = self.wanted[index].1.clone();
        if self.items.contains_key(&name) { self.skip(&name, error) } else { Ok(()) }
    }

    /// Durably merges all that has arrived, and moves the base to `position` in the same commit.
    pub fn commit(
        mut self,
        base: &mut Base,
        position: Position,
        may_remove: bool,
    ) -> Result<Taken> {
        for name in Vec::from_iter(self.items.keys().cloned()) {
            let examined = self.items.get_mut(&name).map_or(Ok(()), |item| item.examine(base));
            examined.or_else(|error| self.skip(&name, error))?;
        }
        if !may_remove {
            self.check_removals(base)?;
        }
        while !self.items.is_empty() {
            let Err(error) = self.apply(base, &position) else { return Ok(self.taken) };
            // The commit has applied nothing, and may do without the item that it names.
            let file =
                error.path().and_then(|path| crate::store::name_under(self.store.dir(), path));
            let name = file.and_then(|file| item_of(&self.store.contents(), file.as_str()).ok());
            match name.filter(|(name, _)| self.items.contains_key(name)) {
                Some((name, _)) => self.skip(&name, error)?,
                None => return Err(error),
            }
        }
        base.move_to(position).map(|()| self.taken)
    }

    /// A file that arrives under another name is not removed.
    fn check_removals(&self, base: &Base) -> Result<()> {
        let arrivals = self.items.values().flat_map(|item| item.theirs.values());
        let arrived: HashSet<_> = arrivals.map(|arrival| arrival.measure.digest).collect();
        let is_lost = |name: &FileName| {
            let shared = base.files.get(name.as_str());
            shared.is_some_and(|shared| !arrived.contains(&shared.digest))
                && self.store.disk().stat(&self.store.folder().file(name)).is_ok()
        };
        let removed = self.items.values().filter(|item| {
            item.left_alone.is_empty()
                && item.theirs.values().all(|arrival| arrival.measure.len == 0)
                && item.shared.iter().any(is_lost)
        });
        check_removals(removed.count(), || base.count_items(), "on this machine")
    }

    fn apply(&mut self, base: &mut Base, position: &Position) -> Result<()> {
        let (store, mut workshop, mut outcomes) =
            (self.store.clone(), Workshop::default(), Vec::new());
        for name in Vec::from_iter(self.items.keys().cloned()) {
            match self.items.get_mut(&name).map(|item| item.decide(base, &mut workshop)) {
                Some(Ok(outcome)) => outcomes.push(outcome),
                Some(Err(error)) => self.skip(&name, error)?,
                None => {}
            }
        }
        if self.items.is_empty() {
            return base.move_to(position.clone());
        }
        let changes = |items: &BTreeMap<_, Item>| {
            Changes::from_iter(items.values().flat_map(|it| it.changes.clone()))
        };
        let staying = outcomes.iter().flatten().flat_map(Outcome::unchanged_files);
        make_durable(&store, &Vec::from_iter(staying.cloned()))?;
        let mut extent = base.record(&changes(&self.items))?;

        let (mut locked, mut plan) = (store.lock_for_writing()?, Plan::default());
        workshop.log_files = LogFiles::default();
        let (mut is_recorded, mut is_rewriting) = (true, false);
        for (item, outcome) in self.items.values_mut().zip(&mut outcomes) {
            let path = store.folder().file(&item.name);
            let mut check = || -> Result<()> {
                check_place(&store, &item.name, false)?;
                if outcome
                    .as_ref()
                    .map_or(Ok(true), |it| it.is_current(&store, item, &mut workshop))?
                {
                    return Ok(());
                }
                // An app that writes all the time must not keep the others' changes out.
                is_recorded &= store.contents().document(&item.name).local.is_empty();
                item.decide(base, &mut workshop).map(|again| *outcome = again)
            };
            check().map_err(|error| error.with_path(path))?;
            is_rewriting |= outcome.as_ref().is_some_and(|outcome| outcome.rewrites(item));
        }
        if !is_recorded {
            extent = base.record(&changes(&self.items))?;
        }
        if is_rewriting {
            locked.checkpoint()?;
        }
        let (mut planned, mut notices, mut received) = (Vec::new(), Vec::new(), 0);
        for (item, outcome) in self.items.values().zip(outcomes) {
            let Some(outcome) = outcome else { continue };
            received += u64::from(outcome.changes_files());
            notices.extend(outcome.conflicts.iter().map(|conflict| conflict.warning(&store)));
            planned.push(outcome.plan(&mut locked, item, &mut plan)?);
        }
        base.commit(&mut locked, &mut plan, position.clone(), (extent, changes(&self.items)))?;
        planned.into_iter().for_each(|planned| planned.finish(&store));
        (self.taken.received, self.taken.conflicts) = (received, notices.len() as u64);
        self.taken.notices.extend(notices);
        Ok(())
    }

    /// Only an error that concerns the whole store is passed on.
    fn skip(&mut self, name: &FileName, error: Error) -> Result<()> {
        if !error.is_about_one_file() && !matches!(error.code(), Code::TooNew | Code::Exists) {
            return Err(error);
        }
        self.items.remove(name);
        self.taken.skipped.push(Skipped::of(name.as_str(), &error));
        Ok(())
    }
}

impl Base {
    pub(super) fn count_items(&self) -> usize {
        let contents = self.store.contents();
        BTreeSet::from_iter(self.names().map(|file| item_name(&contents, file))).len()
    }
}

/// The entries that are files of this item. They all start as its name does, less its ending.
pub(super) fn files_in<'a, V>(
    store: &Store,
    all: &'a BTreeMap<String, V>,
    (name, kind): (&FileName, Kind),
) -> Vec<(FileName, &'a V)> {
    let (contents, start) = (store.contents(), format!("{}.", name.stem()));
    let files: Vec<_> = match kind {
        Kind::Log => {
            let near = all.range(start.clone()..).take_while(|(file, _)| file.starts_with(&start));
            near.filter(|(file, _)| item_name(&contents, file) == name.as_str()).collect()
        }
        Kind::Document | Kind::Plain => all.get_key_value(name.as_str()).into_iter().collect(),
    };
    files.into_iter().filter_map(|(file, it)| Some((FileName::plain(file).ok()?, it))).collect()
}

impl Item {
    fn new(name: FileName, kind: Kind) -> Item {
        let (shared, theirs, left_alone, changes) = Default::default();
        Item { name, kind, shared, theirs, left_alone, changes }
    }

    /// Gives the files to fetch, with their versions.
    fn find_files(
        &mut self,
        base: &Base,
        published: &Versions,
        log_files: &mut LogFiles,
    ) -> Result<Vec<(FileName, u64)>> {
        let (store, key) = (&base.store, (&self.name, self.kind));
        let (shared, theirs) = (files_in(store, &base.files, key), files_in(store, published, key));
        if store.ignores_case()
            && check_place(store, &self.name, false).is_err()
            && check_place(store, &self.name, true).is_ok()
        {
            // A folder whose name has changed case is left empty, in its old spelling.
            for (end, _) in self.name.as_str().rmatch_indices('/') {
                let _ = store.disk().remove_dir(&store.dir().join(&self.name.as_str()[..end]));
            }
        }
        let others = theirs.iter().map(|it| &it.0).chain(shared.iter().map(|it| &it.0));
        BTreeSet::from_iter(others.chain([&self.name]))
            .iter()
            .try_for_each(|it| check_place(store, it, false))?;
        if self.kind != Kind::Log {
            // A folder whose files were all removed may be in the way.
            let _ = store.disk().remove_dir(&store.folder().file(&self.name));
        } else {
            store.unpack_if_mixed(&self.name, &log_files.of(store, &self.name)?)?;
        }
        for (file, shared) in shared {
            let is_sealed = file != self.name && !store.contents().is_archive(&file);
            let is_same = is_sealed
                && published.get(file.as_str()) == Some(&shared.version)
                && store.disk().stat_if_present(&store.folder().file(&file))?.is_some();
            if is_same { &mut self.left_alone } else { &mut self.shared }.push(file);
        }
        let fetched = theirs.into_iter().filter(|(file, _)| !self.left_alone.contains(file));
        Ok(fetched.map(|(file, version)| (file, *version)).collect())
    }

    /// Checks and outlines what has arrived.
    fn examine(&mut self, base: &mut Base) -> Result<()> {
        let store = base.store.clone();
        for (file, arrival) in &mut self.theirs {
            let (path, source) = (store.folder().file(file), &arrival.target.source);
            let old = base.files.get(file.as_str());
            arrival.measure = measure(source.reader(), old.map_or(0, |it| it.len), &path)?;
            let (Measure { digest, len, .. }, version) = (arrival.measure, arrival.version);
            if let Some(old) = old.filter(|old| old.digest == digest) {
                self.changes.push((file.to_string(), Some(Shared { version, ..old.clone() })));
                continue;
            }
            let outline = match self.kind {
                Kind::Log => {
                    base.outline_log((&self.name, file), source.reader(), arrival.measure)?.0
                }
                Kind::Plain if len > MAX_TEXT_BYTES => Vec::new(),
                Kind::Plain => base.outline_text(&source.bytes(&path)?, None)?,
                Kind::Document => {
                    let handle = Handle::new(&store, file.clone(), file.as_str())?;
                    let bytes = wholes::document_bytes(source, &path)?;
                    let value = handle.value_of(&bytes).map_err(|error| {
                        error.with_hint(
                            "the remote's version has this fault; mend it where it came from",
                        )
                    })?;
                    handle.check_is_not_newer(&value)?;
                    base.outline_text(&bytes, Some(&value))?
                }
            };
            let shared = Shared { version, digest, len, respelled: None, outline };
            self.changes.push((file.to_string(), Some(shared)));
        }
        let removed = self.shared.iter().filter(|file| !self.theirs.contains_key(*file));
        self.changes.extend(removed.map(|file| (file.to_string(), None)));
        Ok(())
    }

    /// `None` if their files hold what they did when they were last shared.
    fn decide(&mut self, base: &Base, workshop: &mut Workshop) -> Result<Option<Outcome>> {
        let is_as_shared = |file: &FileName, arrival: &Arrival| {
            base.files.get(file.as_str()).is_some_and(|it| it.digest == arrival.measure.digest)
        };
        if self.theirs.len() == self.shared.len()
            && self.theirs.iter().all(|it| is_as_shared(it.0, it.1))
        {
            return Ok(None);
        } else if self.kind == Kind::Log {
            return logs::decide(base, self, workshop).map(Some);
        }
        let (outcome, respelled) = wholes::decide(base, self, workshop)?;
        self.changes.iter_mut().flat_map(|it| &mut it.1).for_each(|it| it.respelled = respelled);
        Ok(Some(outcome))
    }
}
