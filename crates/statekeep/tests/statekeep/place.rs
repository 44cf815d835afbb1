//! A store in a sandbox, and the other programs that touch its files.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use statekeep::{App, Code, Log, Query, Result, Sandbox, Store};

pub struct Place {
    pub sandbox: Sandbox,
    pub app: App,
    pub data: PathBuf,
    seen: std::sync::atomic::AtomicUsize,
}

impl Place {
    /// The manifest needs no name.
    pub fn new(mut manifest: Value) -> Place {
        manifest["name"] = json!("demo");
        Place::of(Sandbox::new().unwrap(), App::from_manifest(&manifest.to_string()).unwrap())
    }

    pub fn of(sandbox: Sandbox, app: App) -> Place {
        let app = sandbox.app(app);
        Place { data: app.paths().unwrap().data.path, sandbox, app, seen: 0.into() }
    }

    /// With one log, `l`.
    pub fn with_log(rules: Value) -> Place {
        Place::new(json!({"logs": {"l": rules}}))
    }

    pub fn open(&self) -> Store {
        self.app.open().unwrap()
    }

    /// The log `l`, through a handle of its own, as another process would have.
    pub fn log(&self) -> Log {
        self.open().log("l").unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.data.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let mut file = fs::File::options().append(true).open(self.data.join(name)).unwrap();
        file.write_all(bytes.as_ref()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.data.join(name)).unwrap()
    }

    /// The codes of the warnings since the last call.
    pub fn warned(&self) -> Vec<&'static str> {
        let all = self.sandbox.warnings();
        let seen = self.seen.swap(all.len(), std::sync::atomic::Ordering::Relaxed);
        all[seen..].iter().map(|warning| warning.code).collect()
    }

    /// Every file under the data directory, with its bytes.
    pub fn tree(&self) -> Vec<(String, Vec<u8>)> {
        fn walk(folder: &Path, into: &mut Vec<PathBuf>) {
            for path in fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path()) {
                if path.is_dir() { walk(&path, into) } else { into.push(path) }
            }
        }
        let mut paths = Vec::new();
        walk(&self.data, &mut paths);
        paths.sort();
        let name = |path: &Path| {
            path.strip_prefix(&self.data)
                .unwrap()
                .to_str()
                .unwrap()
                .replace(std::path::MAIN_SEPARATOR, "/")
        };
        paths.iter().map(|path| (name(path), fs::read(path).unwrap())).collect()
    }

    /// The files that contain these bytes.
    pub fn holding(&self, needle: impl AsRef<[u8]>) -> Vec<String> {
        let has_needle = |bytes: &[u8]| memchr::memmem::find(bytes, needle.as_ref()).is_some();
        self.tree().into_iter().filter(|file| has_needle(&file.1)).map(|file| file.0).collect()
    }
}

/// The `n` of each record.
pub fn numbers(log: &Log, query: Query) -> Vec<u64> {
    log.query(&query).unwrap().map(|record| record.unwrap()["n"].as_f64().unwrap() as u64).collect()
}

pub fn all(log: &Log) -> Vec<u64> {
    numbers(log, Query::new())
}

/// About 230 bytes, with an id.
pub fn record(n: u64) -> Value {
    json!({"id": format!("r{n}"), "n": n, "pad": "x".repeat(200)})
}

#[track_caller]
pub fn code<T: std::fmt::Debug>(result: Result<T>) -> Code {
    result.unwrap_err().code()
}
