//! Comparing the store with the model, once the faults have stopped.

use std::path::Path;

use serde_json::Value;

use super::content::{self, DATA, DOCUMENTS, LINKED, LOGS, MOUNTED, SECRET, Serial, WITH_IDS};
use super::model::World;
use super::process::{Process, read_document, read_log};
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
        assert!(self.model.live.contains(&world), "found {world:?}\nbut {:?}", self.model);
        if world.state != State::Purged {
            self.check_files(&world);
            self.check_logs(&store, &world);
        }
        for warning in process.warnings().into_iter().skip(heard) {
            let is_in_log = warning
                .path
                .as_ref()
                .is_some_and(|it| it.extension().unwrap_or_default() == "jsonl");
            assert!(
                !ALARMS.contains(&warning.code) || is_in_log && self.excuses(warning.code),
                "{warning:?}"
            );
        }
        self.model.live = vec![world];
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
        for name in DOCUMENTS {
            let expected = world.documents.get(name).cloned().map(Some);
            assert_eq!(
                content::plain_document(&self.machine, name),
                expected,
                "the file of {name}"
            );
        }
        let secret = world.documents.get(SECRET).into_iter().flat_map(|keys| keys.values());
        // With its quotes, or a short one would turn up in a checksum now and then.
        let secrets: Vec<_> = secret.map(|serial| format!("\"{}\"", serial.text())).collect();
        let mut kept = Vec::new();
        let files = self.machine.files(DATA);
        for path in &files {
            let bytes = self.machine.read(path).unwrap();
            assert!(!secrets.iter().any(|it| contains(&bytes, it)), "a secret is in {path:?}");
            if path.extension().is_some_and(|it| it == "jsonl" || it == "bad") {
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
        let log = store.log::<Value>(WITH_IDS).unwrap();
        let records = world.logs.get(WITH_IDS).cloned().unwrap_or_default();
        for serial in (0..self.serials).map(Serial).filter(|it| it.0 % 4 == self.serials % 4) {
            let expected = records.contains(&serial).then(|| serial.record());
            assert_eq!(log.get(&serial.id()).unwrap(), expected, "{serial:?}, fetched by its id");
        }
        let problems = store.verify().unwrap().problems;
        assert!(problems.iter().all(|problem| self.excuses(problem.code)), "{problems:?}");
        let reports_loss = problems.iter().any(|problem| problem.code == "deleted");
        assert!(reports_loss || !self.past.must_report_loss, "a deleted segment goes unreported");
    }

    /// Before any recovery, the documents that are not hot are whole.
    pub(super) fn check_whole(&self) {
        let is_whole = |name: &&str| content::plain_document(&self.machine, name) != Some(None);
        let may_tear =
            |name: &&str| name.ends_with("hot") || self.setting.is_mounted && *name == MOUNTED;
        let torn = DOCUMENTS.into_iter().chain([SECRET]).find(|it| !is_whole(it) && !may_tear(it));
        assert_eq!(torn, None, "a document is not whole");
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
            assert!(model.live.contains(&world), "a reader found {world:?}\nbut {model:?}");
        }

        let copy = Machine::new(self.random.u64(..));
        for path in cut.files("/") {
            copy.write(&path, cut.read(&path).unwrap());
        }
        let link = content::document_path(LINKED);
        if let Ok(Some(target)) =
            crate::platform::disk::Disk::read_link(&*cut.process(), Path::new(&link))
        {
            copy.symlink(link, target);
        }
        let world = observe(&Process::start(&copy).store().unwrap(), &copy).unwrap();
        assert!(model.live.contains(&world), "a copy holds {world:?}\nbut {model:?}");
        let has_recovered = copy.times_reached(Case::RecoveredAlone) > 0;
        self.sightings.extend(has_recovered.then_some(Sighting::CopyRecovered));
    }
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
    world.documents.extend(read_document(store, SECRET)?.map(|keys| (SECRET, keys)));
    if world.state == State::Purged {
        return check_purged(store, machine).map(|()| world);
    }
    store.snapshot(|_| {
        for name in DOCUMENTS {
            world.documents.extend(read_document(store, name)?.map(|keys| (name, keys)));
        }
        for name in LOGS {
            let records = read_log(store, name)?;
            world.logs.extend((!records.is_empty()).then_some((name, records)));
        }
        Ok(())
    })?;
    Ok(world)
}

/// Once it has been opened again, a purged store holds nothing that we wrote.
fn check_purged(store: &Store, machine: &Machine) -> Result<()> {
    let Ok(_opened) = store.app().open() else { return Ok(()) };
    for path in machine.files(DATA) {
        let bytes = machine.read(&path).unwrap();
        let is_left = contains(&bytes, "\"inner\"") || contains(&bytes, "\": \"<");
        assert!(!is_left, "{path:?} outlived the purge");
    }
    Ok(())
}
