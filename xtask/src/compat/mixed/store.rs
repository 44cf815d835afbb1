//! A scratch store that either binary can be run on.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::Outcome;
use crate::run::output;

pub const MANIFEST: &str = r#"{
  "name": "mixed",
  "documents": { "hot/*": { "hot": true } },
  "logs": { "events": { "id": "/id", "segment_mb": 0.1 } }
}"#;

pub struct Store {
    home: TempDir,
}

impl Store {
    /// A store with the empty documents `state` and `hot/state`, and a record in each of two logs.
    pub fn create(binary: &Path) -> Outcome<Store> {
        let store = Store { home: tempfile::tempdir()? };
        store.use_manifest(MANIFEST)?;
        store.ask(binary, "init", "")?;
        for document in ["state", "hot/state"] {
            store.ask(binary, &format!("doc put {document}"), r#"{"transactions": 0}"#)?;
        }
        for log in ["events", "entries"] {
            store.ask(binary, &format!("log append {log}"), r#"{"id": "first"}"#)?;
        }
        Ok(store)
    }

    pub fn use_manifest(&self, text: &str) -> Outcome {
        Ok(fs::write(self.home.path().join("manifest.json"), text)?)
    }

    /// The words of `arguments` have no spaces in them.
    pub fn command(&self, binary: &Path, arguments: &str, input: &str) -> Outcome<Command> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let mut command = Command::new(binary);
        command.env_clear().env("HOME", self.home.path()).current_dir(&self.home);
        command.args(["--json", "--app", "manifest.json", "--dir"]).arg(self.dir());
        command.args(arguments.split(' '));
        command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(command)
    }

    pub fn ask(&self, binary: &Path, arguments: &str, input: &str) -> Outcome<String> {
        output(&mut self.command(binary, arguments, input)?)
    }

    /// The bytes of every file but the locks, which hold only their last holder's pid.
    pub fn files(&self) -> Outcome<BTreeMap<PathBuf, Vec<u8>>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.dir()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                if path.is_dir() {
                    folders.push(path);
                } else if path.extension() != Some("lock".as_ref())
                    && !path.ends_with("locks/write")
                {
                    files.insert(path.strip_prefix(self.dir())?.to_owned(), fs::read(&path)?);
                }
            }
        }
        Ok(files)
    }

    fn dir(&self) -> PathBuf {
        self.home.path().join("store")
    }
}
