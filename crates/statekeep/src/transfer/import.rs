//! Bringing some documents, logs and files into a running store, as one transaction.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::listing::{is_own, slashed};
use crate::app::ListFilter;
use crate::engine::{StagedFile, Staging};
use crate::error::{Code, Error, IoContext, Result};
use crate::format::archive::{self, log_of_archive};
use crate::format::name::FileName;
use crate::format::segment_list::parse_segment_name;
use crate::log::owner_of;
use crate::platform::disk::{Open, nanoseconds};
use crate::store::identity::mismatch;
use crate::store::{Locked, Plan, Store, swap};
use crate::warning::Warning;

/// A partial restore under way, from [`Store::begin_import`]: add files, then commit.
///
/// Dropping it, or a crash, leaves the store's files as they were.
pub struct Import {
    store: Store,
    glob: String,
    filter: ListFilter,
    replace: bool,
    keeps_local: bool,
    staging: Staging,
    /// By the name of the document, log or plain file that they make up.
    items: BTreeMap<FileName, Item>,
    /// The files that match, and that no commit can name.
    unnamed: Vec<PathBuf>,
}

struct Item {
    /// The name that it came under, which may be that of a symlink now.
    given: FileName,
    is_log: bool,
    files: BTreeMap<FileName, StagedFile>,
}

/// What [`Import::commit`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Imported {
    /// The documents, logs and files that were missing or differed.
    pub names: Vec<String>,
    /// The folder that holds what they replaced, if anything.
    pub previous: Option<PathBuf>,
}

impl Store {
    /// Starts to bring back what matches `glob`, which is as in [`Store::logs`].
    ///
    /// With `replace`, it may take the place of what differs. Fails with `invalid` for a malformed
    /// glob, and as [`Store::transaction`] does.
    #[doc(hidden)]
    pub fn begin_import(&self, glob: &str, replace: bool) -> Result<Import> {
        let filter = ListFilter::new(Some(glob))?;
        self.check_takes_writes()?;
        let (store, glob, (staging, items)) = (self.clone(), glob.to_owned(), Default::default());
        Ok(Import {
            store,
            glob,
            filter,
            replace,
            keeps_local: false,
            staging,
            items,
            unnamed: Vec::new(),
        })
    }
}

impl Import {
    /// Fails with `identity_mismatch` for another app's files. Those of another store will do.
    pub fn check_origin(&self, app: Option<&str>) -> Result<()> {
        let identity = self.store.identity()?;
        match app.zip(identity.as_ref().and_then(|it| it.app.as_deref())) {
            Some((theirs, ours)) if theirs != ours => Err(mismatch(
                self.store.dir(),
                format!("the files belong to the app {theirs:?}, not to {ours:?}"),
            )),
            _ => Ok(()),
        }
    }

    /// For files from a two-way remote. Documents keep their `local` values.
    pub fn keep_what_is_local(&mut self) {
        self.keeps_local = true;
    }

    /// Whether the file at this path under the data directory is among those that were asked for.
    pub fn wants(&self, path: &Path) -> bool {
        self.owner(path).is_some() || self.is_unnamed(path)
    }

    fn is_unnamed(&self, path: &Path) -> bool {
        name_of(path).is_none() && !is_own(path) && self.filter.admits(&slashed(path))
    }

    fn owner(&self, path: &Path) -> Option<(FileName, FileName, bool)> {
        let (file, contents) = (name_of(path)?, self.store.contents());
        let log = owner_of(&contents, file.as_str()).map(|(log, _)| log);
        let (is_log, name) = (log.is_some(), log.unwrap_or_else(|| file.clone()));
        let is_wanted = [name.as_str(), file.as_str()].into_iter().any(|it| self.filter.admits(it))
            || !contents.is_plain_file(&name) && self.filter.admits(name.stem());
        // A glob that matches only a segment is ignored, since restoring one segment would replace
        // the whole log.
        let is_whole = log_of_archive(file.as_str()).is_some()
            || [name.as_str(), name.stem()].into_iter().any(|it| self.filter.admits(it));
        let comes_along = is_log && name == file && self.is_missing_segment(&file);
        (is_wanted && is_whole || comes_along).then_some((name, file, is_log))
    }

    /// A store that lacks the manifest takes each segment for a log. Without them, a wanted log
    /// would come back as only its last records.
    fn is_missing_segment(&self, file: &FileName) -> bool {
        let log = parse_segment_name(file.as_str()).and_then(|it| FileName::plain(&it.0).ok());
        log.is_some_and(|log| self.filter.admits(log.as_str()) || self.filter.admits(log.stem()))
            && self.store.disk().stat(&self.store.folder().file(file)).is_err()
    }

