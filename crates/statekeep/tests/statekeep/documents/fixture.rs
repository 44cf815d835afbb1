//! A store in a sandbox, with a person who edits its files.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use statekeep::{App, Code, Document, Error, Result, Sandbox, Store};

pub struct Fixture {
    pub store: Store,
    pub sandbox: Sandbox,
}

/// The app `demo`, with these fields in its manifest.
pub fn app(mut manifest: Value) -> App {
    manifest["name"] = json!("demo");
    App::from_manifest(&manifest.to_string()).unwrap()
}

impl Fixture {
    pub fn of(app: App) -> Fixture {
        let sandbox = Sandbox::new().unwrap();
        Fixture { store: sandbox.app(app).open().unwrap(), sandbox }
    }

    pub fn plain() -> Fixture {
        Fixture::of(app(json!({})))
    }

    /// Declares the document `s`.
    pub fn declaring(options: Value) -> Fixture {
        Fixture::of(app(json!({"documents": {"s": options}})))
    }

    pub fn reopen(&mut self, app: App) {
        self.store = self.sandbox.app(app).open().unwrap();
    }

    /// The document `s`.
    pub fn doc(&self) -> Document {
        self.store.document("s").unwrap()
    }

    /// The document `s` as a process would see it that has just started.
    pub fn doc_afresh(&self) -> Document {
        self.store.app().inspect().unwrap().document("s").unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.store.dir().join(name)
    }

    /// Saves `s` as a person would.
    pub fn type_in(&self, bytes: impl AsRef<[u8]>) {
        fs::write(self.doc().path(), bytes).unwrap();
    }

    pub fn text(&self) -> String {
        fs::read_to_string(self.doc().path()).unwrap()
    }

    pub fn stored(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    pub fn warned(&self) -> Vec<&'static str> {
        self.sandbox.warnings().iter().map(|warning| warning.code).collect()
    }

    /// The files in the whole home that hold `needle`.
    pub fn holding(&self, needle: &str) -> Vec<PathBuf> {
        let holds = |bytes: Vec<u8>| bytes.windows(needle.len()).any(|it| it == needle.as_bytes());
        let mut files = files_under(self.sandbox.home());
        files.retain(|path| fs::read(path).is_ok_and(holds));
        files
    }
}

pub fn files_under(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[track_caller]
pub fn refused<T: std::fmt::Debug>(code: Code, result: Result<T>) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.code(), code, "{error:?}");
    error
}

/// The places that a write is refused for.
#[track_caller]
pub fn blamed<T: std::fmt::Debug>(result: Result<T>) -> Vec<String> {
    refused(Code::Invalid, result).issues().iter().map(|issue| issue.place.clone()).collect()
}
