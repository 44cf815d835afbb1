//! Replacing a store's files with ones that were unpacked inside it.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use super::listing::{is_lasting, slashed};
use super::sorting::Sorting;
use super::survey::Survey;
use crate::app::{App, SecretFiles};
use crate::engine::Folder;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::envelope;
use crate::format::name::{FileName, OWN_DIR, database_of, has_json_ending};
use crate::platform::disk::{Disk, Kind, LockMode, Open, SyncSite};
use crate::platform::lock::LockFile;
use crate::store::identity::{check_assertion, check_id, mismatch};
use crate::store::swap::{self, Swap};
use crate::store::{Identity, State, Store, read_copy, read_identity};
use crate::warning::Warning;

/// Long enough for a command that only looks at the store to end.
const PATIENCE: Duration = Duration::from_secs(1);
/// Past this many files and folders, one sync of the filesystem is quicker than one of each.
const MAX_SINGLE_SYNCS: usize = 200;

/// A restore under way, from [`App::begin_restore`]: fill [`Restoration::staging`], then commit.
///
/// Dropping it, or a crash, leaves the store as it was.
#[derive(Debug)]
pub struct Restoration {
    app: App,
    folder: Folder,
    replace: bool,
    new_id: bool,
    /// See [`Restoration::keep_what_is_local`].
    keeps_local: bool,
    /// The folders that did not exist before, innermost first.
    made: Vec<PathBuf>,
    _alone: LockFile,
}

impl App {
    /// Starts a restore into the data directory.
    ///
    /// With `replace`, it may take the place of a store or other files. With `new_id`, the result
    /// is a new, active store, with the asserted id or a random one.
    ///
    /// # Errors
    ///
    /// `in_use` if any process, this one too, has the store open or is restoring it; `archived`;
    /// `purged`; `identity_mismatch` if it is another store than the app asserts, or another
    /// app's; `exists` if there is a store and `replace` is not set.
    pub fn begin_restore(&self, replace: bool, new_id: bool) -> Result<Restoration> {
        let folder = Folder::of(self)?;
        let (disk, own_dir) = (folder.disk(), folder.own_dir());
        Store::check_trust(self, &folder)?;
        swap::finish_interrupted(&folder)?;
        check_target(self, &folder, replace)?;
        if disk.stat_if_present(&folder.own("presence.lock"))?.is_some() {
            drop(hold_closed(&folder)?);
            // This finishes a commit that a crash left, which may be a change of state.
            drop(self.clone().on_warning(|_| {}).inspect());
        }
        let missing = own_dir.ancestors().take_while(|step| disk.stat(step).is_err());
        let made = missing.map(Path::to_owned).collect();
        disk.create_dirs(&own_dir)?;
        let alone =
            LockFile::hold_directory(disk, &own_dir, PATIENCE).map_err(|error| {
                match error.code() {
                    Code::LockTimeout => Error::new(Code::InUse, "another restore is under way")
                        .with_path(&folder.path)
                        .with_hint("wait for it to end"),
                    _ => error,
                }
            })?;
        let (app, folder) = (self.clone(), folder.clone());
        let restoration =
            Restoration { app, folder, replace, new_id, keeps_local: false, made, _alone: alone };
        let folder = &restoration.folder;
        if swap::is_committed(folder)? {
            swap::gate(folder)?;
        }
        swap::clear_workplace(folder)?;
        folder.disk().create_dirs(&swap::staging(folder))?;
        Ok(restoration)
    }

    /// The id of the store that this app means: the asserted one, else its directory's, if any.
    ///
    /// A damaged identity counts as none. Fails if the directory cannot be resolved or read.
    pub fn expected_id(&self) -> Result<Option<String>> {
        match self.asserted_id()? {
            None => Ok(readable_identity(&Folder::of(self)?)?.map(|identity| identity.id)),
            asserted => Ok(asserted),
        }
    }
}

impl Restoration {
    /// The empty folder to unpack into. It is on the store's filesystem.
    pub fn staging(&self) -> PathBuf {
        swap::staging(&self.folder)
    }

    /// For files from a two-way remote. The store keeps its identity, manifest, and `local` files
    /// and values.
    #[doc(hidden)]
    pub fn keep_what_is_local(&mut self) -> Result<()> {
        let (disk, staged) = (self.folder.disk(), self.staging().join(OWN_DIR));
        self.keeps_local = true;
        disk.create_dirs(&staged)?;
        let has_identity = readable_identity(&self.folder)?.is_some();
        for name in
            ["identity.json", "manifest.json", ".gitignore"].into_iter().filter(|_| has_identity)
        {
            if let Some(content) = disk.read(&self.folder.own(name), envelope::LIMIT)? {
                disk.replace(&staged.join(name), &content.bytes, || Ok(()))?;
            }
        }
        Ok(())
    }

