//! From a name to the file that it reaches: through symlinks, and in its folder's spelling.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Store, read_identity};
use crate::app::SecretFiles;
use crate::engine::Folder;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::{FileName, OWN_DIR};
use crate::format::segment_list::parse_segment_name;
use crate::platform::disk::{fold, parent_of};
use crate::platform::mutex::Mutex;
use crate::text::Format;

const MAX_LINK_HOPS: u32 = 40;
/// For this long, the way to a file is assumed to stay as it was, which saves system calls in quick
/// reads and appends. Transactions always check.
pub(crate) const RECENT: Duration = Duration::from_millis(1);
const MAX_RECENT: usize = 256;

/// A file's identity. Drafts, rules, secrecy, history, indexes and locks all go by this.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Resolved {
    /// The file's own name, after following symlinks. If the file is outside the store, this is the
    /// last link inside it. If its ending is of another kind than the link's, this is `entry`.
    pub name: FileName,
    /// The name that was given, with its folders resolved. It may be a symlink.
    pub entry: FileName,
    /// Where the file is, or will be. It is the same for all names of one file.
    pub real: PathBuf,
    /// As `real`, but also equal for all spellings of a file that does not exist yet.
    pub key: PathBuf,
    /// For a document that the manifest does not declare, a declared symlink to it.
    pub declared_as: Option<FileName>,
    pub is_link: bool,
    /// `entry` is a symlink that this transaction has removed, so the name is free.
    pub was_link: bool,
    pub is_secret: bool,
    /// The lock that every store takes to write this file. `None` if the file lies in this store,
    /// whose own lock serves.
    pub shared_lock: Option<SharedLock>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SharedLock {
    /// The file lies in the store that has this data directory.
    Store(PathBuf),
    /// It lies in no store.
    Folder(PathBuf),
}

#[derive(Default)]
struct Recent(Mutex<HashMap<FileName, (Duration, Arc<Resolved>)>>);

impl Store {
    /// The file that `name` reaches now.
    pub(crate) fn resolve(&self, name: &FileName) -> Result<Arc<Resolved>> {
        let root = self.real_dir();
        if name.is_own() {
            return Ok(self.unresolved(name));
        }
        let mut walk = Walk { store: self, root: &root, hops: 0 };
        let (entry_path, spelled) = walk.entry_of(name)?;
        let followed = walk.follow(&entry_path)?;
        let (is_link, real) = (followed.is_some(), followed.unwrap_or_else(|| entry_path.clone()));

        let inside = |path: &Path| name_under(&root, path);
        let entry = inside(&entry_path);
        let own_name = if is_link { inside(&real) } else { entry.clone() };
        let entry = entry.or_else(|| inside(&spelled)).unwrap_or_else(|| name.clone());
        let is_ours = || real.strip_prefix(&*root).is_ok_and(|rest| rest.starts_with(OWN_DIR));
        if own_name.is_none() && is_ours() {
            return Err(Error::invalid("the name leads into statekeep's own folder")
                .with_path(name.under(self.dir()))
                .with_hint("point the symlink elsewhere"));
        }
        let shared_lock = self.shared_lock_of(&root, &real)?;
        let is_secret = self.is_secret(name.as_str())
            || entry != *name && self.is_secret(entry.as_str())
            || match &own_name {
                Some(own) => own != name && self.is_secret(own.as_str()),
                None => self.is_secret_outside(&real),
            }
            || matches!(&shared_lock, Some(SharedLock::Store(dir)) if self.is_secret_in(dir, &real))
            || self.is_behind_secret_link(&real)?
            || self.is_hard_link_to_secret(&real)?;
        let is_same_kind = |own: &FileName| kind_of(own) == kind_of(name);
        let own_name = match own_name {
            None if is_link => inside(&walk.last_link_inside(entry_path)?),
            own_name => own_name,
        };
        let mut own_name = own_name.filter(is_same_kind).unwrap_or_else(|| entry.clone());
        // A log's segments are named after it, so it keeps the name that the manifest knows.
        let is_declared = |name| self.contents().declares_log(name);
        if own_name != *name && kind_of(name).1 && !is_declared(&own_name) && is_declared(name) {
            own_name = name.clone();
        } else if kind_of(name).1 {
            own_name = self.declared_link_to(&own_name, &real)?.unwrap_or(own_name);
        }
        Ok(Arc::new(Resolved {
            declared_as: kind_of(name)
                .0
                .then(|| self.declared_link_to(&own_name, &real))
                .transpose()?
                .flatten(),
            name: own_name,
            key: self.key_of(&real),
            entry,
            real,
            is_link,
            was_link: false,
            is_secret,
            shared_lock,
        }))
    }

