//! The files in a data directory: which there are, and which are secret.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Store;
use crate::app::SecretFiles;
use crate::engine::is_staged;
use crate::error::{Error, Result};
use crate::format::name::{OWN_DIR, fault_in};
use crate::platform::disk::{Kind, Stat, fold, is_temporary, nanoseconds};
use crate::platform::threads::{cores, map_in_parallel};
use crate::warning::Warning;

/// Fewer do not pay for a thread.
const STATS_PER_THREAD: usize = 500;

/// The names under a data directory, without our own folder.
#[derive(Default)]
pub(crate) struct Tree {
    /// All that is no folder, in order.
    pub files: Vec<String>,
    /// Those of the files that are symlinks.
    pub links: Vec<String>,
    /// The folders that could be listed.
    pub folders: Vec<String>,
    pub unreadable: Vec<Error>,
    /// The entries whose names are not UTF-8, with replacement characters.
    not_text: Vec<(String, Kind)>,
}

impl Store {
    /// The files that `wanted` accepts, sorted by name. Ignored and temporary files are left out,
    /// and so is `.statekeep`.
    ///
    /// A symlink counts as the file or the folder that it leads to.
    pub(crate) fn files_where(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Stat)>> {
        self.files_of(self.visible_tree()?, wanted)
    }

    /// As `files_where`, for a listing. It warns of each file that `is_asked_for`, and whose name
    /// cannot be used.
    pub(crate) fn listed_files(
        &self,
        wanted: impl Fn(&str) -> bool,
        is_asked_for: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Stat)>> {
        let tree = self.visible_tree()?;
        let not_text = tree.not_text.iter().map(|(name, kind)| (name, *kind, "is not UTF-8"));
        let faulty = tree.files.iter().filter_map(|it| Some((it, Kind::File, fault_in(it)?)));
        for (name, kind, fault) in not_text.chain(faulty) {
            if kind == Kind::Directory || is_asked_for(&name.replace(char::is_control, "_")) {
                let message = format!("this is left out, since its name {fault}");
                let warning = Warning::new("skipped", message).with_hint("rename it");
                self.warn(warning.with_path(self.dir().join(name)));
            }
        }
        self.files_of(tree, wanted)
    }

    fn files_of(&self, tree: Tree, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Stat)>> {
        tree.unreadable.into_iter().for_each(|error| self.warn(error.into()));
        let mut files = Vec::new();
        let names = Vec::from_iter(tree.files.into_iter().filter(|name| wanted(name)));
        let stats = self.stat_all(&names);
        for (name, stat) in names.into_iter().zip(stats) {
            match stat {
                Ok(Some(stat)) if stat.kind == Kind::File => files.push((name, stat)),
                Ok(_) => {}
                Err(error) => self.warn(error.into()),
            }
        }
        Ok(files)
    }

    /// Uses every core for many files, since a search cannot begin until its logs are sorted by time.
    fn stat_all(&self, names: &[String]) -> Vec<Result<Option<Stat>>> {
        let threads = if names.len() > STATS_PER_THREAD { cores(self.disk()) } else { 1 };
        let shares = names.chunks(names.len().div_ceil(threads).max(STATS_PER_THREAD));
        let stats = map_in_parallel(&Vec::from_iter(shares), |names| {
            Vec::from_iter(names.iter().map(|it| self.disk().stat_if_present(&self.dir().join(it))))
        });
        stats.into_iter().flatten().collect()
    }

    /// The tree, following symlinked folders, without ignored and temporary files.
    pub(crate) fn visible_tree(&self) -> Result<Tree> {
        let contents = self.contents();
        self.tree(true, |name| !is_temporary(name) && !contents.is_ignored(name))
    }

    pub(crate) fn tree(&self, follows_links: bool, visible: impl Fn(&str) -> bool) -> Result<Tree> {
        let mut entered = vec![self.real_dir().to_path_buf()];
        // A link to a folder that has been entered, or to one above it, would lead round in a loop.
        let mut enters = |name: &str| {
            let path = self.dir().join(name);
            let is_folder = self.disk().stat(&path).is_ok_and(|stat| stat.kind == Kind::Directory);
            let real = is_folder.then(|| self.real(&path));
            let real = real.filter(|real| !entered.iter().any(|other| other.starts_with(real)));
            real.map(|real| entered.push(real)).is_some()
        };
        let (mut tree, mut pending) = (Tree::default(), vec![String::new()]);
        while let Some(prefix) = pending.pop() {
            let not_text = |entry: OsString, kind| {
                let name = format!("{prefix}{}", entry.display());
                tree.not_text.extend(visible(&name).then_some((name, kind)));
            };
            let entries = match self.disk().entries_noting(&self.dir().join(&prefix), not_text) {
                Err(error) if !prefix.is_empty() => {
                    tree.unreadable.push(error);
                    continue;
                }
                entries => entries?,
            };
            for (entry, kind) in entries {
                let name = format!("{prefix}{entry}");
                match kind {
                    _ if entry.eq_ignore_ascii_case(OWN_DIR) || !visible(&name) => {}
                    Kind::Directory => pending.push(name + "/"),
                    Kind::Symlink if follows_links && enters(&name) => pending.push(name + "/"),
                    Kind::Symlink => tree.links.push(tree.files.push_mut(name).clone()),
                    _ => tree.files.push(name),
                }
            }
            tree.folders.push(prefix);
        }
        tree.files.sort();
        Ok(tree)
    }

    /// Whether a temporary file may be one that a write is staging without the lock, or one that an
    /// unfinished commit needs.
    pub(crate) fn may_need_staged(&self, path: &Path) -> bool {
        let age_ns = |stat: Stat| nanoseconds(self.disk().now()) - stat.signature.changed_ns;
        is_staged(path)
            && (self.disk().stat(path).is_ok_and(|stat| age_ns(stat) < 86_400_000_000_000)
                || self.engine().is_some_and(|engine| engine.check_finished().is_err()))
    }

    /// As `may_need_staged`, but it asks whether this store's lists name the file, instead of going
    /// by its age. The caller holds the lock.
    pub(crate) fn has_use_for_staged(&self, path: &Path) -> bool {
        is_staged(path)
            && (self.folder().lists_staged(path)
                || self.engine().is_some_and(|engine| engine.check_finished().is_err()))
    }

    /// Whether a path under the data directory is a secret file, by any pattern ever given.
    pub(crate) fn is_secret(&self, relative: &str) -> bool {
        let mut known = self.shared.known.lock();
        let secrets = known.secrets.clone().unwrap_or_else(|| {
            let patterns: Vec<_> =
                known.secret_patterns().iter().map(|it| self.folded(it).into_owned()).collect();
            let folded = |path: &Path| PathBuf::from(&*self.folded(&path.to_string_lossy()));
            let config = self.app().config_dir().ok().map(|dir| folded(&self.real(dir)));
            Arc::new(SecretFiles::new(&patterns, &folded(&self.real_dir()), config.as_deref()))
        });
        known.secrets = Some(secrets.clone());
        drop(known);
        secrets.contains(&self.folded(relative))
    }

    pub(super) fn secret_patterns(&self) -> Vec<String> {
        self.shared.known.lock().secret_patterns()
    }

    /// The name in a form that is equal for all spellings that reach one file on this disk.
    pub(crate) fn folded<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if self.ignores_case() { fold(name).into() } else { name.into() }
    }
}
