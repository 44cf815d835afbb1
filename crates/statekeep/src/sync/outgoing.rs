//! Choosing, among the files that have changed, those that go to the others.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::base::{Base, Changes, Shared};
use super::intake::files_in;
use super::names::{Kind, Spellings, check_place, is_local, item_name, item_of};
use super::outline::MAX_TEXT_BYTES;
use super::source::{Hashing, Measure, digest_of, measure, unreadable};
use super::{Versions, check_removals, logs, make_durable, wholes};
use crate::document::Handle;
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::transfer::replication::Delta;
use crate::transfer::replication::Skipped;
use crate::transfer::{Entry, EntryKind};
use crate::warning::Warning;

/// What [`Outgoing::gather`] needs of the remote.
pub struct Sender<'a, T> {
    /// The newest point, which the base has taken in.
    pub published: &'a Versions,
    /// The number of the next point.
    pub version: u64,
    /// Whether most of the files may be removed.
    pub may_remove: bool,
    /// Why a file that no commit binds stays on this machine, if it does.
    pub stays: &'a dyn Fn(&Path) -> Option<&'static str>,
    /// Uploads a file's content.
    pub upload: &'a mut dyn FnMut(&str, &mut dyn Read) -> Result<T>,
}

/// The next point's changes.
pub struct Outgoing<T> {
    /// The files that are new or changed.
    pub files: Vec<Departure<T>>,
    /// The files that have gone.
    pub removed: Vec<String>,
    /// How many documents, logs and files those are.
    pub sent: u64,
    /// What could not be sent.
    pub skipped: Vec<Skipped>,
    /// What else a person should know.
    pub notices: Vec<Warning>,
    /// The changed files that a later sync has to look at again.
    pub waiting: Vec<PathBuf>,
    changes: Changes,
}

/// A file that was uploaded.
pub struct Departure<T> {
    /// Its path under the data directory.
    pub name: String,
    /// Its mode and time.
    pub entry: Entry,
    /// What the upload gave.
    pub uploaded: T,
}

/// The changed files of one document, log or plain file. `None` for one that has gone.
type Changed = BTreeMap<String, Option<Entry>>;

/// Why an item is not sent.
enum Obstacle {
    Stays(&'static str),
    Own(Error),
    /// It concerns the whole sync.
    General(Error),
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Obstacle {
        // After a `conflict`, a new look finds the file as it is now.
        let is_own = error.is_about_one_file() && error.code() != Code::Conflict;
        if is_own || error.code() == Code::Exists {
            Obstacle::Own(error)
        } else {
            Obstacle::General(error)
        }
    }
}

struct Gathering<'a, 's, T> {
    base: &'a mut Base,
    delta: &'a Delta,
    sender: Sender<'s, T>,
    /// The shared files that are here no more.
    gone: HashSet<String>,
    spellings: Option<Spellings>,
    notices: Vec<Warning>,
}

impl<T> Outgoing<T> {
    /// Uploads what differs from the base. After a `conflict` that has a path, look again.
    pub fn gather(
        base: &mut Base,
        delta: Option<&Delta>,
        sender: Sender<T>,
    ) -> Result<Outgoing<T>> {
        let (files, removed, sent, skipped, notices, waiting, changes) = Default::default();
        let mut outgoing = Outgoing { files, removed, sent, skipped, notices, waiting, changes };
        let Some(delta) = delta else { return Ok(outgoing) };
        let (store, contents) = (base.store.clone(), base.store.contents());
        let behind: BTreeSet<_> =
            base.behind(sender.published).map(|it| item_name(&contents, it)).collect();
        let items = outgoing.group(base, delta)?;
        let gone =
            items.values().flatten().filter(|it| it.1.is_none()).map(|it| it.0.clone()).collect();
        let mut gathering =
            Gathering { base, delta, sender, gone, spellings: None, notices: Vec::new() };
        let mut lost = Vec::new();
        for (name, changed) in items {
            let paths = changed.keys().map(PathBuf::from).collect::<Vec<_>>();
            if behind.contains(&name) {
                outgoing.waiting.extend(paths);
                continue;
            }
            match gathering.item(&name, changed) {
                Ok((_, changes)) if changes.is_empty() => {}
                Ok((files, changes)) => {
                    lost.extend(gathering.loss(&name, &changes));
                    let removed = changes.iter().filter(|(_, shared)| shared.is_none());
                    outgoing.removed.extend(removed.map(|(file, _)| file.clone()));
                    outgoing.files.extend(files);
                    outgoing.changes.extend(changes);
                    outgoing.sent += 1;
                }
                Err(Obstacle::Stays(what)) => outgoing.notices.push(
                    Warning::new("skipped", format!("{what} stays on its machine"))
                        .with_path(store.dir().join(name))
                        .with_hint(
                            "list it under `local` in the manifest, and this is not said again",
                        ),
                ),
                Err(Obstacle::Own(error)) => {
                    outgoing.skipped.push(Skipped::of(&name, &error));
                    outgoing.waiting.extend(paths);
                }
                Err(Obstacle::General(error)) => return Err(error),
            }
        }
        outgoing.notices.append(&mut gathering.notices);
        // A file that leaves under another name is not removed.
        let kept: HashSet<_> =
            outgoing.changes.iter().flat_map(|it| &it.1).map(|it| it.digest).collect();
        lost.retain(|digest| !gathering.sender.may_remove && !kept.contains(digest));
        check_removals(lost.len(), || gathering.base.count_items(), "on the other machines")?;
        Ok(outgoing)
    }

