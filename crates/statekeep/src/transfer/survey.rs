//! Finding the secrets under a data directory, whatever name they go by, and the stores inside it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::listing::{LOST_AND_FOUND, slashed};
use super::restoration::readable_identity;
use super::secrets::{real, secret_rules};
use crate::app::{App, SecretFiles};
use crate::engine::Folder;
use crate::error::{Error, Result};
use crate::format::name::OWN_DIR;
use crate::platform::disk::{Kind, Stat};
use crate::store::read_copy;

/// What a backup must leave out of a data directory, and so what a restore must leave in it.
///
/// Paths are relative to the data directory, unless they are called real.
pub(super) struct Survey {
    app: App,
    real_data: PathBuf,
    /// The rules of each store, by its folder. The outer store's folder is the empty path.
    stores: BTreeMap<PathBuf, SecretFiles>,
    /// The real path of each secret file, the config directory's included.
    real_secrets: HashSet<PathBuf>,
    /// The same files by device and inode, which is how a hard link is known.
    inodes: HashMap<(u64, u64), PathBuf>,
    /// Each link to a folder, and that folder's real path.
    folder_links: Vec<(PathBuf, PathBuf)>,
}

impl Survey {
    /// `patterns` are the outer store's secret patterns.
    pub fn of(
        app: &App,
        folder: &Folder,
        patterns: &[String],
        is_ignored: impl Fn(&str) -> bool,
    ) -> Result<Survey> {
        let mut survey = Survey {
            app: app.clone(),
            real_data: real(app, &folder.path),
            stores: [(PathBuf::new(), secret_rules(app, &folder.path, patterns))].into(),
            real_secrets: HashSet::new(),
            inodes: HashMap::new(),
            folder_links: Vec::new(),
        };
        survey.search_data(folder, is_ignored)?;
        if let Ok(config) = app.config_dir() {
            survey.search_config(&real(app, config));
        }
        Ok(survey)
    }

