//! One machine, and the writes that its app and other programs make.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use statekeep::simulation::{Machine, Process};
use statekeep::{App, Result, Store};

use super::ledger::{Files, placed_in};

const DATA: &str = "/data";
/// The document that has a local value, and the folder of local files.
pub const PARTLY_LOCAL: &str = "window.json";
pub const LOCAL: &str = "cache/";
/// The case of another program's write.
pub const OUTSIDE: &str = "an outside writer";

static APP: LazyLock<App> = LazyLock::new(|| {
    let manifest = json!({
        "name": "demo",
        "documents": {"window": {"local": ["/place"]}},
        "collections": {"items": {"key": "id"}},
        "logs": {"chats/*": {"id": "/id"}, "events": {"segment_mb": 0.0001}},
        "local": ["cache/**"],
    });
    App::from_manifest(&manifest.to_string()).unwrap()
});

pub struct Site {
    pub machine: Machine,
    app: Mutex<Option<(Process, Store)>>,
}

impl Site {
    pub fn new(seed: u64) -> Site {
        Site { machine: Machine::new(seed), app: Mutex::default() }
    }

    pub fn app_on(process: &Process) -> App {
        let app =
            APP.clone().with_host(process.host()).with_data_dir(DATA).with_config_dir("/config");
        // A step inside another waits in vain for the outer one's locks.
        app.with_lock_timeout(Duration::from_millis(1)).on_warning(|_| {})
    }

    /// The app's store, opened again if its process has died.
    pub fn store(&self) -> Result<Store> {
        let running = self.app.lock().unwrap().clone().filter(|(process, _)| !process.is_dead());
        if let Some((_, store)) = running {
            return Ok(store);
        }
        let process = self.machine.process();
        let store = Site::app_on(&process).open()?;
        let _earlier = self.app.lock().unwrap().replace((process, store.clone()));
        Ok(store)
    }

    /// The app's files, once no commit is unfinished. Fails while the store is locked.
    pub fn files(&self) -> Result<Files> {
        let is_apps = |name: &str| !name.starts_with(".statekeep") && !name.ends_with("-tmp");
        self.store()?.snapshot(|_| Ok(self.files_where(is_apps)))
    }

    pub fn files_where(&self, is_wanted: impl Fn(&str) -> bool) -> Files {
        let read = |path: PathBuf| {
            let name = path.strip_prefix(DATA).ok()?.to_str()?.replace('\\', "/");
            is_wanted(&name).then(|| Some((name, self.machine.read(&path)?)))?
        };
        self.machine.files(Path::new(DATA)).into_iter().filter_map(read).collect()
    }

    pub fn copy_in(&self, conflict: &statekeep::SyncConflict) -> Vec<u8> {
        conflict
            .copy
            .as_ref()
            .map(|path| self.machine.read(path.as_ref()).unwrap())
            .unwrap_or_default()
    }