    /// Refuses early what [`Restoration::commit`] would: a backup of this id and app.
    ///
    /// Fails with `identity_mismatch` if it contradicts the app's name or the asserted id.
    pub fn check_origin(&self, id: Option<&str>, app: Option<&str>) -> Result<()> {
        let refuse = |message: String| Err(mismatch(&self.folder.path, message));
        if let Some((theirs, ours)) = app.zip(self.app.declared_name()).filter(|(a, b)| a != b) {
            return refuse(format!("the backup belongs to the app {theirs:?}, not to {ours:?}"));
        }
        let variable = self.app.id_variable();
        match (id, self.app.asserted_id()?) {
            (Some(id), Some(asserted)) if self.new_id && id == asserted => {
                refuse(format!("a new id would contradict {variable}, which asserts {id:?}"))
            }
            (Some(id), Some(asserted)) if !self.new_id && id != asserted => {
                refuse(format!("the backup's id is {id:?}, and {variable} asserts {asserted:?}"))
            }
            _ => Ok(()),
        }
    }

    /// Durably swaps the staged files in, and gives the folder that holds the replaced ones.
    ///
    /// Secret and ignored files stay, and so do those whose relative path `also_stays` accepts. If
    /// the restored store is active, its audit log names `source`. After a crash, the next opener
    /// finishes the swap or rolls it back.
    ///
    /// # Errors
    ///
    /// As [`App::begin_restore`] and [`Restoration::check_origin`]; `exists` if there are files and
    /// `replace` is not set; `damaged` or `too_new` if the staged store cannot be opened. All of
    /// these, and `io`, leave the store as it was. `outcome_unknown` leaves it to the next opener.
    pub fn commit(
        self,
        source: &str,
        also_stays: impl Fn(&Path) -> bool,
    ) -> Result<Option<PathBuf>> {
        let (folder, disk) = (&self.folder, self.folder.disk());
        let staged = Folder { path: self.staging(), ..folder.clone() };
        let live = check_target(&self.app, folder, self.replace)?;
        self.drop_what_no_backup_holds(&staged)?;
        let identity = self.settle_identity(&staged, live.as_ref())?;
        let store = self.app.clone().with_data_dir(&staged.path).inspect()?;
        let mut contents = vec![store.contents()];
        if self.keeps_local {
            self.drop_what_is_not_shared(&store)?;
            store.take_local_values(&folder.path)?;
        }
        store.audit_transfer("restore", source)?;
        drop(store);
        contents.extend(read_copy(folder).map(Into::into));
        sync_tree(disk, &staged.path)?;
        disk.sync_entries_up_to(&staged.path, &folder.path, SyncSite::NewDirectory)?;

        let mut patterns = identity.secrets;
        patterns.extend(contents.iter().flat_map(|contents| contents.secret_patterns()));
        let is_local = |name: &str| {
            name.rsplit('/').next() == Some(".git") || contents.iter().any(|it| it.is_local(name))
        };
        let is_ignored = |name: &str| {
            contents.iter().any(|it| it.is_ignored(name)) || self.keeps_local && is_local(name)
        };
        let survey = Survey::of(&self.app, folder, &patterns, is_ignored)?;
        let is_secret = |path: &Path, kind| {
            let is_hard_link = |stat| kind == Kind::File && survey.is_hard_link(&stat);
            survey.is_secret(path, kind)
                || disk.stat(&folder.path.join(path)).is_ok_and(is_hard_link)
        };
        let exists = |name: &&str| {
            [folder, &staged].iter().any(|side| disk.stat(&side.path.join(name)).is_ok())
        };
        let stays = |path: &Path, kind: Kind| {
            let name = slashed(path);
            // A SQLite database and its WAL or journal stay or go together. Without its own WAL it
            // loses commits, and with another's it is corrupt.
            let leader = database_of(&name).filter(exists).unwrap_or(&name);
            is_ignored(leader)
                || kind != Kind::Directory && (is_secret(path, kind) || also_stays(path))
        };
        let sort = || {
            let sorting = Sorting::of(folder, &stays)?;
            match &sorting.data {
                Some(file) if !self.replace => Err(occupied(&folder.path.join(file))),
                _ => Ok(sorting),
            }
        };
        // Check before taking any lock, so that a refusal leaves no lock file in a directory that
        // is not a store.
        if live.is_none() {
            sort()?;
        }
        let (gate, _closed) = hold_closed(folder)?;
        for inner in survey.inner_stores() {
            // The locks are not kept: their files are about to move, which Windows would refuse.
            hold_closed(&Folder { path: folder.path.join(inner), ..folder.clone() })?;
        }
        check_target(&self.app, folder, self.replace)?;
        let Sorting { old, new, warnings, .. } = sort()?;
        let replaces = !old.is_empty();
        let swap = Swap::new(swap::name_for_replaced(disk), old, new);
        let previous = swap.previous(folder);
        swap.commit(folder, &gate)?;
        warnings.into_iter().for_each(|warning| folder.warn(warning));
        Ok(replaces.then_some(previous))
    }