    /// A folder that cannot be listed is passed over, for the backup itself to report.
    fn search_data(&mut self, top: &Folder, is_ignored: impl Fn(&str) -> bool) -> Result<()> {
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            let full = top.path.join(&folder);
            let listed = top.disk().list(&full).unwrap_or_default();
            let has_store = listed.iter().any(|it| it.0 == OWN_DIR && it.1 == Kind::Directory);
            if has_store && folder != Path::new("") {
                let rules = self.rules_of(&Folder { path: full, ..top.clone() });
                self.stores.insert(folder.clone(), rules.map_err(unusable_inner_store)?);
            }
            for (file, kind) in listed.into_iter().filter(|(file, _)| file != OWN_DIR) {
                let path = folder.join(file);
                if kind != Kind::Directory && self.has_secret_name(&path) {
                    self.add_secret(&self.real_data.join(&path));
                }
                match kind {
                    _ if path == Path::new(LOST_AND_FOUND) || is_ignored(&slashed(&path)) => {}
                    Kind::Directory => folders.push(path),
                    Kind::Symlink => self.add_link(path),
                    Kind::File | Kind::Special => {}
                }
            }
        }
        Ok(())
    }

    fn rules_of(&self, inner: &Folder) -> Result<SecretFiles> {
        let mut patterns = readable_identity(inner)?.map(|found| found.secrets).unwrap_or_default();
        patterns.extend(read_copy(inner).iter().flat_map(|copy| copy.secret_patterns()));
        Ok(SecretFiles::new(&patterns, &real(&self.app, &inner.path), None))
    }

    fn search_config(&mut self, real_config: &Path) {
        // A config directory that contains the data directory may be as large as a home, so its
        // subfolders are not searched.
        let goes_deep = !self.real_data.starts_with(real_config);
        let mut folders = vec![real_config.to_owned()];
        while let Some(folder) = folders.pop().filter(|folder| *folder != self.real_data) {
            for (file, kind) in self.app.disk().list(&folder).unwrap_or_default() {
                match kind {
                    Kind::Directory => folders.extend(goes_deep.then(|| folder.join(file))),
                    _ => self.add_secret(&folder.join(file)),
                }
            }
        }
    }

    fn add_secret(&mut self, path: &Path) {
        if let Ok(stat @ Stat { kind: Kind::File, .. }) = self.app.disk().stat(path) {
            let path = real(&self.app, path);
            self.inodes.extend(inode_of(&stat).map(|inode| (inode, path.clone())));
            self.real_secrets.insert(path);
        }
    }

    fn add_link(&mut self, link: PathBuf) {
        let full = self.real_data.join(&link);
        if self.app.disk().stat(&full).is_ok_and(|stat| stat.kind == Kind::Directory) {
            self.folder_links.push((link, real(&self.app, &full)));
        }
    }

    /// The folders that hold another store.
    pub fn inner_stores(&self) -> impl Iterator<Item = &PathBuf> {
        self.stores.keys().skip(1)
    }

    /// Whether any store has a pattern for secret files, which may be newer than the files.
    pub fn has_secret_patterns(&self) -> bool {
        self.stores.values().any(SecretFiles::has_patterns)
    }

    pub fn is_store(&self, folder: &Path) -> bool {
        self.stores.contains_key(folder)
    }

    /// Whether a file is secret by its name, or by a symlink to it or from it.
    pub fn is_secret(&self, path: &Path, kind: Kind) -> bool {
        let full = self.real_data.join(path);
        let target = if kind == Kind::Symlink { real(&self.app, &full) } else { full };
        self.has_secret_name(path)
            || self.real_secrets.contains(&target)
            || self.folder_links.iter().any(|(link, folder)| {
                target.strip_prefix(folder).is_ok_and(|rest| self.has_secret_name(&link.join(rest)))
            })
            || kind == Kind::Symlink && self.is_secret_target(&target)
    }

    /// Whether this is a secret file under another name.
    pub fn is_hard_link(&self, stat: &Stat) -> bool {
        // The secret may have been replaced since, and its inode given to another file.
        let is_still = |secret: &PathBuf| {
            self.app.disk().stat(secret).is_ok_and(|now| inode_of(&now) == inode_of(stat))
        };
        inode_of(stat).and_then(|inode| self.inodes.get(&inode)).is_some_and(is_still)
    }

    /// The paths that reach a secret file through a linked folder.
    pub fn secrets_behind_links(&self) -> impl Iterator<Item = PathBuf> {
        self.folder_links.iter().flat_map(|(link, target)| {
            let reached =
                move |secret: &PathBuf| Some(link.join(secret.strip_prefix(target).ok()?));
            self.real_secrets.iter().filter_map(reached)
        })
    }

    fn has_secret_name(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|folder| {
            let name = || slashed(path.strip_prefix(folder).unwrap_or(path));
            self.stores.get(folder).is_some_and(|rules| rules.contains(&name()))
        })
    }

    /// Whether a symlink's target is a secret file. A folder never counts, since a link to one is
    /// stored as a link, without content.
    fn is_secret_target(&self, target: &Path) -> bool {
        if !self.app.disk().stat(target).is_ok_and(|stat| stat.kind == Kind::File) {
            return false;
        }
        if let Ok(inside) = target.strip_prefix(&self.real_data) {
            return self.has_secret_name(inside);
        }
        SecretFiles::default().contains(&target.file_name().unwrap_or_default().to_string_lossy())
            || self.app.config_dir().is_ok_and(|dir| target.starts_with(real(&self.app, dir)))
    }
}

/// The file's device and inode, or `None` if it is empty. An empty file holds no secret, and
/// deduplicating tools link all empty files together.
fn inode_of(stat: &Stat) -> Option<(u64, u64)> {
    (stat.signature.len > 0).then_some((stat.device, stat.signature.inode))
}

pub(super) fn unusable_inner_store(error: Error) -> Error {
    error.with_hint(
        "this is a store inside the data directory; mend it, or list its folder under `ignore`",
    )
}