    /// Makes one write, which may well be refused, and gives the case that it stands for.
    pub fn write(&self, files: &Files, random: &mut Rng) -> Result<&'static str> {
        let [text, more, id, local] = ['t', 't', 'i', 'l'].map(|kind| word(kind, random));
        let store = self.store()?;
        let pick = |random: &mut Rng, names: &[&'static str]| *random.choice(names).unwrap();
        let doc = pick(random, &["settings.json", "settings.json", "config.toml", "other.yaml"]);
        let path = pick(random, &["/a", "/b", "/deep/c", "/deep/d", "/deep", "/list/0"]);
        let log = pick(random, &["chats/a", "chats/a", "chats/b", "events", "events", "plain"]);
        let known = |item: &str, random: &mut Rng| {
            let ids =
                placed_in(files).into_iter().filter(|it| it.1 == item && it.0.starts_with('i'));
            random.choice(Vec::from_iter(ids)).map_or(id.clone(), |it| it.0)
        };
        let record = |id: &str| json!({"id": id, "text": text});
        let operation = match random.u8(..40) {
            0..5 => {
                json!({"op": "set", "doc": doc, "path": path.replace("/list/0", "/e"), "value": text})
            }
            5 => json!({"op": "unset", "doc": doc, "path": path}),
            6 | 7
                if String::from_utf8_lossy(files.get(doc).map_or(&[], |it| it))
                    .contains("list") =>
            {
                json!({"op": "set", "doc": doc, "path": "/list/-", "value": id})
            }
            6 | 7 => json!({"op": "set", "doc": doc, "path": "/list", "value": [id]}),
            8 => json!({"op": "remove", "doc": doc}),
            9 => json!({"op": "set", "doc": "window", "path": "/place", "value": local}),
            10 => {
                json!({"op": "set", "doc": "window", "path": pick(random, &["/a", "/b"]), "value": text})
            }
            11 if !files.contains_key("items.json") => {
                json!({"op": "put", "doc": "items", "value": [record(&id)]})
            }
            11 => json!({"op": "set", "doc": "items", "path": "/-", "value": record(&id)}),
            12 => json!({"op": "set", "doc": "items", "path": "/0/text", "value": text}),
            13 => json!({"op": "unset", "doc": "items", "path": "/0"}),
            // Other machines may use the same id.
            14 => json!({"op": "append", "log": "chats/a", "record": record("i00000000")}),
            15..22 => json!({"op": "append", "log": log, "record": record(&id)}),
            22 | 23 => {
                json!({"op": "delete", "log": log, "where": [format!("id={}", known(log, random))]})
            }
            24 => {
                let id = known("chats/a", random);
                json!({"op": "replace", "log": "chats/a", "id": id, "record": record(&id)})
            }
            25 => json!({"op": "remove", "log": log}),
            26 => {
                let names = [
                    ("log", ["chats/a", "chats/b"]),
                    ("file", ["notes.md", "old/notes.md"]),
                    ("log", ["plain", "events"]),
                ];
                let (kind, mut names) = random.choice(names).unwrap();
                random.shuffle(&mut names);
                let rename = json!([{"op": "rename", kind: names[0], "to": names[1]}]);
                return store.commit(&rename.to_string()).map(|_| "a rename");
            }
            27 | 28 => return store.log::<Value>(log)?.pack().map(|_| "a pack"),
            29 => {
                json!({"op": "put", "file": "image.bin", "text": format!("\0{text}{}", "x".repeat(random.usize(..3000)))})
            }
            30 => json!({"op": "remove", "file": pick(random, &["image.bin", "notes.md"])}),
            31 => json!({"op": "put", "file": "cache/a.txt", "text": local}),
            32 | 33 => {
                json!({"op": "put", "file": "notes.md", "text": edited(files.get("notes.md"), &id, &more, random)})
            }
            _ => return Ok(self.write_from_outside(files, [&id, &text], random)),
        };
        store.commit(&json!([operation]).to_string()).map(|_| "a commit")
    }

    /// Another program edits a text, comments a document or appends to a log, without any lock.
    fn write_from_outside(
        &self,
        files: &Files,
        [id, text]: [&str; 2],
        random: &mut Rng,
    ) -> &'static str {
        let name = *random
            .choice(&["notes.md", "notes.md", "config.toml", "chats/b.jsonl", "plain.jsonl"])
            .unwrap();
        let old = String::from_utf8_lossy(files.get(name).map_or(&[], |it| it));
        let new = match name {
            "notes.md" => edited(files.get(name), id, text, random),
            "config.toml" => format!("# {}\n{id} = \"{text}\"\n{old}", random.u16(..)),
            _ => format!("{old}{}\n", json!({"id": id, "text": text})),
        };
        self.machine.write(&Path::new(DATA).join(name), new.as_bytes());
        OUTSIDE
    }
}

fn word(kind: char, random: &mut Rng) -> String {
    format!("{kind}{:08}", random.u32(..100_000_000))
}

/// The text with a line added, replaced or taken out.
fn edited(old: Option<&Vec<u8>>, id: &str, text: &str, random: &mut Rng) -> String {
    let old = old.map_or("# Notes\n\n## One\n\n## Two\n\n## Three\n".into(), |it| {
        String::from_utf8_lossy(it)
    });
    let (mut lines, new) = (Vec::from_iter(old.lines()), format!("{id} {text}"));
    let at = random.usize(..=lines.len());
    let replaced = at..lines.len().min(at + random.usize(..2));
    lines.splice(replaced, (random.u8(..4) > 0).then_some(&*new));
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}
