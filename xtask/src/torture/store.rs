//! The store under torture, and the second store that shares two of its files.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

use super::work::{BESIDE, Commit, SHARED};
use crate::Outcome;
use crate::run::output;

const MANIFEST: &str = r#"{
  "name": "torture",
  "documents": { "hot/*": { "hot": true } },
  "logs": {
    "events": { "id": "/id", "segment_mb": 0.25 },
    "moved/*": { "id": "/id", "segment_mb": 0.25, "pack_after_days": 0 },
    "entries": { "segment_mb": 0.005 }
  }
}"#;

#[derive(Clone)]
pub struct Store {
    binary: PathBuf,
    /// On a healthy filesystem, with the manifest in it.
    home: Arc<TempDir>,
    pub dir: PathBuf,
}

impl Store {
    /// Makes a new store in `dir`, in place of whatever was there.
    pub fn create(binary: &Path, dir: PathBuf) -> Outcome<Store> {
        let store = Store { binary: binary.to_owned(), home: tempfile::tempdir()?.into(), dir };
        fs::write(store.home.path().join("manifest.json"), MANIFEST)?;
        let twin = store.twin();
        for each in [&store, &twin] {
            if each.dir.exists() {
                fs::remove_dir_all(&each.dir)?;
            }
            each.ask("init")?;
        }
        for (ending, content) in [("json", "{}"), ("jsonl", "")] {
            let name = format!("{SHARED}.{ending}");
            fs::write(store.dir.join(&name), content)?;
            symlink(store.dir.join(&name), twin.dir.join(&name))?;
        }
        fs::write(store.dir.join(format!("{BESIDE}.jsonl")), "")?;
        rustix::fs::syncfs(fs::File::open(&store.dir)?)?;
        Ok(store)
    }

    /// The store whose shared files are links to this one's.
    pub fn twin(&self) -> Store {
        Store { dir: self.dir.with_extension("twin"), ..self.clone() }
    }

    pub fn start(&self, commit: &Commit) -> Outcome<Child> {
        let store = if commit.is_for_twin() { &self.twin() } else { self };
        Ok(store.command(&commit.arguments()).spawn()?)
    }

    /// Makes a commit, and waits for its end.
    pub fn send(&self, commit: &Commit) -> Outcome<Output> {
        let mut child = self.start(commit)?;
        // A refusal may come before all of the input is read.
        let _ = child.stdin.take().ok_or("no stdin")?.write_all(commit.input().as_bytes());
        Ok(child.wait_with_output()?)
    }

    /// The words of `arguments` have no spaces in them.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.env_clear().env("HOME", self.home.path()).current_dir(self.home.path());
        command.args(["--json", "--app", "manifest.json", "--dir"]).arg(&self.dir);
        command.args(arguments.split(' '));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn ask(&self, arguments: &str) -> Outcome<String> {
        output(&mut self.command(arguments))
    }

    fn ask_if_present(&self, arguments: &str) -> Outcome<Option<String>> {
        match self.ask(arguments) {
            Err(error) if error.to_string().contains("not_found") => Ok(None),
            text => text.map(Some),
        }
    }

    /// A log's lines as statekeep reads them.
    pub fn log(&self, name: &str) -> Outcome<Option<String>> {
        self.ask_if_present(&format!("log read {name}"))
    }

    /// A document as statekeep reads it, or null if there is none.
    pub fn document(&self, name: &str) -> Outcome<Value> {
        let text = self.ask_if_present(&format!("doc get {name}"))?;
        Ok(serde_json::from_str(text.as_deref().unwrap_or("null"))?)
    }

    /// A file as any other program reads it.
    pub fn plain_file(&self, name: &str) -> Outcome<Option<Vec<u8>>> {
        match fs::read(self.dir.join(name)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(bytes?)),
        }
    }

    /// A document as any other program reads it, or null if there is none.
    pub fn plain_document(&self, name: &str) -> Outcome<Value> {
        let bytes = self.plain_file(&format!("{name}.json"))?;
        serde_json::from_slice(bytes.as_deref().unwrap_or(b"null"))
            .map_err(|error| format!("{name}.json is not whole: {error}").into())
    }
}
