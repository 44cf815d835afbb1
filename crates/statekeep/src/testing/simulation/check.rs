//! Comparing the store with the model, once the faults have stopped.

use std::path::Path;

use super::calls::Caller;
use super::content::{self, Content, MARKER, Serial};
use super::names::{
    self, DATA, DOCUMENTS, FILES, Kind, LOGS_WITH_IDS, MIRRORED, MOUNTED, Name, SECRET, WITH_IDS,
    path_of,
};
use super::person::KEY;
use super::process::Process;
use super::world::{Commit, Operation, World};
use super::{Sighting, Simulation};
use crate::platform::disk::Case;
use crate::testing::disk::Machine;
use crate::{Result, State, Store};

/// The warnings that say that something was lost, or that someone meddled.
const ALARMS: [&str; 6] =
    ["damaged", "torn_tail", "deleted", "shortened", "altered", "needs_recovery"];

impl Simulation {
    /// Reads everything, through one of the running processes or else a new one that only inspects.
    pub fn check(&mut self, slot: Option<usize>) {
        self.calm();
        let process = slot.map(|slot| self.process(slot));
        let process = process.unwrap_or_else(|| Process::start(&self.machine));
        let heard = process.warnings().len();
        let store = if slot.is_some() { process.store() } else { process.app.inspect() }.unwrap();
        let world = observe(&store, &self.machine).unwrap();
        self.say(format_args!("check through {slot:?}: {world:?}"));
        assert!(self.model.allows(&world), "found {world:?}\nbut {:?}", self.model);
        if world.state != State::Purged {
            self.check_files(&world);
            self.check_logs(&store, &world);
            self.check_erased();
        }
        for warning in process.warnings().into_iter().skip(heard) {
            let is_in_log = warning.path.as_deref().is_some_and(is_of_log);
            assert!(
                !ALARMS.contains(&warning.code) || is_in_log && self.excuses(warning.code),
                "{warning:?}"
            );
        }
        self.model.live.retain(|live| live.looks_like(&world));
    }

    fn excuses(&self, code: &str) -> bool {
        match code {
            "damaged" | "torn_tail" => self.past.may_have_bad_lines,
            "deleted" => self.past.has_deleted_segment,
            // A failed sync can drop a line that its writer never synced, and that is reported.
            "altered" => (self.past.failures_before_their_line)
                .is_some_and(|before| self.machine.failed_syncs() > before),
            _ => false,
        }
    }

    /// Other programs see what statekeep sees, and nothing of theirs is gone.
    fn check_files(&self, world: &World) {
        for name in names::all() {
            let expected = world.get(name).cloned().map(Some);
            assert_eq!(content::plain(&self.machine, name), expected, "the file of {name}");
        }
        let secret = match world.get(SECRET) {
            Some(Content::Document(keys)) => keys.values().collect(),
            _ => Vec::new(),
        };
        // With its quotes, or a short one would turn up in a checksum now and then.
        let secrets: Vec<_> =
            secret.iter().map(|serial| format!("\"{}\"", serial.text())).collect();
        let mut kept = Vec::new();
        let files = [self.machine.files(DATA), self.machine.files(names::OUTSIDE)].concat();
        for path in &files {
            let bytes = content::unpacked(&self.machine, path);
            assert!(!secrets.iter().any(|it| contains(&bytes, it)), "a secret is in {path:?}");
            if is_of_log(path) || path.extension().is_some_and(|it| it == "bad") {
                kept.extend(bytes);
            }
        }
        let is_quarantine_full =
            files.iter().filter(|it| it.extension() == Some("bad".as_ref())).count() >= 20;
        for (log, serial) in self.past.their_lines.iter().filter(|_| !is_quarantine_full) {
            assert!(
                contains(&kept, &serial.text()),
                "{serial:?}, a person's line in {log}, is gone"
            );
        }
    }

    fn check_logs(&self, store: &Store, world: &World) {
        let caller = Caller { store, varies_case: self.machine.ignores_case() };
        for name in
            LOGS_WITH_IDS.into_iter().filter(|it| *it == WITH_IDS || world.get(it).is_some())
        {
            let log = caller.log(name).unwrap();
            for serial in (0..self.serials).map(Serial).filter(|it| it.0 % 4 == self.serials % 4) {
                let expected = world.find(name, serial).map(|at| world.records(name)[at].record());
                assert_eq!(
                    log.get(&serial.id()).unwrap(),
                    expected,
                    "{serial:?} by its id in {name}"
                );
            }
        }
        let problems = store.verify().unwrap().problems;
        assert!(problems.iter().all(|problem| self.excuses(problem.code)), "{problems:?}");
        let reports_loss = problems.iter().any(|problem| problem.code == "deleted");
        assert!(reports_loss || !self.past.must_report_loss, "a deleted segment goes unreported");
    }

    /// When a commit returns, `cat` shows it.
    pub(super) fn check_published(&mut self, commit: &Commit) {
        for operation in &commit.operations {
            let names = match *operation {
                Operation::Rename(from, to) => vec![from, to],
                Operation::Get(_) | Operation::Delete(..) => vec![],
                Operation::Copy(_, name)
                | Operation::Remove(name)
                | Operation::Set(name, _)
                | Operation::Append(name, _)
                | Operation::Put(name, _)
                | Operation::Replace(name, _) => vec![name],
            };
            for name in names {
                let found = content::plain(&self.machine, name);
                let shows = |world: &World| world.get(name).cloned().map(Some) == found;
                assert!(self.model.live.iter().any(shows), "{name} shows {found:?}");
            }
        }
        if commit
            .operations
            .iter()
            .all(|it| matches!(it, Operation::Set(..) | Operation::Append(..)))
            && commit.appends().any(|(log, _)| log == WITH_IDS)
        {
            self.past.known_segments = content::segments(&self.machine, WITH_IDS);
        }
    }

