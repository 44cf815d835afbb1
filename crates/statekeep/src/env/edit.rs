//! Changes to `.env` files, and to the list of trusted folders.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{CandidateStatus, Env};
use crate::app::manifest::{Base, LayerRule, suggest};
use crate::app::{App, lossy};
use crate::error::{Code, Error, Result};
use crate::platform::disk::{Kind, Open, SyncSite, parent_of};
use crate::platform::lock::LockFile;
use crate::text::dotenv::{self, Bun, Editor};
use crate::warning::Warning;

/// Which file to change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum EnvTarget {
    /// That of the layer marked `edit`.
    #[default]
    Default,
    /// That of the layer with this name.
    Layer(String),
    /// Any file.
    File(PathBuf),
}

/// The outcome of an edit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Edited {
    /// The file, or for a change of trust the folder.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// False if all was as asked already, and nothing was written.
    pub changed: bool,
}

impl App {
    /// Sets a key, and leaves every other byte of the file. It is durable when this returns.
    ///
    /// Warns `shadowed` or `blocked` if the app will not see the new value. Fails with `invalid`,
    /// changing nothing, for a bad key or layer, a value that would not read back, or a guarded
    /// file that is a symlink; with `conflict` if another program changed the file meanwhile; and
    /// with `io`, `disk_full` or `lock_timeout`.
    pub fn set_env(&self, target: &EnvTarget, key: &str, value: &str) -> Result<Edited> {
        dotenv::check_key(key)?;
        let edited = self.edit_env(target, |editor| editor.set(key, value))?;
        // The write has succeeded, so trouble with another layer is left for the next read.
        if let Ok(env) = self.env_loader().load_quietly() {
            self.hidden(&env, key, &edited.path).into_iter().for_each(|w| self.warnings().emit(w));
        }
        Ok(edited)
    }

    /// Removes all of a key's assignments from a file, durably. It fails as [`App::set_env`] does.
    pub fn unset_env(&self, target: &EnvTarget, key: &str) -> Result<Edited> {
        dotenv::check_key(key)?;
        self.edit_env(target, |editor| editor.unset(key))
    }

    /// Lifts the guard from this folder's `.env` and settings, durably, for this app.
    ///
    /// Folders inside it stay guarded.
    ///
    /// Fails with `not_found` if there is no such folder.
    pub fn trust(&self, folder: impl AsRef<Path>) -> Result<Edited> {
        let path = self.host().absolute(folder)?;
        if self.disk().stat_if_present(&path)?.is_none_or(|stat| stat.kind != Kind::Directory) {
            let error = Error::new(Code::NotFound, "there is no folder here").with_path(path);
            return Err(error.with_hint("name the folder that holds the .env file"));
        }
        self.set_trust(path, true)
    }

    /// Guards this folder's `.env` again, durably. The folder need not exist any more.
    pub fn untrust(&self, folder: impl AsRef<Path>) -> Result<Edited> {
        self.set_trust(self.host().absolute(folder)?, false)
    }

    fn set_trust(&self, folder: PathBuf, trusted: bool) -> Result<Edited> {
        let path = self.real_path(&folder);
        let changed = self.trust_list()?.set(&path, trusted, self.lock_timeout())?;
        Ok(Edited { path, changed })
    }

    /// Canonical as far as the path exists.
    pub(crate) fn real_path(&self, path: &Path) -> PathBuf {
        let resolve = |known: &Path| {
            let real = self.disk().canonicalize(known).ok()?;
            Some(real.join(path.strip_prefix(known).ok()?).components().collect())
        };
        path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
    }