    /// Removes from the unpacked files what a real backup never holds. A journal, a `.env` file or
    /// a symlink with a document's name could affect files outside the restore.
    fn drop_what_no_backup_holds(&self, staged: &Folder) -> Result<()> {
        let (disk, always_secret) = (staged.disk(), SecretFiles::default());
        let relative = |path: &Path| path.strip_prefix(&staged.path).unwrap_or(path).to_owned();
        let mut links = HashMap::new();
        walk(disk, &staged.path, |path, kind| {
            if kind == Kind::Symlink {
                let target = disk.read_link(path).or_cannot("read the link", path)?;
                links.extend(target.map(|it| (self.folder.path.join(relative(path)), it)));
            }
            Ok(())
        })?;
        walk(disk, &staged.path, |path, kind| {
            let name = slashed(&relative(path));
            let mut steps = name.split('/');
            let is_own = steps.next().is_some_and(|top| top.eq_ignore_ascii_case(OWN_DIR));
            let is_unfit = match kind {
                Kind::Symlink if is_own => true,
                // Only JSON endings are refused, since an older backup holds a symlink with any
                // other document ending as a link.
                Kind::Symlink if has_json_ending(&name) => {
                    !will_loop(&links, self.folder.path.join(relative(path)))
                }
                _ if is_own => steps.next().is_some_and(|own| !is_lasting(&own.to_lowercase())),
                Kind::Directory => false,
                _ => always_secret.contains(&name),
            };
            match kind {
                _ if !is_unfit => return Ok(()),
                Kind::Directory => disk.remove_tree(path)?,
                _ => drop(disk.remove_if_present(path)?),
            }
            let warning = Warning::new("skipped", "no backup may hold this, so it is not restored");
            self.folder.warn(warning.with_path(self.folder.path.join(name)));
            Ok(())
        })
    }

    /// Another machine wrote the point, and may not put here what a sync would refuse.
    fn drop_what_is_not_shared(&self, staged: &Store) -> Result<()> {
        walk(staged.disk(), staged.dir(), |path, kind| {
            let relative = path.strip_prefix(staged.dir()).unwrap_or(path);
            let name = slashed(relative);
            let is_unfit = || staged.is_secret(&name) || FileName::plain(&name).is_err();
            if kind == Kind::File && !relative.starts_with(OWN_DIR) && is_unfit() {
                staged.disk().remove_if_present(path)?;
                let warning =
                    Warning::new("skipped", "no store may share this, so it is not restored");
                self.folder.warn(warning.with_path(self.folder.path.join(name)));
            }
            Ok(())
        })
    }

    /// Gives the staged store its identity, which remembers the replaced one's secret patterns.
    fn settle_identity(&self, staged: &Folder, live: Option<&Identity>) -> Result<Identity> {
        let disk = staged.disk();
        let found = read_identity(staged)?.map(|(identity, ..)| identity);
        let asserted = self.app.asserted_id()?;
        asserted.as_deref().map_or(Ok(()), check_id)?;
        let fresh = Identity::new(asserted, disk);
        let mut identity = match found.clone() {
            None => fresh,
            Some(found) if found.state == State::Purged => {
                return Err(State::Purged.refusal(&self.folder.path));
            }
            Some(found) => {
                self.check_origin(Some(&found.id), found.app.as_deref())?;
                let Identity { id, state, created_at, .. } = fresh;
                if self.new_id { Identity { id, state, created_at, ..found } } else { found }
            }
        };
        identity.secrets.extend(live.iter().flat_map(|live| live.secrets.iter().cloned()));
        let identity = identity.opened_by(&self.app, None);
        if found.as_ref() != Some(&identity) {
            disk.replace(&staged.file(&Identity::file()), &identity.encode(), || Ok(()))?;
        }
        if found.is_none() {
            disk.replace(&staged.own(".gitignore"), b"*\n", || Ok(()))?;
        }
        Ok(identity)
    }
}

