//! What a backup takes from a data directory, and what it leaves out.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::copies::Copies;
use super::pin::Pin;
use super::secrets::real;
use super::survey::{Survey, unusable_inner_store};
use crate::app::{App, Host};
use crate::error::{Error, IoContext, Result};
use crate::format::archive::log_of_archive;
use crate::format::name::{FileName, OWN_DIR, is_log_name};
use crate::platform::disk::{Disk, Kind, Open, Stat, is_temporary, parent_of};
use crate::store::{Store, swap};
use crate::text::Format;
use crate::warning::Warning;

/// A filesystem's own folder, which only root may read.
pub(super) const LOST_AND_FOUND: &str = "lost+found";

/// A file, folder or link to be backed up.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(super) path: PathBuf,
    pub(super) kind: EntryKind,
    pub(super) mode: u32,
    pub(super) stat_len: u64,
    pub(super) modified_ns: i64,
    pub(super) pin: Option<Pin>,
}

/// What an [`Entry`] is, and so how to copy it. The list is closed, so a backup cannot miss a kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A folder, which comes before what is in it.
    Folder,
    /// A document, a log, or a file that the store wrote. [`Cut::read`](super::Cut::read) gives its bytes.
    Pinned,
    /// A file that no commit writes, which is read from its own path. It may have changed
    /// or gone by then.
    Loose,
    /// A symlink with this target. One that is a document or a log counts as that file instead.
    Link(PathBuf),
}

impl Entry {
    pub(super) fn new(path: PathBuf, kind: EntryKind, stat: &Stat) -> Entry {
        let (stat_len, modified_ns) = (stat.signature.len, stat.signature.modified_ns);
        Entry { path, kind, mode: stat.mode, stat_len, modified_ns, pin: None }
    }

    /// Keeps only the owner's permissions if the file has an ACL. A backup holds no ACL, and the
    /// mode alone could let in someone whom the ACL kept out.
    pub(super) fn without_acl(mut self, disk: &dyn Disk, top: &Path) -> Entry {
        let is_shared = self.mode & 0o077 != 0 && !matches!(self.kind, EntryKind::Link(_));
        if is_shared && disk.has_acl(&top.join(&self.path)) {
            self.mode &= !0o077;
        }
        self
    }

    /// The path under the directory that was listed.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it is.
    pub fn kind(&self) -> &EntryKind {
        &self.kind
    }

    /// The permission bits. Where there is an ACL, they are only the owner's.
    pub fn mode(&self) -> u32 {
        self.mode
    }

    /// A file's length when it was listed, and 0 for anything else.
    pub fn bytes(&self) -> u64 {
        if matches!(self.kind, EntryKind::Pinned | EntryKind::Loose) { self.stat_len } else { 0 }
    }

    /// When it was last modified.
    pub fn modified(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.modified_ns.max(0) as u64)
    }
}

/// Whether an entry of `.statekeep` stays with the directory: it is never backed up, and a restore
/// never replaces it.
pub(super) fn is_fixture(own_entry: &str) -> bool {
    let folders = ["locks", super::replication::FOLDER, swap::WORKPLACE, swap::REPLACED];
    own_entry.ends_with(".lock") || folders.contains(&own_entry)
}

/// Whether an entry of `.statekeep` goes into a backup.
pub(super) fn is_lasting(own_entry: &str) -> bool {
    let sync_state = super::replication::SYNC_STATE;
    let is_passing = ["journal", "progress", "spool", "parked", "index", "editing", sync_state];
    // `backup.*` is about a backup: one that `tar` unpacked here, or one that failed.
    !(is_fixture(own_entry) || is_passing.contains(&own_entry) || own_entry.starts_with("backup."))
}

/// Whether the name is that of a document or a log.
pub(super) fn is_committable(name: &str) -> bool {
    Format::of_name(name).is_some() || is_log_name(name)
}

/// Whether the path is in the `.statekeep` of the store, or of a store inside it.
pub(super) fn is_own(path: &Path) -> bool {
    path.iter().any(|step| step == OWN_DIR)
}

/// Whether a path failed because its symlinks lead back to themselves.
pub(super) fn is_loop(error: &io::Error) -> bool {
    error.raw_os_error()
        == Some(cfg_select! {
            unix => rustix::io::Errno::LOOP.raw_os_error(),
            // ERROR_CANT_RESOLVE_FILENAME
            _ => 1921,
        })
}

/// A path as patterns match it.
pub(super) fn slashed(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}

pub(super) enum Listed {
    Examined(Entry, Stat),
    /// A file or link that no commit writes, which the locked pass does not examine.
    Unbound(PathBuf),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    /// Looks at every file, while writers go on.
    Unlocked,
    /// Looks only at the files that commits may write. The caller holds the store's lock.
    Locked,
    /// Looks at every file. The caller holds the store's lock.
    Tracking,
}