    /// As `real`, for a path that need not exist.
    pub(super) fn real_path(&self, path: &Path) -> Result<PathBuf> {
        Walk { store: self, root: &self.real_dir(), hops: 0 }.to(PathBuf::new(), path, true)
    }

    /// As `resolve`, for one read or append.
    pub(crate) fn resolve_recent(&self, name: &FileName) -> Result<Arc<Resolved>> {
        let (recent, now) = (self.extension::<Recent>(), self.disk().uptime());
        if let Some((_, found)) = recent.0.lock().get(name).filter(|(at, _)| now < *at + RECENT) {
            return Ok(found.clone());
        }
        // Where case is ignored, a missing file may yet appear in another spelling, so its name
        // is not cached.
        let exists = || self.disk().inode_and_len(&name.under(self.dir())).is_ok();
        let is_settled = !self.ignores_case() || exists();
        let resolved = self.resolve(name)?;
        if resolved.name == *name && !resolved.is_link && is_settled {
            let mut recent = recent.0.lock();
            if recent.len() >= MAX_RECENT {
                recent.clear();
            }
            recent.insert(name.clone(), (now, resolved.clone()));
        }
        Ok(resolved)
    }

    /// As `resolve_recent`, for a new handle. A name that cannot be followed is kept as it is, and
    /// fails when it is used.
    pub(crate) fn resolve_or_keep(&self, name: &FileName) -> Arc<Resolved> {
        self.resolve_recent(name).unwrap_or_else(|_| self.unresolved(name))
    }

    /// The name taken as it is.
    pub(crate) fn unresolved(&self, name: &FileName) -> Arc<Resolved> {
        let real = name.under(&self.real_dir());
        Arc::new(Resolved {
            name: name.clone(),
            entry: name.clone(),
            key: self.key_of(&real),
            real,
            declared_as: None,
            is_link: false,
            was_link: false,
            is_secret: !name.is_own() && self.is_secret(name.as_str()),
            shared_lock: None,
        })
    }

    /// The data directory, without symlinks.
    pub(crate) fn real_dir(&self) -> Arc<Path> {
        match self.engine() {
            Some(engine) => engine.real_path.clone(),
            None => self.real(self.dir()).into(),
        }
    }

    pub(crate) fn real(&self, path: &Path) -> PathBuf {
        self.disk().canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }

    fn key_of(&self, real: &Path) -> PathBuf {
        let folded = || real.to_str().map(|real| fold(real).into());
        self.ignores_case().then(folded).flatten().unwrap_or_else(|| real.to_owned())
    }

    pub(super) fn shared_lock_of(&self, root: &Path, real: &Path) -> Result<Option<SharedLock>> {
        for folder in real.ancestors().skip(1) {
            if folder == root {
                return Ok(None);
            }
            match self.disk().stat(&FileName::identity().under(folder)) {
                Ok(_) => return Ok(Some(SharedLock::Store(folder.to_owned()))),
                Err(error) if error.kind() == std::io::ErrorKind::Other => {
                    return Err(Error::io("look at", folder, error));
                }
                Err(_) => {}
            }
        }
        Ok(Some(SharedLock::Folder(parent_of(real).to_owned())))
    }

    fn is_secret_outside(&self, real: &Path) -> bool {
        SecretFiles::default().contains(&real.file_name().unwrap_or_default().to_string_lossy())
            || self.app().config_dir().is_ok_and(|config| real.starts_with(self.real(config)))
    }

    /// Whether the store in `directory` counts the file among its secrets.
    fn is_secret_in(&self, directory: &Path, real: &Path) -> bool {
        let folder = Folder { path: directory.to_owned(), ..self.folder().clone() };
        let Ok(Some((identity, ..))) = read_identity(&folder) else { return false };
        let secrets = SecretFiles::new(&identity.secrets, directory, None);
        name_under(directory, real).is_some_and(|name| secrets.contains(name.as_str()))
    }
}

/// Documents, logs and other files, told apart by their endings.
fn kind_of(name: &FileName) -> (bool, bool) {
    (Format::of_name(name.as_str()).is_some(), name.is_log())
}

/// The name of the file at `path`, if that is under `directory`.
pub(crate) fn name_under(directory: &Path, path: &Path) -> Option<FileName> {
    FileName::plain(path.strip_prefix(directory).ok()?.to_str()?).ok()
}

struct Walk<'a> {
    store: &'a Store,
    root: &'a Path,
    hops: u32,
}

