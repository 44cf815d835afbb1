//! An app in a sandbox, and ways to look at what is on its disk.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use age::secrecy::ExposeSecret;
use serde_json::{Value, json};
use statekeep::{App, Code, Error, Result, Sandbox, Store};
use statekeep_backup::{Backups, Created, Key, Restore, Restored};

pub const ARCHIVE: &str = "b.tar.zst";

pub struct Fixture {
    pub sandbox: Sandbox,
    pub app: App,
}

impl Fixture {
    /// The app `demo`, with these keys in its manifest. Its data is in `data`, and not yet a store.
    pub fn declaring(mut manifest: Value) -> Fixture {
        manifest["name"] = json!("demo");
        let sandbox = Sandbox::new().unwrap();
        let app = sandbox.app(App::from_manifest(&manifest.to_string()).unwrap());
        let app = app.with_data_dir(sandbox.cwd().join("data"));
        Fixture { app: app.with_config_dir(sandbox.cwd().join("config")), sandbox }
    }

    /// A store at tick 1, which is backed up in [`ARCHIVE`] and then went on to tick 2.
    pub fn backed_up(manifest: Value) -> Fixture {
        let f = Fixture::declaring(manifest);
        advance(&f.app.init(Some("earth")).unwrap());
        f.back_up();
        advance(&f.app.open().unwrap());
        f
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.sandbox.cwd().join(relative)
    }

    pub fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// The same app, with another data directory.
    pub fn elsewhere(&self, directory: &str) -> App {
        self.app.clone().with_data_dir(self.path(directory))
    }

    pub fn at(&self, location: &str) -> Backups {
        Backups::at(&self.app, location).unwrap()
    }

    pub fn back_up(&self) -> Created {
        self.at(ARCHIVE).create(&self.app.inspect().unwrap()).unwrap()
    }

    pub fn restore_into(&self, directory: &str) -> Store {
        let app = self.elsewhere(directory);
        Backups::at(&app, ARCHIVE).unwrap().restore(Restore::new()).unwrap();
        app.inspect().unwrap()
    }

    pub fn replace(&self) -> Result<Restored> {
        self.at(ARCHIVE).restore(Restore::new().replace(true))
    }

    pub fn warnings(&self) -> Vec<&'static str> {
        self.sandbox.warnings().iter().map(|warning| warning.code).collect()
    }

    /// The files under the working directory that hold this text, and the archives that do.
    pub fn holding(&self, text: &str) -> Vec<String> {
        let mut files = files(self.sandbox.cwd());
        files.retain(|_, bytes| {
            let bytes = zstd::decode_all(&bytes[..]).unwrap_or(bytes.clone());
            bytes.windows(text.len()).any(|window| window == text.as_bytes())
        });
        files.into_keys().collect()
    }
}

/// Adds one to `world`'s tick and a record to `events`, in one transaction.
pub fn advance(store: &Store) {
    let operations = json!([
        {"op": "increment", "doc": "world", "path": "/tick", "by": 1},
        {"op": "append", "log": "events", "record": {"text": "x".repeat(500)}},
    ]);
    store.commit(&operations.to_string()).unwrap();
}

/// The tick of a store that is sound, and whose log agrees with it.
#[track_caller]
pub fn tick(store: &Store) -> u64 {
    let tick = store.document::<Value>("world").unwrap().get_at("tick").unwrap().unwrap();
    assert_eq!(store.log::<Value>("events").unwrap().read().unwrap().count() as u64, tick);
    assert_eq!(store.verify().unwrap().problems, []);
    tick
}

/// Every regular file under a directory.
pub fn files(top: &Path) -> BTreeMap<String, Vec<u8>> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap()) {
            let (path, kind) = (entry.path(), entry.file_type().unwrap());
            let name = path.strip_prefix(top).unwrap().to_string_lossy().into_owned();
            found.extend(kind.is_file().then(|| (name, fs::read(&path).unwrap())));
            folders.extend(kind.is_dir().then_some(path));
        }
    }
    found
}

/// As [`files`], without statekeep's own.
pub fn plain_files(top: &Path) -> BTreeMap<String, Vec<u8>> {
    files(top).into_iter().filter(|(name, _)| !name.starts_with(".statekeep/")).collect()
}

/// A recipient and its identity.
pub fn key_pair() -> (Key, Key) {
    let identity = age::pq::Identity::generate();
    let recipient = Key::recipient(&identity.to_public().to_string()).unwrap();
    (recipient, Key::identity(identity.to_string().expose_secret()).unwrap())
}

#[track_caller]
pub fn refused<T: Debug>(code: Code, result: Result<T>) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.code(), code, "{error:?}");
    assert!(error.hint().is_some(), "{error:?}");
    error
}