    /// Notes the records that a commit took out of every log, and checks that no copy is left.
    pub(super) fn check_erasure(&mut self, commit: &Commit, earlier: &[World]) {
        let has =
            |world: &World, record| names::LOGS.iter().any(|it| world.records(it).contains(record));
        let replaces = commit.operations.iter().any(|it| matches!(it, Operation::Replace(..)));
        let records = names::LOGS.iter().flat_map(|log| earlier[0].records(log));
        let erased: Vec<_> = records
            .filter(|record| earlier.iter().all(|world| has(world, record)))
            .filter(|record| !replaces && !self.model.live.iter().any(|world| has(world, record)))
            .collect();
        if !erased.is_empty() {
            self.past.erased.extend(erased);
            self.check_erased();
        }
    }

    fn check_erased(&self) {
        let texts = self.past.erased.iter().map(|record| format!("\"text\":\"<{record:?}>"));
        let texts: Vec<_> = texts.collect();
        for path in self.machine.files(format!("{DATA}/.statekeep")) {
            let bytes = self.machine.read(&path).unwrap();
            let left = texts.iter().find(|text| contains(&bytes, text));
            assert_eq!(left, None, "{path:?} has a copy of a deleted record");
        }
    }

    pub(super) fn check_key_is_gone(&mut self) {
        for path in self.machine.files(DATA) {
            let bytes = content::unpacked(&self.machine, &path);
            assert!(!contains(&bytes, KEY), "{path:?} holds the key after its erasure");
            self.sightings.extend(contains(&bytes, "[erased]").then_some(Sighting::KeyErased));
        }
    }

    /// A plain file is whole at every instant.
    pub(super) fn check_files_are_whole(&self) {
        for name in FILES {
            let is_whole = content::plain(&self.machine, name).is_none_or(|found| {
                matches!(found, Some(Content::File(it)) if self.past.file_contents.contains(&it))
            });
            assert!(is_whole, "{name} is not whole");
        }
    }

    /// Before any recovery, the documents that are not hot are whole.
    pub(super) fn check_whole(&self) {
        let is_whole = |name: &Name| content::plain(&self.machine, name) != Some(None);
        let may_tear =
            |name: &Name| name.ends_with("hot") || self.setting.is_mounted && *name == MOUNTED;
        let torn = DOCUMENTS.into_iter().chain([SECRET]).find(|it| !is_whole(it) && !may_tear(it));
        assert_eq!(torn, None, "a document is not whole");
        self.check_files_are_whole();
    }

    /// After a power cut now, a reader that may not write gets it right or says that it cannot,
    /// and a copy made by `cp -r` recovers as the original would.
    pub fn check_after_cut(&mut self) {
        let cut = self.machine.after_power_cut(self.random.u64(..));
        let mut model = self.model.clone();
        model.cut_power();
        let reader = Process::start(&cut);
        reader.disk.forbid_changes();
        let found = reader.app.inspect().and_then(|store| {
            // Until its recovery, a file written in place may be a mixture that nobody wrote.
            let may_be_mixed = self.setting.is_mounted && reader.has_warned("needs_recovery");
            if may_be_mixed { Ok(World::empty()) } else { observe(&store, &cut) }
        });
        if !reader.has_warned("needs_recovery") {
            let world = found.unwrap();
            assert!(model.allows(&world), "a reader found {world:?}\nbut {model:?}");
        }

        let copy = cut.copy(self.random.u64(..));
        let world = observe(&Process::start(&copy).store().unwrap(), &copy).unwrap();
        assert!(model.allows(&world), "a copy holds {world:?}\nbut {model:?}");
        let has_recovered = copy.times_reached(Case::RecoveredAlone) > 0;
        self.sightings.extend(has_recovered.then_some(Sighting::CopyRecovered));
    }
}

pub(super) fn is_of_log(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "jsonl" || it == "zst")
}

pub(super) fn contains(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

pub(super) fn observe(store: &Store, machine: &Machine) -> Result<World> {
    let mut world = World::empty();
    for entry in store.audit()? {
        world.audited +=
            usize::from(["hold", "resume", "archive", "purge"].contains(&&*entry?.action));
    }
    world.state = store.state()?.unwrap_or(State::Active);
    let caller = Caller { store, varies_case: machine.ignores_case() };
    world.contents.extend(caller.read(SECRET)?.map(|content| (SECRET, content)));
    if world.state == State::Purged {
        return check_purged(store, machine).map(|()| world);
    }
    store.snapshot(|_| {
        for name in names::all() {
            let link = if name == MIRRORED { format!("{DATA}/mirror") } else { path_of(name) };
            world.links.extend(machine.link(link).map(|_| name));
            let mut content = caller.read(name)?;
            if content.is_none() && Kind::of(name) == Kind::Log {
                content = content::plain(machine, name).map(|_| Content::Log(Vec::new()));
            }
            if world.resolve(name) == name {
                world.contents.extend(content.map(|content| (name, content)));
            } else {
                assert_eq!(content.as_ref(), world.get(name), "{name} differs from its target");
            }
        }
        Ok(())
    })?;
    Ok(world)
}

/// Once it has been opened again, a purged store holds nothing that we wrote.
fn check_purged(store: &Store, machine: &Machine) -> Result<()> {
    let Ok(_opened) = store.app().open() else { return Ok(()) };
    for path in machine.files(DATA) {
        let bytes = content::unpacked(machine, &path);
        let is_left = contains(&bytes, MARKER) || contains(&bytes, "\": \"<");
        assert!(!is_left, "{path:?} outlived the purge");
    }
    Ok(())
}