    /// Stages a file, if it is wanted. One that is secret or ignored now is skipped, with a warning.
    ///
    /// `mode` is for a file that does not exist. Fails with `io` or `disk_full`, or as `content` does.
    pub fn add(
        &mut self,
        path: &Path,
        mode: u32,
        modified: SystemTime,
        mut content: impl Read,
    ) -> Result<()> {
        let Some((given, file, is_log)) = self.owner(path) else {
            self.unnamed.extend(self.is_unnamed(path).then(|| path.to_owned()));
            return Ok(());
        };
        let (store, folder) = (&self.store, self.store.folder());
        let resolved = store.resolve(&given)?;
        let is_secret_document = !is_log && store.contents().document(&given).secret;
        if resolved.is_secret || is_secret_document || store.contents().is_ignored(given.as_str()) {
            let warning = Warning::new("skipped", "this is secret or ignored now, so it stays");
            let hint = "for that version, restore into another directory";
            store.warn(warning.with_path(folder.file(&file)).with_hint(hint));
            return Ok(());
        }
        let (name, files) = (resolved.name.clone(), BTreeMap::new());
        // A backup has a linked file under each of its names. The copy under the file's
        // own name wins.
        if self.items.get(&name).is_none_or(|item| item.given != given && given == name) {
            self.items.insert(name.clone(), Item { given: given.clone(), is_log, files });
        }
        let Some(item) = self.items.get_mut(&name).filter(|item| item.given == given) else {
            return Ok(());
        };
        let tail = file.as_str().strip_prefix(given.stem()).filter(|_| file != given);
        let target = match tail {
            Some(tail) => FileName::plain(&format!("{}{tail}", name.stem()))?,
            None => name,
        };
        let place = store.disk().follow_links(&folder.file(&target))?;
        let mut staged = self.staging.begin(folder, &place)?;
        let mut merged = Vec::new();
        if self.keeps_local && store.has_local_values(&target) {
            content.read_to_end(&mut merged).or_cannot("read", path)?;
            merged = store.with_local_values(&target, merged, &place)?;
        }
        io::copy(&mut merged.as_slice().chain(content), &mut staged).map_err(|cause| {
            cause.downcast().unwrap_or_else(|cause| Error::io("read", path, cause))
        })?;
        staged.set_modified(nanoseconds(modified))?;
        staged.sync()?;
        // FAT and some shares have no modes.
        let _ = store.disk().set_mode(staged.path(), mode & 0o777 | 0o600);
        item.files.insert(target, staged);
        Ok(())
    }

    /// Durably puts all that was added in place, or none of it. The audit log names `source`.
    ///
    /// # Errors
    ///
    /// `not_found` if nothing was added; `exists` if something differs and `replace` is not set;
    /// `in_use` for an open SQLite database; and those of [`Store::transaction`].
    pub fn commit(mut self, source: &str) -> Result<Imported> {
        let (store, items) = (self.store.clone(), std::mem::take(&mut self.items));
        if let Some(first) = self.unnamed.first() {
            let message = match self.unnamed.len() - 1 {
                0 => "a restore of a part cannot write a file of this name".to_owned(),
                more => format!("a restore of a part cannot write this file, and {more} more"),
            };
            let hint = "restore into another directory, and copy from there";
            store.warn(Warning::new("skipped", message).with_path(first).with_hint(hint));
        }
        if items.is_empty() {
            return Err(Error::new(
                Code::NotFound,
                format!("nothing there matches {:?}", self.glob),
            )
            .with_path(source)
            .with_hint("end a folder with `/`, and cross one with `**`; an earlier backup or point may have it"));
        }
        let (mut locked, mut plan) = (store.lock_for_writing()?, Plan::default());
        locked.checkpoint()?;
        let (previous, mut imported) = (swap::name_for_replaced(store.disk()), Imported::default());
        let mut logs = Vec::new();
        for (name, item) in items {
            let is_log = item.is_log;
            let Some(replaces) = self.plan(&locked, &name, item, &previous, &mut plan)? else {
                continue;
            };
            imported.names.push(name.to_string());
            if replaces {
                imported.previous = Some(store.folder().own(swap::REPLACED).join(&previous));
            }
            logs.extend(is_log.then_some(name));
        }
        if !plan.is_empty() {
            locked.plan_audit(&mut plan, "restore", None, Some(source))?;
        }
        locked.commit(&mut plan)?;
        logs.iter().for_each(|log| store.forget_log(log));
        Ok(imported)
    }

