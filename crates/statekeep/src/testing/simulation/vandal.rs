//! A store whose own files get spoilt. It may then refuse to answer, but never answers wrongly.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::calls::Caller;
use super::content::Serial;
use super::names::{DATA, HOT, PLAIN, WITH_IDS};
use super::process::{Action, Process};
use super::world::World;
use super::{Setting, Simulation};
use crate::format::journal::{Frame, Journal};
use crate::platform::disk::Open;
use crate::testing::disk::Luck;
use crate::{Code, Result, Store};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Closed,
    /// The files have every commit, and the journal has the last ones too.
    Killed,
    /// Only the journal has the last commits.
    PowerCut,
}

pub(crate) struct Scene {
    simulation: Simulation,
    /// Every content that the store has had since its last checkpoint, the present one last.
    worlds: Vec<World>,
    ending: Ending,
}

impl Scene {
    /// A store with segments, an index, history and an audit log.
    pub fn new(ending: Ending) -> Scene {
        let mut simulation = Simulation::lived_in(1, Setting::default());
        simulation.seal_segments(3);
        simulation.act(0, Action::Prune);
        simulation.act(0, Action::Flush);
        let mut worlds = simulation.model.live.clone();
        for documents in [&[HOT, PLAIN][..], &[], &[HOT]] {
            simulation.commit(0, documents, &[WITH_IDS, "notes"]);
            worlds.extend(simulation.model.live.clone());
        }
        if ending == Ending::Closed {
            simulation.act(0, Action::Close);
        }
        let luck = if ending == Ending::PowerCut { Luck::Nothing } else { Luck::Everything };
        simulation.machine.set_luck(luck);
        Scene { simulation, worlds, ending }
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.simulation.machine.files(format!("{DATA}/.statekeep"))
    }

    /// Recovers a copy of the store whose journal has one more record, with a sound checksum.
    ///
    /// Whatever it says, a file outside the store stays as it is.
    pub fn recover_with_record(&self, body: &[u8]) {
        let machine = self.simulation.machine.after_power_cut(0);
        let path = Path::new(DATA).join(".statekeep/journal");
        let journal = Journal::open(&*machine.outsider(), &path, Open::Write).unwrap();
        let start = journal.start().unwrap().unwrap();
        let end = journal.read_all(start).unwrap().last().map_or(start, |last| last.end);
        journal.write(&Frame::seal([&Frame::blank(), body].concat(), end, 0)).unwrap();
        machine.write("/home/other.json", "{}");
        if let Ok(store) = Process::start(&machine).app.open() {
            let _ = store.verify();
            let _ = store.document::<Value>(HOT).and_then(|document| document.set("a", &1));
            let _ = store.log(WITH_IDS).and_then(|log| log.append(&Serial(1000).record()));
        }
        let outside = machine.files("/").into_iter().filter(|path| !path.starts_with(DATA));
        assert!(outside.eq([PathBuf::from("/home/other.json")]));
        assert_eq!(machine.read("/home/other.json").unwrap(), b"{}");
    }

    /// Spoils one file in a copy of the store, then reads and writes the copy.
    pub fn check_with(&self, path: &Path, spoil: impl FnOnce(&mut Vec<u8>)) {
        let machine = self.simulation.machine.after_power_cut(0);
        let mut bytes = machine.read(path).unwrap_or_default();
        spoil(&mut bytes);
        // As any log, it is refused if it starts with a UTF-16 byte order mark.
        let is_utf16_log = path.ends_with("audit.jsonl")
            && matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        machine.write(path, bytes);
        // Commits that were in the journal alone go with it.
        let may_lose = self.ending == Ending::PowerCut && path.ends_with("journal");
        let worlds = &self.worlds[if may_lose { 0 } else { self.worlds.len() - 1 }..];
        let process = Process::start(&machine);
        let checked = process
            .app
            .inspect()
            .and_then(|store| read(&store, worlds))
            .and_then(|world| write(&process.store()?, world));
        if let Err(error) = checked {
            let is_vital = path.ends_with("identity.json") || is_utf16_log;
            assert!(is_vital && matches!(error.code(), Code::Damaged | Code::TooNew), "{error:?}");
        }
    }
}

fn read<'a>(store: &Store, worlds: &'a [World]) -> Result<&'a World> {
    let records = Caller::exact(store).records(WITH_IDS)?;
    let world = worlds.iter().find(|world| world.records(WITH_IDS) == records);
    let world = world.unwrap_or_else(|| panic!("the log never held {records:?}"));
    assert_eq!(Caller::exact(store).records("notes")?, world.records("notes"));
    for name in [PLAIN, HOT] {
        assert_eq!(Caller::exact(store).read(name)?.as_ref(), world.get(name));
        let document = store.document::<Value>(name)?;
        for entry in document.history()? {
            match document.view_of(entry.revision) {
                Ok(view) => assert!(super::content::keys_of(&view.get()?).is_some()),
                Err(error) => assert_eq!(error.code(), Code::NotFound),
            }
        }
    }
    let log = store.log::<Value>(WITH_IDS)?;
    for serial in records {
        assert_eq!(log.get(&serial.id())?, Some(serial.record()));
    }
    store.verify()?;
    Ok(world)
}

fn write(store: &Store, world: &World) -> Result<()> {
    let (log, mut records) = (store.log::<Value>(WITH_IDS)?, world.records(WITH_IDS).to_vec());
    let new = Serial(1000);
    records.push(new);
    assert_eq!(log.append_all(records.iter().map(|serial| serial.record()))?.appended, 1);
    assert_eq!(Caller::exact(store).records(WITH_IDS)?, records);
    store.document::<Value>(HOT)?.set(&new.key(), &new.text())?;
    store.hold(None).and_then(|()| store.resume(None))?;
    store.flush()
}