/// The few paths that a pass is to look at, with all that is under them.
pub(super) struct Selection<'a> {
    paths: &'a BTreeSet<PathBuf>,
    /// For each folder on the way to one of them, the entries that lead there.
    ways: HashMap<&'a Path, BTreeSet<&'a OsStr>>,
}

impl<'a> Selection<'a> {
    pub fn of(paths: &'a BTreeSet<PathBuf>) -> Selection<'a> {
        let mut ways = HashMap::<_, BTreeSet<_>>::new();
        for step in paths.iter().flat_map(|path| path.ancestors()) {
            if let Some((folder, name)) = step.parent().zip(step.file_name()) {
                ways.entry(folder).or_default().insert(name);
            }
        }
        Selection { paths, ways }
    }

    fn has_all_of(&self, folder: &Path) -> bool {
        folder.ancestors().any(|step| self.paths.contains(step))
    }
}

type Take<'t> = &'t mut dyn FnMut(Listed) -> Result<()>;

/// One pass over the directory, in which each folder is followed by what is in it, as `tar` needs.
pub(super) struct Listing<'a> {
    store: &'a Store,
    survey: &'a Survey,
    pass: Pass,
    /// For each store that has been entered, its folder and the keys of the files that it wrote.
    written: Vec<(PathBuf, HashSet<String>)>,
    pub selection: Option<&'a Selection<'a>>,
    /// For a two-way sync, which leaves out our own files, local ones, and other stores.
    pub only_shared: bool,
    /// The symlinks that count as the document or log that they lead to.
    pub bound_links: Vec<PathBuf>,
    /// The symlinks whose content is left out since it lies outside, each with where it leads.
    pub outward_links: Vec<(String, PathBuf)>,
    pub secrets: Vec<String>,
    /// A later pass takes this over from the last one that looked at every file.
    pub copies: Copies,
    pub warnings: Vec<Warning>,
}