impl Drop for Restoration {
    fn drop(&mut self) {
        // If this fails, the next opener removes what is left.
        let _ = swap::clear_workplace(&self.folder);
        let _ = self.made.iter().try_for_each(|made| self.folder.disk().remove_dir(made));
    }
}

/// Whether a link leads only to others among `links`, so that no write can follow it to a file.
fn will_loop(links: &HashMap<PathBuf, PathBuf>, start: PathBuf) -> bool {
    /// More than any system follows.
    const MAX_HOPS: usize = 64;
    let follow = |link: &PathBuf| {
        let (mut next, mut steps) =
            (link.parent()?.to_owned(), links.get(link)?.components().peekable());
        // Only leading `..` steps are resolved. A later one may follow a linked folder, so it stays
        // in the path, which then matches no link.
        while steps.next_if_eq(&Component::ParentDir).is_some() {
            next.pop();
        }
        next.extend(steps);
        Some(next)
    };
    std::iter::successors(Some(start), follow).nth(MAX_HOPS).is_some()
}

/// The identity, or `None` if it is damaged, since a restore must be able to replace a damaged one.
pub(super) fn readable_identity(folder: &Folder) -> Result<Option<Identity>> {
    match read_identity(folder) {
        Err(error) if error.code() == Code::Damaged => Ok(None),
        found => Ok(found?.map(|(identity, ..)| identity)),
    }
}

fn check_target(app: &App, folder: &Folder, replace: bool) -> Result<Option<Identity>> {
    let Some(identity) = readable_identity(folder)? else { return Ok(None) };
    identity.check_app(app, &folder.path)?;
    if let Some(asserted) = app.asserted_id()? {
        check_assertion(&asserted, Some(&identity.id), &folder.path)?;
    }
    match identity.state {
        State::Archived | State::Purged => Err(identity.state.refusal(&folder.path)),
        _ if !replace => Err(occupied(&folder.path)),
        _ => Ok(Some(identity)),
    }
}

fn occupied(path: &Path) -> Error {
    Error::new(Code::Exists, "the data directory is not empty").with_path(path).with_hint(
        "restore into another one with --dir, or pass --replace, which keeps the files it replaces",
    )
}

/// The gate and the presence lock: nobody has the store open, and nobody can open it.
fn hold_closed(folder: &Folder) -> Result<(LockFile, LockFile)> {
    let (disk, gate) = (folder.disk(), swap::gate(folder)?);
    let presence = LockFile::open(disk, &folder.own("presence.lock"), Open::Create)?;
    if presence.wait(disk, LockMode::Exclusive, PATIENCE.min(folder.lock_timeout))? {
        return Ok((gate, presence));
    }
    Err(Error::new(Code::InUse, "a process has the store open")
        .with_path(&folder.path)
        .with_hint("stop the app and `statekeep serve`, or restore into another directory"))
}

/// Visits all that is in a directory, each folder before its content. No symlink is followed.
fn walk(
    disk: &dyn Disk,
    top: &Path,
    mut visit: impl FnMut(&Path, Kind) -> Result<()>,
) -> Result<()> {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        let listed = disk.list(&folder).if_present("list the folder", &folder)?;
        for (name, kind) in listed.into_iter().flatten() {
            let path = folder.join(name);
            visit(&path, kind)?;
            folders.extend((kind == Kind::Directory).then_some(path));
        }
    }
    Ok(())
}

fn sync_tree(disk: &dyn Disk, top: &Path) -> Result<()> {
    let mut count = 0;
    walk(disk, top, |_, _| {
        count += 1;
        Ok(())
    })?;
    if count > MAX_SINGLE_SYNCS {
        match disk.sync_filesystem(top) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {}
            synced => return synced.or_cannot("sync", top),
        }
    }
    walk(disk, top, |path, kind| match kind {
        Kind::Directory => disk.sync_entry(&path.join("any")),
        Kind::File => (disk.open_to_sync(path)?.iter())
            .try_for_each(|file| file.sync(SyncSite::StagedFile).or_cannot("sync", path)),
        Kind::Symlink | Kind::Special => Ok(()),
    })?;
    disk.sync_entry(&top.join("any"))
}