    fn group(&mut self, base: &Base, delta: &Delta) -> Result<BTreeMap<String, Changed>> {
        let (contents, mut items) = (base.store.contents(), BTreeMap::<_, Changed>::new());
        let removed = delta.removed().map(|path| Ok((path.to_owned(), None)));
        let found =
            delta.entries().map(|it| it.map(|entry| (entry.path().to_owned(), Some(entry))));
        for change in removed.chain(found) {
            let (path, entry) = change?;
            let entry = entry.filter(|entry| *entry.kind() != EntryKind::Folder);
            let steps: Option<Vec<_>> = path.iter().map(|step| step.to_str()).collect();
            match steps.map(|steps| steps.join("/")) {
                Some(file) if entry.is_none() && !base.files.contains_key(&file) => {}
                Some(file) if is_local(&contents, &file) => {}
                Some(file) => {
                    drop(items.entry(item_name(&contents, &file)).or_default().insert(file, entry))
                }
                None if entry.is_none() => {}
                None => {
                    let error =
                        Error::invalid("the name is not Unicode").with_hint("rename the file");
                    self.skipped.push(Skipped::of(&path.to_string_lossy(), &error));
                    self.waiting.push(path);
                }
            }
        }
        Ok(items)
    }

    /// Durably notes that these changes are about to be published as this point.
    pub fn attempt(&self, base: &mut Base, point: &str) -> Result<()> {
        let files = self.changes.iter().filter_map(|(name, _)| FileName::plain(name).ok());
        make_durable(&base.store, &Vec::from_iter(files))?;
        base.attempt(point, &self.changes)
    }
}

impl<T> Gathering<'_, '_, T> {
    /// A log goes whole or not at all.
    fn item(
        &mut self,
        name: &str,
        changed: Changed,
    ) -> Result<(Vec<Departure<T>>, Changes), Obstacle> {
        let store = self.base.store.clone();
        let (item, kind) = item_of(&store.contents(), name)?;
        let shared = files_in(&store, &self.base.files, (&item, kind)).into_iter().map(|it| it.0);
        let mut there = BTreeSet::from_iter(shared);
        for (file, entry) in &changed {
            let file = FileName::plain(file)?;
            match entry.as_ref().map(|entry| (entry.kind(), entry.path())) {
                Some((EntryKind::Link(_), _)) => return Err(Obstacle::Stays("a symlink")),
                Some((EntryKind::Loose, path)) if let Some(what) = (self.sender.stays)(path) => {
                    return Err(Obstacle::Stays(what));
                }
                Some((EntryKind::Loose, path)) if self.is_database(path)? => {
                    return Err(Obstacle::Stays("a SQLite database"));
                }
                _ => check_place(&store, &file, entry.is_none())?,
            }
            if entry.is_some() {
                there.insert(file)
            } else {
                there.remove(&file)
            };
        }
        if kind == Kind::Log
            && there.len() > 1
            && there.iter().any(|it| store.contents().is_archive(it))
        {
            store.unpack_if_mixed(&item, &Vec::from_iter(there)).map_err(Obstacle::Own)?;
            return Err(logs::packed_and_not().with_path(store.folder().file(&item)).into());
        }
        let (mut files, mut changes) = (Vec::new(), Changes::new());
        for (name, entry) in changed {
            let Some(entry) = entry else {
                changes.push((name, None));
                continue;
            };
            if let Some((shared, uploaded)) =
                self.file((&item, kind), &FileName::plain(&name)?, &entry)?
            {
                changes.push((name.clone(), Some(shared)));
                files.push(Departure { name, entry, uploaded });
            }
        }
        Ok((files, changes))
    }

