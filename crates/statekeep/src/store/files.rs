//! The files in a data directory: which there are, which are secret, and which we wrote.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Store;
use crate::app::SecretFiles;
use crate::disk::{Kind, Open, Stat, is_temporary};
use crate::error::Result;
use crate::name::{FileName, OWN_DIR};

const MAX_REMEMBERED: usize = 1 << 16;

#[derive(Default)]
struct Remembered(Mutex<HashSet<FileName>>);

impl Store {
    /// Every file but our own, ignored and temporary ones, by name.
    ///
    /// A symlink to a file counts as that file. A symlink to a folder is not followed.
    pub(crate) fn files(&self) -> Result<Vec<(String, Stat)>> {
        self.files_where(|_| true)
    }

    /// As `files`, without the cost of a `stat` for the names that are not wanted.
    pub(crate) fn files_where(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Stat)>> {
        let contents = self.contents();
        self.walk(|name| !contents.is_ignored(name), wanted)
    }

    pub(crate) fn walk(
        &self,
        visible: impl Fn(&str) -> bool,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Stat)>> {
        let mut files = Vec::new();
        let mut folders = vec![String::new()];
        while let Some(prefix) = folders.pop() {
            let entries = match self.disk().entries(&self.dir().join(&prefix)) {
                Err(error) if !prefix.is_empty() => {
                    self.warn(error.into());
                    continue;
                }
                entries => entries?,
            };
            for (entry, kind) in entries {
                let name = format!("{prefix}{entry}");
                if entry.eq_ignore_ascii_case(OWN_DIR) || is_temporary(&entry) || !visible(&name) {
                    continue;
                }
                if kind == Kind::Directory {
                    folders.push(name + "/");
                } else if wanted(&name) {
                    match self.disk().stat_if_present(&self.dir().join(&name)) {
                        Ok(Some(stat)) if stat.kind == Kind::File => files.push((name, stat)),
                        Ok(_) => {}
                        Err(error) => self.warn(error.into()),
                    }
                }
            }
        }
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }

    /// Whether a path under the data directory is a secret file, by any pattern ever given.
    pub(crate) fn is_secret(&self, relative: &str) -> bool {
        let mut known = self.shared.known.lock();
        let secrets = known.secrets.clone().unwrap_or_else(|| {
            let mut patterns = known.contents.secret_patterns();
            patterns.extend(known.identity.iter().flat_map(|it| it.secrets.iter().cloned()));
            let real = |path: &Path| self.disk().canonicalize(path).unwrap_or(path.to_owned());
            let config = self.app().config_dir().ok().map(real);
            Arc::new(SecretFiles::new(&patterns, &real(self.dir()), config.as_deref()))
        });
        known.secrets = Some(secrets.clone());
        drop(known);
        secrets.contains(relative)
    }

    /// Notes for `purge` that the store writes a file. If the note is lost, purge leaves the file.
    ///
    /// True if the note is new.
    pub(super) fn remember_written(&self, name: &FileName) -> bool {
        let remembered = self.extension::<Remembered>();
        let mut names = remembered.0.lock();
        if name.is_own() || names.contains(name) {
            return false;
        }
        if names.len() >= MAX_REMEMBERED {
            names.clear();
        }
        let note = self.disk().open_disposable(&self.written_note(name), Open::CreateNew);
        if note.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::AlreadyExists) {
            names.insert(name.clone());
        }
        note.inspect(|note| drop(note.write_at(name.as_str().as_bytes(), 0))).is_ok()
    }

    pub(crate) fn has_written(&self, name: &FileName) -> Result<bool> {
        Ok(self.disk().stat_if_present(&self.written_note(name))?.is_some())
    }

    /// The names in the notes. They lead also to files behind a folder that is a symlink.
    pub(crate) fn written_names(&self) -> Result<Vec<String>> {
        let folder = self.folder().own("written");
        let mut names = Vec::new();
        for (entry, _) in self.disk().entries(&folder)? {
            let note = self.disk().read(&folder.join(&entry), 4096).ok().flatten();
            let name = note.and_then(|note| FileName::stored(str::from_utf8(&note.bytes).ok()?));
            names.extend(name.filter(|name| name.key() == entry).map(|name| name.to_string()));
        }
        Ok(names)
    }

    pub(crate) fn forget_written(&self, name: &FileName) -> Result<()> {
        self.extension::<Remembered>().0.lock().remove(name);
        self.disk().remove_if_present(&self.written_note(name)).map(drop)
    }

    fn written_note(&self, name: &FileName) -> PathBuf {
        self.folder().own(&format!("written/{}", name.key()))
    }
}
