//! One machine with its store, the app that writes there, and every state that the store has had.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use statekeep::simulation::{Machine, Process};
use statekeep::{App, Result, Store};

pub const DATA: &str = "/data";
/// Another program's files are under this folder.
pub const OUTSIDE: &str = "other/";
/// This log's appends are not synced, and nothing else changes it.
pub const BUFFERED: &str = "buffered.jsonl";
pub const SECRET: &str = "auth.json";

static APP: LazyLock<App> = LazyLock::new(|| {
    let manifest = json!({
        "name": "demo",
        "documents": {"hot": {"hot": true}},
        "secrets": [SECRET],
    });
    App::from_manifest(&manifest.to_string()).unwrap()
});

/// Files by their paths under the data directory.
pub type Files = BTreeMap<String, Vec<u8>>;

pub struct Site {
    pub name: String,
    pub machine: Machine,
    app: Mutex<Option<(Process, Store)>>,
    past: Mutex<Past>,
}

#[derive(Default)]
struct Past {
    /// The files that commits write, at each moment between commits.
    moments: BTreeSet<Files>,
    /// Each version of each of the other program's files, which no commit binds.
    outside: BTreeSet<(String, Vec<u8>)>,
}

pub fn is_content(name: &str) -> bool {
    !name.starts_with(".statekeep") && !name.ends_with(".statekeep-tmp")
}

/// A power cut can leave a part of a buffered line, which a push holds back while it is recent.
pub fn without_torn_line(mut files: Files) -> Files {
    if let Some(log) = files.get_mut(BUFFERED) {
        log.truncate(log.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    }
    files
}

impl Site {
    pub fn new(name: String, seed: u64) -> Site {
        Site { name, machine: Machine::new(seed), app: Mutex::default(), past: Mutex::default() }
    }

    pub fn app_on(&self, process: &Process) -> App {
        let host = process.host().with_var("STATEKEEP_MACHINE", &self.name);
        let app = APP.clone().with_host(host).with_data_dir(DATA).with_config_dir("/config");
        // A step inside another waits in vain for the outer one's locks.
        app.with_lock_timeout(Duration::from_millis(1)).on_warning(|_| {})
    }

    /// The app's process and its store, started again if it has died.
    pub fn app(&self) -> Result<(Process, Store)> {
        let running = self.app.lock().unwrap().clone().filter(|(process, _)| !process.is_dead());
        if let Some(running) = running {
            return Ok(running);
        }
        let process = self.machine.process();
        let started = (process.clone(), self.app_on(&process).open()?);
        let _earlier = self.app.lock().unwrap().replace(started.clone());
        Ok(started)
    }

    /// Notes the store as it is, once no commit is unfinished. Fails while it is locked.
    pub fn record(&self) -> Result<Files> {
        let files = self.app()?.1.snapshot(|_| Ok(self.files()))?;
        self.note(&files);
        Ok(files)
    }

    pub fn note(&self, files: &Files) {
        let (outside, committed): (Files, Files) =
            files.clone().into_iter().partition(|(name, _)| name.starts_with(OUTSIDE));
        let mut past = self.past.lock().unwrap();
        past.moments.extend([without_torn_line(committed.clone()), committed]);
        past.outside.extend(outside);
    }

    pub fn files(&self) -> Files {
        let read = |path: PathBuf| {
            let name = path.strip_prefix(DATA).ok()?.to_str()?.replace('\\', "/");
            (is_content(&name) && name != SECRET)
                .then(|| Some((name, self.machine.read(&path)?)))?
        };
        self.machine.files(Path::new(DATA)).into_iter().filter_map(read).collect()
    }

    pub fn has_had(&self, files: &Files) -> bool {
        let (outside, committed): (Files, Files) =
            files.clone().into_iter().partition(|(name, _)| name.starts_with(OUTSIDE));
        let past = self.past.lock().unwrap();
        past.moments.contains(&committed)
            && outside.into_iter().all(|it| past.outside.contains(&it))
    }

    /// Another program writes, grows or removes a file, without any lock.
    pub fn write_from_outside(&self, random: &mut Rng) {
        let name = format!("{OUTSIDE}{}", random.choice(["a.bin", "b/c.txt", "d.jsonl"]).unwrap());
        let path = Path::new(DATA).join(&name);
        let mut bytes = self.machine.read(&path).unwrap_or_default();
        match random.u8(..6) {
            0 => return drop(self.machine.remove(&path)),
            1 if bytes.len() > 9 => bytes[7] ^= 1,
            2 => bytes.clear(),
            _ => bytes.extend(format!("{}\n", json!({"t": text(random)})).bytes()),
        }
        self.machine.write(&path, &bytes);
        self.past.lock().unwrap().outside.insert((name, bytes));
    }
}

fn text(random: &mut Rng) -> String {
    let len = *random.choice(&[8, 8, 40, 700, 2500]).unwrap();
    (0..len).map(|_| random.alphanumeric()).collect()
}

/// Makes one commit, which may well be refused.
pub fn commit(store: &Store, random: &mut Rng) -> Result<()> {
    if random.u8(..8) == 0 {
        return store
            .log::<Value>(BUFFERED)?
            .append_buffered(&json!({"n": random.u32(..)}))
            .map(drop);
    }
    let operations = Vec::from_iter((0..random.usize(1..4)).map(|_| operation(random)));
    store.commit(&json!(operations).to_string()).map(drop)
}

fn operation(random: &mut Rng) -> Value {
    let kinds = [
        ("doc", ["a", "hot", "z/doc"]),
        ("log", ["events", "z/log", "b/log"]),
        ("file", ["c.txt", "z/d.bin", "y"]),
    ];
    let (kind, names) = random.choice(kinds).unwrap();
    let [name, to] = [(); 2].map(|()| random.choice(names).unwrap());
    match (random.u8(..12), kind) {
        (0, _) => json!({"op": "remove", kind: name}),
        (1, _) => json!({"op": "rename", kind: name, "to": to}),
        (2, _) => json!({"op": "copy", kind: name, "to": to}),
        (3, "log") => json!({"op": "delete", "log": name, "where": ["even=true"]}),
        (_, "log") => {
            json!({"op": "append", "log": name, "record": {"even": random.bool(), "t": text(random)}})
        }
        (_, "doc") => json!({"op": "set", "doc": name, "path": "/n", "value": random.u32(..)}),
        _ => json!({"op": "put", "file": name, "text": text(random)}),
    }
}