    fn is_database(&self, path: &Path) -> Result<bool> {
        let mut start = [0; wholes::SQLITE_MAGIC.len()];
        let content = self.delta.open_as_it_is(path)?;
        Ok(content.is_some_and(|mut it| it.read_exact(&mut start).is_ok())
            && start == wholes::SQLITE_MAGIC)
    }

    /// `None` if it is as it was last shared.
    fn file(
        &mut self,
        (item, kind): (&FileName, Kind),
        file: &FileName,
        entry: &Entry,
    ) -> Result<Option<(Shared, T)>, Obstacle> {
        let (store, delta) = (self.base.store.clone(), self.delta);
        let path = store.folder().file(file);
        let changed = || {
            let error =
                Error::new(Code::InUse, "another program changed the file while it was read");
            error.with_hint("the next sync sends it")
        };
        let open = || delta.open(entry)?.ok_or_else(changed);
        let (mut bytes, mut value) = (None, None);
        if kind == Kind::Document || kind == Kind::Plain && entry.bytes() <= MAX_TEXT_BYTES {
            wholes::check_document_size(entry.bytes())?;
            let mut content = open()?;
            content.read_to_end(bytes.insert(Vec::new())).map_err(|it| unreadable(it, &path))?;
            if content.was_rewritten() {
                return Err(changed().into());
            }
        }
        let old = self.base.files.get(file.as_str());
        if let Some(bytes) = bytes.as_mut().filter(|_| kind == Kind::Document) {
            let share = Handle::new(&store, file.clone(), file.as_str())?.share_of(bytes)?;
            (*bytes, value) = (share.bytes, Some(share.value));
        }
        let content = || -> Result<Box<dyn Read + '_>> {
            Ok(if let Some(bytes) = &bytes { Box::new(&bytes[..]) } else { Box::new(open()?) })
        };
        let measure @ Measure { digest, len, .. } =
            measure(content()?, old.map_or(0, |it| it.len), &path)?;
        match old {
            Some(old) if old.is(digest) => return Ok(None),
            Some(_) => {}
            None => self.admit(file)?,
        }
        let outline = match &bytes {
            Some(bytes) => self.base.outline_text(bytes, value.as_deref())?,
            None if kind == Kind::Plain => Vec::new(),
            None => {
                let (outline, is_sound) =
                    self.base.outline_log((item, file), content()?, measure)?;
                self.notices.extend((!is_sound).then(|| {
                    Warning::new("damaged", "the log has damaged lines, which are sent as they are")
                        .with_path(&path)
                        .with_hint("`statekeep log repair` takes them out")
                }));
                outline
            }
        };
        let mut hashing = Hashing(content()?.take(len), blake3::Hasher::new());
        let uploaded =
            (self.sender.upload)(file.as_str(), &mut hashing).map_err(Obstacle::General)?;
        if digest_of(&hashing.1) != digest {
            return Err(changed().into());
        }
        let shared = Shared { version: self.sender.version, digest, len, respelled: None, outline };
        Ok(Some((shared, uploaded)))
    }

    fn admit(&mut self, file: &FileName) -> Result<()> {
        let Gathering { base, gone, sender, spellings, notices, .. } = self;
        let spellings = spellings.get_or_insert_with(|| {
            let is_current =
                |name: &str, version| base.files.get(name).is_some_and(|it| it.version == version);
            let is_leaving = |name: &str, version| gone.contains(name) && is_current(name, version);
            let staying =
                sender.published.iter().filter(|(name, version)| !is_leaving(name, **version));
            Spellings::of(staying.map(|(name, _)| name.as_str()))
        });
        spellings.admit(&base.store, file).map(|warning| notices.extend(warning))
    }

    /// The digest of one of the item's files, if these changes leave it with no content.
    fn loss(&self, name: &str, changes: &Changes) -> Option<u128> {
        let (item, kind) = item_of(&self.base.store.contents(), name).ok()?;
        let shared = files_in(&self.base.store, &self.base.files, (&item, kind));
        let is_changed = |file: &FileName| changes.iter().any(|(name, _)| name == file.as_str());
        let is_empty = changes.iter().flat_map(|it| &it.1).all(|shared| shared.len == 0)
            && shared.iter().all(|(file, _)| is_changed(file));
        shared.first().filter(|_| is_empty).map(|(_, shared)| shared.digest)
    }
}
