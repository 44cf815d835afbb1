//! Names in the manifest that are symlinks. Their targets follow the same rules under any name.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Store, name_under};
use crate::error::{Error, Result};
use crate::format::name::FileName;
use crate::platform::disk::Kind;

impl Store {
    /// Whether a secret's name is a symlink that leads to the file at `real`, or to a folder above it.
    pub(super) fn is_behind_secret_link(&self, real: &Path) -> Result<bool> {
        for (directory, name) in self.secret_names() {
            let Some(target) = self.link_target(&directory, &name)? else { continue };
            let alias = real.strip_prefix(target).ok().map(|rest| Path::new(&name).join(rest));
            if alias
                .is_some_and(|alias| self.is_secret(alias.to_string_lossy().trim_end_matches('/')))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether any secret's name is a symlink, or cannot be looked at.
    pub(crate) fn has_secret_links(&self) -> bool {
        let mut names = self.secret_names().into_iter();
        names.any(|(directory, name)| !matches!(self.link_target(&directory, &name), Ok(None)))
    }

    /// Whether the file is a hard link to a secret that has a fixed name, or lies in such a folder.
    pub(super) fn is_hard_link_to_secret(&self, real: &Path) -> Result<bool> {
        let disk = self.disk();
        let own = disk.stat_untimed(real).ok().filter(|it| it.links > 1 && it.kind == Kind::File);
        let Some(own) = own else { return Ok(false) };
        let is_same = |path: &Path| {
            disk.stat(path).is_ok_and(|it| {
                (it.device, it.signature.inode) == (own.device, own.signature.inode)
            })
        };
        for (directory, name) in self.secret_names() {
            let inside = disk.entries(&directory.join(&name)).unwrap_or_default();
            let mut names = inside
                .into_iter()
                .map(|(entry, _)| format!("{name}/{entry}"))
                .chain([name.clone()]);
            if names.any(|name| self.is_secret(&name) && is_same(&directory.join(name))) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The files and folders that the secret patterns name, each with the directory that it is under.
    fn secret_names(&self) -> Vec<(Arc<Path>, String)> {
        let mut patterns = self.secret_patterns();
        // Secret documents are in a directory of their own.
        let elsewhere = self.app().secret_dir().ok().filter(|_| !patterns.is_empty());
        let directories: Vec<Arc<Path>> =
            [self.real_dir()].into_iter().chain(elsewhere.map(Arc::from)).collect();
        patterns.push(".env".to_owned());
        let names =
            patterns.iter().map(|pattern| fixed_steps(pattern)).filter(|name| !name.is_empty());
        names
            .flat_map(|name| directories.iter().map(move |it| (it.clone(), name.to_owned())))
            .collect()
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
        let declared: Vec<_> = match own.is_log() {
            true => contents.exact_logs().collect(),
            false => contents.exact_documents().collect(),
        };
        for name in declared {
            if self.link_target(&root, name.as_str())?.is_some_and(|target| target == real) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// Where `name` leads, if a symlink is on its way. `None` also if the link cannot be followed.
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