impl<'a> Listing<'a> {
    pub fn new(store: &'a Store, survey: &'a Survey, pass: Pass) -> Listing<'a> {
        Listing {
            store,
            survey,
            pass,
            written: Vec::new(),
            selection: None,
            only_shared: false,
            bound_links: Vec::new(),
            outward_links: Vec::new(),
            secrets: Vec::new(),
            copies: Copies::default(),
            warnings: Vec::new(),
        }
    }

    pub fn walk(&mut self, mut take: impl FnMut(Listed) -> Result<()>) -> Result<()> {
        self.walk_store(self.store, Path::new(""), &mut take)?;
        self.secrets.sort();
        Ok(())
    }

    /// Walks the outer store, or the one inside it at `top`.
    fn walk_store(&mut self, store: &Store, top: &Path, take: Take) -> Result<()> {
        let outer = self.store.contents();
        let is_whole = self.selection.is_none() || top != Path::new("");
        if is_whole {
            self.written.push((top.to_owned(), store.folder().written_keys()?));
        }
        let sifts_copies =
            !self.only_shared && (outer.ignores_any() || self.survey.has_secret_patterns());
        self.walk_from(top.to_owned(), take, &|listing, path, kind| {
            if path.ends_with(OWN_DIR) {
                return false;
            }
            let name = slashed(path);
            if listing.only_shared && (outer.is_local(&name) || path.ends_with(".git")) {
                return false;
            }
            let in_store = path.strip_prefix(top).unwrap_or(path);
            let is_secret = kind != Kind::Directory
                && (listing.survey.is_secret(path, kind) || is_secret_to(store, in_store, kind));
            listing.secrets.extend(is_secret.then(|| name.clone()));
            let is_wanted = !is_secret && name != LOST_AND_FOUND && !outer.is_ignored(&name);
            if sifts_copies && kind != Kind::Directory {
                listing.copies.learn(top, &slashed(in_store), is_wanted);
            }
            is_wanted
        })?;
        if self.only_shared {
            return Ok(());
        }
        if sifts_copies && is_whole {
            self.copies.learn_from_notes(store, top, |name| {
                let path = top.join(name);
                !(self.survey.is_secret(&path, Kind::File)
                    || store.is_secret(name)
                    || outer.is_ignored(&slashed(&path)))
            })?;
        }

        let (own, secret_copies) = (top.join(OWN_DIR), self.copies_of_secrets(store, top));
        let is_ignored = top != Path::new("") && outer.is_ignored(&slashed(&own));
        let found = store.disk().stat_if_present(&store.own_dir())?;
        let Some(stat) = found.filter(|_| !is_ignored) else { return Ok(()) };
        take(Listed::Examined(Entry::new(own.clone(), EntryKind::Folder, &stat), stat))?;
        self.walk_from(own.clone(), take, &|listing, path, _| {
            let name = slashed(path.strip_prefix(&own).unwrap_or(path));
            let stays =
                secret_copies.contains(&name) || sifts_copies && listing.copies.stays(top, &name);
            name.split('/').next().is_some_and(is_lasting) && !stays
        })
    }

    /// Whether a commit may write the file. Such a file must be pinned at the same moment
    /// as the others.
    fn is_bound(&self, path: &Path, name: &str, kind: Kind) -> bool {
        let has_written = |(top, keys): &(PathBuf, HashSet<String>)| {
            let name = path.strip_prefix(top).ok().and_then(|it| FileName::stored(&slashed(it)));
            name.is_some_and(|name| keys.contains(&name.key()))
        };
        // For a few files, asking for each note is quicker than listing them all.
        let has_note = || {
            let name = self.selection.and_then(|_| FileName::stored(name));
            name.is_some_and(|name| self.store.folder().has_written(&name).unwrap_or(true))
        };
        is_committable(name)
            || kind == Kind::File && log_of_archive(name).is_some()
            || is_own(path)
            || kind == Kind::File
                && (self.written.iter().any(has_written) || has_note())
                && !self.is_database(path)
    }

    /// Whether the file is a SQLite database. Even if a commit put it there, SQLite may be writing
    /// it now, so the copy must go through SQLite.
    fn is_database(&self, path: &Path) -> bool {
        let (mut start, file) =
            ([0; 16], self.store.disk().open(&self.store.dir().join(path), Open::Read));
        file.and_then(|file| file.read_at(&mut start, 0)).is_ok() && start == *b"SQLite format 3\0"
    }

    /// Walks a store that lies inside this one. It has its own lock and journal, so its own
    /// lock is taken.
    fn walk_inner_store(&mut self, top: &Path, take: Take) -> Result<()> {
        let folder = self.store.folder();
        let app = App::unnamed()
            .with_host(Host::empty().with_disk(folder.disk.clone()))
            .with_data_dir(folder.path.join(top))
            .with_lock_timeout(folder.lock_timeout)
            .on_warning(|_| {});
        let inner = app.inspect().map_err(unusable_inner_store)?;
        let _guard = (self.pass != Pass::Unlocked).then(|| inner.hold_finished()).transpose()?;
        self.walk_store(&inner, top, take)
    }

    /// The history and quarantine that the secret files which exist had before they became
    /// secret, by their paths under the `.statekeep` of the store at `top`.
    fn copies_of_secrets(&self, store: &Store, top: &Path) -> HashSet<String> {
        let found = (self.secrets.iter().map(PathBuf::from))
            .chain(self.survey.secrets_behind_links())
            .filter_map(|path| FileName::stored(&slashed(path.strip_prefix(top).ok()?)));
        let mut copies = HashSet::new();
        for name in found {
            let quarantine = store.quarantine().folder(&name);
            copies.extend(quarantine.strip_prefix(store.own_dir()).map(slashed));
            copies.insert(format!("history/{}", name.key()));
        }
        copies
    }

    fn walk_from(
        &mut self,
        top: PathBuf,
        take: Take,
        is_wanted: &dyn Fn(&mut Self, &Path, Kind) -> bool,
    ) -> Result<()> {
        let mut folders = vec![(self.list(&top)?.into_iter(), top)];
        while let Some((files, folder)) = folders.last_mut() {
            let Some((file, kind)) = files.next() else {
                folders.pop();
                continue;
            };
            let path = folder.join(file);
            let name = slashed(&path);
            if is_temporary(&name) || !is_wanted(self, &path, kind) {
                continue;
            }
            if kind != Kind::Directory
                && self.pass == Pass::Locked
                && !self.is_bound(&path, &name, kind)
            {
                take(Listed::Unbound(path))?;
                continue;
            }
            let examined = self.examine(path, &name, kind).map_err(unreadable)?;
            let Some((entry, stat)) = examined else { continue };
            let folder = (entry.kind == EntryKind::Folder).then(|| entry.path.clone());
            take(Listed::Examined(entry, stat))?;
            match folder {
                Some(folder) if self.only_shared && self.survey.is_store(&folder) => {}
                Some(folder) if self.survey.is_store(&folder) => {
                    self.walk_inner_store(&folder, take)?
                }
                Some(folder) => folders.push((self.list(&folder)?.into_iter(), folder)),
                None => {}
            }
        }
        Ok(())
    }

    fn list(&self, folder: &Path) -> Result<Vec<(OsString, Kind)>> {
        let full = self.store.dir().join(folder);
        if let Some(selection) = self.selection.filter(|it| !it.has_all_of(folder)) {
            let names = selection.ways.get(folder).into_iter().flatten();
            let found =
                names.map(|name| Ok(self.kind_of(&full.join(name))?.map(|it| (name.into(), it))));
            return found.filter_map(Result::transpose).collect();
        }
        let listed = self.store.disk().list(&full).if_present("list the folder", &full);
        let mut listed = listed.map_err(unreadable)?.unwrap_or_default();
        listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(listed)
    }

    /// The entry's kind, as a listing of its folder would give it. `None` if it is missing, or
    /// exists only in another spelling.
    fn kind_of(&self, full: &Path) -> Result<Option<Kind>> {
        let disk = self.store.disk();
        let kind = match disk.read_link(full).or_cannot("look at the file", full)? {
            Some(_) => Some(Kind::Symlink),
            None => disk.stat_if_present(full).map_err(unreadable)?.map(|stat| stat.kind),
        };
        let is_respelled = kind.is_some()
            && self.store.ignores_case()
            && disk.spelling(full).if_present("look at the file", full)?.flatten().is_some();
        Ok(kind.filter(|_| !is_respelled))
    }

    fn examine(&mut self, path: PathBuf, name: &str, kind: Kind) -> Result<Option<(Entry, Stat)>> {
        let full = self.store.dir().join(&path);
        let (is_bound, found) = (self.is_bound(&path, name, kind), self.store.disk().stat(&full));
        let is_bound = is_bound && !(self.only_shared && kind == Kind::Symlink);
        if kind == Kind::Symlink && (!is_bound || found.as_ref().is_err_and(is_loop)) {
            return self.link(path, &full);
        }
        self.bound_links.extend((kind == Kind::Symlink).then(|| path.clone()));
        let stat = match (kind, found.if_present("look at the file", &full)?) {
            (Kind::Symlink, found) => found.filter(|stat| stat.kind == Kind::File),
            (_, None) => return Ok(None),
            (_, found) => found.filter(|stat| stat.kind != Kind::Special),
        };
        let Some(stat) = stat else {
            let warning =
                Warning::new("skipped", "the backup leaves this out: it is no regular file")
                    .with_hint("list it under `ignore` in the manifest, if it is meant to be here");
            self.warnings.push(warning.with_path(full));
            return Ok(None);
        };
        let kind = match stat.kind {
            Kind::Directory => EntryKind::Folder,
            _ if self.survey.is_hard_link(&stat) => {
                self.secrets.push(name.to_owned());
                return Ok(None);
            }
            _ if is_bound => EntryKind::Pinned,
            _ => EntryKind::Loose,
        };
        Ok(Some((Entry::new(path, kind, &stat), stat)))
    }

    fn link(&mut self, path: PathBuf, full: &Path) -> Result<Option<(Entry, Stat)>> {
        let (disk, app) = (self.store.disk(), self.store.app());
        let Some(target) = disk.read_link(full).or_cannot("read the link", full)? else {
            return Ok(None);
        };
        let end = real(app, full);
        let leads_out = disk.stat(full).is_ok() && !end.starts_with(real(app, self.store.dir()));
        let is_secret =
            leads_out && app.config_dir().is_ok_and(|it| end.starts_with(real(app, it)));
        self.outward_links.extend((leads_out && !is_secret).then(|| (slashed(&path), end.clone())));
        if leads_out && !self.only_shared {
            let hint = match is_secret {
                true => "it is secret, so `statekeep backup credentials create` backs it up".into(),
                false => format!("back up {} on its own", end.display()),
            };
            self.warnings.push(
                Warning::new("skipped", "the backup holds this link, and not what it leads to")
                    .with_path(full)
                    .with_hint(hint),
            );
        }
        let stat = disk.stat(parent_of(full)).or_cannot("read the link", full)?;
        let stat = Stat { mode: 0o777, ..stat };
        Ok(Some((Entry::new(path, EntryKind::Link(target), &stat), stat)))
    }
}

/// Asks the store whether a file is secret. Unlike the survey, it knows a name's other spellings,
/// and the secrets of the stores that it links to.
fn is_secret_to(store: &Store, path: &Path, kind: Kind) -> bool {
    let name = slashed(path);
    let link = (kind == Kind::Symlink && is_committable(&name)).then(|| FileName::stored(&name));
    store.is_secret(&name)
        || link.flatten().is_some_and(|link| store.resolve(&link).is_ok_and(|file| file.is_secret))
}

/// Adds a hint to a permission error. An unreadable file fails the backup, since a gap would
/// otherwise be found only when the backup is needed.
pub(super) fn unreadable(error: Error) -> Error {
    match error.io_kind() {
        Some(io::ErrorKind::PermissionDenied) => {
            error.with_hint("make it readable, or list it under `ignore` in the manifest")
        }
        _ => error,
    }
}
