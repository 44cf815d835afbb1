//! Names in the manifest that are symlinks. Their targets follow the same rules under any name.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Store, name_under};
use crate::error::{Error, Result};
use crate::format::name::FileName;

impl Store {
    /// Whether a secret's name is a symlink that leads to the file at `real`, or to a folder above it.
    pub(super) fn is_behind_secret_link(&self, real: &Path) -> Result<bool> {
        let (mut patterns, root) = (self.secret_patterns(), self.real_dir());
        // Secret documents are in a directory of their own.
        let elsewhere = self.app().secret_dir().ok().filter(|_| !patterns.is_empty());
        patterns.push(".env".to_owned());
        let names =
            patterns.iter().map(|pattern| fixed_steps(pattern)).filter(|name| !name.is_empty());
        let places =
            names.flat_map(|name| [&*root].into_iter().chain(elsewhere).map(move |it| (it, name)));
        for (directory, name) in places {
            let Some(target) = self.link_target(directory, name)? else { continue };
            let alias = real.strip_prefix(target).ok().map(|rest| Path::new(name).join(rest));
            if alias
                .is_some_and(|alias| self.is_secret(alias.to_string_lossy().trim_end_matches('/')))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The declared name that is a symlink to the undeclared file `own`, at `real`.
    pub(super) fn declared_link_to(&self, own: &FileName, real: &Path) -> Result<Option<FileName>> {
        let (contents, root) = (self.contents(), self.real_dir());
        if contents.declares_log(own)
            || contents.declares_document(own)
            || name_under(&root, real).is_none()
        {
            return Ok(None);
        }
        let declared: Vec<_> = match &*own.ending() {
            "jsonl" => contents.exact_logs().collect(),
            _ => contents.exact_documents().collect(),
        };
        for name in declared {
            if self.link_target(&root, name.as_str())?.is_some_and(|target| target == real) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// Where `name` leads, if a symlink is on its way. One that cannot be followed leads nowhere.
    fn link_target(&self, directory: &Path, name: &str) -> Result<Option<PathBuf>> {
        let path = directory.join(name);
        for step in path.ancestors().take(name.split('/').count()) {
            match self.disk().read_link(step) {
                Ok(Some(_)) => return Ok(self.real_path(&path).ok()),
                Err(error) if error.kind() == ErrorKind::Other => {
                    return Err(Error::io("look at", step, error));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

/// The steps of a pattern before its first wildcard.
fn fixed_steps(pattern: &str) -> &str {
    let Some(wildcard) = pattern.find(['*', '?', '[', '{']) else {
        return pattern.trim_end_matches('/');
    };
    pattern[..wildcard].rsplit_once('/').map_or("", |(folders, _)| folders)
}
