//! An app's secret files: finding them all, and putting them back.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::listing::{Entry, EntryKind, LOST_AND_FOUND, is_loop, slashed, unreadable};
use super::restoration::readable_identity;
use crate::app::{App, SecretFiles};
use crate::document::QUARANTINE_DIR;
use crate::engine::Folder;
use crate::engine::Quarantine;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::{FileName, OWN_DIR};
use crate::platform::disk::{
    Kind, Open, Replaced, Staged, Stat, SyncSite, is_temporary, parent_of,
};
use crate::platform::lock::LockFile;
use crate::store::identity::{check_assertion, mismatch};
use crate::store::{Store, read_copy, swap};
use crate::warning::Warning;

/// Which directory a secret file is found from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecretArea {
    /// The data directory.
    Data,
    /// The config directory.
    Config,
}

/// Where an app keeps its secret files, from [`App::secret_places`].
#[derive(Debug)]
pub struct SecretPlaces {
    app: App,
    data: PathBuf,
    rules: SecretFiles,
    owner: Option<String>,
}

impl App {
    /// Reads which files are secret, by the manifest and by all that the store remembers.
    ///
    /// It opens no store, and fails with `identity_mismatch` as [`App::inspect`] does, except that
    /// there need be no store yet.
    pub fn secret_places(&self) -> Result<SecretPlaces> {
        let folder = Folder::of(self)?;
        Store::check_trust(self, &folder)?;
        swap::finish_interrupted(&folder)?;
        let mut patterns = self.contents().secret_patterns();
        let mut owner = self.declared_name().map(str::to_owned);
        if let Some(identity) = readable_identity(&folder)? {
            identity.check_app(self, &folder.path)?;
            if let Some(asserted) = self.asserted_id()? {
                check_assertion(&asserted, Some(&identity.id), &folder.path)?;
            }
            patterns.extend(identity.secrets);
            patterns.extend(read_copy(&folder).iter().flat_map(|copy| copy.secret_patterns()));
            owner = owner.or(identity.app);
        }
        let rules = secret_rules(self, &folder.path, &patterns);
        Ok(SecretPlaces { app: self.clone(), data: folder.path, rules, owner })
    }
}

pub(super) fn secret_rules(app: &App, data: &Path, patterns: &[String]) -> SecretFiles {
    let config = app.config_dir().ok().map(|config| real(app, config));
    SecretFiles::new(patterns, &real(app, data), config.as_deref())
}

/// The path without symlinks, as far as it exists.
pub(super) fn real(app: &App, path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|known| {
        let rest = path.strip_prefix(known).ok()?;
        Some(app.disk().canonicalize(known).ok()?.components().chain(rest.components()).collect())
    });
    resolved.unwrap_or_else(|| path.to_owned())
}