    /// Says whether the item replaces another. `None` if the store has it as it is.
    fn plan(
        &mut self,
        locked: &Locked,
        name: &FileName,
        item: Item,
        previous: &str,
        plan: &mut Plan,
    ) -> Result<Option<bool>> {
        let (store, folder) = (&self.store, self.store.folder());
        locked.names().resolve(store, name)?;
        let mut old = if item.is_log { store.files_of_log(name)? } else { vec![name.clone()] };
        old.retain(|file| store.disk().stat(&folder.file(file)).is_ok());
        let ours = old.iter().map(|file| (file, folder.file(file)));
        let theirs = item.files.iter().map(|(file, staged)| (file, staged.path().to_owned()));
        if !old.is_empty() && self.digest(name, ours).ok() == Some(self.digest(name, theirs)?) {
            return Ok(None);
        }
        if !old.is_empty() && !self.replace {
            return Err(Error::new(
                Code::Exists,
                format!("{name} differs from the one to restore"),
            )
            .with_path(folder.file(name))
            .with_hint("pass --replace, which keeps what it replaces; nothing was changed"));
        }
        self.check_is_no_open_database(name)?;
        let mut new = item.files;
        for file in &old {
            let path = folder.file(file);
            let found = store.disk().open(&path, Open::Read).or_cannot("read", &path)?;
            folder.sync_as_found(file)?;
            let signature = found.stat().or_cannot("read", &path)?.signature;
            let kept = FileName::own(&format!("{}/{previous}/{file}", swap::REPLACED));
            let kept = FileName::stored(kept.as_str()).ok_or_else(|| {
                Error::invalid("the name is too long to keep a copy of").with_path(&path)
            })?;
            let mut copy = self.staging.begin(folder, &folder.file(&kept))?;
            copy.copy_from(&*found, 0..signature.len, &path)?;
            copy.set_modified(signature.modified_ns)?;
            copy.sync()?;
            plan.install(kept, copy, None);
            let fingerprint = folder.fingerprint(file, file.is_log().then_some(signature.len))?;
            match new.remove(file) {
                Some(mut staged) => {
                    staged.replace(&path)?;
                    plan.install(file.clone(), staged, fingerprint);
                }
                None => plan.remove(file.clone(), fingerprint),
            }
        }
        new.into_iter().for_each(|(file, staged)| plan.install(file, staged, None));
        if item.is_log {
            store.plan_to_forget_log(name, plan)?;
        }
        Ok(Some(!old.is_empty()))
    }

    /// A hash of the item's content. For a log it is the same however the log is split into
    /// segments or packed.
    fn digest<'a>(
        &self,
        name: &FileName,
        files: impl Iterator<Item = (&'a FileName, PathBuf)>,
    ) -> Result<blake3::Hash> {
        let (mut files, mut hasher) = (Vec::from_iter(files), blake3::Hasher::new());
        let is_archive = |file: &FileName| file != name && log_of_archive(file.as_str()).is_some();
        files.sort_by_key(|(file, _)| (!is_archive(file), *file == name, *file));
        for (file, path) in files {
            let opened = self.store.disk().open(&path, Open::Read).or_cannot("read", &path)?;
            let hashed = match is_archive(file) {
                true => archive::decompress(opened.reader(0))
                    .and_then(|it| hasher.update_reader(it).map(drop)),
                false => hasher.update_reader(opened.reader(0)).map(drop),
            };
            hashed.or_cannot("read", &self.store.folder().file(file))?;
        }
        Ok(hasher.finalize())
    }

    /// Refuses to replace a SQLite database that has a WAL or a journal beside it. That file would
    /// corrupt the restored database.
    fn check_is_no_open_database(&self, name: &FileName) -> Result<()> {
        let beside =
            ["-wal", "-journal"].map(|ending| self.store.dir().join(format!("{name}{ending}")));
        let Some(path) = beside.iter().find(|it| self.store.disk().stat(it).is_ok()) else {
            return Ok(());
        };
        Err(Error::new(Code::InUse, format!("the database {name} is open, or was not closed"))
            .with_path(path)
            .with_hint("stop the program that uses it, or restore into another directory"))
    }
}

fn name_of(path: &Path) -> Option<FileName> {
    path.to_str().and_then(|_| FileName::plain(&slashed(path)).ok())
}

impl fmt::Debug for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Import").field("glob", &self.glob).finish_non_exhaustive()
    }
}
