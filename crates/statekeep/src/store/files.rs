//! The files in a data directory: which there are, and which are secret.

use std::path::Path;
use std::sync::Arc;

use super::Store;
use crate::app::SecretFiles;
use crate::disk::{Kind, Stat, is_temporary};
use crate::error::Result;
use crate::name::OWN_DIR;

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
        self.walk(|name| !is_temporary(name) && !contents.is_ignored(name), wanted)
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
                if entry.eq_ignore_ascii_case(OWN_DIR) || !visible(&name) {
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
}