    fn edit_env(
        &self,
        target: &EnvTarget,
        change: impl Fn(&Editor) -> Result<Option<Vec<u8>>>,
    ) -> Result<Edited> {
        let (disk, rules) = (self.disk(), &self.definition().env);
        let path = self.env_file(target)?;
        let real = self.real_path(&path);
        let is_this_file = |rule: &&LayerRule| {
            let located = rule.file.as_ref().and_then(|template| self.locate(template).ok());
            located.is_some_and(|(other, _)| self.real_path(&other) == real)
        };
        let layer = rules.layers.iter().find(is_this_file);
        let aliasing = layer.map(|rule| rule.aliasing).unwrap_or_default();
        // A file of no layer may be the project's from another working directory.
        let expands =
            layer.is_none_or(|rule| rule.file.as_ref().is_some_and(|it| it.base == Base::Cwd));
        let bun = rules.is_read_by_bun.then_some(Bun { expands });
        let read = || disk.read(&path, dotenv::MAX_FILE_BYTES).map(|found| found.map(|c| c.bytes));
        let changed_from = |before: Option<&Vec<u8>>| {
            Editor::new(before.map_or(&[][..], Vec::as_slice), rules.dialect)
                .and_then(|it| change(&it.with_aliases(&rules.aliases, aliasing).also_for(bun)))
                .map_err(|error| error.with_path(&path))
        };
        // A first try, so that an edit that fails or changes nothing makes no folder.
        if changed_from(read()?.as_deref())?.is_none() {
            return Ok(Edited { path, changed: false });
        }
        // The target's folder, because other links may lead to the same file.
        let real = disk.follow_links(&path)?;
        disk.create_dirs(parent_of(&real))?;
        let _lock = LockFile::hold_directory(&**disk, parent_of(&real), self.lock_timeout())?;
        let before = read()?;
        let Some(after) = changed_from(before.as_deref())? else {
            return Ok(Edited { path, changed: false });
        };
        if before.is_none() {
            disk.sync_way_to(parent_of(&real), SyncSite::NewDirectory)?;
        }
        let stat = disk.stat_if_present(&real)?;
        disk.replace_as(Open::CreateSecret, &path, &after, || {
            if read()? == before {
                // A `.env` file that is half saved looks like any other.
                return disk.check_not_being_saved(std::slice::from_ref(&path));
            }
            Err(Error::new(Code::Conflict, "another program changed the file meanwhile")
                .with_path(&path)
                .with_hint("try again"))
        })?;
        if disk.has_split_link(&path, stat.as_ref()) {
            self.warnings().emit(Warning::link_split(&path));
        }
        Ok(Edited { path, changed: true })
    }

    /// The target's path, unless writing there could go through a stranger's symlink.
    fn env_file(&self, target: &EnvTarget) -> Result<PathBuf> {
        let layers = &self.definition().env.layers;
        let files = || layers.iter().filter_map(|rule| Some((rule, rule.file.as_ref()?)));
        let choose = |is_it: &dyn Fn(&LayerRule) -> bool, fault: String, given: &str| {
            let names: Vec<_> = files().map(|(rule, _)| rule.name.as_str()).collect();
            let hint = format!(
                "name a layer with --layer, or a file with --file; {}",
                suggest(given, &names)
            );
            let found = files().find(|(rule, _)| is_it(rule));
            Ok(self.locate(found.ok_or_else(|| Error::invalid(fault).with_hint(hint))?.1)?.0)
        };
        let path: Result<PathBuf> = match target {
            EnvTarget::File(path) => self.host().absolute(path),
            EnvTarget::Default => {
                choose(&|rule| rule.edit, "no layer is marked \"edit\"".into(), "")
            }
            EnvTarget::Layer(name) => choose(
                &|rule| rule.name == *name,
                format!("no file's layer is named {name:?}"),
                name,
            ),
        };
        let path = path?;
        let mut guards = Vec::new();
        for (rule, template) in files() {
            if let Some((_, peek)) = self.locate(template).ok().filter(|(other, _)| *other == path)
            {
                guards.push(match self.link_on_way(template, &path) {
                    Some(link) => peek.is_some() || rule.guarded && !self.trusts(template, link)?,
                    None => false,
                });
            }
        }
        if !guards.is_empty() && guards.iter().all(|&guarded| guarded) {
            return Err(Error::invalid(
                "the file is behind a symlink in a folder that is not trusted",
            )
            .with_path(path)
            .with_hint(format!(
                "check where it leads, then run `{} env trust` or name its target with --file",
                self.definition().command()
            )));
        }
        Ok(path)
    }

    /// Why the app will not see what was just written to `file`, if it will not.
    fn hidden(&self, env: &Env, key: &str, file: &Path) -> Option<Warning> {
        let real = self.real_path(file);
        let is_ours = |path: &PathBuf| self.real_path(path) == real;
        let offer = env.offers(key).find(|offer| offer.layer.path.as_ref().is_some_and(is_ours))?;
        if let Some(block) = offer.block {
            return Some(block.warning(offer.layer, key, offer.entry?.line, &env.command));
        }
        let candidates = env.candidates(key);
        let used = candidates.into_iter().find(|it| it.status == CandidateStatus::Used)?;
        if used.layer == offer.layer.name {
            return None;
        }
        let (message, hint) = if env.winner(key)?.layer.rank < offer.layer.rank {
            (
                format!("{key} is also set in the {} layer, which hides the new value", used.layer),
                "unset it there",
            )
        } else {
            (
                format!("{key} is blank now, so the {} layer's value is used", used.layer),
                "unset it there too",
            )
        };
        let warning = Warning::new("shadowed", message).with_hint(hint);
        Some(Warning { key: Some(key.to_owned()), path: used.path, line: used.line, ..warning })
    }
}