impl Walk<'_> {
    /// Gives the name's real place, and its path under the store with each step as it is stored.
    fn entry_of(&mut self, name: &FileName) -> Result<(PathBuf, PathBuf)> {
        let (mut at, mut spelled) = (self.root.to_owned(), self.root.to_owned());
        for (nth, step) in name.as_str().split('/').enumerate() {
            if nth > 0 {
                at = self.follow(&at)?.unwrap_or(at);
            }
            at.push(step);
            self.respell(&mut at)?;
            spelled.extend(at.file_name());
        }
        if name.is_log() && self.store.ignores_case() && !at.starts_with(self.root) {
            // Behind a linked folder, a log's archive and segments go by its name in the store.
            self.respell(&mut spelled)?;
            at.set_file_name(spelled.file_name().unwrap_or_default());
        }
        Ok((at, spelled))
    }

    /// Goes from the real folder `at` along `path`, which need not exist.
    fn to(&mut self, mut at: PathBuf, path: &Path, follows_last: bool) -> Result<PathBuf> {
        let mut steps = path.components().peekable();
        while let Some(step) = steps.next() {
            match step {
                Component::CurDir => {}
                Component::ParentDir => drop(at.pop()),
                Component::Prefix(_) | Component::RootDir => at.push(step),
                Component::Normal(_) => {
                    at.push(step);
                    self.respell(&mut at)?;
                    if follows_last || steps.peek().is_some() {
                        at = self.follow(&at)?.unwrap_or(at);
                    }
                }
            }
        }
        Ok(at)
    }

    /// Where a symlink leads in the end. `None` for anything else.
    fn follow(&mut self, path: &Path) -> Result<Option<PathBuf>> {
        let target = self.store.disk().read_link(path).or_cannot("look at the file", path)?;
        let Some(target) = target else { return Ok(None) };
        self.hops += 1;
        if self.hops > MAX_LINK_HOPS {
            return Err(Error::new(Code::Io, "the symlinks form a loop")
                .with_path(path)
                .with_hint("point the link at a file"));
        }
        self.to(parent_of(path).to_owned(), &target, true).map(Some)
    }

    /// Of a chain of symlinks that leads out of the store, the last one that lies in it.
    fn last_link_inside(&mut self, mut link: PathBuf) -> Result<PathBuf> {
        for _ in 0..MAX_LINK_HOPS {
            let target = self.store.disk().read_link(&link).or_cannot("look at the file", &link)?;
            let next = target.map(|target| self.to(parent_of(&link).to_owned(), &target, false));
            match next.transpose()? {
                Some(next) if next.starts_with(self.root) => link = next,
                _ => break,
            }
        }
        Ok(link)
    }

    fn respell(&self, path: &mut PathBuf) -> Result<()> {
        let disk = self.store.disk();
        // `ignores_case` is known only for the data directory. A subfolder may be on another
        // filesystem, so it is tested.
        let may_differ = match parent_of(path) == self.root {
            true if !self.store.ignores_case() => false,
            // A symlink has a spelling even if its target is missing.
            true => {
                disk.stat_if_present(path)?.is_some()
                    || disk.read_link(path).or_cannot("look at", path)?.is_some()
            }
            false => !self.root.starts_with(&path) && disk.answers_to_other_case(path)?,
        };
        if may_differ
            && let Some(spelling) = disk.spelling(path).if_present("look at", path)?.flatten()
        {
            path.set_file_name(spelling);
        }
        if self.store.ignores_case() && !self.respell_as_archive(path)? && !may_differ {
            self.respell_as_segments(path)?;
        }
        Ok(())
    }

    /// A packed log has its archive's spelling, even if another program has made a plain file since.
    fn respell_as_archive(&self, path: &mut PathBuf) -> Result<bool> {
        let (disk, log) = (self.store.disk(), name_under(self.root, path));
        let archive = log.and_then(|log| self.store.contents().archive_of(&log));
        let Some(archive) = archive.map(|name| name.under(self.root)) else { return Ok(false) };
        if disk.stat_if_present(&archive)?.is_none() {
            return Ok(false);
        }
        let spelling = disk.spelling(&archive).if_present("look at", &archive)?.flatten();
        spelling.inspect(|it| path.set_file_name(Path::new(it).with_extension("")));
        Ok(true)
    }

    /// Takes the spelling from the log's segments, since an interrupted seal leaves no active file.
    fn respell_as_segments(&self, path: &mut PathBuf) -> Result<()> {
        let is_sealed =
            |log: &FileName| log.is_log() && self.store.contents().log(log).segment_bytes.is_some();
        if name_under(self.root, path).filter(is_sealed).is_none() {
            return Ok(());
        }
        let log = fold(&path.file_name().unwrap_or_default().to_string_lossy());
        let entries = self.store.disk().entries(parent_of(path))?;
        let mut segments = entries.iter().filter_map(|(entry, _)| parse_segment_name(entry));
        if let Some((stored, _)) = segments.find(|(stored, _)| fold(stored) == log) {
            path.set_file_name(stored);
        }
        Ok(())
    }
}