impl SecretPlaces {
    /// The app that the secrets belong to, if that is known.
    pub fn app(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    /// Fails with `identity_mismatch` if a backup of this app's secrets does not belong here.
    pub fn check_origin(&self, app: Option<&str>) -> Result<()> {
        match app.zip(self.app()) {
            Some((theirs, ours)) if theirs != ours => Err(mismatch(
                &self.data,
                format!("the credentials belong to the app {theirs:?}, not to {ours:?}"),
            )),
            _ => Ok(()),
        }
    }

    /// An area's directory. Fails with `invalid` for the config directory of an app with no name.
    pub fn directory(&self, area: SecretArea) -> Result<&Path> {
        match area {
            SecretArea::Data => Ok(&self.data),
            SecretArea::Config => self.app.secret_dir(),
        }
    }

    /// The secret files of an area, as [`EntryKind::Loose`] entries. No file is in both areas.
    ///
    /// A symlink counts as the file that it leads to. Fails as [`SecretPlaces::directory`] does, or
    /// if a folder cannot be read.
    pub fn files(&self, area: SecretArea) -> Result<Vec<Entry>> {
        let (disk, top) = (self.app.disk(), self.directory(area)?);
        let data = real(&self.app, &self.data);
        let config = self.app.secret_dir().ok().map(|config| real(&self.app, config));
        // Where one directory is or holds the other, the inner one claims its files.
        let (this, other) = match area {
            SecretArea::Data => (Some(&data), config.as_ref().filter(|config| **config != data)),
            SecretArea::Config if config.as_ref() == Some(&data) => return Ok(Vec::new()),
            SecretArea::Config => (config.as_ref(), Some(&data)),
        };
        let (mut entries, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        let (mut followed, ignored) = (HashSet::new(), &self.app.definition().config_ignore);
        while let Some(folder) = folders.pop() {
            let full = top.join(&folder);
            let listed =
                disk.list(&full).if_present("list the folder", &full).map_err(unreadable)?;
            for (file, kind) in listed.unwrap_or_default() {
                let path = folder.join(file);
                let name = slashed(&path);
                let is_elsewhere = this.map(|this| this.join(&path)).as_ref() == other;
                if is_elsewhere
                    || area == SecretArea::Config && ignored.covers(&name)
                    || is_temporary(&name)
                    || [OWN_DIR, LOST_AND_FOUND].contains(&&*name)
                {
                    continue;
                }
                // A secret folder may be a symlink. The data backup leaves its target out, so this
                // backup must follow it.
                let is_linked_folder = kind == Kind::Symlink
                    && area == SecretArea::Data
                    && self.rules.contains(&format!("{name}/any"))
                    && disk.stat(&top.join(&path)).is_ok_and(|stat| stat.kind == Kind::Directory)
                    && followed.insert(real(&self.app, &top.join(&path)));
                if kind == Kind::Directory || is_linked_folder {
                    folders.push(path);
                } else if area == SecretArea::Config || self.rules.contains(&name) {
                    let stat = match disk.stat(&top.join(&path)) {
                        Err(error) if is_loop(&error) => None,
                        found => found.if_present("look at the file", &top.join(&path))?,
                    };
                    let stat = stat.filter(|stat| stat.kind == Kind::File);
                    let entry = stat.map(|stat| Entry::new(path, EntryKind::Loose, &stat));
                    entries.extend(entry.map(|entry| entry.without_acl(&**disk, top)));
                }
            }
        }
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    /// Where a secret file belongs.
    ///
    /// Fails with `invalid` if the path leads out of its area, or to a place in the data directory
    /// that is not secret, from where a data backup would take it.
    pub fn locate(&self, area: SecretArea, relative: &Path) -> Result<PathBuf> {
        let top = self.directory(area)?;
        let (path, resolved) = (top.join(relative), real(&self.app, top).join(relative));
        let is_exposed = resolved.strip_prefix(real(&self.app, &self.data)).is_ok_and(|inside| {
            inside.starts_with(OWN_DIR) || !self.rules.contains(&slashed(inside))
        });
        if is_exposed || !swap::stays_inside(relative) {
            return Err(Error::invalid("the file would not be a secret one here")
                .with_path(path)
                .with_hint("restore the data first, or name the app's manifest with --app"));
        }
        Ok(path)
    }

    /// Durably writes a secret file, or with `None` removes it, and says where its old bytes are.
    ///
    /// A new file has this mode, and one that exists keeps its own, its owner and its symlinks.
    /// It fails as [`SecretPlaces::locate`] does, and otherwise leaves the file whole.
    pub fn write(
        &self,
        area: SecretArea,
        relative: &Path,
        content: Option<(&mut dyn Read, u32)>,
    ) -> Result<Option<PathBuf>> {
        let (disk, path) = (&**self.app.disk(), self.locate(area, relative)?);
        let directory = parent_of(&path);
        disk.create_dirs(directory)?;
        let _lock = LockFile::hold_directory(disk, directory, self.app.lock_timeout())?;
        let (kept, existing) = self.keep_old(&path)?.unzip();
        let Some((content, mode)) = content else {
            disk.remove_if_present(&path)?;
            return disk.sync_entry(&path).map(|()| kept);
        };
        let target = disk.follow_links(&path)?;
        let mounted = || {
            Error::new(Code::Io, "the file cannot be replaced")
                .with_path(&target)
                .with_hint("unmount it, or make its folder writable")
        };
        let staged = Staged::begin(disk, &target, existing.as_ref(), Open::CreateSecret)?
            .ok_or_else(mounted)?;
        let copy = |content: &mut dyn Read| {
            let (file, mut buffer, mut offset) = (staged.file()?, vec![0; 64 << 10], 0);
            while let count @ 1.. = content.read(&mut buffer)? {
                file.write_at(&buffer[..count], offset)?;
                offset += count as u64;
            }
            if existing.is_none() {
                file.imitate(&Stat { mode: mode & 0o777, ..file.stat()? })?;
            }
            file.sync(SyncSite::StagedFile)
        };
        copy(content).or_cannot("write", &target)?;
        match staged.rename_over(&target)? {
            Replaced::Yes => {
                if disk.has_split_link(&target, existing.as_ref()) {
                    self.app.warn(Warning::link_split(&target));
                }
                disk.sync_entry(&target).map(|()| kept)
            }
            Replaced::OnlyInPlace => Err(mounted()),
        }
    }

    fn keep_old(&self, path: &Path) -> Result<Option<(PathBuf, Stat)>> {
        let disk = &**self.app.disk();
        let Some(file) = disk.open_regular(path, Open::Read)? else { return Ok(None) };
        let stat = file.stat().or_cannot("read", path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = FileName::stored(&name).unwrap_or_else(|| FileName::own("unnamed"));
        let quarantine = Quarantine::at(disk, parent_of(path).join(QUARANTINE_DIR));
        Ok(Some((quarantine.keep_range(&name, &*file, 0..stat.signature.len)?, stat)))
    }
}
